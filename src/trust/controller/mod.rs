//! The paper's reconfiguration manager. After each window it derives the observations of each task, finds the first
//! rule that holds, and decides whether that rule's action can be ordered now.
//!
//! `specs/std/orchestrator.orch` is its model. Whatever is ordered here has to be a step there, and
//! `tests/trust/closed_loop.rs` holds the two together.

mod census;
mod inventory;
mod memory;
mod observing;
mod placing;
mod resizing;
mod tally;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use self::inventory::{ClusterFacts, Inventory, TaskFacts};
pub use self::memory::Memory;
use self::observing::Seen;
use super::scores::{Scores, SeriesSet, Violation};
use super::series::SeriesKey;
use super::time::{self, Micros};
use crate::policy::{Action, Observations, Orchestrator};

/// A smaller difference in trust is a rounding error, and not a fall.
const EPSILON: f64 = 1e-9;

/// Where a task runs, and with how many replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    /// The index of the cluster.
    pub cluster: usize,
    /// The number of copies of the task that run there.
    pub replicas: usize,
}

/// The deployment as it will be once every order has been carried out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Configuration {
    /// The number of nodes in each cluster.
    pub nodes: Vec<usize>,
    /// The placement of each task.
    pub tasks: Vec<Placement>,
}

/// What became of an order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The action was ordered.
    Ordered,
    /// The action is postponed, for this reason. A later window may order it.
    Held(String),
    /// The action cannot be applied to this configuration, for this reason.
    Impossible(String),
    /// The action was ordered, but carrying it out failed.
    Failed(String),
    /// Tasks were moved, did not come up for this reason, and have been moved back.
    Undone(String),
}

impl Outcome {
    /// Returns whether the action was begun, and did not succeed.
    pub fn is_failure(&self) -> bool {
        matches!(self, Outcome::Failed(_) | Outcome::Undone(_))
    }
}

/// The action that a rule calls for on one task, with the observations that led to it.
#[derive(Clone, Debug)]
pub struct Order {
    /// The index of the task.
    pub task: usize,
    /// The index of the first rule that holds.
    pub rule: usize,
    /// The index of the cluster that the task was on when the rule applied.
    pub cluster: usize,
    /// The observations that were true of the task in this window.
    pub observed: Observations,
    /// The violations of the task, and of the nodes that run it.
    pub violations: Vec<Violation>,
    /// The task's running average of trust before this window.
    pub average_trust: Option<f64>,
    /// If tasks move, the target cluster and those tasks. Those that were running start again there.
    pub destination: Option<(usize, Vec<usize>)>,
    /// The node that is added or removed, if the inventory names one.
    pub node: Option<String>,
    /// Whether the action was ordered, and if not, why.
    pub outcome: Outcome,
    /// The configuration once this order has been carried out.
    pub configuration: Configuration,
}

/// A violation that is about a task as a whole, and not about a series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Breakdown {
    /// The index of the task.
    pub task: usize,
    /// Its failures in the period, if they are too many. With `None`, it is gone.
    pub failures: Option<f64>,
    /// Whether it counts as severe. A task that is gone does from its second window.
    pub is_severe: bool,
}

/// One round of the control loop: a window's scores, and the orders that followed from them.
pub struct Cycle {
    /// The trust scores, violations and gaps of the window.
    pub scores: Scores,
    /// The decision of Eq. 3: 1 if there is a violation, otherwise -1 if the workflow's trust fell, and otherwise 0.
    pub decision: i8,
    /// The tasks that should be running, and have no score.
    pub silent: Vec<usize>,
    /// The tasks that are gone, or fail too often.
    pub breakdowns: Vec<Breakdown>,
    /// The failures per second of each task (section 4.1.4). It is empty unless the orchestrator limits them.
    pub failure_rates: Vec<f64>,
    /// The actions that the rules called for, including those that were held or impossible.
    pub orders: Vec<Order>,
}

/// Where a task is in its life cycle, as far as the samples or the inventory show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It has not started.
    Waiting,
    /// It has started, and should be running.
    Running,
    /// It has done all its work.
    Completed,
}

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

    /// Closes the books of the tasks that have stayed well, once all has been at rest for longer than a series is waited for.
    /// Whatever trouble comes next is then due to another load, and not to an action, so it cannot be part of a flap.
    fn note_rest(&mut self, scores: &Scores) {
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

    /// Returns whether a change on this cluster may not show in the window yet.
    fn is_held(&self, cluster: usize, scores: &Scores) -> bool {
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
        self.tasks.iter_mut().for_each(memory::TaskMemory::reopen_remedies);
    }

    /// Holds the clusters that an order affects, and adopts its configuration if it succeeded. A failed order may have
    /// been done in part, so it is held too.
    fn record(&mut self, scores: &Scores, order: &Order, outcome: &Outcome) {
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
            (Outcome::Ordered | Outcome::Undone(_), Action::Migrate) | (Outcome::Undone(_), _) => {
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
}

/// Returns whether the series is a node's own, in this cluster.
fn is_node_of(cluster: usize, subject: &SeriesKey) -> bool {
    subject.task.is_none() && subject.cluster == cluster
}
