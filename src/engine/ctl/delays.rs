//! Computes the least and the greatest number of steps between two sets of states (Campos, Clarke, Marrero, Minea,
//! Hiraishi, 1994).
//!
//! Paths pass only through states that start a fair path. As in NuSMV, a path that is itself unfair still counts.

use super::{Checker, Labels};
use crate::budget::Stop;
use crate::engine::space::Space;
use crate::model::{Constraint, Delay, Extreme, Formula, Model};

const NO_START: Stop = Stop::Undecidable("its first formula is true in no reachable state that starts a fair path");
const NO_END: Stop = Stop::Undecidable("its second formula is true in no reachable state that starts a fair path");

/// Computes the delay from a state of `fair` in which `from` is true to one in which `to` is.
pub fn compute<S: Space>(
    space: &mut S,
    model: &Model,
    fairness: &[Constraint],
    fair: S::Set,
    extreme: Extreme,
    [from, to]: [&Formula; 2],
) -> Result<Delay, Stop> {
    let labels = &mut Labels::default();
    let mut checker = Checker::new(space, model, fairness, fair.clone(), labels)?;
    let starts = checker.where_it_is(from, true, &fair)?;
    let ends = checker.where_it_is(to, true, &fair)?;
    let others = space.minus(&fair, &ends)?;
    match extreme {
        _ if space.is_empty(&starts) => Err(NO_START),
        Extreme::Least => least(space, &starts, ends, others),
        Extreme::Greatest if space.is_empty(&ends) => Err(NO_END),
        Extreme::Greatest => greatest(space, &starts, others),
    }
}

/// Searches breadth first and backwards from `frontier` among the `unreached` states, until it comes to a start.
fn least<S: Space>(space: &mut S, starts: &S::Set, mut frontier: S::Set, mut unreached: S::Set) -> Result<Delay, Stop> {
    let mut steps = 0;
    while !space.meets(&frontier, starts)? {
        if space.is_empty(&frontier) {
            return Ok(Delay::Infinite);
        }
        let candidates = space.around_predecessors(&frontier, &unreached)?;
        frontier = space.pre_image(&frontier, &candidates)?;
        unreached = space.minus(&unreached, &frontier)?;
        steps += 1;
    }
    Ok(Delay::Steps(steps))
}

/// Shrinks `lingering` to the states that can stay in it for one more step each time, until it holds no start.
fn greatest<S: Space>(space: &mut S, starts: &S::Set, mut lingering: S::Set) -> Result<Delay, Stop> {
    let mut steps = 0;
    let mut candidates = lingering.clone();
    while space.meets(&lingering, starts)? {
        let staying = space.pre_image(&lingering, &candidates)?;
        let leaving = space.minus(&candidates, &staying)?;
        if space.is_empty(&leaving) {
            return Ok(Delay::Infinite);
        }
        lingering = space.minus(&lingering, &leaving)?;
        candidates = space.around_predecessors(&leaving, &lingering)?;
        steps += 1;
    }
    Ok(Delay::Steps(steps))
}
