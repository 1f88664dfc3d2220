//! The programs that run another command, and where in their arguments that command is.
//!
//! Programs that run it on another machine or in a container, such as `ssh`, do not belong here.

/// Each list of options is written between spaces, as `Options::parse` takes it.
pub struct Wrapper {
    pub programs: &'static [&'static str],
    /// The program wraps a command only after one of these.
    pub subcommands: &'static [&'static str],
    /// The options that take a value.
    pub valued: &'static str,
    pub operand: Operand,
    /// If there are any, the command is whatever follows the first of these words.
    pub markers: &'static str,
    /// Whether `NAME=value` words may come before the command.
    pub assigns: bool,
    /// Options whose value is the command's directory.
    pub directory: &'static str,
    /// Options whose value is shell text.
    pub script: &'static str,
    /// Options whose value is split into more arguments.
    pub split: &'static str,
    /// Options whose value becomes the command's `argv[0]`.
    pub rename: &'static str,
    /// Options with which nothing runs, or with which a later entry applies instead.
    pub inert: &'static str,
    /// Whether the command may be a package with a version, as in `prisma@latest` or
    /// `alembic==1.13`.
    pub takes_package: bool,
    pub rest: Rest,
}

/// When a wrapper has an operand of its own before the command.
#[derive(Clone, Copy)]
pub enum Operand {
    Never,
    Always,
    /// As in `setarch i686 -R make`, but not in `setarch -R make`.
    UnlessAfterOptions,
    IfNumber,
}

/// What a wrapper does with the arguments that remain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Argv,
    /// As `Argv`, but with none it starts a shell that reads standard input.
    ArgvOrShell,
    /// Joins them with spaces, and gives them to a shell.
    Script,
    /// Gives each to a shell of its own.
    Scripts,
    /// Ignores them, and starts a shell that reads standard input.
    Shell,
}

/// Shells that read the same language as bash, near enough.
const SHELLS: &[&str] = &[
    "bash", "rbash", "zsh", "ksh", "ksh93", "mksh", "fish", "csh", "tcsh",
];
/// Shells that may be bash or a plain POSIX shell.
pub const POSIX_SHELLS: &[&str] = &["sh", "dash", "ash", "hush", "posh", "yash"];

pub fn is_shell(program: &str) -> bool {
    SHELLS.contains(&program) || POSIX_SHELLS.contains(&program)
}

/// Programs that take their commands from their input or from a file of recipes, and shells of
/// other languages.
const COMMAND_RUNNERS: &str = "bfs bmake elvish fd fdfind find gfind gmake gxargs just make ninja nu parallel pwsh \
                               remake task xargs xonsh";

/// Whether whatever this program runs is a command that someone gave it.
pub fn runs_given_commands(program: &str) -> bool {
    is_shell(program)
        || COMMAND_RUNNERS.split(' ').any(|runner| runner == program)
        || WRAPPERS
            .iter()
            .any(|wrapper| wrapper.subcommands.is_empty() && wrapper.programs.contains(&program))
}

const PLAIN: Wrapper = Wrapper {
    programs: &[],
    subcommands: &[],
    valued: "",
    operand: Operand::Never,
    markers: "",
    assigns: false,
    directory: "",
    script: "",
    split: "",
    rename: "",
    inert: "--help --version",
    takes_package: false,
    rest: Rest::Argv,
};

