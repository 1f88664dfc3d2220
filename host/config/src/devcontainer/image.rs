//! `image` and `build`.
//!
//! A dev container's Dockerfile is written for BuildKit and for the whole project as its context.
//! It is rewritten here for the classic builder and for the few files that the developer can
//! review.

use std::collections::{BTreeMap, BTreeSet};

use super::dockerfile::{Dockerfile, Instruction};
use super::file::{File, Scalar};
use super::files::{Files, MAX_FILES_IN_SOURCE, below, join, parent};
use super::left_out::{LeftOut, lists};
use super::places::Places;
use super::references::{Piece, fill, shell_style};
use super::variables::Values;
use crate::effective::Build;
use crate::format::{EnvironmentSettings, WorkspacePath};

/// Words in the names of images that `scc` cannot build on.
const NOT_DEBIAN: &str = "alpine almalinux amazonlinux archlinux azurelinux centos distroless fedora mariner nixos opensuse oraclelinux \
    rockylinux scratch ubi wolfi";
const MAX_STAGES: usize = 64;
const MAX_VARIABLE_BYTES: usize = 4096;

pub enum Source {
    Image(String),
    Dockerfile(Recipe),
}

/// Its paths are relative to the workspace's root.
pub struct Recipe {
    pub dockerfile: String,
    pub context: String,
    pub target: Option<String>,
    pub arguments: Values,
}

impl Source {
    /// `directory` holds the file.
    pub fn of(
        file: &File,
        directory: &str,
        places: &Places,
        left_out: &mut LeftOut,
    ) -> Option<Self> {
        let text = |written: &str| fill(&places.pieces_for_image(written), |_| None);
        let Some(dockerfile) = file.docker_file.as_ref().or(file.build.dockerfile.as_ref()) else {
            return left_out
                .unless("image", text(file.image.as_ref()?))
                .map(Self::Image);
        };
        if !file.build.options.is_empty() {
            left_out.add("build.options", "scc sets the builder's options");
        }
        let resolve = |path: &str| {
            places
                .resolve(directory, path)
                .ok_or(format!("`{path}` is outside the workspace"))
        };
        let recipe = || -> Result<Recipe, String> {
            let dockerfile = resolve(dockerfile)?;
            // The specification says `.`, and the reference implementation takes the Dockerfile's
            // directory.
            let context = file
                .context
                .as_ref()
                .or(file.build.context.as_ref())
                .filter(|path| !path.is_empty());
            let context =
                context.map_or(Ok(parent(&dockerfile).to_owned()), |path| resolve(path))?;
            let arguments = file.build.args.iter().filter_map(|(name, value)| {
                value
                    .as_ref()
                    .map(|Scalar(text)| (name.clone(), places.pieces_for_image(text)))
            });
            let target = file.build.target.as_deref().map(text).transpose()?;
            Ok(Recipe {
                dockerfile,
                context,
                target,
                arguments: arguments.collect(),
            })
        };
        left_out.unless("build", recipe()).map(Self::Dockerfile)
    }

    pub fn add_to(
        self,
        settings: &mut EnvironmentSettings,
        files: &mut Files<'_>,
        left_out: &mut LeftOut,
    ) -> Option<Build> {
        match self {
            Self::Image(name) => {
                settings.image = left_out.unless(
                    "image",
                    require_debian(&name).and_then(|()| name.try_into()),
                );
                None
            }
            Self::Dockerfile(recipe) => {
                let path: WorkspacePath =
                    left_out.unless("build", recipe.dockerfile.clone().try_into())?;
                let build = recipe.build(files, left_out);
                let build = left_out.unless(&path, build)?;
                settings.dockerfile = Some(path);
                Some(build)
            }
        }
    }
}

/// Only the name is known here. A build checks the image itself.
fn require_debian(image: &str) -> Result<(), String> {
    let path = image
        .split_once('/')
        .filter(|(host, _)| host.contains('.'))
        .map_or(image, |(_, path)| path);
    let is_debian = ["debian", "ubuntu"].iter().any(|name| path.contains(name));
    match path
        .split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| lists(NOT_DEBIAN, word))
        && !is_debian
    {
        true => Err(format!(
            "`{image}` is not based on Debian or Ubuntu, so scc's own image is used"
        )),
        false => Ok(()),
    }
}

