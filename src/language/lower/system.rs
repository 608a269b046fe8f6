//! Assembles the model of a system: lays out its variables, and builds its initial command and its step instances.

use std::sync::Arc;

use super::store::Moment;
use super::{Lowered, Lowerer, refuse};
use crate::language::syntax::ast::Strength;
use crate::language::typing::tree::{self, ActionId, Binder, DeclId, DeclarationKind, ExprKind, IdVec, System};
use crate::model::{Command, DeadEnds, Domain, Frame, Model, Step, StepId, StepKind, VarId, Variable, View, ViewKind};
use crate::protocol::topology::Topology;
use crate::source::{Code, Diagnostic, Span};
use crate::spec::{Term, limits};

/// The label of the stuttering step, which a state may take if no action is enabled in it.
const IDLE: &str = "(idle)";

/// What laying out the variables yields besides the variables themselves.
#[derive(Default)]
struct Layout {
    /// How traces display the variables.
    views: Vec<View>,
    /// The variables that have a single initial value, each with that value.
    fixed: Vec<(VarId, i64)>,
}

impl Lowerer<'_> {
    /// Lowers a system to its model, its topology if it has one, and the term of the simulator's question if there is
    /// one. The result is valid only if nothing was added to `errors`.
    pub(super) fn model(
        mut self,
        system: &System,
        errors: &mut Vec<Diagnostic>,
    ) -> Option<(Model, Option<Arc<Topology>>, Option<Term>)> {
        let mut layout = Layout::default();
        for &id in &system.declarations {
            self.recording_errors(|this| this.check_constants_of(id));
        }
        for &id in system.declarations.iter().filter(|&&id| self.program.declarations[id].machine.is_none()) {
            self.recording_errors(|this| this.lay_out(id, &[], system, &mut layout));
        }
        if let Some(topology) = system.topology.as_ref().filter(|_| self.errors.is_empty()) {
            let added = self.recording_errors(|this| this.wire(system, topology, &mut layout.views));
            layout.fixed.extend(added.into_iter().flatten().map(|var| (var, 0)));
        }
        // Nothing can be lowered without its variables.
        if !self.errors.is_empty() {
            errors.append(&mut self.errors);
            return None;
        }
        let initial = self.recording_errors(|this| this.initial(system, &layout));
        let mut steps = Vec::new();
        let instances: IdVec<ActionId, Vec<StepId>> = if system.is_topology() {
            self.operations(system, &mut steps)
        } else {
            system
                .steps
                .iter()
                .map(|step| self.recording_errors(|this| this.instances(step, &mut steps)).unwrap_or_default())
                .collect()
        };
        let reactions = self.reactions();
        steps.extend(reactions);
        steps.push(Step {
            label: IDLE.into(),
            arguments: Vec::new(),
            span: None,
            kind: StepKind::Idle,
            command: Command::default(),
        });
        let claims = self.claims(system, &steps, &instances);
        let term = system.question.as_ref().and_then(|question| {
            let (value, fault) = self.recording_errors(|this| this.capture_faults(|this| this.value(question)))?;
            Some(Term { value, fault, sort: self.sort(question.ty) })
        });
        errors.append(&mut self.errors);
        let topology = self.wired.as_ref().map(|wired| wired.wiring.topology.clone());
        let charts = self.machine_charts(system, &layout.views);
        let model = Model {
            name: system.name.text.clone(),
            span: system.name.span,
            exprs: self.exprs,
            variables: self.store.variables,
            views: layout.views,
            charts: topology.iter().map(|topology| topology.chart()).chain(charts).map(Arc::new).collect(),
            initial: initial?,
            steps,
            tick: None,
            dead_ends: DeadEnds::Stutter,
            faults: self.faults,
            fault_checks: self.fault_checks,
            proviso: None,
            claims,
        };
        Some((model, topology, term))
    }

    /// Allocates a declaration's variables for one instance of the machine that holds it. The members of a machine come
    /// right after its state, so that related variables are adjacent.
    fn lay_out(&mut self, id: DeclId, instance: &[i64], system: &System, layout: &mut Layout) -> Lowered<()> {
        let declaration = self.declaration(id);
        if !matches!(declaration.kind, DeclarationKind::Var { .. } | DeclarationKind::Channel { .. }) {
            return Ok(());
        }
        let span = declaration.name.span;
        let Some(tuples) = self.cartesian_product(&declaration.binders[instance.len()..], limits::CELLS)? else {
            return too_many_cells(span);
        };
        let members: Vec<DeclId> = system
            .declarations
            .iter()
            .copied()
            .filter(|&member| self.declaration(member).machine == Some(id))
            .collect();
        for tuple in tuples {
            let tuple = [instance, &tuple].concat();
            let indices: Vec<_> = self.constants(&tuple).into_iter().zip(self.domains(&declaration.binders)?).collect();
            let name = self.place_name(id, &indices).fill(&mut Frame::new(&self.exprs, &[]));
            let first = self.store.variables.len();
            self.store.elements.entry(id).or_default().push(first);
            let kind = self.lay_out_element(id, &tuple, &name, layout)?;
            layout.views.push(View { name, kind });
            for &member in &members {
                self.lay_out(member, &tuple, system, layout)?;
            }
        }
        Ok(())
    }

    /// Allocates the variables of one element of a variable or channel, and records their initial values.
    fn lay_out_element(&mut self, id: DeclId, tuple: &[i64], name: &str, layout: &mut Layout) -> Lowered<ViewKind> {
        let declaration = self.declaration(id);
        let span = declaration.name.span;
        match &declaration.kind {
            DeclarationKind::Var { domain, initial, .. } => {
                let domain = self.domain(domain)?;
                let var = self.add_variable(domain, span)?;
                if !matches!(initial.kind, ExprKind::Any) {
                    let (value, span) = self.entry(id, initial, tuple)?;
                    if !domain.contains(value) {
                        return refuse(
                            Code::InitialState,
                            span,
                            format!("`{name}` starts as {value}, which is outside {domain}"),
                        );
                    }
                    layout.fixed.push((var, value));
                }
                Ok(ViewKind::Scalar(var, self.sort(declaration.ty)))
            }
            DeclarationKind::Channel { fields, size } => {
                let capacity = self.constant(size, Vec::new())?;
                if !(1..=limits::CELLS as i64).contains(&capacity) {
                    return refuse(
                        Code::BadConstant,
                        size.span,
                        format!("a channel's size is from 1 to {}, not {capacity}", limits::CELLS),
                    );
                }
                let length = self.store.variables.len();
                let field_domains = self.domains(fields)?;
                let contents = (0..capacity).flat_map(|_| field_domains.iter().copied());
                for domain in [Domain { low: 0, high: capacity }].into_iter().chain(contents) {
                    layout.fixed.push((self.add_variable(domain, span)?, domain.low));
                }
                let message = |slot: usize| {
                    let cells = 1 + slot * fields.len()..;
                    let decoder = |(field, cell): (&Binder, _)| {
                        (field.name.to_string(), crate::model::Decoder::Scalar(cell, self.sort(field.domain.ty)))
                    };
                    fields.iter().zip(cells).map(decoder).collect()
                };
                let decoder =
                    crate::model::Decoder::Queue { length: 0, messages: (0..capacity as usize).map(message).collect() };
                Ok(ViewKind::Structured(length..self.store.variables.len(), Arc::new(decoder)))
            }
            _ => unreachable!("only variables and channels are laid out"),
        }
    }

    fn add_variable(&mut self, domain: Domain, span: Span) -> Lowered<VarId> {
        if self.store.variables.len() == limits::CELLS {
            return too_many_cells(span);
        }
        self.store.variables.push(Variable { domain, auxiliary: false });
        Ok(self.store.variables.len() - 1)
    }

    /// Builds the command whose branches are the initial states.
    fn initial(&mut self, system: &System, layout: &Layout) -> Lowered<Command> {
        let result = self.at_moment(Moment::Start, |this| {
            for &(var, value) in &layout.fixed {
                this.store.write(var, this.exprs.constant(value));
            }
            system.initially.iter().try_for_each(|condition| this.require_conjuncts(condition))?;
            // Reading a variable that has no value yet makes it a choice over its whole domain.
            (0..this.store.variables.len()).for_each(|var| _ = this.read(var));
            Ok(())
        });
        let command = self.finish_command();
        result.map(|()| command)
    }

    /// Appends one model step for each valuation of the step's binders, and returns their ids.
    fn instances(&mut self, step: &tree::Step, steps: &mut Vec<Step>) -> Lowered<Vec<StepId>> {
        let first = steps.len();
        let Some(tuples) = self.cartesian_product(&step.binders, limits::INSTANCES - first)? else {
            let message = format!("a system has at most {} instances of actions and events", limits::INSTANCES);
            return refuse(Code::Limit, step.name.span, message);
        };
        let kind = if step.strength == Strength::Event { StepKind::Optional } else { StepKind::Urgent };
        for tuple in tuples {
            steps.push(Step {
                label: self.label(step, &tuple),
                arguments: Vec::new(),
                span: Some(step.extent),
                kind,
                command: self.command(step, &tuple)?,
            });
        }
        Ok((first..steps.len()).collect())
    }

    /// Returns the name of a step instance, such as `Agent[0].report(1)`. With no values it is `Agent.report`.
    pub(super) fn label(&self, step: &tree::Step, values: &[i64]) -> String {
        let listed = |binders: &[Binder], values: &[i64], open: char, close: char| {
            let shown =
                binders.iter().zip(values).map(|(binder, &value)| self.sort(binder.domain.ty).value(value).to_string());
            if values.is_empty() {
                String::new()
            } else {
                format!("{open}{}{close}", shown.collect::<Vec<_>>().join(", "))
            }
        };
        let owner = step.owner.map(|owner| self.declaration(owner));
        let dimensions = owner.map_or(0, |owner| owner.binders.len());
        let (indices, arguments) = values.split_at(dimensions.min(values.len()));
        let owner = owner.map_or(String::new(), |owner| {
            format!("{}{}.", owner.name.text, listed(&owner.binders, indices, '[', ']'))
        });
        format!("{owner}{}{}", step.name.text, listed(&step.binders[dimensions..], arguments, '(', ')'))
    }
}

fn too_many_cells<T>(span: Span) -> Lowered<T> {
    refuse(Code::Limit, span, format!("a system has at most {} variables, counting every element", limits::CELLS))
}
