//! A Compose project as a graph: its services, and the dependencies between them.

use std::path::PathBuf;

use fixedbitset::FixedBitSet;
use hashbrown::HashSet;
use indexmap::{IndexMap, IndexSet};
use petgraph::graph::DiGraph;

use super::environment::Value;
use super::fault::Advice;
use super::images::{Dockerfiles, ImageCheck};
use super::merging::{self, Definitions, Loader, Merged};
use super::profiles::{Activity, Enabled, Profiles};
use super::programs::{self, Lifetime};
use super::service::{Condition, Dependency, Health, Service};
use super::stack::{self, Runtime};
use crate::formats::yaml::Read;
use crate::formats::{Files, Settings, normalized};
use crate::protocol::Finding;
use crate::source::{Code, Diagnostic, Span};
use crate::spec::DockerRuntime;

const MAX_DEPENDENCIES: usize = 1_000_000;
/// The keys of a service in which an empty variable can keep the project from coming up.
const KEYS_THAT_NEED_VALUES: [&str; 7] =
    ["image", "ports", "volumes", "networks", "network_mode", "container_name", "deploy"];

/// All that a project is made from. An edit is tried on a copy of it.
#[derive(Clone)]
pub struct Source {
    pub definitions: Definitions,
    image_checks: Vec<ImageCheck>,
    pub enabled: Enabled,
    pub runtime: Runtime,
    /// The required items of `env_file` that are not there, as they are written.
    pub missing_files: Vec<String>,
}

/// A merged project. Its vectors are indexed by a service's position in `services`.
pub struct Project {
    pub name: String,
    pub span: Span,
    pub source: Source,
    pub services: Vec<Service>,
    /// Each service's dependencies, with the index of the service depended on.
    pub dependencies: Vec<Vec<(usize, Dependency)>>,
    pub lifetimes: Vec<Lifetime>,
    /// Whether the service has a health check, or another relies on its image having one.
    pub is_checked: Vec<bool>,
    pub profiles: Profiles,
}

/// A dependency of the service `from` on the service `to`.
#[derive(Clone, Copy)]
pub struct Edge<'p> {
    pub from: usize,
    pub to: usize,
    pub dependency: &'p Dependency,
}

/// Compose files that are merged into one project, with the options for them alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ComposeSet {
    /// The name of the project in reports.
    pub name: String,
    /// The files, of which there is at least one. Each is merged into those before it.
    pub files: Vec<PathBuf>,
    /// The profiles to turn on. With none, those of the settings count.
    pub profiles: Vec<String>,
    /// What runs the files, unless the settings say.
    pub runtime: Option<DockerRuntime>,
}

impl ComposeSet {
    /// Returns the set of these files, which is named after the first and has no options of its own.
    pub fn of(files: &[PathBuf]) -> Self {
        let name = files.first().and_then(|file| file.file_stem()).unwrap_or_default().to_string_lossy().into_owned();
        ComposeSet { name, files: files.to_vec(), profiles: Vec::new(), runtime: None }
    }
}

/// Merges the files into one project. `is_found` means that they were found by their default names, in which case
/// `COMPOSE_FILE` replaces them, as it does in Compose.
pub fn read(files: &mut Files, settings: &Settings, paths: &[PathBuf], is_found: bool) -> Read<Project> {
    read_set(files, settings, &ComposeSet::of(paths), is_found)
}

/// Does the same for files that have options of their own.
pub fn read_set(files: &mut Files, settings: &Settings, set: &ComposeSet, is_found: bool) -> Read<Project> {
    let paths = &set.files[..];
    let mut merged = merging::read(files, settings, paths, is_found, Loader::Compose)?;
    let has_cluster = (settings.nodes.is_some() && !settings.are_nodes_a_default) || !files.given.node_lists.is_empty();
    let runtime = stack::runtime(&merged.definitions, settings.runtime.or(set.runtime), has_cluster);
    if runtime.is_swarm() {
        // A stack has only the files that are named, so a default override is left to be checked as an overlay.
        let (named, found) = paths.split_at(if is_found { 1 } else { paths.len() });
        found.iter().for_each(|path| _ = files.used.remove(&normalized(path)));
        merged = merging::read(files, settings, named, is_found, Loader::Stack)?;
    }
    let Merged { definitions, profiles, first } = merged;
    let (Some(span), false) = (first, definitions.services.is_empty()) else {
        let error = Diagnostic::new(Code::Malformed, format!("`{}` has no service", paths[0].display()));
        return Err(Diagnostic { span: first, ..error });
    };
    let mut dockerfiles = Dockerfiles::default();
    let image_checks = definitions.services.values().map(|service| dockerfiles.image_check(files, service)).collect();
    let enabled = match if set.profiles.is_empty() { &settings.profiles[..] } else { &set.profiles } {
        [] => Enabled { profiles, is_exact: false },
        asked => Enabled { profiles: asked.to_vec(), is_exact: true },
    };
    let missing_files = missing_files(files, &definitions);
    Project::new(set.name.clone(), span, Source { definitions, image_checks, enabled, runtime, missing_files })
}

