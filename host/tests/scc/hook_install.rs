//! `scc guard install` and `uninstall`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Outcome, World};

const OWN_SETTINGS: &str = r#"{
  "theme": "dark",
  "hooks": {
    "PreToolUse": [
      {
        "matcher": "Bash",
        "hooks": [
          {
            "type": "command",
            "command": "my-linter"
          }
        ]
      }
    ]
  },
  "env": {}
}
"#;

fn run_installed_hook(world: &World, settings: &str, command: &str) -> Outcome {
    let settings: Value = serde_json::from_str(&world.read(world.home.join(settings))).unwrap();
    let hook = &settings["hooks"]["PreToolUse"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()["hooks"][0];
    assert_eq!(hook["onFailure"], "block");
    let event = json!({"tool_name": "Bash", "tool_input": {"command": command}}).to_string();
    let script = format!("printf %s \"$0\" | {}", hook["command"].as_str().unwrap());
    Outcome::of(world.command("sh").args(["-c", &script, &event]))
}

#[test]
fn the_hook_comes_and_goes_and_the_users_settings_stay() {
    let world = World::new();
    let dotfile = world.home.join("dotfiles/claude.json");
    let settings = world.home.join(".claude/settings.json");
    world.write(&dotfile, OWN_SETTINGS);
    fs::set_permissions(&dotfile, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(world.home.join(".claude"))
        .and_then(|()| symlink(&dotfile, &settings))
        .unwrap();

    world
        .scc(&["guard", "install"])
        .exits(0)
        .says("claude: added");
    world.scc(&["guard", "install"]).exits(0).says("already");
    run_installed_hook(&world, ".claude/settings.json", "git status").exits(0);
    run_installed_hook(&world, ".claude/settings.json", "git reset --hard")
        .exits(2)
        .says("BLOCKED");
    assert!(world.read(&dotfile).contains("my-linter") && !world.home.join(".codex").exists());

    world
        .scc(&["guard", "uninstall"])
        .exits(0)
        .says("claude: removed");
    assert_eq!(world.read(&dotfile), OWN_SETTINGS);
    assert!(
        settings.is_symlink()
            && fs::metadata(&dotfile).unwrap().permissions().mode() & 0o777 == 0o640
    );
}

#[test]
fn the_hook_follows_the_users_policy() {
    let world = World::new();
    world.write(
        world.home.join(".config/scc/config.json"),
        json!({"security": {"safety_net": {"action": "warn"}}}).to_string(),
    );
    world
        .scc(&["guard", "install", "--provider=codex"])
        .exits(0)
        .says("until you trust it");
    run_installed_hook(&world, ".codex/hooks.json", "git reset --hard")
        .exits(0)
        .says("WARNING");
}

#[test]
fn one_malformed_file_leaves_all_untouched() {
    let world = World::new();
    world.write(world.home.join(".claude/settings.json"), OWN_SETTINGS);
    for malformed in ["{", "[]", r#"{"hooks": {"PreToolUse": "x"}}"#] {
        world.write(world.home.join(".codex/hooks.json"), malformed);
        world
            .scc(&["guard", "install"])
            .exits(3)
            .says("nothing was changed");
        assert_eq!(world.read(world.home.join(".codex/hooks.json")), malformed);
    }
    assert_eq!(
        world.read(world.home.join(".claude/settings.json")),
        OWN_SETTINGS
    );
}
