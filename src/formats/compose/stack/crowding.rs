//! Bounds the room that the other services of a stack leave for one service.
//!
//! To search all services together would not end, so each is checked alone, between two bounds. The best case counts
//! only what its rivals take wherever they are put. The worst case lets them be put so as to block the most places. A
//! claim that fails in the best case fails for sure, and one that holds in the worst case holds for sure.

use hashbrown::HashSet;
use indexmap::IndexSet;

use super::cluster::Cluster;
use super::constraints::{Constraint, first_impossible};
use super::resources::{RESERVED, Resource, fit_when_spread, is_eligible, room};
use super::workload::{Mode, Workload};

/// Lists the resources that both services use, and that can run out.
fn contested(workload: &Workload, rival: &Workload, are_reservations_scarce: bool) -> Vec<Resource> {
    let pairs = workload.host_ports.iter().flat_map(|port| rival.host_ports.iter().map(move |other| (port, other)));
    let ports = pairs.filter(|(port, other)| port.shares_number_with(other)).filter_map(|(port, other)| {
        Some(Resource::Port(port.protocol, *port.published.as_ref()?.start().max(other.published.as_ref()?.start())))
    });
    let is_shared = |it: &Resource| are_reservations_scarce && it.used_by(workload) > 0 && it.used_by(rival) > 0;
    RESERVED.into_iter().filter(is_shared).chain(ports).collect()
}

/// Whether the two contest the same nodes. On nodes that are made up, any two replicated services do, since each needs
/// nodes of its own. A global service may be kept apart by its constraints, unless the other has to be where it is.
fn can_meet(workload: &Workload, rival: &Workload, cluster: &Cluster) -> bool {
    let follows = |global: &Workload, other: &Workload| {
        let is_implied = |needed: &Constraint| needed.is_usual() || other.conditions().any(|it| it == needed);
        global.replicas.is_none() && global.conditions().all(is_implied)
    };
    matches!(cluster, Cluster::Listed(_))
        || (workload.replicas.is_some() && rival.replicas.is_some())
        || follows(workload, rival)
        || follows(rival, workload)
}

fn are_compatible(workload: &Workload, other: &Workload) -> bool {
    first_impossible(&Vec::from_iter(workload.conditions().chain(other.conditions()))).is_none()
}

/// One service with its rivals, on a cluster.
pub struct Contest<'w> {
    workload: &'w Workload,
    cluster: &'w Cluster,
    /// The rivals, each with its index among the services.
    pub rivals: Vec<(usize, &'w Workload)>,
    resources: Vec<Resource>,
    /// The services that would be rivals if their constraints let them onto the same nodes, which is not known.
    pub taken_to_be_apart: Vec<usize>,
    /// The constraints that name one node, each with a service that has it. The nodes that are made up are dealt out to
    /// them.
    pins: Vec<(&'w Constraint, &'w Workload)>,
}

/// For each node, how many tasks of the service fit on it.
pub struct Rooms {
    pub matches: Vec<bool>,
    /// With no other service there.
    pub alone: Vec<u64>,
    /// Of this and the next, only the sum has a meaning for a replicated service, and for a global one only the least.
    pub at_best: Vec<u64>,
    pub at_worst: Vec<u64>,
}

/// Where a rival's tasks can be.
struct Spread {
    /// How much of each resource a task takes.
    sizes: Vec<u64>,
    /// For each node, the most tasks that it can have.
    most: Vec<u64>,
    /// For each node, the tasks that it has because the others cannot take them.
    forced: Vec<u64>,
    tasks: u64,
}

impl Spread {
    fn free_tasks(&self) -> u64 {
        self.tasks - self.forced.iter().sum::<u64>()
    }
}

fn gcd(one: u64, other: u64) -> u64 {
    if other == 0 { one } else { gcd(other, one % other) }
}

