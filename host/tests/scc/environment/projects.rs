//! A new user's first hour, without privileges: install, test, commit and serve.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::unistd::geteuid;
use scc::sandbox::{Engine, block_on};
use serde_json::json;

use super::Company;
use crate::sandbox::fixtures::{OBEY, Session};
use crate::support::{Outcome, World, base_image, eventually, require_engine};

const TOOLCHAINS: &[&str] = &["cargo", "gradle", "maven", "nodejs", "npm"];
const NEWCOMER: u32 = 4321;

struct Project {
    files: &'static [(&'static str, &'static str)],
    packages: &'static [&'static str],
    private: &'static str,
    install_and_test: &'static str,
    /// Answers `hello` on port 8000.
    serve: &'static str,
    /// Needs what the first session kept, and has no network.
    offline: &'static str,
}

/// Root becomes an ordinary member of the engine's group.
fn as_newcomer(world: &World, args: &[&str]) -> Command {
    if !geteuid().is_root() {
        return world.scc_command(args);
    }
    let scc = world.root.join("scc");
    if !scc.exists() {
        world.sh(&format!("chown -R {NEWCOMER} ..; install -m 755 {} ../scc", env!("CARGO_BIN_EXE_scc")));
    }
    let engine = block_on(Engine::connect()).unwrap();
    let group = std::fs::metadata(engine.endpoint().trim_start_matches("unix://")).unwrap().gid();
    let mut command = world.command(scc.to_str().unwrap());
    command.args(args).uid(NEWCOMER).gid(group).env("PATH", "/usr/local/bin:/usr/bin:/bin");
    command
}

fn get(port: u16) -> Option<String> {
    let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", port)).ok()?, String::new());
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").ok()?;
    stream.read_to_string(&mut answer).ok()?;
    answer.ends_with("hello").then_some(answer)
}

fn work_on(project: &Project) {
    let world = World::new();
    let company = Company::new(&world);
    project.files.iter().for_each(|(name, content)| world.write(name, content));
    let scc = |args: &[&str]| Outcome::of(&mut as_newcomer(&world, args)).exits(0);
    scc(&["init"]).says("registry.test (from ");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let environment = json!({
        "packages": project.packages, "private_directories": [project.private], "ports": [format!("{port}:8000")],
    });
    world.write(".scc.yaml", format!("{}environment: {environment}\n", world.read(".scc.yaml")));
    scc(&["trust", "--yes"]);

    let mut session =
        Session::start(company.connect(&world, &mut as_newcomer(&world, &[&["exec"][..], &OBEY].concat())));
    let mut succeeds = |line: &str| {
        let answer = session.ask(&format!("{{ {line}; }} 2>&1"));
        assert!(answer.ends_with("exit 0"), "{line}: {answer}");
    };
    succeeds("test $UID != 0");
    succeeds(project.install_and_test);
    succeeds(
        "git ls-remote https://registry.test/library.git && git fetch https://registry.test/library.git 'refs/*:refs/x/*'",
    );
    succeeds(&format!("git add -A && git commit -qm work && test -z \"$(git ls-files {})\"", project.private));
    succeeds(&format!("({} >/dev/null 2>&1 &)", project.serve));
    eventually("the server answers", || get(port));
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| get(port).unwrap()))));
    assert!(TcpStream::connect(("127.0.0.2", port)).is_err());
    session.finish().exits(0);

    assert!(get(port).is_none() && !world.workspace.join(project.private).exists());
    assert_eq!(world.sh("git -c safe.directory='*' log -1 --format='%an %s'"), "Dev work\n");
    scc(&["exec", "--network", "locked-down-web", "--", "bash", "-ec", project.offline]);
    scc(&["prune", "--caches", "--dry-run"]).says("scc-kept-");
    world.remove_kept_volumes();
}

#[test]
fn python() {
    require_engine!();
    work_on(&Project {
        files: &[
            ("requirements.txt", "--index-url https://registry.test/simple\ngreeting\n"),
            (
                "test_app.py",
                "import unittest, greeting\nclass T(unittest.TestCase):\n def test(self): assert greeting.TEXT\n",
            ),
            ("index.html", "hello"),
        ],
        packages: &[],
        private: ".venv",
        install_and_test: "python3 -m venv --without-pip .venv && pip --python .venv/bin/python install -r requirements.txt \
            && .venv/bin/python -B -m unittest && touch ~/.cache/kept",
        serve: ".venv/bin/python -m http.server --bind 127.0.0.1 8000",
        offline: ".venv/bin/python -c 'import greeting'; test -e ~/.cache/kept",
    });
}

