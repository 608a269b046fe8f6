//! Reads input files into models, protocols and topologies: finds the files, detects each one's format, and follows
//! imports.
//!
//! [`load`] reads one file, and [`Batch`] reads all the paths of a command. *Reading* parses and type checks a file
//! into a [`Unit`]. *Lowering* then expands its systems into the models of a [`Spec`].

mod batch;
mod discovery;
mod docker;
mod exclusions;
mod foreign;
mod grouping;
mod kubernetes;
mod listed;
mod recognition;
pub mod repository;
mod specs;
mod variant_names;

use std::path::{Path, PathBuf};

pub use self::batch::{Batch, Origin, ReadBatch, STANDARD_INPUT};
pub use self::discovery::{Listing, inputs, list};
pub use self::exclusions::{Exclusions, checkout_of};
pub use self::listed::{Listed, Renderable, Rendered, from_folder, is_rendered, renderable};
use self::recognition::{Format, Language};
pub use self::recognition::{is_model, is_spec};
pub use self::specs::{Analysis, portable};
pub use crate::formats::compose::ComposeSet;
pub use crate::formats::json_values::Spelling;
pub use crate::formats::kubernetes::{FileSet, ManifestFiles};
pub(crate) use crate::formats::log_file;
pub use crate::formats::smv::write::{Written, write as to_smv};
pub use crate::formats::tosca::{Document, write};
pub use crate::formats::trace_file::Recording;
use crate::formats::{Extent, Files, ispl, plan_file, smv, trace_file};
pub use crate::formats::{Given, normalized, open_input, opened_as, yaml};
pub use crate::language::print::Printer;
pub use crate::language::{Symbol, SymbolKind, build, completion, format};
use crate::protocol::topology::{PlanStep, Topology};
use crate::source::{Code, Diagnostic, FileId, Sources};
pub(crate) use crate::spec::AddedFormula;
pub use crate::spec::{
    Decider, Declared, Deferred, DockerRuntime, Inquiry, Mention, Narrator, Settings, Spec, Story, Term, Unit,
};

type Loaded<T> = Result<T, Vec<Diagnostic>>;

/// A file to read, or several that are read as one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// A file that the user named. It has to be in one of the formats.
    Named(PathBuf),
    /// A file in a folder that the user named. It may belong to another tool.
    Found(PathBuf),
    /// Compose files, of which each is merged into those before it.
    Merged(Vec<PathBuf>),
    /// The same, with a name and with profiles of their own.
    Set(ComposeSet),
    /// Files of Kubernetes manifests that are applied together.
    Manifests(ManifestFiles),
}

impl Input {
    /// Returns the input's own files, of which there is at least one.
    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Input::Named(path) | Input::Found(path) => std::slice::from_ref(path),
            Input::Merged(paths)
            | Input::Set(ComposeSet { files: paths, .. })
            | Input::Manifests(ManifestFiles { own: paths, .. }) => paths,
        }
    }
}

/// The outcome of reading one input.
enum Reading {
    /// A file that stands alone, or its errors.
    Whole(Loaded<Unit>),
    /// A file that is only a part of a project. This is what to report unless another input includes it.
    Fragment(Loaded<Unit>),
    /// It looks like input, and is not checked for this reason, unless another input includes it.
    Skipped(String),
    /// It belongs to another tool.
    PassedOver,
}

/// Reads and lowers a file and its imports. Errors are returned in source order.
pub fn load(path: &Path, settings: &Settings, sources: &mut Sources) -> Loaded<Spec> {
    load_input(&Input::Named(path.to_owned()), &Given::default(), settings, sources).map(Option::unwrap_or_default)
}

/// Like [`load`], but takes the text of a spec, SMV or ISPL file instead of reading `path`.
pub fn load_text(path: &Path, text: String, settings: &Settings, sources: &mut Sources) -> Loaded<Spec> {
    let file = sources.add(path, text);
    let Analysis { spec, errors, .. } = analyze(file, settings, sources);
    if errors.is_empty() { Ok(spec) } else { Err(errors) }
}

/// Like [`load`], but takes a spec that was built with [`build`] from `file`, which is in another format.
pub fn load_built(file: FileId, items: Vec<build::Item>, settings: &Settings, sources: &mut Sources) -> Loaded<Spec> {
    let (unit, errors) = specs::read_built(&mut Files::new(sources, &Given::default()), settings, file, items);
    if errors.is_empty() { unit.lower(sources, settings) } else { Err(errors) }
}

/// Like [`load_text`], but also returns what could be learnt from a text with errors, as an editor needs.
pub fn analyze(file: FileId, settings: &Settings, sources: &mut Sources) -> Analysis {
    let (unit, mut errors, symbols) = analyze_unlowered(file, settings, sources);
    Analysis { spec: unit.lower_into_spec(sources, settings, &mut errors), errors, symbols }
}

