//! A new user's first hour, without privileges: `scc init --yes`, then test, commit and serve.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::unistd::geteuid;
use scc_sandbox::{Engine, block_on};

use super::Company;
use crate::sandbox::fixtures::{OBEY, Session};
use crate::support::{Outcome, World, base_image, eventually, require_engine};

const NEW_USER: u32 = 4321;

struct Project {
    files: &'static [(&'static str, &'static str)],
    /// What the developer has set for package managers.
    variables: &'static [(&'static str, &'static str)],
    /// The set-up has installed what it needs, so it passes with no network too.
    test: &'static str,
    /// Answers `hello` on port 8000.
    serve: &'static str,
}

/// Root becomes an ordinary member of the engine's group.
fn as_newcomer(world: &World, args: &[&str]) -> Command {
    if !geteuid().is_root() {
        return world.scc_command(args);
    }
    let scc = world.root.join("scc");
    if !scc.exists() {
        world.sh(&format!(
            "chown -R {NEW_USER} ..; install -m 755 {} ../scc",
            env!("CARGO_BIN_EXE_scc")
        ));
    }
    let engine = block_on(Engine::connect()).unwrap();
    let group = std::fs::metadata(engine.endpoint().trim_start_matches("unix://"))
        .unwrap()
        .gid();
    let mut command = world.command(scc.to_str().unwrap());
    command
        .args(args)
        .uid(NEW_USER)
        .gid(group)
        .env("PATH", "/usr/local/bin:/usr/bin:/bin");
    command
}

fn get(port: u16) -> Option<String> {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).ok()?;
    let mut answer = String::new();
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").ok()?;
    stream.read_to_string(&mut answer).ok()?;
    answer.ends_with("hello").then_some(answer)
}

const PLAIN: Project = Project {
    files: &[],
    variables: &[],
    test: "",
    serve: "python3 -m http.server 8000",
};

fn work_on(project: &Project) {
    let world = World::with_files(project.files);
    let company = Company::new(&world);
    world.write("index.html", "hello");
    let scc = |args: &[&str]| {
        let mut scc = as_newcomer(&world, args);
        company
            .connect(&world, &mut scc)
            .envs(project.variables.iter().copied());
        scc
    };
    let init = Outcome::of(&mut scc(&["init", "--yes"])).exits(0);
    assert!(!init.stderr.contains("warning"), "{init}");
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    Outcome::of(&mut scc(&[
        "config",
        "set",
        "defaults.environment.ports",
        &format!(r#"["{port}:8000"]"#),
    ]))
    .exits(0);

    let mut session = Session::start(&mut scc(&[&["exec"][..], &OBEY].concat()));
    let mut succeeds = |line: &str| {
        let answer = session.ask(&format!("{{ {line}; }} 2>&1"));
        assert!(answer.ends_with("exit 0"), "{line}: {answer}");
    };
    succeeds("test $UID != 0");
    succeeds(project.test);
    succeeds(
        "git add -A && git commit -qm work && test -z \"$(git ls-files .venv node_modules target .gradle)\"",
    );
    succeeds(&format!("({} >/dev/null 2>&1 &)", project.serve));
    eventually("the server answers", || get(port));
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| get(port).unwrap()))));
    assert!(TcpStream::connect(("127.0.0.2", port)).is_err());
    let first = session.finish().exits(0);
    assert!(!first.stderr.to_lowercase().contains("warning"), "{first}");

    assert!(get(port).is_none());
    assert_eq!(
        world.sh("git -c safe.directory='*' log -1 --format='%an %s'; ls -d .venv node_modules target || true"),
        "Dev work\n"
    );
    let offline = Outcome::of(&mut scc(&[
        "exec",
        "--network",
        "locked-down-web",
        "--",
        "bash",
        "-lec",
        project.test,
    ]))
    .exits(0);
    assert!(
        !offline.stderr.contains("setting up") && !offline.stderr.contains("fetching"),
        "{offline}"
    );
    Outcome::of(&mut scc(&["prune", "--caches", "--dry-run"]))
        .exits(0)
        .says("scc-kept-");
    world.remove_kept_volumes();
}

const PYTHON_TEST: (&str, &str) = (
    "test_app.py",
    "import sys, unittest, greeting\nclass T(unittest.TestCase):\n def test(self): assert greeting.TEXT and sys.version_info[:2] == (3, 12)\n",
);

