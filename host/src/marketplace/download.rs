//! Getting the files of a marketplace or a plugin, through the cache.

use std::path::Path;

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output;
use scc_base::store::Paths;
use scc_config::Warn;
use scc_config::fetch::{self, Cache, Download, Fetchable, Refresh};
use scc_config::format::Source;

use super::tree::{MAX_BYTES, Tree};

pub(super) const CATALOG: &str = ".claude-plugin/marketplace.json";

pub(super) fn marketplace(paths: &Paths, source: &Source, refresh: Refresh) -> Result<Tree> {
    Files {
        source,
        is_marketplace: true,
    }
    .obtain(paths, refresh)
}

pub(super) fn plugin(paths: &Paths, source: &Source, refresh: Refresh) -> Result<Tree> {
    Files {
        source,
        is_marketplace: false,
    }
    .obtain(paths, refresh)
}

struct Files<'a> {
    source: &'a Source,
    is_marketplace: bool,
}

impl Files<'_> {
    fn obtain(&self, paths: &Paths, refresh: Refresh) -> Result<Tree> {
        match self.source {
            Source::Directory { path } if path.is_relative() => {
                Err(self.unusable("a relative path means nothing in a file that was downloaded"))
            }
            Source::Directory { path } => {
                self.checked(Tree::from_directory(path).cannot("read", path)?)
            }
            remote => Cache::new(
                paths,
                "marketplaces",
                &remote.identity(),
                format!("`{}`", remote.shown()),
            )
            .obtain(self, refresh, &output::warn),
        }
    }

    fn checked(&self, tree: Tree) -> Result<Tree> {
        match tree.json(CATALOG) {
            _ if !self.is_marketplace => Ok(tree),
            Some(Ok(_)) => Ok(tree),
            Some(Err(error)) => Err(self.unusable(error)),
            None => Err(self.unusable(format!("it has no `{CATALOG}`"))),
        }
    }

    fn unusable(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(
            Kind::Config,
            format!("cannot use `{}`", self.source.shown()),
        )
        .cause(cause)
    }

    /// An address gives a catalogue alone, or an archive that may be wrapped in one directory.
    fn unpack_address(&self, bytes: &[u8]) -> Result<Tree> {
        if serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok() {
            let mut tree = Tree::default();
            tree.put(CATALOG, bytes);
            return Ok(tree);
        }
        let tree = Tree::from_archive(bytes).map_err(|error| self.unusable(error))?;
        if let Some(path) = tree.irregular.first() {
            return Err(self.unusable(format!("`{}` in it is a link or a device", path.display())));
        }
        let wrapper = tree
            .files
            .keys()
            .filter_map(|path| path.iter().next())
            .map(Path::new)
            .next();
        Ok(match wrapper {
            Some(wrapper) if tree.get(CATALOG).is_none() => tree.below(wrapper),
            _ => tree,
        })
    }
}

impl Fetchable for Files<'_> {
    type Parsed = Tree;

    fn download(&self, etag: Option<&str>, long_timeout: bool, _: Warn<'_>) -> Result<Download> {
        fetch::download(self.source, etag, long_timeout, MAX_BYTES, |snapshot| {
            snapshot.archive()
        })
    }

    fn parse(&self, bytes: &[u8]) -> Result<Tree> {
        self.checked(match self.source {
            Source::Url { .. } => self.unpack_address(bytes)?,
            _ => Tree::from_archive(bytes).map_err(|error| self.unusable(error))?,
        })
    }
}