/// The values of `ARG` and `ENV`, as far as they are known.
type Scope = BTreeMap<String, String>;

fn expand(text: &str, scope: &Scope) -> Result<String, String> {
    fill(&shell_style(text), |name| scope.get(name).cloned())
}

/// What BuildKit defines by itself.
fn platform_arguments() -> impl Iterator<Item = (String, String)> {
    let architecture = if cfg!(target_arch = "aarch64") {
        "arm64"
    } else {
        "amd64"
    };
    let values = [
        ("PLATFORM", format!("linux/{architecture}")),
        ("OS", "linux".into()),
        ("ARCH", architecture.into()),
    ];
    values.into_iter().flat_map(|(name, value)| {
        ["BUILD", "TARGET"].map(|side| (format!("{side}{name}"), value.clone()))
    })
}

impl Recipe {
    fn build(&self, files: &mut Files<'_>, left_out: &mut LeftOut) -> Result<Build, String> {
        let text = files
            .text(&self.dockerfile)
            .ok_or("it is missing, or is not text of up to 1 MiB")?;
        let dockerfile = Dockerfile::parse(&text)?;
        let count = dockerfile.stages.len();
        if count > MAX_STAGES {
            return Err(format!("it has more than {MAX_STAGES} stages"));
        }
        let target = match self.target.as_deref().filter(|name| !name.is_empty()) {
            Some(name) => dockerfile
                .stage(name, count)
                .ok_or(format!("it has no stage `{name}`"))?,
            None => count - 1,
        };
        let arguments = self.literal_arguments(left_out);
        let mut globals: Scope = platform_arguments()
            .filter(|(name, _)| text.contains(name))
            .collect();
        let mut rewritten: String = globals
            .iter()
            .map(|(name, value)| format!("ARG {name}={value}\n"))
            .collect();
        for instruction in &dockerfile.preamble {
            define(instruction, &arguments, &mut globals);
            rewritten += &instruction.text();
        }
        let declares_base = dockerfile.preamble.iter().any(|it| it.operands == "BASE");
        let takes_base = declares_base && !globals.contains_key("BASE");

        let mut rewriter = Rewriter {
            recipe: self,
            dockerfile: &dockerfile,
            arguments,
            globals,
            files,
            done: BTreeMap::new(),
        };
        let last = rewriter.stage(target).clone();
        require_debian(&last.image)?;
        if let Some(Stop { line, why }) = &last.stop {
            left_out.add(
                format!("{} from line {line}", self.dockerfile),
                format!("{why}; the steps before it are built"),
            );
        }
        let mut copied = BTreeMap::new();
        for index in 0..=target {
            match rewriter.done.remove(&index) {
                Some(stage) if last.needs.contains(&index) => {
                    rewritten += &stage.text;
                    copied.extend(stage.files);
                }
                // The classic builder builds every stage, and `--from` may count them.
                _ => rewritten += "FROM scratch\nLABEL unused=true\n",
            }
        }
        Ok(Build {
            dockerfile: rewritten,
            files: copied,
            arguments: rewriter.arguments,
            takes_base,
        })
    }

    /// An image records its arguments, so none comes from the host.
    fn literal_arguments(&self, left_out: &mut LeftOut) -> Scope {
        let literal = self.arguments.iter().filter_map(|(name, pieces)| {
            if pieces
                .iter()
                .any(|piece| matches!(piece, Piece::Host(_) | Piece::Container(_)))
            {
                left_out.add(
                    format!("build argument {name}"),
                    "your variables do not go into an image, so it has its default",
                );
            }
            Some((name.clone(), fill(pieces, |_| None).ok()?))
        });
        literal.collect()
    }
}