#[test]
fn python_with_pip() {
    require_engine!();
    work_on(&Project {
        files: &[
            ("requirements.txt", "greeting\n"),
            (".python-version", "3.12\n"),
            PYTHON_TEST,
        ],
        variables: &[("PIP_INDEX_URL", "https://registry.test/simple")],
        test: "python -B -m unittest",
        ..PLAIN
    });
}

#[test]
fn python_with_uv_and_pre_commit() {
    require_engine!();
    const PROJECT: &str = "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.10,<3.13'\ndependencies = ['greeting']\n";
    const LOCK: &str = "version = 1\nrequires-python = '>=3.10,<3.13'\n\
        [[package]]\nname = 'app'\nversion = '1'\nsource = { virtual = '.' }\ndependencies = [{ name = 'greeting' }]\n\
        [[package]]\nname = 'greeting'\nversion = '1.0'\nsource = { registry = 'https://registry.test/simple' }\n\
        wheels = [{ url = 'https://files.test/greeting-1.0-py3-none-any.whl' }]\n";
    const HOOKS: &str = "repos: [{repo: local, hooks: [{id: t, name: t, entry: python -B -m unittest, language: system, pass_filenames: false}]}]";
    work_on(&Project {
        files: &[
            ("pyproject.toml", PROJECT),
            ("uv.lock", LOCK),
            (".pre-commit-config.yaml", HOOKS),
            PYTHON_TEST,
        ],
        test: "uv run --frozen python -B -m unittest && git add -A && echo >> README.md && pre-commit run",
        ..PLAIN
    });
}

#[test]
fn python_with_poetry() {
    require_engine!();
    const PROJECT: &str = "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = '~3.12'\ngreeting = '1.0'\n\
        [[tool.poetry.source]]\nname = 'company'\nurl = 'https://registry.test/simple'\n";
    work_on(&Project {
        files: &[("pyproject.toml", PROJECT), PYTHON_TEST],
        test: "poetry run python -B -m unittest",
        ..PLAIN
    });
}

fn work_on_node(manager: &str, version: &'static str) {
    let package = format!(
        r#"{{"name": "app", {manager} "dependencies": {{"greeting": "1"}}, "scripts": {{"test": "node test.js"}}}}"#
    );
    let files = vec![
        (".npmrc", "registry=https://registry.test/npm/\n"),
        (
            ".yarnrc",
            "registry \"https://registry.test/npm/\"\ndisable-self-update-check true\n",
        ),
        (".nvmrc", version),
        ("package.json", &*package.leak()),
        (
            "test.js",
            "require('greeting'); require('assert')(process.version.startsWith('v' + require('fs').readFileSync('.nvmrc')))",
        ),
        (
            "server.js",
            "fetch('https://registry.test/npm/greeting').then(it => it.json()).then(() => \
             require('http').createServer((_, it) => it.end(require('greeting'))).listen(8000, 'localhost'))",
        ),
    ];
    work_on(&Project {
        files: files.leak(),
        test: "npm test && test -z \"$(node -e 0 2>&1)\"",
        serve: "npm start",
        ..PLAIN
    });
}

#[test]
fn node_with_npm() {
    require_engine!();
    work_on_node("", "22");
}

