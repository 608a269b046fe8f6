//! Type-checks declarations: constants, types, definitions, procedures, variables, channels, machines and nodes. Each
//! is checked on first use, so their order does not matter and cycles are detected.

use std::rc::Rc;
use std::sync::Arc;

use super::domains::Ints;
use super::ids::ScopeId;
use super::scopes::{Entry, Written};
use super::tree::{Binder, DeclId, Declaration, DeclarationKind, Domain, DomainKind, Expr, ExprKind, Type, VarRole};
use super::{Checker, Context, Local};
use crate::language::protocols::sole_initial;
use crate::language::syntax::ast::{self, Item, ItemKind, Name};
use crate::source::{Code, Diagnostic, Span};
use crate::spec::limits;

/// What checking a declaration finds out, besides its type and kind.
#[derive(Default)]
struct Parts<'a> {
    binders: Vec<Binder>,
    fields: Vec<Vec<Binder>>,
    /// The values of an enum, or the states of a machine.
    values: Vec<&'a Name>,
    /// The states of a node, which its protocol declares.
    node_states: Vec<String>,
}

impl<'a> Checker<'a> {
    /// Checks each of the declarations that has not been checked yet.
    pub(super) fn check_declarations(&mut self, ids: &[DeclId]) {
        for &id in ids {
            if self.within_budget() {
                self.declaration(id, None);
            }
        }
    }

    /// Returns the typed declaration, and checks it first if this is its first use. Reports an error at `used_at` and
    /// returns `None` if the use closes a cycle, or makes a chain of dependencies too long.
    pub(super) fn declaration(&mut self, id: DeclId, used_at: Option<Span>) -> Option<Rc<Declaration>> {
        if self.declarations[id].is_none() {
            let name = self.entries[id].name;
            let span = used_at.unwrap_or(name.span);
            if let Some(start) = self.in_progress.iter().position(|&other| other == id) {
                let cycle: Vec<&str> = self.in_progress[start..]
                    .iter()
                    .chain([&id])
                    .map(|&id| self.entries[id].name.text.as_str())
                    .collect();
                let message = format!("`{}` is defined in terms of itself: {}", name.text, cycle.join(" → "));
                self.error(Diagnostic::at(Code::Cycle, span, message));
                return None;
            }
            if self.in_progress.len() == limits::DECLARATION_CHAIN {
                let message = format!("more than {} declarations each need the next", limits::DECLARATION_CHAIN);
                self.error(Diagnostic::at(Code::Limit, span, message));
                return None;
            }
            self.in_progress.push(id);
            let scope = self.entries[id].scope;
            let checked = crate::stack::grow(|| self.blaming_use(scope, |this| this.check_declaration(id)));
            self.declarations[id] = Some(Rc::new(checked));
            self.in_progress.pop();
            self.mention_declaration(id);
        }
        self.declarations[id].clone()
    }

    /// Returns a new context for `scope`, and the dimensions of the enclosing machine, which are its first locals.
    pub(super) fn context_in(&mut self, scope: ScopeId) -> (Context, Vec<Binder>) {
        let mut context = Context::new(scope);
        let Some(machine) = self.scopes[scope].machine else { return (context, Vec::new()) };
        let binders = self.declaration(machine, None).map_or(Vec::new(), |machine| machine.binders.clone());
        if let Some(ItemKind::Machine { dimensions, .. }) = self.entries[machine].item() {
            let local = |(written, binder): (&ast::Binder, &Binder)| Local {
                name: written.name.clone(),
                ty: binder.domain.ty.clone(),
            };
            context.locals = dimensions.iter().zip(&binders).map(local).collect();
        }
        (context, binders)
    }

    fn check_declaration(&mut self, id: DeclId) -> Declaration {
        let Entry { name, written, scope, .. } = self.entries[id];
        let (mut context, binders) = self.context_in(scope);
        let mut parts = Parts { binders, ..Parts::default() };
        let (ty, kind) = match written {
            Written::Item(item) => self.check_item(id, item, &mut parts, &mut context),
            Written::Parameter(parameter, argument) => self.parameter(id, parameter, argument, &mut parts.binders),
            Written::InstanceIndex(instance, position) => {
                let instance = self.declaration(instance, Some(name.span));
                let ty = instance.map_or(Type::Unknown, |instance| instance.binders[position].domain.ty.clone());
                (ty, DeclarationKind::InstanceIndex(position))
            }
        };
        let values: Arc<[String]> =
            parts.values.iter().map(|value| value.text.clone()).chain(parts.node_states).collect();
        Declaration {
            name: name.clone(),
            instance: self.scopes[scope].instance,
            machine: self.scopes[scope].machine,
            binders: parts.binders,
            ty,
            fields: parts.fields,
            positions: values.iter().cloned().zip(0..).collect(),
            values,
            value_spans: parts.values.iter().map(|value| value.span).collect(),
            kind,
        }
    }

