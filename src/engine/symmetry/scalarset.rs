//! Scalarsets (Ip, Dill, 1996): sets of elements, such as pods or nodes, that index arrays and that variables hold.

use crate::model::VarId;

/// The new position of each element of a scalarset.
pub type Permutation = Vec<usize>;

/// The variables that differ only in their indices of one scalarset.
#[derive(Clone)]
pub struct Array {
    /// The number of those indices.
    pub dimensions: u32,
    /// The variables in row-major order.
    pub variables: Vec<VarId>,
}

/// How the permutations of some elements act on a state, and which of them are symmetries.
#[derive(Clone)]
pub struct Scalarset {
    /// The number of elements.
    pub size: usize,
    pub arrays: Vec<Array>,
    /// The variables whose values can be elements, sorted.
    pub holders: Vec<VarId>,
    /// The value that stands for the first element in those. The other elements follow it.
    pub first_value: i64,
    /// The sets of two or more elements that are interchangeable, each sorted.
    pub classes: Vec<Vec<usize>>,
}

impl Scalarset {
    /// Returns the element that a holder's value stands for, if it stands for one.
    #[inline]
    pub fn element(&self, value: i64) -> Option<usize> {
        usize::try_from(value.checked_sub(self.first_value)?).ok().filter(|&element| element < self.size)
    }

    /// Returns what a holder's value becomes.
    pub fn value_after(&self, permutation: &[usize], value: i64) -> i64 {
        self.element(value).map_or(value, |element| self.first_value + permutation[element] as i64)
    }

    /// Calls `visit` with each variable of the arrays, and the variable that its value moves to.
    pub fn for_each_move(&self, permutation: &[usize], mut visit: impl FnMut(VarId, VarId)) {
        for Array { dimensions, variables } in &self.arrays {
            for (position, &var) in variables.iter().enumerate() {
                let target = match dimensions {
                    1 => permutation[position],
                    _ => self
                        .indices(position, *dimensions)
                        .fold(0, |target, index| target * self.size + permutation[index]),
                };
                visit(var, variables[target]);
            }
        }
    }

    /// Returns the indices of the variable at this position of an array.
    pub fn indices(&self, position: usize, dimensions: u32) -> impl Iterator<Item = usize> {
        (0..dimensions).rev().map(move |dimension| position / self.size.pow(dimension) % self.size)
    }

    /// Returns the variable that the value of each of a model's variables moves to.
    pub fn targets(&self, permutation: &[usize], variables: usize) -> Vec<VarId> {
        let mut targets = Vec::from_iter(0..variables);
        self.for_each_move(permutation, |var, target| targets[var] = target);
        targets
    }

    /// Writes the image of `state` to `image`.
    pub fn permute(&self, permutation: &[usize], state: &[i64], image: &mut [i64]) {
        image.copy_from_slice(state);
        self.for_each_move(permutation, |var, target| image[target] = state[var]);
        self.holders.iter().for_each(|&var| image[var] = self.value_after(permutation, image[var]));
    }

    /// Returns the permutation that takes each of these elements to the next, and the last to the first.
    pub fn rotation(&self, elements: &[usize]) -> Permutation {
        let mut permutation = Vec::from_iter(0..self.size);
        elements.iter().zip(elements.iter().cycle().skip(1)).for_each(|(&from, &to)| permutation[from] = to);
        permutation
    }

    /// Returns permutations that generate all those within the classes: a swap and a rotation for each.
    pub fn generators(&self) -> impl Iterator<Item = Permutation> {
        let cycles = self.classes.iter().flat_map(|class| [Some(&class[..2]), (class.len() > 2).then_some(&class[..])]);
        cycles.flatten().map(|elements| self.rotation(elements))
    }
}
