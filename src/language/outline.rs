//! The outline of a file: a tree of the names that it declares, for an editor's document symbols and completion.

use super::syntax::ast::{Binder, ClaimKind, File, Item, ItemKind, Member, Name, Strength};
use super::syntax::orchestrator::Line;
use crate::source::Span;

/// The kind of thing that a [`Symbol`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// A system, a topology or an orchestrator.
    System,
    /// A management protocol.
    Protocol,
    /// A state machine, or an array of them.
    Machine,
    /// A node of a topology, or an array of them.
    Node,
    /// A `type` or an `enum`.
    Type,
    /// A value of an enum.
    Value,
    /// A state of a machine or protocol.
    State,
    /// A constant or a table.
    Constant,
    /// A variable, timer or channel.
    Variable,
    /// An index of a machine, or in a completion any local name.
    Index,
    /// A `def`.
    Definition,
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
    /// A node's protocol, or the topology that a system drives or that another one extends.
    pub base: Option<String>,
}

fn leaf(name: &Name, kind: SymbolKind) -> Symbol {
    Symbol { name: name.text.clone(), kind, span: name.span, extent: name.span, children: Vec::new(), base: None }
}

fn leaves(names: &[Name], kind: SymbolKind) -> Vec<Symbol> {
    names.iter().map(|name| leaf(name, kind)).collect()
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
    let index = |binder: &Binder| binder.name.as_ref().map(|name| leaf(name, Index));
    let driven = |item: &Item| if let ItemKind::Drives(name) = &item.kind { Some(name.clone()) } else { None };
    let (name, kind, children, base) = match &item.kind {
        ItemKind::Const { name, .. } => (name, Constant, Vec::new(), None),
        ItemKind::Type { name, .. } => (name, Type, Vec::new(), None),
        ItemKind::Enum { name, variants } => {
            (name, Type, variants.iter().map(|variant| leaf(&variant.name, Value)).collect(), None)
        }
        ItemKind::Def { name, .. } => (name, Definition, Vec::new(), None),
        ItemKind::Var { name, .. } | ItemKind::Channel { name, .. } => (name, Variable, Vec::new(), None),
        ItemKind::Protocol { name, members } => (name, Protocol, members.iter().flat_map(of_member).collect(), None),
        ItemKind::System { name, items } => (name, System, symbols(items), items.iter().find_map(driven)),
        ItemKind::Topology { name, base, items } => (name, System, symbols(items), base.clone()),
        ItemKind::Orchestrator(block) => (&block.name, System, block.lines.iter().flat_map(of_line).collect(), None),
        ItemKind::Machine { name, dimensions, items } => {
            (name, Machine, dimensions.iter().filter_map(index).chain(symbols(items)).collect(), None)
        }
        ItemKind::Node(node) => (&node.name, Node, Vec::new(), Some(node.protocol.clone())),
        ItemKind::Step(step) => {
            (&step.name, if step.strength == Strength::Event { Event } else { Action }, Vec::new(), None)
        }
        ItemKind::States { names, .. } => return leaves(names, State),
        ItemKind::Match { name, .. } => (name, Claim, Vec::new(), None),
        ItemKind::Plan(plan) => (&plan.name, Claim, Vec::new(), None),
        ItemKind::Claim(claim) if !matches!(claim.kind, ClaimKind::BuiltIn) => (&claim.name, Claim, Vec::new(), None),
        _ => return Vec::new(),
    };
    vec![Symbol { extent: item.extent, children, base: base.map(|base| base.text), ..leaf(name, kind) }]
}
