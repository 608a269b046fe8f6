//! The operational semantics of a topology, encoded as the expressions and steps of a model.
//!
//! An operation is normally one atomic step. The exception is a transition that interrupts a bound capability which
//! both its ends offer, in a topology with fault handlers. It stays under way until the resulting faults are handled.

use std::sync::Arc;

use super::Transition;
use super::topology::{Binding, Call, Topology};
use crate::model::{
    Cause, Clause, Command, Domain, ExprId, Exprs, Phrase, Sort, Step, StepKind, VarId, Variable, View, ViewKind,
};
use crate::source::Span;

/// The mapping from a topology's nodes to the variables of a model.
pub struct Wiring {
    /// The topology that is encoded.
    pub topology: Arc<Topology>,
    /// The variable of each node's state, and then one for each node that can have an operation under way.
    pub variables: Vec<VarId>,
    users: Vec<Vec<(usize, Binding)>>,
    /// For each node, the transitions that stay under way, and the index in `variables` of the variable that says which
    /// one is. That variable counts them from 1, and is 0 for none.
    non_atomic: Vec<(Vec<usize>, usize)>,
    has_handlers: bool,
    /// For each node, the names of its states, which all phrases about it share.
    state_sorts: Vec<Sort>,
}

/// A builder of conditions and steps over one symbolic configuration of a topology.
pub struct Terms<'a> {
    wiring: &'a Wiring,
    /// The graph in which the expressions are built.
    pub exprs: &'a mut Exprs,
    /// The expression that stands for each of [`Wiring::variables`].
    values: Vec<ExprId>,
    /// The cached result of [`Self::is_calm`].
    calm: Option<ExprId>,
}

impl Wiring {
    /// Encodes a topology whose nodes' states are in the variables `states`. The variables for operations under way are
    /// appended to `model_variables` and `views`, and the caller has to start them at 0.
    pub fn new(
        topology: Arc<Topology>,
        states: Vec<VarId>,
        model_variables: &mut Vec<Variable>,
        views: &mut Vec<View>,
    ) -> Self {
        let users = topology.users();
        let has_handlers = topology.has_handlers();
        let mut variables = states;
        let mut non_atomic = Vec::new();
        for (node, users) in topology.nodes.iter().zip(&users) {
            let protocol = &node.protocol;
            let interrupts = |&position: &usize| {
                let Transition { from, to, keeps, .. } = &protocol.transitions[position];
                let dropped = &(&protocol.states[*from].offers & &protocol.states[*to].offers) - keeps;
                has_handlers && users.iter().any(|(_, binding)| dropped.contains(&binding.capability))
            };
            let transitions: Vec<usize> = (0..protocol.transitions.len()).filter(interrupts).collect();
            let names =
                transitions.iter().map(|&index| protocol.operations[protocol.transitions[index].operation].clone());
            let sort = Sort::Enum(["nothing".to_owned()].into_iter().chain(names).collect());
            non_atomic.push((transitions.clone(), variables.len()));
            if !transitions.is_empty() {
                variables.push(model_variables.len());
                views.push(View {
                    name: format!("{}.under_way", node.name),
                    kind: ViewKind::Scalar(model_variables.len(), sort),
                });
                model_variables
                    .push(Variable { domain: Domain { low: 0, high: transitions.len() as i64 }, auxiliary: false });
            }
        }
        let state_sorts = topology.nodes.iter().map(|node| node.protocol.state_sort()).collect();
        Wiring { topology, variables, users, non_atomic, has_handlers, state_sorts }
    }

    /// Returns a builder for the configuration `values`, which has an expression for each of [`Self::variables`].
    pub fn at<'a>(&'a self, exprs: &'a mut Exprs, values: Vec<ExprId>) -> Terms<'a> {
        Terms { wiring: self, exprs, values, calm: None }
    }

