//! The model-checking engines, which take a model and its claims and return an answer for each claim.
//!
//! They know nothing of input formats, and they are not trusted: every trace that they return is replayed before it is
//! shown.

pub mod auto;
mod bits;
mod board;
pub mod bounded;
pub mod cone;
mod coroutine;
mod ctl;
mod definitions;
pub mod explicit;
mod leaves;
mod ltl;
mod meter;
mod pages;
mod portfolio;
pub mod random;
pub mod reachable;
pub mod sat;
mod space;
pub mod symbolic;
mod symmetry;
mod temporal;

use num_bigint::BigUint;

pub use self::portfolio::Observer;
use crate::budget::Stop;
use crate::model::{Answer, ExprId, Formula};

/// The reason that a claim is left undecided when the model can reach a fault.
const AFTER_FAULT: Stop = Stop::Beyond("the search ended at a fault");

/// The reason to leave a model alone whose initial command is at fault. The explicit and the symbolic engine say how.
const CANNOT_START: Stop = Stop::Beyond("the system cannot start");

/// The reason that an engine has no answer for a claim that another one decided first.
const DECIDED_ELSEWHERE: Stop = Stop::Beyond("another engine decided it");

/// The technique that produced some [`Findings`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Explicit-state search, which stores every reachable state.
    Explicit,
    /// Symbolic model checking with decision diagrams.
    Symbolic,
    /// Induction, IC3 or bounded model checking, with a SAT solver.
    Sat,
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
            Method::Sat => "sat",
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
    lemmas: board::Lemmas,
}

impl Findings {
    /// Returns findings that have these answers, and no effort.
    pub fn new(method: Method, states: Option<BigUint>, answers: Vec<Result<Answer, Stop>>) -> Self {
        Findings { effort: Effort::default(), method, states, answers, lemmas: Default::default() }
    }

    /// Returns the findings of an engine that was stopped before it decided any claim.
    fn stopped(method: Method, claims: usize, stop: &Stop) -> Self {
        Findings::new(method, None, vec![Err(stop.clone()); claims])
    }

    /// Returns the findings of an engine that has not started.
    fn waiting(method: Method, claims: usize) -> Self {
        Findings::stopped(method, claims, &Stop::Paused)
    }

    /// Gives each claim that the engine was not through with the reason why it never will be.
    fn give_up(&mut self, reason: &Stop) {
        give_up(&mut self.answers, reason);
    }
}

/// Replaces each [`Stop::Paused`] among some answers by the reason why there never will be one.
fn give_up(answers: &mut [Result<Answer, Stop>], reason: &Stop) {
    let waiting = answers.iter_mut().filter(|answer| matches!(answer, Err(Stop::Paused)));
    waiting.for_each(|answer| *answer = Err(reason.clone()));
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
    /// The work that the engine counted: about one unit for each move in the explicit search, and for each operation on
    /// a diagram's node in the symbolic one. The SAT engine counts visits to clauses. Random runs and arguments from a
    /// graph count none.
    pub work: u64,
    /// How many states a breadth-first search stored.
    pub stored: usize,
    /// How many steps from an initial state the breadth-first search got. The other engines have no such levels.
    pub depth: Option<usize>,
}

/// The identity of a formula, as a key. Unlike a pointer it can go to another thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Address(usize);

impl Address {
    fn of(formula: &Formula) -> Self {
        Address(std::ptr::from_ref(formula).addr())
    }
}
