//! Finds the real programs behind the shims.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use scc_protocol::policy::SANDBOX_DIRECTORY;

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// In a sandbox, the image's own. Elsewhere, the next on `PATH` after the shim, so that a wrapper
/// which stands before the shim and calls it is not run again.
pub fn find_real(tool: &str, in_sandbox: bool) -> Option<PathBuf> {
    if in_sandbox {
        return Some(Path::new(SANDBOX_DIRECTORY).join(tool));
    }
    let own = std::env::current_exe()
        .and_then(|path| Ok((fs::metadata(&path)?, path)))
        .ok();
    let search_path = std::env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into());

    // A relative entry would let the workspace supply the tool.
    let directories =
        std::env::split_paths(&search_path).filter(|directory| directory.is_absolute());
    let mut passed_shim = false;
    let mut first_before_shim = None;
    for candidate in directories.map(|directory| directory.join(tool)) {
        let Some(file) = fs::metadata(&candidate)
            .ok()
            .filter(|file| file.is_file() && file.mode() & 0o111 != 0)
        else {
            continue;
        };
        if is_shim(&candidate, &file, own.as_ref()) {
            passed_shim = true;
        } else if passed_shim {
            return Some(candidate);
        } else {
            first_before_shim.get_or_insert(candidate);
        }
    }
    first_before_shim
}

/// A link to this guard, a copy of it, or a symbolic link to another version.
fn is_shim(path: &Path, file: &Metadata, own: Option<&(Metadata, PathBuf)>) -> bool {
    let is_own = own.is_some_and(|(own_file, own_path)| {
        (file.dev(), file.ino()) == (own_file.dev(), own_file.ino())
            || file.len() == own_file.len() && fs::read(path).ok() == fs::read(own_path).ok()
    });
    is_own || fs::read_link(path).is_ok_and(|target| target.ends_with("scc-guard"))
}
