//! Lowers a topology to the models on which its built-in claims and its plans are checked, and new plans are sought.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;

use super::topology::{Call, Heading, Plan, Topology};
use super::wiring::{Terms, Wiring, step};
use crate::budget::{Budget, Stop};
use crate::model::{
    Cause, Claim, Command, DeadEnds, Domain, ExprId, Exprs, Goal, Model, Phrase, Role, StepKind, Variable, View,
    ViewKind,
};
use crate::source::Span;

/// A set of configurations, given as the acceptable states of each node.
pub type Target = Vec<BTreeSet<usize>>;

/// The model of a topology, with what is needed to read its traces as calls.
pub struct Lowered {
    /// The model, whose first variables are the nodes' states, in the order of the nodes.
    pub model: Model,
    /// The call that each of the model's first steps makes. The steps after those are the nodes' reactions.
    pub calls: Vec<Call>,
}

/// Builds a model with no steps yet, and with `flags` auxiliary Boolean variables that start as false.
fn empty_model(topology: &Arc<Topology>, start: &[usize], flags: usize) -> (Model, Wiring) {
    let mut variables = Vec::new();
    let mut views = Vec::new();
    let mut exprs = Exprs::default();
    for (var, node) in topology.nodes.iter().enumerate() {
        variables.push(Variable {
            domain: Domain { low: 0, high: node.protocol.states.len() as i64 - 1 },
            auxiliary: false,
        });
        views.push(View { name: node.name.clone(), kind: ViewKind::Scalar(var, node.protocol.state_sort()) });
    }
    let wiring = Wiring::new(topology.clone(), (0..start.len()).collect(), &mut variables, &mut views);
    variables.extend((0..flags).map(|_| Variable { domain: Domain::BOOL, auxiliary: true }));
    let initial_update = |var: usize| (var, exprs.constant(start.get(var).map_or(0, |&state| state as i64)));
    let initial = Command { updates: (0..variables.len()).map(initial_update).collect(), ..Command::default() };
    let model = Model {
        name: topology.name.clone(),
        span: topology.span,
        exprs,
        variables,
        views,
        suggested_order: Vec::new(),
        favors_explicit_search: false,
        agents: Vec::new(),
        charts: vec![Arc::new(topology.chart())],
        initial,
        steps: Vec::new(),
        tick: None,
        dead_ends: DeadEnds::EndPath,
        faults: Vec::new(),
        fault_checks: Vec::new(),
        proviso: None,
        claims: Vec::new(),
    };
    (model, wiring)
}

fn claim(topology: &Topology, name: &str, span: Span, goal: Goal, causes: Vec<Cause>) -> Claim {
    let expect_failure = topology.expected_failures.contains(name);
    Claim { expect_failure, causes, ..Claim::new(name, span, Role::Stated, goal, Arc::default()) }
}

impl Terms<'_> {
    /// Builds the condition that every node is in one of its target states, and the topology is quiescent.
    pub fn has_arrived(&mut self, target: &Target) -> ExprId {
        let mut parts: Vec<ExprId> = (0..target.len()).map(|node| self.is_in(node, target[node].clone())).collect();
        parts.push(self.is_calm());
        self.exprs.and(parts)
    }

    fn none_of(&mut self, causes: &[Cause]) -> ExprId {
        let some = self.exprs.or(causes.iter().map(|cause| cause.condition));
        self.exprs.not(some)
    }

    /// Returns a cause for each node, which is true where all of a plan's steps are `done` and the node is not at the
    /// aim.
    fn shortfalls(&mut self, aim: Heading, done: Vec<ExprId>) -> Vec<Cause> {
        let wanted = match aim {
            Heading::Up => "up",
            Heading::Down => "removed",
            Heading::Elsewhere => return Vec::new(),
        };
        let is_calm = self.is_calm();
        let has_ended = self.exprs.and(done.into_iter().chain([is_calm]));
        let mut causes = Vec::new();
        for (position, node) in self.topology().nodes.iter().enumerate() {
            let has_arrived = self.is_in(position, node.end_states(aim));
            let is_short = self.exprs.not(has_arrived);
            let what = Phrase::new("the plan has ended, but ").then(self.state_phrase(position));
            causes.push(Cause {
                condition: self.exprs.and([is_short, has_ended]),
                what: what.text(format!(" and not {wanted}")),
                span: Some(node.span),
            });
        }
        causes
    }

    /// Returns explanations of why the target is unreachable: nodes whose protocol has no path to it, and pending
    /// faults.
    fn unreachability_causes(&mut self, target: &Target, what: &str) -> Vec<Cause> {
        let lead = Phrase::new(format!("no operations and handlers lead to {what}"));
        let mut causes = vec![Cause { condition: ExprId::TRUE, what: lead, span: None }];
        for (position, node) in self.topology().nodes.iter().enumerate() {
            let distances = node.protocol.distances(&target[position], node.protocol.moves());
            let condition = self.is_in(position, (0..distances.len()).filter(|&state| distances[state].is_none()));
            let what = self.state_phrase(position).text(", from which its protocol has no way there");
            causes.push(Cause { condition, what, span: Some(node.span) });
        }
        causes.extend([false, true].into_iter().flat_map(|is_handled| self.faults(is_handled)));
        causes
    }
}

