//! Groups samples into tumbling time windows, and computes the time-weighted mean of each series in each. Only the
//! samples of open windows are kept.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

use super::scores::{Reading, Reported, Scores};
use super::time::{self, Micros};
use crate::policy::{Orchestrator, Task};

const MAX_SERIES: usize = 1_000_000;
/// After this many empty windows in a row, the rest of the silence is skipped without a report for each window.
const MAX_EMPTY_WINDOWS: u64 = 10_000;
/// A series that begins beside an older one is surely one more replica once both have reported for this many windows.
const WINDOWS_OF_A_REPLICA: u64 = 3;

/// One measurement. The task is empty for a node's own metric, and the cluster may be empty if there is only one.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    /// When it was measured.
    pub time: Micros,
    /// The cluster, the node, the task and the metric.
    pub names: [&'a [u8]; 4],
    /// The measured value, in the metric's own unit.
    pub value: f64,
}

/// Identifies a time series. The order of the fields sorts series in the order in which scores are aggregated.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeriesKey {
    /// The task, or `None` for a node's own metric.
    pub task: Option<usize>,
    /// The index of the node's cluster.
    pub cluster: usize,
    /// The name of the node.
    pub node: Arc<str>,
    /// The index of the quality. Those after the last quality stand for `progress` and `failures`.
    pub metric: usize,
}

/// The state of one time series. Several can have one subject, as an old and a new pod on one node do.
struct Series {
    subject: SeriesKey,
    /// The last sample before the open windows.
    last_sample: Option<(Micros, f64)>,
    /// The samples in the open windows, sorted by time.
    pending: Vec<(Micros, f64)>,
    was_violated: bool,
    silent_windows: u64,
    /// The windows in a row in which it has had a sample.
    fresh_windows: u64,
}

/// Collects samples, and scores each window when it is closed.
pub struct Recorder<'a> {
    orchestrator: &'a Orchestrator,
    length: Micros,
    series: IndexMap<Vec<u8>, Series, hashbrown::DefaultHashBuilder>,
    is_sorted: bool,
    reported: Reported,
    /// The metrics of which some samples may be missing, each with the time for which that is so.
    partial: Vec<(usize, Range<Micros>)>,
    /// A buffer for the key into `series`, which saves an allocation for each sample.
    key: Vec<u8>,
    /// The start of the first open window. Until a window is closed, it is the earliest time so far.
    start: Option<Micros>,
    has_closed: bool,
    /// Whether any series of a task has come with a source.
    are_replicas_named: bool,
    newest: Micros,
    empty_windows: u64,
}

impl Series {
    /// Removes the window's samples, and computes their time-weighted mean. A value holds until the next sample, but
    /// for no longer than one window (a zero-order hold).
    fn read(&mut self, orchestrator: &Orchestrator, start: Micros, end: Micros) -> Reading {
        let count = self.pending.partition_point(|&(time, _)| time < end);
        let qos = orchestrator.qos.get(self.subject.metric);
        let mut covered = 0.0;
        let mut mean_value = 0.0;
        let mut mean_score = 0.0;
        for next in self.pending.drain(..count).map(Some).chain([None]) {
            if let Some((since, value)) = self.last_sample {
                let duration =
                    (next.map_or(end, |(time, _)| time).min(since + end - start) - since.max(start)).max(0) as f64;
                covered += duration;
                // A running mean gives a steady value back exactly, so one that is on a bound stays within it.
                let share = if duration > 0.0 { duration / covered } else { 0.0 };
                mean_value += (value - mean_value) * share;
                mean_score += (qos.map_or(0.0, |qos| qos.score(value)) - mean_score) * share;
            }
            self.last_sample = next.or(self.last_sample);
        }
        let is_violated = covered > 0.0 && qos.is_some_and(|qos| !(qos.low..=qos.high).contains(&mean_value));
        self.note_samples(count);
        // Progress is not averaged, and its latest value counts.
        let value = if qos.is_some() { mean_value } else { self.last_sample.map_or(0.0, |(_, latest)| latest) };
        let means = (covered > 0.0).then_some((value, mean_score));
        Reading {
            subject: self.subject.clone(),
            means,
            is_violated,
            is_repeated: self.was_violated,
            is_fresh: count > 0,
            replicas: [1; 2],
        }
    }

    /// Removes the window's samples of a counter, and returns by how much it rose. One that falls has begun again at 0.
    fn read_increase(&mut self, end: Micros) -> f64 {
        let count = self.pending.partition_point(|&(time, _)| time < end);
        self.note_samples(count);
        let rise = |sample @ (_, value): (Micros, f64)| match self.last_sample.replace(sample) {
            Some((_, before)) if value >= before => value - before,
            Some(_) => value.max(0.0),
            None => 0.0,
        };
        self.pending.drain(..count).map(rise).sum()
    }

