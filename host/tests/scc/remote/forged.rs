//! The host's end of a push, spoken to directly, as by a sandbox with no helper and no guard.

use std::os::unix::net::UnixStream;

use scc::audit::{AuditLog, Trail};
use scc::remote::Session;
use scc_config::LoadOptions;
use scc_protocol::session::git_remote::wire::{
    self, Answer, Direction, ObjectFormat, Proposal, PushStep, Refs, Request,
};

use super::server::Server;
use super::tracker::paths;
use crate::support::World;

struct Host {
    trail: Trail,
    server: Server,
    world: World,
}

impl Host {
    /// The remote's `work` is one commit ahead of ours, and our `work` has a commit of its own.
    fn diverged() -> Self {
        let world = World::new();
        let server = Server::start(&world);
        server.advance(&world, "work", "theirs");
        world.sh(&format!(
            "git remote add origin {}; git config core.sshCommand 'ssh -F {}/ssh_config'
             git fetch -q; git commit -q --allow-empty -m ours",
            server.ssh(),
            server.root.display(),
        ));
        Self {
            trail: Trail::start(AuditLog::new(&paths(&world)), "test", &world.workspace),
            server,
            world,
        }
    }

    /// Proposes one update with these commits as proof, and returns why it failed.
    fn refusal(&self, url: &str, name: &str, new: &str, proof: &[String]) -> String {
        let paths = paths(&self.world);
        let workspace = &self.world.workspace;
        let config = scc::settings::load(&paths, workspace, &LoadOptions::default()).unwrap();
        let session = Session::begin(&paths, workspace).unwrap();
        let service = session.service(&config, "test", &self.trail);
        let (ours, theirs) = UnixStream::pair().unwrap();
        std::thread::spawn(move || service.serve(&theirs));

        let remote = "origin".to_owned();
        let url = url.to_owned();
        wire::send(
            &ours,
            &Request {
                direction: Direction::Push,
                remote,
                url,
                object_format: ObjectFormat::Sha1,
            },
        )
        .unwrap();
        if let Err(why) = wire::receive::<Answer<Refs>>(&ours).unwrap() {
            return why;
        }
        let updates = [(name.to_owned(), Some(new.trim().to_owned()))].into();
        wire::send(
            &ours,
            &Proposal {
                updates,
                ..Proposal::default()
            },
        )
        .unwrap();
        for commit in proof.iter().map(String::as_bytes).chain([&[][..]]) {
            // A host that has seen enough stops reading.
            let _ = wire::send_frame(&ours, commit);
        }
        match wire::receive::<Answer<PushStep>>(&ours).unwrap() {
            Ok(PushStep::Done { mut outcomes, .. }) => outcomes.remove(name).unwrap().unwrap_err(),
            Ok(step) => panic!("the host went ahead with {step:?}"),
            Err(why) => why,
        }
    }
}

#[test]
fn the_host_believes_nothing_that_a_sandbox_says() {
    let host = Host::diverged();
    let world = &host.world;
    let url = host.server.ssh();
    let before = host.server.refs(world);
    let ours = world.sh("git rev-parse work");
    let theirs = world.sh("git rev-parse origin/work");
    let honest = world.sh("git cat-file commit work");
    let grafted = honest.replacen(
        "\nparent ",
        &format!("\nparent {}\nparent ", theirs.trim()),
        1,
    );

    for proof in [vec![], vec![honest.clone()], vec![grafted, honest]] {
        assert!(
            host.refusal(&url, "refs/heads/work", &ours, &proof)
                .contains("not a fast-forward")
        );
    }
    for id in ["0".repeat(40).as_str(), "", "--delete", "HEAD"] {
        assert!(
            host.refusal(&url, "refs/heads/work", id, &[])
                .contains("malformed"),
            "{id}"
        );
    }
    for name in [
        "work",
        "refs/heads/*",
        "refs/heads/x:refs/heads/trunk",
        "refs/notes/commits",
    ] {
        assert!(
            host.refusal(&url, name, &ours, &[])
                .contains("only branches"),
            "{name}"
        );
    }
    let other = host.server.https("", "other.git");
    assert!(
        host.refusal(&other, "refs/heads/new", &ours, &[])
            .contains("did not configure")
    );
    assert_eq!(host.server.refs(world), before);
    host.trail.finish();
    assert_eq!(crate::dev::events(world, "remote.push.denied").len(), 8);
}
