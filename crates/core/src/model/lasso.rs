//! The reference semantics of LTL on a lasso (a trace that ends in a loop), straight from the definitions.

use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;

use super::{Argument, Evaluator, Formula, Ltl, Shape, Trace};

/// Evaluates LTL formulas on one lasso, and caches the truth values of their subformulas.
pub struct Lasso<'a> {
    evaluator: Evaluator<'a>,
    trace: &'a Trace,
    loop_start: usize,
    /// For each subformula, its truth value at each position. The last state is the loop's first, and has its values.
    truths: HashMap<*const Formula, Rc<[bool]>>,
}

impl<'a> Lasso<'a> {
    /// Prepares to evaluate formulas on the trace. Returns `None` if it has no loop.
    pub fn new(evaluator: Evaluator<'a>, trace: &'a Trace) -> Option<Self> {
        Some(Lasso { evaluator, trace, loop_start: trace.loop_start?, truths: HashMap::new() })
    }

    /// Takes the truth values of the modal subformulas at each position as given, since one path cannot show them.
    /// Returns `None` if there is not one for each position.
    pub fn given(mut self, labels: &[(Arc<Formula>, Vec<bool>)]) -> Option<Self> {
        self.truths.extend(labels.iter().map(|(formula, truths)| (Arc::as_ptr(formula), truths[..].into())));
        labels.iter().all(|(_, truths)| truths.len() == self.trace.steps.len() + 1).then_some(self)
    }

    /// Returns whether the formula is true of the infinite path that starts at this position.
    pub fn holds(&mut self, formula: &Formula, position: usize) -> bool {
        let key = std::ptr::from_ref(formula);
        if !self.truths.contains_key(&key) {
            let mut truths = crate::stack::grow(|| self.evaluate(formula));
            truths.push(truths[self.loop_start]);
            self.truths.insert(key, truths.into());
        }
        self.truths[&key][position]
    }

    /// Computes the formula's truth value at each position but the last.
    fn evaluate(&mut self, formula: &Formula) -> Vec<bool> {
        let positions = 0..self.trace.steps.len();
        if let Some(condition) = formula.state {
            return positions.map(|position| self.evaluator.holds(condition, &self.trace.states[position])).collect();
        }
        if let Shape::Ltl(operator @ (Ltl::Always | Ltl::Eventually | Ltl::Until), operands) = &formula.shape {
            // Solve the expansion law backwards, from true for a greatest fixpoint and from false for a least one. The
            // loop is passed twice: the first pass makes the value at its start exact, and the second all the others.
            let mut truths = vec![false; positions.len()];
            let mut later = *operator == Ltl::Always;
            for position in (self.loop_start..positions.end).rev().chain(positions.rev()) {
                later = match operator {
                    Ltl::Always => self.holds(&operands[0], position) && later,
                    Ltl::Eventually => self.holds(&operands[0], position) || later,
                    _ => self.holds(&operands[1], position) || (self.holds(&operands[0], position) && later),
                };
                truths[position] = later;
            }
            return truths;
        }
        let truth_at = |position: usize| match &formula.shape {
            Shape::Not(inner) => !self.holds(inner, position),
            Shape::And(parts) => parts.iter().all(|part| self.holds(part, position)),
            Shape::Or(parts) => parts.iter().any(|part| self.holds(part, position)),
            Shape::Implies(left, right) => !self.holds(left, position) || self.holds(right, position),
            Shape::Iff(left, right) => self.holds(left, position) == self.holds(right, position),
            Shape::Ltl(_, operands) => self.holds(&operands[0], position + 1),
            Shape::Atom(_) | Shape::Ctl(..) | Shape::Modal(..) => {
                unreachable!("an atom has a state condition, and modal subformulas are given")
            }
        };
        positions.map(truth_at).collect()
    }

    /// Returns the first position from `start` on, round the loop if need be, where the formula has this truth value.
    fn first(&mut self, formula: &Formula, truth: bool, start: usize) -> Option<usize> {
        (start..=self.trace.steps.len())
            .chain(self.loop_start..start)
            .find(|&position| self.holds(formula, position) == truth)
    }

    /// Explains the formula's truth value at this position. Subformulas are expanded only until `lines_left` runs out.
    pub fn argue(&mut self, formula: &Arc<Formula>, position: usize, lines_left: &mut usize) -> Argument {
        let truth = self.holds(formula, position);
        let mut forever = false;
        let here = |parts: Vec<&'_ Arc<Formula>>| parts.into_iter().map(|part| (part.clone(), position)).collect();
        let parts: Vec<(Arc<Formula>, usize)> = match &formula.shape {
            _ if formula.state.is_some() || *lines_left == 0 => Vec::new(),
            Shape::Modal(..) => Vec::new(),
            // One operand is enough to explain a false conjunction or a true disjunction.
            Shape::And(parts) | Shape::Or(parts) if truth != matches!(formula.shape, Shape::And(_)) => {
                here(parts.iter().find(|part| self.holds(part, position) == truth).into_iter().collect())
            }
            Shape::Implies(left, right) if truth => here(vec![if self.holds(left, position) { right } else { left }]),
            Shape::Ltl(Ltl::Next, operands) => {
                vec![(
                    operands[0].clone(),
                    1 + if position == self.trace.steps.len() { self.loop_start } else { position },
                )]
            }
            Shape::Ltl(operator, operands) => {
                let last = &operands[operands.len() - 1];
                // Point to the first position that decides the operator. If there is none, the whole loop is the
                // reason.
                let broken =
                    (*operator == Ltl::Until && !truth).then(|| self.first(&operands[0], false, position)).flatten();
                match (broken, self.first(last, *operator != Ltl::Always, position)) {
                    (Some(end), _) => operands.iter().map(|operand| (operand.clone(), end)).collect(),
                    (None, Some(end)) => vec![(last.clone(), end)],
                    (None, None) => {
                        forever = true;
                        vec![(last.clone(), position.max(self.loop_start))]
                    }
                }
            }
            _ => here(formula.parts()),
        };
        *lines_left = lines_left.saturating_sub(1);
        let because = parts
            .iter()
            .map(|(part, position)| crate::stack::grow(|| self.argue(part, *position, lines_left)))
            .collect();
        Argument { forever, because, ..Argument::bare(formula, truth, position) }
    }
}
