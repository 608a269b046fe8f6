//! The operations that apply to symbolic values of every type: case splits, equality and enumeration.

use std::collections::BTreeSet;

use super::values::{Constant, List, Symbolic, Variants};
use super::{Lowered, Lowerer};
use crate::model::{ExprId, Exprs};
use crate::source::Span;

/// Builds the term that has the value of one of the given terms.
type Picker<'p> = &'p dyn Fn(&mut Exprs, &[ExprId]) -> ExprId;

/// The values that something may have, each with the condition under which it does.
pub type Cases<T> = Vec<(T, ExprId)>;

impl Lowerer<'_> {
    /// Builds `if condition then … else …`.
    pub(super) fn merge(&mut self, condition: ExprId, then: &Symbolic, otherwise: &Symbolic) -> Symbolic {
        match condition {
            ExprId::TRUE => then.clone(),
            ExprId::FALSE => otherwise.clone(),
            _ => self.one_of(&[then, otherwise], &|exprs, sides| exprs.ite(condition, sides[0], sides[1])),
        }
    }

    /// Builds a table look-up. `options` has one entry for each value within the index's bounds, from the lowest up.
    pub(super) fn select(&mut self, index: ExprId, options: &[Symbolic]) -> Symbolic {
        self.one_of(&Vec::from_iter(options), &|exprs, terms| exprs.select(index, terms))
    }

    /// Builds the value that is one of `options`, by applying `pick` to their corresponding terms.
    fn one_of(&mut self, options: &[&Symbolic], pick: Picker) -> Symbolic {
        let is_defined = |option: &&Symbolic| !matches!(option, Symbolic::Undefined);
        let Some(first) = options.iter().copied().find(is_defined) else { return Symbolic::Undefined };
        let options: Vec<&Symbolic> = options.iter().map(|it| if is_defined(it) { it } else { first }).collect();
        if options.iter().all(|&option| option == first) {
            return first.clone();
        }
        let pick_term = |this: &mut Self, term: &dyn Fn(&Symbolic) -> ExprId| {
            pick(&mut this.exprs, &Vec::from_iter(options.iter().map(|option| term(option))))
        };
        let pick_part = |this: &mut Self, part: &dyn Fn(&Symbolic) -> &Symbolic| {
            this.terms += options.len();
            this.one_of(&Vec::from_iter(options.iter().map(|option| part(option))), pick)
        };
        match first {
            _ if options.iter().any(|option| matches!(option, Symbolic::Optional(..))) => {
                Symbolic::optional(pick_term(self, &|it| it.presence().0), pick_part(self, &|it| it.presence().1))
            }
            Symbolic::Tagged(..) => {
                let mut variants = Variants::new();
                for (&variant, fields) in options.iter().flat_map(|option| option.variants()) {
                    let field = |position| pick_part(self, &|it| it.field(variant, position));
                    variants.entry(variant).or_insert_with(|| (0..fields.len()).map(field).collect());
                }
                Symbolic::Tagged(pick_term(self, &Symbolic::term), variants.into())
            }
            Symbolic::Set(_) => {
                let members: BTreeSet<&Constant> = options.iter().flat_map(|it| it.members().keys()).collect();
                self.terms += members.len();
                Symbolic::set(members.into_iter().map(|member| (member.clone(), pick_term(self, &|it| it.has(member)))))
            }
            Symbolic::List(_) => {
                let longest = options.iter().map(|option| option.list().items.len()).fold(0, usize::max);
                let items = (0..longest).map(|position| pick_part(self, &|it| it.item(position))).collect();
                let indices = options.iter().find_map(|option| option.list().indices.clone());
                Symbolic::List(List { length: pick_term(self, &|it| it.list().length), items, indices }.into())
            }
            _ => Symbolic::Scalar(pick_term(self, &Symbolic::term)),
        }
    }

    /// Builds the condition that two values of one type are equal.
    pub(super) fn equal(&mut self, left: &Symbolic, right: &Symbolic) -> ExprId {
        let mut parts = Vec::new();
        match (left, right) {
            (Symbolic::Scalar(left), Symbolic::Scalar(right)) => return self.exprs.eq(*left, *right),
            (Symbolic::Optional(..), _) | (_, Symbolic::Optional(..)) => {
                let [(has_left, left), (has_right, right)] = [left, right].map(Symbolic::presence);
                let is_same = self.equal(left, right);
                let both = self.exprs.and([has_left, has_right, is_same]);
                let absences = [has_left, has_right].map(|is_present| self.exprs.not(is_present));
                let neither = self.exprs.and(absences);
                return self.exprs.or([neither, both]);
            }
            (Symbolic::Tagged(left_tag, variants), Symbolic::Tagged(right_tag, others)) => {
                for (variant, fields) in variants.iter() {
                    let Some(other_fields) = others.get(variant) else { continue };
                    let tags = [*left_tag, *right_tag].map(|tag| self.exprs.eq_constant(tag, *variant as i64));
                    let fields = Vec::from_iter(fields.iter().zip(other_fields).map(|(a, b)| self.equal(a, b)));
                    parts.push(self.exprs.and(tags.into_iter().chain(fields)));
                }
                self.terms += parts.len();
                return self.exprs.or(parts);
            }
            (Symbolic::Set(members), Symbolic::Set(others)) => {
                let candidates = members.keys().chain(others.keys().filter(|other| !members.contains_key(other)));
                parts.extend(candidates.map(|member| self.exprs.eq(left.has(member), right.has(member))));
            }
            (Symbolic::List(left), Symbolic::List(right)) => {
                parts.push(self.exprs.eq(left.length, right.length));
                for (position, (a, b)) in left.items.iter().zip(&right.items).enumerate() {
                    let counts = self.covers(left.length, position);
                    let is_same = self.equal(a, b);
                    parts.push(self.exprs.implies(counts, is_same));
                }
            }
            _ => return ExprId::FALSE,
        }
        self.terms += parts.len();
        self.exprs.and(parts)
    }

    /// Lists the constants that a value may be. Their conditions exclude each other.
    pub(super) fn cases(&mut self, value: &Symbolic, span: Span) -> Lowered<Cases<Constant>> {
        if let Some(constant) = self.as_constant(value) {
            return Ok(vec![(constant, ExprId::TRUE)]);
        }
        let mut cases = Vec::new();
        match value {
            Symbolic::Scalar(term) => {
                let bounds = self.exprs.bounds(*term);
                self.spend(bounds.size() as usize, span)?;
                cases.extend(bounds.values().map(|it| (Constant::Scalar(it), self.exprs.eq_constant(*term, it))));
            }
            Symbolic::Optional(is_present, value) => {
                cases.push((Constant::None, self.exprs.not(*is_present)));
                for (constant, condition) in self.cases(value, span)? {
                    cases.push((constant, self.exprs.and([*is_present, condition])));
                }
            }
            Symbolic::Tagged(tag, variants) => {
                for (&variant, fields) in variants.iter() {
                    let is_variant = self.exprs.eq_constant(*tag, variant as i64);
                    let tuples = self.joint_cases(is_variant, fields, span)?.into_iter();
                    cases.extend(tuples.map(|(fields, when)| (Constant::Tagged(variant, fields.into()), when)));
                }
            }
            Symbolic::Set(members) => {
                let bits = Vec::from_iter(members.values().rev().map(|&is_member| Symbolic::Scalar(is_member)));
                for (bits, condition) in self.joint_cases(ExprId::TRUE, &bits, span)? {
                    let present = members.keys().rev().zip(bits).filter(|(_, bit)| *bit == Constant::Scalar(1));
                    cases.push((Constant::Set(present.map(|(member, _)| member.clone()).collect()), condition));
                }
            }
            Symbolic::List(list) => {
                for length in 0..=list.items.len() {
                    let has_length = self.exprs.eq_constant(list.length, length as i64);
                    let tuples = self.joint_cases(has_length, &list.items[..length], span)?.into_iter();
                    cases.extend(tuples.map(|(items, when)| (Constant::List(length, items.into()), when)));
                }
            }
            Symbolic::Undefined => {}
        }
        Ok(cases)
    }

    /// Lists the tuples of constants that the values may be where `condition` holds.
    fn joint_cases(&mut self, condition: ExprId, values: &[Symbolic], span: Span) -> Lowered<Cases<Vec<Constant>>> {
        let mut tuples = Vec::from_iter((condition != ExprId::FALSE).then_some((Vec::new(), condition)));
        for (count, value) in values.iter().enumerate() {
            let cases = if tuples.is_empty() { break } else { self.cases(value, span)? };
            self.spend(tuples.len().saturating_mul(cases.len()).saturating_mul(count + 1), span)?;
            for (tuple, so_far) in std::mem::take(&mut tuples) {
                for (constant, condition) in &cases {
                    let longer = [&tuple[..], std::slice::from_ref(constant)].concat();
                    tuples.push((longer, self.exprs.and([so_far, *condition])));
                }
            }
        }
        Ok(tuples)
    }

    /// Builds the set of the values whose conditions hold.
    pub(super) fn set_of(&mut self, values: &[(Symbolic, ExprId)], span: Span) -> Lowered<Symbolic> {
        let mut reasons = std::collections::BTreeMap::<Constant, Vec<ExprId>>::new();
        for (value, counts) in values {
            for (constant, condition) in self.cases(value, span)? {
                reasons.entry(constant).or_default().push(self.exprs.and([*counts, condition]));
            }
        }
        Ok(Symbolic::set(reasons.into_iter().map(|(member, reasons)| (member, self.exprs.or(reasons)))))
    }
}
