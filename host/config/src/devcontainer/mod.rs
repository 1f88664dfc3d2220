//! A project's `devcontainer.json`, as the `environment` settings that mean the same.
//!
//! Only what fits inside the sandbox is taken. The rest is named, with the reason.

mod commands;
mod compose;
mod dockerfile;
mod features;
mod file;
mod files;
mod image;
mod left_out;
mod places;
mod ports;
mod references;
mod shell_text;
mod variables;

use std::path::Path;

pub use files::Snapshot;

use scc_base::error::{Error, Kind, Result};

use self::compose::Service;
use self::file::File;
use self::files::Files;
use self::left_out::LeftOut;
use self::places::Places;
use super::effective::Build;
use super::format::{EnvironmentSettings, WorkspacePath};

const DIRECTORY: &str = ".devcontainer";

#[derive(Clone, Debug)]
pub struct DevContainer {
    pub path: WorkspacePath,
    pub settings: EnvironmentSettings,
    /// Each thing in the file that has no effect, with the reason.
    pub left_out: Vec<String>,
    /// The same on one line, if there is any.
    pub(super) left_out_briefly: Option<String>,
    /// What is built in place of the text of `settings.dockerfile`.
    pub(super) build: Option<Build>,
}

/// The workspace's dev container as it is on disk, which nobody has approved yet.
pub fn find(workspace: &Path) -> Result<Option<DevContainer>> {
    let path = locate(workspace).into_iter().next();
    path.map(|path| DevContainer::read(workspace, path, &mut Files::on_disk(workspace)))
        .transpose()
}

/// The workspace's files in the places that the specification names, in its order of precedence.
pub fn locate(workspace: &Path) -> Vec<WorkspacePath> {
    let mut folders = files::names_in(workspace, DIRECTORY);
    folders.sort_by_key(|folder| folder != "default");
    let in_folders = folders
        .into_iter()
        .map(|folder| format!("{DIRECTORY}/{folder}/devcontainer.json"));
    let places = [
        format!("{DIRECTORY}/devcontainer.json"),
        format!("{DIRECTORY}.json"),
    ]
    .into_iter()
    .chain(in_folders);
    places
        .filter(|path| workspace.join(path).exists())
        .filter_map(|path| path.try_into().ok())
        .collect()
}

impl Snapshot {
    /// All that the dev container at `path` is made from. A fault in it shows when it is used.
    pub(super) fn take(workspace: &Path, path: &WorkspacePath) -> Self {
        let mut files = Files::on_disk(workspace);
        let _ = DevContainer::read(workspace, path.clone(), &mut files);
        files.into_snapshot()
    }
}

impl DevContainer {
    /// Reads nothing from the disk.
    pub(super) fn approved(
        workspace: &Path,
        path: &WorkspacePath,
        snapshot: &Snapshot,
    ) -> Result<Self> {
        Self::read(workspace, path.clone(), &mut Files::in_snapshot(snapshot))
    }

    fn read(workspace: &Path, path: WorkspacePath, files: &mut Files<'_>) -> Result<Self> {
        let name = path.plain();
        let text = files.text(&name).ok_or_else(|| {
            Error::new(
                Kind::Config,
                format!("cannot use the dev container `{name}`"),
            )
            .cause("it is missing, or is not a text file of up to 1 MiB in the workspace")
            .hint("correct the file or `environment.devcontainer`, then run `scc trust`")
        })?;
        let file = File::parse(&name, &text)?;
        let mut settings = EnvironmentSettings::default();
        let mut left_out = LeftOut::default();
        let directory = files::parent(&name);

        let service = Service::read(&file, directory, files, &mut left_out).unwrap_or_default();
        let places = Places::new(workspace, directory, &file, &service.mounts, &mut left_out);
        let source = image::Source::of(&file, directory, &places, &mut left_out).or(service.source);
        let build = source.and_then(|source| source.add_to(&mut settings, files, &mut left_out));
        variables::add(
            &file,
            service.variables,
            &places,
            &mut settings,
            &mut left_out,
        );
        ports::add(&file, &mut settings, &mut left_out);
        commands::add(&file, &places, &mut settings, &mut left_out);
        features::add(&file, &mut settings, &mut left_out);
        left_out.add_unused_keys(&file.others);
        Ok(Self {
            path,
            settings,
            left_out: left_out.with_reasons(),
            left_out_briefly: left_out.briefly(),
            build,
        })
    }

    /// Puts the settings under a project's own, which win where both cannot hold.
    pub(super) fn add_to(&mut self, own: &mut EnvironmentSettings) {
        let mut taken = self.settings.clone();
        if own.image.is_none() && own.dockerfile.is_none() {
            (own.image, own.dockerfile) = (taken.image, taken.dockerfile);
        } else {
            self.build = None;
        }
        taken
            .toolchains
            .0
            .retain(|tool| own.toolchains.iter().all(|it| it.name() != tool.name()));
        taken.ports.retain(|port| {
            own.ports
                .iter()
                .all(|it| it.host != port.host && it.sandbox != port.sandbox)
        });
        own.toolchains.0.extend(taken.toolchains.0);
        own.ports.extend(taken.ports);
        own.packages.extend(taken.packages);
        own.variables.extend(taken.variables);
        own.setup.0.splice(..0, taken.setup.0);
        (own.values, own.search_path) = (taken.values, taken.search_path);
    }
}
