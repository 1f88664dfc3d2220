//! Paths as the engine sees them, when `scc` runs in a container that uses the host's engine.

use std::path::{Component, Path, PathBuf};

use scc_base::error::{Error, Kind, Result};

/// `SCC_WORKSPACE_PATH_MAP`: one `visible:host` pair.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathMap {
    pub visible: PathBuf,
    pub host: PathBuf,
}

impl PathMap {
    pub const VARIABLE: &str = "SCC_WORKSPACE_PATH_MAP";

    pub fn from_environment() -> Result<Option<Self>> {
        let text = std::env::var_os(Self::VARIABLE).filter(|text| !text.is_empty());
        text.map(|text| Self::parse(&text.to_string_lossy()))
            .transpose()
    }

    fn parse(text: &str) -> Result<Self> {
        let is_plain = |path: &str| {
            Path::new(path).is_absolute()
                && !Path::new(path)
                    .components()
                    .any(|part| part == Component::ParentDir)
        };
        match text
            .split_once(':')
            .filter(|(visible, host)| is_plain(visible) && is_plain(host))
        {
            Some((visible, host)) => Ok(Self {
                visible: visible.into(),
                host: host.into(),
            }),
            None => Err(
                Error::new(Kind::Config, format!("`{}` is not valid", Self::VARIABLE))
                    .cause(format!(
                        "`{text}` is not two absolute paths without `..`, joined by `:`"
                    ))
                    .hint("write it like `/workspaces/app:/Users/name/app`"),
            ),
        }
    }

    /// What to try when the engine does not find the workspace.
    pub fn hint(workspace: &Path) -> String {
        format!(
            "if scc runs in a container, set `{}={}:PATH_ON_HOST`",
            Self::VARIABLE,
            workspace.display()
        )
    }

    /// `None` for a path that the map does not cover.
    pub fn on_host(&self, path: &Path) -> Option<PathBuf> {
        path.strip_prefix(&self.visible)
            .ok()
            .map(|rest| self.host.components().chain(rest.components()).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_components_are_mapped() {
        let map = PathMap::parse("/workspaces/app:/Users/name/app/").unwrap();
        let mapped = |path: &str| {
            map.on_host(path.as_ref())
                .map(|path| path.display().to_string())
        };
        assert_eq!(
            mapped("/workspaces/app").as_deref(),
            Some("/Users/name/app")
        );
        assert_eq!(
            mapped("/workspaces/app/.git").as_deref(),
            Some("/Users/name/app/.git")
        );
        assert_eq!(mapped("/workspaces/apple"), None);
        for text in ["/a", "a:/b", "/a:b", "/a:/b/../c", ":"] {
            assert!(PathMap::parse(text).is_err(), "{text}");
        }
    }
}
