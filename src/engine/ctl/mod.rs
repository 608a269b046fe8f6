//! CTL model checking under fairness by labelling subformulas (Clarke, Emerson, Sistla, 1986).
//!
//! The labelling is lazy. A subformula is evaluated only on the states where its value matters, and not at all if the
//! formula's value is known without it. The modal operators are labelled in the same way, each kind in a file of its own.

pub mod delays;
pub mod explanation;
mod knowledge;
mod quantifiers;
mod strategies;

use std::sync::Arc;

use hashbrown::HashMap;

use self::explanation::{Labelling, refutation};
use super::space::Space;
use super::{Address, ltl};
use crate::budget::Stop;
use crate::model::{Answer, Argument, Constraint, Ctl, Formula, Modality, Model, Shape, State, StepSet, Trace};

/// What is known of one formula's subformulas. It outlives a pause, so that the next attempt goes on from there.
pub struct Labels<Set> {
    /// For each subformula, the states where it is known to be false and those where it is known to be true.
    values: HashMap<Address, [Set; 2]>,
    /// For each operator whose path may stay in a set forever, the fair cores that were found in that set.
    cores: HashMap<Address, Set>,
    /// How often each part of a connective was paused. Another part may decide the connective, so it goes first then.
    pauses: HashMap<Address, u32>,
    /// The automata of each path quantifier of CTL*.
    automata: HashMap<Address, ltl::Automata>,
}

impl<Set> Default for Labels<Set> {
    fn default() -> Self {
        Labels { values: HashMap::new(), cores: HashMap::new(), pauses: HashMap::new(), automata: HashMap::new() }
    }
}

/// Decides whether `formula` is true in every initial state that is in `visible`.
///
/// `visible` holds the states that path quantifiers range over, usually the fair ones. A finite witness has to end in
/// one of them.
pub fn decide<S: Space>(
    space: &mut S,
    model: &Model,
    fairness: &[Constraint],
    visible: S::Set,
    formula: &Arc<Formula>,
    labels: &mut Labels<S::Set>,
) -> Result<Answer, Stop> {
    let mut checker = Checker::new(space, model, fairness, visible, labels)?;
    checker.evaluate(formula, &checker.position.clone())?;
    if checker.narrow(formula, false)? { refutation(&mut checker, formula) } else { Ok(Answer::bare(true)) }
}

/// The labelling of one formula.
struct Checker<'a, S: Space> {
    space: &'a mut S,
    model: &'a Model,
    steps: StepSet,
    fairness: &'a [Constraint],
    visible: S::Set,
    nothing: S::Set,
    labels: &'a mut Labels<S::Set>,
    /// The position of the [`Labelling`].
    position: S::Set,
}

/// A temporal operator, reduced to the search for one path. The path is a witness if the operator is existential, and a
/// counterexample if it is universal.
struct PathSearch<Set> {
    /// The states that the path may pass through.
    through: Set,
    /// The states in which a finite path may end, if a finite path will do.
    goal: Option<Set>,
    /// Whether a fair path that stays in `through` forever will do.
    forever: bool,
}

impl<'a, S: Space> Checker<'a, S> {
    /// Starts at the initial states that are in `visible`.
    fn new(
        space: &'a mut S,
        model: &'a Model,
        fairness: &'a [Constraint],
        visible: S::Set,
        labels: &'a mut Labels<S::Set>,
    ) -> Result<Self, Stop> {
        let position = space.and(&space.initial(), &visible)?;
        let nothing = space.minus(&position, &position)?;
        Ok(Checker { space, model, steps: model.all_steps(), fairness, visible, nothing, labels, position })
    }

    /// Returns the states in which a subformula is known to have this truth value.
    fn labelled(&self, formula: &Formula, truth: bool) -> S::Set {
        let known = self.labels.values.get(&Address::of(formula));
        known.map_or(&self.nothing, |sets| &sets[usize::from(truth)]).clone()
    }

