//! Formulas in the shape in which they were written, so that evidence can speak of their parts.

use std::sync::Arc;

use super::expr::ExprId;
use super::value::Phrase;

#[derive(Clone, Debug)]
pub struct Formula {
    pub text: Arc<str>,
    /// The elements and arguments that the text speaks of here, as `p = 2`.
    pub bindings: Vec<Phrase>,
    /// The whole meaning, where there is no temporal operator inside; the shape then only explains.
    pub state: Option<ExprId>,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    /// With the values that it reads.
    Atom(Vec<Phrase>),
    Not(Arc<Formula>),
    And(Vec<Arc<Formula>>),
    Or(Vec<Arc<Formula>>),
    Implies(Arc<Formula>, Arc<Formula>),
    Iff(Arc<Formula>, Arc<Formula>),
    /// One operand, or two for the kinds of until.
    Ctl(Ctl, Vec<Arc<Formula>>),
    Ltl(Ltl, Vec<Arc<Formula>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ctl {
    AX,
    AF,
    AG,
    AU,
    EX,
    EF,
    EG,
    EU,
}

impl Ctl {
    pub fn is_existential(self) -> bool {
        matches!(self, Ctl::EX | Ctl::EF | Ctl::EG | Ctl::EU)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ltl {
    Next,
    Eventually,
    Always,
    Until,
}

impl Formula {
    /// A formula that nobody wrote, and so has no text.
    pub fn unworded(state: Option<ExprId>, shape: Shape) -> Arc<Formula> {
        Arc::new(Formula { text: "".into(), bindings: Vec::new(), state, shape })
    }

    pub fn parts(&self) -> Vec<&Arc<Formula>> {
        match &self.shape {
            Shape::Atom(_) => Vec::new(),
            Shape::Not(inner) => vec![inner],
            Shape::Implies(left, right) | Shape::Iff(left, right) => vec![left, right],
            Shape::And(parts) | Shape::Or(parts) | Shape::Ctl(_, parts) | Shape::Ltl(_, parts) => {
                parts.iter().collect()
            }
        }
    }
}
