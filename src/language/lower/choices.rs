//! Lowers nondeterministic choices. Each becomes one or more inputs of the command.

use std::rc::Rc;

use super::layout::Layout;
use super::values::Symbolic;
use super::{Lowered, Lowerer};
use crate::language::typing::tree::{Expr, Iteration, Source, Type};
use crate::model::{Choice, Clause, Domain, ExprId, Pick};
use crate::source::Span;

impl Lowerer<'_> {
    /// Adds a choice over `domain`, and returns the chosen value. A domain of one value needs no input. Traces record
    /// the choice if it is that of a binder.
    pub(super) fn choose(&mut self, domain: Domain, binder: Option<&Iteration>) -> ExprId {
        if domain.size() == 1 {
            return self.exprs.constant(domain.low);
        }
        let shown = binder.map(|binder| (binder.name.to_string(), self.sort(&binder.ty)));
        self.draft.clauses.push(Clause::Choose(Choice { domain, active: self.draft.path, shown }));
        self.draft.inputs += 1;
        self.exprs.input(self.draft.inputs - 1, domain)
    }

    /// Chooses any value of a domain, and returns its cells. There is a choice for a cell only where the value uses it,
    /// so that each value comes up once.
    pub(super) fn choose_cells(&mut self, layout: &Layout) -> Vec<ExprId> {
        let first_clause = self.draft.clauses.len();
        let ranges = layout.cells();
        let cells = Vec::from_iter(ranges.iter().map(|&range| self.choose(range, None)));
        let uses = self.uses(layout, &cells, self.draft.path);
        let conditions = uses.into_iter().zip(ranges).filter(|(_, range)| range.size() > 1);
        for (clause, (is_used, _)) in self.draft.clauses[first_clause..].iter_mut().zip(conditions) {
            if let Clause::Choose(choice) = clause {
                choice.active = is_used;
            }
        }
        cells
    }

    /// Chooses any value of a domain.
    pub(super) fn choose_value(&mut self, layout: &Rc<Layout>, span: Span) -> Lowered<Symbolic> {
        self.spend(layout.width, span)?;
        let cells = self.choose_cells(layout);
        Ok(self.decode(layout, &cells))
    }

    /// Has traces record a value that the current path has picked.
    pub(super) fn record_pick(&mut self, name: &str, value: &Symbolic, ty: &Type) {
        self.draft.picks.push(Pick { name: name.into(), active: self.draft.path, value: self.readout(value, ty) });
    }

    /// Executes `choose`, and binds the chosen value as a new local.
    pub(super) fn choose_for(&mut self, binder: &Iteration, cost: Option<&Expr>) -> Lowered<()> {
        let chosen = match (&binder.source, cost) {
            (Source::Range { low, high, is_constant: true }, None) => {
                let range = self.constant_range(low, high, low.span.to(high.span))?;
                Symbolic::Scalar(self.choose(range, Some(binder)))
            }
            (Source::Domain(domain), None) => {
                let layout = self.layout(domain)?;
                match layout.range() {
                    Some(range) => Symbolic::Scalar(self.choose(range, Some(binder))),
                    None => self
                        .choose_value(&layout, domain.span)
                        .inspect(|it| self.record_pick(&binder.name, it, &binder.ty))?,
                }
            }
            _ => return self.choose_among_elements(binder, cost).map(|chosen| self.locals.push(chosen)),
        };
        self.locals.push(chosen);
        binder.filter.iter().try_for_each(|filter| self.require_conjuncts(filter))
    }

    /// Lists the binder's values, and branches over those that qualify and have the least cost.
    fn choose_among_elements(&mut self, binder: &Iteration, cost: Option<&Expr>) -> Lowered<Symbolic> {
        let mut values = Vec::new();
        let mut costs = Vec::new();
        for (value, is_member) in self.elements(binder)? {
            costs.push(self.with_value(value.clone(), |this| -> Lowered<_> {
                let qualifies = this.qualifies(binder, is_member)?;
                Ok((cost.map_or(Ok(ExprId::FALSE), |cost| this.term_if(qualifies, cost))?, qualifies))
            })?);
            values.push(value);
        }
        self.flush_faults();
        let least = self.extreme(true, &costs);
        let is_best = |&(cost, qualifies): &(ExprId, ExprId)| {
            let cheapest = self.exprs.le(cost, least);
            self.exprs.and([qualifies, cheapest])
        };
        let mut best = Vec::from_iter(costs.iter().map(is_best));
        // Choose among all, and block every choice that is not optimal. Consecutive numbers need no table.
        let (index, chosen) = match self.as_range(&values).filter(|_| binder.ty.is_scalar()) {
            Some(range) => {
                let index = self.choose(range, Some(binder));
                (index, Symbolic::Scalar(index))
            }
            None => {
                (values, best) = values.into_iter().zip(best).filter(|&(_, is_best)| is_best != ExprId::FALSE).unzip();
                if values.is_empty() {
                    self.require(ExprId::FALSE);
                    return Ok(Symbolic::Undefined);
                }
                let index = self.choose(Domain { low: 0, high: values.len() as i64 - 1 }, None);
                let chosen = self.select(index, &values);
                self.record_pick(&binder.name, &chosen, &binder.ty);
                (index, chosen)
            }
        };
        let chosen_is_best = self.exprs.select(index, &best);
        self.require(chosen_is_best);
        Ok(chosen)
    }

    /// Returns the range that the values make up, if they are consecutive constants.
    fn as_range(&self, values: &[Symbolic]) -> Option<Domain> {
        let number =
            |value: &Symbolic| if let Symbolic::Scalar(term) = value { self.exprs.as_constant(*term) } else { None };
        let range = Domain { low: number(values.first()?)?, high: number(values.last()?)? };
        values.iter().map(number).eq(range.values().map(Some)).then_some(range)
    }
}
