//! The first phases of layered graph drawing (Sugiyama, Tagawa and Toda, 1981): cycle removal, layer assignment and
//! crossing reduction.
//!
//! A slot is a vertex of the layered graph: either a box, or a dummy vertex where an arrow crosses a row. Boxes are in
//! even rows only, which leaves the odd ones for labels.

use petgraph::graph::DiGraph;
use petgraph::visit::DfsPostOrder;

/// The most rows that all arrows together may span, which bounds the number of dummy vertices.
pub const MAX_SLOTS: usize = 200_000;
/// The number of passes of crossing reduction.
const SWEEPS: usize = 12;

/// A layered graph in which every edge joins adjacent rows.
pub struct Layers {
    /// Each row's slots from left to right. Slots are numbered with the boxes first.
    pub rows: Vec<Vec<usize>>,
    /// For each slot, its neighbours in the row above and in the row below.
    pub neighbours: Vec<[Vec<usize>; 2]>,
    /// For each arrow, its slots from the top down, including both ends. A self-loop has none.
    pub chains: Vec<Vec<usize>>,
}

/// A bound on the boxes of one row: their `widths` add up to at most `room`, unless one is alone.
#[derive(Clone, Copy)]
pub struct RowLimit<'a> {
    pub widths: &'a [f64],
    pub room: f64,
}

/// Orders the boxes so that few arrows point backwards: topologically if the graph is acyclic, and otherwise
/// breadth-first from the initial box.
fn vertical_order(count: usize, ends: &[(usize, usize)], initial: Option<usize>) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::new();
    (0..count).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(
        ends.iter().rev().filter(|(from, to)| from != to).map(|&(from, to)| (from as u32, to as u32)),
    );
    if let Ok(sorted) = petgraph::algo::toposort(&graph, None) {
        return sorted.iter().map(|node| node.index()).collect();
    }
    let mut order = indexmap::IndexSet::new();
    let mut next = 0;
    for root in initial.into_iter().chain(0..count) {
        order.insert(root);
        while let Some(&node) = order.get_index(next) {
            order.extend(graph.neighbors((node as u32).into()).map(|to| to.index()));
            next += 1;
        }
    }
    order.into_iter().collect()
}

/// Assigns layers by the longest path from a source. A box with more outgoing than incoming arrows then moves down as
/// far as it can, which shortens the arrows in total.
fn ranks(top_down: &[usize], downward: &[(usize, usize)]) -> Vec<usize> {
    let mut successors = vec![Vec::new(); top_down.len()];
    let mut in_degree = vec![0; top_down.len()];
    let mut ranks = vec![0; top_down.len()];
    for &(upper, lower) in downward.iter().filter(|(upper, lower)| upper != lower) {
        successors[upper].push(lower);
        in_degree[lower] += 1;
    }
    for &node in top_down {
        successors[node].iter().for_each(|&lower| ranks[lower] = ranks[lower].max(ranks[node] + 1));
    }
    for &node in top_down.iter().rev().filter(|&&node| successors[node].len() > in_degree[node]) {
        ranks[node] = successors[node].iter().map(|&lower| ranks[lower] - 1).min().unwrap_or(0);
    }
    ranks
}

/// Assigns each box the first layer that is below its predecessors and has room for it. The boxes come depth-first
/// from the bottom, so that each follows its predecessors closely and few arrows pass any one row.
fn limited_ranks(top_down: &[usize], downward: &[(usize, usize)], RowLimit { widths, room }: RowLimit) -> Vec<usize> {
    let mut upward = DiGraph::<(), ()>::new();
    top_down.iter().for_each(|_| _ = upward.add_node(()));
    upward.extend_with_edges(
        downward.iter().filter(|(upper, lower)| upper != lower).map(|&(upper, lower)| (lower as u32, upper as u32)),
    );
    let mut ranks = vec![0; top_down.len()];
    let mut taken = vec![0.0; top_down.len()];
    let mut search = DfsPostOrder::empty(&upward);
    for &bottom in top_down.iter().rev() {
        search.move_to((bottom as u32).into());
        while let Some(node) = search.next(&upward) {
            let width = widths[node.index()];
            let mut rank = upward.neighbors(node).map(|upper| ranks[upper.index()] + 1).max().unwrap_or(0);
            while taken[rank] > 0.0 && taken[rank] + width > room {
                rank += 1;
            }
            taken[rank] += width;
            ranks[node.index()] = rank;
        }
    }
    ranks
}

