//! Builds the diagram of a list of states, for a model whose states are easier to enumerate than to saturate.

use rayon::prelude::*;

use super::diagram::{Forest, STACK_PER_DIGIT, Set, Sifter};
use super::layout::Layout;
use super::{Meter, Reachable, Rules, Tuning, order};
use crate::budget::{Budget, Stop};
use crate::model::{Model, State};

/// Orders are compared on this share of the states, and on no fewer than [`LEAST_SAMPLE`].
const SAMPLE_SHARE: usize = 128;
const LEAST_SAMPLE: usize = 1000;
/// The best order is sifted for this many operations for each state.
const SIFTING_PER_STATE: u64 = 6;

/// Returns the diagram of `count` states, each of which `state` gives by its number. Those with low numbers should be
/// typical, as the first levels of a breadth-first search are.
pub fn of_listed(
    model: &Model,
    count: usize,
    state: impl Fn(usize) -> State + Sync,
    budget: &Budget,
) -> Result<Reachable, Stop> {
    let meter = Meter::new(budget, Tuning::default(), &|_| Ok(()));
    let rules = Rules::new(model, Some(&meter.tuning), budget)?;
    let mut orders = order::candidates(model, &rules, budget)?;
    orders.extend(order::with_short_spans(model, &rules, budget)?);
    let layouts = orders.into_iter().map(|mut order| {
        order.iter_mut().for_each(|group| group.retain(|&var| var < model.variables.len()));
        Layout::new(&rules.domains[..model.variables.len()], &order)
    });
    let layouts = Vec::from_iter(layouts);
    crate::stack::reserve(layouts[0].arities.len() * STACK_PER_DIGIT, || {
        let sample = count.min(LEAST_SAMPLE.max(count / SAMPLE_SHARE));
        let sampled = layouts.iter().map(|layout| {
            let (forest, states) = diagram(layout, sample, &state, &meter)?;
            Ok((Sifter::new(&forest, &[states]), layout))
        });
        let sampled = sampled.collect::<Result<Vec<_>, Stop>>()?;
        let (mut sifter, layout) = sampled.into_iter().min_by_key(|(sifter, _)| sifter.size()).expect("an order");
        meter.within(count as u64 * SIFTING_PER_STATE, || sifter.sift(|a, b| layout.owner(a) == layout.owner(b)))?;
        let layout = layout.permuted(sifter.order());
        let (forest, states) = diagram(&layout, count, &state, &meter)?;
        Ok(Reachable::new(model, &forest, &layout, &states))
    })
}

/// Returns the first `count` states as a set, in a forest of its own.
fn diagram<'a>(
    layout: &Layout,
    count: usize,
    state: &(impl Fn(usize) -> State + Sync),
    meter: &'a Meter<'a>,
) -> Result<(Forest<'a>, Set), Stop> {
    let digits = layout.arities.len();
    meter.budget.reserve(count * (digits + size_of::<&[u8]>()))?;
    let mut table = vec![0; count * digits];
    let rows = table.par_chunks_mut(digits.max(1)).enumerate();
    rows.for_each(|(number, row)| row.copy_from_slice(&layout.point(&state(number))));
    let mut points = Vec::from_iter((0..count).map(|number| &table[number * digits..][..digits]));
    points.par_sort_unstable();
    let mut forest = Forest::new(layout.arities.clone(), meter);
    let states = forest.of_points(&points)?;
    Ok((forest, states))
}
