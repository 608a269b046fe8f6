//! Closures and distances, by saturation on edge-valued diagrams (Ciardo, Siminiceanu, 2002) or breadth first.
//!
//! Either can be far ahead, so they take turns. Both give the same function.

use hashbrown::HashMap;

use crate::budget::Stop;
use crate::verify::diagram::{ALL, Built, Diagrams, Function, Moves, NONE};
use crate::verify::space::Rule;

const FIRST_TURN: u64 = 50_000;
/// Saturation gets this many times the work of the other method.
const SATURATIONS_SHARE: u64 = 3;
/// In place of an event: no move at all.
const STAY: usize = usize::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

pub struct Closure {
    /// With their top digits, from the top down.
    events: Vec<(usize, Moves)>,
    direction: Direction,
    /// What a move adds: 1 for distances, and 0 for sets.
    cost: i64,
    known: HashMap<([u32; 3], usize, usize), Function>,
    allowed: u64,
}

impl Closure {
    pub fn new<'r>(
        diagrams: &Diagrams,
        rules: impl IntoIterator<Item = &'r Rule>,
        direction: Direction,
        cost: i64,
    ) -> Self {
        let top = |moves: &Moves| {
            (diagrams.level(moves.relation) / 2).min(moves.written.first().copied().unwrap_or(usize::MAX))
        };
        let mut events: Vec<_> = rules.into_iter().map(|(_, moves)| (top(moves), moves.clone())).collect();
        events.sort_by_key(|&(top, _)| top);
        Closure { events, direction, cost, known: HashMap::new(), allowed: u64::MAX }
    }

    /// What one move leads to from the set, in `within`.
    pub fn image(&mut self, diagrams: &mut Diagrams, set: Function, within: Function) -> Built {
        (0..self.events.len()).try_fold(NONE, |any, event| {
            let found = self.fire(diagrams, set, (event, self.events[event].1.relation), self.events.len(), within)?;
            diagrams.min(any, found)
        })
    }

    /// For each state of `within` that moves lead to from `seed`, which is a part of it, the least cost.
    pub fn of(&mut self, diagrams: &mut Diagrams, seed: Function, within: Function) -> Built {
        self.events.retain(|(_, moves)| !moves.written.is_empty() && moves.relation != NONE);
        self.known.clear();
        let (mut turn, mut layers) = (FIRST_TURN, Layers { reached: seed, front: seed, distance: 0 });
        loop {
            self.allowed = diagrams.work + turn;
            let saturated = self.saturated(diagrams, seed, within);
            self.allowed = u64::MAX;
            if saturated != Err(Stop::Paused) {
                return saturated;
            }
            let until = diagrams.work + turn / SATURATIONS_SHARE;
            while diagrams.work < until {
                if !self.widen(diagrams, &mut layers, within)? {
                    return Ok(layers.reached);
                }
            }
            turn *= 2;
        }
    }

    fn saturated(&mut self, diagrams: &mut Diagrams, seed: Function, within: Function) -> Built {
        self.fire(diagrams, seed, (STAY, ALL), 0, within)
    }

    /// False once there is nothing to add.
    fn widen(&mut self, diagrams: &mut Diagrams, layers: &mut Layers, within: Function) -> Result<bool, Stop> {
        let next = self.image(diagrams, layers.front, within)?;
        (layers.front, layers.distance) = (diagrams.without(next, layers.reached)?, layers.distance + self.cost);
        layers.reached = diagrams.min(layers.reached, layers.front.plus(layers.distance))?;
        Ok(layers.front != NONE)
    }

    /// One move by what is left of an event's relation, and then any number by the events from `first` on.
    fn fire(
        &mut self,
        diagrams: &mut Diagrams,
        from: Function,
        (mut event, relation): (usize, Function),
        first: usize,
        within: Function,
    ) -> Built {
        if [from, relation, within].contains(&NONE) {
            return Ok(NONE);
        }
        let tested = diagrams.level(from).min(diagrams.level(relation)).min(diagrams.level(within)) / 2;
        let digit = self.events.get(first).map_or(tested, |&(top, _)| top.min(tested));
        if relation == ALL && event != STAY && self.events[event].1.written.last().is_none_or(|&last| last < digit) {
            event = STAY;
        }
        if event == STAY && (first == self.events.len() || from.bare() == within) {
            return diagrams.add(from, within);
        }
        let key = ([from.node, relation.node, within.node], event, first);
        if let Some(known) = self.known.get(&key) {
            return Ok(known.plus(from.offset));
        }
        if diagrams.work > self.allowed {
            return Err(Stop::Paused);
        }
        let below = first + self.events[first..].iter().take_while(|&&(top, _)| top == digit).count();
        let (arity, place) = (diagrams.arities[digit], Place { digit, below, within });
        let mut children = vec![NONE; arity];
        for value in 0..arity {
            let source = diagrams.child(from.bare(), 2 * digit, value);
            crate::stack::grow(|| self.spread(diagrams, &mut children, (value, source), (event, relation), place))?;
        }
        let mut due = if below > first { u64::MAX >> (64 - arity) } else { 0 };
        while due != 0 {
            let value = due.trailing_zeros() as usize;
            due &= due - 1;
            for event in first..below {
                let (source, relation) = (children[value].plus(self.cost), self.events[event].1.relation);
                due |= self.spread(diagrams, &mut children, (value, source), (event, relation), place)?;
            }
        }
        let closed = diagrams.node(2 * digit, |_, value| Ok(children[value]))?;
        self.known.insert(key, closed);
        if first < self.events.len() {
            self.known.insert(([closed.node, ALL.node, within.node], STAY, first), closed.bare());
        }
        Ok(closed.plus(from.offset))
    }

    /// Adds what the relation leads to from one value of the digit. Gives a bit for each child that changed.
    fn spread(
        &mut self,
        diagrams: &mut Diagrams,
        children: &mut [Function],
        (value, source): (usize, Function),
        (event, relation): (usize, Function),
        Place { digit, below, within }: Place,
    ) -> Result<u64, Stop> {
        let is_written = event != STAY && source != NONE && self.events[event].1.written.binary_search(&digit).is_ok();
        let mut changed = 0;
        for other in if is_written { 0..children.len() } else { value..value + 1 } {
            let (now, next) = if self.direction == Direction::Forward { (value, other) } else { (other, value) };
            let rest = diagrams.child(diagrams.child(relation, 2 * digit, now), 2 * digit + 1, next);
            let found = self.fire(diagrams, source, (event, rest), below, diagrams.child(within, 2 * digit, other))?;
            let better = diagrams.min(children[other], found)?;
            changed |= u64::from(better != std::mem::replace(&mut children[other], better)) << other;
        }
        Ok(changed)
    }
}

