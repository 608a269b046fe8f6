//! Lexical scopes and the symbol table.
//!
//! The libraries' scope holds the files' scope, which holds those of systems, which hold those of their machines. An
//! instance of a module has a scope of its own, inside the one where the module is declared. Shadowing is an error
//! within one file or one module.

use indexmap::IndexMap;

use super::ids::{LIBRARY_SCOPE, ScopeId};
use super::tree::{DeclId, Type};
use super::{Checker, Context, Local};
use crate::language::protocols::duplicate;
use crate::language::syntax::ast::{self, ClaimKind, Item, ItemKind, Name, ParameterKind, Step};
use crate::source::{Code, Diagnostic, Span};

/// The names that a file, system, machine or instance of a module declares.
#[derive(Default)]
pub struct Scope<'a> {
    pub parent: Option<ScopeId>,
    /// The machine whose body this is, if any.
    pub machine: Option<DeclId>,
    /// The `use` that this scope belongs to, directly or through a machine.
    pub instance: Option<DeclId>,
    /// The module whose body this is, if any.
    pub module: Option<&'a ast::Module>,
    /// The scope of the open instance that is made here, if any. Its names are visible unless a file has them too.
    pub open: Option<ScopeId>,
    /// The name of the topology whose nodes are declared here, if any.
    pub topologies: Vec<&'a str>,
    pub names: IndexMap<&'a str, DeclId>,
    /// The actions and events, which have a namespace of their own.
    pub steps: IndexMap<&'a str, &'a Step>,
    /// The modules, which have a namespace of their own too.
    pub modules: IndexMap<&'a str, &'a ast::Module>,
    /// The enum values by name. Several enums may have a value of the same name.
    pub values: IndexMap<&'a str, Vec<EnumValue>>,
}

/// One value of the enum `owner`.
#[derive(Clone, Copy)]
pub struct EnumValue {
    pub owner: DeclId,
    pub span: Span,
}

/// An entry of the symbol table: a declaration as it was written, and the scope that it is in.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub name: &'a Name,
    pub written: Written<'a>,
    pub scope: ScopeId,
    /// The scope of the members, if this is a machine or a `use` of a known module.
    pub inside: Option<ScopeId>,
}

/// The syntax that declares a name.
#[derive(Clone, Copy)]
pub enum Written<'a> {
    Item(&'a ItemKind),
    /// A module's parameter, with the argument that a `use` gives for it and the scope that the argument is in.
    Parameter(&'a ast::Parameter, Option<(&'a ast::Domain, ScopeId)>),
    /// The index at this position of an array of instances.
    InstanceIndex(DeclId, usize),
}

/// What kind of thing a name is, which is known before its declaration is checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Constant,
    Type,
    /// A definition, with whether it has parameters.
    Definition(bool),
    Procedure,
    Variable,
    Channel,
    Machine,
    Node,
    Instance,
}

/// What a name stands for in the position of a value.
pub enum Meaning {
    Local(usize),
    /// A value of one of these enums.
    Values(Vec<EnumValue>),
    Declaration(DeclId),
    Unknown,
}

/// The kind of block in which an item is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    File,
    System,
    Module,
    Topology,
    Machine,
}

