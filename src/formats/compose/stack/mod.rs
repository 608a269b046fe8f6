//! Checks a Compose file as a stack of Docker Swarm.
//!
//! `refusals` finds what `docker stack deploy` does not take. Each other question is about one service, and is put to
//! the module in `std:swarm`: `workload` reads the service, `cluster` gives the nodes, `crowding` works out how much of
//! them the other services take, and `systems` builds the instance. `stories` tells its failures in Docker's words.

mod cluster;
mod constraints;
mod crowding;
mod refusals;
mod resources;
mod stories;
mod systems;
mod workload;

pub use self::cluster::Cluster;
pub use self::systems::{Annotations, EditedSystem, LIBRARY, ServiceSystem, Systems, systems};
use self::workload::{Mode, Workload};
use super::fault::{Advice, Claim, Fault, Level};
use super::merging::Definitions;
use super::profiles::DEFAULT_SELECTION;
use super::programs::{Lifetime, seems_to_wait};
use super::project::{Edge, Project};
use super::rules::schema::is_compose_key;
use super::service::RESTART_CONDITION;
use super::setting::{Setting, Shape};
use crate::budget::{Budget, Stop};
use crate::spec::DockerRuntime;

/// The claims on a service that follow `comes_up`, each with whether it is an error.
pub const LATER_CLAIMS: [(&str, bool); 4] =
    [("update_ends", true), ("serves_in_update", false), ("rollback_recovers", false), ("survives_node_loss", false)];
/// The keys of `deploy` that only Swarm honours.
const SWARM_KEYS: [&str; 4] = ["placement", "update_config", "rollback_config", "endpoint_mode"];

/// The keys of a service that shape a project in a way that no stack can have. Whoever uses one runs Compose.
const PROJECT_KEYS: [&str; 4] = ["extends", "profiles", "develop", "provider"];

/// What is taken to run a file.
#[derive(Clone, Copy)]
pub enum Runtime {
    /// It has a key for Swarm, if any, together with the key that rules Swarm out.
    Compose(Option<[&'static str; 2]>),
    /// It has the key that says so, or else the user did.
    Swarm(Option<&'static str>),
}

impl Runtime {
    pub fn is_swarm(self) -> bool {
        matches!(self, Runtime::Swarm(_))
    }

    /// Says what the file was taken for, and why if that was a choice.
    pub fn description(self) -> String {
        match self {
            Runtime::Compose(None) => "a Compose project".into(),
            Runtime::Compose(Some([swarm_key, key])) => {
                format!("a Compose project (it has `{swarm_key}`, but also `{key}`; `--as swarm` overrides that)")
            }
            Runtime::Swarm(None) => "a Swarm stack".into(),
            Runtime::Swarm(Some(key)) => format!("a Swarm stack (it has `{key}`; `--as compose` overrides that)"),
        }
    }
}

fn has_compose_keys(service: &Setting) -> bool {
    service.get("depends_on").is_some_and(|dependencies| dependencies.shape() == Shape::Map)
        || service.entries().iter().any(|(key, _)| is_compose_key(key) || key == "build" || key == "container_name")
}

/// Tells a stack from a Compose project, unless the user has said which it is.
pub fn runtime(
    Definitions { services, top, .. }: &Definitions,
    asked: Option<DockerRuntime>,
    has_cluster: bool,
) -> Runtime {
    let deploys = || services.values().filter_map(|service| service.get("deploy"));
    let has_key = |key: &&str| {
        let is_empty = |value: &Setting| value.shape() == Shape::Map && value.entries().is_empty();
        deploys().any(|deploy| deploy.get(key).is_some_and(|value| !is_empty(&value)))
    };
    // Compose does what the default mode says too.
    let has_mode = || deploys().filter_map(|deploy| deploy.known_at("mode")).any(|mode| mode.text != "replicated");
    let has_overlay = || {
        let networks = top.get("networks").map(|all| all.entries()).unwrap_or_default();
        networks.iter().any(|(_, network)| network.known_at("driver").is_some_and(|driver| driver.text == "overlay"))
    };
    let project_key = || {
        let in_service =
            PROJECT_KEYS.into_iter().find(|key| services.values().any(|service| service.get(key).is_some()));
        let is_only_built =
            services.values().any(|service| service.get("build").is_some() && service.get("image").is_none());
        in_service.or(top.get("include").map(|_| "include")).or(is_only_built.then_some("build"))
    };
    let swarm_key = || {
        let key = SWARM_KEYS.into_iter().find(has_key).or_else(|| has_mode().then_some("mode"));
        key.or_else(|| has_overlay().then_some("driver: overlay"))
    };
    match asked {
        Some(DockerRuntime::Compose) => Runtime::Compose(None),
        Some(DockerRuntime::Swarm) => Runtime::Swarm(None),
        None => match swarm_key().map(|key| (key, project_key())) {
            Some((key, None)) => Runtime::Swarm(Some(key)),
            Some((key, Some(project_key))) => Runtime::Compose(Some([key, project_key])),
            // Whoever gives a cluster means a file that a swarm could run to be a stack.
            None if has_cluster && project_key().is_none() && !services.values().any(has_compose_keys) => {
                Runtime::Swarm(None)
            }
            None => Runtime::Compose(None),
        },
    }
}

/// Swarm starts all services at once, and relies on restarts to get past a dependency that is not ready.
fn race(project: &Project, edge: Edge) -> Option<Fault> {
    let service = &project.services[edge.from];
    let gets_one_try = !workload::restarts(service) && service.fact("retries") != Some(true) && !seems_to_wait(service);
    (gets_one_try && project.joins_containers(edge) && edge.dependency.key == "depends_on").then(|| {
        let fault = Fault::new(
            Claim::NoRace,
            Level::Warning,
            edge.from,
            service.line_of(RESTART_CONDITION),
            "may run, with no retry, before",
        );
        fault
            .naming(edge.to, " is ready, as Swarm ignores `depends_on`")
            .advising(Advice::set(RESTART_CONDITION, "on-failure"))
    })
}

/// By default Swarm restarts even a task that has succeeded, whatever `restart` says.
fn endless_job(project: &Project, index: usize) -> Option<Fault> {
    let service = &project.services[index];
    let is_restarted =
        Workload::read(service).is_ok_and(|workload| workload.mode == Mode::Service && workload.restarts_on_success);
    let predicate = "will be run again and again, as Swarm restarts a task that exits";
    (is_restarted && matches!(project.lifetimes[index], Lifetime::Job | Lifetime::Once)).then(|| {
        let fault = Fault::new(Claim::ComesUp, Level::Warning, index, service.line_of(RESTART_CONDITION), predicate);
        fault.advising(Advice::set(RESTART_CONDITION, "on-failure"))
    })
}

/// Applies the rules that need no model of the cluster.
pub fn faults(project: &Project, budget: &Budget) -> Result<Vec<Fault>, Stop> {
    let mut found = refusals::faults(project, budget)?;
    found.extend((0..project.services.len()).filter_map(|service| endless_job(project, service)));
    found.extend(project.edges().filter_map(|edge| race(project, edge)));
    Ok(found.into_iter().map(|fault| fault.under(DEFAULT_SELECTION)).collect())
}
