//! Builds for each service of a stack the system that is checked: an instance of the module in `std:swarm`, with the
//! service's settings and its room on the cluster as arguments.

use super::cluster::Cluster;
use super::crowding::Contest;
use super::stories::Situation;
use super::workload::{Mode, RESERVATIONS, Replacement, Unreadable, Workload};
use crate::budget::Budget;
use crate::formats::compose::fault::{self, Advice};
use crate::formats::compose::project::Project;
use crate::formats::yaml::{self, Read};
use crate::language::build::{At, Item};
use crate::model::{Claim, Model, Role};
use crate::protocol::Finding;
use crate::source::{Code, Diagnostic};
use crate::spec::Draft;

pub const LIBRARY: &str = "std:swarm";
const MODULE: &str = "Service";
const MAX_SERVICES: usize = 1_000;
/// The module states its errors twice: for the best placement of other services, and with this suffix for any.
const WHEN_CROWDED: &str = "_when_crowded";
const COMES_UP: &str = fault::Claim::ComesUp.name();

/// The system of one service, with what is needed to report on it.
pub struct ServiceSystem {
    pub name: String,
    pub system: Item,
    pub annotations: Annotations,
    pub stories: Vec<Draft<EditedSystem>>,
}

/// A piece of advice, and the system of the service that follows it.
pub struct EditedSystem {
    pub advice: String,
    pub name: String,
    pub system: Item,
}

/// What the module cannot say about its own claims.
#[derive(Clone, Default)]
pub struct Annotations {
    is_job: bool,
    has_volumes: bool,
    rivals: String,
    /// What every claim takes for granted about other services.
    assumption: Option<String>,
    /// By claim, the nodes that it needs of an open cluster.
    fewest_nodes: Vec<(&'static str, usize)>,
}

impl Annotations {
    /// Whether a claim of the module is reported for this service.
    pub fn reports(&self, claim: &str) -> bool {
        claim != "no_deadlock"
            && !claim.ends_with(WHEN_CROWDED)
            && (!self.is_job || claim == COMES_UP || claim == "in_range")
    }