/// Follows an `ARG` or an `ENV`. `given` has the values that override an argument's default.
fn define(instruction: &Instruction, given: &Scope, scope: &mut Scope) {
    let mut words = instruction.words();
    if instruction.keyword == "ENV" && words.first().is_some_and(|name| !name.contains('=')) {
        words = vec![format!("{}={}", words[0], words[1..].join(" "))];
    }
    for word in words {
        let (name, default) = word
            .split_once('=')
            .map_or((&*word, None), |(name, value)| (name, Some(value)));
        let given = if instruction.keyword == "ARG" {
            given.get(name).cloned()
        } else {
            None
        };
        let value = given
            .or_else(|| expand(default?, scope).ok())
            .filter(|value| value.len() <= MAX_VARIABLE_BYTES);
        scope.extend(value.map(|value| (name.to_owned(), value)));
    }
}

/// The first step that cannot be built. Those after it may depend on it, so they change no files.
#[derive(Clone)]
struct Stop {
    line: usize,
    why: String,
}

#[derive(Clone, Default)]
struct RewrittenStage {
    text: String,
    /// By path in the context.
    files: BTreeMap<String, String>,
    /// Itself, and the stages that it takes anything from.
    needs: BTreeSet<usize>,
    /// The image that it starts from, through any stages in between.
    image: String,
    scope: Scope,
    shell: Vec<String>,
    stop: Option<Stop>,
}

struct Rewriter<'a, 'f> {
    recipe: &'a Recipe,
    dockerfile: &'a Dockerfile,
    arguments: Scope,
    globals: Scope,
    files: &'a mut Files<'f>,
    done: BTreeMap<usize, RewrittenStage>,
}

impl Rewriter<'_, '_> {
    fn stage(&mut self, index: usize) -> &RewrittenStage {
        if !self.done.contains_key(&index) {
            let stage = self.rewrite(index);
            self.done.insert(index, stage);
        }
        &self.done[&index]
    }

    fn rewrite(&mut self, index: usize) -> RewrittenStage {
        let written = &self.dockerfile.stages[index];
        let image = expand(written.image(), &self.globals).unwrap_or_default();
        let mut stage = match self.dockerfile.stage(&image, index) {
            Some(earlier) => self.stage(earlier).clone(),
            None => {
                let shell = vec!["/bin/sh".into(), "-c".into()];
                RewrittenStage {
                    image,
                    shell,
                    scope: self.globals.clone(),
                    ..RewrittenStage::default()
                }
            }
        };
        stage.text = written.from.text();
        stage.needs.insert(index);
        for step in &written.steps {
            let rewritten = match step.keyword.as_str() {
                "RUN" | "COPY" | "ADD" if stage.stop.is_some() => continue,
                "RUN" => run(step, &stage.shell).map_err(|why| Stop {
                    line: step.line,
                    why,
                }),
                "COPY" | "ADD" => self.copy(step, index, &mut stage),
                // The engine would mount a volume there.
                "VOLUME" => continue,
                "ARG" | "ENV" => {
                    define(step, &self.arguments, &mut stage.scope);
                    Ok(step.clone())
                }
                "SHELL" => {
                    stage.shell = step.words();
                    Ok(step.clone())
                }
                _ => Ok(step.clone()),
            };
            match rewritten {
                Ok(step) => stage.text += &step.text(),
                Err(stop) => stage.stop = Some(stop),
            }
        }
        stage
    }

    fn copy(
        &mut self,
        step: &Instruction,
        index: usize,
        stage: &mut RewrittenStage,
    ) -> Result<Instruction, Stop> {
        let stop = |why: String| Stop {
            line: step.line,
            why,
        };
        if !step.documents.is_empty() {
            return Err(stop(needs_buildkit("a here-document")));
        }
        let origin = step.flag("from");
        let files = if origin.is_some() {
            BTreeMap::new()
        } else {
            self.sources(step, &stage.scope).map_err(stop)?
        };
        // The context makes a file executable if it starts with `#!`, which is what `--chmod` is
        // mostly for.
        let has_mode = |mode: &str| {
            let has_it = |text: &String| {
                lists(
                    if text.starts_with("#!") {
                        "755 +x a+x u+x"
                    } else {
                        "644"
                    },
                    mode,
                )
            };
            !files.is_empty() && files.values().all(has_it)
        };
        let step = with_flags(step, |name, value| match name {
            "--from" | "--chown" => Some(true),
            "--link" => Some(false),
            "--chmod" => has_mode(value.trim_start_matches('0')).then_some(false),
            _ => None,
        });
        let step = step.map_err(stop)?;
        if let Some(earlier) = origin.and_then(|name| self.dockerfile.stage(name, index)) {
            let earlier = self.stage(earlier);
            earlier.stop.clone().map_or(Ok(()), |inner| {
                Err(stop(format!("at line {}, {}", inner.line, inner.why)))
            })?;
            stage.needs.extend(&earlier.needs);
        }
        stage.files.extend(files);
        Ok(step)
    }

