//! The one `PATH` of every process and every kind of shell in a sandbox.

use serde::Serialize;

/// It holds the shims. See `images/sandbox/prepare.sh`.
const FIRST: &str = "/opt/scc/bin";
/// What the engine uses for an image that sets none.
const ENGINE_DEFAULT: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The directories around those of the image's own `PATH`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SearchPath {
    /// The agent's directory, which comes before any that a project adds.
    pub agent: Option<String>,
    pub before: Vec<String>,
    pub after: Vec<String>,
}

impl SearchPath {
    /// Debian's `/etc/profile` replaces `PATH`, so a login shell restores it from `SCC_PATH`.
    pub(super) fn variables(&self, of_image: Option<&str>) -> [(String, String); 2] {
        // No quoting exists for a directory with a colon in its name.
        let usable = |directories: &[String]| {
            directories
                .iter()
                .filter(|it| !it.contains(':'))
                .cloned()
                .collect()
        };
        let image = vec![of_image.unwrap_or(ENGINE_DEFAULT).to_owned()];
        let path = [
            vec![FIRST.to_owned()],
            Vec::from_iter(self.agent.clone()),
            usable(&self.before),
            image,
            usable(&self.after),
        ]
        .concat()
        .join(":");
        ["PATH", "SCC_PATH"].map(|name| (name.to_owned(), path.clone()))
    }
}
