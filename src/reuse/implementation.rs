//! ADAPTATION: an elected fragment as a service template of its own, which is read back before anyone gets it.

use std::path::Path;
use std::sync::Arc;

use super::{Fragment, Request, adapters, behaviour};
use crate::budget::Stop;
use crate::catalog::features::{Facet, Operator};
use crate::catalog::{Kind, Target, Template, Types};
use crate::check::matches::{self, MatchError, Solvers, StrongestMatch};
use crate::load::write::Excerpt;
use crate::load::{Document, Given, Settings, repository};
use crate::source::{Code, Diagnostic, Sources};

pub struct OutputFile {
    pub name: String,
    pub text: String,
}

#[derive(Default)]
pub struct Implementation {
    /// Where the wanted type has a protocol.
    pub behaviour: Option<StrongestMatch>,
    pub files: Vec<OutputFile>,
    pub notes: Vec<String>,
}

pub enum ImplementationError {
    Input(Diagnostic),
    Match(MatchError),
}

impl From<Diagnostic> for ImplementationError {
    fn from(error: Diagnostic) -> Self {
        ImplementationError::Input(error)
    }
}

impl From<Stop> for ImplementationError {
    fn from(stop: Stop) -> Self {
        ImplementationError::Match(stop.into())
    }
}

fn bug(how: String) -> ImplementationError {
    ImplementationError::Match(MatchError::Disagreement(how))
}

/// Why a template's boundary is not the wanted type's, if it is not. It may expose more unless `is_exact`, but require
/// no more. Behind each feature has to stand one that serves it.
pub fn unfit(request: &Request, types: &Types, template: &Template, is_exact: bool) -> Option<String> {
    let wanted = &request.wanted.features;
    for exposed in &template.boundary {
        let Some(feature) = wanted.iter().find(|own| (own.facet, &own.name) == (exposed.facet, &exposed.name)) else {
            if is_exact || exposed.facet == Facet::Requirement || request.operator == Operator::Exact {
                return Some(format!("it exposes the {} `{}`", exposed.facet, exposed.name));
            }
            continue;
        };
        let Some((node, own)) = exposed.inner.as_ref().map(|(node, own)| (&template.nodes[*node], own)) else {
            continue;
        };
        let mut assigned = node.assignments.iter().filter(|known| known.requirement.as_ref() == Some(own));
        let is_bound =
            exposed.facet == Facet::Requirement && assigned.any(|known| matches!(known.target, Target::Node(_)));
        if is_bound
            || !types
                .features(&node.of_type)
                .iter()
                .any(|known| known.name == *own && known.serves(feature, request.operator))
        {
            return Some(format!("`{}` does not serve the {} `{}`", node.name, feature.facet, feature.name));
        }
    }
    let is_exposed = |facet, name| template.boundary.iter().any(|own| (own.facet, &own.name) == (facet, name));
    let missing = wanted.iter().find(|own| own.least > 0 && !is_exposed(own.facet, &own.name));
    let policy =
        request.wanted.foreign_policy(types, template).map(|name| format!("its policy `{name}` does not apply"));
    missing.map(|own| format!("it lacks the {} `{}`", own.facet, own.name)).or(policy)
}

/// With a `stem` for their names, it also makes the files: none where the fragment does not behave as wanted.
pub fn implement(
    request: &Request,
    [wanted, source]: [&Document; 2],
    (template, fragment): (&Template, &Fragment),
    stem: Option<&str>,
    sources: &mut Sources,
) -> Result<Implementation, ImplementationError> {
    let (mut made, mut workflows) = (Implementation::default(), None);
    let [own_name, adapter_name] = [if source.is_xml() { "tosca" } else { "yaml" }, "adapter.yaml"]
        .map(|ending| format!("{}.{ending}", stem.unwrap_or_default()));
    if let Some(protocol) = &request.wanted.protocol {
        let (part, composition) =
            behaviour::composed(protocol, &source.topology(template)?, fragment, &request.budget)?;
        let found = matches::strongest(
            protocol,
            &Arc::new(composition.protocol.clone()),
            Solvers::default(),
            false,
            &request.budget,
        );
        let found = made.behaviour.insert(found.map_err(ImplementationError::Match)?);
        let (Some(adapter), Some(_)) = (&found.adapter, stem) else { return Ok(made) };
        let mapping = &adapter.as_ref().map_err(Stop::clone)?.mapping;
        workflows = Some(adapters::workflows(protocol, &part, &composition, mapping));
        let text = source.is_xml().then(|| adapters::service_template(protocol, &part, &composition, mapping));
        made.files.extend(text.map(|text| OutputFile { name: adapter_name.clone(), text }));
    }
    if stem.is_none() {
        return Ok(made);
    }
    let name = &request.wanted.name;
    if source.types.find(Kind::Node, name).is_some_and(|own| own.span.is_some())
        && source.types.features(name) != wanted.types.features(name)
    {
        let message = format!("this application has another type called `{name}`, and one file cannot have both");
        return Err(Diagnostic::at(Code::Duplicate, template.span, message).help("rename the wanted type").into());
    }
    let (nodes, boundary, workflows) =
        (&fragment.closure, &fragment.boundary, workflows.as_ref().map(|own| (own, &*adapter_name)));
    let written = Excerpt { source, template, nodes, boundary, wanted, wanted_type: &request.wanted.name, workflows }
        .write(sources)?;
    let (path, text) = (Path::new(&own_name), Some(written.text.clone()));
    let again = repository::document(path, text, &Given::default(), &Settings::default(), sources)
        .map_err(|error| bug(format!("the template that it wrote cannot be read: {}", error.message)))?;
    let has_all = |own: &Template| {
        nodes
            .iter()
            .all(|&at| own.nodes.iter().any(|node| node.of_type.to_string() == template.nodes[at].of_type.to_string()))
    };
    let fault = match &again.templates[..] {
        [own] if has_all(own) => unfit(request, &again.types, own, true),
        _ => Some("it lacks nodes".into()),
    };
    fault.map_or(Ok(()), |fault| Err(bug(format!("the template that it wrote does not match: {fault}"))))?;
    made.files.insert(0, OutputFile { name: own_name, text: written.text });
    made.notes.extend(written.notes.into_iter().chain(again.lost_imports.into_iter().map(|lost| lost.text)));
    Ok(made)
}
