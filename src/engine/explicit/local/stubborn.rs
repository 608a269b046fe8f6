//! Partial-order reduction by stubborn sets that preserve reachability (Valmari, 1989; Schmidt, 1999).
//!
//! Every path to the goal takes a step of the set. The first such step is enabled already, since the set has all that
//! could enable its disabled steps. It can be taken first, since the set has all that it could disable or does not
//! commute with. So a search needs to follow only the set's steps.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use hashbrown::{HashMap, HashSet};

use crate::budget::{Budget, Stop};
use crate::engine::leaves::variables_in;
use crate::engine::sat::{self, Effects, Probe};
use crate::model::{Clause, ExprId, Frame, Model, Node, StepId, StepKind, VarId};

/// There is no reduction if the steps' effects take more than this much of the SAT engine's work to find.
const MAX_PROBING: u64 = 40_000_000;
/// The work of evaluating a condition, in the units of the explicit engine.
const CONDITION_WORK: u64 = 4;

/// A direction in which a value changes. A condition rises when it becomes true.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Trend {
    Up,
    Down,
    Either,
}

impl Trend {
    fn towards(truth: bool) -> Self {
        if truth { Trend::Up } else { Trend::Down }
    }

    fn reversed(self) -> Self {
        match self {
            Trend::Up => Trend::Down,
            Trend::Down => Trend::Up,
            Trend::Either => Trend::Either,
        }
    }

    /// Returns whether a change by this amount, or by an unknown one, may follow the trend.
    fn admits(self, amount: Option<i64>) -> bool {
        self == Trend::Either || amount.is_none_or(|amount| Trend::towards(amount > 0) == self)
    }
}

/// How the steps of a model interfere with each other.
pub struct Interference<'a> {
    model: &'a Model,
    effects: Vec<Effects>,
    /// For each variable, the steps that change it, and by how much.
    writers: Vec<Vec<(StepId, Option<i64>)>>,
    /// For each variable, the steps that some trend in it may disable, or whose effects depend on it.
    readers: Vec<Vec<(StepId, Trend)>>,
    /// The steps that may make an expression follow a trend.
    movers: HashMap<(ExprId, Trend), Arc<[StepId]>>,
    conflicts: Vec<Option<Arc<[StepId]>>>,
    /// The work that has not been charged yet.
    pub work: u64,
}

impl<'a> Interference<'a> {
    /// Analyses the steps. It returns `None` if an idle step changes something, since that step depends on them all.
    pub fn new(model: &'a Model, budget: &Budget) -> Result<Option<Self>, Stop> {
        let idling_changes =
            model.steps.iter().any(|step| step.kind == StepKind::Idle && !step.command.updates.is_empty());
        if idling_changes || model.steps.len() < 2 {
            return Ok(None);
        }
        let meter = sat::Meter::new(budget, Default::default(), &|_| Ok(()));
        let mut probe = Probe::new(model, &meter);
        let effects = || model.steps.iter().map(|step| probe.effects(&step.command)).collect::<Result<Vec<_>, _>>();
        let Some(effects) = meter.within(MAX_PROBING, effects)? else { return Ok(None) };
        let mut writers = vec![Vec::new(); model.variables.len()];
        let mut readers = vec![Vec::new(); model.variables.len()];
        for (step, command) in model.steps.iter().map(|step| &step.command).enumerate() {
            effects[step].iter().for_each(|&(var, amount)| writers[var].push((step, amount)));
            for (var, trend) in causes(model, guards(model, step).map(|(guard, wanted)| (guard, wanted.reversed()))) {
                readers[var].push((step, trend));
            }
            let is_computed = |var: VarId| effects[step].contains(&(var, None));
            let computed = command.updates.iter().filter(|&&(var, _)| is_computed(var));
            let read = variables_in(&model.exprs, computed.clone().map(|&(_, value)| value));
            read.into_iter()
                .chain(computed.map(|&(var, _)| var))
                .for_each(|var| readers[var].push((step, Trend::Either)));
        }
        let work = (meter.work() as f64 * sat::EXCHANGE_RATE) as u64;
        let conflicts = vec![None; model.steps.len()];
        Ok(Some(Interference { model, effects, writers, readers, movers: HashMap::new(), conflicts, work }))
    }

