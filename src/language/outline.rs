//! The outline of a file: a tree of the names that it declares, for an editor's document symbols and completion.

use super::syntax::ast::{
    Binder, ClaimKind, Domain, File, Item, ItemKind, Member, Name, Parameter, ParameterKind, Strength, Variant,
};
use super::syntax::orchestrator::Line;
use crate::source::Span;

/// The kind of thing that a [`Symbol`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// A system, a topology or an orchestrator.
    System,
    /// A module.
    Module,
    /// An instance of a module, or an array of them.
    Instance,
    /// A management protocol.
    Protocol,
    /// A state machine, or an array of them.
    Machine,
    /// A node of a topology, or an array of them.
    Node,
    /// A `type` or an `enum`.
    Type,
    /// A module's parameter that takes a domain.
    TypeParameter,
    /// A `record`.
    Record,
    /// A field of a record, of an enum's value or of a channel's messages.
    Field,
    /// A value of an enum.
    Value,
    /// A state of a machine or protocol.
    State,
    /// A constant or a table.
    Constant,
    /// A variable, timer or channel.
    Variable,
    /// An index of a machine or of an instance, or in a completion any local name.
    Index,
    /// A `def`.
    Definition,
    /// A `procedure`.
    Procedure,
    /// An action, or an operation of a protocol.
    Action,
    /// A step that is never forced.
    Event,
    /// A requirement or capability of a protocol, or a named entry of an orchestrator.
    Feature,
    /// A claim, a match or a plan.
    Claim,
}

/// A declared name, with the names that are declared inside it.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// The name, without backquotes.
    pub name: String,
    /// What it names.
    pub kind: SymbolKind,
    /// The span of the name.
    pub span: Span,
    /// The span of the whole declaration.
    pub extent: Span,
    /// The symbols that the declaration contains.
    pub children: Vec<Symbol>,
    /// The name of what gives it further members: a node's protocol, an instance's module, the topology that a system
    /// drives or that another one extends, the system that a claim refines, or the type in a domain.
    pub base: Option<String>,
}

fn leaf(name: &Name, kind: SymbolKind) -> Symbol {
    Symbol { name: name.text.clone(), kind, span: name.span, extent: name.span, children: Vec::new(), base: None }
}

fn leaves(names: &[Name], kind: SymbolKind) -> Vec<Symbol> {
    names.iter().map(|name| leaf(name, kind)).collect()
}

/// Returns the name of the type that a domain's values, or their members, have. A range has none.
fn type_name(mut domain: &Domain) -> Option<Name> {
    loop {
        match domain {
            Domain::Expr(expr) => return Some(expr.as_path()?.last.name.clone()),
            Domain::Range(..) => return None,
            Domain::Optional(inner, _) | Domain::Set(inner, _) | Domain::List(inner, ..) => domain = inner,
        }
    }
}

fn typed_leaf(name: &Name, kind: SymbolKind, domain: &Domain) -> Symbol {
    Symbol { base: type_name(domain).map(|base| base.text), ..leaf(name, kind) }
}

fn of_binders(binders: &[Binder], kind: SymbolKind) -> Vec<Symbol> {
    binders.iter().filter_map(|binder| Some(typed_leaf(binder.name.as_ref()?, kind, &binder.domain))).collect()
}

fn of_variant(Variant { name, fields }: &Variant) -> Symbol {
    let extent = name.span.to(fields.last().map_or(name.span, |field| field.domain.span()));
    Symbol { extent, children: of_binders(fields, SymbolKind::Field), ..leaf(name, SymbolKind::Value) }
}

fn of_parameter(Parameter { name, kind, .. }: &Parameter) -> Symbol {
    match kind {
        ParameterKind::Type => leaf(name, SymbolKind::TypeParameter),
        ParameterKind::Const { domain, .. } => typed_leaf(name, SymbolKind::Constant, domain),
        ParameterKind::Def { domain, .. } => typed_leaf(name, SymbolKind::Definition, domain),
        ParameterKind::Procedure { .. } => leaf(name, SymbolKind::Procedure),
    }
}

