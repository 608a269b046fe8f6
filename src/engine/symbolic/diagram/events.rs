//! Unions of relations, kept as lists from the top digit down. Lists share their tails, and so their cached results.

use std::rc::Rc;

use indexmap::IndexSet;

use super::forest::{Forest, NO_DIGIT};
use super::{Digit, Relation};
use crate::budget::Stop;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Events(pub(super) u32);

impl Events {
    pub const NONE: Events = Events(0);
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Cell {
    pub digit: Digit,
    /// Those whose top is this digit.
    pub relations: Rc<[Relation]>,
    pub below: Events,
}

pub(super) struct EventLists(IndexSet<Cell, hashbrown::DefaultHashBuilder>);

impl Default for EventLists {
    fn default() -> Self {
        EventLists([Cell { digit: NO_DIGIT, relations: [].into(), below: Events::NONE }].into_iter().collect())
    }
}

impl EventLists {
    #[inline(always)]
    pub fn first(&self, events: Events) -> &Cell {
        &self.0[events.0 as usize]
    }

    /// The events below a digit that is not below the first.
    #[inline(always)]
    pub fn below(&self, events: Events, digit: Digit) -> Events {
        let first = self.first(events);
        if first.digit == digit { first.below } else { events }
    }
}

impl Forest<'_> {
    pub fn events(&mut self, relations: impl IntoIterator<Item = Relation>) -> Result<Events, Stop> {
        let mut merged = Vec::new();
        for alike in self.by_top(relations) {
            merged.extend(self.run(|forest| forest.merged(alike))?);
        }
        // A union may have a lower top than its parts.
        Ok(self.by_top(merged).into_iter().rev().fold(Events::NONE, |below, relations| {
            let cell = Cell { digit: self.relations.digit(relations[0]), relations: relations.into(), below };
            Events(self.lists.0.insert_full(cell).0 as u32)
        }))
    }

    fn by_top(&self, relations: impl IntoIterator<Item = Relation>) -> Vec<Vec<Relation>> {
        let distinct: IndexSet<Relation, hashbrown::DefaultHashBuilder> = relations.into_iter().collect();
        let mut sorted: Vec<Relation> = distinct.into_iter().filter(|&relation| relation != Relation::EMPTY).collect();
        let top = |relation: &Relation| self.relations.digit(*relation);
        sorted.sort_by_key(top);
        sorted.chunk_by(|a, b| top(a) == top(b)).map(<[Relation]>::to_vec).collect()
    }
}
