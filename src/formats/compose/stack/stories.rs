//! Tells why a claim on a service fails, in the words of `docker service ps`, and lists the edits that may cure it.

use super::cluster::Cluster;
use super::constraints::first_impossible;
use super::crowding::{Contest, Rooms};
use super::workload::{CONSTRAINTS, MAX_PER_NODE, RESERVATIONS, Workload};
use crate::formats::compose::fault::Advice;
use crate::formats::compose::project::Project;
use crate::formats::compose::service::{RESTART_CONDITION, Service};
use crate::protocol::Finding;
use crate::protocol::topology::listed;
use crate::source::Span;
use crate::spec::Draft;

const UPDATE_ORDER: &str = "deploy.update_config.order";
const ROLLBACK_ORDER: &str = "deploy.rollback_config.order";
const PARALLELISM: &str = "deploy.update_config.parallelism";
const REPLICAS: &str = "deploy.replicas";

/// One service on its cluster.
pub struct Situation<'s> {
    pub project: &'s Project,
    pub service: &'s Service,
    pub workload: &'s Workload,
    pub cluster: &'s Cluster,
    pub contest: &'s Contest<'s>,
    pub rooms: &'s Rooms,
}

/// The scheduler's filter that leaves too few places.
struct Filter {
    words: String,
    span: Span,
    /// An edit that takes the filter away.
    lifting: Option<Advice>,
    /// Whether the tasks would fit but for other services.
    is_crowded_out: bool,
}

