//! Type-checks calls of the built-in functions.

use super::expr::error_expr;
use super::scopes::{Class, Meaning};
use super::tree::{Expr, ExprKind, Type};
use super::{Checker, Context};
use crate::language::syntax::ast::{self, Path, Segment};
use crate::source::{Code, Diagnostic};

/// The built-in functions that are available without a topology.
pub const FUNCTIONS: [&str; 9] = ["min", "max", "abs", "len", "tail", "prefix", "before", "unchanged", "enabled"];

impl Checker<'_> {
    /// Checks a call of a built-in function. Returns `None` if the segment is not one, or if a definition with
    /// parameters or a constructor replaces it.
    pub(super) fn function(&mut self, call: &Segment, hint: &Type, context: &mut Context) -> Option<Expr> {
        let name = call.name.text.as_str();
        let span = call.span;
        let arguments = call.arguments.as_ref()?;
        let is_topology_predicate = matches!(name, "enabled" | "up" | "faulty") && self.has_topology(context.scope);
        if !(FUNCTIONS.contains(&name) || is_topology_predicate)
            || self.is_function(context.scope, name)
            || self.is_constructor(name, context)
            || !call.indices.is_empty()
        {
            return None;
        }
        let predicate =
            |kind: Option<ExprKind>| Some(kind.map_or(error_expr(span), |kind| Expr { kind, ty: Type::Bool, span }));
        // `enabled` takes either a step of the system or an operation of a node.
        let names_node = |path: &Path| {
            let owner = path.owners.first().and_then(|owner| self.lookup(context.scope, &owner.name.text));
            owner.is_some_and(|id| self.class(id) == Class::Node)
        };
        if let ("enabled", [ast::Expr { kind: ast::ExprKind::Path(step), .. }]) = (name, &arguments[..])
            && !names_node(step)
        {
            return predicate(self.step_enabled(&call.name, step, context));
        }
        if is_topology_predicate {
            return predicate(self.topology_predicate(&call.name, arguments, context));
        }
        let mut integers =
            || arguments.iter().map(|argument| self.expr_of_type(argument, &Type::Int, context)).collect::<Vec<_>>();
        let (kind, ty) = match (name, &arguments[..]) {
            ("min", [_, _, ..]) => (ExprKind::Min(integers()), Type::Int),
            ("max", [_, _, ..]) => (ExprKind::Max(integers()), Type::Int),
            ("abs", [_]) => (ExprKind::Abs(integers().remove(0).into()), Type::Int),
            ("len", [measured]) => (self.length(measured, context), Type::Int),
            ("tail", [list]) => {
                let list = self.list(list, hint, context);
                let ty = list.ty.present().clone();
                (ExprKind::Tail(list.into()), ty)
            }
            ("prefix", [list, length]) => {
                let list = self.list(list, hint, context);
                let ty = list.ty.present().clone();
                (ExprKind::Prefix(list.into(), self.expr_of_type(length, &Type::Int, context).into()), ty)
            }
            ("before", [inner]) if context.allows_before => {
                context.allows_before = false;
                let inner = self.hinted(inner, hint, context);
                context.allows_before = true;
                let ty = inner.ty.clone();
                (ExprKind::Before(inner.into()), ty)
            }
            ("before", [_]) => {
                let rule = "`before` belongs in an invariant with `on`, and not inside another `before`";
                return Some(self.out_of_place(span, rule));
            }
            ("unchanged", [_, ..]) => {
                return Some(self.out_of_place(span, "`unchanged` is only ever the whole body of a `settles` claim"));
            }
            _ => {
                let takes = match name {
                    "min" | "max" => "two or more integers, or `p in D: e`",
                    "len" => "one set, list or channel",
                    "tail" => "one list",
                    "prefix" => "a list and a length",
                    "enabled" => "one action or event",
                    "unchanged" => "one or more values",
                    _ => "one value",
                };
                self.error(Diagnostic::at(Code::Arity, span, format!("`{name}` takes {takes}")));
                return Some(error_expr(span));
            }
        };
        Some(Expr { kind, ty, span })
    }

    /// Returns whether `name` builds a record, or a value of an enum that has fields.
    fn is_constructor(&mut self, name: &str, context: &Context) -> bool {
        match self.meaning(name, None, context) {
            Meaning::Declaration(id) => self.is_record(id),
            Meaning::Values(values) => values.iter().any(|value| {
                self.declaration(value.owner, None).is_some_and(|owner| matches!(owner.ty, Type::Data(_)))
            }),
            Meaning::Local(_) | Meaning::Unknown => false,
        }
    }

    /// Checks the argument of `len`.
    fn length(&mut self, measured: &ast::Expr, context: &mut Context) -> ExprKind {
        let is_channel = self.as_channel(measured, context).is_some();
        match self.channel_or_value(measured, context) {
            Expr { kind: ExprKind::Use(channel), .. } if is_channel => ExprKind::Len(channel),
            collection => {
                self.require_collection(&collection, "a set, a list or a channel");
                ExprKind::Size(collection.into())
            }
        }
    }

    /// Checks an argument that has to be a list.
    fn list(&mut self, list: &ast::Expr, hint: &Type, context: &mut Context) -> Expr {
        let list = self.hinted(list, hint, context);
        if matches!(list.ty.present(), Type::List(_) | Type::Unknown) {
            return list;
        }
        self.mismatch(&list, "a list");
        error_expr(list.span)
    }
}
