//! Linear arrangement heuristics, which order the variables so that the cut width of the interaction graph is small.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use petgraph::unionfind::UnionFind;

use super::interaction::Graph;
use crate::model::VarId;

/// The fixed-point scale of widths. It is coarse, so that rounding errors do not decide between arrangements.
pub const WIDTH_PER_BIT: u64 = 16;

/// Returns an arrangement that suits the claims too if that costs the steps at most a bit of width, and otherwise one
/// for the steps alone. Every claim needs the reachable states first, and many claims tie everything to everything.
pub fn best_for_both(members: &[VarId], of_steps: &Graph, with_claims: &Graph, bits: &[u32]) -> (u64, Vec<VarId>) {
    let for_steps = best(members, of_steps, bits);
    if with_claims == of_steps {
        return for_steps;
    }
    let (_, line) = best(members, with_claims, bits);
    let width = width(&line, of_steps, bits);
    if width <= for_steps.0 + WIDTH_PER_BIT { (width, line) } else { for_steps }
}

/// Returns the narrowest of a few arrangements of `members`, with its width. The graph must have no edge to any other
/// variable.
fn best(members: &[VarId], graph: &Graph, bits: &[u32]) -> (u64, Vec<VarId>) {
    let lines = [members.to_vec(), tree_walk(members, graph), sweep(members, graph)];
    lines.map(|line| (width(&line, graph, bits), line)).into_iter().min_by_key(|(width, _)| *width).unwrap_or_default()
}

/// Estimates the logarithm of a diagram's size in this order. At each cut, the diagram has to remember the variables on
/// one side that interact with the other.
fn width(line: &[VarId], graph: &Graph, bits: &[u32]) -> u64 {
    let positions = super::spans::positions_in(line, graph.len());
    // For each side of a cut, a difference array of the bits of its variables that have a neighbour across it.
    let mut changes = vec![[0i64; 2]; line.len()];
    for (position, &var) in line.iter().enumerate() {
        let neighbour_positions = || graph[var].iter().map(|&(other, _)| positions[other]);
        let spans = [
            (position, neighbour_positions().fold(position, usize::max)),
            (neighbour_positions().fold(position, usize::min), position),
        ];
        for (side, (first, last)) in spans.into_iter().enumerate() {
            changes[first][side] += i64::from(bits[var]);
            changes[last][side] -= i64::from(bits[var]);
        }
    }
    let mut live = [0; 2];
    let remembered = |change: &[i64; 2]| {
        live = [live[0] + change[0], live[1] + change[1]];
        live[0].min(live[1]) as f64
    };
    let remembered: Vec<f64> = changes.iter().map(remembered).collect();
    // Sum 2^bits over the cuts in the log domain, so that it cannot overflow.
    let most = remembered.iter().copied().fold(0.0, f64::max);
    let total = most + remembered.iter().map(|bits| (bits - most).exp2()).sum::<f64>().log2();
    (total * WIDTH_PER_BIT as f64) as u64
}

/// Returns each edge once, by descending weight.
pub fn strongest_first(graph: &Graph) -> Vec<(VarId, VarId)> {
    let edges = graph.iter().enumerate().flat_map(|(a, edges)| edges.iter().map(move |&(b, weight)| (weight, a, b)));
    let mut edges: Vec<_> = edges.filter(|(_, a, b)| a < b).collect();
    edges.sort_by_key(|&(weight, ..)| Reverse(weight));
    edges.into_iter().map(|(_, a, b)| (a, b)).collect()
}

/// Arranges the variables depth first along a maximum spanning forest. With the smaller subtrees first, only
/// logarithmically many ancestors wait for a child at any cut.
fn tree_walk(members: &[VarId], graph: &Graph) -> Vec<VarId> {
    // Kruskal's algorithm builds the forest.
    let mut trees = UnionFind::new(graph.len());
    let mut forest = vec![Vec::new(); graph.len()];
    for (a, b) in strongest_first(graph).into_iter().filter(|&(a, b)| trees.union(a, b)) {
        forest[a].push(b);
        forest[b].push(a);
    }
    let mut line = Vec::new();
    let mut sizes = vec![0usize; graph.len()];
    for &root in members {
        if sizes[root] > 0 {
            continue;
        }
        // Orient the tree away from its root, and then size its subtrees from the leaves up.
        let mut tree = vec![root];
        for next in 0.. {
            let Some(&var) = tree.get(next) else { break };
            for child in forest[var].clone() {
                forest[child].retain(|&other| other != var);
                tree.push(child);
            }
        }
        for &var in tree.iter().rev() {
            forest[var].sort_by_key(|&child| (sizes[child], child));
            sizes[var] = 1 + forest[var].iter().map(|&child| sizes[child]).sum::<usize>();
        }
        let mut open = vec![root];
        while let Some(var) = open.pop() {
            line.push(var);
            open.extend(forest[var].iter().rev());
        }
    }
    line
}

/// Arranges the variables greedily, always taking the neighbour that adds the least weight to the cut (after King,
/// 1970). This suits meshes and layers.
fn sweep(members: &[VarId], graph: &Graph) -> Vec<VarId> {
    let mut cut_increase: Vec<i64> =
        graph.iter().map(|edges| edges.iter().map(|&(_, weight)| weight as i64).sum()).collect();
    let mut line = Vec::new();
    let mut is_placed = vec![false; graph.len()];
    let mut starts = members.to_vec();
    starts.sort_by_key(|&var| cut_increase[var]);
    for start in starts {
        let mut frontier = BTreeSet::from([(cut_increase[start], start)]);
        while let Some((_, var)) = frontier.pop_first().filter(|&(_, var)| !is_placed[var]) {
            is_placed[var] = true;
            line.push(var);
            for &(other, weight) in graph[var].iter().filter(|&&(other, _)| !is_placed[other]) {
                frontier.remove(&(cut_increase[other], other));
                cut_increase[other] -= 2 * weight as i64;
                frontier.insert((cut_increase[other], other));
            }
        }
    }
    line
}
