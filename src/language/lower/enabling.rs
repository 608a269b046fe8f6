//! Lowers `enabled(step)`, which is like TLA's `ENABLED`: the step's command has a branch that does not block.
//!
//! The command's choices are existentially quantified, and the quantifiers are eliminated by expansion.

use std::convert::Infallible;

use hashbrown::HashSet;

use super::steps::StepInstance;
use super::{Lowered, Lowerer, refuse};
use crate::language::typing::tree::StepReference;
use crate::model::{Choice, Clause, Command, ExprId, Node, Substitution, exists_input};
use crate::source::{Code, Span};
use crate::spec::limits;

/// Says which branches of a command are sought.
#[derive(Clone, Copy)]
pub struct Outcomes<'c> {
    /// A branch that runs to its end counts where this holds.
    pub moves: ExprId,
    /// A branch that one of these clauses cuts counts.
    pub cuts: &'c [usize],
    /// Whether a branch that raises a fault counts.
    pub faults: bool,
}

impl Outcomes<'_> {
    /// Seeks the branches that make a transition, and satisfy `condition`.
    pub fn moves_where(condition: ExprId) -> Self {
        Outcomes { moves: condition, cuts: &[], faults: false }
    }
}

impl Lowerer<'_> {
    /// Returns the condition that one of the instances that are named is enabled.
    pub(super) fn step_enabled(&mut self, reference: &StepReference) -> Lowered<ExprId> {
        let mut cases = Vec::new();
        for (instance, is_selected) in self.named_instances(reference)? {
            let is_enabled = self.instance_enabled(instance, reference.span)?;
            cases.push(self.exprs.and([is_selected, is_enabled]));
        }
        Ok(self.exprs.or(cases))
    }

    /// Returns the condition that an instance is enabled, with the variables as they are at this point.
    pub(super) fn instance_enabled(&mut self, instance: StepInstance, span: Span) -> Lowered<ExprId> {
        let is_enabled = self.enabling_condition(instance, span)?;
        self.in_current_store(is_enabled, span)
    }

    /// Returns the memoised enabling condition of one instance, over the current state and ignoring the store. A branch
    /// that raises a fault or is cut before it blocks counts as enabled.
    fn enabling_condition(&mut self, instance: StepInstance, span: Span) -> Lowered<ExprId> {
        match self.enabling_conditions.get(&instance) {
            Some(&Some(known)) => return Ok(known),
            Some(None) => {
                let message = format!("whether `{}` is enabled depends on itself", self.label(&instance));
                return refuse(Code::Cycle, span, message);
            }
            None if self.enabling_depth == limits::DECLARATION_CHAIN => {
                let message = format!("more than {} steps each ask about the next", limits::DECLARATION_CHAIN);
                return refuse(Code::Limit, span, message);
            }
            None => self.enabling_conditions.insert(instance.clone(), None),
        };
        self.enabling_depth += 1;
        let found = self.with_fresh_command(|this| this.command(&instance)).and_then(|(command, cuts)| {
            self.some_branch(&command, Outcomes { moves: ExprId::TRUE, cuts: &cuts, faults: true }, span)
        });
        self.enabling_depth -= 1;
        // After an error the value does not matter, but the entry must not stay `None`, which would look like a cycle.
        self.enabling_conditions.insert(instance, Some(*found.as_ref().unwrap_or(&ExprId::FALSE)));
        found
    }

    /// Returns the condition that the command has one of the sought branches. It is computed backwards over the
    /// clauses, like a weakest precondition.
    pub(super) fn some_branch(&mut self, command: &Command, sought: Outcomes, span: Span) -> Lowered<ExprId> {
        let mut passes = sought.moves;
        let mut input = command.choices().count();
        for (position, clause) in command.clauses.iter().enumerate().rev() {
            passes = match clause {
                Clause::Require(condition) if sought.cuts.contains(&position) => self.exprs.implies(*condition, passes),
                Clause::Require(condition) => self.exprs.and([*condition, passes]),
                Clause::Forbid(fault) if sought.faults => self.exprs.or([*fault, passes]),
                Clause::Forbid(fault) => {
                    let is_sound = self.exprs.not(*fault);
                    self.exprs.and([is_sound, passes])
                }
                Clause::Choose(choice) => {
                    input -= 1;
                    // Only the conjuncts that read the choice are expanded.
                    let conjuncts = self.conjuncts(passes);
                    let (reading, mut others): (Vec<_>, Vec<_>) =
                        conjuncts.into_iter().partition(|&conjunct| self.exprs.inputs_needed(conjunct) > input);
                    let reading = self.exprs.and(reading);
                    others.push(self.for_some_value(input, choice, reading, span)?);
                    self.exprs.and(others)
                }
            };
        }
        Ok(passes)
    }

    /// Does the same as [`Self::some_branch`], and returns a condition on the store that has no markers of faults.
    pub(super) fn has_branch(&mut self, command: &Command, sought: Outcomes, span: Span) -> Lowered<ExprId> {
        let condition = self.some_branch(command, sought, span)?;
        self.in_current_store(condition, span)
    }

    fn for_some_value(&mut self, input: usize, choice: &Choice, condition: ExprId, span: Span) -> Lowered<ExprId> {
        if condition == ExprId::TRUE {
            return Ok(condition);
        }
        self.spend(self.subterms(condition).len().saturating_mul(choice.domain.size() as usize), span)?;
        let Ok(possible) = exists_input(&mut self.exprs, input, choice, condition, |_| Ok::<_, Infallible>(()));
        Ok(possible)
    }

    /// Splits nested conjunctions into their operands.
    fn conjuncts(&self, condition: ExprId) -> Vec<ExprId> {
        let mut pending = vec![condition];
        let mut seen = HashSet::new();
        let mut conjuncts = Vec::new();
        while let Some(term) = pending.pop() {
            match self.exprs.node(term) {
                Node::And(operands) => pending.extend(operands.iter().rev().filter(|&&operand| seen.insert(operand))),
                _ => conjuncts.push(term),
            }
        }
        conjuncts
    }

    /// Substitutes the store's values for the variables in `condition`, and `true` for the markers of faults.
    pub(super) fn in_current_store(&mut self, condition: ExprId, span: Span) -> Lowered<ExprId> {
        let terms = self.subterms(condition);
        let mut substitution = Substitution::new(&[]);
        self.spend(terms.len(), span)?;
        for term in terms {
            match *self.exprs.node(term) {
                Node::Var(var, _) => substitution.bind(term, self.read(var)),
                Node::Fault(_) => substitution.bind(term, ExprId::TRUE),
                _ => {}
            }
        }
        Ok(substitution.apply(&mut self.exprs, condition))
    }

    /// Lists `root` and its distinct subterms, breadth first.
    fn subterms(&self, root: ExprId) -> Vec<ExprId> {
        let mut terms = vec![root];
        let mut seen = HashSet::new();
        let mut next = 0;
        while let Some(&term) = terms.get(next) {
            terms.extend(self.exprs.node(term).operands().filter(|&operand| seen.insert(operand)));
            next += 1;
        }
        terms
    }
}
