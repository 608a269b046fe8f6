//! The nodes on which a stack is checked: those that `docker node inspect` lists, or a number of like ones.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::formats::yaml::Read;
use crate::formats::{Files, Settings};
use crate::source::{Code, Diagnostic, Span, counted};

const MAX_NODES: usize = 1_000;

/// One node of a real swarm.
pub struct Node {
    /// What constraints can test, by their keys.
    pub attributes: BTreeMap<String, String>,
    /// Whether the scheduler gives it tasks.
    pub is_available: bool,
    pub is_manager: bool,
    pub is_ready: bool,
    pub nano_cpus: u64,
    pub memory: u64,
}

pub enum Cluster {
    Listed(Vec<Node>),
    /// So many nodes, which have room enough and meet all constraints that some node can meet.
    Alike(usize),
    /// As many such nodes as it takes.
    Open,
}

/// The parts of an object of `docker node inspect` that the scheduler reads.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Inspected {
    #[serde(rename = "ID")]
    id: String,
    spec: NodeSpec,
    description: Description,
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct NodeSpec {
    labels: Option<BTreeMap<String, String>>,
    role: Role,
    availability: Availability,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Role {
    Manager,
    Worker,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Availability {
    Active,
    Pause,
    Drain,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum State {
    Unknown,
    Down,
    Ready,
    Disconnected,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "PascalCase", default)]
struct Description {
    hostname: String,
    platform: BTreeMap<String, String>,
    resources: Resources,
    engine: Engine,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Resources {
    #[serde(rename = "NanoCPUs")]
    nano_cpus: u64,
    #[serde(rename = "MemoryBytes")]
    memory: u64,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "PascalCase", default)]
struct Engine {
    labels: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Status {
    state: State,
    #[serde(default)]
    addr: String,
}

impl From<Inspected> for Node {
    fn from(Inspected { id, spec, mut description, status }: Inspected) -> Self {
        let is_ready = status.state == State::Ready;
        let is_manager = spec.role == Role::Manager;
        let attributes = [
            ("node.id", id),
            ("node.hostname", description.hostname),
            ("node.ip", status.addr),
            ("node.role", if is_manager { "manager" } else { "worker" }.into()),
            ("node.platform.os", description.platform.remove("OS").unwrap_or_default()),
            ("node.platform.arch", description.platform.remove("Architecture").unwrap_or_default()),
        ];
        let mut attributes = BTreeMap::from(attributes.map(|(key, value)| (key.to_owned(), value)));
        for (prefix, labels) in [("node", spec.labels), ("engine", description.engine.labels)] {
            attributes
                .extend(labels.into_iter().flatten().map(|(name, value)| (format!("{prefix}.labels.{name}"), value)));
        }
        let Resources { nano_cpus, memory } = description.resources;
        Node {
            attributes,
            is_available: is_ready && spec.availability == Availability::Active,
            is_manager,
            is_ready,
            nano_cpus,
            memory,
        }
    }
}

/// Reads lists of nodes, or single nodes, that follow each other in a file.
fn read_nodes(files: &mut Files, path: &Path) -> Read<Vec<Inspected>> {
    let file = files.open(path, None)?;
    let text = files.sources.text(file);
    let stream = serde_json::Deserializer::from_str(text);
    let nodes = match text.trim_start().starts_with('[') {
        true => stream
            .into_iter::<Vec<_>>()
            .collect::<Result<Vec<_>, _>>()
            .map(|lists| lists.into_iter().flatten().collect()),
        false => stream.into_iter().collect(),
    };
    nodes.map_err(|cause| {
        let start = text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
        let message = format!("this is not the output of `docker node inspect`: {cause}");
        Diagnostic::at(Code::Malformed, Span { file, start, end: start }, message)
    })
}

impl Cluster {
    /// Returns the nodes that the files given beside the stack list, or else those of the settings.
    pub fn given(files: &mut Files, settings: &Settings) -> Read<Cluster> {
        let mut nodes = IndexMap::new();
        for path in &files.given.node_lists {
            let listed = read_nodes(files, path)?;
            if listed.is_empty() {
                return Err(Diagnostic::new(Code::Malformed, format!("`{}` lists no node", path.display())));
            }
            nodes.extend(listed.into_iter().map(|node| (node.id.clone(), Node::from(node))));
        }
        match settings.nodes {
            _ if settings.nodes.unwrap_or(nodes.len()) > MAX_NODES => {
                Err(Diagnostic::new(Code::Limit, format!("a cluster has at most {MAX_NODES} nodes")))
            }
            None if nodes.is_empty() => Ok(Cluster::Open),
            None => Ok(Cluster::Listed(nodes.into_values().collect())),
            Some(count) if nodes.is_empty() => Ok(Cluster::Alike(count.max(1))),
            Some(_) => Err(Diagnostic::new(
                Code::Usage,
                "give the cluster by `--nodes` or by a list of nodes, and not by both",
            )),
        }
    }

    /// Whether the managers lose their majority if one more of them goes down.
    pub fn needs_every_manager(&self) -> bool {
        let Cluster::Listed(nodes) = self else { return false };
        let managers = || nodes.iter().filter(|node| node.is_manager);
        // A list with no manager leaves them out.
        managers().next().is_some() && 2 * managers().filter(|node| node.is_ready).count() <= managers().count() + 2
    }

    /// Says in a few words which nodes these are.
    pub fn description(&self) -> String {
        match self {
            Cluster::Listed(listed) => format!("the {} listed", counted(listed.len(), "node")),
            Cluster::Alike(count) => counted(*count, "node"),
            Cluster::Open => "as many nodes as it needs".into(),
        }
    }
}
