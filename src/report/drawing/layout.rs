//! Coordinate assignment, the last phase of layered graph drawing: positions for boxes and labels, and routes for
//! arrows.
//!
//! Everything is computed as if the arrows ran downwards. A drawing whose arrows run to the right is the mirror image
//! of one whose boxes are mirrored.

use super::layers::{Layers, RowLimit};

/// A position `(x, y)` or a size `(width, height)`, in pixels.
pub type Point = (f64, f64);

/// The width that a drawing should not exceed, which is legible beside the steps of a trace.
pub const MAX_WIDTH: f64 = 880.0;
/// The width of the boxes in a short row, which leaves room for the arrows that pass them.
const SHORT_ROW: f64 = 0.65 * MAX_WIDTH;
/// The space that is kept free on each side of a box or a label.
const BOX_MARGIN: f64 = 7.0;
/// The space that is kept free on each side of an arrow.
const ARROW_MARGIN: f64 = 3.0;
const ROW_GAP: f64 = 18.0;
/// The most that is added to the gap between two rows for arrows to turn in.
const MAX_TURN: f64 = 90.0;
/// The length of the straight stretch with which an arrow meets a box.
const STUB: f64 = 6.0;
const LOOP_WIDTH: f64 = 26.0;
const START_WIDTH: f64 = 20.0;
const ROUNDS: usize = 30;

/// An arrow's source and target boxes, and the size of its label.
#[derive(Clone, Copy)]
pub struct Link {
    pub ends: (usize, usize),
    pub label: Point,
}

/// The sizes of boxes, the arrows between them, and the box that is marked as the start.
#[derive(Default)]
pub struct Graph {
    pub sizes: Vec<Point>,
    pub links: Vec<Link>,
    pub initial: Option<usize>,
}

/// The way in which most arrows run.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Down,
    /// To the right, which turns a wide row of boxes into a column.
    Right,
    /// Down, with a wide row of boxes broken into several.
    DownInShortRows,
}

/// The course of one arrow.
#[derive(Clone, Default)]
pub struct Route {
    /// A cubic Bézier spline: its start at the source, and then two control points and an end for each piece.
    pub points: Vec<Point>,
    /// The centre of the label.
    pub label: Point,
}

/// The centre of each box, the route of each arrow, and the size of the whole drawing.
pub struct Layout {
    pub centres: Vec<Point>,
    pub routes: Vec<Route>,
    /// The tail and the tip of the arrow that marks the initial box.
    pub start: Option<[Point; 2]>,
    pub size: Point,
}

impl Layout {
    /// Moves every point of the drawing, and leaves its size alone.
    pub fn move_points(&mut self, moved: impl Fn(Point) -> Point) {
        let on_routes = self.routes.iter_mut().flat_map(|route| route.points.iter_mut().chain([&mut route.label]));
        let points = self.centres.iter_mut().chain(on_routes).chain(self.start.iter_mut().flatten());
        points.for_each(|point| *point = moved(*point));
    }
}

/// The space that a slot takes: how far it reaches to the left and to the right of its position, with its margins, and
/// its height.
#[derive(Clone, Copy)]
struct Extent {
    left: f64,
    right: f64,
    height: f64,
}

impl Extent {
    fn centred((width, height): Point, margin: f64) -> Self {
        Extent { left: width / 2.0 + margin, right: width / 2.0 + margin, height }
    }

    fn width(self) -> f64 {
        self.left + self.right
    }
}

/// Places a row's slots as near as possible to their `targets`, given as `(position, weight)`, while keeping them at
/// least as far apart as their `offsets` are. With the offsets subtracted this is isotonic regression, which the
/// pool-adjacent-violators algorithm solves. No slot ends up left of its offset, or more than `slack` right of it.
fn closest_feasible(targets: &[(f64, f64)], offsets: &[f64], slack: f64) -> Vec<f64> {
    // A pool is a run of slots that move together: its weighted sum of targets, its weight and its length.
    let mut pools: Vec<(f64, f64, usize)> = Vec::new();
    for (&(target, mut weight), offset) in targets.iter().zip(offsets) {
        let mut total = (target - offset) * weight;
        let mut count = 1;
        while let Some(last) = pools.pop_if(|last| last.0 / last.1 > total / weight) {
            total += last.0;
            weight += last.1;
            count += last.2;
        }
        pools.push((total, weight, count));
    }
    let shifts = pools.iter().flat_map(|&(total, weight, count)| std::iter::repeat_n(total / weight, count));
    shifts.zip(offsets).map(|(shift, offset)| shift.min(slack).max(0.0) + offset).collect()
}

