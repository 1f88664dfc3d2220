//! Real bash as the oracle: a stub called `probe` records how it was run.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use scc_shell::{Invocation, Step, Word};
use tempfile::TempDir;

/// Besides the stubs, the only programs that the text can find. None of them can do harm here.
const TOOLS: &[&str] = &[
    "basename", "bash", "cat", "chrt", "dirname", "env", "find", "flock", "grep", "head", "mkdir",
    "nice", "nohup", "prlimit", "seq", "setarch", "setsid", "sh", "sort", "stdbuf", "tee",
    "timeout", "xargs",
];

pub struct Bash {
    root: TempDir,
    pub workspace: PathBuf,
}

/// The directory and arguments of one run of `probe`.
#[derive(Debug)]
pub struct Probe {
    directory: PathBuf,
    args: Vec<String>,
}

impl Bash {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let workspace = root.path().canonicalize().unwrap().join("work");
        for file in ["a.txt", "b.txt", ".hidden", "src/main.c", "src/lib/util.c"]
            .map(|file| workspace.join(file))
        {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }

        let bin = root.path().join("bin");
        fs::create_dir(&bin).unwrap();
        for tool in TOOLS {
            let found = ["/usr/bin", "/bin"]
                .map(|directory| Path::new(directory).join(tool))
                .into_iter()
                .find(|path| path.exists());
            found.inspect(|real| symlink(real, bin.join(tool)).unwrap());
        }
        let log = root.path().join("log");
        let probe = format!(
            "printf '%s\\037' \"$(pwd -P)\" \"$@\" '\x1e' >> '{}'",
            log.display()
        );
        // The guard cannot know what `mystery` prints.
        fs::write(root.path().join("probe"), format!("#!/bin/sh\n{probe}\n")).unwrap();
        fs::write(
            root.path().join("mystery"),
            "#!/bin/sh\necho probe of mystery\n",
        )
        .unwrap();
        for stub in ["probe", "mystery"] {
            // Copied by another process, so that no fork of this one holds it open for writing.
            assert!(
                Command::new("cp")
                    .arg(root.path().join(stub))
                    .arg(&bin)
                    .status()
                    .unwrap()
                    .success()
            );
            fs::set_permissions(bin.join(stub), fs::Permissions::from_mode(0o755)).unwrap();
        }
        Self { root, workspace }
    }

    /// Runs `text`, and waits for whatever it left in the background.
    pub fn run(&self, text: &str) -> Vec<Probe> {
        let bin = self.root.path().join("bin");
        let log = self.root.path().join("log");
        fs::write(&log, "").unwrap();
        let mut bash = Command::new(bin.join("bash"));
        bash.args(["--norc", "-c", "--", text, "bash"])
            .current_dir(&self.workspace)
            .stdin(Stdio::null());
        bash.env_clear()
            .env("PATH", bin)
            .env("HOME", &self.workspace)
            .env("LANG", "C.UTF-8")
            .output()
            .unwrap();

        let log = String::from_utf8_lossy(&fs::read(log).unwrap()).into_owned();
        let probe = |record: &str| {
            let mut fields = record.split_terminator('\x1f').map(str::to_owned);
            Probe {
                directory: fields.next().unwrap().into(),
                args: fields.collect(),
            }
        };
        log.split_terminator("\x1e\x1f").map(probe).collect()
    }
}

impl Probe {
    pub fn is_among(&self, steps: &[Step]) -> bool {
        steps
            .iter()
            .any(|step| matches!(step, Step::Run(invocation) if self.fits(invocation)))
    }

    fn fits(&self, invocation: &Invocation) -> bool {
        invocation.program() == Some("probe")
            && invocation
                .directory
                .as_ref()
                .is_none_or(|directory| *directory == self.directory)
            && words_cover(invocation.args(), &self.args)
    }
}

fn words_cover(words: &[Word], args: &[String]) -> bool {
    match words {
        [] => args.is_empty(),
        [Word::Partial(partial), rest @ ..] if partial.splits => {
            (0..=args.len()).any(|taken| words_cover(rest, &args[taken..]))
        }
        [word, rest @ ..] => args
            .split_first()
            .is_some_and(|(arg, args)| word_covers(word, arg) && words_cover(rest, args)),
    }
}

fn word_covers(word: &Word, arg: &str) -> bool {
    word.known().map_or(
        arg.starts_with(word.prefix()) && arg.ends_with(word.suffix()),
        |known| known == arg,
    )
}
