//! Recovers the conjuncts of a synchronous relation from a rule that computes every next value from the current state.
//!
//! That form suits enumeration. But it copies each assignment into all that read its variable, and hides that an
//! assignment such as SMV's `x := e` is a condition on a single state, which need not be part of the relation at all.

use super::rules::{Condition, Rule};
use crate::engine::leaves::{leaves, variables_in};
use crate::model::{Domain, ExprId, Exprs, Node, Substitution};

/// Where one variable's new value is part of another expression, puts that variable's next value in its place. Each
/// conjunct then reads only what its own assignment names.
pub fn refer_to_next_values(exprs: &mut Exprs, domains: &[Domain], rule: &mut Rule) {
    if rule.can_be_fault() {
        return;
    }
    let mut substitution = Substitution::new(&[]);
    let mut updates = Vec::from_iter(rule.updates.iter().zip(&mut rule.effects));
    // Operands have lower ids, so no value is defined by one that it is itself part of.
    updates.sort_by_key(|&(&(_, value), _)| value);
    for (&(var, value), effect) in updates {
        let next = exprs.next(var, domains[var]);
        let shortened = substitution.apply(exprs, value);
        *effect = exprs.eq(next, shortened);
        if exprs.depth(value) > 1 {
            substitution.bind(value, exprs.clamp(next, exprs.bounds(value)));
        }
    }
    for Condition::Require(condition) | Condition::Forbid(condition) in &mut rule.conditions {
        *condition = substitution.apply(exprs, *condition);
    }
}

/// Returns the rule's conjuncts that read only next values, each with the same condition on the current state.
pub fn conjuncts_on_targets(exprs: &mut Exprs, domains: &[Domain], rule: &Rule) -> Vec<(ExprId, ExprId)> {
    // The extra variables for inputs count as part of the current state.
    let is_on_target = |&id: &ExprId| !leaves(exprs, [id]).any(|leaf| matches!(leaf, Node::Var(..)));
    let conjuncts = Vec::from_iter(rule.reads().filter(|_| !rule.can_be_fault()).filter(is_on_target));
    let mut substitution = Substitution::new(&[]);
    for var in variables_in(exprs, conjuncts.iter().copied()) {
        substitution.bind(exprs.next(var, domains[var]), exprs.var(var, domains[var]));
    }
    conjuncts.into_iter().map(|conjunct| (conjunct, substitution.apply(exprs, conjunct))).collect()
}
