//! Python, with uv, Poetry or pip.

use std::collections::BTreeSet;

use serde_json::Value;

use super::needs::Needs;
use super::range;
use super::tree::{ProjectTree, directory_of, name_of};

/// Best first. The newest has the fewest prebuilt packages.
pub(super) const LINES: [&str; 8] = ["3.13", "3.12", "3.11", "3.10", "3.14", "3.9", "3.8", "3.15"];

const MANIFESTS: [&str; 7] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "requirements-dev.txt",
    "Pipfile",
    "manage.py",
];
/// The extras, groups and requirements files that tests tend to need.
const TEST_NAMES: [&str; 4] = ["dev", "test", "testing", "tests"];
/// Packages that have no prebuilt form, and the Debian packages that their builds need.
const LIBRARIES: [(&str, &str); 2] = [("psycopg2", "libpq-dev"), ("mysqlclient", "libmariadb-dev")];

const PIP_REGISTRY_QUERY: &str =
    "COLUMNS=999 python -m pip install --help | grep -- --index-url.*default";

pub(super) fn is_requirements(file: &str) -> bool {
    let is_named_so =
        name_of(file).contains("requirements") || name_of(directory_of(file)) == "requirements";
    is_named_so && file.ends_with(".txt")
}

pub(super) fn detect(tree: &ProjectTree, needs: &mut Needs) {
    let mut directories = BTreeSet::new();
    let mut installed: Vec<&str> = Vec::new();
    for manifest in tree
        .named(&MANIFESTS)
        .filter(|manifest| directories.insert(directory_of(manifest)))
    {
        let pyproject = tree.beside(manifest, "pyproject.toml");
        let settings = pyproject.map(|file| tree.toml(file)).unwrap_or_default();
        let lock = ["uv.lock", "poetry.lock"]
            .into_iter()
            .find_map(|name| tree.beside(manifest, name));
        let directory = directory_of(manifest);
        // A package inside an installed one is a member of its workspace, or a part of it.
        let is_inner = installed
            .iter()
            .any(|outer| outer.is_empty() || directory.starts_with(&format!("{outer}/")));
        if lock.is_none() && is_inner {
            continue;
        }
        let project = Project {
            tree,
            manifest: pyproject.unwrap_or(manifest),
            settings,
            lock,
        };
        if project.add_to(needs) {
            installed.push(directory);
        }
    }
}

struct Project<'a> {
    tree: &'a ProjectTree,
    manifest: &'a str,
    /// Those of `pyproject.toml`.
    settings: Value,
    lock: Option<&'a str>,
}

