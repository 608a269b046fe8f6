//! Makes a large scene small without changing a verdict: like nodes are counted in pools where that loses nothing, and
//! `std:kubernetes/reduction` is told which runs it may leave out. A seeded test compares this with the plain scene.

use hashbrown::HashSet;
use indexmap::IndexMap;

use super::{CURRENT, Filter, FilterKind, Group, OLD, Place, Rule, Scene, placements};

/// A scene with at most this many placements of its two revisions is left as it is.
const MAX_PLAIN_PLACEMENTS: f64 = 120.0;
const MAX_EASY_PLACEMENTS: f64 = 2_000.0;
/// Up to this many nodes and pods, each node stays a place, so that a counterexample names it.
const MAX_NAMED_NODES: usize = 5;
const MAX_NAMED_PODS: u64 = 6;

/// The arguments of the module `Reduction`.
pub struct Reduction {
    /// By place, the earlier ones that are like it.
    pub twins: Vec<Vec<usize>>,
    pub is_order_free: bool,
    pub anywhere: Option<usize>,
}

/// Whether no two nodes share a domain, and none lacks one.
fn is_by_node(domain: &[usize]) -> bool {
    !domain.contains(&0) && HashSet::<_>::from_iter(domain).len() == domain.len()
}

/// A `Room` whose owners all ask for the same, as the number of their pods that fit in each place.
struct Slots<'s> {
    owners: &'s [usize],
    by_place: Vec<u64>,
}

impl Filter {
    fn slots(&self) -> Option<Slots<'_>> {
        let Rule::Room { request, allocatable } = &self.rule else { return None };
        let each = request[*self.owners.first()?];
        let by_place = allocatable.iter().map(|amount| amount / each).collect();
        self.owners.iter().all(|&owner| request[owner] == each).then_some(Slots { owners: &self.owners, by_place })
    }

    fn is_room(&self) -> bool {
        matches!(self.rule, Rule::Room { .. })
    }
}

impl Scene {
    /// Returns how many of its own pods the workload has at most, but for those that are being deleted.
    fn own_pods(&self) -> u64 {
        self.subject().workload.with_surge(self.groups[CURRENT].sizes.most)
    }

    fn all_pods(&self) -> u64 {
        self.own_pods()
            + self.groups[OLD + 1..].iter().filter(|it| !it.is_daemon()).map(|it| it.sizes.most).sum::<u64>()
    }

    fn is_alone(&self) -> bool {
        self.groups.len() == OLD + 1
    }

    /// A spread counts a lost pod until it is evicted, and so can let in a replacement that it would refuse later. As a
    /// lone workload's only rule it is at its strictest once all are evicted, so a reduced scene starts from there.
    pub fn does_eviction_order_matter(&self) -> bool {
        let has_spread = self.filters.iter().any(|filter| matches!(filter.rule, Rule::Spread { .. }));
        let rule_count = self.filters.iter().filter(|filter| !filter.is_room()).count();
        has_spread && !(self.reduction.is_some() && self.is_alone() && rule_count == 1)
    }

    fn room_for(&self, owners: &[usize], slots: Vec<u64>) -> Rule {
        Rule::Room {
            request: (0..self.groups.len()).map(|group| owners.contains(&group).into()).collect(),
            allocatable: slots,
        }
    }

    /// Rewrites as a `Room` each rule that only caps the pods on a node: anti-affinity among pods that all have it, and
    /// a spread over so many nodes that one is always empty.
    fn rewrite_caps(&mut self) {
        let largest_zone = (0..self.zones.len()).map(|zone| self.places.iter().map(|it| it.in_zone[zone]).sum()).max();
        // A closed node counts as empty, unless taints are honoured.
        let closed = largest_zone.filter(|_| self.zones.len() > 1).unwrap_or(1);
        let spare_nodes = (self.places.len() as u64).saturating_sub(self.all_pods());
        let has_daemons = self.groups.iter().any(|group| group.is_daemon());
        for position in 0..self.filters.len() {
            let Filter { owners, rule, .. } = &self.filters[position];
            let cap = match rule {
                Rule::AntiAffinity { selected, domain } if selected == owners && is_by_node(domain) => 1,
                Rule::Spread { selected, domain, max_skew, honors_taints, .. }
                    if selected == owners
                        && is_by_node(domain)
                        && spare_nodes > closed * u64::from(*honors_taints)
                        && !has_daemons =>
                {
                    *max_skew
                }
                _ => continue,
            };
            self.filters[position].rule = self.room_for(owners, vec![cap; self.places.len()]);
        }
    }

