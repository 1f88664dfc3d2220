//! Any git argv, one argument a line, gets a verdict, and a refused one is refused as text too.

#![no_main]

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use scc_fuzz::context;
use scc_protocol::policy::Policy;
use scc_rules::{Subject, judge};

libfuzzer_sys::fuzz_target!(|lines: &[u8]| {
    let args = lines.split(|&byte| byte == b'\n').map(OsStr::from_bytes);
    let argv: Vec<OsString> = [OsStr::new("git")]
        .into_iter()
        .chain(args)
        .map(OsString::from)
        .collect();
    let policy = Policy::default();
    let at_exec = judge(&policy, Subject::Exec(&argv), &context());

    if let Some(words) = argv
        .iter()
        .map(|arg| arg.to_str())
        .collect::<Option<Vec<_>>>()
    {
        let quoted: Vec<_> = words
            .iter()
            .map(|word| format!("'{}'", word.replace('\'', r"'\''")))
            .collect();
        let as_text = judge(&policy, Subject::Text(&quoted.join(" ")), &context());
        assert!(
            as_text.action() >= at_exec.action(),
            "the text passes, but not its exec: {at_exec}"
        );
    }
});
