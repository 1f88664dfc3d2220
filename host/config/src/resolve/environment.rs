//! What the layers add to a sandbox's image and surroundings, and what keeps each out.

use std::fmt::Display;

use super::additions::{Additions, Refusal, unless_blocked, unless_denied};
use super::stack::{ConfigLayer, TrustLevel};
use super::values::{Values, unless_approved};
use crate::effective::{BaseImage, Environment};
use crate::findings::{Denial, Layer, Sourced, Target};
use crate::format::{
    Assignment, EnvironmentLimits, EnvironmentSettings, ImageReference, Pattern, Toolchain,
    VariableName, WorkspacePath,
};

/// The setting that keeps an item out, if one does.
type Limit<T> = fn(&EnvironmentLimits, &T) -> Option<&'static str>;

pub(super) fn resolve(additions: &mut Additions<'_>) -> Environment {
    let mut values = Values {
        layers: additions.layers,
        findings: additions.findings,
    };
    let masked_paths = values.gather("environment.masked_paths", |s| &s.environment.masked_paths);
    let package_caches = values.tighten("environment.package_caches", true, PartialOrd::le, |s| {
        s.environment.package_caches
    });
    let authority = &additions.blocks.authority;
    let prebuilt = authority
        .value
        .prebuilt_images
        .by_name()
        .into_iter()
        .filter_map(|(name, image)| {
            let image = Sourced {
                value: image.clone()?,
                source: authority.source.clone(),
            };
            values.decide(&format!("prebuilt_images.{name}"), &image);
            Some((name, image.value))
        });

    let prebuilt = prebuilt.collect();
    let conda_mirror = authority.value.conda_mirror.clone();
    if let Some(mirror) = &conda_mirror {
        values.decide(
            "environment.conda_mirror",
            &Sourced {
                value: mirror,
                source: authority.source.clone(),
            },
        );
    }

    Environment {
        devcontainer: additions.devcontainer(),
        prebuilt,
        conda_mirror,
        toolchains: additions.toolchains(),
        setup: additions.listed("setup", |it| &it.setup, |_, _| None),
        masked_paths: masked_paths.into_iter().map(|path| path.value).collect(),
        package_caches,
        base_image: additions.base_image(),
        packages: additions.listed(
            "packages",
            |it| &it.packages,
            |limits, package| {
                unlisted(&limits.allowed_packages, package.as_str()).then_some("allowed_packages")
            },
        ),
        variables: additions.listed("variables", |it| &it.variables, variable_limit),
        values: additions.listed("values", |it| &it.values, value_limit),
        search_path: additions.listed("search_path", |it| &it.search_path, |_, _| None),
        private_directories: additions.listed(
            "private_directories",
            |it| &it.private_directories,
            |_, _| None,
        ),
        ports: additions.listed(
            "ports",
            |it| &it.ports,
            |limits, _| (limits.allow_ports == Some(false)).then_some("allow_ports"),
        ),
        build: None,
        left_out: Vec::new(),
    }
}

fn unless_project(layer: &ConfigLayer<'_>) -> Option<Denial> {
    (layer.source != Layer::Project).then_some(Denial::OnlyForProjects)
}

fn unlisted(list: &Option<Vec<Pattern>>, item: &str) -> bool {
    list.as_ref()
        .is_some_and(|list| !list.iter().any(|pattern| pattern.matches(item)))
}

fn blocked(limits: &EnvironmentLimits, name: &VariableName) -> Option<&'static str> {
    limits
        .blocked_variables
        .iter()
        .any(|it| it.matches(name.as_str()))
        .then_some("blocked_variables")
}

fn variable_limit(limits: &EnvironmentLimits, name: &VariableName) -> Option<&'static str> {
    blocked(limits, name)
        .or(unlisted(&limits.allowed_variables, name.as_str()).then_some("allowed_variables"))
}

/// The limits on a host variable also apply when its value is passed under another name.
fn value_limit(limits: &EnvironmentLimits, value: &Assignment) -> Option<&'static str> {
    blocked(limits, &value.name).or_else(|| {
        value
            .host_variables()
            .find_map(|name| variable_limit(limits, name))
    })
}

/// Whether the organisation lists the software that sandboxes may have. If so, other ways to
/// install software are closed by default.
fn lists_software(limits: &EnvironmentLimits) -> bool {
    limits.allowed_images.is_some()
        || limits.allowed_packages.is_some()
        || limits.allowed_toolchains.is_some()
}

