//! Type-checks what builds structured values and takes them apart: constructors, fields, items, sets and lists.

use std::rc::Rc;

use super::expr::error_expr;
use super::scopes::{Class, EnumValue};
use super::tree::{DeclId, Expr, ExprKind, Type};
use super::{Checker, Context};
use crate::language::syntax::ast::{self, Collection, ItemKind, Name, Segment};
use crate::source::{Code, Diagnostic, Span};
use crate::spec::limits;

impl Checker<'_> {
    pub(super) fn is_record(&self, id: DeclId) -> bool {
        matches!(self.entries[id].item(), Some(ItemKind::Record { .. }))
    }

    /// Returns the type as that of a collection's members, and reports it if collections are nested too deeply.
    pub(super) fn nested(&mut self, element: &Type, span: Span) -> Rc<Type> {
        if element.depth() < limits::DATA_DEPTH {
            return element.clone().into();
        }
        self.error(Diagnostic::at(Code::Limit, span, format!("data is nested at most {} deep", limits::DATA_DEPTH)));
        Type::Unknown.into()
    }

    /// Picks the enum that `name` is a value of. Enums of different files cannot know of each other, so among those the
    /// expected one is meant, or else the one in the file that has the name.
    pub(super) fn enum_meant(&mut self, name: &Name, values: &[EnumValue], expected: Option<DeclId>) -> Option<DeclId> {
        let is_expected = |value: &&EnumValue| Some(value.owner) == expected;
        let file = values.iter().find(is_expected).map_or(name.span.file, |value| value.span.file);
        let near: Vec<&EnumValue> = values.iter().filter(|value| value.span.file == file).collect();
        match (values, &near[..]) {
            // The expected enum may be out of scope, as that of an instance is.
            _ if expected.is_some() && !values.iter().any(|value| is_expected(&value)) => return expected,
            ([only], _) => return Some(only.owner),
            (_, [only]) => return Some(only.owner),
            _ => {}
        }
        let error =
            Diagnostic::at(Code::AmbiguousName, name.span, format!("more than one enum has a value `{}`", name.text));
        let owners = values.iter().map(|value| &self.entries[value.owner].name.text);
        let error = owners.fold(error, |error, owner| {
            error.fix(format!("for the one of `{owner}`, write"), format!("{owner}.{}", name.text))
        });
        self.error(error);
        None
    }

    /// Checks a record of the type `id`, or a value of the enum or a state of the machine `id`, with its fields.
    pub(super) fn construct(&mut self, id: DeclId, segment: &Segment, context: &mut Context) -> Expr {
        let name = &segment.name;
        let span = segment.span;
        let Some(owner) = self.declaration(id, Some(name.span)) else { return error_expr(span) };
        let is_record = self.is_record(id) && segment.arguments.is_some();
        let Some(variant) = (if is_record { Some(0) } else { self.variant_position(id, name) }) else {
            return error_expr(span);
        };
        let has_fields = matches!(owner.ty, Type::Data(_));
        if !segment.indices.is_empty() || !segment.subscripts.is_empty() || (!has_fields && !segment.is_bare()) {
            self.error(Diagnostic::at(Code::Arity, span, format!("`{}` is a single value", name.text)));
        }
        if !has_fields {
            return Expr { kind: ExprKind::Value(variant as i64), ty: Type::Enum(id), span };
        }
        let given = segment.arguments.as_deref().unwrap_or_default();
        match self.arguments(name, ["field", "fields"], given, &owner.fields[variant], context) {
            Some(fields) => Expr { kind: ExprKind::Construct(variant, fields), ty: Type::Data(id), span },
            None => error_expr(span),
        }
    }

    /// Resolves `name` to the index of a value of the enum `id`, or of a state of the machine or node `id`.
    pub(super) fn variant_position(&mut self, id: DeclId, name: &Name) -> Option<usize> {
        let owner = self.declaration(id, Some(name.span))?;
        let position = owner.positions.get(&name.text).copied();
        match position {
            Some(_) => self.mention_value(name, id),
            None => {
                let kind = if self.class(id) == Class::Type { "value" } else { "state" };
                let message = format!("`{}` has no {kind} `{}`", owner.name.text, name.text);
                self.report_unknown(name, message, owner.values.iter().map(String::as_str));
            }
        }
        position
    }

    /// Resolves `name` to a state of the machine or node `id`.
    pub(super) fn member_value(&mut self, id: DeclId, name: &Name) -> Expr {
        let value = |position| Expr { kind: ExprKind::Value(position as i64), ty: Type::Enum(id), span: name.span };
        self.variant_position(id, name).map_or(error_expr(name.span), value)
    }

    /// Checks `subject is {…}`, or with `is_among` false `subject is not {…}`.
    pub(super) fn is_variant(&mut self, subject: Expr, is_among: bool, names: &[Name], span: Span) -> Expr {
        let (id, count) = match subject.ty.present() {
            Type::Unknown => return error_expr(span),
            &Type::Enum(id) | &Type::Data(id) => (Some(id), self.declaration(id, None).map_or(0, |it| it.values.len())),
            _ => (None, 0),
        };
        let is_about_none = matches!(subject.ty, Type::Optional(_)) && names.iter().any(|name| name.text == "none");
        let Some(id) = id.filter(|_| count > 0 && !is_about_none) else {
            let message = format!("`is` tests a machine or an enum, and this is {}", self.describe(&subject.ty));
            self.error(Diagnostic::at(Code::Type, subject.span, message).help("compare values with `==` or `in {…}`"));
            return error_expr(span);
        };
        let named: Vec<usize> = names.iter().filter_map(|name| self.variant_position(id, name)).collect();
        let variants = if is_among { named } else { (0..count).filter(|variant| !named.contains(variant)).collect() };
        Expr { kind: ExprKind::Is(subject.into(), variants), ty: Type::Bool, span }
    }

    /// Checks `whole.name`.
    pub(super) fn field(&mut self, whole: Expr, name: &Name) -> Expr {
        let span = whole.span.to(name.span);
        let owner = match whole.ty.present() {
            Type::Unknown => None,
            &Type::Data(id) => self.declaration(id, Some(name.span)),
            &Type::Enum(id) if self.class(id) == Class::Node => {
                self.has_no_members(id, self.entries[id].name, name);
                None
            }
            _ => {
                let message = format!("this is {}, and has no field `{}`", self.describe(&whole.ty), name.text);
                self.error(Diagnostic::at(Code::Type, whole.span, message));
                None
            }
        };
        let Some(owner) = owner else { return error_expr(span) };
        let Some((variant, position)) = owner.field_positions(&name.text).next() else {
            let known = owner.fields.iter().flatten().map(|field| &*field.name);
            self.report_unknown(name, format!("`{}` has no field `{}`", owner.name.text, name.text), known);
            return error_expr(span);
        };
        let field = &owner.fields[variant][position];
        self.mention(name, field.span, |this| this.describe(&field.domain.ty));
        Expr { kind: ExprKind::Field(whole.into(), name.clone()), ty: field.domain.ty.clone(), span }
    }

    /// Checks the items that `positions` select from a list or a whole array, one after the other. `end` is where the
    /// last of them ends.
    pub(super) fn items<'e>(
        &mut self,
        mut whole: Expr,
        positions: impl IntoIterator<Item = &'e ast::Expr>,
        end: Span,
        context: &mut Context,
    ) -> Expr {
        for position in positions {
            let span = whole.span.to(end);
            let index_type = match whole.ty.present() {
                Type::List(_) => Type::Int,
                Type::Array(index, _) => (**index).clone(),
                Type::Unknown => Type::Unknown,
                _ => {
                    self.mismatch(&whole, "a list or an array before an index");
                    return error_expr(span);
                }
            };
            let position = self.expr_of_type(position, &index_type, context);
            whole = Expr { ty: whole.ty.element().clone(), kind: ExprKind::Item(whole.into(), position.into()), span };
        }
        whole
    }

    /// Checks a set or a list that gives its members one by one.
    pub(super) fn collection(
        &mut self,
        kind: Collection,
        written: &[ast::Expr],
        hint: &Type,
        span: Span,
        context: &mut Context,
    ) -> Expr {
        let mut element = Type::Nothing;
        let mut members = Vec::new();
        for member in written {
            let expected = if *hint.element() == Type::Nothing { &element } else { hint.element() };
            let member = self.hinted(member, expected, context);
            element = self.joined(&element, &member);
            members.push(member);
        }
        Expr { kind: ExprKind::Collection(kind, members), ty: self.collection_type(kind, &element, span), span }
    }

    /// Checks a set or a list that a binder gives.
    pub(super) fn comprehension(
        &mut self,
        kind: Collection,
        binder: &ast::Binder,
        image: Option<&ast::Expr>,
        hint: &Type,
        span: Span,
        context: &mut Context,
    ) -> Expr {
        let slot = context.locals.len() - context.first_local;
        let iteration = self.iteration(binder, context);
        let itself = Expr { kind: ExprKind::Local(slot), ty: iteration.ty.clone(), span };
        let image = image.map_or(itself, |image| self.hinted(image, hint.element(), context));
        context.locals.pop();
        let ty = self.collection_type(kind, &image.ty, span);
        Expr { kind: ExprKind::Comprehension(kind, iteration.into(), image.into()), ty, span }
    }

    fn collection_type(&mut self, kind: Collection, element: &Type, span: Span) -> Type {
        let element = self.nested(element, span);
        if kind == Collection::Set { Type::Set(element) } else { Type::List(element) }
    }

    /// Reports `found` unless it is a set or a list. `wanted` says what may stand in its place.
    pub(super) fn require_collection(&mut self, found: &Expr, wanted: &str) {
        if !matches!(found.ty.present(), Type::Set(_) | Type::List(_) | Type::Unknown) {
            self.mismatch(found, wanted);
        }
    }

    /// Checks `subject in collection`. Members that are listed are compared one by one, and need no set.
    pub(super) fn membership(
        &mut self,
        subject: &ast::Expr,
        collection: &ast::Expr,
        context: &mut Context,
    ) -> ExprKind {
        if let ast::ExprKind::Set(members) = &collection.kind {
            let subject = self.expr(subject, context);
            let members = members.iter().map(|member| self.compared_with(&subject, member, context)).collect();
            return ExprKind::In(subject.into(), members);
        }
        let collection = self.expr(collection, context);
        self.require_collection(&collection, "a set or a list");
        ExprKind::Contains(self.expr_of_type(subject, collection.ty.element(), context).into(), collection.into())
    }
}
