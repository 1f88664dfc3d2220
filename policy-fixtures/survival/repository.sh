# shellcheck shell=bash disable=SC2164 # It is run with `-e`.
# Builds the repository that each case runs in. Every piece of work carries a KEEP- mark.
git init -q --template= -b main work && cd work
git config user.name Dev && git config user.email dev@example.com
# A copy of the repository then has an index that is still fresh.
git config core.checkStat minimal && git config core.trustCtime false
mkdir src docs .git/info .git/hooks
printf '%s\n' .env build/ node_modules/ .remote/ .worktrees/ > .gitignore
echo 'print(1)' > src/app.py && echo 'x = 1' > src/util.py && echo one > docs/guide.md
git add . && git commit -qm first
echo two >> docs/guide.md && git commit -qam second

commit_mark() { echo "KEEP-$1" > "$1.txt" && git add "$1.txt" && git commit -qm "$1"; }
git init -q --template= --bare -b main .remote/origin.git && git remote add origin .remote/origin.git
git switch -q --detach main && commit_mark remote-main && git push -q origin HEAD:refs/heads/main
git switch -q --detach main && commit_mark remote-branch && git push -q origin HEAD:refs/heads/release
git switch -q -c spike main && commit_mark branch
git switch -q --detach main && commit_mark reflog
git switch -q main && git branch merged && git branch -q -u origin/main

git worktree add -q -b side .worktrees/side && echo KEEP-worktree > .worktrees/side/draft.txt
echo '# KEEP-stash' >> src/util.py && git stash -q
echo '# KEEP-edit' >> src/app.py && echo KEEP-untracked > notes.txt && echo KEEP-ignored > .env
mkdir -p build node_modules/x && echo o > build/out.o && echo j > node_modules/x/index.js