    /// What a `COPY` or an `ADD` takes from the context.
    fn sources(
        &mut self,
        step: &Instruction,
        scope: &Scope,
    ) -> Result<BTreeMap<String, String>, String> {
        let context = &self.recipe.context;
        let words = step.words();
        let mut texts = BTreeMap::new();
        let mut downloads = false;
        for source in &words[..words.len().saturating_sub(1)] {
            if step.keyword == "ADD" && source.starts_with("http") && source.contains("://") {
                downloads = true;
                continue;
            }
            let source = expand(source, scope)?;
            let plain = join("", source.trim_start_matches('/'))
                .ok_or(format!("`{source}` is outside the context"))?;
            let paths = self.files.copied(context, &plain);
            let paths = paths.ok_or(format!(
                "`{source}` is the whole project, or more than {MAX_FILES_IN_SOURCE} files"
            ))?;
            if paths.is_empty() && !source.contains(['*', '?', '[']) {
                return Err(format!("`{source}` is missing"));
            }
            for path in paths {
                let text = self.files.text(&path).ok_or(format!(
                    "`{path}` is not text of up to 1 MiB in the workspace"
                ))?;
                texts.insert(below(context, &path).to_owned(), text);
            }
        }
        if texts.is_empty() && !downloads {
            Err("it copies no file".into())
        } else {
            Ok(texts)
        }
    }
}

fn run(step: &Instruction, shell: &[String]) -> Result<Instruction, String> {
    let only_saves_time = |mount: &str| {
        mount
            .split(',')
            .any(|it| matches!(it, "type=cache" | "type=tmpfs"))
    };
    let mut step = with_flags(step, |name, value| {
        (name == "--mount" && only_saves_time(value)).then_some(false)
    })?;
    if let Some((_, body)) = step.documents.split_last() {
        let is_whole_script = step.operands.starts_with("<<") && !step.operands.contains(' ');
        let script = match body.first() {
            Some(first) if is_whole_script && first.starts_with("#!") => {
                format!(
                    "{} /dev/stdin {}\n{}",
                    &first[2..],
                    quoted_document(&step.operands),
                    step.documents.join("\n")
                )
            }
            _ if is_whole_script => body.join("\n"),
            _ => format!("{}\n{}", step.operands, step.documents.join("\n")),
        };
        step.operands = serde_json::json!([shell, &[script + "\n"]].concat()).to_string();
    }
    Ok(step)
}

/// The start of a here-document in which the shell expands nothing.
fn quoted_document(start: &str) -> String {
    format!("<<'{}'", start.trim_matches(['<', '-', '\'', '"']))
}

/// `keeps` says whether a flag stays or can go. For any other, the step cannot be built.
fn with_flags(
    step: &Instruction,
    keeps: impl Fn(&str, &str) -> Option<bool>,
) -> Result<Instruction, String> {
    let mut flags = Vec::new();
    for flag in &step.flags {
        let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
        flags.extend(
            keeps(name, value)
                .ok_or_else(|| needs_buildkit(&format!("`{name}`")))?
                .then(|| flag.clone()),
        );
    }
    Ok(Instruction {
        flags,
        ..step.clone()
    })
}

fn needs_buildkit(what: &str) -> String {
    format!("{what} needs BuildKit")
}
