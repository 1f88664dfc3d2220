//! Finds project files with the wrong name or in the wrong directory, which `scc` would not read.

use std::path::Path;

use scc_base::error::{Error, Kind, Result};

use super::format::PROJECT_FILE;

const OTHER_SPELLINGS: [&str; 2] = [".scc.yml", ".scc.json"];

/// Fails if there is one between the directory where commands start and the workspace's root.
/// It may hold a restriction, so a warning would not do.
pub fn require_none(root: &Path, entry: &Path) -> Result<()> {
    for directory in entry
        .ancestors()
        .take_while(|directory| directory.starts_with(root))
    {
        let names = OTHER_SPELLINGS
            .into_iter()
            .chain((directory != root).then_some(PROJECT_FILE));
        let Some(path) = names
            .map(|name| directory.join(name))
            .find(|path| path.symlink_metadata().is_ok())
        else {
            continue;
        };
        let read = root.join(PROJECT_FILE);
        let hint = match directory == root && !read.exists() {
            true => format!("rename it to `{PROJECT_FILE}`"),
            false => format!(
                "move its settings into `{}`, with paths that start there, and remove it",
                read.display()
            ),
        };
        return Err(Error::new(
            Kind::Config,
            format!("the settings in `{}` would not apply", path.display()),
        )
        .cause(format!(
            "scc reads only `{PROJECT_FILE}` at the workspace's root"
        ))
        .hint(hint));
    }
    Ok(())
}
