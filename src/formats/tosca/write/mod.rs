//! Writes TOSCA: a part of a template as one that stands alone, and an adapter as workflows.

mod adapter;
mod element;
mod inputs;
mod tree;
mod xml;
mod yaml;
mod yaml_types;

pub use adapter::{Case, START, Workflows, adapted};

use super::Document;
use crate::catalog::{Assignment, Template, TypeName};
use crate::formats::yaml::Read;
use crate::protocol::boundary::{Exposed, Facet};
use crate::source::Sources;

/// Some nodes of a template, to stand in for a node type.
pub struct Excerpt<'a> {
    pub source: &'a Document,
    pub template: &'a Template,
    pub nodes: &'a [usize],
    pub boundary: &'a [Exposed],
    pub wanted: &'a Document,
    pub wanted_type: &'a TypeName,
    /// What the operations are, if they are not those of single nodes. XML has them in the file of this name.
    pub workflows: Option<(&'a Workflows, &'a str)>,
}

pub struct Written {
    pub text: String,
    /// What whoever deploys it has to know.
    pub notes: Vec<String>,
}

impl Excerpt<'_> {
    /// In the format of its source, with all the types that it needs.
    pub fn write(&self, sources: &Sources) -> Read<Written> {
        if self.source.is_xml() { xml::write(self, sources) } else { yaml::write(self) }
    }

    fn exposed(&self, facet: Facet) -> impl Iterator<Item = (&str, usize, &str)> {
        let own = self.boundary.iter().filter(move |exposed| exposed.facet == facet);
        own.filter_map(|exposed| exposed.inner.as_ref().map(|(node, own)| (exposed.name.as_str(), *node, own.as_str())))
    }

    fn is_exposed(&self, node: usize, assignment: &Assignment) -> bool {
        let mut requirements = self.exposed(Facet::Requirement);
        requirements.any(|(_, at, name)| at == node && assignment.requirement.as_deref() == Some(name))
    }

    fn description(&self) -> String {
        format!("Stands in for {}. It is a part of {}.", self.wanted_type, self.template.name)
    }
}

/// A spec's operations have no interface.
fn split_operation(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or(("Lifecycle", name))
}

/// YAML maps a name to one node, which is the last of those that share it.
fn unmapped(boundary: &[Exposed], name_of: impl Fn(usize) -> String) -> Vec<String> {
    let is_replaced = |(at, own): &(usize, &Exposed)| {
        boundary[at + 1..].iter().any(|later| (later.facet, &later.name) == (own.facet, &own.name))
    };
    let note = |(_, own): (usize, &Exposed)| {
        let node = name_of(own.inner.as_ref()?.0);
        Some(format!("YAML maps the {} `{}` to one node, so that of `{node}` is not exposed", own.facet, own.name))
    };
    boundary.iter().enumerate().filter(is_replaced).filter_map(note).collect()
}
