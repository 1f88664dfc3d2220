//! The hosts that a project's package managers download from, as its own files name them.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use scc_config::format::Pattern;
use scc_protocol::policy::HostPattern;
use url::Url;

use super::tree::{ProjectTree, name_of};

/// Which addresses in a file are downloads. The others are home pages, licences and the like.
#[derive(Clone, Copy)]
enum Lines {
    All,
    With(&'static [&'static str]),
    /// Those of the XML elements whose name ends so.
    Within(&'static str),
}

/// Patterns for the names of files.
const FILES: [(&str, Lines); 10] = [
    (
        "package-lock.json npm-shrinkwrap.json yarn.lock",
        Lines::With(&["resolved", "resolution"]),
    ),
    ("pnpm-lock.yaml", Lines::With(&["tarball"])),
    (
        ".npmrc .yarnrc .yarnrc.yml bunfig.toml pip.conf requirements*.txt uv.toml Pipfile Pipfile.lock",
        Lines::All,
    ),
    (
        "uv.lock poetry.lock pdm.lock Gemfile.lock gradle-wrapper.properties maven-wrapper.properties",
        Lines::All,
    ),
    (
        "pyproject.toml",
        Lines::With(&["url =", "url=", "git =", "git+"]),
    ),
    // `registry+` names an index that cargo no longer downloads.
    ("Cargo.lock", Lines::With(&["sparse+", "git+"])),
    ("config.toml", Lines::With(&["index", "registry"])),
    (
        "build.gradle build.gradle.kts settings.gradle settings.gradle.kts",
        Lines::With(&["maven", "url"]),
    ),
    ("Gemfile", Lines::With(&["source ", "source(", "git:"])),
    ("pom.xml", Lines::Within("repositories>")),
];

/// Each host, with the first file that names it.
pub(super) fn hosts(tree: &ProjectTree) -> BTreeMap<HostPattern, String> {
    let kinds: Vec<(Pattern, Lines)> = (FILES.iter())
        .flat_map(|(names, lines)| {
            names
                .split(' ')
                .map(|name| (name.to_owned().into(), *lines))
        })
        .collect();
    let mut found = BTreeMap::new();
    for file in tree.files() {
        let name = name_of(file);
        let Some((_, lines)) = kinds.iter().find(|(pattern, _)| pattern.matches(name)) else {
            continue;
        };
        if name != "config.toml" || file.ends_with(".cargo/config.toml") {
            for host in hosts_in(&tree.text(file), *lines) {
                found.entry(host).or_insert_with(|| file.to_owned());
            }
        }
    }
    found
}

fn hosts_in(text: &str, lines: Lines) -> BTreeSet<HostPattern> {
    let mut inside = false;
    let is_comment = |line: &str| {
        ["#", ";", "//", "<!--"]
            .iter()
            .any(|start| line.trim_start().starts_with(start))
    };
    let chosen = text
        .lines()
        .filter(|line| !is_comment(line))
        .filter(|line| match lines {
            Lines::All => true,
            Lines::With(words) => words.iter().any(|word| line.contains(word)),
            Lines::Within(name) => {
                let line = line.to_lowercase();
                let opens = line
                    .split('<')
                    .any(|tag| !tag.starts_with('/') && tag.contains(name));
                let is_chosen = inside || opens;
                inside = is_chosen
                    && !line
                        .split("</")
                        .skip(1)
                        .any(|tag| tag.trim_end().ends_with(name));
                is_chosen
            }
        });
    // Java's properties escape the colon.
    chosen
        .flat_map(|line| hosts_on_line(&line.replace("\\:", ":")))
        .collect()
}

/// The hosts of the web addresses on a line, other than this machine.
pub fn hosts_on_line(line: &str) -> Vec<HostPattern> {
    let words = line
        .split(" #")
        .next()
        .unwrap_or_default()
        .split(|c: char| c.is_whitespace() || "\"'<>(),".contains(c));
    let host = |word: &str| {
        let url =
            Url::parse(&word[word.find("https://").or_else(|| word.find("http://"))?..]).ok()?;
        // A host with a port may be private, and clouds serve a machine's credentials on port 80.
        let port = url
            .port()
            .filter(|port| *port != 80)
            .map(|port| format!(":{port}"))
            .unwrap_or_default();
        let host: HostPattern = format!("{}{port}", url.host_str()?).parse().ok()?;
        let is_local = host.host() == "localhost" || host.ip_address().is_some_and(is_this_machine);
        (!is_local && !host.is_wildcard()).then_some(host)
    };
    words.filter_map(host).collect()
}

fn is_this_machine(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            address.is_loopback() || address.is_link_local() || address.is_unspecified()
        }
        IpAddr::V6(address) => {
            address.is_loopback() || address.is_unicast_link_local() || address.is_unspecified()
        }
    }
}
