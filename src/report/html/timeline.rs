//! Renders the page of `trust`, which plots trust scores and metrics over time.
//!
//! Memory stays bounded on a run of any length, since adjacent windows are merged into buckets that keep only their
//! extremes.

use std::collections::VecDeque;

use maud::html;

use super::plot::{Mark, Plot, Range};
use super::{lines, page};
use crate::policy::Orchestrator;
use crate::report::counted;
use crate::report::trust::Wording;
use crate::trust::time::{self, Micros};
use crate::trust::{Cycle, Outcome, Violation};

const MAX_BUCKETS: usize = 280;
const MAX_ORDERS: usize = 500;

/// A summary of consecutive windows, which is one point on each plot.
struct Bucket {
    times: (Micros, Micros),
    windows: u64,
    /// The range of each series: the workflow's trust, then each task's trust, then each metric's values.
    ranges: Vec<Option<Range>>,
    /// For each metric, the worst violation below its range and the worst above it.
    violations: Vec<[Option<Violation>; 2]>,
    /// The number of actions ordered in the whole workflow, and then for each task.
    actions: Vec<u64>,
}

/// Collects the windows of a run of `trust`, in bounded memory, and renders them as a page.
pub struct Timeline<'a> {
    orchestrator: &'a Orchestrator,
    buckets: Vec<Bucket>,
    /// The number of windows in a full bucket.
    windows: u64,
    violations: u64,
    /// The latest actions, each as its window's start, whether it was ordered or withheld, and its description.
    orders: VecDeque<(Micros, bool, String)>,
    order_count: u64,
}

fn widen(range: &mut Option<Range>, (low, high): Range) {
    *range = Some(range.map_or((low, high), |old| (old.0.min(low), old.1.max(high))));
}

impl Bucket {
    fn record_violation(&mut self, violation: &Violation) {
        let worst = &mut self.violations[violation.subject.metric][usize::from(violation.is_above)];
        if worst.as_ref().is_none_or(|worst| (violation.value > worst.value) == violation.is_above) {
            *worst = Some(violation.clone());
        }
    }

    /// Merges the next bucket into this one.
    fn absorb(&mut self, later: Bucket) {
        (self.times.1, self.windows) = (later.times.1, self.windows + later.windows);
        self.ranges
            .iter_mut()
            .zip(later.ranges)
            .for_each(|(range, later)| later.into_iter().for_each(|later| widen(range, later)));
        self.actions.iter_mut().zip(later.actions).for_each(|(count, later)| *count += later);
        later.violations.iter().flatten().flatten().for_each(|violation| self.record_violation(violation));
    }

    fn middle(&self) -> Micros {
        self.times.0.midpoint(self.times.1)
    }
}

impl<'a> Timeline<'a> {
    /// Creates an empty timeline for this orchestrator's tasks and metrics.
    pub fn new(orchestrator: &'a Orchestrator) -> Self {
        Timeline {
            orchestrator,
            buckets: Vec::new(),
            windows: 1,
            violations: 0,
            orders: VecDeque::new(),
            order_count: 0,
        }
    }

    /// Records a window. Windows must be added in the order of time.
    pub fn add(&mut self, Cycle { scores, breakdowns, orders, .. }: &Cycle) {
        let Orchestrator { tasks, qos, .. } = self.orchestrator;
        let trust = [&scores.workflow].into_iter().chain(&scores.tasks).map(|score| score.map(|score| (score, score)));
        let mut bucket = Bucket {
            times: (scores.start, scores.end),
            windows: 1,
            ranges: trust.chain(qos.iter().map(|_| None)).collect(),
            violations: vec![Default::default(); qos.len()],
            actions: vec![0; 1 + tasks.len()],
        };
        let violating = scores.violations.iter().map(|violation| (&violation.subject, violation.value));
        for (subject, value) in scores.fresh.iter().map(|(subject, value)| (subject, *value)).chain(violating) {
            bucket
                .ranges
                .get_mut(1 + tasks.len() + subject.metric)
                .into_iter()
                .for_each(|range| widen(range, (value, value)));
        }
        scores.violations.iter().for_each(|violation| bucket.record_violation(violation));
        for order in orders {
            let is_ordered = order.outcome == Outcome::Ordered;
            [0, 1 + order.task].into_iter().for_each(|series| bucket.actions[series] += u64::from(is_ordered));
            self.orders.push_back((scores.start, is_ordered, Wording(self.orchestrator).order_text(scores, order)));
        }
        self.orders.drain(..self.orders.len().saturating_sub(MAX_ORDERS));
        self.violations += (scores.violations.len() + breakdowns.len()) as u64;
        self.order_count += orders.len() as u64;
        match self.buckets.last_mut().filter(|last| last.windows < self.windows) {
            Some(last) => last.absorb(bucket),
            None => self.buckets.push(bucket),
        }
        // Halve the resolution by merging the buckets in pairs.
        if self.buckets.len() > MAX_BUCKETS {
            let mut old = std::mem::take(&mut self.buckets).into_iter();
            while let Some(mut first) = old.next() {
                old.next().into_iter().for_each(|second| first.absorb(second));
                self.buckets.push(first);
            }
            self.windows *= 2;
        }
    }

