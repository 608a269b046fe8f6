//! IC3, also called property-directed reachability (Bradley, 2011; Een, Mishchenko, Brayton, 2011).
//!
//! It traces each state that could hit the target back through the frames, until it gets to an initial state or finds
//! that the state has no predecessor. That reason is generalised to a lemma. Once two frames are equal, their lemmas
//! are an inductive invariant.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use super::circuit::Lit;
use super::frames::{Cube, Frames, Orbit};
use super::lifting::Lifter;
use super::start::Start;
use super::system::{Run, System};
use super::{Meter, Outcome};
use crate::budget::Stop;

/// Each lemma makes the bits of the next one count this many times as much.
const ACTIVITY_GROWTH: f64 = 1.01;
const MAX_ACTIVITY: f64 = 1e100;

/// A cube all of whose states lead to the target.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Danger {
    cube: Cube,
    /// The inputs that take these states to the next cube, or at the end hit the target.
    inputs: Vec<Lit>,
    next: Option<Rc<Danger>>,
}

impl Drop for Danger {
    /// Unlinks a chain in a loop, since it can be too long for recursion.
    fn drop(&mut self) {
        while let Some(mut next) = self.next.take().and_then(Rc::into_inner) {
            self.next = next.next.take();
        }
    }
}

/// A cube that has to be excluded from a frame. The lowest level comes first, and then the newest cube.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Obligation {
    level: Reverse<usize>,
    number: usize,
    danger: Rc<Danger>,
}

/// A run of IC3 on one target, which can be paused and resumed.
pub struct Ic3<'a> {
    system: &'a System<'a>,
    is_hit: Lit,
    frames: Frames<'a>,
    lifter: Lifter,
    obligations: BinaryHeap<Obligation>,
    numbered: usize,
    /// How often each bit has been in a lemma of late. The rare ones are the first to be dropped from a cube.
    activities: Vec<f64>,
    increment: f64,
    /// The level whose lemmas are to be pushed next, while that is under way.
    pushing: Option<usize>,
    /// The number of cubes that were taken over from other proofs.
    assumed: usize,
}

impl<'a> Ic3<'a> {
    pub fn new(system: &'a System, is_hit: Lit) -> Self {
        Ic3 {
            system,
            is_hit,
            frames: Frames::new(system),
            lifter: Lifter::new(system),
            obligations: BinaryHeap::new(),
            numbered: 0,
            activities: vec![0.0; system.signals.all.last().map_or(0, |last| last.node() + 1)],
            increment: 1.0,
            pushing: None,
            assumed: 0,
        }
    }

    /// Takes these cubes as unreachable. The list has to start with those that it had last time.
    pub fn assume(&mut self, known: &[Orbit]) {
        known[self.assumed..].iter().flatten().for_each(|cube| self.frames.queries.exclude(&self.system.circuit, cube));
        self.assumed = known.len();
    }

    /// Goes on until the target is hit, or an invariant excludes it.
    pub fn run(&mut self, start: &mut Start, meter: &Meter) -> Result<Outcome, Stop> {
        loop {
            let depth = self.frames.depth();
            if let Some(level) = self.pushing {
                if level < depth && self.push_lemmas(level, start, meter)? {
                    return Ok(Outcome::Excluded(self.frames.orbits(level)));
                }
                self.pushing = (level < depth).then_some(level + 1);
            } else if let Some(first) = self.obligations.peek().filter(|first| first.level.0 <= depth).cloned() {
                if let Some(start) = start.state_in(&first.danger.cube, meter)? {
                    let chain = std::iter::successors(Some(&first.danger), |danger| danger.next.as_ref());
                    let inputs = chain.map(|danger| danger.inputs.clone()).collect();
                    return Ok(Outcome::Hit(Run { start, inputs, is_shortest: false }));
                }
                self.discharge(first, start, meter)?;
            } else if self.frames.allow(depth, &[self.is_hit], None, meter)? {
                self.oblige(depth, &[self.is_hit], None);
            } else {
                self.frames.extend();
                self.pushing = Some(1);
            }
        }
    }

    /// Adds an obligation for the state that the solver has just found, whose inputs make `wanted` true.
    fn oblige(&mut self, level: usize, wanted: &[Lit], next: Option<Rc<Danger>>) {
        let system = self.system;
        let cube = self.lifter.lift(system, &mut self.frames.queries.solver, wanted);
        let inputs =
            self.frames.queries.true_inputs(&system.circuit).filter(|&lit| !system.is_state_bit(lit)).collect();
        self.numbered += 1;
        let danger = Rc::new(Danger { cube, inputs, next });
        self.obligations.push(Obligation { level: Reverse(level), number: self.numbered, danger });
    }

