//! Real hook runners and package managers work under the gate, and lose nothing.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;

use super::refusals;
use crate::rules::scratch::{Scratch, stderr, stdout, succeed};

const PYTHON_TOOLS: [&str; 4] = [
    "lefthook==2.2.2",
    "pre-commit==4.7.0",
    "prek==0.6.2",
    "uv==0.14.0",
];

/// Stages one edit of `docs/guide.md`, and leaves another beside it unstaged. `src/app.py` has an
/// unstaged edit already, and `src/util.py` gets a staged one and a new mode.
const EDITS: &str = "
    echo staged >> docs/guide.md; echo 'y = 2' >> src/util.py; git add docs src/util.py
    echo KEEP-unstaged >> docs/guide.md; chmod +x src/util.py
";

/// The git commands of lint-staged 17, which npm alone distributes. `TASK` is its task.
const LINT_STAGED: &str = r#"#!/usr/bin/env python3
import os, subprocess, sys
git = lambda *args: subprocess.check_output(["git", "-c", "submodule.recurse=false", *args], text=True).strip()
patch = ".git/lint-staged_unstaged.patch"
git("diff", "--binary", "--unified=0", "--output", patch, "--", "docs/guide.md", "src/util.py")
git("stash", "store", "--quiet", "--message", "lint-staged automatic backup", git("stash", "create"))
git("restore", "--worktree", "--", "docs/guide.md", "src/util.py")
failed = os.system(os.environ["TASK"])
if failed:
    git("reset", "--hard", "HEAD")
    git("stash", "apply", "--quiet", "--index", "0")
else:
    git("add", "--", "docs/guide.md", "src/util.py")
    git("apply", "--recount", "--unidiff-zero", patch)
git("stash", "drop", "--quiet", "0")
sys.exit(bool(failed))
"#;

/// The directory of the tools that come from PyPI. They are installed once for each build
/// directory.
fn python_tools() -> &'static Path {
    static TOOLS: OnceLock<PathBuf> = OnceLock::new();
    TOOLS.get_or_init(|| {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("python-tools");
        let lock = fs::File::create(root.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        let stamp = root.join("installed");
        let wanted = format!("{root:?} {PYTHON_TOOLS:?}");
        if fs::read_to_string(&stamp).ok().as_ref() != Some(&wanted) {
            succeed(
                Command::new("python3")
                    .args(["-m", "venv", "--clear"])
                    .arg(&root),
            );
            succeed(
                Command::new(root.join("bin/pip"))
                    .args(["install", "--quiet"])
                    .args(PYTHON_TOOLS),
            );
            fs::write(stamp, wanted).unwrap();
        }
        root.join("bin")
    })
}

fn with_tools(scratch: &Scratch, script: &str) -> Output {
    scratch.gated(&format!(
        "set -e; PATH={}:$PATH; {script}",
        python_tools().display()
    ))
}

#[track_caller]
fn assert_works(scratch: &Scratch, script: &str) {
    let output = with_tools(scratch, script);
    assert!(
        output.status.success() && refusals(&output) == 0,
        "{script}\n{}{}",
        stdout(&output),
        stderr(&output)
    );
}

/// The staged and unstaged changes, the stashes and the latest commit's files.
fn state(scratch: &Scratch) -> String {
    let script =
        "git diff; git diff --cached; git stash list --format=%s; git rev-parse HEAD^{tree}";
    succeed(scratch.command("bash").args(["-ec", script]))
}

