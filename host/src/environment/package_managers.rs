//! Tells package managers where the proxy is, whom to trust, and where they may write.
//!
//! pip, npm, cargo, Go and git read the usual proxy variables. Yarn, Node's `fetch` and the JVM do
//! not.

use scc_config::{Environment, Layer};
use scc_sandbox::{CERTIFICATES_FILE, FILES_DIRECTORY, HOME, Mount, PlanDraft, SandboxFile};
use url::Url;

use super::{java_trust, toolchains};
use crate::project;

/// Where tools that do not use `~/.cache` by themselves are sent, below it. An image's own choice,
/// such as `/usr/local/cargo`, would be read-only.
const CACHE_VARIABLES: [(&str, &str); 6] = [
    ("CARGO_HOME", "cargo"),
    ("GOPATH", "go"),
    ("GRADLE_USER_HOME", "gradle"),
    ("YARN_GLOBAL_FOLDER", "yarn-global"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("npm_config_cache", "npm"),
];

const TRUST_STORE: &str = "ca-certificates.jks";

const NODE_PROXY_SCRIPT: &str = "node-proxy.cjs";

/// Where pip, npm, cargo, Go and RubyGems put the programs that a user installs, below the home.
const PROGRAM_DIRECTORIES: [&str; 4] = [
    ".local/bin",
    ".cache/cargo/bin",
    ".cache/go/bin",
    ".cache/gem/bin",
];

/// Keeps downloads between sessions, and what the set-up commands install in the home.
pub(super) fn keep_downloads(plan: &mut PlanDraft, environment: &Environment) {
    let caches = &environment.package_caches;
    let installs_packages = || {
        !environment.setup.is_empty()
            || !environment.toolchains.is_empty()
            || project::has_manifest(&plan.workspace_root)
    };
    if caches.value && (caches.source != Layer::BuiltIn || installs_packages()) {
        plan.mounts.push(Mount::Kept {
            target: format!("{HOME}/.cache").into(),
        });
    }
    if !environment.setup.is_empty() {
        plan.mounts.push(Mount::Kept {
            target: format!("{HOME}/.local").into(),
        });
    }
}

pub(super) fn configure(plan: &mut PlanDraft, environment: &Environment) {
    let cache = format!("{HOME}/.cache");
    plan.search_path
        .before
        .extend(PROGRAM_DIRECTORIES.map(|directory| format!("{HOME}/{directory}")));
    // scc's own image has neither Node nor a JVM, so a plain launch is spared their settings.
    let may_have = |name: &str| {
        let is_toolchain = toolchains::in_force(environment)
            .iter()
            .any(|toolchain| toolchain.name() == name);
        is_toolchain || environment.has_own_software()
    };
    let mut variables =
        Vec::from(CACHE_VARIABLES.map(|(name, directory)| (name, format!("{cache}/{directory}"))));
    // Debian's pip would refuse to install into the home, which is the sandbox's own.
    variables.push(("PIP_BREAK_SYSTEM_PACKAGES", "1".to_owned()));
    // The cache and a virtual environment are on different volumes, so uv cannot link between them.
    variables.push(("UV_LINK_MODE", "copy".to_owned()));
    // These would ask a registry that the project may not use, and be refused.
    variables.push(("PIP_DISABLE_PIP_VERSION_CHECK", "1".to_owned()));
    variables.push(("npm_config_update_notifier", "false".to_owned()));
    variables.push(("COREPACK_ENABLE_DOWNLOAD_PROMPT", "0".to_owned()));

    let mut java = Vec::new();
    if let Some(proxy) = plan.environment.get("HTTPS_PROXY") {
        variables.extend(["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"].map(|name| (name, proxy.clone())));
        java.extend(java_proxy(
            proxy,
            plan.environment.get("NO_PROXY").map_or("", String::as_str),
        ));
        if may_have("node") {
            plan.files.push(SandboxFile::new(
                NODE_PROXY_SCRIPT,
                include_str!("../../../images/sandbox/node-proxy.cjs"),
            ));
            variables.push(("NODE_USE_ENV_PROXY", "1".to_owned()));
            variables.push((
                "NODE_OPTIONS",
                format!("--require={FILES_DIRECTORY}/{NODE_PROXY_SCRIPT}"),
            ));
        }
    }
    let may_have_java = may_have("java");
    if let Some(pem) = plan
        .files
        .iter()
        .find(|file| may_have_java && file.path.as_os_str() == CERTIFICATES_FILE)
    {
        let store = java_trust::key_store(&String::from_utf8_lossy(&pem.content));
        plan.files.push(SandboxFile::new(TRUST_STORE, store));
        java.push(format!(
            "-Djavax.net.ssl.trustStore={FILES_DIRECTORY}/{TRUST_STORE}"
        ));
    }
    let java = java.join(" ");
    // Since 3.9, Maven reads the JVM's proxy only when told to.
    let maven = format!(
        "-Dmaven.repo.local={cache}/maven -Daether.connector.http.useSystemProperties=true {java}"
    );
    variables.extend([("MAVEN_OPTS", maven), ("GRADLE_OPTS", java)]);
    plan.environment.extend(
        variables
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value)),
    );
}

/// The JVM leaves loopback alone by itself, as long as it is given no list.
fn java_proxy(proxy: &str, bypassed: &str) -> Vec<String> {
    let Ok(url) = Url::parse(proxy) else {
        return Vec::new();
    };
    let host = url.host_str().unwrap_or_default();
    let port = url.port().unwrap_or(80);
    let mut options = Vec::from(
        ["http", "https"].map(|it| format!("-D{it}.proxyHost={host} -D{it}.proxyPort={port}")),
    );
    let names = bypassed
        .split(',')
        .map(|name| name.trim().trim_start_matches(['*', '.']));
    let names: Vec<&str> = names
        .filter(|name| !name.is_empty() && !name.contains([':', '/', ' ']))
        .collect();
    if names
        .iter()
        .any(|name| !matches!(*name, "localhost" | "127.0.0.1"))
    {
        let patterns: Vec<String> = names
            .iter()
            .map(|name| format!("{name}|*.{name}"))
            .collect();
        options.push(format!("-Dhttp.nonProxyHosts={}", patterns.join("|")));
    }
    options
}