    /// Returns a builder for the configuration in the model's current state.
    pub fn now<'a>(&'a self, exprs: &'a mut Exprs, model_variables: &[Variable]) -> Terms<'a> {
        let values = self.variables.iter().map(|&var| exprs.var(var, model_variables[var].domain)).collect();
        self.at(exprs, values)
    }

    /// Returns every operation of every node.
    pub fn calls(&self) -> impl Iterator<Item = Call> {
        let nodes = self.topology.nodes.iter().enumerate();
        nodes.flat_map(|(node, declared)| {
            (0..declared.protocol.operations.len()).map(move |operation| Call { node, operation })
        })
    }
}

/// Builds a deterministic step from a guard and its updates.
pub fn step(label: String, span: Span, kind: StepKind, guard: ExprId, updates: Vec<(VarId, ExprId)>) -> Step {
    Step {
        label,
        arguments: Vec::new(),
        span: Some(span),
        kind,
        command: Command { clauses: vec![Clause::Require(guard)], updates, ..Command::default() },
    }
}

impl<'a> Terms<'a> {
    /// Returns the topology that is encoded.
    pub fn topology(&self) -> &'a Topology {
        &self.wiring.topology
    }

    /// Builds the condition that the node is in one of these states.
    pub fn is_in(&mut self, node: usize, states: impl IntoIterator<Item = usize>) -> ExprId {
        let cases: Vec<_> =
            states.into_iter().map(|state| self.exprs.eq_constant(self.values[node], state as i64)).collect();
        self.exprs.or(cases)
    }

    fn is_where(&mut self, node: usize, wanted: impl Fn(usize, &super::State) -> bool) -> ExprId {
        let states = self.topology().nodes[node].protocol.states.iter().enumerate();
        self.is_in(node, states.filter(|(position, state)| wanted(*position, state)).map(|(position, _)| position))
    }

    /// Builds a phrase that names the node's state, such as `` `api` is Serving ``.
    pub fn state_phrase(&self, node: usize) -> Phrase {
        let declared = &self.topology().nodes[node];
        Phrase::new(format!("`{}` is ", declared.name)).value(self.values[node], self.wiring.state_sorts[node].clone())
    }

    /// Returns each transition of the node that can be under way, with the condition that it is.
    fn under_way(&mut self, node: usize) -> Vec<(&'a Transition, ExprId)> {
        let (non_atomic, slot) = &self.wiring.non_atomic[node];
        let protocol = &self.topology().nodes[node].protocol;
        let with_condition = |(code, &index): (i64, &usize)| {
            (&protocol.transitions[index], self.exprs.eq_constant(self.values[*slot], code))
        };
        (1..).zip(non_atomic).map(with_condition).collect()
    }

    /// Builds the condition that a binding's capability is not offered, or is interrupted by an operation under way.
    fn is_missing(&mut self, Binding { provider, capability, .. }: Binding) -> ExprId {
        let absent = self.is_where(provider, |_, state| !state.offers.contains(&capability));
        let interrupted =
            self.under_way(provider).into_iter().filter(|(transition, _)| !transition.keeps.contains(&capability));
        self.exprs.or(interrupted.map(|(_, is_under_way)| is_under_way).chain([absent]))
    }

    fn is_unmet(&mut self, node: usize, requirement: usize) -> ExprId {
        let bindings = self.topology().nodes[node].bindings_of(requirement);
        let missing: Vec<ExprId> = bindings.map(|&binding| self.is_missing(binding)).collect();
        self.exprs.or(missing)
    }

    /// Builds the condition that the node needs a requirement that is unmet, in a state that `among` accepts.
    fn fault_where(&mut self, node: usize, requirement: usize, among: impl Fn(usize) -> bool) -> ExprId {
        let needs = self.is_where(node, |position, state| state.needs.contains(&requirement) && among(position));
        let unmet = self.is_unmet(node, requirement);
        self.exprs.and([needs, unmet])
    }

    /// Builds the condition that the node has a fault: its state needs a requirement that is not met.
    pub fn is_faulty(&mut self, node: usize) -> ExprId {
        let requirements = 0..self.topology().nodes[node].protocol.requirements.len();
        let faults: Vec<ExprId> =
            requirements.map(|requirement| self.fault_where(node, requirement, |_| true)).collect();
        self.exprs.or(faults)
    }

    /// Builds the condition that hard recovery has to reset the node, because its host is in its initial state.
    fn is_orphaned(&mut self, node: usize) -> ExprId {
        let nodes = &self.topology().nodes;
        let Some(host) = nodes[node].host.filter(|_| self.topology().hard_recovery) else { return ExprId::FALSE };
        let is_alive = self.is_where(node, |state, _| state != nodes[node].protocol.initial);
        let host_is_gone = self.is_in(host, [nodes[host].protocol.initial]);
        self.exprs.and([is_alive, host_is_gone])
    }

    /// Builds the condition that the node has a fault, is due for a reset, or has an operation under way.
    pub fn is_unsettled(&mut self, node: usize) -> ExprId {
        let needs_reaction = [self.is_faulty(node), self.is_orphaned(node)];
        let under_way = self.under_way(node).into_iter().map(|(_, is_under_way)| is_under_way);
        self.exprs.or(under_way.chain(needs_reaction))
    }

    /// Builds the condition that no node satisfies `predicate`.
    fn none_is(&mut self, predicate: fn(&mut Self, usize) -> ExprId) -> ExprId {
        let cases: Vec<ExprId> = (0..self.topology().nodes.len()).map(|node| predicate(self, node)).collect();
        let some = self.exprs.or(cases);
        self.exprs.not(some)
    }

    /// Builds the condition that the topology is quiescent: no node is unsettled, so operations may run. In a faultless
    /// topology it is the constant true, so that each step reads only a node and its neighbours.
    pub fn is_calm(&mut self) -> ExprId {
        let calm = match self.calm {
            Some(calm) => calm,
            None if self.topology().is_faultless() => ExprId::TRUE,
            None => self.none_is(Self::is_unsettled),
        };
        *self.calm.insert(calm)
    }

    /// Returns a cause for each binding's loss, in the states that have a handler for it or in those that have none.
    pub fn faults(&mut self, is_handled: bool) -> Vec<Cause> {
        let mut causes = Vec::new();
        let verb = if is_handled { "has yet to handle" } else { "has no handler for" };
        for (position, node) in self.topology().nodes.iter().enumerate() {
            for binding in &node.bindings {
                let requirement = binding.requirement;
                let protocol = &node.protocol;
                let is_vulnerable = self.is_where(position, |state_index, state| {
                    state.needs.contains(&requirement)
                        && protocol.handler_targets(state_index, requirement).is_empty() != is_handled
                });
                let is_missing = self.is_missing(*binding);
                let needs = &protocol.requirements[requirement];
                let what = self.state_phrase(position).text(format!(", and {verb} the loss of `{needs}`: "));
                let condition = self.exprs.and([is_vulnerable, is_missing]);
                let what = what.then(self.state_phrase(binding.provider));
                causes.push(Cause { condition, what, span: Some(binding.span) });
            }
        }
        causes
    }

    /// Returns the conditions that keep a transition from firing in its source state, each with its explanation.
    fn blockers(&mut self, node: usize, transition: &Transition) -> Vec<(ExprId, Phrase)> {
        let nodes = &self.topology().nodes;
        let mut blockers = Vec::new();
        let protocol = &nodes[node].protocol;
        for binding in nodes[node].bindings.iter().filter(|binding| transition.needs.contains(&binding.requirement)) {
            let needs = &protocol.requirements[binding.requirement];
            let provider = &nodes[binding.provider];
            let capability = &provider.protocol.capabilities[binding.capability];
            let what = Phrase::new(format!("it needs `{needs}`, but ")).then(self.state_phrase(binding.provider));
            blockers.push((self.is_missing(*binding), what.text(format!(", which does not offer `{capability}`"))));
        }
        // Without handlers, a transition also may not take away a capability that a user needs.
        let dropped = &protocol.states[transition.from].offers - &transition.keeps;
        let users = self.wiring.users[node].iter().filter(|_| !self.wiring.has_handlers);
        for &(user, Binding { requirement, capability, .. }) in
            users.filter(|(_, binding)| dropped.contains(&binding.capability))
        {
            let needs_it = match user == node {
                true => self.exprs.constant(transition.needs.contains(&requirement).into()),
                false => self.is_where(user, |_, state| state.needs.contains(&requirement)),
            };
            let what = Phrase::new(format!("it takes `{}` away, but ", protocol.capabilities[capability]));
            let needs = &nodes[user].protocol.requirements[requirement];
            blockers.push((needs_it, what.then(self.state_phrase(user)).text(format!(", which needs `{needs}`"))));
        }
        blockers
    }

    /// Returns the index of each of the operation's transitions, with the condition that it can fire when all is calm.
    fn alternatives(&mut self, Call { node, operation }: Call) -> Vec<(usize, ExprId)> {
        let transitions = self.topology().nodes[node].protocol.transitions.iter().enumerate();
        let with_guard = |(position, transition): (usize, &Transition)| {
            let blocked = self.blockers(node, transition).into_iter().map(|(condition, _)| condition);
            let blocked = self.exprs.or(blocked);
            let parts = [self.is_in(node, [transition.from]), self.exprs.not(blocked)];
            (position, self.exprs.and(parts))
        };
        transitions.filter(|(_, transition)| transition.operation == operation).map(with_guard).collect()
    }

    /// Builds the guard of a call: the topology is quiescent, and one of the operation's transitions can fire.
    pub fn is_enabled(&mut self, call: Call) -> ExprId {
        let alternatives = self.alternatives(call).into_iter().map(|(_, can_fire)| can_fire);
        let parts = [self.exprs.or(alternatives), self.is_calm()];
        self.exprs.and(parts)
    }

    /// Returns the reasons why a call is not enabled. Together they cover all states where `asked` is true and it is
    /// not.
    pub fn refusals(&mut self, call: Call, asked: ExprId, span: Span) -> Vec<Cause> {
        let calm = self.is_calm();
        let enabled = self.is_enabled(call);
        let protocol = &self.topology().nodes[call.node].protocol;
        let transitions = protocol.transitions.iter().filter(|transition| transition.operation == call.operation);
        let has_transition = self.is_in(call.node, transitions.clone().map(|transition| transition.from));
        let mut reasons = vec![
            (self.exprs.not(has_transition), self.state_phrase(call.node).text(", which has no such operation")),
            (self.exprs.not(calm), Phrase::new("a fault has to be dealt with first")),
        ];
        for transition in transitions {
            let is_in_source = self.is_in(call.node, [transition.from]);
            let blockers = self.blockers(call.node, transition).into_iter();
            reasons.extend(blockers.map(|(condition, what)| (self.exprs.and([is_in_source, condition]), what)));
        }
        let refused = self.exprs.not(enabled);
        let lead = format!("`{}` is not enabled: ", self.topology().label(call));
        let cause = |(condition, what)| Cause {
            condition: self.exprs.and([asked, refused, condition]),
            what: Phrase::new(&lead).then(what),
            span: Some(span),
        };
        reasons.into_iter().map(cause).filter(|cause| cause.condition != ExprId::FALSE).collect()
    }

    /// Builds the updates of a call that is enabled. Among alternatives, it prefers one that interrupts nothing.
    pub fn effects(&mut self, call: Call) -> Vec<(VarId, ExprId)> {
        let (non_atomic, slot) = &self.wiring.non_atomic[call.node];
        let protocol = &self.topology().nodes[call.node].protocol;
        let mut alternatives = self.alternatives(call);
        let mut state = self.values[call.node];
        let mut under_way = ExprId::FALSE;
        // Later alternatives override earlier ones in the chain of conditionals below, so the atomic ones go last. The
        // first needs no test, since the call is enabled.
        alternatives.sort_by_key(|(position, _)| !non_atomic.contains(position));
        for (rank, (position, can_fire)) in alternatives.into_iter().enumerate() {
            let transition = &protocol.transitions[position];
            let code = non_atomic.iter().position(|&index| index == position);
            // A non-atomic transition stays in its source state, and is recorded as under way.
            let values = code.map_or([transition.to, 0], |code| [transition.from, code + 1]);
            let [to, code] = values.map(|value| self.exprs.constant(value as i64));
            let is_chosen = if rank == 0 { ExprId::TRUE } else { can_fire };
            (state, under_way) = (self.exprs.ite(is_chosen, to, state), self.exprs.ite(is_chosen, code, under_way));
        }
        let variables = &self.wiring.variables;
        let under_way = (!non_atomic.is_empty()).then(|| (variables[*slot], under_way));
        [(variables[call.node], state)].into_iter().chain(under_way).collect()
    }

    /// Builds the step that makes a call.
    pub fn operation(&mut self, call: Call) -> Step {
        let span = self.topology().nodes[call.node].span;
        step(self.topology().label(call), span, StepKind::Optional, self.is_enabled(call), self.effects(call))
    }

    /// Builds an urgent step that moves the node to `state`, and ends any operation that it has under way.
    fn reaction(&self, node: usize, name: &str, guard: ExprId, state: ExprId) -> Step {
        let (non_atomic, slot) = &self.wiring.non_atomic[node];
        let variables = &self.wiring.variables;
        let ended = (!non_atomic.is_empty()).then(|| (variables[*slot], ExprId::FALSE));
        let label = format!("{}.({name})", self.topology().nodes[node].name);
        step(
            label,
            self.topology().nodes[node].span,
            StepKind::Urgent,
            guard,
            [(variables[node], state)].into_iter().chain(ended).collect(),
        )
    }

    /// Builds the steps that nodes take by themselves: handling a fault, being reset, and ending an operation.
    pub fn reactions(&mut self) -> Vec<Step> {
        let mut steps = Vec::new();
        let mut faultless = None;
        for (node, protocol) in self.topology().nodes.iter().map(|node| &node.protocol).enumerate() {
            for (requirement, name) in
                protocol.requirements.iter().enumerate().filter(|_| !protocol.handlers.is_empty())
            {
                let targets: Vec<_> =
                    (0..protocol.states.len()).map(|state| protocol.handler_targets(state, requirement)).collect();
                // A state may have several best handlers. The step for `rank` takes the one at that index.
                for rank in 0..targets.iter().map(Vec::len).max().unwrap_or(0) {
                    let guard = self.fault_where(node, requirement, |state| rank < targets[state].len());
                    let next = targets.iter().map(|targets| targets.get(rank).map_or(0, |&state| state as i64));
                    let next: Vec<ExprId> = next.map(|state| self.exprs.constant(state)).collect();
                    let next = self.exprs.select(self.values[node], &next);
                    steps.push(self.reaction(node, &format!("loses {name}"), guard, next));
                }
            }
            let is_orphaned = self.is_orphaned(node);
            let initial = self.exprs.constant(protocol.initial as i64);
            steps.extend((is_orphaned != ExprId::FALSE).then(|| self.reaction(node, "is reset", is_orphaned, initial)));
            // An operation under way ends only once no node has a fault left.
            for (transition, is_under_way) in self.under_way(node) {
                let faultless = *faultless.get_or_insert_with(|| self.none_is(Self::is_faulty));
                let guard = self.exprs.and([is_under_way, faultless]);
                let to = self.exprs.constant(transition.to as i64);
                steps.push(self.reaction(
                    node,
                    &format!("ends {}", protocol.operations[transition.operation]),
                    guard,
                    to,
                ));
            }
        }
        steps
    }
}
