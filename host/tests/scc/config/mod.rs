//! Governance: what the files mean, how they arrive, and that nothing loosens them.

mod bad_input;
mod commands;
mod examples;
mod exceptions;
mod federation;
mod fetching;
mod in_sandbox;
mod layers;
mod marketplaces;
mod properties;
mod site;
mod trust;

use std::process::Stdio;

use jiff::{SignedDuration, Timestamp};
use rexpect::session::{PtySession, spawn_command};
use scc_base::store::Paths;
use serde_json::{Value, json};

use crate::support::World;

/// An organisation's file: these keys under a header.
fn org(keys: Value) -> Value {
    let mut file =
        json!({ "schema_version": "1.0.0", "organization": { "name": "Acme", "id": "acme" } });
    file.as_object_mut()
        .unwrap()
        .extend(keys.as_object().unwrap().clone());
    file
}

impl World {
    /// A developer in the team `dev` of an organisation whose file is `../org.json`.
    fn in_org(keys: Value) -> Self {
        let world = Self::new();
        let mut file = org(keys);
        if file["profiles"]["dev"].is_null() {
            file["profiles"]["dev"] = json!({});
        }
        world.write("../org.json", format!("{file:#}"));
        world
            .scc(&["setup", "--org", "../org.json", "--team", "dev"])
            .exits(0);
        world
    }

    #[track_caller]
    fn explained(&self) -> Value {
        self.scc(&["config", "explain", "--json"]).exits(0).json()["data"].take()
    }

    #[track_caller]
    fn effective(&self) -> Value {
        self.explained()["effective"].take()
    }

    fn on_terminal(&self, args: &[&str]) -> PtySession {
        let mut command = self.scc_command(args);
        command.stdin(Stdio::inherit());
        spawn_command(command, Some(120_000)).unwrap()
    }

    /// For calling the library on this world's settings.
    fn own_paths(&self) -> Paths {
        let home = self.home.clone();
        Paths {
            config: home.join(".config/scc"),
            cache: home.join("cache"),
            state: home.join("state"),
            home,
        }
    }

    fn approve(&self) {
        self.scc(&["trust", "--yes"]).exits(0);
    }

    fn configure(&self, key: &str, value: &str) {
        self.scc(&["config", "set", key, value]).exits(0);
    }

    /// Makes the cached copies that the glob selects look this old, and expired.
    fn age_cache(&self, meta_files: &str, hours: i64) {
        let then = Timestamp::now() - SignedDuration::from_hours(hours);
        for path in self.sh(&format!("ls ~/.cache/scc/{meta_files}")).lines() {
            let mut file: Value = serde_json::from_str(&self.read(path)).unwrap();
            for entry in file
                .as_object_mut()
                .unwrap()
                .values_mut()
                .filter(|entry| entry.is_object())
            {
                (entry["fetched_at"], entry["expires_at"]) = (json!(then), json!(then));
            }
            self.write(path, file.to_string());
        }
    }

    fn audit_trail(&self) -> String {
        self.read(self.home.join(".config/scc/audit/launch-events.jsonl"))
    }
}

/// One field of each element of a list.
fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].as_str().unwrap())
        .collect()
}
