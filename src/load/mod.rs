//! Paths to core types: finds the files, picks each one's format, and follows imports.

mod specs;

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

pub use self::specs::portable;
pub use crate::formats::orch::print::Printer;
use crate::formats::{Files, compose, normalized, plan_file, tosca, yaml};
pub use crate::formats::{Settings, Spec};
use crate::protocol::topology::{PlanStep, Topology};
use crate::source::{Code, Diagnostic, Sources};

type Loaded<T> = Result<T, Vec<Diagnostic>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Spec,
    /// TOSCA or Compose.
    Yaml,
    Xml,
    Archive,
}

fn format_of(path: &Path) -> Option<Format> {
    match path.extension()?.to_ascii_lowercase().to_str()? {
        "orch" => Some(Format::Spec),
        "yaml" | "yml" => Some(Format::Yaml),
        "tosca" | "xml" => Some(Format::Xml),
        "csar" | "zip" => Some(Format::Archive),
        _ => None,
    }
}

pub fn is_spec(path: &Path) -> bool {
    format_of(path).is_none_or(|format| format == Format::Spec)
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// It has to be in one of the formats.
    Named(PathBuf),
    /// In a folder. It is passed over if it is of another kind.
    Found(PathBuf),
    /// Compose files, of which each is merged into those before it.
    Merged(Vec<PathBuf>),
}

impl Input {
    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Input::Named(path) | Input::Found(path) => std::slice::from_ref(path),
            Input::Merged(paths) => paths,
        }
    }
}

/// What a path means: itself, or for a folder the files anywhere in it that may be in a format, in a fixed order.
pub fn inputs(path: &Path) -> Result<Vec<Input>, Diagnostic> {
    if !path.is_dir() {
        return Ok(vec![Input::Named(path.to_owned())]);
    }
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let mut found = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let path = entry.map_err(|error| Diagnostic::new(Code::Unreadable, error.to_string()))?.into_path();
        if format_of(&path).is_some() && path.extension().is_none_or(|found| found != "zip") && path.is_file() {
            found.push(Input::Found(path));
        }
    }
    Ok(found)
}

/// Reads a file and what it imports. The errors are in the order of the text.
pub fn load(path: &Path, settings: &Settings, sources: &mut Sources) -> Loaded<Spec> {
    load_input(&Input::Named(path.to_owned()), &[], settings, sources).map(Option::unwrap_or_default)
}

/// As [`load`], for a spec's text that stands in for the file at `path`.
pub fn load_text(path: &Path, text: String, settings: &Settings, sources: &mut Sources) -> Loaded<Spec> {
    let file = sources.add(path, text);
    specs::load(&mut Files::new(sources, &[]), settings, path, file)
}

/// None for a file that is passed over. `given` are the files among which TOSCA's imports are looked for.
pub fn load_input(
    input: &Input,
    given: &[PathBuf],
    settings: &Settings,
    sources: &mut Sources,
) -> Loaded<Option<Spec>> {
    let files = &mut Files::new(sources, given);
    let read = match input {
        Input::Merged(paths) => compose::read(files, settings, paths).map(Some),
        Input::Named(path) | Input::Found(path) if is_spec(path) => {
            let file = files.open(path, None).map_err(|error| vec![error])?;
            return specs::load(files, settings, path, file).map(Some);
        }
        Input::Named(path) => foreign(files, settings, path).map(Some),
        Input::Found(path) => found(files, settings, path),
    };
    read.map_err(|error| vec![error])
}

pub fn load_plan(path: &Path, topology: &Topology, sources: &mut Sources) -> Loaded<Vec<PlanStep>> {
    let file = Files::new(sources, &[]).open(path, None).map_err(|error| vec![error])?;
    plan_file::read(file, sources.text(file), topology)
}

fn foreign(files: &mut Files, settings: &Settings, path: &Path) -> Result<Spec, Diagnostic> {
    let (path, beside) = match format_of(path) {
        Some(Format::Archive) => tosca::open_archive(files, path)?,
        _ => (normalized(path), files.given.to_vec()),
    };
    let file = files.open(&path, None)?;
    if files.sources.text(file).trim_start().starts_with('<') {
        return tosca::from_xml(files, settings, &path, file, &beside);
    }
    let documents = yaml::parse(file, files.sources.text(file))?;
    let has = |keys: &[&str]| documents.iter().find(|document| keys.iter().any(|key| document.entry(key).is_some()));
    match (
        has(&[tosca::VERSION_KEY, "topology_template", "service_template", "node_types"]),
        has(&["services", "include"]),
    ) {
        (Some(document), _) => tosca::from_yaml(files, settings, &path, document),
        (None, Some(_)) if !files.is_in_archive(&path) => compose::read(files, settings, &[path]),
        _ => {
            let error =
                Diagnostic::new(Code::Malformed, format!("`{}` is neither TOSCA nor a Compose file", path.display()));
            Err(error.help(format!("the one has `{}` at its top, and the other `services`", tosca::VERSION_KEY)))
        }
    }
}

/// A broken file is reported if its name or a word in it shows that it is meant to be of our kinds.
fn found(files: &mut Files, settings: &Settings, path: &Path) -> Result<Option<Spec>, Diagnostic> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let text = match files.read(path, path, None) {
        _ if format_of(path) == Some(Format::Archive) => return foreign(files, settings, path).map(Some),
        Err(error) if compose::is_named_compose(path) || name.ends_with(".tosca") => return Err(error),
        read => read.unwrap_or_default(),
    };
    let is_tosca = match format_of(path) {
        Some(Format::Xml) => tosca::looks_like_xml(&text),
        _ => text.lines().any(|line| line.trim_start_matches(['"', '\'']).starts_with(tosca::VERSION_KEY)),
    };
    if is_tosca || format_of(path) == Some(Format::Xml) {
        return is_tosca.then(|| foreign(files, settings, path)).transpose();
    }
    compose::found(files, settings, path, &text)
}
