//! Works out from the outline what can follow a path, after a dot or after `is`.

use crate::language::outline::{Symbol, SymbolKind};

/// What a path denotes.
#[derive(Clone, Copy)]
enum Owner<'s> {
    /// A module, a machine, a protocol or an enum itself, whose members are its children.
    Declaration(&'s Symbol),
    /// A value of this record or enum, or a collection of such values.
    Value(&'s Symbol),
    /// A value whose type only the type checker knows.
    Unknown,
    /// Something that has no members.
    Plain,
}

/// The symbols that a path is resolved among.
pub struct Resolver<'s> {
    /// The top level of the file and of its imports.
    pub top: &'s [Symbol],
    /// The symbols in scope, with the innermost last.
    pub in_scope: Vec<&'s Symbol>,
}

/// Finds the protocol of a node, the module of an instance, or the topology or system that a system, a topology or a
/// `refines` claim names.
pub fn base<'s>(top: &'s [Symbol], symbol: &Symbol) -> Option<&'s Symbol> {
    let kind = match symbol.kind {
        SymbolKind::Node => SymbolKind::Protocol,
        SymbolKind::Instance => SymbolKind::Module,
        SymbolKind::System | SymbolKind::Claim => SymbolKind::System,
        _ => return None,
    };
    top.iter().rfind(|candidate| Some(&candidate.name) == symbol.base.as_ref() && candidate.kind == kind)
}

/// Returns the symbols of this kind among these and inside them, at any depth.
fn all_of_kind<'s>(symbols: impl IntoIterator<Item = &'s Symbol>, kind: SymbolKind) -> Vec<&'s Symbol> {
    let mut found = Vec::from_iter(symbols);
    let mut next = 0;
    while let Some(&symbol) = found.get(next) {
        found.extend(&symbol.children);
        next += 1;
    }
    found.retain(|symbol| symbol.kind == kind);
    found
}

impl<'s> Resolver<'s> {
    /// Returns the symbols of this kind that are declared in scope, or in the module of an instance that is.
    pub fn visible(&self, kind: SymbolKind) -> Vec<&'s Symbol> {
        let declaration = |&symbol: &&'s Symbol| match symbol.kind {
            SymbolKind::System | SymbolKind::Module => None,
            SymbolKind::Instance => base(self.top, symbol),
            _ => Some(symbol),
        };
        all_of_kind(self.in_scope.iter().filter_map(declaration), kind)
    }

    /// Finds what a value of the type `name` is.
    fn value_of(&self, mut name: &'s str) -> Owner<'s> {
        // Each round follows one `type`, so this many also end a cycle of them.
        for _ in 0..=self.in_scope.len() {
            let is_type = |kind| matches!(kind, SymbolKind::Type | SymbolKind::Record | SymbolKind::TypeParameter);
            match self.in_scope.iter().rfind(|symbol| symbol.name == name && is_type(symbol.kind)) {
                _ if matches!(name, "bool" | "int") => break,
                None | Some(Symbol { kind: SymbolKind::TypeParameter, .. }) => return Owner::Unknown,
                Some(Symbol { base: Some(aliased), .. }) => name = aliased,
                Some(declared) => return Owner::Value(declared),
            }
        }
        Owner::Plain
    }

    fn denoted(&self, symbol: &'s Symbol) -> Owner<'s> {
        match (symbol.kind, &symbol.base) {
            (SymbolKind::Node | SymbolKind::Instance, _) => {
                base(self.top, symbol).map_or(Owner::Plain, Owner::Declaration)
            }
            (SymbolKind::Machine | SymbolKind::Type, _) => Owner::Declaration(symbol),
            (SymbolKind::Record | SymbolKind::Value, _) => Owner::Value(symbol),
            (_, Some(name)) => self.value_of(name),
            (SymbolKind::Definition | SymbolKind::Constant, None) => Owner::Unknown,
            _ => Owner::Plain,
        }
    }

    fn members(&self, owner: Owner<'s>) -> Vec<&'s Symbol> {
        let is_member =
            |symbol: &&Symbol| !matches!(symbol.kind, SymbolKind::State | SymbolKind::Index | SymbolKind::Claim);
        match owner {
            Owner::Declaration(symbol) => symbol.children.iter().filter(is_member).collect(),
            Owner::Value(symbol) => all_of_kind(&symbol.children, SymbolKind::Field),
            Owner::Unknown => self.visible(SymbolKind::Field),
            Owner::Plain => Vec::new(),
        }
    }

    /// Resolves the names of a path. `local_type` is the type of the first, if that is a local with a named domain.
    fn resolve(&mut self, path: &[&str], local_type: Option<&'s str>) -> Owner<'s> {
        let Some((first, rest)) = path.split_first() else { return Owner::Unknown };
        // Systems, modules, steps and claims have namespaces of their own.
        let is_value = |kind| {
            use SymbolKind::*;
            !matches!(kind, System | Module | Protocol | Action | Event | Claim)
        };
        let find = |symbols: &[&'s Symbol], name: &str| {
            symbols.iter().copied().rfind(|symbol| symbol.name == name && is_value(symbol.kind))
        };
        let mut owner = match (find(&self.in_scope, first), local_type) {
            (Some(symbol), _) => self.denoted(symbol),
            (None, Some(name)) => self.value_of(name),
            (None, None) => Owner::Unknown,
        };
        for name in rest {
            let members = self.members(owner);
            // A member's type may be declared beside it.
            self.in_scope.extend(&members);
            owner = find(&members, name).map_or(Owner::Plain, |member| self.denoted(member));
        }
        owner
    }

    /// Returns the members or fields that can follow the path and a dot.
    pub fn after_dot(mut self, path: &[&str], local_type: Option<&'s str>) -> Vec<&'s Symbol> {
        let owner = self.resolve(path, local_type);
        self.members(owner)
    }

    /// Returns the states or values that can follow the path and `is`.
    pub fn after_is(mut self, path: &[&str], local_type: Option<&'s str>) -> Vec<&'s Symbol> {
        match self.resolve(path, local_type) {
            Owner::Declaration(symbol) => {
                symbol.children.iter().filter(|child| child.kind == SymbolKind::State).collect()
            }
            Owner::Value(symbol) => all_of_kind(&symbol.children, SymbolKind::Value),
            Owner::Unknown => self.visible(SymbolKind::Value),
            Owner::Plain => Vec::new(),
        }
    }
}