impl Project<'_> {
    /// Says whether there is anything to install.
    fn add_to(&self, needs: &mut Needs) -> bool {
        let Self {
            tree,
            manifest,
            settings,
            lock,
        } = self;
        let python = self.choose_python(needs);
        let poetry = &settings["tool"]["poetry"];
        let extras = &settings["project"]["optional-dependencies"];
        let flags = |flag: &str, table: &Value| {
            for_tests(table)
                .map(|name| format!(" {flag} {name}"))
                .collect::<String>()
        };

        if let Some(lock) = lock.filter(|lock| name_of(lock) == "uv.lock") {
            needs.want("uv", "", lock);
            let sync = format!(
                "uv sync --frozen{}{}",
                flags("--extra", extras),
                flags("--group", &settings["dependency-groups"])
            );
            needs.install(manifest, &sync, &format!("{sync} --no-install-local"));
        } else if lock.is_some() || poetry.is_object() {
            needs.want("poetry", "", lock.unwrap_or(manifest));
            let extras = if extras.is_object() {
                extras
            } else {
                &poetry["extras"]
            };
            let install = format!(
                "poetry install --no-interaction{}{}",
                flags("--extras", extras),
                flags("--with", &poetry["group"])
            );
            needs.install(
                manifest,
                &install,
                &format!("{install} --no-root --no-directory"),
            );
        } else if let Some(pipfile) = tree.beside(manifest, "Pipfile") {
            // pipenv keeps its environments outside the workspace.
            needs.want("pipenv", "", pipfile);
            needs.install(manifest, "pipenv install --dev", "pipenv install --dev");
            return true;
        } else if !self.install_with_pip(&python, needs) {
            return false;
        }
        if settings["tool"]["uv"].is_object() {
            needs.want("uv", "", manifest);
        }
        needs.keep_private(manifest, ".venv");
        self.find_libraries(needs);
        true
    }

    /// Returns the name of its program.
    fn choose_python(&self, needs: &mut Needs) -> String {
        let settings = &self.settings;
        let range = settings["project"]["requires-python"]
            .as_str()
            .or(settings["tool"]["poetry"]["dependencies"]["python"].as_str());
        let pipfile = self
            .tree
            .beside(self.manifest, "Pipfile")
            .map(|file| self.tree.toml(file))
            .unwrap_or_default();
        let range = pipfile["requires"]["python_version"]
            .as_str()
            .or(range)
            .unwrap_or_default();
        let pythons = needs
            .toolchains
            .iter()
            .filter(|found| found.toolchain.name() == "python");
        let pythons: Vec<_> = pythons
            .filter_map(|found| Some((found.toolchain.version()?, directory_of(&found.file))))
            .collect();
        let pinned_here = pythons
            .iter()
            .find(|(_, directory)| *directory == directory_of(self.manifest));
        let fitting = pinned_here.or_else(|| {
            pythons
                .iter()
                .find(|(version, _)| range::allows(range, version))
        });
        let version = fitting.map_or_else(
            || range::choose(range, &LINES),
            |(version, _)| (*version).to_owned(),
        );
        needs.add("python", &version, self.manifest, false);
        if directory_of(self.manifest).is_empty() {
            // The first toolchain gets the name `python`.
            needs.toolchains.sort_by_key(|it| {
                (it.toolchain.name(), it.toolchain.version()) != ("python", Some(&version))
            });
        }
        match range::numbers(&version)[..] {
            [major, minor, ..] if needs.version_of("python") != Some(&version) => {
                format!("python{major}.{minor}")
            }
            _ => "python".to_owned(),
        }
    }

    fn install_with_pip(&self, python: &str, needs: &mut Needs) -> bool {
        let Self {
            tree,
            manifest,
            settings,
            ..
        } = self;
        let files = self.requirements_files();
        let mut shared: Vec<String> = files
            .iter()
            .flat_map(|file| ["-r".to_owned(), file.clone()])
            .collect();
        shared.extend(
            for_tests(&settings["dependency-groups"])
                .flat_map(|group| ["--group", group].map(String::from)),
        );
        let mut install = shared.clone();
        let mut download = shared;

        let is_older_package = tree.beside(manifest, "setup.py").is_some()
            || tree
                .beside(manifest, "setup.cfg")
                .is_some_and(|file| tree.text(file).contains("[metadata]"));
        if settings["project"].is_object() || is_older_package {
            let optional = &settings["project"]["optional-dependencies"];
            // What `setup.py` declares cannot be read without running it, and pip only warns of an
            // unknown extra.
            let extras: Vec<&str> = if settings["project"].is_object() {
                for_tests(optional).collect()
            } else {
                TEST_NAMES.to_vec()
            };
            install.extend([
                "-e".to_owned(),
                if extras.is_empty() {
                    ".".to_owned()
                } else {
                    format!(".[{}]", extras.join(","))
                },
            ]);
            let lists = [
                &settings["build-system"]["requires"],
                &settings["project"]["dependencies"],
            ];
            let declared = lists
                .into_iter()
                .chain(extras.iter().map(|extra| &optional[extra]))
                .filter_map(Value::as_array);
            let mut declared: Vec<&str> = declared.flatten().filter_map(Value::as_str).collect();
            declared.extend(lists[0].is_null().then_some("setuptools"));
            download.extend(["--"].into_iter().chain(declared).map(String::from));
        }
        if install.is_empty() {
            return false;
        }
        // A requirements file may name the project itself, whose code the download does not have.
        let drop_local: String = files
            .iter()
            .map(|file| format!(r"sed -i -E '/^(-e *)?\./d' {file}; "))
            .collect();
        needs.install(
            manifest,
            &format!(
                "{python} -m venv --clear .venv && .venv/bin/pip install {}",
                shell_words::join(install)
            ),
            &format!(
                "{{ {drop_local}{python} -m pip download --dest /tmp/downloads {}; }}",
                shell_words::join(download)
            ),
        );
        needs.ask_for_registry(
            manifest,
            PIP_REGISTRY_QUERY,
            &files.iter().map(|file| name_of(file)).collect::<Vec<_>>(),
        );
        true
    }

    /// Relative to the manifest's directory.
    fn requirements_files(&self) -> Vec<String> {
        let for_tests = TEST_NAMES.iter().flat_map(|name| {
            [
                "requirements-{}.txt",
                "requirements_{}.txt",
                "{}-requirements.txt",
                "{}_requirements.txt",
                "requirements/{}.txt",
                "{}/requirements.txt",
            ]
            .map(|pattern| pattern.replace("{}", name))
        });
        let names = [
            "requirements.txt",
            "requirements/base.txt",
            "requirements/local.txt",
        ]
        .map(String::from)
        .into_iter()
        .chain(for_tests);
        names
            .filter(|name| self.tree.beside(self.manifest, name).is_some())
            .collect()
    }

    fn find_libraries(&self, needs: &mut Needs) {
        let requirements = self.requirements_files();
        let requirements = requirements
            .iter()
            .filter_map(|name| self.tree.beside(self.manifest, name));
        for file in requirements.chain([self.manifest]) {
            let text = self.tree.text(file);
            let names: BTreeSet<&str> = text
                .split(|c: char| !c.is_alphanumeric() && !"-_".contains(c))
                .collect();
            LIBRARIES
                .iter()
                .filter(|(name, _)| names.contains(name))
                .for_each(|(_, package)| needs.library(package, file));
        }
    }
}

/// The keys of a table of extras or groups that tests tend to need.
fn for_tests(table: &Value) -> impl Iterator<Item = &'static str> {
    TEST_NAMES
        .into_iter()
        .filter(|name| table.get(name).is_some())
}
