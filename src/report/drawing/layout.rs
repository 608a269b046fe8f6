//! Places for boxes, arrows and labels.

use super::layers::Layers;

pub type Point = (f64, f64);
/// An arrow's two boxes, and the size of its label.
pub type Link = ((usize, usize), Point);

const GAP: f64 = 14.0;
const ROW_GAP: f64 = 16.0;
/// An arrow leaves and meets a box straight, for this far.
const STUB: f64 = 12.0;
const LOOP_WIDTH: f64 = 26.0;
const START_WIDTH: f64 = 20.0;
const ROUNDS: usize = 30;

pub struct Route {
    /// From its source to its target.
    pub points: Vec<Point>,
    pub label: Point,
}

pub struct Layout {
    pub centres: Vec<Point>,
    pub routes: Vec<Route>,
    pub size: Point,
}

/// How far a slot reaches to the left and the right, and its height.
#[derive(Clone, Copy, Default)]
struct Room {
    left: f64,
    right: f64,
    height: f64,
}

/// The places nearest to the wished ones that keep the order and the distances, by pooling adjacent violators.
fn nearest(wishes: &[(f64, f64)], offsets: &[f64]) -> Vec<f64> {
    let mut pools: Vec<(f64, f64, usize)> = Vec::new();
    for (&(wish, mut weight), offset) in wishes.iter().zip(offsets) {
        let (mut total, mut count) = ((wish - offset) * weight, 1);
        while let Some(last) = pools.pop_if(|last| last.0 / last.1 > total / weight) {
            (total, weight, count) = (total + last.0, weight + last.1, count + last.2);
        }
        pools.push((total, weight, count));
    }
    let shifts = pools.iter().flat_map(|&(total, weight, count)| std::iter::repeat_n(total / weight, count));
    shifts.zip(offsets).map(|(shift, offset)| shift + offset).collect()
}

fn across(layers: &Layers, rooms: &[Room]) -> Vec<f64> {
    let mut xs = vec![0.0; rooms.len()];
    for round in 0..ROUNDS {
        for at in 0..layers.rows.len() {
            let (row, mut edge) = (&layers.rows[if round % 2 == 0 { at } else { layers.rows.len() - 1 - at }], 0.0);
            let offset = |&slot: &usize| {
                edge += rooms[slot].left + rooms[slot].right + GAP;
                edge - rooms[slot].right
            };
            let offsets: Vec<f64> = row.iter().map(offset).collect();
            let wish = |&slot: &usize| {
                let neighbours = layers.neighbours[slot].iter().flatten();
                let count = neighbours.clone().count() as f64;
                if count == 0.0 {
                    (0.0, 0.01)
                } else {
                    (neighbours.map(|&other| xs[other]).sum::<f64>() / count, count)
                }
            };
            let places = nearest(&Vec::from_iter(row.iter().map(wish)), &offsets);
            row.iter().zip(places).for_each(|(&slot, x)| xs[slot] = x);
        }
    }
    straighten(layers, rooms, &mut xs);
    let left = xs.iter().zip(rooms).map(|(x, room)| x - room.left).fold(f64::MAX, f64::min);
    xs.iter().map(|x| x - left).collect()
}

/// Puts each arrow's slots above one another, for as far as their neighbours leave room.
fn straighten(layers: &Layers, rooms: &[Room], xs: &mut [f64]) {
    let mut beside = vec![[None; 2]; xs.len()];
    for pair in layers.rows.iter().flat_map(|row| row.windows(2)) {
        (beside[pair[0]][1], beside[pair[1]][0]) = (Some(pair[1]), Some(pair[0]));
    }
    for chain in layers.chains.iter().chain(&layers.chains).filter(|chain| !chain.is_empty()) {
        let mut rest = &chain[1..chain.len() - 1];
        while !rest.is_empty() {
            let (mut low, mut high, mut count) = (f64::MIN, f64::MAX, 0);
            for &slot in rest {
                let least = beside[slot][0].map_or(low, |left| xs[left] + rooms[left].right + GAP + rooms[slot].left);
                let most =
                    beside[slot][1].map_or(high, |right| xs[right] - rooms[right].left - GAP - rooms[slot].right);
                if count > 0 && low.max(least) > high.min(most) + 0.5 {
                    break;
                }
                (low, high, count) = (low.max(least), high.min(most), count + 1);
            }
            let mean = rest[..count].iter().map(|&slot| xs[slot]).sum::<f64>() / count as f64;
            rest[..count].iter().for_each(|&slot| xs[slot] = mean.max(low).min(high));
            rest = &rest[count..];
        }
    }
}

/// The slot of a chain that has its label, which is in a row without boxes.
fn labelled(chain: &[usize]) -> usize {
    chain[(chain.len() / 2 - 1) | 1]
}

fn rooms(layers: &Layers, sizes: &[Point], links: &[Link], initial: Option<usize>) -> Vec<Room> {
    let centred = |(width, height): Point| Room { left: width / 2.0, right: width / 2.0, height };
    let mut rooms: Vec<Room> = sizes.iter().copied().map(centred).collect();
    rooms.resize(layers.neighbours.len(), Room::default());
    initial.into_iter().for_each(|initial| rooms[initial].left += START_WIDTH);
    for (chain, &((from, _), (width, height))) in layers.chains.iter().zip(links) {
        if chain.is_empty() {
            (rooms[from].right, rooms[from].height) =
                (rooms[from].right + LOOP_WIDTH + width, rooms[from].height.max(height));
        } else {
            rooms[labelled(chain)] = centred((width, height));
        }
    }
    rooms
}

