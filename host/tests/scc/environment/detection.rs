//! What `scc init` finds in a project's files.

use serde_json::{Value, json};

use crate::support::{Outcome, World};

fn proposal(files: &[(&str, &str)]) -> Value {
    let world = World::with_files(files);
    let proposal = world.scc(&["init", "--json"]).exits(0).json()["data"]["proposal"].take();
    world.scc(&["config", "validate"]).exits(0);
    proposal
}

fn column(list: &Value, key: &str) -> Vec<String> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn each_kind_of_file_gives_its_toolchains() {
    let cases: &[(&[(&str, &str)], &str)] = &[
        (&[(".nvmrc", "\u{feff}v20.11.1\r\n")], "node@20.11.1"),
        (
            &[
                (".nvmrc", "# ours\nlts/iron\n"),
                ("package.json", r#"{"engines": {"node": ">=18"}}"#),
            ],
            "node@20",
        ),
        (
            &[
                ("package.json", r#"{"engines": {"node": "^18 || ^20"}}"#),
                ("yarn.lock", "# yarn lockfile v1\n"),
            ],
            "node@20 yarn@1",
        ),
        (
            &[
                ("web/package.json", "{}"),
                ("web/pnpm-lock.yaml", "lockfileVersion: '6.0'\n"),
            ],
            "node@24 pnpm@8",
        ),
        (
            &[(
                "package.json",
                r#"{"packageManager": "yarn@4.5.0+sha512.ab"}"#,
            )],
            "node@24 yarn@4",
        ),
        (
            &[
                (
                    "pyproject.toml",
                    "[project]\nrequires-python = '>=3.9,<3.12'",
                ),
                ("uv.lock", ""),
            ],
            "python@3.11 uv",
        ),
        (
            &[
                (
                    "pyproject.toml",
                    "[tool.poetry.dependencies]\npython = '^3.10'",
                ),
                (".python-version", "3.10"),
            ],
            "python@3.10 poetry",
        ),
        (
            &[
                ("a/requirements.txt", "x"),
                ("b/requirements.txt", "x"),
                ("b/.python-version", "3.9"),
            ],
            "python@3.9",
        ),
        (
            &[
                ("rust-toolchain.toml", "[toolchain]\nchannel = '1.85.0'"),
                ("Cargo.toml", ""),
            ],
            "rust@1.85.0",
        ),
        (&[("rust-toolchain", "stable\n")], "rust"),
        (
            &[
                ("go.mod", "go 1.22.1\ntoolchain go1.23.4"),
                ("tools/go.mod", "go 1.24"),
            ],
            "go@1.24",
        ),
        (&[("go.mod", "go 1.16")], "go"),
        (
            &[(
                "pom.xml",
                "<maven.compiler.source>1.8</maven.compiler.source>",
            )],
            "java@17 maven@3",
        ),
        (
            &[("pom.xml", ""), ("core/pom.xml", "<source>1.5</source>")],
            "java@8 maven@3",
        ),
        (
            &[
                (
                    "build.gradle.kts",
                    "languageVersion = JavaLanguageVersion.of(21)",
                ),
                (
                    "gradle/wrapper/gradle-wrapper.properties",
                    r"distributionUrl=https\://gradle.test/gradle-8.10-bin.zip",
                ),
            ],
            "java@21 gradle@8",
        ),
        (&[("Gemfile", "ruby \">= 3.1\", \"< 3.4\"")], "ruby@3.3"),
        (
            &[(".ruby-version", "ruby-3.3.6"), ("Gemfile", "")],
            "ruby@3.3.6",
        ),
        (
            &[(
                ".tool-versions",
                "nodejs 22.9.0 # ci\ngolang 1.23.1\njava temurin-17.0.9+9\n",
            )],
            "node@22.9.0 go@1.23.1 java@17",
        ),
        (
            &[(
                "mise.toml",
                "[tools]\npython = ['3.12', '3.11']\n'aqua:astral-sh/uv' = { version = 'latest' }",
            )],
            "python@3.12 uv",
        ),
        (
            &[
                ("package.json", r#"{"engines": {"node": ">=22"}}"#),
                ("tools/old/.nvmrc", "16"),
            ],
            "node@24",
        ),
        (
            &[("Pipfile", "[requires]\npython_version = '3.11'")],
            "python@3.11 pipenv",
        ),
        (
            &[("build.gradle", "kotlin { jvmToolchain(11) }")],
            "java@17 gradle",
        ),
        (&[("CMakeLists.txt", ""), ("src/a.c", "")], "c cmake"),
        (
            &[(
                ".pre-commit-config.yaml",
                "default_language_version: {python: python3.11}\nrepos: [{repo: local, hooks: [{language: node}]}]",
            )],
            "pre-commit node@24 python@3.11",
        ),
        (
            &[
                ("examples/a/go.mod", ""),
                ("node_modules/a/Cargo.toml", ""),
                ("other/.git", ""),
                ("other/pom.xml", ""),
            ],
            "",
        ),
    ];
    for (files, expected) in cases {
        let mut found = column(&proposal(files)["toolchains"], "toolchain");
        let mut expected: Vec<&str> = expected.split_whitespace().collect();
        found.sort();
        expected.sort_unstable();
        assert_eq!(found, expected, "{files:?}");
    }
}

#[test]
fn each_project_of_a_monorepo_is_installed_once_and_odd_names_stay_text() {
    let found = proposal(&[
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("package-lock.json", "{}"),
        ("packages/a/package.json", r#"{"dependencies": {"b": "1"}}"#),
        (
            "api/pyproject.toml",
            "[project]\nname = 'api'\n[dependency-groups]\ntest = []",
        ),
        ("api/uv.lock", ""),
        ("api/plugin/pyproject.toml", "[project]\nname = 'plugin'"),
        ("it's: $(here)/Cargo.toml", "[workspace]"),
        ("it's: $(here)/member/Cargo.toml", ""),
    ]);
    let expected = [
        "cd api && uv sync --frozen --group test",
        "npm ci --no-audit",
        r"cd 'it'\''s: $(here)' && cargo fetch",
    ];
    assert_eq!(column(&found["setup"], "command"), expected);
    assert_eq!(
        found["private_directories"],
        json!(["api/.venv", "it's: $(here)/target", "node_modules"])
    );
}

#[test]
fn older_python_layouts_are_installed_by_the_roots_python() {
    let found = proposal(&[
        ("pyproject.toml", "[build-system]"),
        ("setup.cfg", "[metadata]"),
        ("requirements/base.txt", "django"),
        (".python-version", "3.12"),
        ("scripts/.python-version", "3.8"),
    ]);
    let expected = "python -m venv --clear .venv && .venv/bin/pip install -r requirements/base.txt -e '.[dev,test,testing,tests]'";
    assert_eq!(column(&found["setup"], "command"), [expected]);
    assert_eq!(
        column(&found["toolchains"], "toolchain"),
        ["python@3.12", "python@3.8"]
    );
}

#[test]
fn what_cannot_be_used_is_named() {
    let world = World::with_files(&[
        ("package.json", "{ not json"),
        (".tool-versions", "nodejs 22\nfrobnicator 1.0\n"),
        ("web/.nvmrc", "18"),
        ("requirements.txt", "a\n"),
        (".venv/tracked", ""),
    ]);
    world.sh("git add -A; mkfifo go.mod");
    world.write(
        world.home.join(".npmrc"),
        "registry=https://npm.company.test/\n//npm.company.test/:_authToken=hunter2",
    );
    let mut init = world.scc_command(&["init"]);
    let init = Outcome::of(init.env(
        "PIP_INDEX_URL",
        "https://me:hunter2@python.company.test/simple",
    ))
    .exits(0);
    assert!(!format!("{init}{}", world.read(".scc.yaml")).contains("hunter2"));
    assert!(!world.read(".scc.yaml").contains("private_directories"));
    init.says("`package.json` is left out")
        .says("`go.mod` is left out")
        .says("`frobnicator` of `.tool-versions` is left out")
        .says("`web/.nvmrc` asks for node 18")
        .says("`~/.npmrc` names npm.company.test")
        .says("`PIP_INDEX_URL` is left out");
}

#[test]
fn no_file_gets_a_route_to_a_machines_own_services_proposed() {
    let found = proposal(&[(
        ".npmrc",
        "a=http://169.254.169.254:8080/\nb=https://name.test:80/\nc=http://[::ffff:127.0.0.1]:81",
    )]);
    assert_eq!(found["hosts"], json!({ "name.test": ".npmrc" }));
}

#[test]
fn doctor_names_the_missing_toolchains_and_the_fix() {
    let world = World::with_files(&[("go.mod", "go 1.24"), (".nvmrc", "22")]);
    world
        .scc(&["doctor", "--quick"])
        .says("lacks node@22 (for .nvmrc), go@1.24 (for go.mod)")
        .says("scc init --yes");
    world.trusting(json!({ "environment": { "toolchains": ["node@22"] } }));
    world
        .scc(&["doctor", "--quick"])
        .says("have `go@1.24` in `environment.toolchains`");
}
