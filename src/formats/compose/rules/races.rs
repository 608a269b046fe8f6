//! Finds the services that can start before what they need is ready.

use super::waits::add_check;
use crate::formats::compose::fault::{Advice, Claim, Fault, Level};
use crate::formats::compose::programs::{Lifetime, seems_to_wait};
use crate::formats::compose::project::{Edge, Project};
use crate::formats::compose::service::{Condition, Restart};

/// Whether the service may be a job that is neither restarted nor marked as retrying by itself.
fn may_get_one_try(project: &Project, service: usize) -> bool {
    let definition = &project.services[service];
    matches!(project.lifetimes[service], Lifetime::Job | Lifetime::PerhapsOnce)
        && definition.restart == Restart::No
        && definition.fact("retries") != Some(true)
}

/// Whether it surely is such a job.
pub fn gets_one_try(project: &Project, service: usize) -> bool {
    may_get_one_try(project, service)
        && project.lifetimes[service] == Lifetime::Job
        && !seems_to_wait(&project.services[service])
}

/// Lists the dependencies of the services that do not wait by themselves. To share volumes or a namespace needs nothing
/// to be ready.
fn needs(project: &Project) -> impl Iterator<Item = Edge<'_>> {
    project.edges().filter(|&edge| {
        project.joins_containers(edge)
            && (project.is_checked[edge.to] || project.sharing_keys(edge).next().is_none())
            && project.services[edge.from].fact("retries") != Some(true)
    })
}

fn race(edge: Edge, level: Level, predicate: &str) -> Fault {
    Fault::new(Claim::NoRace, level, edge.from, edge.dependency.name.span, predicate)
}

fn await_as(project: &Project, edge: Edge, condition: &str) -> Advice {
    Advice::set_option(&project.services[edge.to].name, "condition", condition)
}

/// A lasting service is likely to try again, so its race is only a note.
fn race_with_server(project: &Project, edge: Edge) -> Option<Fault> {
    let provider = &project.services[edge.to];
    let advice = await_as(project, edge, "service_healthy");
    Some(match (may_get_one_try(project, edge.from), project.is_checked[edge.to]) {
        (true, true) => {
            let fault = race(edge, Level::error_if(gets_one_try(project, edge.from)), "may run, with no retry, before");
            fault.naming(edge.to, " is healthy").advising(advice)
        }
        (true, false) => {
            let words = format!("{}, once that has a `healthcheck.test`", advice.words);
            let advice = advice.and(add_check(provider).on(edge.to)).worded(&words);
            race(edge, Level::Warning, "may run, with no retry, before").naming(edge.to, " is ready").advising(advice)
        }
        (false, true) => race(edge, Level::Note, "may start before").naming(edge.to, " is healthy"),
        (false, false) => return None,
    })
}

pub fn faults(project: &Project) -> Vec<Fault> {
    let (on_jobs, on_servers): (Vec<Edge>, Vec<Edge>) =
        needs(project).partition(|edge| project.lifetimes[edge.to].may_end());
    let mut found = Vec::new();
    let is_ready = |condition| condition != Condition::Started;
    let on_checked_jobs = on_jobs.iter().filter(|edge| project.is_checked[edge.to]);
    let unready = project.unawaited(on_servers.iter().chain(on_checked_jobs).copied(), is_ready);
    found.extend(unready.into_iter().filter_map(|edge| race_with_server(project, edge)));

    let started_jobs = on_jobs.into_iter().filter(|edge| edge.dependency.condition == Condition::Started);
    for edge in project.unawaited(started_jobs, |condition| condition == Condition::Completed) {
        let advice = await_as(project, edge, "service_completed_successfully");
        // To await a server like that would hang, so a guess has to be confirmed.
        let words = format!("if that runs once, {}", advice.words);
        let advice = if project.lifetimes[edge.to] == Lifetime::PerhapsOnce { advice.worded(&words) } else { advice };
        found.push(
            race(edge, Level::Warning, "may start before the job").naming(edge.to, " has ended").advising(advice),
        );
    }

    let is_optional = |edge: &Edge| edge.dependency.condition == Condition::Healthy && !edge.dependency.is_required;
    for edge in on_servers.into_iter().filter(|edge| is_optional(edge) && may_get_one_try(project, edge.from)) {
        let advice = Advice::set_option(&project.services[edge.to].name, "required", "true");
        let can_be_required =
            project.is_checked[edge.to] && project.profiles.first_without(edge.from, edge.to).is_none();
        let fault =
            race(edge, Level::Warning, "will run, with no retry, even if").naming(edge.to, " fails to turn healthy");
        found.push(fault.advising(can_be_required.then_some(advice)));
    }
    found
}
