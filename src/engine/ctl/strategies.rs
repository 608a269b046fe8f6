//! Labels the operators of alternating-time temporal logic (ATL) by solving games between a coalition and the other
//! agents (Alur, Henzinger, Kupferman, 2002).
//!
//! Under fairness only the fair outcomes of a strategy count, so the others have to win on a fair path (Busard, Pecheur,
//! Qu, Raimondi, 2013). A move to a state that starts no fair path is of no use to them.

use std::sync::Arc;

use super::Checker;
use crate::budget::Stop;
use crate::engine::space::Space;
use crate::model::{AgentId, Constraint, ExprId, Formula, Ltl};

/// One side of the game of a coalition.
#[derive(Clone, Copy)]
enum Player<'c> {
    /// The coalition, which picks its actions first.
    Coalition(&'c [AgentId]),
    /// The agents outside it. They pick next, and also resolve whatever the actions leave open.
    Opponents(&'c [AgentId]),
}

impl<S: Space> Checker<'_, S> {
    /// Returns the states in which the coalition can enforce the operator. The result is accurate only within `care_set`.
    pub(super) fn where_enforceable(
        &mut self,
        coalition: &[AgentId],
        operator: Ltl,
        operands: &[Arc<Formula>],
        care_set: &S::Set,
    ) -> Result<S::Set, Stop> {
        let visible = self.visible.clone();
        let opponents = Player::Opponents(coalition);
        let wanted = self.where_it_is(&operands[operands.len() - 1], true, &visible)?;
        let unwanted = self.space.minus(&visible, &wanted)?;
        let lost = match operator {
            Ltl::Next => {
                let fair = self.where_a_fair_path_is_forced(coalition)?;
                let unwanted = self.space.and(&unwanted, &fair)?;
                self.forcing(opponents, &unwanted, care_set)?
            }
            Ltl::Always => self.attractor(opponents, &visible, &unwanted)?,
            Ltl::Eventually | Ltl::Until => {
                let through = if operator == Ltl::Until {
                    self.where_it_is(&operands[0], true, &visible)?
                } else {
                    visible.clone()
                };
                // Without fairness the game is solved from the coalition's side, which gives the states that it wins.
                if self.fairness.is_empty() {
                    // As in MCMAS, actions with no move do not enforce a goal that is true nowhere.
                    if self.space.is_empty(&wanted) {
                        return Ok(wanted);
                    }
                    return self.attractor(Player::Coalition(coalition), &through, &wanted);
                }
                let mut broken = self.space.minus(&unwanted, &through)?;
                if !self.space.is_empty(&broken) {
                    let fair = self.where_a_fair_path_is_forced(coalition)?;
                    broken = self.space.and(&broken, &fair)?;
                }
                self.staying_fairly(coalition, &unwanted, &broken)?
            }
        };
        self.space.minus(&visible, &lost)
    }

    /// Returns the states of `among` from which the player can make sure that the next state is in `target`. The
    /// opponents win where an agent cannot act, and the coalition wins by actions that have no move.
    fn forcing(&mut self, player: Player, target: &S::Set, among: &S::Set) -> Result<S::Set, Stop> {
        match player {
            Player::Coalition(coalition) => {
                let elsewhere = self.space.minus(&self.visible, target)?;
                self.space.avoiding(coalition, &elsewhere, among)
            }
            Player::Opponents(coalition) => {
                let avoidable = self.space.avoiding(coalition, target, among)?;
                self.space.minus(among, &avoidable)
            }
        }
    }

    /// Returns the states from which the player can force a path that stays in `through` until it comes to `goal`.
    fn attractor(&mut self, player: Player, through: &S::Set, goal: &S::Set) -> Result<S::Set, Stop> {
        let mut won = goal.clone();
        let mut open = self.space.minus(through, goal)?;
        let mut candidates = open.clone();
        while !self.space.is_empty(&candidates) {
            let gained = self.forcing(player, &won, &candidates)?;
            if self.space.is_empty(&gained) {
                break;
            }
            won = self.space.or(&won, &gained)?;
            open = self.space.minus(&open, &gained)?;
            candidates = self.space.around_predecessors(&gained, &open)?;
        }
        Ok(won)
    }

    /// Returns the states from which the opponents can force a fair path, whatever it passes through.
    fn where_a_fair_path_is_forced(&mut self, coalition: &[AgentId]) -> Result<S::Set, Stop> {
        self.staying_fairly(coalition, &self.visible.clone(), &self.nothing.clone())
    }

    /// Returns the states from which the opponents can force a path that stays in `through`, either until it comes to
    /// `goal` or forever and fairly. This is a generalised Büchi game. With no fairness constraint it returns `through`.
    fn staying_fairly(&mut self, coalition: &[AgentId], through: &S::Set, goal: &S::Set) -> Result<S::Set, Stop> {
        let opponents = Player::Opponents(coalition);
        let mut won = through.clone();
        loop {
            let before = won.clone();
            for constraint in self.fairness {
                let condition = match constraint {
                    Constraint::Often(condition) => *condition,
                    Constraint::Taken(steps) if steps.is_full() => ExprId::TRUE,
                    _ => return Err(Stop::Undecidable("strategies are decided only under fairness on states")),
                };
                let fair = self.space.satisfying(condition, &won)?;
                let fair = self.space.or(&fair, goal)?;
                let approaching = self.attractor(opponents, &won, &fair)?;
                let going_on = self.forcing(opponents, &approaching, &won)?;
                won = self.space.or(&going_on, goal)?;
            }
            if self.space.is_subset(&before, &won)? {
                return Ok(won);
            }
        }
    }
}
