//! What the engine is asked to create: every privilege that a container has, or lacks, is here.

use std::collections::BTreeMap;

use bollard::models::{self, ContainerCreateBody, HostConfig, HostConfigLogConfig, MountType};

use super::lease::Labels;
use super::mount::{HOME, Mount};
use super::plan::{LaunchPlan, Limits};
use super::{guard_binary, kept};

const MEGABYTE: i64 = 1 << 20;

/// The network that a sandbox is attached to.
#[derive(Clone, Copy, Debug)]
pub enum Attachment<'a> {
    None,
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
        log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
        ..Default::default()
    }
}

/// A container whose first process is the guard's supervisor, and which ends when its stdin does.
pub fn sandbox(plan: &LaunchPlan, attachment: Attachment, files: models::Mount, labels: Labels) -> ContainerCreateBody {
    let host_config = match attachment {
        Attachment::None => confined("none", plan.limits),
        Attachment::Open(network) => confined(network, plan.limits),
        // The engine's resolver forwards the names that it does not know, on old engines from the
        // host. Its only upstream here is the sandbox itself.
        Attachment::Internal(network) => {
            HostConfig { dns: strings(["127.0.0.1"]), dns_search: strings(["."]), ..confined(network, plan.limits) }
        }
    };
    ContainerCreateBody {
        image: Some(plan.image().tag().to_owned()),
        entrypoint: strings([guard_binary::IN_SANDBOX]),
        cmd: strings(["serve"]),
        user: Some(format!("{}:{}", plan.user.uid, plan.user.gid)),
        hostname: Some("sandbox".into()),
        working_dir: Some("/".into()),
        env: Some(assignments(&plan.environment)),
        labels: Some(labels),
        attach_stdin: Some(true),
        open_stdin: Some(true),
        stdin_once: Some(true),
        host_config: Some(HostConfig {
            mounts: Some(mounts(plan, files)),
            // Not a link to /tmp, through which a workspace below it would lose its host path.
            tmpfs: Some([("/var/tmp".into(), "exec,mode=1777".into())].into()),
            shm_size: Some(1024 * MEGABYTE),
            ..host_config
        }),
        ..Default::default()
    }
}

pub fn assignments(environment: &BTreeMap<String, String>) -> Vec<String> {
    environment.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

pub fn strings<const N: usize>(items: [&str; N]) -> Option<Vec<String>> {
    Some(items.map(String::from).into())
}

fn mounts(plan: &LaunchPlan, files: models::Mount) -> Vec<models::Mount> {
    let mount = |typ, source: Option<String>, target: String| models::Mount {
        typ: Some(typ),
        source,
        target: Some(target),
        ..Default::default()
    };
    // Volumes without a name go when the container does.
    let scratch = [HOME, "/tmp"].map(|target| mount(MountType::VOLUME, None, target.into()));
    let planned = plan.mounts.iter().map(|planned| {
        let target = planned.target().display().to_string();
        match planned {
            Mount::Bind { path, read_only } => {
                let source = plan.mount_source(path).display().to_string();
                models::Mount { read_only: Some(*read_only), ..mount(MountType::BIND, Some(source), target) }
            }
            Mount::Volume { name, .. } => mount(MountType::VOLUME, Some(name.clone()), target),
            Mount::Kept { target } => kept::mount(plan, target),
            Mount::Mask { directory, .. } => {
                let (typ, source) =
                    if *directory { (MountType::TMPFS, None) } else { (MountType::BIND, Some("/dev/null".into())) };
                models::Mount { read_only: Some(true), ..mount(typ, source, target) }
            }
        }
    });
    let all = scratch.into_iter().chain(planned).chain([files]);
    all.map(|mount| (mount.target.clone(), mount)).collect::<BTreeMap<_, _>>().into_values().collect()
}
