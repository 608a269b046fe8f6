//! Plans the actions that put tasks in a place: a migration (section 5.2.2), and a redeployment (Algorithm 2's
//! `findNewDeployment`). An error says why one is held or impossible.

use super::observing::{BROKEN, TROUBLE};
use super::{Controller, Order, Outcome, Phase, Placement, Window, held, impossible, is_node_of};
use crate::policy::{Observation, Observations};
use crate::trust::scores::{Scores, mean};
use crate::trust::series::SeriesKey;

fn is_overloaded(scores: &Scores, cluster: usize) -> bool {
    scores.violations.iter().any(|violation| violation.is_above && is_node_of(cluster, &violation.subject))
}

fn send(order: &mut Order, cluster: usize, movers: Vec<usize>) {
    movers.iter().for_each(|&task| order.configuration.tasks[task].cluster = cluster);
    order.destination = Some((cluster, movers));
}

/// Returns the first choice that works. Otherwise it returns the first hold, since that one may work later, or else the
/// first reason why one is impossible, if there was any choice.
fn first_that_works<T>(choices: impl Iterator<Item = Result<T, Outcome>>) -> Result<T, Option<Outcome>> {
    let mut refusals = Vec::new();
    for choice in choices {
        match choice {
            Ok(works) => return Ok(works),
            Err(refusal) => refusals.push(refusal),
        }
    }
    Err(refusals.into_iter().min_by_key(|refusal| !matches!(refusal, Outcome::Held(_))))
}

