//! Turns the faults of a project into the results of its claims: checks each piece of advice, and groups the faults by
//! the line to change.

use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashSet;
use indexmap::{IndexMap, IndexSet};

use super::fault::{Claim, Fault, Level};
use super::profiles::{Activity, DEFAULT_SELECTION};
use super::project::{Project, components};
use super::service::Condition;
use super::{rules, stack};
use crate::budget::{Budget, Stop};
use crate::model::{Arrow, Chart, ChartKind, MarkedChart, Part, Severity};
use crate::protocol::topology::listed;
use crate::protocol::{Finding, Inspection};

/// Each piece of advice is tried alone for as long as that reads no more than this many services and faults again. In
/// a larger project, several are tried at once.
const MAX_REREAD: usize = 10_000;
/// Of a larger project, the page draws only the services that the findings name.
const MAX_SERVICES_DRAWN: usize = 40;

/// Applies the rules of the project's runtime.
pub fn faults(project: &Project, budget: &Budget) -> Result<Vec<Fault>, Stop> {
    let found = if project.source.runtime.is_swarm() {
        stack::faults(project, budget)?
    } else {
        rules::faults(project, budget)?
    };
    Ok(found.into_iter().filter_map(|fault| placed(project, fault)).collect())
}

/// Settles the selection under which a fault arises. There is none if its services never start together.
fn placed(project: &Project, fault: Fault) -> Option<Fault> {
    let selection = match (fault.selection, fault.service) {
        (Some(selection), _) => selection,
        (None, None) => DEFAULT_SELECTION,
        (None, Some(service)) => project.profiles.first_with(service, fault.other().unwrap_or(service))?,
    };
    // `--profile` replaces `COMPOSE_PROFILES`, so what that turns on need not run with a profile that it lacks.
    let is_by_variable = |service: usize| {
        !project.services[service].profiles.is_empty() && project.profiles.activity[service] == Activity::Always
    };
    let may_not_meet =
        selection != DEFAULT_SELECTION && fault.service.into_iter().chain(fault.other()).any(is_by_variable);
    let level = if may_not_meet { fault.level.max(Level::Warning) } else { fault.level };
    Some(Fault { level, ..fault.under(selection) })
}

/// Withdraws the advice with which the edited project still has the fault, in the same words or on the same line.
fn check_advice(project: &Project, found: &mut [Fault], budget: &Budget) -> Result<(), Stop> {
    let rounds = (MAX_REREAD / (project.services.len() + found.len())).max(1);
    let mut advised = Vec::from_iter(found.iter_mut().filter(|fault| fault.advice.is_some()));
    let at_once = advised.len().div_ceil(rounds).max(1);
    let subject = |fault: &Fault| (fault.claim, fault.service, fault.other());
    for tried in advised.chunks_mut(at_once) {
        budget.poll()?;
        let mut source = project.source.clone();
        // Several faults of a service can share one piece of advice.
        let mut applied = HashSet::new();
        for (service, advice) in
            tried.iter().filter_map(|fault| Some((fault.service.unwrap_or_default(), fault.advice.as_ref()?)))
        {
            if applied.insert((service, Rc::as_ptr(&advice.words))) {
                advice.apply(&mut source.definitions, service);
            }
        }
        let Ok(edited) = Project::new(String::new(), project.span, source) else {
            tried.iter_mut().for_each(|fault| fault.advice = None);
            continue;
        };
        let left = faults(&edited, budget)?;
        let by_words: HashSet<_> = left.iter().map(|fault| (subject(fault), fault.predicate.as_str())).collect();
        let by_line: HashSet<_> = left.iter().map(|fault| (subject(fault), fault.span, fault.level)).collect();
        for fault in tried {
            let is_left = by_words.contains(&(subject(fault), fault.predicate.as_str()))
                || by_line.contains(&(subject(fault), fault.span, fault.level));
            fault.advice.take_if(|_| is_left);
        }
    }
    Ok(())
}

/// Tells faults that differ only in their services in one sentence.
fn sentence(project: &Project, group: &[&Fault]) -> String {
    let names = |services: &mut dyn Iterator<Item = usize>| {
        let mut names: IndexSet<&str> = services.map(|service| project.services[service].name.as_str()).collect();
        names.sort();
        listed(names)
    };
    let first = group[0];
    let mut selections: IndexSet<_> = group.iter().filter_map(|fault| fault.selection).collect();
    selections.sort();
    let profiles = listed(selections.iter().filter_map(|&selection| project.profiles.added_by(selection)));
    let mut text = match selections.len() {
        _ if selections.contains(&DEFAULT_SELECTION) => String::new(),
        1 => format!("with the profile {profiles}, "),
        _ => format!("with the profiles {profiles}, "),
    };
    text += &first.service.map_or("the file".into(), |_| names(&mut group.iter().filter_map(|fault| fault.service)));
    text += &format!(" {}", first.predicate);
    if let Some((_, rest)) = &first.object {
        text += &format!(" {}{rest}", names(&mut group.iter().filter_map(|fault| fault.other())));
    }
    if let Some(advice) = &first.advice {
        text += &format!("; {}", advice.words);
    }
    text
}