struct Layers {
    reached: Function,
    front: Function,
    distance: i64,
}

#[derive(Clone, Copy)]
struct Place {
    digit: usize,
    /// The first event below the digit.
    below: usize,
    within: Function,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::Budget;

    fn random_set(diagrams: &mut Diagrams, levels: &[usize], rng: &mut fastrand::Rng) -> Built {
        match levels {
            [] => Ok(if rng.u8(..3) == 0 { NONE } else { ALL }),
            [level, rest @ ..] => diagrams
                .node(*level, |diagrams, _| if rng.u8(..4) == 0 { Ok(NONE) } else { random_set(diagrams, rest, rng) }),
        }
    }

    #[test]
    fn saturation_gives_the_distances_of_a_breadth_first_search() -> Result<(), Stop> {
        let mut deepest = 0;
        for seed in 0..400 {
            let (rng, diagrams) =
                (&mut fastrand::Rng::with_seed(seed), &mut Diagrams::new(vec![3, 2, 4, 2, 3], Budget::default()));
            let mut rules = Vec::new();
            for number in 0..5 {
                let written: Vec<usize> = (0..5).filter(|_| rng.u8(..4) == 0).collect();
                let levels: Vec<usize> = (0..10)
                    .filter(|level| written.contains(&(level / 2)) || (level % 2 == 0 && rng.u8(..4) == 0))
                    .collect();
                rules.push((
                    0,
                    Moves { relation: random_set(diagrams, &levels, rng)?, written: written.into(), number },
                ));
            }
            let (within, start) = (random_set(diagrams, &[2, 6], rng)?, random_set(diagrams, &[0, 2, 4, 6, 8], rng)?);
            let (start, direction) =
                (diagrams.add(start, within)?, [Direction::Forward, Direction::Backward][rng.usize(..2)]);
            let mut closure = Closure::new(diagrams, &rules, direction, rng.i64(0..2));
            let (saturated, mut layers) =
                (closure.of(diagrams, start, within)?, Layers { reached: start, front: start, distance: 0 });
            while closure.widen(diagrams, &mut layers, within)? {}
            assert_eq!(saturated, layers.reached, "seed {seed}");
            deepest = deepest.max(diagrams.spread(saturated));
        }
        assert!(deepest > 3);
        Ok(())
    }
}