fn toolchain_limit(limits: &EnvironmentLimits, toolchain: &Toolchain) -> Option<&'static str> {
    let is_allowed = match &limits.allowed_toolchains {
        Some(list) => list
            .iter()
            .any(|it| it.matches(toolchain.name()) || it.matches(&toolchain.to_string())),
        None => !lists_software(limits),
    };
    (!is_allowed).then_some("allowed_toolchains")
}

impl Additions<'_> {
    /// Its settings are among the project's already, and each is judged by itself.
    fn devcontainer(&mut self) -> Option<WorkspacePath> {
        let mut accepted = None;
        for layer in self.current_layers() {
            let Some(path) = &layer.settings.environment.devcontainer else {
                continue;
            };
            accepted = self
                .admit(
                    layer,
                    "devcontainer",
                    path,
                    |_, _| None,
                    unless_project(layer),
                )
                .or(accepted);
        }
        accepted
    }

    /// The lowest layer that may have a tool decides its versions.
    fn toolchains(&mut self) -> Vec<Toolchain> {
        let mut accepted: Vec<Toolchain> = Vec::new();
        let layers: Vec<_> = self.current_layers().collect();
        for layer in layers.into_iter().rev() {
            let decided = accepted.len();
            for toolchain in layer.settings.environment.toolchains.iter() {
                let is_decided = accepted[..decided]
                    .iter()
                    .any(|it| it.name() == toolchain.name());
                if !is_decided && !accepted.contains(toolchain) {
                    accepted.extend(self.admit(
                        layer,
                        "toolchains",
                        toolchain,
                        toolchain_limit,
                        None,
                    ));
                }
            }
        }
        accepted
    }

    fn listed<T: Clone + Display + PartialEq>(
        &mut self,
        key: &'static str,
        read: fn(&EnvironmentSettings) -> &[T],
        limit: Limit<T>,
    ) -> Vec<T> {
        let mut accepted = Vec::new();
        for layer in self.current_layers() {
            for item in read(&layer.settings.environment) {
                if !accepted.contains(item) {
                    accepted.extend(self.admit(layer, key, item, limit, None));
                }
            }
        }
        accepted
    }

    /// The lowest layer knows the project best, so it is asked first.
    fn base_image(&mut self) -> Option<BaseImage> {
        let layers: Vec<_> = self.current_layers().collect();
        layers.into_iter().rev().find_map(|layer| {
            let EnvironmentSettings {
                image, dockerfile, ..
            } = &layer.settings.environment;
            let misplaced = unless_project(layer);
            let limit: Limit<_> = |limits, _| {
                (!limits.allow_dockerfile.unwrap_or(!lists_software(limits)))
                    .then_some("allow_dockerfile")
            };
            let dockerfile = dockerfile
                .as_ref()
                .and_then(|it| self.admit(layer, "dockerfile", it, limit, misplaced));
            let outranked = dockerfile
                .as_ref()
                .map(|_| Denial::AlreadySet(layer.source.clone()));
            let limit: Limit<_> = |limits, image: &ImageReference| {
                unlisted(&limits.allowed_images, image.as_str()).then_some("allowed_images")
            };
            let image = image
                .as_ref()
                .and_then(|it| self.admit(layer, "image", it, limit, outranked));
            dockerfile
                .map(BaseImage::Dockerfile)
                .or(image.map(BaseImage::Image))
        })
    }

    fn admit<T: Clone + Display>(
        &mut self,
        layer: &ConfigLayer<'_>,
        key: &'static str,
        item: &T,
        limit: Limit<T>,
        objection: Option<Denial>,
    ) -> Option<T> {
        let target = Target::Environment(key);
        let block = self.blocks.first(|security| {
            Some(format!(
                "environment.{}",
                limit(&security.environment, item)?
            ))
        });
        let denial = objection
            .or_else(|| self.inputs.undelegated(layer, target))
            .or_else(|| unless_approved(layer));
        let block = if layer.trust_level == TrustLevel::Authority {
            None
        } else {
            block
        };
        let outcome: Result<(), Refusal> = unless_blocked(block).and(unless_denied(denial));
        self.record(
            layer,
            target,
            item.to_string(),
            item.clone(),
            outcome.map(|()| None),
        )
        .map(|it| it.value)
    }
}
