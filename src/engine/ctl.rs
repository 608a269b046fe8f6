//! CTL under fairness (Clarke, Emerson, Sistla, 1986), and a trace that follows a false formula down to its cause.

use std::sync::Arc;

use hashbrown::HashMap;

use super::space::Space;
use crate::budget::Stop;
use crate::model::{Answer, Argument, Constraint, Ctl, Formula, Model, Shape, StepSet, Trace};

/// `seen` are the states that formulas see: a path may end in them, and only initial ones among them count.
pub fn decide<S: Space>(
    space: &mut S,
    model: &Model,
    fairness: &[Constraint],
    seen: S::Set,
    formula: &Arc<Formula>,
) -> Result<Answer, Stop> {
    let start = space.and(&space.initial(), &seen)?;
    let mut checker = Checker {
        space,
        steps: model.all_steps(),
        fairness,
        seen,
        truths: HashMap::new(),
        cores: HashMap::new(),
        here: start,
        trace: None,
    };
    if !checker.narrow(formula, false)? {
        return Ok(Answer::bare(true));
    }
    let argument = checker.argue(formula, false, 0, true)?;
    let trace = checker.trace.unwrap_or_else(|| Trace::at(checker.space.member(&checker.here)));
    Ok(Answer { holds: false, trace: Some(trace), argument: Some(argument) })
}

struct Checker<'a, S: Space> {
    space: &'a mut S,
    steps: StepSet,
    fairness: &'a [Constraint],
    seen: S::Set,
    truths: HashMap<*const Formula, S::Set>,
    /// For an operator that speaks of staying in a set forever: that set's fair core.
    cores: HashMap<*const Formula, S::Set>,
    /// The state being argued about. Until the first path is found, any of several initial states will do.
    here: S::Set,
    trace: Option<Trace>,
}

/// A temporal operator as a question about one path: it is a witness if the operator is existential, and a
/// counterexample if not.
struct Search<Set> {
    through: Set,
    /// Where a finite path ends.
    goal: Option<Set>,
    /// Staying in `through` forever will do.
    forever: bool,
}