    /// Returns a stubborn set for giving a condition this truth value, which it does not have in the state.
    pub fn stubborn(&mut self, state: &[i64], enabled: &FixedBitSet, goal: ExprId, truth: bool) -> FixedBitSet {
        let model = self.model;
        let mut frame = Frame::new(&model.exprs, state);
        let mut set = Growing { steps: FixedBitSet::with_capacity(model.steps.len()), open: Vec::new() };
        let mut seen = HashSet::new();
        self.add_necessary(&mut set, &mut frame, &mut seen, goal, truth);
        while let Some(step) = set.open.pop().filter(|_| !enabled.is_subset(&set.steps)) {
            if enabled[step] {
                let conflicts = self.conflicts(step);
                self.add(&mut set, &conflicts);
                continue;
            }
            let blocks = |clause: &Clause| match *clause {
                Clause::Require(guard) if model.exprs.is_of_one_state(guard) && !frame.holds(guard) => Some(guard),
                _ => None,
            };
            match model.steps[step].command.clauses.iter().find_map(blocks) {
                Some(guard) => self.add_necessary(&mut set, &mut frame, &mut seen, guard, true),
                None => guards(model, step).for_each(|(guard, trend)| self.add_movers(&mut set, guard, trend)),
            }
        }
        set.steps
    }

    /// Adds steps of which one has to be taken before a condition gets this truth value. It does not have it now.
    fn add_necessary(
        &mut self,
        set: &mut Growing,
        frame: &mut Frame,
        seen: &mut HashSet<ExprId>,
        condition: ExprId,
        truth: bool,
    ) {
        self.work += CONDITION_WORK;
        let exprs = &self.model.exprs;
        let (parts, truth) = match exprs.node(condition) {
            _ if !seen.insert(condition) => return,
            Node::Not(inner) => (vec![*inner], !truth),
            // Where all parts are needed, one that is lacking will do, and best one that is provided for already.
            node @ (Node::And(parts) | Node::Or(parts)) if truth == matches!(node, Node::And(_)) => {
                self.work += CONDITION_WORK * parts.len() as u64;
                let lacking = parts.iter().copied().filter(|&part| frame.holds(part) != truth);
                (Vec::from_iter(lacking.min_by_key(|part| !seen.contains(part))), truth)
            }
            Node::And(parts) | Node::Or(parts) => (parts.to_vec(), truth),
            _ => return self.add_movers(set, condition, Trend::towards(truth)),
        };
        parts.into_iter().for_each(|part| crate::stack::grow(|| self.add_necessary(set, frame, seen, part, truth)));
    }

    fn add_movers(&mut self, set: &mut Growing, id: ExprId, trend: Trend) {
        let movers = self.movers(id, trend);
        self.add(set, &movers);
    }

    fn add(&mut self, set: &mut Growing, steps: &[StepId]) {
        self.work += 1 + steps.len() as u64 / 4;
        set.open.extend(steps.iter().filter(|&&step| !set.steps.put(step)));
    }

    fn movers(&mut self, id: ExprId, trend: Trend) -> Arc<[StepId]> {
        let find = || {
            let movers =
                causes(self.model, [(id, trend)]).flat_map(|(var, trend)| following(&self.writers[var], trend));
            FixedBitSet::from_iter(movers).ones().collect()
        };
        self.movers.entry((id, trend)).or_insert_with(find).clone()
    }

