//! Random relations on the checker's diagrams, for the tests of the searches for witnesses.

use super::closures::{Direction, with_closures};
use crate::budget::{Budget, Stop};
use crate::verify::diagram::{ALL, Built, Diagrams, Function, NONE, TransitionRelation};
use crate::verify::space::Rule;

/// Some relations, a set of states, and a subset of that.
pub struct RandomGraph {
    pub diagrams: Diagrams,
    pub rules: Vec<Rule>,
    pub within: Function,
    pub start: Function,
}

fn random_set(diagrams: &mut Diagrams, levels: &[usize], rng: &mut fastrand::Rng) -> Built {
    match levels {
        [] => Ok(if rng.u8(..3) == 0 { NONE } else { ALL }),
        [level, rest @ ..] => diagrams
            .node(*level, |diagrams, _| if rng.u8(..4) == 0 { Ok(NONE) } else { random_set(diagrams, rest, rng) }),
    }
}

impl RandomGraph {
    pub fn new(seed: u64) -> Result<Self, Stop> {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut diagrams = Diagrams::new(vec![3, 2, 4, 2, 3], Budget::default());
        let mut rules = Vec::new();
        for number in 0..5 {
            let written: Vec<usize> = (0..5).filter(|_| rng.u8(..4) == 0).collect();
            let is_tested =
                |level: &usize| written.contains(&(level / 2)) || (level.is_multiple_of(2) && rng.u8(..4) == 0);
            let levels: Vec<usize> = (0..10).filter(is_tested).collect();
            let relation = random_set(&mut diagrams, &levels, rng)?;
            rules.push((0, TransitionRelation { relation, written: written.into(), number }));
        }
        let within = random_set(&mut diagrams, &[2, 6], rng)?;
        let start = random_set(&mut diagrams, &[0, 2, 4, 6, 8], rng)?;
        let start = diagrams.add(start, within)?;
        Ok(RandomGraph { diagrams, rules, within, start })
    }
}

#[test]
fn the_engines_closure_is_the_fixpoint_of_the_checkers_pre_images() -> Result<(), Stop> {
    let mut grown = 0;
    for seed in 0..400 {
        let RandomGraph { mut diagrams, rules, within, start } = RandomGraph::new(seed)?;
        let closed = with_closures(&diagrams.arities.clone(), &Budget::default(), |closures| {
            closures.closure(&mut diagrams, &rules, Direction::Backward, start, within)
        })?;
        let mut reached = start;
        let mut before = NONE;
        while std::mem::replace(&mut before, reached) != reached {
            for (_, moves) in &rules {
                reached = diagrams.sources(moves, within, reached, 0).and_then(|more| diagrams.min(reached, more))?;
            }
        }
        assert_eq!(closed, reached, "seed {seed}");
        grown += usize::from(closed != start);
    }
    assert!(grown > 100, "{grown}");
    Ok(())
}
