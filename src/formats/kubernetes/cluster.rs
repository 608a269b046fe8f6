//! The nodes on which manifests are checked: the Node objects among them, or a number of like ones.

use std::rc::Rc;

use indexmap::IndexSet;

use super::member::Member;
use super::objects::node::{HOSTNAME, Node, ZONE_KEYS};
use super::objects::placement::NODE_NAME;
use super::objects::{Objects, Requirement, Resources, quantity};
use crate::formats::Settings;
use crate::formats::yaml::Read;
use crate::source::{Code, Diagnostic, counted};

const MAX_NODES: usize = 5_000;
/// A node that is written by hand may leave these out, and then has enough of them. It has none of any other.
const COMMON_RESOURCES: [&str; 4] = ["cpu", "memory", "pods", "ephemeral-storage"];

pub enum Cluster {
    Listed(Vec<Rc<Node>>),
    /// Nodes that meet all selectors that some node can meet, but for those on their names and their zones.
    Alike {
        /// With `None`, there are as many as it takes.
        count: Option<usize>,
        zones: Option<usize>,
        size: Resources,
        /// The hosts that selectors name, which stand for the first nodes.
        hosts: IndexSet<String>,
        /// Likewise for the zones.
        zone_names: IndexSet<String>,
    },
}

/// A cluster with a definite number of nodes.
#[derive(Clone, Copy)]
pub struct Nodes<'c> {
    pub cluster: &'c Cluster,
    pub count: usize,
}

impl Cluster {
    pub fn given(objects: &Objects, settings: &Settings) -> Read<Self> {
        let misuse = |message: String| Err(Diagnostic::new(Code::Usage, message));
        if objects.nodes.len().max(settings.nodes.max(settings.zones).unwrap_or(0)) > MAX_NODES {
            return Err(Diagnostic::new(Code::Limit, format!("a cluster has at most {MAX_NODES} nodes")));
        }
        if !objects.nodes.is_empty() {
            if settings.nodes.is_some() || settings.zones.is_some() || !settings.node_size.is_empty() {
                return misuse(
                    "these manifests have Node objects, so leave out `--nodes`, `--zones` and `--node-size`".into(),
                );
            }
            return Ok(Cluster::Listed(objects.nodes.clone()));
        }
        if let Some((nodes, zones)) = settings.nodes.zip(settings.zones).filter(|(nodes, zones)| nodes < zones) {
            return misuse(format!("{} cannot be dealt over {zones} zones", counted(nodes, "node")));
        }
        let mut size = Resources::new();
        for (resource, text) in &settings.node_size {
            let Some(amount) = quantity::parse(resource, text) else {
                return misuse(format!("the node's `{resource}` has to be a quantity, such as 4 or 16Gi"));
            };
            if !COMMON_RESOURCES.contains(&&**resource) && !resource.contains(['/', '-']) {
                return Err(Diagnostic::new(Code::Usage, format!("there is no resource `{resource}`"))
                    .suggest(resource, COMMON_RESOURCES));
            }
            size.insert(resource.clone(), amount);
        }
        let hosts = objects.workloads.iter().filter_map(|workload| workload.pod.placement.nodes.hosts()).flatten();
        let requirements = objects.workloads.iter().flat_map(|workload| workload.pod.placement.nodes.requirements());
        let zone_names =
            requirements.filter(|it| ZONE_KEYS.contains(&&*it.key)).flat_map(|it| it.values.clone()).collect();
        Ok(Cluster::Alike {
            count: settings.nodes,
            zones: settings.zones,
            size,
            hosts: hosts.cloned().collect(),
            zone_names,
        })
    }

    pub fn listed(&self) -> &[Rc<Node>] {
        if let Cluster::Listed(nodes) = self { nodes } else { &[] }
    }

    /// Returns the number of nodes, unless it is open.
    pub fn count(&self) -> Option<usize> {
        match self {
            Cluster::Listed(nodes) => Some(nodes.len()),
            Cluster::Alike { count, .. } => *count,
        }
    }

    /// Returns a number of nodes on which so many pods cannot stand in each other's way, even if a zone is lost.
    pub fn enough_for(&self, pods: usize) -> usize {
        match self {
            Cluster::Listed(nodes) => nodes.len(),
            Cluster::Alike { zones, hosts, .. } => (pods + 2) * zones.unwrap_or(1) + hosts.len(),
        }
    }

