//! Node, with npm, pnpm, Yarn or Bun.

use serde_json::Value;

use super::needs::Needs;
use super::range;
use super::tree::{ProjectTree, directory_of, name_of};

/// The long-term releases, best first.
pub(super) const LINES: [&str; 5] = ["24", "22", "26", "20", "18"];

pub(super) const LOCK_FILES: [&str; 6] = [
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
    "package-lock.json",
    "npm-shrinkwrap.json",
];

pub(super) fn detect(tree: &ProjectTree, needs: &mut Needs) {
    let mut workspaces: Vec<&str> = Vec::new();
    for manifest in tree.named(&["package.json"]) {
        let package = tree.json(manifest);
        let lock = LOCK_FILES
            .iter()
            .find_map(|name| tree.beside(manifest, name));
        let is_member = workspaces
            .iter()
            .any(|root| root.is_empty() || manifest.starts_with(&format!("{root}/")));
        if lock.is_none() && is_member {
            // The install of its workspace would overwrite what the host has here.
            if tree
                .root()
                .join(directory_of(manifest))
                .join("node_modules")
                .is_dir()
            {
                needs.keep_private(manifest, "node_modules");
            }
            continue;
        }
        let range = package["volta"]["node"]
            .as_str()
            .or(package["engines"]["node"].as_str())
            .unwrap_or_default();
        needs.want_in_range("node", range, &LINES, manifest);

        let is_workspace = !package["workspaces"].is_null()
            || tree.beside(manifest, "pnpm-workspace.yaml").is_some();
        workspaces.extend(is_workspace.then(|| directory_of(manifest)));
        let lists = ["dependencies", "devDependencies", "optionalDependencies"]
            .map(|key| package[key].as_object());
        let manager = Manager::of(tree, manifest, &package, lock);
        if manager.name != "npm" {
            needs.want(manager.name, &manager.major, lock.unwrap_or(manifest));
        }
        needs.ask_for_registry(manifest, manager.registry_query(), &LOCK_FILES);
        if is_workspace || lists.into_iter().flatten().any(|list| !list.is_empty()) {
            manager.install(manifest, lock, tree, needs);
            needs.keep_private(manifest, "node_modules");
        }
    }
}

struct Manager {
    name: &'static str,
    /// Empty for the newest. pnpm and Yarn read every lock file of their own major version.
    major: String,
}

impl Manager {
    fn of(tree: &ProjectTree, manifest: &str, package: &Value, lock: Option<&str>) -> Self {
        let (declared, version) = package["packageManager"]
            .as_str()
            .and_then(|it| it.split_once('@'))
            .unwrap_or_default();
        let of_lock = lock
            .map(name_of)
            .and_then(|name| name.split(['-', '.']).next());
        let has_pnpm_settings = tree.beside(manifest, "pnpm-workspace.yaml").map(|_| "pnpm");
        let named = [Some(declared), of_lock, has_pnpm_settings]
            .into_iter()
            .flatten();
        let name = named
            .filter_map(|named| {
                ["npm", "pnpm", "yarn", "bun"]
                    .into_iter()
                    .find(|it| *it == named)
            })
            .next()
            .unwrap_or("npm");
        let lock_text = match (name, lock) {
            ("pnpm" | "yarn", Some(lock)) => tree.text(lock),
            _ => String::new(),
        };
        let lock_format = lock_text
            .strip_prefix("lockfileVersion:")
            .map(|rest| rest.trim_start_matches([' ', '\'', '"']));
        let major = match (
            name,
            range::numbers(version).first(),
            lock_format.and_then(|it| it.chars().next()),
        ) {
            ("bun", ..) => String::new(),
            (_, Some(major), _) => major.to_string(),
            ("pnpm", _, Some('5')) => "7".to_owned(),
            ("pnpm", _, Some('6')) => "8".to_owned(),
            ("yarn", ..) if !lock_text.contains("\n__metadata:") => "1".to_owned(),
            _ => String::new(),
        };
        Self { name, major }
    }

    fn is_modern_yarn(&self) -> bool {
        self.name == "yarn" && self.major != "1"
    }

    fn registry_query(&self) -> &'static str {
        match self.name {
            _ if self.is_modern_yarn() => "yarn config get npmRegistryServer",
            "yarn" => "yarn config get registry",
            _ => "npm config get registry",
        }
    }

    fn install(&self, manifest: &str, lock: Option<&str>, tree: &ProjectTree, needs: &mut Needs) {
        let command = match (self.name, lock.is_some()) {
            ("npm", true) => "npm ci --no-audit".to_owned(),
            ("npm", false) => "npm install --no-audit --no-package-lock".to_owned(),
            ("yarn", true) if self.is_modern_yarn() => "yarn install --immutable".to_owned(),
            // With no terminal, pnpm would stop at its question before it replaces `node_modules`.
            ("pnpm", true) => {
                "pnpm install --frozen-lockfile --config.confirmModulesPurge=false".to_owned()
            }
            (name, true) => format!("{name} install --frozen-lockfile"),
            (name, false) => format!("{name} install"),
        };
        let download = format!(
            "{command} {}",
            if self.is_modern_yarn() {
                "--mode=skip-build"
            } else {
                "--ignore-scripts"
            }
        );
        needs.install(manifest, &command, &download);
        if let Some(lock) =
            lock.filter(|lock| name_of(lock) != "bun.lockb" && tree.text(lock).contains("node-gyp"))
        {
            needs.want("c", "", lock);
        }
    }
}
