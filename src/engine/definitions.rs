//! Finds the guards of a command that only say which values an input may take.
//!
//! SMV's `next(x) := {a, b}` becomes a choice and a guard. Such a guard can never block the command, since some value
//! of its input always passes. So it matters only to what reads that input, while any other guard matters to all.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::leaves::leaves;
use super::meter::Meter;
use super::sat::{self, Probe};
use crate::budget::Stop;
use crate::model::{Clause, Command, ExprId, Frame, Model, Node, State};

/// What a clause of a command does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It may block the command, be a fault, or take a choice away.
    Essential,
    /// It is always passed.
    Redundant,
    /// It is one of the guards that define this input.
    Defines(usize),
}

/// The guards of one command, by the inputs that they define.
pub struct Definitions<'a> {
    pub command: &'a Command,
    /// The purpose of each clause.
    pub purposes: Vec<Purpose>,
    /// The guards that define each input.
    pub guards: Vec<Vec<ExprId>>,
    /// The inputs that are defined. The guards of one read no input before it in this list, and the other guards read
    /// none in it.
    eliminated: Vec<usize>,
}

/// Returns the definitions of the initial command, and then those of each step. One unit of the meter's takes as long
/// as `rate` moves of the explicit search.
pub fn of_model<'a, T>(model: &'a Model, meter: &Meter<T>, rate: f64) -> Result<Vec<Definitions<'a>>, Stop> {
    let relay = meter.relay(sat::EXCHANGE_RATE / rate);
    let meter = sat::Meter::new(meter.budget, Default::default(), &relay);
    let mut probe = Probe::new(model, &meter);
    // Steps that are alike share most of their guards.
    let mut redundant = HashMap::new();
    let commands = [&model.initial].into_iter().chain(model.steps.iter().map(|step| &step.command));
    let definitions = |command: &'a Command| {
        let mut purposes = Vec::new();
        for clause in &command.clauses {
            let is_redundant = match *clause {
                Clause::Require(guard) => match redundant.get(&guard) {
                    Some(&known) => known,
                    None => *redundant.entry(guard).or_insert(probe.is_total(&[guard], None)?),
                },
                Clause::Choose(ref choice) => choice.active == ExprId::TRUE,
                Clause::Forbid(_) => false,
            };
            purposes.push(if is_redundant { Purpose::Redundant } else { Purpose::Essential });
        }
        let guards = vec![Vec::new(); command.choices().count()];
        let mut definitions = Definitions { command, purposes, guards, eliminated: Vec::new() };
        definitions.eliminate(model, &mut probe)?;
        Ok(definitions)
    };
    commands.map(definitions).collect()
}

impl Definitions<'_> {
    /// Takes away one input after another, each with all the guards that still read it, while those cannot block.
    fn eliminate(&mut self, model: &Model, probe: &mut Probe) -> Result<(), Stop> {
        let choices = Vec::from_iter(self.command.choices());
        let mut readers = vec![Vec::new(); choices.len()];
        let mut inputs_read = HashMap::<usize, Vec<usize>>::new();
        for (position, clause) in self.command.clauses.iter().enumerate() {
            let (&Clause::Require(guard), Purpose::Essential) = (clause, self.purposes[position]) else { continue };
            for leaf in leaves(&model.exprs, [guard]) {
                if let Node::Input(input, _) = *leaf {
                    readers[input].push((position, guard));
                    inputs_read.entry(position).or_default().push(input);
                }
            }
        }
        // Later choices tend to depend on earlier ones, so they are tried first.
        let mut due = VecDeque::from_iter((0..choices.len()).rev());
        let mut is_left = Vec::from_iter(choices.iter().map(|choice| choice.active == ExprId::TRUE));
        while let Some(input) = due.pop_front() {
            readers[input].retain(|&(position, _)| self.purposes[position] == Purpose::Essential);
            let guards = Vec::from_iter(readers[input].iter().map(|&(_, guard)| guard));
            if is_left[input] && (guards.is_empty() || probe.is_total(&guards, Some((input, choices[input].domain)))?) {
                is_left[input] = false;
                self.guards[input] = guards;
                self.eliminated.push(input);
                for &(position, _) in &readers[input] {
                    self.purposes[position] = Purpose::Defines(input);
                    let others = inputs_read[&position].iter().filter(|other| is_left[**other] && !due.contains(other));
                    due.extend(Vec::from_iter(others));
                }
            }
        }
        Ok(())
    }

    /// Returns the inputs that no guards define. Their values always matter.
    pub fn undefined(&self) -> impl Iterator<Item = usize> {
        (0..self.guards.len()).filter(|input| !self.eliminated.contains(input))
    }

    /// Runs the command in a state, after giving each input that `is_chosen` is false of a value that its guards allow.
    /// The chosen ones have to pass the essential guards and their own, whatever the others are.
    pub fn successor(
        &self,
        model: &Model,
        state: &State,
        mut inputs: Vec<i64>,
        is_chosen: impl Fn(usize) -> bool,
    ) -> State {
        let choices = Vec::from_iter(self.command.choices());
        for &input in self.eliminated.iter().rev().filter(|&&input| !is_chosen(input)) {
            for value in choices[input].domain.values() {
                inputs[input] = value;
                let mut frame = Frame::new(&model.exprs, state).with_inputs(&inputs);
                if self.guards[input].iter().all(|&guard| frame.holds(guard)) {
                    break;
                }
            }
        }
        let mut frame = Frame::new(&model.exprs, state).with_inputs(&inputs);
        let mut next = state.clone();
        self.command.updates.iter().for_each(|&(var, value)| next[var] = frame.value(value));
        next
    }
}
