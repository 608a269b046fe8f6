//! The controllable pre-image of a coalition, on diagrams.
//!
//! Each agent's action is an extra variable that all rules share. A coalition's relations quantify every other extra
//! variable away, and only test these, so an ordinary pre-image says which actions can lead into a set from which state.

use super::diagram::{Digit, Events, Set};
use super::rules::{Condition, Rule, Rules};
use super::system::System;
use crate::budget::Stop;
use crate::model::{AgentId, Domain, Model, Substitution, VarId};

/// What a coalition can do.
#[derive(Clone)]
pub struct Game {
    /// The inverse of the transition relation, which keeps the coalition's actions as they are.
    backward: Events,
    /// The states in which every agent can act, each with the actions that are enabled for the coalition.
    enabled: Set,
}

impl Rules {
    /// Adds the variables for the agents' actions.
    pub(super) fn declare_choices(&mut self, model: &Model) {
        for (agent, actions) in
            model.agents.iter().enumerate().filter_map(|(id, agent)| Some((id, agent.actions.as_ref()?)))
        {
            let var = self.domains.len();
            self.domains.push(Domain { low: 0, high: actions.enabled.len() as i64 - 1 });
            let exprs = &mut self.exprs;
            let action = exprs.var(var, self.domains[var]);
            let is_taken = |(&is_enabled, number)| {
                let is_picked = exprs.eq_constant(action, number);
                exprs.and([is_picked, is_enabled])
            };
            let cases = Vec::from_iter(actions.enabled.iter().zip(0..).map(is_taken));
            self.choices.insert(agent, (var, exprs.or(cases)));
        }
    }

    /// Ties those variables to the actions that a rule of this step takes.
    pub(super) fn record_choices(&mut self, model: &Model, step: usize, rule: &mut Rule) {
        let inputs = rule.inputs.clone();
        let mut substitution = Substitution::new(&inputs);
        for (id, agent) in model.agents.iter().enumerate() {
            let (Some(actions), Some(&(var, _))) = (&agent.actions, self.choices.get(&id)) else { continue };
            let taken = substitution.apply(&mut self.exprs, actions.taken[step]);
            let action = self.exprs.var(var, self.domains[var]);
            rule.locals.push(var);
            rule.conditions.push(Condition::Require(self.exprs.eq(action, taken)));
        }
    }
}

impl System<'_> {
    /// Implements [`crate::engine::space::Space::avoiding`].
    pub fn controllably_avoiding(&mut self, coalition: &[AgentId], set: &Set, among: &Set) -> Result<Set, Stop> {
        if !self.games.contains_key(coalition) {
            let game = self.game(coalition)?;
            self.games.insert(coalition.to_vec(), game);
        }
        let Game { backward, enabled } = self.games[coalition].clone();
        let options = self.forest().and(&enabled, among)?;
        let risky = self.forest().image(set, backward, &options)?;
        let safe = self.forest().minus(&options, &risky)?;
        let layout = &self.encoder.layout;
        self.encoder.forest.exists(&safe, &|digit: Digit, _| layout.owner(digit) >= self.model.variables.len())
    }

    fn game(&mut self, coalition: &[AgentId]) -> Result<Game, Stop> {
        let choices = Vec::from_iter(coalition.iter().filter_map(|agent| self.rules.choices.get(agent).copied()));
        let variables: Vec<VarId> = choices.iter().map(|&(var, _)| var).collect();
        let conditions =
            self.model.agents.iter().map(|agent| agent.can_act).chain(choices.iter().map(|choice| choice.1));
        let conditions = conditions.map(|condition| self.encoder.truth(condition)).collect::<Result<_, _>>()?;
        let enabled = self.forest().all(conditions)?;
        let mut reversed = Vec::new();
        for position in 0..self.rules.steps.len() {
            let relation = self.relation_keeping(position, &variables)?;
            reversed.push(self.forest().reversed(relation)?);
        }
        Ok(Game { backward: self.forest().events(reversed)?, enabled })
    }
}
