//! Turns the rules of the pods in a scene into the arguments of the filters in `std:kubernetes/scheduler`.

use indexmap::{IndexMap, IndexSet};

use super::crowding::Crowding;
use super::neighbours::{are_taken_to_be_apart, selects, selects_other};
use super::{CURRENT, Group, OLD, outsiders};
use crate::formats::kubernetes::claims::{Caveat, Claim};
use crate::formats::kubernetes::objects::placement::{Spread, Term};
use crate::source::Span;

const MEBIBYTE: u64 = 1 << 20;

/// What a filter was made from, which a story tells.
#[derive(Clone, PartialEq)]
pub enum FilterKind {
    Resource(String),
    HostPort(u64),
    AntiAffinity,
    Affinity,
    /// With its position among the constraints of its pod.
    Spread(usize),
}

/// The module of a filter, with its arguments. Groups are given by position, and `domain` is by place.
#[derive(Clone, PartialEq)]
pub enum Rule {
    Room { request: Vec<u64>, allocatable: Vec<u64> },
    AntiAffinity { selected: Vec<usize>, domain: Vec<usize> },
    Affinity { selected: Vec<usize>, domain: Vec<usize> },
    Spread { selected: Vec<usize>, domain: Vec<usize>, max_skew: u64, min_domains: u64, honors_taints: bool },
}

pub struct Filter {
    pub kind: FilterKind,
    /// Where the first of its owners has it.
    pub span: Span,
    /// The groups whose pods have the rule.
    pub owners: Vec<usize>,
    pub rule: Rule,
}

impl Rule {
    pub fn domain(&self) -> Option<&Vec<usize>> {
        match self {
            Rule::Room { .. } => None,
            Rule::AntiAffinity { domain, .. } | Rule::Affinity { domain, .. } | Rule::Spread { domain, .. } => {
                Some(domain)
            }
        }
    }
}

struct Builder<'b> {
    crowding: &'b Crowding<'b>,
    groups: &'b [Group],
    /// The topology keys whose values are not known, each with whether every node is given a value of its own.
    guessed_keys: IndexMap<&'b str, bool>,
    filters: Vec<Filter>,
}

impl<'b> Builder<'b> {
    /// Gives the unknown keys the values that suit the rules best, so that no failure rests on a guess.
    fn guess_keys(&mut self, pods: u64) {
        let nodes = self.crowding.nodes;
        let placements = || self.groups.iter().map(|group| &group.member.workload.pod.placement);
        let has_nodes_to_spare = nodes.count as u64 >= pods + 2;
        let spreads =
            placements().flat_map(|it| &it.spreads).map(|it| (&it.term, has_nodes_to_spare || it.min_domains > 1));
        let affinities = placements().flat_map(|it| &it.affinity).map(|term| (term, false));
        let exclusions = placements().flat_map(|it| &it.anti_affinity).map(|term| (term, true));
        let wishes =
            spreads.chain(affinities).chain(exclusions).map(|(term, is_apart)| (&*term.topology_key, is_apart));
        self.guessed_keys = wishes.filter(|(key, _)| !nodes.cluster.knows(key)).collect();
    }

    fn domains(&self, term: &Term) -> Vec<usize> {
        self.crowding.nodes.domains(&term.topology_key, self.guessed_keys.get(&*term.topology_key) == Some(&true))
    }

    /// Adds a group's rule, or makes the group one more owner of a filter that has the same.
    fn add(&mut self, kind: FilterKind, span: Span, owner: usize, rule: Rule) {
        match self.filters.iter_mut().find(|filter| filter.rule == rule) {
            Some(filter) if filter.owners.contains(&owner) => {}
            Some(filter) => filter.owners.push(owner),
            None => self.filters.push(Filter { kind, span, owners: vec![owner], rule }),
        }
    }

    /// Adds a filter for something that each node has so much of, unless no node can run out of it.
    fn add_room(
        &mut self,
        kind: FilterKind,
        span: Span,
        request: Vec<u64>,
        allocatable: impl Fn(usize) -> Option<u64>,
    ) {
        let unit = if request.iter().all(|amount| amount.is_multiple_of(MEBIBYTE)) { MEBIBYTE } else { 1 };
        let on_one_node = |group: &Group| if group.is_daemon() { 1 } else { group.sizes.most };
        let demand: u64 =
            self.groups.iter().zip(&request).map(|(group, amount)| on_one_node(group) * (amount / unit)).sum();
        let is_used = |node: usize| self.groups.iter().any(|group| group.admitting[node]);
        let capped = |node: usize| {
            allocatable(node).filter(|_| is_used(node)).map_or(demand, |amount| demand.min(amount / unit))
        };
        let allocatable = Vec::from_iter(self.crowding.nodes.all().map(capped));
        if allocatable.iter().any(|&amount| amount < demand) {
            let owners = (0..request.len()).filter(|&group| request[group] > 0).collect();
            let rule = Rule::Room { request: request.iter().map(|amount| amount / unit).collect(), allocatable };
            self.filters.push(Filter { kind, span, owners, rule });
        }
    }

    fn add_resources(&mut self) {
        let Builder { crowding, groups, .. } = *self;
        let daemons = crowding.daemons(&Vec::from_iter(groups.iter().map(|group| group.index)));
        let containers = || groups.iter().flat_map(|group| &group.member.workload.pod.containers);
        for resource in
            IndexSet::<_>::from_iter(groups.iter().flat_map(|group| group.member.admitted.total.requests.keys()))
        {
            let asking = containers().find(|container| container.demands.requests.contains_key(resource));
            let span = asking.map_or(groups[CURRENT].member.workload.header.span, |container| container.resources_span);
            let request = groups.iter().map(|group| group.member.admitted.request(resource)).collect();
            self.add_room(FilterKind::Resource(resource.clone()), span, request, |node| {
                crowding.free(&daemons, node, resource)
            });
        }
    }

