//! Type-checks expressions, and enforces where temporal operators may occur.

use super::scopes::Class;
use super::tree::{DeclId, Expr, ExprKind, Type};
use super::{Checker, Context};
use crate::language::syntax::ast::{self, Collection, Operator, Quantifier, Temporal};
use crate::model::Ltl;
use crate::source::{Code, Diagnostic, Span};

/// Returns a placeholder for an expression whose error has been reported. Its type causes no further errors.
pub fn error_expr(span: Span) -> Expr {
    Expr { kind: ExprKind::Value(0), ty: Type::Unknown, span }
}

impl Checker<'_> {
    /// Words a type for a message, as in "a bool".
    pub(super) fn describe(&self, ty: &Type) -> String {
        match ty {
            Type::Bool => "a bool".into(),
            Type::Int | Type::Unknown => "an integer".into(),
            &Type::Enum(id) | &Type::Data(id) => {
                let kind = match self.class(id) {
                    Class::Machine | Class::Node => "state",
                    Class::Channel => "message",
                    _ => "value",
                };
                format!("a {kind} of `{}`", self.entries[id].name.text)
            }
            Type::Optional(present) if **present == Type::Nothing => "`none`".into(),
            Type::Optional(present) => format!("{} or `none`", self.describe(present)),
            Type::Set(element) if **element == Type::Nothing => "an empty set".into(),
            Type::List(element) if **element == Type::Nothing => "an empty list".into(),
            Type::Set(_) | Type::List(_) => format!("a {}", self.spell(ty)),
            Type::Array(..) => format!("an {}", self.spell(ty)),
            Type::Nothing => "no value".into(),
        }
    }

    /// Spells a type as a domain would be written, as in "set of Phase".
    fn spell(&self, ty: &Type) -> String {
        match ty {
            Type::Bool => "bool".into(),
            Type::Int => "int".into(),
            &Type::Enum(id) | &Type::Data(id) => self.entries[id].name.text.clone(),
            Type::Optional(present) => format!("optional {}", self.spell(present)),
            Type::Set(member) => format!("set of {}", self.spell(member)),
            Type::List(item) => format!("list of {}", self.spell(item)),
            Type::Array(index, element) => format!("array of {} by {}", self.spell(element), self.spell(index)),
            Type::Nothing | Type::Unknown => "anything".into(),
        }
    }

    /// Returns the machine or node whose states are the values of `ty`, if there is one.
    pub(super) fn machine_of(&self, ty: &Type) -> Option<DeclId> {
        match *ty {
            Type::Enum(id) if matches!(self.class(id), Class::Machine | Class::Node) => Some(id),
            _ => None,
        }
    }

    /// Reports that `found` stands where `wanted` was expected.
    pub(super) fn mismatch(&mut self, found: &Expr, wanted: &str) {
        self.error(self.mismatch_error(found, wanted));
    }

    fn mismatch_error(&self, found: &Expr, wanted: &str) -> Diagnostic {
        Diagnostic::at(Code::Type, found.span, format!("expected {wanted}, found {}", self.describe(&found.ty)))
    }

    /// Reports a type mismatch unless `found` fits the type `wanted`.
    pub(super) fn require(&mut self, found: &Expr, wanted: &Type) {
        if found.ty.fits(wanted) {
            return;
        }
        let error = self.mismatch_error(found, &self.describe(wanted));
        self.error(match (wanted, &found.ty) {
            (Type::Bool, Type::Int) => error.help("compare it, as in `x > 0`"),
            (Type::Int, Type::Bool) => error.help("write `if … then 1 else 0`, or use `count`"),
            (Type::Bool, _) if self.machine_of(&found.ty).is_some() => error.help("test a machine's state with `is`"),
            (Type::Array(..), Type::Array(..) | Type::List(_)) => error,
            (Type::Array(..), _) => error.help("give the array an index, or write a list such as `[i in D: e]`"),
            (_, Type::Array(..)) => error.help("give the array an index"),
            (Type::Set(member), _) if found.ty.fits(member) => error.help("write `{x}` for the set of just `x`"),
            (Type::List(item), _) if found.ty.fits(item) => error.help("write `[x]` for the list of just `x`"),
            _ => error,
        });
    }

    /// Returns the type that has the values of `ty` and that of `other`, and reports a mismatch if there is none.
    pub(super) fn joined(&mut self, ty: &Type, other: &Expr) -> Type {
        ty.join(&other.ty).unwrap_or_else(|| {
            self.require(other, ty);
            ty.clone()
        })
    }

    /// Checks an expression that has to be of the type `wanted`, and has no temporal operator.
    pub(super) fn expr_of_type(&mut self, expr: &ast::Expr, wanted: &Type, context: &mut Context) -> Expr {
        let checked = self.hinted(expr, wanted, context);
        self.require(&checked, wanted);
        checked
    }

    /// Checks an expression that has no temporal operator, and infers its type.
    pub(super) fn expr(&mut self, expr: &ast::Expr, context: &mut Context) -> Expr {
        self.hinted(expr, &Type::Nothing, context)
    }

    /// Does the same as [`Self::expr`] where a value of the type `hint` is likely. The hint only helps to resolve
    /// names.
    pub(super) fn hinted(&mut self, expr: &ast::Expr, hint: &Type, context: &mut Context) -> Expr {
        self.term(expr, hint, false, context)
    }

    /// Checks a boolean expression, which may be a temporal formula if `allows_temporal`.
    pub(super) fn condition(&mut self, expr: &ast::Expr, allows_temporal: bool, context: &mut Context) -> Expr {
        let checked = self.term(expr, &Type::Bool, allows_temporal, context);
        self.require(&checked, &Type::Bool);
        checked
    }

    /// Checks any expression. Only the connectives, `all` and `some` pass `allows_temporal` on to their operands.
    fn term(&mut self, expr: &ast::Expr, hint: &Type, allows_temporal: bool, context: &mut Context) -> Expr {
        crate::stack::grow(|| self.term_by_kind(expr, hint, allows_temporal, context))
    }

    fn term_by_kind(&mut self, expr: &ast::Expr, hint: &Type, allows_temporal: bool, context: &mut Context) -> Expr {
        let span = expr.span;
        let mut conditions = |checker: &mut Self, parts: &[ast::Expr], allows_temporal: bool| -> Vec<Expr> {
            parts.iter().map(|part| checker.condition(part, allows_temporal, context)).collect()
        };
        let (kind, ty) = match &expr.kind {
            ast::ExprKind::Int(value) => (ExprKind::Value(*value), Type::Int),
            ast::ExprKind::Bool(value) => (ExprKind::Value((*value).into()), Type::Bool),
            ast::ExprKind::Any => {
                return self.out_of_place(span, "`any` is only ever a whole initial or assigned value");
            }
            ast::ExprKind::List(items) => return self.collection(Collection::List, items, hint, span, context),
            ast::ExprKind::Set(members) => return self.collection(Collection::Set, members, hint, span, context),
            ast::ExprKind::Comprehension(kind, binder, image) => {
                return self.comprehension(*kind, binder, image.as_deref(), hint, span, context);
            }
            ast::ExprKind::Path(path) => return self.path_value(path, hint, context),
            ast::ExprKind::Field(whole, name) => {
                let whole = self.expr(whole, context);
                return Expr { span, ..self.field(whole, name) };
            }
            ast::ExprKind::Item(whole, position) => {
                let whole = self.expr(whole, context);
                return Expr { span, ..self.items(whole, [&**position], span, context) };
            }
            ast::ExprKind::Parenthesized(inner) => return self.term(inner, hint, allows_temporal, context),
            ast::ExprKind::And(parts) => (ExprKind::And(conditions(self, parts, allows_temporal)), Type::Bool),
            ast::ExprKind::Or(parts) => (ExprKind::Or(conditions(self, parts, allows_temporal)), Type::Bool),
            ast::ExprKind::Temporal(operator, operands) => {
                let operands = conditions(self, operands, true);
                self.check_temporal_position(*operator, span, allows_temporal, context);
                (ExprKind::Temporal(*operator, operands), Type::Bool)
            }
            ast::ExprKind::Not(inner) => {
                (ExprKind::Not(self.condition(inner, allows_temporal, context).into()), Type::Bool)
            }
            ast::ExprKind::Neg(inner) => {
                (ExprKind::Neg(self.expr_of_type(inner, &Type::Int, context).into()), Type::Int)
            }
            ast::ExprKind::Binary(operator @ (Operator::Iff | Operator::Implies), left, right) => {
                let [left, right] = [left, right].map(|side| self.condition(side, allows_temporal, context).into());
                (ExprKind::Binary(*operator, left, right), Type::Bool)
            }
            ast::ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right, hint, context),
            ast::ExprKind::In(subject, collection) => (self.membership(subject, collection, context), Type::Bool),
            ast::ExprKind::Is(subject, is_among, names) => {
                let subject = self.expr(subject, context);
                return self.is_variant(subject, *is_among, names, span);
            }
            ast::ExprKind::If(condition, then, otherwise) => {
                let condition = self.condition(condition, false, context);
                let then = self.hinted(then, hint, context);
                let otherwise = self.hinted(otherwise, if *hint == Type::Nothing { &then.ty } else { hint }, context);
                let ty = self.joined(&then.ty, &otherwise);
                (ExprKind::If(condition.into(), then.into(), otherwise.into()), ty)
            }
            ast::ExprKind::Quantified(quantifier, binder, body) => {
                let iteration = self.iteration(binder, context);
                let (body, ty) = match quantifier {
                    Quantifier::All | Quantifier::Some => (self.condition(body, allows_temporal, context), Type::Bool),
                    Quantifier::Count => (self.condition(body, false, context), Type::Int),
                    Quantifier::Sum | Quantifier::Min | Quantifier::Max => {
                        (self.expr_of_type(body, &Type::Int, context), Type::Int)
                    }
                };
                context.locals.pop();
                (ExprKind::Quantified(*quantifier, iteration.into(), body.into()), ty)
            }
        };
        Expr { kind, ty, span }
    }

    /// Checks a comparison, or an operator of integers, sets or lists. The left operand tells which of those it is.
    fn binary(
        &mut self,
        operator: Operator,
        left: &ast::Expr,
        right: &ast::Expr,
        hint: &Type,
        context: &mut Context,
    ) -> (ExprKind, Type) {
        let is_order = matches!(operator, Operator::Lt | Operator::Le | Operator::Gt | Operator::Ge);
        let is_equality = matches!(operator, Operator::Eq | Operator::Ne);
        let left = self.hinted(left, if is_order || is_equality { &Type::Nothing } else { hint }, context);
        let (right, ty) = match (left.ty.present(), operator) {
            _ if is_equality => (self.compared_with(&left, right, context), Type::Bool),
            (Type::Set(_), Operator::Div | Operator::Mod) => (self.integer_operands(&left, right, context), Type::Int),
            (collection @ (Type::Set(_) | Type::Unknown), _) | (collection @ Type::List(_), Operator::Add) => {
                let expected = if *collection.element() == Type::Nothing { hint } else { collection };
                let right = self.hinted(right, expected, context);
                self.require(&right, collection);
                let joined = collection.join(right.ty.present()).unwrap_or(Type::Unknown);
                // Joining an array to a list gives a list.
                let ty = if let Type::Array(_, item) = joined { Type::List(item) } else { joined };
                (right, ty)
            }
            _ => (self.integer_operands(&left, right, context), Type::Int),
        };
        (ExprKind::Binary(operator, left.into(), right.into()), if is_order { Type::Bool } else { ty })
    }

    /// Requires both operands to be integers, and returns the right one.
    fn integer_operands(&mut self, left: &Expr, right: &ast::Expr, context: &mut Context) -> Expr {
        self.require(left, &Type::Int);
        self.expr_of_type(right, &Type::Int, context)
    }

    /// Checks the right side of `==` or `!=`, or a member after `in`, against the type of `subject`.
    pub(super) fn compared_with(&mut self, subject: &Expr, other: &ast::Expr, context: &mut Context) -> Expr {
        let checked = self.hinted(other, &subject.ty, context);
        let is_name = other.as_path().and_then(ast::Path::as_name).is_some();
        if is_name && self.machine_of(&checked.ty).is_some() && matches!(checked.kind, ExprKind::Value(_)) {
            let error =
                Diagnostic::at(Code::Spelling, subject.span.to(other.span), "a machine's state is tested with `is`");
            self.error(error.help("write `M is S`, `M is {S, T}` or `M is not S`"));
        } else if matches!(subject.kind, ExprKind::None) {
            self.require(subject, &checked.ty);
        } else {
            self.require(&checked, &subject.ty);
        }
        checked
    }

    /// Reports a construct that is not allowed in this position, and returns a placeholder for it.
    pub(super) fn out_of_place(&mut self, span: Span, rule: &str) -> Expr {
        self.error(Diagnostic::at(Code::Misplaced, span, rule));
        error_expr(span)
    }

    /// Checks that a temporal operator is allowed here, is in the same logic as the rest of its formula, and cannot be
    /// mistaken for a call of a definition.
    fn check_temporal_position(&mut self, operator: Temporal, span: Span, allowed: bool, context: &mut Context) {
        if !allowed {
            let error = Diagnostic::at(Code::Misplaced, span, "a temporal operator cannot stand here");
            return self.error(
                error.help("it belongs in a `property`, under connectives, `all`, `some` and other temporal operators"),
            );
        }
        let (first, first_span) = *context.logic.get_or_insert((operator, span));
        if std::mem::discriminant(&first) != std::mem::discriminant(&operator) {
            let error = Diagnostic::at(Code::Misplaced, span, "one formula cannot mix CTL and LTL");
            self.error(error.related(first_span, "this is in the other logic"));
            context.logic = Some((operator, span));
        }
        // `next(x)` would be read as the operator, whatever its author meant.
        let word = match operator {
            Temporal::Ltl(Ltl::Until) => return,
            Temporal::Ltl(prefix) => format!("{prefix:?}").to_lowercase(),
            Temporal::Ctl(prefix) => format!("{prefix:?}"),
        };
        if self.is_function(context.scope, &word) {
            let error = Diagnostic::at(
                Code::AmbiguousName,
                span,
                format!("`{word}` is both a temporal operator and a definition"),
            );
            self.error(error.help("put the name in backquotes to call the definition, or rename it"));
        }
    }
}
