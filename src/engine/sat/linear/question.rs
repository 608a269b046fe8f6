//! Asks whether some conditions can be true of a solution of linear equations, by splitting on their disjunctions.
//!
//! A term that is not linear counts as an unknown of its own, with only its bounds. That adds solutions, so "no" stands.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::simplex::{Bounds, Column, Simplex, TOO_WIDE};
use crate::budget::Stop;
use crate::engine::sat::Meter;
use crate::model::{ExprId, Exprs, Node};

/// The work of looking at one term or requirement, in the units of the SAT engine.
const VISIT_WORK: u64 = 8;

/// A condition in negation normal form. Its parts are earlier positions in [`Question::requirements`].
#[derive(Clone)]
enum Requirement {
    Within(Column, Bounds),
    All(Vec<usize>),
    Any(Vec<usize>),
}

/// A sum of multiples of unknowns, and a constant.
#[derive(Default)]
struct Linear {
    factors: BTreeMap<Column, i128>,
    constant: i128,
}

/// One question, which has a copy of the equations to itself.
pub struct Question<'a> {
    exprs: &'a Exprs,
    meter: &'a Meter<'a>,
    simplex: Simplex,
    /// The unknown of each variable that the equations have.
    variables: &'a [Option<Column>],
    /// The unknowns of the other terms, and of the sums that conditions compare.
    terms: HashMap<ExprId, Column>,
    sums: HashMap<Vec<(Column, i128)>, Column>,
    requirements: Vec<Requirement>,
    translated: HashMap<(ExprId, bool), usize>,
}

impl<'a> Question<'a> {
    pub fn new(exprs: &'a Exprs, simplex: Simplex, variables: &'a [Option<Column>], meter: &'a Meter<'a>) -> Self {
        let (terms, sums, requirements, translated) = Default::default();
        Question { exprs, meter, simplex, variables, terms, sums, requirements, translated }
    }

    /// Returns false only if no solution gives all the conditions their truth values.
    pub fn may_hold(mut self, conditions: &[(ExprId, bool)]) -> Result<bool, Stop> {
        let parts = conditions.iter().map(|&(condition, truth)| self.translate(condition, truth));
        let all = Requirement::All(parts.collect::<Result<_, _>>()?);
        let all = self.add(all);
        self.may_meet(all, Vec::new())
    }

    fn add(&mut self, requirement: Requirement) -> usize {
        self.requirements.push(requirement);
        self.requirements.len() - 1
    }

    /// Returns the requirement that a condition has this truth value.
    fn translate(&mut self, id: ExprId, truth: bool) -> Result<usize, Stop> {
        if let Some(&known) = self.translated.get(&(id, truth)) {
            return Ok(known);
        }
        let exprs = self.exprs;
        let at_most = |high| Bounds { low: None, high: Some(high) };
        let at_least = |low| Bounds { low: Some(low), high: None };
        let requirement = crate::stack::grow(|| match *exprs.node(id) {
            Node::Not(inner) => self.translate(inner, !truth),
            ref node @ (Node::And(ref parts) | Node::Or(ref parts)) => {
                let parts = parts.iter().map(|&part| self.translate(part, truth)).collect::<Result<_, _>>()?;
                let needs_all = truth == matches!(node, Node::And(_));
                Ok(self.add(if needs_all { Requirement::All(parts) } else { Requirement::Any(parts) }))
            }
            Node::Le(a, b) => self.comparison(a, b, &[if truth { at_most(0) } else { at_least(1) }]),
            Node::Eq(a, b) if truth => self.comparison(a, b, &[Bounds { low: Some(0), high: Some(0) }]),
            Node::Eq(a, b) => self.comparison(a, b, &[at_most(-1), at_least(1)]),
            _ => self.comparison(id, ExprId::ZERO, &[if truth { at_least(1) } else { at_most(0) }]),
        })?;
        self.translated.insert((id, truth), requirement);
        Ok(requirement)
    }

    /// Returns the requirement that `a - b` is within one of the ranges.
    fn comparison(&mut self, a: ExprId, b: ExprId, ranges: &[Bounds]) -> Result<usize, Stop> {
        let mut difference = Linear::default();
        self.add_multiple(&mut difference, 1, a)?;
        self.add_multiple(&mut difference, -1, b)?;
        let factors = Vec::from_iter(difference.factors);
        let column = match (&factors[..], self.sums.get(&factors)) {
            (&[(column, 1)], _) | (_, Some(&column)) => column,
            _ => {
                let column = self.simplex.sum(&factors, Bounds::default())?;
                *self.sums.entry(factors).or_insert(column)
            }
        };
        let moved =
            |bound: Option<i128>| bound.map(|it| it.checked_sub(difference.constant).ok_or(TOO_WIDE)).transpose();
        let mut cases = Vec::new();
        for range in ranges {
            cases.push(
                self.add(Requirement::Within(column, Bounds { low: moved(range.low)?, high: moved(range.high)? })),
            );
        }
        Ok(if let [only] = cases[..] { only } else { self.add(Requirement::Any(cases)) })
    }

