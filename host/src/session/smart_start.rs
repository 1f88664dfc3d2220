//! Settles where an agent starts, which agent it is, and which conversation it continues.

use std::path::Path;

use scc_base::error::{Error, Kind, Result};
use scc_base::output::{Prompter, one_line};
use scc_base::store::Paths;
use scc_base::workspace::{FoundBy, Workspace};
use scc_config::{EffectiveConfig, Provider, ProviderChoice};

use super::history::{History, Session};
use super::quick_resume::{self, Answer};
use super::workspace_picker;
use crate::agent;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resume {
    /// Show Quick Resume, if there is anything to resume and anyone to ask.
    Offer,
    Never,
    Latest,
    Select,
}

/// What the command line says.
pub struct StartOptions<'a> {
    pub workspace: Option<&'a Path>,
    pub pick_workspace: bool,
    pub resume: Resume,
    /// A name for a new session, or the name or id of the one to resume.
    pub session: Option<&'a str>,
    pub provider: Option<Provider>,
    pub no_container: bool,
}

pub struct Start {
    pub workspace: Workspace,
    pub config: EffectiveConfig,
    pub provider: Provider,
    pub resumed: Option<Session>,
}

impl Start {
    /// Such as `api · main · team backend · Claude Code · web-egress-enforced`.
    pub fn context_line(&self, branch: Option<&str>) -> String {
        let parts = [
            Some(self.workspace.name()),
            branch.map(String::from),
            self.config.team_name().map(|team| format!("team {team}")),
            Some(agent::of(self.provider).profile().title.to_owned()),
            Some(self.config.network.value.to_string()),
            self.resumed
                .as_ref()
                .map(|session| format!("resuming \"{}\"", session.label())),
        ];
        one_line(&parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")).into_owned()
    }
}

/// A resumed session gets today's configuration, like any other.
pub fn choose(
    paths: &Paths,
    prompter: Prompter,
    options: &StartOptions,
    configure: impl Fn(&Workspace) -> Result<EffectiveConfig>,
) -> Result<Start> {
    let chooser = Chooser {
        paths,
        prompter,
        options,
        history: History::new(paths),
    };
    let (workspace, config, resumed) = match options.resume {
        Resume::Offer | Resume::Never => chooser.offer(configure)?,
        Resume::Latest | Resume::Select => {
            let (workspace, resumed) = chooser.find()?;
            let config = configure(&workspace)?;
            (workspace, config, resumed)
        }
    };
    let named = options
        .provider
        .or(resumed.as_ref().map(|session| session.launched.provider));
    let provider = choose_provider(paths, prompter, &config, named)?;
    Ok(Start {
        workspace,
        config,
        provider,
        resumed,
    })
}

/// The one named; else the user's answer under `ask`; else the usual one.
pub fn choose_provider(
    paths: &Paths,
    prompter: Prompter,
    config: &EffectiveConfig,
    named: Option<Provider>,
) -> Result<Provider> {
    let allowed = &config.allowed_providers.value;
    let provider = match named {
        Some(provider) => provider,
        None if config.selected_provider == Some(ProviderChoice::Ask)
            && prompter.is_interactive()
            && allowed.len() > 1 =>
        {
            let titles: Vec<String> = allowed
                .iter()
                .map(|&each| agent::of(each).profile().title.to_owned())
                .collect();
            allowed[prompter.select("Which agent?", &titles, "pass `--provider`")?]
        }
        None => usual_provider(paths, config)?,
    };
    config.require_provider(provider)?;
    Ok(provider)
}

/// The last used here; else the preference; else the first that is allowed.
pub fn usual_provider(paths: &Paths, config: &EffectiveConfig) -> Result<Provider> {
    let allowed = &config.allowed_providers.value;
    let last = History::new(paths).last_provider(&config.workspace)?;
    let mut candidates = last
        .into_iter()
        .chain(config.selected_provider.and_then(ProviderChoice::provider))
        .chain(Provider::ALL);
    Ok(candidates
        .find(|provider| allowed.contains(provider))
        .unwrap_or(Provider::Claude))
}

struct Chooser<'a> {
    paths: &'a Paths,
    prompter: Prompter,
    options: &'a StartOptions<'a>,
    history: History,
}

