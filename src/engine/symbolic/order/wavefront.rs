//! Sloan's wavefront reduction (1989) on the bipartite graph of items and groups, which Meijer and van de Pol (2016)
//! found to be a good variable order for saturation.

use std::collections::BinaryHeap;

/// One open vertex weighs as much as this many steps of distance from the end.
const OPEN_VERTEX_WEIGHT: i64 = 16;

/// Where a vertex stands in relation to the front that sweeps over the graph.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Far,
    /// It is next to the front.
    Near,
    InFront,
    Placed,
}

/// Arranges `items`, which are numbered below `count`, so that few groups are open at any cut. The sweep runs from one
/// end of the graph to the other.
pub fn swept(items: &[usize], groups: &[Vec<usize>], count: usize) -> Vec<usize> {
    let mut graph = vec![Vec::new(); count];
    for group in groups {
        let vertex = graph.len();
        group.iter().for_each(|&item| graph[item].push(vertex));
        graph.push(group.clone());
    }
    let mut status = vec![Status::Far; graph.len()];
    let mut priority = vec![0; graph.len()];
    let mut line = Vec::new();
    for &item in items {
        if status[item] == Status::Placed {
            continue;
        }
        // Two searches find a pair of vertices that are far apart.
        let farthest = |distances: &Distances| distances.last().map_or(item, |(&vertex, _)| vertex);
        let from_end = distances(&graph, farthest(&distances(&graph, item)));
        from_end.iter().for_each(|(&vertex, distance)| {
            priority[vertex] = distance - OPEN_VERTEX_WEIGHT * (graph[vertex].len() as i64 + 1)
        });
        let mut queue = BinaryHeap::from([(0, farthest(&from_end))]);
        // A priority only rises, so a vertex's stale entries come out after it is placed.
        while let Some((_, vertex)) = queue.pop() {
            let was = std::mem::replace(&mut status[vertex], Status::Placed);
            if was == Status::Placed {
                continue;
            }
            line.extend((vertex < count).then_some(vertex));
            // A vertex that enters the front no longer counts against itself or its neighbours.
            let mut entering = Vec::from_iter((was < Status::InFront).then_some(vertex));
            entering.extend(graph[vertex].iter().filter(|&&other| status[other] < Status::InFront));
            for entered in entering {
                status[entered] = status[entered].max(Status::InFront);
                for &other in graph[entered].iter().chain([&entered]) {
                    if status[other] != Status::Placed {
                        status[other] = status[other].max(Status::Near);
                        priority[other] += OPEN_VERTEX_WEIGHT;
                        queue.push((priority[other], other));
                    }
                }
            }
        }
    }
    line
}

/// The vertices of one component with their distances, the nearest first.
type Distances = indexmap::IndexMap<usize, i64, hashbrown::DefaultHashBuilder>;

fn distances(graph: &[Vec<usize>], start: usize) -> Distances {
    let mut distances = Distances::from_iter([(start, 0)]);
    for position in 0.. {
        let Some((&vertex, &distance)) = distances.get_index(position) else { break };
        for &other in &graph[vertex] {
            distances.entry(other).or_insert(distance + 1);
        }
    }
    distances
}
