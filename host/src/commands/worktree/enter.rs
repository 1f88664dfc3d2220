use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use clap::Args;
use scc_base::error::{Error, Kind, Result};
use scc_base::output::{self, Format, Report};

use super::target::TargetArgs;
use crate::commands::Context;

/// Open your shell in a worktree, on the host
#[derive(Args)]
pub struct EnterArgs {
    #[command(flatten)]
    target: TargetArgs,
}

#[expect(
    clippy::disallowed_methods,
    reason = "the developer's own shell keeps their whole `PATH`"
)]
pub fn run(args: &EnterArgs, context: &Context) -> Result<Report> {
    if context.format != Format::Text {
        return Err(Error::new(Kind::Usage, "a shell has no JSON form")
            .hint("use `scc worktree switch --json`"));
    }
    let path = args.target.resolve(context)?;
    let shell = std::env::var_os("SHELL")
        .filter(|shell| !shell.is_empty())
        .map_or("/bin/sh".into(), PathBuf::from);
    output::note(format!("entering `{}`; `exit` returns", path.display()));
    let name = path.file_name().unwrap_or_default();
    let error = Command::new(&shell)
        .current_dir(&path)
        .env("PWD", &path)
        .env("SCC_WORKTREE", name)
        .exec();
    Err(Error::new(
        Kind::Prerequisite,
        format!("cannot run `{}`", shell.display()),
    )
    .cause(error)
    .hint("check `SHELL`"))
}