    /// Drops each spread over single nodes whose skew is at least the pods that a node has room for.
    fn drop_idle_spreads(&mut self) {
        let is_idle = |filter: &Filter| {
            let Rule::Spread { selected, domain, max_skew, .. } = &filter.rule else { return false };
            let covers = |room: Slots| {
                selected.iter().chain(&filter.owners).all(|group| room.owners.contains(group))
                    && room.by_place.iter().all(|slots| slots <= max_skew)
            };
            is_by_node(domain) && self.filters.iter().filter_map(Filter::slots).any(covers)
        };
        let mut are_idle = Vec::from_iter(self.filters.iter().map(is_idle)).into_iter();
        self.filters.retain(|_| are_idle.next() == Some(false));
    }

    /// Returns how many of the workload's pods are sure to fit on a node of each place.
    pub fn slots(&self) -> Vec<u64> {
        let mut slots = Vec::from_iter(
            self.groups[CURRENT].admitting.iter().map(|&admits| if admits { 2 * self.own_pods() } else { 0 }),
        );
        for filter in &self.filters {
            let Rule::Room { request, allocatable } = &filter.rule else { continue };
            for (slots, amount) in slots.iter_mut().zip(allocatable) {
                *slots = amount.checked_div(request[CURRENT]).map_or(*slots, |fitting| fitting.min(*slots));
            }
        }
        slots
    }

    /// Where resources never keep a pod pending, all that matters of them is the most pods on one node. So nodes of all
    /// sizes are given that many, and become alike.
    fn level_resources(&mut self) {
        let is_resource = |filter: &Filter| matches!(filter.kind, FilterKind::Resource(_));
        let slots = Vec::from_iter(self.filters.iter().filter(|it| is_resource(it)).filter_map(Filter::slots));
        let fitting = Vec::from_iter(
            (0..self.places.len()).map(|place| slots.iter().map(|it| it.by_place[place]).min().unwrap_or(0)),
        );
        let admitted = fitting.iter().zip(&self.groups[CURRENT].admitting).filter(|(_, admits)| **admits);
        let most = admitted.map(|(&slots, _)| slots).max().unwrap_or(0);
        // A node that is too small for one pod keeps the resource that it lacks, for the story.
        if fitting.contains(&0) {
            return;
        }
        let Some(first) = self.filters.iter().position(is_resource) else { return };
        self.filters[first].rule = self.room_for(&[CURRENT, OLD], vec![most; self.places.len()]);
        let mut position = 0..;
        self.filters.retain(|filter| position.next() == Some(first) || !is_resource(filter));
    }

    /// Whether some node passes the filters at every moment of a rollout, however the pods are placed. That is so with
    /// one spread constraint if its emptiest domain always has room.
    fn always_fits(&self) -> bool {
        let slots = self.slots();
        let rules = Vec::from_iter(self.filters.iter().filter(|filter| !filter.is_room()));
        let others = self.own_pods() - 1;
        let has_room = |filter: &&Filter| match &filter.rule {
            Rule::Spread { selected, domain, min_domains, .. } if filter.span == rules[0].span => {
                let domains = domain.iter().copied().max().unwrap_or(0);
                let in_emptiest = if selected.len() == 2 { others / domains.max(1) as u64 } else { others };
                let room = |number: usize| {
                    (0..slots.len()).filter(|&place| domain[place] == number).map(|place| slots[place]).sum::<u64>()
                };
                domains as u64 >= *min_domains && (1..=domains).all(|number| room(number) > in_emptiest)
            }
            _ => false,
        };
        let is_free_to_move = self.is_alone() && !self.groups[CURRENT].is_daemon();
        is_free_to_move && slots.iter().sum::<u64>() > others && rules.iter().all(has_room)
    }