/// Computes each slot's x by pulling it repeatedly towards the mean of its neighbours, sweeping down and up in turn.
/// The drawing's left edge ends up at zero, and it is no wider than [`MAX_WIDTH`] unless some row is.
fn x_coordinates(layers: &Layers, extents: &[Extent]) -> Vec<f64> {
    let row_width = |row: &Vec<usize>| row.iter().map(|&slot| extents[slot].width()).sum();
    let width = layers.rows.iter().map(row_width).fold(MAX_WIDTH, f64::max);
    let mut xs = vec![width / 2.0; extents.len()];
    for round in 0..ROUNDS {
        for step in 0..layers.rows.len() {
            let row = &layers.rows[if round % 2 == 0 { step } else { layers.rows.len() - 1 - step }];
            let mut right_edge = 0.0;
            let offset = |&slot: &usize| {
                right_edge += extents[slot].width();
                right_edge - extents[slot].right
            };
            // These are the positions that the slots would have if the row were packed tight.
            let offsets: Vec<f64> = row.iter().map(offset).collect();
            let target = |&slot: &usize| {
                let neighbours = layers.neighbours[slot].iter().flatten();
                let count = neighbours.clone().count() as f64;
                if count == 0.0 {
                    (width / 2.0, 0.01)
                } else {
                    (neighbours.map(|&other| xs[other]).sum::<f64>() / count, count)
                }
            };
            let places = closest_feasible(&Vec::from_iter(row.iter().map(target)), &offsets, width - right_edge);
            row.iter().zip(places).for_each(|(&slot, x)| xs[slot] = x);
        }
    }
    straighten(layers, extents, width, &mut xs);
    let left = xs.iter().zip(extents).map(|(x, extent)| x - extent.left).fold(f64::MAX, f64::min);
    xs.iter().map(|x| x - left).collect()
}

/// Aligns each arrow's dummy vertices vertically, in runs as long as the slots beside them and the `width` allow.
fn straighten(layers: &Layers, extents: &[Extent], width: f64, xs: &mut [f64]) {
    let mut beside = vec![[None; 2]; xs.len()];
    for pair in layers.rows.iter().flat_map(|row| row.windows(2)) {
        beside[pair[0]][1] = Some(pair[1]);
        beside[pair[1]][0] = Some(pair[0]);
    }
    // Two passes are made, since straightening one arrow can make room for another.
    for chain in layers.chains.iter().chain(&layers.chains).filter(|chain| !chain.is_empty()) {
        let mut rest = &chain[1..chain.len() - 1];
        while !rest.is_empty() {
            // Extend the run for as long as some x in `low..=high` fits all of its slots.
            let mut low = f64::MIN;
            let mut high = f64::MAX;
            let mut count = 0;
            for &slot in rest {
                let least = beside[slot][0].map_or(0.0, |left| xs[left] + extents[left].right) + extents[slot].left;
                let most = beside[slot][1].map_or(width, |right| xs[right] - extents[right].left) - extents[slot].right;
                if count > 0 && low.max(least) > high.min(most) + 0.5 {
                    break;
                }
                low = low.max(least);
                high = high.min(most);
                count += 1;
            }
            let mean = rest[..count].iter().map(|&slot| xs[slot]).sum::<f64>() / count as f64;
            rest[..count].iter().for_each(|&slot| xs[slot] = mean.max(low).min(high));
            rest = &rest[count..];
        }
    }
}

/// Returns the slot that carries an arrow's label: one near the middle of its chain, in a row without boxes.
fn label_slot(chain: &[usize]) -> usize {
    chain[(chain.len() / 2 - 1) | 1]
}

