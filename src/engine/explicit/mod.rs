//! The explicit engine: every reachable state is stored exactly, in the order of a breadth-first search.
//!
//! Safety claims are watched during that search. The moves are found again, and kept, only for a claim about paths.
//! States get the same numbers on any number of threads, and so every trace is the same too.

mod cycles;
mod expand;
mod graph;
mod lanes;
mod packing;
mod search;
mod space;
mod table;
mod tour;
mod watch;

use self::expand::{Compiled, Pool};
use self::search::Search;
use self::space::Explored;
use self::watch::Watches;
use super::temporal::Temporal;
use super::{BadStart, Findings};
use crate::budget::{Budget, Stop};
use crate::model::{Answer, Claim, Goal, Model, Role};

/// A state's place in the order of the search.
type StateId = u32;

/// Runs on the current rayon thread pool.
pub fn decide(model: &Model, claims: &[&Claim], budget: &Budget) -> Result<Findings, BadStart> {
    let mut watches = Watches::new(model, claims);
    let compiled = Compiled::new(model, budget);
    let pool = Pool::new(&compiled);
    let mut search = match Search::start(&pool) {
        Ok(started) => started?,
        Err(stop) => return Ok(Findings { states: None, answers: claims.iter().map(|_| Err(stop.clone())).collect() }),
    };
    let ended = search.run(&mut watches);
    let is_complete = ended.is_ok() && !watches.has_fault();
    let states = is_complete.then(|| search.count().into());
    let (mut space, mut temporal) = (Explored::new(&search), Temporal::new(model));
    let mut answers = Vec::new();
    for (position, claim) in claims.iter().enumerate() {
        let seeks_witness = matches!(claim.goal, Goal::Reachable(_));
        let answer = match (watches.sighting(position), &ended) {
            (Some(sighting), _) => Ok(Answer::shown(seeks_witness, search.trace_of(sighting))),
            (None, _) if watches.has_fault() => Err(Stop::Beyond("the search ended at a fault")),
            (None, Err(stop)) => Err(stop.clone()),
            (None, Ok(())) if watches.covers(position) => Ok(Answer::bare(!seeks_witness)),
            (None, Ok(())) => temporal.decide(&mut space, claim),
        };
        let ends_run = claim.role == Role::Premise && answer.as_ref().is_ok_and(|answer| !answer.holds);
        answers.push(answer);
        if ends_run {
            break;
        }
    }
    Ok(Findings { states, answers })
}
