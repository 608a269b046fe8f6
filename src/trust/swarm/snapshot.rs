//! A swarm's nodes, services and replicas at one moment, and what they mean for an orchestrator.

use hashbrown::HashMap;

use super::engine::{Engine, Trouble};
use super::objects::{Constraint, Node, Replica, Service};
use crate::policy::{Cluster, Orchestrator};
use crate::source::{Code, Diagnostic, printable};
use crate::trust::{ClusterFacts, Inventory, Phase, Placement, TaskFacts};

/// What a swarm had when it was asked.
pub struct Snapshot<'a> {
    pub(super) orchestrator: &'a Orchestrator,
    pub(super) nodes: Vec<Node>,
    services: Vec<Service>,
    replicas: Vec<Replica>,
    /// For the id of each node, the position in `services` of each of its live replicas.
    tenants: HashMap<String, Vec<usize>>,
}

impl<'a> Snapshot<'a> {
    /// Asks the engine.
    pub fn take(engine: &Engine, orchestrator: &'a Orchestrator) -> Result<Self, Trouble> {
        let nodes = engine.get("nodes")?;
        let services: Vec<Service> = engine.get("services")?;
        let replicas: Vec<Replica> = engine.get("tasks")?;
        let positions: HashMap<&str, usize> = services.iter().map(|service| service.id.as_str()).zip(0..).collect();
        let mut tenants = HashMap::<String, Vec<usize>>::new();
        for replica in replicas.iter().filter(|replica| replica.is_live()) {
            tenants.entry_ref(&replica.node).or_default().extend(positions.get(replica.service.as_str()));
        }
        drop(positions);
        Ok(Snapshot { orchestrator, nodes, services, replicas, tenants })
    }

    pub(super) fn service(&self, task: usize) -> Option<&Service> {
        self.services.iter().find(|service| service.name() == self.orchestrator.tasks[task].service)
    }

    /// Iterates over a service's replicas, past and present.
    pub(super) fn replicas_of(&self, service: &Service) -> impl Iterator<Item = &Replica> {
        self.replicas.iter().filter(|replica| replica.service == service.id)
    }

    /// Iterates over the service of each live replica on a node.
    pub(super) fn services_on(&self, node: &Node) -> impl Iterator<Item = &Service> {
        self.tenants.get(&node.id).into_iter().flatten().map(|&position| &self.services[position])
    }