/// Builds the model in which any enabled operation may run. `poll` is called before each operation is lowered, and can
/// end the work.
fn with_operations<E>(
    topology: &Arc<Topology>,
    start: &[usize],
    poll: impl Fn() -> Result<(), E>,
) -> Result<(Lowered, Wiring), E> {
    let (mut model, wiring) = empty_model(topology, start, 0);
    let mut terms = wiring.now(&mut model.exprs, &model.variables);
    for call in wiring.calls() {
        poll()?;
        model.steps.push(terms.operation(call));
    }
    model.steps.extend(terms.reactions());
    Ok((Lowered { model, calls: wiring.calls().collect() }, wiring))
}

/// Builds the model with the built-in claims. Those that need goal states are left out if the goals are unknown.
pub fn built_in(topology: &Arc<Topology>) -> Lowered {
    let Ok((mut lowered, wiring)) = with_operations::<Infallible>(topology, &topology.initial(), || Ok(()));
    let using = lowered.model.all_steps();
    let model = &mut lowered.model;
    let mut terms = wiring.now(&mut model.exprs, &model.variables);
    let goals = topology.goals().ok();
    let mut add = |name, goal, causes| model.claims.push(claim(topology, name, topology.span, goal, causes));
    if let Some(goals) = &goals {
        add("deployable", Goal::Reachable(terms.has_arrived(goals)), Vec::new());
    }
    let unhandled = terms.faults(false);
    add("faults_handled", Goal::Invariant(terms.none_of(&unhandled)), unhandled);
    let initial: Target = topology.initial().into_iter().map(|state| [state].into()).collect();
    let targets = goals.map(|goals| ("recoverable", goals, "all nodes up"));
    for (name, target, what) in targets.into_iter().chain([("removable", initial, "the initial state")]) {
        let goal = Goal::Recoverable { target: terms.has_arrived(&target), using: using.clone() };
        add(name, goal, terms.unreachability_causes(&target, what));
    }
    lowered
}

/// Builds the model for planning as reachability: its one claim is that `target` can be reached from `start`.
pub fn journey(topology: &Arc<Topology>, start: &[usize], target: &Target, budget: &Budget) -> Result<Lowered, Stop> {
    let (mut lowered, wiring) = with_operations(topology, start, || budget.poll())?;
    let model = &mut lowered.model;
    let goal = Goal::Reachable(wiring.now(&mut model.exprs, &model.variables).has_arrived(target));
    model.claims.push(claim(topology, "plan", topology.span, goal, Vec::new()));
    Ok(lowered)
}

/// Builds the model of all interleavings of a plan. Its one claim is the invariant that each call is enabled whenever
/// it is due, that every fault is handled, and that the plan ends at its aim.
pub fn plan(topology: &Arc<Topology>, plan: &Plan, start: &[usize]) -> Lowered {
    let calls: Vec<Call> = plan.steps.iter().filter_map(|step| step.call).collect();
    let (mut model, wiring) = empty_model(topology, start, calls.len());
    let mut terms = wiring.now(&mut model.exprs, &model.variables);
    let mut flag = model.variables.len() - calls.len();
    let mut done: Vec<ExprId> = Vec::new();
    let mut causes = terms.faults(false);
    // Each call has a flag that says it is done. A join point has none: it is done once its predecessors are.
    for planned in &plan.steps {
        let is_ready = terms.exprs.and(planned.after.iter().map(|&earlier| done[earlier]));
        let Some(call) = planned.call else {
            done.push(is_ready);
            continue;
        };
        done.push(terms.exprs.var(flag, Domain::BOOL));
        let parts = [is_ready, terms.exprs.not(done[done.len() - 1]), terms.is_calm()];
        let is_due = terms.exprs.and(parts);
        let enabled = terms.is_enabled(call);
        causes.extend(terms.refusals(call, is_due, planned.span));
        let updates = terms.effects(call).into_iter().chain([(flag, ExprId::TRUE)]).collect();
        model.steps.push(step(
            topology.label(call),
            planned.span,
            StepKind::Optional,
            terms.exprs.and([is_due, enabled]),
            updates,
        ));
        flag += 1;
    }
    model.steps.extend(terms.reactions());
    causes.extend(terms.shortfalls(plan.aim, done));
    let goal = Goal::Invariant(terms.none_of(&causes));
    model.claims.push(claim(topology, &plan.name, plan.span, goal, causes));
    Lowered { model, calls }
}
