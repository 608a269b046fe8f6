//! Expands each `use` of a module, and type-checks its arguments.
//!
//! A module's items are entered and checked anew for each `use`. Its parameters become declarations of the instance,
//! whose values are the arguments, and those are checked in the scope of the `use`.

use super::domains::Ints;
use super::expr::error_expr;
use super::ids::{FILE_SCOPE, LIBRARY_SCOPE, ScopeId};
use super::paths::Indices;
use super::scopes::{Class, Entry, Level, Scope, Written};
use super::systems::Purpose;
use super::tree::{Binder, DeclId, DeclarationKind, Domain, DomainKind, Expr, ExprKind, Place, Statement, Type};
use super::{Checker, Context};
use crate::language::syntax::ast::{self, Item, ItemKind, ParameterKind};
use crate::source::{Code, Diagnostic};
use crate::spec::limits;

impl<'a> Checker<'a> {
    /// Iterates over a `use` and those that it is inside, from the innermost outwards.
    pub(super) fn instance_chain(&self, instance: Option<DeclId>) -> impl Iterator<Item = DeclId> {
        std::iter::successors(instance, |&id| self.scopes[self.entries[id].scope].instance)
    }

    /// Returns the names of the `use` declarations that lead from inside `outer` to `instance`.
    pub(super) fn instance_names(&self, instance: Option<DeclId>, outer: Option<DeclId>) -> Vec<&'a str> {
        let inner = self.instance_chain(instance).take_while(|&id| Some(id) != outer);
        let mut names: Vec<&str> = inner.map(|id| self.entries[id].name.text.as_str()).collect();
        names.reverse();
        names
    }

    /// Returns whether the names in this instance are written, and reported, as if they were the system's own.
    pub(super) fn is_unprefixed(&self, instance: Option<DeclId>) -> bool {
        instance.is_none_or(|id| matches!(self.entries[id].item(), Some(ItemKind::Use(used)) if used.is_open))
    }

    /// Makes the names of an instance visible in `scope`. A trace could not tell its variables and steps from those of
    /// the same name there, so they are reported.
    fn open_up(&mut self, scope: ScopeId, inside: ScopeId, written: &ast::Use) {
        if self.scopes[scope].open.replace(inside).is_some() {
            let message = "a system has one instance without a name";
            self.error(Diagnostic::at(Code::Duplicate, written.name.span, message).help("write `use NAME = …`"));
        }
        let [outer, inner] = [scope, inside].map(|scope| &self.scopes[scope]);
        let is_traced = |id: &&DeclId| {
            matches!(self.class(**id), Class::Variable | Class::Channel | Class::Machine | Class::Instance)
        };
        let traced = outer.names.values().chain(inner.names.values()).filter(is_traced);
        let traced = Vec::from_iter(traced.map(|&id| self.entries[id].name));
        let steps = Vec::from_iter(outer.steps.values().chain(inner.steps.values()).map(|step| &step.name));
        self.check_distinct("name", traced);
        self.check_distinct("action", steps);
    }

    /// Returns the scope and the items of the instance `id`, if it is a `use` of a known module.
    pub(super) fn instance_body(&self, id: DeclId) -> Option<(ScopeId, &'a [Item])> {
        let inside = self.entries[id].inside?;
        Some((inside, &self.scopes[inside].module?.items))
    }

    /// Enters the parameters and items of the module that the `use` declaration `id` names.
    pub(super) fn instantiate(&mut self, id: DeclId, written: &'a ast::Use) {
        let scope = self.entries[id].scope;
        let name = &written.module;
        let declared = |home: ScopeId| Some((home, *self.scopes[home].modules.get(name.text.as_str())?));
        let Some((home, module)) =
            self.enclosing(if written.is_sealed { LIBRARY_SCOPE } else { scope }).find_map(declared)
        else {
            let known: Vec<&str> = self.chain(scope).flat_map(|scope| scope.modules.keys().copied()).collect();
            return self.report_unknown(name, format!("there is no module `{}`", name.text), known);
        };
        self.mention(name, module.name.span, |_| "a module".into());
        let outer_modules =
            self.instance_chain(self.scopes[scope].instance).filter_map(|outer| self.instance_body(outer));
        if outer_modules.map(|(_, items)| items).any(|items| std::ptr::eq(items, &module.items[..])) {
            return self.error(Diagnostic::at(Code::Cycle, name.span, format!("`{}` ends up using itself", name.text)));
        }
        self.instance_count += 1;
        if self.instance_count > limits::USES || self.instance_chain(Some(id)).count() > limits::DECLARATION_CHAIN {
            let message = format!(
                "a spec has at most {} uses of modules, at most {} deep",
                limits::USES,
                limits::DECLARATION_CHAIN
            );
            return self.error(Diagnostic::at(Code::Limit, name.span, message));
        }
        if !self.within_budget() {
            return;
        }
        // The arguments see the names around the `use`, and its indices.
        let argument_scope = self.scopes.push(Scope { parent: Some(scope), instance: Some(id), ..Scope::default() });
        for (position, dimension) in written.dimensions.iter().enumerate() {
            let Some(name) = &dimension.name else { continue };
            let written = Written::InstanceIndex(id, position);
            let index = self.enter(Entry { name, written, scope: argument_scope, inside: None });
            self.check_clashes(index);
        }
        let arguments = self.match_arguments(written, module);
        let inside = self.open_module(module, home, Some(id));
        self.entries[id].inside = Some(inside);
        self.enter_parameters(module, inside, arguments.into_iter().map(|given| Some((given?, argument_scope))));
        self.declare(inside, module.items.iter().map(|item| (item, Level::Module)).collect());
        if written.is_open {
            self.open_up(scope, inside, written);
        }
    }

    fn open_module(&mut self, module: &'a ast::Module, home: ScopeId, instance: Option<DeclId>) -> ScopeId {
        self.scopes.push(Scope { parent: Some(home), instance, module: Some(module), ..Scope::default() })
    }

    fn enter_parameters(
        &mut self,
        module: &'a ast::Module,
        scope: ScopeId,
        arguments: impl Iterator<Item = Option<(&'a ast::Domain, ScopeId)>>,
    ) {
        for (parameter, argument) in module.parameters.iter().zip(arguments) {
            let written = Written::Parameter(parameter, argument);
            self.enter(Entry { name: &parameter.name, written, scope, inside: None });
        }
    }

    /// Returns the argument of each of the module's parameters, by position or by name.
    fn match_arguments(&mut self, written: &'a ast::Use, module: &'a ast::Module) -> Vec<Option<&'a ast::Domain>> {
        let mut arguments = vec![None; module.parameters.len()];
        let names = || module.parameters.iter().map(|parameter| parameter.name.text.as_str());
        let mut is_after_named = false;
        for (position, ast::Argument { name, value }) in written.arguments.iter().enumerate() {
            let refusal = |message: String| Diagnostic::at(Code::Arity, value.span(), message);
            let position = match name {
                Some(name) => {
                    is_after_named = true;
                    let Some(position) = names().position(|known| known == name.text) else {
                        let message = format!("`{}` has no parameter `{}`", module.name.text, name.text);
                        self.report_unknown(name, message, names());
                        continue;
                    };
                    self.mention(name, module.parameters[position].name.span, |_| "a parameter".into());
                    position
                }
                None if is_after_named => {
                    self.error(refusal("an argument after a named one needs a name too".into()));
                    continue;
                }
                None if position >= arguments.len() => {
                    self.check_arity(&written.module, ["argument", "arguments"], written.arguments.len(), position);
                    break;
                }
                None => position,
            };
            if arguments[position].replace(value).is_some() {
                self.error(refusal(format!("`{}` has an argument already", module.parameters[position].name.text)));
            }
        }
        let is_missing =
            |(parameter, given): &(&ast::Parameter, &Option<_>)| given.is_none() && parameter.default.is_none();
        let missing = module.parameters.iter().zip(&arguments).filter(is_missing);
        let missing: Vec<String> = missing.map(|(parameter, _)| format!("`{}`", parameter.name.text)).collect();
        if !missing.is_empty() {
            let message = format!("`{}` needs an argument for {}", module.name.text, missing.join(", "));
            self.error(Diagnostic::at(Code::Arity, written.module.span, message));
        }
        arguments
    }

    /// Checks each module among the items that nothing uses, with its arguments unknown, so that its errors show too.
    pub(super) fn check_unused_modules(&mut self, items: &'a [Item]) {
        for item in items {
            let ItemKind::Module(module) = &item.kind else { continue };
            if self.scopes.iter().any(|scope| scope.module.is_some_and(|used| std::ptr::eq(used, module))) {
                continue;
            }
            let first = self.entries.next_id();
            let scope = self.open_module(module, FILE_SCOPE, None);
            self.enter_parameters(module, scope, std::iter::repeat(None));
            self.system_in(scope, first, &module.name, &module.items, Purpose::UnusedModule);
        }
    }

    /// Runs `check` on code in `scope`. An error in another file's module then also points at the `use` that led there,
    /// since its arguments are the likelier cause.
    pub(super) fn blaming_use<T>(&mut self, scope: ScopeId, check: impl FnOnce(&mut Self) -> T) -> T {
        let errors_before = self.errors.len();
        let result = check(self);
        if let Some(outermost) = self.instance_chain(self.scopes[scope].instance).last() {
            self.errors[errors_before..].iter_mut().for_each(|error| blame_use(error, self.entries[outermost].name));
        }
        result
    }

    /// Checks the module's parameter `id`, with its argument. Returns it as the declaration that it stands for, and
    /// adds that declaration's binders to `binders`.
    pub(super) fn parameter(
        &mut self,
        id: DeclId,
        parameter: &'a ast::Parameter,
        argument: Option<(&'a ast::Domain, ScopeId)>,
        binders: &mut Vec<Binder>,
    ) -> (Type, DeclarationKind) {
        let span = parameter.name.span;
        let mut context = Context::new(self.entries[id].scope);
        let (written_binders, ints, result) = match &parameter.kind {
            ParameterKind::Type => (&[][..], Ints::Bounded, None),
            ParameterKind::Const { dimensions, domain } => (&dimensions[..], Ints::Bounded, Some(domain)),
            ParameterKind::Def { parameters, domain } => (&parameters[..], Ints::Unbounded, Some(domain)),
            ParameterKind::Procedure { parameters } => (&parameters[..], Ints::Unbounded, None),
        };
        *binders = self.binders(written_binders, ints, &mut context);
        let result = result.map(|domain| self.domain(domain, Ints::Unbounded, &mut context));
        let ty = result.as_ref().map_or(Type::Unknown, |result| result.ty.clone());
        // The names of the parameter's own binders belong to the module, so only a default can use them.
        if let Some((_, scope)) = argument {
            context.scope = scope;
            context.locals.iter_mut().for_each(|local| local.name = None);
        }
        let context = &mut context;
        let given = argument.map(|(given, _)| given).or(parameter.default.as_ref());
        let value = match (given, &parameter.kind) {
            (None, _) | (_, ParameterKind::Type) => None,
            (Some(ast::Domain::Expr(value)), _) => Some(&**value),
            (Some(domain), _) => {
                let message = format!("`{}` is not a type, so its argument is not a domain", parameter.name.text);
                self.error(Diagnostic::at(Code::Type, domain.span(), message));
                None
            }
        };
        match &parameter.kind {
            ParameterKind::Type => {
                let unknown = Domain { kind: DomainKind::Whole, ty: Type::Unknown, span };
                let domain = given.map_or(unknown, |given| self.domain(given, Ints::Bounded, context));
                (domain.ty.clone(), DeclarationKind::Type(domain))
            }
            ParameterKind::Const { .. } => {
                context.constant = Some("this argument");
                let value = value.map_or(error_expr(span), |value| match value.kind {
                    ast::ExprKind::List(_) => self.initializer(value, binders.len(), &ty, context),
                    _ => self.function_argument(value, binders, &ty, context),
                });
                let is_used = self.scopes[self.entries[id].scope].instance.is_some();
                let value = if is_used { self.apply_override(id, value, binders.is_empty()) } else { value };
                (ty, DeclarationKind::Const(value, result))
            }
            ParameterKind::Def { .. } => {
                let body = value.map_or(error_expr(span), |value| self.function_argument(value, binders, &ty, context));
                (ty, DeclarationKind::Def { body, reads_state: context.reads_state, result })
            }
            ParameterKind::Procedure { .. } => {
                let call = value.and_then(|value| self.procedure_argument(value, binders, context));
                (ty, DeclarationKind::Procedure(call.map(Statement::Run).into_iter().collect()))
            }
        }
    }

    /// Checks the argument for a table or a definition with these binders. A definition, an array or a table is applied
    /// to the binders, and any other value stands for itself.
    fn function_argument(
        &mut self,
        value: &ast::Expr,
        binders: &[Binder],
        result: &Type,
        context: &mut Context,
    ) -> Expr {
        let named = value.as_path().and_then(|path| Some((path, self.peek(path, context)?)));
        let applied = match named {
            Some((path, id)) if !binders.is_empty() && self.lacks_arguments(path, id) => {
                let Some((place, ty)) = self.applied_from(path, binders, 0, context) else {
                    return error_expr(value.span);
                };
                Expr { kind: ExprKind::Use(place), ty, span: value.span }
            }
            _ => {
                let errors_before = self.errors.len();
                let fixed = self.expr_of_type(value, result, context);
                // The likeliest unknown name is one of the parameter's own binders, which an argument cannot see.
                let is_about_binder = |error: &&mut Diagnostic| {
                    error.code == Code::UnknownName
                        && binders.iter().any(|binder| error.message.contains(&format!("`{}`", binder.name)))
                };
                for error in self.errors[errors_before..].iter_mut().filter(is_about_binder) {
                    error.fixes.clear();
                    error.help = Some("write a `def` that takes the arguments, and pass its name".into());
                }
                return fixed;
            }
        };
        self.require(&applied, result);
        applied
    }

    /// Returns whether the path names a constant, variable or definition, and gives fewer arguments than that takes.
    fn lacks_arguments(&mut self, path: &ast::Path, id: DeclId) -> bool {
        let is_value =
            matches!(self.class(id), Class::Constant | Class::Variable | Class::Machine | Class::Definition(_));
        let Some(declaration) = self.declaration(id, Some(path.span)).filter(|_| is_value) else { return false };
        let machine_indices =
            path.owners.last().filter(|_| declaration.machine.is_some()).map_or(0, |it| it.indices.len());
        let given = machine_indices + path.last.indices.len() + path.last.arguments.as_ref().map_or(0, Vec::len);
        given < declaration.binders.len()
    }

    /// Checks the argument for a procedure with these parameters, and returns its call. `{}` does nothing.
    fn procedure_argument(&mut self, value: &ast::Expr, binders: &[Binder], context: &mut Context) -> Option<Place> {
        match &value.kind {
            ast::ExprKind::Set(members) if members.is_empty() => None,
            ast::ExprKind::Path(path)
                if self.peek(path, context).is_none_or(|id| self.class(id) == Class::Procedure) =>
            {
                self.applied_from(path, binders, 0, context).map(|(place, _)| place)
            }
            _ => {
                self.error(Diagnostic::at(Code::Type, value.span, "expected a procedure, or `{}` for none"));
                None
            }
        }
    }

    /// Resolves a path that lacks its last arguments, and supplies the binders for those, which are the locals from
    /// `first_local` on. Returns it with its type.
    pub(super) fn applied_from(
        &mut self,
        path: &ast::Path,
        binders: &[Binder],
        first_local: usize,
        context: &mut Context,
    ) -> Option<(Place, Type)> {
        let (mut place, declaration) = self.place(path, Indices::Leading, context)?;
        let lacking = &declaration.binders[place.arguments.len()..];
        if lacking.len() != binders.len() {
            let message = format!("this takes {} more arguments, and is given {}", lacking.len(), binders.len());
            self.error(Diagnostic::at(Code::Arity, path.span, message));
            return None;
        }
        for ((slot, binder), wanted) in (first_local..).zip(binders).zip(lacking) {
            let local = Expr { kind: ExprKind::Local(slot), ty: binder.domain.ty.clone(), span: path.span };
            self.require(&local, &wanted.domain.ty);
            place.arguments.push(local);
        }
        Some((place, declaration.ty.clone()))
    }
}

/// Lets an error in another file than that of the `use` called `name` point at that `use` too.
pub fn blame_use(error: &mut Diagnostic, name: &ast::Name) {
    let is_elsewhere = error.span.is_some_and(|span| span.file != name.span.file);
    if is_elsewhere && error.related.iter().all(|(span, _)| span.file != name.span.file) {
        error.related.push((name.span, "the module is used here".into()));
    }
}
