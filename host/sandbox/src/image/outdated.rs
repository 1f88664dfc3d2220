//! Finds the images that no launch would use any more.

use std::collections::BTreeSet;

use bollard::query_parameters::ListImagesOptions;
use jiff::{SignedDuration, Timestamp};
use scc_base::error::{Describe, Result};

use super::recipe::Image;
use crate::engine::{Engine, filter};

/// The tags of scc's images that are older than `age`, and that none of `current` is made of.
pub async fn outdated_images(
    engine: &Engine,
    current: &[Image],
    age: SignedDuration,
) -> Result<Vec<String>> {
    let needed: BTreeSet<&str> = current.iter().flat_map(Image::lineage).collect();
    let options = ListImagesOptions {
        filters: filter("reference", "scc-*"),
        ..Default::default()
    };
    let mut images = engine
        .api
        .list_images(Some(options))
        .await
        .describe("cannot list the images")?;
    images.retain(|image| Timestamp::now().as_second() - image.created >= age.as_secs());
    let tags = images.into_iter().flat_map(|image| image.repo_tags);
    Ok(tags
        .filter(|tag| Image::is_tag(tag) && !needed.contains(tag.as_str()))
        .collect())
}
