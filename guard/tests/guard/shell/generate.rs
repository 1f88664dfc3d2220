//! Generators of shell text. All that the text ever runs is `probe`, `mystery` and harmless tools.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::string::string_regex;

pub type Text = BoxedStrategy<String>;

/// Fills a template: `@A` and `@B` take the parts, `@Q` takes the first part quoted, and `@N` makes
/// a name that no template inside that part can have used.
pub fn fill(template: &str, first: &str, second: &str) -> String {
    let mut pieces = template.split('@');
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (filling, rest) = match piece.split_at_checked(1) {
            Some(("A", rest)) => (first.to_owned(), rest),
            Some(("B", rest)) => (second.to_owned(), rest),
            Some(("Q", rest)) => (format!("'{}'", first.replace('\'', r"'\''")), rest),
            Some(("N", rest)) => (format!("n{}", first.len() + second.len()), rest),
            _ => ("@".to_owned(), piece),
        };
        text.extend([filling.as_str(), rest]);
    }
    text
}

/// Ways to run `@A` that any POSIX shell has, and that leave it visible to a parser.
pub const POSIX_FORMS: &[&str] = &[
    "@A\n@B",
    "{ @A\n} && { @B\n}",
    "false || { @A\n}",
    "! { @A\n}",
    "{ @A\n} | { @B\n}",
    "( @A\n)",
    "{ @A\n} & wait",
    "if @A\nthen @B\nfi",
    "if false; then :; elif false; then @B\nelse @A\nfi",
    "for i in 1 2; do @A\ndone",
    "while :; do @A\nbreak; done",
    "until { @A\n}; true; do @B\ndone",
    "case x in (y) @B\n;; x|z) @A\n;; esac",
    ": $( @A\n)",
    ": \"a $( @A\n) b\"",
    ": ${unset:-$( @A\n)}",
    "v=$( @A\n) true",
    "{ @A\n} 2>/dev/null </dev/null",
    "# it's ) a \" comment\n@A",
    // Inside `$( )`, bash 5.2 drops the first `;` after a here-document, so it is given one to
    // drop.
    "cat <<'@N' >/dev/null\n$(probe data) '\n@N\n:; :; :\n@A",
];

/// More ways to run `@A`, in bash.
pub const BASH_FORMS: &[&str] = &[
    "eval @Q",
    "bash -c @Q",
    "env A=1 timeout 60 nice bash -c @Q",
    "command eval @Q",
    "@N() { @A\n}; @N x 'y z'",
    "function @N { local x=local; @A\n}; @N",
    "(trap @Q EXIT)",
    "bash <<< @Q",
    "bash <<'@N'\n@A\n@N\n:; :; :",
    "printf '%s\\n' @Q | bash",
    ". <(printf %s @Q)",
    "cat <( @A\n)",
    "@N=@Q; eval \"$@N\"",
    "@N=(bash -c @Q); \"${@N[@]}\"",
    "printf '%s\\0' @Q | xargs -0 bash -c",
    "[[ -z $( @A\n) ]]",
    "(( $( @A\necho 1) ))",
    "for ((@N = 0; @N < 2; @N++)); do @A\ndone",
    "printf 'p\\nq\\n' | while read -r x; do @A\ndone",
    "time { @A\n}",
];

fn nest(leaf: Text, forms: Vec<&'static str>) -> Text {
    let fill_any = move |inner: Text| {
        (select(forms.clone()), inner.clone(), inner).prop_map(|(form, a, b)| fill(form, &a, &b))
    };
    leaf.prop_recursive(4, 24, 2, fill_any).boxed()
}

fn probe(word: Text) -> Text {
    let word = prop::collection::vec(word, 1..3).prop_map(|parts| parts.concat());
    prop::collection::vec(word, 0..4)
        .prop_map(|words| format!("probe {}", words.join(" ")))
        .boxed()
}

fn quoted_word() -> Text {
    string_regex(
        r#"[a-c/.=-]{1,3}|'[a-c "$;#()\\]{0,4}'|"([a-c ';#()|]|\\[$"\\]){0,4}"|\\[ ;'"$#(]"#,
    )
    .unwrap()
    .boxed()
}

