//! Lays out a system's variables, and builds its initial command.

use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;

use super::layout::{Layout, LayoutKind};
use super::pruning::with_early_guards;
use super::store::{Moment, Storage};
use super::values::Symbolic;
use super::{Lowered, Lowerer, refuse};
use crate::language::typing::tree::{DeclId, DeclarationKind, ExprKind, System, VarRole};
use crate::model::{Command, Decoder, ExprId, Phrase, VarId, Variable, View, ViewKind};
use crate::source::{Code, Span};
use crate::spec::limits;

/// What laying out the variables yields besides the variables themselves.
#[derive(Default)]
pub struct Variables {
    /// How traces display the variables.
    pub views: Vec<View>,
    /// The variables that have a single initial value, each with that value.
    fixed: Vec<(VarId, ExprId)>,
}

/// Maps a `use` and a machine, either of which may be absent, to the declarations that are directly inside.
type Members = HashMap<(Option<DeclId>, Option<DeclId>), Vec<DeclId>>;

impl Lowerer<'_> {
    /// Checks the system's constants, and allocates its variables. The result is valid only if there was no error.
    pub(super) fn lay_out_system(&mut self, system: &System) -> Variables {
        let mut variables = Variables::default();
        let mut members = Members::new();
        for &id in &system.declarations {
            self.recording_errors(|this| this.check_constants_of(id));
            members.entry((self.declaration(id).instance, self.declaration(id).machine)).or_default().push(id);
        }
        for &id in members.get(&(None, None)).into_iter().flatten() {
            self.recording_errors(|this| this.lay_out(id, &[], &members, &mut variables));
        }
        if let Some(topology) = system.topology.as_ref().filter(|_| self.errors.is_empty()) {
            let added = self.recording_errors(|this| this.wire(system, topology, &mut variables.views));
            variables.fixed.extend(added.into_iter().flatten().map(|var| (var, ExprId::FALSE)));
        }
        variables
    }

    /// Allocates a declaration's variables for the machine with these indices. The members of a machine come right
    /// after its state, and those of a module's instance together, so that related variables are adjacent.
    fn lay_out(
        &mut self,
        id: DeclId,
        machine: &[Symbolic],
        members: &Members,
        variables: &mut Variables,
    ) -> Lowered<()> {
        let declaration = self.declaration(id);
        let members_of = |owners| members.get(&owners).into_iter().flatten();
        let layout = match &declaration.kind {
            DeclarationKind::Instance { .. } => {
                return self.children(self.instance, id)?.try_for_each(|child| {
                    self.inside(child, Vec::new(), |this| {
                        members_of((Some(id), None))
                            .try_for_each(|&member| this.lay_out(member, &[], members, variables))
                    })
                });
            }
            DeclarationKind::Var { domain, .. } => self.layout(domain)?,
            DeclarationKind::Channel { size, .. } => {
                let capacity = self.capacity(size, "channel")?;
                Layout::new(declaration.ty.clone(), LayoutKind::List(self.layout_of_fields(id)?, capacity))
            }
            _ => return Ok(()),
        };
        let span = declaration.name.span;
        let Some(tuples) = self.cartesian_product(&declaration.binders[machine.len()..], limits::CELLS)? else {
            return too_many_cells(span);
        };
        let mut decoder = None;
        for tuple in tuples {
            let tuple = [machine, &tuple].concat();
            let first = self.store.variables.len();
            if layout.width > limits::CELLS - first {
                return too_many_cells(span);
            }
            self.store.variables.extend(layout.cells().into_iter().map(|domain| Variable { domain, auxiliary: false }));
            let storage = Storage { layout: layout.clone(), elements: Vec::new() };
            self.store.storages.entry((id, self.instance)).or_insert(storage).elements.push(first);
            self.store.timers.extend((declaration.role() == Some(VarRole::Timer)).then_some(first));
            let name = self.filled(&self.place_name(id, self.instance, &tuple));
            match self.initial_cells(id, &tuple, &layout, &name)? {
                Some(cells) => variables.fixed.extend((first..).zip(cells)),
                None => drop(self.store.free.insert(first, layout.clone())),
            }
            let kind = match layout.range() {
                Some(_) => ViewKind::Scalar(first, self.sort(&layout.ty)),
                None => {
                    let decoder = decoder.get_or_insert_with(|| Arc::new(self.view_decoder(id, &layout)));
                    ViewKind::Structured(first..first + layout.width, decoder.clone())
                }
            };
            variables.views.push(View { name, kind });
            for &member in members_of((declaration.instance, Some(id))) {
                self.lay_out(member, &tuple, members, variables)?;
            }
        }
        Ok(())
    }

    /// Returns the cells that one element starts with, or `None` if it starts with any value.
    fn initial_cells(
        &mut self,
        id: DeclId,
        tuple: &[Symbolic],
        layout: &Rc<Layout>,
        name: &str,
    ) -> Lowered<Option<Vec<ExprId>>> {
        let DeclarationKind::Var { initial, .. } = &self.declaration(id).kind else {
            return Ok(Some(self.lowest_cells(layout)));
        };
        if matches!(initial.kind, ExprKind::Any) {
            return Ok(None);
        }
        let (value, span) = self.entry(id, initial, tuple)?;
        let lead = |_: &mut Self| Phrase::new(format!("`{name}` starts as "));
        let value = self.constant_within(&value, layout, (Code::InitialState, span), lead)?;
        Ok(Some(self.encode(layout, &value)))
    }

    /// Returns how traces decode an element. The messages of a channel are shown without the name of a type.
    fn view_decoder(&self, id: DeclId, layout: &Layout) -> Decoder {
        match self.decoder(layout, 0) {
            Decoder::List { length, items } if self.declaration(id).role().is_none() => {
                let fields = |item| if let Decoder::Record(_, fields) = item { fields } else { Vec::new() };
                let sorted_by = layout.item(0).filter(|_| self.is_unordered(id)).map(|(message, _)| {
                    let mut offsets = Vec::from_iter(0..message.width);
                    message.by_significance(&mut offsets);
                    offsets
                });
                Decoder::Queue { length, messages: items.into_iter().map(fields).collect(), sorted_by }
            }
            decoder => decoder,
        }
    }

    /// Returns the first variable of each element of a declaration, in all instances of its module.
    pub(super) fn elements_in_all_instances(&mut self, id: DeclId) -> Lowered<Vec<VarId>> {
        let instances = self.instances_of(self.declaration(id).instance)?;
        Ok(instances.into_iter().flat_map(|instance| self.store.storage(id, instance).elements.clone()).collect())
    }

    /// Builds the command whose branches are the initial states.
    pub(super) fn initial(&mut self, system: &System, variables: &Variables) -> Lowered<Command> {
        let result = self.at_moment(Moment::Start, |this| {
            variables.fixed.iter().for_each(|&(var, value)| this.store.write(var, value));
            for condition in &system.initially {
                this.in_each_instance(condition.instance, |this| this.require_conjuncts(&condition.part))?;
            }
            // Reading a variable that has no value yet makes it a choice over its whole domain.
            (0..this.store.variables.len()).for_each(|var| _ = this.read(var));
            Ok(())
        });
        let (command, _) = self.finish_command();
        result.map(|()| Command { clauses: with_early_guards(&mut self.exprs, command.clauses), ..command })
    }
}

fn too_many_cells<T>(span: Span) -> Lowered<T> {
    refuse(Code::Limit, span, format!("a system has at most {} variables, counting every element", limits::CELLS))
}