/// Takes places from the nodes that have the most, until at most `total` are left.
fn level_down(rooms: &mut [u64], total: u64) {
    let mut excess = rooms.iter().sum::<u64>().saturating_sub(total);
    while let Some(&most) = rooms.iter().max().filter(|_| excess > 0) {
        for room in rooms.iter_mut().filter(|room| **room == most).take(excess as usize) {
            *room -= 1;
            excess -= 1;
        }
    }
}

/// Returns the fewest places, up to `enough`, that can be left at a cost within the budget. This is a knapsack problem,
/// which is solved by dynamic programming. `costs` has for each node the numbers of places that can be left on it, each
/// with its cost.
fn fewest_places(costs: &[Vec<(u64, f64)>], budget: f64, enough: u64) -> u64 {
    let mut cheapest = vec![f64::INFINITY; enough as usize + 1];
    cheapest[0] = 0.0;
    for choices in costs {
        let mut next = vec![f64::INFINITY; cheapest.len()];
        for (so_far, cost_so_far) in (0..).zip(&cheapest).filter(|&(_, &cost)| cost <= budget) {
            for &(left, cost) in choices {
                let total = &mut next[enough.min(so_far + left) as usize];
                *total = total.min(cost_so_far + cost);
            }
        }
        cheapest = next;
    }
    cheapest.iter().position(|&cost| cost <= budget).map_or(enough, |places| places as u64)
}

