//! Starts a real sandbox, to see a refusal there and the workspace behind its mount.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStringExt;

use scc_base::store::Paths;
use scc_base::workspace::Workspace;
use scc_config::EffectiveConfig;
use scc_protocol::policy::{Action, Rule};
use scc_sandbox::PathMap;

use super::Probe;
use super::check::{Check, Subject};

const REFUSAL: Subject = Subject("Sandbox Refusal", "sandbox");
const MOUNT: Subject = Subject("Workspace Mount", "sandbox");

/// Prints what an attempt to discard an edit said and what became of the edit, and then the names
/// in `$1`. The attempt calls the real git, so only the exec gate can stop it. Its repository is in
/// home, which is the probe's workspace, since the guard leaves one in a temp directory alone.
const SCRIPT: &str = r#"
cd "$(mktemp -d ~/rehearsal.XXXXXX)" && git init -q && echo committed >file && git add file || exit
git -c user.name=scc -c user.email=scc@example.com commit -qm rehearsal && echo edited >file || exit
git=/usr/libexec/scc/git
[ "$2" = gate ] || git=git
printf '%s\0' "$("$git" reset --hard 2>&1)" "$(cat file)"
[ -z "$1" ] || find "$1" -mindepth 1 -maxdepth 1 -printf '%f\0'
"#;

pub fn run(
    paths: &Paths,
    workspace: Option<&Workspace>,
    config: &EffectiveConfig,
    probe: Probe,
) -> Vec<Check> {
    let policy = config.guard_policy();
    let layer = if policy.accept_shims_alone {
        "shim"
    } else {
        "gate"
    };
    let root = workspace
        .map(|workspace| workspace.root().to_string_lossy())
        .unwrap_or_default();
    let answer = match probe(
        paths,
        workspace,
        config,
        &["bash", "-c", SCRIPT, "rehearsal", &root, layer],
    ) {
        Ok(answer) => answer,
        Err(error) => {
            return vec![REFUSAL.fails_with(
                &error,
                "run `scc exec -- true`, and see what the engine says",
            )];
        }
    };
    let mut fields = answer.split(|byte| *byte == 0);
    let said = fields.next().unwrap_or_default();
    let edit = fields.next().unwrap_or_default();
    let refusal = if said.starts_with(b"BLOCKED") && edit == b"edited" {
        REFUSAL.passes(format!(
            "the {layer} refused `git reset --hard` in a real sandbox, and the edit survived"
        ))
    } else if policy.action_for(Rule::ResetHard.id()) != Action::Block {
        REFUSAL.warns(
            "the policy lets `git reset --hard` run",
            "see `scc config explain --field safety_net`",
        )
    } else {
        let message = format!(
            "`git reset --hard` was not refused: {}",
            String::from_utf8_lossy(said)
        );
        REFUSAL.fails(
            message,
            "do not leave an agent unattended; try without `environment.image`, and report this",
        )
    };
    let seen = fields
        .filter(|name| !name.is_empty())
        .map(Vec::from)
        .collect();
    [refusal]
        .into_iter()
        .chain(workspace.map(|workspace| mount(workspace, &seen)))
        .collect()
}

fn mount(workspace: &Workspace, seen: &BTreeSet<Vec<u8>>) -> Check {
    let entries = fs::read_dir(workspace.root())
        .into_iter()
        .flatten()
        .flatten();
    if entries
        .map(|entry| entry.file_name().into_vec())
        .collect::<BTreeSet<_>>()
        == *seen
    {
        MOUNT.passes("a sandbox sees the workspace's files")
    } else {
        MOUNT.fails(
            "the engine mounted another directory than the workspace",
            PathMap::hint(workspace.root()),
        )
    }
}
