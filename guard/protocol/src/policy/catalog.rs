//! The rules that come with the guard: those written in code, and the sets shipped as data.

use std::sync::OnceLock;

use super::custom::CustomRule;

macro_rules! rules {
    ($($variant:ident $id:literal $summary:literal,)*) => {
        /// A rule that is written in code.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Rule {
            $(#[doc = $summary] $variant,)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn id(self) -> &'static str {
                match self {
                    $(Self::$variant => $id,)*
                }
            }

            /// What the rule fires on.
            pub fn summary(self) -> &'static str {
                match self {
                    $(Self::$variant => $summary,)*
                }
            }
        }
    };
}

rules! {
    ForcePush "git.force_push" "A push that can overwrite remote history",
    PushMirror "git.push_mirror" "A mirror push",
    PushDelete "git.push_delete" "Deleting a remote ref that is not known to be merged",
    ProtectedBranch "git.protected_branch" "A direct push to a protected branch",
    ResetHard "git.reset_hard" "A hard reset",
    ResetMerge "git.reset_merge" "A reset that discards staged work outside a merge",
    BranchForceDelete "git.branch_force_delete" "A forced branch deletion",
    RefOverwrite "git.ref_overwrite" "Moving or deleting the last ref that holds a commit",
    StashDrop "git.stash_drop" "Dropping a stash whose changes exist nowhere else",
    StashClear "git.stash_clear" "Clearing stashes whose changes exist nowhere else",
    StashForeign "git.stash_foreign" "Applying, without naming it, a stash that another worktree made",
    CleanForce "git.clean_force" "A clean that would delete",
    CheckoutPath "git.checkout_path" "A checkout of paths that have uncommitted changes",
    CheckoutForce "git.checkout_force" "A forced checkout or switch over uncommitted changes",
    RestoreWorktree "git.restore_worktree" "A restore of paths that have uncommitted changes",
    RmForce "git.rm_force" "A forced removal of, or move onto, uncommitted changes",
    PlumbingOverwrite "git.plumbing_overwrite" "Plumbing that writes over uncommitted changes",
    OverwriteIgnored "git.overwrite_ignored" "A switch or merge that replaces an ignored file with a tracked one",
    WorktreeRemove "git.worktree_remove" "Removing a worktree that holds unsaved work",
    SubmoduleForce "git.submodule_force" "A forced update or deinit of a submodule that holds unsaved work",
    ReflogExpire "git.reflog_expire" "Erasing reflog entries that alone hold a commit",
    GcPrune "git.gc_prune" "Pruning unreachable objects before their grace period ends",
    FilterBranch "git.filter_branch" "Rewriting all history",
    GitUnresolved "git.unresolved" "A git command whose meaning the text does not show",
    DeleteRoot "files.delete_root" "Deleting the root, home, the workspace or a parent of it",
    DeleteGit "files.delete_git" "Deleting or moving git's own data",
    DeleteRepository "files.delete_repository" "Deleting a nested repository or worktree that holds unsaved work",
    DeleteUnsaved "files.delete_unsaved" "Recursive deletion of uncommitted edits, where no checkpoint keeps them",
    DeleteOutside "files.delete_outside" "Deleting beyond the workspace and temp directories, outside a sandbox",
    DeleteLarge "files.delete_large" "Deleting a file too large for checkpoints to keep",
    DeleteUnresolved "files.delete_unresolved" "A recursive deletion whose target the text does not show",
    ProtectedWrite "files.protected_write" "Writing into git's own data or the guard's configuration",
    BroadKill "process.kill" "A signal that reaches the agent or, outside a sandbox, a pattern that covers other processes",
    Curl "network.curl" "curl to a host that is not allowed",
    Wget "network.wget" "wget to a host that is not allowed",
    Ssh "network.ssh" "ssh to a host that is not allowed",
    Scp "network.scp" "scp to or from a host that is not allowed",
    Sftp "network.sftp" "sftp to a host that is not allowed",
    Rsync "network.rsync" "rsync to or from a host that is not allowed",
    DownloadToShell "network.download_to_shell" "Running a download as code",
    GateUnreadable "gate.unreadable" "An exec whose program or arguments the gate cannot read",
    Unparseable "shell.unparseable" "Text that does not parse",
    ShellLimit "shell.limit" "Text that is too large, too deeply nested or too complex to judge",
    HiddenCode "shell.hidden_code" "Code that the text does not show, with no exec gate to judge it later",
}

/// Rules as data, parsed only once a command runs one of their programs.
struct RuleSet {
    /// Separated by spaces.
    programs: &'static str,
    json: &'static str,
    parsed: OnceLock<Vec<CustomRule>>,
}

impl RuleSet {
    const fn new(json: &'static str, programs: &'static str) -> Self {
        Self {
            programs,
            json,
            parsed: OnceLock::new(),
        }
    }

    fn rules(&self) -> &[CustomRule] {
        self.parsed.get_or_init(|| {
            serde_json::from_str(self.json).expect("a test parses every shipped rule set")
        })
    }
}

static SETS: [RuleSet; 8] = [
    RuleSet::new(include_str!("sets/gh.json"), "gh"),
    RuleSet::new(
        include_str!("sets/terraform.json"),
        "terraform tofu terragrunt pulumi cdk cdktf",
    ),
    RuleSet::new(include_str!("sets/kubectl.json"), "kubectl oc helm"),
    RuleSet::new(
        include_str!("sets/docker.json"),
        "docker podman nerdctl docker-compose podman-compose kubectl oc",
    ),
    RuleSet::new(
        include_str!("sets/cloud.json"),
        "aws gcloud az gsutil bq heroku fly flyctl vercel netlify doctl wrangler firebase",
    ),
    RuleSet::new(
        include_str!("sets/database.json"),
        "psql pgcli mysql mariadb mycli sqlite3 duckdb sqlcmd clickhouse-client cockroach cqlsh usql dropdb \
         mysqladmin mariadb-admin pg_restore mongorestore mongosh mongo redis-cli valkey-cli",
    ),
    RuleSet::new(
        include_str!("sets/migrators.json"),
        "prisma drizzle-kit rails rake alembic liquibase sequelize sequelize-cli typeorm diesel sqlx dbmate \
         supabase mix dotnet django-admin manage.py artisan flyway",
    ),
    RuleSet::new(
        include_str!("sets/scripts.json"),
        "python python3 php pnpm yarn bun",
    ),
];

pub fn shipped_rules() -> impl Iterator<Item = &'static CustomRule> {
    SETS.iter().flat_map(RuleSet::rules)
}

/// The shipped rules of the sets that know this program.
pub fn shipped_rules_for(program: &str) -> impl Iterator<Item = &'static CustomRule> {
    SETS.iter()
        .filter(move |set| set.programs.split(' ').any(|name| name == program))
        .flat_map(RuleSet::rules)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_set_is_valid_and_lists_the_programs_of_its_rules() {
        for set in &SETS {
            let named: BTreeSet<&str> = set
                .rules()
                .iter()
                .flat_map(|rule| rule.program.names())
                .map(String::as_str)
                .collect();
            assert_eq!(named, set.programs.split(' ').collect());
            for rule in set.rules() {
                rule.validate().unwrap();
                assert!(
                    !rule.examples.must_match.is_empty()
                        && !rule.examples.must_not_match.is_empty(),
                    "{}",
                    rule.id
                );
            }
        }
    }
}
