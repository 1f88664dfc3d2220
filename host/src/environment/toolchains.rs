//! From the toolchains that the configuration names to conda packages, `PATH` and variables.

use scc_base::error::{Error, Kind, Result};
use scc_config::Environment;
use scc_config::format::{Mirror, Toolchain};
use scc_sandbox::{Channel, CondaPackages, HOME, PlanDraft, Tool, ToolSource};
use url::Url;

use crate::project::KnownTool;

pub const DIRECTORY: &str = "/opt/scc/toolchains";
const MIRROR_VARIABLE: &str = "SCC_CONDA_MIRROR";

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
    let mut all: Vec<_> = configured
        .map(|it| Chosen {
            toolchain: it.clone(),
            is_fallback: is_any_compiler(it),
        })
        .collect();
    for (name, _) in environment
        .toolchains
        .iter()
        .filter_map(|it| KnownTool::of(it).needs)
    {
        if all.iter().all(|it| it.toolchain.name() != name) {
            all.extend(Toolchain::new(name, "").map(|toolchain| Chosen {
                toolchain,
                is_fallback: true,
            }));
        }
    }
    all
}

/// Every toolchain that a sandbox gets.
pub fn in_force(environment: &Environment) -> Vec<Toolchain> {
    chosen(environment)
        .into_iter()
        .map(|it| it.toolchain)
        .collect()
}

pub fn tools(environment: &Environment) -> Result<Vec<Tool>> {
    let tool = |toolchain: &Toolchain| {
        let known = KnownTool::of(toolchain);
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        let packages = CondaPackages {
            packages: if known.packages.is_empty() {
                owned(&[toolchain.name()])
            } else {
                owned(known.packages)
            },
            version: toolchain.version().map(String::from),
            left_out: known
                .needs
                .map(|(_, replaced)| owned(replaced))
                .unwrap_or_default(),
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

pub(super) fn add_to(plan: &mut PlanDraft, environment: &Environment) -> Result<()> {
    plan.tools.extend(tools(environment)?);
    for Chosen {
        toolchain,
        is_fallback,
    } in chosen(environment)
    {
        let directory = directory(&toolchain);
        if is_fallback && environment.has_own_software() {
            plan.search_path.after.push(format!("{directory}/programs"));
            continue;
        }
        plan.search_path
            .before
            .push(format!("{directory}/programs"));
        for (name, value) in KnownTool::of(&toolchain).variables {
            plan.environment
                .entry((*name).to_owned())
                .or_insert(value.replacen('~', HOME, 1).replace("{}", &directory));
        }
    }
    Ok(())
}

pub(super) fn directory(toolchain: &Toolchain) -> String {
    format!(
        "{DIRECTORY}/{}-{}",
        toolchain.name(),
        toolchain.version().unwrap_or("latest")
    )
}

/// The variable can add a login to the configured mirror, and cannot replace that mirror.
fn channel(configured: Option<&Mirror>) -> Result<Channel> {
    let parse = |text: &str| {
        let url = Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Channel::Mirror).ok_or_else(|| {
            Error::new(Kind::Config, format!("`{MIRROR_VARIABLE}` is not a URL"))
                .hint("write it like `https://mirror.example.com/conda-forge`")
        })
    };
    let own = std::env::var(MIRROR_VARIABLE)
        .ok()
        .filter(|text| !text.is_empty())
        .map(|text| parse(&text))
        .transpose()?;
    match (configured, own) {
        (Some(mirror), Some(own)) if own.without_login() == mirror.as_str() => Ok(own),
        (Some(mirror), _) => parse(mirror.as_str()),
        (None, own) => Ok(own.unwrap_or(Channel::CondaForge)),
    }
}