    /// Returns the steps that this one may not be moved in front of.
    fn conflicts(&mut self, step: StepId) -> Arc<[StepId]> {
        if let Some(known) = &self.conflicts[step] {
            return known.clone();
        }
        let model = self.model;
        let command = &model.steps[step].command;
        let mut conflicts = Vec::new();
        for &(var, amount) in &self.effects[step] {
            let hindered = self.readers[var].iter().filter(|(_, trend)| trend.admits(amount));
            conflicts.extend(hindered.map(|&(other, _)| other));
        }
        // Its own move has to stay what it is: the values that it computes, and the choices that it has.
        let computed = command.updates.iter().filter(|&&(var, _)| self.effects[step].contains(&(var, None)));
        let on_choices = command.conditions().filter(|_| command.choices().next().is_some());
        let read = variables_in(&model.exprs, computed.clone().map(|&(_, value)| value).chain(on_choices));
        for var in read.into_iter().chain(computed.map(|&(var, _)| var)) {
            conflicts.extend(following(&self.writers[var], Trend::Either));
        }
        self.work += conflicts.len() as u64;
        self.conflicts[step].insert(FixedBitSet::from_iter(conflicts).ones().collect()).clone()
    }
}

/// A stubborn set in the making, with the steps whose needs have not been added yet.
struct Growing {
    steps: FixedBitSet,
    open: Vec<StepId>,
}

/// Returns the writers of a variable that may make it follow a trend.
fn following(writers: &[(StepId, Option<i64>)], trend: Trend) -> impl Iterator<Item = StepId> {
    writers.iter().filter(move |&&(_, amount)| trend.admits(amount)).map(|&(step, _)| step)
}

/// Returns the conditions of a step, each with the trend that may give it a new move.
fn guards(model: &Model, step: StepId) -> impl Iterator<Item = (ExprId, Trend)> {
    model.steps[step].command.clauses.iter().map(|clause| match clause {
        Clause::Require(guard) => (*guard, Trend::Up),
        Clause::Forbid(fault) => (*fault, Trend::Down),
        Clause::Choose(choice) => (choice.active, Trend::Up),
    })
}

/// Returns trends in variables, of which one has to occur before one of the expressions follows its trend.
fn causes(model: &Model, trends: impl IntoIterator<Item = (ExprId, Trend)>) -> impl Iterator<Item = (VarId, Trend)> {
    let exprs = &model.exprs;
    let mut open = Vec::from_iter(trends);
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    while let Some((id, trend)) = open.pop() {
        let node = exprs.node(id);
        match *node {
            _ if !seen.insert((id, trend)) => {}
            Node::Var(var, _) => found.push((var, trend)),
            Node::And(_) | Node::Or(_) | Node::Sum(_) | Node::Min(_) | Node::Max(_) => {
                open.extend(node.operands().map(|operand| (operand, trend)))
            }
            Node::Not(inner) => open.push((inner, trend.reversed())),
            Node::Le(a, b) => open.extend([(a, trend.reversed()), (b, trend)]),
            Node::Eq(a, b) if let Some(at_most) = as_at_most(model, a, b).or(as_at_most(model, b, a)) => {
                open.extend([(at_most.0, trend.reversed()), (at_most.1, trend)])
            }
            _ => open.extend(node.operands().map(|operand| (operand, Trend::Either))),
        }
    }
    found.into_iter()
}

/// Returns two terms of which the first is at most the second exactly if `a == b`. There are such where `a` is `b`
/// kept within a bound, or is never above it.
fn as_at_most(model: &Model, a: ExprId, b: ExprId) -> Option<(ExprId, ExprId)> {
    match model.exprs.node(a) {
        Node::Min(parts)
            if let [x, y] = parts[..]
                && (x == b || y == b) =>
        {
            Some((b, if x == b { y } else { x }))
        }
        Node::Max(parts)
            if let [x, y] = parts[..]
                && (x == b || y == b) =>
        {
            Some((if x == b { y } else { x }, b))
        }
        _ => (model.exprs.bounds(a).high <= model.exprs.bounds(b).low).then_some((b, a)),
    }
}