/// Returns the symbols at the top level of a file.
pub fn outline(file: &File) -> Vec<Symbol> {
    symbols(&file.items)
}

fn symbols(items: &[Item]) -> Vec<Symbol> {
    crate::stack::grow(|| items.iter().flat_map(of_item).collect())
}

fn of_member(member: &Member) -> Vec<Symbol> {
    match member {
        Member::Requires(names) | Member::Provides(names) => leaves(names, SymbolKind::Feature),
        Member::Operations(names) => leaves(names, SymbolKind::Action),
        Member::States { names, .. } => leaves(names, SymbolKind::State),
        Member::Transition { operation, .. } => vec![leaf(operation, SymbolKind::Action)],
        Member::Handler(_) => Vec::new(),
    }
}

fn of_line(line: &Line) -> Vec<Symbol> {
    match line {
        Line::Item(item, _) => of_item(item),
        Line::Entry(head, _) => leaves(&head.words, SymbolKind::Feature),
        _ => Vec::new(),
    }
}

fn of_item(item: &Item) -> Vec<Symbol> {
    use SymbolKind::*;
    let driven = |item: &Item| if let ItemKind::Drives(name) = &item.kind { Some(name.clone()) } else { None };
    let (name, kind, children, base) = match &item.kind {
        ItemKind::Const { name, .. } => (name, Constant, Vec::new(), None),
        ItemKind::Type { name, domain } => (name, Type, Vec::new(), type_name(domain)),
        ItemKind::Enum { name, variants } => (name, Type, variants.iter().map(of_variant).collect(), None),
        ItemKind::Record { name, fields } => (name, Record, of_binders(fields, Field), None),
        ItemKind::Procedure { name, .. } => (name, Procedure, Vec::new(), None),
        ItemKind::Module(module) => {
            let parameters = module.parameters.iter().map(of_parameter);
            (&module.name, Module, parameters.chain(symbols(&module.items)).collect(), None)
        }
        ItemKind::Use(used) => (&used.name, Instance, of_binders(&used.dimensions, Index), Some(used.module.clone())),
        ItemKind::Def { name, .. } => (name, Definition, Vec::new(), None),
        ItemKind::Var { name, domain, .. } => (name, Variable, Vec::new(), type_name(domain)),
        ItemKind::Channel { name, fields, .. } => (name, Variable, of_binders(fields, Field), None),
        ItemKind::Protocol { name, members } => (name, Protocol, members.iter().flat_map(of_member).collect(), None),
        ItemKind::System { name, items } => (name, System, symbols(items), items.iter().find_map(driven)),
        ItemKind::Topology { name, base, items } => (name, System, symbols(items), base.clone()),
        ItemKind::Orchestrator(block) => (&block.name, System, block.lines.iter().flat_map(of_line).collect(), None),
        ItemKind::Machine { name, dimensions, items } => {
            (name, Machine, [of_binders(dimensions, Index), symbols(items)].concat(), None)
        }
        ItemKind::Node(node) => (&node.name, Node, Vec::new(), Some(node.protocol.clone())),
        ItemKind::Step(step) => {
            (&step.name, if step.strength == Strength::Event { Event } else { Action }, Vec::new(), None)
        }
        ItemKind::States { names, .. } => return leaves(names, State),
        ItemKind::Match { name, .. } => (name, Claim, Vec::new(), None),
        ItemKind::Plan(plan) => (&plan.name, Claim, Vec::new(), None),
        ItemKind::Claim(claim) => match &claim.kind {
            ClaimKind::BuiltIn => return Vec::new(),
            ClaimKind::Refines { target, .. } => (&claim.name, Claim, Vec::new(), Some(target.clone())),
            _ => (&claim.name, Claim, Vec::new(), None),
        },
        _ => return Vec::new(),
    };
    vec![Symbol { extent: item.extent, children, base: base.map(|base| base.text), ..leaf(name, kind) }]
}