    /// Whether counting the pods of like nodes together tells exactly whether one more fits.
    fn can_pool(&self, always_fits: bool) -> bool {
        let Some(rooms) = self.filters.iter().filter(|it| it.is_room()).map(Filter::slots).collect::<Option<Vec<_>>>()
        else {
            return false;
        };
        let is_inside = |inner: &Slots, outer: &Slots| inner.owners.iter().all(|owner| outer.owners.contains(owner));
        // Of two caps on the same pods, one has to make the other needless.
        let is_settled = |inner: &Slots, outer: &Slots, place: usize| {
            let cap = |owner: &usize| {
                rooms.iter().filter(|it| it.owners.contains(owner)).map(|it| it.by_place[place]).min().unwrap_or(0)
            };
            inner.owners == outer.owners
                || inner.by_place[place] >= outer.by_place[place]
                || outer.owners.iter().map(cap).sum::<u64>() <= outer.by_place[place]
        };
        let are_independent = |first: &Slots, second: &Slots| match (is_inside(first, second), is_inside(second, first))
        {
            (true, _) => (0..self.places.len()).all(|place| is_settled(first, second, place)),
            (false, true) => true,
            (false, false) => first.owners.iter().all(|owner| !second.owners.contains(owner)),
        };
        let has_rules = self.filters.iter().any(|filter| !filter.is_room());
        // A ReplicaSet ranks its victims by the pods on their nodes, which a pool does not know.
        let needs_ranks =
            has_rules && !always_fits && self.slots().iter().any(|&slots| slots > 1) && self.ranks_victims();
        let has_special_neighbours = !self.is_alone()
            && (self.has_preemption() || self.groups.iter().any(|it| it.is_daemon() || it.tolerates_cordon()));
        rooms.iter().all(|first| rooms.iter().all(|second| are_independent(first, second)))
            && !self
                .filters
                .iter()
                .filter_map(|filter| filter.rule.domain())
                .any(|domain| self.has_lone_domains(domain))
            && !needs_ranks
            && !has_special_neighbours
    }

    fn has_lone_domains(&self, domain: &[usize]) -> bool {
        is_by_node(&Vec::from_iter(domain.iter().copied().filter(|&number| number != 0))) && self.places.len() > 1
    }

    /// Sorts the places into classes that no filter can tell apart.
    fn classes(&self, tells_zones_apart: bool) -> Vec<Vec<usize>> {
        let is_lone = Vec::from_iter(
            self.filters.iter().map(|it| it.rule.domain().is_some_and(|domain| self.has_lone_domains(domain))),
        );
        let mut classes = IndexMap::<Vec<u64>, Vec<usize>>::new();
        for (position, place) in self.places.iter().enumerate() {
            let by_filter = self.filters.iter().zip(&is_lone).map(|(filter, &is_lone)| match &filter.rule {
                Rule::Room { allocatable, .. } => {
                    filter.slots().map_or(allocatable[position], |it| it.by_place[position])
                }
                rule => {
                    rule.domain().map_or(0, |domain| if is_lone { domain[position].min(1) } else { domain[position] })
                        as u64
                }
            });
            let by_group = self.groups.iter().map(|group| group.admitting[position].into());
            let zones = place.in_zone.iter().copied().filter(|_| tells_zones_apart);
            classes
                .entry(by_filter.chain(by_group).chain(zones).chain([place.is_selected.into()]).collect())
                .or_default()
                .push(position);
        }
        classes.into_values().collect()
    }

    /// Keeps only these places, in this order.
    fn keep(&mut self, kept: &[usize]) {
        fn picked<T: Clone>(all: &[T], kept: &[usize]) -> Vec<T> {
            kept.iter().map(|&place| all[place].clone()).collect()
        }
        self.places = picked(&self.places, kept);
        self.groups.iter_mut().for_each(|group| group.admitting = picked(&group.admitting, kept));
        for filter in &mut self.filters {
            match &mut filter.rule {
                Rule::Room { allocatable, .. } => *allocatable = picked(allocatable, kept),
                Rule::AntiAffinity { domain, .. } | Rule::Affinity { domain, .. } | Rule::Spread { domain, .. } => {
                    *domain = picked(domain, kept)
                }
            }
        }
    }

