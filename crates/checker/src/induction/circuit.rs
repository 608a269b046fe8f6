//! A model's expressions and commands as gates, over the bits of a state and of a command's inputs.
//!
//! Bits can spell a number past its domain. The gates then compute nonsense, so each use has to rule that out.

use hashbrown::HashMap;
use indexmap::IndexMap;

use super::gates::{Bit, FALSE, Gates, Substitution, TRUE};
use super::words::{Word, width};
use downbeat_core::budget::{Budget, Stop};
use downbeat_core::model::{Clause, Command, Domain, ExprId, Model, Node};

/// To tell that a step is enabled, this many combinations of its choices are tried. A search for lemmas has to try no
/// others, or its proofs are rejected.
const TRIED_CHOICES: u64 = 256;

/// A variable or an input: the bits of its offset from the lowest value, the least significant first.
#[derive(Clone)]
pub struct Number {
    pub bits: Vec<Bit>,
    pub value: Word,
    pub is_in_domain: Bit,
}

/// A command as functions of the state and the inputs.
pub struct Transition {
    /// Where the inputs give a move.
    pub moves: Bit,
    /// Where they give a fault.
    pub faults: Bit,
    /// Where they pass the guards, whether or not there is a fault on the way.
    pub passes: Bit,
    /// Where the updates change the state.
    pub changes: Bit,
    /// What the move makes of each bit that it writes.
    pub updates: Substitution,
}

/// Translates one model.
pub struct Circuit<'a> {
    pub model: &'a Model,
    budget: &'a Budget,
    pub gates: Gates,
    pub variables: Vec<Number>,
    /// The inputs, by their position in a command and their domain. Commands share them.
    pub inputs: IndexMap<(usize, Domain), Number>,
    /// The values after a move, which are free until the move's updates are put in their place.
    next: Vec<Number>,
    known: HashMap<ExprId, Word>,
}

impl Number {
    fn new(gates: &mut Gates, domain: Domain) -> Self {
        let places = u64::BITS - (domain.size() - 1).leading_zeros();
        let bits = Vec::from_iter((0..places).map(|_| gates.free()));
        let value = gates.sum(&[Word::unsigned(&bits), Word::constant(domain.low)], bits.len().max(width(domain)) + 2);
        let is_in_domain = gates.at_most(&value, &Word::constant(domain.high));
        Number { bits, value: value.within(domain), is_in_domain }
    }
}

impl<'a> Circuit<'a> {
    pub fn new(model: &'a Model, budget: &'a Budget) -> Self {
        let mut gates = Gates::new();
        let mut state = || Vec::from_iter(model.variables.iter().map(|it| Number::new(&mut gates, it.domain)));
        let variables = state();
        let next = state();
        Circuit { model, budget, gates, variables, inputs: IndexMap::new(), next, known: HashMap::new() }
    }

    fn input(&mut self, position: usize, domain: Domain) -> Number {
        self.inputs.entry((position, domain)).or_insert_with(|| Number::new(&mut self.gates, domain)).clone()
    }

    /// Encodes a condition.
    pub fn truth(&mut self, id: ExprId) -> Result<Bit, Stop> {
        self.value(id).map(|value| self.gates.nonzero(&value))
    }

    /// Encodes a condition on the moves of one command.
    pub fn truth_on(&mut self, transition: &Transition, id: ExprId) -> Result<Bit, Stop> {
        let condition = self.truth(id)?;
        let pairs = self.variables.iter().zip(&self.next).flat_map(|(now, next)| now.bits.iter().zip(&next.bits));
        let after = pairs.map(|(now, &next)| (next, *transition.updates.get(now).unwrap_or(now)));
        Ok(self.gates.substitute(condition, &mut after.collect()))
    }

    fn value(&mut self, id: ExprId) -> Result<Word, Stop> {
        if !self.known.contains_key(&id) {
            self.budget.poll()?;
            let exprs = &self.model.exprs;
            let operands = exprs.node(id).operands().map(|operand| downbeat_core::stack::grow(|| self.value(operand)));
            let operands = operands.collect::<Result<Vec<_>, _>>()?;
            let value = self.apply(exprs.node(id), &operands, width(exprs.bounds(id))).within(exprs.bounds(id));
            self.known.insert(id, value);
        }
        Ok(self.known[&id].clone())
    }

