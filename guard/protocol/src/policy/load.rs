//! Finds the policy in force, and fails closed.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::Policy;

/// Holds the real tools behind the shims. It exists only in the read-only image of a sandbox, where
/// the agent can neither create nor remove it.
pub const SANDBOX_DIRECTORY: &str = "/usr/libexec/scc";
pub const SANDBOX_POLICY: &str = "/etc/scc/policy.json";
pub const PATH_VARIABLE: &str = "SCC_POLICY_PATH";

const SIZE_LIMIT: u64 = 4 << 20;

#[derive(Clone, Debug)]
pub struct Loaded {
    pub policy: Policy,
    /// The file that was named, whether or not it could be used.
    pub path: Option<PathBuf>,
    /// Why the built-in policy stands in for that file.
    pub problem: Option<String>,
    pub in_sandbox: bool,
}

pub fn in_sandbox() -> bool {
    Path::new(SANDBOX_DIRECTORY).exists()
}

/// In a sandbox only the mounted policy counts. Elsewhere `flag` comes first, then the variable.
pub fn load(flag: Option<&Path>) -> Loaded {
    let in_sandbox = in_sandbox();
    let from_variable = || {
        std::env::var_os(PATH_VARIABLE)
            .filter(|path| !path.is_empty())
            .map(PathBuf::from)
    };
    let path = if in_sandbox {
        Some(SANDBOX_POLICY.into())
    } else {
        flag.map(Path::to_owned).or_else(from_variable)
    };
    let (policy, problem) = match path.as_deref().map(read) {
        Some(Ok(policy)) => (policy, None),
        Some(Err(problem)) => (Policy::default(), Some(problem)),
        None => (Policy::default(), None),
    };
    Loaded {
        policy,
        path,
        problem,
        in_sandbox,
    }
}

pub fn read(path: &Path) -> Result<Policy, String> {
    let content = || -> io::Result<Vec<u8>> {
        let mut content = Vec::with_capacity(4096);
        File::open(path)?
            .take(SIZE_LIMIT + 1)
            .read_to_end(&mut content)?;
        Ok(content)
    };
    let json = content().map_err(|error| error.to_string());
    let policy = json.and_then(|json| require_size(&json).and_then(|()| Policy::from_json(&json)));
    policy.map_err(|cause| format!("cannot use the policy `{}`: {cause}", path.display()))
}

pub(super) fn require_size(json: &[u8]) -> Result<(), String> {
    if json.len() as u64 > SIZE_LIMIT {
        Err(format!("it is larger than {} MiB", SIZE_LIMIT >> 20))
    } else {
        Ok(())
    }
}
