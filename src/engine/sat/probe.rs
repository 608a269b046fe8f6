//! Asks the SAT solver small questions about single commands, which hold in all states, reachable or not.

use super::Meter;
use super::circuit::Lit;
use super::encoding::Encoding;
use super::queries::CircuitSolver;
use crate::budget::Stop;
use crate::engine::bits::{Arithmetic, Logic};
use crate::engine::leaves::leaves;
use crate::model::{Command, Domain, Evaluator, ExprId, Model, Node, VarId};

/// The variables that a command may change, each with the amount if that is the same in all its moves.
pub type Effects = Vec<(VarId, Option<i64>)>;

/// A solver for many questions about one model. A hard one is not worth its answer, and gets the cautious one.
pub struct Probe<'a> {
    encoding: Encoding<'a>,
    queries: CircuitSolver,
    meter: &'a Meter<'a>,
}

impl<'a> Probe<'a> {
    pub fn new(model: &'a Model, meter: &'a Meter<'a>) -> Self {
        Probe { encoding: Encoding::new(model, meter), queries: CircuitSolver::default(), meter }
    }

    /// Returns true only if, whatever the state and the other inputs are, some value of `input` passes all the guards.
    /// With no input they have to be passed as they are.
    pub fn is_total(&mut self, guards: &[ExprId], input: Option<(usize, Domain)>) -> Result<bool, Stop> {
        let mut encoding = &mut self.encoding;
        let passed = guards.iter().map(|&guard| encoding.truth(guard)).collect::<Result<Vec<_>, _>>()?;
        let passed = encoding.circuit.all(passed);
        let chosen = input.map(|(input, domain)| (encoding.leaf(&Node::Input(input, domain)), domain));
        let (can_pass, _) = encoding.for_some_values(chosen.as_slice(), passed)?;
        let in_domain = self.in_domain(guards.iter().copied())?;
        Ok(self.can_be(&[in_domain, !can_pass])? == Some(false))
    }

    /// Returns what the command's moves do to the variables. Its faults are no moves.
    pub fn effects(&mut self, command: &Command) -> Result<Effects, Stop> {
        let model = self.encoding.model;
        let encoded = self.encoding.command(command)?;
        let values = command.updates.iter().map(|&(_, value)| value);
        let mut moves = vec![encoded.moves, !encoded.is_fault, self.in_domain(command.conditions().chain(values))?];
        for &(var, _) in &command.updates {
            let domain = model.variables[var].domain;
            moves.push(self.is_within(&Node::Var(var, domain), domain)?);
        }
        match self.can_be(&moves)? {
            Some(true) => {}
            Some(false) => return Ok(Vec::new()),
            None => return Ok(command.updates.iter().map(|&(var, _)| (var, None)).collect()),
        }
        // One move suggests the amounts, and the solver then looks for another that differs.
        let decoded = |bits: &[Lit], domain: Domain| {
            let offset = bits.iter().rev().fold(0, |sum, &bit| 2 * sum + u64::from(self.queries.is_true(bit)));
            domain.low.wrapping_add_unsigned(offset.min(domain.size() - 1))
        };
        let now = self.encoding.now.iter().zip(&model.variables);
        let state = Vec::from_iter(now.map(|(bits, variable)| decoded(bits, variable.domain)));
        let inputs = Vec::from_iter(encoded.inputs.iter().map(|(bits, domain)| decoded(bits, *domain)));
        let mut frame = Evaluator::new(model).frame(&state).with_inputs(&inputs);
        self.encoding.charge(state.len() / 8)?;
        let mut effects = Vec::new();
        for (&(var, value), (_, bits)) in command.updates.iter().zip(&encoded.updates) {
            let mut amount = frame.value(value).checked_sub(state[var]);
            if let Some(suggested) = amount {
                let is_sum = self.is_sum(bits, var, suggested)?;
                amount = (self.can_be(&[&moves[..], &[!is_sum]].concat())? == Some(false)).then_some(suggested);
            }
            effects.extend((amount != Some(0)).then_some((var, amount)));
        }
        Ok(effects)
    }

    /// Returns where `bits` are the variable's plus `amount`. One more bit tells a sum from one that wraps round.
    fn is_sum(&mut self, bits: &[Lit], var: VarId, amount: i64) -> Result<Lit, Stop> {
        let now = self.encoding.now[var].clone();
        let width = now.len() + 1;
        let mut encoding = &mut self.encoding;
        let mut math = Arithmetic(&mut encoding);
        let sum = math.add(&math.resized(&now, width), &math.constant(amount.into(), width))?;
        math.equal(&math.resized(&sum, width), &math.resized(bits, width))
    }

    /// Returns where all the variables and inputs that some expressions read are within their domains.
    fn in_domain(&mut self, read: impl Iterator<Item = ExprId>) -> Result<Lit, Stop> {
        let mut all = Vec::new();
        for leaf in leaves(&self.encoding.model.exprs, read) {
            if let Node::Var(_, domain) | Node::Input(_, domain) = *leaf {
                all.push(self.is_within(leaf, domain)?);
            }
        }
        Ok(self.encoding.circuit.all(all))
    }

    fn is_within(&mut self, leaf: &Node, domain: Domain) -> Result<Lit, Stop> {
        let mut encoding = &mut self.encoding;
        let bits = encoding.leaf(leaf);
        Arithmetic(&mut encoding).is_within(&bits, domain.size())
    }

    /// Returns whether the literals can all be true, or `None` if that is hard to tell.
    fn can_be(&mut self, lits: &[Lit]) -> Result<Option<bool>, Stop> {
        let solve = || self.queries.solve(&self.encoding.circuit, lits, None, self.meter);
        self.meter.within(self.meter.tuning.first_turn, solve)
    }
}
