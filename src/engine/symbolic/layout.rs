//! The encoding of a model's variables as the digits of a decision diagram.

use super::diagram::{Digit, Point};
use super::order::Order;
use crate::model::{Domain, State, VarId};

/// Maps variables to digits. A variable's value is the lowest of its domain, plus each of its digits shifted left.
#[derive(Clone)]
pub struct Layout {
    /// The number of values of each digit.
    pub arities: Vec<u8>,
    /// The variable that each digit belongs to.
    owners: Vec<VarId>,
    /// The digits of each variable and their shifts, from the top down.
    pub digits: Vec<Vec<(Digit, u32)>>,
    pub domains: Vec<Domain>,
}

impl Layout {
    /// Lays the variables out in `order`. The digits of a group are interleaved, with the most significant on top.
    pub fn new(domains: &[Domain], order: &Order) -> Self {
        let digits = vec![Vec::new(); domains.len()];
        let mut layout = Layout { arities: Vec::new(), owners: Vec::new(), digits, domains: domains.to_vec() };
        for group in order {
            let parts = group.iter().flat_map(|&var| domains[var].digits().into_iter().map(move |part| (var, part)));
            let mut parts: Vec<_> = parts.collect();
            parts.sort_by_key(|&(_, (shift, _))| std::cmp::Reverse(shift));
            for (var, (shift, arity)) in parts {
                layout.digits[var].push((Digit::new(layout.arities.len()), shift));
                layout.arities.push(arity);
                layout.owners.push(var);
            }
        }
        layout
    }

    /// Returns the layout that has these digits from the top down. Those of each variable have to keep their order.
    pub fn permuted(&self, order: &[Digit]) -> Self {
        let mut moved = order.to_vec();
        order.iter().enumerate().for_each(|(position, digit)| moved[digit.index()] = Digit::new(position));
        let of_variable = |digits: &Vec<(Digit, u32)>| {
            Vec::from_iter(digits.iter().map(|&(digit, shift)| (moved[digit.index()], shift)))
        };
        Layout {
            arities: order.iter().map(|&digit| self.arities[digit]).collect(),
            owners: order.iter().map(|&digit| self.owner(digit)).collect(),
            digits: self.digits.iter().map(of_variable).collect(),
            domains: self.domains.clone(),
        }
    }

    /// Returns the variable that a digit belongs to.
    pub fn owner(&self, digit: Digit) -> VarId {
        self.owners[digit.index()]
    }

    /// Returns the digits of the variables that `is_chosen` is true of, from the top down.
    pub fn digits_where(&self, is_chosen: impl Fn(VarId) -> bool) -> impl DoubleEndedIterator<Item = Digit> {
        Digit::all(self.owners.len()).filter(move |&digit| is_chosen(self.owner(digit)))
    }

    /// Decodes a variable's value from a point.
    pub fn value(&self, var: VarId, point: &[u8]) -> i64 {
        let offset = self.digits[var].iter().map(|&(digit, shift)| u64::from(point[digit]) << shift).sum();
        self.domains[var].low.wrapping_add_unsigned(offset)
    }

    /// Encodes a state as a point.
    pub fn point(&self, state: &State) -> Point {
        let mut point = vec![0; self.arities.len()];
        for (var, &value) in state.iter().enumerate() {
            let mut offset = value.abs_diff(self.domains[var].low);
            for &(digit, shift) in &self.digits[var] {
                point[digit] = (offset >> shift) as u8;
                offset &= (1 << shift) - 1;
            }
        }
        point
    }
}