/// Computes the space that each box takes, with its self-loop and the marker of the initial state.
fn box_extents(Graph { sizes, links, initial }: &Graph) -> Vec<Extent> {
    let mut extents: Vec<Extent> = sizes.iter().map(|&size| Extent::centred(size, BOX_MARGIN)).collect();
    initial.iter().for_each(|&initial| extents[initial].left += START_WIDTH);
    for &Link { ends: (from, _), label: (width, height) } in links.iter().filter(|link| link.ends.0 == link.ends.1) {
        extents[from].right += LOOP_WIDTH + width;
        extents[from].height = extents[from].height.max(height);
    }
    extents
}

/// Computes the space that a label takes. One that is read along its arrow lies beside it, or it would be struck out.
fn label_extent((width, height): Point, flow: Flow) -> Extent {
    match flow {
        _ if width == 0.0 => Extent::centred((0.0, 0.0), ARROW_MARGIN),
        Flow::Right => Extent { left: width + 2.0 * ARROW_MARGIN, right: 0.0, height },
        Flow::Down | Flow::DownInShortRows => Extent::centred((width, height), BOX_MARGIN),
    }
}

/// Returns the top and the bottom of each slot's row.
fn bands(layers: &Layers, extents: &[Extent], xs: &[f64]) -> Vec<(f64, f64)> {
    let mut bands = vec![(0.0, 0.0); extents.len()];
    let mut bottom = 0.0;
    for (index, row) in layers.rows.iter().enumerate() {
        let height = row.iter().map(|&slot| extents[slot].height).fold(0.0, f64::max);
        // An arrow that goes far to the side needs more room to turn.
        let spans = row.iter().flat_map(|&slot| layers.neighbours[slot][0].iter().map(move |&upper| (slot, upper)));
        let farthest = spans.map(|(slot, upper)| (xs[slot] - xs[upper]).abs()).fold(0.0, f64::max);
        let gap = if index == 0 { 0.0 } else { ROW_GAP + (farthest / 8.0).min(MAX_TURN) };
        row.iter().for_each(|&slot| bands[slot] = (bottom + gap, bottom + gap + height));
        bottom += gap + height;
    }
    bands
}

/// Joins points by curves that pass each of them vertically, and that stay between the two rows that they join.
fn spline(corners: &[Point]) -> Vec<Point> {
    let piece = |pair: &[Point]| {
        let middle = pair[0].1.midpoint(pair[1].1);
        [(pair[0].0, middle), (pair[1].0, middle), pair[1]]
    };
    corners.iter().copied().take(1).chain(corners.windows(2).flat_map(piece)).collect()
}

/// A layered graph whose slots have their places.
struct Placed<'a> {
    sizes: &'a [Point],
    layers: Layers,
    extents: Vec<Extent>,
    xs: Vec<f64>,
    bands: Vec<(f64, f64)>,
}

