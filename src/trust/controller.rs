//! The reconfiguration manager: what it observes of each task, and what becomes of the first rule that holds.

use std::collections::BTreeSet;

use super::scores::{Scores, Violation};
use super::series::Subject;
use crate::policy::{Action, Observation, Observations, Orchestrator};

/// Rounding alone is no fall.
const EPSILON: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub cluster: usize,
    pub replicas: usize,
}

/// As it is once all that was ordered is done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Configuration {
    pub nodes: Vec<usize>,
    pub tasks: Vec<Placement>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ordered,
    /// A later window may order it; the text says why this one does not.
    Held(String),
    Impossible(String),
    Failed(String),
}

#[derive(Clone, Debug)]
pub struct Order {
    pub task: usize,
    pub rule: usize,
    pub cluster: usize,
    pub observed: Observations,
    /// The task's, and those of the nodes that run it.
    pub violations: Vec<Violation>,
    /// Its running average before this window.
    pub average_trust: Option<f64>,
    /// For a migration: where to, and the tasks that go. Those that were running start again there.
    pub destination: Option<(usize, Vec<usize>)>,
    pub outcome: Outcome,
    /// With this order carried out.
    pub configuration: Configuration,
}

pub struct Cycle {
    pub scores: Scores,
    /// Eq. 3.
    pub decision: i8,
    /// The tasks that should be running, and have no score.
    pub silent: Vec<usize>,
    pub orders: Vec<Order>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Waiting,
    Running,
    Completed,
}

#[derive(Clone, Default)]
struct Memory {
    /// Since its last deployment.
    trust: (f64, u64),
    /// Its series that had stopped in the window before.
    stopped: Vec<Subject>,
    /// Those and the ones that had not, sorted.
    series: Vec<Subject>,
    has_run: bool,
    progress: f64,
}

pub struct Controller<'a> {
    orchestrator: &'a Orchestrator,
    pub configuration: Configuration,
    dependants: Vec<BTreeSet<usize>>,
    memories: Vec<Memory>,
    /// By cluster: for how many more windows a change there is on its way, and its latest trust.
    settling: Vec<u64>,
    recent_trust: Vec<Option<f64>>,
    /// By cluster: its nodes have reported on themselves.
    is_monitored: Vec<bool>,
    workflow_trust: Option<f64>,
}

/// The nodes with new samples of the subjects that are asked for.
fn nodes(scores: &Scores, is_it: impl Fn(&Subject) -> bool) -> BTreeSet<(usize, &str)> {
    scores
        .fresh
        .iter()
        .filter(|(subject, _)| is_it(subject))
        .map(|(subject, _)| (subject.cluster, &*subject.node))
        .collect()
}