    /// Makes a pass count only if the service comes up, and if the claim holds wherever the others are placed. Drops the
    /// notes on steps that this service never takes.
    pub fn apply(&self, model: &mut Model) {
        let stated = std::mem::take(&mut model.claims);
        let when_crowded = |claim: &str| stated.iter().find(|it| it.name.strip_suffix(WHEN_CROWDED) == Some(claim));
        let is_reported =
            |claim: &&Claim| !matches!(claim.role, Role::VacuityCheck { .. }) && self.reports(&claim.name);
        let mut checks = Vec::new();
        for claim in stated.iter().filter(is_reported) {
            let needed = self.fewest_nodes.iter().find(|&&(name, nodes)| name == claim.name && nodes > 1);
            let nodes = needed.map(|(_, nodes)| format!("on {nodes} nodes or more"));
            let data = (self.has_volumes && claim.name == "survives_node_loss")
                .then(|| "but for its volumes' data".to_owned());
            let proviso = nodes
                .into_iter()
                .chain(data)
                .chain(self.assumption.clone())
                .reduce(|first, second| format!("{first}, {second}"));
            model.claims.push(Claim { proviso, ..claim.clone() });
            let crowded = when_crowded(&claim.name)
                .map(|it| (it, format!("it depends on where the scheduler puts {}", self.rivals)));
            let not_up = when_crowded(COMES_UP)
                .filter(|_| claim.name != COMES_UP)
                .map(|it| (it, "the service may not come up".to_owned()));
            for (check, note) in not_up.into_iter().chain(crowded).filter(|_| claim.role == Role::Stated) {
                let role = Role::VacuityCheck { note: Some(note), about: Some(claim.name.clone()) };
                let name = format!("{} for {}", check.name, claim.name);
                checks.push(Claim { name, role, expect_failure: true, overrules: true, ..check.clone() });
            }
        }
        model.claims.extend(checks);
    }
}

/// Builds the system called `name`.
fn system(name: &str, situation: &Situation) -> Item {
    let Situation { service, workload, cluster, contest, rooms, .. } = *situation;
    let at = At(service.span);
    let int = |number: u64| at.int(number.try_into().unwrap_or(i64::MAX));
    let order = |replacement: &Replacement| at.name(if replacement.starts_first { "StartFirst" } else { "StopFirst" });
    let mut arguments = vec![
        ("Node", at.name("Node")),
        workload.replicas.map_or(("GLOBAL", at.bool(true)), |replicas| ("REPLICAS", int(replicas))),
        ("MATCHES", at.list(rooms.matches.iter().map(|&matches| at.bool(matches)))),
        ("MAX_PER_NODE", int(workload.max_per_node)),
        ("HAS_HOST_PORT", at.bool(!workload.host_ports.is_empty())),
    ];
    if let Cluster::Listed(nodes) = cluster {
        arguments.extend([
            ("CPUS", int(workload.nano_cpus)),
            ("MEMORY", int(workload.memory)),
            ("NODE_CPUS", at.list(nodes.iter().map(|node| int(node.nano_cpus)))),
            ("NODE_MEMORY", at.list(nodes.iter().map(|node| int(node.memory)))),
            ("LOSS_ENDS_QUORUM", at.bool(situation.loss_ends_quorum())),
        ]);
    }
    if !contest.rivals.is_empty() {
        let taken = |left: &[u64]| at.list(rooms.alone.iter().zip(left).map(|(alone, left)| int(alone - left)));
        let alone_after_loss = rooms.alone.iter().sum::<u64>() - rooms.alone.iter().max().unwrap_or(&0);
        arguments.extend([
            ("TAKEN", taken(&rooms.at_best)),
            ("TAKEN_AT_WORST", taken(&rooms.at_worst)),
            ("TAKEN_AFTER_LOSS", int(alone_after_loss.saturating_sub(contest.places_after_loss(rooms)))),
        ]);
    }
    arguments.extend([
        ("RESTARTS", at.bool(workload.restarts)),
        ("HAS_CHECK", at.bool(workload.has_check)),
        ("ORDER", order(&workload.update)),
        ("PARALLELISM", int(workload.update.parallelism)),
        ("FAILURE_ACTION", at.name(workload.failure_action)),
        ("MAX_FAILURES_PER_MILLE", int(workload.max_failures_per_mille)),
        ("ROLLBACK_ORDER", order(&workload.rollback)),
        ("ROLLBACK_PARALLELISM", int(workload.rollback.parallelism)),
    ]);
    let arguments = arguments.into_iter().map(|(parameter, value)| at.argument(parameter, value));
    let nodes = at.range("Node", at.int(0), int(rooms.alone.len() as u64 - 1));
    at.system(name, vec![nodes, at.open_instance(MODULE, MODULE, arguments)])
}

/// A stack whose services have been read.
struct Stack<'s> {
    project: &'s Project,
    cluster: &'s Cluster,
    /// The services that could be read, by index.
    workloads: Vec<(usize, Workload)>,
    /// Those that could not, and that may take room from others.
    unread_rivals: Vec<usize>,
}

