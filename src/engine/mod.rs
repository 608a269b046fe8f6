//! The engines: a model and claims in, answers out. They know no format, and nobody takes their traces on trust.

mod ctl;
pub mod explicit;
mod space;
mod temporal;

use num_bigint::BigUint;

use crate::budget::Stop;
use crate::model::{Answer, ExprId};

#[derive(Debug)]
pub struct Findings {
    /// None unless all were explored.
    pub states: Option<BigUint>,
    /// In the order of the claims, up to the first premise that fails.
    pub answers: Vec<Result<Answer, Stop>>,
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
