//! Runs each page's `sh` and `console` blocks, in order, in a throw-away project.

use std::os::unix::fs::symlink;

use clap::Parser;
use scc::commands::Cli;

use super::{pages, repository};
use crate::support::{Outcome, Uplink, World, require_engine};

/// Parts of lines that build, download, or need an account or a model. Such an `scc` line must
/// still parse.
const NOT_RUN: &[&str] = &[
    "cargo ",
    "pipx ",
    "fuzz/run",
    "bench/run",
    "scc login",
    "scc handoff show",
    "sclaude run",
    "sclaude my-feature",
];

/// What every page may assume: `src/app.py` has an uncommitted edit.
const PROJECT: &str = "mkdir src && echo old > src/app.py && git add . && git commit -qm app && echo new > src/app.py";

/// What a page assumes besides, and the edits that let its lines run with nobody to ask and no
/// model.
struct Staging {
    page: &'static str,
    before: &'static str,
    edits: &'static [(&'static str, &'static str)],
    after: &'static str,
}

const PLAIN: Staging = Staging {
    page: "",
    before: "",
    edits: &[],
    after: "",
};

const STAGINGS: &[Staging] = &[
    Staging {
        page: "README.md",
        after: "grep -x new src/app.py",
        ..PLAIN
    },
    Staging {
        page: "admins.md",
        before: r#"
            echo '{"marketplaces": {"vendor": {"source": "directory", "path": "."}}, "defaults": {"allowed_plugins": []}}' > ~/org.json
            scc setup --org ~/org.json
            echo 'additional_plugins: [profiler@vendor]' > .scc.yaml"#,
        edits: &[
            (
                "scc unblock",
                "scc exception reset --user --yes; scc unblock --yes",
            ),
            (
                "delete ID",
                "delete $(scc exception list | grep -om1 'local-[0-9a-f-]*')",
            ),
        ],
        ..PLAIN
    },
    Staging {
        page: "agents.md",
        edits: &[
            ("scc codex", "scc codex --dry-run"),
            ("scc claude", "scc claude --dry-run"),
            ("scc start", "scc start --dry-run"),
            ("--continue", "--dry-run"),
        ],
        ..PLAIN
    },
    Staging {
        page: "audit.md",
        before: "scc exec -- git reset --hard 2> ~/refusal || true",
        edits: &[(
            "3f9a1c07",
            "$(grep -om1 'allow-once [0-9a-f]*' ~/refusal | cut -d' ' -f2)",
        )],
        after: "scc exec -- git reset --hard && grep -x old src/app.py",
    },
    Staging {
        page: "checkpoints.md",
        before: "scc exec -- rm src/app.py",
        edits: &[("scc undo", "scc undo --yes")],
        after: "grep -x new src/app.py",
    },
    Staging {
        page: "developers.md",
        before: "scc exec -- rm src/app.py",
        edits: &[
            ("scc start", "scc start --dry-run"),
            ("scc undo", "scc undo --yes"),
        ],
        after: "grep -x new src/app.py",
    },
    Staging {
        page: "dev-bridge.md",
        before: r#"
            sed -n '/^```yaml/,/^```$/p' "$PAGE" | grep -v '^```' > .scc.yaml
            for tool in make docker curl; do ln -s /bin/echo ~/bin/$tool; done"#,
        edits: &[("scc trust", "scc trust --yes")],
        ..PLAIN
    },
    Staging {
        page: "environment.md",
        edits: &[
            ("scc trust", "scc trust --yes"),
            ("npm test", "true"),
            ("/workspaces/app:/Users/name/app", "$PWD:$PWD"),
            ("scc start", "scc start --dry-run"),
        ],
        ..PLAIN
    },
    Staging {
        page: "handoff.md",
        edits: &[("scc start", "scc start --dry-run")],
        ..PLAIN
    },
    Staging {
        page: "no-container.md",
        before: "git branch main; PATH=~/.local/bin:$PATH",
        ..PLAIN
    },
    Staging {
        page: "remotes.md",
        before: "git remote add origin https://git.example/app.git",
        edits: &[("remote trust", "remote trust --yes")],
        ..PLAIN
    },
    Staging {
        page: "teams.md",
        before: r#"
            echo '{"profiles": {"web": {}, "data": {}}}' > ~/org.json
            echo '{"schema_version": "1.0.0", "session": {"timeout_hours": 4}}' > team-config.json"#,
        edits: &[("https://acme.com/scc/org.json", "~/org.json")],
        ..PLAIN
    },
    Staging {
        page: "worktrees.md",
        before: "mv $PWD ~/project && cd ~/project",
        edits: &[("scc start", "scc start --dry-run")],
        ..PLAIN
    },
];

/// A command, and the starts of the lines that the page says it prints.
#[derive(Default)]
struct Example {
    command: String,
    prints: Vec<String>,
}

fn examples(page: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    for (language, block) in page
        .split("\n```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'))
    {
        for line in block.lines().filter(|line| !line.is_empty()) {
            match (language, line.strip_prefix("$ ")) {
                ("sh", _) => examples.push(Example {
                    command: line.into(),
                    ..Example::default()
                }),
                ("console", Some(command)) => examples.push(Example {
                    command: command.into(),
                    ..Example::default()
                }),
                ("console", None) => examples
                    .last_mut()
                    .unwrap()
                    .prints
                    .push(line.trim_end_matches('…').into()),
                _ => {}
            }
        }
    }
    examples
}

fn script(staging: &Staging, examples: &[Example]) -> String {
    let mut lines = vec![PROJECT.to_owned(), staging.before.to_owned()];
    for Example { command, prints } in examples {
        if NOT_RUN.iter().any(|part| command.contains(part)) {
            if command.starts_with("scc ") {
                Cli::try_parse_from(shell_words::split(command).unwrap())
                    .map(drop)
                    .unwrap();
            }
            continue;
        }
        let command = staging
            .edits
            .iter()
            .fold(command.clone(), |command, (from, to)| {
                command.replace(from, to)
            });
        if prints.is_empty() {
            lines.push(command);
        } else {
            // A refusal is an expected failure.
            lines.push(format!(
                "{{ {command}\n}} > ~/printed 2>&1 || true; cat ~/printed"
            ));
            lines.extend(
                prints
                    .iter()
                    .map(|line| format!("grep -qF -- {} ~/printed", shell_words::quote(line))),
            );
        }
    }
    lines.push(staging.after.to_owned());
    lines.join("\n")
}

#[test]
fn the_commands_on_every_page_work() {
    require_engine!();
    let uplink = Uplink::new();
    let mut failures = Vec::new();
    for (path, text) in pages() {
        let examples = examples(&text);
        if examples.is_empty() {
            continue;
        }
        let world = World::new();
        let bin = world.home.join("bin");
        std::fs::create_dir(&bin).unwrap();
        symlink(env!("CARGO_BIN_EXE_scc"), bin.join("scc")).unwrap();
        symlink(
            world.scc(&["guard", "path"]).exits(0).stdout.trim(),
            bin.join("scc-guard"),
        )
        .unwrap();

        let staging = STAGINGS
            .iter()
            .find(|staging| path.ends_with(staging.page))
            .unwrap_or(&PLAIN);
        let mut bash = world.command("bash");
        bash.args([
            "-exc",
            &format!("PATH=~/bin:$PATH\n{}", script(staging, &examples)),
        ])
        .env("PAGE", &path);
        let outcome = Outcome::of(uplink.serve_as_uplink(&mut bash));
        if outcome.code != Some(0) {
            failures.push(format!(
                "{}: {outcome}",
                path.strip_prefix(repository()).unwrap().display()
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
