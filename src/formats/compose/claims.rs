//! Decides the three claims of a Compose project by graph algorithms on its dependencies, with no state-space search.
//! Each is decided with no profile, and then with each profile in turn.

use fixedbitset::FixedBitSet;
use indexmap::{IndexMap, IndexSet};
use petgraph::graph::{DiGraph, NodeIndex};

use super::project::Project;
use super::service::{Condition, Dependency, Health, Restart};
use crate::budget::{Budget, Stop};
use crate::protocol::{Finding, Inspection};
use crate::source::Span;

/// The names of the claims, in the order in which they are reported.
pub const NAMES: [&str; 3] = ["comes_up", "no_race", "survives_reboot"];

/// The services that start under one profile, or under none.
pub struct Selection<'a> {
    pub project: &'a Project,
    /// For each service, whether it starts.
    pub is_active: Vec<bool>,
    /// For each service, whether an active service waits for it to complete.
    is_awaited_job: Vec<bool>,
}

impl<'a> Selection<'a> {
    /// Selects the services that have no profile, or have `profile` or one that `COMPOSE_PROFILES` enables.
    pub fn new(project: &'a Project, profile: Option<&str>) -> Self {
        let is_active = project.services.values().map(|service| {
            service.profiles.is_empty()
                || service.profiles.iter().any(|listed| {
                    // Where no profile is asked for, Compose asks for the one with no name.
                    (listed.text.is_empty() && profile.is_none() && project.profiles.is_empty())
                        || Some(listed.text.as_str()) == profile
                        || project.profiles.iter().any(|on| *on == listed.text || on == "*")
                })
        });
        let selection = Selection { project, is_active: is_active.collect(), is_awaited_job: Vec::new() };
        let mut is_awaited_job = vec![false; project.services.len()];
        for (from, to, dependency) in selection.edges() {
            is_awaited_job[to] |= dependency.condition == Condition::Completed && selection.is_waited_for(from, to);
        }
        Selection { is_awaited_job, ..selection }
    }

