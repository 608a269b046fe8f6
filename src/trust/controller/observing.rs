//! Derives what a rule can observe of a task in one window.

use super::{Controller, EPSILON, Phase, Window};
use crate::policy::{Observation, Observations};
use crate::trust::scores::Violation;
use crate::trust::series::SeriesKey;

/// The observations of a breakdown.
pub const BROKEN: [Observation; 2] = [Observation::TaskGone, Observation::TaskFailing];
/// Those, and the observations of an overload.
pub const TROUBLE: [Observation; 4] = [BROKEN[0], BROKEN[1], Observation::TaskOverloaded, Observation::NodeOverloaded];

/// What is seen of a task.
pub struct Seen {
    pub observed: Observations,
    /// The violations of the task, and of the nodes that run it.
    pub violations: Vec<Violation>,
    pub average_trust: Option<f64>,
    /// Whether a series of the task or of its nodes is still waited for.
    pub lacks_data: bool,
}

/// What the metrics of a task, or those of its nodes, say together.
struct Load {
    is_over: bool,
    is_under: bool,
    is_severe: bool,
}

impl Controller<'_> {
    /// Judges the selected series, given all the task's violations. One idle metric beside a busy one is no underload.
    fn load(&self, window: &Window, violations: &[Violation], is_selected: impl Fn(&SeriesKey) -> bool) -> Load {
        let selected = || violations.iter().filter(|violation| is_selected(&violation.subject));
        let is_over = selected().any(|violation| violation.is_above);
        let is_below_floor = |(subject, value): &(SeriesKey, f64)| {
            let qos =
                self.orchestrator.qos.get(subject.metric).filter(|qos| qos.has_floor() && is_selected(subject))?;
            Some(*value < qos.low)
        };
        let mut are_below = window.scores.fresh.iter().filter_map(is_below_floor);
        let is_under = !is_over && are_below.next() == Some(true) && are_below.all(|is_below| is_below);
        let is_severe = selected().any(|violation| violation.is_severe && (violation.is_above || is_under));
        Load { is_over, is_under, is_severe }
    }

    pub(super) fn observe(&self, window: &Window, task: usize) -> Seen {
        let Window { scores, inventory, phases, breakdowns } = window;
        let orchestrator = self.orchestrator;
        let placement = self.configuration.tasks[task];
        let breakdowns = || breakdowns.iter().filter(|breakdown| breakdown.task == task);
        let is_gone = breakdowns().any(|breakdown| breakdown.failures.is_none());
        let is_running = phases[task] == Phase::Running;
        // The last samples of a task that is gone say nothing of it.
        let is_measured = is_running && !is_gone;
        // An action is for the task's own cluster, so nodes elsewhere do not count.
        let hosts = scores.nodes(|subject| subject.task == Some(task) && subject.cluster == placement.cluster);
        let is_own = |subject: &SeriesKey| is_measured && subject.task == Some(task);
        let is_of_host = |subject: &SeriesKey| {
            is_measured && subject.task.is_none() && hosts.contains(&(subject.cluster, &*subject.node))
        };
        let concerns = |subject: &SeriesKey| is_own(subject) || is_of_host(subject);
        let violations =
            Vec::from_iter(scores.violations.iter().filter(|violation| concerns(&violation.subject)).cloned());
        let of_task = self.load(window, &violations, is_own);
        // A replica that finds no room needs a node as much as one that is short of CPU, unless it is to go anyway.
        let lacks_room = is_running && !of_task.is_under && inventory.is_some_and(|it| it.tasks[task].lacks_room);
        let of_hosts = match lacks_room {
            true => Load { is_over: true, is_under: false, is_severe: true },
            false => self.load(window, &violations, is_of_host),
        };

        let average = self.tasks[task].trust;
        let band = average.band(orchestrator.tolerance) + EPSILON;
        let change = scores.tasks[task].filter(|_| is_measured).map(|trust| trust - average.mean().unwrap_or(trust));
        let nodes = self.configuration.nodes[placement.cluster];
        let is_scalable = orchestrator.tasks[task].is_scalable;
        let replicas = orchestrator.replicas(task, placement.cluster);
        let observed = Observations::from_iter([
            (Observation::TaskOverloaded, of_task.is_over),
            (Observation::TaskUnderloaded, of_task.is_under),
            (Observation::NodeOverloaded, of_hosts.is_over),
            (Observation::NodeUnderloaded, of_hosts.is_under),
            (Observation::Severe, of_task.is_severe || of_hosts.is_severe || breakdowns().any(|it| it.is_severe)),
            (Observation::ClusterCanGrow, self.node_to_add(*inventory, placement.cluster).is_ok()),
            (Observation::ClusterCanShrink, nodes > 1),
            (Observation::TrustFell, change.is_some_and(|change| change < -band)),
            (Observation::TrustLevel, change.is_some_and(|change| change.abs() <= band)),
            (Observation::Scalable, is_scalable),
            (Observation::Waiting, phases[task] == Phase::Waiting),
            (Observation::Running, is_running),
            (Observation::Completed, phases[task] == Phase::Completed),
            (Observation::TaskCanGrow, is_scalable && placement.replicas < *replicas.end()),
            (Observation::TaskCanShrink, is_scalable && placement.replicas > *replicas.start()),
            (Observation::TaskGone, is_gone && !lacks_room),
            (Observation::TaskFailing, breakdowns().any(|breakdown| breakdown.failures.is_some())),
            (Observation::TooFewReplicas, is_running && placement.replicas < *replicas.start()),
        ]);
        let can_migrate = observed.has_any(&TROUBLE) && self.find_migration(window, task, observed).is_ok();
        let observed = observed.with(Observation::CanMigrate, can_migrate);
        let has_stopped =
            self.series[task].has_stopped || scores.gaps.iter().any(|gap| gap.has_stopped && is_of_host(&gap.subject));
        let lacks_data = (is_measured && !scores.has_samples(task)) || (is_running && has_stopped);
        Seen { observed, violations, average_trust: average.mean(), lacks_data }
    }
}
