//! An internal network whose only way out is a sidecar that runs Squid.
//!
//! The network and the sidecar are slow to make, so they stay warm between sessions. Each session
//! gets a new Squid process, and between sessions there is neither a Squid nor an uplink.

mod proxy;
mod rules;
mod upstream;

use std::collections::HashMap;

use bollard::models::{
    ContainerCreateBody, EndpointSettings, NetworkConnectRequest, NetworkCreateRequest,
    NetworkDisconnectRequest, NetworkInspect, NetworkingConfig,
};

pub use proxy::{Denial, Proxy};
pub use upstream::Upstream;

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output;

use super::container::Container;
use super::engine::Engine;
use super::lease::Lease;
use super::plan::{LaunchPlan, Limits};
use super::specification::{confined, strings};

const PROXY_HOST: &str = "scc-proxy";
/// Without this option, the host has an address on the network, and its own services answer there.
const NO_HOST_ADDRESS: &str = "com.docker.network.bridge.inhibit_ipv4";
const SIDECAR_LIMITS: Limits = Limits {
    memory_mb: 512,
    processes: 64,
};

/// What points a sandbox's tools at the proxy, and keeps them on loopback for its own servers.
pub fn proxy_variables() -> impl Iterator<Item = (String, String)> {
    let url = format!("http://{PROXY_HOST}:{}", rules::PORT);
    in_both_cases([
        ("HTTP_PROXY", url.clone()),
        ("HTTPS_PROXY", url),
        ("NO_PROXY", "localhost,127.0.0.1,::1".to_owned()),
    ])
}

