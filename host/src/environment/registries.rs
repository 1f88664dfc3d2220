//! The hosts that a project's package managers download from, as its own files name them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use scc_guard::policy::HostPattern;
use url::Url;

use crate::config::format::Pattern;

const DEEPEST: usize = 5;
const LARGEST_FILE: u64 = 64 << 20;
/// Another project's files, even where nothing ignores them.
const FOREIGN_DIRECTORIES: [&str; 5] = [".git", ".venv", "node_modules", "target", "vendor"];

const MANIFESTS: &str = "Cargo.toml Gemfile Pipfile build.gradle build.gradle.kts composer.json go.mod package.json \
    pom.xml pyproject.toml requirements.txt settings.gradle settings.gradle.kts setup.py";

/// Which addresses in a file are downloads. The others are home pages, licences and the like.
#[derive(Clone, Copy)]
enum Lines {
    All,
    With(&'static [&'static str]),
    /// Those of the XML elements whose name ends so.
    Within(&'static str),
}

/// Patterns for the names of files.
const FILES: [(&str, Lines); 9] = [
    ("package-lock.json npm-shrinkwrap.json yarn.lock", Lines::With(&["resolved", "resolution"])),
    ("pnpm-lock.yaml", Lines::With(&["tarball"])),
    (".npmrc .yarnrc .yarnrc.yml bunfig.toml pip.conf requirements*.txt uv.toml Pipfile Pipfile.lock", Lines::All),
    ("uv.lock poetry.lock pdm.lock Gemfile.lock gradle-wrapper.properties maven-wrapper.properties", Lines::All),
    ("pyproject.toml", Lines::With(&["url =", "url=", "git =", "git+"])),
    // `registry+` names an index that cargo no longer downloads.
    ("Cargo.lock", Lines::With(&["sparse+", "git+"])),
    ("config.toml", Lines::With(&["index", "registry"])),
    ("build.gradle build.gradle.kts settings.gradle settings.gradle.kts", Lines::With(&["maven", "url"])),
    ("pom.xml", Lines::Within("repositories>")),
];

pub(super) fn has_manifest(workspace: &Path) -> bool {
    MANIFESTS.split_whitespace().any(|name| workspace.join(name).exists())
}

/// Each host, with the first file that names it, relative to the workspace.
pub fn hosts(workspace: &Path) -> BTreeMap<HostPattern, PathBuf> {
    let kinds: Vec<(Pattern, Lines)> = (FILES.iter())
        .flat_map(|(names, lines)| names.split(' ').map(|name| (name.to_owned().into(), *lines)))
        .collect();
    let mut walk = WalkBuilder::new(workspace);
    walk.standard_filters(false).max_depth(Some(DEEPEST)).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| !FOREIGN_DIRECTORIES.iter().any(|name| entry.file_name() == *name));

    let mut found = BTreeMap::new();
    for entry in walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        let Some((_, lines)) = kinds.iter().find(|(pattern, _)| pattern.matches(&name)) else { continue };
        let mut content = Vec::new();
        let is_cargos = name != "config.toml" || path.ends_with(".cargo/config.toml");
        if is_cargos && File::open(path).and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut content)).is_ok() {
            for host in hosts_in(&String::from_utf8_lossy(&content), *lines) {
                found.entry(host).or_insert_with(|| path.strip_prefix(workspace).unwrap_or(path).to_owned());
            }
        }
    }
    found
}

fn hosts_in(text: &str, lines: Lines) -> BTreeSet<HostPattern> {
    let mut inside = false;
    let is_comment = |line: &str| ["#", ";", "//", "<!--"].iter().any(|start| line.trim_start().starts_with(start));
    let chosen = text.lines().filter(|line| !is_comment(line)).filter(|line| match lines {
        Lines::All => true,
        Lines::With(words) => words.iter().any(|word| line.contains(word)),
        Lines::Within(name) => {
            let line = line.to_lowercase();
            let opens = line.split('<').any(|tag| !tag.starts_with('/') && tag.contains(name));
            let is_chosen = inside || opens;
            inside = is_chosen && !line.split("</").skip(1).any(|tag| tag.trim_end().ends_with(name));
            is_chosen
        }
    });
    // Java's properties escape the colon.
    chosen.flat_map(|line| hosts_on_line(&line.replace("\\:", ":"))).collect()
}

fn hosts_on_line(line: &str) -> Vec<HostPattern> {
    let words =
        line.split(" #").next().unwrap_or_default().split(|c: char| c.is_whitespace() || "\"'<>(),".contains(c));
    let host = |word: &str| {
        let url = Url::parse(&word[word.find("https://").or_else(|| word.find("http://"))?..]).ok()?;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let host: HostPattern = format!("{}{port}", url.host_str()?).parse().ok()?;
        let is_local = host.host() == "localhost" || host.ip_address().is_some_and(|ip| ip.is_loopback());
        (!is_local && !host.is_wildcard()).then_some(host)
    };
    words.filter_map(host).collect()
}
