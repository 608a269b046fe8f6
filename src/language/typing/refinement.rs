//! Type-checks a `refines` claim: the other system, and the refinement mapping that gives its variables.

use super::domains::Ints;
use super::expr::error_expr;
use super::ids::ScopeId;
use super::scopes::Class;
use super::systems::Purpose;
use super::tree::{Binder, ClaimKind, DeclId, Declaration, Expr, ExprKind, Mapping, Type};
use super::{Checker, Context};
use crate::language::protocols::duplicate;
use crate::language::syntax::ast::{self, Name};
use crate::source::{Code, Diagnostic};

impl<'a> Checker<'a> {
    /// Checks `refines …: name { mappings }` in the scope of the refining system.
    pub(super) fn refinement(&mut self, name: &Name, mappings: &[ast::Mapping], scope: ScopeId) -> Option<ClaimKind> {
        let Some(&(declared, items)) = self.system_texts.get(name.text.as_str()) else {
            let known: Vec<&str> = self.system_texts.keys().copied().collect();
            self.report_unknown(name, format!("there is no system `{}`", name.text), known);
            return None;
        };
        self.mention(name, declared.span, |_| "a system".into());
        let (target, target_scope) = self.system(declared, items, Purpose::Refined);
        if target.topology.is_some() {
            let message = format!("`{}` drives a topology, and so cannot be refined", name.text);
            self.error(Diagnostic::at(Code::Misplaced, name.span, message));
            return None;
        }
        let mut given = hashbrown::HashMap::new();
        let mut checked = Vec::new();
        let mut is_whole = true;
        for mapping in mappings {
            let (last, _) = mapping.path.last()?;
            let Some(mapping) = self.mapping(mapping, name, target_scope, scope) else {
                is_whole = false;
                continue;
            };
            if let Some(first) = given.insert(mapping.declaration, last.span) {
                self.error(duplicate("variable", last, first));
            }
            checked.push(mapping);
        }
        let is_missing = |id: &&DeclId| {
            matches!(self.class(**id), Class::Variable | Class::Channel | Class::Machine)
                && !given.contains_key(*id)
                && !self.unread.contains(&self.entries[**id].name.text)
        };
        let missing: Vec<String> =
            target.declarations.iter().filter(is_missing).map(|&id| self.quoted_path(id)).collect();
        if is_whole && !missing.is_empty() {
            let message = format!("nothing gives {} of `{}`", missing.join(", "), name.text);
            self.error(Diagnostic::at(Code::Arity, name.span, message).help("write `name = expression` for each"));
        }
        Some(ClaimKind::Refines { target: target.into(), mappings: checked })
    }

    /// Returns a declaration's name after those of its instances and its machine, in backquotes.
    fn quoted_path(&self, id: DeclId) -> String {
        let scope = &self.scopes[self.entries[id].scope];
        let mut path = self.instance_names(scope.instance, None);
        path.extend(scope.machine.into_iter().chain([id]).map(|id| self.entries[id].name.text.as_str()));
        format!("`{}`", path.join("."))
    }

