//! Estimates how far states are from making a term true, to guide a search (after Jensen, Nielsen, Oestergaard, Srba,
//! 2016). No verdict depends on it.

use super::super::lanes::Lanes;
use super::terms::{Literal, Term, Terms};
use crate::model::{ExprId, Exprs, Node};

/// The most operators that one estimate looks into, which bounds its cost on large or shared expressions.
const MAX_OPERATORS: usize = 128;

/// One estimate, for the states of a batch.
pub struct Distance<'l, 'a> {
    exprs: &'l Exprs,
    terms: &'l Terms,
    lanes: &'l mut Lanes<'a>,
    operators_left: usize,
}

impl<'l, 'a> Distance<'l, 'a> {
    /// Returns the estimate for each lane. That of a state condition is zero where the condition is true.
    pub fn of(goal: Literal, terms: &'l Terms, exprs: &'l Exprs, lanes: &'l mut Lanes<'a>) -> Vec<u32> {
        Distance { exprs, terms, lanes, operators_left: MAX_OPERATORS }.of_literal(goal)
    }

    fn of_literal(&mut self, literal: Literal) -> Vec<u32> {
        let truth = literal.is_positive;
        match self.terms.term(literal) {
            Term::Condition(condition) => self.of_condition(*condition, truth),
            _ if !self.may_descend() => self.of_condition(ExprId::TRUE, true),
            Term::All(parts) => combined(truth, parts.iter().map(|part| self.of_literal(part.being(truth)))),
            Term::Next(goal) | Term::Until { goal, .. } | Term::Forever(goal) => self.of_literal(goal.being(truth)),
        }
    }

    fn of_condition(&mut self, condition: ExprId, truth: bool) -> Vec<u32> {
        match *self.exprs.node(condition) {
            Node::Not(inner) => self.of_condition(inner, !truth),
            ref node @ (Node::And(ref parts) | Node::Or(ref parts)) if self.may_descend() => {
                let needs_all = truth == matches!(node, Node::And(_));
                combined(needs_all, parts.iter().map(|&part| self.of_condition(part, truth)))
            }
            Node::Le(a, b) if truth => self.between(a, b, |a, b| a.saturating_sub(b)),
            Node::Le(a, b) => self.between(a, b, |a, b| b.saturating_sub(a).saturating_add(1)),
            _ => {
                let mask = self.lanes.mask(condition);
                (0..self.lanes.all().count_ones()).map(|lane| u32::from((mask >> lane & 1 == 1) != truth)).collect()
            }
        }
    }

    /// Applies `gap` to two numbers in each lane, and takes a negative result as zero.
    fn between(&mut self, a: ExprId, b: ExprId, gap: impl Fn(i64, i64) -> i64) -> Vec<u32> {
        let left = self.lanes.values(a).to_vec();
        left.into_iter().zip(self.lanes.values(b)).map(|(a, &b)| gap(a, b).clamp(0, u32::MAX.into()) as u32).collect()
    }

    fn may_descend(&mut self) -> bool {
        self.operators_left = self.operators_left.saturating_sub(1);
        self.operators_left > 0
    }
}

/// Adds up the distances of parts that are all needed, and otherwise takes the least.
fn combined(needs_all: bool, parts: impl Iterator<Item = Vec<u32>>) -> Vec<u32> {
    let combine = if needs_all { u32::saturating_add } else { u32::min };
    let each_lane = |mut so_far: Vec<u32>, part: Vec<u32>| {
        so_far.iter_mut().zip(part).for_each(|(so_far, part)| *so_far = combine(*so_far, part));
        so_far
    };
    parts.reduce(each_lane).expect("a connective has parts")
}
