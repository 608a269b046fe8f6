//! The system in step with an automaton, as a set of states for each of the automaton's.
//!
//! Inside one of them the system's steps are as local as ever, so saturation still applies. A question that has no
//! automaton gets one with a single state.

use std::collections::BTreeSet;

use super::diagram::{Events, Forest, Point, Relation, Set};
use super::system::System;
use crate::budget::Stop;

/// By state of the automaton.
pub type Region = Vec<Set>;

#[derive(Clone, PartialEq, Eq)]
pub struct Place {
    pub phase: usize,
    pub point: Point,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// Some relations, ready to fire in either direction.
#[derive(Clone, Copy)]
pub struct Moves {
    all: [Events; 2],
    changing: [Events; 2],
}

impl Moves {
    pub fn new(forest: &mut Forest, relations: &[Relation]) -> Result<Self, Stop> {
        let changing = relations.iter().map(|&relation| forest.changing(relation)).collect::<Result<Vec<_>, _>>()?;
        let mut both_ways = |relations: &[Relation]| -> Result<[Events; 2], Stop> {
            let reversed =
                relations.iter().map(|&relation| forest.reversed(relation)).collect::<Result<Vec<_>, _>>()?;
            Ok([forest.events(relations.iter().copied())?, forest.events(reversed)?])
        };
        Ok(Moves { all: both_ways(relations)?, changing: both_ways(&changing)? })
    }

    pub fn all(self, direction: Direction) -> Events {
        self.all[direction as usize]
    }

    pub fn changing(self, direction: Direction) -> Events {
        self.changing[direction as usize]
    }
}

/// One growth of a closure, in one state of the automaton.
pub struct Growth {
    pub phase: usize,
    pub seed: Set,
    pub closed: Set,
}

pub struct Product<'s, 'a> {
    pub system: &'s mut System<'a>,
    /// By direction and state of the automaton.
    neighbours: [Vec<Vec<usize>>; 2],
}

pub fn is_empty(region: &Region) -> bool {
    region.iter().all(Set::is_empty)
}

impl<'s, 'a> Product<'s, 'a> {
    pub fn new(system: &'s mut System<'a>, successors: Vec<Vec<usize>>) -> Self {
        let mut predecessors = vec![Vec::new(); successors.len()];
        for (phase, successors) in successors.iter().enumerate() {
            successors.iter().for_each(|&next| predecessors[next].push(phase));
        }
        Product { system, neighbours: [successors, predecessors] }
    }

    pub fn plain(system: &'s mut System<'a>) -> Self {
        Product::new(system, vec![vec![0]])
    }

    pub fn forest(&mut self) -> &mut Forest<'a> {
        self.system.forest()
    }

    /// The set, in every state of the automaton.
    pub fn spread(&self, set: &Set) -> Region {
        vec![set.clone(); self.neighbours[0].len()]
    }

    pub fn constant(&self, truth: bool) -> Region {
        self.spread(&self.system.encoder.forest.constant(truth))
    }

    pub fn and(&mut self, a: &Region, b: &Region) -> Result<Region, Stop> {
        a.iter().zip(b).map(|(a, b)| self.forest().and(a, b)).collect()
    }

    pub fn or(&mut self, a: &Region, b: &Region) -> Result<Region, Stop> {
        a.iter().zip(b).map(|(a, b)| self.forest().or(a, b)).collect()
    }

    pub fn minus(&mut self, a: &Region, b: &Region) -> Result<Region, Stop> {
        a.iter().zip(b).map(|(a, b)| self.forest().minus(a, b)).collect()
    }

    pub fn contains(&self, region: &Region, place: &Place) -> bool {
        self.system.encoder.forest.contains(&region[place.phase], &place.point)
    }

    pub fn member(&self, region: &Region) -> Option<Place> {
        let phase = region.iter().position(|set| !set.is_empty())?;
        Some(Place { phase, point: self.system.member(&region[phase]) })
    }

    pub fn only(&mut self, place: &Place) -> Result<Region, Stop> {
        let mut region = self.constant(false);
        region[place.phase] = self.system.only(&place.point)?;
        Ok(region)
    }

    /// What one move leads to from `from`, as far as it is in `within`.
    pub fn image(
        &mut self,
        direction: Direction,
        from: &Region,
        moves: Moves,
        within: &Region,
    ) -> Result<Region, Stop> {
        let forest = &mut self.system.encoder.forest;
        let arriving = |(sources, within): (&Vec<usize>, &Set)| {
            let sources = forest.any(sources.iter().map(|&source| from[source].clone()).collect())?;
            forest.image(&sources, moves.all(direction), within)
        };
        self.neighbours[1 - direction as usize].iter().zip(within).map(arriving).collect()
    }

    /// What any number of moves in `within` lead to from `seed`, which is a part of it.
    pub fn closure(
        &mut self,
        direction: Direction,
        seed: &Region,
        moves: Moves,
        within: &Region,
    ) -> Result<Region, Stop> {
        self.watched_closure(direction, seed, moves, within, drop)
    }

    pub fn watched_closure(
        &mut self,
        direction: Direction,
        seed: &Region,
        moves: Moves,
        within: &Region,
        mut watch: impl FnMut(Growth),
    ) -> Result<Region, Stop> {
        let mut reached = seed.clone();
        let mut due: BTreeSet<usize> = (0..seed.len()).filter(|&phase| !seed[phase].is_empty()).collect();
        let (forest, neighbours) = (&mut self.system.encoder.forest, &self.neighbours[direction as usize]);
        while let Some(phase) = if direction == Direction::Forward { due.pop_first() } else { due.pop_last() } {
            let seed = reached[phase].clone();
            if neighbours[phase].contains(&phase) {
                reached[phase] = forest.closure(&seed, moves.changing(direction), &within[phase])?;
            }
            watch(Growth { phase, seed, closed: reached[phase].clone() });
            for &next in neighbours[phase].iter().filter(|&&next| next != phase) {
                let arrived = forest.image(&reached[phase], moves.all(direction), &within[next])?;
                let wider = forest.or(&reached[next], &arrived)?;
                if wider != std::mem::replace(&mut reached[next], wider.clone()) {
                    due.insert(next);
                }
            }
        }
        Ok(reached)
    }
}