    /// Checks the item that declares `id`, and returns its type and kind.
    fn check_item(
        &mut self,
        id: DeclId,
        item: &'a ItemKind,
        parts: &mut Parts<'a>,
        context: &mut Context,
    ) -> (Type, DeclarationKind) {
        let Entry { name, scope, inside, .. } = self.entries[id];
        let every_value = |ty: &Type| Domain { kind: DomainKind::Whole, ty: ty.clone(), span: name.span };
        let state_variable = |ty: Type, start: usize, role: VarRole| {
            let initial = Expr { kind: ExprKind::Value(start as i64), ty: ty.clone(), span: name.span };
            (ty, DeclarationKind::Var { domain: every_value(&Type::Enum(id)), initial, role })
        };
        match item {
            ItemKind::Const { dimensions, value, .. } => {
                parts.binders.extend(self.binders(dimensions, Ints::Bounded, context));
                context.constant = Some("the value of a `const`");
                let value = self.initializer(value, dimensions.len(), &Type::Nothing, context);
                let value = self.apply_override(id, value, dimensions.is_empty());
                (value.ty.clone(), DeclarationKind::Const(value, None))
            }
            ItemKind::Type { domain, .. } => {
                let domain = self.domain(domain, Ints::Bounded, context);
                (domain.ty.clone(), DeclarationKind::Type(domain))
            }
            ItemKind::Enum { variants, .. } => {
                parts.values.extend(variants.iter().map(|variant| &variant.name));
                parts.fields = variants.iter().map(|variant| self.fields(&variant.fields, context)).collect();
                self.check_shared_fields(&parts.fields);
                let ty = if parts.fields.iter().all(Vec::is_empty) { Type::Enum(id) } else { Type::Data(id) };
                (ty.clone(), DeclarationKind::Type(every_value(&ty)))
            }
            ItemKind::Record { fields, .. } => {
                parts.fields.push(self.fields(fields, context));
                (Type::Data(id), DeclarationKind::Type(every_value(&Type::Data(id))))
            }
            ItemKind::Def { parameters, body, .. } => {
                parts.binders.extend(self.binders(parameters, Ints::Unbounded, context));
                let body = self.expr(body, context);
                (body.ty.clone(), DeclarationKind::Def { body, reads_state: context.reads_state, result: None })
            }
            ItemKind::Procedure { parameters, body, .. } => {
                parts.binders.extend(self.binders(parameters, Ints::Unbounded, context));
                (Type::Unknown, DeclarationKind::Procedure(self.block(body, context)))
            }
            ItemKind::Var { dimensions, domain, initial, is_timer, is_bounded, .. } => {
                parts.binders.extend(self.binders(dimensions, Ints::Bounded, context));
                let domain = self.domain(domain, Ints::Bounded, context);
                if *is_timer && !matches!(domain.ty, Type::Int | Type::Unknown) {
                    self.error(Diagnostic::at(Code::Type, domain.span, "a timer counts, so its domain is a range"));
                }
                context.constant = Some("an initial value");
                let initial = match initial.kind {
                    ast::ExprKind::Any => Expr { kind: ExprKind::Any, ty: domain.ty.clone(), span: initial.span },
                    _ => self.initializer(initial, dimensions.len(), &domain.ty, context),
                };
                let role = match (is_timer, is_bounded) {
                    (true, _) => VarRole::Timer,
                    (_, true) => VarRole::Bounded,
                    _ => VarRole::Plain,
                };
                (domain.ty.clone(), DeclarationKind::Var { domain, initial, role })
            }
            ItemKind::Channel { dimensions, fields, size, is_unordered, .. } => {
                let unbound = |dimension| self.binder_without_binding(dimension, Ints::Bounded, context);
                parts.binders.extend(dimensions.iter().map(unbound));
                parts.fields.push(self.fields(fields, context));
                context.constant = Some("a channel's size");
                let size = self.expr_of_type(size, &Type::Int, context);
                (Type::List(Type::Data(id).into()), DeclarationKind::Channel { size, is_unordered: *is_unordered })
            }
            ItemKind::Machine { dimensions, items, .. } => {
                // In the machine's own scope, so that a clash with one of its members shows.
                context.scope = inside.unwrap_or(scope);
                parts.binders.extend(self.binders(dimensions, Ints::Bounded, context));
                let start = self.machine_states(name, items, &mut parts.values);
                state_variable(Type::Enum(id), start, VarRole::Machine)
            }
            ItemKind::Node(node) => {
                parts.binders.extend(self.binders(&node.dimensions, Ints::Bounded, context));
                let Some(protocol) = self.protocol(&node.protocol) else {
                    return state_variable(Type::Unknown, 0, VarRole::Plain);
                };
                parts.node_states.extend(protocol.states.iter().map(|state| state.name.clone()));
                state_variable(Type::Enum(id), protocol.initial, VarRole::Plain)
            }
            ItemKind::Use(instance) => {
                let unbound = |dimension| self.binder_without_binding(dimension, Ints::Bounded, context);
                parts.binders.extend(instance.dimensions.iter().map(unbound));
                (Type::Unknown, DeclarationKind::Instance { is_open: instance.is_open })
            }
            _ => unreachable!("only declarations are entered"),
        }
    }

