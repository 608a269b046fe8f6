//! Tests whether a permutation maps a model's moves, faults, initial states and claims to themselves.
//!
//! The moves are taken without their fault conditions, which the order of evaluation often makes lopsided. That is the
//! same model unless a fault is reachable, and then no other verdict counts.

use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};

use super::Allowance;
use super::normal::{NormalForms, Renaming};
use super::scalarset::Scalarset;
use crate::budget::Stop;
use crate::engine::symbolic::{Condition, Rule, Rules};
use crate::model::{ExprId, Exprs, Model, Scope, StepKind, StepSet, VarId};

/// Something that a symmetry has to map to itself.
#[derive(Clone, PartialEq, Eq, Hash)]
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
#[derive(Clone)]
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

/// The effects of one [`Part`].
struct Effects {
    all: Vec<Effect>,
    relations_by_written: HashMap<Vec<VarId>, Vec<ExprId>>,
    /// The position of the last one that refuted a permutation. It is tried first, since it tends to refute the next too.
    last_refuting: usize,
}

impl Effects {
    fn new(all: Vec<Effect>, allowance: &Allowance) -> Result<Self, Stop> {
        let mut relations_by_written = HashMap::<_, Vec<_>>::new();
        for effect in &all {
            allowance.spend(1 + effect.written.len() / 4)?;
            relations_by_written.entry_ref(&effect.written[..]).or_default().push(effect.relation);
        }
        Ok(Effects { all, relations_by_written, last_refuting: 0 })
    }

    /// A permutation is one to one, so it maps a finite set of effects to itself if it maps each into the set. Most
    /// guesses are wrong and fail at once, so normal forms are made only as they are needed.
    fn are_kept(
        &mut self,
        renaming: &mut Renaming,
        exprs: &mut Exprs,
        forms: &mut NormalForms,
        allowance: &Allowance,
    ) -> Result<bool, Stop> {
        let mut forms_by_written = HashMap::<&[VarId], HashSet<ExprId>>::new();
        for position in (self.last_refuting..self.all.len()).chain(0..self.last_refuting) {
            let effect = &self.all[position];
            allowance.spend(1 + effect.written.len() / 4)?;
            let form = forms.of(exprs, effect.relation, allowance)?;
            if form == ExprId::FALSE {
                continue;
            }
            let mut written = Vec::from_iter(effect.written.iter().map(|&var| renaming.targets[var]));
            written.sort_unstable();
            if let Some((written, relations)) = self.relations_by_written.get_key_value(&written)
                && let Some(image) = renaming.image(exprs, forms, form)
            {
                if !forms_by_written.contains_key(&written[..]) {
                    let normalised = relations.iter().map(|&relation| forms.of(exprs, relation, allowance));
                    forms_by_written.insert(written, normalised.collect::<Result<_, _>>()?);
                }
                if forms_by_written[&written[..]].contains(&image) {
                    continue;
                }
            }
            self.last_refuting = position;
            return Ok(false);
        }
        Ok(true)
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
    /// The effects of the parts that have been tested.
    tested: HashMap<Part, Effects>,
    /// The normal forms so far, by the variables that hold elements.
    forms: HashMap<Vec<VarId>, NormalForms>,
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
            tested: HashMap::new(),
            forms: HashMap::new(),
            all_moves: by_kind.map(Part::Steps).into(),
            all_faults,
        }
    }

    /// Returns whether the permutation is shown to map each of the parts to itself.
    pub fn keeps(
        &mut self,
        scalarset: &Scalarset,
        permutation: &[usize],
        parts: &[Part],
        allowance: &Allowance,
    ) -> Result<bool, Stop> {
        let mut renaming = Renaming::new(scalarset, permutation, self.variables);
        let mut is_kept = true;
        for part in parts {
            is_kept = is_kept && self.keeps_part(&mut renaming, &scalarset.holders, part, allowance)?;
        }
        allowance.spend(2 * renaming.work() + self.variables / 16).map(|()| is_kept)
    }

    fn keeps_part(
        &mut self,
        renaming: &mut Renaming,
        holders: &[VarId],
        part: &Part,
        allowance: &Allowance,
    ) -> Result<bool, Stop> {
        let effects = match self.tested.entry(part.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let all = match part {
                    Part::Condition(condition) => vec![Effect { written: Vec::new(), relation: *condition }],
                    Part::Steps(steps) => steps.ones().flat_map(|step| self.moves[step].clone()).collect(),
                    Part::Faults(steps) => steps.ones().flat_map(|step| self.faults[step].clone()).collect(),
                    Part::Start => vec![self.start.clone()],
                };
                place.insert(Effects::new(all, allowance)?)
            }
        };
        let forms = self.forms.entry_ref(holders).or_insert_with(|| NormalForms::new(holders.to_vec()));
        effects.are_kept(renaming, &mut self.exprs, forms, allowance)
    }
}
