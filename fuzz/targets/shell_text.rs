//! Any text gets a verdict, and in POSIX text the guard sees each command that `conch-parser` does.

#![no_main]

use scc_fuzz::{conch, context};
use scc_guard::policy::Policy;
use scc_guard::rules::{Subject, judge};
use scc_guard::shell::{self, Start, Step, Word};

/// Syntax that bash adds to POSIX, or that `conch-parser` is known to read differently from bash.
const NOT_COMPARED: &[&str] = &[
    "&>", "((", "[", "$'", "$\"", "${", "<<", "<(", ">(", "=(", "`", "\\\n", "&-", "()", "( )", "function", "coproc",
    "time",
];

libfuzzer_sys::fuzz_target!(|text: &str| {
    judge(&Policy::default(), Subject::Text(text), &context());

    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic() || matches!(byte, b' ' | b'\n'));
    if is_plain && !NOT_COMPARED.iter().any(|syntax| text.contains(syntax)) {
        compare_with_conch(text);
    }
});

fn compare_with_conch(text: &str) {
    // The guard goes first, because it bounds the depth and `conch-parser` does not.
    let Ok(steps) = shell::read(text, Start { directory: None, variable: &|_| None }) else { return };
    let is_listed = |argv: &[String]| {
        let is_same = |words: &[Word]| words.iter().map(Word::known).eq(argv.iter().map(|arg| Some(arg.as_str())));
        steps.iter().any(|step| matches!(step, Step::Run(run) if is_same(&run.argv)))
    };
    for argv in conch::literal_commands(text).unwrap_or_default() {
        // Bash expands braces, and takes `{name}>` for a redirection.
        if argv[0] == "git" && !argv.concat().contains('{') {
            assert!(is_listed(&argv), "only conch-parser sees {argv:?}");
        }
    }
}
