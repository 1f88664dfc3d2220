//! Large and deep text. These run on a test thread's small stack, in a build with no optimisation.

use scc_shell::{MAX_DEPTH, MAX_TEXT, Step, Unreadable};

use super::read;

const NESTINGS: &[(&str, &str)] = &[
    ("( ", " )"),
    ("{ ", "; }"),
    ("echo $(", ")"),
    ("echo \"$(", ")\""),
    ("cat <(", ")"),
    ("if :; then ", "; fi"),
    ("while :; do ", "; done"),
    ("case x in x) ", ";; esac"),
    (": && ! { :; ", "; } 2>&1"),
    ("eval ", ""),
    ("env ", ""),
    ("command ", ""),
    ("xargs ", ""),
];

fn nested((open, close): (&str, &str), depth: usize) -> String {
    format!("{}probe{}", open.repeat(depth), close.repeat(depth))
}

fn reaches_probe(text: &str) -> Result<bool, Unreadable> {
    Ok(read(text)?
        .iter()
        .any(|step| matches!(step, Step::Run(run) if run.program() == Some("probe"))))
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    for &nesting in NESTINGS {
        assert_eq!(
            reaches_probe(&nested(nesting, MAX_DEPTH)),
            Ok(true),
            "{nesting:?}"
        );
        assert_eq!(
            read(&nested(nesting, MAX_DEPTH + 1)),
            Err(Unreadable::TooDeep),
            "{nesting:?}"
        );
    }
}

#[test]
fn no_kind_of_nesting_overflows_the_stack() {
    let in_words = [
        ("(", ")"),
        ("${x:-", "}"),
        ("$((", "))"),
        ("$[", "]"),
        ("{a,", "}"),
        ("@(", ")"),
        ("f() ", ""),
        ("coproc ", ""),
        ("a=($(", "))"),
    ];
    for &nesting in &in_words {
        assert_eq!(
            read(&nested(nesting, 20_000)),
            Err(Unreadable::TooDeep),
            "{nesting:?}"
        );
    }
    // Each function is within the limit, and calls the next from its deepest point.
    for (open, close) in [
        ("echo \"$(", ")\""),
        ("echo \"${x:-$(", ")}\""),
        ("for i in 1; do ", "; done"),
    ] {
        let function = |n: usize| {
            format!(
                "f{n}() {{ {}f{}{}; }}\n",
                open.repeat(30),
                n + 1,
                close.repeat(30)
            )
        };
        assert_eq!(
            read(&((0..60).map(function).collect::<String>() + "f0")),
            Err(Unreadable::TooDeep),
            "{open}"
        );
    }
    assert_eq!(
        read("x='eval \"$x\"'; eval \"$x\""),
        Err(Unreadable::TooDeep)
    );
}

#[test]
fn text_past_the_size_limit_is_refused() {
    assert_eq!(read(&"#".repeat(MAX_TEXT)), Ok(Vec::new()));
    assert_eq!(read(&"#".repeat(MAX_TEXT + 1)), Err(Unreadable::TooLong));
    // A function that is never called costs nothing but its syntax tree.
    assert_eq!(
        read(&format!("f() {{ {} }}", "echo a;".repeat(160_000))),
        Err(Unreadable::TooComplex)
    );
}

#[test]
fn text_that_multiplies_itself_is_refused() {
    let doubling_calls: String = (0..50)
        .map(|n| format!("f{n}() {{ f{0}; f{0}; }}\n", n + 1))
        .collect();
    for text in [
        format!("echo {}", "{a,b}".repeat(60)),
        format!("x=ab; {}", "x=$x$x; ".repeat(60)),
        format!("set -- a; {}", "set -- \"$@\" \"$@\"; ".repeat(60)),
        doubling_calls + "f0",
        nested(("$((a ", ") )"), 30),
    ] {
        assert_eq!(read(&text), Err(Unreadable::TooComplex), "{text}");
    }
}

#[test]
fn large_ordinary_text_is_read_to_its_end() {
    let numbered = |line: fn(usize) -> String, count| (0..count).map(line).collect::<String>();
    for text in [
        format!("cat > f <<'EOF'\n{}EOF\n", "it's $(a line) of `data\n".repeat(160_000)),
        format!("cat > f <<EOF\n{}EOF\n", "a line in which $HOME expands\n".repeat(35_000)),
        format!("echo '{}'\n", "x".repeat(3 << 20)),
        "echo a;".repeat(150_000),
        "a | ".repeat(10_000),
        "a && ".repeat(20_000),
        numbered(|n| format!("test -f {n} && v{n}=1\n"), 1000),
        numbered(|n| format!("cd d{n}\n"), 1000),
        "for a in {1..200}; do for b in {1..200}; do for c in {1..200}; do echo $a$b$c; done; done; done\n".to_owned(),
        ":() { : | : & }; :\n".to_owned(),
    ] {
        assert_eq!(reaches_probe(&format!("{text}probe")), Ok(true), "{}", &text[..text.len().min(60)]);
    }
}