impl<S: Space> Checker<'_, S> {
    fn where_it_is(&mut self, formula: &Formula, truth: bool) -> Result<S::Set, Stop> {
        let key = std::ptr::from_ref(formula);
        if !self.truths.contains_key(&key) {
            let set = crate::stack::grow(|| self.evaluate(formula))?;
            self.truths.insert(key, set);
        }
        if truth { Ok(self.truths[&key].clone()) } else { self.space.not(&self.truths[&key]) }
    }

    fn evaluate(&mut self, formula: &Formula) -> Result<S::Set, Stop> {
        if let Some(condition) = formula.state {
            return self.space.satisfying(condition);
        }
        match &formula.shape {
            Shape::Not(inner) => self.where_it_is(inner, false),
            Shape::And(parts) => self.where_all(parts.iter().map(|part| (&**part, true))),
            Shape::Or(parts) => {
                self.where_all(parts.iter().map(|part| (&**part, false))).and_then(|none| self.space.not(&none))
            }
            Shape::Implies(left, right) => {
                self.where_all([(&**left, true), (right, false)]).and_then(|broken| self.space.not(&broken))
            }
            Shape::Iff(left, right) => {
                let both = self.where_all([(&**left, true), (right, true)])?;
                let neither = self.where_all([(&**left, false), (right, false)])?;
                self.space.or(&both, &neither)
            }
            Shape::Ctl(operator, operands) => {
                let Search { through, goal, forever } = self.search(*operator, operands)?;
                let found = match (goal, forever) {
                    (Some(goal), _) if matches!(operator, Ctl::EX | Ctl::AX) => self.space.before(&goal)?,
                    (Some(goal), false) => self.space.reaching(&through, &goal, &self.steps)?,
                    (goal, _) => {
                        let core = self.space.fair_core(&through, &self.steps, self.fairness)?;
                        let ends = goal.map_or(Ok(core.clone()), |goal| self.space.or(&goal, &core))?;
                        self.cores.insert(formula, core);
                        self.space.reaching(&through, &ends, &self.steps)?
                    }
                };
                if operator.is_existential() { Ok(found) } else { self.space.not(&found) }
            }
            Shape::Atom(_) | Shape::Ltl(..) => unreachable!("an atom has a state condition, and logics do not mix"),
        }
    }

    fn where_all<'f>(&mut self, parts: impl IntoIterator<Item = (&'f Formula, bool)>) -> Result<S::Set, Stop> {
        parts.into_iter().try_fold(self.space.everything(), |all, (part, truth)| {
            let part = self.where_it_is(part, truth)?;
            self.space.and(&all, &part)
        })
    }

    fn search(&mut self, operator: Ctl, operands: &[Arc<Formula>]) -> Result<Search<S::Set>, Stop> {
        let last = self.where_it_is(&operands[operands.len() - 1], operator.is_existential())?;
        let (through, goal, forever) = match operator {
            Ctl::EX | Ctl::AX | Ctl::EF | Ctl::AG => (self.space.everything(), Some(last), false),
            Ctl::EG | Ctl::AF => (last, None, true),
            Ctl::EU => (self.where_it_is(&operands[0], true)?, Some(last), false),
            Ctl::AU => {
                let left_broken = self.where_it_is(&operands[0], false)?;
                (last.clone(), Some(self.space.and(&left_broken, &last)?), true)
            }
        };
        Ok(Search { through, goal: goal.map(|goal| self.space.and(&goal, &self.seen)).transpose()?, forever })
    }

    /// Keeps those of the states at hand where the formula has this truth value, if there are any.
    fn narrow(&mut self, formula: &Formula, truth: bool) -> Result<bool, Stop> {
        let set = self.where_it_is(formula, truth)?;
        self.narrow_to(&set)
    }

    fn narrow_to(&mut self, set: &S::Set) -> Result<bool, Stop> {
        let kept = self.space.and(&self.here, set)?;
        let is_possible = !self.space.is_empty(&kept);
        if is_possible {
            self.here = kept;
        }
        Ok(is_possible)
    }

    /// The formula has this truth value `here`, which is position `at`. A trace is one path, so only one part of a
    /// formula may extend it, and that part comes last.
    fn argue(&mut self, formula: &Arc<Formula>, truth: bool, at: usize, may_extend: bool) -> Result<Argument, Stop> {
        let mut argument =
            Argument { formula: formula.clone(), truth, at, path_end: None, forever: false, because: Vec::new() };
        let parts: Vec<(&Arc<Formula>, bool)> = match &formula.shape {
            _ if formula.state.is_some() => Vec::new(),
            Shape::Not(inner) => vec![(inner, !truth)],
            Shape::And(parts) | Shape::Or(parts) => {
                let parts = parts.iter().map(|part| (part, truth)).collect();
                if truth == matches!(formula.shape, Shape::And(_)) { parts } else { self.first_possible(parts)? }
            }
            Shape::Implies(left, right) if truth => self.first_possible(vec![(left, false), (right, true)])?,
            Shape::Implies(left, right) => vec![(left, true), (right, false)],
            Shape::Iff(left, right) => {
                let side = self.narrow(left, true)?;
                vec![(left, side), (right, side == truth)]
            }
            Shape::Ctl(operator, operands) if may_extend && operator.is_existential() == truth => {
                self.show_path(&mut argument, *operator, operands)?
            }
            // What no path reaches is false here too, and its reason is worth showing.
            Shape::Ctl(Ctl::EF | Ctl::EU, operands) if !truth => vec![(&operands[operands.len() - 1], false)],
            _ => Vec::new(),
        };
        let at =
            if argument.forever { self.trace.as_ref().and_then(|trace| trace.loop_start) } else { argument.path_end }
                .unwrap_or(at);
        let extender =
            parts.iter().position(|&(part, truth)| has_path(part, truth)).filter(|_| may_extend && !argument.forever);
        for position in (0..parts.len()).filter(|&position| Some(position) != extender).chain(extender) {
            let (part, truth) = parts[position];
            argument.because.push(crate::stack::grow(|| self.argue(part, truth, at, Some(position) == extender))?);
        }
        Ok(argument)
    }

    fn first_possible<'f>(
        &mut self,
        parts: Vec<(&'f Arc<Formula>, bool)>,
    ) -> Result<Vec<(&'f Arc<Formula>, bool)>, Stop> {
        for (part, truth) in parts {
            if self.narrow(part, truth)? {
                return Ok(vec![(part, truth)]);
            }
        }
        Ok(Vec::new())
    }

    /// Extends the trace by the operator's path, and gives what is so at its end.
    fn show_path<'f>(
        &mut self,
        argument: &mut Argument,
        operator: Ctl,
        operands: &'f [Arc<Formula>],
    ) -> Result<Vec<(&'f Arc<Formula>, bool)>, Stop> {
        let Search { through, mut goal, forever } = self.search(operator, operands)?;
        if let (Some(end), true) = (&goal, forever) {
            let finite = self.space.reaching(&through, end, &self.steps)?;
            goal = if self.narrow_to(&finite)? { goal } else { None };
        }
        argument.forever = goal.is_none();
        let path = match goal {
            Some(goal) if matches!(operator, Ctl::EX | Ctl::AX) => self.space.one_move(&self.here, &goal)?,
            Some(goal) => self.space.path(&self.here, &through, &goal)?,
            None => {
                let core = &self.cores[&Arc::as_ptr(&argument.formula)];
                let mut path = self.space.path(&self.here, &through, core)?;
                path.append(self.space.fair_loop(path.last(), core, &self.steps, self.fairness)?);
                path
            }
        };
        self.here = self.space.only(path.last())?;
        argument.path_end = Some(argument.at + path.steps.len());
        match &mut self.trace {
            Some(trace) => trace.append(path),
            None => self.trace = Some(path),
        }
        let shown = if operator == Ctl::AU && !argument.forever { operands } else { &operands[operands.len() - 1..] };
        Ok(shown.iter().map(|operand| (operand, argument.truth)).collect())
    }
}

/// Whether some path may show why the formula has this truth value.
fn has_path(formula: &Formula, truth: bool) -> bool {
    match &formula.shape {
        _ if formula.state.is_some() => false,
        Shape::Not(inner) => has_path(inner, !truth),
        Shape::And(parts) | Shape::Or(parts) => parts.iter().any(|part| has_path(part, truth)),
        Shape::Implies(left, right) => has_path(left, !truth) || has_path(right, truth),
        Shape::Ctl(Ctl::EF | Ctl::EU, operands) if !truth => has_path(&operands[operands.len() - 1], false),
        Shape::Ctl(operator, _) => operator.is_existential() == truth,
        Shape::Iff(..) | Shape::Atom(_) | Shape::Ltl(..) => true,
    }
}