    fn name(&self, service: usize) -> &'a str {
        self.project.services.get_index(service).map_or("", |(name, _)| name)
    }

    /// Lists the dependencies of the active services as (dependent, provider, details), except optional ones on
    /// inactive services.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize, &'a Dependency)> {
        let all = self.project.dependencies.iter().enumerate();
        let all = all.flat_map(|(from, known)| known.iter().map(move |(to, dependency)| (from, *to, dependency)));
        all.filter(|&(from, to, dependency)| self.is_active[from] && (self.is_active[to] || dependency.is_required))
    }

    /// Whether `from` really waits for `to`. Compose does not wait if it starts no container for either.
    pub fn is_waited_for(&self, from: usize, to: usize) -> bool {
        self.is_active[to] && [from, to].iter().all(|&end| !self.project.services[end].is_scaled_to_zero())
    }

    fn waits(&self) -> Vec<(String, String)> {
        let active = self.edges().filter(|&(_, to, _)| self.is_active[to]);
        active.map(|(from, to, _)| (self.name(from).to_owned(), self.name(to).to_owned())).collect()
    }

    /// Returns the strongly connected components (SCCs) of the dependency graph, dependencies first.
    fn components(&self) -> Vec<Vec<usize>> {
        let mut graph = DiGraph::<(), ()>::new();
        self.is_active.iter().for_each(|_| _ = graph.add_node(()));
        graph.extend_with_edges(
            self.edges()
                .filter(|&(_, to, _)| self.is_active[to])
                .map(|(from, to, _)| (NodeIndex::new(from), NodeIndex::new(to))),
        );
        let components = petgraph::algo::kosaraju_scc(&graph).into_iter();
        components.map(|component| component.into_iter().map(NodeIndex::index).collect()).collect()
    }

    /// Finds what keeps `up` from succeeding: an inactive dependency, a cycle, a wait for a disabled health check, or a
    /// job that always restarts. Returns the problems and the notes.
    fn comes_up(&self) -> (Vec<Finding>, Vec<Finding>) {
        let mut problems = Vec::new();
        let mut notes = Vec::new();
        let mut component = vec![0; self.is_active.len()];
        self.components()
            .iter()
            .enumerate()
            .for_each(|(number, members)| members.iter().for_each(|&member| component[member] = number));
        for (from, to, dependency) in self.edges() {
            let user = self.name(from);
            let provider = self.name(to);
            let span = dependency.name.span;
            let mut fail = |text: String, span: Span| problems.push(Finding { text, span });
            if !self.is_active[to] {
                let listed = |service: usize| {
                    let written =
                        self.project.services[service].profiles.iter().map(|profile| profile.written.as_str());
                    Vec::from_iter(IndexSet::<&str>::from_iter(written))
                };
                // Giving the dependant one more profile would not take away the one under which it fails.
                let cure = match &listed(from)[..] {
                    [] => format!("take the profiles off `{provider}`"),
                    own => format!("give `{provider}` each profile of `{user}` (`{}`)", own.join("`, `")),
                };
                let profiles = listed(to).join("` or `");
                fail(
                    format!(
                        "`{user}` depends on `{provider}`, which starts only with the profile `{profiles}`; {cure}"
                    ),
                    span,
                );
            } else if component[from] == component[to] {
                // An edge inside an SCC lies on a cycle.
                fail(
                    format!(
                        "`{user}` waits for `{provider}` by `{}`, and `{provider}` in turn for `{user}`",
                        dependency.key
                    ),
                    span,
                );
            } else if dependency.condition == Condition::Healthy && self.is_waited_for(from, to) {
                match self.project.services[to].health() {
                    Health::Disabled(off) if dependency.is_required => {
                        fail(
                            format!(
                                "`{user}` waits for `{provider}` to be healthy; use `service_started`, or give it a check"
                            ),
                            span,
                        );
                        fail(format!("`{provider}` has no health check"), off);
                    }
                    Health::Unstated => notes.push(Finding {
                        text: format!(
                            "`{user}` waits for `{provider}` to be healthy, so its image has to bring a health check"
                        ),
                        span,
                    }),
                    _ => {}
                }
            }
        }
        for job in (0..self.is_active.len()).filter(|&job| self.is_active[job] && self.must_complete(job)) {
            if let (Restart::Always, span) = self.project.services[job].restart() {
                let text = format!(
                    "the job `{}` is restarted whenever it ends, so it never completes; use `no` or `on-failure`",
                    self.name(job)
                );
                problems.push(Finding { text, span });
            }
        }
        (problems, notes)
    }

    /// Whether the service is a job that has to end. Even an optional dependency is awaited until it exits.
    pub fn must_complete(&self, service: usize) -> bool {
        let definition = &self.project.services[service];
        self.project.is_job[service]
            && !definition.is_scaled_to_zero()
            && (definition.is_marked("job") || self.is_awaited_job[service])
    }

    /// Finds the start-up races: dependencies with a health check whose result the dependent does not wait for, either
    /// directly or through other services.
    pub fn races(&self) -> Vec<(usize, usize, &'a Dependency)> {
        // Only the dependencies that are not awaited directly can race, so only their targets need a bit.
        let is_direct = |dependency: &Dependency| dependency.condition != Condition::Started;
        let suspects: Vec<_> = self.checked_edges().filter(|(_, _, dependency)| !is_direct(dependency)).collect();
        let targets: IndexSet<usize> = suspects.iter().map(|&(_, to, _)| to).collect();
        if targets.is_empty() {
            return suspects;
        }
        // Propagate, in topological order, the set of targets that are healthy by the time each service starts.
        let mut awaited = vec![FixedBitSet::new(); self.is_active.len()];
        for from in self.components().into_iter().flatten().filter(|&from| self.is_active[from]) {
            for (to, dependency) in self.project.dependencies[from].iter().filter(|(to, _)| self.is_active[*to]) {
                let mut inherited = awaited[*to].clone();
                if let Some(target) = targets.get_index_of(to) {
                    inherited.grow(target + 1);
                    inherited.set(target, is_direct(dependency) && self.is_waited_for(from, *to));
                }
                awaited[from].union_with(&inherited);
            }
        }
        let is_awaited =
            |from: usize, to: usize| targets.get_index_of(&to).is_some_and(|bit| awaited[from].contains(bit));
        suspects.into_iter().filter(|&(from, to, _)| !is_awaited(from, to)).collect()
    }

    /// Lists the dependencies that are waited for and whose provider has a health check.
    pub fn checked_edges(&self) -> impl Iterator<Item = (usize, usize, &'a Dependency)> {
        self.edges().filter(|&(from, to, _)| self.is_waited_for(from, to) && self.project.is_checked[to])
    }

    /// Whether the service is a job that is neither restarted nor marked as retrying by itself.
    pub fn gets_one_try(&self, service: usize) -> bool {
        let definition = &self.project.services[service];
        self.project.is_job[service] && definition.restart().0 == Restart::No && !definition.is_marked("retries")
    }

    /// Reports a race as a problem for a job that gets one try, and as a note for any other service that is not marked
    /// as retrying.
    fn no_race(&self) -> (Vec<Finding>, Vec<Finding>) {
        let mut problems = Vec::new();
        let mut notes = Vec::new();
        for (from, to, dependency) in
            self.races().into_iter().filter(|&(from, ..)| !self.project.services[from].is_marked("retries"))
        {
            let race = format!("`{}` may start before `{}` is healthy", self.name(from), self.name(to));
            let span = dependency.name.span;
            if self.gets_one_try(from) {
                problems.push(Finding {
                    text: format!("the job {race}, and is not retried; add `condition: service_healthy`"),
                    span,
                });
            } else {
                notes.push(Finding { text: race, span });
            }
        }
        (problems, notes)
    }

    /// Lists the required dependencies on long-running containers, as opposed to jobs and provided services.
    pub fn lasting_edges(&self) -> impl Iterator<Item = (usize, usize, &'a Dependency)> {
        self.edges().filter(|&(from, to, dependency)| {
            dependency.is_required
                && !self.project.is_job[to]
                && !self.project.services[to].is_provided
                && self.is_waited_for(from, to)
        })
    }

    /// Whether Docker restarts the service after a reboot.
    pub fn comes_back(&self, service: usize) -> bool {
        self.project.services[service].restart().0 == Restart::Always
    }

    /// Finds the services that come back after a reboot while one of their lasting dependencies does not.
    fn survives_reboot(&self) -> (Vec<Finding>, Vec<Finding>) {
        let lost = self.lasting_edges().filter(|&(from, to, _)| self.comes_back(from) && !self.comes_back(to));
        let finding = |(from, to, _)| {
            let user = self.name(from);
            let provider = self.name(to);
            let text = format!(
                "after a reboot `{user}` comes back without `{provider}`; give `{provider}` `restart: unless-stopped`"
            );
            Finding { text, span: self.project.services[to].restart().1 }
        };
        (lost.map(finding).collect(), Vec::new())
    }
}