    fn note_samples(&mut self, count: usize) {
        self.silent_windows = if count > 0 { 0 } else { self.silent_windows + 1 };
        self.fresh_windows = if count > 0 { self.fresh_windows + 1 } else { 0 };
    }

    fn has_begun_by(&self, end: Micros) -> bool {
        self.last_sample.is_some() || self.pending.first().is_some_and(|&(time, _)| time < end)
    }
}

/// Reads a window from all series of one subject. Of those that have a new sample the worst counts, which is the
/// highest load or the least progress. A mean of them could hide an overload behind a pod that has just started.
fn read_worst(sources: &mut [&mut Series], orchestrator: &Orchestrator, start: Micros, end: Micros) -> Option<Reading> {
    let is_repeated = sources.iter().any(|source| source.was_violated);
    let badness = |reading: &Reading| {
        let sign = if reading.subject.metric < orchestrator.qos.len() { 1.0 } else { -1.0 };
        reading.means.map_or(f64::NEG_INFINITY, |(value, _)| sign * value)
    };
    let readings = sources.iter_mut().map(|source| source.read(orchestrator, start, end));
    let worst = readings.max_by(|a, b| a.is_fresh.cmp(&b.is_fresh).then(badness(a).total_cmp(&badness(b))))?;
    sources.iter_mut().for_each(|source| source.was_violated = worst.is_violated);
    // An old and a new pod that overlap for a moment may be one replica.
    let lasting = sources.iter().map(|source| source.fresh_windows).max()?.min(WINDOWS_OF_A_REPLICA);
    let count = |windows: u64| sources.iter().filter(|source| source.fresh_windows >= windows).count();
    let replicas = [count(lasting), count(1)];
    Some(Reading { is_repeated, replicas, ..worst })
}

impl<'a> Recorder<'a> {
    /// Creates a recorder with no samples, whose windows have the orchestrator's length.
    pub fn new(orchestrator: &'a Orchestrator) -> Self {
        Recorder {
            orchestrator,
            length: time::from_seconds(orchestrator.window),
            series: IndexMap::default(),
            is_sorted: true,
            reported: Reported::new(),
            partial: Vec::new(),
            key: Vec::new(),
            start: None,
            has_closed: false,
            are_replicas_named: false,
            newest: Micros::MIN,
            empty_windows: 0,
        }
    }

    /// The length of a window.
    pub fn window(&self) -> Micros {
        self.length
    }

    /// The latest time of a sample.
    pub fn newest(&self) -> Micros {
        self.newest
    }

    /// Resolves the names of a new series against the orchestrator.
    fn subject(&self, names: [&[u8]; 4]) -> Result<SeriesKey, String> {
        let [cluster, node, task, metric] = names.map(String::from_utf8_lossy);
        let orchestrator = self.orchestrator;
        let unknown =
            |kind: &str, name: &str| format!("`{}` has no {kind} `{}`", orchestrator.name, name.escape_debug());

        let subject = SeriesKey {
            metric: orchestrator
                .metrics()
                .position(|(name, _)| name == metric)
                .ok_or_else(|| unknown("metric", &metric))?,
            cluster: orchestrator
                .clusters
                .iter()
                .position(|known| known.name == cluster)
                .ok_or_else(|| unknown("cluster", &cluster))?,
            task: (!task.is_empty())
                .then(|| {
                    let is_meant = |known: &Task| known.name == task || known.service == task;
                    orchestrator.tasks.iter().position(is_meant).ok_or_else(|| unknown("task", &task))
                })
                .transpose()?,
            node: node.into(),
        };
        match self.series.len() {
            _ if orchestrator.is_failures(subject.metric) && subject.task.is_none() => Err("it names no task".into()),
            _ if subject.node.is_empty() => Err("it names no node".into()),
            MAX_SERIES => Err(format!("there are at most {MAX_SERIES} series at a time")),
            _ => Ok(subject),
        }
    }

    /// Records a sample, or says why it cannot be used. A value that is not finite records only that its metric is
    /// expected.
    pub fn add(&mut self, sample: Sample) -> Result<(), String> {
        self.add_from(b"", sample)
    }

    /// Records that samples of a metric may be missing during this time.
    pub fn mark_partial(&mut self, metric: usize, during: Range<Micros>) {
        self.partial.push((metric, during));
    }

