//! Reads from a service what Swarm's scheduler and updater go by.

use super::constraints::Constraint;
use crate::formats::compose::environment::Value;
use crate::formats::compose::ports::Port;
use crate::formats::compose::quantities::{bytes, nano_cpus};
use crate::formats::compose::service::{Health, RESTART_CONDITION, Restart, Service};
use crate::formats::compose::setting::Setting;
use crate::protocol::topology::listed;
use crate::source::Span;

pub const CONSTRAINTS: &str = "deploy.placement.constraints";
pub const MAX_PER_NODE: &str = "deploy.placement.max_replicas_per_node";
pub const RESERVATIONS: &str = "deploy.resources.reservations";
const MAX_REPLICAS: u64 = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Service,
    /// Its tasks run to their end, so one place at a time is enough.
    Job,
}

/// How the tasks of a service are replaced, in an update or in a rollback.
pub struct Replacement {
    pub starts_first: bool,
    /// How many slots are replaced at once. Zero is all of them.
    pub parallelism: u64,
}

/// A service of a stack.
pub struct Workload {
    pub mode: Mode,
    /// The number of tasks that need a place at once, or `None` for one on each node.
    pub replicas: Option<u64>,
    pub constraints: Vec<(Constraint, Value)>,
    /// Zero is no limit.
    pub max_per_node: u64,
    /// Whether it is spread over the values of a label, and so perhaps not evenly over the nodes.
    pub has_preferences: bool,
    pub host_ports: Vec<Port>,
    pub nano_cpus: u64,
    pub memory: u64,
    pub restarts: bool,
    pub restarts_on_success: bool,
    pub has_check: bool,
    pub update: Replacement,
    pub rollback: Replacement,
    /// The value of the module's `FailureAction`.
    pub failure_action: &'static str,
    pub max_failures_per_mille: u64,
}

/// Why a service has no workload.
pub enum Unreadable {
    /// The engine refuses the setting at this place, for this reason.
    Refused(Span, String),
    /// Nothing can be said of it, for this reason.
    Doubtful(String),
}

type Parsed<T> = Result<T, Unreadable>;

/// Parses the setting at `path`, if there is one. `wanted` says what it has to be.
fn parsed<T>(service: &Service, path: &str, wanted: &str, parse: impl Fn(&str) -> Option<T>) -> Parsed<Option<T>> {
    let Some(setting) = service.settings.at(path) else { return Ok(None) };
    let value = setting.known().ok_or_else(|| needs_variable(&setting))?;
    parse(&value.text).map(Some).ok_or_else(|| Unreadable::Refused(setting.span, format!("`{path}` must be {wanted}")))
}

fn needs_variable(setting: &Setting) -> Unreadable {
    let mut unset = Vec::new();
    _ = setting.find_unset(&mut Default::default(), &mut unset);
    let names = listed(unset.iter().map(|variable| &variable.name));
    Unreadable::Doubtful(format!("a setting needs the unset {names}, and `docker stack deploy` reads no `.env`"))
}

fn count(service: &Service, path: &str) -> Parsed<Option<u64>> {
    parsed(service, path, "a whole number", |text| text.parse::<u32>().ok().map(u64::from))
}

fn one_of<T: Copy>(service: &Service, path: &str, options: &[(&str, T)]) -> Parsed<T> {
    let wanted = format!("one of {}", Vec::from_iter(options.iter().map(|(name, _)| *name)).join(", "));
    let chosen =
        parsed(service, path, &wanted, |text| options.iter().find(|(name, _)| *name == text || text.is_empty()))?;
    Ok(chosen.unwrap_or(&options[0]).1)
}

fn failure_action(service: &Service, config: &str) -> Parsed<&'static str> {
    let actions = [("pause", "Pause"), ("continue", "Continue"), ("rollback", "Rollback")];
    one_of(service, &format!("deploy.{config}.failure_action"), &actions)
}

fn replacement(service: &Service, config: &str) -> Parsed<Replacement> {
    failure_action(service, config)?;
    Ok(Replacement {
        starts_first: one_of(
            service,
            &format!("deploy.{config}.order"),
            &[("stop-first", false), ("start-first", true)],
        )?,
        parallelism: count(service, &format!("deploy.{config}.parallelism"))?.unwrap_or(1),
    })
}

