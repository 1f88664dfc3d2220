//! What outlasts a sandbox in the engine: images, and the volumes that hold agents' state.

use std::collections::{BTreeSet, HashMap};

use bollard::query_parameters::{ListImagesOptions, RemoveImageOptions, RemoveVolumeOptions};
use jiff::{SignedDuration, Timestamp};

use super::engine::{Engine, status};
use super::image::Image;
use crate::error::{Describe, Result};

/// The tags of scc's images that are older than `age`, and that none of `current` is made of.
pub async fn outdated_images(engine: &Engine, current: &[Image], age: SignedDuration) -> Result<Vec<String>> {
    let needed: BTreeSet<&str> = current.iter().flat_map(Image::lineage).collect();
    let filters = HashMap::from([("reference".to_owned(), vec!["scc-*".to_owned()])]);
    let options = ListImagesOptions { filters: Some(filters), ..Default::default() };
    let mut images = engine.api.list_images(Some(options)).await.describe("cannot list the images")?;
    images.retain(|image| Timestamp::now().as_second() - image.created >= age.as_secs());
    let tags = images.into_iter().flat_map(|image| image.repo_tags);
    Ok(tags.filter(|tag| Image::is_tag(tag) && !needed.contains(tag.as_str())).collect())
}

/// Says whether it is gone. One that a container uses stays.
pub async fn remove_image(engine: &Engine, tag: &str) -> Result<bool> {
    gone(engine.api.remove_image(tag, None::<RemoveImageOptions>, None).await.map(drop), tag)
}

/// Says whether it is gone. One that a container uses stays.
pub async fn remove_volume(engine: &Engine, name: &str) -> Result<bool> {
    gone(engine.api.remove_volume(name, None::<RemoveVolumeOptions>).await, name)
}

fn gone(removal: std::result::Result<(), bollard::errors::Error>, name: &str) -> Result<bool> {
    match removal {
        Err(error) if status(&error) == Some(404) => Ok(true),
        Err(error) if status(&error) == Some(409) => Ok(false),
        result => result.map(|()| true).describe(&format!("cannot remove `{name}`")),
    }
}