/// Tools disagree on how the proxy's variables are spelled.
pub fn in_both_cases(
    variables: [(&'static str, String); 3],
) -> impl Iterator<Item = (String, String)> {
    variables.into_iter().flat_map(|(name, value)| {
        [
            (name.to_owned(), value.clone()),
            (name.to_lowercase(), value),
        ]
    })
}

/// The network and the sidecar both have the lease's name.
#[derive(Debug)]
pub struct Egress {
    engine: Engine,
    lease: Lease,
    is_warm: bool,
}

impl Egress {
    pub async fn claim(engine: &Engine, plan: &LaunchPlan) -> Result<Self> {
        let kind = format!("egress-{}", plan.proxy_image().digest());
        while let Some(lease) = engine.leases.take_warm(&kind) {
            let egress = Self {
                engine: engine.clone(),
                lease,
                is_warm: true,
            };
            if egress
                .members()
                .await
                .is_ok_and(|members| members.contains_key(egress.network()))
            {
                return Ok(egress);
            }
        }
        Ok(Self {
            engine: engine.clone(),
            lease: engine.leases.take(&kind)?,
            is_warm: false,
        })
    }

    pub fn network(&self) -> &str {
        self.lease.name()
    }

    pub async fn create_network(&self) -> Result<()> {
        if self.is_warm {
            return Ok(());
        }
        let request = NetworkCreateRequest {
            name: self.network().to_owned(),
            driver: Some("bridge".into()),
            internal: Some(true),
            enable_ipv6: Some(false),
            options: Some(HashMap::from([(
                NO_HOST_ADDRESS.to_owned(),
                "true".to_owned(),
            )])),
            labels: Some(self.lease.labels()),
            ..Default::default()
        };
        let created = self
            .engine
            .api
            .create_network(request)
            .await
            .describe("cannot create the sandbox's network");
        created.map_err(|error| {
            error.hint("if the engine is out of subnets, stop a sandbox or a network")
        })?;
        // Podman drops the option without a word.
        if self
            .inspect()
            .await?
            .options
            .is_some_and(|options| options.contains_key(NO_HOST_ADDRESS))
        {
            return Ok(());
        }
        Err(Error::new(
            Kind::Prerequisite,
            "this engine cannot enforce the network policy `web-egress-enforced`",
        )
        .cause("it would let the sandbox reach the host's own services")
        .hint("use Docker Engine, or choose another policy with `--network`"))
    }

    /// Returns once the proxy serves `sandbox`, and nothing else is on the network.
    pub async fn start_proxy(
        &self,
        plan: &LaunchPlan,
        sandbox: &str,
        on_denial: impl Fn(Denial) + Send + 'static,
    ) -> Result<Proxy> {
        let sidecar = Container::named(&self.engine, self.network());
        output::debug(format_args!(
            "starting the proxy in a {} sidecar",
            if self.is_warm { "warm" } else { "new" }
        ));
        if !self.is_warm {
            sidecar.create(self.sidecar_specification(plan)).await?;
            sidecar.start().await?;
        }
        let squid = async {
            let mut members = self.members().await?;
            let address = members.remove(self.network()).unwrap_or_default();
            // The previous session's sandbox may still be on its way out.
            for other in members.keys().filter(|name| *name != sandbox) {
                if !self.engine.remove_container(other).await {
                    return Err(Error::new(
                        Kind::General,
                        format!("cannot remove `{other}` from the network"),
                    ));
                }
            }
            Proxy::start(&sidecar, &address, plan, on_denial).await
        };
        // Squid looks up a company's proxy as it starts, and gives up on one that it cannot find.
        if plan.upstream.is_some() {
            self.connect(&plan.uplink).await?;
            return squid.await;
        }
        let (connected, proxy) = tokio::join!(self.connect(&plan.uplink), squid);
        connected.and(proxy)
    }

    /// Says whether the sidecar is now as it was before the session.
    pub async fn stop_proxy(&self, proxy: Proxy) -> bool {
        let request = NetworkDisconnectRequest {
            container: self.network().to_owned(),
            force: None,
        };
        let uplink = proxy.uplink().to_owned();
        let (stopped, disconnected) = tokio::join!(
            proxy.stop(),
            self.engine.api.disconnect_network(&uplink, request)
        );
        stopped && disconnected.is_ok()
    }

    pub fn keep_warm(self) {
        self.lease.keep_warm();
    }

    async fn connect(&self, uplink: &str) -> Result<()> {
        let request = NetworkConnectRequest {
            container: self.network().to_owned(),
            endpoint_config: None,
        };
        let connected = self.engine.api.connect_network(uplink, request).await;
        connected
            .describe_as(Kind::Prerequisite, || {
                format!("cannot connect the proxy to the network `{uplink}`")
            })
            .map_err(|error| {
                error.hint(
                    "set `SCC_UPLINK_NETWORK` to a bridge network that `docker network ls` shows",
                )
            })
    }

    async fn inspect(&self) -> Result<NetworkInspect> {
        self.engine
            .api
            .inspect_network(self.network(), None)
            .await
            .describe("cannot inspect the sandbox's network")
    }

    /// The name of each running container on the network, and its address with the prefix length.
    async fn members(&self) -> Result<HashMap<String, String>> {
        let members = self.inspect().await?.containers.unwrap_or_default();
        Ok(members
            .into_values()
            .filter_map(|member| member.name.zip(member.ipv4_address))
            .collect())
    }

    fn sidecar_specification(&self, plan: &LaunchPlan) -> ContainerCreateBody {
        let endpoint = EndpointSettings {
            aliases: strings([PROXY_HOST]),
            ..Default::default()
        };
        let endpoints = HashMap::from([(self.network().to_owned(), endpoint)]);
        let mut host_config = confined(self.network(), SIDECAR_LIMITS);
        // The sidecar has a leg on both networks, and must not route between them.
        host_config.sysctls = Some(HashMap::from([(
            "net.ipv4.ip_forward".to_owned(),
            "0".to_owned(),
        )]));
        ContainerCreateBody {
            image: Some(plan.proxy_image().tag().to_owned()),
            cmd: strings(["bash", "/usr/local/lib/scc/idle.sh"]),
            user: Some("proxy".into()),
            labels: Some(self.lease.labels()),
            networking_config: Some(NetworkingConfig {
                endpoints_config: Some(endpoints),
            }),
            host_config: Some(host_config),
            ..Default::default()
        }
    }
}
