//! From the toolchains that the configuration names to conda packages, `PATH` and variables.

use url::Url;

use crate::config::Environment;
use crate::config::format::{Mirror, Toolchain};
use crate::error::{Error, Kind, Result};
use crate::sandbox::{Channel, CondaPackages, HOME, LaunchPlan, Tool, ToolSource};

pub const DIRECTORY: &str = "/opt/scc/toolchains";
const MIRROR_VARIABLE: &str = "SCC_CONDA_MIRROR";

/// What is particular to one toolchain. Any other name is the conda-forge package of that name.
pub struct Known {
    pub name: &'static str,
    /// The version applies to the first. With none, it is the package of the toolchain's name.
    packages: &'static [&'static str],
    /// The toolchain that it cannot work without, and patterns for the packages that this replaces.
    needs: Option<(&'static str, &'static [&'static str])>,
    /// Its programs, besides the one of its own name.
    programs: &'static [&'static str],
    /// `{}` stands for the toolchain's directory, and a leading `~` for the sandbox's home.
    variables: &'static [(&'static str, &'static str)],
}

const PLAIN: Known = Known { name: "", packages: &[], needs: None, programs: &[], variables: &[] };
const ON_NODE: Known = Known { needs: Some(("node", &["nodejs"])), ..PLAIN };
const ON_JAVA: Known = Known { needs: Some(("java", &["openjdk"])), ..PLAIN };

const KNOWN: &[Known] = &[
    Known { name: "python", packages: &["python", "pip"], programs: &["python3", "pip", "pip3"], ..PLAIN },
    Known { name: "uv", programs: &["uvx"], ..PLAIN },
    Known { name: "poetry", variables: &[("POETRY_VIRTUALENVS_IN_PROJECT", "true")], ..PLAIN },
    Known {
        name: "node",
        packages: &["nodejs"],
        programs: &["npm", "npx", "corepack"],
        variables: &[("npm_config_prefix", "~/.local")],
        ..PLAIN
    },
    // Left to itself, pnpm puts its store in the workspace, to have it on the same file system.
    Known {
        name: "pnpm",
        programs: &["pnpx"],
        variables: &[("npm_config_store_dir", "~/.cache/pnpm-store"), ("pnpm_config_store_dir", "~/.cache/pnpm-store")],
        ..ON_NODE
    },
    Known { name: "yarn", ..ON_NODE },
    Known {
        name: "rust",
        needs: Some(("c", &["gcc_impl_*", "sysroot_*"])),
        programs: &["cargo", "rustc", "rustfmt"],
        ..PLAIN
    },
    Known { name: "go", programs: &["gofmt"], ..PLAIN },
    Known {
        name: "java",
        packages: &["openjdk"],
        programs: &["javac"],
        variables: &[("JAVA_HOME", "{}/lib/jvm")],
        ..PLAIN
    },
    Known { name: "maven", programs: &["mvn"], ..ON_JAVA },
    Known { name: "gradle", ..ON_JAVA },
    Known {
        name: "ruby",
        needs: Some(("c", &[])),
        programs: &["gem", "bundle", "rake"],
        variables: &[("GEM_HOME", "~/.cache/gem")],
        ..PLAIN
    },
    Known {
        name: "c",
        packages: &["gcc", "gxx", "make", "pkg-config"],
        programs: &["cc", "c++", "gcc", "g++", "ld", "ar", "pkg-config"],
        ..PLAIN
    },
    Known { name: "bun", ..PLAIN },
    Known { name: "cmake", programs: &["ctest"], ..PLAIN },
    Known { name: "deno", ..PLAIN },
    Known { name: "just", ..PLAIN },
    Known { name: "lefthook", ..PLAIN },
    Known { name: "meson", ..PLAIN },
    Known { name: "ninja", ..PLAIN },
    Known { name: "pipenv", ..PLAIN },
    Known { name: "pre-commit", ..PLAIN },
    Known { name: "shellcheck", ..PLAIN },
];

