//! From the arguments of an exec to the guarded commands that it amounts to.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::ErrorKind;
use std::iter::once;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use nix::errno::Errno;
use scc_protocol::policy::Policy;
use scc_rules::is_guarded;

use super::caller::Caller;
use super::content::{Content, Contents, Kind};
use super::lookup::{Found, lookup};
use super::memory::Memory;
use crate::sys::ExecCall;

/// More scripts and loaders than the kernel will stack.
const MAX_LAYERS: usize = 8;
/// Programs that take the name of the tool to be as their first argument.
const TOOLBOXES: &[&str] = &["busybox", "toybox"];
const LOADER_OPTIONS_WITH_VALUE: &[&str] = &[
    "--audit",
    "--glibc-hwcaps-mask",
    "--glibc-hwcaps-prepend",
    "--inhibit-rpath",
    "--library-path",
    "--preload",
];

pub type Argv = Vec<OsString>;

/// Why an exec cannot be judged.
#[derive(Debug)]
pub enum Obstacle {
    /// The kernel would fail it too. It is failed here, lest a second look find something else.
    Invalid(Errno),
    HiddenCaller,
    UnreadableProgram(OsString),
}

impl From<Errno> for Obstacle {
    fn from(errno: Errno) -> Self {
        Self::Invalid(errno)
    }
}

/// An exec that the kernel is holding.
pub struct Exec<'a> {
    caller: Caller,
    call: ExecCall,
    memory: Memory,
    contents: &'a Contents,
    policy: &'a Policy,
    path: OsString,
    program: Program,
}

struct Program {
    names: Vec<OsString>,
    content: Arc<Content>,
}

impl<'a> Exec<'a> {
    /// Whether a program of this name has to be known by its content too.
    pub fn watches(policy: &Policy, name: &str) -> bool {
        is_guarded(policy, name) || is_loader(name)
    }

    pub fn open(
        caller: Caller,
        call: ExecCall,
        contents: &'a Contents,
        policy: &'a Policy,
    ) -> Result<Self, Obstacle> {
        let file = File::open(caller.entry("mem")).map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied => Obstacle::HiddenCaller,
            _ => Obstacle::Invalid(Errno::EAGAIN),
        })?;
        let mut memory = Memory::new(file, call.pointer_size);
        let path = memory.string(call.path)?;
        if path.len() >= libc::PATH_MAX as usize {
            return Err(Errno::ENAMETOOLONG.into());
        }
        let program = Program::identify(lookup(caller, call.start, &path)?, &path, contents)?;
        Ok(Self {
            caller,
            call,
            memory,
            contents,
            policy,
            path,
            program,
        })
    }

    pub fn kind(&self) -> &Kind {
        &self.program.content.kind
    }

    pub fn argv(&mut self) -> Result<Argv, Obstacle> {
        Ok(self.memory.strings(self.call.argv, usize::MAX)?)
    }

    pub fn environment(&mut self) -> Result<Vec<(OsString, OsString)>, Obstacle> {
        let split = |variable: OsString| {
            let mut parts = variable
                .as_bytes()
                .splitn(2, |&byte| byte == b'=')
                .map(OsStr::from_bytes);
            Some((parts.next()?.to_owned(), parts.next()?.to_owned()))
        };
        Ok(self
            .memory
            .strings(self.call.environment, usize::MAX)?
            .into_iter()
            .filter_map(split)
            .collect())
    }

    /// Each guarded tool that the exec starts, as an argv whose first word names the tool. A
    /// script counts under its own name and as its interpreter. Most execs give none.
    pub fn guarded_commands(&mut self) -> Result<Vec<Argv>, Obstacle> {
        let called_as = self
            .memory
            .strings(self.call.argv, 1)?
            .pop()
            .unwrap_or_default();
        let is_script = matches!(self.kind(), Kind::Script { .. });
        if !is_script && self.program.tool_names(&called_as, self.policy).is_empty() {
            return Ok(Vec::new());
        }
        let argv = self.argv()?;
        let mut commands = Vec::new();
        self.collect(&self.program, &self.path, &argv, MAX_LAYERS, &mut commands)?;
        Ok(commands)
    }

    fn collect(
        &self,
        program: &Program,
        path: &OsStr,
        argv: &[OsString],
        layers_left: usize,
        commands: &mut Vec<Argv>,
    ) -> Result<(), Obstacle> {
        let layers_left = layers_left.checked_sub(1).ok_or(Errno::ELOOP)?;
        let (called_as, args) = argv
            .split_first()
            .map_or_else(Default::default, |(first, rest)| (&**first, rest));

        for name in program.tool_names(called_as, self.policy) {
            if is_loader(&name) {
                // A name with no slash is looked for among the libraries, where no tool is
                // installed.
                if let Some((path, argv)) = loaded_program(args)
                    && let Ok(found) = lookup(self.caller, None, path)
                {
                    let loaded = Program::identify(found, path, self.contents)?;
                    self.collect(&loaded, path, &argv, layers_left, commands)?;
                }
            } else if is_toolbox(&name) {
                let names_a_tool = args
                    .first()
                    .is_some_and(|tool| is_guarded(self.policy, &file_name(tool)));
                commands.extend(names_a_tool.then(|| args.to_vec()));
            } else {
                commands.push(once(name.into()).chain(args.iter().cloned()).collect());
            }
        }

        if let Kind::Script {
            interpreter,
            argument,
        } = &program.content.kind
        {
            let leading = once(interpreter.clone())
                .chain(argument.clone())
                .chain(once(path.to_owned()));
            let argv: Argv = leading.chain(args.iter().cloned()).collect();
            let program = Program::identify(
                lookup(self.caller, None, interpreter)?,
                interpreter,
                self.contents,
            )?;
            self.collect(&program, interpreter, &argv, layers_left, commands)?;
        }
        Ok(())
    }
}