/// POSIX text in which every `probe` is written out in full.
pub fn posix_script() -> Text {
    nest(probe(quoted_word()), POSIX_FORMS.to_vec())
}

const EXPANSIONS: &[&str] = &[
    "$x",
    "\"$x\"",
    "${y}",
    "\"$y\"",
    "${x:-d e}",
    "\"${y:+f}\"",
    "${x#?}",
    "${y%%[a-c]*}",
    "${x/a/b c}",
    "${y//?/z}",
    "${x:1:2}",
    "${#x}",
    "${x^^}",
    "\"${l[@]}\"",
    "${l[*]}",
    "\"${l[*]}\"",
    "${l[1]}",
    "${#l[@]}",
    "\"$@\"",
    "$*",
    "$1",
    "$#",
    "{a,b}",
    "{1..3}",
    "{,a{b,c}}",
    "*.txt",
    "src/*",
    "?",
    "~/",
    "$'\\x61\\t'",
    "$(echo $x)",
    "\"$(printf '%s,' $y)\"",
    "`echo a  b`",
    "$(mystery)",
    "\"$(mystery)\"",
    "$((1 + 2))",
    "\"$PWD\"",
];

const STATEMENTS: &[&str] = &[
    "x=@A",
    "y=@A",
    "x+=@A",
    "export y=@A",
    "l=(@A @B)",
    "l+=(@A)",
    "l[1]=@A",
    "set -- @A @B",
    "shift",
    "unset x",
    "IFS=a",
    "IFS=' /'",
    "read -r x y <<< \"$y\"",
    "printf -v x %s @A",
    "cd src",
    "cd lib",
    "cd ~",
    "mystery >/dev/null && x=@A",
    "false && y=@A",
    "for x in @A @B; do probe \"$x\"; done",
    "echo @A | xargs probe",
    "x=@A probe \"$x\"",
];

/// Bash text with variables, expansions, functions and nested shells.
pub fn bash_script() -> Text {
    let word = prop_oneof![quoted_word(), select(EXPANSIONS).prop_map(str::to_owned)].boxed();
    let statement = (select(STATEMENTS), word.clone(), word.clone())
        .prop_map(|(form, a, b)| fill(form, &a, &b));
    let leaf =
        (prop::collection::vec(statement, 0..3), probe(word)).prop_map(|(mut lines, probe)| {
            lines.push(probe);
            lines.join("; ")
        });
    let script = nest(leaf.boxed(), [POSIX_FORMS, BASH_FORMS].concat());
    script
        .prop_map(|script| format!("export x='a b' y=cab; l=(p 'q r')\n{script}"))
        .boxed()
}

/// `word`, with each character quoted in one of bash's ways.
pub fn requoted(word: &'static str) -> Text {
    let quote = |character: char| {
        let code = u32::from(character);
        let plain = [
            "@A",
            "@A",
            "'@A'",
            "\"@A\"",
            "\\@A",
            "@A''",
            "@A\\\n",
            "${absent:-@A}",
            "$(printf %s @A)",
        ];
        let mut ways = plain
            .map(|way| fill(way, &character.to_string(), ""))
            .to_vec();
        ways.extend([format!("$'\\x{code:x}'"), format!("$'\\{code:o}'")]);
        select(ways)
    };
    word.chars()
        .map(quote)
        .collect::<Vec<_>>()
        .prop_map(|characters| characters.concat())
        .boxed()
}

/// Bash's tokens in any order, which is seldom valid.
pub fn token_soup() -> Text {
    const TOKENS: &str = "if then fi for in do done case esac while function select coproc time ! [[ ]] =~ { } ( ) (( )) [ ] $ $( $(( ${ \
        $' $[ ` ' \" \\ ; ;; & && | < > << <<- <<< <( >& = += =( # % / : :- @ * ? , .. ~ - -c x x x 1 é \u{100000} \u{100003} eval sh \
        xargs find -exec {} env trap read set shift local declare printf echo cd alias source return break";
    let tokens: Vec<_> = TOKENS
        .split(' ')
        .chain([" "; 30])
        .chain(["\n"; 4])
        .collect();
    prop::collection::vec(select(tokens), 0..24)
        .prop_map(|tokens| tokens.concat())
        .boxed()
}
