//! The paper's reconfiguration manager. After each window it derives the observations of each task, finds the first
//! rule that holds, and decides whether that rule's action can be ordered now.

use std::collections::BTreeSet;

use super::scores::{Scores, Violation};
use super::series::SeriesKey;
use crate::policy::{Action, Observation, Observations, Orchestrator};

/// A smaller difference in trust is a rounding error, and not a fall.
const EPSILON: f64 = 1e-9;

/// Where a task runs, and with how many replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The index of the cluster.
    pub cluster: usize,
    /// The number of copies of the task that run there.
    pub replicas: usize,
}

/// The deployment as it will be once every order has been carried out.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    /// For a migration, the target cluster and the tasks that move. Those that were running start again there.
    pub destination: Option<(usize, Vec<usize>)>,
    /// Whether the action was ordered, and if not, why.
    pub outcome: Outcome,
    /// The configuration once this order has been carried out.
    pub configuration: Configuration,
}

/// One round of the control loop: a window's scores, and the orders that followed from them.
pub struct Cycle {
    /// The trust scores, violations and gaps of the window.
    pub scores: Scores,
    /// The decision of Eq. 3: 1 if there is a violation, otherwise -1 if the workflow's trust fell, and otherwise 0.
    pub decision: i8,
    /// The tasks that should be running, and have no score.
    pub silent: Vec<usize>,
    /// The actions that the rules called for, including those that were held or impossible.
    pub orders: Vec<Order>,
}

/// Where a task is in its life cycle, as far as the samples show.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Waiting,
    Running,
    Completed,
}

/// What the controller remembers of a task from one window to the next.
#[derive(Clone, Default)]
struct TaskState {
    /// The sum of its trust scores and their number, since it was last deployed or its set of series changed.
    trust: (f64, u64),
    /// Its series that have no new sample in the latest window.
    stopped: Vec<SeriesKey>,
    /// All its scored series, including the stopped ones, in sorted order.
    series: Vec<SeriesKey>,
    has_run: bool,
    progress: f64,
}

/// Applies an orchestrator's rules to one window after another.
pub struct Controller<'a> {
    orchestrator: &'a Orchestrator,
    /// The nodes and placements that result from the orders so far.
    pub configuration: Configuration,
    /// For each task, the tasks that depend on it.
    dependants: Vec<BTreeSet<usize>>,
    task_states: Vec<TaskState>,
    /// For each cluster, the number of windows for which a change is still taken to be in progress.
    settling: Vec<u64>,
    /// For each cluster, its latest trust score.
    recent_trust: Vec<Option<f64>>,
    /// For each cluster, whether its nodes have ever reported metrics of their own.
    is_monitored: Vec<bool>,
    workflow_trust: Option<f64>,
}

/// The cluster and name of each node that has a new sample of a selected subject.
fn nodes(scores: &Scores, is_selected: impl Fn(&SeriesKey) -> bool) -> BTreeSet<(usize, &str)> {
    scores
        .fresh
        .iter()
        .filter(|(subject, _)| is_selected(subject))
        .map(|(subject, _)| (subject.cluster, &*subject.node))
        .collect()
}

impl<'a> Controller<'a> {
    /// Creates a controller in the orchestrator's initial configuration.
    pub fn new(orchestrator: &'a Orchestrator) -> Self {
        let Orchestrator { clusters, tasks, .. } = orchestrator;
        let configuration = Configuration {
            nodes: clusters.iter().map(|cluster| cluster.nodes).collect(),
            tasks: tasks.iter().map(|task| Placement { cluster: task.cluster, replicas: 1 }).collect(),
        };
        Controller {
            orchestrator,
            configuration,
            dependants: (0..tasks.len()).map(|task| orchestrator.dependants(task)).collect(),
            task_states: vec![TaskState::default(); tasks.len()],
            settling: vec![0; clusters.len()],
            recent_trust: vec![None; clusters.len()],
            is_monitored: vec![false; clusters.len()],
            workflow_trust: None,
        }
    }

