//! ISPL's conditions and values. Its division does not round, so a number is a fraction.

use super::Lowering;
use crate::formats::relational::Read;
use crate::formats::relational::tokens::Kind;
use crate::formats::relational::tree::Tree;
use crate::formats::relational::values::{Constant, Scalar, Type, ordered};
use crate::model::{Domain, ExprId, Exprs};
use crate::source::{Code, Diagnostic};

/// Who speaks, and so what may be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Viewer {
    /// A proposition or the initial states: every agent's variables.
    Outside,
    /// An agent's own variables and what it sees of the environment, and with `true` every agent's action too.
    Agent(usize, bool),
}

/// The denominator is never negative. Where it is 0 the value is infinite, or for 0 over 0 no number.
#[derive(Clone, Copy)]
struct Fraction(ExprId, ExprId);

enum Value {
    Scalar(Scalar),
    Fraction(Fraction),
}

impl Fraction {
    /// Both numerators, over one denominator. Of two infinities, their signs.
    fn beside(self, exprs: &mut Exprs, other: Fraction) -> [ExprId; 2] {
        let are_infinite = self.are_infinite(exprs, other);
        [(self, other), (other, self)].map(|(own, other)| {
            let (sign, scaled) = (exprs.clamp(own.0, Domain { low: -1, high: 1 }), exprs.mul(own.0, other.1));
            exprs.ite(are_infinite, sign, scaled)
        })
    }

    fn are_infinite(self, exprs: &mut Exprs, other: Fraction) -> ExprId {
        let each = [self.1, other.1].map(|below| exprs.eq_constant(below, 0));
        exprs.and(each)
    }

    fn are_numbers(self, exprs: &mut Exprs, other: Fraction) -> ExprId {
        let is_none = [self, other].map(|Fraction(above, below)| {
            let both = [above, below].map(|side| exprs.eq_constant(side, 0));
            exprs.and(both)
        });
        let is_none = exprs.or(is_none);
        exprs.not(is_none)
    }

    fn apply(self, exprs: &mut Exprs, symbol: &str, other: Fraction) -> Fraction {
        let ([left, right], below) = (self.beside(exprs, other), exprs.mul(self.1, other.1));
        let mut is_number = self.are_numbers(exprs, other);
        let Fraction(above, below) = match symbol {
            "/" => {
                let are_infinite = self.are_infinite(exprs, other);
                is_number = exprs.ite(are_infinite, ExprId::FALSE, is_number);
                Fraction::quotient(exprs, left, right)
            }
            // As in MCMAS, 0 times infinity is 0.
            "*" if exprs.bounds(below).contains(0) => {
                let above = exprs.mul(self.0, other.0);
                Fraction::quotient(exprs, above, below)
            }
            "*" => Fraction(exprs.mul(self.0, other.0), below),
            _ => {
                let right = if symbol == "-" { exprs.neg(right) } else { right };
                Fraction(exprs.sum([left, right]), below)
            }
        };
        Fraction(exprs.ite(is_number, above, ExprId::FALSE), exprs.ite(is_number, below, ExprId::FALSE))
    }

    /// As in MCMAS, 0 / 0 is 0, and any other number over 0 is infinite.
    fn quotient(exprs: &mut Exprs, above: ExprId, below: ExprId) -> Fraction {
        let (is_negative, flipped, is_nothing) = (
            exprs.lt(below, ExprId::FALSE),
            [above, below].map(|side| exprs.neg(side)),
            [above, below].map(|side| exprs.eq_constant(side, 0)),
        );
        let (is_nothing, size) = (exprs.and(is_nothing), exprs.ite(is_negative, flipped[1], below));
        Fraction(exprs.ite(is_negative, flipped[0], above), exprs.ite(is_nothing, ExprId::TRUE, size))
    }
}

fn mismatch(tree: &Tree) -> Diagnostic {
    tree.error(Code::Type, "the two sides are of different types")
}