impl Known {
    pub fn named(name: &str) -> Option<&'static Self> {
        KNOWN.iter().find(|known| known.name == name)
    }

    pub fn providing(program: &str) -> Option<&'static Self> {
        KNOWN.iter().find(|known| known.name == program || known.programs.contains(&program))
    }

    /// The toolchain that comes with this one.
    pub fn needs(&self) -> Option<&'static str> {
        self.needs.map(|(name, _)| name)
    }

    /// A program whose presence shows that a sandbox has such a toolchain.
    pub fn main_program(&self) -> &'static str {
        if matches!(self.name, "c" | "maven" | "rust") { self.programs[0] } else { self.name }
    }

    fn of(toolchain: &Toolchain) -> &'static Self {
        Self::named(toolchain.name()).unwrap_or(&PLAIN)
    }
}

/// A toolchain of a sandbox.
struct Chosen {
    toolchain: Toolchain,
    /// Nobody asked for a particular one, so the image's own is better if it has one.
    is_fallback: bool,
}

/// The configured toolchains, and then those that they cannot work without.
fn chosen(environment: &Environment) -> Vec<Chosen> {
    // Only Debian's compiler finds the libraries of Debian's packages.
    let is_any_compiler = |it: &Toolchain| it.name() == "c" && it.version().is_none();
    let configured = environment.toolchains.iter();
    let mut all: Vec<_> =
        configured.map(|it| Chosen { toolchain: it.clone(), is_fallback: is_any_compiler(it) }).collect();
    for name in environment.toolchains.iter().filter_map(|it| Known::of(it).needs()) {
        if all.iter().all(|it| it.toolchain.name() != name) {
            all.extend(Toolchain::new(name, "").map(|toolchain| Chosen { toolchain, is_fallback: true }));
        }
    }
    all
}

/// Every toolchain that a sandbox gets.
pub fn in_force(environment: &Environment) -> Vec<Toolchain> {
    chosen(environment).into_iter().map(|it| it.toolchain).collect()
}

pub fn tools(environment: &Environment) -> Result<Vec<Tool>> {
    let tool = |toolchain: &Toolchain| {
        let known = Known::of(toolchain);
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        let packages = CondaPackages {
            packages: if known.packages.is_empty() { owned(&[toolchain.name()]) } else { owned(known.packages) },
            version: toolchain.version().map(String::from),
            left_out: known.needs.map(|(_, replaced)| owned(replaced)).unwrap_or_default(),
            links_all_programs: known.name == "c",
        };
        Ok(Tool {
            name: toolchain.name().to_owned(),
            title: toolchain.to_string(),
            directory: directory(toolchain).into(),
            source: ToolSource::Conda(packages, channel(environment.conda_mirror.as_ref())?),
        })
    };
    in_force(environment).iter().map(tool).collect()
}

pub(super) fn add_to(plan: &mut LaunchPlan, environment: &Environment) -> Result<()> {
    plan.tools.extend(tools(environment)?);
    let has_own_software = environment.foundation.is_some() || !environment.packages.is_empty();
    for Chosen { toolchain, is_fallback } in chosen(environment) {
        let directory = directory(&toolchain);
        if is_fallback && has_own_software {
            plan.search_path.after.push(format!("{directory}/programs"));
            continue;
        }
        plan.search_path.before.push(format!("{directory}/programs"));
        for (name, value) in Known::of(&toolchain).variables {
            plan.environment
                .entry((*name).to_owned())
                .or_insert(value.replacen('~', HOME, 1).replace("{}", &directory));
        }
    }
    Ok(())
}

pub(super) fn directory(toolchain: &Toolchain) -> String {
    format!("{DIRECTORY}/{}-{}", toolchain.name(), toolchain.version().unwrap_or("latest"))
}

/// The variable can add a login to the configured mirror, and cannot replace that mirror.
fn channel(configured: Option<&Mirror>) -> Result<Channel> {
    let parse = |text: &str| {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Channel::Mirror).ok_or_else(|| {
            Error::new(Kind::Config, format!("`{MIRROR_VARIABLE}` is not a URL"))
                .hint("write it like `https://mirror.example.com/conda-forge`")
        })
    };
    let own =
        std::env::var(MIRROR_VARIABLE).ok().filter(|text| !text.is_empty()).map(|text| parse(&text)).transpose()?;
    match (configured, own) {
        (Some(mirror), Some(own)) if own.without_login() == mirror.as_str() => Ok(own),
        (Some(mirror), _) => parse(mirror.as_str()),
        (None, own) => Ok(own.unwrap_or(Channel::CondaForge)),
    }
}