#[test]
fn node_with_pnpm() {
    require_engine!();
    work_on_node(r#""packageManager": "pnpm@10.33.0","#, "22");
}

/// This Node's `fetch` knows no proxy by itself.
#[test]
fn older_node_with_yarn() {
    require_engine!();
    work_on_node(r#""packageManager": "yarn@1.22.22","#, "20");
}

#[test]
fn rust() {
    require_engine!();
    const MAIN: &str = r#"use std::io::*;
        fn main() {
            for mut client in std::net::TcpListener::bind("0.0.0.0:8000").unwrap().incoming().flatten() {
                let _ = client.read(&mut [0; 99]).and_then(|_| client.write_all(greeting::TEXT.as_bytes()));
            }
        }
        #[test] fn greets() { assert_eq!(greeting::TEXT, "hello") }"#;
    const CARGO: &str = "[registries.company]\nindex = \"sparse+https://registry.test/cargo/\"\n";
    const MANIFEST: &str = "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\
        [dependencies]\ngreeting = { version = \"1\", registry = \"company\" }\n";
    work_on(&Project {
        files: &[
            (".cargo/config.toml", CARGO),
            ("Cargo.toml", MANIFEST),
            ("src/main.rs", MAIN),
        ],
        test: "cargo test && cargo build && hash ar ld ranlib strip c++",
        serve: "target/debug/app",
        ..PLAIN
    });
}

#[test]
fn go() {
    require_engine!();
    const MAIN: &str = "package main\nimport \"C\"\nimport \"greeting.test/greeting\"\nfunc main() { println(greeting.Text) }\n";
    const SUMS: &str = "greeting.test/greeting v1.0.0 h1:75mHL+D775venz/uDX8aS1Zr0lWlOWgpGrxph6a7w5M=\n\
        greeting.test/greeting v1.0.0/go.mod h1:txMYSqZB+hwQOTwcECys2xR8efLihkp8H2kEvrz1Jec=\n";
    work_on(&Project {
        files: &[
            (
                "api/go.mod",
                "module app\n\ngo 1.24\n\nrequire greeting.test/greeting v1.0.0\n",
            ),
            ("api/go.sum", SUMS),
            ("api/main.go", MAIN),
        ],
        variables: &[("GOPROXY", "https://registry.test/go"), ("GOSUMDB", "off")],
        test: "go version | grep go1.24 && go -C api run .",
        ..PLAIN
    });
}

#[test]
fn maven_and_gradle() {
    require_engine!();
    const POM: &str = "<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId><packaging>pom</packaging>\n\
        <parent><groupId>test</groupId><artifactId>greeting</artifactId><version>1</version></parent>\n\
        <repositories><repository><id>company</id><url>https://registry.test/maven</url></repository></repositories>\n\
        </project>";
    const GRADLE: &str = "repositories { maven { url = 'https://registry.test/maven' } }\nconfigurations { app }\n\
        dependencies { app 'test:greeting:1' }\n";
    work_on(&Project {
        files: &[
            ("pom.xml", POM),
            ("build.gradle", GRADLE),
            (
                "App.java",
                "class App { public static void main(String[] a) {} }",
            ),
        ],
        test: "java App.java && mvn --offline validate && gradle --no-daemon --offline dependencies | grep 'test:greeting:1$'",
        ..PLAIN
    });
}

#[test]
fn ruby_with_a_native_extension() {
    require_engine!();
    work_on(&Project {
        files: &[
            ("Gemfile", "ruby '~> 3.4'\n"),
            ("extconf.rb", "require 'mkmf'\ncreate_makefile 'native'\n"),
            ("native.c", "#include <ruby.h>\nvoid Init_native(void) {}\n"),
        ],
        test: "bundle exec ruby extconf.rb && make && ruby -I. -rnative -e 0",
        ..PLAIN
    });
}

#[test]
fn a_launch_from_a_dev_container_works_with_a_path_map() {
    require_engine!();
    let world = World::new();
    world.write(".devcontainer/devcontainer.json", "{}");
    world.write("README.md", "edited\n");
    let script = r#"
        git config --global safe.directory '*'
        scc config set defaults.network_policy locked-down-web
        if scc doctor .; then exit 1; fi
        export SCC_WORKSPACE_PATH_MAP=/workspaces/app:$1
        scc doctor . --json
        scc start . --dry-run --json
        scc exec -- bash -c 'git reset --hard; echo "worked in $PWD" | tee made README.md'
        cat made
        scc audit log
        scc undo --yes
        scc prune --yes --older-than 9999d
    "#;
    let socket = block_on(Engine::connect())
        .unwrap()
        .endpoint()
        .replace("unix://", "");
    let workspace = world.workspace.to_str().unwrap();
    let volumes = [
        format!("{socket}:/var/run/docker.sock"),
        format!("{}:/usr/local/bin/scc:ro", env!("CARGO_BIN_EXE_scc")),
        format!("{workspace}:/workspaces/app"),
    ];
    let mut docker = Command::new("docker");
    docker.args([
        "run",
        "--rm",
        "--network=none",
        "--env=SCC_WARM_SECONDS=0",
        "--workdir=/workspaces/app",
    ]);
    docker.args(volumes.map(|volume| format!("--volume={volume}")));
    let run =
        Outcome::of(docker.args([base_image(), "bash", "-ec", script, "bash", workspace])).exits(0);
    run.says("set `SCC_WORKSPACE_PATH_MAP=/workspaces/app:PATH_ON_HOST`")
        .says("a sandbox sees the workspace's files")
        .says(&format!(r#""runtime_mount_source":"{workspace}""#))
        .says("worked in /workspaces/app")
        .says("git.reset_hard");
    assert_eq!(world.read("README.md"), "edited\n");
    assert!(!world.workspace.join("made").exists());
}
