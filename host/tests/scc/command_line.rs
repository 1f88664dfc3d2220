//! What holds for every subcommand.

use crate::support::{Outcome, World};

#[test]
fn a_usage_error_is_an_envelope_under_json() {
    let envelope = World::new().scc(&["completion", "cmd.exe", "--json"]).exits(2).json();
    assert_eq!(envelope["apiVersion"], "scc.cli/v1");
    assert_eq!(envelope["kind"], "Error");
    assert_eq!(envelope["status"]["ok"], false);
    assert!(envelope["data"]["user_message"].as_str().unwrap().contains("cmd.exe"));
}

#[test]
fn bash_loads_the_completions() {
    let world = World::new();
    world.write("scc.bash", world.scc(&["completion", "bash"]).exits(0).stdout);
    world.sh(". ./scc.bash; complete -p scc > registered");
    assert!(world.read("registered").contains("_scc"));
}

#[test]
fn help_describes_each_subcommand() {
    let world = World::new();
    world.scc(&["--help"]).exits(0).says("Stop running sandboxes");
    world.scc(&["config", "--help"]).exits(0).says("Show where scc keeps its files");
}

#[test]
fn the_version_flag_is_a_small_v() {
    let world = World::new();
    Outcome::of(world.scc_command(&["-v"]).current_dir(&world.root)).exits(0).says(env!("CARGO_PKG_VERSION"));
}
