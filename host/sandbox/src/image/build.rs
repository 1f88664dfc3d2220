//! Gets an image into the engine.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use bollard::query_parameters::{
    BuildImageOptions, CreateImageOptions, InspectImageOptions, TagImageOptions,
};
use futures_util::StreamExt;
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::program;
use scc_base::store::Lock;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::{sleep, timeout};

use super::company;
use super::recipe::{FETCH_DEBIAN, Image};
use super::sources::{ImageSources, OwnImage};
use crate::archive::Archive;
use crate::engine::{Engine, status};
use crate::guard_binary;
use crate::progress::Progress;
use crate::trust_store::host_certificates;

const PUBLISHED_DEBIAN: &str = "debian:trixie-slim";
/// How long a registry may stay silent.
const REGISTRY_TIMEOUT: Duration = Duration::from_secs(30);

impl ImageSources {
    /// Replaces the name of the project's image with the image that it stands for now, so that what
    /// is built on it follows a `docker pull`.
    pub async fn pin(&mut self, engine: &Engine) -> Result<()> {
        if let Some(OwnImage::Named(reference)) = &self.own {
            fetch(engine, reference).await?;
        }
        self.pin_if_present(engine).await
    }

    /// Like [`Self::pin`], and pulls nothing.
    pub async fn pin_if_present(&mut self, engine: &Engine) -> Result<()> {
        if let Some(OwnImage::Named(reference)) = &mut self.own
            && let Some(id) = image_id(engine, reference).await?
        {
            *reference = id;
        }
        Ok(())
    }
}

impl Image {
    pub async fn is_present(&self, engine: &Engine) -> Result<bool> {
        is_present(engine, self.tag()).await
    }

    /// The `PATH` that the image sets.
    pub(crate) async fn search_path(&self, engine: &Engine) -> Result<Option<String>> {
        let image = engine
            .api
            .inspect_image(self.tag(), None::<InspectImageOptions>)
            .await;
        let variables = image
            .describe("cannot inspect the sandbox's image")?
            .config
            .and_then(|config| config.env);
        Ok(variables
            .iter()
            .flatten()
            .find_map(|variable| variable.strip_prefix("PATH="))
            .map(String::from))
    }

    /// Builds this image, and those below it, unless the engine has it. Other launches wait for the
    /// one that is building.
    pub async fn ensure(&self, engine: &Engine) -> Result<()> {
        if is_present(engine, self.tag()).await? {
            return Ok(());
        }
        if let Some(reference) = &self.recipe.published {
            fetch(engine, reference).await?;
            return self.adopt(engine, reference).await;
        }
        for (_, parent) in &self.recipe.parents {
            Box::pin(parent.ensure(engine)).await?;
        }
        let _turn = self.wait_for_lock(engine).await?;
        if is_present(engine, self.tag()).await? {
            return Ok(());
        }

        Progress::note(format!(
            "building the image {}; this happens once",
            self.repository()
        ));
        let mut progress = Progress::start(self.repository());
        let built = match self.recipe.parents[..] {
            [] => self.obtain_debian(engine, &mut progress).await,
            _ => self.build(engine, Archive::new(), &mut progress).await,
        };
        built.map_err(|error| error.within(format!("cannot build the image {}", self.repository())))
    }

    /// Polls, because a wait in `flock` could not be cancelled.
    async fn wait_for_lock(&self, engine: &Engine) -> Result<Lock> {
        let path = engine.lock_path(&format!("image-{}", self.digest()));
        let mut notice = Some(format!(
            "waiting for the image {}, which is being built",
            self.repository()
        ));
        loop {
            if let Some(lock) = Lock::try_exclusive(&path)? {
                return Ok(lock);
            }
            notice.take().into_iter().for_each(Progress::note);
            sleep(Duration::from_millis(100)).await;
        }
    }

    async fn adopt(&self, engine: &Engine, reference: &str) -> Result<()> {
        let name = TagImageOptions {
            repo: Some(self.repository().into()),
            tag: Some(self.digest().into()),
        };
        engine
            .api
            .tag_image(reference, Some(name))
            .await
            .describe(&format!("cannot tag `{reference}`"))
    }

    async fn obtain_debian(&self, engine: &Engine, progress: &mut Progress) -> Result<()> {
        if pull(engine, PUBLISHED_DEBIAN, progress).await
            || is_present(engine, PUBLISHED_DEBIAN).await?
        {
            return self.adopt(engine, PUBLISHED_DEBIAN).await;
        }
        Progress::note("no registry answers, so Debian is put together from its own packages");
        let scratch = tempfile::tempdir().describe("cannot create a temporary directory")?;
        fetch_debian(scratch.path(), progress).await?;
        let mut context = Archive::new();
        context.add_tree(&scratch.path().join("context"))?;
        self.build(engine, context, progress).await
    }