impl Lowering<'_> {
    pub(super) fn agent(&self, name: &Tree) -> Read<usize> {
        let unknown = || {
            name.error(Code::UnknownName, format!("there is no agent `{}`", name.text))
                .suggest(name.text, self.agents.keys().copied())
        };
        self.agents.get_index_of(name.text).filter(|_| name.parts.is_empty()).ok_or_else(unknown)
    }

    /// `tree` names a variable or the action of this agent.
    fn member(&mut self, owner: usize, tree: &Tree, viewer: Viewer) -> Read<Scalar> {
        let agent = &self.agents[owner];
        if tree.symbol() == "Action" {
            return match (viewer, &agent.action) {
                (Viewer::Agent(_, true), Some((input, of))) => Ok(of.read(self.draft.inputs[*input].leaf)),
                (_, None) => Err(tree.error(Code::UnknownName, "this agent has no actions")),
                _ => Err(tree.error(Code::Misplaced, "only an evolution speaks of actions")),
            };
        }
        let Some((position, _, (var, of))) = agent.variables.get_full(tree.text) else {
            let error =
                tree.error(Code::UnknownName, format!("`{}` has no variable `{}`", agent.written.name.text, tree.text));
            return Err(error.suggest(tree.text, agent.variables.keys().copied()));
        };
        if let Viewer::Agent(reader, _) = viewer {
            let is_observed = agent.written.variables[position].is_observable
                || self.agents[reader].written.observed.iter().any(|name| name.text == tree.text);
            if reader != owner && !(agent.written.name.text == "Environment" && is_observed) {
                return Err(tree.error(
                    Code::Misplaced,
                    "an agent sees only its own variables, the environment's `Obsvars`, and its `Lobsvars`",
                ));
            }
        }
        Ok(of.read(self.draft.stored(*var, self.is_initial)))
    }

    fn value(&mut self, tree: &Tree, viewer: Viewer) -> Read<Value> {
        let own = if let Viewer::Agent(agent, _) = viewer { Some(agent) } else { None };
        Ok(Value::Scalar(match (tree.symbol(), &tree.parts[..], own) {
            ("", ..) if tree.kind == Kind::Number => Scalar::Int(self.draft.exprs.constant(tree.number()?)),
            ("", _, Some(agent)) if self.agents[agent].variables.contains_key(tree.text) => {
                self.member(agent, tree, viewer)?
            }
            ("", ..) => Scalar::Name(tree.text.into()),
            ("Action", _, Some(agent)) => self.member(agent, tree, viewer)?,
            (".", [agent, member], _) => self.member(self.agent(agent)?, member, viewer)?,
            (constant @ ("true" | "false"), ..) => Scalar::Bool(self.draft.exprs.constant((constant == "true").into())),
            ("+" | "-" | "*" | "/", ..) => {
                return crate::stack::grow(|| self.arithmetic(tree, viewer)).map(Value::Fraction);
            }
            ("=" | "<>" | "!=" | "<" | "<=" | ">" | ">=", [left, right], _) => {
                Scalar::Bool(crate::stack::grow(|| self.comparison(tree, left, right, viewer))?)
            }
            (symbol @ ("!" | "~" | "and" | "&" | "or" | "|" | "^"), parts, _) => {
                let parts = parts
                    .iter()
                    .map(|part| crate::stack::grow(|| self.condition(part, viewer)))
                    .collect::<Read<Vec<_>>>()?;
                let exprs = &mut self.draft.exprs;
                Scalar::Bool(match symbol {
                    "and" | "&" => exprs.and(parts),
                    "or" | "|" => exprs.or(parts),
                    "^" => {
                        let same = exprs.eq(parts[0], parts[1]);
                        exprs.not(same)
                    }
                    _ => exprs.not(parts[0]),
                })
            }
            (symbol, ..) => return Err(tree.error(Code::Misplaced, format!("`{symbol}` cannot stand here"))),
        }))
    }

    fn wrong(&self, value: &Value, tree: &Tree, wanted: &str, viewer: Viewer) -> Diagnostic {
        match (value, viewer) {
            (Value::Scalar(Scalar::Name(name)), Viewer::Agent(agent, _)) => tree
                .error(Code::UnknownName, format!("there is no variable `{name}`"))
                .suggest(name, self.agents[agent].variables.keys().copied()),
            (Value::Scalar(Scalar::Name(name)), _) => tree
                .error(Code::UnknownName, format!("there is no variable `{name}`"))
                .help("put its agent's name and a dot before it"),
            _ => tree.error(Code::Type, format!("this has to be {wanted}")),
        }
    }

    pub(super) fn condition(&mut self, tree: &Tree, viewer: Viewer) -> Read<ExprId> {
        match self.value(tree, viewer)? {
            Value::Scalar(Scalar::Bool(truth)) => self.draft.within_limits(truth, tree.span),
            other => Err(self.wrong(&other, tree, "a truth value", viewer)),
        }
    }

    fn number(&self, value: Value, tree: &Tree, viewer: Viewer) -> Read<Fraction> {
        match value {
            Value::Scalar(Scalar::Int(number)) => Ok(Fraction(number, ExprId::TRUE)),
            Value::Fraction(fraction) => Ok(fraction),
            other => Err(self.wrong(&other, tree, "a number", viewer)),
        }
    }

    fn arithmetic(&mut self, tree: &Tree, viewer: Viewer) -> Read<Fraction> {
        let mut numbers = Vec::from_iter((tree.parts.len() == 1).then_some(Fraction(ExprId::FALSE, ExprId::TRUE)));
        for part in &tree.parts {
            numbers.push(self.value(part, viewer).and_then(|value| self.number(value, part, viewer))?);
        }
        let result = numbers[1..].iter().fold(numbers[0], |a, &b| a.apply(&mut self.draft.exprs, tree.text, b));
        self.draft.within_limits(result.0, tree.span).map(|_| result)
    }

    /// Where one side is of a listed type, a name on the other has to be one of its values.
    fn beside_listed(&mut self, tree: &Tree, constants: &[Constant], viewer: Viewer) -> Read<Scalar> {
        let names = constants
            .iter()
            .filter_map(|constant| if let Constant::Name(name) = constant { Some(&**name) } else { None });
        match self.value(tree, viewer)? {
            Value::Scalar(Scalar::Listed(..))
                if tree.kind == Kind::Name && names.clone().any(|name| name == tree.text) =>
            {
                Err(tree.error(Code::AmbiguousName, format!("`{}` is both a variable and a value", tree.text)))
            }
            Value::Scalar(listed @ Scalar::Listed(..)) => Ok(listed),
            _ if tree.kind == Kind::Name && names.clone().any(|name| name == tree.text) => {
                Ok(Scalar::Name(tree.text.into()))
            }
            Value::Scalar(Scalar::Name(name)) => {
                Err(tree.error(Code::UnknownName, format!("`{name}` is not one of the values")).suggest(&name, names))
            }
            _ => Err(mismatch(tree)),
        }
    }

    fn comparison(&mut self, tree: &Tree, left: &Tree, right: &Tree, viewer: Viewer) -> Read<ExprId> {
        let is_equation = matches!(tree.text, "=" | "<>" | "!=");
        let is_equal = match (self.value(left, viewer)?, self.value(right, viewer)?) {
            // An action's name may be a variable's too.
            (Value::Scalar(Scalar::Listed(action, _)), _)
                if is_equation && left.parts.last().unwrap_or(left).symbol() == "Action" =>
            {
                let own = if let Viewer::Agent(agent, _) = viewer { agent } else { 0 };
                let wanted = self.action(
                    left.parts.first().map_or(Ok(own), |agent| self.agent(agent))?,
                    right.text,
                    right.span,
                )?;
                Some(self.draft.exprs.eq(action, wanted))
            }
            (Value::Scalar(Scalar::Listed(at, all)), _) if is_equation => {
                self.beside_listed(right, &all, viewer)?.equals(&mut self.draft.exprs, &Scalar::Listed(at, all))
            }
            (_, Value::Scalar(Scalar::Listed(at, all))) if is_equation => {
                self.beside_listed(left, &all, viewer)?.equals(&mut self.draft.exprs, &Scalar::Listed(at, all))
            }
            (Value::Scalar(Scalar::Bool(a)), Value::Scalar(Scalar::Bool(b))) if is_equation => {
                Some(self.draft.exprs.eq(a, b))
            }
            (a, b) => {
                let (a, b) = (self.number(a, left, viewer)?, self.number(b, right, viewer)?);
                let exprs = &mut self.draft.exprs;
                let (are_numbers, [a, b]) = (a.are_numbers(exprs, b), a.beside(exprs, b));
                let is_so = if is_equation { exprs.eq(a, b) } else { ordered(exprs, tree.text, a, b) };
                let is_so = exprs.and([are_numbers, is_so]);
                if !is_equation {
                    return Ok(is_so);
                }
                Some(is_so)
            }
        };
        is_equal
            .map(|is_equal| if tree.text == "=" { is_equal } else { self.draft.exprs.not(is_equal) })
            .ok_or_else(|| mismatch(tree))
    }

    /// What a variable of this type stores for the value, and the condition that it can.
    pub(super) fn stored(&mut self, tree: &Tree, of: &Type, viewer: Viewer) -> Read<(ExprId, ExprId)> {
        let (scalar, is_whole) = match of {
            Type::Bool => (Scalar::Bool(self.condition(tree, viewer)?), ExprId::TRUE),
            Type::Listed(all) => (self.beside_listed(tree, all, viewer)?, ExprId::TRUE),
            Type::Range(range) => {
                let Fraction(above, below) =
                    self.value(tree, viewer).and_then(|value| self.number(value, tree, viewer))?;
                let exprs = &mut self.draft.exprs;
                let is_literal =
                    tree.parts.last().filter(|_| tree.parts.len() == 1).unwrap_or(tree).kind == Kind::Number;
                if is_literal && exprs.as_constant(above).is_some_and(|number| !range.contains(number)) {
                    return Err(tree.error(Code::Partial, format!("this is outside {range}")));
                }
                let (rest, is_finite) = (exprs.modulo(above, below), exprs.lt(ExprId::FALSE, below));
                let is_whole = exprs.eq_constant(rest, 0);
                (Scalar::Int(exprs.div(above, below)), exprs.and([is_finite, is_whole]))
            }
        };
        let (stored, fits) = of.store(&mut self.draft.exprs, &scalar).ok_or_else(|| mismatch(tree))?;
        Ok((stored, self.draft.exprs.and([is_whole, fits])))
    }
}