impl Controller<'_> {
    fn can_move(&self, window: &Window, task: usize) -> bool {
        let progress = self.orchestrator.progress.as_ref();
        window.phases[task] != Phase::Completed
            && !self.orchestrator.tasks[task].is_pinned
            && progress.is_none_or(|progress| self.tasks[task].progress < progress.nearly_done)
    }

    /// Returns the clusters besides `here`, from the best down. One with an overloaded node comes after those without.
    fn others_by(&self, scores: &Scores, here: usize, trust: impl Fn(usize) -> Option<f64>) -> Vec<usize> {
        let rated = |cluster| (is_overloaded(scores, cluster), trust(cluster).unwrap_or(-1.0), cluster);
        let mut others = Vec::from_iter((0..self.clusters.len()).filter(|&cluster| cluster != here).map(rated));
        others.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        others.into_iter().map(|(.., cluster)| cluster).collect()
    }

    fn recent_trust(&self, scores: &Scores, cluster: usize) -> Option<f64> {
        scores.of_cluster(cluster).or(self.clusters[cluster].trust)
    }

    fn require_no_obstacle(&self, window: &Window, task: usize, cluster: usize) -> Result<(), Outcome> {
        match window.inventory.and_then(|inventory| inventory.tasks[task].obstacles[cluster].as_ref()) {
            Some(why) => impossible(format!("`{}` {why}", self.orchestrator.tasks[task].name)),
            None => Ok(()),
        }
    }

    /// Checks that these tasks can go to a cluster now.
    fn require_room(&self, window: &Window, cluster: usize, movers: &[usize]) -> Result<(), Outcome> {
        let scores = window.scores;
        let name = &self.orchestrator.clusters[cluster].name;
        movers.iter().try_for_each(|&task| self.require_no_obstacle(window, task, cluster))?;
        let most = |task: usize, cluster: usize| *self.orchestrator.replicas(task, cluster).end();
        for &task in movers {
            let Placement { cluster: here, replicas } = self.configuration.tasks[task];
            if replicas.min(most(task, here)) > most(task, cluster) {
                return impossible(format!(
                    "`{name}` cannot have {replicas} replicas of `{}`",
                    self.orchestrator.tasks[task].name
                ));
            }
        }
        // The tasks and the nodes of a cluster each report its load, and the larger total counts.
        let load = |is_selected: &dyn Fn(&SeriesKey) -> bool| scores.total(self.orchestrator.load, is_selected);
        let of_tasks = load(&|subject| subject.cluster == cluster && subject.task.is_some());
        let used = of_tasks.max(load(&|subject| is_node_of(cluster, subject)));
        let moved =
            load(&|subject| subject.cluster != cluster && subject.task.is_some_and(|task| movers.contains(&task)));
        if used + moved > self.orchestrator.capacity(cluster) {
            return impossible("no cluster has room");
        }
        // The cluster seems to have room, but that is believed only if its data is complete and current.
        let runs_there =
            |(placement, phase): (&Placement, &Phase)| placement.cluster == cluster && *phase == Phase::Running;
        let should_report =
            self.clusters[cluster].is_monitored || self.configuration.tasks.iter().zip(&window.phases).any(runs_there);
        let is_silent = should_report && !scores.fresh.iter().any(|(subject, _)| subject.cluster == cluster);
        let has_gap = scores.gaps.iter().any(|gap| gap.has_stopped && gap.subject.cluster == cluster);
        let is_updating = window.inventory.is_some_and(|it| movers.iter().any(|&task| it.tasks[task].is_updating));
        if self.is_held(cluster, scores) || is_silent || has_gap || is_updating {
            return held(format!("`{name}` may have room, once its data is whole and no change is on its way"));
        }
        Ok(())
    }

    pub(super) fn migrate(&self, window: &Window, order: &mut Order) -> Result<(), Outcome> {
        let (cluster, movers) = self.find_migration(window, order.task, order.observed)?;
        send(order, cluster, movers);
        Ok(())
    }

    /// Chooses the target of a migration and the tasks that move. The whole workflow moves if the cluster's trust has
    /// collapsed and it fits somewhere. Otherwise the task moves with its dependants.
    pub(super) fn find_migration(
        &self,
        window: &Window,
        task: usize,
        observed: Observations,
    ) -> Result<(usize, Vec<usize>), Outcome> {
        let scores = window.scores;
        let here = self.configuration.tasks[task].cluster;
        if self.orchestrator.tasks[task].is_pinned {
            return impossible("it is pinned");
        }
        self.require_known_nodes(here)?;
        let fall = self.clusters[here].trust.zip(scores.of_cluster(here)).map(|(before, now)| before - now);
        let has_collapsed =
            observed.has(Observation::TrustFell) && fall.is_some_and(|fall| fall > self.orchestrator.collapse);
        let targets = self.others_by(scores, here, |cluster| self.recent_trust(scores, cluster));
        let extents = [true, false].into_iter().filter(|&is_whole| has_collapsed || !is_whole);
        let attempt = |is_whole: bool, cluster: usize| {
            if self.tasks[task].tried.contains(&cluster) {
                let name = &self.orchestrator.clusters[cluster].name;
                return impossible(format!("`{name}` has been tried since its trouble began"));
            }
            let moves = |&other: &usize| {
                (is_whole || other == task || self.dependants[task].contains(&other))
                    && self.can_move(window, other)
                    && self.configuration.tasks[other].cluster != cluster
            };
            let movers = Vec::from_iter((0..self.tasks.len()).filter(moves));
            if movers.is_empty() {
                return impossible("nothing is left to move");
            }
            self.require_room(window, cluster, &movers).map(|()| (cluster, movers))
        };
        let attempts = extents.flat_map(|is_whole| targets.iter().map(move |&cluster| attempt(is_whole, cluster)));
        let alone = || Outcome::Impossible("there is no other cluster".into());
        first_that_works(attempts).map_err(|refusal| refusal.unwrap_or_else(alone))
    }

    /// Estimates a task's trust on a cluster: by its record there, or else by the metrics of the nodes, or else by the
    /// trust of other tasks. A cluster on which it does not meet its QoS has none.
    fn expected_trust(&self, scores: &Scores, task: usize, cluster: usize) -> Option<f64> {
        let scored = |(subject, value): &(SeriesKey, f64)| {
            let qos = self.orchestrator.qos.get(subject.metric).filter(|_| is_node_of(cluster, subject))?;
            Some((qos.score(*value), qos.weight))
        };
        match self.tasks[task].records.get(&cluster) {
            _ if is_overloaded(scores, cluster) => None,
            Some(record) => record.trust().filter(|_| record.meets_qos()),
            None => mean(scores.fresh.iter().filter_map(scored)).or(self.recent_trust(scores, cluster)),
        }
    }

    /// Moves the task to a cluster where its trust should be higher. With none, it is restarted where it is, unless a
    /// fall of trust is all that is wrong.
    pub(super) fn redeploy(&self, window: &Window, order: &mut Order) -> Result<(), Outcome> {
        let scores = window.scores;
        let task = order.task;
        let is_broken = order.observed.has_any(&BROKEN);
        if window.phases[task] == Phase::Completed {
            return impossible("it is completed");
        }
        if is_broken && self.tasks[task].was_restarted {
            return impossible("that has not helped since it broke down");
        }
        let expected = |cluster| self.expected_trust(scores, task, cluster);
        let is_better = |&cluster: &usize| {
            let gain = expected(cluster).zip(scores.tasks[task]).map(|(there, here)| there - here);
            self.can_move(window, task)
                && !self.tasks[task].tried.contains(&cluster)
                && gain.is_some_and(|gain| gain > self.orchestrator.tolerance)
        };
        let better = self.others_by(scores, order.cluster, expected).into_iter().filter(is_better);
        match first_that_works(better.map(|cluster| self.require_room(window, cluster, &[task]).map(|()| cluster))) {
            Ok(cluster) => send(order, cluster, vec![task]),
            Err(Some(hold @ Outcome::Held(_))) => return Err(hold),
            Err(_) if order.observed.has(Observation::TrustFell) && !order.observed.has_any(&TROUBLE) => {
                return impossible("there is no better place");
            }
            Err(_) => self.require_no_obstacle(window, task, order.cluster)?,
        }
        Ok(())
    }
}
