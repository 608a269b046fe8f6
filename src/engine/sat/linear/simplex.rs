//! Decides whether linear equations and bounds have a rational solution, by the general simplex method (Dutertre, de
//! Moura, 2006). The arithmetic is exact, so "no" is a proof.

use num_rational::Ratio;
use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, CheckedSub, Signed, Zero};

use crate::budget::Stop;
use crate::engine::sat::Meter;

pub type Number = Ratio<i128>;
/// The position of an unknown.
pub type Column = usize;
/// A sum of multiples of unknowns. It is sorted, and has no factor of zero.
type Sum = Vec<(Column, Number)>;

pub const TOO_WIDE: Stop = Stop::Beyond("the numbers of the state equation outgrew 128 bits");
/// The work of one multiplication and addition, in the units of the SAT engine.
const TERM_WORK: u64 = 8;

/// The least and the greatest value of an unknown, where it has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    pub low: Option<i128>,
    pub high: Option<i128>,
}

impl Bounds {
    /// Returns the values that are within both, if there are any.
    pub fn and(self, other: Bounds) -> Option<Bounds> {
        let low = self.low.max(other.low);
        let high = self.high.into_iter().chain(other.high).min();
        low.zip(high).is_none_or(|(low, high)| low <= high).then_some(Bounds { low, high })
    }

    /// Returns the bound that a value is beyond, if there is one.
    pub fn passed_by(self, value: Number) -> Option<Number> {
        let [low, high] = [self.low, self.high].map(|bound| bound.map(Number::from));
        low.filter(|&low| value < low).or(high.filter(|&high| value > high))
    }
}

/// Some unknowns with values that meet the equations. Those of the unknowns that have no row meet their bounds too.
#[derive(Clone, Default)]
pub struct Simplex {
    pub values: Vec<Number>,
    /// Bounds may be widened here, and are narrowed by [`Self::narrow`].
    pub bounds: Vec<Bounds>,
    /// The sum that each basic unknown equals, over those that are not basic.
    rows: Vec<Option<Sum>>,
    uncharged: u64,
}

impl Simplex {
    /// Adds an unknown that is in no equation yet. Its value has to be within its bounds.
    pub fn free(&mut self, value: i128, bounds: Bounds) -> Column {
        self.values.push(value.into());
        self.bounds.push(bounds);
        self.rows.push(None);
        self.rows.len() - 1
    }

    /// Adds an unknown that equals a sum of multiples of others.
    pub fn sum(&mut self, terms: &[(Column, i128)], bounds: Bounds) -> Result<Column, Stop> {
        let mut row = Sum::new();
        let mut value = Number::zero();
        for &(column, factor) in terms.iter().filter(|(_, factor)| *factor != 0) {
            row = plus_multiple(&row, factor.into(), self.rows[column].as_ref().unwrap_or(&vec![(column, 1.into())]))?;
            value = plus_product(value, factor.into(), self.values[column])?;
            self.uncharged += row.len() as u64;
        }
        let column = self.free(0, bounds);
        self.values[column] = value;
        self.rows[column] = Some(row);
        Ok(column)
    }

    /// Returns the number of terms of the equations.
    pub fn size(&self) -> usize {
        self.rows.iter().flatten().map(Vec::len).sum::<usize>() + self.rows.len()
    }

    /// Narrows an unknown's bounds. If that would leave it no value, it changes nothing and returns false.
    pub fn narrow(&mut self, column: Column, to: Bounds) -> Result<bool, Stop> {
        let Some(narrowed) = self.bounds[column].and(to) else { return Ok(false) };
        self.bounds[column] = narrowed;
        if let (None, Some(bound)) = (&self.rows[column], narrowed.passed_by(self.values[column])) {
            self.shift(column, bound.checked_sub(&self.values[column]).ok_or(TOO_WIDE)?)?;
        }
        Ok(true)
    }

