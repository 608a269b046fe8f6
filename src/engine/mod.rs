//! The model-checking engines, which take a model and its claims and return an answer for each claim.
//!
//! They know nothing of input formats, and they are not trusted: every trace that they return is replayed before it is
//! shown.

pub mod auto;
mod board;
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

/// The reason that a claim is left undecided when the model can reach a fault.
const AFTER_FAULT: Stop = Stop::Beyond("the search ended at a fault");

/// The reason that the symbolic engine has no answer for a claim that a local search decided first.
const DECIDED_LOCALLY: Stop = Stop::Beyond("a local search decided it");

/// The technique that produced some [`Findings`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Explicit-state search, which stores every reachable state.
    Explicit,
    /// Symbolic model checking with decision diagrams.
    Symbolic,
    /// Random simulation, which can find a trace but cannot show that there is none.
    Random,
    /// An argument from the structure of the model's source, for which no engine ran.
    Graph,
}

impl Method {
    /// Returns the name that reports use for the method.
    pub const fn name(self) -> &'static str {
        match self {
            Method::Explicit => "explicit",
            Method::Symbolic => "symbolic",
            Method::Random => "random",
            Method::Graph => "graph",
        }
    }
}

/// What one engine found out about a model and its claims.
#[derive(Debug)]
pub struct Findings {
    /// What the search cost, and how far it got.
    pub effort: Effort,
    /// The technique that was used.
    pub method: Method,
    /// The number of reachable states, or `None` unless all of them were explored.
    pub states: Option<BigUint>,
    /// Each claim's answer, or the reason that it has none. They are in the order of the claims, and end at the first
    /// premise that fails.
    pub answers: Vec<Result<Answer, Stop>>,
}

impl Findings {
    /// Returns the findings of an engine that was stopped before it decided any claim.
    fn stopped(method: Method, claims: usize, stop: &Stop) -> Self {
        Findings { effort: Effort::default(), method, states: None, answers: vec![Err(stop.clone()); claims] }
    }

    /// Returns whether one of the engines found each claim decided or undecidable, so that no other could add anything.
    fn are_complete(all: &[Findings]) -> bool {
        // The answers end early where a premise fails, and the claims after it then need none.
        let claims = all.iter().map(|findings| findings.answers.len()).min().unwrap_or(0);
        (0..claims).all(|claim| all.iter().any(|it| matches!(it.answers[claim], Ok(_) | Err(Stop::Undecidable(_)))))
    }
}

/// An error in a model's initial command, which leaves nothing to check.
#[derive(Debug, PartialEq, Eq)]
pub enum BadStart {
    /// No state satisfies the initial command.
    NoState,
    /// A branch of the initial command is a fault.
    Fault {
        /// The values that the faulty branch chose for the command's inputs.
        inputs: Vec<i64>,
        /// The forbidden condition that is true on that branch.
        condition: ExprId,
    },
}

/// What an engine's search cost, and how far it got. Both are the same on every run, unless a limit cuts in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effort {
    /// The work that the engine counted: about one unit for each move in the explicit search, and for each operation on a
    /// diagram's node in the symbolic one. Random runs and arguments from a graph count none.
    pub work: u64,
    /// How many steps from an initial state the breadth-first search got. The other engines have no such levels.
    pub depth: Option<usize>,
}
