//! Typed components and templates, as every version of TOSCA has them.

pub mod features;
mod types;
pub mod typing;

pub use types::{
    CapabilityDefinition, Interface, Kind, Lineage, Operation, Parameter, RequirementDefinition, Type, TypeName, Types,
};

use crate::protocol::boundary::Exposed;
use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct Template {
    pub name: String,
    pub span: Span,
    pub nodes: Vec<NodeTemplate>,
    pub boundary: Vec<Exposed>,
    /// The types of the policies on the template as a whole.
    pub policies: Vec<TypeName>,
}

#[derive(Clone, Debug)]
pub struct NodeTemplate {
    pub name: String,
    pub span: Span,
    pub of_type: TypeName,
    pub assignments: Vec<Assignment>,
    /// The operations to which the template itself gives an implementation, as `Interface.operation`.
    pub implemented: Vec<String>,
}

/// What a node template says of one of its requirements.
#[derive(Clone, Debug)]
pub struct Assignment {
    /// None for a relationship that starts at the node as a whole.
    pub requirement: Option<String>,
    pub span: Span,
    pub target: Target,
    /// The name of one of the target's capabilities, or a type.
    pub capability: Option<TypeName>,
    pub relationship: Option<TypeName>,
}

#[derive(Clone, Debug)]
pub enum Target {
    Node(usize),
    /// The orchestrator picks a node, perhaps of this type.
    Open(Option<TypeName>),
}
