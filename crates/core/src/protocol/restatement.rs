//! What a file's inspections claim, restated as conditions on its topology, so that a spec can claim the same.

use crate::model::Severity;
use crate::source::Span;

/// The claims that stand for a file's inspections in a spec, as far as a spec can express them.
#[derive(Clone, Debug, Default)]
pub struct Restatement {
    /// The facts about the file that the claims read.
    pub flags: Vec<Flag>,
    /// The claims, in the order of the inspections.
    pub claims: Vec<RestatedClaim>,
}

/// A fact about a file that its topology does not show. A spec has a constant for it.
#[derive(Clone, Debug)]
pub struct Flag {
    /// The name of the constant.
    pub name: String,
    /// Whether the fact is true.
    pub value: bool,
    /// The line that decides it.
    pub span: Span,
}

/// One inspection, as a condition on the states of a topology.
#[derive(Clone, Debug)]
pub struct RestatedClaim {
    /// The name of the inspection.
    pub name: &'static str,
    /// How much a failure matters.
    pub severity: Severity,
    /// Whether the condition has to be true in every reachable state, and not only in some.
    pub is_invariant: bool,
    /// The condition in conjunctive normal form: each clause needs a literal that is true.
    pub clauses: Vec<Vec<Literal>>,
}

/// An atom or its negation.
#[derive(Clone, Copy, Debug)]
pub struct Literal {
    /// What is tested.
    pub atom: Atom,
    /// Whether the literal is true where the atom is false.
    pub is_negated: bool,
}

/// A test of one node, which is given by its index in the topology, or of one flag.
#[derive(Clone, Copy, Debug)]
pub enum Atom {
    /// The node is in a goal state.
    Up(usize),
    /// The node is in one state.
    InState {
        /// The index of the node.
        node: usize,
        /// The index of the state in the node's protocol.
        state: usize,
    },
    /// The flag with this index in [`Restatement::flags`] is true.
    Flag(usize),
}
