//! Turns an order into changes of the swarm, and sees that the services which it moves come up.

use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::changes::Change;
use super::engine::Engine;
use super::objects::{Constraint, Replica, Service};
use super::snapshot::Snapshot;
use crate::policy::Action;
use crate::source::printable;
use crate::trust::{Order, Outcome};

const REPLICAS: &str = "/Mode/Replicated/Replicas";
const CONSTRAINTS: &str = "/TaskTemplate/Placement/Constraints";
const FORCE_UPDATE: &str = "/TaskTemplate/ForceUpdate";
/// How long a service that is moved is watched. One that has neither come up nor failed by then is taken to be on its
/// way.
const ARRIVAL_TIME: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(500);

impl Snapshot<'_> {
    /// Returns the services that an order moves. That of the task whose rule applied is last, so that the rule applies
    /// again if the engine refuses on the way.
    fn movers(&self, order: &Order) -> Vec<&Service> {
        let mut tasks = order.destination.as_ref().map_or(Vec::new(), |(_, movers)| movers.clone());
        tasks.sort_by_key(|&task| task == order.task);
        tasks.into_iter().filter_map(|task| self.service(task)).collect()
    }

    /// Returns a service's constraints with that for this cluster in place of any other cluster's.
    fn constraints_for(&self, service: &Service, target: usize) -> Json {
        let clusters = &self.orchestrator.clusters;
        let is_kept = |text: &&str| !clusters.iter().any(|cluster| Constraint::parse(text).selects(cluster));
        service
            .constraints()
            .filter(is_kept)
            .map(String::from)
            .chain([Constraint::text_for(&clusters[target])])
            .collect()
    }

    /// Returns the changes that carry out an order which was planned on this snapshot's inventory. There is none if the
    /// swarm cannot do it, as for a node that has to be provisioned.
    pub fn changes(&self, order: &Order) -> Vec<Change> {
        let cluster = &self.orchestrator.clusters[order.cluster];
        let action = self.orchestrator.rules[order.rule].action;
        let deployed_anew = |service: &Service| {
            let moved =
                order.destination.as_ref().map(|&(target, _)| (CONSTRAINTS, self.constraints_for(service, target)));
            let updates = service.spec.pointer(FORCE_UPDATE).and_then(Json::as_u64).unwrap_or(0);
            let forced = (action == Action::Redeploy).then(|| (FORCE_UPDATE, json!(updates + 1)));
            Change::of_service(service, moved.into_iter().chain(forced).collect())
        };
        let scaled = |service| {
            Change::of_service(service, vec![(REPLICAS, json!(order.configuration.tasks[order.task].replicas))])
        };
        let service = self.service(order.task);
        // Hostnames need not be unique, so a node is chosen again as it was for the inventory.
        Vec::from_iter(match action {
            _ if order.destination.is_some() => return self.movers(order).into_iter().map(deployed_anew).collect(),
            Action::AddNode => self.standby_node(cluster).map(|node| Change::of_node(node, "drain", "active")),
            Action::RemoveNode => self.spare_node(cluster).map(|node| Change::of_node(node, "active", "drain")),
            Action::ScaleUp | Action::ScaleDown => service.filter(|service| service.replicas().is_some()).map(scaled),
            Action::Migrate | Action::Redeploy => service.map(deployed_anew),
        })
    }

    /// Waits until a service that has been moved has run for a while. The error is Swarm's, if one fails first.
    fn await_arrival(&self, engine: &Engine, service: &Service) -> Result<(), String> {
        let filter = json!({ "service": [service.id] }).to_string();
        let path = format!(
            "tasks?filters={}",
            percent_encoding::utf8_percent_encode(&filter, percent_encoding::NON_ALPHANUMERIC)
        );
        let started = Instant::now();
        let mut up_since = None;
        while service.replicas() != Some(0) && started.elapsed() < ARRIVAL_TIME {
            std::thread::sleep(POLL_INTERVAL);
            let Ok(mut replicas) = engine.get::<Vec<Replica>>(&path) else { break };
            replicas.retain(|replica| self.replicas_of(service).all(|old| old.id != replica.id));
            if let Some(failed) = replicas.iter().find(|replica| replica.has_failed()) {
                return Err(format!(
                    "`{}` does not start there: {}",
                    printable(service.name()),
                    printable(failed.error())
                ));
            }
            let is_up = replicas.iter().any(|replica| replica.is_running() || replica.has_finished());
            if is_up && up_since.get_or_insert_with(Instant::now).elapsed() >= service.monitor_period() {
                break;
            }
        }
        Ok(())
    }

    /// Makes the [changes](Self::changes) of an order. If a service that is moved does not start, all go back.
    pub fn carry_out(&self, engine: &Engine, order: &Order) -> Outcome {
        let changes = self.changes(order);
        let movers = self.movers(order);
        if changes.is_empty() {
            return Outcome::Failed("the service is no longer as the spec describes it".into());
        }
        for (position, change) in changes.iter().enumerate() {
            if let Err(trouble) = change.make(engine) {
                return Outcome::Failed(trouble.to_string());
            }
            if let Some(Err(why)) = movers.get(position).map(|service| self.await_arrival(engine, service)) {
                return match changes[..=position].iter().rev().try_for_each(|made| made.reversed().make(engine)) {
                    Ok(()) => Outcome::Undone(why),
                    Err(trouble) => Outcome::Failed(format!("{why}; and it cannot be moved back, since {trouble}")),
                };
            }
        }
        Outcome::Ordered
    }
}
