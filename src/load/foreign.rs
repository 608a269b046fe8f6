//! Dispatches between the TOSCA and Compose readers. The two formats share their file extensions with each other and
//! with other tools, so the contents decide.

use std::path::{Path, PathBuf};

use super::recognition::{self, Contents, Format};
use super::{Reading, docker, kubernetes};
use crate::formats::tosca::{self, Document, ImportCache};
use crate::formats::{Files, Given, compose, normalized, yaml};
use crate::language::Import;
use crate::language::build::{Converter, Item};
use crate::source::{Code, Diagnostic};
use crate::spec::{Settings, Unit};

/// A parsed TOSCA document, or the path of a Compose file that is still to be read.
pub enum Foreign {
    Tosca(Box<Document>),
    Compose(PathBuf),
}

impl Foreign {
    fn unit(self, files: &mut Files, settings: &Settings) -> Result<Unit, Diagnostic> {
        match self {
            Foreign::Tosca(document) => document.spec(settings).map(Unit::from),
            Foreign::Compose(path) => compose::read(files, settings, &compose::ComposeSet::of(&[path]))
                .and_then(|project| docker::unit(files, settings, project)),
        }
    }
}

/// Parses a TOSCA file or archive, or detects a Compose file. If `text` is given, it replaces the file's contents.
pub fn parse(
    files: &mut Files,
    settings: &Settings,
    import_cache: &mut ImportCache,
    path: &Path,
    text: Option<String>,
) -> Result<Foreign, Diagnostic> {
    let (path, archived) = match Format::by_name(path) {
        Some(Format::Archive(packing)) => {
            let inside = files.mount(path, packing)?;
            (tosca::entry_definitions(files, path, &inside)?, Some(Given::new(inside)))
        }
        _ => (normalized(path), None),
    };
    let file = match text {
        Some(text) => files.sources.add_confidential(&path, text),
        None => files.open(&path, None)?,
    };
    if files.sources.text(file).trim_start().starts_with('<') {
        let document = tosca::from_xml(files, settings, import_cache, file, archived.as_ref().unwrap_or(files.given))?;
        return Ok(Foreign::Tosca(Box::new(document)));
    }
    let parsed = yaml::parse(file, files.sources.text(file));
    if let Some(Contents::Unchecked(reason)) =
        recognition::of_kubernetes(&path, files.sources.text(file), parsed.as_deref().ok())
    {
        return Err(Diagnostic::new(Code::Unsupported, format!("`{}` is not checked: {reason}", path.display())));
    }
    let documents = parsed?;
    let having = |keys: &'static [&str]| {
        documents.iter().filter(move |document| keys.iter().any(|key| document.entry(key).is_some()))
    };
    let mut definitions = having(&[tosca::VERSION_KEY, "topology_template", "service_template", "node_types"]);
    match (definitions.next(), definitions.next()) {
        (_, Some(second)) => Err(yaml::malformed(second.span, "a TOSCA file has one document, and this is a second")),
        (Some(document), None) => {
            Ok(Foreign::Tosca(Box::new(tosca::from_yaml(files, settings, import_cache, document)?)))
        }
        (None, None) if archived.is_none() && having(&["services", "include"]).next().is_some() => {
            Ok(Foreign::Compose(path))
        }
        (None, None) => Err(unrecognized(&path, &documents)),
    }
}

/// Builds the most helpful error for YAML that is neither TOSCA nor Compose.
fn unrecognized(path: &Path, documents: &[yaml::Yaml]) -> Diagnostic {
    let misspelt =
        documents.iter().find_map(|document| document.refuse_misspelt(&["services", tosca::VERSION_KEY]).err());
    misspelt.unwrap_or_else(|| {
        Diagnostic::new(
            Code::Malformed,
            format!("`{}` is not TOSCA, a Compose file or a Kubernetes manifest", path.display()),
        )
        .help(format!("those have `{}`, `services`, or `apiVersion` and `kind` at their top", tosca::VERSION_KEY))
    })
}

/// Reads a file that has to be TOSCA or Compose.
pub fn read(files: &mut Files, settings: &Settings, path: &Path) -> Result<Unit, Diagnostic> {
    parse(files, settings, &mut ImportCache::default(), path, None)?.unit(files, settings)
}

/// Reads a TOSCA or Compose file for an import, as the items of a spec that have the file's own spans.
pub fn items(files: &mut Files, settings: &Settings, path: &Path, import: &Import) -> Result<Vec<Item>, Diagnostic> {
    let parsed = parse(files, settings, &mut ImportCache::default(), path, None)?;
    let type_spans = match &parsed {
        Foreign::Tosca(document) => document.node_type_spans(),
        Foreign::Compose(_) => Vec::new(),
    };
    let spec =
        parsed.unit(files, settings)?.lower(files.sources, settings).map_err(|mut errors| errors.swap_remove(0))?;
    if import.alias.is_some() && spec.deployments.len() != 1 {
        let message = format!("`as` names one topology, and this file has {}", spec.deployments.len());
        return Err(Diagnostic::new(Code::Misplaced, message));
    }
    let mut converter = Converter::default();
    for (index, protocol) in spec.protocols.iter().enumerate() {
        // A protocol that a policy gives has no type of its own, and is placed at the first node that follows it.
        let mut nodes = spec.deployments.iter().flat_map(|deployment| &deployment.topology.nodes);
        let follower = || nodes.find(|node| node.protocol == *protocol).map(|node| node.span);
        converter.protocol(protocol, type_spans.get(index).copied().or_else(follower).unwrap_or(import.span));
    }
    for deployment in &spec.deployments {
        match &import.alias {
            Some(alias) => converter.deployment(alias, import.span, deployment),
            None => converter.deployment(&deployment.topology.name, deployment.topology.span, deployment),
        }
    }
    Ok(converter.items)
}

/// Reads a file that was found in a folder, and so may belong to another tool.
pub(super) fn read_found(files: &mut Files, settings: &Settings, path: &Path) -> Reading {
    let listed = |error| vec![error];
    match recognition::contents(files, path) {
        Contents::Tosca => Reading::Whole(read(files, settings, path).map_err(listed)),
        Contents::Compose => match compose::in_folder(files, settings, path) {
            compose::Role::Project(project) => {
                Reading::Whole(project.and_then(|it| docker::unit(files, settings, it)).map_err(listed))
            }
            compose::Role::Overlay(project) => {
                Reading::Fragment(project.and_then(|it| docker::unit(files, settings, it)).map_err(listed))
            }
            compose::Role::Unchecked(reason) => Reading::Skipped(reason),
        },
        Contents::Manifests => Reading::Whole(kubernetes::unit_of_file(files, settings, path)),
        Contents::Unchecked(reason) => Reading::Skipped(reason),
        Contents::Unrelated => Reading::PassedOver,
    }
}
