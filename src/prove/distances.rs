//! Computes ranking functions: each state's distance to a goal, by saturation on edge-valued diagrams (Ciardo and
//! Siminiceanu, 2002) or by breadth-first search. The engine's diagrams have no weights, and so cannot do this.
//!
//! Either method can be far faster than the other, so they take turns with doubling budgets. Both give the same
//! function.

use hashbrown::HashMap;

use crate::budget::Stop;
use crate::verify::diagram::{ALL, Built, Diagrams, Function, NONE, TransitionRelation};
use crate::verify::space::Rule;

/// The work that saturation may do in its first turn.
const FIRST_TURN: u64 = 50_000;
/// Saturation gets this many times the work of the other method.
const SATURATIONS_SHARE: u64 = 3;
/// Stands in for an event, and means the identity relation.
const STAY: usize = usize::MAX;

/// Computes distances under a partitioned transition relation.
pub struct Distances {
    /// The parts of the relation, each with the topmost digit that it reads or writes, sorted from the top down.
    events: Vec<(usize, TransitionRelation)>,
    /// The operation cache of `fire`. It outlasts a pause, so that saturation resumes where it was.
    cache: HashMap<([u32; 3], usize, usize), Function>,
    /// The count of work past which saturation pauses.
    work_limit: u64,
}

impl Distances {
    /// Prepares to follow `rules` backwards.
    pub fn new(diagrams: &Diagrams, rules: &[Rule]) -> Self {
        let top = |moves: &TransitionRelation| {
            (diagrams.level(moves.relation) / 2).min(moves.written.first().copied().unwrap_or(usize::MAX))
        };
        let changing = rules.iter().filter(|(_, moves)| !moves.written.is_empty() && moves.relation != NONE);
        let mut events: Vec<_> = changing.map(|(_, moves)| (top(moves), moves.clone())).collect();
        events.sort_by_key(|&(top, _)| top);
        Distances { events, cache: HashMap::new(), work_limit: u64::MAX }
    }

    /// Returns the states of `within` that have a move into `set`.
    fn pre_image(&mut self, diagrams: &mut Diagrams, set: Function, within: Function) -> Built {
        (0..self.events.len()).try_fold(NONE, |any, event| {
            let found = self.fire(diagrams, set, (event, self.events[event].1.relation), self.events.len(), within)?;
            diagrams.min(any, found)
        })
    }

    /// Returns the distance of each state to `seed` by moves inside `within`, which has to contain `seed`.
    pub fn to(&mut self, diagrams: &mut Diagrams, seed: Function, within: Function) -> Built {
        let mut turn = FIRST_TURN;
        let mut layers = Layers { reached: seed, frontier: seed, distance: 0 };
        loop {
            self.work_limit = diagrams.work + turn;
            let saturated = self.saturated(diagrams, seed, within);
            self.work_limit = u64::MAX;
            if saturated != Err(Stop::Paused) {
                return saturated;
            }
            let until = diagrams.work + turn / SATURATIONS_SHARE;
            while diagrams.work < until {
                if !self.add_layer(diagrams, &mut layers, within)? {
                    return Ok(layers.reached);
                }
            }
            turn *= 2;
        }
    }

    fn saturated(&mut self, diagrams: &mut Diagrams, seed: Function, within: Function) -> Built {
        self.fire(diagrams, seed, (STAY, ALL), 0, within)
    }

    /// Adds one breadth-first layer, and returns false at the fixpoint.
    fn add_layer(&mut self, diagrams: &mut Diagrams, layers: &mut Layers, within: Function) -> Result<bool, Stop> {
        let next = self.pre_image(diagrams, layers.frontier, within)?;
        (layers.frontier, layers.distance) = (diagrams.without(next, layers.reached)?, layers.distance + 1);
        layers.reached = diagrams.min(layers.reached, layers.frontier.plus(layers.distance))?;
        Ok(layers.frontier != NONE)
    }

