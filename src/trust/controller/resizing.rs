//! Plans the actions that change a count of nodes or replicas. An error says why one is held or impossible.

use super::{Controller, Inventory, Order, Outcome, Phase, Window, held, impossible, is_node_of};
use crate::policy::{Action, Observation};
use crate::trust::scores::Scores;
use crate::trust::series::SeriesKey;

impl Controller<'_> {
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
        if scores.violations.iter().any(|violation| violation.is_above && is_node_of(cluster, &violation.subject)) {
            return held(format!("a node of `{name}` is overloaded"));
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
        self.require_headroom(scores, count, |subject| is_node_of(cluster, subject))?;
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
            self.require_headroom(window.scores, count, is_own)?;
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
        count: usize,
        is_selected: impl Fn(&SeriesKey) -> bool,
    ) -> Result<(), Outcome> {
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