impl Stack<'_> {
    /// Calls `work` on the situation of a service, which has this workload.
    fn situated<T>(&self, index: usize, workload: &Workload, work: impl FnOnce(&Situation) -> T) -> T {
        let Stack { project, cluster, .. } = *self;
        let others =
            self.workloads.iter().filter(|(other, _)| *other != index).map(|(other, workload)| (*other, workload));
        let contest = &Contest::new(workload, others, cluster);
        let rooms = &contest.rooms(contest.node_count());
        work(&Situation { project, service: &project.services[index], workload, cluster, contest, rooms })
    }

    fn edited_system(&self, index: usize, advice: &Advice, name: &str) -> Option<Item> {
        let workload = Workload::read(&self.project.edited_service(index, advice).ok()?).ok()?;
        self.situated(index, &workload, |situation| has_tasks(situation).then(|| system(name, situation)))
    }

    fn service_system(&self, index: usize, situation: &Situation) -> ServiceSystem {
        let Situation { service, workload, contest, .. } = situation;
        let takes_room = !workload.host_ports.is_empty() || workload.nano_cpus > 0 || workload.memory > 0;
        let apart =
            Vec::from_iter(self.unread_rivals.iter().filter(|_| takes_room).chain(&contest.taken_to_be_apart).copied());
        let mut annotations = Annotations {
            is_job: workload.mode == Mode::Job,
            has_volumes: service.has("volumes"),
            rivals: situation.rivals(),
            assumption: (!apart.is_empty())
                .then(|| format!("on other nodes than {}", situation.names(apart.into_iter()))),
            fewest_nodes: Vec::new(),
        };
        let mut count = 0;
        let mut edited = |advice: Advice| {
            // No service of a stack can have such a name.
            count += 1;
            let name = format!("{}, edit {count}", service.name);
            let system = self.edited_system(index, &advice, &name)?;
            Some(EditedSystem { advice: advice.words.to_string(), name, system })
        };
        let stories = situation.stories().into_iter().filter(|story| annotations.reports(story.claim));
        let stories = Vec::from_iter(stories.map(|story| story.with_remedies(&mut edited)));
        if matches!(self.cluster, Cluster::Open) {
            annotations.fewest_nodes =
                stories.iter().map(|story| (story.claim, situation.fewest_nodes(story.claim))).collect();
        }
        ServiceSystem { name: service.name.clone(), system: system(&service.name, situation), annotations, stories }
    }
}

fn has_tasks(situation: &Situation) -> bool {
    situation.workload.replicas.map_or(situation.rooms.matches.contains(&true), |replicas| replicas > 0)
}

/// The systems of a stack, and what keeps a service from having one.
#[derive(Default)]
pub struct Systems {
    pub services: Vec<ServiceSystem>,
    /// The global services that match no node, and so come up with no task.
    pub idle: Vec<Finding>,
    /// Why nothing can be said of a service.
    pub doubts: Vec<String>,
}

/// Builds the systems of a stack that `docker stack deploy` takes.
pub fn systems(project: &Project, cluster: &Cluster, budget: &Budget) -> Read<Systems> {
    if project.services.len() > MAX_SERVICES {
        return Err(Diagnostic::at(Code::Limit, project.span, format!("a stack has at most {MAX_SERVICES} services")));
    }
    let mut systems = Systems::default();
    let mut refuse_tag = |node: &yaml::Node| match node.tag.as_deref() {
        Some(tag @ ("reset" | "override")) => {
            Err(Diagnostic::new(Code::Unsupported, format!("`docker stack deploy` does not honour `!{tag}`")))
        }
        _ => Ok(()),
    };
    if let Err(error) =
        project.source.definitions.documents.iter().try_for_each(|it| it.walk(&mut Default::default(), &mut refuse_tag))
    {
        systems.doubts.push(error.message);
        return Ok(systems);
    }
    let mut stack = Stack { project, cluster, workloads: Vec::new(), unread_rivals: Vec::new() };
    for (index, service) in project.services.iter().enumerate() {
        match Workload::read(service) {
            Ok(workload) => stack.workloads.push((index, workload)),
            Err(Unreadable::Doubtful(why) | Unreadable::Refused(_, why)) => {
                systems.doubts.push(format!("in `{}`, {why}", service.name));
                stack.unread_rivals.extend((service.has("ports") || service.has(RESERVATIONS)).then_some(index));
            }
        }
    }
    for (index, workload) in &stack.workloads {
        budget.poll()?;
        stack.situated(*index, workload, |situation| match has_tasks(situation) {
            true => systems.services.push(stack.service_system(*index, situation)),
            false if workload.replicas.is_none() => systems.idle.push(situation.runs_nowhere()),
            false => {}
        });
    }
    Ok(systems)
}
