//! A policy that loads survives being written out, and tightening with it never allows more.

#![no_main]

use scc_fuzz::context;
use scc_protocol::policy::Policy;
use scc_rules::{Subject, judge};

const COMMANDS: &[&str] = &[
    "git reset --hard",
    "git push origin main",
    "curl https://example.com",
    "terraform destroy",
    "make deploy",
    "rm -rf /",
];

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    let Ok(policy) = Policy::from_json(json) else {
        return;
    };
    let written = serde_json::to_vec(&policy).unwrap();
    assert_eq!(Policy::from_json(&written).as_ref(), Ok(&policy));

    let mut tightened =
        Policy::from_json(br#"{"action": "allow", "network": {"mode": "open"}}"#).unwrap();
    tightened.set_workspace(policy.workspace.clone());
    tightened.tighten(&policy);
    for command in COMMANDS {
        let action = |policy| judge(policy, Subject::Text(command), &context()).action();
        assert!(
            action(&tightened) >= action(&policy),
            "tightening lets `{command}` pass"
        );
    }
});