    /// Returns a node's value, of which only the lowest `width` bits need be right.
    fn apply(&mut self, node: &Node, operands: &[Word], width: usize) -> Word {
        let gates = &mut self.gates;
        let mut truths = || Vec::from_iter(operands.iter().map(|operand| gates.nonzero(operand)));
        match *node {
            Node::Const(value) => Word::constant(value),
            Node::Var(var, _) => self.variables[var].value.clone(),
            Node::Next(var, _) => self.next[var].value.clone(),
            Node::Input(position, domain) => self.input(position, domain).value,
            Node::Fault(_) => Word::unsigned(&[TRUE]),
            Node::Not(_) => Word::unsigned(&[!truths()[0]]),
            Node::And(_) | Node::Or(_) => {
                let truths = truths();
                Word::unsigned(&[if let Node::And(_) = node { gates.all(truths) } else { gates.any(truths) }])
            }
            Node::Eq(..) => Word::unsigned(&[gates.equal(&operands[0], &operands[1])]),
            Node::Le(..) => Word::unsigned(&[gates.at_most(&operands[0], &operands[1])]),
            Node::Sum(_) => gates.sum(operands, width),
            Node::Min(_) | Node::Max(_) => operands[1..].iter().fold(operands[0].clone(), |best, other| {
                let is_better = gates.at_most(other, &best).negated_if(matches!(node, Node::Max(_)));
                gates.choose_word(is_better, other, &best)
            }),
            Node::Mul(..) => gates.product(&operands[0], &operands[1], width),
            Node::Div(..) | Node::Mod(..) => {
                let [quotient, remainder] = gates.divide(&operands[0], &operands[1]);
                if let Node::Div(..) = node { quotient } else { remainder }
            }
            Node::If(..) => {
                let condition = gates.nonzero(&operands[0]);
                gates.choose_word(condition, &operands[1], &operands[2])
            }
            Node::Select { low, .. } => (1..).zip(&operands[2..]).fold(operands[1].clone(), |others, (at, option)| {
                let is_chosen = gates.equal(&operands[0], &Word::constant(low + at));
                gates.choose_word(is_chosen, option, &others)
            }),
        }
    }

    /// Encodes a command.
    pub fn transition(&mut self, command: &Command) -> Result<Transition, Stop> {
        let mut passes = TRUE;
        let mut faults = FALSE;
        let mut next_input = 0;
        for (clause, condition) in command.clauses.iter().zip(command.conditions()) {
            let condition = self.truth(condition)?;
            match clause {
                Clause::Require(_) => passes = self.gates.all([passes, condition]),
                Clause::Forbid(_) => {
                    let faults_here = self.gates.all([passes, condition]);
                    faults = self.gates.any([faults, faults_here]);
                }
                Clause::Choose(choice) => {
                    // A choice that is not active has its lowest value.
                    let input = self.input(next_input, choice.domain);
                    let is_higher = self.gates.any(input.bits);
                    let is_allowed = self.gates.any([condition, !is_higher]);
                    passes = self.gates.all([passes, input.is_in_domain, is_allowed]);
                    next_input += 1;
                }
            }
        }
        let mut updates = Substitution::new();
        let mut differences = Vec::new();
        for &(var, value) in &command.updates {
            let value = self.value(value)?;
            let offset = self.gates.difference(&value, &Word::constant(self.model.variables[var].domain.low));
            updates.extend(self.variables[var].bits.iter().enumerate().map(|(place, &bit)| (bit, offset.bit(place))));
            differences.push(!self.gates.equal(&value, &self.variables[var].value));
        }
        let moves = self.gates.all([passes, !faults]);
        let changes = self.gates.any(differences);
        Ok(Transition { moves, faults, passes, changes, updates })
    }

    /// Returns states in which some choices of the command meet the condition. With many choices it may miss some.
    pub fn for_some_choice(&mut self, command: &Command, condition: Bit) -> Result<Bit, Stop> {
        let domains = Vec::from_iter(command.choices().map(|choice| choice.domain));
        let combinations = domains.iter().fold(1u64, |product, domain| product.saturating_mul(domain.size()));
        let mut cases = Vec::new();
        for mut combination in 0..combinations.min(TRIED_CHOICES) {
            self.budget.poll()?;
            let mut chosen = Substitution::new();
            for (position, &domain) in domains.iter().enumerate() {
                let offset = Word::constant((combination % domain.size()) as i64);
                combination /= domain.size();
                let bits = self.input(position, domain).bits;
                chosen.extend(bits.into_iter().enumerate().map(|(place, bit)| (bit, offset.bit(place))));
            }
            cases.push(self.gates.substitute(condition, &mut chosen));
        }
        Ok(self.gates.any(cases))
    }
}
