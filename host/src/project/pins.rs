//! The files of version managers, such as `.nvmrc`, `.tool-versions` and `mise.toml`.

use scc_config::format::Toolchain;
use serde_json::Value;

use super::known_tools::KnownTool;
use super::needs::Needs;
use super::range::{leading_version, numbers};
use super::tree::{ProjectTree, name_of};

/// The names of Node's long-term releases. The first is 14, and each is two after the one before.
const NODE_RELEASE_NAMES: [&str; 6] = ["fermium", "gallium", "hydrogen", "iron", "jod", "krypton"];

pub(super) fn detect(tree: &ProjectTree, needs: &mut Needs) {
    for file in tree.files() {
        for (tool, version) in pins_in(tree, file) {
            let known = Toolchain::new(&tool, "")
                .ok()
                .and_then(|toolchain| KnownTool::named(toolchain.name()));
            match known {
                Some(KnownTool { name, .. }) => needs.pin(name, &plain_version(name, &version), file),
                None => needs.notes.push(format!(
                    "`{tool}` of `{file}` is left out; if conda-forge has it, add its package to `environment.toolchains`"
                )),
            }
        }
    }
}

/// Each tool and version, as the file spells them.
fn pins_in(tree: &ProjectTree, file: &str) -> Vec<(String, String)> {
    let lines = || -> Vec<String> {
        let without_comment =
            |line: &str| line.split('#').next().unwrap_or_default().trim().to_owned();
        tree.text(file)
            .lines()
            .map(without_comment)
            .filter(|line| !line.is_empty())
            .collect()
    };
    let of_tool = |tool: &str| {
        lines()
            .into_iter()
            .take(1)
            .map(|version| (tool.to_owned(), version))
            .collect()
    };
    let pair = |line: String| {
        let mut words = line
            .split(['=', ' ', '\t'])
            .filter(|word| !word.is_empty())
            .map(String::from);
        words.next().zip(words.next())
    };
    match name_of(file) {
        ".nvmrc" | ".node-version" => of_tool("node"),
        ".python-version" => of_tool("python"),
        ".ruby-version" => of_tool("ruby"),
        ".java-version" => of_tool("java"),
        ".go-version" => of_tool("go"),
        "rust-toolchain" if !tree.text(file).contains('[') => of_tool("rust"),
        "rust-toolchain" | "rust-toolchain.toml" => {
            vec![(
                "rust".to_owned(),
                tree.toml(file)["toolchain"]["channel"]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned(),
            )]
        }
        ".tool-versions" | ".sdkmanrc" => lines().into_iter().filter_map(pair).collect(),
        "mise.toml" | ".mise.toml" => mise_tools(&tree.toml(file)),
        "config.toml" if file.ends_with("mise/config.toml") => mise_tools(&tree.toml(file)),
        _ => Vec::new(),
    }
}

/// A tool's value is a version, a table with one, or a list of either.
fn mise_tools(settings: &Value) -> Vec<(String, String)> {
    let version = |value: &Value| {
        let value = value.get(0).unwrap_or(value);
        let value = value.get("version").unwrap_or(value);
        value
            .as_str()
            .map_or_else(|| value.to_string(), String::from)
    };
    let tools = settings["tools"].as_object().into_iter().flatten();
    // A name can have a source before it, as in `aqua:astral-sh/uv`.
    tools
        .map(|(name, value)| {
            (
                name.rsplit([':', '/']).next().unwrap_or(name).to_owned(),
                version(value),
            )
        })
        .collect()
}

/// Without a vendor's name. Words for "the current one" become the usual version.
fn plain_version(tool: &str, written: &str) -> String {
    let written = written.to_ascii_lowercase();
    let first_number = written
        .split(['-', '@', ':'])
        .map(|part| leading_version(part.trim_start_matches('v')))
        .find(|it| !it.is_empty());
    let release_name = NODE_RELEASE_NAMES
        .iter()
        .position(|name| written.strip_prefix("lts/") == Some(name));
    match (tool, first_number, release_name) {
        // conda-forge has no such Rust, and the launch will say so.
        ("rust", ..) if written.starts_with("nightly") || written.starts_with("beta") => written,
        // Each vendor numbers its builds differently. `1.8` is 8.
        ("java", Some(version), _) => numbers(version)
            .into_iter()
            .find(|it| *it != 1)
            .map(|it| it.to_string())
            .unwrap_or_default(),
        (_, Some(version), _) => version.to_owned(),
        ("node", _, Some(index)) => (14 + 2 * index).to_string(),
        ("node", ..) if written.starts_with("lts") => super::node::LINES[0].to_owned(),
        ("python", ..) => super::python::LINES[0].to_owned(),
        _ => String::new(),
    }
}
