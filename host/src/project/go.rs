//! Go, with its modules.

use super::needs::Needs;
use super::range::numbers;
use super::tree::{ProjectTree, directory_of};

/// Before 1.21, the version in `go.mod` names a language level that every later Go still has.
const FIRST_BINDING_MINOR: u32 = 21;
/// `go get` needs the checksum database too, which Go names by its host alone.
const REGISTRY_QUERY: &str =
    "go env GOPROXY; go env GOSUMDB | sed -E '/^off$/d; s,^([^+ ]*).*,https://\\1,'";

pub(super) fn detect(tree: &ProjectTree, needs: &mut Needs) {
    let modules: Vec<(&str, String)> = tree
        .named(&["go.mod"])
        .map(|file| (file, tree.text(file)))
        .collect();
    // Each version is a minimum, so the highest serves all.
    if let Some((minor, file)) = modules
        .iter()
        .rev()
        .map(|(file, text)| (minor_version(text), file))
        .max_by_key(|(minor, _)| *minor)
    {
        match minor >= FIRST_BINDING_MINOR {
            true => needs.want_in_range(
                "go",
                &format!(">=1.{minor}"),
                &[&format!("1.{minor}")],
                file,
            ),
            false => needs.want("go", "", file),
        }
    }
    for (file, text) in &modules {
        let is_vendored = tree
            .root()
            .join(directory_of(file))
            .join("vendor/modules.txt")
            .exists();
        if text.lines().any(|line| line.starts_with("require")) && !is_vendored {
            needs.install(file, "go mod download", "go mod download");
        }
        needs.ask_for_registry("", REGISTRY_QUERY, &[]);
    }
}

fn minor_version(module: &str) -> u32 {
    let versions = module.lines().filter_map(|line| {
        line.strip_prefix("go ")
            .or_else(|| line.strip_prefix("toolchain go"))
    });
    versions
        .filter_map(|version| numbers(version.trim()).get(1).copied())
        .max()
        .unwrap_or_default()
}
