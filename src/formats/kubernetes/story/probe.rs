//! Asks the model of a scene what a story has to know: which filters reject a pod, and whether any run goes well.

use indexmap::IndexMap;

use crate::formats::kubernetes::claims::Claim;
use crate::formats::kubernetes::scene::{CURRENT, QuotaLimit, Scene};
use crate::formats::kubernetes::system::Wiring;
use crate::language::Library;
use crate::language::build::At;
use crate::model::{Evaluator, Goal, Model, Role};
use crate::spec::Inquiry;

/// Why some nodes do not take a pending pod.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Obstacle {
    Selector,
    Taint,
    Closed,
    /// The position of the first filter that they fail.
    Filter(usize),
}

/// The model of a scene with the questions as its claims. It has the same variables as the one that was checked.
pub struct Probe<'s> {
    scene: &'s Scene,
    model: Model,
}

impl<'s> Probe<'s> {
    pub fn new(scene: &'s Scene, library: &Library, inquiry: &Inquiry) -> Option<Self> {
        let at = At(scene.subject().workload.header.span);
        let wiring = Wiring::new(scene);
        let mut questions = Vec::new();
        for place in 0..scene.places.len() {
            questions.push(at.invariant(&format!("created {place}"), at.call("is_created", [wiring.place(place)])));
            for (filter, name) in wiring.filter_names.iter().enumerate() {
                let passes = wiring.call(name, "passes", [wiring.group(CURRENT), wiring.place(place)]);
                questions.push(at.invariant(&format!("passes {filter} {place}"), passes));
            }
        }
        for (quota, name) in wiring.quota_names.iter().enumerate() {
            questions.push(at.invariant(&format!("admits {quota}"), at.member(name, "admits")));
        }
        for claim in &scene.claims {
            questions.extend(
                claim.success().map(|success| at.reachable(claim.name(), at.member(claim.condition().0, success))),
            );
        }
        let system = at.system("probe", wiring.items.into_iter().chain(questions).collect());
        let mut model = library.lower(system, inquiry.sources, inquiry.settings).ok()?.models.pop()?;
        model.claims.retain(|claim| claim.role == Role::Stated);
        model.favors_explicit_search = true;
        Some(Probe { scene, model })
    }

    fn is_true(&self, question: &str, state: &[i64]) -> bool {
        let goal = self.model.claims.iter().find(|claim| claim.name == question).map(|claim| &claim.goal);
        matches!(goal, Some(&Goal::Invariant(condition)) if Evaluator::new(&self.model).holds(condition, state))
    }

    /// Whether every run fails the claim, if that can be found out.
    pub fn is_certain(&self, claim: Claim, inquiry: &Inquiry) -> Option<bool> {
        claim.success()?;
        let can_go_well = *inquiry.verdicts(&self.model, &[claim.name()]).get(claim.name())?;
        // Where a node without the workload's pods is closed too, a run that goes well may say nothing.
        let may_be_empty = self.scene.is_preemptable() && !matches!(claim, Claim::ComesUp | Claim::RolloutEnds);
        (!can_go_well || !may_be_empty).then_some(!can_go_well)
    }

    /// Returns the quota that keeps the workload from having one more pod.
    pub fn full_quota(&self, state: &[i64]) -> Option<&'s QuotaLimit> {
        let mut quotas = self.scene.quotas.iter().enumerate();
        quotas.find(|(position, _)| !self.is_true(&format!("admits {position}"), state)).map(|(_, quota)| quota)
    }

    /// Counts the nodes by the first thing that keeps a pending pod off them, as the scheduler's message does. It is
    /// empty if no pod is pending.
    pub fn obstacles(&self, state: &[i64], closed: &[u64]) -> IndexMap<Obstacle, u64> {
        let current_group = &self.scene.groups[CURRENT];
        let mut nodes = IndexMap::new();
        for (position, place) in self
            .scene
            .places
            .iter()
            .enumerate()
            .filter(|(position, _)| self.is_true(&format!("created {position}"), state))
        {
            let closed = if current_group.admitting[position] { closed[position] } else { 0 };
            let failed = (0..self.scene.filters.len())
                .find(|filter| !self.is_true(&format!("passes {filter} {position}"), state));
            let obstacle = match current_group.admitting[position] {
                true => failed.map(Obstacle::Filter),
                false => Some(if place.is_selected { Obstacle::Taint } else { Obstacle::Selector }),
            };
            for (obstacle, count) in [(obstacle, place.nodes - closed), (Some(Obstacle::Closed), closed)] {
                obstacle
                    .filter(|_| count > 0)
                    .into_iter()
                    .for_each(|obstacle| *nodes.entry(obstacle).or_default() += count);
            }
        }
        nodes.sort_by_key(|obstacle, _| !matches!(obstacle, Obstacle::Filter(_)));
        nodes
    }
}