    /// Records that in `states` the formula has this truth value exactly where they are in `found`.
    fn label(&mut self, formula: &Formula, truth: bool, found: &S::Set, states: &S::Set) -> Result<(), Stop> {
        let mut sets = [self.space.minus(states, found)?, self.space.and(states, found)?];
        if !truth {
            sets.reverse();
        }
        if let Some([no, yes]) = self.labels.values.get(&Address::of(formula)) {
            sets = [self.space.or(no, &sets[0])?, self.space.or(yes, &sets[1])?];
        }
        self.labels.values.insert(Address::of(formula), sets);
        Ok(())
    }

    /// Returns the states of `care_set` in which the formula has this truth value.
    fn where_it_is(&mut self, formula: &Formula, truth: bool, care_set: &S::Set) -> Result<S::Set, Stop> {
        self.evaluate(formula, care_set)?;
        self.space.and(care_set, &self.labelled(formula, truth))
    }

    /// Labels at least the states of `care_set` with the formula's truth value.
    ///
    /// Only those states matter to the caller. In `AG (p -> AF q)`, for example, the search for fair cycles can skip
    /// every state that `p` does not lead to.
    fn evaluate(&mut self, formula: &Formula, care_set: &S::Set) -> Result<(), Stop> {
        let not_false = self.space.minus(care_set, &self.labelled(formula, false))?;
        if self.space.is_subset(&not_false, &self.labelled(formula, true))? {
            return Ok(());
        }
        let (truth, found) = crate::stack::grow(|| match (&formula.shape, formula.state) {
            (_, Some(condition)) => Ok((true, self.space.satisfying(condition, care_set)?)),
            (Shape::Not(inner), _) => Ok((true, self.where_it_is(inner, false, care_set)?)),
            (Shape::And(parts) | Shape::Or(parts), _) => {
                let truth = matches!(formula.shape, Shape::And(_));
                Ok((truth, self.where_all(parts.iter().map(|part| (&**part, truth)).collect(), care_set)?))
            }
            (Shape::Implies(left, right), _) => {
                Ok((false, self.where_all(vec![(left, true), (right, false)], care_set)?))
            }
            (Shape::Iff(left, right), _) => {
                let both = self.where_all(vec![(left, true), (right, true)], care_set)?;
                let neither = self.where_all(vec![(left, false), (right, false)], care_set)?;
                Ok((true, self.space.or(&both, &neither)?))
            }
            (Shape::Ctl(operator, operands), _) => {
                Ok((operator.is_existential(), self.where_path_starts(formula, *operator, operands, care_set)?))
            }
            (Shape::Modal(Modality::Knowledge { observers, is_common }, operands), _) => {
                Ok((false, self.where_in_doubt(observers, *is_common, &operands[0])?))
            }
            (Shape::Modal(Modality::Strategy(coalition, operator), operands), _) => {
                Ok((true, self.where_enforceable(coalition, *operator, operands, care_set)?))
            }
            (Shape::Modal(quantifier @ (Modality::AllPaths | Modality::SomePath), operands), _) => {
                let truth = *quantifier == Modality::SomePath;
                Ok((truth, self.where_some_path(&operands[0], truth, care_set)?))
            }
            (Shape::Atom(_) | Shape::Ltl(..), _) => {
                unreachable!("an atom has a state condition, and a path formula is under a quantifier")
            }
        })?;
        self.label(formula, truth, &found, care_set)
    }

    /// Returns the states of `care_set` in which every part has its given truth value. The cheap parts go first, since
    /// they narrow the states on which the others are evaluated.
    fn where_all(&mut self, mut parts: Vec<(&Formula, bool)>, care_set: &S::Set) -> Result<S::Set, Stop> {
        parts.sort_by_cached_key(|&(part, _)| {
            (self.labels.pauses.get(&Address::of(part)).copied().filter(|_| part.state.is_none()), cost(part))
        });
        parts.into_iter().try_fold(care_set.clone(), |all, (part, truth)| {
            self.where_it_is(part, truth, &all)
                .inspect_err(|_| *self.labels.pauses.entry(Address::of(part)).or_default() += 1)
        })
    }

