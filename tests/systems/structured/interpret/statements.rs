//! The branches of a step's body.

use std::rc::Rc;

use super::{Branches, Fault, Frame, deliverable};
use crate::structured::tree::{Binder, Expr, LIMIT, Statement, Step, StepKind, VariableKind};
use crate::structured::values::{Domain, Value};

/// A variable, or a part of one.
struct Place {
    variable: usize,
    kind: VariableKind,
    /// The positions of the fields, items and elements that lead to it.
    path: Vec<usize>,
    domain: Domain,
}

impl<'a> Frame<'a> {
    fn place(&self, expr: &'a Expr) -> Result<Place, Fault> {
        match expr {
            Expr::Name(name) => {
                let owner = self.owner(name)?;
                let variable = owner.position(&name.text).unwrap();
                let kind = self.system.variables[variable].kind;
                let domain = match kind {
                    VariableKind::Limited => {
                        let Value::Int(limit) = owner.lookup(LIMIT)? else { unreachable!() };
                        Domain::Range(0, limit)
                    }
                    _ => self.system.variables[variable].domain.clone(),
                };
                Ok(Place { variable, kind, path: Vec::new(), domain })
            }
            Expr::Field(base, _) | Expr::Item(base, _) | Expr::Element(base, ..) => {
                let mut place = self.place(base)?;
                let (whole, position) = self.part(expr)?;
                place.path.push(position);
                place.domain = match whole {
                    Value::Constructed(constructor, _) => constructor.fields[position].1.clone(),
                    _ => place.domain.item().clone(),
                };
                Ok(place)
            }
            _ => unreachable!("{expr} cannot be assigned"),
        }
    }

    fn assigned(&self, place: &Place, value: Value) -> Self {
        let mut frame = self.clone();
        let variable = &mut Rc::make_mut(&mut frame.state)[place.variable];
        *place.path.iter().fold(variable, |whole, &position| &mut whole.parts_mut()[position]) = value;
        frame
    }
}

/// One instance while it runs. A fault ends only its own branch, which matters in the system that is refined.
struct Execution {
    is_event: bool,
    branches: Branches,
}

pub fn run<'a>(step: &'a Step, frame: Frame<'a>) -> Branches {
    let mut execution = Execution { is_event: step.kind == StepKind::Event, branches: Branches::default() };
    let ends = match execution.noting(frame.holds(&step.guard)) {
        Some(true) => execution.block(frame, &step.body),
        _ => Vec::new(),
    };
    Branches { successors: ends.into_iter().map(|end| end.state).collect(), ..execution.branches }
}

impl Execution {
    fn noting<T>(&mut self, result: Result<T, Fault>) -> Option<T> {
        result.inspect_err(|&fault| self.branches.fault = Some(fault)).ok()
    }

    fn block<'a>(&mut self, start: Frame<'a>, statements: &'a [Statement]) -> Vec<Frame<'a>> {
        let mut frames = vec![start.clone()];
        for statement in statements {
            for frame in std::mem::take(&mut frames) {
                let next = self.statement(frame, statement);
                frames.extend(self.noting(next).unwrap_or_default());
            }
            start.system.limit_branches(&mut frames);
        }
        frames.iter().map(|end| start.at(&end.state)).collect()
    }

    fn statement<'a>(&mut self, frame: Frame<'a>, statement: &'a Statement) -> Result<Vec<Frame<'a>>, Fault> {
        Ok(match statement {
            Statement::Assign(place, value) => {
                let place = frame.place(place)?;
                match frame.value(value)?.within(&place.domain) {
                    Err(Fault::OutsideDomain) if place.kind == VariableKind::Bounded => {
                        self.branches.is_cut = true;
                        Vec::new()
                    }
                    value => vec![frame.assigned(&place, value?)],
                }
            }
            Statement::AssignAny(place) => {
                let place = frame.place(place)?;
                place.domain.values().into_iter().map(|value| frame.assigned(&place, value)).collect()
            }
            Statement::Let(name, value) => vec![frame.with(name, frame.value(value)?)],
            Statement::If(condition, then, otherwise) => {
                let taken = if frame.holds(condition)? { then } else { otherwise };
                self.block(frame, taken)
            }
            Statement::For(binder, body) => self.rounds(frame, binder, body)?,
            Statement::Require(condition) => frame.holds(condition)?.then_some(frame).into_iter().collect(),
            Statement::Choose(binder, cost) => {
                let mut offers = Vec::new();
                for value in frame.qualifying(binder)? {
                    let chosen = frame.with(&binder.name, value);
                    offers.push((cost.as_ref().map_or(Ok(0), |cost| chosen.int(cost))?, chosen));
                }
                let least = offers.iter().map(|(cost, _)| *cost).min();
                offers.into_iter().filter(|(cost, _)| Some(*cost) == least).map(|(_, chosen)| chosen).collect()
            }
            Statement::Call(name, arguments) => {
                let (content, callee) = frame.call(name, arguments, |body| &body.procedures)?;
                self.block(callee, content).iter().map(|end| frame.at(&end.state)).collect()
            }
            Statement::Send(channel, fields) => self.send(frame, channel, fields)?.into_iter().collect(),
            Statement::Receive(channel, names, filter) => {
                let place = frame.place(channel)?;
                let messages = frame.value(channel)?.items()?;
                let mut frames = Vec::new();
                for position in deliverable(place.kind, messages.len()) {
                    let mut rest = messages.clone();
                    let (_, fields) = rest.remove(position).constructed()?;
                    let bound =
                        names.iter().zip(fields).fold(frame.clone(), |own, (name, field)| own.with(name, field));
                    if bound.passes(filter)? {
                        frames.push(bound.assigned(&place, Value::list(rest)));
                    }
                }
                frames
            }
        })
    }

    fn rounds<'a>(
        &mut self,
        start: Frame<'a>,
        binder: &'a Binder,
        body: &'a [Statement],
    ) -> Result<Vec<Frame<'a>>, Fault> {
        let mut states = vec![start.state.clone()];
        for value in start.candidates(binder)? {
            for state in std::mem::take(&mut states) {
                let round = start.at(&state).with(&binder.name, value.clone());
                match self.noting(round.passes(&binder.filter)) {
                    Some(true) => states.extend(self.block(round, body).into_iter().map(|end| end.state)),
                    Some(false) => states.push(state),
                    None => {}
                }
            }
            start.system.limit_branches(&mut states);
        }
        Ok(states.iter().map(|state| start.at(state)).collect())
    }

    fn send<'a>(&self, frame: Frame<'a>, channel: &'a Expr, fields: &'a [Expr]) -> Result<Option<Frame<'a>>, Fault> {
        let place = frame.place(channel)?;
        let Domain::List(message, size) = &place.domain else { unreachable!("a channel is a list") };
        let mut messages = frame.value(channel)?.items()?;
        if messages.len() == *size {
            return if self.is_event { Err(Fault::FullChannel) } else { Ok(None) };
        }
        messages.push(frame.construct(&message.constructors()[0], fields)?);
        if let VariableKind::Channel { is_unordered: true, .. } = place.kind {
            messages.sort();
        }
        Ok(Some(frame.assigned(&place, Value::list(messages))))
    }
}