/// Such a file is often kept out of a repository, so that it is missing here says little.
fn missing_files(files: &Files, definitions: &Definitions) -> Vec<String> {
    let mut paths = IndexMap::new();
    for item in definitions.services.values().flat_map(|service| service.items_at("env_file")) {
        let is_required = item.known_at("required").and_then(|flag| flag.flag()) != Some(false);
        let path = item.get("path").unwrap_or(item);
        if let Some((folder, name)) = path.folder().zip(path.known()).filter(|_| is_required) {
            paths.insert(folder.join(name.text), name.written);
        }
    }
    let missing: IndexSet<String> =
        paths.into_iter().filter(|(path, _)| !files.exists(path)).map(|(_, name)| name).collect();
    missing.into_iter().collect()
}

/// Finds the service that each dependency names. Swarm ignores dependencies, and Compose those of a service that does
/// not start, so these may name none.
fn resolve(services: &[Service], profiles: &Profiles, source: &Source) -> Read<Vec<Vec<(usize, Dependency)>>> {
    let names = &source.definitions.services;
    let mut resolved = Vec::new();
    let mut count = 0;
    for (service, activity) in services.iter().zip(&profiles.activity) {
        let mut known = Vec::new();
        for dependency in service.dependencies()? {
            let Value { text, written, span } = &dependency.name;
            match names.get_index_of(text) {
                Some(position) => known.push((position, dependency)),
                None if source.runtime.is_swarm() || *activity == Activity::Under(Vec::new()) => {}
                None => {
                    let message = format!("`{}` depends on `{written}`, and there is no such service", service.name);
                    let error = Diagnostic::at(Code::UnknownName, *span, message);
                    return Err(error.suggest(written, names.keys().map(String::as_str)));
                }
            }
        }
        count += known.len();
        if count > MAX_DEPENDENCIES {
            let message = format!("a project has at most {MAX_DEPENDENCIES} dependencies");
            return Err(Diagnostic::at(Code::Limit, service.span, message));
        }
        resolved.push(known);
    }
    Ok(resolved)
}

/// Returns the strongly connected components (SCCs) of a graph on `0..size`, each after those that it has edges to.
pub fn components(size: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), (), usize>::with_capacity(size, 0);
    (0..size).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(edges);
    let components = petgraph::algo::kosaraju_scc(&graph).into_iter();
    components.map(|component| component.into_iter().map(|node| node.index()).collect()).collect()
}

impl Project {
    pub fn new(name: String, span: Span, source: Source) -> Read<Self> {
        let written = source.definitions.services.iter().zip(&source.image_checks);
        let services = written.map(|((name, settings), &check)| Service::new(name, settings, check));
        let services = services.collect::<Read<Vec<_>>>()?;
        let profiles = Profiles::new(&services, &source.enabled);
        let dependencies = resolve(&services, &profiles, &source)?;
        let mut lifetimes = Vec::from_iter(services.iter().map(programs::lifetime));
        let mut is_checked = Vec::from_iter(services.iter().map(|service| service.health == Health::Checked));
        // The way in which a service is awaited also shows whether it is a job or has a health check.
        for &(other, Dependency { condition, is_required, .. }) in dependencies.iter().flatten() {
            match condition {
                Condition::Completed => lifetimes[other] = Lifetime::Job,
                Condition::Healthy => is_checked[other] |= is_required && services[other].health == Health::Unstated,
                Condition::Started => {}
            }
        }
        Ok(Project { name, span, source, services, dependencies, lifetimes, is_checked, profiles })
    }

    /// Returns a service as it would be if the advice were followed.
    pub fn edited_service(&self, service: usize, advice: &Advice) -> Read<Service> {
        let mut source = self.source.clone();
        advice.apply(&mut source.definitions, service);
        Service::new(&self.services[service].name, &source.definitions.services[service], source.image_checks[service])
    }

    pub fn index_of(&self, service: &str) -> Option<usize> {
        self.source.definitions.services.get_index_of(service)
    }

    /// Finds the first service that has nothing to run, which suggests an overlay without its base.
    pub fn service_without_image(&self) -> Option<Finding> {
        let service = self.services.iter().find(|service| !service.has_source())?;
        Some(Finding { text: format!("`{}` has neither `image` nor `build`", service.name), span: service.span })
    }

