//! LTL formulas with every negation pushed into the conditions on states. Equal terms are one.

use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::IndexSet;

use crate::model::{ExprId, Formula, Ltl, Shape};

pub type TermId = usize;
pub const FALSE: TermId = 0;
pub const TRUE: TermId = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Literal {
    pub condition: ExprId,
    pub truth: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Term {
    Literal(Literal),
    And(Vec<TermId>),
    Or(Vec<TermId>),
    Next(TermId),
    Until(TermId, TermId),
    /// The second holds up to and including the first place where the first does, or forever.
    Release(TermId, TermId),
}

pub struct Terms {
    terms: IndexSet<Term>,
    known: HashMap<(*const Formula, bool), TermId>,
}

impl Default for Terms {
    fn default() -> Self {
        Terms { terms: [Term::Or(Vec::new()), Term::And(Vec::new())].into(), known: HashMap::new() }
    }
}

impl Terms {
    pub fn get(&self, id: TermId) -> &Term {
        &self.terms[id]
    }

    fn add(&mut self, term: Term) -> TermId {
        match term {
            Term::Next(last @ (FALSE | TRUE)) => last,
            Term::Until(_, last @ (FALSE | TRUE)) | Term::Release(_, last @ (FALSE | TRUE)) => last,
            term => self.terms.insert_full(term).0,
        }
    }

    pub fn conjuncts(&self, id: TermId) -> Vec<TermId> {
        if let Term::And(parts) = self.get(id) { parts.clone() } else { vec![id] }
    }

    pub fn disjuncts(&self, id: TermId) -> Vec<TermId> {
        if let Term::Or(parts) = self.get(id) { parts.clone() } else { vec![id] }
    }

    /// The `p` of `always eventually p`.
    pub fn recurring_literal(&self, id: TermId) -> Option<Literal> {
        let &Term::Release(FALSE, inner) = self.get(id) else { return None };
        let &Term::Until(TRUE, inner) = self.get(inner) else { return None };
        if let Term::Literal(literal) = self.get(inner) { Some(*literal) } else { None }
    }

    fn junction(&mut self, is_and: bool, parts: Vec<TermId>) -> TermId {
        let flat = parts.into_iter().flat_map(|part| if is_and { self.conjuncts(part) } else { self.disjuncts(part) });
        let parts = Vec::from_iter(flat.collect::<IndexSet<_>>());
        let decisive = if is_and { FALSE } else { TRUE };
        match parts[..] {
            _ if parts.contains(&decisive) => decisive,
            [only] => only,
            _ => self.add(if is_and { Term::And(parts) } else { Term::Or(parts) }),
        }
    }

    /// The term for the formula's having this truth value.
    pub fn of(&mut self, formula: &Formula, truth: bool) -> TermId {
        let key = (std::ptr::from_ref(formula), truth);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let term = crate::stack::grow(|| self.translate(formula, truth));
        self.known.insert(key, term);
        term
    }

    fn joined<'f>(&mut self, is_and: bool, parts: impl IntoIterator<Item = (&'f Arc<Formula>, bool)>) -> TermId {
        let parts = parts.into_iter().map(|(part, truth)| self.of(part, truth)).collect();
        self.junction(is_and, parts)
    }

    fn translate(&mut self, formula: &Formula, truth: bool) -> TermId {
        match (formula.state, &formula.shape) {
            (Some(constant @ (ExprId::FALSE | ExprId::TRUE)), _) => TermId::from((constant == ExprId::TRUE) == truth),
            (Some(condition), _) => self.add(Term::Literal(Literal { condition, truth })),
            (_, Shape::Not(inner)) => self.of(inner, !truth),
            (_, Shape::And(parts)) => self.joined(truth, parts.iter().map(|part| (part, truth))),
            (_, Shape::Or(parts)) => self.joined(!truth, parts.iter().map(|part| (part, truth))),
            (_, Shape::Implies(left, right)) => self.joined(!truth, [(left, !truth), (right, truth)]),
            (_, Shape::Iff(left, right)) => {
                let ways = [true, false].map(|side| self.joined(true, [(left, side), (right, side == truth)]));
                self.junction(false, ways.into())
            }
            (_, Shape::Ltl(operator, operands)) => {
                let (first, last) = (self.of(&operands[0], truth), self.of(&operands[operands.len() - 1], truth));
                match (operator, truth) {
                    (Ltl::Next, _) => self.add(Term::Next(last)),
                    (Ltl::Until, true) => self.add(Term::Until(first, last)),
                    (Ltl::Until, false) => self.add(Term::Release(first, last)),
                    (Ltl::Eventually, true) | (Ltl::Always, false) => self.add(Term::Until(TRUE, last)),
                    (Ltl::Always, true) | (Ltl::Eventually, false) => {
                        let parts = self.conjuncts(last).into_iter().map(|part| self.add(Term::Release(FALSE, part)));
                        let parts = parts.collect();
                        self.junction(true, parts)
                    }
                }
            }
            (_, Shape::Atom(_) | Shape::Ctl(..)) => {
                unreachable!("an atom has a state condition, and logics do not mix")
            }
        }
    }
}
