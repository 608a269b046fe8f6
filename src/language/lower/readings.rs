//! Chooses the values that a counterexample shows beside an atomic condition. Each is a *reading*, such as `load = 3`.

use super::{Lowered, Lowerer};
use crate::language::syntax::ast::{Operator, Quantifier};
use crate::language::typing::tree::{DeclarationKind, Expr, ExprKind};
use crate::model::{Phrase, Piece};
use crate::source::Span;

/// No more values are sought for a condition once it has this many.
const MAX_READINGS: usize = 8;
/// Definitions are unfolded to this depth to show the values that they read.
const MAX_UNFOLDING_DEPTH: usize = 2;

impl Lowerer<'_> {
    /// Returns the source at `span` on one line, without comments.
    pub(super) fn text(&self, span: Span) -> String {
        let lines = self.sources.slice(span).split(['\n', '\r']).map(|line| line.split("//").next().unwrap_or(line));
        lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    }

    /// Returns the readings that explain the value of `expr`.
    pub(super) fn readings(&mut self, expr: &Expr) -> Lowered<Vec<Phrase>> {
        let mut readings = Vec::new();
        self.collect_readings(expr, 0, &mut readings)?;
        Ok(readings)
    }

    /// Appends the readings of `expr`, which is inside `depth` unfolded definitions. It follows only the operands that
    /// are always evaluated, since the others may have no value.
    fn collect_readings(&mut self, expr: &Expr, depth: usize, readings: &mut Vec<Phrase>) -> Lowered<()> {
        if readings.len() >= MAX_READINGS {
            return Ok(());
        }
        let parts: Vec<&Expr> = match &expr.kind {
            ExprKind::Not(inner) | ExprKind::Neg(inner) | ExprKind::Abs(inner) => vec![inner],
            ExprKind::Binary(Operator::Implies, first, _) => vec![first],
            ExprKind::And(parts) | ExprKind::Or(parts) => vec![&parts[0]],
            ExprKind::Binary(_, left, right) => vec![left, right],
            ExprKind::Min(parts) | ExprKind::Max(parts) => parts.iter().collect(),
            ExprKind::In(subject, members) => [&**subject].into_iter().chain(members).collect(),
            ExprKind::If(condition, then, otherwise) => {
                match self.value(condition).map(|value| self.exprs.as_constant(value))? {
                    Some(known) => vec![if known != 0 { then } else { otherwise }],
                    None => vec![condition],
                }
            }
            ExprKind::Use(_) | ExprKind::Len(_) => return self.collect_place_readings(expr, depth, readings),
            ExprKind::Before(_) | ExprKind::Quantified(..) if depth == 0 => {
                let reading = self.reading(Phrase::new(self.text(expr.span)), expr)?;
                readings.push(self.with_members(reading, expr)?);
                Vec::new()
            }
            _ => Vec::new(),
        };
        parts.into_iter().try_for_each(|part| crate::stack::grow(|| self.collect_readings(part, depth, readings)))
    }

    /// Builds the phrase `name = value`.
    pub(super) fn reading(&mut self, name: Phrase, expr: &Expr) -> Lowered<Phrase> {
        Ok(name.text(" = ").value(self.value(expr)?, self.sort(expr.ty)))
    }

    /// Appends the reading of a variable, constant, channel length or definition, unless it is there already. A
    /// definition is followed by the readings of its body.
    fn collect_place_readings(&mut self, expr: &Expr, depth: usize, readings: &mut Vec<Phrase>) -> Lowered<()> {
        let (ExprKind::Use(place) | ExprKind::Len(place)) = &expr.kind else { return Ok(()) };
        let indices = self.indices(place)?;
        let mut name = self.place_name(place.declaration, &indices);
        if matches!(expr.kind, ExprKind::Len(_)) {
            name = Phrase::new("len(").then(name).text(")");
        }
        let reading = self.reading(name, expr)?;
        let DeclarationKind::Def { body, .. } = &self.declaration(place.declaration).kind else {
            readings.extend((!readings.contains(&reading)).then_some(reading));
            return Ok(());
        };
        self.with_locals(indices.iter().map(|&(argument, _)| argument).collect(), |this| {
            let reading = this.with_members(reading, body)?;
            if readings.contains(&reading) {
                return Ok(());
            }
            readings.push(reading);
            if depth < MAX_UNFOLDING_DEPTH { this.collect_readings(body, depth + 1, readings) } else { Ok(()) }
        })
    }

    /// If `expr` is a `count`, extends its reading with the elements that were counted.
    fn with_members(&mut self, mut reading: Phrase, expr: &Expr) -> Lowered<Phrase> {
        if let ExprKind::Quantified(Quantifier::Count, binder, body) = &expr.kind {
            let sort = self.sort(binder.domain.ty);
            let values: Vec<i64> = self.domain(&binder.domain)?.values().collect();
            let elements =
                self.constants(&values).into_iter().map(|value| crate::model::Readout::scalar(value, sort.clone()));
            let members = elements.zip(self.for_each(binder, body)?).collect();
            reading.0.push(Piece::Members { name: binder.name.to_string(), members });
        }
        Ok(reading)
    }
}
