//! A Compose project as a graph: its services, and the dependencies between them.

use std::path::PathBuf;

use indexmap::IndexMap;

use super::environment::Value;
use super::merging::{self, Merged};
use super::service::{Condition, Dependency, Health, Service};
use crate::formats::yaml::Read;
use crate::formats::{Files, Settings};
use crate::protocol::Finding;
use crate::source::{Code, Diagnostic, Span};

const MAX_DEPENDENCIES: usize = 1_000_000;

/// A merged project. Its vectors are indexed by a service's position in `services`.
pub struct Project {
    pub name: String,
    pub span: Span,
    pub services: IndexMap<String, Service>,
    /// Each service's dependencies, with the index of the service depended on.
    pub dependencies: Vec<Vec<(usize, Dependency)>>,
    /// Whether the service is marked as a job, or another waits for it to complete.
    pub is_job: Vec<bool>,
    /// Whether the service has a health check in the file, or another relies on its image having one.
    pub is_checked: Vec<bool>,
    /// The profiles that `COMPOSE_PROFILES` enables.
    pub profiles: Vec<String>,
}

impl Project {
    /// Finds the first service that has nothing to run, which suggests an overlay without its base.
    pub fn service_without_image(&self) -> Option<Finding> {
        let (name, service) = self.services.iter().find(|(_, service)| !service.has_source)?;
        Some(Finding { text: format!("`{name}` has neither `image` nor `build`"), span: service.span })
    }
}

/// Merges the files into one project. `is_found` means that they were found by their default names, in which case
/// `COMPOSE_FILE` replaces them, as it does in Compose.
pub fn read(files: &mut Files, settings: &Settings, paths: &[PathBuf], is_found: bool) -> Read<Project> {
    let Merged { services, profiles, first } = merging::read(files, settings, paths, is_found)?;
    let (Some(span), false) = (first, services.is_empty()) else {
        return Err(Diagnostic {
            span: first,
            ..Diagnostic::new(Code::Malformed, format!("`{}` has no service", paths[0].display()))
        });
    };
    // Resolve the dependencies' names. The way in which a service is awaited also shows whether it is a job or has a
    // health check.
    let mut dependencies = Vec::new();
    let mut is_job = services.values().map(|service| service.is_marked("job")).collect::<Vec<_>>();
    let mut is_checked: Vec<bool> =
        services.values().map(|service| matches!(service.health(), Health::Checked)).collect();
    let mut count = 0;
    for (name, service) in &services {
        let mut known = Vec::new();
        for dependency in service.dependencies() {
            let Value { text, written, span } = &dependency.name;
            match services.get_index_of(text) {
                Some(position) => known.push((position, dependency)),
                None => {
                    let error = Diagnostic::at(
                        Code::UnknownName,
                        *span,
                        format!("`{name}` depends on `{written}`, and there is no such service"),
                    );
                    return Err(error.suggest(written, services.keys().map(String::as_str)));
                }
            }
        }
        for &(other, Dependency { condition, is_required, .. }) in &known {
            is_job[other] |= condition == Condition::Completed;
            is_checked[other] |=
                condition == Condition::Healthy && is_required && matches!(services[other].health(), Health::Unstated);
        }
        count += known.len();
        if count > MAX_DEPENDENCIES {
            return Err(Diagnostic::at(
                Code::Limit,
                service.span,
                format!("a project has at most {MAX_DEPENDENCIES} dependencies"),
            ));
        }
        dependencies.push(known);
    }
    let name = paths[0].file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Project { name, span, services, dependencies, is_job, is_checked, profiles })
}
