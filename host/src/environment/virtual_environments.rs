//! Python's virtual environments in a workspace. Each names the interpreter that made it.

use std::path::{Path, PathBuf};

use scc_base::folder::Folder;
use scc_config::Environment;

use super::toolchains;

const NAMES: [&str; 2] = [".venv", "venv"];
const MAX_SETTINGS_BYTES: u64 = 64 << 10;
/// The Python of scc's base image.
const BASE_PYTHON: &str = "3.13.";

/// The virtual environments whose interpreter a sandbox lacks. A tool in the sandbox would replace
/// one, and so break it for the host.
///
/// It looks in the root, one level below it, and on the way to `entry`, so that no launch walks the
/// tree.
pub(super) fn made_on_the_host(
    root: &Path,
    entry: &Path,
    environment: &Environment,
) -> Vec<PathBuf> {
    let Ok(folder) = Folder::open(root) else {
        return Vec::new();
    };
    let children = folder
        .list()
        .into_iter()
        .flatten()
        .filter(|(_, is_directory)| *is_directory);
    let on_the_way = entry
        .strip_prefix(root)
        .into_iter()
        .flat_map(Path::ancestors)
        .map(Path::to_owned);
    let places = children
        .map(|(name, _)| PathBuf::from(name))
        .chain(on_the_way);
    let is_foreign = |directory: &PathBuf| {
        let settings = folder.read(&directory.join("pyvenv.cfg"), MAX_SETTINGS_BYTES);
        settings
            .is_ok_and(|settings| !works_inside(&String::from_utf8_lossy(&settings), environment))
    };
    let candidates = places.flat_map(|place| NAMES.map(|name| place.join(name)));
    candidates
        .filter(|it| it.to_str().is_some())
        .filter(is_foreign)
        .map(|it| root.join(it))
        .collect()
}

fn works_inside(settings: &str, environment: &Environment) -> bool {
    let value = |key: &str| {
        let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
        pairs
            .find(|(name, _)| name.trim() == key)
            .map(|(_, value)| value.trim())
    };
    let home = value("home").unwrap_or_default();
    let version = value("version")
        .or(value("version_info"))
        .unwrap_or_default();
    let is_base_python = environment.base_image.is_none()
        && home == "/usr/bin"
        && format!("{version}.").starts_with(BASE_PYTHON);
    is_base_python || home.starts_with(toolchains::DIRECTORY)
}
