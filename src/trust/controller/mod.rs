//! The paper's reconfiguration manager. After each window it derives the observations of each task, finds the first
//! rule that holds, and decides whether that rule's action can be ordered now.
//!
//! `specs/std/orchestrator.orch` is its model. Whatever is ordered here has to be a step there, and
//! `tests/trust/closed_loop` holds the two together.

mod census;
mod cycle;
mod holding;
mod inventory;
mod memory;
mod observing;
mod placing;
mod resizing;
mod tally;

use std::collections::BTreeSet;

pub use self::cycle::{Breakdown, Configuration, Cycle, Order, Outcome, Phase, Placement};
pub use self::inventory::{ClusterFacts, Inventory, TaskFacts};
pub use self::memory::Memory;
use self::observing::Seen;
use super::scores::{Scores, SeriesSet};
use super::series::SeriesKey;
use super::time::Micros;
use crate::policy::{Action, Orchestrator};

/// A smaller difference in trust is a rounding error, and not a fall.
const EPSILON: f64 = 1e-9;

/// All that is known in one window.
struct Window<'w> {
    scores: &'w Scores,
    inventory: Option<&'w Inventory>,
    phases: Vec<Phase>,
    breakdowns: Vec<Breakdown>,
}

/// Carries out an order, and returns what became of it. The controller is as it was before the order.
pub type Actuator<'f> = &'f mut dyn FnMut(&Controller, &Scores, &Order) -> Outcome;

/// Applies an orchestrator's rules to one window after another.
#[derive(Clone)]
pub struct Controller<'a> {
    orchestrator: &'a Orchestrator,
    /// The nodes and placements that result from the orders so far.
    pub configuration: Configuration,
    /// For each task, the tasks that depend on it.
    dependants: Vec<BTreeSet<usize>>,
    clusters: Vec<memory::ClusterMemory>,
    tasks: Vec<memory::TaskMemory>,
    /// For each task, the series that it is scored by.
    series: Vec<SeriesSet>,
    workflow_trust: Option<f64>,
    /// The end of the last window that was handled.
    handled_until: Option<Micros>,
    /// The windows in a row in which nothing was ordered, and no change was on its way.
    quiet_windows: u64,
    clock: Option<fn() -> Micros>,
}

fn held<T>(why: impl Into<String>) -> Result<T, Outcome> {
    Err(Outcome::Held(why.into()))
}

fn impossible<T>(why: impl Into<String>) -> Result<T, Outcome> {
    Err(Outcome::Impossible(why.into()))
}

impl<'a> Controller<'a> {
    /// Creates a controller in the orchestrator's initial configuration.
    pub fn new(orchestrator: &'a Orchestrator) -> Self {
        let Orchestrator { clusters, tasks, .. } = orchestrator;
        let first_placement = |task: usize| {
            let cluster = tasks[task].cluster;
            Placement { cluster, replicas: *orchestrator.replicas(task, cluster).start() }
        };
        Controller {
            orchestrator,
            configuration: Configuration {
                nodes: clusters.iter().map(|cluster| cluster.nodes).collect(),
                tasks: (0..tasks.len()).map(first_placement).collect(),
            },
            dependants: (0..tasks.len()).map(|task| orchestrator.dependants(task)).collect(),
            clusters: vec![Default::default(); clusters.len()],
            tasks: vec![Default::default(); tasks.len()],
            series: vec![Default::default(); tasks.len()],
            workflow_trust: None,
            handled_until: None,
            quiet_windows: 0,
            clock: None,
        }
    }

    /// Starts each hold at the time that `clock` tells once the action is done. A live window is over some time before
    /// its action, and the samples in between cannot show the effect.
    pub fn use_clock(&mut self, clock: fn() -> Micros) {
        self.clock = Some(clock);
    }

    /// Returns whether this window has been handled already, by the run whose memory was [restored](Self::restore).
    fn has_handled(&self, scores: &Scores) -> bool {
        self.handled_until.is_some_and(|until| scores.end <= until)
    }

    /// Runs the control loop for one window. `carry_out` is called for each order that can be given now, and returns
    /// what became of it.
    pub fn close(&mut self, scores: Scores, carry_out: &mut dyn FnMut(&Scores, &Order) -> Outcome) -> Cycle {
        self.close_with(scores, None, &mut |_, scores, order| carry_out(scores, order))
    }

