//! Orders of the variables that are worth a try, the most promising first.
//!
//! Variables that are tied stand close together. Those that much of the system shares, such as a lock, would be tied to
//! everything, so they are taken out first and go to one end.

mod lines;
mod ties;

use indexmap::IndexSet;
use petgraph::unionfind::UnionFind;

use self::ties::{Graph, Ties};
use super::rules::Rules;
use crate::budget::{Budget, Stop};
use crate::model::{ExprId, VarId};

/// A shared variable is tied to at least this many others, and to this share of all.
const FEWEST_SHARERS: usize = 4;
const SHARERS_SHARE: usize = 5;
/// Shared variables are in this many times more rules than the others, at least.
const LEAST_CONTRAST: f64 = 1.4;
const WAYS_TO_SHARE: usize = 3;
/// Wider variables that are tied have their digits interleaved, or comparing them would take a node for each value.
const WIDE_BITS: u32 = 8;
const MOST_INTERLEAVED: usize = 6;

/// From the top down. The variables of one group have their digits interleaved.
pub type Order = Vec<Vec<VarId>>;

/// `conditions` are those of the claims.
pub fn candidates(
    rules: &Rules,
    conditions: impl Iterator<Item = ExprId>,
    budget: &Budget,
) -> Result<Vec<Order>, Stop> {
    let (ties, all) = (Ties::new(rules, conditions), 0..rules.domains.len());
    let bits: Vec<u32> = rules.domains.iter().map(|domain| u64::BITS - (domain.size() - 1).leading_zeros()).collect();
    let graph = ties.among(|_| true);
    let line = |is_in: &dyn Fn(VarId) -> bool| {
        let members: Vec<VarId> = all.clone().filter(|&var| is_in(var)).collect();
        budget.poll().map(|()| lines::best(&members, &ties.among(is_in), &bits))
    };
    let mut lines = IndexSet::new();
    for is_shared in sharings(&ties, &graph) {
        let (local, shared) = (line(&|var| !is_shared[var])?, line(&|var| is_shared[var])?);
        let reversed: Vec<VarId> = local.iter().rev().copied().collect();
        lines.extend([[&local, &shared], [&reversed, &shared], [&shared, &local]].map(|[a, b]| [&a[..], b].concat()));
    }
    lines.insert(all.collect());
    let groups = wide_groups(&graph, &bits);
    let orders: IndexSet<Order> = lines.into_iter().map(|line| grouped(hoisted(line, &ties), &groups)).collect();
    Ok(orders.into_iter().collect())
}

/// Ways to say, by variable, which are shared. The last takes none to be.
fn sharings(ties: &Ties, graph: &Graph) -> Vec<Vec<bool>> {
    let mut uses = vec![0usize; graph.len()];
    ties.rules.iter().flatten().for_each(|&var| uses[var] += 1);
    let sharers = FEWEST_SHARERS.max(graph.len() / SHARERS_SHARE);
    let mut counts: Vec<usize> = uses.iter().copied().filter(|&count| count > 0).collect();
    counts.sort_unstable();
    let contrast = |pair: &[usize]| pair[1] as f64 / pair[0] as f64;
    let shared_from =
        |pair: &[usize]| (0..graph.len()).map(|var| uses[var] >= pair[1] && graph[var].len() >= sharers).collect();
    let mut gaps: Vec<&[usize]> = counts.windows(2).filter(|pair| contrast(pair) >= LEAST_CONTRAST).collect();
    gaps.sort_by(|a, b| contrast(b).total_cmp(&contrast(a)));
    let is_minority = |shared: &Vec<bool>| shared.iter().filter(|&&is| is).count() <= graph.len() / 2;
    let mut sharings: IndexSet<Vec<bool>> = gaps.into_iter().map(shared_from).filter(is_minority).collect();
    sharings.truncate(WAYS_TO_SHARE);
    sharings.insert(vec![false; graph.len()]);
    sharings.into_iter().collect()
}

/// Puts each index above its array. Below it, a diagram would have to remember every element.
fn hoisted(mut line: Vec<VarId>, ties: &Ties) -> Vec<VarId> {
    let mut heights = vec![(0, 0); line.len()];
    line.iter().enumerate().for_each(|(place, &var)| heights[var] = (place, 0i64));
    // Outer lookups first, since their indices may be looked up in turn.
    for (index, array) in ties.lookups.iter().rev() {
        let Some((place, lift)) = array.iter().map(|&var| heights[var]).min() else { continue };
        for &var in index.iter().filter(|var| !array.contains(var)) {
            heights[var] = heights[var].min((place, lift - 1));
        }
    }
    line.sort_by_key(|&var| heights[var]);
    line
}

/// By variable, the one that stands for its group.
fn wide_groups(graph: &Graph, bits: &[u32]) -> Vec<VarId> {
    let (mut groups, mut sizes) = (UnionFind::new(graph.len()), vec![1; graph.len()]);
    for (a, b) in lines::strongest_first(graph).into_iter().filter(|&(a, b)| bits[a].min(bits[b]) > WIDE_BITS) {
        let size = sizes[groups.find(a)] + sizes[groups.find(b)];
        if size <= MOST_INTERLEAVED && groups.union(a, b) {
            sizes[groups.find(a)] = size;
        }
    }
    groups.into_labeling()
}

fn grouped(line: Vec<VarId>, groups: &[VarId]) -> Order {
    let mut members = indexmap::IndexMap::<VarId, Vec<VarId>>::new();
    line.into_iter().for_each(|var| members.entry(groups[var]).or_default().push(var));
    members.into_values().collect()
}
