//! Keeps the configuration in step with what is there: by an inventory if there is one, and otherwise by the samples.

use serde::{Deserialize, Serialize};

use super::{Breakdown, Controller, Inventory, Phase, is_node_of};
use crate::trust::scores::Scores;
use crate::trust::time;

/// What the samples have shown of a count of nodes or replicas.
///
/// An order is taken to be done until the samples show another count than before. So a recording, which no order
/// changes, is replayed as if the orders had been carried out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    shown: usize,
    /// The windows in a row that have shown it.
    windows: u64,
    /// Whether it has changed since the last order, and has not been adopted.
    is_news: bool,
    /// Whether it is less than what was shown before.
    has_fallen: bool,
}

impl Tally {
    fn note(&mut self, shown: usize) {
        if shown != self.shown {
            *self = Tally { shown, windows: 0, is_news: true, has_fallen: shown < self.shown };
        }
        self.windows += 1;
    }

    /// Raises the count to what is shown at once, and lowers it once that has lasted for `patience` windows.
    fn correct(&mut self, count: &mut usize, patience: u64) {
        if self.shown >= *count || (self.is_news && self.windows >= patience) {
            *count = self.shown;
            self.is_news = false;
        }
    }

    pub fn trust_order(&mut self) {
        self.is_news = false;
    }

    /// Returns whether some have fallen silent, and are still waited for.
    pub fn is_in_doubt(&self, count: usize) -> bool {
        self.is_news && self.has_fallen && self.shown < count
    }
}

