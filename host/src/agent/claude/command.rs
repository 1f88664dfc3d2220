//! Claude Code's command lines.

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::folder;
use scc_sandbox::SandboxFile;
use serde_json::Value;

use super::settings;
use crate::agent::arguments::{Argument, Syntax, words, words_of};
use crate::agent::guardrails;
use crate::agent::interface::{Commands, Place, Request};

const MAX_ARGUMENT_FILE_BYTES: u64 = 16 << 20;

const SYNTAX: Syntax = Syntax {
    switches: "--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --background --bare \
        --bg --brief --chrome -c --continue --dangerously-skip-permissions --desktop --disable-slash-commands \
        --exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text -h --help --ide \
        --include-hook-events --include-partial-messages --no-chrome --no-session-persistence -p --print \
        --replay-user-messages --restricted --safe-mode --strict-mcp-config --tmux --verbose -v --version",
    lists: "--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file \
        --mcp-config --tools",
};
/// Options that choose or start the first conversation. They are not repeated after a hand-off.
const FIRST_START_ONLY: &str =
    "-c --continue -r --resume --fork-session --from-pr --session-id --teleport --file";
/// Options that rule out an automatic hand-off: a second start would work in another directory, or
/// read its prompt from elsewhere.
const UNREPEATABLE: &str = "-w --worktree --input-format --bg --background --cloud";
/// These drop every hook that is not in managed settings.
const WITHOUT_HOOKS: &str = "--bare --safe-mode";
/// Claude Code uses only one value of each of these options, so the user's values are merged into
/// ours.
const APPEND_TEXT: &str = "--append-system-prompt";
const APPEND_FILE: &str = "--append-system-prompt-file";
const SETTINGS: &str = "--settings";

const PROMPT_FILE: &str = "claude-guardrails.md";
const SETTINGS_FILE: &str = "claude-settings.json";

pub fn commands(request: &Request) -> Result<Commands> {
    let path_of = |name: &str| {
        request
            .place
            .directory()
            .join(name)
            .to_string_lossy()
            .into_owned()
    };
    let mut arguments = SYNTAX.read(request.arguments);
    let mut program = words(&[
        "claude",
        "--dangerously-skip-permissions",
        APPEND_FILE,
        &path_of(PROMPT_FILE),
    ]);
    // The agent waits for the summary, so a failing model is not tried for minutes.
    let mut summariser = words(&[
        "env",
        "CLAUDE_CODE_MAX_RETRIES=2",
        "claude",
        "-p",
        "--model",
        "haiku",
    ]);
    summariser.extend(words(&[
        "--max-turns",
        "1",
        "--tools",
        "",
        "--no-session-persistence",
    ]));
    summariser.extend(words(&[
        "--system-prompt",
        "You write hand-off documents for a coding agent.",
    ]));

    let mut prompt = guardrails::text(request);
    for argument in arguments.extract_if(.., |it| it.is(APPEND_TEXT) || it.is(APPEND_FILE)) {
        prompt += &format!(
            "\n{}\n",
            content(request, argument, argument.is(APPEND_FILE))?
        );
    }
    let mut files = vec![SandboxFile::new(PROMPT_FILE, prompt)];
    if let Place::Host { guard, .. } = request.place {
        if arguments.iter().any(|it| it.is(WITHOUT_HOOKS)) {
            return Err(Error::new(
                Kind::Usage,
                "with no container, `--bare` and `--safe-mode` would switch scc's hooks off",
            )
            .hint("leave that option out, or use a sandbox, where the hooks are managed"));
        }
        let given = arguments
            .extract_if(.., |it| it.is(SETTINGS))
            .last()
            .map(|it| given_settings(request, it));
        let settings = settings::on_host(guard, given.transpose()?.unwrap_or_default())?;
        files.push(SandboxFile::new(SETTINGS_FILE, format!("{settings:#}")));
        program.extend(words(&[SETTINGS, &path_of(SETTINGS_FILE)]));
        summariser.extend(words(&[
            SETTINGS,
            &path_of(SETTINGS_FILE),
            "--strict-mcp-config",
        ]));
    }

    let resume = request
        .conversation
        .map(|id| words(&["--resume", id]))
        .unwrap_or_default();
    let lasting = words_of(&arguments, |it| it.is_option() && !it.is(FIRST_START_ONLY));
    let has = |names| arguments.iter().any(|it| it.is(names));
    Ok(Commands {
        first: [program.clone(), resume, words_of(&arguments, |_| true)].concat(),
        successor: (!has(UNREPEATABLE)).then(|| [program, lasting, words(&["--"])].concat()),
        headless: has("-p --print"),
        summariser,
        files,
    })
}

fn given_settings(request: &Request, argument: Argument) -> Result<serde_json::Map<String, Value>> {
    let is_file = !argument
        .value()
        .unwrap_or_default()
        .trim_start()
        .starts_with('{');
    serde_json::from_str(&content(request, argument, is_file)?).describe_as(Kind::Usage, || {
        format!("`{SETTINGS}` does not give a JSON object")
    })
}

fn content(request: &Request, argument: Argument, is_file: bool) -> Result<String> {
    let value = argument.value().unwrap_or_default();
    if !is_file {
        return Ok(value.to_owned());
    }
    let path = request.directory.join(value);
    // A link in the workspace must not bring one of the host's files into a sandbox.
    let real = path.canonicalize().cannot("read", &path)?;
    if matches!(request.place, Place::Sandbox)
        && path.starts_with(request.workspace)
        && !real.starts_with(request.workspace)
    {
        return Err(std::io::Error::other("it leads out of the workspace")).cannot("read", &path);
    }
    let content = folder::read_file(&real, MAX_ARGUMENT_FILE_BYTES).cannot("read", &path)?;
    String::from_utf8(content).cannot("read", &path)
}
