//! Reads the sandbox's repository for a push, so that the host never has to.

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};
use std::process::{Command, Stdio};
use std::thread;

use scc_protocol::session::git_remote::wire::{ObjectFormat, Refs};
use scc_protocol::session::relay;

pub fn format() -> io::Result<ObjectFormat> {
    Ok(ObjectFormat::named(
        text(&["rev-parse", "--show-object-format"], "")?.trim(),
    ))
}

/// The id that each name stands for, if the object is here.
pub fn ids<'a>(names: impl Iterator<Item = &'a str>) -> io::Result<Vec<Option<String>>> {
    let answers = text(&["cat-file", "--batch-check=%(objectname)"], &lines(names))?;
    Ok(answers
        .lines()
        .map(|answer| (!answer.contains(' ')).then(|| answer.to_owned()))
        .collect())
}

/// The content of each commit on one path from `new` down to `old`. Empty if there is no path.
pub fn chain(old: &str, new: &str) -> io::Result<Vec<Vec<u8>>> {
    if ids([format!("{old}^{{commit}}").as_str()].into_iter())? != [Some(old.to_owned())] {
        return Ok(Vec::new());
    }
    let graph = text(
        &[
            "rev-list",
            "--ancestry-path",
            "--parents",
            &format!("{old}..{new}"),
            "--",
        ],
        "",
    )?;
    let parents: HashMap<_, _> = graph
        .lines()
        .filter_map(|line| line.split_once(' '))
        .collect();
    let toward_old = |commit: &&str| {
        parents[commit]
            .split(' ')
            .find(|parent| parents.contains_key(parent))
    };
    let path = std::iter::successors(parents.contains_key(new).then_some(new), toward_old);

    let mut batch = Vec::new();
    git(
        &["cat-file", "--batch=%(objectsize)"],
        &lines(path),
        &mut batch,
    )?;
    let mut batch = batch.as_slice();
    let mut commits = Vec::new();
    while let Some(size) = batch.by_ref().lines().next() {
        let mut commit = vec![0; size?.parse().map_err(io::Error::other)?];
        batch.read_exact(&mut commit)?;
        batch.skip_until(b'\n')?;
        commits.push(commit);
    }
    Ok(commits)
}

/// Writes a pack of what `tips` need and the remote lacks.
pub fn pack(tips: &[String], theirs: &Refs, options: &[&str], to: impl Write) -> io::Result<()> {
    let shared = ids(theirs.values().map(String::as_str))?;
    let mut revisions = lines(tips.iter().map(String::as_str));
    revisions.extend(shared.iter().flatten().map(|id| format!("^{id}\n")));
    git(
        &[&["pack-objects", "--revs", "--stdout"], options].concat(),
        &revisions,
        to,
    )
}

fn lines<'a>(items: impl Iterator<Item = &'a str>) -> String {
    items.flat_map(|item| [item, "\n"]).collect()
}

fn text(args: &[&str], input: &str) -> io::Result<String> {
    let mut output = Vec::new();
    git(args, input, &mut output)?;
    String::from_utf8(output).map_err(io::Error::other)
}

fn git(args: &[&str], input: &str, output: impl Write) -> io::Result<()> {
    let mut git = Command::new("git");
    // Asking after an object must neither fetch it nor find a stand-in.
    git.args(args)
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_NO_REPLACE_OBJECTS", "1");
    let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (stdin, stdout) = child
        .stdin
        .take()
        .zip(child.stdout.take())
        .ok_or(io::ErrorKind::BrokenPipe)?;
    thread::scope(|scope| {
        // If git stops reading, its exit status says why.
        scope.spawn(move || { stdin }.write_all(input.as_bytes()));
        relay::copy(stdout, output)
    })?;
    if child.wait()?.success() {
        Ok(())
    } else {
        Err(io::Error::other(format!("`git {}` failed", args[0])))
    }
}
