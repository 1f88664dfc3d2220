//! What is dropped, and what never is.

use scc_checkpoints::{Timeline, create, prune};

use super::*;

const NOISE: &str = "head -c 200000 /dev/urandom > noise";

/// Makes checkpoints look as if they had been taken and used `hours` ago.
fn backdate(world: &World, ids: std::ops::RangeInclusive<u64>, hours: i64) {
    let time = jiff::Timestamp::now() - SignedDuration::from_hours(hours);
    for id in ids {
        let refs = store_of(world).join("refs/checkpoints");
        world.sh(&format!(
            "cd '{}'/*; old=$(echo {id}-*); mv $old {id}-{}-${{old#*-*-}}",
            refs.display(),
            time.as_second()
        ));
    }
    let file = paths(world)
        .workspace_state(&world.workspace)
        .join("checkpoints/history.json");
    let mut history: Value = serde_json::from_str(&world.read(&file)).unwrap();
    history["data"]["sessions"][0]["began"] = time.to_string().into();
    world.write(file, history.to_string());
}

/// Three sessions, each with a start and an exit of its own: checkpoints 1 to 6.
fn world_with_history() -> World {
    let world = World::new();
    for _ in 0..3 {
        world.sh(NOISE);
        session(&world, NOISE);
    }
    world
}

#[test]
fn size_drops_neither_a_starting_point_nor_the_last_day() {
    let world = world_with_history();
    let ids = checkpoint_ids(&world);
    backdate(&world, 1..=ids[2], 48);
    let timeline = Timeline::open(&paths(&world), &world.workspace).unwrap();
    let is_spared = |checkpoint: &scc_checkpoints::Checkpoint| {
        checkpoint.reason.is_starting_point() || checkpoint.id > ids[2]
    };
    let spared: Vec<u64> = timeline
        .list()
        .unwrap()
        .into_iter()
        .rev()
        .filter(is_spared)
        .map(|kept| kept.id)
        .collect();

    let pruned = prune(
        &timeline,
        Limits {
            store_size: 1,
            ..LIMITS
        },
    )
    .unwrap();
    assert_eq!(checkpoint_ids(&world), spared);
    assert!(pruned.freed_bytes > 300_000, "{pruned:?}");
    assert_store_is_sound(&world);
}

#[test]
fn age_drops_all_but_the_newest() {
    let world = world_with_history();
    backdate(&world, 1..=1, 1000);
    session(&world, "true");
    let ids = checkpoint_ids(&world);
    assert_eq!(ids.last(), Some(&2));

    world
        .scc(&["checkpoint", "prune"])
        .exits(0)
        .says("Dropped 0");
    world
        .scc(&["checkpoint", "prune", "--older-than", "soon"])
        .exits(2);
    world
        .scc(&["checkpoint", "prune", "--all", "--older-than", "0s"])
        .exits(0);
    assert_eq!(checkpoint_ids(&world), ids[..1]);
    assert_store_is_sound(&world);
}

#[test]
fn a_full_store_pauses_the_session_until_there_is_room() {
    let world = World::new();
    let limits = Limits {
        store_size: 150_000,
        ..LIMITS
    };
    let session = Session::start(&world, &world.workspace, limits).unwrap();
    world.sh(NOISE);
    let Notice::Pause(why) = session.next_notice() else {
        panic!("no pause")
    };
    assert!(why.hints[0].contains("scc checkpoint prune"), "{why}");
    assert!(Session::start(&world, &world.workspace, limits).is_err());

    world.sh("rm noise");
    world.scc(&["checkpoint", "create"]).exits(0);
    world
        .scc(&["checkpoint", "prune", "--older-than", "0s"])
        .exits(0);
    assert!(matches!(session.next_notice(), Notice::Resume));
    assert_eq!(
        checkpoint_ids(&world).last(),
        Some(&1),
        "a running session keeps its start"
    );
    session.end();
}

#[test]
fn the_store_grows_only_by_what_changed() {
    let world = World::new();
    world.sh("head -c 3000000 /dev/urandom > large; mkdir many; head -c 100000 /dev/urandom | split -b 1000 - many/");
    let size = || {
        create(&paths(&world), &world.workspace, LIMITS, None).unwrap();
        Timeline::open(&paths(&world), &world.workspace)
            .unwrap()
            .store_size()
            .unwrap()
    };
    let first = size();
    world.sh("mv many moved; cp large copy; echo edit >> README.md");
    let second = size();
    world.sh("echo more >> large");
    assert!(
        second - first < 4_000 && size() - second < 300_000,
        "{first}, {second}, {}",
        size()
    );
}
