//! Temporal and modal formulas. They keep the syntax tree that was written, so that a counterexample can quote subformulas.

use std::sync::Arc;

use super::agents::Modality;
use super::expr::ExprId;
use super::value::Phrase;

/// A temporal formula or one of its subformulas, with its source text.
#[derive(Clone, Debug)]
pub struct Formula {
    /// The text that explanations quote.
    pub text: Arc<str>,
    /// The values of the bound variables and arguments that the text mentions, such as `p = 2`.
    pub bindings: Vec<Phrase>,
    /// The formula as a state predicate, if it has no temporal operator. The shape then serves only for explanations.
    pub state: Option<ExprId>,
    /// The top operator and its operands.
    pub shape: Shape,
}

/// The top operator of a [`Formula`]. An LTL operator is never the operand of a CTL operator.
#[derive(Clone, Debug)]
pub enum Shape {
    /// An atomic proposition, with phrases that show the values it reads.
    Atom(Vec<Phrase>),
    /// A negation.
    Not(Arc<Formula>),
    /// A conjunction.
    And(Vec<Arc<Formula>>),
    /// A disjunction.
    Or(Vec<Arc<Formula>>),
    /// An implication, with its antecedent first.
    Implies(Arc<Formula>, Arc<Formula>),
    /// An equivalence.
    Iff(Arc<Formula>, Arc<Formula>),
    /// A CTL operator with one operand, or two for until.
    Ctl(Ctl, Vec<Arc<Formula>>),
    /// An LTL operator with one operand, or two for until.
    Ltl(Ltl, Vec<Arc<Formula>>),
    /// A modal operator with one operand, or two for a strategy's until. Only a [`super::Goal::Modal`] has any.
    Modal(Modality, Vec<Arc<Formula>>),
}

/// The operators of computation tree logic. Their path quantifiers range over fair paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ctl {
    /// The operand holds in every successor.
    AX,
    /// On every path, the operand eventually holds.
    AF,
    /// On every path, the operand always holds.
    AG,
    /// On every path, the first operand holds until the second does, which it eventually must.
    AU,
    /// The operand holds in some successor.
    EX,
    /// On some path, the operand eventually holds.
    EF,
    /// On some path, the operand always holds.
    EG,
    /// On some path, the first operand holds until the second does, which it eventually must.
    EU,
}

impl Ctl {
    /// Returns whether the path quantifier is `E`.
    pub fn is_existential(self) -> bool {
        matches!(self, Ctl::EX | Ctl::EF | Ctl::EG | Ctl::EU)
    }
}

/// The operators of linear temporal logic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ltl {
    /// `X p`: the operand holds in the next state.
    Next,
    /// `F p`: the operand holds now or later.
    Eventually,
    /// `G p`: the operand holds from now on.
    Always,
    /// `p U q`: the first operand holds until the second does, which it eventually must.
    Until,
}

impl Formula {
    /// Creates a generated formula, which has no source text.
    pub fn unworded(state: Option<ExprId>, shape: Shape) -> Arc<Formula> {
        Arc::new(Formula { text: "".into(), bindings: Vec::new(), state, shape })
    }

    /// Creates the formula `true` or `false`.
    pub fn constant(value: bool) -> Arc<Formula> {
        Formula::unworded(Some(if value { ExprId::TRUE } else { ExprId::FALSE }), Shape::Atom(Vec::new()))
    }

