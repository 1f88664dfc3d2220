//! The C toolchain, build systems and hook runners.

use serde::Deserialize;

use super::needs::Needs;
use super::range::leading_version;
use super::registries::hosts_on_line;
use super::tree::{ProjectTree, name_of};

const COMPILED_ENDINGS: [&str; 5] = [".c", ".cc", ".cpp", ".cxx", ".pyx"];
const PRE_COMMIT_FILE: &str = ".pre-commit-config.yaml";
/// Each runner's settings, and the command that installs its hooks. A sandbox cannot write them.
const HOOK_RUNNERS: [(&str, &str); 3] = [
    (PRE_COMMIT_FILE, "pre-commit install"),
    ("lefthook.yml", "lefthook install"),
    (".husky", "npx husky"),
];

pub(super) fn detect(tree: &ProjectTree, needs: &mut Needs) {
    for file in tree.files() {
        let tools: &[&str] = match name_of(file) {
            "CMakeLists.txt" => &["c", "cmake"],
            "meson.build" => &["c", "meson", "ninja"],
            "justfile" | "Justfile" | ".justfile" => &["just"],
            "deno.json" | "deno.jsonc" => &["deno"],
            "lefthook.yml" | "lefthook.yaml" | ".lefthook.yml" => &["lefthook"],
            name if COMPILED_ENDINGS.iter().any(|ending| name.ends_with(ending)) => &["c"],
            _ => &[],
        };
        tools.iter().for_each(|tool| needs.want(tool, "", file));
    }
    let has_hook = |path: &str| tree.root().join(path).join("pre-commit").exists();
    for (settings, command) in HOOK_RUNNERS
        .into_iter()
        .filter(|(settings, _)| tree.root().join(settings).exists())
    {
        if !has_hook(".git/hooks") && !has_hook(".husky/_") {
            needs
                .notes
                .push(format!("the hooks of `{settings}` run in a sandbox once you have run `{command}` on the host"));
        }
    }
    if let Some(file) = tree.beside("", PRE_COMMIT_FILE) {
        needs.want("pre-commit", "", file);
        match serde_saphyr::from_str(&tree.text(file)) {
            Ok(settings) => add_hooks(&settings, needs),
            Err(_) => needs.notes.push(format!(
                "the hooks of `{file}` are left out, since it cannot be read"
            )),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PreCommit {
    default_language_version: LanguageVersions,
    repos: Vec<Repository>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LanguageVersions {
    python: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Repository {
    repo: String,
    hooks: Vec<Hook>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Hook {
    language: String,
    language_version: String,
}

fn add_hooks(settings: &PreCommit, needs: &mut Needs) {
    let hooks = || {
        settings
            .repos
            .iter()
            .flat_map(|repository| &repository.hooks)
    };
    for hook in hooks() {
        match hook.language.as_str() {
            "golang" => needs.want("go", "", PRE_COMMIT_FILE),
            "node" => needs.want("node", super::node::LINES[0], PRE_COMMIT_FILE),
            name @ ("ruby" | "rust") => needs.want(name, "", PRE_COMMIT_FILE),
            _ => {}
        }
    }
    // pre-commit looks for a program of that very name, such as `python3.11`.
    let interpreters = hooks()
        .map(|hook| &hook.language_version)
        .chain([&settings.default_language_version.python]);
    for version in interpreters
        .filter_map(|it| it.strip_prefix("python"))
        .map(leading_version)
        .filter(|it| it.contains('.'))
    {
        if !needs
            .version_of("python")
            .is_some_and(|chosen| format!("{chosen}.").starts_with(&format!("{version}.")))
        {
            needs.add("python", version, PRE_COMMIT_FILE, false);
        }
    }

    let hosts: Vec<_> = settings
        .repos
        .iter()
        .flat_map(|repository| hosts_on_line(&repository.repo))
        .collect();
    let has_environments = hooks().any(|hook| {
        matches!(
            hook.language.as_str(),
            "python" | "node" | "golang" | "ruby" | "rust"
        )
    });
    if has_environments || !hosts.is_empty() {
        needs.install(
            PRE_COMMIT_FILE,
            "pre-commit install-hooks",
            "git init --quiet && pre-commit install-hooks",
        );
    }
    for host in hosts {
        needs
            .hosts
            .entry(host)
            .or_insert_with(|| PRE_COMMIT_FILE.to_owned());
    }
}
