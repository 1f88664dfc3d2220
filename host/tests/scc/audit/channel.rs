//! The host's end of the channel, against a scripted supervisor.

use scc::audit::{AuditLog, Trail};
use scc::supervisor::{Services, Supervisor};
use scc_base::error::{Kind, Result};
use scc_protocol::policy::Policy;
use scc_sandbox::block_on;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

use super::{events, paths};
use crate::support::World;

async fn connect(
    world: &World,
    services: Services,
    said: &[Value],
) -> Result<(Supervisor, DuplexStream, Trail)> {
    let (ours, mut theirs) = tokio::io::duplex(1 << 16);
    for message in said {
        theirs
            .write_all(format!("{message}\n").as_bytes())
            .await
            .unwrap();
    }
    let trail = Trail::start(AuditLog::new(&paths(world)), "session", &world.workspace);
    let (input, output) = tokio::io::split(ours);
    Ok((
        Supervisor::connect(input, output, &Policy::default(), trail.clone(), services).await?,
        theirs,
        trail,
    ))
}

fn ready(gate: Value) -> Value {
    json!({"ready": {"version": 1, "gate": gate, "policy": Policy::default().fingerprint()}})
}

#[test]
fn a_supervisor_with_another_policy_fails_the_launch() {
    let mut first = ready("in_force".into());
    first["ready"]["policy"] = Policy::from_json(br#"{"log_every_command": true}"#)
        .unwrap()
        .fingerprint()
        .into();
    let error = block_on(connect(&World::new(), Services::default(), &[first])).unwrap_err();
    assert!(error.message.contains("did not load the policy"), "{error}");
}

#[test]
fn a_missing_gate_fails_the_launch_unless_policy_accepts_it() {
    let world = World::new();
    let start = |state: &str| {
        block_on(connect(
            &world,
            Services::default(),
            &[ready(json!({state: {"reason": "old kernel"}}))],
        ))
    };
    let error = start("unavailable").unwrap_err();
    assert_eq!(
        (error.kind, error.causes),
        (Kind::Prerequisite, vec!["old kernel".to_owned()])
    );

    start("shims_alone").unwrap().2.finish();
    assert_eq!(
        events(&world, &["--type=gate.unavailable"])[0]["message"],
        "old kernel"
    );
}

#[test]
fn every_request_gets_an_answer() {
    let world = World::new();
    let mut services = Services::default();
    services.add("repeat", |times: usize| Ok("x".repeat(times)));
    let request = |id: u8, service: &str, body: Value| json!({"request": {"id": id, "service": service, "body": body}});
    let said = [
        ready(json!("in_force")),
        request(0, "repeat", json!(2)),
        request(1, "repeat", json!("twice")),
        request(2, "repeat", json!(2 << 20)),
        request(3, "shell", json!(null)),
    ];
    let mut answers = block_on(async {
        let (_supervisor, theirs, _) = connect(&world, services, &said).await?;
        let mut lines = BufReader::new(theirs).lines();
        let mut answers = Vec::new();
        while answers.len() < 4 {
            answers.push(lines.next_line().await.unwrap().unwrap());
        }
        Ok(answers)
    })
    .unwrap();
    answers.sort();
    for (answer, expected) in answers.iter().zip([
        r#""Ok":"xx""#,
        "malformed request",
        "longer than",
        "no `shell` service",
    ]) {
        assert!(answer.contains(expected), "{answer}");
    }
}