    /// Corrects the configuration and the tasks' progress from the samples. Counts only grow here, since a missing
    /// sample does not show that a node or replica is gone.
    fn update_from_samples(&mut self, scores: &Scores) {
        let reporting = nodes(scores, |_| true);
        let qualities = self.orchestrator.qos.len();
        for (cluster, believed) in
            self.configuration.nodes.iter_mut().enumerate().filter(|(cluster, _)| self.settling[*cluster] == 0)
        {
            *believed = reporting.iter().filter(|node| node.0 == cluster).count().max(*believed);
        }
        for samples in scores.fresh.chunk_by(|a, b| a.0.task == b.0.task) {
            let Some(task) = samples[0].0.task else {
                samples.iter().for_each(|(subject, _)| self.is_monitored[subject.cluster] = true);
                continue;
            };
            let state = &mut self.task_states[task];
            let placement = &mut self.configuration.tasks[task];
            // Progress is the metric after the qualities. A task is as far as its slowest replica.
            let progress = samples
                .iter()
                .filter(|(subject, _)| subject.metric == qualities)
                .map(|&(_, done)| done)
                .reduce(f64::min);
            (state.has_run, state.progress) = (true, progress.unwrap_or(state.progress));
            if self.settling[placement.cluster] == 0 {
                let is_there = samples.iter().any(|(subject, _)| subject.cluster == placement.cluster);
                placement.cluster = if is_there { placement.cluster } else { samples[0].0.cluster };
                let replicas = samples.chunk_by(|a, b| (a.0.cluster, &a.0.node) == (b.0.cluster, &b.0.node));
                placement.replicas = replicas
                    .filter(|replica| replica[0].0.cluster == placement.cluster)
                    .count()
                    .max(placement.replicas);
            }
        }
    }

    /// Records which series each task has. Trust scores over different series are not comparable, so the running
    /// average restarts when a series begins or ends.
    fn track_series(&mut self, scores: &Scores) {
        for (task, state) in self.task_states.iter_mut().enumerate() {
            let gaps = scores.gaps.iter().filter(|gap| gap.has_stopped && gap.subject.task == Some(task));
            state.stopped = gaps.map(|gap| gap.subject.clone()).collect();
            let is_scored =
                |subject: &&SeriesKey| subject.task == Some(task) && subject.metric < self.orchestrator.qos.len();
            let mut series: Vec<&SeriesKey> =
                scores.fresh.iter().map(|(subject, _)| subject).filter(is_scored).chain(&state.stopped).collect();
            series.sort();
            if !series.iter().copied().eq(&state.series) {
                (state.series, state.trust) = (series.into_iter().cloned().collect(), (0.0, 0));
            }
        }
    }

    /// Infers a task's phase. A task with no new samples counts as completed if a dependant has run and none of its own
    /// series has just stopped.
    fn phase(&self, scores: &Scores, task: usize) -> Phase {
        let is_followed = || self.dependants[task].iter().any(|&later| self.task_states[later].has_run);
        match scores.fresh.iter().any(|(subject, _)| subject.task == Some(task)) {
            _ if self.task_states[task].progress >= 100.0 => Phase::Completed,
            true => Phase::Running,
            false if is_followed() && self.task_states[task].stopped.is_empty() => Phase::Completed,
            false if self.task_states[task].has_run => Phase::Running,
            false => Phase::Waiting,
        }
    }

