//! Removes the containers, networks and volumes that no launch is using.

use std::time::Duration;

use bollard::models::ContainerSummaryStateEnum as State;
use bollard::query_parameters::{
    ListContainersOptions, ListNetworksOptions, ListVolumesOptions, RemoveVolumeOptions,
};
use futures_util::future::join_all;
use tokio::time::sleep;

use super::engine::{Engine, filter, status};
use super::lease::{LEASE_LABEL, Labels, LeaseState};

/// The engine stops listing a container a moment before it lets go of its volumes and network.
const RELEASE_TIME: Duration = Duration::from_millis(500);

/// Whatever cannot be removed at the second try stays garbage, for the next garbage collection.
pub async fn collect_garbage(engine: &Engine) {
    let garbage = Garbage::find(engine).await;
    if !garbage.remove(engine).await {
        sleep(RELEASE_TIME).await;
        garbage.remove(engine).await;
    }
}

/// The names of what no launch is using.
pub struct Garbage {
    containers: Vec<String>,
    networks: Vec<String>,
    volumes: Vec<String>,
}

impl Garbage {
    pub async fn find(engine: &Engine) -> Self {
        engine.leases.expire();
        let filters = || filter("label", LEASE_LABEL);
        let state_of = |labels: Option<&Labels>| {
            labels.map_or(LeaseState::Leased, |labels| engine.leases.state_of(labels))
        };

        // Judged before the containers are, so that whatever is attached to them is removed first.
        let networks = engine
            .api
            .list_networks(Some(ListNetworksOptions { filters: filters() }))
            .await
            .unwrap_or_default();
        let networks = networks
            .into_iter()
            .filter(|network| state_of(network.labels.as_ref()) != LeaseState::Leased);
        let networks: Vec<_> = networks.filter_map(|network| network.name).collect();
        let volumes = engine
            .api
            .list_volumes(Some(ListVolumesOptions { filters: filters() }))
            .await
            .unwrap_or_default();
        let volumes = volumes.volumes.into_iter().flatten();
        let volumes = volumes.filter(|volume| state_of(Some(&volume.labels)) != LeaseState::Leased);
        let volumes = volumes.map(|volume| volume.name).collect();

        let everything = ListContainersOptions {
            all: true,
            filters: filters(),
            ..Default::default()
        };
        let containers = engine
            .api
            .list_containers(Some(everything))
            .await
            .unwrap_or_default();
        let garbage =
            containers
                .iter()
                .filter(|container| match state_of(container.labels.as_ref()) {
                    LeaseState::Leased => false,
                    LeaseState::Garbage => true,
                    LeaseState::PossiblyLost => {
                        !matches!(container.state, Some(State::RUNNING | State::PAUSED))
                    }
                });
        let names = garbage.filter_map(|container| container.names.as_ref()?.first());
        Self {
            containers: names
                .map(|name| name.trim_start_matches('/').to_owned())
                .collect(),
            networks,
            volumes,
        }
    }

    pub fn names(&self) -> Vec<String> {
        [&self.containers[..], &self.networks, &self.volumes].concat()
    }

    /// Says whether all of it is gone.
    pub async fn remove(&self, engine: &Engine) -> bool {
        let containers = join_all(
            self.containers
                .iter()
                .map(|name| engine.remove_container(name)),
        )
        .await;
        // The engine refuses to remove a network or a volume that is in use.
        let networks = join_all(
            self.networks
                .iter()
                .map(|name| engine.api.remove_network(name)),
        )
        .await;
        let volumes = self
            .volumes
            .iter()
            .map(|name| engine.api.remove_volume(name, None::<RemoveVolumeOptions>));
        let mut failures = networks
            .into_iter()
            .chain(join_all(volumes).await)
            .filter_map(Result::err);
        !containers.contains(&false) && failures.all(|error| status(&error) == Some(404))
    }
}
