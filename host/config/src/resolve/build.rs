//! The text that a project's own image is built from.

use std::collections::BTreeMap;

use scc_base::error::{Error, Kind, Result};

use crate::devcontainer::DevContainer;
use crate::effective::{BaseImage, Build, Environment};
use crate::trust::ProjectFiles;

/// A build gets the text that was approved, and never what is on disk.
pub(super) fn approved_build(
    environment: &Environment,
    devcontainer: Option<&DevContainer>,
    approved: &ProjectFiles,
) -> Result<Option<Build>> {
    let Some(BaseImage::Dockerfile(path)) = &environment.base_image else {
        return Ok(None);
    };
    if let Some(build) = devcontainer.and_then(|it| it.build.clone()) {
        let Some(masked) = approved.devcontainer.masked_file(&environment.masked_paths) else {
            return Ok(Some(build));
        };
        return Err(Error::new(Kind::Config, format!("cannot build `{path}`"))
            .cause(format!(
                "it copies `{masked}`, which is masked, into an image that the agent can read"
            ))
            .hint("list that file in the context's `.dockerignore`, then run `scc trust`"));
    }
    let mut files = approved.build.clone();
    let dockerfile = files.remove(&path.plain()).ok_or_else(|| {
        Error::new(Kind::Config, format!("cannot use the Dockerfile `{path}`"))
            .cause("it is missing, or is not a text file of up to 1 MiB in the workspace")
            .hint("correct `environment.dockerfile`, then run `scc trust`")
    })?;
    Ok(Some(Build {
        dockerfile,
        files,
        arguments: BTreeMap::new(),
        takes_base: true,
    }))
}
