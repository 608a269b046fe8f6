//! The parts of the engine's nodes, services and tasks that are read. A field that is absent has its default.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::policy::Cluster;
use crate::trust::endpoint::items;

/// Nanoseconds of CPU a second, and bytes of memory.
pub type Resources = [i64; 2];

fn resources(json: &Json) -> Resources {
    ["NanoCPUs", "MemoryBytes"].map(|key| json[key].as_i64().unwrap_or(0))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Node {
    #[serde(rename = "ID")]
    pub id: String,
    #[serde(default)]
    pub version: Json,
    spec: Json,
    #[serde(default)]
    description: Json,
    #[serde(default)]
    status: Json,
}

impl Node {
    pub fn hostname(&self) -> &str {
        self.description["Hostname"].as_str().unwrap_or(&self.id)
    }

    pub fn is_in(&self, Cluster { label: (key, value), .. }: &Cluster) -> bool {
        self.spec["Labels"][key].as_str().is_some_and(|label| label.eq_ignore_ascii_case(value))
    }

    pub fn is_active(&self) -> bool {
        self.status["State"] == "ready" && self.spec["Availability"] == "active"
    }

    pub fn is_standby(&self) -> bool {
        self.status["State"] == "ready" && self.spec["Availability"] == "drain"
    }

    pub fn is_manager(&self) -> bool {
        self.spec["Role"] == "manager"
    }

    pub fn resources(&self) -> Resources {
        resources(&self.description["Resources"])
    }

    /// Evaluates a constraint as swarmkit does. One about something that is not read here counts as unmet.
    pub fn meets(&self, Constraint { key, is_equal, value }: &Constraint) -> bool {
        let label = |prefix: &str| {
            key.get(..prefix.len()).filter(|start| start.eq_ignore_ascii_case(prefix)).map(|_| &key[prefix.len()..])
        };
        let actual = match key.to_ascii_lowercase().as_str() {
            "node.id" => Some(self.id.as_str()),
            "node.hostname" => self.description["Hostname"].as_str(),
            "node.role" => self.spec["Role"].as_str(),
            "node.platform.os" => self.description["Platform"]["OS"].as_str(),
            "node.platform.arch" => self.description["Platform"]["Architecture"].as_str(),
            _ => match (label(NODE_LABELS), label("engine.labels.")) {
                (Some(label), _) => self.spec["Labels"][label].as_str(),
                (_, Some(label)) => self.description["Engine"]["Labels"][label].as_str(),
                _ => return false,
            },
        };
        actual.unwrap_or_default().eq_ignore_ascii_case(value) == *is_equal
    }

    /// Returns whether the service's image is for this node's platform. Images and nodes name an architecture
    /// differently.
    pub fn can_run(&self, service: &Service) -> bool {
        let aliases = BTreeMap::from([("x86_64", "amd64"), ("aarch64", "arm64")]);
        let fits = |wanted: &Json, key: &str| {
            let [wanted, actual] =
                [wanted, &self.description["Platform"]].map(|platform| platform[key].as_str().unwrap_or_default());
            wanted.is_empty() || aliases.get(wanted).unwrap_or(&wanted) == aliases.get(actual).unwrap_or(&actual)
        };
        let mut platforms = items(&service.placement()["Platforms"]).peekable();
        platforms.peek().is_none() || platforms.any(|wanted| fits(wanted, "OS") && fits(wanted, "Architecture"))
    }
}

const NODE_LABELS: &str = "node.labels.";
/// Files that are often mounted, and tie a service to no node.
const ON_EVERY_NODE: [&str; 3] = ["/etc/localtime", "/etc/timezone", "/var/run/docker.sock"];

/// A placement constraint, such as `node.role != manager`.
pub struct Constraint<'a> {
    key: &'a str,
    is_equal: bool,
    value: &'a str,
}

