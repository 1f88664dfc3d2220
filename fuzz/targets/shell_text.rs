//! Any text gets a verdict, and in POSIX text the guard sees each command that `conch-parser` does.

#![no_main]

use scc_fuzz::{conch, context};
use scc_protocol::policy::Policy;
use scc_rules::{Subject, judge};
use scc_shell::{Start, Step, Word};

/// Syntax that bash adds to POSIX, or that `conch-parser` is known to read differently from bash.
const NOT_COMPARED: &[&str] = &[
    "&>", "((", "[", "$'", "$\"", "${", "<<", "<(", ">(", "=(", "@(", "?(", "*(", "+(", "`",
    "\\\n", "&-", "()", "function", "coproc", "time",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    judge(&Policy::default(), Subject::Text(&text), &context());
    if is_comparable(&text) {
        compare_with_conch(&text);
    }
});

fn is_comparable(text: &str) -> bool {
    let is_plain = text
        .bytes()
        .all(|byte| byte.is_ascii_graphic() || matches!(byte, b' ' | b'\n'));
    // To `conch-parser` these are reserved words even when they touch the next word, as in `!git`.
    let has_joined_keyword = text
        .split([' ', '\n'])
        .any(|word| word.len() > 1 && word.contains(['!', '{', '}']));
    let squeezed = text.replace(' ', "");
    is_plain
        && !has_joined_keyword
        && !text.ends_with('\\')
        && !NOT_COMPARED.iter().any(|syntax| squeezed.contains(syntax))
}

fn compare_with_conch(text: &str) {
    // The guard goes first, because it bounds the depth and `conch-parser` does not.
    let Ok(steps) = scc_shell::read(
        text,
        Start {
            directory: None,
            variable: &|_| None,
        },
    ) else {
        return;
    };
    let is_listed = |argv: &[String]| {
        let is_same = |words: &[Word]| {
            words
                .iter()
                .map(Word::known)
                .eq(argv.iter().map(|arg| Some(arg.as_str())))
        };
        steps
            .iter()
            .any(|step| matches!(step, Step::Run(run) if is_same(&run.argv)))
    };
    for argv in conch::literal_commands(text).unwrap_or_default() {
        if argv[0] == "git" {
            assert!(is_listed(&argv), "only conch-parser sees {argv:?}");
        }
    }
}
