//! Finds the services that wait for each other in a circle.

use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};
use indexmap::IndexSet;

use crate::budget::{Budget, Stop};
use crate::formats::compose::fault::{Advice, Claim, Fault, Level};
use crate::formats::compose::profiles::{Activity, DEFAULT_SELECTION, Selection};
use crate::formats::compose::project::{Edge, Project, components};
use crate::protocol::topology::listed;

/// A longer cycle is shown by its start.
const MAX_SERVICES_SHOWN: usize = 8;

/// Lists the dependencies between these services.
fn edges_among<'p>(project: &'p Project, members: &'p IndexSet<usize>) -> impl Iterator<Item = Edge<'p>> {
    members.iter().flat_map(|&from| project.edges_from(from)).filter(|edge| members.contains(&edge.to))
}

/// Returns the strongly connected components that have a cycle, in the graph of these services.
fn knots(project: &Project, members: &IndexSet<usize>) -> Vec<IndexSet<usize>> {
    let local = |edge: Edge| members.get_index_of(&edge.from).zip(members.get_index_of(&edge.to));
    let all = components(members.len(), edges_among(project, members).filter_map(local)).into_iter();
    let all = all.map(|component| IndexSet::from_iter(component.into_iter().map(|member| members[member])));
    all.filter(|component| edges_among(project, component).next().is_some()).collect()
}

fn active_in(project: &Project, knot: &IndexSet<usize>, selection: Selection) -> IndexSet<usize> {
    knot.iter().copied().filter(|&service| project.profiles.activity[service].includes(selection)).collect()
}

/// Lists the selections that start different parts of a knot, the default one first.
fn selections_of(project: &Project, knot: &IndexSet<usize>) -> IndexSet<Selection> {
    let listed = knot.iter().flat_map(|&service| match &project.profiles.activity[service] {
        Activity::Always => &[][..],
        Activity::Under(selections) => selections,
    });
    [DEFAULT_SELECTION].into_iter().chain(listed.copied()).collect()
}

/// Finds a shortest cycle through the service of a knot that has the first name, by breadth-first search. Names decide
/// every tie, so that the order of the files does not.
fn shortest_cycle<'p>(project: &'p Project, knot: &IndexSet<usize>) -> Vec<Edge<'p>> {
    let name = |service: usize| &project.services[service].name;
    let Some(start) = knot.iter().copied().min_by_key(|&service| name(service)) else { return Vec::new() };
    let mut reached_by = HashMap::new();
    let mut queue = VecDeque::from([start]);
    while let Some(from) = queue.pop_front().filter(|_| !reached_by.contains_key(&start)) {
        let mut edges = Vec::from_iter(project.edges_from(from).filter(|edge| knot.contains(&edge.to)));
        edges.sort_by_key(|edge| name(edge.to));
        queue
            .extend(edges.into_iter().filter(|&edge| reached_by.try_insert(edge.to, edge).is_ok()).map(|edge| edge.to));
    }
    let earlier = |edge: &Edge| reached_by.get(&edge.from).copied().filter(|_| edge.from != start);
    let mut cycle = Vec::from_iter(std::iter::successors(reached_by.get(&start).copied(), earlier));
    cycle.reverse();
    cycle
}

/// Tells a cycle at one of its dependencies that can simply be removed, if it has one.
fn cycle_fault(project: &Project, knot: &IndexSet<usize>, level: Level, when: &str) -> Fault {
    let cycle = shortest_cycle(project, knot);
    let mut names = Vec::from_iter(cycle.iter().map(|edge| project.services[edge.from].name.as_str()));
    if names.len() > MAX_SERVICES_SHOWN {
        names.splice(MAX_SERVICES_SHOWN.., ["…"]);
    }
    names.push(names[0]);
    let name = |edge: &Edge| &project.services[edge.to].name;
    let is_plain = |edge: &&Edge| project.services[edge.from].references.iter().all(|(_, it)| it.text != *name(edge));
    let edge = cycle.iter().find(is_plain).unwrap_or(&cycle[0]);
    let advice = match edge.dependency.key {
        "depends_on" => Advice::remove_at(&["depends_on", name(edge)]),
        key => Advice::remove(key),
    };
    let mut predicate = format!("will be refused{when}: dependency cycle detected, {}", names.join(" -> "));
    // With the rest of the knot named, a cycle that joins this one makes another finding.
    let on_cycle = HashSet::<usize>::from_iter(cycle.iter().map(|edge| edge.from));
    let mut others =
        Vec::from_iter(knot.iter().filter(|it| !on_cycle.contains(*it)).map(|&it| &project.services[it].name));
    others.sort();
    if !others.is_empty() {
        predicate += &format!(", and other cycles through {}", listed(others));
    }
    Fault::new(Claim::ComesUp, level, edge.from, edge.dependency.name.span, predicate).advising(advice)
}

/// Finds a cycle in each knot, under each selection. One that takes several profiles at once is a warning.
pub fn faults(project: &Project, budget: &Budget) -> Result<Vec<Fault>, Stop> {
    let mut found = Vec::new();
    for knot in knots(project, &(0..project.services.len()).collect()) {
        let mut told = HashSet::new();
        for selection in selections_of(project, &knot) {
            budget.poll()?;
            for part in knots(project, &active_in(project, &knot, selection)) {
                let fault = cycle_fault(project, &part, Level::Error, "");
                found.extend(told.insert(fault.predicate.clone()).then(|| fault.under(selection)));
            }
        }
        if told.is_empty() && !project.source.enabled.is_exact {
            let when = " where several profiles are on";
            let fault = cycle_fault(project, &knot, Level::Warning, when);
            found.push(fault.under(DEFAULT_SELECTION));
        }
    }
    Ok(found)
}

/// Returns for each selection the waits that a proof has to put in order. Only the default selection lists them all.
/// Another lists those of the services that it adds, and those on which a cycle through them could run.
pub fn wait_for_graphs(project: &Project) -> Vec<Vec<(String, String)>> {
    let Project { services, profiles, .. } = project;
    let mut graphs = vec![IndexSet::new(); profiles.selections().len()];
    for Edge { from, to, .. } in project.edges() {
        match (&profiles.activity[from], &profiles.activity[to]) {
            (Activity::Always, Activity::Always) => _ = graphs[DEFAULT_SELECTION].insert((from, to)),
            (Activity::Under(listed), other) | (other, Activity::Under(listed)) => {
                let shared = listed.iter().filter(|&&selection| other.includes(selection));
                shared.for_each(|&selection| _ = graphs[selection].insert((from, to)));
            }
        }
    }
    for knot in knots(project, &(0..services.len()).collect()) {
        for selection in selections_of(project, &knot) {
            let members = active_in(project, &knot, selection);
            graphs[selection].extend(edges_among(project, &members).map(|edge| (edge.from, edge.to)));
        }
    }
    let named = |(from, to): (usize, usize)| (services[from].name.clone(), services[to].name.clone());
    graphs.into_iter().map(|waits| waits.into_iter().map(named).collect()).collect()
}
