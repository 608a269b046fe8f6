//! Moves the guards of a command up to the choices that they read, so that enumerating its branches backtracks early.

use crate::model::{Clause, ExprId, Exprs, Node};

/// Guards are split no deeper than this, and into no more parts than this at a time.
const MAX_DEPTH: usize = 4;
const MAX_PARTS: usize = 1 << 16;

/// Splits each guard into conjuncts, and puts each right after the last choice that it reads. None is moved above a
/// fault condition, since it could then hide the fault.
pub(super) fn with_early_guards(exprs: &mut Exprs, clauses: Vec<Clause>) -> Vec<Clause> {
    // Each group is a choice or a fault condition, and the guards that follow it.
    let mut groups = vec![Vec::new()];
    let mut group_after_inputs = vec![0];
    let mut last_fault = 0;
    for clause in clauses {
        match clause {
            Clause::Require(guard) => {
                for part in conjuncts(exprs, guard, MAX_DEPTH) {
                    groups[group_after_inputs[exprs.inputs_needed(part)].max(last_fault)].push(Clause::Require(part));
                }
                continue;
            }
            Clause::Choose(_) => group_after_inputs.push(groups.len()),
            Clause::Forbid(_) => last_fault = groups.len(),
        }
        groups.push(vec![clause]);
    }
    groups.concat()
}

/// Returns conditions whose conjunction is this one. The condition of an `if` or an implication goes into each.
fn conjuncts(exprs: &mut Exprs, condition: ExprId, depth: usize) -> Vec<ExprId> {
    let cases = match *exprs.node(condition) {
        _ if depth == 0 => return vec![condition],
        Node::And(ref parts) => parts.iter().map(|&part| (ExprId::FALSE, part)).collect(),
        Node::Or(ref parts) if parts.len() == 2 => vec![(parts[0], parts[1])],
        Node::If(test, then, otherwise) => vec![(exprs.not(test), then), (test, otherwise)],
        _ => return vec![condition],
    };
    let mut parts = Vec::new();
    for (excuse, case) in cases {
        parts.extend(conjuncts(exprs, case, depth - 1).into_iter().map(|part| exprs.or([excuse, part])));
        if parts.len() > MAX_PARTS {
            return vec![condition];
        }
    }
    parts
}
