//! A pod, or the template of a workload's pods.

use super::field::{Field, Labels, Resources};
use super::placement::Placement;
use crate::formats::yaml::Read;
use crate::source::Span;

const SPEC_KEYS: &str = "affinity containers hostNetwork initContainers nodeName nodeSelector priorityClassName \
    resources schedulerName tolerations topologySpreadConstraints";
const CONTAINER_KEYS: &str = "ports resources";
const MAX_PORT: u64 = 65_535;

/// The requests and limits of a container, or of a whole pod.
#[derive(Clone, Default)]
pub struct Demands {
    pub requests: Resources,
    pub limits: Resources,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Main,
    Init,
    /// An init container that keeps running.
    Sidecar,
}

#[derive(Clone)]
pub struct Container {
    pub name: String,
    pub span: Span,
    pub resources_span: Span,
    pub role: Role,
    pub demands: Demands,
}

pub struct HostPort {
    pub span: Span,
    pub port: u64,
    pub protocol: &'static str,
    /// `None` stands for all of the node's addresses.
    pub address: Option<String>,
}

pub struct Pod {
    pub labels: Labels,
    /// The init containers in their order, and then the others.
    pub containers: Vec<Container>,
    /// What is asked for the pod as a whole, which replaces the containers' sum.
    pub demands: Demands,
    pub overhead: Resources,
    pub host_ports: Vec<HostPort>,
    pub placement: Placement,
    pub priority_class: Option<String>,
    pub runs_to_completion: bool,
    /// The names of the PersistentVolumeClaims that it mounts.
    pub volume_claims: Vec<String>,
}

impl Demands {
    fn read(field: Field) -> Read<Self> {
        let field = field.with_only("requests limits claims")?;
        let limits = field.at("limits")?.resources()?;
        let mut requests = field.at("requests")?.resources()?;
        for (resource, &limit) in &limits {
            // A limit with no request is the request.
            if *requests.entry(resource.clone()).or_insert(limit) > limit {
                return Err(field.at("requests")?.refusal(format_args!("has more `{resource}` than `limits`")));
            }
        }
        Ok(Demands { requests, limits })
    }
}

impl HostPort {
    fn read(field: Field, has_host_network: bool) -> Read<Option<Self>> {
        let field = field.with_only("containerPort hostPort hostIP name protocol")?;
        let inside = field.at("containerPort")?.required()?.count(1)?;
        let outside = field.at("hostPort")?.count(0)?.filter(|&port| port > 0);
        field.demand(inside.max(outside) <= Some(MAX_PORT), "go up to 65535")?;
        let are_equal = outside.is_none() || outside == inside;
        field
            .at("hostPort")?
            .demand(!has_host_network || are_equal, "has to be `containerPort` under `hostNetwork`")?;
        let protocol = field.at("protocol")?.one_of(&["TCP", "UDP", "SCTP"])?.unwrap_or("TCP");
        let address = field.at("hostIP")?.word()?.filter(|address| *address != "0.0.0.0").map(str::to_owned);
        let port = if has_host_network { inside } else { outside };
        Ok(port.map(|port| HostPort { span: field.span, port, protocol, address }))
    }

    pub fn clashes_with(&self, other: &HostPort) -> bool {
        let addresses_overlap = self.address.is_none() || other.address.is_none() || self.address == other.address;
        self.port == other.port && self.protocol == other.protocol && addresses_overlap
    }
}

impl Pod {
    /// Reads a Pod, or a `template`.
    pub fn read(template: Field) -> Read<Self> {
        let spec = template.at("spec")?.required()?.without_strays(SPEC_KEYS)?;
        let has_host_network = spec.at("hostNetwork")?.flag()?;
        let mut containers = Vec::<Container>::new();
        let mut host_ports = Vec::new();
        for (key, first_role) in [("initContainers", Role::Init), ("containers", Role::Main)] {
            spec.at(key)?.each(|field| {
                let field = field.without_strays(CONTAINER_KEYS)?;
                let name = field.at("name")?.required_word()?.to_owned();
                field
                    .at("name")?
                    .demand(containers.iter().all(|it| it.name != name), "is that of another container")?;
                field.at("image")?.required_word()?;
                field.at("env")?.each(|variable| variable.at("value")?.string())?;
                let is_sidecar = first_role == Role::Init && field.at("restartPolicy")?.word()? == Some("Always");
                let role = if is_sidecar { Role::Sidecar } else { first_role };
                let ports = field.at("ports")?.each(|port| HostPort::read(port, has_host_network))?;
                host_ports.extend(ports.into_iter().flatten().filter(|_| role != Role::Init));
                let resources = field.at("resources")?;
                containers.push(Container {
                    name,
                    span: field.span,
                    resources_span: resources.span,
                    role,
                    demands: Demands::read(resources)?,
                });
                Ok(())
            })?;
        }
        spec.at("containers")?.demand(containers.iter().any(|it| it.role == Role::Main), "needs at least one item")?;
        for (_, annotation) in template.at("metadata.annotations")?.entries()? {
            annotation.string()?;
        }
        let claims = spec.at("volumes")?.each(|volume| volume.at("persistentVolumeClaim.claimName")?.word())?;
        let restart_policy = spec.at("restartPolicy")?.one_of(&["Always", "OnFailure", "Never"])?;
        Ok(Pod {
            labels: template.at("metadata")?.without_strays("labels")?.at("labels")?.labels()?,
            containers,
            demands: Demands::read(spec.at("resources")?)?,
            overhead: spec.at("overhead")?.resources()?,
            host_ports,
            placement: Placement::read(spec)?,
            priority_class: spec.at("priorityClassName")?.word()?.map(str::to_owned),
            runs_to_completion: restart_policy.is_some_and(|policy| policy != "Always"),
            volume_claims: claims.into_iter().flatten().map(str::to_owned).collect(),
        })
    }
}
