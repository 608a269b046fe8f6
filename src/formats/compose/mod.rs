//! Compose files, as far as they say what starts after what.

mod claims;
mod environment;
mod project;
mod service;
mod topology;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::yaml::{Read, Yaml};
use super::{Files, Settings, Spec};
use crate::protocol::Deployment;

/// Whether a folder's file is a project of its own, rather than a part of one or something else.
pub fn looks_like_project(document: &Yaml) -> bool {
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

/// Compose looks for these when it is given no `-f`.
pub fn is_usual_name(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem == "compose" || stem == "docker-compose")
}

/// The file that it then merges into this one.
pub fn override_of(path: &Path) -> Option<PathBuf> {
    let overrides = ["override.yml", "override.yaml"].map(|ending| path.with_extension(ending));
    overrides.into_iter().find(|found| is_usual_name(path) && found.is_file())
}

/// Later files are merged into earlier ones, as with several `-f`.
pub fn read(files: &mut Files, settings: &Settings, paths: &[PathBuf]) -> Read<Spec> {
    let project = project::read(files, settings, paths)?;
    let (topology, inspections_as_spec) = topology::build(&project, settings.hard_recovery);
    let inspections = claims::inspect(&project);
    let deployment = Deployment {
        has_built_in_claims: false,
        inspections,
        inspections_as_spec,
        ..Deployment::new(Arc::new(topology))
    };
    Ok(Spec { deployments: vec![deployment], ..Spec::default() })
}