    /// Lists the variables that are not set, and without which the project may be refused.
    pub fn unset_variables(&self) -> Read<IndexSet<String>> {
        let mut names = IndexSet::new();
        let mut seen = HashSet::new();
        let sections = self.services.iter().map(|service| &service.settings).chain([&self.source.definitions.top]);
        for (key, setting) in sections.flat_map(|section| section.entries()) {
            let mut unset = Vec::new();
            setting.find_unset(&mut seen, &mut unset)?;
            let is_needed = KEYS_THAT_NEED_VALUES.contains(&key.as_str());
            names.extend(unset.into_iter().filter(|it| is_needed || it.is_required).map(|variable| variable.name));
        }
        names.sort();
        Ok(names)
    }

    pub fn edges_from(&self, from: usize) -> impl Iterator<Item = Edge<'_>> {
        self.dependencies[from].iter().map(move |(to, dependency)| Edge { from, to: *to, dependency })
    }

    /// Lists all dependencies, whatever the profiles.
    pub fn edges(&self) -> impl Iterator<Item = Edge<'_>> {
        (0..self.services.len()).flat_map(|from| self.edges_from(from))
    }

    /// Lists the keys by which the dependant takes the volumes or a namespace of its dependency.
    pub fn sharing_keys(&self, edge: Edge) -> impl Iterator<Item = &'static str> {
        let name = &self.services[edge.to].name;
        let references = self.services[edge.from].references.iter();
        references.filter(move |(key, shared)| *key != "links" && shared.text == *name).map(|&(key, _)| key)
    }

    /// Whether Compose waits for the condition of a dependency, where both ends start.
    pub fn is_waited_for(&self, edge: Edge) -> bool {
        self.services[edge.from].waits() && self.services[edge.to].has_container()
    }

    /// Whether both ends of a dependency get a container, where both start.
    pub fn joins_containers(&self, edge: Edge) -> bool {
        self.services[edge.from].has_container() && self.services[edge.to].has_container()
    }

    /// For each pair, tells whether the first service starts only after the second has met a condition that
    /// `is_enough`. It may wait for that itself, or for other services that do.
    pub fn awaits(&self, pairs: &[(usize, usize)], is_enough: impl Fn(Condition) -> bool) -> Vec<bool> {
        let mut is_waited_for = vec![false; self.services.len()];
        self.edges().for_each(|edge| is_waited_for[edge.to] |= is_enough(edge.dependency.condition));
        let targets: IndexSet<usize> = pairs.iter().map(|&(_, to)| to).filter(|&to| is_waited_for[to]).collect();
        if targets.is_empty() {
            return vec![false; pairs.len()];
        }
        // An optional dependency promises nothing where a profile can leave it out.
        let is_certain =
            |edge: &Edge| edge.dependency.is_required || self.profiles.first_without(edge.from, edge.to).is_none();
        let certain = self.edges().filter(is_certain).map(|edge| (edge.from, edge.to));
        let mut awaited = vec![FixedBitSet::new(); self.services.len()];
        for from in components(self.services.len(), certain).into_iter().flatten() {
            let mut before_start = FixedBitSet::new();
            for edge in self.edges_from(from) {
                if is_certain(&edge) {
                    before_start.union_with(&awaited[edge.to]);
                }
                let is_met = is_enough(edge.dependency.condition) && self.is_waited_for(edge);
                if let Some(target) = targets.get_index_of(&edge.to).filter(|_| is_met) {
                    before_start.grow_and_insert(target);
                }
            }
            awaited[from] = before_start;
        }
        let is_awaited =
            |&(from, to): &(usize, usize)| targets.get_index_of(&to).is_some_and(|bit| awaited[from].contains(bit));
        pairs.iter().map(is_awaited).collect()
    }

    /// Keeps the dependencies whose provider is not [awaited](Self::awaits) in any way.
    pub fn unawaited<'p>(
        &self,
        edges: impl Iterator<Item = Edge<'p>>,
        is_enough: impl Fn(Condition) -> bool,
    ) -> Vec<Edge<'p>> {
        let edges = Vec::from_iter(edges.filter(|edge| !is_enough(edge.dependency.condition)));
        let pairs = Vec::from_iter(edges.iter().map(|edge| (edge.from, edge.to)));
        let answers = edges.into_iter().zip(self.awaits(&pairs, is_enough));
        answers.filter(|&(_, is_awaited)| !is_awaited).map(|(edge, _)| edge).collect()
    }
}