/// Makes one finding of the faults that are alike and have the same line, such as that of an anchor. The gravest come
/// first. Notes are grouped by the service that they name, since no line has to change for them.
fn grouped(project: &Project, found: &[&Fault]) -> Vec<(Level, Finding)> {
    let mut groups = IndexMap::<_, Vec<&Fault>>::new();
    for &fault in found {
        let line =
            fault.other().filter(|_| fault.level == Level::Note).map_or(fault.span, |it| project.services[it].span);
        let rest = fault.object.as_ref().map(|(_, rest)| rest);
        let advice = fault.advice.as_ref().map(|advice| &advice.words);
        groups.entry((fault.level, line, &fault.predicate, rest, advice)).or_default().push(fault);
    }
    groups.sort_by_key(|_, group| (group[0].level, group[0].span));
    let finding =
        |group: Vec<&Fault>| (group[0].level, Finding { text: sentence(project, &group), span: group[0].span });
    groups.into_values().map(finding).collect()
}

/// Draws the dependencies, and marks the services that have to change.
fn graph(project: &Project, found: &[&Fault]) -> Option<Arc<MarkedChart>> {
    let found = || found.iter().filter(|fault| fault.level != Level::Note);
    let to_change: IndexSet<usize> = found().filter_map(|fault| fault.service).collect();
    let drawn: IndexSet<usize> = match project.services.len() {
        _ if to_change.is_empty() => return None,
        count @ ..=MAX_SERVICES_DRAWN => (0..count).collect(),
        count => {
            // A cycle of dependencies is drawn whole, though only one service on it has to change.
            let mut cycles = components(count, project.edges().map(|edge| (edge.from, edge.to)));
            cycles.retain(|cycle| cycle.iter().any(|service| to_change.contains(service)));
            found().flat_map(|fault| [fault.service, fault.other()]).flatten().chain(cycles.concat()).collect()
        }
    };
    let part = |&service: &usize| {
        let service = &project.services[service];
        let profiles = service.profiles.iter().map(|profile| format!("profile {}", profile.written));
        Part { details: profiles.collect(), ..Part::named(&service.name) }
    };
    let edges = drawn.iter().flat_map(|&from| project.edges_from(from));
    let arrows = edges.filter_map(|edge| {
        let label = match edge.dependency.condition {
            Condition::Started if edge.dependency.key != "depends_on" => edge.dependency.key,
            Condition::Started => "started",
            Condition::Healthy => "healthy",
            Condition::Completed => "completed",
        };
        let is_dashed = !edge.dependency.is_required || project.source.runtime.is_swarm();
        Some(Arrow {
            from: drawn.get_index_of(&edge.from)?,
            to: drawn.get_index_of(&edge.to)?,
            label: label.into(),
            is_dashed,
        })
    });
    let parts = drawn.iter().map(part).collect();
    let chart = Chart { name: project.name.clone(), kind: ChartKind::Topology, parts, arrows: arrows.collect() };
    let is_marked = drawn.iter().map(|service| to_change.contains(service)).collect();
    Some(Arc::new(MarkedChart { chart, is_marked }))
}

fn inspection(project: &Project, claim: Claim, found: &[Fault]) -> Inspection {
    let found = Vec::from_iter(found.iter().filter(|fault| fault.claim == claim));
    let mut inspection = Inspection { graph: graph(project, &found), ..Inspection::new(claim.name()) };
    let gravest = found.iter().map(|fault| fault.level).min();
    if gravest == Some(Level::Warning) || !claim.is_main() {
        inspection.severity = Severity::Warning;
    }
    for (level, finding) in grouped(project, &found) {
        match level {
            Level::Note => inspection.notes.push(finding),
            Level::Warning if gravest == Some(Level::Error) => {
                inspection.problems.push(Finding { text: format!("warning: {}", finding.text), ..finding })
            }
            _ => inspection.problems.push(finding),
        }
    }
    inspection
}

/// What the rules say of a project.
pub struct Inspected {
    /// The result of each claim, in the order of [`Claim::ALL`].
    pub inspections: IndexMap<Claim, Inspection>,
    /// For each service, whether Docker refuses to start it where no profile is added.
    pub is_refused: Vec<bool>,
}

pub fn inspect(project: &Project, budget: &Budget) -> Result<Inspected, Stop> {
    let mut found = faults(project, budget)?;
    check_advice(project, &mut found, budget)?;
    let mut is_refused = vec![false; project.services.len()];
    let is_refusal = |fault: &&Fault| {
        (fault.claim, fault.level, fault.selection) == (Claim::ComesUp, Level::Error, Some(DEFAULT_SELECTION))
            && !fault.is_endless_wait
    };
    for fault in found.iter().filter(is_refusal) {
        match fault.service.filter(|&service| project.profiles.activity[service].includes(DEFAULT_SELECTION)) {
            Some(service) => is_refused[service] = true,
            None => is_refused.fill(true),
        }
    }
    Ok(Inspected {
        inspections: Claim::ALL.map(|claim| (claim, inspection(project, claim, &found))).into(),
        is_refused,
    })
}