impl Controller<'_> {
    pub(super) fn take_census(&mut self, scores: &Scores, inventory: Option<&Inventory>) {
        let progress = self.orchestrator.qos.len();
        for samples in scores.fresh.chunk_by(|a, b| a.0.task == b.0.task) {
            let Some(task) = samples[0].0.task else {
                samples.iter().for_each(|(subject, _)| self.clusters[subject.cluster].is_monitored = true);
                continue;
            };
            // A task is as far as its slowest replica.
            let done = samples.iter().filter(|(subject, _)| subject.metric == progress).map(|&(_, done)| done);
            let memory = &mut self.tasks[task];
            memory.progress = done.reduce(f64::min).unwrap_or(memory.progress);
            memory.has_run = true;
        }
        match inventory {
            Some(inventory) => {
                self.configuration = inventory.configuration();
                self.clusters.iter_mut().for_each(|cluster| cluster.nodes = Tally::default());
            }
            None => {
                (0..self.clusters.len()).for_each(|cluster| self.count_nodes(scores, cluster));
                (0..self.tasks.len()).for_each(|task| self.count_replicas(scores, task));
            }
        }
        self.count_failures(scores, inventory);
    }

    fn count_nodes(&mut self, scores: &Scores, cluster: usize) {
        let shown = scores.nodes(|subject| subject.cluster == cluster).len();
        // A node that runs no task shows only by its own metrics. Without those, the samples give a lower bound.
        let is_whole =
            scores.partial.is_empty() && scores.fresh.iter().any(|(subject, _)| is_node_of(cluster, subject));
        let is_held = self.is_held(cluster, scores);
        let tally = &mut self.clusters[cluster].nodes;
        let count = &mut self.configuration.nodes[cluster];
        if is_whole {
            tally.note(shown);
        }
        match is_held {
            true => {}
            false if is_whole => tally.correct(count, self.orchestrator.patience),
            false => *count = shown.max(*count),
        }
    }

    fn count_replicas(&mut self, scores: &Scores, task: usize) {
        let believed = self.configuration.tasks[task];
        let places = || scores.replicas.iter().filter(|entry| entry.0 == task);
        let Some(&(_, cluster, [least, most])) = places().find(|entry| entry.1 == believed.cluster).or(places().next())
        else {
            return;
        };
        let shown = believed.replicas.clamp(least, most);
        // Where samples do not tell replicas apart, those that have to share a node cannot all be seen.
        let can_see_all = scores.are_replicas_named || believed.replicas <= self.configuration.nodes[cluster];
        let is_whole = scores.partial.is_empty() && can_see_all;
        let is_held = self.is_held(believed.cluster, scores);
        let tally = &mut self.tasks[task].replicas;
        let placement = &mut self.configuration.tasks[task];
        if is_whole {
            tally.note(shown);
        }
        match is_held {
            true => return,
            false if is_whole => tally.correct(&mut placement.replicas, self.orchestrator.patience),
            false => placement.replicas = shown.max(placement.replicas),
        }
        placement.cluster = cluster;
    }

    fn count_failures(&mut self, scores: &Scores, inventory: Option<&Inventory>) {
        let Some(limit) = &self.orchestrator.failures else { return };
        let since = scores.end - time::from_seconds(limit.period);
        for (task, memory) in self.tasks.iter_mut().enumerate() {
            match inventory {
                Some(inventory) => {
                    memory.failures.extend(inventory.tasks[task].failures.iter().map(|&time| (time, 1.0)))
                }
                None => memory.failures.extend(Some((scores.end, scores.failures[task])).filter(|entry| entry.1 > 0.0)),
            }
            memory.failures.retain(|&time, _| time > since);
        }
    }

    fn failure_count(&self, task: usize) -> f64 {
        self.tasks[task].failures.values().fold(0.0, |sum, count| sum + count)
    }

    pub(super) fn failure_rates(&self) -> Vec<f64> {
        let rates = |period: f64| (0..self.tasks.len()).map(move |task| self.failure_count(task) / period);
        self.orchestrator.failures.iter().flat_map(|limit| rates(limit.period)).collect()
    }

    fn is_followed(&self, task: usize) -> bool {
        self.dependants[task].iter().any(|&later| self.tasks[later].has_run)
    }

    /// Infers a task's phase. A task with no new samples counts as completed if a dependant has run and none of its own
    /// series has just stopped.
    pub(super) fn phase(&self, scores: &Scores, inventory: Option<&Inventory>, task: usize) -> Phase {
        match inventory {
            _ if self.tasks[task].progress >= 100.0 => Phase::Completed,
            Some(inventory) => inventory.tasks[task].phase,
            None if scores.replicas.iter().any(|entry| entry.0 == task) => Phase::Running,
            None if self.is_followed(task) && !self.series[task].has_stopped => Phase::Completed,
            None if self.tasks[task].has_run => Phase::Running,
            None => Phase::Waiting,
        }
    }

    /// Finds the tasks that are gone, and those that fail too often.
    pub(super) fn find_breakdowns(
        &mut self,
        scores: &Scores,
        inventory: Option<&Inventory>,
        phases: &[Phase],
    ) -> Vec<Breakdown> {
        let mut breakdowns = Vec::new();
        for (task, &phase) in phases.iter().enumerate() {
            let was_gone = self.tasks[task].gone_windows > 0;
            // Silence is not taken for a breakdown while the source is at fault, or the task may be on its way.
            let can_tell = !self.is_held(self.configuration.tasks[task].cluster, scores)
                && (inventory.is_some() || (!scores.fresh.is_empty() && scores.partial.is_empty()));
            let is_absent = match inventory {
                Some(inventory) => inventory.tasks[task].running == 0,
                None => {
                    scores.tasks[task].is_none()
                        && !scores.replicas.iter().any(|entry| entry.0 == task)
                        && !self.is_followed(task)
                }
            };
            let is_gone = phase == Phase::Running && is_absent && (was_gone || can_tell);
            self.tasks[task].gone_windows = if is_gone { self.tasks[task].gone_windows + 1 } else { 0 };
            breakdowns.extend(is_gone.then_some(Breakdown { task, failures: None, is_severe: was_gone }));
            let count = self.failure_count(task);
            if phase == Phase::Running && self.orchestrator.failures.as_ref().is_some_and(|limit| count > limit.most) {
                breakdowns.push(Breakdown { task, failures: Some(count), is_severe: true });
            }
        }
        breakdowns
    }
}
