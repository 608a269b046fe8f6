//! Maps a state to a representative of its orbit, by sorting the elements of each scalarset by what is true of them.
//!
//! Elements that look alike keep their order, so an orbit can have several representatives. That costs room and never a
//! verdict: all that soundness needs is that a state and its representative are in one orbit.

use petgraph::unionfind::UnionFind;

use super::scalarset::{Permutation, Scalarset};
use crate::model::VarId;

/// A variable that says something about the elements of one scalarset.
struct Cell {
    var: VarId,
    /// A hash that is the same for all the variables that this one can still be permuted to.
    kind: u64,
    /// The elements that are its indices.
    indices: Vec<usize>,
    /// The scalarset whose elements it holds, unless that has been sorted already.
    holds: Option<usize>,
}

/// The sorting of one scalarset.
struct Pass {
    cells: Vec<Cell>,
    /// A hash of each element's class, or of the element itself if it has none.
    classes: Vec<u64>,
    /// Whether some variable relates two of the elements, so that a second look can tell more of them apart.
    has_relations: bool,
}

/// The scalarsets, prepared for sorting.
pub struct Representatives {
    pub scalarsets: Vec<Scalarset>,
    passes: Vec<Pass>,
    variables: usize,
}

/// Working memory, which is reused from state to state.
#[derive(Default)]
pub struct Scratch {
    /// The permutation of each scalarset that was applied last, in the order of the scalarsets.
    pub permutations: Vec<Permutation>,
    colours: Vec<u64>,
    refined: Vec<u64>,
    sorted: Vec<usize>,
    image: Vec<i64>,
}

fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word) * 0x9E37_79B9_7F4A_7C15;
    (product as u64 ^ (product >> 64) as u64).wrapping_add(0xD6E8_FEB8_6659_FD93)
}

impl Representatives {
    pub fn new(mut scalarsets: Vec<Scalarset>, variables: usize) -> Self {
        // Nodes are sorted by how many pods they have, and then the pods by where their nodes are.
        scalarsets.sort_by_key(|scalarset| scalarset.holders.is_empty());
        let mut orbits = UnionFind::new(variables);
        let mut holds = vec![None; variables];
        let mut passes = Vec::new();
        for (number, scalarset) in scalarsets.iter().enumerate().rev() {
            for generator in scalarset.generators() {
                scalarset.for_each_move(&generator, |var, target| _ = orbits.union(var, target));
            }
            scalarset.holders.iter().for_each(|&var| holds[var] = Some(number));
            let mut indices = vec![Vec::new(); variables];
            for array in &scalarset.arrays {
                for (position, &var) in array.variables.iter().enumerate() {
                    indices[var].extend(scalarset.indices(position, array.dimensions));
                }
            }
            let cell = |(var, indices)| Cell { var, kind: mix(1, orbits.find(var) as u64), indices, holds: holds[var] };
            let elements_in = |cell: &Cell| cell.indices.len() + usize::from(cell.holds == Some(number));
            let cells = Vec::from_iter(indices.into_iter().enumerate().map(cell).filter(|cell| elements_in(cell) > 0));
            let class_of =
                |element| scalarset.classes.iter().find(|it| it.contains(&element)).map_or(element, |it| it[0]);
            let classes = (0..scalarset.size).map(|element| mix(2, class_of(element) as u64)).collect();
            passes.push(Pass { has_relations: cells.iter().any(|cell| elements_in(cell) > 1), cells, classes });
        }
        passes.reverse();
        Representatives { scalarsets, passes, variables }
    }

    /// Returns about how many moves of the explicit search take as long as finding one representative.
    pub fn cost(&self) -> u64 {
        self.variables as u64 / 2
            + self.passes.iter().map(|pass| pass.cells.len() as u64 * (1 + u64::from(pass.has_relations))).sum::<u64>()
                / 2
    }

    /// Replaces a state by its representative.
    pub fn represent(&self, state: &mut Vec<i64>, scratch: &mut Scratch) {
        scratch.permutations.resize_with(self.passes.len(), Vec::new);
        for (number, (scalarset, pass)) in self.scalarsets.iter().zip(&self.passes).enumerate() {
            scratch.colours.clone_from(&pass.classes);
            for _ in 0..=usize::from(pass.has_relations) {
                self.refine(number, state, &scratch.colours, &mut scratch.refined);
                std::mem::swap(&mut scratch.colours, &mut scratch.refined);
            }
            let permutation = &mut scratch.permutations[number];
            permutation.clear();
            permutation.extend(0..scalarset.size);
            for class in &scalarset.classes {
                scratch.sorted.clone_from(class);
                scratch.sorted.sort_by_key(|&element| scratch.colours[element]);
                scratch.sorted.iter().zip(class).for_each(|(&element, &place)| permutation[element] = place);
            }
            if !permutation.is_sorted() {
                scratch.image.resize(state.len(), 0);
                scalarset.permute(permutation, state, &mut scratch.image);
                std::mem::swap(state, &mut scratch.image);
            }
        }
    }

    /// Takes one round of colour refinement: an element's new colour sums up the cells that it has a part in.
    fn refine(&self, number: usize, state: &[i64], colours: &[u64], refined: &mut Vec<u64>) {
        refined.clear();
        refined.extend(colours);
        for cell in &self.passes[number].cells {
            let value = state[cell.var];
            let held = cell.holds.and_then(|set| Some((set, self.scalarsets[set].element(value)?)));
            let mut hash = match held {
                Some((set, element)) if set == number => {
                    mix(cell.kind, colours[element].wrapping_add(cell.indices.contains(&element).into()))
                }
                Some((set, element)) => mix(cell.kind, self.passes[set].classes[element]),
                None => mix(cell.kind, value as u64),
            };
            hash = cell.indices.iter().fold(hash, |hash, &index| mix(hash, colours[index]));
            let held_element = held.filter(|&(set, _)| set == number).map(|(_, element)| element);
            for element in cell.indices.iter().copied().chain(held_element) {
                hash = mix(hash, 0);
                refined[element] = refined[element].wrapping_add(hash);
            }
        }
    }
}
