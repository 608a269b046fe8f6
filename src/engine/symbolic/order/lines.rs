//! Ways to lay a graph of variables on a line, so that few ties cross any one place.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use petgraph::unionfind::UnionFind;

use super::ties::Graph;
use crate::model::VarId;

/// Coarse, so that rounding does not decide between lines.
pub const WIDTH_PER_BIT: u64 = 16;

/// The narrowest of a few lines through `members`, which are all that the graph ties, with its width.
pub fn best(members: &[VarId], graph: &Graph, bits: &[u32]) -> (u64, Vec<VarId>) {
    let lines = [members.to_vec(), tree_walk(members, graph), sweep(members, graph)];
    lines.map(|line| (width(&line, graph, bits), line)).into_iter().min_by_key(|(width, _)| *width).unwrap_or_default()
}

/// Estimates the logarithm of a diagram's nodes. At each place, it has to remember the variables on one side that are
/// tied to the other.
fn width(line: &[VarId], graph: &Graph, bits: &[u32]) -> u64 {
    let mut places = vec![0; graph.len()];
    line.iter().enumerate().for_each(|(place, &var)| places[var] = place);
    let mut changes = vec![[0i64; 2]; line.len()];
    for (place, &var) in line.iter().enumerate() {
        let tied = || graph[var].iter().map(|&(other, _)| places[other]);
        let spans = [(place, tied().fold(place, usize::max)), (tied().fold(place, usize::min), place)];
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
    let most = remembered.iter().copied().fold(0.0, f64::max);
    let total = most + remembered.iter().map(|bits| (bits - most).exp2()).sum::<f64>().log2();
    (total * WIDTH_PER_BIT as f64) as u64
}

/// The edges, the strongest first.
pub fn strongest_first(graph: &Graph) -> Vec<(VarId, VarId)> {
    let edges = graph.iter().enumerate().flat_map(|(a, ties)| ties.iter().map(move |&(b, weight)| (weight, a, b)));
    let mut edges: Vec<_> = edges.filter(|(_, a, b)| a < b).collect();
    edges.sort_by_key(|&(weight, ..)| Reverse(weight));
    edges.into_iter().map(|(_, a, b)| (a, b)).collect()
}

/// Depth first through a forest of the strongest ties. With the smaller subtrees first, only logarithmically many
/// ancestors wait for a child at any place.
fn tree_walk(members: &[VarId], graph: &Graph) -> Vec<VarId> {
    let (mut trees, mut forest) = (UnionFind::new(graph.len()), vec![Vec::new(); graph.len()]);
    for (a, b) in strongest_first(graph).into_iter().filter(|&(a, b)| trees.union(a, b)) {
        forest[a].push(b);
        forest[b].push(a);
    }
    let (mut line, mut sizes) = (Vec::new(), vec![0usize; graph.len()]);
    for &root in members {
        if sizes[root] > 0 {
            continue;
        }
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

/// For meshes and layers: always takes the neighbour that adds the least to the ties that cross (after King, 1970).
fn sweep(members: &[VarId], graph: &Graph) -> Vec<VarId> {
    let mut added: Vec<i64> = graph.iter().map(|ties| ties.iter().map(|&(_, weight)| weight as i64).sum()).collect();
    let (mut line, mut is_placed) = (Vec::new(), vec![false; graph.len()]);
    let mut starts = members.to_vec();
    starts.sort_by_key(|&var| added[var]);
    for start in starts {
        let mut front = BTreeSet::from([(added[start], start)]);
        while let Some((_, var)) = front.pop_first().filter(|&(_, var)| !is_placed[var]) {
            is_placed[var] = true;
            line.push(var);
            for &(other, weight) in graph[var].iter().filter(|&&(other, _)| !is_placed[other]) {
                front.remove(&(added[other], other));
                added[other] -= 2 * weight as i64;
                front.insert((added[other], other));
            }
        }
    }
    line
}
