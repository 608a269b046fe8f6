//! Domains, tables, and whatever else is known before the system runs.

use std::rc::Rc;

use super::{Lowered, Lowerer, refuse};
use crate::formats::limits;
use crate::formats::orch::typing::tree::{self, Binder, DeclId, DomainKind, Expr, ExprKind, Meaning, Type};
use crate::model::{Domain, ExprId, Frame};
use crate::source::{Code, Span};

/// The domain of an `int` parameter.
const INTEGERS: Domain = Domain { low: -i64::MAX, high: i64::MAX };

impl<'a> Lowerer<'a> {
    /// Finds the errors of a declaration that nothing may use.
    pub(super) fn check_constants_of(&mut self, id: DeclId) -> Lowered<()> {
        let declaration = self.declaration(id);
        self.domains(&declaration.binders)?;
        match &declaration.meaning {
            Meaning::Const(_) => self.table(id).map(drop),
            Meaning::Type(domain) | Meaning::Var { domain, .. } => self.domain(domain).map(drop),
            Meaning::Def { .. } | Meaning::Channel { .. } => Ok(()),
        }
    }

    pub(super) fn constant(&mut self, expr: &Expr, locals: Vec<ExprId>) -> Lowered<i64> {
        let (value, fault) = self.capture(|this| this.with_locals(locals, |this| this.value(expr)))?;
        let mut frame = Frame::new(&self.exprs, &[]);
        match frame.fault(fault) {
            Some(fault) => refuse(Code::BadConstant, self.faults[fault].span, self.faults[fault].what.fill(&mut frame)),
            None => Ok(frame.value(value)),
        }
    }

    pub(super) fn expectation(&mut self, when: Option<&Expr>) -> Lowered<bool> {
        when.map_or(Ok(false), |when| Ok(self.constant(when, Vec::new())? != 0))
    }

    pub(super) fn domain(&mut self, domain: &tree::Domain) -> Lowered<Domain> {
        match (&domain.kind, domain.ty) {
            (DomainKind::Whole, Type::Bool) => Ok(Domain::BOOL),
            (DomainKind::Whole, Type::Enum(id)) => {
                Ok(Domain { low: 0, high: self.declaration(id).values.len() as i64 - 1 })
            }
            (DomainKind::Whole, _) => Ok(INTEGERS),
            (DomainKind::Named(id), _) => match &self.declaration(*id).meaning {
                Meaning::Type(named) => crate::stack::grow(|| self.domain(named)),
                _ => unreachable!("typing lets only types name a domain"),
            },
            (DomainKind::Range(low, high), _) => {
                if let Some(&known) = self.ranges.get(&domain.span) {
                    return Ok(known);
                }
                let range = Domain { low: self.constant(low, Vec::new())?, high: self.constant(high, Vec::new())? };
                if range.low > range.high {
                    return refuse(Code::EmptyRange, domain.span, format!("this range is {range}, which is empty"));
                }
                if range.size() > limits::DOMAIN {
                    return refuse(Code::Limit, domain.span, format!("a range has at most {} values", limits::DOMAIN));
                }
                self.ranges.insert(domain.span, range);
                Ok(range)
            }
        }
    }

    pub(super) fn domains(&mut self, binders: &[Binder]) -> Lowered<Vec<Domain>> {
        binders.iter().map(|binder| self.domain(&binder.domain)).collect()
    }

    /// A binder's domain, for going through value by value.
    pub(super) fn expanded(&mut self, binder: &Binder) -> Lowered<Domain> {
        let domain = self.domain(&binder.domain)?;
        self.spend(domain.size() as usize, binder.domain.span)?;
        Ok(domain)
    }

    /// Every choice of a value for each binder, the last one turning fastest; none if there are more than `room`.
    pub(super) fn tuples(&mut self, binders: &[Binder], room: usize) -> Lowered<Option<Vec<Vec<i64>>>> {
        let domains = self.domains(binders)?;
        if domains.iter().fold(1u64, |count, domain| count.saturating_mul(domain.size())) > room as u64 {
            return Ok(None);
        }
        let extend = |tuples: Vec<Vec<i64>>, domain: &Domain| {
            tuples.iter().flat_map(|tuple| domain.values().map(move |value| [&tuple[..], &[value]].concat())).collect()
        };
        Ok(Some(domains.iter().fold(vec![Vec::new()], extend)))
    }

    pub(super) fn constants(&mut self, values: &[i64]) -> Vec<ExprId> {
        values.iter().map(|&value| self.exprs.constant(value)).collect()
    }

    /// A constant's entries, in the order of [`Self::tuples`].
    pub(super) fn table(&mut self, id: DeclId) -> Lowered<Rc<[i64]>> {
        if let Some(table) = self.tables.get(&id) {
            return Ok(table.clone());
        }
        let declaration = self.declaration(id);
        let Meaning::Const(value) = &declaration.meaning else { unreachable!("only constants have tables") };
        let Some(tuples) = self.tuples(&declaration.binders, limits::CELLS)? else {
            return refuse(
                Code::Limit,
                declaration.name.span,
                format!("a table has at most {} entries", limits::CELLS),
            );
        };
        let table = tuples.iter().map(|tuple| Ok(self.entry(id, value, tuple)?.0)).collect::<Lowered<Rc<[i64]>>>()?;
        self.tables.insert(id, table.clone());
        Ok(table)
    }

    /// What a table's or an array's declaration gives for one element, and where.
    pub(super) fn entry(&mut self, id: DeclId, mut value: &'a Expr, tuple: &[i64]) -> Lowered<(i64, Span)> {
        let declaration = self.declaration(id);
        for (binder, &index) in declaration.binders.iter().zip(tuple).skip(self.inherited(id)) {
            let ExprKind::List(entries) = &value.kind else { break };
            let domain = self.domain(&binder.domain)?;
            if entries.len() as u64 != domain.size() {
                let message =
                    format!("this list has {} entries, and its dimension has {}", entries.len(), domain.size());
                return refuse(Code::BadConstant, value.span, message);
            }
            value = &entries[(index - domain.low) as usize];
        }
        let locals = self.constants(tuple);
        Ok((self.constant(value, locals)?, value.span))
    }

    /// How many of a declaration's binders are its machine's.
    pub(super) fn inherited(&self, id: DeclId) -> usize {
        self.declaration(id).machine.map_or(0, |machine| self.declaration(machine).binders.len())
    }
}
