//! Finds a restriction that stands where a file's unknown keys are passed over.

use serde_json::Value;

/// The keys that restrict, by the key that they belong under.
const RESTRICTING_KEYS: [(&str, &str); 10] = [
    (
        "",
        "allowed_providers blocked_hosts carry_in network_policy remotes safety_net",
    ),
    (
        "safety_net",
        "action rules custom_rules protected_branches lease_branches refuse_network_tools accept_shims_alone \
         log_every_command allow_once",
    ),
    ("session", "timeout_hours"),
    ("sandbox", "memory_mb max_processes"),
    ("environment", "masked_paths package_caches"),
    (
        "remotes",
        "access allow_force_push allow_delete allow_tags allow_protected_branches",
    ),
    ("carry_in", "project_hooks"),
    (
        "security",
        "blocked_plugins blocked_mcp_servers addable_hosts allow_stdio_mcp allowed_stdio_prefixes allow_standalone \
         allow_no_container allow_local_exceptions",
    ),
    (
        "security.environment",
        "allowed_images allow_dockerfile allowed_packages allowed_toolchains allowed_variables blocked_variables \
         allow_ports",
    ),
    (
        "defaults",
        "disabled_plugins allowed_plugins allowed_mcp_servers",
    ),
];

pub(super) struct Misplaced {
    /// As written, from the top of the file.
    pub path: Vec<String>,
    pub hint: String,
}

/// The first restricting key at or below the unknown key at `path`, whose value is `value`.
pub(super) fn find(path: &[String], value: &Value) -> Option<Misplaced> {
    // By convention such a key holds YAML anchors, which take effect where they are used.
    if path.first().is_some_and(|key| key.starts_with("x-")) {
        return None;
    }
    let below = |key: String, value| find(&[path, &[key]].concat(), value);
    let here = hint(path.last()?, path.len() == 1).map(|hint| Misplaced {
        path: path.to_vec(),
        hint,
    });
    here.or_else(|| match value {
        Value::Object(entries) => entries
            .iter()
            .find_map(|(key, value)| below(key.clone(), value)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| below(index.to_string(), item)),
        _ => None,
    })
}

/// Where the key belongs, if it restricts. It may be a whole path, as in `session.timeout_hours`.
fn hint(written: &str, is_at_top: bool) -> Option<String> {
    let letters = |key: &str| key.replace(['_', '-'], "").to_ascii_lowercase();
    written.rsplit('.').find_map(|part| {
        // Below the top, a single word such as `rules` can mean anything.
        let is_it = |key: &&str| letters(key) == letters(part) && (is_at_top || key.contains('_'));
        let listed =
            RESTRICTING_KEYS.iter().find_map(|(parent, keys)| Some((*parent, keys.split_whitespace().find(is_it)?)));
        let switch = || super::safety_net::SWITCHES.iter().copied().find(is_it).map(|key| ("safety_net", key));
        Some(match listed.or_else(switch)? {
            ("", key) => format!("write `{key}` at the top of `.scc.yaml`, or under `defaults` in a JSON file"),
            (parent @ ("security" | "security.environment" | "defaults"), key) => {
                format!("write `{key}` under `{parent}`, in the organisation's file or your own `config.json`")
            }
            (parent, key) => format!("write `{key}` under `{parent}`"),
        })
    })
}
