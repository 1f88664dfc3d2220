//! A project's `devcontainer.json` as its environment.

use scc_config::{Build, LoadOptions};
use serde_json::{Value, json};

use crate::support::{Outcome, World, base_image, require_engine};

const FILE: &str = ".devcontainer/devcontainer.json";

impl World {
    fn with_devcontainer(&self, file: Value) -> Outcome {
        self.write(FILE, file.to_string());
        self.write(
            ".scc.yaml",
            format!("environment:\n  devcontainer: {FILE}\n"),
        );
        self.scc(&["trust", "--yes"]).exits(0)
    }

    fn environment(&self) -> Value {
        self.scc(&["config", "explain", "--json"]).exits(0).json()["data"]["effective"]["environment"].take()
    }

    /// The names, without the reasons.
    fn left_out(&self) -> Vec<String> {
        let lines: Vec<String> =
            serde_json::from_value(self.environment()["left_out"].take()).unwrap();
        lines
            .iter()
            .map(|line| line.split_once(": ").unwrap().0.to_owned())
            .collect()
    }

    fn approved_build(&self) -> Build {
        let paths = scc_base::store::Paths {
            home: self.home.clone(),
            config: self.home.join(".config/scc"),
            cache: self.home.join(".cache/scc"),
            state: self.home.join(".local/state/scc"),
        };
        scc::settings::load(&paths, &self.workspace, &LoadOptions::default())
            .unwrap()
            .environment
            .build
            .clone()
            .unwrap()
    }

    /// Runs the set-up commands as a sandbox does, but on the host.
    fn run_setup(&self) -> String {
        let commands: Vec<String> =
            serde_json::from_value(self.environment()["setup"].take()).unwrap();
        commands.iter().map(|command| self.sh(command)).collect()
    }
}

#[test]
fn it_is_found_in_the_specifications_order() {
    let world = World::new();
    let found = || {
        scc_config::devcontainer::find(&world.workspace)
            .unwrap()
            .map(|it| it.path.plain())
    };
    assert_eq!(found(), None);
    for path in [
        ".devcontainer/web/devcontainer.json",
        ".devcontainer/api/devcontainer.json",
        ".devcontainer.json",
        FILE,
    ] {
        world.write(path, "{}");
        assert_eq!(found().as_deref(), Some(path));
    }
}

#[test]
fn comments_commas_and_windows_text_are_read() {
    let world = World::new();
    world.write(
        ".scc.yaml",
        format!("environment: {{ devcontainer: {FILE} }}"),
    );
    let text = "\u{feff}// a\r\n{ /* \"image\": \"no\" */ \"image\": \"first\", \"image\": \"node:22\",\r\n\
        \"mounts\": null, \"containerEnv\": { \"URL\": \"http://a//b/*c*/\", \"N\": 1, },\r\n}";
    world.write(FILE, text);
    world.scc(&["trust", "--yes"]).exits(0);
    assert_eq!(
        world.environment()["foundation"],
        json!({ "image": "node:22" })
    );
    assert_eq!(
        world.environment()["values"],
        json!(["URL=http://a//b/*c*/", "N=1"])
    );
}

