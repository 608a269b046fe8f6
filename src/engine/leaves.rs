//! What expressions read.

use std::collections::BTreeSet;

use hashbrown::HashSet;

use crate::model::{ExprId, Exprs, Node, VarId};

/// Returns the current values, next values and inputs that the expressions read, each once.
pub fn leaves(exprs: &Exprs, roots: impl IntoIterator<Item = ExprId>) -> impl Iterator<Item = &Node> {
    let mut open = Vec::from_iter(roots);
    let mut seen = HashSet::new();
    std::iter::from_fn(move || {
        loop {
            let id = open.pop()?;
            match exprs.node(id) {
                _ if !seen.insert(id) => {}
                leaf @ (Node::Var(..) | Node::Next(..) | Node::Input(..)) => return Some(leaf),
                node => open.extend(node.operands()),
            }
        }
    })
}

/// Returns the variables whose current or next values the expressions read.
pub fn variables_in(exprs: &Exprs, roots: impl IntoIterator<Item = ExprId>) -> BTreeSet<VarId> {
    let variable = |leaf: &Node| if let Node::Var(var, _) | Node::Next(var, _) = *leaf { Some(var) } else { None };
    leaves(exprs, roots).filter_map(variable).collect()
}
