//! Whether one management protocol can stand in for another, and how (Bonchi, Brogi, Canciani, Soldani).
//!
//! `want` is the paper's N and `have` its S. A *move* is all the transitions of one operation from one state, and a
//! *step* is a move of `have`. States and operations are positions in their own protocol's lists.

mod adapter;
mod condensation;
mod conditions;
mod flexible;
mod grounds;
mod interface;
mod matrix;
mod mismatch;
mod moves;
mod pairing;
mod relation;
mod simulation;

pub use adapter::{
    Adapter, AdapterError, Cutoff, Mapping, Row, SEARCH_CLAUSES, Searched, WORD_LENGTH, best_adapter, identity_adapter,
    replay,
};
pub use conditions::Shortfall;
pub use flexible::f_simulation;
pub use grounds::{answers, falls};
pub use interface::{Difference, Gap, interface_gaps};
pub use matrix::{CELL_WORDS, Cell, Entry, Matrix, matrix};
pub use mismatch::{Mismatch, Obstacle, Unanswered, mismatch};
pub use pairing::Pairing;
pub use relation::{Answering, Relation};
pub use simulation::simulation;

/// Operations of `have`, in the order in which they run.
pub type Word = Vec<usize>;

/// Turns of a tight loop between two looks at the budget.
const POLL_INTERVAL: usize = 256;