    /// Runs the control loop for one window. `carry_out` is called for each order that can be given now, and returns
    /// what became of it.
    pub fn close(&mut self, scores: Scores, carry_out: &mut dyn FnMut(&Scores, &Order) -> Outcome) -> Cycle {
        self.settling.iter_mut().for_each(|left| *left = left.saturating_sub(1));
        self.update_from_samples(&scores);
        self.track_series(&scores);
        let phases: Vec<Phase> = (0..self.task_states.len()).map(|task| self.phase(&scores, task)).collect();
        let mut orders = Vec::new();
        for task in (0..phases.len()).filter(|_| !scores.fresh.is_empty()) {
            let order = self.order_for(&scores, &phases, task);
            if let Some(trust) = scores.tasks[task].filter(|_| self.task_states[task].stopped.is_empty()) {
                let (sum, windows) = self.task_states[task].trust;
                self.task_states[task].trust = (sum + trust, windows + 1);
            }
            let Some(mut order) = order else { continue };
            if order.outcome == Outcome::Ordered {
                order.outcome = carry_out(&scores, &order);
                self.record_order(&order);
            }
            orders.push(order);
        }
        for (cluster, recent) in self.recent_trust.iter_mut().enumerate() {
            *recent = scores.of_cluster(cluster).or(*recent);
        }
        let fell = self.workflow_trust.zip(scores.workflow).is_some_and(|(before, now)| now < before - EPSILON);
        self.workflow_trust = scores.workflow.or(self.workflow_trust);
        let silent =
            (0..phases.len()).filter(|&task| phases[task] == Phase::Running && scores.tasks[task].is_none()).collect();
        Cycle { decision: if scores.violations.is_empty() { -i8::from(fell) } else { 1 }, silent, scores, orders }
    }

    /// Starts the settling time of the clusters that an order affects, and adopts its configuration if it succeeded. A
    /// failed order may have been done in part, so it gets a settling time too.
    fn record_order(&mut self, order: &Order) {
        if matches!(order.outcome, Outcome::Held(_)) {
            return;
        }
        let (destination, movers) = order.destination.clone().unwrap_or((order.cluster, Vec::new()));
        let sources = movers.iter().map(|&mover| self.configuration.tasks[mover].cluster);
        sources
            .chain([order.cluster, destination])
            .for_each(|cluster| self.settling[cluster] = self.orchestrator.patience + 1);
        if order.outcome == Outcome::Ordered {
            self.configuration.clone_from(&order.configuration);
            let redeployed = (self.orchestrator.rules[order.rule].action == Action::Redeploy).then_some(order.task);
            movers.into_iter().chain(redeployed).for_each(|task| self.task_states[task].trust = (0.0, 0));
        }
    }

    /// Derives the task's observations, and makes an order from the first rule that holds, if any does.
    fn order_for(&self, scores: &Scores, phases: &[Phase], task: usize) -> Option<Order> {
        let orchestrator = self.orchestrator;
        let cluster = self.configuration.tasks[task].cluster;
        let hosts = nodes(scores, |subject| subject.task == Some(task));
        let is_running = phases[task] == Phase::Running;
        let concerns = |subject: &SeriesKey| {
            is_running
                && subject.task.map_or_else(|| hosts.contains(&(subject.cluster, &subject.node)), |other| other == task)
        };
        let violations: Vec<Violation> =
            scores.violations.iter().filter(|violation| concerns(&violation.subject)).cloned().collect();
        let is_violated = |of_task: bool, is_above: bool| {
            violations
                .iter()
                .any(|violation| (violation.subject.task.is_some(), violation.is_above) == (of_task, is_above))
        };
        let (sum, windows) = self.task_states[task].trust;
        let average_trust = (windows > 0).then(|| sum / windows as f64);
        let trust_change =
            scores.tasks[task].filter(|_| is_running).map(|trust| trust - average_trust.unwrap_or(trust));
        let observed = Observations::from_iter([
            (Observation::TaskOverloaded, is_violated(true, true)),
            (Observation::TaskUnderloaded, is_violated(true, false) && !is_violated(true, true)),
            (Observation::NodeOverloaded, is_violated(false, true)),
            (Observation::NodeUnderloaded, is_violated(false, false) && !is_violated(false, true)),
            (Observation::Severe, violations.iter().any(|violation| violation.is_severe)),
            (
                Observation::ClusterCanGrow,
                self.configuration.nodes[cluster] < orchestrator.clusters[cluster].most_nodes,
            ),
            (Observation::ClusterCanShrink, self.configuration.nodes[cluster] > 1),
            (
                Observation::TrustFell,
                trust_change.is_some_and(|trust_change| trust_change < -orchestrator.tolerance - EPSILON),
            ),
            (
                Observation::TrustLevel,
                trust_change.is_some_and(|trust_change| trust_change.abs() <= orchestrator.tolerance + EPSILON),
            ),
            (Observation::Scalable, orchestrator.tasks[task].is_scalable),
            (Observation::Waiting, phases[task] == Phase::Waiting),
            (Observation::Running, is_running),
            (Observation::Completed, phases[task] == Phase::Completed),
        ]);
        let rule = orchestrator.first_rule(observed)?;
        let configuration = self.configuration.clone();
        let mut order = Order {
            task,
            rule,
            cluster,
            observed,
            violations,
            average_trust,
            destination: None,
            outcome: Outcome::Ordered,
            configuration,
        };
        // Nothing is ordered while the cluster is settling or the task's data is incomplete.
        let held = |why: String| Err(Outcome::Held(why));
        let outcome = match self.settling[cluster] {
            1.. => held(format!("a change on `{}` is on its way", orchestrator.clusters[cluster].name)),
            0 if (is_running && hosts.is_empty())
                || scores.gaps.iter().any(|gap| gap.has_stopped && concerns(&gap.subject)) =>
            {
                held("some of its data is missing".into())
            }
            0 => self.apply(scores, phases, &mut order),
        };
        Some(Order { outcome: outcome.err().unwrap_or(Outcome::Ordered), ..order })
    }