impl<'w> Contest<'w> {
    /// `others` are the other services of the stack, by index. A job gives its place back, and so is no rival.
    pub fn new(
        workload: &'w Workload,
        others: impl Iterator<Item = (usize, &'w Workload)>,
        cluster: &'w Cluster,
    ) -> Self {
        let others = Vec::from_iter(others);
        let all = Vec::from_iter(others.iter().map(|&(_, other)| other).chain([workload]));
        let are_reservations_scarce = !fit_when_spread(&all, cluster);
        let mut rivals = Vec::new();
        let mut taken_to_be_apart = Vec::new();
        let mut resources = IndexSet::new();
        for (index, other) in others.into_iter().filter(|(_, it)| it.mode == Mode::Service && it.replicas != Some(0)) {
            let shared = contested(workload, other, are_reservations_scarce);
            if !shared.is_empty() && can_meet(workload, other, cluster) {
                rivals.push((index, other));
                resources.extend(shared);
            } else if !shared.is_empty() && are_compatible(workload, other) {
                taken_to_be_apart.push(index);
            }
        }
        let mut pins = Vec::<(&Constraint, &Workload)>::new();
        for contestant in [workload].into_iter().chain(rivals.iter().map(|&(_, rival)| rival)) {
            let pin = contestant.conditions().find(|it| it.names_one_node());
            pins.extend(pin.filter(|pin| pins.iter().all(|(known, _)| known != pin)).map(|pin| (pin, contestant)));
        }
        Contest { workload, cluster, rivals, resources: resources.into_iter().collect(), taken_to_be_apart, pins }
    }

    /// Returns the number of nodes to check on. For an open cluster, more would change no verdict.
    pub fn node_count(&self) -> usize {
        let workload = self.workload;
        let rival_tasks: u64 = self.rivals.iter().filter_map(|(_, rival)| rival.replicas).sum();
        match (self.cluster, workload.replicas) {
            (Cluster::Listed(nodes), _) => nodes.len(),
            (Cluster::Alike(count), _) => *count,
            (Cluster::Open, None) => (workload.update.parallelism.min(100) + 1).max(2) as usize,
            (Cluster::Open, Some(replicas)) => match workload.allowed_per_node() {
                Some(most) => (replicas.div_ceil(most) + rival_tasks + 1) as usize,
                None => 2,
            },
        }
    }

    fn matches(&self, workload: &Workload, node_count: usize) -> Vec<bool> {
        if let Cluster::Listed(nodes) = self.cluster {
            return nodes.iter().map(|node| is_eligible(node, workload)).collect();
        }
        let is_possible = first_impossible(&Vec::from_iter(workload.conditions())).is_none();
        let pin = self.pins.iter().position(|(pin, _)| workload.conditions().any(|constraint| constraint == *pin));
        let matches = |node: usize| match pin {
            Some(pin) => pin % node_count == node,
            None => self.pins.get(node).is_none_or(|(_, pinned)| are_compatible(workload, pinned)),
        };
        (0..node_count).map(|node| is_possible && matches(node)).collect()
    }

    /// Returns how many tasks fit on each node with no other service there, up to `enough`.
    fn alone(&self, workload: &Workload, matches: &[bool], enough: u64) -> Vec<u64> {
        let room =
            |(node, &matches): (usize, &bool)| if matches { room(workload, self.cluster, node, enough) } else { 0 };
        matches.iter().enumerate().map(room).collect()
    }

    fn spread(&self, rival: &Workload, node_count: usize, lost: Option<usize>) -> Spread {
        let mut most = self.alone(rival, &self.matches(rival, node_count), rival.replicas.unwrap_or(1));
        lost.into_iter().for_each(|lost| most[lost] = 0);
        let places: u64 = most.iter().sum();
        let tasks = rival.replicas.unwrap_or(places).min(places);
        let forced = most.iter().map(|here| tasks.saturating_sub(places - here)).collect();
        Spread { sizes: self.resources.iter().map(|resource| resource.used_by(rival)).collect(), most, forced, tasks }
    }

    /// No node is ever asked for more than an old and a new task of each slot.
    fn enough(&self) -> u64 {
        2 * self.workload.replicas.unwrap_or(1)
    }

    pub fn rooms(&self, node_count: usize) -> Rooms {
        self.rooms_without(node_count, None)
    }

    fn rooms_without(&self, node_count: usize, lost: Option<usize>) -> Rooms {
        let mut matches = self.matches(self.workload, node_count);
        lost.into_iter().for_each(|lost| matches[lost] = false);
        let alone = self.alone(self.workload, &matches, self.enough());
        let spreads = Vec::from_iter(self.rivals.iter().map(|(_, rival)| self.spread(rival, node_count, lost)));
        let usable = Vec::from_iter((0..node_count).filter(|&node| alone[node] > 0));

        // What is forced onto a node is taken in any case. So is what cannot go to nodes that the service cannot use.
        let mut at_best = alone.clone();
        let mut free = vec![Vec::new(); node_count];
        let mut total = u64::MAX;
        for (index, resource) in self.resources.iter().enumerate() {
            let size = resource.used_by(self.workload);
            let used = |tasks: &dyn Fn(&Spread) -> u64| {
                spreads.iter().fold(0u64, |sum, it| sum.saturating_add(tasks(it).saturating_mul(it.sizes[index])))
            };
            for &node in &usable {
                let left = resource.capacity(self.cluster, node).saturating_sub(used(&|spread| spread.forced[node]));
                at_best[node] = at_best[node].min(left / size);
                free[node].push(left);
            }
            let confined = |spread: &Spread| {
                spread
                    .tasks
                    .saturating_sub((0..node_count).filter(|&it| alone[it] == 0).map(|it| spread.most[it]).sum())
            };
            let capacity =
                usable.iter().fold(0u64, |sum, &node| sum.saturating_add(resource.capacity(self.cluster, node)));
            total = total.min(capacity.saturating_sub(used(&confined)) / size);
        }
        let (costs, budget) = self.blocking_costs(&spreads, &free, &at_best, &usable);
        level_down(&mut at_best, total);

        let mut at_worst = at_best.clone();
        if self.workload.replicas.is_none() {
            let fewest = |choices: &[(u64, f64)]| {
                choices.iter().filter(|&&(_, cost)| cost <= budget).map(|&(left, _)| left).min()
            };
            usable
                .iter()
                .zip(&costs)
                .for_each(|(&node, choices)| at_worst[node] = at_worst[node].min(fewest(choices).unwrap_or(0)));
        } else if !spreads.is_empty() {
            let fewest = fewest_places(&costs, budget, self.enough());
            level_down(&mut at_worst, if fewest < self.enough() { fewest } else { u64::MAX });
        }
        // A job may run before the others are there.
        let at_best = if self.workload.mode == Mode::Job { alone.clone() } else { at_best };
        Rooms { matches, alone, at_best, at_worst }
    }

    /// For each usable node, lists what it costs the rivals to leave only so many places on it. Also returns what they
    /// can spend. Amounts are shares of the largest node, and a task pays with the largest share that it has of any
    /// resource, so that one budget serves for all of them.
    fn blocking_costs(
        &self,
        spreads: &[Spread],
        free: &[Vec<u64>],
        rooms: &[u64],
        usable: &[usize],
    ) -> (Vec<Vec<(u64, f64)>>, f64) {
        let resources = || self.resources.iter().enumerate();
        let largest =
            |resource: &Resource| usable.iter().map(|&node| resource.capacity(self.cluster, node)).max().unwrap_or(1);
        let scales = Vec::from_iter(self.resources.iter().map(|resource| largest(resource) as f64));
        let free_tasks = Vec::from_iter(spreads.iter().map(Spread::free_tasks));
        let movable = || spreads.iter().zip(&free_tasks).filter(|&(_, &tasks)| tasks > 0);
        let share = |spread: &Spread| {
            spread.sizes.iter().zip(&scales).map(|(&size, scale)| size as f64 / scale).fold(0.0, f64::max)
        };
        // The margin keeps rounding from hiding a placement that is just possible.
        let budget = movable().map(|(spread, &tasks)| tasks as f64 * share(spread)).sum::<f64>() * (1.0 + 1e-9);
        let choices = |&node: &usize| {
            let mut costs = vec![f64::INFINITY; rooms[node] as usize];
            for (index, resource) in resources() {
                let here = |(spread, &tasks): (&Spread, &u64)| {
                    tasks.min(spread.most[node] - spread.forced[node]).saturating_mul(spread.sizes[index])
                };
                // The tasks that are forced onto the node may come too late, and leave all of it to the others.
                let most = movable().map(here).fold(0, u64::saturating_add).min(resource.capacity(self.cluster, node));
                // Whatever the rivals take is a multiple of this.
                let step = movable().fold(0, |step, (spread, _)| gcd(step, spread.sizes[index])).max(1);
                for (left, cost) in (0..).zip(&mut costs) {
                    let needed =
                        (free[node][index] - (left + 1) * resource.used_by(self.workload) + 1).next_multiple_of(step);
                    *cost = if needed <= most { cost.min(needed as f64 / scales[index]) } else { *cost };
                }
            }
            (0..).zip(costs).filter(|(_, cost)| cost.is_finite()).chain([(rooms[node], 0.0)]).collect()
        };
        (usable.iter().map(choices).collect(), budget)
    }

    /// Returns the fewest places that a replicated service can have after the loss of any one of its nodes.
    pub fn places_after_loss(&self, rooms: &Rooms) -> u64 {
        let node_count = rooms.alone.len();
        let spreads = Vec::from_iter(self.rivals.iter().map(|(_, rival)| self.spread(rival, node_count, None)));
        // Of nodes that are alike to all contestants, one is enough to try.
        let mut kinds = HashSet::new();
        let is_new = |&node: &usize| {
            let capacities = self.resources.iter().map(|resource| resource.capacity(self.cluster, node));
            kinds.insert(Vec::from_iter(
                capacities.chain(spreads.iter().map(|it| it.most[node])).chain([rooms.alone[node]]),
            ))
        };
        let lost = (0..node_count).filter(|&node| rooms.alone[node] > 0).filter(is_new);
        lost.map(|node| self.rooms_without(node_count, Some(node)).at_worst.iter().sum()).min().unwrap_or(0)
    }

    /// Whether it is a host port that the rivals contest, and not only reservations.
    pub fn is_for_a_port(&self) -> bool {
        self.resources.iter().any(|resource| matches!(resource, Resource::Port(..)))
    }
}
