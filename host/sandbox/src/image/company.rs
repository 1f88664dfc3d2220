//! How a build or an install reaches its packages from inside a company: proxy, mirrors and
//! network.
//!
//! These change the route and not the result, so they are no part of an image's tag.

use std::collections::HashMap;
use std::process::Stdio;

use scc_base::error::{Error, Kind, Result};
use scc_base::program;

/// The builder knows these, and keeps them out of an image's history.
const PROXY_VARIABLES: [&str; 3] = ["http_proxy", "https_proxy", "no_proxy"];

/// Each variable, and the key in pip's own configuration that stands in for it.
const PIP_SETTINGS: [(&str, &str); 3] = [
    ("PIP_INDEX_URL", "global.index-url"),
    ("PIP_EXTRA_INDEX_URL", "global.extra-index-url"),
    ("PIP_TRUSTED_HOST", "global.trusted-host"),
];

pub const HINT: &str = "behind a company's network, set `HTTPS_PROXY`, `SSL_CERT_FILE`, `SCC_DEBIAN_MIRROR`, \
    `SCC_CONDA_MIRROR` or `PIP_INDEX_URL`; if only the host can reach them, set `SCC_BUILD_NETWORK=host`";

pub fn build_network() -> Option<String> {
    variable("SCC_BUILD_NETWORK")
}

/// The proxy, and the mirrors that `dockerfile` has an argument for.
pub fn build_arguments(dockerfile: &str) -> Result<HashMap<String, String>> {
    let declares = |name: &str| {
        dockerfile
            .lines()
            .any(|line| line.strip_prefix("ARG ") == Some(name))
    };
    let mut arguments = proxy_settings();
    for name in ["DEBIAN_MIRROR", "DEBIAN_SECURITY_MIRROR"]
        .into_iter()
        .filter(|name| declares(name))
    {
        arguments.extend(debian_mirror(name)?.map(|url| (name.to_owned(), url)));
    }
    Ok(arguments)
}

/// The proxy and pip's mirrors, which can hold passwords.
pub fn download_settings() -> HashMap<String, String> {
    let mut settings = proxy_settings();
    let configured = pip_configuration();
    for (name, key) in PIP_SETTINGS {
        let in_file = || {
            configured
                .lines()
                .find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
        };
        // pip prints each value as a Python string, and takes a space where its file has a line
        // break.
        let value = variable(name)
            .or_else(|| Some(in_file()?.trim_matches(['\'', '"']).replace("\\n", " ")));
        settings.extend(value.map(|value| (name.to_owned(), value)));
    }
    settings
}

/// In both spellings, since apt and wget read only the lower case.
pub fn proxy_settings() -> HashMap<String, String> {
    let settings = PROXY_VARIABLES.into_iter().filter_map(|name| {
        let value = variable(name).or_else(|| variable(&name.to_uppercase()))?;
        Some([
            (name.to_owned(), value.clone()),
            (name.to_uppercase(), value),
        ])
    });
    settings.flatten().collect()
}

/// `SCC_` and `name`. An image's history records it, so it must hold no password.
pub fn debian_mirror(name: &str) -> Result<Option<String>> {
    let Some(text) = variable(&format!("SCC_{name}")) else {
        return Ok(None);
    };
    match url::Url::parse(&text) {
        Ok(url) if url.has_host() && url.username().is_empty() && url.password().is_none() => {
            Ok(Some(url.as_str().trim_end_matches('/').to_owned()))
        }
        _ => Err(Error::new(
            Kind::Config,
            format!("`SCC_{name}` is not a URL without credentials"),
        )
        .hint("write it like `https://mirror.example.com/debian`")),
    }
}

/// Lines of `KEY='VALUE'`, or nothing if the host has no pip.
fn pip_configuration() -> String {
    let mut pip = program::command("python3");
    // Neither in the workspace nor with a `PYTHONPATH` into it: an agent could have left a module
    // named `pip`.
    let answer = pip
        .args(["-E", "-m", "pip", "config", "list"])
        .current_dir("/")
        .stderr(Stdio::null())
        .output();
    answer
        .map(|answer| String::from_utf8_lossy(&answer.stdout).into_owned())
        .unwrap_or_default()
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
