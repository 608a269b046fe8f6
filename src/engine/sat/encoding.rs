//! Encodes a model's commands and conditions as a circuit, with a binary number for each variable and input.

use hashbrown::HashMap;

use super::Meter;
use super::circuit::{Circuit, Lit};
use crate::budget::Stop;
use crate::engine::bits::{Arithmetic, BitBlaster, Logic, Words, width_for};
use crate::model::{Clause, Command, Domain, ExprId, Model, Node, VarId};

/// The work that is charged for asking for a gate.
pub const GATE_WORK: u64 = 8;
/// A model whose circuit has more nodes is left to the other engines.
const MAX_NODES: usize = 4 << 20;

/// A command as functions of the state and the inputs.
pub struct EncodedCommand {
    /// Where the inputs pass the guards. A fault does not block them, since a symmetry need not keep faults. That makes
    /// no difference unless a fault is reachable, and then no other verdict counts.
    pub moves: Lit,
    /// Where they make a fault.
    pub is_fault: Lit,
    /// The bits of each input, with its domain.
    pub inputs: Vec<(Vec<Lit>, Domain)>,
    /// The new bits of each variable that is written.
    pub updates: Vec<(VarId, Vec<Lit>)>,
}

/// A circuit under construction, and the bits that stand for the leaves of expressions.
pub struct Encoding<'a> {
    pub model: &'a Model,
    meter: &'a Meter<'a>,
    pub circuit: Circuit,
    /// The bits of each variable, which are the circuit's first free inputs.
    pub now: Vec<Vec<Lit>>,
    /// The bits of each variable after the step. They have to be set before a condition on transitions is encoded.
    pub next: Vec<Vec<Lit>>,
    /// Steps share the bits of their inputs, since only one of them is taken at a time.
    inputs: HashMap<(usize, Domain), Vec<Lit>>,
    words: Words<Lit>,
    uncharged: u64,
}

impl<'a> Encoding<'a> {
    pub fn new(model: &'a Model, meter: &'a Meter<'a>) -> Self {
        let mut circuit = Circuit::default();
        let now = model.variables.iter().map(|variable| free_bits(&mut circuit, variable.domain)).collect();
        let inputs = HashMap::new();
        Encoding { model, meter, circuit, now, next: Vec::new(), inputs, words: Words::new(), uncharged: 0 }
    }

    /// Gives later commands inputs of their own.
    pub fn renew_inputs(&mut self) {
        self.inputs.clear();
        self.words.clear();
    }

    /// Charges the work of some gates.
    pub fn charge(&mut self, gates: usize) -> Result<(), Stop> {
        self.uncharged += GATE_WORK * gates as u64;
        match self.uncharged {
            work if work < self.meter.tuning.poll => Ok(()),
            _ if self.circuit.len() > MAX_NODES => Err(Stop::Beyond("the model's circuit has too many gates")),
            _ => self.meter.charge(std::mem::take(&mut self.uncharged)),
        }
    }

    fn blast<T>(&mut self, work: impl FnOnce(&mut BitBlaster<&mut Self>) -> T) -> T {
        let mut words = std::mem::take(&mut self.words);
        let exprs = &self.model.exprs;
        let done = work(&mut BitBlaster { logic: self, exprs, known: &mut words });
        self.words = words;
        done
    }

    /// Encodes a condition.
    pub fn truth(&mut self, condition: ExprId) -> Result<Lit, Stop> {
        self.blast(|blaster| blaster.truth(condition))
    }

    fn input(&mut self, index: usize, domain: Domain) -> Vec<Lit> {
        self.inputs.entry((index, domain)).or_insert_with(|| free_bits(&mut self.circuit, domain)).clone()
    }