    /// Adds a multiple of a term to a sum.
    fn add_multiple(&mut self, sum: &mut Linear, factor: i128, id: ExprId) -> Result<(), Stop> {
        self.meter.charge(VISIT_WORK)?;
        let exprs = self.exprs;
        let times = |number: i64| factor.checked_mul(number.into()).ok_or(TOO_WIDE);
        let column = match *exprs.node(id) {
            Node::Const(number) => {
                sum.constant = sum.constant.checked_add(times(number)?).ok_or(TOO_WIDE)?;
                return Ok(());
            }
            Node::Sum(ref terms) => {
                return terms.iter().try_for_each(|&term| crate::stack::grow(|| self.add_multiple(sum, factor, term)));
            }
            Node::Not(inner) => {
                self.add_multiple(sum, factor, ExprId::TRUE)?;
                return crate::stack::grow(|| self.add_multiple(sum, times(-1)?, inner));
            }
            Node::Mul(a, b)
                if let Some((number, term)) =
                    (exprs.as_constant(a).zip(Some(b))).or(exprs.as_constant(b).zip(Some(a))) =>
            {
                return crate::stack::grow(|| self.add_multiple(sum, times(number)?, term));
            }
            Node::Var(var, _) if let Some(column) = self.variables[var] => column,
            _ => *self.terms.entry(id).or_insert_with(|| {
                let range = exprs.bounds(id);
                self.simplex
                    .free(range.low.into(), Bounds { low: Some(range.low.into()), high: Some(range.high.into()) })
            }),
        };
        let total = sum.factors.entry(column).or_default();
        *total = total.checked_add(factor).ok_or(TOO_WIDE)?;
        Ok(())
    }

    /// Returns whether a solution may meet a requirement and some disjunctions. The bounds are left as they were.
    fn may_meet(&mut self, requirement: usize, mut disjunctions: Vec<usize>) -> Result<bool, Stop> {
        let bounds = self.simplex.bounds.clone();
        let mut may_meet = self.impose(requirement, &mut disjunctions)? && self.simplex.solve(self.meter)?;
        if may_meet && let Some(cases) = self.take_unmet(&mut disjunctions)? {
            may_meet = false;
            for case in cases {
                may_meet = may_meet || crate::stack::grow(|| self.may_meet(case, disjunctions.clone()))?;
            }
        }
        self.simplex.bounds = bounds;
        Ok(may_meet)
    }

    /// Narrows the bounds by a requirement, and collects its disjunctions. Returns false if an unknown has no value left.
    fn impose(&mut self, requirement: usize, disjunctions: &mut Vec<usize>) -> Result<bool, Stop> {
        let mut open = vec![requirement];
        while let Some(requirement) = open.pop() {
            self.meter.charge(VISIT_WORK)?;
            match self.requirements[requirement] {
                Requirement::Within(column, bounds) if !self.simplex.narrow(column, bounds)? => return Ok(false),
                Requirement::Within(..) => {}
                Requirement::All(ref parts) => open.extend(parts),
                Requirement::Any(_) => disjunctions.push(requirement),
            }
        }
        Ok(true)
    }

    /// Removes the disjunction with the fewest cases left among those that the present solution does not meet, and
    /// returns these cases.
    fn take_unmet(&mut self, disjunctions: &mut Vec<usize>) -> Result<Option<Vec<usize>>, Stop> {
        self.meter.charge(VISIT_WORK * self.requirements.len() as u64)?;
        // For each requirement, whether the solution meets it, and whether the bounds leave room for that.
        let mut verdicts = Vec::<[bool; 2]>::new();
        for requirement in &self.requirements {
            verdicts.push(match requirement {
                &Requirement::Within(column, bounds) => [
                    bounds.passed_by(self.simplex.values[column]).is_none(),
                    bounds.and(self.simplex.bounds[column]).is_some(),
                ],
                Requirement::All(parts) => [0, 1].map(|kind| parts.iter().all(|&part| verdicts[part][kind])),
                Requirement::Any(parts) => [0, 1].map(|kind| parts.iter().any(|&part| verdicts[part][kind])),
            });
        }
        let cases_left = |(position, &disjunction): (usize, &usize)| match &self.requirements[disjunction] {
            Requirement::Any(cases) if !verdicts[disjunction][0] => {
                Some((position, Vec::from_iter(cases.iter().copied().filter(|&case| verdicts[case][1]))))
            }
            _ => None,
        };
        let fewest = disjunctions.iter().enumerate().filter_map(cases_left).min_by_key(|(_, cases)| cases.len());
        Ok(fewest.map(|(position, cases)| {
            disjunctions.swap_remove(position);
            cases
        }))
    }
}