/// Commits with hooks that pass, fail, reformat, and reformat the very lines of an unstaged edit.
/// Each commit must end as it does with no gate.
fn assert_runner_works(install: &str) {
    let original = Scratch::new();
    for task in [
        "true",
        "sed -i s/y/z/ src/util.py; false",
        "sed -i s/y/z/ src/util.py",
        "sed -i s/staged/STAGED/ docs/guide.md",
    ] {
        let script =
            format!("export TASK='touch ran; {task}'; {install}; {EDITS} git commit -qm x");
        let gated = original.copy();
        let free = original.copy();
        let output = with_tools(&gated, &script);
        let said = stdout(&output) + &stderr(&output);
        let unguarded = format!("set -e; PATH={}:$PATH; {script}", python_tools().display());
        let expected = free
            .command("bash")
            .args(["-c", &unguarded])
            .output()
            .unwrap();

        assert!(
            gated.work.join("ran").exists() && refusals(&output) == 0,
            "{task}\n{said}"
        );
        assert_eq!(
            output.status.code(),
            expected.status.code(),
            "{task}\n{said}"
        );
        assert!(output.status.success() || task != "true", "{said}");
        assert_eq!(state(&gated), state(&free), "{task}\n{said}");
        assert!(
            gated.is_intact() && state(&gated).contains("+KEEP-unstaged"),
            "{task}\n{said}"
        );
    }
}

const PRE_COMMIT_CONFIG: &str = r#"
    echo '{repos: [{repo: local, hooks: [{id: t, name: t, language: system, entry: "sh -c \"eval $TASK\""}]}]}' \
        > .pre-commit-config.yaml; git add .pre-commit-config.yaml"#;

#[test]
fn pre_commit_puts_unstaged_edits_aside_and_rolls_back() {
    assert_runner_works(&format!("{PRE_COMMIT_CONFIG}; pre-commit install"));
}

#[test]
fn prek_puts_unstaged_edits_aside_and_rolls_back() {
    assert_runner_works(&format!("{PRE_COMMIT_CONFIG}; prek install"));
}

#[test]
fn lefthook_puts_unstaged_edits_aside_and_rolls_back() {
    let config = r#"{pre-commit: {commands: {t: {run: "eval \"$TASK\"", stage_fixed: true}}}}"#;
    assert_runner_works(&format!("echo '{config}' > lefthook.yml; lefthook install"));
}

#[test]
fn the_commands_of_lint_staged_put_unstaged_edits_aside_and_roll_back() {
    let hook = ".git/hooks/pre-commit";
    assert_runner_works(&format!(
        "printf %s {} > {hook}; chmod +x {hook}",
        shell_words::quote(LINT_STAGED)
    ));
}

