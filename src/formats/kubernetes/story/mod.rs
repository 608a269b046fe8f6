//! Tells of a workload's verdicts in the words of Kubernetes. Whatever it advises has been checked on the model.
//!
//! `moment` reads the states of a counterexample, and `probe` asks the model why a pod is pending in the last of them.
//! `plot` words that, and `edits` lists what may cure it.

mod edits;
mod moment;
mod plot;
mod probe;

use std::cell::LazyCell;
use std::rc::Rc;

use hashbrown::HashMap;

use self::moment::Moment;
use self::plot::{Failure, Plot};
use self::probe::Probe;
use super::application::Application;
use super::claims::Claim;
use super::cluster::Cluster;
use super::models::Compiler;
use super::scene::Scene;
use crate::model::{Model, Severity, Trace};
use crate::protocol::Finding;
use crate::spec::{Inquiry, Narrator, Story};

/// So many sizes of a cluster are tried in turn, and those above by bisection.
const SIZES_IN_TURN: usize = 4;
/// A longer counterexample gets no pictures.
const MAX_PICTURES: usize = 500;

/// What the subjects of one application share.
pub struct Storyteller {
    pub application: Application,
    pub compiler: Rc<Compiler>,
}

/// Tells of one workload.
struct WorkloadNarrator {
    teller: Rc<Storyteller>,
    subject: usize,
    claims: Vec<Claim>,
}

impl Storyteller {
    pub fn about(self: &Rc<Self>, subject: usize, claims: Vec<Claim>) -> Box<dyn Narrator> {
        Box::new(WorkloadNarrator { teller: self.clone(), subject, claims })
    }
}

impl WorkloadNarrator {
    fn scene(&self, node_count: Option<usize>) -> Option<Scene> {
        Scene::new(&self.teller.application, self.subject, node_count).ok()
    }

    /// Finds for each claim the fewest like nodes, from `least` on, on which the workload comes up and the claim holds.
    /// Past the first few sizes, this takes more nodes to be no worse.
    fn fewest_nodes(&self, claims: &[Claim], least: usize, inquiry: &Inquiry) -> Vec<(Claim, usize)> {
        let cluster = &self.teller.application.cluster;
        let Some(scene) = self.scene(None) else { return Vec::new() };
        let most = cluster.enough_for(2 * scene.groups.iter().map(|group| group.sizes.most as usize).sum::<usize>());
        let asked = [&[Claim::ComesUp], claims].concat();
        let mut by_size = HashMap::new();
        let mut holds = |claim: Claim, count: usize| {
            let passes = || {
                self.scene(Some(count))
                    .map(|scene| self.teller.compiler.passes(scene, &asked, inquiry))
                    .unwrap_or_default()
            };
            let passed = by_size.entry(count).or_insert_with(passes);
            passed.contains(&Claim::ComesUp) && passed.contains(&claim)
        };
        let mut search = |claim: Claim, least: usize| {
            let in_turn = least..(least + SIZES_IN_TURN).min(most);
            let above = Vec::from_iter(in_turn.end..=most);
            in_turn.clone().find(|&count| holds(claim, count)).or_else(|| {
                let is_cured_at_all = holds(claim, most);
                above.get(above.partition_point(|&count| !is_cured_at_all || !holds(claim, count))).copied()
            })
        };
        let Some(to_come_up) = search(Claim::ComesUp, least.max(cluster.zones().len())) else { return Vec::new() };
        claims.iter().filter_map(|&claim| Some((claim, search(claim, to_come_up)?))).collect()
    }

    /// Returns the first edit after which the claim holds, and no error's claim that held is lost. Failing that, it says
    /// whether more like nodes would do.
    fn advice(&self, failure: &Failure, inquiry: &Inquiry) -> Option<Finding> {
        let Storyteller { application, .. } = &*self.teller;
        let header = &failure.workload().header;
        let is_error_that_held =
            |claim: Claim| claim.severity() == Severity::Error && !inquiry.missed.contains(&claim.name());
        let is_kept = |&&claim: &&Claim| claim == failure.claim || is_error_that_held(claim);
        let kept = Vec::from_iter(failure.scene.claims.iter().filter(is_kept).copied());
        let cures = |edit: &edits::Edit| {
            let scene =
                edits::applied(edit, application, self.subject).and_then(|it| Scene::new(&it, self.subject, None).ok());
            scene.is_some_and(|scene| {
                // With a budget gone, there is no claim on unready pods left to fail.
                let asked = Vec::from_iter(kept.iter().copied().filter(|claim| scene.claims.contains(claim)));
                self.teller.compiler.passes(scene, &asked, inquiry).len() == asked.len()
            })
        };
        let by_edit = || {
            failure
                .edits()
                .into_iter()
                .find(cures)
                .map(|edit| Finding { text: edits::words(&edit, header), span: edit[0].span })
        };
        let by_nodes = || {
            let Cluster::Alike { count: Some(count), .. } = *application.cluster else { return None };
            failure.obstacles.first()?;
            let (_, nodes) = self.fewest_nodes(&[failure.claim], count + 1, inquiry).pop()?;
            Some(Finding { text: format!("give it {nodes} nodes"), span: header.span })
        };
        match failure.claim {
            // It would rather have the nodes than lose the rule.
            Claim::ComesUp => by_nodes().or_else(by_edit),
            _ => by_edit().or_else(by_nodes),
        }
    }
}

impl Narrator for WorkloadNarrator {
    fn tell(&mut self, model: &Model, failures: &[(&str, &Trace)], inquiry: &Inquiry) -> Vec<Option<Story>> {
        let Some(mut scene) = self.scene(None) else { return Vec::new() };
        scene.narrow_to(&self.claims);
        scene.reduce(self.teller.application.cluster.count().is_some());
        let scene = &scene;
        let probe = LazyCell::new(|| Probe::new(scene, &self.teller.compiler.library, inquiry));
        let tell = |&(claim, trace): &(&str, &Trace)| {
            let mut failure = Failure::new(
                &self.teller.application,
                scene,
                Claim::named(claim)?,
                Moment::new(scene, model, trace.last()),
            );
            if failure.needs_probing()
                && let Some(probe) = &*probe
            {
                failure.is_certain = probe.is_certain(failure.claim, inquiry);
                if failure.lacks_a_pod() {
                    failure.full_quota = probe.full_quota(trace.last());
                    failure.obstacles = probe.obstacles(trace.last(), &failure.end.closed);
                }
            }
            let Plot { headline, causes } = failure.plot();
            let span = causes.first().map_or(failure.workload().header.span, |cause| cause.span);
            let positions = (0..=trace.steps.len()).filter(|_| trace.steps.len() <= MAX_PICTURES);
            let pictures =
                positions.map(|position| Moment::new(scene, model, trace.states.at(position)).picture()).collect();
            let advice = inquiry.decider.and_then(|_| self.advice(&failure, inquiry));
            Some(Story { headline: Finding { text: headline, span }, causes, advice, pictures })
        };
        failures.iter().map(tell).collect()
    }

    fn remarks(&mut self, passed: &[&str], inquiry: &Inquiry) -> Vec<(&'static str, String)> {
        if self.teller.application.cluster.count().is_some() {
            return Vec::new();
        }
        let least = self.teller.application.cluster.zones().len().max(1);
        let claims = Vec::from_iter(passed.iter().filter_map(|name| Claim::named(name)));
        let needs = self.fewest_nodes(&claims, least, inquiry).into_iter().filter(|&(_, nodes)| nodes > least);
        needs.map(|(claim, nodes)| (claim.name(), format!("it needs {nodes} nodes"))).collect()
    }
}