    /// Applies the rule's action to the order's configuration. The error says why the action is held or impossible.
    fn apply(&self, scores: &Scores, phases: &[Phase], order: &mut Order) -> Result<(), Outcome> {
        let orchestrator = self.orchestrator;
        let cluster = &self.orchestrator.clusters[order.cluster];
        let impossible = |why: &str| Err(Outcome::Impossible(why.replace('*', &format!("`{}`", cluster.name))));
        let count = &mut order.configuration.nodes[order.cluster];
        let replicas = &mut order.configuration.tasks[order.task].replicas;
        let action = orchestrator.rules[order.rule].action;
        let phase = phases[order.task];
        // Capacity is never removed where a metric is missing or a node is overloaded.
        let is_shrunk = |subject: &SeriesKey| match action {
            Action::RemoveNode => subject.cluster == order.cluster,
            _ => action == Action::ScaleDown && subject.task == Some(order.task),
        };
        let doubted = scores.unseen.iter().chain(&scores.partial).next();
        if let (Action::RemoveNode | Action::ScaleDown, Some(&metric)) = (action, doubted) {
            let why = if scores.unseen.is_empty() { "is known only in part" } else { "has never been seen" };
            return Err(Outcome::Held(format!("`{}` {why}, and may be high", orchestrator.qos[metric].name)));
        }
        match action {
            _ if scores.gaps.iter().any(|gap| gap.is_expected && is_shrunk(&gap.subject)) => {
                return Err(Outcome::Held("a metric that is missing may be high".into()));
            }
            _ if scores.violations.iter().any(|violation| {
                violation.is_above && violation.subject.task.is_none() && is_shrunk(&violation.subject)
            }) =>
            {
                return Err(Outcome::Held(format!("a node of `{}` is overloaded", cluster.name)));
            }
            Action::AddNode if *count >= cluster.most_nodes => return impossible("* has all its nodes"),
            Action::AddNode => *count += 1,
            Action::RemoveNode if *count == 1 => return impossible("* has one node"),
            Action::RemoveNode if nodes(scores, |subject| subject.cluster == order.cluster).len() < *count => {
                return Err(Outcome::Held(format!("not all {count} nodes of `{}` have data", cluster.name)));
            }
            Action::RemoveNode => *count -= 1,
            Action::ScaleUp | Action::ScaleDown if !orchestrator.tasks[order.task].is_scalable => {
                return impossible("it is not scalable");
            }
            Action::ScaleUp | Action::ScaleDown if phase != Phase::Running => return impossible("it is not running"),
            Action::ScaleUp if *replicas >= cluster.most_nodes => {
                return impossible("it has a replica for each node that * can have");
            }
            Action::ScaleUp => *replicas += 1,
            Action::ScaleDown if *replicas == 1 => return impossible("it has one replica"),
            Action::ScaleDown => *replicas -= 1,
            Action::Redeploy if phase == Phase::Completed => return impossible("it is completed"),
            Action::Redeploy => {}
            Action::Migrate => return self.migrate(scores, phases, order),
        }
        Ok(())
    }