impl Chooser<'_> {
    /// Workspace first, then Quick Resume.
    fn offer(
        &self,
        configure: impl Fn(&Workspace) -> Result<EffectiveConfig>,
    ) -> Result<(Workspace, EffectiveConfig, Option<Session>)> {
        let evident = self.evident_workspace()?;
        loop {
            let workspace = evident
                .clone()
                .map_or_else(|| workspace_picker::pick(self.paths, self.prompter), Ok)?;
            let config = configure(&workspace)?;
            let may_offer = self.options.resume == Resume::Offer && self.prompter.is_interactive();
            let mut sessions = if may_offer {
                self.resumable(Some(workspace.root()))?
            } else {
                Vec::new()
            };
            sessions.retain(|session| config.require_provider(session.launched.provider).is_ok());
            let answer = match sessions.len() {
                0 => Answer::New,
                _ if config.session.auto_resume.value == Some(true) => Answer::Resume(0),
                _ => quick_resume::ask(
                    &format!("Quick Resume: {}", workspace.name()),
                    &rows(&sessions, false),
                )?,
            };
            match answer {
                Answer::Resume(index) => {
                    return Ok((workspace, config, Some(sessions.swap_remove(index))));
                }
                Answer::New => return Ok((workspace, config, None)),
                Answer::Back if evident.is_some() => return Err(Error::cancelled()),
                Answer::Back => {}
            }
        }
    }

    /// Session first. It is looked for in every workspace, unless one is evident.
    fn find(&self) -> Result<(Workspace, Option<Session>)> {
        if self.options.resume == Resume::Select && !self.prompter.is_interactive() {
            return Err(Error::new(Kind::Usage, "`--select` needs a terminal").hint(
                "pass `--resume`, with `--session NAME` for a session other than the latest",
            ));
        }
        let evident = match self.options.pick_workspace {
            true => Some(workspace_picker::pick(self.paths, self.prompter)?),
            false => self.evident_workspace()?,
        };
        let mut sessions = self.resumable(evident.as_ref().map(Workspace::root))?;
        if sessions.is_empty() {
            let place = evident
                .as_ref()
                .map(|workspace| format!(" in `{}`", workspace.root().display()))
                .unwrap_or_default();
            let error = Error::new(
                Kind::General,
                format!("there is no session to resume{place}"),
            )
            .hint("`scc sessions` lists them, and `scc start` starts a new one");
            let had_no_container = |session: &Session| {
                let launched = &session.launched;
                launched.no_container
                    && evident
                        .as_ref()
                        .is_none_or(|it| it.root() == launched.workspace)
            };
            if !self.options.no_container && self.history.sessions()?.iter().any(had_no_container) {
                return Err(error
                    .hint("a session that had no container resumes only with `--no-container`"));
            }
            return Err(error);
        }
        let answer = match self.options.resume {
            Resume::Select => quick_resume::ask("Sessions", &rows(&sessions, evident.is_none()))?,
            _ => Answer::Resume(0),
        };
        let session = match answer {
            Answer::Resume(index) => sessions.swap_remove(index),
            Answer::New => {
                return Ok((
                    evident
                        .map_or_else(|| workspace_picker::pick(self.paths, self.prompter), Ok)?,
                    None,
                ));
            }
            Answer::Back => return Err(Error::cancelled()),
        };
        let workspace = evident.map_or_else(
            || Workspace::locate(self.paths, Some(&session.launched.workspace)),
            Ok,
        )?;
        Ok((workspace, Some(session)))
    }

    /// The workspace that was named, or the project that holds the current directory.
    fn evident_workspace(&self) -> Result<Option<Workspace>> {
        if self.options.pick_workspace {
            return Ok(None);
        }
        let workspace = Workspace::locate(self.paths, self.options.workspace)?;
        Ok((workspace.found_by() != FoundBy::CurrentDirectory).then_some(workspace))
    }

    fn resumable(&self, workspace: Option<&Path>) -> Result<Vec<Session>> {
        let mut sessions = self.history.sessions()?;
        sessions.retain(|session| {
            let launched = &session.launched;
            workspace.map_or_else(
                || launched.workspace.is_dir(),
                |root| root == launched.workspace,
            ) && self
                .options
                .provider
                .is_none_or(|provider| provider == launched.provider)
                && self
                    .options
                    .session
                    .is_none_or(|name| session.answers_to(name))
                && self.options.no_container == launched.no_container
                && !self.history.is_running(session)
        });
        Ok(sessions)
    }
}

fn rows(sessions: &[Session], with_workspace: bool) -> Vec<String> {
    let row = |session: &Session| {
        let launched = &session.launched;
        let workspace = if with_workspace {
            launched
                .workspace
                .file_name()
                .map(|name| name.to_string_lossy())
        } else {
            None
        };
        let place: Vec<&str> = workspace
            .as_deref()
            .into_iter()
            .chain(launched.branch.as_deref())
            .collect();
        format!(
            "{:<8}  {:<6}  {}  {}",
            session.age(),
            launched.provider.id(),
            place.join(" "),
            session.label()
        )
    };
    sessions.iter().map(row).collect()
}