    /// Checks one mapping. Its left side is in the scope of the system `target`, and its right side in `scope`.
    fn mapping(
        &mut self,
        written: &ast::Mapping,
        target: &Name,
        target_scope: ScopeId,
        scope: ScopeId,
    ) -> Option<Mapping> {
        let mut context = Context::new(scope);
        let mut binders = Vec::new();
        let mut owner = (target, Some(target_scope));
        let mut found = None;
        for (position, (name, dimensions)) in written.path.iter().enumerate() {
            let is_last = position + 1 == written.path.len();
            let is_part = |id: &DeclId| match self.class(*id) {
                Class::Variable | Class::Channel | Class::Machine => true,
                class => class == Class::Instance && !is_last,
            };
            let members = owner.1.iter().flat_map(|&scope| &self.scopes[scope].names);
            let members: Vec<(&str, DeclId)> =
                members.map(|(name, id)| (*name, *id)).filter(|(_, id)| is_part(id)).collect();
            let Some(&(_, id)) = members.iter().find(|(member, _)| *member == name.text) else {
                let message = format!("`{}` has no variable `{}`", owner.0.text, name.text);
                self.report_unknown(name, message, members.iter().map(|(member, _)| *member));
                return None;
            };
            self.mention_declared(name, id);
            let declaration = self.declaration(id, None)?;
            let inherited =
                declaration.machine.and_then(|id| self.declaration(id, None)).map_or(0, |it| it.binders.len());
            let wanted = &declaration.binders[inherited..];
            let count = if is_last { wanted.len().min(dimensions.len()) } else { wanted.len() };
            if !self.check_arity(name, ["index", "indices"], dimensions.len(), count) {
                return None;
            }
            for (dimension, wanted) in dimensions.iter().zip(wanted) {
                binders.push(self.mapping_binder(dimension, wanted, target_scope, &mut context));
            }
            let free = wanted[count..].iter().map(|binder| &binder.domain.ty);
            found = Some((id, Type::array(free, declaration.ty.clone()), inherited + count, declaration));
            owner = (name, self.entries[id].inside);
        }
        let (id, ty, given_count, declaration) = found?;
        let (value, lists_fields) = match self.class(id) {
            Class::Channel => {
                // A whole array of channels is given element by element, by an array with the same indices.
                let free = &declaration.binders[given_count..];
                let first_free = binders.len();
                binders.extend(free.iter().cloned());
                self.messages(&written.value, &declaration, (free, first_free), &mut context)
            }
            _ => (self.expr_of_type(&written.value, &ty, &mut context), false),
        };
        Some(Mapping { declaration: id, binders, value, lists_fields })
    }

    /// Checks and binds an index on the left side of a mapping. Its domain may be a type of either system.
    fn mapping_binder(
        &mut self,
        written: &ast::Binder,
        wanted: &Binder,
        target: ScopeId,
        context: &mut Context,
    ) -> Binder {
        let path = if let ast::Domain::Expr(expr) = &written.domain { expr.as_path() } else { None };
        let is_targets = path.is_some_and(|path| self.peek(path, context).is_none());
        let mut domain_context = Context::new(if is_targets { target } else { context.scope });
        let binder = self.binder_without_binding(written, Ints::Bounded, &mut domain_context);
        if !binder.domain.ty.fits(&wanted.domain.ty) {
            let [wanted, found] = [wanted, &binder].map(|binder| self.describe(&binder.domain.ty));
            let message = format!("the index is {wanted} there, and {found} here");
            self.error(Diagnostic::at(Code::Type, binder.domain.span, message));
        }
        self.bind(written.name.as_ref(), &binder.domain.ty, context);
        binder
    }

    /// Checks what gives a channel's messages. Also returns whether that is a list of bare fields. `free` has the
    /// dimensions for which the mapping has no index, and the local that stands for the first of them.
    fn messages(
        &mut self,
        written: &ast::Expr,
        channel: &Declaration,
        (free, first_local): (&[Binder], usize),
        context: &mut Context,
    ) -> (Expr, bool) {
        let fields = &channel.fields[0];
        let value = match (self.as_channel(written, context), &fields[..]) {
            (Some(path), _) if !free.is_empty() => {
                self.applied_from(path, free, first_local, context).map_or(error_expr(written.span), |(place, ty)| {
                    Expr { kind: ExprKind::Use(place), ty, span: written.span }
                })
            }
            (None, _) if !free.is_empty() => {
                let rule = "an array of channels is given by another, or else index by index";
                return (self.out_of_place(written.span, rule), false);
            }
            (None, [only]) => {
                return (self.expr_of_type(written, &Type::List(only.domain.ty.clone().into()), context), true);
            }
            _ => self.channel_or_value(written, context),
        };
        let fits = match (value.ty.present(), value.ty.element()) {
            (Type::Unknown, _) | (Type::List(_), Type::Nothing) => true,
            (Type::List(_), &Type::Data(id)) => self.declaration(id, None).is_some_and(|source| {
                let is_alike = |(given, wanted): (&Binder, &Binder)| given.domain.ty.fits(&wanted.domain.ty);
                matches!(&source.fields[..], [given] if given.len() == fields.len() && given.iter().zip(fields).all(is_alike))
            }),
            _ => false,
        };
        if !fits {
            self.mismatch(&value, &format!("a channel with the fields of `{}`", channel.name.text));
        }
        (value, false)
    }
}
