//! Where a path of the host leads, and whether a sandbox sees that file or may be given a copy of
//! it.

use std::fs;
use std::path::{Component, Path, PathBuf};

use scc_base::checkout::Checkout;
use scc_base::store::Paths;
use scc_base::workspace::is_within_reach;
use scc_sandbox::Mount;

/// The kernel's own limit.
const MAX_LINKS: usize = 40;

/// Each holds the file's canonical path.
#[derive(Debug)]
pub(super) enum Location {
    /// The same path leads to the same file in the sandbox.
    Shared { real: PathBuf },
    /// The sandbox has the file, but not a link on the way to it.
    SharedElsewhere { real: PathBuf },
    /// The sandbox has a directory of its own there, which may hold such a file.
    Private { real: PathBuf },
    /// Only the host has it, and no agent chose it.
    HostOnly { real: PathBuf },
}

impl Location {
    pub fn real(&self) -> &Path {
        let (Self::Shared { real }
        | Self::SharedElsewhere { real }
        | Self::Private { real }
        | Self::HostOnly { real }) = self;
        real
    }
}

pub(super) struct Reach<'a> {
    paths: &'a Paths,
    checkout: &'a Checkout,
    mounts: &'a [Mount],
}

/// The links that were followed to reach a file.
#[derive(Default)]
struct Traversal {
    links: usize,
    has_host_only_link: bool,
    /// A link that an agent could have aimed at any file of the host's.
    untrusted_link: Option<PathBuf>,
}

impl<'a> Reach<'a> {
    pub fn new(paths: &'a Paths, checkout: &'a Checkout, mounts: &'a [Mount]) -> Self {
        Self {
            paths,
            checkout,
            mounts,
        }
    }

    pub fn workspace(&self) -> &Path {
        &self.checkout.path
    }

    pub fn home(&self) -> &Path {
        &self.paths.home
    }

    /// Fails with the reason why the sandbox cannot have the file.
    pub fn locate(&self, path: &Path) -> Result<Location, String> {
        let mut traversal = Traversal::default();
        let real = self
            .follow(PathBuf::new(), path, &mut traversal)
            .ok_or("its links do not lead to a file")?;
        if self.is_masked(&real) {
            return Err(format!(
                "`{}` is masked; take it out of `environment.masked_paths`",
                real.display()
            ));
        }
        let is_private = self
            .mounts
            .iter()
            .any(|it| matches!(it, Mount::Kept { target } if real.starts_with(target)));
        Ok(match traversal {
            _ if is_private => Location::Private { real },
            Traversal {
                has_host_only_link: true,
                ..
            } if self.is_shared(&real) => Location::SharedElsewhere { real },
            _ if self.is_shared(&real) => Location::Shared { real },
            Traversal {
                untrusted_link: None,
                ..
            } => Location::HostOnly { real },
            Traversal {
                untrusted_link: Some(link),
                ..
            } => {
                return Err(format!(
                    "`{}` leads out of the workspace, and an agent can change that link; put the script itself there",
                    link.display()
                ));
            }
        })
    }

    /// Whether the sandbox has this canonical path from the host.
    pub fn is_shared(&self, path: &Path) -> bool {
        path.starts_with(&self.checkout.path) || path.starts_with(&self.checkout.common_dir)
    }

    /// Whether an agent, in this workspace or another, could have made the entry at this canonical
    /// path.
    pub fn is_agent_writable(&self, path: &Path) -> bool {
        // It is read-only in a sandbox, and the quarantine takes out any change to it.
        if path.starts_with(self.checkout.common_dir.join("hooks")) {
            return false;
        }
        self.is_shared(path)
            || path
                .parent()
                .is_some_and(|directory| is_within_reach(self.paths, None, directory))
    }

    /// What is masked in this working tree is no less secret in the main one.
    fn is_masked(&self, path: &Path) -> bool {
        let in_main = self
            .checkout
            .common_dir
            .parent()
            .and_then(|main| path.strip_prefix(main).ok());
        let same_here = in_main.map(|relative| self.checkout.path.join(relative));
        let covers = |mask: &Path| {
            path.starts_with(mask) || same_here.as_ref().is_some_and(|it| it.starts_with(mask))
        };
        self.mounts
            .iter()
            .any(|mount| matches!(mount, Mount::Mask { path, .. } if covers(path)))
    }

    /// Resolves `path` from the canonical directory `real`, as the kernel does.
    fn follow(&self, mut real: PathBuf, path: &Path, traversal: &mut Traversal) -> Option<PathBuf> {
        for component in path.components() {
            match component {
                Component::CurDir => continue,
                Component::ParentDir => _ = real.pop(),
                _ => real.push(component),
            }
            let Ok(target) = fs::read_link(&real) else {
                continue;
            };
            traversal.links += 1;
            if traversal.links > MAX_LINKS {
                return None;
            }
            traversal.has_host_only_link |= !self.is_shared(&real);
            let names_sibling = matches!(
                target.components().collect::<Vec<_>>()[..],
                [Component::Normal(_)]
            );
            if !names_sibling && self.is_agent_writable(&real) {
                traversal.untrusted_link.get_or_insert_with(|| real.clone());
            }
            real.pop();
            real = self.follow(real, &target, traversal)?;
        }
        Some(real)
    }
}
