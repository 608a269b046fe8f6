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
    /// Returns the source at `span` on one line, without comments. Text from a file that may hold secrets is left out.
    pub(super) fn text(&self, span: Span) -> String {
        if !self.sources.is_quotable(span.file) {
            return "…".into();
        }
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
            ExprKind::Is(inner, _) | ExprKind::Size(inner) | ExprKind::Tail(inner) => vec![inner],
            ExprKind::Field(whole, _) => vec![whole],
            ExprKind::Item(left, right) | ExprKind::Prefix(left, right) | ExprKind::Contains(left, right) => {
                vec![left, right]
            }
            ExprKind::Collection(_, parts) | ExprKind::Construct(_, parts) => parts.iter().collect(),
            ExprKind::Binary(Operator::Implies, first, _) => vec![first],
            ExprKind::And(parts) | ExprKind::Or(parts) => vec![&parts[0]],
            ExprKind::Binary(_, left, right) => vec![left, right],
            ExprKind::Min(parts) | ExprKind::Max(parts) => parts.iter().collect(),
            ExprKind::In(subject, members) => [&**subject].into_iter().chain(members).collect(),
            ExprKind::If(condition, then, otherwise) => {
                match self.term(condition).map(|value| self.exprs.as_constant(value))? {
                    Some(known) => vec![if known != 0 { then } else { otherwise }],
                    None => vec![condition],
                }
            }
            ExprKind::Use(_) | ExprKind::Len(_) => return self.collect_place_readings(expr, depth, readings),
            ExprKind::Before(_) | ExprKind::Quantified(..) | ExprKind::Comprehension(..) if depth == 0 => {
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
        self.value(expr).map(|value| self.with_hole(name.text(" = "), &value, &expr.ty))
    }

    /// Appends the reading of a variable, constant, channel length or definition, unless it is there already. A
    /// definition is followed by the readings of its body.
    fn collect_place_readings(&mut self, expr: &Expr, depth: usize, readings: &mut Vec<Phrase>) -> Lowered<()> {
        let (ExprKind::Use(place) | ExprKind::Len(place)) = &expr.kind else { return Ok(()) };
        // Where the instance of a module depends on the state, the place is named as it is written.
        let access = <[_; 1]>::try_from(self.accesses(place)?).ok().map(|[only]| only);
        let mut name = match &access {
            Some(access) => self.place_name(access.id, access.instance, &access.indices),
            None => Phrase::new(self.text(place.span)),
        };
        if matches!(expr.kind, ExprKind::Len(_)) {
            name = Phrase::new("len(").then(name).text(")");
        }
        let reading = self.reading(name, expr)?;
        let (DeclarationKind::Def { body, .. }, Some(access)) = (&self.declaration(place.declaration).kind, access)
        else {
            readings.extend((!readings.contains(&reading)).then_some(reading));
            return Ok(());
        };
        self.inside(access.instance, access.indices, |this| {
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
            let element = |this: &mut Self| {
                let is_counted = this.term(body)?;
                Ok((this.readout(&this.locals[this.locals.len() - 1], &binder.ty), is_counted))
            };
            let elements = self.for_each(binder, element)?.into_iter();
            let members =
                elements.map(|((it, is_counted), counts)| (it, self.counted(false, counts, is_counted))).collect();
            reading.0.push(Piece::Members { name: binder.name.to_string(), members });
        }
        Ok(reading)
    }
}
