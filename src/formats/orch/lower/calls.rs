//! A system's dealings with its topology: calls, and questions about nodes.

use std::rc::Rc;
use std::sync::Arc;

use super::topologies::Firsts;
use super::{Lowered, Lowerer, refuse};
use crate::formats::orch::typing::tree::{self, Operation, Place, System};
use crate::model::{ExprId, Step, StepId, VarId, View};
use crate::protocol::topology::Call;
use crate::protocol::wiring::{Terms, Wiring};
use crate::source::{Code, Span};

pub const CALLS_ENABLED: &str = "calls_enabled";

pub struct Wired {
    pub wiring: Wiring,
    firsts: Firsts,
}

impl Lowerer<'_> {
    /// Gives the variables that it adds.
    pub(super) fn wire(
        &mut self,
        system: &System,
        written: &tree::Topology,
        views: &mut Vec<View>,
    ) -> Lowered<Vec<VarId>> {
        let (topology, firsts) = self.topology(system, written)?;
        let states: Vec<VarId> = written.nodes.iter().flat_map(|node| self.store.elements[&node.id].clone()).collect();
        let (nodes, wiring) = (states.len(), Wiring::new(Arc::new(topology), states, &mut self.store.variables, views));
        let added = wiring.variables[nodes..].to_vec();
        self.wired = Some(Rc::new(Wired { wiring, firsts }));
        Ok(added)
    }

    fn wired(&self) -> Rc<Wired> {
        self.wired.clone().expect("typing lets only a system with a topology name its nodes")
    }

    /// As the nodes are at this point of a body.
    fn with_terms<T>(&mut self, span: Span, work: impl FnOnce(&mut Terms) -> T) -> Lowered<T> {
        let wired = self.wired();
        self.spend(wired.wiring.variables.len(), span)?;
        let values = wired.wiring.variables.iter().map(|&var| self.read(var)).collect();
        Ok(work(&mut wired.wiring.at(&mut self.exprs, values)))
    }

    /// Adds a topology's operations as events, and gives the steps of each of the system's.
    pub(super) fn operations(&mut self, system: &System, steps: &mut Vec<Step>) -> Vec<Vec<StepId>> {
        let (wired, mut instances) = (self.wired(), Vec::new());
        let mut terms = wired.wiring.now(&mut self.exprs, &self.store.variables);
        for events in system.steps.chunk_by(|a, b| a.owner == b.owner) {
            let Some(id) = events[0].owner else { continue };
            for operation in 0..events.len() {
                let (first, nodes) =
                    (steps.len(), wired.firsts[&id]..wired.firsts[&id] + self.store.elements[&id].len());
                steps.extend(nodes.map(|node| terms.operation(Call { node, operation })));
                instances.push((first..steps.len()).collect());
            }
        }
        instances
    }

    pub(super) fn reactions(&mut self) -> Vec<Step> {
        let Some(wired) = self.wired.clone() else { return Vec::new() };
        wired.wiring.now(&mut self.exprs, &self.store.variables).reactions()
    }

    /// Each node that the place may mean, with the condition that it does.
    fn meant(&mut self, place: &Place) -> Lowered<Vec<(usize, ExprId)>> {
        let (first, indices) = (self.wired().firsts[&place.declaration], self.indices(place)?);
        Ok(self.candidates(&indices).into_iter().map(|(position, is_it)| (first + position, is_it)).collect())
    }

    fn of_meant(&mut self, place: &Place, mut is_so: impl FnMut(&mut Terms, usize) -> ExprId) -> Lowered<ExprId> {
        let meant = self.meant(place)?;
        self.with_terms(place.span, |terms| {
            let case = |(node, is_it)| {
                let is_so = is_so(terms, node);
                terms.exprs.and([is_it, is_so])
            };
            let cases: Vec<ExprId> = meant.into_iter().map(case).collect();
            terms.exprs.or(cases)
        })
    }

    pub(super) fn is_enabled(&mut self, &Operation { ref node, operation }: &Operation) -> Lowered<ExprId> {
        self.of_meant(node, |terms, node| terms.is_enabled(Call { node, operation }))
    }

    pub(super) fn is_faulty(&mut self, node: Option<&Place>, span: Span) -> Lowered<ExprId> {
        match node {
            Some(node) => self.of_meant(node, |terms, node| terms.is_unsettled(node)),
            None => self.with_terms(span, |terms| terms.is_calm()).map(|calm| self.exprs.not(calm)),
        }
    }

    pub(super) fn is_up(&mut self, node: Option<&Place>, span: Span) -> Lowered<ExprId> {
        let goals = match self.wired().wiring.topology.goals() {
            Ok(goals) => goals,
            Err(why) => return refuse(Code::BadConstant, span, why),
        };
        let Some(node) = node else { return self.with_terms(span, |terms| terms.has_arrived(&goals)) };
        self.of_meant(node, |terms, node| {
            let unsettled = terms.is_unsettled(node);
            let parts = [terms.is_in(node, goals[node].clone()), terms.exprs.not(unsettled)];
            terms.exprs.and(parts)
        })
    }

    pub(super) fn call(&mut self, &Operation { node: ref place, operation }: &Operation) -> Lowered<()> {
        let meant = self.meant(place)?;
        let of_call = |terms: &mut Terms, (node, is_it)| {
            let call = Call { node, operation };
            (is_it, terms.refusals(call, is_it, place.span), terms.effects(call))
        };
        let cases: Vec<_> =
            self.with_terms(place.span, |terms| meant.into_iter().map(|case| of_call(terms, case)).collect())?;
        for (is_it, refusals, effects) in cases {
            for refusal in refusals {
                self.raise_for(CALLS_ENABLED, refusal.condition, place.span, |_| refusal.what);
            }
            for (var, value) in effects {
                let old = self.read(var);
                self.store.write(var, self.exprs.ite(is_it, value, old));
            }
        }
        Ok(())
    }
}