    /// Quantifies inputs existentially by trying their values, and returns whether it tried them all. If not, the
    /// result is true in fewer cases than it should be.
    pub fn for_some_values(&mut self, inputs: &[(Vec<Lit>, Domain)], condition: Lit) -> Result<(Lit, bool), Stop> {
        let choices = inputs.iter().fold(1u64, |product, (_, domain)| product.saturating_mul(domain.size()));
        if choices == 1 {
            return Ok((condition, true));
        }
        let mut cases = Vec::new();
        for choice in 0..choices.min(self.meter.tuning.tried_choices) {
            let mut rest = choice;
            let mut copies = HashMap::new();
            for (bits, domain) in inputs {
                let offset = rest % domain.size();
                rest /= domain.size();
                copies
                    .extend((0..).zip(bits).map(|(place, bit)| (bit.node(), Lit::constant(offset >> place & 1 == 1))));
            }
            cases.push(self.circuit.substitute(condition, &mut copies));
            self.charge(copies.len())?;
        }
        let is_exact = cases.len() as u64 == choices;
        Ok((self.circuit.any(cases), is_exact))
    }

    /// Encodes a command. A forbidden condition is a fault only where the guards before it are passed.
    pub fn command(&mut self, command: &Command) -> Result<EncodedCommand, Stop> {
        let mut passed = Vec::new();
        let mut faults = Vec::new();
        let mut inputs = Vec::new();
        for clause in &command.clauses {
            match clause {
                Clause::Require(condition) => passed.push(self.truth(*condition)?),
                Clause::Forbid(condition) => {
                    passed = vec![self.circuit.all(passed)];
                    let forbidden = self.truth(*condition)?;
                    faults.push(self.circuit.all([passed[0], forbidden]));
                }
                Clause::Choose(choice) => {
                    let bits = self.input(inputs.len(), choice.domain);
                    passed.push(Arithmetic(&mut &mut *self).is_within(&bits, choice.domain.size())?);
                    // An inactive choice takes the lowest value of its domain.
                    let is_lowest = self.circuit.all(bits.iter().map(|&bit| !bit));
                    let active = self.truth(choice.active)?;
                    passed.push(self.circuit.any([active, is_lowest]));
                    inputs.push((bits, choice.domain));
                }
            }
        }
        let mut updates = Vec::new();
        for &(var, value) in &command.updates {
            let low = self.model.variables[var].domain.low.into();
            let width = self.now[var].len();
            updates.push((var, self.blast(|blaster| blaster.above(value, low, width))?));
        }
        self.charge(command.clauses.len() + updates.len() + 1)?;
        Ok(EncodedCommand { moves: self.circuit.all(passed), is_fault: self.circuit.any(faults), inputs, updates })
    }
}

fn free_bits(circuit: &mut Circuit, domain: Domain) -> Vec<Lit> {
    (0..width_for((domain.size() - 1).into())).map(|_| circuit.free()).collect()
}

impl Logic for &mut Encoding<'_> {
    type Bit = Lit;
    type Place = ();

    fn constant(&self, truth: bool) -> Lit {
        Lit::constant(truth)
    }

    fn is_false(&self, bit: &Lit) -> bool {
        *bit == Lit::FALSE
    }

    fn place(&self, _: &[Lit]) {}

    fn leaf(&mut self, node: &Node) -> Vec<Lit> {
        match *node {
            Node::Var(var, _) => self.now[var].clone(),
            Node::Next(var, _) => self.next[var].clone(),
            Node::Input(index, domain) => self.input(index, domain),
            _ => unreachable!("no other node is a leaf with bits"),
        }
    }

    fn not(&mut self, a: &Lit) -> Result<Lit, Stop> {
        Ok(!*a)
    }

    fn and(&mut self, a: &Lit, b: &Lit) -> Result<Lit, Stop> {
        self.all(vec![*a, *b])
    }

    fn minus(&mut self, a: &Lit, b: &Lit) -> Result<Lit, Stop> {
        self.all(vec![*a, !*b])
    }

    fn xor(&mut self, a: &Lit, b: &Lit) -> Result<Lit, Stop> {
        self.charge(1).map(|()| self.circuit.xor(*a, *b))
    }

    fn ite(&mut self, condition: &Lit, then: &Lit, otherwise: &Lit) -> Result<Lit, Stop> {
        self.charge(1).map(|()| self.circuit.ite(*condition, *then, *otherwise))
    }

    fn all(&mut self, bits: Vec<Lit>) -> Result<Lit, Stop> {
        self.charge(bits.len() / 2).map(|()| self.circuit.all(bits))
    }

    fn any(&mut self, bits: Vec<Lit>) -> Result<Lit, Stop> {
        self.charge(bits.len() / 2).map(|()| self.circuit.any(bits))
    }
}