/// Returns where the item belongs, if it is not allowed at this level.
fn misplaced(item: &ItemKind, level: Level) -> Option<&'static str> {
    let is_in_system = matches!(level, Level::System | Level::Module);
    let (fits, rule) = match item {
        ItemKind::Def { .. } => return None,
        ItemKind::Import(_)
        | ItemKind::Protocol { .. }
        | ItemKind::Match { .. }
        | ItemKind::System { .. }
        | ItemKind::Module(_)
        | ItemKind::Orchestrator(_)
        | ItemKind::Topology { .. } => (level == Level::File, "at the top of a file, outside any system"),
        ItemKind::Const { .. } | ItemKind::Type { .. } | ItemKind::Enum { .. } | ItemKind::Record { .. } => {
            (level != Level::Machine, "in a file or a system, not in a machine")
        }
        ItemKind::States { .. } => (level == Level::Machine, "in a machine"),
        ItemKind::Step(step) if step.arrow.is_some() => (level == Level::Machine, "in a machine"),
        ItemKind::Var { .. } | ItemKind::Step(_) | ItemKind::Procedure { .. } | ItemKind::Fair { .. } => {
            (is_in_system || level == Level::Machine, "in a system or a machine")
        }
        ItemKind::Node(_) | ItemKind::Plan(_) => (level == Level::Topology, "in a topology"),
        ItemKind::Claim(ast::Claim { kind: ClaimKind::BuiltIn, .. }) if level == Level::Module => {
            (false, "in the system, since a built-in claim is about all of it")
        }
        ItemKind::Use(ast::Use { is_open: true, .. }) => {
            (level == Level::System, "directly in a system, or needs a name")
        }
        ItemKind::Drives(_) | ItemKind::Claim(ast::Claim { kind: ClaimKind::Refines { .. }, .. }) => {
            (level == Level::System, "directly in a system")
        }
        ItemKind::Claim(_) => {
            (is_in_system || level == Level::Topology, "directly in a system, a module or a topology")
        }
        _ => (is_in_system, "directly in a system or a module"),
    };
    (!fits).then_some(rule)
}

/// Returns the name that an item enters in the symbol table, and its class.
fn declared_by(item: &ItemKind) -> Option<(&Name, Class)> {
    Some(match item {
        ItemKind::Const { name, .. } => (name, Class::Constant),
        ItemKind::Type { name, .. } | ItemKind::Enum { name, .. } | ItemKind::Record { name, .. } => {
            (name, Class::Type)
        }
        ItemKind::Def { name, parameters, .. } => (name, Class::Definition(!parameters.is_empty())),
        ItemKind::Procedure { name, .. } => (name, Class::Procedure),
        ItemKind::Var { name, .. } => (name, Class::Variable),
        ItemKind::Channel { name, .. } => (name, Class::Channel),
        ItemKind::Machine { name, .. } => (name, Class::Machine),
        ItemKind::Node(node) => (&node.name, Class::Node),
        ItemKind::Use(instance) => (&instance.name, Class::Instance),
        _ => return None,
    })
}

impl<'a> Entry<'a> {
    /// Returns the item that declares the name, unless it is a parameter or an index.
    pub fn item(&self) -> Option<&'a ItemKind> {
        if let Written::Item(item) = self.written { Some(item) } else { None }
    }

    pub fn class(&self) -> Class {
        match self.written {
            Written::Item(item) => declared_by(item).expect("only declarations are entered").1,
            Written::Parameter(parameter, _) => match &parameter.kind {
                ParameterKind::Type => Class::Type,
                ParameterKind::Const { .. } => Class::Constant,
                ParameterKind::Def { parameters, .. } => Class::Definition(!parameters.is_empty()),
                ParameterKind::Procedure { .. } => Class::Procedure,
            },
            Written::InstanceIndex(..) => Class::Constant,
        }
    }
}

impl<'a> Checker<'a> {
    /// Adds an empty scope inside `parent`, and returns its id.
    pub(super) fn open_scope(&mut self, parent: ScopeId, machine: Option<DeclId>) -> ScopeId {
        let instance = self.scopes[parent].instance;
        self.scopes.push(Scope { parent: Some(parent), machine, instance, ..Scope::default() })
    }

    /// Iterates over the ids of a scope and of those that enclose it, from the innermost outwards.
    fn ancestors(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> + Clone {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent)
    }

    /// Iterates over the scopes in which a name is sought. An open instance comes after the files, and before the
    /// libraries.
    pub(super) fn enclosing(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        let ancestors = self.ancestors(scope).filter(|&scope| scope != LIBRARY_SCOPE);
        ancestors.clone().chain(ancestors.filter_map(|scope| self.scopes[scope].open)).chain([LIBRARY_SCOPE])
    }

