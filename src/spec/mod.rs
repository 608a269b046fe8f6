//! What every front end is given, and what it gives back, whatever format it reads.

pub mod limits;
mod settings;
mod story;
mod unit;

use std::sync::Arc;

pub(crate) use settings::AddedFormula;
pub use settings::{DockerRuntime, Settings};
pub use story::{Decider, Inquiry, Narrator, Story};
pub(crate) use story::{Draft, Remedy};
pub use unit::{Deferred, Unit};

use crate::model::{ExprId, Model, Readout};
use crate::policy::Orchestrator;
use crate::protocol::{Deployment, MatchClaim, Protocol};
use crate::source::Span;

/// The declarations and claims of one input, in any format, ready to be checked.
#[derive(Debug, Default)]
pub struct Spec {
    /// The management protocols, including imported ones.
    pub protocols: Vec<Arc<Protocol>>,
    /// The claims about whether one protocol can stand in for another.
    pub matches: Vec<MatchClaim>,
    /// The topologies, each with its claims.
    pub deployments: Vec<Deployment>,
    /// The `orchestrator` blocks. The closed-loop system of each is also among the [`models`](Self::models).
    pub orchestrators: Vec<Declared>,
    /// The transition systems, each with its claims.
    pub models: Vec<Model>,
    /// The source of the systems that were built from a file in another format. For Kubernetes manifests it is
    /// filled only if [`Settings::wants_built_source`] is set.
    pub built_source: String,
    /// What each name in the text refers to. It is filled only if [`Settings::wants_mentions`] is set.
    pub mentions: Vec<Mention>,
    /// The lowered expression of [`Settings::question`], with the model that its expression ids refer to.
    pub term: Option<(Term, Model)>,
}

/// An expression that a user typed into the simulator, lowered in the scope of a system.
#[derive(Debug)]
pub struct Term {
    /// How to compute and decode the value.
    pub value: Readout,
    /// The condition under which the value is undefined, as after a division by zero.
    pub fault: ExprId,
}

/// An orchestrator that a file declares.
#[derive(Debug)]
pub struct Declared {
    /// Its settings, metrics, clusters, tasks and rules.
    pub orchestrator: Orchestrator,
    /// The span of the whole block.
    pub extent: Span,
    /// The source of a system that can take the block's place.
    pub as_system: String,
}

/// One occurrence of a name, linked to its declaration.
#[derive(Clone, Debug)]
pub struct Mention {
    /// Where the name occurs.
    pub span: Span,
    /// Where the name is declared.
    pub declared: Span,
    /// A short description of its type, or of what kind of thing it is.
    pub meaning: String,
}