    /// A port on all addresses takes that port on each, so there is a filter for each address that is named.
    fn add_ports(&mut self) {
        let groups = self.groups;
        let ports = || groups.iter().flat_map(|group| &group.member.workload.pod.host_ports);
        let mut seen = IndexSet::new();
        for port in ports()
            .filter(|port| port.address.is_some() || !ports().any(|it| it.address.is_some() && it.clashes_with(port)))
        {
            let takes_it = |group: &Group| group.member.workload.pod.host_ports.iter().any(|it| it.clashes_with(port));
            let request = Vec::from_iter(groups.iter().map(|group| u64::from(takes_it(group))));
            if seen.insert(request.clone()) {
                self.add_room(FilterKind::HostPort(port.port), port.span, request, |_| Some(1));
            }
        }
    }

    fn selected(&self, terms: &[&Term], owner: usize) -> Vec<usize> {
        let Group { member, labels, .. } = &self.groups[owner];
        let is_selected = |other: &Group| {
            terms.iter().all(|term| selects(term, &member.workload, labels, &other.member.workload, &other.labels))
        };
        (0..self.groups.len()).filter(|&other| is_selected(&self.groups[other])).collect()
    }

    /// Whether the terms count pods that are not in the scene. Such a rule is left out, and the verdicts have a doubt.
    fn counts_outsiders(&self, terms: &[&Term], owner: usize) -> bool {
        let application = self.crowding.application;
        let workload = &self.groups[owner].member.workload;
        let is_selected =
            |index: usize| terms.iter().all(|term| selects_other(term, workload, &application.members[index].workload));
        !outsiders(application, self.groups, is_selected).is_empty()
    }

    fn add_anti_affinity(&mut self, term: &Term, owner: usize) {
        let member = &self.groups[owner].member;
        let mut selected = self.selected(&[term], owner);
        // Pods that skip the scheduler are not kept from each other.
        let skips = |group: &Group| group.member.workload.pod.placement.nodes.name.is_some();
        selected.retain(|&other| {
            let other = &self.groups[other];
            let both_skip = skips(&self.groups[owner]) && skips(other);
            !both_skip && !are_taken_to_be_apart(self.crowding.nodes.cluster, member, &other.member)
        });
        if !selected.is_empty() {
            self.add(
                FilterKind::AntiAffinity,
                term.span,
                owner,
                Rule::AntiAffinity { selected, domain: self.domains(term) },
            );
        }
    }

    fn add_affinity(&mut self, owner: usize, caveats: &mut Vec<Caveat>) {
        let groups = self.groups;
        let terms = Vec::from_iter(&groups[owner].member.workload.pod.placement.affinity);
        if terms.is_empty() || self.counts_outsiders(&terms, owner) {
            return;
        }
        let selected = self.selected(&terms, owner);
        if selected.is_empty() {
            let text = format!(
                "the pod affinity of `{}` asks for pods that these manifests do not have",
                groups[owner].member.title()
            );
            return caveats.push(Caveat::doubt(Claim::ALL, text));
        }
        for term in terms {
            self.add(
                FilterKind::Affinity,
                term.span,
                owner,
                Rule::Affinity { selected: selected.clone(), domain: self.domains(term) },
            );
        }
    }

    fn add_spread(&mut self, spread: &Spread, owner: usize) {
        if self.counts_outsiders(&[&spread.term], owner) {
            return;
        }
        let nodes = self.crowding.nodes;
        let member = &self.groups[owner].member;
        let of_all_keys = Vec::from_iter(member.workload.pod.placement.spreads.iter().map(|it| self.domains(&it.term)));
        let is_counted = |node: usize| {
            of_all_keys.iter().all(|domains| domains[node] != 0)
                && (!spread.honors_node_affinity || nodes.matches(member, node))
                && (!spread.honors_taints || nodes.is_tolerated(member, node))
        };
        let mut values = IndexSet::new();
        let renumbered =
            |(node, value): (usize, usize)| if is_counted(node) { values.insert_full(value).0 + 1 } else { 0 };
        let domain = self.domains(&spread.term).into_iter().enumerate().map(renumbered).collect();
        let Spread { max_skew, min_domains, honors_taints, .. } = *spread;
        let rule = Rule::Spread {
            selected: self.selected(&[&spread.term], owner),
            domain,
            max_skew,
            min_domains,
            honors_taints,
        };
        self.add(FilterKind::Spread(spread.position), spread.term.span, owner, rule);
    }
}

/// Lists the filters in the scheduler's order. `pods` is how many the scene can have at once.
pub fn of(crowding: &Crowding, groups: &[Group], pods: u64, caveats: &mut Vec<Caveat>) -> Vec<Filter> {
    let mut builder = Builder { crowding, groups, guessed_keys: IndexMap::new(), filters: Vec::new() };
    builder.guess_keys(pods);
    builder.add_ports();
    builder.add_resources();
    for (owner, group) in groups.iter().enumerate() {
        let placement = &group.member.workload.pod.placement;
        // A neighbour's daemons are in place from the start.
        if placement.nodes.name.is_none() && (owner <= OLD || !group.is_daemon()) {
            placement.spreads.iter().for_each(|spread| builder.add_spread(spread, owner));
            builder.add_affinity(owner, caveats);
        }
        placement.anti_affinity.iter().for_each(|term| builder.add_anti_affinity(term, owner));
    }
    for (key, is_apart) in builder.guessed_keys {
        let text = if is_apart {
            format!("if each node has a `{key}` of its own")
        } else {
            format!("if all nodes have one `{key}`")
        };
        caveats.push(Caveat::proviso(Claim::ALL, text));
    }
    builder.filters
}
