//! Plans the actions that change a count of nodes or replicas. An error says why one is held or impossible.

use serde::{Deserialize, Serialize};

use super::{Controller, Inventory, Order, Outcome, Phase, TaskFacts, Window, held, impossible, is_node_of};
use crate::policy::{Action, Observation};
use crate::trust::scores::{Scores, Violation};
use crate::trust::series::SeriesKey;

/// A removal that has failed is tried again once the load is this share of what it was then.
const RETRY_SHARE: f64 = 0.9;

/// Keeps a removal from being repeated if it overloaded a metric with no floor. A latency can rise far more than the
/// load that is shared, so no projection would show that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Backstop {
    /// The count and the load before the last removal, while its effect is still open.
    last: Option<(usize, f64)>,
    /// The same for the last one that had to be taken back.
    failed: Option<(usize, f64)>,
}

impl Backstop {
    /// Takes the last removal to have gone well.
    pub fn settle(&mut self) {
        self.last = None;
    }

    fn forbids(&self, count: usize, load: f64) -> bool {
        self.failed.is_some_and(|(failed_count, failed_load)| count == failed_count && load > failed_load * RETRY_SHARE)
    }
}

/// Returns whether a series is among those that share the load which an order resizes.
fn is_resized(action: Action, order: &Order, subject: &SeriesKey) -> bool {
    match action {
        Action::AddNode | Action::RemoveNode => is_node_of(order.cluster, subject),
        _ => subject.task == Some(order.task),
    }
}