    async fn build(
        &self,
        engine: &Engine,
        mut context: Archive,
        progress: &mut Progress,
    ) -> Result<()> {
        let recipe = &self.recipe;
        let certificates = host_certificates();
        let always = [
            ("Dockerfile", recipe.dockerfile.as_str()),
            ("build-ca.pem", &certificates),
        ];
        for (name, content) in recipe
            .files
            .iter()
            .map(|(name, content)| (&**name, &**content))
            .chain(always)
        {
            context.add(
                name.as_ref(),
                content.as_bytes(),
                content.starts_with("#!") && recipe.is_projects,
            )?;
        }
        if recipe.has_guard {
            context.add("scc-guard".as_ref(), guard_binary::CONTENT, true)?;
        }

        let mut arguments = company::build_arguments(&recipe.dockerfile)?;
        arguments.extend(recipe.arguments.clone());
        arguments.extend(
            recipe
                .parents
                .iter()
                .map(|(name, parent)| ((*name).to_owned(), parent.tag().to_owned())),
        );
        let options = BuildImageOptions {
            t: Some(self.tag().to_owned()),
            buildargs: Some(arguments),
            networkmode: company::build_network(),
            rm: true,
            forcerm: true,
            ..Default::default()
        };
        let mut events = engine.api.build_image(
            options,
            None,
            Some(bollard::body_full(context.finish()?.into())),
        );
        while let Some(event) = events.next().await {
            match event {
                Ok(event) => progress.show(&event.stream.unwrap_or_default()),
                Err(error) => {
                    let error = Error::new(Kind::Prerequisite, error.to_string());
                    return Err(error.cause(progress.last_lines()).hint(company::HINT));
                }
            }
        }
        Ok(())
    }
}

async fn is_present(engine: &Engine, tag: &str) -> Result<bool> {
    Ok(image_id(engine, tag).await?.is_some())
}

async fn image_id(engine: &Engine, reference: &str) -> Result<Option<String>> {
    match engine
        .api
        .inspect_image(reference, None::<InspectImageOptions>)
        .await
    {
        Err(error) if status(&error) == Some(404) => Ok(None),
        result => result
            .map(|image| image.id)
            .describe("cannot ask the container engine for its images"),
    }
}

/// Pulls an image that the engine lacks.
async fn fetch(engine: &Engine, reference: &str) -> Result<()> {
    // With no tag, the engine would pull them all.
    let has_tag = reference
        .rsplit('/')
        .next()
        .is_some_and(|name| name.contains(':'));
    let tagged = if has_tag {
        reference.to_owned()
    } else {
        format!("{reference}:latest")
    };
    if is_present(engine, reference).await?
        || pull(engine, &tagged, &mut Progress::start(reference)).await
    {
        return Ok(());
    }
    Err(Error::new(
        Kind::Prerequisite,
        format!("cannot get the image `{reference}`"),
    )
    .cause("the engine lacks it, and no registry delivers it without a login")
    .hint(format!(
        "run `docker pull {reference}`, which uses your logins"
    )))
}

/// Says whether a registry delivered the image.
async fn pull(engine: &Engine, reference: &str, progress: &mut Progress) -> bool {
    let options = CreateImageOptions {
        from_image: Some(reference.to_owned()),
        ..Default::default()
    };
    let mut events = engine.api.create_image(Some(options), None, None);
    loop {
        match timeout(REGISTRY_TIMEOUT, events.next()).await {
            Ok(Some(Ok(event))) => progress.show(&event.status.unwrap_or_default()),
            Ok(None) => return true,
            Ok(Some(Err(_))) | Err(_) => return false,
        }
    }
}

async fn fetch_debian(directory: &Path, progress: &mut Progress) -> Result<()> {
    const FAILURE: &str = "cannot download Debian's packages";
    let mut shell = tokio::process::Command::from(program::command("sh"));
    shell
        .arg("-c")
        .arg(format!("exec 2>&1\n{FETCH_DEBIAN}"))
        .current_dir(directory)
        .envs(company::proxy_settings());
    shell.env(
        "DEBIAN_MIRROR",
        company::debian_mirror("DEBIAN_MIRROR")?.unwrap_or_default(),
    );
    let mut fetch = shell
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .describe(FAILURE)?;
    if let Some(log) = fetch.stdout.take() {
        let mut lines = BufReader::new(log).split(b'\n');
        while let Ok(Some(line)) = lines.next_segment().await {
            progress.show(&String::from_utf8_lossy(&line));
        }
    }
    if fetch.wait().await.describe(FAILURE)?.success() {
        return Ok(());
    }
    Err(Error::new(Kind::Prerequisite, FAILURE)
        .cause(progress.last_lines())
        .hint("without a registry, scc needs wget, gpgv, dpkg-deb, and either debootstrap or apt")
        .hint(format!(
            "or bring `{PUBLISHED_DEBIAN}` to this engine with `docker load`"
        ))
        .hint(company::HINT))
}