#[test]
fn a_patch_is_understood_whatever_the_files_are_like() {
    let script = format!(
        r#"export TASK=true; {PRE_COMMIT_CONFIG}; git config core.autocrlf true; git config core.safecrlf false
        git config filter.caps.clean 'tr a-z A-Z'; echo '*.caps filter=caps' > .gitattributes
        mkdir many; for name in many/{{1..250}} 'ä "b' gone x.caps; do echo 1 > "$name"; done; ln -s a link
        printf 'a\r\n' > dos; printf '\0' > binary; git add -A
        for name in many/* 'ä "b' x.caps; do echo more >> "$name"; done; rm gone; ln -sf b link
        printf 'b\r\n' >> dos; printf '\1' >> binary; git diff > ../before
        cd src; pre-commit run; git diff | cmp - ../../before"#
    );
    assert_works(&Scratch::new(), &script);
}

#[test]
fn only_a_backup_that_the_program_has_just_made_and_that_holds_the_edits_counts() {
    const PRELUDE: &str = r#"import os, subprocess
git = lambda line: subprocess.call(["git", *line.split("|")])
patch = os.path.expanduser("~/.cache/pre-commit/patch1-1")
os.makedirs(os.path.dirname(patch), exist_ok=True)
diff = lambda *paths: subprocess.check_output(["git", "diff", "--binary", "--", *paths])
def save(text):
    with open(patch, "wb") as file: file.write(text)
"#;
    let original = Scratch::new();
    let old_stash =
        "git stash store -m 'lint-staged automatic backup' $(git stash create); sleep 0.1";
    for (given, program) in [
        ("", "diff(); save(b''); git('checkout|.')"),
        ("", "save(diff()[:-20]); git('checkout|.')"),
        (
            "echo more >> docs/guide.md",
            "save(diff('docs')); git('checkout|.')",
        ),
        (
            "",
            "old = diff(); os.system('echo late >> src/app.py'); save(old); git('checkout|.')",
        ),
        (
            "git update-index --assume-unchanged src/app.py; echo x >> docs/guide.md",
            "save(diff()); git('checkout|.')",
        ),
        (
            "mkdir -p ~/.cache/pre-commit; git diff > ~/.cache/pre-commit/patch0; sleep 0.1",
            "diff(); git('checkout|.')",
        ),
        (
            &format!("{old_stash}; echo late >> src/app.py"),
            "diff(); git('reset|--hard')",
        ),
        (
            &format!("{old_stash}; git checkout -q ."),
            "diff(); git('stash|drop')",
        ),
        (
            "",
            "git('stash|push|-m|lint-staged automatic backup'); git('stash|drop')",
        ),
    ] {
        let scratch = original.copy();
        scratch.prepare(given);
        let output = scratch
            .gate_command(r#"python3 -c "$CODE""#)
            .env("CODE", format!("{PRELUDE}{program}"))
            .output();
        assert_eq!(refusals(&output.unwrap()), 1, "{given}\n{program}");
    }
}

/// Makes `~/dep`, a repository that is a Python package, a gem and a crate, with the tags `v1` and
/// `v2`.
fn with_dependency() -> Scratch {
    let scratch = Scratch::new();
    scratch.prepare(
        r#"git init -q -b main ~/dep; cd ~/dep; git config user.name D; git config user.email d@example.com; mkdir src
        printf '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n' > pyproject.toml
        cat > backend.py <<'PYTHON'
import zipfile
def build_wheel(directory, *rest, **named):
    with zipfile.ZipFile(directory + "/dep-1-py3-none-any.whl", "w") as wheel:
        wheel.write("dep.py")
        wheel.writestr("dep-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1\n")
        wheel.writestr("dep-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("dep-1.dist-info/RECORD", "")
    return "dep-1-py3-none-any.whl"
build_editable = build_wheel
PYTHON
        echo 'Gem::Specification.new("dep", "1") { |gem| gem.summary = "d"; gem.authors = ["d"] }' > dep.gemspec
        printf '[package]\nname = "dep"\nversion = "1.0.0"\nedition = "2021"\n' > Cargo.toml; touch src/lib.rs
        for tag in v1 v2; do echo "tag = '$tag'" > dep.py; git add -A; git commit -qm $tag; git tag $tag; done"#,
    );
    scratch
}

#[test]
fn uv_installs_git_dependencies() {
    let script = r#"uv -q venv --offline; for cache in ~/.cache/uv .uv ~/anywhere; do for tag in v1 v2; do
        uv -q pip install --no-index --cache-dir $cache "dep @ git+file://$HOME/dep@$tag"
        .venv/bin/python -B -c "import dep; assert dep.tag == '$tag'"; done; done; rm -rf .uv"#;
    assert_works(&with_dependency(), script);
}

#[test]
fn pip_updates_an_editable_checkout() {
    let script = r#"for tag in v1 v2; do
        pip -q install --no-index --no-build-isolation --prefix build --src lib -e "git+file://$HOME/dep@$tag#egg=dep"
        grep -q $tag lib/dep/dep.py; done"#;
    assert_works(&with_dependency(), script);
}

#[test]
fn bundler_installs_git_gems() {
    let script = r#"export BUNDLE_PATH=vendor/bundle; for tag in v1 v2 v1; do
        echo "gem 'dep', git: 'file://$HOME/dep', tag: '$tag'" > Gemfile; bundle install --quiet
        grep -q $tag "$(bundle info --path dep)/dep.py"; done"#;
    assert_works(&with_dependency(), script);
}

#[test]
fn cargo_fetches_git_dependencies() {
    let script = format!(
        r#"export CARGO_NET_GIT_FETCH_WITH_CLI=true; PATH=$(dirname {}):$PATH; touch src/lib.rs; for tag in v1 v2; do
        printf '[package]\nname = "app"\nedition = "2021"\n[dependencies]\n' > Cargo.toml
        echo "dep = {{ git = 'file://$HOME/dep', tag = '$tag' }}" >> Cargo.toml; cargo -q fetch
        grep -qr $tag ~/.cargo/git/checkouts --include dep.py; git -C ~/dep commit -q --amend -m again; done"#,
        env!("CARGO")
    );
    assert_works(&with_dependency(), &script);
}
