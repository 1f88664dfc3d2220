//! The one function that judges, behind the hook, the shims, the gate and `check`.

mod context;

pub use context::{Context, Subject};

use crate::policy::{Policy, Rule, shipped_rules_for};
use crate::verdict::{Finding, Verdict};

/// The tools that have a shim, and that the gate knows by content as well as by name.
pub const SHIMMED_TOOLS: [&str; 7] = ["git", "curl", "wget", "ssh", "scp", "sftp", "rsync"];

/// Whether any rule can fire on an exec of the program with this file name.
pub fn is_guarded(policy: &Policy, program: &str) -> bool {
    let mut data_rules =
        policy.custom_rules.iter().chain(shipped_rules_for(program).map(|rule| -> &crate::policy::CustomRule { rule }));
    SHIMMED_TOOLS.contains(&program)
        || program.starts_with("git-")
        || data_rules.any(|rule| rule.program.names().iter().any(|name| name == program))
}

pub fn judge(policy: &Policy, subject: Subject, _context: &Context) -> Verdict {
    match subject {
        Subject::Exec(argv) if argv.len() > 2 && argv[1] == "reset" && argv[2] == "--hard" => {
            let finding = Finding::new(Rule::ResetHard, "a hard reset discards uncommitted changes", "`git stash`");
            Verdict::new(policy.action_for(&finding.rule), finding)
        }
        _ => Verdict::Allow,
    }
}