#[test]
#[ignore = "its image takes minutes to build; run `scripts/test -- --ignored`"]
fn node() {
    require_engine!();
    let project = Project {
        files: &[
            (".npmrc", "registry=https://registry.test/npm/\naudit=false\nupdate-notifier=false\n"),
            (
                "package.json",
                r#"{"dependencies": {"greeting": "1"}, "scripts": {"test": "node -p \"require('greeting')\""}}"#,
            ),
            (
                "server.js",
                "require('http').createServer((_, it) => it.end(require('greeting'))).listen(8000, 'localhost')",
            ),
        ],
        packages: TOOLCHAINS,
        private: "node_modules",
        install_and_test: "npm install && npm test",
        serve: "npm start",
        offline: "npm ci --offline; npm test",
    };
    work_on(&project);
}

#[test]
#[ignore = "its image takes minutes to build; run `scripts/test -- --ignored`"]
fn rust() {
    require_engine!();
    let main = r#"use std::io::*;
        fn main() {
            for mut client in std::net::TcpListener::bind("0.0.0.0:8000").unwrap().incoming().flatten() {
                let _ = client.read(&mut [0; 99]).and_then(|_| client.write_all(greeting::TEXT.as_bytes()));
            }
        }
        #[test] fn greets() { assert_eq!(greeting::TEXT, "hello") }"#;
    let cargo =
        "[registries.company]\nindex = \"sparse+https://registry.test/cargo/\"\n[unstable]\nsparse-registry = true\n";
    let manifest = "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\
        [dependencies]\ngreeting = { version = \"1\", registry = \"company\" }\n";
    let project = Project {
        files: vec![(".cargo/config.toml", cargo), ("Cargo.toml", manifest), ("src/main.rs", main)].leak(),
        packages: TOOLCHAINS,
        private: "target",
        // In Debian's cargo, sparse registries are not stable yet.
        install_and_test: "export RUSTC_BOOTSTRAP=1; cargo test && cargo build",
        serve: "target/debug/app",
        offline: "RUSTC_BOOTSTRAP=1 cargo test --offline",
    };
    work_on(&project);
}

#[test]
#[ignore = "its image takes minutes to build; run `scripts/test -- --ignored`"]
fn maven_and_gradle() {
    require_engine!();
    let pom = "<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId><packaging>pom</packaging>\n\
        <parent><groupId>test</groupId><artifactId>greeting</artifactId><version>1</version></parent>\n\
        <repositories><repository><id>company</id><url>https://registry.test/maven</url></repository></repositories>\n\
        </project>";
    let gradle = "repositories { maven { url 'https://registry.test/maven' } }\nconfigurations { app }\n\
        dependencies { app 'test:greeting:1@jar' }\ntask fetch { doLast { println configurations.app.singleFile } }\n";
    let project = Project {
        files: vec![("pom.xml", pom), ("build.gradle", gradle), ("index.html", "hello")].leak(),
        packages: TOOLCHAINS,
        private: ".gradle",
        install_and_test: "mvn --batch-mode validate && gradle fetch",
        serve: "python3 -m http.server 8000",
        offline: "mvn --offline validate; gradle --offline fetch",
    };
    work_on(&project);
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
    let socket = block_on(Engine::connect()).unwrap().endpoint().replace("unix://", "");
    let workspace = world.workspace.to_str().unwrap();
    let volumes = [
        format!("{socket}:/var/run/docker.sock"),
        format!("{}:/usr/local/bin/scc:ro", env!("CARGO_BIN_EXE_scc")),
        format!("{workspace}:/workspaces/app"),
    ];
    let mut docker = Command::new("docker");
    docker.args(["run", "--rm", "--network=none", "--env=SCC_WARM_SECONDS=0", "--workdir=/workspaces/app"]);
    docker.args(volumes.map(|volume| format!("--volume={volume}")));
    let run = Outcome::of(docker.args([base_image(), "bash", "-ec", script, "bash", workspace])).exits(0);
    run.says("set `SCC_WORKSPACE_PATH_MAP=/workspaces/app:PATH_ON_HOST`")
        .says("a sandbox sees the workspace's files")
        .says(&format!(r#""runtime_mount_source":"{workspace}""#))
        .says("worked in /workspaces/app")
        .says("git.reset_hard");
    assert_eq!(world.read("README.md"), "edited\n");
    assert!(!world.workspace.join("made").exists());
}
