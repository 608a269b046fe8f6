//! Records what has been ordered, and holds further actions until its effect can be seen.

use std::collections::BTreeSet;

use super::memory::{Memory, TaskMemory};
use super::{Controller, Order, Outcome, Placement, observing};
use crate::policy::Action;
use crate::trust::scores::Scores;
use crate::trust::time::{self, Micros};

impl Controller<'_> {
    /// Returns whether a change on this cluster may not show in the window yet.
    pub(super) fn is_held(&self, cluster: usize, scores: &Scores) -> bool {
        self.clusters[cluster].held_until.is_some_and(|until| scores.start < until)
    }

    /// Holds a cluster for `patience` windows from this time, or from now if there is a clock.
    fn hold(&mut self, cluster: usize, from: Micros) {
        let from = self.clock.map_or(from, |now| now().max(from));
        let length = time::from_seconds(self.orchestrator.window).saturating_mul(self.orchestrator.patience as Micros);
        self.clusters[cluster].held_until = Some(from.saturating_add(length));
    }

    /// Starts anew the holds that were in force in the last window. An action that was cut short may be done only now.
    pub fn hold_again(&mut self) {
        let Some(last) = self.handled_until else { return };
        for cluster in 0..self.clusters.len() {
            if self.clusters[cluster].held_until.is_some_and(|until| until > last) {
                self.hold(cluster, last);
            }
        }
    }

    /// Lets every migration and redeployment be tried again, since one that was recorded has not been made.
    pub fn reopen_remedies(&mut self) {
        self.tasks.iter_mut().for_each(TaskMemory::reopen_remedies);
    }

    /// Holds the clusters that an order affects, and adopts its configuration if it succeeded. A failed order may have
    /// been done in part, so it is held too.
    pub(super) fn record(&mut self, scores: &Scores, order: &Order, outcome: &Outcome) {
        if matches!(outcome, Outcome::Held(_) | Outcome::Impossible(_)) {
            return;
        }
        let (destination, movers) = order.destination.clone().unwrap_or((order.cluster, Vec::new()));
        let sources = movers.iter().map(|&mover| self.configuration.tasks[mover].cluster);
        let affected = BTreeSet::from_iter(sources.chain([order.cluster, destination]));
        affected.iter().for_each(|&cluster| self.hold(cluster, scores.end));
        let held_until = self.clusters[order.cluster].held_until;
        let action = self.action(order);
        // What follows from an action must not be taken for a change of load, or actions could set each other off.
        let bears_on_all = matches!(action, Action::Migrate | Action::Redeploy);
        for (task, placement) in self.tasks.iter_mut().zip(&self.configuration.tasks) {
            if bears_on_all || affected.contains(&placement.cluster) {
                task.trust = Default::default();
                task.steady_from = held_until;
            }
        }
        let task = &mut self.tasks[order.task];
        if outcome.is_failure() {
            task.retry_from = held_until.map(|until| until.saturating_add(scores.end - scores.start));
        }
        match (outcome, action) {
            (Outcome::Ordered, Action::Migrate) | (Outcome::Undone(_), _) => {
                task.tried.extend([order.cluster, destination])
            }
            (Outcome::Ordered, Action::Redeploy) => task.was_restarted |= order.observed.has_any(&observing::BROKEN),
            (Outcome::Ordered, _) => self.record_resizing(scores, order),
            _ => {}
        }
        if *outcome != Outcome::Ordered {
            return;
        }
        self.configuration.clone_from(&order.configuration);
    }

    /// Returns what to store before an order is carried out, in case the run ends meanwhile. Unless the next run
    /// `can_finish` it, it counts as failed.
    pub fn memory_during(&self, scores: &Scores, order: &Order, can_finish: bool) -> Memory {
        let mut after = self.clone();
        after.record(
            scores,
            order,
            &if can_finish { Outcome::Ordered } else { Outcome::Failed("it was cut short".into()) },
        );
        after.memory()
    }

    /// Closes the books of the tasks that have stayed well, once all has been at rest for longer than a series is
    /// waited for. Whatever trouble comes next is then due to another load, and not to an action, so it cannot be part
    /// of a flap.
    pub(super) fn note_rest(&mut self, scores: &Scores) {
        let is_quiet = (0..self.clusters.len()).all(|cluster| !self.is_held(cluster, scores));
        self.quiet_windows = if is_quiet { self.quiet_windows + 1 } else { 0 };
        if self.quiet_windows <= self.orchestrator.patience {
            return;
        }
        let well = Vec::from_iter(
            (0..self.tasks.len()).filter(|&task| self.tasks[task].well_windows >= self.orchestrator.patience),
        );
        for &task in &well {
            self.tasks[task].reopen_remedies();
            self.tasks[task].backstop.settle();
        }
        for (index, cluster) in self.clusters.iter_mut().enumerate() {
            let is_well_there =
                |(task, placement): (usize, &Placement)| placement.cluster != index || well.contains(&task);
            if self.configuration.tasks.iter().enumerate().all(is_well_there) {
                cluster.backstop.settle();
                cluster.unjoined = 0;
            }
        }
    }
}
