//! One login, by each agent's real login command, against mock servers under the providers' names.

use std::process::Command;

use scc::login::{Login, LoginState};
use scc_config::Provider;
use serde_json::{Value, json};

use crate::support::{
    AgentWorld, LoopbackServer, Outcome, Screen, Server, Uplink, World, for_both_agents,
    require_engine,
};

for_both_agents!(one_login_survives_two_sandboxes_renewing_it);

const LOGIN_SERVER: &str = include_str!("login_server.py");
const HOSTS: [&str; 4] = [
    "platform.claude.com",
    "api.anthropic.com",
    "auth.openai.com",
    "chatgpt.com",
];

/// Serves [`HOSTS`] on the uplink, with an authority that is added to `../tls/trusted.pem`.
fn serve_providers(world: &AgentWorld) -> Server {
    let names = HOSTS.map(|host| format!("DNS:{host}")).join(",");
    world.sh(&format!(
        r#"mkdir ../tls; cd ../tls
        new="openssl req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        $new -subj /CN=authority -keyout ca.key -out ca.pem
        $new -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName={names} -addext basicConstraints=CA:FALSE
        cat ca.pem "${{SSL_CERT_FILE:-/dev/null}}" >trusted.pem"#
    ));
    let mount = format!("--volume={}/tls:/tls:ro", world.root.display());
    world.uplink.server(
        &HOSTS,
        443,
        &[&mount],
        &["python3", "-c", LOGIN_SERVER, "/tls"],
    )
}

/// Moves the stored access token's end into the past, in both agents' formats.
fn expire(world: &World, provider: Provider) {
    let path = world
        .scc_paths()
        .state
        .join(format!("logins/{provider}.json"));
    let mut stored: Value = serde_json::from_str(&world.read(&path)).unwrap();
    let credentials = &mut stored["data"]["credentials"];
    match provider {
        Provider::Claude => credentials["claudeAiOauth"]["expiresAt"] = 1000.into(),
        Provider::Codex => {
            credentials["tokens"]["access_token"] = "e30.eyJleHAiOjF9.access-1".into()
        }
    }
    scc_base::store::write_atomically(&path, stored.to_string().as_bytes()).unwrap();
}

fn one_login_survives_two_sandboxes_renewing_it(provider: Provider) {
    let wait = "for _ in $(seq 250); do grep -rq access-1 /tmp/scc-login || break; sleep 0.1; done; \
        cat /tmp/scc-login/* /tmp/scc-login/.c*; env";
    // Codex reads its credentials again once the old token is refused.
    let refusal = (provider == Provider::Codex).then(|| json!({ "fail": 401 }));
    let steps: Vec<Value> = [json!({ "shell": wait })]
        .into_iter()
        .chain(refusal)
        .collect();
    let world = AgentWorld::around(
        World::new(),
        Uplink::public(),
        provider,
        json!({ "turn-a": steps, "turn-b": steps }),
    );
    let _providers = serve_providers(&world);
    let renewals = LoopbackServer::start(LOGIN_SERVER, &[]);
    let without_key = |mut scc: Command| {
        scc.env_remove("ANTHROPIC_API_KEY")
            .env_remove("OPENAI_API_KEY");
        scc.env("SSL_CERT_FILE", world.root.join("tls/trusted.pem"))
            .env("SCC_TOKEN_URL", renewals.url());
        scc
    };

    let screen = Screen::run(&without_key(world.connected(&["login", provider.id()])));
    if provider == Provider::Claude {
        screen.shows("Paste code").press(&["code#state", "Enter"]);
    }
    screen.shows("will use this login").exits(0);

    world.sh("git init -q ../other");
    std::thread::scope(|scope| {
        for (workspace, prompt) in [(".", "turn-a"), ("../other", "turn-b")] {
            let mut scc = without_key(world.headless(&[workspace], prompt));
            scope.spawn(move || Outcome::of(&mut scc).exits(0));
        }
        for prompt in ["turn-a", "turn-b"] {
            assert!(
                world.model.request_with(prompt).headers["authorization"]
                    .to_string()
                    .contains("access-1")
            );
        }
        expire(&world, provider);
    });

    assert_eq!(
        renewals.output().lines().skip(1).collect::<Vec<_>>(),
        ["renewed"]
    );
    for prompt in ["turn-a", "turn-b"] {
        let last = world.model.request_with(prompt);
        assert!(
            last.headers["authorization"]
                .to_string()
                .contains("access-2"),
            "{}",
            last.headers
        );
        let seen = &last.tool_results()[0];
        assert!(
            seen.contains("access-2") && !seen.contains("access-1") && !seen.contains("refresh-"),
            "{seen}"
        );
    }
    let stored = world.sh("find ~/.local/state/scc/logins -name '*.json' -perm 600 -exec cat {} +");
    assert!(stored.contains("refresh-2"), "{stored}");
}

#[test]
fn codex_logs_in_with_a_piped_key() {
    require_engine!();
    let world = AgentWorld::new(Provider::Codex, json!([]));
    world.write("../key", "sk-piped-key");
    let mut login = world.connected(&["login", "codex", "--", "--with-api-key"]);
    Outcome::of(login.stdin(std::fs::File::open(world.root.join("key")).unwrap())).exits(0);

    Outcome::of(world.headless(&[], "Hello").env_remove("OPENAI_API_KEY")).exits(0);
    assert_eq!(
        world.model.requests()[0].headers["authorization"],
        "Bearer sk-piped-key"
    );
}

#[test]
fn the_hosts_own_login_is_not_used_and_logout_forgets_sccs() {
    let world = World::new();
    let credentials =
        json!({ "claudeAiOauth": { "accessToken": "a", "refreshToken": "r" } }).to_string();
    world.write(world.home.join(".claude/.credentials.json"), &credentials);
    let mut start = world.scc_command(&["start"]);
    start.env(
        "DOCKER_HOST",
        format!("unix://{}/no-engine.sock", world.root.display()),
    );
    Outcome::of(&mut start).says("run `scc login claude`");

    let login = Login::of(&world.scc_paths(), Provider::Claude);
    login.save(credentials.as_bytes()).unwrap();
    assert!(login.save(b"").is_err());
    assert_eq!(login.state().unwrap(), LoginState::Account);
    world.scc(&["logout", "claude"]).exits(0);
    assert_eq!(login.state().unwrap(), LoginState::None);
}

#[test]
fn an_outage_keeps_a_login_and_a_refusal_ends_it() {
    let world = World::new();
    let login = Login::of(&world.scc_paths(), Provider::Codex);
    let save = |issuer: &str| {
        let tokens = json!({
            "access_token": "e30.eyJleHAiOjF9.old", "refresh_token": "spent", "oauth_provenance": { "issuer": issuer },
        });
        login
            .save(json!({ "tokens": tokens }).to_string().as_bytes())
            .unwrap();
    };
    let closes_at_once = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    save(&format!("http://{}", closes_at_once.local_addr().unwrap()));
    std::thread::spawn(move || drop(closes_at_once.accept()));
    assert!(login.renew_if_due().is_err());
    assert_eq!(login.state().unwrap(), LoginState::Account);

    let server = LoopbackServer::start(LOGIN_SERVER, &[]);
    save(&server.url());
    assert_eq!(
        login.renew_if_due().unwrap_err().hints,
        ["run `scc login codex`"]
    );
    login.renew_if_due().unwrap();
    assert_eq!(server.output().matches("refused").count(), 1);
    world.scc(&["provider", "show"]).says("login has ended");
}