impl Layers {
    /// Layers a graph of `count` boxes, whose arrows are given by their `ends`. Returns `None` if it would exceed
    /// [`MAX_SLOTS`].
    pub fn new(count: usize, ends: &[(usize, usize)], initial: Option<usize>, limit: Option<RowLimit>) -> Option<Self> {
        let top_down = vertical_order(count, ends, initial);
        let mut position_of = vec![0; count];
        top_down.iter().enumerate().for_each(|(position, &node)| position_of[node] = position);
        // Reverse the arrows that point backwards, which removes every cycle but the self-loops.
        let downward: Vec<_> =
            ends.iter().map(|&(a, b)| if position_of[a] <= position_of[b] { (a, b) } else { (b, a) }).collect();
        let ranks = match limit {
            Some(limit) => limited_ranks(&top_down, &downward, limit),
            None => ranks(&top_down, &downward),
        };
        let mut row_of: Vec<usize> = ranks.iter().map(|rank| 2 * rank).collect();
        if downward.iter().map(|&(upper, lower)| row_of[lower] - row_of[upper]).sum::<usize>() > MAX_SLOTS {
            return None;
        }
        // Subdivide each arrow with a dummy vertex in every row that it crosses.
        let mut neighbours = vec![[Vec::new(), Vec::new()]; count];
        let mut chains = Vec::new();
        for &(upper, lower) in &downward {
            let first = row_of.len();
            row_of.extend(row_of[upper] + 1..row_of[lower]);
            neighbours.resize(row_of.len(), Default::default());
            let chain: Vec<usize> =
                [upper].into_iter().chain(first..row_of.len()).chain([lower]).filter(|_| upper != lower).collect();
            for pair in chain.windows(2) {
                neighbours[pair[0]][1].push(pair[1]);
                neighbours[pair[1]][0].push(pair[0]);
            }
            chains.push(chain);
        }
        let mut rows = vec![Vec::new(); row_of.iter().max().map_or(0, |last| last + 1)];
        row_of.iter().enumerate().for_each(|(slot, &row)| rows[row].push(slot));
        let mut layers = Layers { rows, neighbours, chains };
        layers.reduce_crossings();
        Some(layers)
    }

    /// Returns each slot's position within its row.
    fn positions(&self) -> Vec<usize> {
        let mut positions = vec![0; self.neighbours.len()];
        self.rows
            .iter()
            .flat_map(|row| row.iter().enumerate())
            .for_each(|(position, &slot)| positions[slot] = position);
        positions
    }

    /// Counts the edge crossings, as the inversions among the lower ends of the edges that leave each row.
    fn crossings(&self) -> usize {
        let positions = self.positions();
        let mut count = 0;
        for row in &self.rows {
            let mut earlier_ends: Vec<usize> = Vec::new();
            for &slot in row {
                let lower_ends = self.neighbours[slot][1].iter().map(|&lower| positions[lower]);
                count += lower_ends
                    .clone()
                    .map(|end| earlier_ends.len() - earlier_ends.partition_point(|&other| other <= end))
                    .sum::<usize>();
                lower_ends
                    .for_each(|end| earlier_ends.insert(earlier_ends.partition_point(|&other| other <= end), end));
            }
        }
        count
    }

    /// Applies the barycentre heuristic: sorts each row by the mean position of its slots' neighbours, sweeping down
    /// and up in turn, and keeps the order with the fewest crossings.
    fn reduce_crossings(&mut self) {
        let mut best = (usize::MAX, Vec::new());
        let mut positions = self.positions();
        for side in (0..SWEEPS).map(|sweep| sweep % 2) {
            for row in 0..self.rows.len() {
                let row = if side == 0 { row } else { self.rows.len() - 1 - row };
                let has_neighbours = |slot: &usize| !self.neighbours[*slot][side].is_empty();
                let barycentre = |slot: usize| {
                    let adjacent = &self.neighbours[slot][side];
                    adjacent.iter().map(|&other| positions[other] * 1024).sum::<usize>() / adjacent.len()
                };
                // A slot with no neighbour on this side has no barycentre, and stays where it is.
                let mut movable: Vec<usize> = self.rows[row].iter().copied().filter(has_neighbours).collect();
                movable.sort_by_cached_key(|&slot| barycentre(slot));
                self.rows[row]
                    .iter_mut()
                    .filter(|slot| has_neighbours(slot))
                    .zip(movable)
                    .for_each(|(place, slot)| *place = slot);
                self.rows[row].iter().enumerate().for_each(|(position, &slot)| positions[slot] = position);
            }
            let crossings = self.crossings();
            if crossings < best.0 {
                best = (crossings, self.rows.clone());
            }
        }
        self.rows = best.1;
    }
}
