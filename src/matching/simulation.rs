//! The greatest simulation (Def. 4.3).

use super::pairing::Pairing;
use super::relation::{Answering, Refinement, Relation};
use crate::budget::{Budget, Stop};

/// The offered protocol is deterministic, so a move has at most one answer, and a pair falls when that answer does.
pub fn simulation(pairing: &Pairing, budget: &Budget) -> Result<Relation, Stop> {
    let Pairing { moves, steps, .. } = pairing;
    let mut refinement = Refinement::new(pairing, Answering::Namesake, budget)?;
    for (number, wanted) in moves.all().iter().enumerate() {
        budget.poll()?;
        let allowed = pairing.allowed(number);
        for state in pairing.compatible[wanted.from].ones() {
            if !pairing.namesake_step(number, state).is_some_and(|step| allowed[step]) {
                refinement.remove(wanted.from, state, number);
            }
        }
    }
    while let Some((want, have)) = refinement.next_fallen()? {
        let entering = steps.entering(have);
        for &wanted in moves.entering(want) {
            let Some(namesake) = pairing.namesakes[moves[wanted].operation] else { continue };
            let first = entering.partition_point(|&step| steps[step].operation < namesake);
            for &step in entering[first..].iter().take_while(|&&step| steps[step].operation == namesake) {
                refinement.remove(moves[wanted].from, steps[step].from, wanted);
            }
        }
    }
    Ok(refinement.finish())
}
