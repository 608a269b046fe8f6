//! Which claims can be decided on the quotient of a model by its symmetries.
//!
//! The quotient is bisimilar to the model for all that the permutations keep. Fairness to one pod is not kept: in the
//! quotient, a pod that is starved cannot be told from pods that take turns. So such constraints are dropped. That
//! only adds paths, and a claim about all paths that holds without them holds with them.

use std::sync::Arc;

use super::scalarset::Scalarset;
use super::verifier::Part;
use super::{Symmetries, if_affordable};
use crate::budget::Stop;
use crate::model::{Claim, Constraint, Goal, Role};

/// A claim as it is asked of the quotient.
pub struct ReducedClaim {
    /// Its position among the original claims.
    pub position: usize,
    /// The claim without its asymmetric fairness. If it holds, so does the original.
    pub claim: Claim,
}

impl Symmetries<'_> {
    /// Chooses permutations that suit the open claims, and returns them with the claims that they can serve.
    pub fn for_claims(
        mut self,
        claims: &[&Claim],
        is_open: impl Fn(usize) -> bool,
    ) -> Result<(Vec<Scalarset>, Vec<ReducedClaim>), Stop> {
        let open = Vec::from_iter((0..claims.len()).filter(|&claim| is_open(claim)));
        let stated = open.iter().map(|&claim| claims[claim]).filter(|claim| claim.role == Role::Stated);
        self.narrow_to(&Vec::from_iter(stated.filter_map(|claim| parts_of(&claim.goal))))?;
        let mut reduced = Vec::new();
        // If the quotient could miss a fault, then some claim has to rule faults out.
        let has_all_faults = self.all_keep(&self.verifier.all_faults.clone())?;
        let is_about_faults = |claim: &Claim| matches!(claim.goal, Goal::NoFault);
        let may_be_asked = |&position: &usize| {
            has_all_faults || !is_about_faults(claims[position]) && claims.iter().any(|claim| is_about_faults(claim))
        };
        for position in open.into_iter().filter(may_be_asked) {
            let Some(claim) = if_affordable(self.reduced(claims[position]))? else { break };
            reduced.extend(claim.map(|claim| ReducedClaim { position, claim }));
        }
        Ok((self.found, reduced))
    }

    /// Splits the classes to suit the claims that have these parts. A claim that names one pod leaves the others alike.
    /// One that would leave far fewer permutations is left out, unless all would.
    fn narrow_to(&mut self, claims: &[Vec<Part>]) -> Result<(), Stop> {
        let whole = strength(self.found.iter());
        for least in [whole.div_ceil(2), 1] {
            let mut is_any_served = false;
            for parts in claims {
                let Some(refined) = if_affordable(self.keeping(parts))? else { return Ok(()) };
                if strength(refined.iter()) >= least {
                    self.found = refined;
                    self.found.retain(|scalarset| !scalarset.classes.is_empty());
                    is_any_served = true;
                }
            }
            if is_any_served {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether every permutation keeps each of the parts.
    fn all_keep(&mut self, parts: &[Part]) -> Result<bool, Stop> {
        for scalarset in &self.found {
            for generator in scalarset.generators() {
                if !self.verifier.keeps(scalarset, &generator, parts, &self.allowance)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Returns the claim as it can be asked of the quotient, if it can.
    fn reduced(&mut self, claim: &Claim) -> Result<Option<Claim>, Stop> {
        let Some(parts) = parts_of(&claim.goal) else { return Ok(None) };
        if !self.all_keep(&parts)? {
            return Ok(None);
        }
        if !claim.goal.is_about_paths() || matches!(claim.goal, Goal::Recoverable { .. }) {
            return Ok(Some(claim.clone()));
        }
        let mut kept = Vec::new();
        for constraint in claim.fairness.iter() {
            if self.all_keep(&parts_of_constraint(constraint, self.model.steps.len()))? {
                kept.push(constraint.clone());
            }
        }
        let is_always_fair = self.model.is_always_fair(&claim.fairness);
        let may_drop_fairness = match &claim.goal {
            Goal::Settles { .. } => true,
            // A formula is undecided where no fair path starts, which the quotient could not tell.
            Goal::Ltl(_) => is_always_fair,
            Goal::Ctl(formula) => is_always_fair && !formula.has_infinite_path(),
            _ => false,
        };
        let is_sound = may_drop_fairness || kept.len() == claim.fairness.len();
        Ok(is_sound.then(|| Claim { fairness: Arc::new(kept), ..claim.clone() }))
    }
}

/// Measures a group by the number of swaps that it takes to generate it.
fn strength<'s>(scalarsets: impl Iterator<Item = &'s Scalarset>) -> usize {
    scalarsets.flat_map(|scalarset| &scalarset.classes).map(|class| class.len() - 1).sum()
}

/// Returns what a symmetry has to keep for the goal to mean the same in the quotient, or `None` if nothing is enough.
fn parts_of(goal: &Goal) -> Option<Vec<Part>> {
    let mut parts = Vec::from_iter(goal.conditions().into_iter().map(Part::Condition));
    match goal {
        Goal::StepInvariant { steps, .. } | Goal::Recoverable { using: steps, .. } => {
            parts.push(Part::Steps(steps.clone()))
        }
        Goal::Settles { using, restless } => {
            parts.push(Part::Steps(using.clone()));
            parts.extend(restless.iter().flat_map(|constraint| parts_of_constraint(constraint, using.len())));
        }
        Goal::SettlesWhereExcluded { .. } | Goal::Modal(_) | Goal::Delay { .. } | Goal::Unsupported(_) => return None,
        Goal::NoFault
        | Goal::FairPathsExist
        | Goal::NoDeadlock { .. }
        | Goal::Invariant(_)
        | Goal::Reachable(_)
        | Goal::Ctl(_)
        | Goal::Ltl(_) => {}
    }
    Some(parts)
}

/// Does the same as [`parts_of`] for a fairness constraint, in a model with this many steps.
fn parts_of_constraint(constraint: &Constraint, steps: usize) -> Vec<Part> {
    let mut parts = Vec::from_iter(constraint.conditions().iter().copied().map(Part::Condition));
    match constraint {
        Constraint::Weak(step) | Constraint::Strong(step) => {
            let mut only = crate::model::StepSet::with_capacity(steps);
            only.insert(*step);
            parts.push(Part::Steps(only));
        }
        Constraint::Taken(steps) | Constraint::TakenOr(steps, _) | Constraint::TakenIf(steps, _) => {
            parts.push(Part::Steps(steps.clone()))
        }
        Constraint::Often(_) | Constraint::Response(_) | Constraint::Changes(_) => {}
    }
    parts
}