    /// Applies what is left of an event's relation once, and saturates the result under the events from `first` on.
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
        // Skip to the topmost digit that an operand tests, or at which an event starts.
        let tested = diagrams.level(from).min(diagrams.level(relation)).min(diagrams.level(within)) / 2;
        let digit = self.events.get(first).map_or(tested, |&(top, _)| top.min(tested));
        // Below its last test and its last write, an event is the identity.
        if relation == ALL && event != STAY && self.events[event].1.written.last().is_none_or(|&last| last < digit) {
            event = STAY;
        }
        if event == STAY && (first == self.events.len() || from.bare() == within) {
            return diagrams.add(from, within);
        }
        let key = ([from.node, relation.node, within.node], event, first);
        if let Some(cache) = self.cache.get(&key) {
            return Ok(cache.plus(from.offset));
        }
        if diagrams.work > self.work_limit {
            return Err(Stop::Paused);
        }
        let below = first + self.events[first..].iter().take_while(|&&(top, _)| top == digit).count();
        let arity = diagrams.arities[digit];
        let place = Level { digit, below, within };
        // Fire the event from each value of this digit. The recursion saturates the children.
        let mut children = vec![NONE; arity];
        for value in 0..arity {
            let source = diagrams.child(from.bare(), 2 * digit, value);
            crate::stack::grow(|| self.spread(diagrams, &mut children, (value, source), (event, relation), place))?;
        }
        // Fire the events that start at this digit up to a local fixpoint. `due` has a bit for each child to fire from.
        let mut due = if below > first { u64::MAX >> (64 - arity) } else { 0 };
        while due != 0 {
            let value = due.trailing_zeros() as usize;
            due &= due - 1;
            for event in first..below {
                let source = children[value].plus(1);
                let relation = self.events[event].1.relation;
                due |= self.spread(diagrams, &mut children, (value, source), (event, relation), place)?;
            }
        }
        let closed = diagrams.node(2 * digit, |_, value| Ok(children[value]))?;
        self.cache.insert(key, closed);
        // The result is saturated, so record that saturating it again changes nothing.
        if first < self.events.len() {
            self.cache.insert(([closed.node, ALL.node, within.node], STAY, first), closed.bare());
        }
        Ok(closed.plus(from.offset))
    }

    /// Merges into `children` what the relation leads to from one value of the digit. Returns a bit for each child that
    /// changed.
    fn spread(
        &mut self,
        diagrams: &mut Diagrams,
        children: &mut [Function],
        (value, source): (usize, Function),
        (event, relation): (usize, Function),
        Level { digit, below, within }: Level,
    ) -> Result<u64, Stop> {
        if source == NONE {
            return Ok(0);
        }
        let is_written = event != STAY && self.events[event].1.written.binary_search(&digit).is_ok();
        let mut changed = 0;
        for other in if is_written { 0..children.len() } else { value..value + 1 } {
            let rest = diagrams.child(diagrams.child(relation, 2 * digit, other), 2 * digit + 1, value);
            if rest == NONE {
                continue;
            }
            let found = self.fire(diagrams, source, (event, rest), below, diagrams.child(within, 2 * digit, other))?;
            let better = diagrams.min(children[other], found)?;
            changed |= u64::from(better != std::mem::replace(&mut children[other], better)) << other;
        }
        Ok(changed)
    }
}

/// The progress of the breadth-first search.
struct Layers {
    reached: Function,
    frontier: Function,
    distance: i64,
}

/// The level at which saturation is building a node.
#[derive(Clone, Copy)]
struct Level {
    digit: usize,
    /// The first event below the digit.
    below: usize,
    within: Function,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prove::tests::RandomGraph;

    #[test]
    fn saturation_gives_the_distances_of_a_breadth_first_search() -> Result<(), Stop> {
        let mut deepest = 0;
        for seed in 0..400 {
            let RandomGraph { mut diagrams, rules, within, start } = RandomGraph::new(seed)?;
            let mut distances = Distances::new(&diagrams, &rules);
            let saturated = distances.to(&mut diagrams, start, within)?;
            let mut layers = Layers { reached: start, frontier: start, distance: 0 };
            while distances.add_layer(&mut diagrams, &mut layers, within)? {}
            assert_eq!(saturated, layers.reached, "seed {seed}");
            deepest = deepest.max(diagrams.spread(saturated));
        }
        assert!(deepest > 3);
        Ok(())
    }
}