    /// Returns whether the formula may be true only because unfair paths do not count, given that a fair path starts in
    /// every state. That takes a liveness operator: `AF`, `AU`, `F` or `U` in positive polarity, or `EG` or `G` in
    /// negative.
    pub fn may_rest_on_fairness(&self) -> bool {
        // Both sides of `<->` are visited under both signs, so without this set nested ones take exponential time.
        let mut seen = hashbrown::HashSet::new();
        let mut pending = vec![(self, true)];
        while let Some((formula, is_positive)) = pending.pop() {
            if formula.state.is_some() || !seen.insert((std::ptr::from_ref(formula), is_positive)) {
                continue;
            }
            match &formula.shape {
                Shape::Ctl(Ctl::AF | Ctl::AU, _) | Shape::Ltl(Ltl::Eventually | Ltl::Until, _) if is_positive => {
                    return true;
                }
                Shape::Ctl(Ctl::EG, _) | Shape::Ltl(Ltl::Always, _) if !is_positive => return true,
                Shape::Not(inner) => pending.push((inner, !is_positive)),
                Shape::Implies(left, right) => pending.extend([(&**left, !is_positive), (&**right, is_positive)]),
                Shape::Iff(left, right) => {
                    pending.extend([left, right].into_iter().flat_map(|side| [(&**side, true), (&**side, false)]))
                }
                _ => pending.extend(formula.parts().into_iter().map(|part| (&**part, is_positive))),
            }
        }
        false
    }

    /// Returns whether one of the formula's CTL operators speaks of a path that stays in a set forever. If none does,
    /// and a fair path starts in every state, then fairness makes no difference to it.
    pub fn has_infinite_path(&self) -> bool {
        let mut seen = hashbrown::HashSet::new();
        let mut pending = vec![self];
        while let Some(formula) = pending.pop() {
            match formula.shape {
                _ if !seen.insert(std::ptr::from_ref(formula)) => {}
                Shape::Ctl(Ctl::EG | Ctl::AF | Ctl::AU, _) => return true,
                _ => pending.extend(formula.parts().into_iter().map(|part| &**part)),
            }
        }
        false
    }

    /// Returns formulas whose conjunction is this one, by splitting its outermost conjunctions of temporal formulas.
    pub fn conjuncts(&self) -> Vec<&Formula> {
        match &self.shape {
            Shape::And(parts) if self.state.is_none() => {
                parts.iter().flat_map(|part| crate::stack::grow(|| part.conjuncts())).collect()
            }
            _ => vec![self],
        }
    }

    /// Returns the state predicates at the formula's leaves.
    pub fn conditions(&self) -> Vec<ExprId> {
        let mut pending = vec![self];
        let mut conditions = Vec::new();
        while let Some(formula) = pending.pop() {
            match formula.state {
                Some(condition) => conditions.push(condition),
                None => pending.extend(formula.parts().into_iter().map(|part| &**part)),
            }
        }
        conditions
    }

    /// Returns whether this is a path formula: one with an LTL operator that is under no modal operator.
    pub fn is_of_a_path(&self) -> bool {
        match self.shape {
            _ if self.state.is_some() => false,
            Shape::Ltl(..) => true,
            Shape::Ctl(..) | Shape::Modal(..) => false,
            _ => self.parts().into_iter().any(|part| crate::stack::grow(|| part.is_of_a_path())),
        }
    }

    /// Returns the largest parts of a path formula that are true or false of a state, and are no state predicates. They
    /// have to be labelled before it can be evaluated.
    pub fn state_subformulas(self: &Arc<Self>) -> Vec<&Arc<Formula>> {
        match self.state {
            Some(_) => Vec::new(),
            None if !self.is_of_a_path() => vec![self],
            None => self.parts().into_iter().flat_map(|part| crate::stack::grow(|| part.state_subformulas())).collect(),
        }
    }

    /// Returns the subformulas that start with a modal operator, and are under no other.
    pub fn modal_subformulas(self: &Arc<Self>) -> Vec<&Arc<Formula>> {
        match self.shape {
            _ if self.state.is_some() => Vec::new(),
            Shape::Modal(..) => vec![self],
            _ => self.parts().into_iter().flat_map(|part| crate::stack::grow(|| part.modal_subformulas())).collect(),
        }
    }

    /// Returns the immediate subformulas.
    pub fn parts(&self) -> Vec<&Arc<Formula>> {
        match &self.shape {
            Shape::Atom(_) => Vec::new(),
            Shape::Not(inner) => vec![inner],
            Shape::Implies(left, right) | Shape::Iff(left, right) => vec![left, right],
            Shape::And(parts)
            | Shape::Or(parts)
            | Shape::Ctl(_, parts)
            | Shape::Ltl(_, parts)
            | Shape::Modal(_, parts) => parts.iter().collect(),
        }
    }
}