    pub(super) fn active_nodes(&self, cluster: &Cluster) -> impl Iterator<Item = &Node> + use<'_> {
        Vec::from_iter(self.nodes.iter().filter(|node| node.is_in(cluster) && node.is_active())).into_iter()
    }

    pub(super) fn standby_node(&self, cluster: &Cluster) -> Option<&Node> {
        self.nodes.iter().filter(|node| node.is_in(cluster) && node.is_standby()).min_by_key(|node| node.hostname())
    }

    /// Returns the cluster that a service is kept on. Where there is only one, it needs no constraint.
    fn cluster_of(&self, service: &Service) -> Option<usize> {
        let clusters = &self.orchestrator.clusters;
        let is_selected = |cluster| service.constraints().any(|text| Constraint::parse(text).selects(cluster));
        clusters.iter().position(is_selected).or((clusters.len() == 1).then_some(0))
    }

    /// Returns an error for each way in which the swarm is not what the spec describes.
    pub fn mismatches(&self) -> Vec<Diagnostic> {
        let Orchestrator { clusters, tasks, .. } = self.orchestrator;
        let mut errors = Vec::new();
        for (index, cluster @ Cluster { name, label: (key, value), span, .. }) in clusters.iter().enumerate() {
            let members = || self.nodes.iter().filter(|node| node.is_in(cluster));
            if members().next().is_none() {
                let error = Diagnostic::at(Code::Usage, *span, format!("no node of the swarm is in `{name}`"));
                errors.push(error.help(format!("run `docker node update --label-add {key}={value} NODE`")));
            }
            if let Some(node) = members().find(|node| clusters[..index].iter().any(|other| node.is_in(other))) {
                let message = format!("the node `{}` has the labels of two clusters", printable(node.hostname()));
                errors.push(Diagnostic::at(Code::Usage, *span, message));
            }
        }
        for (index, task) in tasks.iter().enumerate() {
            let refusal =
                |why: &str| Diagnostic::at(Code::Usage, task.span, format!("the service `{}` {why}", task.service));
            errors.extend(match self.service(index) {
                None => Some(
                    refusal("is not in the swarm").help("deploy it, or give its name as in `service \"shop_web\"`"),
                ),
                Some(service) if task.is_scalable && service.replicas().is_none() => {
                    Some(refusal("is not replicated, so it cannot be scaled"))
                }
                Some(service) if self.cluster_of(service).is_none() => {
                    let constraint = Constraint::text_for(&clusters[task.cluster]);
                    Some(refusal("is kept on no cluster").help(format!("give it the constraint `{constraint}`")))
                }
                Some(_) => None,
            });
        }
        errors
    }

    /// Says why a service cannot be deployed anew on a cluster, if it cannot.
    fn obstacle(&self, service: &Service, target: usize) -> Option<String> {
        let cluster = &self.orchestrator.clusters[target];
        let Some(here) = self.cluster_of(service) else { return Some("is kept on no cluster".into()) };
        let keeps_data = if target == here { self.keeps_data_in_place(service) } else { !service.has_local_data() };
        if !keeps_data {
            return Some("could be parted from its volume or bind mount".into());
        }
        let fits = match target == here {
            true => self.active_nodes(cluster).any(|node| self.is_eligible(node, service)),
            false => self.has_room(cluster, None, std::iter::repeat_n(service, service.replicas().unwrap_or(1))),
        };
        (!fits).then(|| format!("does not fit on the active nodes of `{}`", cluster.name))
    }

    fn task_facts(&self, task: usize) -> TaskFacts {
        let clusters = 0..self.orchestrator.clusters.len();
        let service = self.service(task);
        let replicas = || service.into_iter().flat_map(|service| self.replicas_of(service));
        let count = service.and_then(Service::replicas).unwrap_or(1);
        let has_finished = || replicas().max_by_key(|replica| replica.since()).is_some_and(Replica::has_finished);
        let phase = match replicas().any(Replica::is_live) {
            false if count == 0 => Phase::Waiting,
            false if has_finished() => Phase::Completed,
            _ => Phase::Running,
        };
        let obstacle = |target| service.map_or(Some("has no service".into()), |service| self.obstacle(service, target));
        let cluster =
            service.and_then(|service| self.cluster_of(service)).unwrap_or(self.orchestrator.tasks[task].cluster);
        TaskFacts {
            placement: Placement { cluster, replicas: count },
            phase,
            running: replicas().filter(|replica| replica.is_running()).count(),
            lacks_room: replicas().any(Replica::lacks_room),
            is_updating: service.is_some_and(Service::is_updating),
            failures: replicas().filter(|replica| replica.has_failed()).filter_map(Replica::since).collect(),
            obstacles: clusters.map(obstacle).collect(),
        }
    }

    /// Returns the orchestrator's clusters and tasks as the swarm has them. `can_provision` says whether a node can be
    /// had where none stands by.
    pub fn inventory(&self, can_provision: bool) -> Inventory {
        let name = |node: &Node| printable(node.hostname()).into_owned();
        let cluster_facts = |cluster: &Cluster| ClusterFacts {
            nodes: self.active_nodes(cluster).count(),
            standby: self.standby_node(cluster).map(name),
            spare: self.spare_node(cluster).map(name),
        };
        Inventory {
            clusters: self.orchestrator.clusters.iter().map(cluster_facts).collect(),
            tasks: (0..self.orchestrator.tasks.len()).map(|task| self.task_facts(task)).collect(),
            can_provision,
        }
    }
}
