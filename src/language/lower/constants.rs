//! Constant evaluation: tables and initial values, which are known before the system runs.

use std::rc::Rc;

use super::encoding::Misfits;
use super::instances::InstanceId;
use super::layout::Layout;
use super::values::Symbolic;
use super::{Lowered, Lowerer, refuse};
use crate::language::typing::tree::{DeclId, DeclarationKind, Expr, ExprKind};
use crate::model::{ExprId, Frame, Phrase};
use crate::source::{Code, Span};
use crate::spec::limits;

impl<'a> Lowerer<'a> {
    /// Evaluates the constant parts of a declaration in each of its instances, so that their errors are reported even
    /// if nothing uses it.
    pub(super) fn check_constants_of(&mut self, id: DeclId) -> Lowered<()> {
        let declaration = self.declaration(id);
        let check = |this: &mut Self| {
            this.layouts(&declaration.binders)?;
            match &declaration.kind {
                DeclarationKind::Const(..) => this.table(id, this.instance).map(drop),
                DeclarationKind::Type(domain) | DeclarationKind::Var { domain, .. } => this.layout(domain).map(drop),
                _ => Ok(()),
            }
        };
        self.in_each_instance(declaration.instance, check).map(drop)
    }

    /// Runs `work`, which evaluates only constants. A fault, such as a division by zero, is an error in the spec.
    pub(super) fn constantly<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let (result, fault) = self.capture_faults(work)?;
        let mut frame = Frame::new(&self.exprs, &[]);
        match frame.fault(fault) {
            Some(fault) => refuse(Code::BadConstant, self.faults[fault].span, self.faults[fault].what.fill(&mut frame)),
            None => Ok(result),
        }
    }

    /// Evaluates a constant scalar.
    pub(super) fn constant(&mut self, expr: &Expr) -> Lowered<i64> {
        let term = self.constantly(|this| this.term(expr))?;
        Ok(Frame::new(&self.exprs, &[]).value(term))
    }

    /// Evaluates the condition of `expect fail`. A claim without one is expected to hold.
    pub(super) fn expectation(&mut self, when: Option<&Expr>) -> Lowered<bool> {
        when.map_or(Ok(false), |when| Ok(self.constant(when)? != 0))
    }

    /// Returns a constant's entries in row-major order. A single value is a table with one entry.
    pub(super) fn table(&mut self, id: DeclId, instance: InstanceId) -> Lowered<Rc<[Symbolic]>> {
        if let Some(table) = self.tables.get(&(id, instance)) {
            return Ok(table.clone());
        }
        let table = self.inside(instance, Vec::new(), |this| this.new_table(id))?;
        self.tables.insert((id, instance), table.clone());
        Ok(table)
    }

    fn new_table(&mut self, id: DeclId) -> Lowered<Rc<[Symbolic]>> {
        let declaration = self.declaration(id);
        let DeclarationKind::Const(value, domain) = &declaration.kind else {
            unreachable!("only constants have tables")
        };
        let Some(tuples) = self.cartesian_product(&declaration.binders, limits::CELLS)? else {
            return refuse(
                Code::Limit,
                declaration.name.span,
                format!("a table has at most {} entries", limits::CELLS),
            );
        };
        let layout = domain.as_ref().map(|domain| self.layout(domain)).transpose()?;
        let entry = |tuple: &Vec<Symbolic>| {
            let (entry, span) = self.entry(id, value, tuple)?;
            let Some(layout) = &layout else { return Ok(entry) };
            let lead = |this: &mut Self| Phrase::new("`").then(this.place_name(id, this.instance, tuple)).text("` is ");
            self.constant_within(&entry, layout, (Code::BadConstant, span), lead)
        };
        tuples.iter().map(entry).collect()
    }

    /// Returns a constant that has to be in a domain, and otherwise is an error with this code and place.
    pub(super) fn constant_within(
        &mut self,
        value: &Symbolic,
        layout: &Rc<Layout>,
        (code, span): (Code, Span),
        lead: impl FnOnce(&mut Self) -> Phrase,
    ) -> Lowered<Symbolic> {
        let mut misfits = Misfits::default();
        let fitted = self.conform(layout, value, ExprId::TRUE, &mut misfits);
        if self.exprs.or(misfits.all()) == ExprId::FALSE {
            return Ok(fitted);
        }
        let lead = lead(self);
        refuse(code, span, self.filled(&self.misfit_message(lead, value, layout)))
    }

    /// Evaluates the initialiser of a table or array at the indices `tuple`. Returns the value and where it is written.
    pub(super) fn entry(&mut self, id: DeclId, mut value: &'a Expr, tuple: &[Symbolic]) -> Lowered<(Symbolic, Span)> {
        let declaration = self.declaration(id);
        // Descend one list for each dimension. An expression that is not a list covers all remaining dimensions.
        for (binder, index) in declaration.binders.iter().zip(tuple).skip(self.inherited_binders(id)) {
            let ExprKind::Entries(entries) = &value.kind else { break };
            let layout = self.layout(&binder.domain)?;
            if entries.len() as u64 != layout.count {
                let message =
                    format!("this list has {} entries, and its dimension has {}", entries.len(), layout.count);
                return refuse(Code::BadConstant, value.span, message);
            }
            let position = self.positions(std::slice::from_ref(index), &[layout], value.span)?;
            value = &entries[self.candidates(&position)[0].0];
        }
        let entry = self.constantly(|this| this.with_locals(tuple.to_vec(), |this| this.value(value)))?;
        Ok((entry, value.span))
    }

    /// Returns how many of a declaration's first binders are the dimensions of its machine.
    pub(super) fn inherited_binders(&self, id: DeclId) -> usize {
        self.declaration(id).machine.map_or(0, |machine| self.declaration(machine).binders.len())
    }
}
