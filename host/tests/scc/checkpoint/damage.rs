//! Random damage to random repositories.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const NAMES: &[&str] = &[
    "a", "b", "d", "d/a", "d/e/f", ".env", "'sp ace'", r"$'n\nl'", r"$'\xe9'", "x.lock", "d/.git",
];

/// `@` is a file's name, and `#` a number. A step may fail, as when its file does not exist.
const WORK_STEPS: &[&str] = &[
    "mkdir -p $(dirname @); echo # >> @",
    "mkdir -p $(dirname @); echo # > @; git add -f @",
    "seq # 300000 > @",
    "ln -s # @",
    "mkdir -p @",
    "chmod 7#0 @",
    "git add -A; git commit -m #",
    "git commit --amend --allow-empty -m #",
    "git stash -u",
    "git switch -c topic/#",
    "git switch --detach",
    "git switch --orphan unborn#",
    "git tag -a -m # v#",
    "git init d; git -C d commit --allow-empty -m #",
    "git gc",
    "git pack-refs --all",
    "git update-index --split-index",
    "git remote add r# ../r#",
];

const DAMAGE_STEPS: &[&str] = &[
    "rm -rf @",
    ": > @",
    "rm -rf @; ln -s .. @",
    "rm -rf @; mkfifo @",
    "rm -rf @; mkdir -p @/#; echo # > @/#/new",
    "mv @ moved#",
    "ln @ hard#",
    "echo '*' > .gitignore",
    "git reset --hard HEAD~1",
    "git clean -ffdx",
    "git stash clear",
    "git branch -D $(git branch --format='%(refname:short)')",
    "git reflog expire --expire=now --all; git gc --prune=now",
    "rm -rf .git",
    "rm -rf .git; git init",
    "mv .git moved#",
    "rm -rf .git/objects/[#-f]* .git/logs",
    "find .git -type f | sort | awk 'NR % 7 == #' | while read -r f; do rm -f $f; echo junk > $f; done",
    "find .git/objects -type f -exec chmod u+w {} + -exec truncate -s # {} +",
    "touch .git/index.lock .git/refs/heads/work.lock",
];

fn script(steps: Vec<&'static str>, most: usize) -> impl Strategy<Value = String> {
    let step = (select(steps), select(NAMES), 0..7u8)
        .prop_map(|(step, name, number)| step.replace('#', &number.to_string()).replace('@', name));
    // A step that blocks on a FIFO is abandoned.
    let bounded =
        |step: &String| format!("timeout 3 bash -c {} || true\n", shell_words::quote(step));
    prop::collection::vec(step, 1..most).prop_map(move |steps| steps.iter().map(bounded).collect())
}

/// What git itself says of the repository.
const VIEW: &str = "export GIT_OPTIONAL_LOCKS=0; git ls-files --stage; git for-each-ref; git stash list
    git log -g --all --format='%gD %H %gs'; git status --porcelain --ignored; git fsck --no-dangling || true";

fn cases() -> ProptestConfig {
    let cases = std::env::var("SCC_DAMAGE_CASES").map_or(24, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(cases())]

    #[test]
    fn undo_restores_files_index_refs_stashes_and_reflogs_exactly(
        work in script(WORK_STEPS.to_vec(), 14),
        damage in script([DAMAGE_STEPS, DAMAGE_STEPS, WORK_STEPS].concat(), 8),
    ) {
        let world = world_with_work();
        let look = || world.sh(&format!("set +e; {VIEW}"));
        world.sh(&work);
        let view = look();
        let before = Picture::of(&world.workspace);

        // The ceiling keeps git from finding another repository once this one is gone.
        let summary = session(&world, &format!("export GIT_CEILING_DIRECTORIES=$(dirname \"$PWD\")\n{damage}"));
        world.scc(&["undo", &summary.start.to_string(), "--yes"]).exits(0);
        prop_assert_eq!(before.differences(), Vec::<PathBuf>::new());
        prop_assert_eq!(look(), view);
    }
}
