//! Random bodies of steps and procedures.

use super::places::{Path, Place};
use super::{Generator, TIMER};
use crate::structured::tree::{Expr, LIMIT, Statement, StepKind, VariableKind};
use crate::structured::values::{Domain, Value};

impl Generator {
    pub fn guarded_body(&mut self, kind: StepKind, number: usize) -> (Expr, Vec<Statement>) {
        let mut guard = if self.chance(40) { self.condition(2) } else { Expr::Literal(Value::Bool(true)) };
        // The first step fills a channel and the second empties it, or most channels would stay empty.
        let mut body = match self.channel(1) {
            Some((channel, path)) if number == 0 => [vec![self.send(channel, &path.domain)], self.block(1)].concat(),
            Some((channel, path)) if number == 1 => [vec![self.receive(channel, &path)], self.block(1)].concat(),
            _ => self.block(2),
        };
        // Most prompt actions disable themselves, or the clock would seldom run.
        let has_timer = self.visible.values.iter().any(|own| own.name == TIMER && own.owners.is_empty());
        if kind == StepKind::Prompt && has_timer && self.chance(75) {
            guard = Expr::name(TIMER).binary(">", Expr::int(0)).binary("and", guard);
            body.push(Statement::Assign(Expr::name(TIMER), Expr::int(0)));
        }
        (guard, body)
    }

    /// A block that ends in an effect, so that its locals can matter.
    pub fn block(&mut self, depth: usize) -> Vec<Statement> {
        self.scoped(|own| {
            let mut statements = own.several(0..=depth, |own| own.statement(depth));
            statements.push(own.effect());
            statements
        })
    }

    fn statement(&mut self, depth: usize) -> Statement {
        match self.rng.u8(..16) {
            0 | 1 => {
                let path = self.path(Path::is_value).unwrap();
                if path.is_array() {
                    let array = self.read(&path, 1);
                    return Statement::Let(self.bind(path.domain), array);
                }
                let domain = if self.chance(40) { path.domain.widened() } else { path.domain };
                let value = self.expr(&domain, 2);
                Statement::Let(self.bind(domain), value)
            }
            2 => Statement::If(self.condition(2), self.block(depth - 1), self.block(depth - 1)),
            3 | 4 => self.scoped(|own| Statement::For(own.binder(1), own.block(depth - 1))),
            5 => Statement::Require(self.condition(1)),
            6..9 => Statement::Choose(self.binder(1), self.chance(20).then(|| self.operand(&Domain::Int, 1))),
            9..12 if let Some((channel, path)) = self.channel(1) => self.receive(channel, &path),
            _ => self.effect(),
        }
    }

    fn effect(&mut self) -> Statement {
        let routines = self.visible.routines.clone();
        match self.rng.u8(..10) {
            0..3 if let Some(procedure) = self.pick_where(&routines, |routine| routine.result.is_none()) => {
                let name = self.name(&procedure.owners, &procedure.name, 1);
                Statement::Call(name, self.arguments(&procedure.parameters, 1))
            }
            3..7 if let Some((channel, path)) = self.channel(1) => self.send(channel, &path.domain),
            _ => self.assignment(),
        }
    }

    fn receive(&mut self, channel: Expr, path: &Path) -> Statement {
        let fields = &path.domain.item().constructors()[0].fields;
        let names = fields.iter().map(|(_, field)| self.bind(field.clone())).collect();
        let is_bag = matches!(path.root.kind, Some(VariableKind::Channel { is_unordered: true, .. }));
        Statement::Receive(channel, names, (is_bag && self.chance(50)).then(|| self.condition(1)))
    }

    fn send(&mut self, channel: Expr, domain: &Domain) -> Statement {
        let Domain::List(message, size) = domain else { unreachable!("a channel is a list") };
        let fields = message.constructors()[0].fields.iter().map(|(_, field)| self.fitting(field, 1)).collect();
        let has_room = channel.length().binary("<", Expr::int(*size as i64));
        let send = Statement::Send(channel, fields);
        // A full channel blocks an action, but is a fault in an event.
        if self.chance(25) { send } else { Statement::If(has_room, vec![send], Vec::new()) }
    }

    /// What can be added to a value of this domain to bring it nearer to its bound.
    fn increment(&mut self, domain: &Domain) -> Option<Expr> {
        match domain.shape() {
            Domain::Range(..) => Some(Expr::int(1)),
            Domain::Set(_) | Domain::List(..) => Some(self.expr(&domain.widened(), 1)),
            _ => None,
        }
    }

    fn assignment(&mut self) -> Statement {
        let is_risky = self.takes_risk();
        let is_assignable = |path: &Path| match path.root.kind {
            Some(VariableKind::Limited) => path.root.owners.is_empty() || is_risky,
            kind => kind.is_some() && path.is_value(),
        };
        let path = self.path(is_assignable).unwrap();
        let Place { expr: place, guard } = self.place(&path, 2);
        let assignment = match path.root.kind {
            _ if path.domain.count() <= 9 && !path.is_array() && self.chance(18) => Statement::AssignAny(place),
            Some(VariableKind::Bounded)
                if self.chance(60)
                    && let Some(more) = self.increment(&path.domain) =>
            {
                Statement::Assign(place.clone(), place.binary("+", more))
            }
            Some(VariableKind::Bounded) => Statement::Assign(place, self.fitting(&path.domain.widened(), 2)),
            Some(VariableKind::Limited) if !is_risky => {
                Statement::Assign(place, self.fitting(&path.domain, 2).at_most(Expr::name(LIMIT)))
            }
            _ => Statement::Assign(place, self.fitting(&path.domain, 2)),
        };
        match guard {
            Some(guard) => Statement::If(guard, vec![assignment], Vec::new()),
            None => assignment,
        }
    }
}
