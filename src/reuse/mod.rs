//! TOSCA-MART (Soldani, Binz, Breitenbücher, Leymann, Brogi): the fragments of a repository's applications that can
//! stand in for a node type.

pub mod adapters;
mod behaviour;
mod bound;
mod covers;
mod election;
mod implementation;
mod shapes;
mod stock;
mod wanted;

pub use election::{Elected, Election, Findings, Miss, elect, search};
pub use implementation::{Implementation, ImplementationError, OutputFile, implement, unfit};
pub use stock::{Fragment, Lack};
pub use wanted::Wanted;

use crate::budget::Budget;
pub use crate::catalog::features::Operator;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rating {
    /// 1 / the components that offer the features.
    #[default]
    Fewest,
    /// That, plus the share of all candidates that are its duplicates.
    Frequency,
    /// 1 / the components once it is closed.
    Closure,
}

pub struct Request<'a> {
    pub wanted: &'a Wanted,
    pub operator: Operator,
    pub rating: Rating,
    /// The paper's Θ.
    pub top: usize,
    pub budget: Budget,
}
