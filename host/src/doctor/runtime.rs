//! The container engine, and the images that it holds.

use scc_base::error::Result;
use scc_config::{EffectiveConfig, Provider};
use scc_sandbox::{Engine, Image, Tool, User};

use super::check::{Check, Subject};
use crate::{agent, environment};

const DOCKER: Subject = Subject("Docker", "backend");
const BACKEND: Subject = Subject("Runtime Backend", "backend");
const IMAGES: Subject = Subject("Images", "backend");
const FIX: &str = "restart the container engine";

pub struct Runtime {
    pub checks: Vec<Check>,
    /// `None` if the engine does not answer.
    pub endpoint: Option<String>,
}

pub async fn examine(config: Option<&EffectiveConfig>, provider: Provider) -> Runtime {
    let described = async {
        let engine = Engine::connect().await?;
        engine.about().await.map(|about| (engine, about))
    };
    let (engine, about) = match described.await {
        Ok(described) => described,
        Err(error) => {
            return Runtime {
                checks: vec![DOCKER.fails_with(&error, FIX)],
                endpoint: None,
            };
        }
    };
    let answers = format!(
        "{} {} answers at {}",
        about.product,
        about.version,
        engine.endpoint()
    );
    let mut checks = vec![Check {
        version: Some(about.version.clone()),
        ..DOCKER.passes(answers)
    }];

    let rootless = if about.is_rootless { ", rootless" } else { "" };
    let backend = format!(
        "{} containers, kernel {}, runtime {}{rootless}",
        about.system, about.kernel, about.runtime
    );
    checks.push(match about.system.as_str() {
        "linux" if about.product.contains("Podman") => BACKEND.warns(
            format!("{backend}; Podman cannot give `web-egress-enforced`"),
            "use Docker Engine for that policy",
        ),
        "linux" => BACKEND.passes(backend),
        _ => BACKEND.fails(backend, "switch the engine to Linux containers"),
    });
    if let Some(config) = config {
        let user = if about.is_rootless {
            User::ROOT
        } else {
            User::current()
        };
        checks.push(
            images(&engine, config, provider, user)
                .await
                .unwrap_or_else(|error| IMAGES.fails_with(&error, FIX)),
        );
    }
    Runtime {
        checks,
        endpoint: Some(engine.endpoint().to_owned()),
    }
}

async fn images(
    engine: &Engine,
    config: &EffectiveConfig,
    provider: Provider,
    user: User,
) -> Result<Check> {
    let mut sources = environment::image_sources(&config.environment);
    sources.pin_if_present(engine).await?;
    let tools = [
        environment::toolchains::tools(&config.environment)?,
        vec![agent::of(provider).profile().tool(config)],
    ]
    .concat();
    let mut missing: Vec<&str> = Tool::missing(engine, &tools)
        .await?
        .iter()
        .map(|tool| tool.name.as_str())
        .collect();
    let needed = [
        ("the sandbox", Image::sandbox(&sources, user.uid, user.gid)),
        ("the proxy", Image::proxy_from(&sources)),
    ];
    for (purpose, image) in needed {
        if !image.is_present(engine).await? {
            missing.push(purpose);
        }
    }
    Ok(match missing.join(", ").as_str() {
        "" => IMAGES.passes(format!("ready for {provider}")),
        missing => IMAGES.warns(
            format!("not built yet for {missing}"),
            "run `scc start`, which builds them once",
        ),
    })
}