    /// Checks that the fields of one name have one type in all variants, so that reading one needs no variant.
    fn check_shared_fields(&mut self, variants: &[Vec<Binder>]) {
        let mut firsts = hashbrown::HashMap::new();
        for field in variants.iter().flatten() {
            let first: &Binder = firsts.entry(&field.name).or_insert(field);
            if first.domain.ty != field.domain.ty && first.domain.ty.join(&field.domain.ty) != Some(Type::Unknown) {
                let [here, there] = [field, first].map(|field| self.describe(&field.domain.ty));
                let message = format!("`{}` is {here} here, and {there} in another value of this enum", field.name);
                let error = Diagnostic::at(Code::Type, field.span, message).related(first.span, "the other one");
                self.error(error.help("rename one of them"));
            }
        }
    }

    /// Collects a machine's states in `states`, and returns the index of the initial one.
    fn machine_states<'i>(&mut self, machine: &Name, items: &'i [Item], states: &mut Vec<&'i Name>) -> usize {
        let mut marked = Vec::new();
        for item in items {
            if let ItemKind::States { names, initial } = &item.kind {
                states.extend(names);
                marked.extend(names.iter().filter(|_| *initial));
            }
        }
        self.check_distinct("state", states.iter().copied());
        let initial = sole_initial(machine, &marked, &self.unread, self.errors);
        initial.and_then(|initial| states.iter().position(|state| state.text == initial.text)).unwrap_or(0)
    }

    /// Checks the initialiser of a table or array: one expression for all entries, or lists nested at most `dimensions`
    /// deep. The entries are of the type `wanted`, which may be `Nothing`.
    pub(super) fn initializer(
        &mut self,
        value: &ast::Expr,
        dimensions: usize,
        wanted: &Type,
        context: &mut Context,
    ) -> Expr {
        match &value.kind {
            ast::ExprKind::List(written) if dimensions > 0 && !written.is_empty() => {
                let mut ty = wanted.clone();
                let mut entries = Vec::new();
                for entry in written {
                    let entry = self.initializer(entry, dimensions - 1, wanted, context);
                    ty = self.joined(&ty, &entry);
                    entries.push(entry);
                }
                Expr { ty, kind: ExprKind::Entries(entries), span: value.span }
            }
            _ => self.expr_of_type(value, wanted, context),
        }
    }

    /// Replaces a constant's value by the one that `--set` gives for it, if any.
    pub(super) fn apply_override(&mut self, id: DeclId, value: Expr, is_scalar: bool) -> Expr {
        let Entry { name, scope, .. } = self.entries[id];
        let is_sealed = |id: DeclId| matches!(self.entries[id].item(), Some(ItemKind::Use(used)) if used.is_sealed);
        if self.instance_chain(self.scopes[scope].instance).any(is_sealed) {
            return value;
        }
        let mut path = self.instance_names(self.scopes[scope].instance, None);
        path.push(&name.text);
        let Some(given) = self.settings.value_for(&path.join(".")) else { return value };
        let parsed = match value.ty {
            Type::Unknown => return value,
            _ if !is_scalar => None,
            Type::Int => given.parse::<i64>().ok().filter(|&number| number != i64::MIN),
            Type::Bool => given.parse::<bool>().ok().map(i64::from),
            Type::Enum(id) => self.declaration(id, None).and_then(|owner| {
                let bare = given.strip_prefix(&format!("{}.", owner.name.text)).unwrap_or(given);
                owner.positions.get(bare).map(|&position| position as i64)
            }),
            _ => None,
        };
        if parsed.is_none() {
            let needed = if is_scalar { self.describe(&value.ty) } else { "a table".to_owned() };
            let message = format!("`{}` is {needed}, and cannot be set to `{given}`", name.text);
            let mut error = Diagnostic::at(Code::Usage, name.span, message);
            if is_scalar && let Type::Enum(id) = value.ty {
                error.help =
                    self.declaration(id, None).map(|owner| format!("its values are {}", owner.values.join(", ")));
            }
            self.error(error);
        }
        Expr { kind: ExprKind::Value(parsed.unwrap_or(0)), ..value }
    }
}