impl Program {
    fn identify(
        Found { file, names }: Found,
        path: &OsStr,
        contents: &Contents,
    ) -> Result<Self, Obstacle> {
        let content = contents
            .of(file)
            .map_err(|_| Obstacle::UnreadableProgram(path.to_owned()))?;
        Ok(Self {
            names,
            content: content.ok_or(Errno::EACCES)?,
        })
    }

    /// The watched tools that this program is, or may be, when its `argv[0]` is `called_as`.
    fn tool_names(&self, called_as: &OsStr, policy: &Policy) -> Vec<String> {
        let called_as = file_name(called_as);
        match self.content.kind {
            // A shim only starts the real tool, whose own exec is judged.
            Kind::Guard => return Vec::new(),
            Kind::Git if called_as.starts_with("git-") => return vec![called_as],
            Kind::Git => return vec!["git".to_owned()],
            _ => {}
        }

        let mut names: Vec<String> = once(called_as)
            .chain(self.names.iter().map(|name| file_name(name)))
            .collect();
        let tools = &self.content.tools;
        if let Some(name) = names
            .iter()
            .find(|name| tools.iter().any(|tool| tool.name == **name))
        {
            return vec![name.clone()];
        }
        let disguised = tools
            .iter()
            .filter(|tool| !tool.is_also_installed_as(&names[0]));
        let disguised: Vec<String> = disguised.map(|tool| tool.name.clone()).collect();
        let toolbox = Some(names[0].clone()).filter(|name| is_toolbox(name));
        names.retain(|name| Exec::watches(policy, name));
        names.extend(disguised.into_iter().chain(toolbox));
        names.sort_unstable();
        names.dedup();
        names
    }
}

fn file_name(path: &OsStr) -> String {
    String::from_utf8_lossy(
        path.as_bytes()
            .rsplit(|&byte| byte == b'/')
            .next()
            .unwrap_or_default(),
    )
    .into_owned()
}

fn is_loader(name: &str) -> bool {
    name == "ld.so" || (name.starts_with("ld-") && name.contains(".so"))
}

fn is_toolbox(name: &str) -> bool {
    TOOLBOXES.iter().any(|toolbox| name.starts_with(toolbox))
}

/// The path and the argv of the program that a dynamic loader runs when it is given `args`.
fn loaded_program(args: &[OsString]) -> Option<(&OsStr, Argv)> {
    let mut args = args.iter();
    let mut called_as = None;
    while let Some(arg) = args.next() {
        match arg.to_str() {
            Some("--list" | "--verify") => return None,
            Some("--argv0") => called_as = args.next(),
            Some(option) if LOADER_OPTIONS_WITH_VALUE.contains(&option) => drop(args.next()),
            Some(option) if option.starts_with("--") => {}
            _ => {
                return Some((
                    arg,
                    once(called_as.unwrap_or(arg))
                        .chain(args)
                        .cloned()
                        .collect(),
                ));
            }
        }
    }
    None
}
