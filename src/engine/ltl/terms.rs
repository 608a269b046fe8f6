//! LTL formulas in negation normal form. They are hash-consed, so equal terms have equal ids.

use std::ops::Index;
use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::IndexSet;

use crate::engine::Address;
use crate::model::{ExprId, Formula, Ltl, Shape};

/// The index of a term in [`Terms`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TermId(usize);

/// The empty disjunction.
pub const FALSE: TermId = TermId(0);
/// The empty conjunction.
pub const TRUE: TermId = TermId(1);

/// Something that is true or false of a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Proposition {
    Condition(ExprId),
    /// A state subformula of CTL*, which has been labelled.
    Subformula(Address),
}

/// A proposition, or its negation if `truth` is false.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Literal {
    pub(super) proposition: Proposition,
    pub truth: bool,
}

/// A formula in negation normal form.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Term {
    Literal(Literal),
    And(Vec<TermId>),
    Or(Vec<TermId>),
    Next(TermId),
    Until(TermId, TermId),
    /// The dual of `Until`: the second term holds up to and including the first position where the first does, or
    /// forever.
    Release(TermId, TermId),
}

/// The arena that holds each term once.
pub struct Terms {
    terms: IndexSet<Term>,
    /// The translation of each subformula, for each polarity.
    known: HashMap<(*const Formula, bool), TermId>,
}

impl Default for Terms {
    fn default() -> Self {
        Terms { terms: [Term::Or(Vec::new()), Term::And(Vec::new())].into(), known: HashMap::new() }
    }
}

impl Index<TermId> for Terms {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.terms[id.0]
    }
}

impl Terms {
    /// Interns a term. A temporal operator whose last operand is constant is that constant.
    fn add(&mut self, term: Term) -> TermId {
        match term {
            Term::Next(last @ (FALSE | TRUE)) => last,
            Term::Until(_, last @ (FALSE | TRUE)) | Term::Release(_, last @ (FALSE | TRUE)) => last,
            term => TermId(self.terms.insert_full(term).0),
        }
    }

    /// Makes a state subformula a proposition, so that no translation looks inside it.
    pub fn take_as_proposition(&mut self, formula: &Formula) {
        for truth in [false, true] {
            let literal = Literal { proposition: Proposition::Subformula(Address::of(formula)), truth };
            let term = self.add(Term::Literal(literal));
            self.known.insert((std::ptr::from_ref(formula), truth), term);
        }
    }

    /// Returns the operands of a conjunction, or else the term itself.
    pub fn conjuncts(&self, id: TermId) -> Vec<TermId> {
        if let Term::And(parts) = &self[id] { parts.clone() } else { vec![id] }
    }

    /// Returns the operands of a disjunction, or else the term itself.
    pub fn disjuncts(&self, id: TermId) -> Vec<TermId> {
        if let Term::Or(parts) = &self[id] { parts.clone() } else { vec![id] }
    }

    /// Returns `p` if the term is `always eventually p` for a literal `p`.
    pub fn recurring_literal(&self, id: TermId) -> Option<Literal> {
        let Term::Release(FALSE, inner) = self[id] else { return None };
        let Term::Until(TRUE, inner) = self[inner] else { return None };
        if let Term::Literal(literal) = self[inner] { Some(literal) } else { None }
    }

    /// Builds a conjunction or a disjunction, flattened and without duplicates.
    fn junction(&mut self, is_and: bool, parts: Vec<TermId>) -> TermId {
        let flat = parts.into_iter().flat_map(|part| if is_and { self.conjuncts(part) } else { self.disjuncts(part) });
        let parts = Vec::from_iter(flat.collect::<IndexSet<_>>());
        let absorbing = if is_and { FALSE } else { TRUE };
        match parts[..] {
            _ if parts.contains(&absorbing) => absorbing,
            [only] => only,
            _ => self.add(if is_and { Term::And(parts) } else { Term::Or(parts) }),
        }
    }

    /// Translates the formula, or its negation if `truth` is false, to negation normal form.
    pub fn of(&mut self, formula: &Formula, truth: bool) -> TermId {
        let key = (std::ptr::from_ref(formula), truth);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let term = crate::stack::grow(|| self.translate(formula, truth));
        self.known.insert(key, term);
        term
    }

    /// Translates each part with its polarity, and builds their conjunction or disjunction.
    fn joined<'f>(&mut self, is_and: bool, parts: impl IntoIterator<Item = (&'f Arc<Formula>, bool)>) -> TermId {
        let parts = parts.into_iter().map(|(part, truth)| self.of(part, truth)).collect();
        self.junction(is_and, parts)
    }

    fn translate(&mut self, formula: &Formula, truth: bool) -> TermId {
        match (formula.state, &formula.shape) {
            (Some(constant @ (ExprId::FALSE | ExprId::TRUE)), _) => {
                if (constant == ExprId::TRUE) == truth {
                    TRUE
                } else {
                    FALSE
                }
            }
            (Some(condition), _) => {
                self.add(Term::Literal(Literal { proposition: Proposition::Condition(condition), truth }))
            }
            (_, Shape::Not(inner)) => self.of(inner, !truth),
            (_, Shape::And(parts)) => self.joined(truth, parts.iter().map(|part| (part, truth))),
            (_, Shape::Or(parts)) => self.joined(!truth, parts.iter().map(|part| (part, truth))),
            (_, Shape::Implies(left, right)) => self.joined(!truth, [(left, !truth), (right, truth)]),
            (_, Shape::Iff(left, right)) => {
                let cases = [true, false].map(|side| self.joined(true, [(left, side), (right, side == truth)]));
                self.junction(false, cases.into())
            }
            (_, Shape::Ltl(operator, operands)) => {
                let first = self.of(&operands[0], truth);
                let last = self.of(&operands[operands.len() - 1], truth);
                match (operator, truth) {
                    (Ltl::Next, _) => self.add(Term::Next(last)),
                    (Ltl::Until, true) => self.add(Term::Until(first, last)),
                    (Ltl::Until, false) => self.add(Term::Release(first, last)),
                    (Ltl::Eventually, true) | (Ltl::Always, false) => self.add(Term::Until(TRUE, last)),
                    (Ltl::Always, true) | (Ltl::Eventually, false) => {
                        // `always` distributes over `and`, which exposes conjuncts `always eventually p`.
                        let parts = self.conjuncts(last).into_iter().map(|part| self.add(Term::Release(FALSE, part)));
                        let parts = parts.collect();
                        self.junction(true, parts)
                    }
                }
            }
            (_, Shape::Atom(_) | Shape::Ctl(..) | Shape::Modal(..)) => {
                unreachable!("an atom has a state condition, and state subformulas are propositions")
            }
        }
    }
}
