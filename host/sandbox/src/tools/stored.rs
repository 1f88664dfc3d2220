//! Which tools the engine holds.
//!
//! An install can be killed half-way, and a volume's labels cannot change. So a second, empty
//! volume is created after the install, to say that the first is complete.

use bollard::models::VolumeCreateRequest;
use bollard::query_parameters::ListVolumesOptions;
use jiff::{SignedDuration, Timestamp};
use scc_base::error::{Describe, Result};

use super::Tool;
use crate::engine::{Engine, filter};
use crate::lease::Labels;
use crate::removal::remove_volume;

const TOOL_LABEL: &str = "scc.tool";
const MARKER_SUFFIX: &str = "-complete";

/// A tool's volume in the engine.
#[derive(Clone, Debug)]
pub struct StoredTool {
    pub volume: String,
    /// `None` if its install has not finished.
    completed_at: Option<Timestamp>,
}

pub async fn stored_tools(engine: &Engine) -> Result<Vec<StoredTool>> {
    let listing = engine
        .api
        .list_volumes(Some(ListVolumesOptions {
            filters: filter("label", TOOL_LABEL),
        }))
        .await;
    let volumes = listing
        .describe("cannot list the tools")?
        .volumes
        .unwrap_or_default();
    let completed_at = |name: &str| {
        let marker = volumes
            .iter()
            .find(|it| it.name.strip_suffix(MARKER_SUFFIX) == Some(name))?;
        Some(
            marker
                .created_at
                .as_deref()
                .and_then(|time| time.parse().ok())
                .unwrap_or_else(Timestamp::now),
        )
    };
    let tools = volumes
        .iter()
        .filter(|volume| !volume.name.ends_with(MARKER_SUFFIX));
    Ok(tools
        .map(|it| StoredTool {
            volume: it.name.clone(),
            completed_at: completed_at(&it.name),
        })
        .collect())
}

impl StoredTool {
    /// One that was never completed counts as old.
    pub fn is_older_than(&self, age: SignedDuration) -> bool {
        self.completed_at
            .is_none_or(|time| Timestamp::now().duration_since(time) >= age)
    }

    /// Says whether it is gone. One that a sandbox or an install uses stays.
    pub async fn remove(&self, engine: &Engine) -> Result<bool> {
        Ok(remove_volume(engine, &self.volume).await?
            && remove_marker(engine, &self.volume).await?)
    }
}

impl Tool {
    /// Those of `tools` that the engine does not hold whole.
    pub async fn missing<'a>(engine: &Engine, tools: &'a [Self]) -> Result<Vec<&'a Self>> {
        let stored = if tools.is_empty() {
            Vec::new()
        } else {
            stored_tools(engine).await?
        };
        let is_complete = |volume: String| {
            stored
                .iter()
                .any(|it| it.volume == volume && it.completed_at.is_some())
        };
        Ok(tools
            .iter()
            .filter(|tool| !is_complete(tool.volume()))
            .collect())
    }

    pub(super) fn labels(&self) -> Labels {
        [(TOOL_LABEL.to_owned(), self.title.clone())].into()
    }

    pub(super) async fn mark_complete(&self, engine: &Engine) -> Result<()> {
        let name = Some(format!("{}{MARKER_SUFFIX}", self.volume()));
        let marker = VolumeCreateRequest {
            name,
            labels: Some(self.labels()),
            ..Default::default()
        };
        engine
            .api
            .create_volume(marker)
            .await
            .map(drop)
            .describe("cannot create a volume")
    }
}

pub(super) async fn remove_marker(engine: &Engine, volume: &str) -> Result<bool> {
    remove_volume(engine, &format!("{volume}{MARKER_SUFFIX}")).await
}
