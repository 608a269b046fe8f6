//! Tests whether a permutation maps a model's moves, faults, initial states and claims to themselves.
//!
//! The moves are taken without their fault conditions, which the order of evaluation often makes lopsided. That is the
//! same model unless a fault is reachable, and then no other verdict counts.

use hashbrown::HashSet;

use super::Allowance;
use super::normal::{NormalForms, Renaming};
use super::scalarset::Scalarset;
use crate::budget::Stop;
use crate::engine::symbolic::{Condition, Rule, Rules};
use crate::model::{ExprId, Exprs, Model, Scope, StepKind, StepSet, VarId};

/// Something that a symmetry has to map to itself.
#[derive(Clone)]
pub enum Part {
    /// A condition on a state, or on a move.
    Condition(ExprId),
    /// The moves of these steps, taken together.
    Steps(StepSet),
    /// The faults of these steps, taken together.
    Faults(StepSet),
    /// The initial states.
    Start,
}

/// The moves or the faults of a rule, as a relation and the variables that it may change.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Effect {
    written: Vec<VarId>,
    relation: ExprId,
}

impl Effect {
    fn moves(rule: &Rule, exprs: &mut Exprs) -> Self {
        let guard = |condition: &Condition| if let Condition::Require(guard) = *condition { Some(guard) } else { None };
        let relation = exprs.and(rule.conditions.iter().filter_map(guard).chain(rule.effects.iter().copied()));
        let mut written = Vec::from_iter(rule.updates.iter().map(|&(var, _)| var));
        written.sort_unstable();
        Effect { written, relation }
    }

    fn faults(rule: &Rule, exprs: &mut Exprs) -> Self {
        let mut passed = Vec::new();
        let mut faults = Vec::new();
        for condition in &rule.conditions {
            match *condition {
                Condition::Require(condition) => passed.push(condition),
                Condition::Forbid(condition) => faults.push(exprs.and(passed.iter().copied().chain([condition]))),
            }
        }
        Effect { written: Vec::new(), relation: exprs.or(faults) }
    }
}

/// A model's rules, each as one relation.
pub struct Verifier {
    exprs: Exprs,
    variables: usize,
    start: Effect,
    /// The moves of each step's rules.
    moves: Vec<Vec<Effect>>,
    /// Their faults.
    faults: Vec<Vec<Effect>>,
    /// What every symmetry has to keep, for the quotient to have the model's moves.
    pub all_moves: Vec<Part>,
    /// What it has to keep besides, for the quotient to have the model's faults.
    pub all_faults: Vec<Part>,
}

impl Verifier {
    pub fn new(model: &Model, rules: Rules) -> Self {
        let Rules { mut exprs, domains, initial, steps: rules, .. } = rules;
        let mut moves = vec![Vec::new(); model.steps.len()];
        let mut faults = moves.clone();
        for (step, rule) in &rules {
            moves[*step].push(Effect::moves(rule, &mut exprs));
            faults[*step].push(Effect::faults(rule, &mut exprs));
        }
        let kinds = [StepKind::Urgent, StepKind::Optional, StepKind::Idle];
        let by_kind = kinds.map(|kind| model.steps_where(|_, step| step.kind == kind));
        let mut all_faults = Vec::from(by_kind.clone().map(Part::Faults));
        let mut on_states = [Vec::new(), Vec::new()];
        for check in &model.fault_checks {
            match &check.scope {
                Scope::Initial => on_states[0].push(check.condition),
                Scope::Reachable => on_states[1].push(check.condition),
                Scope::Moves(steps) => {
                    all_faults.extend([Part::Steps(steps.clone()), Part::Condition(check.condition)])
                }
            }
        }
        all_faults.extend(on_states.map(|conditions| Part::Condition(exprs.or(conditions))));
        let start = Effect::moves(&initial, &mut exprs);
        Verifier {
            exprs,
            variables: domains.len(),
            start,
            moves,
            faults,
            all_moves: by_kind.map(Part::Steps).into(),
            all_faults,
        }
    }

    /// Returns whether the permutation is shown to map each of the parts to itself.
    pub fn keeps(
        &mut self,
        scalarset: &Scalarset,
        forms: &mut NormalForms,
        permutation: &[usize],
        parts: &[Part],
        allowance: &Allowance,
    ) -> Result<bool, Stop> {
        let mut renaming = Renaming::new(scalarset, permutation, self.variables);
        let mut is_kept = true;
        for part in parts {
            is_kept = is_kept && self.keeps_part(&mut renaming, forms, part, allowance)?;
        }
        allowance.spend(2 * renaming.work() + self.variables / 16).map(|()| is_kept)
    }

    /// A permutation is one to one, so it maps a finite set of effects to itself if it maps each into the set.
    fn keeps_part(
        &mut self,
        renaming: &mut Renaming,
        forms: &mut NormalForms,
        part: &Part,
        allowance: &Allowance,
    ) -> Result<bool, Stop> {
        let exprs = &mut self.exprs;
        let mut effects = match part {
            Part::Condition(condition) => vec![Effect { written: Vec::new(), relation: *condition }],
            Part::Steps(steps) => steps.ones().flat_map(|step| self.moves[step].clone()).collect(),
            Part::Faults(steps) => steps.ones().flat_map(|step| self.faults[step].clone()).collect(),
            Part::Start => vec![self.start.clone()],
        };
        for effect in &mut effects {
            allowance.spend(1 + effect.written.len() / 4)?;
            effect.relation = forms.of(exprs, effect.relation, allowance)?;
        }
        effects.retain(|effect| effect.relation != ExprId::FALSE);
        let known: HashSet<&Effect> = effects.iter().collect();
        Ok(effects.iter().all(|effect| {
            let mut written = Vec::from_iter(effect.written.iter().map(|&var| renaming.targets[var]));
            written.sort_unstable();
            renaming
                .image(exprs, forms, effect.relation)
                .is_some_and(|relation| known.contains(&Effect { written, relation }))
        }))
    }
}
