//! Type-checks domains, and the binders that range over a domain or a collection.

use std::rc::Rc;

use super::scopes::Class;
use super::tree::{Binder, Domain, DomainKind, Expr, Iteration, Source, Type};
use super::{Checker, Context};
use crate::language::syntax::ast::{self, Name};
use crate::source::{Code, Diagnostic};

/// Says whether `int`, which has no bounds, may occur in a domain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ints {
    Bounded,
    Unbounded,
}

impl Checker<'_> {
    /// Checks a binder's domain without bringing its name into scope.
    pub(super) fn binder_without_binding(&mut self, binder: &ast::Binder, ints: Ints, context: &mut Context) -> Binder {
        let name = binder.name.as_ref();
        Binder {
            name: name.map_or("", |name| name.text.as_str()).into(),
            span: name.map_or(binder.domain.span(), |name| name.span),
            domain: self.domain(&binder.domain, ints, context),
        }
    }

    /// Checks the binders in order, and brings each into scope as the next local.
    pub(super) fn binders(&mut self, binders: &[ast::Binder], ints: Ints, context: &mut Context) -> Vec<Binder> {
        let bind = |written: &ast::Binder| {
            let binder = self.binder_without_binding(written, ints, context);
            self.bind(written.name.as_ref(), &binder.domain.ty, context);
            binder
        };
        binders.iter().map(bind).collect()
    }

    /// Checks the fields of a record, a variant or a message.
    pub(super) fn fields(&mut self, fields: &[ast::Binder], context: &mut Context) -> Vec<Binder> {
        self.check_distinct("field", fields.iter().filter_map(|field| field.name.as_ref()));
        fields.iter().map(|field| self.binder_without_binding(field, Ints::Bounded, context)).collect()
    }

    /// Checks `x in D where c`, and brings `x` into scope as the next local.
    pub(super) fn iteration(&mut self, written: &ast::Binder, context: &mut Context) -> Iteration {
        let source = self.source(&written.domain, context);
        let ty = match &source {
            Source::Domain(domain) => domain.ty.clone(),
            Source::Range { .. } => Type::Int,
            Source::Collection(collection) => collection.ty.element().clone(),
        };
        self.bind(written.name.as_ref(), &ty, context);
        let filter = written.filter.as_ref().map(|filter| self.expr_of_type(filter, &Type::Bool, context));
        let name = written.name.as_ref().expect("a binder with `in` has a name");
        let span = name.span.to(written.filter.as_ref().map_or(written.domain.span(), |filter| filter.span));
        Iteration { name: name.text.as_str().into(), ty, source, filter, span }
    }

    /// Checks what follows `in` in a binder.
    fn source(&mut self, written: &ast::Domain, context: &mut Context) -> Source {
        match written {
            ast::Domain::Range(low, high) => {
                let outer_reads_state = std::mem::take(&mut context.reads_state);
                let outer_lowest = context.lowest_local_used.take();
                let [low, high] = [low, high].map(|end| self.expr_of_type(end, &Type::Int, context));
                let uses_outer_local = context.lowest_local_used.is_some_and(|slot| slot < context.locals.len());
                let is_constant = !context.reads_state && !uses_outer_local;
                context.reads_state |= outer_reads_state;
                outer_lowest.into_iter().for_each(|slot| context.note_use_of_local(slot));
                Source::Range { low, high, is_constant }
            }
            ast::Domain::Expr(expr) if !self.is_meant_as_type(expr, context) => {
                let collection = self.channel_or_value(expr, context);
                match collection.ty.present() {
                    Type::Set(_) | Type::List(_) | Type::Nothing | Type::Unknown => Source::Collection(collection),
                    other => {
                        let message = format!(
                            "expected a domain, a set, a list or a channel, found {}",
                            self.describe(&collection.ty)
                        );
                        let error = Diagnostic::at(Code::Type, expr.span, message);
                        self.error(match (other, expr.as_path().and_then(ast::Path::as_name)) {
                            (Type::Int, Some(name)) => suggest_range(error, name),
                            (Type::Array(..), _) => error.help("let the binder range over the array's indices"),
                            _ => error,
                        });
                        Source::Collection(Expr { ty: Type::Unknown, ..collection })
                    }
                }
            }
            _ => Source::Domain(self.domain(written, Ints::Bounded, context)),
        }
    }

    /// Returns whether the expression names a type, or is a name that nothing declares.
    fn is_meant_as_type(&self, expr: &ast::Expr, context: &Context) -> bool {
        let Some(path) = expr.as_path().filter(|path| path.last.is_bare()) else { return false };
        let is_local = |name: &Name| context.locals.iter().flat_map(|local| &local.name).any(|it| it.text == name.text);
        match (self.peek(path, context), path.as_name()) {
            (_, Some(name)) if matches!(name.text.as_str(), "bool" | "int") => true,
            (Some(id), _) => self.class(id) == Class::Type,
            (None, name) => name.is_some_and(|name| !is_local(name)),
        }
    }

    /// Checks a domain. Its bounds are constant, so the locals that are in scope cannot be used in them.
    pub(super) fn domain(&mut self, written: &ast::Domain, ints: Ints, context: &mut Context) -> Domain {
        let span = written.span();
        let (kind, ty) = crate::stack::grow(|| match written {
            ast::Domain::Expr(expr) => {
                self.named_domain(expr, ints, context).unwrap_or((DomainKind::Whole, Type::Unknown))
            }
            ast::Domain::Range(low, high) => {
                let [low, high] = [low, high].map(|end| self.bound(end, "a range", context));
                (DomainKind::Range(low, high), Type::Int)
            }
            ast::Domain::Optional(present, _) => {
                let present = self.domain(present, ints, context);
                if matches!(present.ty, Type::Optional(_)) {
                    let error = Diagnostic::at(Code::Type, span, "this domain is optional already");
                    self.error(error.help("put it in a record, so that the two kinds of `none` differ"));
                }
                let ty = Type::Optional(present.ty.present().clone().into());
                (DomainKind::Optional(present.into()), ty)
            }
            ast::Domain::Set(member, _) => {
                let member = self.domain(member, ints, context);
                let ty = Type::Set(self.nested(&member.ty, span));
                (DomainKind::Set(member.into()), ty)
            }
            ast::Domain::List(item, size, _) => {
                let item = self.domain(item, ints, context);
                let ty = Type::List(self.nested(&item.ty, span));
                (DomainKind::List(item.into(), self.bound(size, "a list's size", context)), ty)
            }
        });
        Domain { kind, ty, span }
    }

    /// Checks a bound of a domain. `what` describes the domain for an error.
    fn bound(&mut self, bound: &ast::Expr, what: &'static str, context: &mut Context) -> Rc<Expr> {
        let outer_first_local = std::mem::replace(&mut context.first_local, context.locals.len());
        let outer_constant = context.constant.replace(what);
        let checked = self.expr_of_type(bound, &Type::Int, context);
        context.first_local = outer_first_local;
        context.constant = outer_constant;
        checked.into()
    }

    /// Resolves the name of a type, or reports why it is not one.
    fn named_domain(&mut self, expr: &ast::Expr, ints: Ints, context: &mut Context) -> Option<(DomainKind, Type)> {
        let error = |message: String| Diagnostic::at(Code::Type, expr.span, message);
        let Some(path) = expr.as_path().filter(|path| path.last.is_bare()) else {
            let message = "expected a domain: `bool`, a range such as `0..3`, or the name of a type or enum";
            let error = Diagnostic::at(Code::Syntax, expr.span, message);
            let is_set = matches!(expr.kind, ast::ExprKind::Set(_));
            self.error(if is_set { error.help("declare an `enum`, or write a range") } else { error });
            return None;
        };
        let name = &path.last.name;
        match (name.text.as_str(), self.peek(path, context)) {
            ("bool", _) => return Some((DomainKind::Whole, Type::Bool)),
            ("int", _) if ints == Ints::Unbounded => return Some((DomainKind::Whole, Type::Int)),
            ("int", _) => self.error(
                error("`int` is only for the parameters of a `def`, a procedure or a module".into())
                    .help("give a range, such as `0..9`"),
            ),
            (_, Some(id)) if self.class(id) == Class::Type => {
                if path.owners.iter().any(|owner| !owner.is_bare()) {
                    let error = error(format!("each instance of the array has its own `{}`", name.text));
                    self.error(error.help("declare the type outside the module, and pass it as an argument"));
                    return None;
                }
                self.owners(path, super::paths::Indices::All, context)?;
                self.mention_declared(name, id);
                return Some((DomainKind::Named(id), self.declaration(id, Some(name.span))?.ty.clone()));
            }
            (_, Some(id)) => {
                let error = error(format!("`{}` is not a type", name.text));
                self.error(if self.class(id) == Class::Constant { suggest_range(error, name) } else { error });
            }
            (_, None) => {
                let declared = self.chain(context.scope).flat_map(|scope| &scope.names);
                let types = declared.filter(|(_, id)| self.class(**id) == Class::Type).map(|(name, _)| *name);
                let types: Vec<&str> = types.chain(["bool"]).collect();
                self.report_unknown(name, format!("there is no type `{}`", name.text), types);
            }
        }
        None
    }
}

fn suggest_range(error: Diagnostic, count: &Name) -> Diagnostic {
    error.fix("for that many values, write a range", format!("0..{} - 1", count.text))
}
