//! Separates what a temporal formula says of finite paths from what it says only of the fair ones.

use std::sync::Arc;

use super::{Ctl, Formula, Ltl, Shape};

/// Returns whether the formula has the same truth under any fairness that leaves a fair path from every state, and
/// whether or not a path may rest on its way. The next-state operators can tell when it does.
pub fn ignores_fairness(formula: &Formula) -> bool {
    let mut pending = vec![formula];
    while let Some(part) = pending.pop() {
        if matches!(
            part.shape,
            Shape::Ctl(Ctl::AF | Ctl::AU | Ctl::EG | Ctl::AX | Ctl::EX, _) | Shape::Ltl(Ltl::Next, _)
        ) {
            return false;
        }
        pending.extend(part.parts().into_iter().filter(|inner| inner.state.is_none()).map(|inner| &**inner));
    }
    !formula.may_rest_on_fairness()
}

/// Returns a formula that leaves out everything that has to happen eventually. If the original is true under a fairness
/// that leaves a fair path from every state, this one is true under none. It returns `None` if nothing is left.
pub fn safety_part(formula: &Arc<Formula>) -> Option<Arc<Formula>> {
    weakened(formula, true)
}

/// Weakens a formula in positive polarity, and strengthens it in negative. `None` stands for true, or for false.
fn weakened(formula: &Arc<Formula>, is_positive: bool) -> Option<Arc<Formula>> {
    if formula.state.is_some() {
        return Some(formula.clone());
    }
    let same = |part: &Arc<Formula>| crate::stack::grow(|| weakened(part, is_positive));
    let opposite = |part: &Arc<Formula>| crate::stack::grow(|| weakened(part, !is_positive));
    let or_constant = |part| same(part).unwrap_or_else(|| Formula::constant(is_positive));
    let built = |shape| Formula::unworded(None, shape);
    let not = |part| built(Shape::Not(part));
    let junction = |is_and: bool, parts: Vec<Option<Arc<Formula>>>| {
        let parts: Vec<_> = if is_and == is_positive {
            parts.into_iter().flatten().collect()
        } else {
            parts.into_iter().collect::<Option<_>>()?
        };
        let shape = if is_and { Shape::And } else { Shape::Or };
        (!parts.is_empty() || is_and != is_positive).then(|| shape(parts))
    };
    Some(built(match &formula.shape {
        Shape::Atom(_) => unreachable!("an atom is a state predicate"),
        Shape::Modal(..) => return None,
        Shape::Not(inner) => Shape::Not(opposite(inner)?),
        Shape::And(parts) => junction(true, parts.iter().map(same).collect())?,
        Shape::Or(parts) => junction(false, parts.iter().map(same).collect())?,
        Shape::Implies(left, right) => junction(false, vec![opposite(left).map(not), same(right)])?,
        Shape::Iff(..) => return ignores_fairness(formula).then(|| formula.clone()),
        Shape::Ctl(Ctl::AF, _) | Shape::Ltl(Ltl::Eventually, _) if is_positive => return None,
        Shape::Ctl(Ctl::EG, _) | Shape::Ltl(Ltl::Always, _) if !is_positive => return None,
        // "Until" becomes "unless": the second operand need not come.
        Shape::Ctl(Ctl::AU, parts) if is_positive => {
            let not_yet = not(same(&parts[1])?);
            let neither = built(Shape::And(vec![not(same(&parts[0])?), not_yet.clone()]));
            Shape::Not(built(Shape::Ctl(Ctl::EU, vec![not_yet, neither])))
        }
        Shape::Ltl(Ltl::Until, parts) if is_positive => {
            let holding = same(&parts[0])?;
            let for_ever = built(Shape::Ltl(Ltl::Always, vec![holding.clone()]));
            Shape::Or(vec![for_ever, built(Shape::Ltl(Ltl::Until, vec![holding, same(&parts[1])?]))])
        }
        Shape::Ctl(operator, parts) if parts.len() == 1 => Shape::Ctl(*operator, vec![same(&parts[0])?]),
        Shape::Ltl(operator, parts) if parts.len() == 1 => Shape::Ltl(*operator, vec![same(&parts[0])?]),
        Shape::Ctl(operator, parts) => Shape::Ctl(*operator, parts.iter().map(or_constant).collect()),
        Shape::Ltl(operator, parts) => Shape::Ltl(*operator, parts.iter().map(or_constant).collect()),
    }))
}
