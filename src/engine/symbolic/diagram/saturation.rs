//! Image computation, and saturation (Ciardo, Lüttgen, Siminiceanu, 2001) under a constraint (Zhao, Ciardo, 2009).
//!
//! A node is *saturated* when it is a fixpoint of every event whose top is at or below its digit. Nodes are saturated
//! from the bottom up, and so is each new one, which keeps the intermediate diagrams close to the final one in size.

use super::forest::{Built, FALSE, Forest, Halt, NO_DIGIT, NodeId, Set};
use super::relations::Edge;
use super::sets::{AND, OR};
use super::{Digit, Events, Moment, Relation};
use crate::budget::Stop;

/// Takes the place of the relation in the cache key of an image, which is one move by any of the events.
const ANY_EVENT: u32 = u32::MAX;
/// Firing this many edges counts as one operation even if the cache has all their results.
const EDGES_PER_TICK: usize = 64;

impl Forest<'_> {
    /// Returns the states of `within` that one move by any of the events leads to from `set`. With reversed events this
    /// is the pre-image.
    pub fn image(&mut self, set: &Set, events: Events, within: &Set) -> Result<Set, Stop> {
        self.build(|forest| forest.image_below(set.id(), events, within.id()))
    }

    /// Returns `set` together with its image inside `within`.
    pub fn with_image(&mut self, set: &Set, events: Events, within: &Set) -> Result<Set, Stop> {
        let image = self.image(set, events, within)?;
        self.or(set, &image)
    }

    /// Takes the image of `set` under `relation`, and saturates it under `events`, all inside `within`.
    pub(super) fn saturated(
        &mut self,
        set: &Set,
        relation: Relation,
        events: Events,
        within: &Set,
    ) -> Result<Set, Stop> {
        self.build(|forest| forest.fire(set.id(), relation, events, within.id()))
    }

    /// Does the work of [`Self::saturated`] on nodes, starting with the terminal cases.
    #[inline(always)]
    fn fire(&mut self, set: NodeId, relation: Relation, events: Events, within: NodeId) -> Built {
        if set == FALSE || within == FALSE || relation == Relation::EMPTY {
            return Ok(FALSE);
        }
        if relation != Relation::IDENTITY {
            return self.fire_and_saturate(set, relation, events, within);
        }
        let inside = self.apply::<AND>(set, within)?;
        let base = self.stack.len();
        // The stack protects the intersection from garbage collection.
        self.stack.push(inside);
        let saturated = self.saturate(inside, events, within);
        self.stack.truncate(base);
        saturated
    }

    /// Saturates `set`, which has to be a subset of `within`.
    #[inline(always)]
    fn saturate(&mut self, set: NodeId, events: Events, within: NodeId) -> Built {
        if set == FALSE || set == within || self.lists.first(events).digit == NO_DIGIT {
            return Ok(set);
        }
        self.fire_and_saturate(set, Relation::IDENTITY, events, within)
    }

    /// Takes the recursive step of saturation: builds a node's children, each saturated, and then saturates the node
    /// itself.
    fn fire_and_saturate(&mut self, set: NodeId, relation: Relation, events: Events, within: NodeId) -> Built {
        let key = [set, within, relation.0, events.0];
        if let Some(known) = self.move_results.get(&key) {
            return Ok(known);
        }
        self.tick()?;
        self.collect_if_due();
        let relation_top = self.relations.digit(relation);
        let events_top = self.lists.first(events).digit;
        let digit = self.digit(set).min(self.digit(within)).min(relation_top).min(events_top);
        let below = self.lists.below(events, digit);
        let base = self.stack.len();
        // Fire the relation's edges if it acts on this digit. Otherwise the digit keeps its value.
        if relation_top == digit {
            self.stack.resize(base + self.arity(digit), FALSE);
            for position in self.relations.positions(relation) {
                let edge = self.relations.edges[position];
                self.fire_edge(base, digit, self.branch(set, digit, edge.from.into()), edge, below, within)?;
            }
        } else {
            let mut operands = (FALSE, FALSE);
            let mut child = FALSE;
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
        if events_top == digit {
            self.fire_to_fixpoint(base, events, within)?;
        }
        let node = self.make(digit.level(Moment::Now), base);
        self.move_results.put(&key, node);
        // The result is a fixpoint, so record that saturating it again changes nothing.
        if events != Events::NONE && node != FALSE {
            self.move_results.put(&[node, within, Relation::IDENTITY.0, events.0], node);
        }
        Ok(node)
    }

    /// Fires `edge` on `source`, and adds the saturated result to the child `edge.to` of the node that is being built
    /// at `base`. Returns whether that child grew.
    #[inline(always)]
    fn fire_edge(
        &mut self,
        base: usize,
        digit: Digit,
        source: NodeId,
        edge: Edge,
        below: Events,
        within: NodeId,
    ) -> Result<bool, Halt> {
        let child_index = base + usize::from(edge.to);
        let constraint = self.branch(within, digit, edge.to.into());
        let old = self.stack[child_index];
        // A child that fills its constraint cannot grow.
        if old == constraint {
            return Ok(false);
        }
        let found = self.fire(source, edge.rest, below, constraint)?;
        self.stack[child_index] = self.apply::<OR>(old, found)?;
        Ok(self.stack[child_index] != old)
    }

    /// Fires the events at the head of the list on the node that is being built at `base`, until a fixpoint. Its
    /// children have to be saturated.
    fn fire_to_fixpoint(&mut self, base: usize, events: Events, within: NodeId) -> Result<(), Halt> {
        let first = self.lists.first(events);
        let digit = first.digit;
        let relations = first.relations.clone();
        let below = first.below;
        let edges: usize = relations.iter().map(|&relation| self.relations.positions(relation).len()).sum();
        // This has a bit for each child that grew. Only the edges out of those are fired again.
        let mut changed = u32::MAX;
        while changed != 0 {
            let due = std::mem::take(&mut changed);
            (0..edges / EDGES_PER_TICK).try_for_each(|_| self.tick())?;
            for &relation in relations.iter() {
                for position in self.relations.positions(relation) {
                    let edge = self.relations.edges[position];
                    if (due | changed) >> edge.from & 1 == 1
                        && self.fire_edge(
                            base,
                            digit,
                            self.stack[base + usize::from(edge.from)],
                            edge,
                            below,
                            within,
                        )?
                    {
                        changed |= 1 << edge.to;
                    }
                }
            }
        }
        Ok(())
    }

    /// Does the work of [`Self::image`] on nodes: the lower events act on each child, and then those of this digit fire
    /// once.
    fn image_below(&mut self, set: NodeId, events: Events, within: NodeId) -> Built {
        if set == FALSE || within == FALSE || events == Events::NONE {
            return Ok(FALSE);
        }
        let events_top = self.lists.first(events).digit;
        if events_top == NO_DIGIT {
            return self.apply::<AND>(set, within);
        }
        let key = [set, within, ANY_EVENT, events.0];
        if let Some(known) = self.move_results.get(&key) {
            return Ok(known);
        }
        self.tick()?;
        let digit = self.digit(set).min(self.digit(within)).min(events_top);
        let base = self.stack.len();
        let below = self.lists.below(events, digit);
        for value in 0..self.arity(digit) {
            let child = self.image_below(self.branch(set, digit, value), below, self.branch(within, digit, value))?;
            self.stack.push(child);
        }
        if events_top == digit {
            for &relation in self.lists.first(events).relations.clone().iter() {
                for position in self.relations.positions(relation) {
                    let edge = self.relations.edges[position];
                    self.fire_edge(base, digit, self.branch(set, digit, edge.from.into()), edge, Events::NONE, within)?;
                }
            }
        }
        let node = self.make(digit.level(Moment::Now), base);
        self.move_results.put(&key, node);
        Ok(node)
    }
}
