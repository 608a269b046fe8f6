//! Computes one window's trust scores, QoS violations and gaps in the data (the paper's Algorithm 1).

use std::sync::Arc;

use hashbrown::HashSet;

use super::series::SeriesKey;
use super::time::Micros;
use crate::policy::Orchestrator;

/// When each metric was first reported by a task (`true`), and by a node (`false`). Samples are read ahead of the
/// window that is scored, so without the time a score would depend on how far.
pub type Reported = std::collections::BTreeMap<(bool, usize), Micros>;

/// The summary of one series in one window.
pub struct Reading {
    /// The series that is summarised.
    pub subject: SeriesKey,
    /// The time-weighted means of its value and of its score, if its samples cover any of the window.
    pub means: Option<(f64, f64)>,
    /// Whether the mean value is outside the quality's bounds.
    pub is_violated: bool,
    /// Whether it was violated in the window before.
    pub is_repeated: bool,
    /// The least and the most replicas that the series with this subject can stand for.
    pub replicas: [usize; 2],
    /// Whether it has a sample in this window, and not only one that is carried over.
    pub is_fresh: bool,
}

/// The trust score of one task on one node.
#[derive(Clone, Debug)]
pub struct LocalScore {
    /// The index of the task.
    pub task: usize,
    /// The index of the node's cluster.
    pub cluster: usize,
    /// The name of the node.
    pub node: Arc<str>,
    /// The weighted mean of the scores of the task's metrics on that node.
    pub score: f64,
}

/// A series whose mean in a window is outside its quality's bounds.
#[derive(Clone, Debug)]
pub struct Violation {
    /// The series that is out of bounds.
    pub subject: SeriesKey,
    /// Its mean in the window.
    pub value: f64,
    /// Whether the value is above the upper bound, and not below the lower one.
    pub is_above: bool,
    /// Whether the quality has a high priority, or was violated in the window before too.
    pub is_severe: bool,
}

/// A series that has no new sample in a window.
#[derive(Clone, Debug)]
pub struct Gap {
    /// The series that is silent.
    pub subject: SeriesKey,
    /// Whether it had samples until lately. Otherwise it is a metric that a task or a node lacks while it reports
    /// others.
    pub has_stopped: bool,
    /// Whether some task has reported this metric, or for a node's gap some node.
    pub is_expected: bool,
}

/// The trust scores of one window. Missing data is left out of each mean, and never counts as zero.
#[derive(Clone, Debug, Default)]
pub struct Scores {
    /// The time at which the window starts.
    pub start: Micros,
    /// The time at which the window ends.
    pub end: Micros,
    /// The local trust scores (LTS) of each task on each node.
    pub local: Vec<LocalScore>,
    /// The aggregated local trust scores (ALTS), as task, cluster and score, sorted in that order.
    pub aggregated: Vec<(usize, usize, f64)>,
    /// The global trust score (GTS) of each task, which is the mean over its clusters.
    pub tasks: Vec<Option<f64>>,
    /// The workflow's trust score (WFTS), which weights the tasks by their importance.
    pub workflow: Option<f64>,
    /// The series whose means are out of bounds.
    pub violations: Vec<Violation>,
    /// The series that have no new sample.
    pub gaps: Vec<Gap>,
    /// The qualities of which the source may have left out samples, or whole series.
    pub partial: Vec<usize>,
    /// The qualities that nothing has reported yet.
    pub unseen: Vec<usize>,
    /// The values of the series that have new samples.
    pub fresh: Vec<(SeriesKey, f64)>,
    /// The replicas that have new samples, as task, cluster, and least and most count, sorted in that order.
    pub replicas: Vec<(usize, usize, [usize; 2])>,
    /// The replicas of each task on each node where it has several.
    pub(super) crowds: Vec<(SeriesKey, usize)>,
    /// Whether the source tells the replicas on one node apart.
    pub are_replicas_named: bool,
    /// The failures of each task in the window.
    pub failures: Vec<f64>,
}

/// The weighted mean of pairs of a value and its weight, or `None` if there is no weight.
pub fn mean(weighted: impl IntoIterator<Item = (f64, f64)>) -> Option<f64> {
    let (sum, weights) =
        weighted.into_iter().fold((0.0, 0.0), |(sum, all), (value, weight)| (sum + value * weight, all + weight));
    (weights > 0.0).then(|| sum / weights)
}

