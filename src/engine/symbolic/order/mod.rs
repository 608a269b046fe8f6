//! Static variable ordering: heuristics that propose a few orders, the most promising first.
//!
//! Variables that interact are placed close together. Those that much of the system shares, such as a lock, would
//! interact with everything, so they are taken out first and put at one end.

mod arrangement;
mod data_path;
mod interaction;
mod spans;
mod wavefront;

use std::collections::BTreeSet;
use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use petgraph::unionfind::UnionFind;

use self::interaction::{Graph, InteractionGraph, Ties};
use super::rules::Rules;
use crate::budget::{Budget, Stop};
use crate::model::{Model, VarId};

/// A shared variable interacts with at least this many others.
const MIN_SHARERS: usize = 4;
/// A shared variable also interacts with at least one in this many of all the variables.
const SHARERS_SHARE: usize = 5;
/// Shared variables occur in at least this many times as many rules as the less used ones.
const MIN_CONTRAST: f64 = 1.4;
/// The most choices of shared variables that are tried, besides having none.
const MAX_SHARED_SETS: usize = 4;
/// The width that a shared bit adds. Shared variables mostly follow from the others, so a diagram remembers less than
/// all their bits.
const WIDTH_PER_SHARED_BIT: u64 = arrangement::WIDTH_PER_BIT * 2 / 5;
/// Interacting variables with more bits than this have their digits interleaved, since comparing them would otherwise
/// take a node for each value.
const WIDE_BITS: u32 = 8;
/// The most variables that are interleaved in one group.
const MAX_INTERLEAVED: usize = 6;

/// A variable order, from the top down, as groups of variables whose digits are interleaved.
pub type Order = Vec<Vec<VarId>>;

/// Returns the distinct variable orders that are worth trying, the most promising first.
pub fn candidates(model: &Model, rules: &Rules, budget: &Budget) -> Result<Vec<Order>, Stop> {
    let interactions = InteractionGraph::new(rules, model.conditions());
    let all = 0..rules.domains.len();
    let bits = bits(rules);
    let line = |is_in: &dyn Fn(VarId) -> bool| {
        let members: Vec<VarId> = all.clone().filter(|&var| is_in(var)).collect();
        let [of_steps, with_claims] = [Ties::OfSteps, Ties::All].map(|ties| interactions.among(ties, is_in));
        budget.poll().map(|()| arrangement::best_for_both(&members, &of_steps, &with_claims, &bits))
    };
    // For each choice of shared variables, arrange the local and the shared ones apart, and estimate the width.
    let mut splits = Vec::new();
    for is_shared in shared_sets(&interactions, &interactions.among(Ties::OfSteps, |_| true)) {
        let (width, local) = line(&|var| !is_shared[var])?;
        let (_, shared) = line(&|var| is_shared[var])?;
        let shared_width: u64 = shared.iter().map(|&var| u64::from(bits[var]) * WIDTH_PER_SHARED_BIT).sum();
        splits.push((width + shared_width + rules_crossing(&local, &interactions), local, shared));
    }
    splits.sort_by_key(|(width, ..)| *width);
    // Each choice gives three variants: shared variables at the bottom with the local ones either way up, and shared
    // variables on top.
    let mut ranked = splits.into_iter().map(|(_, local, shared)| {
        let orientations = orientations(local, &interactions);
        [[&orientations[0], &shared], [&orientations[1], &shared], [&shared, &orientations[0]]]
            .map(|[a, b]| [&a[..], b].concat())
    });
    // Try the first variant of the two best choices, the other variants of the best, and the declared order.
    // The order by index comes second.
    let best = ranked.next().unwrap_or_default();
    let second = ranked.next();
    let mut lines: IndexSet<Vec<VarId>> =
        best[..1].iter().chain(second.iter().map(|lines| &lines[0])).chain(&best).cloned().collect();
    if let Some(line) = by_index(model, rules).filter(|line| !lines.contains(line)) {
        lines.shift_insert(lines.len().min(1), line);
    }
    lines.insert(all.clone().collect());
    let groups = wide_groups(&interactions.among(Ties::All, |_| true), &bits);
    let queues = model.queues();
    let mut orders: IndexSet<Order> =
        lines.into_iter().map(|line| finished(line, &queues, &interactions, &groups)).collect();
    if let Some(order) = data_path::bit_sliced(&rules.domains, &interactions.among(Ties::OfSteps, |_| true)) {
        orders.shift_insert(0, order);
    }
    if !model.suggested_order.is_empty() {
        let line = IndexSet::<VarId>::from_iter(model.suggested_order.iter().copied().chain(all));
        orders.shift_insert(0, grouped(line.into_iter().collect(), &groups));
    }
    Ok(orders.into_iter().collect())
}