/// None if it would be too large.
pub fn arrange(sizes: &[Point], links: &[Link], initial: Option<usize>) -> Option<Layout> {
    let layers = Layers::new(sizes.len(), &Vec::from_iter(links.iter().map(|link| link.0)), initial)?;
    let rooms = rooms(&layers, sizes, links, initial);
    let (xs, mut bands, mut bottom) = (across(&layers, &rooms), vec![(0.0, 0.0); rooms.len()], 0.0);
    for row in &layers.rows {
        let height = row.iter().map(|&slot| rooms[slot].height).fold(0.0, f64::max);
        // An arrow that goes far to the side needs more room to turn.
        let spans = row.iter().flat_map(|&slot| layers.neighbours[slot][0].iter().map(move |&upper| (slot, upper)));
        let gap =
            spans.map(|(slot, upper)| ROW_GAP + ((xs[slot] - xs[upper]).abs() / 10.0).min(40.0)).fold(0.0, f64::max);
        row.iter().for_each(|&slot| bands[slot] = (bottom + gap, bottom + gap + height));
        bottom += gap + height;
    }
    let centre = |slot: usize| (xs[slot], bands[slot].0.midpoint(bands[slot].1));
    // Where the arrow to `other` meets a box: side by side with the others, in their order.
    let port = |node: usize, side: usize, other: usize| {
        let all = &layers.neighbours[node][side];
        let (count, before) = (all.len() as f64, all.iter().filter(|&&own| xs[own] < xs[other]).count() as f64);
        let x = xs[node] + (before - (count - 1.0) / 2.0) * ((sizes[node].0 - 20.0) / count).min(22.0);
        let y = centre(node).1 + sizes[node].1 * (side as f64 - 0.5);
        if side == 0 { [(x, bands[node].0 - STUB), (x, y)] } else { [(x, y), (x, bands[node].1 + STUB)] }
    };
    let route = |(chain, &((from, _), label)): (&Vec<usize>, &Link)| {
        let [upper, inner @ .., lower] = &chain[..] else {
            let (x, y) = (xs[from] + sizes[from].0 / 2.0, centre(from).1);
            return Route {
                points: vec![(x - 1.0, y - 6.0), (x - 1.0, y + 6.0)],
                label: (x + LOOP_WIDTH + label.0 / 2.0, y),
            };
        };
        let through = inner.iter().flat_map(|&slot| [(xs[slot], bands[slot].0), (xs[slot], bands[slot].1)]);
        let mut points: Vec<Point> = port(*upper, 1, inner[0])
            .into_iter()
            .chain(through)
            .chain(port(*lower, 0, inner[inner.len() - 1]))
            .collect();
        points.dedup();
        if *upper != from {
            points.reverse();
        }
        Route { points, label: centre(labelled(chain)) }
    };
    let right = xs.iter().zip(&rooms).map(|(x, room)| x + room.right).fold(0.0, f64::max);
    let routes = layers.chains.iter().zip(links).map(route).collect();
    Some(Layout { centres: (0..sizes.len()).map(centre).collect(), routes, size: (right, bottom) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_and_labels_never_overlap_and_arrows_end_at_their_boxes() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let sizes: Vec<Point> =
                (0..rng.usize(1..14)).map(|_| (rng.u8(40..).into(), rng.u8(29..70).into())).collect();
            let ends: std::collections::BTreeSet<_> =
                (0..rng.usize(..25)).map(|_| (rng.usize(..sizes.len()), rng.usize(..sizes.len()))).collect();
            let links: Vec<Link> = ends.iter().map(|&ends| (ends, (rng.u8(1..90).into(), 14.0))).collect();
            let Layout { centres, routes, size } = arrange(&sizes, &links, rng.bool().then_some(0)).unwrap();
            let labels = routes.iter().zip(&links).map(|(route, link)| (route.label, link.1));
            let all: Vec<(Point, Point)> = centres.iter().copied().zip(sizes.iter().copied()).chain(labels).collect();
            let distance = |(a, of_a): (Point, Point), (b, of_b): (Point, Point)| {
                ((a.0 - b.0).abs() - of_a.0.midpoint(of_b.0)).max((a.1 - b.1).abs() - of_a.1.midpoint(of_b.1))
            };
            for (at, &(centre, own)) in all.iter().enumerate() {
                assert!(all[..at].iter().all(|&other| distance(all[at], other) > 0.0), "seed {seed}");
                assert!(centre.0 - own.0 / 2.0 > -0.01 && centre.0 + own.0 / 2.0 < size.0 + 0.01, "seed {seed}");
            }
            for (Route { points, .. }, &((from, to), _)) in routes.iter().zip(&links) {
                let touches = |point: Point, node: usize| distance((point, (0.0, 0.0)), all[node]).abs() < 1.01;
                assert!(touches(points[0], from) && touches(points[points.len() - 1], to), "seed {seed}");
            }
        }
    }
}
