//! Chooses where to deploy, by how each task has fared on each cluster (section 4.3.1).

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::scores::Scores;
use super::series::SeriesKey;
use crate::policy::Orchestrator;

/// A task meets its QoS on a cluster if at most one in this many of its windows there has a violation.
const WINDOWS_PER_VIOLATION: u64 = 10;
/// The search for the best placement tries at most this many partial ones.
const MAX_TRIES: usize = 1_000_000;

/// How one task has fared on one cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    windows: u64,
    /// The sums over those windows of its ALTS, and of the load metric of all its replicas.
    trust: f64,
    load: f64,
    /// The windows in which it or one of its nodes had a violation, and those in which a metric was too high.
    violated: u64,
    overloaded: u64,
}

impl Record {
    /// Returns one window's record of each task on each cluster that runs it.
    pub(super) fn of_window(orchestrator: &Orchestrator, scores: &Scores) -> Vec<(usize, usize, Record)> {
        let places = |is_counted: &dyn Fn(bool) -> bool| {
            let counted = scores.violations.iter().filter(|violation| is_counted(violation.is_above));
            HashSet::from_iter(counted.map(|it| (it.subject.task, it.subject.cluster, &*it.subject.node)))
        };
        let violated = places(&|_| true);
        let overloaded = places(&|is_above| is_above);
        let record = |&(task, cluster, trust): &(usize, usize, f64)| {
            let hosts = || scores.local.iter().filter(|local| (local.task, local.cluster) == (task, cluster));
            let is_among = |places: &HashSet<_>| {
                hosts()
                    .any(|host| [Some(task), None].iter().any(|&owner| places.contains(&(owner, cluster, &*host.node))))
            };
            let is_own = |subject: &SeriesKey| subject.task == Some(task) && subject.cluster == cluster;
            let load = scores.total(orchestrator.load, is_own);
            (
                task,
                cluster,
                Record {
                    windows: 1,
                    trust,
                    load,
                    violated: is_among(&violated).into(),
                    overloaded: is_among(&overloaded).into(),
                },
            )
        };
        scores.aggregated.iter().map(record).collect()
    }

    pub(super) fn add(&mut self, more: Record) {
        self.windows += more.windows;
        self.trust += more.trust;
        self.load += more.load;
        self.violated += more.violated;
        self.overloaded += more.overloaded;
    }

    /// The number of windows for which the task has run there.
    pub fn windows(&self) -> u64 {
        self.windows
    }

    /// The mean ALTS, if there is any window.
    pub fn trust(&self) -> Option<f64> {
        (self.windows > 0).then(|| self.trust / self.windows as f64)
    }

    /// Whether the task has run there, and violations were rare.
    pub fn meets_qos(&self) -> bool {
        self.is_rare(self.violated)
    }

    fn is_rare(&self, count: u64) -> bool {
        self.windows > 0 && count.saturating_mul(WINDOWS_PER_VIOLATION) <= self.windows
    }
}

/// A cluster for each task.
pub struct Assignment {
    /// The index of each task's cluster, or `None` for a task that has met its QoS nowhere.
    pub clusters: Vec<Option<usize>>,
    /// Whether the search ran to its end, so that no other assignment is better.
    pub is_best: bool,
}

/// The record of each task on each cluster.
pub struct History<'a> {
    orchestrator: &'a Orchestrator,
    records: Vec<Vec<Record>>,
}

/// A branch-and-bound search for the assignment with the highest workflow trust.
struct Search {
    /// For each task, its clusters from the best down, each with what it adds to the workflow's trust and its load.
    options: Vec<Vec<(usize, f64, f64)>>,
    /// The load that each cluster can still take.
    room: Vec<f64>,
    chosen: Vec<Option<usize>>,
    best: Option<(f64, Vec<Option<usize>>)>,
    tries_left: usize,
}

impl Search {
    /// Tries the ways to place the remaining tasks, given the trust of those that are placed.
    fn extend(&mut self, trust: f64) {
        let task = self.chosen.len();
        let at_most: f64 = self.options[task..].iter().filter_map(|options| Some(options.first()?.1)).sum();
        if self.tries_left == 0 || self.best.as_ref().is_some_and(|(best, _)| trust + at_most <= *best) {
            return;
        }
        self.tries_left -= 1;
        let Some(options) = self.options.get(task).cloned() else {
            self.best = Some((trust, self.chosen.clone()));
            return;
        };
        if options.is_empty() {
            self.choose(None, trust);
        }
        for (cluster, gain, load) in options {
            let room = self.room[cluster];
            if load <= room {
                self.room[cluster] = room - load;
                self.choose(Some(cluster), trust + gain);
                self.room[cluster] = room;
            }
        }
    }

    fn choose(&mut self, cluster: Option<usize>, trust: f64) {
        self.chosen.push(cluster);
        self.extend(trust);
        self.chosen.pop();
    }
}

impl<'a> History<'a> {
    /// Creates an empty history for the orchestrator's tasks and clusters.
    pub fn new(orchestrator: &'a Orchestrator) -> Self {
        History {
            orchestrator,
            records: vec![vec![Record::default(); orchestrator.clusters.len()]; orchestrator.tasks.len()],
        }
    }

    /// Records one window.
    pub fn add(&mut self, scores: &Scores) {
        for (task, cluster, window) in Record::of_window(self.orchestrator, scores) {
            self.records[task][cluster].add(window);
        }
    }

    /// Returns the clusters with the task's record on each, best first: those where it met its QoS, then those where
    /// metrics were only too low, then the overloaded ones, each by trust. Those with no record come last.
    pub fn ranking(&self, task: usize) -> Vec<(usize, Record)> {
        let tier = |record: &Record| (record.meets_qos(), record.is_rare(record.overloaded));
        let trust = |record: &Record| record.trust().unwrap_or(-1.0);
        let mut ranking = Vec::from_iter(self.records[task].iter().copied().enumerate());
        ranking.sort_by(|(_, a), (_, b)| tier(b).cmp(&tier(a)).then(trust(b).total_cmp(&trust(a))));
        ranking
    }

    /// Returns the placement with the highest workflow trust in which each task is where it has met its QoS, and no
    /// cluster has more load than it can carry. It is `None` if no such placement is found.
    pub fn best_placement(&self) -> Option<Assignment> {
        let Orchestrator { tasks, clusters, .. } = self.orchestrator;
        let options = |task: usize| {
            let option = |(cluster, record): (usize, Record)| {
                let is_allowed = record.meets_qos() && (!tasks[task].is_pinned || tasks[task].cluster == cluster);
                let trust = record.trust().filter(|_| is_allowed)?;
                Some((cluster, tasks[task].importance * trust, record.load / record.windows as f64))
            };
            self.ranking(task).into_iter().filter_map(option).collect()
        };
        let mut search = Search {
            options: (0..tasks.len()).map(options).collect(),
            room: (0..clusters.len()).map(|cluster| self.orchestrator.capacity(cluster)).collect(),
            chosen: Vec::new(),
            best: None,
            tries_left: MAX_TRIES,
        };
        search.extend(0.0);
        search.best.map(|(_, clusters)| Assignment { clusters, is_best: search.tries_left > 0 })
    }
}
