//! The signals that lemmas are made of, and how symmetries permute them.
//!
//! A signal is a bit of the state. A permutation does not map the bits of a variable that holds an element to bits, so
//! such a variable has a signal for each of its values instead.

use hashbrown::HashMap;
use indexmap::IndexSet;

use super::circuit::Lit;
use super::encoding::Encoding;
use super::frames::Cube;
use crate::budget::Stop;
use crate::engine::symmetry::Scalarset;
use crate::model::VarId;

/// A scalarset is not used if one of its holders has more values than this.
pub const MAX_HOLDER_VALUES: u64 = 64;

/// A variable that holds an element.
struct Holder {
    var: VarId,
    bits: Vec<Lit>,
    /// Where it has each of its values.
    values: Vec<Lit>,
}

/// The signals of a circuit.
pub struct Signals {
    /// The number of bits of the state, which are the nodes from 1 on.
    pub bits: usize,
    /// All the signals, sorted.
    pub all: Vec<Lit>,
    /// The value of each bit and signal after the step, by its node.
    next: Vec<Option<Lit>>,
    holders: Vec<Holder>,
    /// For each generator of the symmetries, the images of the literals that it moves.
    generators: Vec<HashMap<Lit, Lit>>,
}

impl Signals {
    /// Adds the signals to a circuit whose next state is built. The scalarsets have to keep the initial states too.
    pub fn new(encoding: &mut Encoding, scalarsets: &[Scalarset]) -> Result<Self, Stop> {
        let mut by_variable = encoding.now.clone();
        let mut steps = Vec::from_iter(encoding.now.concat().into_iter().zip(encoding.next.concat()));
        let bits = steps.len();
        let mut holders = Vec::new();
        for &var in scalarsets.iter().flat_map(|scalarset| &scalarset.holders) {
            let size = encoding.model.variables[var].domain.size();
            let [values, next_values] = [&encoding.now[var], &encoding.next[var]].map(|bits| {
                let spelling =
                    |offset: u64| (0..).zip(bits).map(move |(place, bit)| bit.being(offset >> place & 1 == 1));
                Vec::from_iter((0..size).map(|offset| encoding.circuit.all(spelling(offset))))
            });
            encoding.charge(2 * values.len())?;
            steps.extend(values.iter().copied().zip(next_values));
            holders.push(Holder { var, bits: std::mem::replace(&mut by_variable[var], values.clone()), values });
        }
        let mut next = vec![None; encoding.circuit.len()];
        steps.into_iter().for_each(|(lit, after)| next[lit.node()] = Some(after.being(lit.is_positive())));
        let mut generators = Vec::new();
        for scalarset in scalarsets {
            for permutation in scalarset.generators() {
                let mut images = HashMap::new();
                for (var, target) in scalarset.targets(&permutation, by_variable.len()).into_iter().enumerate() {
                    let low = encoding.model.variables[var].domain.low;
                    let is_holder = scalarset.holders.binary_search(&var).is_ok();
                    for (offset, &signal) in (0..).zip(&by_variable[var]) {
                        let offset =
                            if is_holder { scalarset.value_after(&permutation, low + offset) - low } else { offset };
                        let image = by_variable[target][offset as usize];
                        images.extend([(signal, image), (!signal, !image)].into_iter().filter(|(from, to)| from != to));
                    }
                }
                encoding.charge(images.len())?;
                generators.push(images);
            }
        }
        let mut all = Vec::from_iter(by_variable.concat().into_iter().map(|lit| Lit::new(lit.node(), true)));
        all.sort_unstable();
        all.dedup();
        Ok(Signals { bits, all, next, holders, generators })
    }

    /// Returns where a literal of a bit or of a signal is true after the step.
    pub fn next(&self, lit: Lit) -> Lit {
        self.next[lit.node()].expect("a bit or a signal").being(lit.is_positive())
    }

    /// Returns each variable that holds an element, and where it has each of its values.
    pub fn holders(&self) -> impl Iterator<Item = (VarId, &[Lit])> {
        self.holders.iter().map(|holder| (holder.var, &holder.values[..]))
    }

    /// Turns a sorted cube of bits into a sorted cube of signals that has the same states.
    pub fn cube_of(&self, bits: Cube) -> Cube {
        let mut cube = bits.clone();
        for holder in &self.holders {
            cube.retain(|&lit| !holder.bits.contains(&Lit::new(lit.node(), true)));
            let is_ruled_out = |offset: u64| {
                (0..)
                    .zip(&holder.bits)
                    .any(|(place, bit)| bits.binary_search(&bit.being(offset >> place & 1 == 0)).is_ok())
            };
            cube.extend(
                (0..).zip(&holder.values).filter(|&(offset, _)| is_ruled_out(offset)).map(|(_, &value)| !value),
            );
        }
        cube.sort_unstable();
        cube
    }

    /// Returns the cube and then its other images under the symmetries, or `None` if there are more than `most`.
    pub fn orbit(&self, cube: &Cube, most: usize) -> Option<Vec<Cube>> {
        let mut orbit = IndexSet::<Cube, hashbrown::DefaultHashBuilder>::from_iter([cube.clone()]);
        let mut expanded = 0;
        while expanded < orbit.len() {
            for images in &self.generators {
                let mut image = Vec::from_iter(orbit[expanded].iter().map(|lit| *images.get(lit).unwrap_or(lit)));
                image.sort_unstable();
                orbit.insert(image);
            }
            if orbit.len() > most {
                return None;
            }
            expanded += 1;
        }
        Some(orbit.into_iter().collect())
    }
}
