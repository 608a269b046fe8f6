//! A model's steps as relations, and its reachable states, in one order of the variables.

use num_bigint::BigUint;

use super::diagram::{Digit, Forest, Moment, Point, Relation, Set};
use super::encoder::Encoder;
use super::layout::Layout;
use super::meter::Meter;
use super::order::Order;
use super::rules::{Condition, Rule, Rules};
use crate::budget::Stop;
use crate::engine::BadStart;
use crate::model::{Clause, ExprId, Frame, Model, State, StepId, StepKind, StepSet};

pub struct System<'a> {
    pub model: &'a Model,
    rules: &'a Rules,
    pub encoder: Encoder<'a>,
    pub initial: Set,
    pub reachable: Set,
    /// Every rule that can move, with its step, in the order of the steps.
    pub moves: Vec<(StepId, Relation)>,
    /// Where a rule is a fault, as a move that changes nothing.
    pub faults: Vec<(StepId, Relation)>,
    /// How many of the rules have been made relations.
    encoded: usize,
}

/// What a rule does, with its inputs still in the diagrams.
struct Encoded {
    allowed: Set,
    /// With the position of each condition that can be a fault.
    faults: Vec<(usize, Set)>,
}

impl<'a> System<'a> {
    pub fn new(model: &'a Model, rules: &'a Rules, order: &Order, meter: &'a Meter<'a>) -> Self {
        let encoder = Encoder::new(&rules.exprs, Layout::new(&rules.domains, order), meter);
        let none = encoder.forest.constant(false);
        let (moves, faults) = (Vec::new(), Vec::new());
        System { model, rules, encoder, initial: none.clone(), reachable: none, moves, faults, encoded: 0 }
    }

