//! Translates fairness constraints and acceptance conditions to one symbolic form, the fairness obligation.

use super::diagram::{Events, Relation, Set, ValueGraphs};
use super::product::{Direction, Moves, Product, Region};
use crate::budget::Stop;
use crate::model::{Constraint, StepId, StepSet};

/// Something that a fair cycle has to include: a visit to some states, or one of some moves.
#[derive(Clone)]
pub struct FairnessObligation {
    /// The trigger of a strong fairness (Streett) condition: only a cycle through one of these states has the
    /// obligation. With `None`, every cycle has it.
    pub triggered_in: Option<Set>,
    /// A visit to any of these states meets the obligation.
    pub met_in: Region,
    /// Any of these moves meets it too.
    pub met_by: Vec<MoveSet>,
}

impl FairnessObligation {
    /// Returns whether only a visit can meet the obligation.
    pub fn has_no_move(&self) -> bool {
        self.met_by.iter().all(|move_set| move_set.moves.all(Direction::Forward) == Events::NONE)
    }
}

/// The moves of some steps that lead from a state of `from` to a state of `to`.
#[derive(Clone)]
pub struct MoveSet {
    /// The steps, sorted for binary search.
    pub steps: Vec<StepId>,
    pub moves: Moves,
    pub from: Set,
    pub to: Set,
}

impl Product<'_, '_> {
    /// Returns the Büchi obligation to visit `met_in` infinitely often.
    pub fn visit(&self, met_in: Region) -> FairnessObligation {
        FairnessObligation { triggered_in: None, met_in, met_by: Vec::new() }
    }

    /// Translates fairness constraints, for cycles of the steps in `using`.
    pub fn obligations(&mut self, fairness: &[Constraint], using: &StepSet) -> Result<Vec<FairnessObligation>, Stop> {
        fairness.iter().map(|constraint| self.obligation(constraint, using)).collect()
    }

    /// Returns all the moves of these steps.
    fn move_set(&mut self, steps: impl Iterator<Item = StepId>) -> Result<MoveSet, Stop> {
        let steps: Vec<StepId> = steps.collect();
        let relations: Vec<Relation> = steps.iter().flat_map(|&step| self.system.relations_of(step)).collect();
        let anywhere = self.forest().constant(true);
        Ok(MoveSet { steps, moves: Moves::new(self.forest(), &relations)?, from: anywhere.clone(), to: anywhere })
    }

    /// Returns the obligations without the moves that pruning has ruled out.
    pub fn pruned(
        &mut self,
        obligations: &[FairnessObligation],
        allowed: &ValueGraphs,
    ) -> Result<Vec<FairnessObligation>, Stop> {
        let mut pruned = obligations.to_vec();
        // An obligation with several sets of moves has all steps in each, which would be pruned again for every one.
        for obligation in &mut pruned {
            let [move_set] = &mut obligation.met_by[..] else { continue };
            let relations = Vec::from_iter(move_set.steps.iter().flat_map(|&step| self.system.relations_of(step)));
            let kept = self.forest().prune_alike(&relations, allowed)?;
            if kept != relations {
                move_set.moves = Moves::new(self.forest(), &kept)?;
            }
        }
        Ok(pruned)
    }

    /// Translates one constraint. Weak fairness is met where the step is disabled or taken, and strong fairness is
    /// triggered where it is enabled.
    fn obligation(&mut self, constraint: &Constraint, using: &StepSet) -> Result<FairnessObligation, Stop> {
        let mut obligation = self.visit(self.constant(false));
        match constraint {
            &Constraint::Weak(step) | &Constraint::Strong(step) => {
                let relations = self.system.relations_of(step).collect();
                let anywhere = self.forest().constant(true);
                let enabled = self.system.sources(relations, &anywhere)?;
                if matches!(constraint, Constraint::Weak(_)) {
                    let disabled = self.forest().not(&enabled)?;
                    obligation.met_in = self.spread(&disabled);
                } else {
                    obligation.triggered_in = Some(enabled);
                }
                obligation.met_by.push(self.move_set(using[step].then_some(step).into_iter())?);
            }
            Constraint::Often(condition) | Constraint::Response([_, condition]) => {
                if let Constraint::Response([trigger, _]) = *constraint {
                    obligation.triggered_in = Some(self.system.encoder.truth(trigger)?);
                }
                let condition = self.system.encoder.truth(*condition)?;
                obligation.met_in = self.spread(&condition);
            }
            Constraint::Taken(steps) => obligation.met_by.push(self.move_set(steps.intersection(using))?),
            Constraint::TakenOr(steps, excuse) => {
                let excused = self.system.encoder.truth(*excuse)?;
                obligation.met_in = self.spread(&excused);
                obligation.met_by.push(self.move_set(steps.intersection(using))?);
            }
            Constraint::TakenIf(steps, trigger) => {
                obligation.triggered_in = Some(self.system.encoder.truth(*trigger)?);
                obligation.met_by.push(self.move_set(steps.intersection(using))?);
            }
            // On a loop, a bit that changes at all also goes from 1 to 0.
            Constraint::Changes(values) => {
                let any = self.move_set(using.ones())?;
                for &value in values {
                    for from in self.system.encoder.bits(value)? {
                        obligation.met_by.push(MoveSet {
                            steps: any.steps.clone(),
                            to: self.forest().not(&from)?,
                            from,
                            ..any
                        });
                    }
                }
            }
        }
        Ok(obligation)
    }

    /// Returns the targets of the given moves inside `within`, or for the backward direction their sources.
    pub fn ends(&mut self, direction: Direction, move_set: &MoveSet, within: &Region) -> Result<Region, Stop> {
        let from = self.and(within, &self.spread(&move_set.from))?;
        let to = self.and(within, &self.spread(&move_set.to))?;
        match direction {
            Direction::Forward => self.image(direction, &from, move_set.moves, &to),
            Direction::Backward => self.image(direction, &to, move_set.moves, &from),
        }
    }
}