impl Situation<'_> {
    /// Whether some node that matches is a manager that the swarm cannot do without.
    pub fn loss_ends_quorum(&self) -> bool {
        let Cluster::Listed(nodes) = self.cluster else { return false };
        self.cluster.needs_every_manager()
            && nodes.iter().zip(&self.rooms.alone).any(|(node, &room)| node.is_manager && room > 0)
    }

    pub fn names(&self, services: impl Iterator<Item = usize>) -> String {
        listed(services.map(|service| &self.project.services[service].name))
    }

    pub fn rivals(&self) -> String {
        self.names(self.contest.rivals.iter().map(|&(rival, _)| rival))
    }

    fn constraint_filter(&self) -> Filter {
        let constraints = &self.workload.constraints;
        let words = "scheduling constraints not satisfied".to_owned();
        let Some(position) = first_impossible(&Vec::from_iter(self.workload.conditions())) else {
            return Filter { words, span: self.service.line_of(CONSTRAINTS), lifting: None, is_crowded_out: false };
        };
        let (constraint, value) = &constraints[position];
        if constraint.has_known_key() {
            return Filter {
                words: words + ", and no node could meet them",
                span: value.span,
                lifting: None,
                is_crowded_out: false,
            };
        }
        let as_label = Advice::replace(CONSTRAINTS, value.span, &format!("node.labels.{}", value.text.trim()));
        let lifting = (value.text == value.written).then_some(as_label);
        Filter { words: words + ", as nodes have no such attribute", span: value.span, lifting, is_crowded_out: false }
    }

    /// Finds the filter that keeps `tasks` tasks from being placed at once, or for a global service so many on each node.
    fn filter(&self, tasks: u64) -> Filter {
        let Situation { service, workload, rooms, .. } = self;
        let matching =
            || rooms.alone.iter().zip(&rooms.matches).filter(|(_, matches)| **matches).map(|(&room, _)| room);
        let places_alone = if workload.replicas.is_some() { matching().sum() } else { matching().min().unwrap_or(0) };
        let is_crowded_out = places_alone >= tasks && !self.contest.rivals.is_empty();
        let is_at_cap = workload.allowed_per_node().is_some_and(|most| matching().all(|room| room == most));
        let (words, path) = match (is_crowded_out, is_at_cap) {
            _ if matching().next().is_none() => return self.constraint_filter(),
            (true, _) if self.contest.is_for_a_port() => ("host-mode port already in use", "ports"),
            (false, true) if !workload.host_ports.is_empty() => ("host-mode port already in use", "ports"),
            (false, true) => ("max replicas per node limit exceed", MAX_PER_NODE),
            _ => ("insufficient resources", RESERVATIONS),
        };
        let beside = if is_crowded_out { format!(", beside {}", self.rivals()) } else { String::new() };
        let lifting = (path == MAX_PER_NODE).then(|| Advice::remove(path));
        Filter { words: format!("{words}{beside}"), span: service.line_of(path), lifting, is_crowded_out }
    }

    fn tasks(&self) -> u64 {
        self.workload.replicas.unwrap_or(1)
    }

    fn comes_up(&self) -> (String, Span, Vec<Advice>) {
        let Filter { words, span, lifting, is_crowded_out } = self.filter(self.tasks());
        let places: u64 = self.rooms.at_best.iter().sum();
        let fewer = (1..self.tasks()).contains(&places).then(|| Advice::set(REPLICAS, &places.to_string()));
        // Of services that do not fit together, the one that is deployed last loses.
        let who = if is_crowded_out { "or another service will" } else { "will" };
        let text = format!("{who} have a task pending for ever: no suitable node ({words})");
        (text, span, fewer.into_iter().chain(lifting).collect())
    }

    /// Tells of a global service that matches no node.
    pub fn runs_nowhere(&self) -> Finding {
        let Filter { words, span, .. } = self.constraint_filter();
        Finding { text: format!("`{}` will run on no node: {words}", self.service.name), span }
    }

    /// Tells of an update or a rollback that starts its new task first.
    fn stuck(&self, what: &str, order: &str) -> (String, Span, Vec<Advice>) {
        let words = self.filter(self.tasks() + 1).words;
        let text = format!(
            "will hang in {what}: the old task keeps its place until the new one runs, which finds none ({words})"
        );
        (text, self.service.line_of(order), vec![Advice::set(order, "stop-first")])
    }

    fn serves_in_update(&self) -> (String, Span, Vec<Advice>) {
        let Situation { service, workload, .. } = self;
        let is_single = workload.replicas == Some(1)
            || self.rooms.matches.iter().filter(|it| **it).count() == 1 && workload.replicas.is_none();
        // Two tasks at once could corrupt the data in a volume, so that is never advised.
        let overlap = (!service.has("volumes")).then(|| Advice::set(UPDATE_ORDER, "start-first"));
        match is_single {
            true => (
                "will be down in an update, which stops the only task first".into(),
                service.line_of(UPDATE_ORDER),
                Vec::from_iter(overlap),
            ),
            false => {
                let remedies = [Advice::set(PARALLELISM, "1")].into_iter().chain(overlap).collect();
                (
                    "will be down in an update, which stops all tasks at once".into(),
                    service.line_of(PARALLELISM),
                    remedies,
                )
            }
        }
    }

    fn survives_node_loss(&self) -> (String, Span, Vec<Advice>) {
        let Situation { service, workload, .. } = self;
        let is_on_one_node = self.rooms.alone.iter().filter(|&&room| room > 0).count() == 1;
        if is_on_one_node {
            ("will be down if the one node that fits is lost".into(), service.line_of(CONSTRAINTS), Vec::new())
        } else if self.loss_ends_quorum() && workload.replicas.is_some() {
            (
                "will not be rescheduled if a manager is lost, as the swarm then has no quorum".into(),
                service.span,
                Vec::new(),
            )
        } else if !workload.restarts {
            let remedies = vec![Advice::set(RESTART_CONDITION, "on-failure")];
            ("will not be rescheduled if a node is lost".into(), service.line_of(RESTART_CONDITION), remedies)
        } else {
            let Filter { words, span, lifting, .. } =
                self.filter(self.tasks() + self.rooms.alone.iter().max().unwrap_or(&0));
            (format!("may have a task pending after a node is lost ({words})"), span, Vec::from_iter(lifting))
        }
    }

    /// Drafts a story for each claim of the module.
    pub fn stories(&self) -> [Draft<Advice>; 5] {
        let stories = [
            ("comes_up", self.comes_up()),
            ("update_ends", self.stuck("an update", UPDATE_ORDER)),
            ("serves_in_update", self.serves_in_update()),
            ("rollback_recovers", self.stuck("a rollback", ROLLBACK_ORDER)),
            ("survives_node_loss", self.survives_node_loss()),
        ];
        stories.map(|(claim, (text, span, remedies))| Draft { claim, headline: Finding { text, span }, remedies })
    }

    /// Returns the fewest nodes of an open cluster on which the claim can hold. This counts places instead of searching,
    /// and a seeded test holds it against the model.
    pub fn fewest_nodes(&self, claim: &str) -> usize {
        let Situation { workload, contest, .. } = self;
        let is_enough = |&count: &usize| {
            let rooms = contest.rooms(count);
            let Some(replicas) = workload.replicas else {
                let stopped_at_once = if workload.update.starts_first { 0 } else { workload.update.parallelism };
                return match claim {
                    "survives_node_loss" => count > 1,
                    "serves_in_update" => count as u64 > stopped_at_once,
                    _ => true,
                };
            };
            let places: u64 = rooms.at_worst.iter().sum();
            match claim {
                "update_ends" if workload.update.starts_first => places > replicas,
                "rollback_recovers"
                    if workload.rollback.starts_first
                        && (workload.restarts || !workload.has_check)
                        && (!workload.update.starts_first) =>
                {
                    places > replicas
                }
                "survives_node_loss" => contest.places_after_loss(&rooms) >= replicas,
                _ => places >= replicas,
            }
        };
        Vec::from_iter(1..=contest.node_count()).partition_point(|count| !is_enough(count)) + 1
    }
}
