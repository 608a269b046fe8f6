//! A synchronous relation as a conjunction of parts that are never joined (Burch, Clarke, Long, 1991).
//!
//! An *unknown* is a variable's next value or an input. A part that only defines an unknown is left out of a pre-image
//! until something else in it reads that unknown, which is the cone of influence of each set as it comes.

use std::collections::BTreeSet;

use hashbrown::HashMap;

use super::diagram::{Digit, Moment, Quantifier, Set};
use super::encoder::Encoder;
use super::rules::{Condition, Rule};
use crate::budget::Stop;
use crate::engine::definitions::{Definitions, Purpose};
use crate::model::{Domain, ExprId, Exprs, Model, Node, State, VarId};

/// The parts of one command that cannot be a fault.
pub struct Partition<'a> {
    model: &'a Model,
    definitions: &'a Definitions<'a>,
    /// The unknown that stands for each input. Those past the model's variables are the rules' extra ones.
    inputs: Vec<VarId>,
    /// The parts that may block the command.
    guards: Vec<ExprId>,
    /// The parts that define each unknown.
    defining: HashMap<VarId, Vec<ExprId>>,
}

/// The parts that the sets so far have needed, in the order in which a pre-image takes them.
#[derive(Default)]
pub struct Schedule {
    unknowns: BTreeSet<VarId>,
    /// Neighbouring parts joined, each with the unknowns that no later cluster reads. It is empty before its first use.
    clusters: Vec<(Set, Quantifier)>,
}

impl<'a> Partition<'a> {
    /// Sorts the conjuncts of the command's only rule.
    pub fn new(model: &'a Model, definitions: &'a Definitions<'a>, rule: &Rule, exprs: &mut Exprs) -> Self {
        let unknown = |&input: &ExprId| match *exprs.node(input) {
            Node::Var(var, _) | Node::Next(var, _) => var,
            _ => unreachable!("a relation is not split by its inputs"),
        };
        let inputs = Vec::from_iter(rule.inputs.iter().map(unknown));
        let mut guards = Vec::new();
        let mut defining = HashMap::<VarId, Vec<ExprId>>::new();
        defining.extend(rule.updates.iter().zip(&rule.effects).map(|(&(var, _), &effect)| (var, vec![effect])));
        for (var, domain) in model.variables.iter().map(|variable| variable.domain).enumerate() {
            defining.entry(var).or_insert_with(|| vec![is_kept(exprs, var, domain)]);
        }
        for (&(Condition::Require(guard) | Condition::Forbid(guard)), purpose) in
            rule.conditions.iter().zip(&definitions.purposes)
        {
            match *purpose {
                Purpose::Essential => guards.push(guard),
                Purpose::Defines(input) => defining.entry(inputs[input]).or_default().push(guard),
                Purpose::Redundant => {}
            }
        }
        Partition { model, definitions, inputs, guards, defining }
    }

    /// Returns the states that have a move into `states`.
    pub fn pre_image(&self, encoder: &mut Encoder, schedule: &mut Schedule, states: &Set) -> Result<Set, Stop> {
        let mut product = encoder.forest.on_next(states)?;
        let read = self.unknowns_in(encoder, &product);
        if schedule.clusters.is_empty() || !read.is_subset(&schedule.unknowns) {
            *schedule = self.schedule(encoder, &read | &schedule.unknowns)?;
        }
        for (cluster, quantifier) in &schedule.clusters {
            product = encoder.forest.product(&product, cluster, quantifier)?;
        }
        Ok(product)
    }

