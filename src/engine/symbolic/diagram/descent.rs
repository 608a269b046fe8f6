//! A path through a closure, without the layers of a breadth-first search. It repeats the saturation of just those
//! nodes that lie on the path, and keeps what each firing added. The path need not be a shortest one.

use super::forest::{Forest, Set};
use super::relations::Edge;
use super::{Digit, Events, Point, Relation};
use crate::budget::Stop;

/// One edge, fired on a node's child.
struct Firing {
    edge: Edge,
    source: Set,
    /// What the child did not have before.
    added: Set,
}

impl Forest<'_> {
    fn part(&mut self, set: &Set, digit: Digit, value: u8) -> Set {
        self.hold(self.branch(set.id(), digit, value.into()))
    }

    /// Takes a point of the closure of `seed` back into `seed`, against the events, and lists each point on the way
    /// after the first. `seed` is a part of `within`.
    pub fn descend(
        &mut self,
        seed: &Set,
        mut events: Events,
        within: &Set,
        point: &mut Point,
        path: &mut Vec<Point>,
    ) -> Result<(), Stop> {
        let (mut seed, mut within) = (seed.clone(), within.clone());
        while !self.contains(&seed, point) {
            let first = self.lists.first(events).digit;
            let digit = self.top(&seed).min(self.top(&within)).min(first);
            let below = self.lists.below(events, digit);
            if first == digit {
                let firings = self.firings_until(&seed, events, &within, point)?;
                self.undo(&firings, digit, below, &within, point, path)?;
            }
            (seed, within) = (self.part(&seed, digit, point[digit]), self.part(&within, digit, point[digit]));
            events = below;
        }
        Ok(())
    }

    /// The firings of the first events that added something, up to the one that adds the point.
    fn firings_until(&mut self, seed: &Set, events: Events, within: &Set, point: &Point) -> Result<Vec<Firing>, Stop> {
        let first = self.lists.first(events);
        let (digit, relations, below) = (first.digit, first.relations.clone(), first.below);
        let edges: Vec<Edge> = relations.iter().flat_map(|&relation| self.edges(relation, digit)).collect();
        let rooms: Vec<Set> = (0..self.arity(digit) as u8).map(|value| self.part(within, digit, value)).collect();
        let mut children = Vec::new();
        for (value, room) in (0..).zip(&rooms) {
            let part = self.part(seed, digit, value);
            children.push(self.saturated(&part, Relation::IDENTITY, below, room)?);
        }
        let (mut firings, mut futile) = (Vec::new(), 0);
        for &edge in edges.iter().cycle() {
            if futile == 0 && self.contains(&children[usize::from(point[digit])], point) {
                break;
            }
            let (source, to) = (children[usize::from(edge.from)].clone(), usize::from(edge.to));
            let found = self.saturated(&source, edge.rest, below, &rooms[to])?;
            let added = self.minus(&found, &children[to])?;
            futile = if added.is_empty() { futile + 1 } else { 0 };
            assert!(futile < edges.len(), "the point is in the closure");
            if futile == 0 {
                children[to] = self.or(&children[to], &found)?;
                firings.push(Firing { edge, source, added });
            }
        }
        Ok(firings)
    }

    /// Takes the point back until no firing is needed to reach it.
    fn undo(
        &mut self,
        firings: &[Firing],
        digit: Digit,
        below: Events,
        within: &Set,
        point: &mut Point,
        path: &mut Vec<Point>,
    ) -> Result<(), Stop> {
        for Firing { edge, source, added } in firings.iter().rev() {
            if edge.to != point[digit] || !self.contains(added, point) {
                continue;
            }
            let room = self.part(within, digit, edge.to);
            let landed = self.saturated(source, edge.rest, Events::NONE, &room)?;
            self.descend(&landed, below, &room, point, path)?;
            if edge.rest != Relation::IDENTITY {
                let here = self.cube((digit + 1..point.len()).map(|digit| (digit, point[digit])))?;
                let back = self.reversed(edge.rest)?;
                let origins = self.saturated(&here, back, Events::NONE, source)?;
                self.move_into(&origins, point);
            }
            point[digit] = edge.from;
            path.push(point.clone());
        }
        Ok(())
    }
}