    /// Excludes the cube of the first obligation, or else adds an obligation for one of its predecessors. A cube that
    /// is excluded comes up again in the next frame, which is how deep counterexamples are found early.
    fn discharge(&mut self, first: Obligation, start: &mut Start, meter: &Meter) -> Result<(), Stop> {
        let Reverse(level) = first.level;
        let cube = &first.danger.cube;
        let excluded_up_to = match self.frames.excluded_up_to(level, cube) {
            Some(known) => known,
            None => match self.unreachable_part(level, cube, start, meter)? {
                Some(part) => self.learn(level, part, start, meter)?,
                None => {
                    self.oblige(level - 1, &self.after_step(cube), Some(first.danger.clone()));
                    return Ok(());
                }
            },
        };
        self.obligations.pop();
        self.obligations.push(Obligation { level: Reverse(excluded_up_to + 1), ..first });
        Ok(())
    }

    fn after_step(&self, cube: &[Lit]) -> Vec<Lit> {
        cube.iter().map(|&lit| self.system.next(lit)).collect()
    }

    /// Tests relative induction: whether no step enters the cube from the frame before `level`. If so, returns a cube
    /// that contains it and that can be excluded at that level. The cube must have no initial state.
    fn unreachable_part(
        &mut self,
        level: usize,
        cube: &[Lit],
        start: &mut Start,
        meter: &Meter,
    ) -> Result<Option<Cube>, Stop> {
        // The core tends to have the first assumptions, so the literals that lemmas share go first.
        let mut ordered = cube.to_vec();
        ordered.sort_by(|a, b| self.activities[b.node()].total_cmp(&self.activities[a.node()]));
        if self.frames.allow(level - 1, &self.after_step(&ordered), Some(cube), meter)? {
            return Ok(None);
        }
        let core = self.frames.queries.solver.core();
        let mut part = Vec::from_iter(cube.iter().copied().filter(|&lit| core.contains(&self.system.next(lit))));
        if start.meets(&part, meter)? {
            let Some(excluding) = start.excluding(cube) else { return Ok(Some(cube.to_vec())) };
            part.push(excluding);
            part.sort_unstable();
        }
        Ok(Some(part))
    }

    /// Generalises a cube that can be excluded at `level`, and adds its lemma as high up as it holds. Returns that
    /// level.
    fn learn(&mut self, mut level: usize, mut cube: Cube, start: &mut Start, meter: &Meter) -> Result<usize, Stop> {
        let mut candidates = cube.clone();
        candidates.sort_by(|a, b| self.activities[a.node()].total_cmp(&self.activities[b.node()]));
        for lit in candidates {
            let wider = Vec::from_iter(cube.iter().copied().filter(|&other| other != lit));
            if wider.len() < cube.len()
                && !start.meets(&wider, meter)?
                && let Some(part) = self.unreachable_part(level, &wider, start, meter)?
            {
                cube = part;
            }
        }
        while level < self.frames.depth()
            && let Some(part) = self.unreachable_part(level + 1, &cube, start, meter)?
        {
            cube = part;
            level += 1;
        }
        self.credit(&cube);
        self.frames.exclude(level, cube, meter);
        Ok(level)
    }

    /// Raises the activity of a lemma's bits.
    fn credit(&mut self, cube: &[Lit]) {
        cube.iter().for_each(|lit| self.activities[lit.node()] += self.increment);
        self.increment *= ACTIVITY_GROWTH;
        if self.increment > MAX_ACTIVITY {
            self.increment /= MAX_ACTIVITY;
            self.activities.iter_mut().for_each(|activity| *activity /= MAX_ACTIVITY);
        }
    }

    /// Moves up each lemma of a level that holds at the next one too. Returns whether none is left.
    fn push_lemmas(&mut self, level: usize, start: &mut Start, meter: &Meter) -> Result<bool, Stop> {
        let mut cubes = Vec::from_iter(self.frames.cubes(level).cloned());
        cubes.sort_by_key(Vec::len);
        for cube in cubes {
            if self.frames.excluded_up_to(level + 1, &cube).is_none()
                && let Some(part) = self.unreachable_part(level + 1, &cube, start, meter)?
            {
                self.frames.exclude(level + 1, part, meter);
            }
        }
        Ok(self.frames.cubes(level).next().is_none())
    }
}
