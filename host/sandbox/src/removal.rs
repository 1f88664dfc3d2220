//! Removes what outlasts a sandbox: images, and the volumes that hold agents' state.

use bollard::query_parameters::{RemoveImageOptions, RemoveVolumeOptions};
use scc_base::error::{Describe, Result};

use super::engine::{Engine, status};

/// Says whether it is gone. One that a container uses stays.
pub async fn remove_image(engine: &Engine, tag: &str) -> Result<bool> {
    gone(
        engine
            .api
            .remove_image(tag, None::<RemoveImageOptions>, None)
            .await
            .map(drop),
        tag,
    )
}

/// Says whether it is gone. One that a container uses stays.
pub async fn remove_volume(engine: &Engine, name: &str) -> Result<bool> {
    gone(
        engine
            .api
            .remove_volume(name, None::<RemoveVolumeOptions>)
            .await,
        name,
    )
}

fn gone(removal: std::result::Result<(), bollard::errors::Error>, name: &str) -> Result<bool> {
    match removal {
        Err(error) if status(&error) == Some(404) => Ok(true),
        Err(error) if status(&error) == Some(409) => Ok(false),
        result => result
            .map(|()| true)
            .describe(&format!("cannot remove `{name}`")),
    }
}
