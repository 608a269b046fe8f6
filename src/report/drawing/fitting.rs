//! Chooses a layout that is narrow enough for a page, since a reader scrolls down more readily than sideways.

use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;

use super::layout::{Flow, Graph, Layout, Link, MAX_WIDTH, Point, lay_out};
use super::shelves::{Shelves, shelve};

/// The space between two components, across and down.
const COMPONENT_GAP: Point = (20.0, 28.0);

/// A connected part of a graph, with the indices that its boxes and its arrows have in the whole.
#[derive(Default)]
struct Component {
    graph: Graph,
    boxes: Vec<usize>,
    arrows: Vec<usize>,
}

fn components(whole: &Graph) -> Vec<Component> {
    let mut connected = UnionFind::new(whole.sizes.len());
    whole.links.iter().for_each(|link| _ = connected.union(link.ends.0, link.ends.1));
    let roots = connected.into_labeling();
    let mut components = IndexMap::<usize, Component>::new();
    let mut inner_index = Vec::new();
    for (index, &size) in whole.sizes.iter().enumerate() {
        let Component { graph, boxes, .. } = components.entry(roots[index]).or_default();
        if whole.initial == Some(index) {
            graph.initial = Some(boxes.len());
        }
        inner_index.push(boxes.len());
        boxes.push(index);
        graph.sizes.push(size);
    }
    for (index, &Link { ends: (from, to), label }) in whole.links.iter().enumerate() {
        let Component { graph, arrows, .. } = components.entry(roots[from]).or_default();
        arrows.push(index);
        graph.links.push(Link { ends: (inner_index[from], inner_index[to]), label });
    }
    components.into_values().collect()
}

/// Lays out each component by itself, and packs them with the tallest first.
fn packed(whole: &Graph, components: &[Component]) -> Option<Layout> {
    let layouts = components.iter().map(|component| Some((component, arrange(&component.graph)?)));
    let mut layouts: Vec<_> = layouts.collect::<Option<_>>()?;
    layouts.sort_by(|(_, a), (_, b)| b.size.1.total_cmp(&a.size.1));
    let Shelves { corners, size } = shelve(layouts.iter().map(|(_, layout)| layout.size), COMPONENT_GAP, MAX_WIDTH);
    let mut all = Layout {
        centres: vec![Default::default(); whole.sizes.len()],
        routes: vec![Default::default(); whole.links.len()],
        start: None,
        size,
    };
    for ((component, mut layout), (left, top)) in layouts.into_iter().zip(corners) {
        layout.move_points(|(x, y)| (left + x, top + y));
        component.boxes.iter().zip(layout.centres).for_each(|(&index, centre)| all.centres[index] = centre);
        component.arrows.iter().zip(layout.routes).for_each(|(&index, route)| all.routes[index] = route);
        all.start = all.start.or(layout.start);
    }
    Some(all)
}

/// Lays out a graph in the first way that keeps it within [`MAX_WIDTH`], or else in the narrowest. Returns `None` if
/// the drawing would be too large.
pub fn arrange(graph: &Graph) -> Option<Layout> {
    let fits = |layout: &Layout| layout.size.0.round() <= MAX_WIDTH;
    let mut narrowest = lay_out(graph, Flow::Down)?;
    if fits(&narrowest) {
        return Some(narrowest);
    }
    let components = components(graph);
    if components.len() > 1 {
        return packed(graph, &components);
    }
    for flow in [Flow::Right, Flow::DownInShortRows] {
        if let Some(layout) = lay_out(graph, flow).filter(|layout| layout.size.0 < narrowest.size.0) {
            narrowest = layout;
        }
        if fits(&narrowest) {
            break;
        }
    }
    Some(narrowest)
}
