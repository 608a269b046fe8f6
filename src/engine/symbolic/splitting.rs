//! Splits a rule by Shannon expansion on a variable that selects what it writes, such as a loop's index.
//!
//! An assignment to `a[i]` updates every element of `a`, each depending on `i`. With a rule for each value of `i`, it
//! updates one. Such rules are far cheaper to encode, and local enough for saturation.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Tuning;
use super::rules::{Condition, Rule};
use crate::engine::leaves::variables_in;
use crate::model::{Domain, ExprId, Exprs, Node, Substitution, VarId};

/// The most variables that are tried as the selector of one rule.
const MAX_SELECTORS: usize = 6;
/// The most terms of an update that are searched for the conditions under which it happens.
const MAX_BRANCHES: usize = 16;

/// Returns at most `most` rules that have the moves and the faults of `rule` between them.
pub fn by_state(exprs: &mut Exprs, domains: &[Domain], rule: Rule, tuning: &Tuning, most: u64) -> Vec<Rule> {
    if rule.updates.len() <= tuning.few_updates {
        return vec![rule];
    }
    let is_small = |var: &VarId| domains[*var].size() <= most.min(Domain::MAX_IN_ONE_DIGIT as u64);
    let selectors = Vec::from_iter(selectors(exprs, domains, &rule).into_iter().filter(is_small).take(MAX_SELECTORS));
    let cases_of = |var: VarId| {
        Vec::from_iter(domains[var].values().filter_map(|value| cofactor(exprs, domains, &rule, var, value)))
    };
    let widest = |cases: &Vec<Rule>| cases.iter().map(|case| case.updates.len()).max().unwrap_or(0);
    match selectors.into_iter().map(cases_of).min_by_key(widest) {
        Some(cases) if widest(&cases) * 100 <= rule.updates.len() * tuning.split_percent => {
            let most = most / cases.len().max(2) as u64;
            cases.into_iter().flat_map(|case| by_state(exprs, domains, case, tuning, most)).collect()
        }
        _ => vec![rule],
    }
}

/// Returns the state variables that decide whether the rule's updates happen, starting with those that decide most.
/// In a tie, one with more values is more likely to be an index.
fn selectors(exprs: &Exprs, domains: &[Domain], rule: &Rule) -> Vec<VarId> {
    let mut decided = BTreeMap::<VarId, usize>::new();
    for &(_, value) in &rule.updates {
        let mut conditions = Vec::new();
        let mut open = vec![value];
        for _ in 0..MAX_BRANCHES {
            match open.pop().map(|id| exprs.node(id)) {
                Some(&Node::If(condition, then, otherwise)) => {
                    conditions.push(condition);
                    open.extend([then, otherwise]);
                }
                // These keep a value in its range, or stand for `if` on truth values.
                Some(Node::Min(operands) | Node::Max(operands)) => open.extend(operands),
                Some(Node::And(operands) | Node::Or(operands)) => conditions.extend(operands),
                _ => {}
            }
        }
        variables_in(exprs, conditions).into_iter().for_each(|var| *decided.entry(var).or_default() += 1);
    }
    let mut selectors = Vec::from_iter(decided.keys().copied().filter(|var| !rule.locals.contains(var)));
    selectors.sort_by_key(|var| Reverse((decided[var], domains[*var].size())));
    selectors
}

/// Returns the rule for the states in which `var` has this value, unless its first guards plainly exclude them.
fn cofactor(exprs: &mut Exprs, domains: &[Domain], rule: &Rule, var: VarId, value: i64) -> Option<Rule> {
    let current = exprs.var(var, domains[var]);
    let mut substitution = Substitution::new(&[]);
    substitution.bind(current, exprs.constant(value));
    let conditions = vec![Condition::Require(exprs.eq_constant(current, value))];
    let mut case = Rule { conditions, locals: rule.locals.clone(), inputs: rule.inputs.clone(), ..Rule::default() };
    let mut may_be_fault = false;
    for &condition in &rule.conditions {
        case.conditions.push(match condition {
            Condition::Require(guard) => match substitution.apply(exprs, guard) {
                ExprId::FALSE if !may_be_fault => return None,
                guard => Condition::Require(guard),
            },
            Condition::Forbid(fault) => {
                may_be_fault = true;
                Condition::Forbid(substitution.apply(exprs, fault))
            }
        });
    }
    for &(written, new_value) in &rule.updates {
        let new_value = substitution.apply(exprs, new_value);
        case.assign(exprs, written, domains[written], new_value);
    }
    Some(case)
}
