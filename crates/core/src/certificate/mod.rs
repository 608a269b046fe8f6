//! Proof certificates as plain data, and their JSON form, which `docs/proofs.md` describes.
//!
//! The checker believes nothing that a certificate says until it has confirmed it. Variables, states and steps are
//! named as in the spec, so that a proof outlives changes of layout.

mod clauses;
mod diagram;
mod layout;
mod names;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use self::clauses::{Atom, Invariant, Lemma};
pub use self::diagram::{Edge, Node};
pub use self::names::{step_names, variable_names};

/// The version of the file format, which is the only one that is read or written.
const FORMAT: u64 = 1;

/// A verdict on one claim, with the evidence that lets the checker confirm it without exploring states.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Certificate {
    /// The verdict: whether the claim holds.
    pub holds: bool,
    /// The evidence for the verdict.
    pub argument: Argument,
    /// A trace that illustrates a failure which is proved by sets. It is replayed, but the proof does not rest on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub example: Option<Trace>,
}

/// The evidence in a certificate. Which kinds are accepted depends on the claim and on the verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    /// A counterexample, or a witness of reachability.
    Trace(Trace),
    /// Inductive invariants and ranking functions, one entry for each part of the claim. Only LTL can have two parts.
    Sets(Vec<Sets>),
    /// The same, with a part for each conjunct of an LTL formula. A tableau is exponential in its formula.
    Conjuncts(Vec<Sets>),
    /// The reachable states of a model with no cycle, which the checker takes one by one. It has no witnesses.
    Listing(Sets),
    /// Clauses that are an inductive invariant together with a safety claim.
    Induction(Invariant),
    /// A simulation relation that contains the pair of initial states, which proves a match.
    Relation(Vec<Pair>),
    /// Pairs of states that are in no simulation, each because of those before it, which refutes a match.
    Falls(Vec<Fall>),
    /// No fault can arise in the topology, as its structure alone shows.
    Faultless,
    /// For each node, a set of states that it never leaves. It refutes a claim if some node's set has no goal state.
    Confinement(IndexMap<String, Vec<String>>),
    /// The nodes with providers before their users, each with a strategy to bring it up and down.
    Ascent(Vec<Climb>),
    /// For each of a plan's calls, the state in which it leaves its node.
    Schedule(Vec<String>),
    /// A topological order for each wait-for graph of services.
    Orders(Vec<Vec<String>>),
    /// A cycle of services: each waits for the next, and the last for the first.
    Cycle(Vec<String>),
    /// The problems that the reader of a TOSCA or Compose file found in it.
    Findings(Vec<String>),
}

/// A finite path or a lasso, with variables and steps given by name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    /// The initial state. A variable that is left out has its lowest value.
    pub start: IndexMap<String, i64>,
    /// The transitions, in order.
    pub steps: Vec<Move>,
    /// For a lasso, the index of the first step that repeats forever.
    #[serde(rename = "loop")]
    pub loop_start: Option<usize>,
}

/// One transition of a [`Trace`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// The name of the step that is taken, as [`step_names`] gives it.
    pub step: String,
    /// The new values of the variables that change.
    pub changes: IndexMap<String, i64>,
}

/// A symbolic proof: sets of states and ranking functions, as decision diagrams that share one table of nodes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sets {
    /// The variable order: the variable of each digit, from the root down. A variable's most significant digit is
    /// first.
    pub digits: Vec<String>,
    /// The set of states to which every other diagram of the proof is restricted.
    pub states: Edge,
    /// The witnesses, in the order in which the checker asks for them.
    pub witnesses: Vec<Witness<Edge>>,
    /// The table of nodes, with children before their parents.
    pub nodes: Vec<Node>,
}

/// One piece of a symbolic proof that the checker could not work out without a search.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Witness<Diagram> {
    /// A set of states, such as an inductive invariant.
    Set(Diagram),
    /// A ranking function, which bounds the distance to a goal.
    Rank(Diagram),
    /// An order on one digit's values that no move goes up in, so a move that goes down in it is on no cycle.
    Order {
        /// The digit's index in [`Sets::digits`].
        digit: usize,
        /// The rank of each of the digit's values.
        ranks: Vec<u8>,
    },
    /// A split of the states that no cycle crosses, such that no cycle outside `kept` meets the given constraint.
    Cut {
        /// The fairness constraint: 0 is that some step is taken, and the claim's own constraints count from 1.
        duty: usize,
        /// The side of the split that the cut leaves whole.
        kept: Diagram,
    },
}

impl<A> Witness<A> {
    /// Converts the witness's diagram, if it has one, to another representation.
    pub fn map<B, E>(&self, convert: impl FnOnce(&A) -> Result<B, E>) -> Result<Witness<B>, E> {
        Ok(match self {
            Witness::Set(set) => Witness::Set(convert(set)?),
            Witness::Rank(rank) => Witness::Rank(convert(rank)?),
            Witness::Order { digit, ranks } => Witness::Order { digit: *digit, ranks: ranks.clone() },
            Witness::Cut { duty, kept } => Witness::Cut { duty: *duty, kept: convert(kept)? },
        })
    }
}

/// One pair of a simulation relation, with the answers that keep the simulation going.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pair {
    /// The state of the wanted protocol.
    pub want: String,
    /// The state of the offered protocol that simulates it.
    pub have: String,
    /// For each operation of the wanted state, the sequence of offered operations that answers it.
    pub words: IndexMap<String, Vec<String>>,
}

/// One step in refuting a simulation: none of these offered states can answer an operation of the wanted state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fall {
    /// The state of the wanted protocol.
    pub want: String,
    /// The wanted operation that has no answer.
    pub operation: String,
    /// The states of the offered protocol that cannot answer it.
    pub have: Vec<String>,
}

/// The strategy for one node of a topology.
///
/// `up` and `down` map states to operations. Each operation leads to a target state, or to a state that is listed
/// earlier, so following them terminates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Climb {
    /// The name of the node.
    pub node: String,
    /// A set of states that the node never leaves.
    pub states: Vec<String>,
    /// The operations that lead to a state which offers all that the node's users need.
    pub up: IndexMap<String, String>,
    /// The operations that lead back to the initial state.
    pub down: IndexMap<String, String>,
}

#[derive(Serialize)]
struct File<T> {
    format: u64,
    #[serde(flatten)]
    content: T,
}

impl Certificate {
    /// Serialises the certificate, with its format version, as the text of a proof file.
    pub fn to_json(&self) -> String {
        layout::text(&File { format: FORMAT, content: self })
    }

    /// Parses a proof file. The error says what is wrong with the text, and where.
    pub fn from_json(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            format: u64,
        }
        match serde_json::from_str(text).map_err(|error| error.to_string())? {
            Version { format: FORMAT } => serde_json::from_str(text).map_err(|error| error.to_string()),
            Version { format } => Err(format!("it has format {format}, and this downbeat reads format {FORMAT}")),
        }
    }
}