/// Arranges the elements of arrays by their first index, so that all that belongs to one process is together, and what
/// has no index is at the bottom. Conditions on all processes can hide that structure from the interaction graph. It is
/// `None` unless arrays are declared one after the other over the same indices.
fn by_index(model: &Model, rules: &Rules) -> Option<Vec<VarId>> {
    let mut groups = IndexMap::<&str, Vec<VarId>>::from([("", Vec::new())]);
    for view in &model.views {
        let index = view.name.split(['[', ',', ']']).nth(1).unwrap_or_default();
        groups.entry(index).or_default().extend(view.variables());
    }
    let is_scattered = groups.values().skip(1).any(|group| group.windows(2).any(|pair| pair[0] + 1 != pair[1]));
    let line = IndexSet::<VarId>::from_iter(groups.into_values().flatten().chain(0..rules.domains.len()));
    is_scattered.then(|| line.into_iter().rev().collect())
}

/// Returns an order in which the rules span few variables, and the same upside down. It does well where no variable is
/// shared by all, and each rule touches too many for pairs of them to say much, as with channels between every two
/// processes.
pub fn with_short_spans(model: &Model, rules: &Rules, budget: &Budget) -> Result<[Order; 2], Stop> {
    let interactions = InteractionGraph::new(rules, std::iter::empty());
    let count = rules.domains.len();
    // A queue is one item, which its first variable stands for.
    let queues = model.queues();
    let mut items = Vec::from_iter(0..count);
    queues.iter().for_each(|queue| items[queue.clone()].fill(queue.start));
    let items_of = |rule: &Vec<VarId>| Vec::from_iter(BTreeSet::from_iter(rule.iter().map(|&var| items[var])));
    let groups = Vec::from_iter(IndexSet::<Vec<VarId>>::from_iter(interactions.rules.iter().map(items_of)));
    let declared = Vec::from_iter((0..count).filter(|&var| items[var] == var));
    let swept = wavefront::swept(&declared, &groups, count);
    let arranged =
        spans::shortened(declared, &groups, count, budget)?.min(spans::shortened(swept, &groups, count, budget)?).1;
    let positions = spans::positions_in(&arranged, count);
    let mut line = Vec::from_iter(0..count);
    line.sort_by_key(|&var| positions[items[var]]);
    let wide_groups = wide_groups(&interactions.among(Ties::All, |_| true), &bits(rules));
    Ok(orientations(line, &interactions).map(|line| finished(line, &queues, &interactions, &wide_groups)))
}

/// Returns the number of bits of each variable.
fn bits(rules: &Rules) -> Vec<u32> {
    rules.domains.iter().map(|domain| u64::BITS - (domain.size() - 1).leading_zeros()).collect()
}

/// Returns an arrangement either way up. Saturation does best where rules start low (Siminiceanu, Ciardo, 2006), so
/// that way comes first.
fn orientations(line: Vec<VarId>, interactions: &InteractionGraph) -> [Vec<VarId>; 2] {
    let mut both = [line.clone(), line.into_iter().rev().collect()];
    both.sort_by_cached_key(|line| std::cmp::Reverse(spans(line, interactions).map(|(top, _)| top).sum::<usize>()));
    both
}

/// Turns an arrangement into an order in which queues are whole, indices are above their arrays, and wide variables
/// are interleaved.
fn finished(line: Vec<VarId>, queues: &[Range<VarId>], interactions: &InteractionGraph, groups: &[VarId]) -> Order {
    grouped(hoist_indices(gather_queues(line, queues), interactions), groups)
}

/// Returns the first and the last position of each rule that has a variable in the arrangement.
fn spans(line: &[VarId], interactions: &InteractionGraph) -> impl Iterator<Item = (usize, usize)> {
    let positions: hashbrown::HashMap<VarId, usize> = line.iter().copied().zip(0..).collect();
    interactions
        .rules
        .iter()
        .filter_map(move |rule| spans::ends(rule.iter().filter_map(|var| positions.get(var).copied())))
}