impl<'a> Constraint<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (key, value) = text.split_once("==").or(text.split_once("!=")).unwrap_or((text, ""));
        Constraint { key: key.trim(), is_equal: text.contains("=="), value: value.trim() }
    }

    /// Writes the constraint that keeps a service on a cluster.
    pub fn text_for(Cluster { label: (key, value), .. }: &Cluster) -> String {
        format!("{NODE_LABELS}{key}=={value}")
    }

    pub fn selects(&self, Cluster { label: (key, value), .. }: &Cluster) -> bool {
        self.is_equal && self.key.strip_prefix(NODE_LABELS) == Some(key) && self.value.eq_ignore_ascii_case(value)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Service {
    #[serde(rename = "ID")]
    pub id: String,
    #[serde(default)]
    pub version: Json,
    pub spec: Json,
    #[serde(default)]
    update_status: Json,
}

impl Service {
    pub fn name(&self) -> &str {
        self.spec["Name"].as_str().unwrap_or_default()
    }

    /// The replicas that it is meant to have, unless it is global or a job.
    pub fn replicas(&self) -> Option<usize> {
        self.spec["Mode"]["Replicated"]["Replicas"].as_u64().map(|count| count as usize)
    }

    pub fn is_global(&self) -> bool {
        self.spec["Mode"]["Global"].is_object()
    }

    /// A paused update counts too, since any change of the service would resume it.
    pub fn is_updating(&self) -> bool {
        matches!(
            self.update_status["State"].as_str(),
            Some("updating" | "paused" | "rollback_started" | "rollback_paused")
        )
    }

    /// How long a new replica has to run before Swarm takes its update to have worked.
    pub fn monitor_period(&self) -> Duration {
        self.spec["UpdateConfig"]["Monitor"]
            .as_u64()
            .filter(|&nanos| nanos > 0)
            .map_or(Duration::from_secs(5), Duration::from_nanos)
    }

    fn placement(&self) -> &Json {
        &self.spec["TaskTemplate"]["Placement"]
    }

    pub fn constraints(&self) -> impl Iterator<Item = &str> {
        items(&self.placement()["Constraints"]).filter_map(Json::as_str)
    }

    pub fn most_on_a_node(&self) -> usize {
        self.placement()["MaxReplicas"].as_u64().filter(|&most| most > 0).map_or(usize::MAX, |most| most as usize)
    }

    /// Iterates over the ports that each replica binds on its node, with their protocols.
    pub fn host_ports(&self) -> impl Iterator<Item = (u64, &str)> {
        let in_host_mode = items(&self.spec["EndpointSpec"]["Ports"]).filter(|port| port["PublishMode"] == "host");
        in_host_mode.filter_map(|port| {
            Some((port["PublishedPort"].as_u64().filter(|&it| it > 0)?, port["Protocol"].as_str().unwrap_or("tcp")))
        })
    }

    /// Returns whether it reserves resources such as GPUs, which are not counted here.
    pub fn reserves_devices(&self) -> bool {
        items(&self.spec["TaskTemplate"]["Resources"]["Reservations"]["GenericResources"]).next().is_some()
    }

    pub fn reservations(&self) -> Resources {
        resources(&self.spec["TaskTemplate"]["Resources"]["Reservations"])
    }

    fn mounts(&self) -> impl Iterator<Item = &Json> {
        items(&self.spec["TaskTemplate"]["ContainerSpec"]["Mounts"])
    }

    /// Iterates over its mounts of the node's own storage, whose files a replica on another node would not find.
    fn local_mounts(&self) -> impl Iterator<Item = &Json> {
        self.mounts().filter(|mount| {
            let driver = &mount["VolumeOptions"]["DriverConfig"];
            let is_builtin = matches!(driver["Name"].as_str(), None | Some("" | "local"));
            let is_remote = matches!(driver["Options"]["type"].as_str(), Some("nfs" | "nfs4" | "cifs"));
            match mount["Type"].as_str() {
                Some("volume") => is_builtin && !is_remote,
                kind => {
                    matches!(kind, None | Some("bind"))
                        && !mount["Source"].as_str().is_some_and(|path| ON_EVERY_NODE.contains(&path))
                }
            }
        })
    }

    pub fn has_local_data(&self) -> bool {
        self.local_mounts().next().is_some()
    }

    pub fn writes_local_data(&self) -> bool {
        self.local_mounts().any(|mount| mount["ReadOnly"] != true)
    }

    /// Returns whether it has a volume with no name, which is lost with its replica.
    pub fn has_anonymous_volume(&self) -> bool {
        self.mounts().any(|mount| mount["Type"] == "volume" && mount["Source"].as_str().is_none_or(str::is_empty))
    }
}

/// One replica of a service, past or present, which Swarm calls a task.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Replica {
    #[serde(rename = "ID", default)]
    pub id: String,
    #[serde(rename = "ServiceID", default)]
    pub service: String,
    #[serde(rename = "NodeID", default)]
    pub node: String,
    #[serde(default)]
    desired_state: String,
    #[serde(default)]
    status: Json,
}

impl Replica {
    fn state(&self) -> &str {
        self.status["State"].as_str().unwrap_or_default()
    }

    /// Returns whether it runs or is about to.
    pub fn is_live(&self) -> bool {
        matches!(self.desired_state.as_str(), "ready" | "running" | "complete")
            && !self.has_failed()
            && !self.has_finished()
    }

    pub fn is_running(&self) -> bool {
        self.is_live() && self.state() == "running"
    }

    /// Returns whether the scheduler has tried it, and found no node.
    pub fn lacks_room(&self) -> bool {
        self.is_live() && self.state() == "pending" && self.error().starts_with("no suitable node")
    }

    pub fn error(&self) -> &str {
        self.status["Err"].as_str().unwrap_or_default()
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state(), "failed" | "rejected")
    }

    pub fn has_finished(&self) -> bool {
        self.state() == "complete"
    }

    /// When it came into its present state.
    pub fn since(&self) -> Option<crate::trust::time::Micros> {
        crate::trust::time::parse(self.status["Timestamp"].as_str()?).ok()
    }
}