    /// Returns where the path starts that an operator looks for. The result is accurate only within `care_set`.
    fn where_path_starts(
        &mut self,
        formula: &Formula,
        operator: Ctl,
        operands: &[Arc<Formula>],
        care_set: &S::Set,
    ) -> Result<S::Set, Stop> {
        let truth = operator.is_existential();
        let last = &*operands[operands.len() - 1];
        if matches!(operator, Ctl::EX | Ctl::AX) {
            let successors = self.space.around_successors(care_set)?;
            let goal = self.where_it_is(last, truth, &successors)?;
            let goal = self.space.and(&goal, &self.visible)?;
            return self.space.pre_image(&goal, care_set);
        }
        // The operand that has to be true along the path, if there is one.
        let along = match operator {
            Ctl::EU => Some(&*operands[0]),
            Ctl::EG | Ctl::AF | Ctl::AU => Some(last),
            _ => None,
        };
        // A single state often settles the matter by itself: the path ends there, or cannot leave it.
        let is_single = self.space.is_single(care_set)?;
        if is_single && matches!(operator, Ctl::EF | Ctl::AG | Ctl::EU) {
            let ends = self.where_it_is(last, truth, care_set)?;
            if self.space.meets(&ends, &self.visible)? {
                return Ok(ends);
            }
        }
        let mut region = self.space.everything();
        if let Some(along) = along {
            if is_single && !self.where_it_is(along, truth, care_set).and_then(|it| self.space.meets(&it, care_set))? {
                return Ok(self.nothing.clone());
            }
            self.evaluate(along, &region)?;
            // The other operand matters only as far as the path can get.
            if is_single && operands.len() == 2 && operands.iter().any(|operand| cost(operand) > 0) {
                region = self.space.forward_reach(care_set, &self.labelled(along, truth))?;
                let successors = self.space.around_successors(&region)?;
                region = self.space.or(&region, &successors)?;
            }
        }
        operands.iter().try_for_each(|operand| self.evaluate(operand, &region))?;
        let PathSearch { through, goal, forever } = self.search(operator, operands)?;
        let goal = goal.unwrap_or_else(|| self.nothing.clone());
        if forever {
            return self.where_path_ends_or_stays(formula, &through, &goal, care_set, is_single);
        }
        // Every state is reachable from the only initial state.
        let is_only_start = is_single && self.space.is_subset(&self.space.initial(), care_set)?;
        if along.is_none() && is_only_start && !self.space.is_empty(&goal) {
            return Ok(care_set.clone());
        }
        self.space.backward_reach(&through, &goal, &self.steps)
    }

    /// Returns where a path starts that stays in `through`, either until it is in `goal` or forever and fairly. The
    /// result is accurate only within `care_set`.
    fn where_path_ends_or_stays(
        &mut self,
        formula: &Formula,
        through: &S::Set,
        goal: &S::Set,
        care_set: &S::Set,
        is_single: bool,
    ) -> Result<S::Set, Stop> {
        // A state that can reach the goal needs no cycle, and so only the others are searched for one.
        let mut found = self.space.backward_reach(through, goal, &self.steps)?;
        let mut rest = self.space.minus(through, &found)?;
        let starts = self.space.and(care_set, &rest)?;
        rest = self.space.forward_reach(&starts, &rest)?;
        // The same goes for a state that can reach a loop of one move, which is far easier to find than all cycles.
        let mut core = self.nothing.clone();
        if self.fairness.is_empty() {
            core = self.space.looping(&rest)?;
            let stays = if is_single && !self.space.is_empty(&core) {
                rest.clone()
            } else {
                self.space.backward_reach(&rest, &core, &self.steps)?
            };
            found = self.space.or(&found, &stays)?;
            rest = self.space.minus(&rest, &stays)?;
        }
        if !self.space.is_subset(&starts, &found)? {
            let cycles = self.space.fair_core(&rest, &self.steps, self.fairness)?;
            let stays = if is_single && !self.space.is_empty(&cycles) {
                rest
            } else {
                self.space.backward_reach(&rest, &cycles, &self.steps)?
            };
            found = self.space.or(&found, &stays)?;
            core = self.space.or(&core, &cycles)?;
        }
        if let Some(known) = self.labels.cores.get(&Address::of(formula)) {
            core = self.space.or(&core, known)?;
        }
        self.labels.cores.insert(Address::of(formula), core);
        Ok(found)
    }