#[rustfmt::skip]
pub const WRAPPERS: &[Wrapper] = &[
    // The environment
    Wrapper { programs: &["env", "genv"], valued: "-u --unset -C --chdir -S --split-string -a --argv0 -P", assigns: true,
        directory: "-C --chdir", split: "-S --split-string", rename: "-a --argv0", ..PLAIN },
    Wrapper { programs: &["exec"], valued: "-a", rename: "-a", ..PLAIN },
    Wrapper { programs: &["cross-env"], assigns: true, ..PLAIN },
    Wrapper { programs: &["cross-env-shell"], assigns: true, rest: Rest::Script, ..PLAIN },
    Wrapper { programs: &["direnv"], subcommands: &["exec"], operand: Operand::Always, ..PLAIN },
    Wrapper { programs: &["dotenv", "dotenvx", "doppler", "op", "aws-vault", "infisical"], markers: "--", ..PLAIN },
    Wrapper { programs: &["envdir", "envuidgid", "faketime"], operand: Operand::Always, ..PLAIN },
    Wrapper { programs: &["setarch"], operand: Operand::UnlessAfterOptions, rest: Rest::ArgvOrShell, ..PLAIN },
    Wrapper { programs: &["linux32", "linux64", "i386", "x86_64", "uname26"], rest: Rest::ArgvOrShell, ..PLAIN },

    // Another user
    Wrapper { programs: &["sudo"], assigns: true, directory: "-D --chdir", rest: Rest::ArgvOrShell,
        valued: "-u --user -g --group -C --close-from -D --chdir -h --host -p --prompt -R --chroot -r --role -t --type \
                 -T --command-timeout -U --other-user",
        inert: "-l --list -e --edit -v --validate -V --version --help", ..PLAIN },
    Wrapper { programs: &["doas", "pkexec", "run0"], valued: "-u --user -C", rest: Rest::ArgvOrShell, ..PLAIN },
    Wrapper { programs: &["su", "runuser"], operand: Operand::Always, script: "-c --command --session-command",
        valued: "-c --command --session-command -s --shell -g --group -G --supp-group -w --whitelist-environment -u --user",
        inert: "-u --user --help --version", rest: Rest::Shell, ..PLAIN },
    Wrapper { programs: &["runuser"], valued: "-u --user -g --group -G --supp-group -w --whitelist-environment", ..PLAIN },
    Wrapper { programs: &["newgrp"], rest: Rest::Shell, ..PLAIN },
    Wrapper { programs: &["runcon"], valued: "-u --user -r --role -t --type -l --range",
        operand: Operand::UnlessAfterOptions, ..PLAIN },
    Wrapper { programs: &["chpst"], valued: "-u -U -b -e -/ -C -n -l -L -m -d -o -p -f -c -t", directory: "-C", ..PLAIN },
    Wrapper { programs: &["sg"], valued: "-c", operand: Operand::Always, script: "-c", rest: Rest::Script, ..PLAIN },
    Wrapper { programs: &["gosu", "su-exec", "setuidgid"], operand: Operand::Always, ..PLAIN },
    Wrapper { programs: &["setpriv"], valued: "--reuid --regid --ruid --rgid --euid --egid --groups --inh-caps \
        --ambient-caps --bounding-set --securebits --pdeathsig --selinux-label --apparmor-profile \
        --landlock-access --landlock-rule --ptracer --seccomp-filter", ..PLAIN },
    Wrapper { programs: &["fakeroot", "fakechroot"], valued: "-l --lib -f --faked -s -i -b --fd-base -e", rest: Rest::ArgvOrShell, ..PLAIN },

    // Time, priority and limits
    Wrapper { programs: &["timeout", "gtimeout"], valued: "-s --signal -k --kill-after", operand: Operand::Always, ..PLAIN },
    Wrapper { programs: &["time", "gtime"], valued: "-f --format -o --output", ..PLAIN },
    Wrapper { programs: &["nice", "gnice"], valued: "-n --adjustment", ..PLAIN },
    Wrapper { programs: &["ionice"], valued: "-c --class -n --classdata", inert: "-p --pid -P -u", ..PLAIN },
    Wrapper { programs: &["taskset"], operand: Operand::Always, inert: "-p --pid", ..PLAIN },
    Wrapper { programs: &["chrt"], valued: "-T --sched-runtime -P --sched-period -D --sched-deadline",
        operand: Operand::IfNumber, inert: "-p --pid", ..PLAIN },
    Wrapper { programs: &["uclampset"], valued: "-m -M", inert: "-p --pid -s --system", ..PLAIN },
    Wrapper { programs: &["prlimit"], valued: "-o --output", inert: "-p --pid", ..PLAIN },
    Wrapper { programs: &["numactl"],
        valued: "-N --cpunodebind -m --membind -C --physcpubind -i --interleave -p --preferred", ..PLAIN },
    Wrapper { programs: &["cpulimit"], valued: "-l --limit -c --cpu -s --signal", ..PLAIN },
    Wrapper { programs: &["cgexec"], valued: "-g", ..PLAIN },
    Wrapper { programs: &["timelimit"], valued: "-s -S -t -T", ..PLAIN },
    Wrapper { programs: &["enosys", "pipesz"], valued: "-s --syscall --set -i --ioctl -f --file -n --fd", ..PLAIN },
    Wrapper { programs: &["setlock", "lckdo", "logsave"], operand: Operand::Always, ..PLAIN },
    Wrapper { programs: &["choom"], valued: "-n --adjust", ..PLAIN },
    Wrapper { programs: &["stdbuf", "gstdbuf"], valued: "-i --input -o --output -e --error", ..PLAIN },
    Wrapper { programs: &["caffeinate"], valued: "-t -w", ..PLAIN },
    Wrapper { programs: &["flock"], valued: "-w --wait --timeout -E --conflict-exit-code -c --command", operand: Operand::Always,
        script: "-c --command", ..PLAIN },
    Wrapper { programs: &["nohup", "setsid", "setpgid", "busybox", "toybox", "chronic", "ifne", "unbuffer", "eatmydata",
        "noglob", "nocorrect", "tini", "dumb-init", "nocache", "valgrind", "ccache", "sccache", "distcc", "firejail",
        "torsocks", "torify", "tsocks", "dbus-launch", "dbus-run-session", "arch", "xcrun"], ..PLAIN },
    Wrapper { programs: &["coresched", "bwrap", "bear", "flamegraph", "lldb", "scc-guard"], markers: "--", ..PLAIN },

    // Later, again, or in a terminal
    Wrapper { programs: &["watch"], valued: "-n --interval -q --equexit -d?", rest: Rest::Script, ..PLAIN },
    Wrapper { programs: &["at", "batch"], valued: "-q -f -t", inert: "-l -r -d -c -V", rest: Rest::Shell, ..PLAIN },
    Wrapper { programs: &["entr"], ..PLAIN },
    Wrapper { programs: &["retry"], valued: "-d --delay -m --message -t --times -u --until -w --while", ..PLAIN },
    Wrapper { programs: &["rlwrap"], valued: "-b -C -D -e -f -g -H -l -M -O -P -q -s -S -t -w -z -a? -m? -p?", ..PLAIN },
    Wrapper { programs: &["pee", "mispipe"], rest: Rest::Scripts, ..PLAIN },
    Wrapper { programs: &["watchexec"], markers: "--", rest: Rest::Script, ..PLAIN },
    Wrapper { programs: &["hyperfine"], script: "-p --prepare", rest: Rest::Scripts,
        valued: "-w --warmup -r --runs -m --min-runs -M --max-runs -p --prepare -n --command-name -S --shell \
                 -u --time-unit --export-json --export-csv --export-markdown --style", ..PLAIN },
    Wrapper { programs: &["concurrently"], valued: "-n --names -c --prefix-colors -p -s", rest: Rest::Scripts, ..PLAIN },
    Wrapper { programs: &["script"], operand: Operand::Always, script: "-c --command", rest: Rest::ArgvOrShell,
        valued: "-c --command -O --log-out -I --log-in -B --log-io -T --log-timing -E --echo -m --logging-format \
                 -o --output-limit -t?", ..PLAIN },
    Wrapper { programs: &["screen"], valued: "-S -c -e -h -p -s -t -T", inert: "-X -r -x -v", ..PLAIN },
    Wrapper { programs: &["tmux"], subcommands: &["new-session", "new", "new-window", "split-window", "run-shell"],
        valued: "-s -n -c -t -e -x -y -L -S -f -F", directory: "-c", rest: Rest::Script, ..PLAIN },
    Wrapper { programs: &["xvfb-run"], valued: "-n --server-num -s --server-args -e --error-file -f -w -p", ..PLAIN },
    Wrapper { programs: &["systemd-run"], directory: "--working-directory",
        valued: "-u --unit -p --property -E --setenv --working-directory --uid --gid --slice --description --nice", ..PLAIN },
    Wrapper { programs: &["systemd-inhibit", "systemd-cat"],
        valued: "--what --who --why --mode -t --identifier -p --priority", ..PLAIN },

    // Tracers, namespaces and transports
    Wrapper { programs: &["strace", "ltrace"],
        valued: "-a -b -e -E --env -I -o --output -O -p -P -s --string-limit -S -u --user -U -X --trace --signal", ..PLAIN },
    Wrapper { programs: &["heaptrack"], valued: "-o --output", ..PLAIN },
    Wrapper { programs: &["rr", "samply"], subcommands: &["record"], valued: "-o --output -r --rate", ..PLAIN },
    Wrapper { programs: &["perf"], subcommands: &["stat", "record", "trace"], valued: "-e -o -r -F -p -C -x", ..PLAIN },
    Wrapper { programs: &["ld.so", "ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"], rename: "--argv0",
        valued: "--library-path --preload --audit --argv0", inert: "--list --verify --help --version", ..PLAIN },
    Wrapper { programs: &["compgen"], valued: "-A -C -F -G -o -P -S -W -X", script: "-C", ..PLAIN },
    Wrapper { programs: &["gdb"], markers: "--args", ..PLAIN },
    Wrapper { programs: &["chroot"], valued: "--userspec --groups", operand: Operand::Always, rest: Rest::ArgvOrShell, ..PLAIN },
    Wrapper { programs: &["unshare"], directory: "-w --wd", rest: Rest::ArgvOrShell,
        valued: "-w --wd -R --root -S --setuid -G --setgid --propagation --setgroups --map-user --map-users --map-group \
                 --map-groups --monotonic --boottime", ..PLAIN },
    Wrapper { programs: &["nsenter"], valued: "-t --target -S --setuid -G --setgid -W --wdns -w? --wd?",
        directory: "-W --wdns -w --wd", rest: Rest::ArgvOrShell, ..PLAIN },
    Wrapper { programs: &["ip"], subcommands: &["netns exec", "vrf exec"], operand: Operand::Always, ..PLAIN },
    Wrapper { programs: &["proot"], valued: "-r -R -S -b -m -q -w -k -i", directory: "-w", ..PLAIN },
    Wrapper { programs: &["sandbox-exec"], valued: "-f -n -p -D", ..PLAIN },
    Wrapper { programs: &["ssh-agent"], valued: "-a -E -P -t", ..PLAIN },
    Wrapper { programs: &["sshpass"], valued: "-p -f -d -P", ..PLAIN },
    Wrapper { programs: &["proxychains", "proxychains4"], valued: "-f", ..PLAIN },

    // Package runners and version managers
    Wrapper { programs: &["npx", "pnpx", "bunx"], valued: "-p --package -c --call -w --workspace", script: "-c --call",
        takes_package: true, ..PLAIN },
    Wrapper { programs: &["npm", "bun"], subcommands: &["exec", "x"], script: "-c --call",
        valued: "--package -c --call -w --workspace --prefix", takes_package: true, ..PLAIN },
    Wrapper { programs: &["pnpm"], subcommands: &["exec", "dlx"], valued: "-C --dir -F --filter --package",
        directory: "-C --dir", takes_package: true, ..PLAIN },
    Wrapper { programs: &["yarn"], subcommands: &["exec", "dlx"], valued: "--cwd -p --package", directory: "--cwd",
        takes_package: true, ..PLAIN },
    Wrapper { programs: &["uv"], subcommands: &["run", "tool run"], directory: "--directory", takes_package: true,
        valued: "-p --python -w --with --with-editable --with-requirements --from --project --directory --package \
                 --extra --group --only-group --no-group --env-file --index --config-file --cache-dir", ..PLAIN },
    Wrapper { programs: &["uvx"], valued: "-p --python -w --with --from --index", takes_package: true, ..PLAIN },
    Wrapper { programs: &["pipx"], subcommands: &["run"], valued: "--spec --python", takes_package: true, ..PLAIN },
    Wrapper { programs: &["poetry", "pipenv", "pdm", "hatch", "rye", "pixi", "devbox"], subcommands: &["run"],
        valued: "-C --directory -P -p --project -e --environment", directory: "-C --directory", ..PLAIN },
    Wrapper { programs: &["conda", "mamba", "micromamba"], subcommands: &["run"], valued: "-n --name -p --prefix --cwd",
        directory: "--cwd", ..PLAIN },
    Wrapper { programs: &["bundle", "bundler", "rbenv", "pyenv", "nodenv", "asdf", "composer", "stack", "cabal", "opam"],
        subcommands: &["exec"], ..PLAIN },
    Wrapper { programs: &["rustup"], subcommands: &["run"], operand: Operand::Always, ..PLAIN },
    Wrapper { programs: &["volta"], subcommands: &["run"], valued: "--node --npm --pnpm --yarn", ..PLAIN },
    Wrapper { programs: &["mise", "rtx", "fnm"], subcommands: &["exec", "x"], markers: "--", ..PLAIN },
    Wrapper { programs: &["nix"], subcommands: &["develop", "shell"], markers: "-c --command", ..PLAIN },
    Wrapper { programs: &["nix-shell"], markers: "--run --command", rest: Rest::Script, ..PLAIN },
    Wrapper { programs: &["corepack"], takes_package: true, ..PLAIN },
];