    /// Returns a successor of `state` in `states`. It has to be in their pre-image by this schedule.
    pub fn successor(
        &self,
        encoder: &mut Encoder,
        schedule: &Schedule,
        state: &State,
        states: &Set,
    ) -> Result<State, Stop> {
        let Encoder { forest, layout, .. } = encoder;
        let point = layout.point(state);
        let fixed = |digit: Digit| (layout.owner(digit) < state.len()).then(|| point[digit]);
        let parts = schedule.clusters.iter().map(|(cluster, _)| forest.with_values(cluster, &fixed));
        let parts = parts.collect::<Result<_, _>>()?;
        let moves = forest.all(parts)?;
        let targets = forest.on_next(states)?;
        let wanted = forest.and(&moves, &targets)?;
        let points = forest.least(&wanted);
        let inputs = self.inputs.iter().map(|&unknown| layout.value(unknown, &points[self.moment(unknown) as usize]));
        let is_chosen = |input: usize| schedule.unknowns.contains(&self.inputs[input]);
        Ok(self.definitions.successor(self.model, state, inputs.collect(), is_chosen))
    }

    /// Returns the level at which diagrams hold an unknown.
    fn moment(&self, unknown: VarId) -> Moment {
        if unknown < self.model.variables.len() { Moment::Next } else { Moment::Now }
    }

    fn unknowns_in(&self, encoder: &Encoder, set: &Set) -> BTreeSet<VarId> {
        let tested = encoder.forest.support(set).into_iter();
        let owners = tested.map(|(digit, moment)| (encoder.layout.owner(digit), moment));
        owners.filter(|&(var, moment)| self.moment(var) == moment).map(|(var, _)| var).collect()
    }

    /// Encodes the guards, and the definitions of these unknowns and of all that those parts read. Returns the parts
    /// with all their unknowns.
    fn parts(&self, encoder: &mut Encoder, read: BTreeSet<VarId>) -> Result<(Vec<Set>, BTreeSet<VarId>), Stop> {
        let mut parts = self.guards.iter().map(|&guard| encoder.truth(guard)).collect::<Result<Vec<_>, _>>()?;
        let mut open = Vec::from_iter(parts.iter().flat_map(|part| self.unknowns_in(encoder, part)).chain(read));
        let mut unknowns = BTreeSet::new();
        while let Some(unknown) = open.pop() {
            if unknowns.insert(unknown) {
                let mut part = encoder.is_valid(unknown, self.moment(unknown))?;
                for &conjunct in self.defining.get(&unknown).into_iter().flatten() {
                    let conjunct = encoder.truth(conjunct)?;
                    part = encoder.forest.and(&part, &conjunct)?;
                }
                open.extend(self.unknowns_in(encoder, &part));
                parts.push(part);
            }
        }
        Ok((parts, unknowns))
    }

    /// Clusters the parts that these unknowns need, and quantifies each unknown as early as it can be.
    fn schedule(&self, encoder: &mut Encoder, read: BTreeSet<VarId>) -> Result<Schedule, Stop> {
        let (mut parts, unknowns) = self.parts(encoder, read)?;
        // A pre-image shrinks fastest if the parts at the top go first.
        parts.sort_by_key(|part| encoder.forest.top(part));
        let most_nodes = encoder.forest.meter.tuning.cluster_nodes;
        let mut joined = Vec::new();
        let mut last = encoder.forest.constant(true);
        for part in parts {
            let both = encoder.forest.and(&last, &part)?;
            if both != last && both != part && encoder.forest.has_more_nodes(&both, most_nodes) {
                joined.push(std::mem::replace(&mut last, part));
            } else {
                last = both;
            }
        }
        joined.push(last);
        let mut left = unknowns.clone();
        let mut clusters = Vec::new();
        while let Some(cluster) = joined.pop() {
            let due = if joined.is_empty() { left.clone() } else { &left & &self.unknowns_in(encoder, &cluster) };
            left = &left - &due;
            let levels = due.into_iter().flat_map(|unknown| {
                encoder.layout.digits[unknown].iter().map(move |&(digit, _)| (digit, self.moment(unknown)))
            });
            clusters.push((cluster, encoder.forest.quantifier(levels)));
        }
        clusters.reverse();
        Ok(Schedule { unknowns, clusters })
    }
}

/// Builds the condition that a move leaves the variable as it is.
fn is_kept(exprs: &mut Exprs, var: VarId, domain: Domain) -> ExprId {
    let now = exprs.var(var, domain);
    let next = exprs.next(var, domain);
    exprs.eq(next, now)
}
