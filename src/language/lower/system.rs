//! Assembles the model of a system from its variables, its steps and its claims.

use std::sync::Arc;

use super::Lowerer;
use super::steps::Steps;
use crate::language::typing::tree::System;
use crate::model::{DeadEnds, Model, View};
use crate::protocol::topology::Topology;
use crate::source::Diagnostic;
use crate::spec::Term;

impl<'a> Lowerer<'a> {
    /// Lowers a system's variables and steps. It returns `None` if the variables have errors, since nothing can be
    /// lowered without them. Otherwise, the result is still valid only if there was no error.
    pub(super) fn behaviour(&mut self, system: &'a System) -> Option<(Vec<View>, Steps)> {
        self.steps = &system.steps;
        let variables = self.lay_out_system(system);
        if !self.errors.is_empty() {
            return None;
        }
        let initial = self.recording_errors(|this| this.initial(system, &variables)).unwrap_or_default();
        Some((variables.views, self.all_steps(system, initial)))
    }

    /// Lowers a system to its model, its topology if it has one, and the term of the simulator's question if there is
    /// one. The result is valid only if nothing was added to `errors`.
    pub(super) fn model(
        mut self,
        system: &'a System,
        errors: &mut Vec<Diagnostic>,
    ) -> Option<(Model, Option<Arc<Topology>>, Option<Term>)> {
        let Some((views, mut steps)) = self.behaviour(system) else {
            errors.append(&mut self.errors);
            return None;
        };
        let claims = self.claims(system, &mut steps);
        let term = system.question.as_ref().and_then(|question| {
            let (value, fault) = self.recording_errors(|this| this.capture_faults(|this| this.value(question)))?;
            Some(Term { value: self.readout(&value, &question.ty), fault })
        });
        errors.append(&mut self.errors);
        let topology = self.wired.as_ref().map(|wired| wired.wiring.topology.clone());
        let charts = self.machine_charts(system, &views);
        let proviso = self.bounds_proviso(system);
        let model = Model {
            name: system.name.text.clone(),
            span: system.name.span,
            exprs: self.exprs,
            variables: self.store.variables,
            views,
            suggested_order: Vec::new(),
            favors_explicit_search: false,
            agents: Vec::new(),
            charts: topology.iter().map(|topology| topology.chart()).chain(charts).map(Arc::new).collect(),
            initial: steps.initial,
            steps: steps.all,
            tick: steps.tick,
            dead_ends: DeadEnds::Stutter,
            faults: self.faults,
            fault_checks: self.fault_checks,
            proviso,
            claims,
        };
        Some((model, topology, term))
    }
}