    /// Builds the plot of one series of [`Bucket::ranges`], with a gap wherever no window was recorded.
    fn plot<'p>(
        &self,
        title: String,
        series: usize,
        thresholds: &'p [f64],
        scale: Range,
        marks: Vec<Mark>,
    ) -> Plot<'p> {
        let times =
            self.buckets.first().zip(self.buckets.last()).map_or((0, 0), |(first, last)| (first.times.0, last.times.1));
        let mut points = Vec::new();
        for (index, bucket) in self.buckets.iter().enumerate() {
            let follows_gap = index > 0 && self.buckets[index - 1].times.1 < bucket.times.0;
            points.extend(
                follows_gap
                    .then_some((bucket.times.0, None))
                    .into_iter()
                    .chain([(bucket.middle(), bucket.ranges[series])]),
            );
        }
        Plot { title, times, points, thresholds, marks, scale }
    }

    /// Renders the page. `unusable` is the number of input rows that had to be left out.
    pub fn page(&self, unusable: u64) -> String {
        let Orchestrator { name, tasks, qos, .. } = self.orchestrator;
        let names = ["the workflow"].into_iter().chain(tasks.iter().map(|task| task.name.as_str()));
        let trust = names.enumerate().map(|(index, name)| {
            let title = |bucket: &Bucket| format!("{}: {} ordered", time::shown(bucket.times.0), bucket.actions[index]);
            let acting = self.buckets.iter().filter(|bucket| bucket.actions[index] > 0);
            let marks =
                acting.map(|bucket| Mark { time: bucket.middle(), value: None, title: title(bucket) }).collect();
            self.plot(name.into(), index, &[], (0.0, 1.0), marks).figure()
        });
        let qualities = qos.iter().enumerate().map(|(index, quality)| {
            let mark = |bucket: &Bucket, violation: &Violation| {
                let title = format!(
                    "{}: {}",
                    time::shown(bucket.times.0),
                    Wording(self.orchestrator).violation_text(violation)
                );
                Mark { time: bucket.middle(), value: Some(violation.value), title }
            };
            let marks = self
                .buckets
                .iter()
                .flat_map(|bucket| bucket.violations[index].iter().flatten().map(move |found| mark(bucket, found)));
            let low = quality.low;
            let high = quality.high;
            self.plot(
                quality.name.clone(),
                1 + tasks.len() + index,
                &[low, high],
                (low.min(0.0), high),
                marks.collect(),
            )
            .figure()
        });
        let total = |count: fn(&Bucket) -> u64| self.buckets.iter().map(count).sum::<u64>();
        let body = html! {
            @if unusable > 0 { p.error { span.badge.bad { "error" } " Rows that could not be used: " (unusable) } }
            @if self.windows > 1 { p.faint { "Each point has the extremes of " (self.windows) " windows." } }
            h2 { "Trust" }
            p.faint { "▼ marks a window in which an action was ordered." }
            div.figures { @for figure in trust { (figure) } }
            h2 { "Qualities" }
            p.faint { "The band spans all nodes and tasks. Dashed lines are thresholds, and dots are violations." }
            div.figures { @for figure in qualities { (figure) } }
            h2 { "Actions" }
            @if self.order_count == 0 { p.faint { "No rule applied." } }
            @if self.order_count > self.orders.len() as u64 { p.faint { "These are the last " (self.orders.len()) " of " (self.order_count) "." } }
            table.verdicts.orders { @for (start, is_ordered, text) in &self.orders { tr {
                td { @if *is_ordered { span.badge.good { "ordered" } } @else { span.badge.warn { "withheld" } } }
                td { (lines(&Vec::from_iter(text.lines().map(|line| line.strip_prefix("  ").unwrap_or(line).to_owned())))) }
                td { (time::shown(*start)) }
            } } }
        };
        let counts = [
            (total(|bucket| bucket.windows), "window"),
            (self.violations, "violation"),
            (total(|bucket| bucket.actions[0]), "action"),
        ];
        let counts = counts.map(|(count, noun)| counted(count as usize, noun));
        page(&format!("{name}: {}", counts.join(", ")), body)
    }
}