    /// Iterates over a scope and those that enclose it, from the innermost outwards.
    pub(super) fn chain(&self, scope: ScopeId) -> impl Iterator<Item = &Scope<'a>> {
        self.enclosing(scope).map(|scope| &self.scopes[scope])
    }

    /// Does the same as [`Self::chain`], but neither leaves a module nor enters one.
    fn chain_in_module(&self, scope: ScopeId) -> impl Iterator<Item = &Scope<'a>> {
        let mut has_left = false;
        let scopes = self.ancestors(scope).map(|scope| &self.scopes[scope]);
        scopes.take_while(move |scope| !std::mem::replace(&mut has_left, scope.module.is_some()))
    }

    /// Finds a declaration in `scope` or in one that encloses it, without reporting an error.
    pub(super) fn lookup(&self, scope: ScopeId, name: &str) -> Option<DeclId> {
        self.chain(scope).find_map(|scope| scope.names.get(name).copied())
    }

    pub(super) fn class(&self, id: DeclId) -> Class {
        self.entries[id].class()
    }

    /// Returns whether `name` is a definition with parameters here, which replaces a built-in function.
    pub(super) fn is_function(&self, scope: ScopeId, name: &str) -> bool {
        self.lookup(scope, name).is_some_and(|id| self.class(id) == Class::Definition(true))
    }

    /// Finds what a name stands for: among the members of `owner` if there is one, and otherwise in the context.
    pub(super) fn meaning(&self, name: &str, owner: Option<ScopeId>, context: &Context) -> Meaning {
        let is_named = |local: &Local| local.name.as_ref().is_some_and(|local| local.text == name);
        if let Some(slot) = context.locals.iter().rposition(is_named).filter(|_| owner.is_none()) {
            return Meaning::Local(slot);
        }
        let mut values = Vec::new();
        let mut declaration = None;
        for scope in self.chain(owner.unwrap_or(context.scope)) {
            values.extend(scope.values.get(name).into_iter().flatten());
            declaration = declaration.or(scope.names.get(name).copied());
            // A type can share its name with a value further out. Any other declaration hides what is there.
            let is_hidden = declaration.is_some_and(|id| self.class(id) != Class::Type);
            let is_modules_own = scope.module.is_some() && (declaration.is_some() || !values.is_empty());
            if owner.is_some() || is_hidden || is_modules_own {
                break;
            }
        }
        if values.is_empty() {
            declaration.map_or(Meaning::Unknown, Meaning::Declaration)
        } else {
            Meaning::Values(values)
        }
    }

    /// Enters the items' names in `scope`, and the members of their machines and instances in new scopes. It also
    /// reports the items that are out of place.
    pub(super) fn declare(&mut self, scope: ScopeId, items: Vec<(&'a Item, Level)>) {
        let first = self.entries.next_id();
        for (item, level) in items {
            self.mention_item(&item.kind);
            let rule = misplaced(&item.kind, level);
            self.errors
                .extend(rule.map(|rule| Diagnostic::at(Code::Misplaced, item.span, format!("this belongs {rule}"))));
            match &item.kind {
                ItemKind::Step(step) => _ = self.scopes[scope].steps.insert(&step.name.text, step),
                ItemKind::Module(module) => {
                    if let Some(first) = self.scopes[scope].modules.insert(&module.name.text, module) {
                        self.error(duplicate("module", &module.name, first.name.span));
                    }
                }
                kind => {
                    if let Some((name, _)) = declared_by(kind) {
                        self.enter(Entry { name, written: Written::Item(kind), scope, inside: None });
                    }
                }
            }
        }
        // Look for shadowing only now that all names of this scope are known.
        for id in self.entries.ids_from(first) {
            self.check_clashes(id);
            match self.entries[id].item() {
                Some(ItemKind::Machine { items, .. }) => {
                    let inside = self.open_scope(scope, Some(id));
                    self.entries[id].inside = Some(inside);
                    self.declare(inside, items.iter().map(|item| (item, Level::Machine)).collect());
                }
                Some(ItemKind::Use(instance)) => crate::stack::grow(|| self.instantiate(id, instance)),
                _ => {}
            }
        }
    }

    /// Adds a declaration, with its values if it is an enum, and reports a duplicate name.
    pub(super) fn enter(&mut self, entry: Entry<'a>) -> DeclId {
        let id = self.entries.push(entry);
        self.declarations.push(None);
        let first = *self.scopes[entry.scope].names.entry(&entry.name.text).or_insert(id);
        if first != id {
            self.error(duplicate("name", entry.name, self.entries[first].name.span));
        }
        if let Some(ItemKind::Enum { variants, .. }) = entry.item() {
            self.check_distinct("value", variants.iter().map(|variant| &variant.name));
            for ast::Variant { name, .. } in variants {
                let sharing = self.scopes[entry.scope].values.entry(&name.text).or_default();
                if sharing.iter().all(|other| other.owner != id) {
                    sharing.push(EnumValue { owner: id, span: name.span });
                }
            }
        }
        id
    }

    /// Finds a declaration that `name` would hide in its own file or module. If `name` is declared in `scope`, only
    /// the scopes around it are searched, since a second declaration in one scope is a duplicate instead.
    fn hidden_declaration(&self, scope: ScopeId, name: &Name, is_declared_there: bool) -> Option<DeclId> {
        let scopes = self.chain_in_module(scope).skip(usize::from(is_declared_there));
        let mut namesakes = scopes.filter_map(|scope| scope.names.get(name.text.as_str()).copied());
        namesakes.find(|&other| self.entries[other].name.span.file == name.span.file)
    }

    /// Finds a value of an enum that `name` would hide in its own file or module, or would clash with in its own scope.
    fn hidden_value(&self, scope: ScopeId, name: &Name) -> Option<Span> {
        let namesakes = self.chain_in_module(scope).filter_map(|scope| scope.values.get(name.text.as_str())).flatten();
        let is_near =
            |value: &&EnumValue| value.span.file == name.span.file || self.entries[value.owner].scope == scope;
        namesakes.filter(is_near).map(|value| value.span).next()
    }

    /// Reports a declaration, or a value of it, that shadows another name. A type may share its name with an enum's
    /// value, since the two never occur in the same position.
    pub(super) fn check_clashes(&mut self, id: DeclId) {
        let Entry { name, scope, .. } = self.entries[id];
        let is_type = |id| self.class(id) == Class::Type;
        let span_of = |id: DeclId| self.entries[id].name.span;
        let as_value = || self.hidden_value(scope, name).filter(|_| !is_type(id));
        let mut clashes = vec![(name, self.hidden_declaration(scope, name, true).map(span_of).or_else(as_value))];
        if let Some(ItemKind::Enum { variants, .. }) = self.entries[id].item() {
            let hidden = |value| self.hidden_declaration(scope, value, true).filter(|&other| !is_type(other));
            clashes.extend(variants.iter().map(|variant| (&variant.name, hidden(&variant.name).map(span_of))));
        }
        let is_built_in = is_type(id) && matches!(name.text.as_str(), "bool" | "int");
        for (name, other) in clashes {
            self.errors.extend(other.map(|other| hides(name, other)));
        }
        if is_built_in {
            self.error(Diagnostic::at(Code::Duplicate, name.span, format!("the type `{}` is built in", name.text)));
        }
    }

    /// Brings a local into scope, and reports an error if it shadows another name.
    pub(super) fn bind(&mut self, name: Option<&Name>, ty: &Type, context: &mut Context) {
        if let Some(name) = name {
            let local =
                context.locals.iter().filter_map(|local| local.name.as_ref()).find(|other| other.text == name.text);
            let other = local
                .map(|other| other.span)
                .or_else(|| self.hidden_declaration(context.scope, name, false).map(|id| self.entries[id].name.span))
                .or_else(|| self.hidden_value(context.scope, name).filter(|other| other.file == name.span.file));
            // `_` is for a value that nothing reads, and there may be several.
            self.errors.extend(other.filter(|_| name.text != "_").map(|other| hides(name, other)));
            self.mention(name, name.span, |this| this.describe(ty));
        }
        context.locals.push(Local { name: name.cloned(), ty: ty.clone() });
    }

    /// Lists every name that could stand for a value here.
    pub(super) fn names_in_scope(&self, context: &Context) -> Vec<String> {
        let locals = context.locals.iter().filter_map(|local| Some(local.name.as_ref()?.text.as_str()));
        let declared =
            self.chain(context.scope).flat_map(|scope| scope.names.keys().chain(scope.values.keys()).copied());
        locals.chain(declared).chain(["true", "false", "none"]).map(str::to_owned).collect()
    }
}

fn hides(name: &Name, other: Span) -> Diagnostic {
    Diagnostic::at(Code::Hides, name.span, format!("`{}` would hide another name", name.text))
        .related(other, "the other one")
        .help("rename one of them")
}