    /// Reduces an operator to a path search. A universal operator is reduced through its existential dual.
    fn search(&mut self, operator: Ctl, operands: &[Arc<Formula>]) -> Result<PathSearch<S::Set>, Stop> {
        let last = self.labelled(&operands[operands.len() - 1], operator.is_existential());
        let (through, goal, forever) = match operator {
            Ctl::EX | Ctl::AX | Ctl::EF | Ctl::AG => (self.space.everything(), Some(last), false),
            Ctl::EG | Ctl::AF => (last, None, true),
            Ctl::EU => (self.labelled(&operands[0], true), Some(last), false),
            Ctl::AU => {
                // A[p U q] fails on a path where q stays false, either forever or until p is false too.
                let left_broken = self.labelled(&operands[0], false);
                (last.clone(), Some(self.space.and(&left_broken, &last)?), true)
            }
        };
        Ok(PathSearch { through, goal: goal.map(|goal| self.space.and(&goal, &self.visible)).transpose()?, forever })
    }

    /// Intersects the position with `set` unless that would leave it empty, and returns whether it did.
    fn narrow_to(&mut self, set: &S::Set) -> Result<bool, Stop> {
        let kept = self.space.and(&self.position, set)?;
        let is_possible = !self.space.is_empty(&kept);
        if is_possible {
            self.position = kept;
        }
        Ok(is_possible)
    }
}

impl<S: Space> Labelling for Checker<'_, S> {
    fn narrow(&mut self, formula: &Formula, truth: bool) -> Result<bool, Stop> {
        self.narrow_to(&self.labelled(formula, truth))
    }

    fn follow(&mut self, formula: &Formula, operator: Ctl, operands: &[Arc<Formula>]) -> Result<Trace, Stop> {
        let PathSearch { through, mut goal, forever } = self.search(operator, operands)?;
        if forever && let Some(end) = &goal {
            let finite = self.space.backward_reach(&through, end, &self.steps)?;
            goal = if self.narrow_to(&finite)? { goal } else { None };
        }
        let path = match goal {
            Some(goal) if matches!(operator, Ctl::EX | Ctl::AX) => self.space.one_move(&self.position, &goal)?,
            Some(goal) => self.space.path(&self.position, &through, &goal)?,
            None => {
                let core = &self.labels.cores[&Address::of(formula)];
                let mut path = self.space.path(&self.position, &through, core)?;
                path.append(self.space.fair_loop(path.last(), core, &self.steps, self.fairness)?);
                path
            }
        };
        self.position = self.space.singleton(path.last())?;
        Ok(path)
    }

    fn explain_modal(&mut self, argument: &mut Argument, may_extend: bool) -> Result<Option<Trace>, Stop> {
        let formula = argument.formula.clone();
        match (&formula.shape, argument.truth) {
            (Shape::Modal(Modality::Knowledge { observers, is_common }, operands), false) => {
                self.explain_doubt(argument, observers, *is_common, &operands[0]).map(|()| None)
            }
            (Shape::Modal(Modality::AllPaths, operands), false)
            | (Shape::Modal(Modality::SomePath, operands), true)
                if may_extend =>
            {
                self.explain_path(argument, &operands[0]).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn state(&self) -> State {
        self.space.member(&self.position)
    }
}

/// Estimates what a formula costs to evaluate, from its operators. A state condition costs nothing.
fn cost(formula: &Formula) -> u32 {
    /// Subformulas can be shared, so a walk of the whole formula could take exponential time.
    const MAX_VISITS: usize = 64;
    let mut pending = vec![formula];
    let mut cost = 0;
    for _ in 0..MAX_VISITS {
        let Some(formula) = pending.pop() else { break };
        cost += match formula.shape {
            _ if formula.state.is_some() => continue,
            Shape::Ctl(Ctl::EF | Ctl::AG | Ctl::EU, _) => 8,
            Shape::Modal(Modality::Knowledge { is_common: false, .. }, _) => 2,
            Shape::Ctl(Ctl::EG | Ctl::AF | Ctl::AU, _) | Shape::Modal(..) => 24,
            _ => 1,
        };
        pending.extend(formula.parts().into_iter().map(|part| &**part));
    }
    cost
}