impl<'a> Controller<'a> {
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
            memories: vec![Memory::default(); tasks.len()],
            settling: vec![0; clusters.len()],
            recent_trust: vec![None; clusters.len()],
            is_monitored: vec![false; clusters.len()],
            workflow_trust: None,
        }
    }

    /// Samples can show more than was believed. Their absence shows nothing.
    fn learn(&mut self, scores: &Scores) {
        let (all, qualities) = (nodes(scores, |_| true), self.orchestrator.qos.len());
        for (cluster, believed) in
            self.configuration.nodes.iter_mut().enumerate().filter(|(at, _)| self.settling[*at] == 0)
        {
            *believed = all.iter().filter(|own| own.0 == cluster).count().max(*believed);
        }
        for own in scores.fresh.chunk_by(|a, b| a.0.task == b.0.task) {
            let Some(task) = own[0].0.task else {
                own.iter().for_each(|(subject, _)| self.is_monitored[subject.cluster] = true);
                continue;
            };
            let (memory, placement) = (&mut self.memories[task], &mut self.configuration.tasks[task]);
            let progress =
                own.iter().filter(|(subject, _)| subject.metric == qualities).map(|&(_, done)| done).reduce(f64::min);
            (memory.has_run, memory.progress) = (true, progress.unwrap_or(memory.progress));
            if self.settling[placement.cluster] == 0 {
                let is_there = own.iter().any(|(subject, _)| subject.cluster == placement.cluster);
                placement.cluster = if is_there { placement.cluster } else { own[0].0.cluster };
                let replicas = own.chunk_by(|a, b| (a.0.cluster, &a.0.node) == (b.0.cluster, &b.0.node));
                placement.replicas =
                    replicas.filter(|own| own[0].0.cluster == placement.cluster).count().max(placement.replicas);
            }
        }
    }

    /// Trust with other series is not comparable with trust before, so the average starts again when one begins or ends.
    fn follow_gaps(&mut self, scores: &Scores) {
        for (task, memory) in self.memories.iter_mut().enumerate() {
            let own = scores.gaps.iter().filter(|gap| gap.has_stopped && gap.subject.task == Some(task));
            memory.stopped = own.map(|gap| gap.subject.clone()).collect();
            let is_scored =
                |subject: &&Subject| subject.task == Some(task) && subject.metric < self.orchestrator.qos.len();
            let mut series: Vec<&Subject> =
                scores.fresh.iter().map(|(subject, _)| subject).filter(is_scored).chain(&memory.stopped).collect();
            series.sort();
            if !series.iter().copied().eq(&memory.series) {
                (memory.series, memory.trust) = (series.into_iter().cloned().collect(), (0.0, 0));
            }
        }
    }

    fn phase(&self, scores: &Scores, task: usize) -> Phase {
        let is_followed = || self.dependants[task].iter().any(|&later| self.memories[later].has_run);
        match scores.fresh.iter().any(|(subject, _)| subject.task == Some(task)) {
            _ if self.memories[task].progress >= 100.0 => Phase::Completed,
            true => Phase::Running,
            false if is_followed() && self.memories[task].stopped.is_empty() => Phase::Completed,
            false if self.memories[task].has_run => Phase::Running,
            false => Phase::Waiting,
        }
    }

    /// `carry_out` gets each order that can be given now, and says what became of it.
    pub fn close(&mut self, scores: Scores, carry_out: &mut dyn FnMut(&Scores, &Order) -> Outcome) -> Cycle {
        self.settling.iter_mut().for_each(|left| *left = left.saturating_sub(1));
        self.learn(&scores);
        self.follow_gaps(&scores);
        let phases: Vec<Phase> = (0..self.memories.len()).map(|task| self.phase(&scores, task)).collect();
        let mut orders = Vec::new();
        for task in (0..phases.len()).filter(|_| !scores.fresh.is_empty()) {
            let order = self.consider(&scores, &phases, task);
            if let Some(trust) = scores.tasks[task].filter(|_| self.memories[task].stopped.is_empty()) {
                let (sum, windows) = self.memories[task].trust;
                self.memories[task].trust = (sum + trust, windows + 1);
            }
            let Some(mut order) = order else { continue };
            if order.outcome == Outcome::Ordered {
                order.outcome = carry_out(&scores, &order);
                self.remember(&order);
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

    /// What failed may have been done in part, so it is waited for too.
    fn remember(&mut self, order: &Order) {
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
            movers.into_iter().chain(redeployed).for_each(|task| self.memories[task].trust = (0.0, 0));
        }
    }

    fn consider(&self, scores: &Scores, phases: &[Phase], task: usize) -> Option<Order> {
        let (own, cluster) = (self.orchestrator, self.configuration.tasks[task].cluster);
        let (hosts, is_running) = (nodes(scores, |subject| subject.task == Some(task)), phases[task] == Phase::Running);
        let concerns = |subject: &Subject| {
            is_running
                && subject.task.map_or_else(|| hosts.contains(&(subject.cluster, &subject.node)), |other| other == task)
        };
        let violations: Vec<Violation> =
            scores.violations.iter().filter(|own| concerns(&own.subject)).cloned().collect();
        let some = |of_task: bool, is_above: bool| {
            violations.iter().any(|own| (own.subject.task.is_some(), own.is_above) == (of_task, is_above))
        };
        let (sum, windows) = self.memories[task].trust;
        let average_trust = (windows > 0).then(|| sum / windows as f64);
        let lead = scores.tasks[task].filter(|_| is_running).map(|trust| trust - average_trust.unwrap_or(trust));
        let observed = Observations::from_iter([
            (Observation::TaskOverloaded, some(true, true)),
            (Observation::TaskUnderloaded, some(true, false) && !some(true, true)),
            (Observation::NodeOverloaded, some(false, true)),
            (Observation::NodeUnderloaded, some(false, false) && !some(false, true)),
            (Observation::Severe, violations.iter().any(|own| own.is_severe)),
            (Observation::ClusterCanGrow, self.configuration.nodes[cluster] < own.clusters[cluster].most_nodes),
            (Observation::ClusterCanShrink, self.configuration.nodes[cluster] > 1),
            (Observation::TrustFell, lead.is_some_and(|lead| lead < -own.tolerance - EPSILON)),
            (Observation::TrustLevel, lead.is_some_and(|lead| lead.abs() <= own.tolerance + EPSILON)),
            (Observation::Scalable, own.tasks[task].is_scalable),
            (Observation::Waiting, phases[task] == Phase::Waiting),
            (Observation::Running, is_running),
            (Observation::Completed, phases[task] == Phase::Completed),
        ]);
        let (rule, configuration) = (own.first_rule(observed)?, self.configuration.clone());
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
        let held = |why: String| Err(Outcome::Held(why));
        let outcome = match self.settling[cluster] {
            1.. => held(format!("a change on `{}` is on its way", own.clusters[cluster].name)),
            0 if (is_running && hosts.is_empty())
                || scores.gaps.iter().any(|gap| gap.has_stopped && concerns(&gap.subject)) =>
            {
                held("some of its data is missing".into())
            }
            0 => self.apply(scores, phases, &mut order),
        };
        Some(Order { outcome: outcome.err().unwrap_or(Outcome::Ordered), ..order })
    }

    /// Changes the order's configuration.
    fn apply(&self, scores: &Scores, phases: &[Phase], order: &mut Order) -> Result<(), Outcome> {
        let (own, cluster) = (self.orchestrator, &self.orchestrator.clusters[order.cluster]);
        let impossible = |why: &str| Err(Outcome::Impossible(why.replace('*', &format!("`{}`", cluster.name))));
        let (count, replicas) =
            (&mut order.configuration.nodes[order.cluster], &mut order.configuration.tasks[order.task].replicas);
        let (action, phase) = (own.rules[order.rule].action, phases[order.task]);
        let is_shrunk = |subject: &Subject| match action {
            Action::RemoveNode => subject.cluster == order.cluster,
            _ => action == Action::ScaleDown && subject.task == Some(order.task),
        };
        match action {
            _ if scores.gaps.iter().any(|gap| gap.is_expected && is_shrunk(&gap.subject)) => {
                return Err(Outcome::Held("a metric that is missing may be high".into()));
            }
            _ if scores
                .violations
                .iter()
                .any(|own| own.is_above && own.subject.task.is_none() && is_shrunk(&own.subject)) =>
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
            Action::ScaleUp | Action::ScaleDown if !own.tasks[order.task].is_scalable => {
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

    /// Section 5.2.2. The whole workflow goes if the cluster's trust has collapsed and it fits somewhere.
    fn migrate(&self, scores: &Scores, phases: &[Phase], order: &mut Order) -> Result<(), Outcome> {
        let (own, places) = (self.orchestrator, &self.configuration.tasks);
        let fall =
            self.recent_trust[order.cluster].zip(scores.of_cluster(order.cluster)).map(|(before, now)| before - now);
        let has_collapsed = order.observed.has(Observation::TrustFell) && fall.is_some_and(|fall| fall > own.collapse);
        let stays = |task: usize| {
            phases[task] == Phase::Completed
                || own.progress.as_ref().is_some_and(|progress| self.memories[task].progress >= progress.nearly_done)
        };
        let load = |is_it: &dyn Fn(&Subject) -> bool| -> f64 {
            scores
                .fresh
                .iter()
                .filter(|(subject, _)| subject.metric == own.load && is_it(subject))
                .map(|(_, value)| value)
                .sum()
        };
        let mut clusters: Vec<usize> = (0..own.clusters.len()).filter(|&cluster| cluster != order.cluster).collect();
        let trust = |cluster: usize| scores.of_cluster(cluster).or(self.recent_trust[cluster]).unwrap_or(-1.0);
        clusters.sort_by(|&a, &b| trust(b).total_cmp(&trust(a)));
        let choices = [true, false].into_iter().filter(|&whole| has_collapsed || !whole);
        let mut outcome = Outcome::Impossible("no cluster has room, or nothing is left to move".into());
        for (whole, cluster) in choices.flat_map(|whole| clusters.iter().map(move |&cluster| (whole, cluster))) {
            let goes = |&task: &usize| {
                (whole || task == order.task || self.dependants[order.task].contains(&task)) && !stays(task)
            };
            let movers: Vec<usize> =
                (0..places.len()).filter(goes).filter(|&task| places[task].cluster != cluster).collect();
            let used = [true, false]
                .map(|of_tasks| load(&|subject| subject.cluster == cluster && subject.task.is_some() == of_tasks));
            let brought =
                load(&|subject| subject.cluster != cluster && subject.task.is_some_and(|task| movers.contains(&task)));
            let (name, most_nodes) = (&own.clusters[cluster].name, own.clusters[cluster].most_nodes);
            if movers.is_empty() || used[0].max(used[1]) + brought > own.qos[own.load].high * most_nodes as f64 {
                continue;
            }
            let is_in_use =
                (0..places.len()).any(|task| places[task].cluster == cluster && phases[task] == Phase::Running);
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
                    Placement { cluster, replicas: places[task].replicas.min(most_nodes) };
            }
            order.destination = Some((cluster, movers));
            return Ok(());
        }
        Err(outcome)
    }
}
