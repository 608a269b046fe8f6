//! Finds an inductive invariant for one safety claim, in a certificate's form.

use hashbrown::HashMap;
use indexmap::IndexSet;

use super::attempt::Attempt;
use super::circuit::Lit;
use super::frames::Orbit;
use super::start::Start;
use super::system::System;
use super::{EXCHANGE_RATE, Meter, Outcome, Tuning, scalarsets};
use crate::budget::{Budget, Stop};
use crate::certificate::{Atom, Invariant, Lemma, variable_names};
use crate::model::{Claim, Model};

/// Returns lemmas that are inductive together with the claim. With `by_symmetry` they come far sooner, but may need
/// images that were too many to list.
///
/// It works in turns that double. After each, `go_on` is told its length in moves of the explicit search, and can end
/// the search with `None`.
pub fn find(
    model: &Model,
    claim: &Claim,
    by_symmetry: bool,
    budget: &Budget,
    go_on: &mut dyn FnMut(f64) -> Result<bool, Stop>,
) -> Result<Option<Invariant>, Stop> {
    let meter = &Meter::new(budget, Tuning::default(), &|_| Ok(()));
    let scalarsets = if by_symmetry { scalarsets(model, meter)? } else { Vec::new() };
    let system = &System::new(model, &[claim], &[], &scalarsets, meter)?;
    let Some(target) = system.targets[0] else { return Ok(None) };
    let mut start = Start::new(system, meter)?;
    let mut attempt = Attempt::new(system, target.is_hit);
    let mut allowance = meter.tuning.first_turn;
    loop {
        match attempt.advance(allowance, true, &mut start, &[], meter)? {
            Some(Outcome::Excluded(orbits)) => return Ok(Some(by_name(system, &orbits))),
            None if go_on(allowance as f64 * EXCHANGE_RATE)? => allowance = allowance.saturating_mul(2),
            Some(Outcome::Hit(_)) | None => return Ok(None),
        }
    }
}

/// Turns the cubes into the lemmas that exclude them.
fn by_name(system: &System, orbits: &[Orbit]) -> Invariant {
    let names = variable_names(system.model);
    let mut meanings = HashMap::<Lit, Atom>::new();
    for (name, bits) in names.iter().zip(&system.variables) {
        meanings.extend(bits.iter().enumerate().map(|(place, &bit)| (bit, Atom::Bit(name.clone(), place))));
    }
    for (var, signals) in system.signals.holders() {
        let values = system.model.variables[var].domain.values();
        meanings.extend(signals.iter().zip(values).map(|(&lit, value)| (lit, Atom::Value(names[var].clone(), value))));
    }
    let mut atoms = IndexSet::new();
    let mut negation = |lit: &Lit| {
        let (atom, sign) = meanings.get(lit).map_or_else(|| (&meanings[&!*lit], 1), |atom| (atom, -1));
        sign * (atoms.insert_full(atom).0 as isize + 1)
    };
    let lemmas = orbits.iter().flatten().map(|cube| Lemma(cube.iter().map(&mut negation).collect())).collect();
    Invariant { atoms: atoms.into_iter().cloned().collect(), lemmas }
}
