//! Keeps the configuration in step with what is there: by an inventory if there is one, and otherwise by the samples.

use super::tally::{Shown, Tally};
use super::{Breakdown, Controller, Inventory, Phase, is_node_of};
use crate::trust::scores::Scores;
use crate::trust::time;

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
        for task in 0..self.tasks.len() {
            let overlaps =
                scores.has_samples(task) && self.dependants[task].iter().any(|&later| scores.has_samples(later));
            self.tasks[task].overlap_windows += u64::from(overlaps);
        }
        match inventory {
            Some(inventory) => self.adopt(inventory),
            None => {
                (0..self.clusters.len()).for_each(|cluster| self.count_nodes(scores, cluster));
                (0..self.tasks.len()).for_each(|task| self.count_replicas(scores, task));
            }
        }
        self.count_failures(scores, inventory);
    }

    /// Takes the inventory's configuration. A node that is being provisioned counts too, or there would be no end of
    /// them.
    pub fn adopt(&mut self, inventory: &Inventory) {
        let believed = std::mem::replace(&mut self.configuration, inventory.configuration());
        for ((cluster, nodes), believed) in
            self.clusters.iter_mut().zip(&mut self.configuration.nodes).zip(believed.nodes)
        {
            cluster.nodes = Tally::default();
            cluster.unjoined = cluster.unjoined.min(believed.saturating_sub(*nodes));
            *nodes += cluster.unjoined;
        }
    }

    fn count_nodes(&mut self, scores: &Scores, cluster: usize) {
        let count = scores.nodes(|subject| subject.cluster == cluster).len();
        // A node that runs no task shows only by its own metrics.
        let is_all = scores.partial.is_empty() && scores.fresh.iter().any(|(subject, _)| is_node_of(cluster, subject));
        self.clusters[cluster].nodes.note(if is_all { Shown::All(count) } else { Shown::AtLeast(count) });
        if !self.is_held(cluster, scores) {
            self.clusters[cluster].nodes.correct(&mut self.configuration.nodes[cluster], self.orchestrator.patience);
        }
    }

    fn count_replicas(&mut self, scores: &Scores, task: usize) {
        let believed = self.configuration.tasks[task];
        let places = || scores.replicas.iter().filter(|entry| entry.0 == task);
        let Some(&(_, cluster, [least, most])) = places().find(|entry| entry.1 == believed.cluster).or(places().next())
        else {
            return;
        };
        let count = believed.replicas.clamp(least, most);
        // Where samples do not tell replicas apart, those that have to share a node cannot all be seen.
        let can_see_all = scores.are_replicas_named || believed.replicas <= self.configuration.nodes[cluster];
        let is_all = scores.partial.is_empty() && can_see_all;
        self.tasks[task].replicas.note(if is_all { Shown::All(count) } else { Shown::AtLeast(count) });
        if self.is_held(believed.cluster, scores) {
            return;
        }
        let placement = &mut self.configuration.tasks[task];
        self.tasks[task].replicas.correct(&mut placement.replicas, self.orchestrator.patience);
        // The move may be a migration that an earlier run ordered, and did not see to its end.
        if std::mem::replace(&mut placement.cluster, cluster) != cluster {
            self.tasks[task].tried.extend([believed.cluster, cluster]);
        }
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

    /// Returns whether a dependant has taken over from the task. One that has long run beside it has not: the task is a
    /// service, and was only to be started first.
    fn is_followed(&self, task: usize) -> bool {
        self.tasks[task].overlap_windows <= self.orchestrator.patience
            && self.dependants[task].iter().any(|&later| self.tasks[later].has_run)
    }

    /// Infers a task's phase. A task with no new samples counts as completed if a dependant has run and none of its own
    /// series has just stopped.
    pub(super) fn phase(&self, scores: &Scores, inventory: Option<&Inventory>, task: usize) -> Phase {
        match inventory {
            _ if self.tasks[task].progress >= 100.0 => Phase::Completed,
            Some(inventory) => inventory.tasks[task].phase,
            None if scores.has_samples(task) => Phase::Running,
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
                None => scores.tasks[task].is_none() && !scores.has_samples(task) && !self.is_followed(task),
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
