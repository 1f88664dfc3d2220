//! The question at a first launch, and the first install that finds the hosts.

use std::process::Stdio;

use rexpect::session::PtySession;
use scc_config::Provider;
use serde_json::{Value, json};

use super::Company;
use crate::support::{AgentWorld, Outcome, Uplink, World, base_image, require_engine};

const PIP_PROJECT: [(&str, &str); 2] = [
    (
        "requirements.txt",
        "--index-url https://registry.test/simple\ngreeting\n",
    ),
    (".python-version", "3.12"),
];

fn hosts(world: &World) -> Value {
    world.scc(&["config", "explain", "--json"]).exits(0).json()["data"]["effective"]["allowed_hosts"].take()
}

fn init(world: &World, company: &Company) -> Outcome {
    Outcome::of(company.connect(world, &mut world.scc_command(&["init", "--yes", "--force"])))
        .exits(0)
}

fn on_terminal(world: &AgentWorld) -> PtySession {
    let mut scc = world.headless(&[], "go");
    scc.stdin(Stdio::inherit());
    rexpect::session::spawn_command(scc, Some(600_000)).unwrap()
}

#[test]
fn one_yes_sets_a_project_up_and_a_no_is_remembered() {
    require_engine!();
    for answer in ["y", "n"] {
        let world = AgentWorld::new(Provider::Claude, json!([{ "shell": "node --version" }]));
        world.write(".nvmrc", "22");
        // The offer to leave a protected branch is no second question.
        world.sh("git switch -qc main");
        let mut terminal = on_terminal(&world);
        terminal.exp_string("node@22 (from .nvmrc)").unwrap();
        terminal.exp_string("Set it up so?").unwrap();
        terminal.send_line(&format!("{answer}\r")).unwrap();
        terminal.exp_eof().unwrap();
        assert_eq!(
            world.tool_results().concat().contains("v22."),
            answer == "y"
        );
        assert_eq!(world.workspace.join(".scc.yaml").exists(), answer == "y");
        world.sh("git switch -q work");
        assert!(!on_terminal(&world).exp_eof().unwrap().contains("Set it up"));
        world.remove_kept_volumes();
    }
}

#[test]
fn the_file_of_a_fresh_clone_is_offered_for_approval() {
    require_engine!();
    let world = AgentWorld::new(
        Provider::Claude,
        json!([{ "shell": "uv --version && echo works-$?" }]),
    );
    world.write(".scc.yaml", "environment: {toolchains: [uv]}\n");
    let mut terminal = on_terminal(&world);
    terminal.exp_string("environment.toolchains: uv").unwrap();
    terminal.exp_string("Approve it?").unwrap();
    terminal.send_line("y\r").unwrap();
    terminal.exp_eof().unwrap();
    assert!(
        world.tool_results().concat().contains("works-0"),
        "{:?}",
        world.tool_results()
    );
    world.remove_kept_volumes();
}

#[test]
fn a_download_host_is_learnt_as_far_as_policy_permits() {
    require_engine!();
    let world = World::with_files(&PIP_PROJECT);
    let company = Company::new(&world);
    init(&world, &company).says("files.test (from the first install)");
    assert_eq!(hosts(&world), json!(["files.test", "registry.test"]));

    world.govern(json!({ "security": { "addable_hosts": ["registry.test"] } }));
    init(&world, &company).says("`files.test`, which policy does not let a project add");
    assert_eq!(hosts(&world), json!(["registry.test"]));
}

#[test]
fn a_registry_on_the_companys_own_network_gets_its_port() {
    require_engine!();
    let world = World::with_files(&PIP_PROJECT);
    let company = Company::on(Uplink::new(), &world);
    init(&world, &company);
    let mut scc = world.scc_command(&["exec", "--", "python", "-c", "import greeting"]);
    Outcome::of(company.connect(&world, &mut scc)).exits(0);
    world.remove_kept_volumes();
}

#[test]
fn a_first_install_sees_only_manifests_and_gains_no_private_host_by_failing() {
    require_engine!();
    let gemfile = "require 'net/http'\n\
        %w[http://registry.test https://files.test:3128].each { |it| Net::HTTP.get(URI(it)) rescue nil }\n\
        $stderr.puts \"sees #{Dir.glob('**/*', File::FNM_DOTMATCH).sort.join(' ')} and #{(ENV['ANTHROPIC_API_KEY'] || ENV['TOKEN']).inspect}\"\n\
        exit! 1";
    let world = World::with_files(&[
        ("Gemfile", gemfile),
        ("app.rb", ""),
        (".env", ""),
        (".npmrc", "masked"),
    ]);
    world.sh("ln -s app.rb Gemfile.lock");
    world
        .scc(&[
            "config",
            "set",
            "defaults.environment.masked_paths",
            r#"[".npmrc"]"#,
        ])
        .exits(0);
    world
        .scc(&[
            "config",
            "set",
            "defaults.environment.variables",
            r#"["TOKEN"]"#,
        ])
        .exits(0);
    let company = Company::on(Uplink::new(), &world);
    let mut scc = world.scc_command(&["init", "--yes"]);
    scc.env("TOKEN", "secret");
    let outcome = Outcome::of(
        company
            .connect(&world, &mut scc)
            .env("ANTHROPIC_API_KEY", "sk-secret"),
    )
    .exits(0);
    outcome
        .says("sees . .bundle .bundle/config Gemfile and nil")
        .says("run `scc network allow registry.test:80`");
    assert_eq!(hosts(&world), json!(["registry.test"]));
}

#[test]
fn init_approves_no_shared_exception_and_lifts_no_restriction_unasked() {
    let world = World::with_files(&[(
        ".scc/exceptions.json",
        r#"{"schema_version": 1, "exceptions": []}"#,
    )]);
    world.scc(&["init", "--yes"]).exits(0);
    world
        .scc(&["trust", "--dry-run"])
        .exits(0)
        .says("exceptions.json");

    world.trusting(json!({ "environment": { "masked_paths": [".env"] } }));
    world.sh("rm .scc.yaml");
    world
        .scc(&["init", "--yes"])
        .exits(6)
        .says("environment.masked_paths");
    world
        .scc(&["init", "--yes", "--force"])
        .exits(0)
        .says("no longer hold");
}

#[test]
fn a_dev_container_gets_the_toolchains_that_its_image_lacks_and_the_hosts_of_its_commands() {
    require_engine!();
    let command =
        "pip install --index-url https://registry.test/simple greeting && pre-commit install";
    let devcontainer = json!({ "image": base_image(), "postCreateCommand": command, "remoteEnv": { "K": "${localEnv:K}" } });
    let world = World::with_files(&[
        ("pyproject.toml", ""),
        ("web/package.json", r#"{"engines": {"node": "22"}}"#),
    ]);
    world.write("web/.npmrc", "registry=https://registry.test/npm/");
    world.write(".devcontainer.json", devcontainer.to_string());
    let company = Company::new(&world);
    init(&world, &company)
        .says("environment.variables: K")
        .says("install them on the host");
    let file = world.read(".scc.yaml");
    assert!(
        file.contains("node@22") && !file.contains("python@"),
        "{file}"
    );

    let mut scc = world.scc_command(&[
        "exec",
        "--",
        "bash",
        "-ec",
        "python -c 'import greeting'; node --version",
    ]);
    Outcome::of(company.connect(&world, &mut scc)).exits(0);
    world.remove_kept_volumes();
}