impl Controller<'_> {
    /// Returns the highest share of its floor that a metric has, among the series that an order resizes.
    fn share_of_floor(&self, scores: &Scores, order: &Order) -> f64 {
        let share = |(subject, value): &(SeriesKey, f64)| {
            let qos = self.orchestrator.qos.get(subject.metric)?;
            (qos.has_floor() && is_resized(self.action(order), order, subject)).then(|| value / qos.low)
        };
        scores.fresh.iter().filter_map(share).fold(0.0, f64::max)
    }

    /// Remembers a change of a count that has been carried out.
    pub(super) fn record_resizing(&mut self, scores: &Scores, order: &Order) {
        let action = self.action(order);
        let load = self.share_of_floor(scores, order);
        let lacks_headroom = order.violations.iter().any(|Violation { subject, is_above, .. }| {
            *is_above && !self.orchestrator.qos[subject.metric].has_floor() && is_resized(action, order, subject)
        });
        let cluster = &mut self.clusters[order.cluster];
        let task = &mut self.tasks[order.task];
        let (tally, backstop, count) = match action {
            Action::AddNode | Action::RemoveNode => {
                (&mut cluster.nodes, &mut cluster.backstop, order.configuration.nodes[order.cluster])
            }
            _ => (&mut task.replicas, &mut task.backstop, order.configuration.tasks[order.task].replicas),
        };
        tally.believe_order();
        match backstop.last.take() {
            _ if matches!(action, Action::RemoveNode | Action::ScaleDown) => backstop.last = Some((count + 1, load)),
            Some(last) if last.0 == count && lacks_headroom => backstop.failed = Some(last),
            _ => {}
        }
        cluster.unjoined += usize::from(action == Action::AddNode && order.node.is_none());
    }

    /// Holds an action that rests on the count of a cluster's nodes, while one of them may have died.
    pub(super) fn require_known_nodes(&self, cluster: usize) -> Result<(), Outcome> {
        match self.clusters[cluster].nodes.is_in_doubt(self.configuration.nodes[cluster]) {
            true => {
                held(format!("a node of `{}` is silent, and is waited for", self.orchestrator.clusters[cluster].name))
            }
            false => Ok(()),
        }
    }

    /// Returns the node that can be added to a cluster, if it has a name yet.
    pub(super) fn node_to_add(&self, inventory: Option<&Inventory>, cluster: usize) -> Result<Option<String>, Outcome> {
        let declared = &self.orchestrator.clusters[cluster];
        let standby = inventory.and_then(|inventory| inventory.clusters[cluster].standby.clone());
        if self.configuration.nodes[cluster] >= declared.most_nodes {
            return impossible(format!("`{}` has all its nodes", declared.name));
        }
        if standby.is_none() && inventory.is_some_and(|inventory| !inventory.can_provision) {
            return impossible(format!("no node of `{}` stands by", declared.name));
        }
        Ok(standby)
    }

    pub(super) fn add_node(&self, window: &Window, order: &mut Order) -> Result<(), Outcome> {
        self.require_known_nodes(order.cluster)?;
        order.node = self.node_to_add(window.inventory, order.cluster)?;
        order.configuration.nodes[order.cluster] += 1;
        Ok(())
    }

    pub(super) fn remove_node(&self, window: &Window, order: &mut Order) -> Result<(), Outcome> {
        let scores = window.scores;
        let cluster = order.cluster;
        let name = &self.orchestrator.clusters[cluster].name;
        let count = self.configuration.nodes[cluster];
        self.require_whole_data(scores, |subject| subject.cluster == cluster)?;
        let waits_there = |task: &TaskFacts| task.lacks_room && task.placement.cluster == cluster;
        if scores.violations.iter().any(|violation| violation.is_above && violation.subject.cluster == cluster)
            || window.inventory.is_some_and(|inventory| inventory.tasks.iter().any(waits_there))
        {
            return held(format!("a node or a task of `{name}` is overloaded"));
        }
        if count <= 1 {
            return impossible(format!("`{name}` has one node"));
        }
        if scores.nodes(|subject| subject.cluster == cluster).len() < count {
            return held(format!("not all {count} nodes of `{name}` have data"));
        }
        // The task sees only its own nodes, and the load of the one that goes can land on any other.
        let is_busy = |(subject, value): &(SeriesKey, f64)| {
            let qos = self.orchestrator.qos.get(subject.metric);
            is_node_of(cluster, subject) && qos.is_some_and(|qos| qos.has_floor() && *value >= qos.low)
        };
        if order.observed.has(Observation::NodeUnderloaded) && scores.fresh.iter().any(is_busy) {
            return held(format!("another node of `{name}` is not underloaded"));
        }
        self.require_headroom(scores, order, count, &self.clusters[cluster].backstop)?;
        if let Some(inventory) = window.inventory {
            let none = || Outcome::Impossible(format!("each node of `{name}` runs something that cannot go elsewhere"));
            order.node = Some(inventory.clusters[cluster].spare.clone().ok_or_else(none)?);
        }
        order.configuration.nodes[cluster] -= 1;
        Ok(())
    }

    pub(super) fn scale(&self, window: &Window, order: &mut Order) -> Result<(), Outcome> {
        let task = order.task;
        let count = self.configuration.tasks[task].replicas;
        let grows = self.action(order) == Action::ScaleUp;
        let is_own = |subject: &SeriesKey| subject.task == Some(task);
        if !grows {
            self.require_whole_data(window.scores, is_own)?;
        }
        if !self.orchestrator.tasks[task].is_scalable {
            return impossible("it is not scalable");
        }
        if window.phases[task] != Phase::Running {
            return impossible("it is not running");
        }
        if !order.observed.has(if grows { Observation::TaskCanGrow } else { Observation::TaskCanShrink }) {
            return impossible(format!("it has its {} replicas, {count}", if grows { "most" } else { "least" }));
        }
        // One more would not start either.
        if let Some(running) = window.inventory.map(|it| it.tasks[task].running).filter(|&it| grows && it < count) {
            return held(format!("only {running} of its {count} replicas run"));
        }
        if !grows {
            self.require_headroom(window.scores, order, count, &self.tasks[task].backstop)?;
        }
        order.configuration.tasks[task].replicas = if grows { count + 1 } else { count - 1 };
        Ok(())
    }

    /// Holds a removal while a metric of the selected series is missing, since it may be high.
    fn require_whole_data(&self, scores: &Scores, is_selected: impl Fn(&SeriesKey) -> bool) -> Result<(), Outcome> {
        if let Some(&metric) = scores.unseen.iter().chain(&scores.partial).next() {
            let why = if scores.unseen.is_empty() { "is known only in part" } else { "has never been seen" };
            return held(format!("`{}` {why}, and may be high", self.orchestrator.qos[metric].name));
        }
        if scores.gaps.iter().any(|gap| gap.is_expected && is_selected(&gap.subject)) {
            return held("a metric that is missing may be high");
        }
        Ok(())
    }

    /// Holds a removal if a metric with no floor could be too high once one fewer shares it. Such a metric has no say
    /// in an underload, so what it has just been given would otherwise be taken back.
    fn require_headroom(
        &self,
        scores: &Scores,
        order: &Order,
        count: usize,
        backstop: &Backstop,
    ) -> Result<(), Outcome> {
        if backstop.forbids(count, self.share_of_floor(scores, order)) {
            return held("one fewer was too few at this load");
        }
        let is_selected = |subject: &SeriesKey| is_resized(self.action(order), order, subject);
        let lacking = |(subject, value): &(SeriesKey, f64)| {
            let qos =
                self.orchestrator.qos.get(subject.metric).filter(|qos| !qos.has_floor() && is_selected(subject))?;
            (value * count as f64 > qos.high * (count - 1) as f64).then_some(qos)
        };
        match scores.fresh.iter().find_map(lacking) {
            Some(qos) => held(format!("`{}` could rise above {}", qos.name, qos.high)),
            None => Ok(()),
        }
    }
}