impl Placed<'_> {
    fn centre(&self, slot: usize) -> Point {
        (self.xs[slot], self.bands[slot].0.midpoint(self.bands[slot].1))
    }

    /// Tells whether a slot is in a row that has neither boxes nor labels, through which arrows need not bend.
    fn is_in_empty_row(&self, slot: usize) -> bool {
        self.bands[slot].0 == self.bands[slot].1
    }

    /// Returns where the arrow through the slot `next` meets a box, on its top (side 0) or its bottom (side 1). The
    /// arrows on one side meet it side by side, in the order of where they go.
    fn port(&self, node: usize, side: usize, next: usize) -> Point {
        let heading = |slot: usize| {
            let bend = if self.is_in_empty_row(slot) { self.layers.neighbours[slot][side][0] } else { slot };
            (self.xs[bend], self.xs[slot])
        };
        let adjacent = &self.layers.neighbours[node][side];
        let count = adjacent.len() as f64;
        let before = adjacent.iter().filter(|&&neighbour| heading(neighbour) < heading(next)).count() as f64;
        let (width, height) = self.sizes[node];
        let spacing = ((width - 14.0) / count).min(22.0);
        (self.xs[node] + (before - (count - 1.0) / 2.0) * spacing, self.centre(node).1 + height * (side as f64 - 0.5))
    }

    /// Routes an arrow from a box to itself, on its right.
    fn self_loop(&self, node: usize, label: Point) -> Route {
        let (middle, y) = self.centre(node);
        let x = middle + self.sizes[node].0 / 2.0 - 1.0;
        Route {
            points: vec![(x, y - 6.0), (x + LOOP_WIDTH, y - 16.0), (x + LOOP_WIDTH, y + 16.0), (x, y + 6.0)],
            label: (x + LOOP_WIDTH + label.0 / 2.0, y),
        }
    }

    fn route(&self, chain: &[usize], Link { ends: (from, _), label }: Link) -> Route {
        let &[upper, ref inner @ .., lower] = chain else { return self.self_loop(from, label) };
        let top = self.port(upper, 1, inner[0]);
        let bottom = self.port(lower, 0, inner[inner.len() - 1]);
        // An arrow that was reversed to remove a cycle has its head at the top.
        let is_reversed = upper != from;
        let [top_stub, bottom_stub] = if is_reversed { [STUB, 0.0] } else { [0.0, STUB] };
        let bends = inner.iter().filter(|&&slot| !self.is_in_empty_row(slot));
        let mut corners = vec![top, (top.0, self.bands[upper].1 + top_stub)];
        corners.extend(bends.flat_map(|&slot| [self.bands[slot].0, self.bands[slot].1].map(|y| (self.xs[slot], y))));
        corners.extend([(bottom.0, self.bands[lower].0 - bottom_stub), bottom]);
        if is_reversed {
            corners.reverse();
        }
        let slot = label_slot(chain);
        let (x, y) = self.centre(slot);
        Route { points: spline(&corners), label: (x + (self.extents[slot].right - self.extents[slot].left) / 2.0, y) }
    }
}

/// Lays out a graph from the top down, with the labels and the rows that `flow` asks for.
fn downwards(graph: &Graph, flow: Flow) -> Option<Layout> {
    let Graph { sizes, links, initial } = graph;
    let mut extents = box_extents(graph);
    let widths = Vec::from_iter(extents.iter().map(|extent| extent.width()));
    let limit = (flow == Flow::DownInShortRows).then_some(RowLimit { widths: &widths, room: SHORT_ROW });
    let layers = Layers::new(sizes.len(), &Vec::from_iter(links.iter().map(|link| link.ends)), *initial, limit)?;
    extents.resize(layers.neighbours.len(), Extent::centred((0.0, 0.0), ARROW_MARGIN));
    for (chain, link) in layers.chains.iter().zip(links).filter(|(chain, _)| !chain.is_empty()) {
        extents[label_slot(chain)] = label_extent(link.label, flow);
    }
    let xs = x_coordinates(&layers, &extents);
    let bands = bands(&layers, &extents, &xs);
    let right = xs.iter().zip(&extents).map(|(x, extent)| x + extent.right).fold(0.0, f64::max);
    let bottom = bands.iter().map(|band| band.1).fold(0.0, f64::max);
    let placed = Placed { sizes, layers, extents, xs, bands };
    let start = |initial: usize| {
        let (x, y) = placed.centre(initial);
        [START_WIDTH - 4.0, 0.0].map(|distance| (x - sizes[initial].0 / 2.0 - distance, y))
    };
    Some(Layout {
        centres: (0..sizes.len()).map(|node| placed.centre(node)).collect(),
        routes: placed.layers.chains.iter().zip(links).map(|(chain, &link)| placed.route(chain, link)).collect(),
        start: initial.map(start),
        size: (right, bottom),
    })
}

/// Lays out a graph in one way. Returns `None` if the drawing would be too large.
pub fn lay_out(graph: &Graph, flow: Flow) -> Option<Layout> {
    if flow != Flow::Right {
        return downwards(graph, flow);
    }
    let mirrored = |(x, y): Point| (y, x);
    let mirror_image = Graph {
        sizes: graph.sizes.iter().copied().map(mirrored).collect(),
        links: graph.links.iter().map(|&link| Link { label: mirrored(link.label), ..link }).collect(),
        initial: graph.initial,
    };
    let mut layout = downwards(&mirror_image, flow)?;
    layout.move_points(mirrored);
    layout.size = mirrored(layout.size);
    Some(layout)
}