/// Returns a width penalty of one bit for each distinct span of a rule that crosses an average cut.
fn rules_crossing(line: &[VarId], interactions: &InteractionGraph) -> u64 {
    let lengths: usize =
        spans(line, interactions).collect::<IndexSet<_>>().iter().map(|(top, bottom)| bottom - top).sum();
    arrangement::WIDTH_PER_BIT * lengths as u64 / line.len().max(1) as u64
}

/// Proposes sets of shared variables, as a flag for each variable, by cutting at the largest gaps in how many rules use
/// them. The empty set is always among them.
fn shared_sets(interactions: &InteractionGraph, graph: &Graph) -> Vec<Vec<bool>> {
    let mut uses = vec![0usize; graph.len()];
    interactions.rules.iter().flatten().for_each(|&var| uses[var] += 1);
    let sharers = MIN_SHARERS.max(graph.len() / SHARERS_SHARE);
    let mut counts: Vec<usize> = uses.iter().copied().filter(|&count| count > 0).collect();
    counts.sort_unstable();
    let contrast = |pair: &[usize]| pair[1] as f64 / pair[0] as f64;
    let shared_from =
        |pair: &[usize]| (0..graph.len()).map(|var| uses[var] >= pair[1] && graph[var].len() >= sharers).collect();
    let mut gaps: Vec<&[usize]> = counts.windows(2).filter(|pair| contrast(pair) >= MIN_CONTRAST).collect();
    gaps.sort_by(|a, b| contrast(b).total_cmp(&contrast(a)));
    let is_minority = |shared: &Vec<bool>| shared.iter().filter(|&&is| is).count() <= graph.len() / 2;
    let mut shared_sets: IndexSet<Vec<bool>> = gaps.into_iter().map(shared_from).filter(is_minority).collect();
    shared_sets.truncate(MAX_SHARED_SETS);
    shared_sets.insert(vec![false; graph.len()]);
    shared_sets.into_iter().collect()
}

/// Keeps each queue's variables together, length first, at the position of its median variable.
fn gather_queues(mut line: Vec<VarId>, queues: &[Range<VarId>]) -> Vec<VarId> {
    let mut positions = spans::positions_in(&line, line.len());
    for queue in queues {
        let positions = &mut positions[queue.clone()];
        let middle = *positions.select_nth_unstable(queue.len() / 2).1;
        positions.fill(middle);
    }
    line.sort_by_key(|&var| (positions[var], var));
    line
}

/// Moves each index above its array. With the index below, a diagram would have to remember every element.
fn hoist_indices(mut line: Vec<VarId>, interactions: &InteractionGraph) -> Vec<VarId> {
    let mut heights = vec![(0, 0); line.len()];
    line.iter().enumerate().for_each(|(position, &var)| heights[var] = (position, 0i64));
    // Outer lookups first, since their indices may be looked up in turn.
    for (index, array) in interactions.lookups.iter().rev() {
        let Some((position, lift)) = array.iter().map(|&var| heights[var]).min() else { continue };
        for &var in index.iter().filter(|var| !array.contains(var)) {
            heights[var] = heights[var].min((position, lift - 1));
        }
    }
    line.sort_by_key(|&var| heights[var]);
    line
}

/// Groups the wide variables that interact most strongly, and returns the representative of each variable's group.
fn wide_groups(graph: &Graph, bits: &[u32]) -> Vec<VarId> {
    let mut groups = UnionFind::new(graph.len());
    let mut sizes = vec![1; graph.len()];
    for (a, b) in arrangement::strongest_first(graph).into_iter().filter(|&(a, b)| bits[a].min(bits[b]) > WIDE_BITS) {
        let size = sizes[groups.find(a)] + sizes[groups.find(b)];
        if size <= MAX_INTERLEAVED && groups.union(a, b) {
            sizes[groups.find(a)] = size;
        }
    }
    groups.into_labeling()
}

/// Turns an arrangement into an order, with each group at the position of its first member.
fn grouped(line: Vec<VarId>, groups: &[VarId]) -> Order {
    let mut members = IndexMap::<VarId, Vec<VarId>>::new();
    line.into_iter().for_each(|var| members.entry(groups[var]).or_default().push(var));
    members.into_values().collect()
}
