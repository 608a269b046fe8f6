//! Lowers what a system does with its topology: calls of operations, and the predicates `enabled`, `up` and `faulty`.

use std::rc::Rc;
use std::sync::Arc;

use super::instances::ROOT;
use super::topologies::NodeOffsets;
use super::{Lowered, Lowerer, refuse};
use crate::language::typing::tree::{self, ActionId, IdVec, Operation, Place, System};
use crate::model::{Clause, ExprId, Step, StepId, VarId, View};
use crate::protocol::topology::Call;
use crate::protocol::wiring::{Terms, Wiring};
use crate::source::{Code, Span};

/// The name of the built-in claim that a system calls only operations that are enabled.
pub const CALLS_ENABLED: &str = "calls_enabled";

/// A topology, together with the model variables that encode its state.
pub struct WiredTopology {
    pub wiring: Wiring,
    node_offsets: NodeOffsets,
}

impl Lowerer<'_> {
    /// Lowers the topology and encodes it in the model. Returns the variables that it needs besides the nodes' states.
    pub(super) fn wire(
        &mut self,
        system: &System,
        written: &tree::Topology,
        views: &mut Vec<View>,
    ) -> Lowered<Vec<VarId>> {
        let (topology, node_offsets) = self.topology(system, written)?;
        let states: Vec<VarId> =
            written.nodes.iter().flat_map(|node| self.store.storage(node.id, ROOT).elements.clone()).collect();
        let node_count = states.len();
        let wiring = Wiring::new(Arc::new(topology), states, &mut self.store.variables, views);
        let added = wiring.variables[node_count..].to_vec();
        self.wired = Some(Rc::new(WiredTopology { wiring, node_offsets }));
        Ok(added)
    }

    fn wired(&self) -> Rc<WiredTopology> {
        self.wired.clone().expect("typing lets only a system with a topology name its nodes")
    }

    /// Lets `work` build terms about the topology, as its variables are at this point of the body.
    fn with_terms<T>(&mut self, span: Span, work: impl FnOnce(&mut Terms) -> T) -> Lowered<T> {
        let wired = self.wired();
        self.spend(wired.wiring.variables.len(), span)?;
        let values = wired.wiring.variables.iter().map(|&var| self.read(var)).collect();
        Ok(work(&mut wired.wiring.at(&mut self.exprs, values)))
    }

    /// Adds an event for each operation of each node. Returns the model steps that each of `system.steps` became.
    pub(super) fn operations(&mut self, system: &System, steps: &mut Vec<Step>) -> IdVec<ActionId, Vec<StepId>> {
        let wired = self.wired();
        let mut instances = IdVec::new();
        let mut terms = wired.wiring.now(&mut self.exprs, &self.store.variables);
        // Typing made one event for each operation of a node declaration, in the order of its protocol.
        for events in system.steps.chunk_by(|a, b| a.owner == b.owner) {
            let Some(id) = events[0].owner else { continue };
            for operation in 0..events.len() {
                let first = steps.len();
                let nodes =
                    wired.node_offsets[&id]..wired.node_offsets[&id] + self.store.storage(id, ROOT).elements.len();
                steps.extend(nodes.map(|node| terms.operation(Call { node, operation })));
                instances.push((first..steps.len()).collect());
            }
        }
        instances
    }

    /// Returns the steps that the topology's nodes take by themselves, such as fault handlers.
    pub(super) fn reactions(&mut self) -> Vec<Step> {
        let Some(wired) = self.wired.clone() else { return Vec::new() };
        wired.wiring.now(&mut self.exprs, &self.store.variables).reactions()
    }

    /// Returns the condition under which each of those steps is due.
    pub(super) fn due_reactions(&mut self) -> Vec<ExprId> {
        let clauses = self.reactions().into_iter().flat_map(|reaction| reaction.command.clauses);
        clauses.filter_map(|clause| if let Clause::Require(is_due) = clause { Some(is_due) } else { None }).collect()
    }

    /// Returns each node that `place` may denote, with the condition under which it does.
    fn candidate_nodes(&mut self, place: &Place) -> Lowered<Vec<(usize, ExprId)>> {
        let first = self.wired().node_offsets[&place.declaration];
        let access = self.accesses(place)?.remove(0);
        let positions = self.positions(&access.indices, &access.dimensions, place.span)?;
        Ok(self
            .candidates(&positions)
            .into_iter()
            .map(|(position, is_selected)| (first + position, is_selected))
            .collect())
    }

    /// Returns the condition that the node which `place` denotes satisfies `predicate`, by a case split on the node.
    fn node_satisfies(
        &mut self,
        place: &Place,
        mut predicate: impl FnMut(&mut Terms, usize) -> ExprId,
    ) -> Lowered<ExprId> {
        let candidates = self.candidate_nodes(place)?;
        self.with_terms(place.span, |terms| {
            let case = |(node, is_selected)| {
                let holds = predicate(terms, node);
                terms.exprs.and([is_selected, holds])
            };
            let cases: Vec<ExprId> = candidates.into_iter().map(case).collect();
            terms.exprs.or(cases)
        })
    }

    /// Lowers `enabled(node.operation)`.
    pub(super) fn operation_enabled(&mut self, &Operation { ref node, operation }: &Operation) -> Lowered<ExprId> {
        self.node_satisfies(node, |terms, node| terms.is_enabled(Call { node, operation }))
    }

    /// Lowers `faulty(…)` of a node, or with `None` of the whole topology.
    pub(super) fn is_faulty(&mut self, node: Option<&Place>, span: Span) -> Lowered<ExprId> {
        match node {
            Some(node) => self.node_satisfies(node, |terms, node| terms.is_unsettled(node)),
            None => self.with_terms(span, |terms| terms.is_calm()).map(|calm| self.exprs.not(calm)),
        }
    }

    /// Lowers `up(…)` of a node, or with `None` of the whole topology. A node is up if it is in a goal state and is not
    /// faulty.
    pub(super) fn is_up(&mut self, node: Option<&Place>, span: Span) -> Lowered<ExprId> {
        let goals = match self.wired().wiring.topology.goals() {
            Ok(goals) => goals,
            Err(why) => return refuse(Code::BadConstant, span, why),
        };
        let Some(node) = node else { return self.with_terms(span, |terms| terms.has_arrived(&goals)) };
        self.node_satisfies(node, |terms, node| {
            let unsettled = terms.is_unsettled(node);
            let parts = [terms.is_in(node, goals[node].clone()), terms.exprs.not(unsettled)];
            terms.exprs.and(parts)
        })
    }

    /// Executes `call node.operation`. Each reason for which the operation can be disabled raises a fault that violates
    /// `calls_enabled`.
    pub(super) fn call(&mut self, &Operation { node: ref place, operation }: &Operation) -> Lowered<()> {
        let candidates = self.candidate_nodes(place)?;
        let of_call = |terms: &mut Terms, (node, is_selected)| {
            let call = Call { node, operation };
            (is_selected, terms.refusals(call, is_selected, place.span), terms.effects(call))
        };
        let cases: Vec<_> =
            self.with_terms(place.span, |terms| candidates.into_iter().map(|case| of_call(terms, case)).collect())?;
        for (is_selected, refusals, effects) in cases {
            for refusal in refusals {
                self.raise_for(CALLS_ENABLED, refusal.condition, place.span, |_| refusal.what);
            }
            for (var, value) in effects {
                self.write_if(is_selected, var, value);
            }
        }
        Ok(())
    }
}
