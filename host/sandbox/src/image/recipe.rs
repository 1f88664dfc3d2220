//! What each image is made of.

use std::borrow::Cow;
use std::collections::BTreeMap;

use scc_base::store::short_digest;
use scc_protocol::tools::SHIMMED_TOOLS;

use super::sources::{ImageBuild, ImageSources, OwnImage};
use crate::guard_binary;

macro_rules! embedded {
    ($path:literal) => {
        include_str!(concat!("../../../../images/", $path))
    };
}

const INSTALL_PACKAGES: (&str, &str) = ("install-packages.sh", embedded!("install-packages.sh"));
pub(super) const FETCH_DEBIAN: &str = embedded!("debian/fetch.sh");

#[derive(Clone, Debug)]
pub struct Image {
    tag: String,
    pub(super) recipe: Recipe,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Recipe {
    pub dockerfile: String,
    /// The files beside the Dockerfile.
    pub files: Vec<(Cow<'static, str>, Cow<'static, str>)>,
    pub has_guard: bool,
    /// The Dockerfile and the files are a project's.
    pub is_projects: bool,
    /// The image that a registry or the engine has, in place of all else here.
    pub published: Option<String>,
    pub arguments: BTreeMap<String, String>,
    /// The images that it is built from, by the argument that names each. Debian has none.
    pub parents: Vec<(&'static str, Image)>,
}

impl Image {
    /// What a sandbox runs, as the user with these ids.
    pub fn sandbox(sources: &ImageSources, uid: u32, gid: u32) -> Self {
        let arguments = [
            ("SHIMMED_TOOLS", SHIMMED_TOOLS.join(" ")),
            ("AGENT_UID", uid.to_string()),
            ("AGENT_GID", gid.to_string()),
        ];
        let recipe = Recipe {
            dockerfile: embedded!("sandbox/Dockerfile").into(),
            files: borrowed([("prepare.sh", embedded!("sandbox/prepare.sh"))]),
            has_guard: true,
            arguments: arguments
                .map(|(name, value)| (name.to_owned(), value))
                .into(),
            parents: vec![("BASE", Self::project(sources))],
            ..Recipe::default()
        };
        Self::new("sandbox", recipe)
    }

    pub fn base() -> Self {
        Self::on_debian("base", embedded!("base/Dockerfile"), vec![INSTALL_PACKAGES])
    }

    pub fn base_from(sources: &ImageSources) -> Self {
        Self::prebuilt(sources, "base").unwrap_or_else(Self::base)
    }

    pub fn proxy() -> Self {
        let files = vec![
            INSTALL_PACKAGES,
            ("denied.txt", embedded!("proxy/denied.txt")),
            ("idle.sh", embedded!("proxy/idle.sh")),
            ("session.sh", embedded!("proxy/session.sh")),
        ];
        Self::on_debian("proxy", embedded!("proxy/Dockerfile"), files)
    }

    pub fn proxy_from(sources: &ImageSources) -> Self {
        Self::prebuilt(sources, "proxy").unwrap_or_else(Self::proxy)
    }

    /// `scc-NAME:DIGEST`
    pub fn tag(&self) -> &str {
        &self.tag
    }

    /// Whether the text has the form of one of scc's tags.
    pub fn is_tag(text: &str) -> bool {
        let digest = text
            .strip_prefix("scc-")
            .and_then(|rest| rest.split_once(':'))
            .map_or("", |(_, digest)| digest);
        digest.len() == short_digest("").len()
            && digest.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    /// Its own tag, and those of all the images that it is built from.
    pub fn lineage(&self) -> Vec<&str> {
        self.recipe
            .parents
            .iter()
            .flat_map(|(_, parent)| parent.lineage())
            .chain([self.tag()])
            .collect()
    }

    pub fn repository(&self) -> &str {
        self.tag.split(':').next().unwrap_or_default()
    }

    pub fn digest(&self) -> &str {
        self.tag.rsplit(':').next().unwrap_or_default()
    }

    /// The project's image, before the layer with the user, the shims and the guard is added.
    pub fn project(sources: &ImageSources) -> Self {
        let base = Self::base_from(sources);
        let own = match &sources.own {
            None if sources.packages.is_empty() => return base,
            None => base,
            Some(OwnImage::Named(reference)) => Self::published("own", reference),
            Some(OwnImage::Built(ImageBuild {
                dockerfile,
                files,
                arguments,
                takes_base,
            })) => {
                let recipe = Recipe {
                    dockerfile: dockerfile.clone(),
                    files: files
                        .iter()
                        .map(|(name, text)| (name.clone().into(), text.clone().into()))
                        .collect(),
                    arguments: arguments.clone(),
                    is_projects: true,
                    parents: vec![(if *takes_base { "BASE" } else { "SCC_BASE" }, base)],
                    ..Recipe::default()
                };
                Self::new("own", recipe)
            }
        };
        let recipe = Recipe {
            dockerfile: embedded!("project/Dockerfile").into(),
            files: borrowed([INSTALL_PACKAGES]),
            arguments: [("PACKAGES".to_owned(), sources.packages.join(" "))].into(),
            parents: vec![("BASE", own)],
            ..Recipe::default()
        };
        Self::new("project", recipe)
    }

    fn prebuilt(sources: &ImageSources, name: &str) -> Option<Self> {
        sources
            .prebuilt
            .get(name)
            .map(|reference| Self::published("prebuilt", reference))
    }

    pub(crate) fn published(name: &str, reference: &str) -> Self {
        Self::new(
            name,
            Recipe {
                published: Some(reference.to_owned()),
                ..Recipe::default()
            },
        )
    }

    fn on_debian(name: &str, dockerfile: &str, files: Vec<(&'static str, &'static str)>) -> Self {
        let debian = Recipe {
            dockerfile: embedded!("debian/Dockerfile").into(),
            files: borrowed([("fetch.sh", FETCH_DEBIAN)]),
            ..Recipe::default()
        };
        let parents = vec![("BASE", Self::new("debian", debian))];
        Self::new(
            name,
            Recipe {
                dockerfile: dockerfile.into(),
                files: borrowed(files),
                parents,
                ..Recipe::default()
            },
        )
    }

    fn new(name: &str, recipe: Recipe) -> Self {
        let mut inputs = vec![recipe.dockerfile.as_str()];
        inputs.extend(recipe.has_guard.then_some(guard_binary::DIGEST));
        inputs.extend(
            recipe
                .files
                .iter()
                .flat_map(|(name, content)| [&**name, &**content]),
        );
        inputs.extend(recipe.published.as_deref());
        inputs.extend(
            recipe
                .arguments
                .iter()
                .flat_map(|(name, value)| [name.as_str(), value.as_str()]),
        );
        inputs.extend(
            recipe
                .parents
                .iter()
                .flat_map(|(name, parent)| [*name, parent.tag()]),
        );
        Self {
            tag: format!(
                "scc-{}:{}",
                name.trim_start_matches("scc-"),
                short_digest(inputs.join("\0"))
            ),
            recipe,
        }
    }
}

fn borrowed(
    files: impl IntoIterator<Item = (&'static str, &'static str)>,
) -> Vec<(Cow<'static, str>, Cow<'static, str>)> {
    files
        .into_iter()
        .map(|(name, content)| (name.into(), content.into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_follows_every_input_below_it() {
        let tag = |package: &str, uid| {
            Image::sandbox(
                &ImageSources {
                    packages: vec![package.to_owned()],
                    ..Default::default()
                },
                uid,
                0,
            )
            .tag
        };
        assert_eq!(tag("a", 0), tag("a", 0));
        for other in [
            tag("b", 0),
            tag("a", 1000),
            Image::sandbox(&ImageSources::default(), 0, 0).tag,
        ] {
            assert_ne!(other, tag("a", 0));
        }
    }
}