    pub fn zones(&self) -> Vec<String> {
        match self {
            Cluster::Listed(nodes) => {
                IndexSet::<_>::from_iter(nodes.iter().filter_map(|node| node.zone().cloned())).into_iter().collect()
            }
            Cluster::Alike { zones, .. } => (1..=zones.unwrap_or(0)).map(|zone| zone.to_string()).collect(),
        }
    }

    /// Whether the values of this label on the nodes are known.
    pub fn knows(&self, key: &str) -> bool {
        match self {
            Cluster::Listed(_) => true,
            Cluster::Alike { zones, .. } => {
                key == HOSTNAME || key == NODE_NAME || (zones.is_some() && ZONE_KEYS.contains(&key))
            }
        }
    }

    pub fn has_sizes(&self) -> bool {
        match self {
            Cluster::Listed(nodes) => nodes.iter().any(|node| !node.allocatable.is_empty()),
            Cluster::Alike { size, .. } => !size.is_empty(),
        }
    }

    pub fn description(&self) -> String {
        let nodes = self.count().map_or("as many nodes as they need".into(), |count| counted(count, "node"));
        match self.zones().len() {
            0 => nodes,
            zones => format!("{nodes} in {}", counted(zones, "zone")),
        }
    }
}

impl Nodes<'_> {
    pub fn all(self) -> std::ops::Range<usize> {
        0..self.count
    }

    pub fn name(self, node: usize) -> String {
        self.cluster.listed().get(node).map_or_else(|| format!("n{}", node + 1), |node| node.name.clone())
    }

    /// Returns the position of each node's zone among `zones`.
    pub fn zone_of_each(self, zones: &[String]) -> Vec<Option<usize>> {
        match self.cluster {
            Cluster::Listed(nodes) => {
                nodes.iter().map(|node| zones.iter().position(|zone| node.zone() == Some(zone))).collect()
            }
            Cluster::Alike { .. } => self.all().map(|node| node.checked_rem(zones.len())).collect(),
        }
    }

    /// Returns how much a node has of a resource, or `None` if it has enough.
    pub fn allocatable(self, node: usize, resource: &str) -> Option<u64> {
        match self.cluster {
            Cluster::Listed(nodes) => {
                let size = &nodes[node].allocatable;
                size.get(resource).copied().or((!size.is_empty() && !COMMON_RESOURCES.contains(&resource)).then_some(0))
            }
            Cluster::Alike { size, .. } => size.get(resource).copied(),
        }
    }

    /// Whether the node meets the pod's node selector and node affinity.
    pub fn matches(self, member: &Member, node: usize) -> bool {
        match self.cluster {
            Cluster::Listed(_) => member.matching.contains(node),
            Cluster::Alike { hosts, zones, zone_names, .. } => {
                let selection = &member.workload.pod.placement.nodes;
                let is_this_node =
                    |name: &String| hosts.get_index_of(name).is_some_and(|host| host % self.count == node);
                let zone =
                    zones.map(|zones| zone_names.get_index(node % zones).cloned().unwrap_or_else(|| "unnamed".into()));
                let has_zone = |zone: String| {
                    ZONE_KEYS.map(|key| Requirement { key: key.into(), operator: "In", values: vec![zone.clone()] })
                };
                selection.is_empty()
                    || (selection.hosts().is_none_or(|names| names.into_iter().any(is_this_node))
                        && selection.can_match(&Vec::from_iter(zone.into_iter().flat_map(has_zone))))
            }
        }
    }

    /// Whether the pod tolerates all of the node's taints.
    pub fn is_tolerated(self, member: &Member, node: usize) -> bool {
        !matches!(self.cluster, Cluster::Listed(_)) || member.tolerated.contains(node)
    }

    pub fn admits(self, member: &Member, node: usize) -> bool {
        self.matches(member, node) && self.is_tolerated(member, node)
    }

    /// Numbers the values of a topology key from 1, and gives 0 for a node that lacks it. Where the values are not
    /// known, `is_apart` says whether each node has its own or all have the same.
    pub fn domains(self, key: &str, is_apart: bool) -> Vec<usize> {
        match self.cluster {
            Cluster::Listed(nodes) => {
                let mut values = IndexSet::new();
                nodes
                    .iter()
                    .map(|node| node.labels.get(key).map_or(0, |value| values.insert_full(value).0 + 1))
                    .collect()
            }
            Cluster::Alike { zones: Some(zones), .. } if ZONE_KEYS.contains(&key) => {
                self.all().map(|node| node % zones + 1).collect()
            }
            Cluster::Alike { .. } if key == HOSTNAME || is_apart => (1..=self.count).collect(),
            Cluster::Alike { .. } => vec![1; self.count],
        }
    }
}
