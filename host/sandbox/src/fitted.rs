//! A plan together with what only the engine can tell.

use scc_base::error::Result;

use super::engine::Engine;
use super::image::{Image, ImageSources};
use super::plan::{LaunchPlan, User};

pub struct FittedPlan<'a> {
    plan: &'a LaunchPlan,
    user: User,
    image_sources: ImageSources,
}

impl<'a> FittedPlan<'a> {
    /// It pulls an image that the plan names, if the engine lacks it.
    pub async fn new(engine: &Engine, plan: &'a LaunchPlan) -> Result<Self> {
        let user = if engine.is_rootless().await? {
            User::ROOT
        } else {
            plan.user
        };
        let mut image_sources = plan.image_sources.clone();
        image_sources.pin(engine).await?;
        Ok(Self {
            plan,
            user,
            image_sources,
        })
    }

    pub fn plan(&self) -> &'a LaunchPlan {
        self.plan
    }

    /// The plan's user, as the engine numbers them. A rootless engine maps its owner to root.
    pub fn user(&self) -> User {
        self.user
    }

    /// The plan's sources, with the id of an image in place of its name.
    pub fn image_sources(&self) -> &ImageSources {
        &self.image_sources
    }

    pub fn image(&self) -> Image {
        Image::sandbox(&self.image_sources, self.user.uid, self.user.gid)
    }

    /// What the sandbox's image is built on.
    pub fn project_image(&self) -> Image {
        Image::project(&self.image_sources)
    }
}
