//! One window's trust scores, violations and gaps (Algorithm 1).

use std::sync::Arc;

use super::series::Subject;
use super::time::Micros;
use crate::policy::Orchestrator;

/// The metrics that some task, or with `false` some node, has ever reported.
pub type Reported = std::collections::BTreeSet<(bool, usize)>;

/// One series in one window.
pub struct Reading {
    pub subject: Subject,
    /// Its value and its score, if any time is covered.
    pub means: Option<(f64, f64)>,
    pub is_violated: bool,
    /// It was violated in the window before.
    pub is_repeated: bool,
    /// It has a sample of this window's own.
    pub is_fresh: bool,
}

/// A task on a node.
#[derive(Clone, Debug)]
pub struct LocalScore {
    pub task: usize,
    pub cluster: usize,
    pub node: Arc<str>,
    pub score: f64,
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub subject: Subject,
    pub value: f64,
    pub is_above: bool,
    pub is_severe: bool,
}

#[derive(Clone, Debug)]
pub struct Gap {
    pub subject: Subject,
    /// It had samples until lately. Otherwise it is a metric that a task or a node lacks where it has others.
    pub has_stopped: bool,
    /// Its kind of subject has reported this metric, here or elsewhere.
    pub is_expected: bool,
}

/// What is missing is left out, and is never a zero.
#[derive(Clone, Debug, Default)]
pub struct Scores {
    pub start: Micros,
    pub end: Micros,
    /// LTS.
    pub local: Vec<LocalScore>,
    /// ALTS, by task and then by cluster.
    pub aggregated: Vec<(usize, usize, f64)>,
    /// GTS.
    pub tasks: Vec<Option<f64>>,
    /// WFTS.
    pub workflow: Option<f64>,
    pub violations: Vec<Violation>,
    pub gaps: Vec<Gap>,
    /// The values of the series that have new samples.
    pub fresh: Vec<(Subject, f64)>,
}

/// Of pairs of a value and its weight.
pub fn mean(weighted: impl IntoIterator<Item = (f64, f64)>) -> Option<f64> {
    let (sum, weights) =
        weighted.into_iter().fold((0.0, 0.0), |(sum, all), (value, weight)| (sum + value * weight, all + weight));
    (weights > 0.0).then(|| sum / weights)
}

impl Scores {
    /// The readings are sorted.
    pub(super) fn of(
        orchestrator: &Orchestrator,
        start: Micros,
        end: Micros,
        readings: &[Reading],
        reported: &Reported,
    ) -> Self {
        let (qos, mut scores) = (&orchestrator.qos, Scores { start, end, ..Scores::default() });
        for Reading { subject, means, is_violated, is_repeated, is_fresh } in readings {
            scores.gaps.extend((!is_fresh && subject.metric < qos.len()).then(|| Gap {
                subject: subject.clone(),
                has_stopped: true,
                is_expected: true,
            }));
            let Some((value, _)) = *means else { continue };
            scores.fresh.extend(is_fresh.then(|| (subject.clone(), value)));
            if let Some(qos) = qos.get(subject.metric).filter(|_| *is_violated) {
                let (is_above, is_severe) = (value > qos.high, qos.is_high_priority || *is_repeated);
                scores.violations.push(Violation { subject: subject.clone(), value, is_above, is_severe });
            }
        }
        let place = |reading: &'_ Reading| (reading.subject.task, reading.subject.cluster);
        for own in readings.chunk_by(|a, b| place(a) == place(b) && a.subject.node == b.subject.node) {
            let first = &own[0].subject;
            let lacking = (0..qos.len()).filter(|&metric| own.iter().all(|reading| reading.subject.metric != metric));
            for metric in lacking.filter(|_| own.iter().any(|reading| reading.means.is_some())) {
                let is_expected = reported.contains(&(first.task.is_some(), metric));
                let gap = || Gap { subject: Subject { metric, ..first.clone() }, has_stopped: false, is_expected };
                scores.gaps.extend((is_expected || first.task.is_some()).then(gap));
            }
            let weighted =
                own.iter().filter_map(|reading| Some((reading.means?.1, qos.get(reading.subject.metric)?.weight)));
            let (subject @ &Subject { task: Some(task), cluster, .. }, Some(score)) = (&own[0].subject, mean(weighted))
            else {
                continue;
            };
            scores.local.push(LocalScore { task, cluster, node: subject.node.clone(), score });
        }
        for own in scores.local.chunk_by(|a, b| (a.task, a.cluster) == (b.task, b.cluster)) {
            scores.aggregated.extend(
                mean(own.iter().map(|local| (local.score, 1.0))).map(|score| (own[0].task, own[0].cluster, score)),
            );
        }
        scores.tasks = vec![None; orchestrator.tasks.len()];
        for own in scores.aggregated.chunk_by(|a, b| a.0 == b.0) {
            scores.tasks[own[0].0] = mean(own.iter().map(|&(.., score)| (score, 1.0)));
        }
        scores.workflow = mean(
            scores.tasks.iter().zip(&orchestrator.tasks).filter_map(|(score, task)| Some(((*score)?, task.importance))),
        );
        scores
    }

    /// The mean over the tasks that run there.
    pub fn of_cluster(&self, cluster: usize) -> Option<f64> {
        mean(self.aggregated.iter().filter(|own| own.1 == cluster).map(|&(.., score)| (score, 1.0)))
    }
}

/// How each task has fared on each cluster, for the choice before a deployment (section 4.3.1).
pub struct History(Vec<Vec<(f64, u64)>>);

impl History {
    pub fn new(orchestrator: &Orchestrator) -> Self {
        History(vec![vec![(0.0, 0); orchestrator.clusters.len()]; orchestrator.tasks.len()])
    }

    pub fn add(&mut self, scores: &Scores) {
        for &(task, cluster, score) in &scores.aggregated {
            let (sum, windows) = &mut self.0[task][cluster];
            (*sum, *windows) = (*sum + score, *windows + 1);
        }
    }

    /// The clusters with their mean ALTS and its number of windows, best first. Those with no history come last.
    pub fn ranking(&self, task: usize) -> Vec<(usize, Option<f64>, u64)> {
        let rated = |(cluster, &(sum, windows)): (usize, &(f64, u64))| {
            (cluster, (windows > 0).then(|| sum / windows as f64), windows)
        };
        let mut ranking: Vec<_> = self.0[task].iter().enumerate().map(rated).collect();
        ranking.sort_by(|a, b| b.1.unwrap_or(-1.0).total_cmp(&a.1.unwrap_or(-1.0)));
        ranking
    }
}
