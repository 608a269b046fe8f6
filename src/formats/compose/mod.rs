//! Compose files, as far as they say what starts after what.

mod claims;
mod environment;
mod project;
mod service;
mod topology;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::yaml::{self, Read, Yaml};
use super::{Files, Settings, Spec, normalized};
use crate::protocol::Deployment;
use crate::source::{Code, FileId, Sources};

/// Whether a folder's file is a project of its own, rather than a part of one or something else.
fn looks_like_project(document: &Yaml) -> bool {
    let has_source =
        |service: &Yaml| ["image", "build", "extends", "provider"].iter().any(|key| service.get(key).is_some());
    let services = document.get("services").and_then(|services| services.entries("").ok()).unwrap_or_default();
    let includes = document.get("include").is_some_and(|list| list.as_list().is_some());
    let is_compose_key = |key: &str| {
        key.starts_with("x-")
            || ["name", "version", "services", "include", "networks", "volumes", "secrets", "configs", "models"]
                .contains(&key)
    };
    document.entries("").is_ok_and(|entries| entries.iter().all(|entry| is_compose_key(&entry.key)))
        && (includes || (!services.is_empty() && services.iter().all(|service| has_source(&service.value))))
}

/// The file that Compose looks for in a folder, or with `.override` the one that it merges into that.
fn usual(folder: &Path, kind: &str) -> Option<PathBuf> {
    let names =
        ["compose", "docker-compose"].map(|stem| ["yaml", "yml"].map(|ending| format!("{stem}{kind}.{ending}")));
    names.as_flattened().iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// A file that was come upon in a folder. None if it is no project, or a part of one around it.
pub fn found(files: &mut Files, settings: &Settings, path: &Path, text: &str) -> Read<Option<Spec>> {
    let (name, folder) = (path.file_name().unwrap_or_default().to_string_lossy(), path.parent().unwrap_or(path));
    let is_usual = path.file_stem().is_some_and(|stem| stem == "compose" || stem == "docker-compose");
    let documents = yaml::parse(FileId::default(), text);
    let own = documents.iter().flatten().next().filter(|_| !name.contains(".override."));
    let is_project = is_usual || own.is_some_and(looks_like_project) || (documents.is_err() && is_named_compose(path));
    let is_overlay = is_named_compose(path) && own.is_some_and(|document| document.get("services").is_some());
    let paths: Vec<PathBuf> =
        [path.to_owned()].into_iter().chain(usual(folder, ".override").filter(|_| is_usual)).collect();
    let alone = match is_project.then(|| project::read(files, settings, &paths, is_usual)) {
        None if is_overlay => Ok(None),
        None => return Ok(None),
        Some(Err(error)) if error.code == Code::UnknownName => Err(error),
        Some(project) => return project.map(|project| Some(spec(&project, settings))),
    };
    let is_part_of = |whole: PathBuf| {
        let mut sources = Sources::default();
        project::read(&mut Files::new(&mut sources, files.given), settings, &[whole], true).is_ok()
            && sources.paths().any(|read| normalized(read) == normalized(path))
    };
    match usual(folder, "").filter(|_| !is_usual) {
        _ if folder.ancestors().filter_map(|folder| usual(folder, "")).any(is_part_of) => Ok(None),
        Some(base) => {
            let merged = project::read(files, settings, &[base, path.to_owned()], false)?;
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            Ok(Some(spec(&project::Project { name, ..merged }, settings)))
        }
        None => alone,
    }
}

pub fn is_named_compose(path: &Path) -> bool {
    path.file_name().unwrap_or_default().to_string_lossy().split(['.', '-', '_']).any(|part| part == "compose")
}

/// Later files are merged into earlier ones, as with several `-f`.
pub fn read(files: &mut Files, settings: &Settings, paths: &[PathBuf]) -> Read<Spec> {
    project::read(files, settings, paths, false).map(|project| spec(&project, settings))
}

fn spec(project: &project::Project, settings: &Settings) -> Spec {
    let (topology, inspections_as_spec) = topology::build(project, settings.hard_recovery);
    let inspections = claims::inspect(project);
    let deployment = Deployment {
        has_built_in_claims: false,
        inspections,
        inspections_as_spec,
        ..Deployment::new(Arc::new(topology))
    };
    Spec { deployments: vec![deployment], ..Spec::default() }
}