/// Like [`analyze`], but leaves the systems to be lowered one at a time. Also returns the errors so far and the
/// symbols.
pub fn analyze_unlowered(
    file: FileId,
    settings: &Settings,
    sources: &mut Sources,
) -> (Unit, Vec<Diagnostic>, Vec<Symbol>) {
    let language = match Format::by_name(sources.path(file)) {
        Some(Format::Language(language)) => language,
        _ => Language::Spec,
    };
    read_language(&mut Files::new(sources, &Given::default()), settings, language, file)
}

/// Adds a file's text to `sources` without parsing it. YAML and XML may hold secrets, so errors do not quote them.
pub fn open(path: &Path, sources: &mut Sources) -> Result<FileId, Diagnostic> {
    let given = Given::default();
    let mut files = Files::new(sources, &given);
    match Format::by_name(path) {
        Some(Format::Yaml | Format::Xml) => files.open(path, None),
        _ => files.open_quotable(path),
    }
}

/// Reads the traces in an ITF (Informal Trace Format) file, or in the JSON output of `check`.
pub fn load_traces(path: &Path) -> Result<Vec<Recording>, Diagnostic> {
    let text = Files::new(&mut Sources::default(), &Given::default()).read(path, path, None)?;
    trace_file::read(&text)
        .map_err(|why| Diagnostic::new(Code::Malformed, format!("`{}` holds no trace: {why}", path.display())))
}

/// Reads a plan file, which has one operation on each line, and resolves its names in `topology`.
pub fn load_plan(path: &Path, topology: &Topology, sources: &mut Sources) -> Loaded<Vec<PlanStep>> {
    let file = open(path, sources).map_err(|error| vec![error])?;
    plan_file::read(file, sources.text(file), topology)
}

/// Reads and lowers one input. TOSCA imports are looked for among the `given` files.
///
/// Returns `None` for a file that was found in a folder and is not checked. Use [`Batch`] to learn why.
pub fn load_input(input: &Input, given: &Given, settings: &Settings, sources: &mut Sources) -> Loaded<Option<Spec>> {
    match read_input(input, &mut Files::new(sources, given), &mut Default::default(), settings) {
        Reading::Whole(unit) | Reading::Fragment(unit) => unit?.lower(sources, settings).map(Some),
        Reading::Skipped(_) | Reading::PassedOver => Ok(None),
    }
}

fn read_input(input: &Input, files: &mut Files, cache: &mut kubernetes::Cache, settings: &Settings) -> Reading {
    let read = match input {
        Input::Merged(paths) => docker::read(files, settings, &ComposeSet::of(paths)),
        Input::Set(set) => docker::read(files, settings, set),
        Input::Manifests(paths) => kubernetes::unit(cache, files, settings, paths),
        Input::Found(path) if !matches!(Format::by_name(path), Some(Format::Language(_))) => {
            return foreign::read_found(files, settings, path);
        }
        Input::Named(path) | Input::Found(path) => read_named(files, settings, path),
    };
    Reading::Whole(read)
}

/// Reads a file that has to be input. Its name decides the format or, failing that, its text does.
fn read_named(files: &mut Files, settings: &Settings, path: &Path) -> Loaded<Unit> {
    let format = match Format::by_name(path) {
        Some(format) => format,
        // A list of nodes has no claims. The stacks that are named with it read it.
        None if files.given.node_lists.iter().any(|list| list == path) => {
            files.note_use(path, Extent::Whole);
            return Ok(Unit::default());
        }
        None => Format::by_text(&files.read(path, path, None).map_err(|error| vec![error])?),
    };
    let Format::Language(language) = format else {
        if recognition::holds_manifests(files, path) {
            return kubernetes::unit_of_file(files, settings, path);
        }
        return foreign::read(files, settings, path).map_err(|error| vec![error]);
    };
    let file = files.open_quotable(path).map_err(|error| vec![error])?;
    let (unit, errors, _) = read_language(files, settings, language, file);
    if errors.is_empty() { Ok(unit) } else { Err(errors) }
}

fn read_language(
    files: &mut Files,
    settings: &Settings,
    language: Language,
    file: FileId,
) -> (Unit, Vec<Diagnostic>, Vec<Symbol>) {
    let deferred = match language {
        Language::Spec => return specs::read(files, settings, file),
        Language::Smv => smv::defer(file, files, settings),
        Language::Ispl => ispl::defer(file, files.sources, settings),
    };
    (deferred.into(), Vec::new(), Vec::new())
}
