//! TOSCA: 1.0 XML, Simple Profile YAML 1.0 to 1.3 with its dialects, and 2.0; as files, folders or archives.

mod barrel;
mod imports;
mod lifecycles;
mod normative;
mod sketch;
mod templates;
mod topology;
mod workflows;
mod xml;
mod yaml_types;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::yaml::{Read, Yaml};
use super::{Files, Settings, Spec, normalized};
use crate::catalog::{Kind, Template, Type, TypeName, Types, typing};
use crate::protocol::topology::Topology;
use crate::protocol::{Deployment, Finding};
use crate::source::{Code, Diagnostic, FileId};

pub use xml::looks_like_tosca as looks_like_xml;

pub const VERSION_KEY: &str = "tosca_definitions_version";

/// The definitions of one file, with all that it imports.
struct Reader<'r, 'a> {
    files: &'r mut Files<'a>,
    settings: &'r Settings,
    types: Types,
    /// The files read so far, each with the prefix that it was read under.
    seen: Vec<(PathBuf, String)>,
    /// The top folder of the archive that is being read, packed or not.
    root: Option<PathBuf>,
    lost_imports: Vec<Finding>,
    /// What the files given call themselves, for imports by name.
    titles: Option<IndexMap<String, PathBuf>>,
}

impl<'r, 'a> Reader<'r, 'a> {
    fn new(files: &'r mut Files<'a>, settings: &'r Settings, path: &Path) -> Self {
        let has_meta = |folder: &&Path| meta_files(folder).iter().any(|meta| files.exists(meta));
        let root = path.ancestors().skip(1).find(has_meta).map(Path::to_owned);
        let seen = vec![(files.identity(path), String::new())];
        Reader { files, settings, types: Types::default(), seen, root, lost_imports: Vec::new(), titles: None }
    }

    fn finish(self, deployments: Vec<(Template, Topology)>) -> Spec {
        let mut spec = Spec { protocols: topology::protocols(&self.types), ..Spec::default() };
        for (template, mut topology) in deployments {
            let mut well_typed = typing::well_typed(&self.types, &template);
            well_typed.notes.clone_from(&self.lost_imports);
            topology.hard_recovery = self.settings.hard_recovery;
            spec.deployments.push(Deployment { inspections: vec![well_typed], ..Deployment::new(Arc::new(topology)) });
        }
        spec
    }

    fn refuse_cycles(&self) -> Read<()> {
        let is_cyclic =
            |(kind, defined): &(Kind, &Type)| self.types.lineage(*kind, &TypeName::plain(&defined.name)).is_cyclic;
        match self.types.all().filter(|(_, defined)| defined.span.is_some()).find(is_cyclic) {
            Some((_, defined)) => {
                let error = Diagnostic::new(
                    Code::Cycle,
                    format!("the ancestors of `{}` derive from each other", defined.shown()),
                );
                Err(Diagnostic { span: defined.span, ..error })
            }
            None => Ok(()),
        }
    }
}

fn meta_files(folder: &Path) -> [PathBuf; 2] {
    [folder.join("TOSCA-Metadata/TOSCA.meta"), folder.join("TOSCA.meta")]
}

pub fn from_yaml(files: &mut Files, settings: &Settings, path: &Path, document: &Yaml) -> Read<Spec> {
    let mut reader = Reader::new(files, settings, path);
    let version = normative::Version::of(document)?;
    normative::define(&mut reader.types, version);
    reader.yaml_definitions(path, document, "", version, 0)?;
    reader.refuse_cycles()?;
    let Some(written) = document.entry("topology_template").or(document.entry("service_template")) else {
        return Ok(reader.finish(Vec::new()));
    };
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let template = templates::read(name, written, &reader.types, reader.lost_imports.is_empty())?;
    let policies = lifecycles::tosker_policies(&reader.types, &written.value, &template)?;
    let mut topology = topology::build(&reader.types, &template, &policies, true);
    topology.plans = workflows::read(&written.value, &topology)?;
    let mut spec = reader.finish(Vec::from_iter((!template.nodes.is_empty()).then_some((template, topology))));
    spec.protocols.extend(policies.into_iter().flatten().collect::<indexmap::IndexSet<_>>());
    Ok(spec)
}

/// `beside` are other files in which its types may be defined.
pub fn from_xml(files: &mut Files, settings: &Settings, path: &Path, file: FileId, beside: &[PathBuf]) -> Read<Spec> {
    let mut reader = Reader::new(files, settings, path);
    let templates = reader.xml_definitions(path, file, 0)?;
    reader.find_xml_types(path, &templates, beside)?;
    reader.refuse_cycles()?;
    let topologies = templates.iter().map(|template| topology::build(&reader.types, template, &[], false));
    let topologies: Vec<Topology> = topologies.collect();
    Ok(reader.finish(templates.into_iter().zip(topologies).collect()))
}

/// Mounts an archive. Gives its entry definitions, and all its files.
pub fn open_archive(files: &mut Files, path: &Path) -> Read<(PathBuf, Vec<PathBuf>)> {
    let inside = files.mount(path)?;
    let error = |cause: &str| Diagnostic::new(Code::Malformed, format!("cannot read `{}`: {cause}", path.display()));
    let is_meta = |file: &&PathBuf| file.ends_with("TOSCA.meta") && !file.iter().any(|part| part == "__MACOSX");
    let Some(meta) = inside.iter().filter(is_meta).min_by_key(|meta| meta.iter().count()) else {
        let is_definitions = |file: &&PathBuf| {
            file.extension().is_some_and(|found| ["yaml", "yml", "tosca"].iter().any(|known| found == *known))
        };
        let depth = inside.iter().filter(is_definitions).map(|file| file.iter().count()).min();
        return match inside
            .iter()
            .filter(is_definitions)
            .filter(|file| Some(file.iter().count()) == depth)
            .collect::<Vec<_>>()[..]
        {
            [only] => Ok((only.clone(), inside.clone())),
            _ => Err(error("it has no `TOSCA.meta`, and not exactly one definitions file at its top")),
        };
    };
    let text = files.read(meta, meta, None)?;
    let named = text.lines().find_map(|line| line.trim().strip_prefix("Entry-Definitions:"));
    let root = meta.ancestors().skip(1).find(|folder| !folder.ends_with("TOSCA-Metadata")).unwrap_or(path);
    match named.map(|name| normalized(&root.join(name.trim()))) {
        Some(entry) if inside.contains(&entry) => Ok((entry, inside)),
        Some(_) => Err(error("the file that its `Entry-Definitions` names is not in it")),
        None => Err(error("its `TOSCA.meta` has no `Entry-Definitions`")),
    }
}