/// Decides the claims of [`NAMES`], under no profile and then under each.
pub fn inspect(project: &Project, budget: &Budget) -> Result<Vec<Inspection>, Stop> {
    let profiles = project.services.values().flat_map(|service| &service.profiles);
    let profiles: IndexMap<&str, &str> =
        profiles.map(|profile| (profile.text.as_str(), profile.written.as_str())).collect();
    // By claim, its problems and its notes, each with the first profile under which it arises.
    let mut found = NAMES.map(|_| [IndexMap::new(), IndexMap::new()]);
    let mut waits = Vec::new();
    for profile in [None].into_iter().chain(profiles.into_iter().map(Some)) {
        if profile.is_some() {
            budget.poll()?;
        }
        let selection = Selection::new(project, profile.map(|(name, _)| name));
        let by_claim = [selection.comes_up(), selection.no_race(), selection.survives_reboot()];
        for (known, findings) in found.iter_mut().flatten().zip(by_claim.into_iter().flat_map(<[_; 2]>::from)) {
            for finding in findings {
                known.entry(finding).or_insert(profile.map(|(_, written)| written));
            }
        }
        waits.push(selection.waits());
    }
    let worded = |(finding, profile): (Finding, Option<&str>)| match profile {
        Some(profile) => Finding { text: format!("with the profile `{profile}`, {}", finding.text), ..finding },
        None => finding,
    };
    let inspection = |(claim, found): (&'static str, [IndexMap<_, _>; 2])| {
        let [problems, notes] = found.map(|found| found.into_iter().map(worded).collect());
        Inspection { problems, notes, ..Inspection::new(claim) }
    };
    let mut inspections: Vec<Inspection> = NAMES.into_iter().zip(found).map(inspection).collect();
    inspections[0].waits = waits;
    Ok(inspections)
}