    fn pool(&mut self) {
        for position in 0..self.filters.len() {
            if let Some(Slots { owners, by_place }) = self.filters[position].slots() {
                self.filters[position].rule = self.room_for(owners, by_place);
            }
        }
        let classes = self.classes(false);
        let pools = Vec::from_iter(classes.iter().map(|class| {
            let first = &self.places[class[0]];
            let in_zone = |zone: usize| class.iter().map(|&place| self.places[place].in_zone[zone]).sum();
            Place {
                name: if class.len() == 1 {
                    first.name.clone()
                } else {
                    format!("{} and {} more", first.name, class.len() - 1)
                },
                nodes: class.len() as u64,
                in_zone: (0..self.zones.len()).map(in_zone).collect(),
                is_selected: first.is_selected,
            }
        }));
        self.keep(&Vec::from_iter(classes.iter().map(|class| class[0])));
        self.places = pools;
    }

    /// Drops the nodes of each class that would stay empty, and returns the twins of those that are left.
    fn thin_out(&mut self) -> Vec<Vec<usize>> {
        if self.groups[CURRENT].is_daemon() {
            return vec![Vec::new(); self.places.len()];
        }
        let min_domains =
            self.filters.iter().map(|it| if let Rule::Spread { min_domains, .. } = it.rule { min_domains } else { 0 });
        let has_daemons = self.groups.iter().any(|group| group.is_daemon());
        // A budget counts the pods of a DaemonSet, so none of their nodes may go.
        let needed =
            if has_daemons { usize::MAX } else { (self.all_pods().max(min_domains.max().unwrap_or(0)) + 2) as usize };
        let mut classes = self.classes(true);
        classes.iter_mut().for_each(|class| class.truncate(needed));
        self.keep(&classes.concat());
        let mut twins = Vec::new();
        for class in classes {
            let first = twins.len();
            twins.extend((first..first + class.len()).map(|place| Vec::from_iter(first..place)));
        }
        twins
    }

    /// Whether the rollouts of this reduced scene may have far more states than all else.
    pub fn has_hard_rollouts(&self) -> bool {
        let keeps_placement = self.reduction.as_ref().is_some_and(|it| !it.is_order_free && it.anywhere.is_none());
        let places = self.places.len() as u64;
        keeps_placement
            && self.ranks_victims()
            && placements(self.groups[CURRENT].sizes.most, places) > MAX_EASY_PLACEMENTS
    }

    fn is_tiny(&self) -> bool {
        let nodes = self.places.len() as u64;
        let sizes = self.groups[CURRENT].sizes;
        let of_group =
            |it: &Group| if it.is_daemon() { 2f64.powf(nodes as f64) } else { placements(it.sizes.most, nodes) };
        self.groups.iter().map(of_group).product::<f64>() * (sizes.most - sizes.fewest + 1) as f64
            <= MAX_PLAIN_PLACEMENTS
    }

    /// With `names_nodes`, a small scene keeps its nodes apart, since someone will read of them in a counterexample.
    pub fn reduce(&mut self, names_nodes: bool) {
        if names_nodes && self.is_tiny() {
            return;
        }
        self.rewrite_caps();
        self.drop_idle_spreads();
        let is_small =
            names_nodes && self.places.len() <= MAX_NAMED_NODES && self.groups[CURRENT].sizes.most <= MAX_NAMED_PODS;
        if self.has_room_to_spare && !is_small {
            self.level_resources();
        }
        let always_fits = self.always_fits();
        let is_order_free = self.is_alone() && self.filters.iter().all(Filter::is_room);
        let twins = if !is_small && self.can_pool(always_fits) {
            self.pool();
            vec![Vec::new(); self.places.len()]
        } else {
            self.thin_out()
        };
        let anywhere = self.slots().iter().position(|&slots| slots > 0).filter(|_| always_fits);
        self.reduction = Some(Reduction { twins, is_order_free, anywhere });
    }
}