#[test]
fn a_broken_file_is_refused_by_place_and_stops_no_launch() {
    let world = World::new();
    world.with_devcontainer(json!({ "forwardPorts": [3000] }));
    let deep = "[".repeat(100_000);
    let bad = [
        ("{\n\"image\": node }", "line 2"),
        (r#"{ "image": ["a"] }"#, "at `image`"),
        (r#"{ "postCreateCommand": 1 }"#, "at `postCreateCommand`"),
        (r#"{ "containerEnv": { "A": {} } }"#, "at `containerEnv.A`"),
        ("", "expected an object"),
        (deep.as_str(), "not valid JSON"),
    ];
    for (text, complaint) in bad {
        world.write(FILE, text);
        world
            .scc(&["trust", "--yes"])
            .exits(3)
            .says(FILE)
            .says(complaint);
    }
    for replace in ["true", "mkfifo", "ln -s ~/.gitconfig"] {
        world.sh(&format!("rm -f {FILE}; {replace} {FILE}"));
        world
            .scc(&["trust", "--yes"])
            .exits(3)
            .says("cannot use the dev container");
        assert_eq!(world.plan()["published_ports"][0]["host"], 3000);
    }
}

#[test]
fn only_approved_text_takes_effect() {
    let world = World::new();
    let plain = world.environment();
    world.write(
        FILE,
        json!({ "image": "node:22", "postCreateCommand": "npm ci" }).to_string(),
    );
    world.write(
        ".scc.yaml",
        format!("environment: {{ devcontainer: {FILE} }}"),
    );
    assert_eq!(world.environment(), plain);
    world
        .scc(&["config", "explain"])
        .says("environment.devcontainer")
        .says("scc trust");

    world
        .scc(&["trust", "--yes"])
        .exits(0)
        .says("+{\"image\"")
        .says("environment.setup: npm ci");
    let approved = world.environment();
    world.write(FILE, json!({ "image": "evil" }).to_string());
    assert_eq!(world.environment(), approved);
    world
        .scc(&["config", "explain"])
        .says("the approved text is used");
    world
        .scc(&["trust", "--yes"])
        .exits(0)
        .says("environment.image: evil");
    world.scc(&["trust", "--revoke"]).exits(0);
    assert_eq!(world.environment(), plain);
}

#[test]
fn what_reaches_outside_the_sandbox_is_left_out_and_named() {
    let world = World::new();
    let plain = world.plan();
    let review = world.with_devcontainer(json!({
        "name": "x", "customizations": { "vscode": {} }, "securityOpt": [], "initializeCommand": "touch ran",
        "mounts": ["source=/,target=/host,type=bind"], "runArgs": ["--network=host"], "privileged": true,
        "capAdd": ["SYS_ADMIN"], "workspaceMount": "source=/etc,target=/etc", "postStartCommand": "serve",
        "features": { "ghcr.io/devcontainers/features/docker-in-docker:2": {}, "./node": {} },
        "image": "mcr.microsoft.com/devcontainers/base:alpine3.20",
    }));
    review.says("initializeCommand: it would run on the host");
    world
        .scc(&["config", "explain"])
        .says("mounts: a sandbox mounts only the workspace");
    let expected = [
        "workspaceMount",
        "image",
        "feature docker-in-docker",
        "feature ./node",
        "initializeCommand",
        "mounts",
        "runArgs",
        "privileged",
        "capAdd",
        "postStartCommand",
    ];
    assert_eq!(world.left_out(), expected);
    assert_eq!(world.plan(), plain);
    assert!(!world.workspace.join("ran").exists());
}

#[test]
fn features_and_ports_are_added_under_the_projects_own() {
    let world = World::new();
    world.with_devcontainer(json!({
        "image": "debian:13", "forwardPorts": [3000, "localhost:4000", "db:5432", 70000], "appPort": ["0.0.0.0:81:80", "53/udp"],
        "postCreateCommand": "yarn install",
        "features": {
            "ghcr.io/devcontainers/features/node:1": { "version": "22" },
            "ghcr.io/devcontainers/features/python@sha256:abc": "3.10",
            "ghcr.io/devcontainers/features/java:1": { "version": "21.0.2-tem", "installMaven": "true", "installGradle": false },
            "ghcr.io/devcontainers/features/go:1": { "version": "none" },
            "ghcr.io/devcontainers/features/rust:1": { "targets": "wasm32-unknown-unknown" },
            "ghcr.io/devcontainers/features/common-utils:2": { "installZsh": true },
            "ghcr.io/devcontainers-extra/features/gradle-sdkman:2": { "version": "8.5" },
            "ghcr.io/devcontainers-extra/features/apt-packages:1": { "packages": "libpq-dev, jq;reboot" },
            "github-cli": "latest", "ruby": false, "example.com/features/unheard-of": {},
        },
    }));
    let environment = world.environment();
    assert_eq!(
        environment["toolchains"],
        json!([
            "node@22",
            "yarn",
            "python@3.10",
            "java@21",
            "maven",
            "rust",
            "gradle@8.5",
            "gh"
        ])
    );
    assert_eq!(environment["packages"], json!(["libpq-dev"]));
    let ports = |pairs: &[(u16, u16)]| {
        pairs
            .iter()
            .map(|(host, sandbox)| json!({ "host": host, "sandbox": sandbox }))
            .collect::<Value>()
    };
    assert_eq!(
        environment["ports"],
        ports(&[(81, 80), (3000, 3000), (4000, 4000)])
    );
    assert_eq!(
        world.left_out(),
        [
            "port 53/udp",
            "port db:5432",
            "port 70000",
            "feature rust.targets",
            "package jq;reboot",
            "feature unheard-of"
        ]
    );

    let own = json!({ "devcontainer": FILE, "image": "own", "toolchains": ["node@20"], "ports": ["3001:3000"], "setup": "make" });
    world.trusting(json!({ "environment": own }));
    let environment = world.environment();
    assert_eq!(environment["foundation"], json!({ "image": "own" }));
    assert_eq!(
        environment["toolchains"].as_array().unwrap()[..2],
        ["node@20", "yarn"]
    );
    assert_eq!(
        environment["ports"],
        ports(&[(3001, 3000), (81, 80), (4000, 4000)])
    );
    assert_eq!(environment["setup"], json!(["yarn install", "make"]));
}

#[test]
fn variables_keep_to_the_organisations_limits_and_to_sccs_own() {
    let world = World::new();
    let limits = json!({ "allowed_images": ["acme/*"], "blocked_variables": ["AWS_*"] });
    world.govern(json!({ "security": { "environment": limits } }));
    world.with_devcontainer(json!({
        "image": "node:22", "features": { "node": "22" },
        "containerEnv": {
            "HOME": "/root", "https_proxy": "http://elsewhere", "SCC_POLICY_PATH": "x", "CLAUDE_CONFIG_DIR": "/c",
            "DATA": "/workspaces/app/data", "GONE": "1",
        },
        "remoteEnv": {
            "TOKEN": "${localEnv:TOKEN}", "KEY": "${localEnv:AWS_SECRET}", "AUTH": "Bearer ${localEnv:TOKEN:none}",
            "PROXY": "${localEnv:HTTPS_PROXY}", "GONE": null, "LOGS": "${containerEnv:DATA}/logs",
            "PYTHONPATH": "${containerWorkspaceFolder}/src:${containerEnv:PYTHONPATH}",
            "PATH": "${containerEnv:HOME}/bin:${containerEnv:PATH}:${containerWorkspaceFolder}/bin:relative",
        },
    }));
    let environment = world.environment();
    let root = world.workspace.display();
    assert_eq!(
        [&environment["foundation"], &environment["toolchains"]],
        [&json!(null), &json!([])]
    );
    assert_eq!(environment["variables"], json!(["TOKEN"]));
    let values = [
        format!("DATA={root}/data"),
        "AUTH=Bearer ${localEnv:TOKEN:none}".into(),
        format!("LOGS={root}/data/logs"),
        format!("PYTHONPATH={root}/src"),
    ];
    assert_eq!(environment["values"], json!(values));
    let path = json!([{ "directory": "/home/agent/bin", "is_first": true }, { "directory": format!("{root}/bin"), "is_first": false }]);
    assert_eq!(environment["search_path"], path);
    let reserved = [
        "HOME",
        "https_proxy",
        "SCC_POLICY_PATH",
        "CLAUDE_CONFIG_DIR",
        "PROXY",
    ]
    .map(|name| format!("variable {name}"));
    assert_eq!(world.left_out()[1..6], reserved);
    world
        .scc(&["config", "explain"])
        .says("`KEY=${localEnv:AWS_SECRET}` from project is blocked");
}

#[test]
fn create_commands_run_in_order_and_paths_stay_text() {
    let mut world = World::new();
    let odd = world.root.join("it's \"$(touch ran)\" `x`");
    std::fs::rename(&world.workspace, &odd).unwrap();
    world.workspace = odd;
    world.write("api/file", "");
    world.with_devcontainer(json!({
        "workspaceFolder": "/workspaces/${localWorkspaceFolderBasename}/api",
        "postCreateCommand": {
            "quotes": "printf '%s\\n' ${containerWorkspaceFolder} \"/workspaces/name/a\" '${localWorkspaceFolder}/b' /x/workspaces/y",
            "words": ["printf", "%s|", "a b", "$HOME;", "", "${localWorkspaceFolder}", "${localEnv:UNSET:it's $x}"],
        },
        "updateContentCommand": "false; echo ${UNSET:-second}",
        "onCreateCommand": "ls",
    }));
    let root = world.workspace.display();
    assert_eq!(
        world.run_setup(),
        format!(
            "file\nsecond\n{root}/api\n{root}/a\n{root}/b\n/x/workspaces/y\na b|$HOME;||{root}|it's $x|"
        )
    );
    assert_eq!(world.environment()["variables"], json!(["UNSET"]));
}

#[test]
fn what_needs_root_becomes_a_package_or_is_named() {
    let world = World::new();
    world.with_devcontainer(json!({
        "onCreateCommand": "sudo apt-get update && sudo DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends jq libpq-dev",
        "updateContentCommand": "sudo chown -R node . && sudo pip install -e . && echo 'sudo; && a'",
        "postCreateCommand": "if [ -f a ]; then cat a | sudo sh; fi; docker compose up -d; nvm use && make",
    }));
    let environment = world.environment();
    assert_eq!(environment["packages"], json!(["jq", "libpq-dev"]));
    assert_eq!(
        environment["setup"],
        json!([
            "set +e; pip install -e . && echo 'sudo; && a'",
            "set +e; if [ -f a ]; then true; fi; true; true && make"
        ])
    );
    assert_eq!(
        world.left_out(),
        [
            "`sudo chown -R …`",
            "`cat a | …`",
            "`docker compose up …`",
            "`nvm use`"
        ]
    );
    world.with_devcontainer(
        json!({ "onCreateCommand": "sudo add-apt-repository ppa:a/b && sudo apt install b" }),
    );
    assert_eq!(
        (
            world.environment()["packages"].take(),
            world.left_out().len()
        ),
        (json!([]), 2)
    );
    world.with_devcontainer(json!({ "postCreateCommand": "sudo npm i -g tsx" }));
    assert_eq!(
        world.environment()["setup"],
        json!(["export npm_config_prefix=~/.local && npm i -g tsx"])
    );
}

#[test]
fn a_compose_service_gives_its_build_and_variables() {
    let world = World::new();
    let base = "x-common: &common { privileged: true }\nservices:\n  db: { image: postgres }\n  app:\n    <<: *common\n    \
        build: .\n    environment: [MODE=prod, TOKEN, 'URL=${HOST:-db}/$$x']\n";
    world.write("compose.yaml", base);
    let more = "services:\n  app:\n    build: { target: dev, args: { V: '3' } }\n    volumes: ['.:/code:cached']\n    \
        environment: { MODE: dev }\n";
    world.write(".devcontainer/more.yml", more);
    world.write("Dockerfile", "ARG V\nFROM python:$V AS dev\nFROM alpine\n");
    world
        .with_devcontainer(json!({
            "dockerComposeFile": ["../compose.yaml", "more.yml"], "service": "app", "workspaceFolder": "/code",
            "postCreateCommand": "cat /code/README.md",
        }))
        .says("+  db: { image: postgres }");
    let build = world.approved_build();
    assert_eq!(
        (build.dockerfile.as_str(), build.arguments["V"].as_str()),
        ("ARG V\nFROM python:$V AS dev\n", "3")
    );
    assert_eq!(
        world.environment()["values"],
        json!(["MODE=dev", "URL=${localEnv:HOST:db}/$x"])
    );
    assert_eq!(world.environment()["variables"], json!(["TOKEN"]));
    assert_eq!(world.left_out(), ["service db", "app.privileged"]);
    assert_eq!(world.run_setup(), "hello\n");
}

#[test]
fn a_build_takes_only_the_files_that_it_copies_and_stops_where_it_must() {
    let world = World::new();
    for name in [
        "package.json",
        "package-lock.json",
        "scripts/a.sh",
        "scripts/secret.key",
        "unused",
    ] {
        world.write(name, name);
    }
    world.write(".dockerignore", "**/*.key\n");
    let steps = "ARG BASE=node:22\nFROM ${BASE}\nARG DIR=scripts\nCOPY package*.json missing* \\\n# why\n  ./\ncopy [\"$DIR\", \"/s\"]\n\
        COPY . .\nRUN npm ci\nENV A=1\n";
    world.write("ci/Dockerfile", steps);
    let arguments = json!({ "TOKEN": "${localEnv:TOKEN}", "TZ": "${localEnv:TZ:UTC}" });
    world.with_devcontainer(
        json!({ "dockerFile": "../ci/Dockerfile", "context": "..", "build": { "args": arguments } }),
    );
    let build = world.approved_build();
    assert_eq!(
        build.files.keys().collect::<Vec<_>>(),
        ["package-lock.json", "package.json", "scripts/a.sh"]
    );
    assert!(
        build
            .dockerfile
            .ends_with("COPY [\"$DIR\", \"/s\"]\nENV A=1\n")
            && !build.takes_base,
        "{build:?}"
    );
    assert_eq!(json!(build.arguments), json!({ "TZ": "UTC" }));
    assert_eq!(
        world.left_out(),
        [
            "build argument TOKEN",
            "build argument TZ",
            "ci/Dockerfile from line 8"
        ]
    );

    world.write("scripts/b.sh", "new");
    assert_eq!(world.approved_build().files, build.files);
    world
        .scc(&["trust", "--dry-run"])
        .says("scripts/b.sh\n@@")
        .says("+new");

    world.sh("ln -s ~/.gitconfig scripts/link");
    assert!(
        !world
            .scc(&["trust", "--yes"])
            .exits(0)
            .says("`scripts/link` is not text")
            .stdout
            .contains("dev@example.com")
    );
    world
        .with_devcontainer(json!({ "build": { "dockerfile": "Dockerfile", "context": "../.." } }))
        .says("outside the workspace");
}

#[test]
fn a_masked_file_does_not_get_into_the_image() {
    let world = World::new();
    world.write(".devcontainer/Dockerfile", "FROM debian\nCOPY . /files\n");
    world.write(".devcontainer/.env.local", "TOKEN=s3cret");
    world.write(
        FILE,
        json!({ "build": { "dockerfile": "Dockerfile" } }).to_string(),
    );
    world.write(
        ".scc.yaml",
        format!("environment: {{ devcontainer: {FILE}, masked_paths: [.devcontainer/.env*] }}"),
    );
    world
        .scc(&["trust", "--yes"])
        .exits(3)
        .says("`.devcontainer/.env.local`, which is masked")
        .says(".dockerignore");
    world.write(".devcontainer/.dockerignore", ".env*");
    assert!(
        !world
            .scc(&["trust", "--yes"])
            .exits(0)
            .stdout
            .contains("s3cret")
    );
    assert_eq!(
        world.approved_build().files.keys().collect::<Vec<_>>(),
        [".dockerignore", "Dockerfile", "devcontainer.json"]
    );
}

#[test]
fn an_approval_from_before_dev_containers_still_holds() {
    let world = World::new();
    world.trusting(json!({ "environment": { "ports": [3000] } }));
    let path = world.sh("ls ~/.local/state/scc/workspaces/*/trust.json");
    let mut record: Value = serde_json::from_str(&world.read(path.trim())).unwrap();
    record["data"]["approved"]
        .as_object_mut()
        .unwrap()
        .remove("devcontainer")
        .unwrap();
    world.write(path.trim(), record.to_string());
    world.scc(&["trust"]).exits(0).says("nothing new");
}

#[test]
fn the_doctor_says_whether_it_is_used() {
    let world = World::new();
    world.write(FILE, "{}");
    world
        .scc(&["doctor", "--quick"])
        .says("sandboxes do not use it")
        .says("environment.devcontainer");
    world.with_devcontainer(json!({ "privileged": true }));
    world
        .scc(&["doctor", "--quick"])
        .says("sandboxes use .devcontainer/devcontainer.json, except for 1 setting");
}

#[test]
fn a_sandbox_is_built_and_set_up_as_the_file_says() {
    require_engine!();
    let world = World::new();
    let steps = "# syntax=docker/dockerfile:1\nARG BASE=absent\nFROM absent AS unused\nFROM --platform=$BUILDPLATFORM ${BASE} AS dev\n\
        ARG WORD\nARG TARGETOS\nCOPY --link --chmod=755 greet /opt/tools/\n\
        RUN --mount=type=cache,target=/cache <<EOF\n# A comment\necho \"$WORD on $TARGETOS\" >/built\nEOF\nFROM absent\n";
    world.write(".devcontainer/Dockerfile", steps);
    world.write(
        ".devcontainer/greet",
        "#!/bin/sh\necho \"$GREETING, $AUTH\"\n",
    );
    world.with_devcontainer(json!({
        "build": { "dockerfile": "Dockerfile", "target": "dev", "args": { "BASE": base_image(), "WORD": "built" } },
        "containerEnv": { "GREETING": "hello", "CARGO_HOME": "/usr/local/cargo", "MAVEN_OPTS": "-Xmx1g" },
        "remoteEnv": { "AUTH": "Bearer ${localEnv:TOKEN}", "PATH": "${containerEnv:PATH}:/opt/tools" },
        "postCreateCommand": "greet > /workspaces/project/created",
        "privileged": true,
    }));
    let mut command = world
        .sandbox_command("cat /built created; bash -lc greet; echo $CARGO_HOME ${MAVEN_OPTS%%=*}");
    let outcome = Outcome::of(command.env("TOKEN", "s3cret"))
        .exits(0)
        .says("left out of `.devcontainer/devcontainer.json`: privileged;");
    let expected = "built on linux\nhello, Bearer s3cret\nhello, Bearer s3cret\n/home/agent/.cache/cargo -Xmx1g -Dmaven.repo.local\n";
    assert_eq!(outcome.says("CARGO_HOME").stdout, expected);

    for arguments in [
        &["exec", "--dry-run", "--json", "--", "true"][..],
        &["config", "explain", "--json"],
    ] {
        let shown = Outcome::of(world.scc_command(arguments).env("TOKEN", "s3cret")).exits(0);
        assert!(!shown.to_string().contains("s3cret"), "{shown}");
    }
    world.remove_kept_volumes();
}
