//! Fits a sandbox to its project: the image, what is hidden or kept, and the ports that lead in.

mod java_trust;
mod masks;
pub mod missing_tools;
mod mount_points;
mod package_managers;
mod ports;
pub mod setup;
pub mod toolchains;
mod variables;
mod virtual_environments;

use std::path::{Path, PathBuf};

pub use masks::Masks;
pub use mount_points::MountPoints;
pub use ports::Ports;

use scc_base::error::Result;
use scc_base::store::Paths;
use scc_config::{BaseImage, Build, EffectiveConfig, Environment, SandboxLimits};
use scc_sandbox::{
    FILES_DIRECTORY, ImageBuild, ImageSources, Limits, Mount, OwnImage, PlanDraft, PublishedPort,
    SandboxFile,
};

const IGNORE_FILE: &str = "gitignore";

/// Adds the `environment` settings to a plan. Call it once the plan has the host's certificates.
/// `ignored` is the text of the user's global git ignore file.
pub fn add_to(
    plan: &mut PlanDraft,
    paths: &Paths,
    config: &EffectiveConfig,
    ignored: &[u8],
) -> Result<Masks> {
    let environment = &config.environment;
    plan.published_ports = environment
        .ports
        .iter()
        .map(|port| PublishedPort {
            host: port.host,
            sandbox: port.sandbox,
        })
        .collect();
    let foreign = virtual_environments::made_on_the_host(
        &config.workspace,
        &plan.container_workdir,
        environment,
    );
    let private = mount_points::private_directories(config, foreign)?;
    // The project's virtual environment is active, as it would be in the developer's own shell.
    let active = plan
        .container_workdir
        .ancestors()
        .map(|it| it.join(".venv"))
        .find(|it| private.contains(it));
    plan.search_path
        .before
        .extend(active.map(|it| it.join("bin").display().to_string()));
    add_software(plan, environment)?;
    package_managers::keep_downloads(plan, environment);
    missing_tools::add_to(plan);

    let masks = Masks::find(paths, config, &private)?;
    let trees = masks.trees();
    let masked = masks.paths().flat_map(|path| {
        trees
            .iter()
            .filter_map(move |tree| path.strip_prefix(tree).ok())
    });
    let covered = private
        .iter()
        .filter_map(|path| path.strip_prefix(&config.workspace).ok())
        .chain(masked);
    let ignored = [ignored, b"\n", ignore_list(covered).as_bytes()].concat();
    plan.files.push(SandboxFile::new(IGNORE_FILE, ignored));
    plan.mounts.extend(masks.mounts());
    plan.mounts
        .extend(private.into_iter().map(|target| Mount::Kept { target }));
    Ok(masks)
}

/// Gives a plan the project's image, toolchains and variables, and nothing of its workspace.
pub fn add_software(plan: &mut PlanDraft, environment: &Environment) -> Result<()> {
    plan.image_sources = image_sources(environment);
    package_managers::configure(plan, environment);
    toolchains::add_to(plan, environment)?;
    variables::add_to(plan, environment);
    Ok(())
}

/// The files and directories that no sandbox of the workspace may read.
pub fn masked_paths(paths: &Paths, config: &EffectiveConfig) -> Result<Vec<PathBuf>> {
    Ok(Masks::find(paths, config, &[])?
        .paths()
        .map(Path::to_owned)
        .collect())
}

/// Keeps `git add` in the sandbox away from what the user ignores, and from the paths that are not
/// what the host has.
pub fn git_setting() -> (String, String) {
    (
        "core.excludesfile".into(),
        format!("{FILES_DIRECTORY}/{IGNORE_FILE}"),
    )
}

pub fn image_sources(environment: &Environment) -> ImageSources {
    let own = environment
        .base_image
        .as_ref()
        .and_then(|base_image| match base_image {
            BaseImage::Image(reference) => Some(OwnImage::Named(reference.to_string())),
            BaseImage::Dockerfile(_) => environment.build.clone().map(built_image),
        });
    let mut packages: Vec<String> = environment
        .packages
        .iter()
        .map(ToString::to_string)
        .collect();
    packages.sort();
    let prebuilt = environment
        .prebuilt
        .iter()
        .map(|(name, image)| (*name, image.to_string()))
        .collect();
    ImageSources {
        prebuilt,
        own,
        packages,
    }
}

fn built_image(
    Build {
        dockerfile,
        files,
        arguments,
        takes_base,
    }: Build,
) -> OwnImage {
    OwnImage::Built(ImageBuild {
        dockerfile,
        files,
        arguments,
        takes_base,
    })
}

pub fn limits(settings: &SandboxLimits) -> Limits {
    Limits {
        memory_mb: settings.memory_mb.value,
        processes: settings.max_processes.value,
    }
}

/// Each path is relative to the top of a working tree.
fn ignore_list<'a>(paths: impl Iterator<Item = &'a Path>) -> String {
    let literal = |c: char| {
        if "\\*?[ ".contains(c) {
            format!("\\{c}")
        } else {
            c.to_string()
        }
    };
    paths
        .map(|path| {
            format!(
                "/{}\n",
                path.to_string_lossy()
                    .chars()
                    .map(literal)
                    .collect::<String>()
            )
        })
        .collect()
}