    pub fn forest(&mut self) -> &mut Forest<'a> {
        &mut self.encoder.forest
    }

    pub fn meter(&self) -> &'a Meter<'a> {
        self.encoder.forest.meter
    }

    /// Finds the reachable states. After a pause it can be called again, and keeps most of its work.
    pub fn explore(&mut self) -> Result<Result<(), BadStart>, Stop> {
        if self.initial.is_empty()
            && let Err(bad) = self.start()?
        {
            return Ok(Err(bad));
        }
        while let Some((step, rule)) = self.rules.steps.get(self.encoded) {
            self.add(*step, rule)?;
            self.encoded += 1;
        }
        self.encoder.forget();
        // Where a step may idle is costly to say of all states, and matters here only if idling changes something.
        let (model, anywhere) = (self.model, self.forest().constant(true));
        if model.steps.iter().any(|step| step.kind == StepKind::Idle && !step.command.updates.is_empty()) {
            self.confine_idling(&anywhere)?;
        }
        let relations = self.relations(&model.all_steps());
        let forest = &mut self.encoder.forest;
        let changing =
            relations.into_iter().map(|relation| forest.changing(relation)).collect::<Result<Vec<_>, _>>()?;
        let events = forest.events(changing)?;
        self.reachable = forest.closure(&self.initial, events, &anywhere)?;
        self.confine_idling(&self.reachable.clone()).map(Ok)
    }

    fn start(&mut self) -> Result<Result<(), BadStart>, Stop> {
        let rule = &self.rules.initial;
        let Encoded { allowed, faults } = self.encode(rule)?;
        if let Some((position, fault)) = faults.first() {
            let (layout, points) = (&self.encoder.layout, self.encoder.forest.least(fault));
            let [now, next]: [State; 2] =
                points.map(|point| (0..layout.domains.len()).map(|var| layout.value(var, &point)).collect());
            let mut frame = Frame::new(&self.rules.exprs, &now).with_next(&next);
            let Clause::Forbid(condition) = self.model.initial.clauses[*position] else {
                unreachable!("a rule has a condition for each clause")
            };
            return Ok(Err(BadStart::Fault {
                inputs: rule.inputs.iter().map(|&id| frame.value(id)).collect(),
                condition,
            }));
        }
        let relation = self.relation(rule, &allowed)?;
        let (forest, layout) = (&mut self.encoder.forest, &self.encoder.layout);
        let own = (0..forest.digits()).filter(|&digit| layout.owners[digit] < self.model.variables.len());
        let (origin, events) = (forest.cube(own.map(|digit| (digit, 0)))?, forest.events([relation])?);
        self.initial = forest.image(&origin, events, &forest.constant(true))?;
        Ok(if self.initial.is_empty() { Err(BadStart::NoState) } else { Ok(()) })
    }

    fn encode(&mut self, rule: &Rule) -> Result<Encoded, Stop> {
        let (encoder, mut faults) = (&mut self.encoder, Vec::new());
        let next = rule.updates.iter().map(|&(var, _)| (var, Moment::Next));
        let chosen = rule.locals.iter().map(|&var| (var, Moment::Now)).chain(next);
        let mut met = chosen.map(|(var, moment)| encoder.is_valid(var, moment)).collect::<Result<Vec<_>, _>>()?;
        for (position, condition) in rule.conditions.iter().enumerate() {
            match *condition {
                Condition::Require(condition) => met.push(encoder.truth(condition)?),
                Condition::Forbid(condition) => {
                    let (so_far, forbidden) = (encoder.forest.all(met)?, encoder.truth(condition)?);
                    faults.push((position, encoder.forest.and(&so_far, &forbidden)?));
                    met = vec![encoder.forest.minus(&so_far, &forbidden)?];
                }
            }
        }
        faults.retain(|(_, fault)| !fault.is_empty());
        for &effect in &rule.effects {
            met.push(encoder.truth(effect)?);
        }
        Ok(Encoded { allowed: encoder.forest.all(met)?, faults })
    }

    /// The set, whatever the rule's inputs are.
    fn without_inputs(&mut self, set: &Set, also_next: bool) -> Result<Set, Stop> {
        let (owners, variables) = (&self.encoder.layout.owners, self.model.variables.len());
        let is_input = |digit: Digit, moment| owners[digit] >= variables || (also_next && moment == Moment::Next);
        self.encoder.forest.forget(set, &is_input)
    }

    fn relation(&mut self, rule: &Rule, allowed: &Set) -> Result<Relation, Stop> {
        let allowed = if rule.locals.is_empty() { allowed.clone() } else { self.without_inputs(allowed, false)? };
        let written = rule.updates.iter().flat_map(|&(var, _)| &self.encoder.layout.digits[var]);
        let any = self.encoder.forest.havoc(written.map(|&(digit, _)| digit).collect());
        self.forest().restrict(any, &allowed)
    }

    fn add(&mut self, step: StepId, rule: &Rule) -> Result<(), Stop> {
        let Encoded { allowed, faults } = self.encode(rule)?;
        let faulty = self.forest().any(faults.into_iter().map(|(_, fault)| fault).collect())?;
        let faulty = self.without_inputs(&faulty, true)?;
        let (fault, relation) = (self.forest().restrict(Relation::IDENTITY, &faulty)?, self.relation(rule, &allowed)?);
        self.faults.extend((fault != Relation::EMPTY).then_some((step, fault)));
        self.moves.extend((relation != Relation::EMPTY).then_some((step, relation)));
        Ok(())
    }

    /// Keeps idle steps to where no urgent step is enabled, as far as these states go.
    fn confine_idling(&mut self, states: &Set) -> Result<(), Stop> {
        let model = self.model;
        let urgent = self.relations(&model.steps_where(|_, step| step.kind == StepKind::Urgent));
        let busy = self.sources(urgent, states)?;
        if busy.is_empty() {
            return Ok(());
        }
        let forest = &mut self.encoder.forest;
        let calm = forest.minus(states, &busy)?;
        for (step, relation) in self.moves.iter_mut().chain(&mut self.faults) {
            if model.steps[*step].kind == StepKind::Idle {
                *relation = forest.restrict(*relation, &calm)?;
            }
        }
        Ok(())
    }

    pub fn relations(&self, steps: &StepSet) -> Vec<Relation> {
        steps.ones().flat_map(|step| self.relations_of(step)).collect()
    }

    pub fn relations_of(&self, step: StepId) -> impl Iterator<Item = Relation> {
        let from = &self.moves[self.moves.partition_point(|&(other, _)| other < step)..];
        from.iter().take_while(move |&&(other, _)| other == step).map(|&(_, relation)| relation)
    }

    /// The states of `among` from which one of the relations moves.
    pub fn sources(&mut self, relations: Vec<Relation>, among: &Set) -> Result<Set, Stop> {
        let forest = self.forest();
        let reversed =
            relations.into_iter().map(|relation| forest.reversed(relation)).collect::<Result<Vec<_>, _>>()?;
        let events = forest.events(reversed)?;
        forest.image(&forest.constant(true), events, among)
    }

    /// The states of `among` in which the condition has this truth value.
    pub fn where_it_is(&mut self, condition: ExprId, truth: bool, among: &Set) -> Result<Set, Stop> {
        let set = self.encoder.truth(condition)?;
        if truth { self.forest().and(among, &set) } else { self.forest().minus(among, &set) }
    }

    pub fn count(&mut self) -> Result<BigUint, Stop> {
        let (forest, owners) = (&mut self.encoder.forest, &self.encoder.layout.owners);
        let counts = |digit: &Digit| self.model.variables.get(owners[*digit]).is_some_and(|var| !var.auxiliary);
        let counted = forest.forget(&self.reachable, &|digit, _| !counts(&digit))?;
        forest.count(&counted, (0..owners.len()).filter(counts))
    }

    pub fn state(&self, point: &Point) -> State {
        (0..self.model.variables.len()).map(|var| self.encoder.layout.value(var, point)).collect()
    }

    /// The least member of a set that has one.
    pub fn member(&self, set: &Set) -> Point {
        let [now, _] = self.encoder.forest.least(set);
        now
    }

    pub fn only(&mut self, point: &Point) -> Result<Set, Stop> {
        let (owners, variables) = (&self.encoder.layout.owners, self.model.variables.len());
        self.encoder.forest.cube(point.iter().copied().enumerate().filter(|&(digit, _)| owners[digit] < variables))
    }

    /// The first of these steps that makes the move.
    pub fn step_between(&self, from: &Point, to: &Point, steps: &StepSet) -> StepId {
        let changed = from.iter().zip(to).filter(|(a, b)| a != b).count();
        let makes_it = |&&(step, relation): &&(StepId, Relation)| {
            steps[step] && self.encoder.forest.relates(relation, from, to, changed)
        };
        self.moves.iter().find(makes_it).expect("a move of these steps").0
    }
}
