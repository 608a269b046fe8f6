//! The frames of IC3. Frame `i` over-approximates the states that are reachable in `i` steps, by *lemmas* that each
//! exclude a cube. A lemma is kept at the highest level at which it is known to hold, and holds at all lower ones.

use super::Meter;
use super::circuit::Lit;
use super::queries::CircuitSolver;
use super::solver::ClauseId;
use super::system::System;
use crate::budget::Stop;

/// The work of finding one literal of an image of a cube.
const IMAGE_WORK: u64 = 4;

/// A conjunction of literals of signals, sorted.
pub type Cube = Vec<Lit>;
/// A cube, and then some of its images under the symmetries.
pub type Orbit = Vec<Cube>;

/// A cube with a Bloom filter of its literals, which rules out most subsumptions at once.
struct Filtered {
    cube: Cube,
    filter: u64,
}

impl Filtered {
    fn new(cube: Cube) -> Self {
        Filtered { filter: cube.iter().fold(0, |bits, lit| bits | 1 << (lit.index() % 61)), cube }
    }

    /// Returns whether this cube has only literals of the other, and so has all of its states.
    fn subsumes(&self, other: &Filtered) -> bool {
        self.filter & !other.filter == 0 && self.cube.iter().all(|lit| other.cube.binary_search(lit).is_ok())
    }
}

/// An excluded cube. What is unreachable stays so under a symmetry, so its images are excluded with it, and only the
/// cube itself is ever tested.
struct Lemma {
    /// The cube, and then its images.
    cubes: Vec<Filtered>,
    /// Whether all of the images are there. Otherwise none is, since they are too many.
    is_whole_orbit: bool,
    clauses: Vec<ClauseId>,
}

impl Lemma {
    fn excludes(&self, cube: &Filtered) -> bool {
        self.cubes.iter().any(|excluded| excluded.subsumes(cube))
    }
}

/// The lemmas, and one solver for all the frames.
pub struct Frames<'a> {
    system: &'a System<'a>,
    pub queries: CircuitSolver,
    /// The lemmas of each level. Level 0 has none, since it is the initial states.
    levels: Vec<Vec<Lemma>>,
    /// The literal that switches on each level's lemmas.
    switches: Vec<Lit>,
}

impl<'a> Frames<'a> {
    pub fn new(system: &'a System) -> Self {
        Frames { system, queries: system.solver(), levels: vec![Vec::new()], switches: vec![system.is_initial] }
    }

    /// Returns the level of the last frame.
    pub fn depth(&self) -> usize {
        self.levels.len() - 1
    }

    /// Adds a frame that has no lemmas.
    pub fn extend(&mut self) {
        self.levels.push(Vec::new());
        self.switches.push(self.queries.solver.new_variable());
    }

    /// Returns the cubes of the lemmas that are kept at this level, without their images.
    pub fn cubes(&self, level: usize) -> impl Iterator<Item = &Cube> {
        self.levels[level].iter().map(|lemma| &lemma.cubes[0].cube)
    }

    /// Returns the orbit of each lemma of this frame.
    pub fn orbits(&self, level: usize) -> Vec<Orbit> {
        let orbit = |lemma: &Lemma| lemma.cubes.iter().map(|it| it.cube.clone()).collect();
        self.levels[level..].iter().flatten().map(orbit).collect()
    }

    /// Returns whether some state of a frame, outside the cube `outside`, has inputs that make all of `wanted` true.
    pub fn allow(
        &mut self,
        level: usize,
        wanted: &[Lit],
        outside: Option<&[Lit]>,
        meter: &Meter,
    ) -> Result<bool, Stop> {
        let switches = if level == 0 { &self.switches[..1] } else { &self.switches[level..] };
        let extra = outside.map(|cube| Vec::from_iter(cube.iter().map(|&lit| !lit)));
        self.queries.solve(&self.system.circuit, &[switches, wanted].concat(), extra.as_deref(), meter)
    }

    /// Returns the highest level, from `level` on, at which one lemma excludes the whole cube.
    pub fn excluded_up_to(&mut self, level: usize, cube: &[Lit]) -> Option<usize> {
        let cube = Filtered::new(cube.to_vec());
        (level..self.levels.len()).rev().find(|&level| {
            self.levels[level].iter().any(|lemma| {
                self.queries.solver.work += lemma.cubes.len().div_ceil(8) as u64;
                lemma.excludes(&cube)
            })
        })
    }

    /// Adds a lemma, and removes those that it makes redundant.
    pub fn exclude(&mut self, level: usize, cube: Cube, meter: &Meter) {
        let orbit = self.system.signals.orbit(&cube, meter.tuning.largest_orbit);
        let images = orbit.as_ref().map_or(meter.tuning.largest_orbit, Vec::len);
        self.queries.solver.work += IMAGE_WORK * (images * cube.len()) as u64;
        let mut lemma = Lemma { is_whole_orbit: orbit.is_some(), cubes: Vec::new(), clauses: Vec::new() };
        for cube in orbit.unwrap_or_else(|| vec![cube]) {
            self.queries.pin(&cube);
            lemma
                .clauses
                .extend(self.queries.solver.add_clause(cube.iter().map(|&lit| !lit).chain([!self.switches[level]])));
            lemma.cubes.push(Filtered::new(cube));
        }
        let mut redundant = Vec::new();
        for lemmas in &mut self.levels[1..=level] {
            self.queries.solver.work += (lemmas.len() * lemma.cubes.len() / 8) as u64;
            let is_redundant =
                |old: &mut Lemma| (lemma.is_whole_orbit || old.cubes.len() == 1) && lemma.excludes(&old.cubes[0]);
            redundant.extend(lemmas.extract_if(.., is_redundant).flat_map(|old| old.clauses));
        }
        self.queries.solver.remove_clauses(&redundant);
        self.levels[level].push(lemma);
    }
}