    /// Pivots until all the values meet their bounds, and returns false if there are no such values. Taking the first
    /// unknown that fits (Bland's rule) makes sure that it ends.
    pub fn solve(&mut self, meter: &Meter) -> Result<bool, Stop> {
        loop {
            meter.charge(std::mem::take(&mut self.uncharged) + 2 * self.rows.len() as u64)?;
            let passed = |(basic, row): (Column, &Option<Sum>)| {
                row.as_ref().and_then(|_| self.bounds[basic].passed_by(self.values[basic])).map(|bound| (basic, bound))
            };
            let Some((basic, bound)) = self.rows.iter().enumerate().find_map(passed) else { return Ok(true) };
            let gap = bound.checked_sub(&self.values[basic]).ok_or(TOO_WIDE)?;
            let has_room = |&&(column, factor): &&(Column, Number)| {
                let Bounds { low, high } = self.bounds[column];
                let limit = if factor.is_positive() == gap.is_positive() { high } else { low };
                limit.is_none_or(|limit| self.values[column] != limit.into())
            };
            let Some(&(entering, factor)) = self.rows[basic].iter().flatten().find(has_room) else { return Ok(false) };
            self.shift(entering, gap.checked_div(&factor).ok_or(TOO_WIDE)?)?;
            self.pivot(basic, entering, factor)?;
        }
    }

    /// Adds an amount to an unknown that is not basic, and keeps the equations true.
    fn shift(&mut self, column: Column, amount: Number) -> Result<(), Stop> {
        self.values[column] = self.values[column].checked_add(&amount).ok_or(TOO_WIDE)?;
        for (row, value) in self.rows.iter().zip(&mut self.values) {
            if let Some(factor) = row.as_ref().and_then(|row| factor_in(row, column)) {
                *value = plus_product(*value, factor, amount)?;
                self.uncharged += TERM_WORK;
            }
        }
        Ok(())
    }

    /// Solves the row of `basic` for `entering`, which has this factor there, and eliminates that from the others.
    fn pivot(&mut self, basic: Column, entering: Column, factor: Number) -> Result<(), Stop> {
        let row = self.rows[basic].take().unwrap_or_default();
        let minus_one = Number::from(-1);
        // This sum is zero, and has `entering` with the factor -1.
        let zero = plus_multiple(&row, minus_one, &vec![(basic, 1.into())])?;
        let mut zero = plus_multiple(&Sum::new(), minus_one.checked_div(&factor).ok_or(TOO_WIDE)?, &zero)?;
        for other in self.rows.iter_mut().flatten() {
            if let Some(factor) = factor_in(other, entering) {
                *other = plus_multiple(other, factor, &zero)?;
                self.uncharged += TERM_WORK * zero.len() as u64 + other.len() as u64;
            }
        }
        zero.retain(|&(column, _)| column != entering);
        self.rows[entering] = Some(zero);
        Ok(())
    }
}

fn factor_in(sum: &Sum, column: Column) -> Option<Number> {
    sum.binary_search_by_key(&column, |&(other, _)| other).ok().map(|position| sum[position].1)
}

/// Returns `a + factor * b`.
fn plus_product(a: Number, factor: Number, b: Number) -> Result<Number, Stop> {
    factor.checked_mul(&b).and_then(|product| a.checked_add(&product)).ok_or(TOO_WIDE)
}

/// Does the same as [`plus_product`] for sums.
fn plus_multiple(a: &Sum, factor: Number, b: &Sum) -> Result<Sum, Stop> {
    let mut sum = Sum::with_capacity(a.len() + b.len());
    let mut rest = &a[..];
    for &(column, term) in b {
        let (before, after) = rest.split_at(rest.partition_point(|&(other, _)| other < column));
        sum.extend_from_slice(before);
        rest = after;
        let own = if rest.first().is_some_and(|&(other, _)| other == column) { rest.split_off_first() } else { None };
        let total = plus_product(own.map_or(Number::zero(), |&(_, own)| own), factor, term)?;
        sum.extend((!total.is_zero()).then_some((column, total)));
    }
    sum.extend_from_slice(rest);
    Ok(sum)
}
