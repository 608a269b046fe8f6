//! Finds the Kubernetes manifests among the inputs of a run, and makes units and modules of them.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use hashbrown::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::grouping::{self, Manifest};
use super::recognition::{self, Format};
use super::{Input, Loaded, specs};
use crate::formats::Files;
use crate::formats::kubernetes::{self, Application, Compiler, Header, ManifestFiles, Reader};
use crate::language::build::{At, Item};
use crate::source::{Code, Diagnostic, Skipped, Span};
use crate::spec::{Settings, Unit};

/// Reads what grouping needs, if the input is a file of manifests. `named` is the path that led to it.
fn glance(files: &mut Files, input: &Input, named: &Path) -> Option<Manifest> {
    let (Input::Named(path) | Input::Found(path)) = input else { return None };
    if Format::by_name(path).is_some_and(|format| format != Format::Yaml) {
        return None;
    }
    let text = files.read(path, path, None).ok().filter(|text| Format::by_text(text) == Format::Yaml)?;
    let objects = kubernetes::flattened(&recognition::as_manifests(path, &text)?);
    let headers =
        Vec::from_iter(objects.iter().filter_map(|object| Header::read(object).ok()).filter(Header::is_modelled));
    let inside = path.strip_prefix(named).ok().into_iter().flatten();
    Some(Manifest {
        path: path.clone(),
        route: [named.as_os_str()].into_iter().chain(inside).map(Into::into).collect(),
        identities: headers.iter().map(Header::identity).collect(),
        workloads: headers.iter().filter(|header| header.is_workload()).map(Header::identity).collect(),
    })
}

/// What [`gather`] does not put among the inputs.
pub struct Gathered {
    /// The files that were found in a kustomization, which are only parts of what is applied.
    pub skipped: Vec<Skipped>,
    /// The application of each rendered file.
    pub rendered: Vec<ManifestFiles>,
}

/// Replaces the inputs that are manifests by the applications that they form. Each input has the paths that led to it.
pub fn gather(inputs: &mut IndexMap<Input, Vec<PathBuf>>, files: &mut Files, rendered: &[PathBuf]) -> Gathered {
    let mut manifests = Vec::new();
    let mut origins = HashMap::new();
    let mut skipped = Vec::new();
    let mut others = Vec::new();
    for (position, (input, named)) in inputs.drain(..).enumerate() {
        let Some(manifest) = glance(files, &input, &named[0]) else {
            others.push((position, input, named));
            continue;
        };
        let mut folders = manifest.path.ancestors().skip(1).take(manifest.route.len() - 1);
        match folders.find(|folder| recognition::is_kustomization_folder(folder)) {
            Some(folder) => {
                skipped.push(Skipped { reason: recognition::unrendered_kustomization(folder), file: manifest.path })
            }
            None => {
                origins.insert(manifest.path.clone(), (position, named));
                manifests.push(manifest);
            }
        }
    }
    let mut applications = grouping::applications(&manifests, rendered);
    let rendered = applications.split_off(applications.len() - rendered.len());
    for application in applications {
        let named: IndexSet<_> =
            application.own.iter().chain(&application.shared).flat_map(|path| origins[path].1.clone()).collect();
        others.push((origins[&application.own[0]].0, Input::Manifests(application), Vec::from_iter(named)));
    }
    others.sort_by_key(|&(position, ..)| position);
    inputs.extend(others.into_iter().map(|(_, input, named)| (input, named)));
    Gathered { skipped, rendered }
}

/// What the applications of one run share, so that none of it is parsed again for each.
#[derive(Default)]
pub struct Cache {
    reader: Reader,
    compiler: Option<Rc<Compiler>>,
}

pub fn unit(cache: &mut Cache, files: &mut Files, settings: &Settings, paths: &ManifestFiles) -> Loaded<Unit> {
    let application = Application::read(&mut cache.reader, files, settings, paths)?;
    let compiler = match &cache.compiler {
        Some(compiler) => compiler.clone(),
        None => Compiler::new(specs::library(files, settings, &kubernetes::LIBRARIES)?).into(),
    };
    cache.compiler = Some(compiler.clone());
    let title = match &paths.own[..] {
        [first, _, ..] => format!("{} and {} more", first.display(), paths.own.len() - 1),
        one => one.iter().map(|path| path.display().to_string()).collect(),
    };
    kubernetes::unit(application, compiler, title, files.sources, settings).map_err(|error| vec![error])
}

/// Reads a file that was not grouped with others.
pub fn unit_of_file(files: &mut Files, settings: &Settings, path: &Path) -> Loaded<Unit> {
    unit(&mut Cache::default(), files, settings, &ManifestFiles::alone(path))
}

/// Reads a file of manifests, or a folder of them, as a module for each workload.
pub fn modules(files: &mut Files, settings: &Settings, path: &Path, import: Span) -> Result<Vec<Item>, Diagnostic> {
    let mut inputs = super::inputs(path)?.into_iter().map(|input| (input, vec![path.to_owned()])).collect();
    gather(&mut inputs, files, &[]);
    let mut applications =
        inputs.keys().filter_map(|input| if let Input::Manifests(paths) = input { Some(paths) } else { None });
    let refusal = |what: &str| Diagnostic::at(Code::Import, import, format!("`{}` has {what}", path.display()));
    let paths = applications.next().ok_or_else(|| refusal("no Kubernetes manifests that need no rendering"))?;
    if applications.next().is_some() {
        return Err(refusal("several variants of an object; import the files of one"));
    }
    let application = Application::read(&mut Reader::default(), files, settings, paths)
        .map_err(|mut errors| errors.swap_remove(0))?;
    kubernetes::modules(&application, At(import))
}
