//! Reads TOSCA from files, folders and archives: version 1.0 in XML, Simple Profile 1.0 to 1.3 and its dialects in
//! YAML, and version 2.0.
//!
//! `reader` parses a file and its imports into a [`Document`] of types and templates. `topology` then gives each node a
//! management protocol, and `workflows` turns the template's workflows into plans.

mod activities;
mod amounts;
mod archive;
mod barrel;
mod imports;
mod interfaces;
mod keys;
mod lifecycles;
mod normative;
mod protocol_builder;
mod reader;
mod spelling;
mod templates;
mod topology;
mod warnings;
mod workflows;
pub mod write;
mod xml;
mod xml_templates;
mod xml_types;
mod yaml_types;

use std::sync::Arc;

pub use archive::{entry_definitions, metadata_file, top_definitions};
pub use reader::{ImportCache, from_xml, from_yaml};
pub use xml::looks_like_tosca as looks_like_xml;

use self::normative::Version;
use self::warnings::Warnings;
use super::yaml::{Entry, Read, Yaml};
use super::{Settings, Spec};
use crate::catalog::{Template, Types, typing};
use crate::protocol::topology::Topology;
use crate::protocol::{Deployment, Finding, Protocol};
use crate::source::{FileId, Span};

/// The top-level key with which a YAML file declares its version of TOSCA.
pub const VERSION_KEY: &str = "tosca_definitions_version";

/// The types and templates of one TOSCA file, with the types that it imports.
#[derive(Default)]
pub struct Document {
    /// The file that was read. For an archive, this is its entry definitions file.
    pub file: FileId,
    /// The types that the file defines or imports, and the built-in ones.
    pub types: Types,
    /// The file's topology templates, except those without nodes.
    pub templates: Vec<Template>,
    /// One finding for each import that could not be found.
    pub lost_imports: Vec<Finding>,
    /// The lost imports that name a file on this machine, and not a URL or a profile.
    missing_files: Vec<Finding>,
    unread_keys: keys::UnreadKeys,
    /// The version of a YAML file, or `None` for XML.
    version: Option<Version>,
    /// The XML files that were read, starting with the file itself.
    xml: Vec<FileId>,
    /// The YAML documents that were read, starting with the file's own, each with the namespace prefix of its names.
    yaml: Vec<(Yaml, String)>,
}

fn template_in(document: &Yaml) -> Option<&Entry> {
    document.entry("topology_template").or(document.entry("service_template"))
}

impl Document {
    /// Whether the file is in XML rather than YAML.
    pub fn is_xml(&self) -> bool {
        self.yaml.is_empty()
    }

    /// Returns, for each node, the protocol that a TosKer policy assigns to it. The list is empty for XML.
    fn policies(&self, template: &Template) -> Read<Vec<Option<Arc<Protocol>>>> {
        let written = self.yaml.first().and_then(|(document, _)| template_in(document));
        written.map_or(Ok(Vec::new()), |written| lifecycles::tosker_policies(&self.types, &written.value, template))
    }

    /// Builds the topology of one of this document's templates, without the plans of its workflows.
    pub fn topology(&self, template: &Template) -> Read<Topology> {
        Ok(topology::build(&self.types, template, &self.policies(template)?, self.version))
    }

    /// Returns where each node type is defined. The first protocols of [`Self::spec`] are those of these types.
    pub(crate) fn node_type_spans(&self) -> Vec<Span> {
        topology::defined_node_types(&self.types).map(|(_, span)| span).collect()
    }

    /// Builds everything there is to check: a protocol for each node type and, for each template, a deployment with its
    /// workflows as plans and the results of the static checks.
    pub fn spec(&self, settings: &Settings) -> Read<Spec> {
        let mut spec = Spec { protocols: topology::protocols(&self.types, self.version), ..Spec::default() };
        for template in &self.templates {
            let mut topology = Topology { hard_recovery: settings.hard_recovery, ..self.topology(template)? };
            let (mut well_typed, unfilled_requirements) = typing::well_typed(&self.types, template);
            well_typed
                .notes
                .extend(self.lost_imports.iter().filter(|lost| !self.missing_files.contains(lost)).cloned());
            if let Some(key) = &self.unread_keys.misspelt_bound {
                well_typed.doubt.get_or_insert_with(|| format!("the bound under the misspelt key `{key}` is not read"));
            }
            let mut warnings = Warnings {
                unknown_keys: self.unread_keys.findings.clone(),
                undefined_types: warnings::undefined_types(self, template),
                unfilled_requirements,
                ..Warnings::default()
            };
            if let Some(written) = self.yaml.first().and_then(|(document, _)| template_in(document)) {
                topology.plans = workflows::read(&written.value, &self.types, template, &topology, &mut warnings)?;
            }
            spec.protocols.extend(self.policies(template)?.into_iter().flatten().collect::<indexmap::IndexSet<_>>());
            let inspections = [well_typed].into_iter().chain(warnings.into_inspections(settings)).collect();
            spec.deployments.push(Deployment { inspections, ..Deployment::new(Arc::new(topology)) });
        }
        Ok(spec)
    }
}