    /// Chooses the target of a migration and the tasks that move (section 5.2.2). The whole workflow moves if the
    /// cluster's trust has collapsed and it fits somewhere. Otherwise the task moves with its dependants.
    fn migrate(&self, scores: &Scores, phases: &[Phase], order: &mut Order) -> Result<(), Outcome> {
        let orchestrator = self.orchestrator;
        let placements = &self.configuration.tasks;
        let fall =
            self.recent_trust[order.cluster].zip(scores.of_cluster(order.cluster)).map(|(before, now)| before - now);
        let has_collapsed =
            order.observed.has(Observation::TrustFell) && fall.is_some_and(|fall| fall > orchestrator.collapse);
        let stays = |task: usize| {
            phases[task] == Phase::Completed
                || orchestrator
                    .progress
                    .as_ref()
                    .is_some_and(|progress| self.task_states[task].progress >= progress.nearly_done)
        };
        let load = |is_selected: &dyn Fn(&SeriesKey) -> bool| -> f64 {
            scores
                .fresh
                .iter()
                .filter(|(subject, _)| subject.metric == orchestrator.load && is_selected(subject))
                .map(|(_, value)| value)
                .sum()
        };
        // Try the other clusters from the most trusted down.
        let mut clusters: Vec<usize> =
            (0..orchestrator.clusters.len()).filter(|&cluster| cluster != order.cluster).collect();
        let trust = |cluster: usize| scores.of_cluster(cluster).or(self.recent_trust[cluster]).unwrap_or(-1.0);
        clusters.sort_by(|&a, &b| trust(b).total_cmp(&trust(a)));
        let choices = [true, false].into_iter().filter(|&whole_workflow| has_collapsed || !whole_workflow);
        let mut outcome = Outcome::Impossible("no cluster has room, or nothing is left to move".into());
        for (whole_workflow, cluster) in
            choices.flat_map(|whole_workflow| clusters.iter().map(move |&cluster| (whole_workflow, cluster)))
        {
            let moves = |&task: &usize| {
                (whole_workflow || task == order.task || self.dependants[order.task].contains(&task)) && !stays(task)
            };
            let movers: Vec<usize> =
                (0..placements.len()).filter(moves).filter(|&task| placements[task].cluster != cluster).collect();
            // The tasks and the nodes of a cluster each report its load, and the larger total counts.
            let used = [true, false]
                .map(|of_tasks| load(&|subject| subject.cluster == cluster && subject.task.is_some() == of_tasks));
            let moved_load =
                load(&|subject| subject.cluster != cluster && subject.task.is_some_and(|task| movers.contains(&task)));
            let name = &orchestrator.clusters[cluster].name;
            let most_nodes = orchestrator.clusters[cluster].most_nodes;
            if movers.is_empty()
                || used[0].max(used[1]) + moved_load > orchestrator.qos[orchestrator.load].high * most_nodes as f64
            {
                continue;
            }
            // The cluster seems to have room, but that is believed only if its data is complete and current.
            let is_in_use =
                (0..placements.len()).any(|task| placements[task].cluster == cluster && phases[task] == Phase::Running);
            let is_silent = (is_in_use || self.is_monitored[cluster])
                && nodes(scores, |subject| subject.cluster == cluster).is_empty();
            if self.settling[cluster] > 0
                || is_silent
                || scores.gaps.iter().any(|gap| gap.has_stopped && gap.subject.cluster == cluster)
            {
                outcome = Outcome::Held(format!(
                    "`{name}` may have room, once its data is whole and no change is on its way"
                ));
                continue;
            }
            for &task in &movers {
                order.configuration.tasks[task] =
                    Placement { cluster, replicas: placements[task].replicas.min(most_nodes) };
            }
            order.destination = Some((cluster, movers));
            return Ok(());
        }
        Err(outcome)
    }
}