/// Without a `restart_policy`, only `restart: on-failure` differs from the default.
fn restart(service: &Service) -> Parsed<Restart> {
    if !service.has("deploy.restart_policy") {
        return Ok(if service.restart == Restart::OnFailure { Restart::OnFailure } else { Restart::Always });
    }
    one_of(
        service,
        RESTART_CONDITION,
        &[("any", Restart::Always), ("on-failure", Restart::OnFailure), ("none", Restart::No)],
    )
}

/// Whether Swarm replaces a task that has failed.
pub fn restarts(service: &Service) -> bool {
    !matches!(restart(service), Ok(Restart::No))
}

fn constraints(service: &Service) -> Parsed<Vec<(Constraint, Value)>> {
    let mut constraints = Vec::new();
    for item in service.settings.items_at(CONSTRAINTS) {
        let value = item.known().ok_or_else(|| needs_variable(&item))?;
        constraints
            .push((Constraint::parse(&value.text).map_err(|why| Unreadable::Refused(item.span, why.into()))?, value));
    }
    Ok(constraints)
}

/// Lists a service's ports. In a stack, a later file's port replaces an earlier file's of the same number.
pub fn ports(service: &Service) -> impl Iterator<Item = &Port> {
    let is_replaced = |position: usize, port: &Port| {
        service.ports[position..]
            .iter()
            .any(|later| later.span.file != port.span.file && later.shares_number_with(port))
    };
    service.ports.iter().enumerate().filter(move |&(position, port)| !is_replaced(position, port)).map(|(_, port)| port)
}

fn host_ports(service: &Service) -> Parsed<Vec<Port>> {
    for item in service.settings.items_at("ports") {
        let is_unknown = |key: &str| item.get(key).is_some_and(|part| part.known().is_none());
        let is_host_mode = item.known_at("mode").is_some_and(|mode| mode.text == "host");
        if is_unknown("mode") || (is_host_mode && ["published", "target"].into_iter().any(is_unknown)) {
            return Err(needs_variable(&item));
        }
    }
    Ok(ports(service).filter(|port| port.is_host_mode && port.published.is_some()).cloned().collect())
}

impl Workload {
    pub fn read(service: &Service) -> Parsed<Workload> {
        let modes = [
            ("replicated", (Mode::Service, false)),
            ("global", (Mode::Service, true)),
            ("replicated-job", (Mode::Job, false)),
            ("global-job", (Mode::Job, true)),
        ];
        let (mode, is_global) = one_of(service, "deploy.mode", &modes)?;
        let replicas = count(service, "deploy.replicas")?.unwrap_or(1);
        let ratio = |text: &str| text.parse::<f64>().ok().filter(|ratio| (0.0..=1.0).contains(ratio));
        let ratio = parsed(service, "deploy.update_config.max_failure_ratio", "from 0 to 1", ratio)?;
        let restart = restart(service)?;
        let workload = Workload {
            mode,
            replicas: (!is_global).then_some(if mode == Mode::Job { replicas.min(1) } else { replicas }),
            constraints: constraints(service)?,
            max_per_node: count(service, MAX_PER_NODE)?.unwrap_or(0),
            has_preferences: service.has("deploy.placement.preferences"),
            host_ports: host_ports(service)?,
            nano_cpus: parsed(service, &format!("{RESERVATIONS}.cpus"), "a number", nano_cpus)?.unwrap_or(0),
            memory: parsed(service, &format!("{RESERVATIONS}.memory"), "a size, such as `512M`", bytes)?.unwrap_or(0),
            restarts: restart != Restart::No,
            restarts_on_success: restart == Restart::Always,
            has_check: service.health == Health::Checked,
            update: replacement(service, "update_config")?,
            rollback: replacement(service, "rollback_config")?,
            failure_action: failure_action(service, "update_config")?,
            max_failures_per_mille: (ratio.unwrap_or(0.0) * 1000.0).round() as u64,
        };
        if replicas > MAX_REPLICAS {
            return Err(Unreadable::Doubtful(format!("at most {MAX_REPLICAS} replicas are modelled")));
        }
        if service.has(&format!("{RESERVATIONS}.generic_resources")) {
            return Err(Unreadable::Doubtful("`generic_resources` are not modelled".into()));
        }
        Ok(workload)
    }

    /// The most tasks that one node takes, whatever its size.
    pub fn allowed_per_node(&self) -> Option<u64> {
        if self.host_ports.is_empty() { Some(self.max_per_node).filter(|&most| most > 0) } else { Some(1) }
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Constraint> {
        self.constraints.iter().map(|(constraint, _)| constraint)
    }
}
