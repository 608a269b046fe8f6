//! Images, and saturation (Ciardo, Lüttgen, Siminiceanu, 2001) under a constraint (Zhao, Ciardo, 2009).
//!
//! A node is *saturated* when it is closed under every event whose top is at or below its digit. Nodes are saturated
//! from the bottom up, and so is each new one, so that the sets in between stay close to the final one in size.

use super::forest::{Built, FALSE, Forest, Halt, NO_DIGIT, NodeId, Set};
use super::relations::Edge;
use super::sets::{AND, OR};
use super::{Digit, Events, Relation};
use crate::budget::Stop;

/// In a key, it stands for one move by any of the events.
const ANY_EVENT: u32 = u32::MAX;

impl Forest<'_> {
    /// The states of `within` that one of the events leads to from `set`.
    pub fn image(&mut self, set: &Set, events: Events, within: &Set) -> Result<Set, Stop> {
        self.build(|forest| forest.step(set.id(), events, within.id()))
    }

    /// The closure under the events, in `within`, of what one move by `relation` leads to.
    pub(super) fn saturated(
        &mut self,
        set: &Set,
        relation: Relation,
        events: Events,
        within: &Set,
    ) -> Result<Set, Stop> {
        self.build(|forest| forest.fire(set.id(), relation, events, within.id()))
    }

    #[inline(always)]
    fn fire(&mut self, set: NodeId, relation: Relation, events: Events, within: NodeId) -> Built {
        if set == FALSE || within == FALSE || relation == Relation::EMPTY {
            return Ok(FALSE);
        }
        if relation != Relation::IDENTITY {
            return self.fire_and_saturate(set, relation, events, within);
        }
        let (inside, base) = (self.apply::<AND>(set, within)?, self.stack.len());
        self.stack.push(inside);
        let saturated = self.saturate(inside, events, within);
        self.stack.truncate(base);
        saturated
    }

    /// `set` is a part of `within`.
    #[inline(always)]
    fn saturate(&mut self, set: NodeId, events: Events, within: NodeId) -> Built {
        if set == FALSE || set == within || self.lists.first(events).digit == NO_DIGIT {
            return Ok(set);
        }
        self.fire_and_saturate(set, Relation::IDENTITY, events, within)
    }

    fn fire_and_saturate(&mut self, set: NodeId, relation: Relation, events: Events, within: NodeId) -> Built {
        let key = [set, within, relation.0, events.0];
        if let Some(known) = self.move_results.get(&key) {
            return Ok(known);
        }
        self.tick()?;
        self.collect_if_due();
        let (moved, first) = (self.relations.digit(relation), self.lists.first(events).digit);
        let digit = self.digit(set).min(self.digit(within)).min(moved).min(first);
        let (below, base) = (self.lists.below(events, digit), self.stack.len());
        if moved == digit {
            self.stack.resize(base + self.arity(digit), FALSE);
            for position in self.relations.positions(relation) {
                let edge = self.relations.edges[position];
                self.add(base, digit, self.branch(set, digit, edge.from.into()), edge, below, within)?;
            }
        } else {
            let (mut operands, mut child) = ((FALSE, FALSE), FALSE);
            for value in 0..self.arity(digit) {
                let next = (self.branch(set, digit, value), self.branch(within, digit, value));
                if next != operands {
                    operands = next;
                    child = match relation {
                        Relation::IDENTITY => self.saturate(next.0, below, next.1)?,
                        _ => self.fire(next.0, relation, below, next.1)?,
                    };
                }
                self.stack.push(child);
            }
        }
        if first == digit {
            self.close(base, events, within)?;
        }
        let node = self.make(2 * digit as u32, base);
        self.move_results.put(&key, node);
        if events != Events::NONE && node != FALSE {
            self.move_results.put(&[node, within, Relation::IDENTITY.0, events.0], node);
        }
        Ok(node)
    }

    /// Adds what the edge leads to from `source` to the node on the stack, and tells whether that is new.
    #[inline(always)]
    fn add(
        &mut self,
        base: usize,
        digit: Digit,
        source: NodeId,
        edge: Edge,
        below: Events,
        within: NodeId,
    ) -> Result<bool, Halt> {
        let (place, room) = (base + usize::from(edge.to), self.branch(within, digit, edge.to.into()));
        let old = self.stack[place];
        if old == room {
            return Ok(false);
        }
        let found = self.fire(source, edge.rest, below, room)?;
        self.stack[place] = self.apply::<OR>(old, found)?;
        Ok(self.stack[place] != old)
    }

    /// Fires the first events on the node on the stack, whose children are saturated, until nothing changes.
    fn close(&mut self, base: usize, events: Events, within: NodeId) -> Result<(), Halt> {
        let first = self.lists.first(events);
        let (digit, relations, below) = (first.digit, first.relations.clone(), first.below);
        let mut changed = u32::MAX;
        while changed != 0 {
            let due = std::mem::take(&mut changed);
            for &relation in relations.iter() {
                for position in self.relations.positions(relation) {
                    let edge = self.relations.edges[position];
                    if (due | changed) >> edge.from & 1 == 1
                        && self.add(base, digit, self.stack[base + usize::from(edge.from)], edge, below, within)?
                    {
                        changed |= 1 << edge.to;
                    }
                }
            }
        }
        Ok(())
    }

    fn step(&mut self, set: NodeId, events: Events, within: NodeId) -> Built {
        if set == FALSE || within == FALSE || events == Events::NONE {
            return Ok(FALSE);
        }
        let first = self.lists.first(events).digit;
        if first == NO_DIGIT {
            return self.apply::<AND>(set, within);
        }
        let key = [set, within, ANY_EVENT, events.0];
        if let Some(known) = self.move_results.get(&key) {
            return Ok(known);
        }
        self.tick()?;
        let (digit, base) = (self.digit(set).min(self.digit(within)).min(first), self.stack.len());
        let below = self.lists.below(events, digit);
        for value in 0..self.arity(digit) {
            let child = self.step(self.branch(set, digit, value), below, self.branch(within, digit, value))?;
            self.stack.push(child);
        }
        if first == digit {
            for &relation in self.lists.first(events).relations.clone().iter() {
                for position in self.relations.positions(relation) {
                    let edge = self.relations.edges[position];
                    self.add(base, digit, self.branch(set, digit, edge.from.into()), edge, Events::NONE, within)?;
                }
            }
        }
        let node = self.make(2 * digit as u32, base);
        self.move_results.put(&key, node);
        Ok(node)
    }
}
