//! What the controller remembers from one window to the next, and from one run to the next.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::resizing::Backstop;
use super::tally::Tally;
use super::{Configuration, Controller};
use crate::trust::ranking::Record;
use crate::trust::scores::Scores;
use crate::trust::time::Micros;

/// Trust is off its average only beyond this many standard deviations.
const DEVIATIONS: f64 = 3.0;

/// The running mean and spread of a task's trust (Welford, 1962).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Average {
    windows: u64,
    mean: f64,
    /// The sum of the squared deviations from the mean.
    squares: f64,
}

impl Average {
    pub fn add(&mut self, trust: f64) {
        let deviation = trust - self.mean;
        self.windows += 1;
        self.mean += deviation / self.windows as f64;
        self.squares += deviation * (trust - self.mean);
    }

    pub fn mean(&self) -> Option<f64> {
        (self.windows > 0).then_some(self.mean)
    }

    /// Returns how far trust may be from the mean and still be at it. A few windows say little of the noise, so the
    /// tolerance counts as one more deviation.
    pub fn band(&self, tolerance: f64) -> f64 {
        let variance = (self.squares + tolerance * tolerance) / self.windows.max(1) as f64;
        tolerance.max(DEVIATIONS * variance.sqrt())
    }
}

/// What is remembered of a task. Clusters are known by their indices.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskMemory {
    pub has_run: bool,
    pub progress: f64,
    pub replicas: Tally,
    /// The windows in a row for which it has been gone.
    pub gone_windows: u64,
    /// The windows in a row in which it has had no trouble, and no rule has sought it a place.
    pub well_windows: u64,
    /// Its failures within the period, by their time.
    pub failures: BTreeMap<Micros, f64>,
    /// The windows in which it has had samples beside those of a dependant.
    pub overlap_windows: u64,
    pub backstop: Backstop,
    /// Its trust since the last action that bears on it, or since its set of series changed.
    pub trust: Average,
    /// Windows that start before this time may show that action at work, and are left out of the average.
    pub steady_from: Option<Micros>,
    /// After an action of its own has failed, none is ordered for a window that starts before this time.
    pub retry_from: Option<Micros>,
    /// The clusters that it has left or gone to by a migration since its trouble began.
    pub tried: BTreeSet<usize>,
    /// Whether it has been redeployed since it broke down.
    pub was_restarted: bool,
    /// How it has fared on each cluster.
    pub records: BTreeMap<usize, Record>,
}

impl TaskMemory {
    pub fn reopen_remedies(&mut self) {
        self.tried.clear();
        self.was_restarted = false;
    }
}

/// What is remembered of a cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClusterMemory {
    /// No action is ordered here for a window that starts before this time.
    pub held_until: Option<Micros>,
    pub nodes: Tally,
    pub backstop: Backstop,
    /// The nodes that have been provisioned for an inventory, and have not shown in it yet.
    pub unjoined: usize,
    /// Its latest trust score.
    pub trust: Option<f64>,
    /// Whether its nodes have ever reported metrics of their own.
    pub is_monitored: bool,
}

/// All that a controller needs to go on where another has ended. It can be stored with `serde`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    handled_until: Option<Micros>,
    quiet_windows: u64,
    configuration: Configuration,
    /// The clusters and the tasks have their names beside them, since the spec may be edited between two runs.
    clusters: Vec<(String, ClusterMemory)>,
    tasks: Vec<(String, TaskMemory)>,
}

impl Controller<'_> {
    /// Returns what the controller remembers.
    pub fn memory(&self) -> Memory {
        let clusters = self.orchestrator.clusters.iter().map(|cluster| cluster.name.clone());
        let tasks = self.orchestrator.tasks.iter().map(|task| task.name.clone());
        Memory {
            handled_until: self.handled_until,
            quiet_windows: self.quiet_windows,
            configuration: self.configuration.clone(),
            clusters: clusters.zip(self.clusters.clone()).collect(),
            tasks: tasks.zip(self.tasks.clone()).collect(),
        }
    }

    /// Goes on from what an earlier run remembered of the clusters and tasks that the spec still has.
    pub fn restore(&mut self, Memory { handled_until, quiet_windows, configuration, clusters, tasks }: Memory) {
        let orchestrator = self.orchestrator;
        let position = |(name, _): &(String, _)| orchestrator.clusters.iter().position(|cluster| cluster.name == *name);
        let positions = Vec::from_iter(clusters.iter().map(position));
        let renumbered = |cluster: usize| *positions.get(cluster)?;
        self.handled_until = handled_until;
        self.quiet_windows = quiet_windows;
        for (old, ((_, memory), nodes)) in clusters.into_iter().zip(configuration.nodes).enumerate() {
            let Some(cluster) = renumbered(old) else { continue };
            self.clusters[cluster] = memory;
            self.configuration.nodes[cluster] = nodes;
        }
        for ((name, mut memory), mut placement) in tasks.into_iter().zip(configuration.tasks) {
            let Some(task) = orchestrator.tasks.iter().position(|task| task.name == name) else { continue };
            memory.tried = memory.tried.into_iter().filter_map(renumbered).collect();
            memory.records =
                memory.records.into_iter().filter_map(|(old, record)| Some((renumbered(old)?, record))).collect();
            self.tasks[task] = memory;
            if let Some(cluster) = renumbered(placement.cluster) {
                placement.cluster = cluster;
                self.configuration.tasks[task] = placement;
            }
        }
    }

    /// Returns the end of the last window that was handled, by this run or by the one that it goes on from.
    pub fn handled_until(&self) -> Option<Micros> {
        self.handled_until
    }

    /// Adds a window to what is known of each cluster, and of each task on it.
    pub(super) fn remember_trust(&mut self, scores: &Scores) {
        for (index, cluster) in self.clusters.iter_mut().enumerate() {
            cluster.trust = scores.of_cluster(index).or(cluster.trust);
        }
        for (task, cluster, window) in Record::of_window(self.orchestrator, scores) {
            self.tasks[task].records.entry(cluster).or_default().add(window);
        }
    }
}
