//! What the engine is asked to create: every privilege that a container has, or lacks, is here.

use std::collections::BTreeMap;

use bollard::models::{
    self, ContainerCreateBody, HostConfig, HostConfigLogConfig, MountType, MountVolumeOptions,
};

use super::fitted::FittedPlan;
use super::image::{Image, build_network};
use super::lease::Lease;
use super::mount::{HOME, Mount};
use super::plan::Limits;
use super::tools::Tool;
use super::{guard_binary, inventory, kept};

const MEGABYTE: i64 = 1 << 20;
const HOSTNAME: &str = "sandbox";
const INSTALLER_LIMITS: Limits = Limits {
    memory_mb: 4096,
    processes: 4096,
};

/// The network that a sandbox is attached to.
#[derive(Clone, Debug)]
pub enum Attachment<'a> {
    None,
    /// The same, but the engine skips its network set-up, so `/etc/hosts` comes from this path of
    /// its own.
    Skipped {
        hosts: String,
    },
    /// An internal network that holds only the proxy.
    Internal(&'a str),
    Open(&'a str),
}

/// What the sandbox and its sidecar share: no privileges, a read-only root and limits.
pub fn confined(network: &str, limits: Limits) -> HostConfig {
    let memory = i64::from(limits.memory_mb) * MEGABYTE;
    HostConfig {
        cap_drop: strings(["ALL"]),
        security_opt: strings(["no-new-privileges"]),
        readonly_rootfs: Some(true),
        memory: Some(memory),
        memory_swap: Some(memory),
        pids_limit: Some(limits.processes.into()),
        ipc_mode: Some("private".into()),
        network_mode: Some(network.to_owned()),
        init: Some(false),
        auto_remove: Some(true),
        log_config: Some(HostConfigLogConfig {
            typ: Some("none".into()),
            config: None,
        }),
        ..Default::default()
    }
}

/// A container whose first process is the guard's supervisor, and which ends when its stdin does.
pub fn sandbox(
    fitted: &FittedPlan<'_>,
    image_path: Option<&str>,
    attachment: Attachment,
    files: models::Mount,
    lease: &Lease,
) -> ContainerCreateBody {
    let plan = fitted.plan();
    let mut environment = plan.environment.clone();
    environment.extend(plan.search_path.variables(image_path));
    let mut mounts = mounts(fitted, files, lease);
    let is_skipped = matches!(attachment, Attachment::Skipped { .. });
    let host_config = match attachment {
        Attachment::None => confined("none", plan.limits),
        Attachment::Skipped { hosts } => {
            mounts.push(read_only(mount(
                MountType::BIND,
                Some(hosts),
                "/etc/hosts".into(),
            )));
            confined("none", plan.limits)
        }
        Attachment::Open(network) => confined(network, plan.limits),
        // The engine's resolver forwards the names that it does not know, on old engines from the
        // host. Its only upstream here is the sandbox itself.
        Attachment::Internal(network) => HostConfig {
            dns: strings(["127.0.0.1"]),
            dns_search: strings(["."]),
            ..confined(network, plan.limits)
        },
    };
    ContainerCreateBody {
        image: Some(fitted.image().tag().to_owned()),
        entrypoint: strings([guard_binary::IN_SANDBOX]),
        cmd: strings(["serve"]),
        user: Some(format!("{}:{}", fitted.user().uid, fitted.user().gid)),
        hostname: Some(HOSTNAME.into()),
        network_disabled: Some(is_skipped),
        working_dir: Some("/".into()),
        env: Some(assignments(&environment)),
        labels: Some(
            lease
                .labels()
                .into_iter()
                .chain(inventory::labels(plan))
                .collect(),
        ),
        attach_stdin: Some(true),
        open_stdin: Some(true),
        stdin_once: Some(true),
        host_config: Some(HostConfig {
            mounts: Some(mounts),
            // Files there count as memory and no kill frees them, so they must leave room for the
            // agent.
            shm_size: Some(i64::from(plan.limits.memory_mb / 4).clamp(1, 1024) * MEGABYTE),
            ..host_config
        }),
        ..Default::default()
    }
}

/// A container that is never started. The engine sets up and fills a volume only through one.
pub fn volume_holder(image: &Image, volume: models::Mount, lease: &Lease) -> ContainerCreateBody {
    ContainerCreateBody {
        image: Some(image.tag().to_owned()),
        cmd: strings([guard_binary::IN_SANDBOX]),
        labels: Some(lease.labels()),
        host_config: Some(HostConfig {
            mounts: Some(vec![volume]),
            network_mode: Some("none".into()),
            ..Default::default()
        }),
        ..Default::default()
    }
}

/// A container in which a tool is installed, by the route that builds take. It ends when its stdin
/// does.
pub fn installer(image: &Image, mounts: Vec<models::Mount>, lease: &Lease) -> ContainerCreateBody {
    let network = build_network().unwrap_or_else(|| "bridge".into());
    ContainerCreateBody {
        image: Some(image.tag().to_owned()),
        entrypoint: strings(["cat"]),
        // Root owns a new volume, and has no capabilities here.
        user: Some("0:0".into()),
        labels: Some(lease.labels()),
        attach_stdin: Some(true),
        open_stdin: Some(true),
        stdin_once: Some(true),
        host_config: Some(HostConfig {
            mounts: Some(mounts),
            ..confined(&network, INSTALLER_LIMITS)
        }),
        ..Default::default()
    }
}

/// The names of a sandbox that has only its loopback.
pub fn hosts_file() -> String {
    format!(
        "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n127.0.1.1\t{HOSTNAME}\n"
    )
}

pub fn assignments(environment: &BTreeMap<String, String>) -> Vec<String> {
    environment
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect()
}

pub fn strings<const N: usize>(items: [&str; N]) -> Option<Vec<String>> {
    Some(items.map(String::from).into())
}

fn mount(typ: MountType, source: Option<String>, target: String) -> models::Mount {
    models::Mount {
        typ: Some(typ),
        source,
        target: Some(target),
        ..Default::default()
    }
}

fn read_only(mount: models::Mount) -> models::Mount {
    models::Mount {
        read_only: Some(true),
        ..mount
    }
}

fn mounts(fitted: &FittedPlan<'_>, files: models::Mount, lease: &Lease) -> Vec<models::Mount> {
    let plan = fitted.plan();
    // Volumes without a name go when the container does. If the engine crashes, the lease sees to
    // it.
    let scratch = [HOME, "/tmp", "/var/tmp"].map(|target| models::Mount {
        volume_options: Some(MountVolumeOptions {
            labels: Some(lease.labels()),
            ..Default::default()
        }),
        ..mount(MountType::VOLUME, None, target.into())
    });
    let planned = plan.mounts.iter().map(|planned| {
        let target = planned.target().display().to_string();
        match planned {
            Mount::Bind { path, read_only } => {
                let source = plan.mount_source(path).display().to_string();
                models::Mount {
                    read_only: Some(*read_only),
                    ..mount(MountType::BIND, Some(source), target)
                }
            }
            Mount::Volume { name, .. } => mount(MountType::VOLUME, Some(name.clone()), target),
            Mount::Kept { target } => kept::mount(fitted, target),
            Mount::Mask {
                directory: true, ..
            } => read_only(mount(MountType::TMPFS, None, target)),
            Mount::Mask {
                directory: false, ..
            } => read_only(mount(MountType::BIND, Some("/dev/null".into()), target)),
        }
    });
    let all = scratch
        .into_iter()
        .chain(planned)
        .chain(plan.tools.iter().map(Tool::mount))
        .chain([files]);
    all.map(|mount| (mount.target.clone(), mount))
        .collect::<BTreeMap<_, _>>()
        .into_values()
        .collect()
}