    /// Does the same as [`Self::close`]. With an inventory, counts and places come from it and not from the samples.
    pub fn close_with(&mut self, scores: Scores, inventory: Option<&Inventory>, carry_out: Actuator) -> Cycle {
        let is_new = !self.has_handled(&scores);
        for (task, series) in self.series.iter_mut().enumerate() {
            // Trust scores over different series are not comparable.
            if series.update(self.orchestrator, &scores, task) && is_new {
                self.tasks[task].trust = Default::default();
            }
        }
        if is_new {
            self.handled_until = Some(scores.end);
            self.take_census(&scores, inventory);
        }
        let tasks = 0..self.tasks.len();
        let phases = Vec::from_iter(tasks.clone().map(|task| self.phase(&scores, inventory, task)));
        let breakdowns = if is_new { self.find_breakdowns(&scores, inventory, &phases) } else { Vec::new() };
        let window = Window { scores: &scores, inventory, phases, breakdowns };
        let has_news = is_new && (inventory.is_some() || !scores.fresh.is_empty());
        let mut orders = Vec::new();
        for task in tasks.clone().filter(|_| has_news) {
            let seen = self.observe(&window, task);
            let is_well = !seen.observed.has_any(&observing::TROUBLE) && !seen.lacks_data;
            let order = self.attend_to(&window, task, seen, carry_out);
            let seeks_place =
                order.as_ref().is_some_and(|order| matches!(self.action(order), Action::Migrate | Action::Redeploy));
            self.tasks[task].well_windows = if is_well && !seeks_place { self.tasks[task].well_windows + 1 } else { 0 };
            orders.extend(order);
        }
        if has_news {
            self.note_rest(&scores);
        }
        let Window { phases, breakdowns, .. } = window;
        if is_new {
            self.remember_trust(&scores);
        }
        let fell = self.workflow_trust.zip(scores.workflow).is_some_and(|(before, now)| now < before - EPSILON);
        self.workflow_trust = scores.workflow.or(self.workflow_trust);
        Cycle {
            decision: if scores.violations.is_empty() && breakdowns.is_empty() { -i8::from(fell) } else { 1 },
            silent: tasks.filter(|&task| phases[task] == Phase::Running && scores.tasks[task].is_none()).collect(),
            failure_rates: self.failure_rates(),
            breakdowns,
            scores,
            orders,
        }
    }

    /// Has the action of the first rule that holds for a task carried out, if it can be.
    fn attend_to(&mut self, window: &Window, task: usize, seen: Seen, carry_out: Actuator) -> Option<Order> {
        let cluster = self.configuration.tasks[task].cluster;
        let is_held = self.is_held(cluster, window.scores);
        let is_before = |time: Option<Micros>| time.is_some_and(|time| window.scores.start < time);
        let memory = &mut self.tasks[task];
        if let Some(trust) = window.scores.tasks[task].filter(|_| !is_before(memory.steady_from) && !seen.lacks_data) {
            memory.trust.add(trust);
        }
        let gives_way = is_before(memory.retry_from);
        let mut order = Order {
            task,
            rule: self.orchestrator.first_rule(task, seen.observed)?,
            cluster,
            observed: seen.observed,
            violations: seen.violations,
            average_trust: seen.average_trust,
            destination: None,
            node: None,
            outcome: Outcome::Ordered,
            configuration: self.configuration.clone(),
        };
        let planned = match self.action(&order) {
            _ if is_held => held(format!("a change on `{}` is on its way", self.orchestrator.clusters[cluster].name)),
            _ if gives_way => held("its last action failed, and other tasks go first"),
            _ if seen.lacks_data => held("some of its data is missing"),
            Action::AddNode => self.add_node(window, &mut order),
            Action::RemoveNode => self.remove_node(window, &mut order),
            _ if window.inventory.is_some_and(|inventory| inventory.tasks[task].is_updating) => {
                held("an update of its service is under way, or is paused")
            }
            Action::ScaleUp | Action::ScaleDown => self.scale(window, &mut order),
            Action::Migrate => self.migrate(window, &mut order),
            Action::Redeploy => self.redeploy(window, &mut order),
        };
        order.outcome = planned.err().unwrap_or_else(|| carry_out(self, window.scores, &order));
        self.record(window.scores, &order, &order.outcome);
        Some(order)
    }

    fn action(&self, order: &Order) -> Action {
        self.orchestrator.rules[order.rule].action
    }
}

/// Returns whether the series is a node's own, in this cluster.
fn is_node_of(cluster: usize, subject: &SeriesKey) -> bool {
    subject.task.is_none() && subject.cluster == cluster
}