    /// Does the same as [`Self::add`] for one of several series with the same names, which `source` tells apart.
    pub fn add_from(&mut self, source: &[u8], Sample { time, mut names, value }: Sample) -> Result<(), String> {
        if self.has_closed && self.start.is_some_and(|start| time < start) {
            return Err("it comes more than a window after later ones; sort by time".into());
        }
        if let ([only], []) = (&self.orchestrator.clusters[..], names[0]) {
            names[0] = only.name.as_bytes();
        }
        self.key.clear();
        for name in names {
            self.key.extend_from_slice(name);
            // This byte never occurs in UTF-8, so it separates the names unambiguously.
            self.key.push(0xff);
        }
        self.key.extend_from_slice(source);
        let position = match self.series.get_index_of(&self.key) {
            Some(position) => position,
            None => {
                let series = Series {
                    subject: self.subject(names)?,
                    last_sample: None,
                    pending: Vec::new(),
                    was_violated: false,
                    silent_windows: 0,
                    fresh_windows: 0,
                };
                self.are_replicas_named |= series.subject.task.is_some() && !source.is_empty();
                self.is_sorted = false;
                self.series.insert_full(self.key.clone(), series).0
            }
        };
        let Series { pending, subject, .. } = &mut self.series[position];
        let after = pending.iter().rposition(|&(known, _)| known <= time);
        if after.is_none() {
            let first = self.reported.entry((subject.task.is_some(), subject.metric)).or_insert(time);
            *first = time.min(*first);
        }
        match after.map(|index| pending[index]) {
            _ if !value.is_finite() => return Ok(()),
            Some((known, other)) if known == time && other != value => {
                return Err(format!("its series has the value {other} at that time already"));
            }
            _ => pending.insert(after.map_or(0, |index| index + 1), (time, value)),
        }
        (self.start, self.newest) = (Some(self.start.map_or(time, |start| start.min(time))), self.newest.max(time));
        Ok(())
    }

    /// Closes and scores the next window, if it ends at or before `time`.
    pub fn close_by(&mut self, time: Micros) -> Option<Scores> {
        let mut start = self.start.filter(|start| start + self.length <= time)?;
        // Skip whole windows, up to the next sample or the last window that can be closed.
        if self.empty_windows >= MAX_EMPTY_WINDOWS {
            let next = self.series.values().flat_map(|series| &series.pending).map(|&(time, _)| time).min();
            start += (next.unwrap_or(time).min(time - self.length) - start) / self.length * self.length;
        }
        if !std::mem::replace(&mut self.is_sorted, true) {
            self.series.sort_by(|a_key, a, b_key, b| (&a.subject, a_key).cmp(&(&b.subject, b_key)));
        }
        let end = start + self.length;
        let patience = self.orchestrator.patience;
        let begun = self.series.values_mut().filter(|series| series.has_begun_by(end));
        let (counters, mut known): (Vec<_>, Vec<_>) =
            begun.partition(|series| self.orchestrator.is_failures(series.subject.metric));
        let mut failures = vec![0.0; self.orchestrator.tasks.len()];
        for counter in counters {
            let increase = counter.read_increase(end);
            counter.subject.task.into_iter().for_each(|task| failures[task] += increase);
        }
        let subjects = known.chunk_by_mut(|a, b| a.subject == b.subject);
        let readings =
            Vec::from_iter(subjects.filter_map(|sources| read_worst(sources, self.orchestrator, start, end)));
        // Forget the series that have been silent for too long. One whose later samples have been read ahead is kept,
        // and has to begin just as a new one would.
        for series in self.series.values_mut().filter(|series| series.silent_windows >= patience) {
            series.last_sample = None;
            series.was_violated = false;
        }
        self.series.retain(|_, series| series.last_sample.is_some() || !series.pending.is_empty());
        (self.start, self.has_closed) = (Some(end), true);
        self.empty_windows = if readings.is_empty() { self.empty_windows + 1 } else { 0 };
        let is_partial = |metric: &usize| {
            self.partial.iter().any(|(marked, during)| marked == metric && during.start < end && start < during.end)
        };
        let partial = (0..self.orchestrator.qos.len()).filter(is_partial).collect();
        self.partial.retain(|(_, during)| during.end > end);
        let scores = Scores::of(self.orchestrator, start, end, &readings, &self.reported);
        Some(Scores { partial, failures, are_replicas_named: self.are_replicas_named, ..scores })
    }

    /// Closes the next window at the end of the input. Returns `None` once the window with the last sample is closed.
    pub fn close_rest(&mut self) -> Option<Scores> {
        self.close_by(self.newest.saturating_add(self.length))
    }
}