impl Scores {
    /// Scores a window from its readings, which have to be sorted by subject.
    pub(super) fn of(
        orchestrator: &Orchestrator,
        start: Micros,
        end: Micros,
        readings: &[Reading],
        reported: &Reported,
    ) -> Self {
        let qos = &orchestrator.qos;
        let is_reported =
            |by_task: bool, metric: usize| reported.get(&(by_task, metric)).is_some_and(|&first| first < end);
        let unseen =
            (0..qos.len()).filter(|&metric| !is_reported(true, metric) && !is_reported(false, metric)).collect();
        let mut scores = Scores { start, end, unseen, ..Scores::default() };
        for Reading { subject, means, is_violated, is_repeated, is_fresh, .. } in readings {
            scores.gaps.extend((!is_fresh && subject.metric < qos.len()).then(|| Gap {
                subject: subject.clone(),
                has_stopped: true,
                is_expected: true,
            }));
            let Some((value, _)) = *means else { continue };
            scores.fresh.extend(is_fresh.then(|| (subject.clone(), value)));
            if let Some(qos) = qos.get(subject.metric).filter(|_| *is_violated) {
                let is_above = value > qos.high;
                let is_severe = qos.is_high_priority || *is_repeated;
                scores.violations.push(Violation { subject: subject.clone(), value, is_above, is_severe });
            }
        }
        // For each task on each node, find the missing metrics and compute the local score.
        let place = |reading: &'_ Reading| (reading.subject.task, reading.subject.cluster);
        for on_node in readings.chunk_by(|a, b| place(a) == place(b) && a.subject.node == b.subject.node) {
            let first = &on_node[0].subject;
            scores.count_replicas(on_node);
            let lacking =
                (0..qos.len()).filter(|&metric| on_node.iter().all(|reading| reading.subject.metric != metric));
            for metric in lacking.filter(|_| on_node.iter().any(|reading| reading.means.is_some())) {
                let is_expected = is_reported(first.task.is_some(), metric);
                let gap = || Gap { subject: SeriesKey { metric, ..first.clone() }, has_stopped: false, is_expected };
                scores.gaps.extend((is_expected || first.task.is_some()).then(gap));
            }
            let weighted =
                on_node.iter().filter_map(|reading| Some((reading.means?.1, qos.get(reading.subject.metric)?.weight)));
            let (subject @ &SeriesKey { task: Some(task), cluster, .. }, Some(score)) =
                (&on_node[0].subject, mean(weighted))
            else {
                continue;
            };
            scores.local.push(LocalScore { task, cluster, node: subject.node.clone(), score });
        }
        // Aggregate over the nodes of each cluster, then over the clusters, and then over the tasks.
        for group in scores.local.chunk_by(|a, b| (a.task, a.cluster) == (b.task, b.cluster)) {
            scores.aggregated.extend(
                mean(group.iter().map(|local| (local.score, 1.0)))
                    .map(|score| (group[0].task, group[0].cluster, score)),
            );
        }
        scores.tasks = vec![None; orchestrator.tasks.len()];
        for group in scores.aggregated.chunk_by(|a, b| a.0 == b.0) {
            scores.tasks[group[0].0] = mean(group.iter().map(|&(.., score)| (score, 1.0)));
        }
        scores.workflow = mean(
            scores.tasks.iter().zip(&orchestrator.tasks).filter_map(|(score, task)| Some(((*score)?, task.importance))),
        );
        scores
    }

    /// Counts the replicas behind the readings of one task on one node. A metric may have several series for each
    /// replica, as for each core, so the least count holds.
    fn count_replicas(&mut self, on_node: &[Reading]) {
        let subject = &on_node[0].subject;
        let Some(task) = subject.task else { return };
        let Some(count) = on_node.iter().filter(|reading| reading.is_fresh).map(|reading| reading.replicas).min()
        else {
            return;
        };
        match self.replicas.last_mut().filter(|last| (last.0, last.1) == (task, subject.cluster)) {
            Some((.., total)) => *total = [total[0] + count[0], total[1] + count[1]],
            None => self.replicas.push((task, subject.cluster, count)),
        }
        self.crowds.extend((count[0] > 1).then(|| (subject.clone(), count[0])));
    }

    /// Returns whether a task has a new sample.
    pub(super) fn has_samples(&self, task: usize) -> bool {
        self.replicas.iter().any(|entry| entry.0 == task)
    }

    /// Returns the cluster and name of each node that has a new sample of a selected series.
    pub(super) fn nodes(&self, is_selected: impl Fn(&SeriesKey) -> bool) -> HashSet<(usize, &str)> {
        let selected = self.fresh.iter().map(|(subject, _)| subject).filter(|subject| is_selected(subject));
        selected.map(|subject| (subject.cluster, &*subject.node)).collect()
    }

    /// Sums a metric over the selected series. The replicas on a node each count as much as the busiest.
    pub(super) fn total(&self, metric: usize, is_selected: impl Fn(&SeriesKey) -> bool) -> f64 {
        let replicas = |subject: &SeriesKey| {
            let place = (subject.task, subject.cluster, &subject.node);
            let found = self.crowds.binary_search_by(|(crowd, _)| (crowd.task, crowd.cluster, &crowd.node).cmp(&place));
            found.map_or(1.0, |position| self.crowds[position].1 as f64)
        };
        let selected = self.fresh.iter().filter(|(subject, _)| subject.metric == metric && is_selected(subject));
        selected.map(|(subject, value)| value * replicas(subject)).sum()
    }

    /// The trust score of a cluster, which is the mean over the tasks that run there.
    pub fn of_cluster(&self, cluster: usize) -> Option<f64> {
        mean(self.aggregated.iter().filter(|entry| entry.1 == cluster).map(|&(.., score)| (score, 1.0)))
    }
}

/// The series by which one task is scored, including those that are still waited for.
#[derive(Clone, Default)]
pub struct SeriesSet {
    subjects: Vec<SeriesKey>,
    /// Whether one of them has no new sample in the latest window.
    pub has_stopped: bool,
}

impl SeriesSet {
    /// Takes the task's series from a window, and returns whether one has begun or ended.
    pub fn update(&mut self, orchestrator: &Orchestrator, scores: &Scores, task: usize) -> bool {
        let is_scored = |subject: &&SeriesKey| subject.task == Some(task) && subject.metric < orchestrator.qos.len();
        let stopped = || scores.gaps.iter().filter(|gap| gap.has_stopped).map(|gap| &gap.subject).filter(is_scored);
        let mut subjects =
            Vec::from_iter(scores.fresh.iter().map(|(subject, _)| subject).filter(is_scored).chain(stopped()));
        subjects.sort();
        self.has_stopped = stopped().next().is_some();
        let has_changed = !subjects.iter().copied().eq(&self.subjects);
        if has_changed {
            self.subjects = subjects.into_iter().cloned().collect();
        }
        has_changed
    }
}
