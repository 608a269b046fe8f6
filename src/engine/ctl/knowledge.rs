//! Labels the operators of knowledge (Raimondi, Lomuscio, 2007), and finds the states that an observer confuses.

use std::sync::Arc;

use super::Checker;
use super::explanation::{Labelling, explained};
use crate::budget::Stop;
use crate::engine::space::Space;
use crate::model::{AgentId, Alternative, Argument, Formula};

impl<S: Space> Checker<'_, S> {
    /// Returns the states in which the operand is not known.
    pub(super) fn where_in_doubt(
        &mut self,
        observers: &[Vec<AgentId>],
        is_common: bool,
        operand: &Formula,
    ) -> Result<S::Set, Stop> {
        let mut doubted = self.where_it_is(operand, false, &self.visible.clone())?;
        if !is_common {
            return self.confused_with(&doubted, observers);
        }
        // Each observer goes on from what the one before has found, which takes fewer rounds than all at once.
        // It ends when no observer has anything to add. One that has just added states is done with those too.
        let mut observers_done = 0;
        for observer in observers.iter().cycle() {
            let wider = self.confused_with(&doubted, std::slice::from_ref(observer))?;
            observers_done = if self.space.is_subset(&wider, &doubted)? { observers_done + 1 } else { 1 };
            doubted = wider;
            if observers_done == observers.len() {
                break;
            }
        }
        Ok(doubted)
    }

    /// Returns the visible states that some observer cannot tell from one of `states`.
    fn confused_with(&mut self, states: &S::Set, observers: &[Vec<AgentId>]) -> Result<S::Set, Stop> {
        let mut confused = self.nothing.clone();
        for observer in observers {
            let alike = self.space.indistinguishable(states, &self.model.view_of(observer))?;
            confused = self.space.or(&confused, &alike)?;
        }
        self.space.and(&confused, &self.visible)
    }

    /// Narrows the position to one state, and gives the argument a shortest chain of alternatives from there to a state
    /// in which the operand is false.
    pub(super) fn explain_doubt(
        &mut self,
        argument: &mut Argument,
        observers: &[Vec<AgentId>],
        is_common: bool,
        operand: &Arc<Formula>,
    ) -> Result<(), Stop> {
        let here = self.space.singleton(&self.state())?;
        // Each layer holds the states whose chains are at most one link longer than those of the layer before.
        let mut layers = vec![self.space.and(&self.labelled(operand, false), &self.visible)?];
        if is_common {
            loop {
                let wider = self.confused_with(&layers[layers.len() - 1], observers)?;
                if self.space.meets(&wider, &here)? {
                    break;
                }
                layers.push(wider);
            }
        }
        self.position = here.clone();
        while let Some(layer) = layers.pop() {
            argument.alternatives.push(self.alternative_in(&layer, observers)?);
        }
        if let Some(last) = argument.alternatives.last_mut() {
            let (reason, trace) = explained(self, operand, false, Some(last.trace.clone()))?;
            last.trace = trace;
            argument.because.push(reason);
        }
        self.position = here;
        Ok(())
    }

    /// Moves to a state of `wanted` that an observer cannot tell from the position. One has to exist. It is the position
    /// itself if that will do, and otherwise as close to an initial state as can be.
    fn alternative_in(&mut self, wanted: &S::Set, observers: &[Vec<AgentId>]) -> Result<Alternative, Stop> {
        let is_here = self.space.meets(&self.position, wanted)?;
        for observer in observers {
            let alike = self.space.indistinguishable(&self.position, &self.model.view_of(observer))?;
            let candidates = self.space.and(if is_here { &self.position } else { &alike }, wanted)?;
            if !self.space.is_empty(&candidates) {
                let trace = self.space.path(&self.space.initial(), &self.space.everything(), &candidates)?;
                self.position = self.space.singleton(trace.last())?;
                return Ok(Alternative { observer: observer.clone(), at: trace.steps.len(), trace });
            }
        }
        unreachable!("the labels promise an alternative")
    }
}
