//! The engines: a model and claims in, answers out. They know no format, and nobody takes their traces on trust.

pub mod auto;
mod ctl;
pub mod explicit;
mod ltl;
mod pages;
pub mod random;
mod space;
pub mod symbolic;
mod temporal;

use num_bigint::BigUint;

use crate::budget::Stop;
use crate::model::{Answer, ExprId};

const AFTER_FAULT: Stop = Stop::Beyond("the search ended at a fault");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Explicit,
    Symbolic,
    Random,
    /// No engine: an argument from the shape of what the model was made of.
    Graph,
}

impl Method {
    pub const fn name(self) -> &'static str {
        match self {
            Method::Explicit => "explicit",
            Method::Symbolic => "symbolic",
            Method::Random => "random",
            Method::Graph => "graph",
        }
    }
}

#[derive(Debug)]
pub struct Findings {
    pub method: Method,
    /// None unless all were explored.
    pub states: Option<BigUint>,
    /// In the order of the claims, up to the first premise that fails.
    pub answers: Vec<Result<Answer, Stop>>,
}

impl Findings {
    fn stopped(method: Method, claims: usize, stop: &Stop) -> Self {
        Findings { method, states: None, answers: vec![Err(stop.clone()); claims] }
    }

    /// No other engine could add to it.
    fn is_complete(&self) -> bool {
        self.answers.iter().all(|answer| matches!(answer, Ok(_) | Err(Stop::Undecidable(_))))
    }
}

/// Why a model cannot start.
#[derive(Debug, PartialEq, Eq)]
pub enum BadStart {
    NoState,
    /// A branch of the initial command is a fault.
    Fault {
        inputs: Vec<i64>,
        condition: ExprId,
    },
}
