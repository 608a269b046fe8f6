//! The symbolic encoding of a model: its expressions as decision diagrams, and its commands as transition relations.
//!
//! A variable's digits may encode a number past its domain, which is read as its highest value. No move leads to such a
//! point, so whatever is proved of all points is proved of the states.

use hashbrown::HashMap;

use super::diagram::{ALL, Built, Diagrams, Function, NONE, TransitionRelation};
use super::{Obligation, Rejection};
use downbeat_core::budget::{Budget, Stop};
use downbeat_core::certificate::variable_names;
use downbeat_core::model::{Clause, Command, Domain, ExprId, Model, Node, VarId, floor_div, floor_mod};

/// This bound and [`MAX_OPERANDS`] keep every sum of a diagram's weights within 64 bits.
const MAX_MAGNITUDE: u64 = 1 << 40;
const MAX_OPERANDS: usize = 1 << 20;
const TOO_WIDE: Stop = Stop::Beyond("proofs by sets take numbers up to 2^40");

/// One digit of a number: its index in the variable order, and how many bits its value is shifted by.
type DigitPlace = (usize, u32);

/// Translates one model's expressions and commands, under the variable order of a certificate.
pub struct Encoding<'a> {
    /// The model that is encoded.
    pub model: &'a Model,
    /// The manager that owns all the diagrams.
    pub diagrams: Diagrams,
    /// The index of the first digit of the state. The digits before it are bits of a command's inputs.
    pub first_digit: usize,
    /// The digits of each variable, the most significant first.
    places: Vec<Vec<DigitPlace>>,
    /// For each digit of the state, its variable and its shift.
    owners: Vec<(VarId, u32)>,
    /// For each expression, whether it reads inputs or next values, so that its encoding depends on the current
    /// command.
    is_local: Vec<bool>,
    /// The encodings so far, by expression and whether as a set: first the shared ones, then the current command's.
    known: [HashMap<(ExprId, bool), Function>; 2],
    /// The value of each input of the current command.
    inputs: Vec<Function>,
    /// The variables that the current command may change.
    written: Vec<VarId>,
    /// The number of commands encoded so far, which gives each its [`TransitionRelation::number`].
    commands: u32,
}

fn bits(domain: Domain) -> usize {
    (u64::BITS - (domain.size() - 1).leading_zeros()) as usize
}

/// Finds a variable that the command assigns this input to unchanged. Its next value can then stand for the input,
/// which needs no digits of its own.
fn variable_for_input(model: &Model, command: &Command, input: usize, domain: Domain) -> Option<VarId> {
    let takes = |&&(var, value): &&(VarId, ExprId)| {
        *model.exprs.node(value) == Node::Input(input, domain) && model.variables[var].domain == domain
    };
    command.updates.iter().find(takes).map(|&(var, _)| var)
}

impl<'a> Encoding<'a> {
    /// Lays out the digits in the order that `digits` names their variables, and checks that none is missing or extra.
    pub fn new(model: &'a Model, digits: &[String], budget: &Budget) -> Result<Self, Rejection> {
        let input_bits = |command: &Command| -> usize {
            let with_own_bits = command
                .choices()
                .enumerate()
                .filter(|(input, choice)| variable_for_input(model, command, *input, choice.domain).is_none());
            with_own_bits.map(|(_, choice)| bits(choice.domain)).sum()
        };
        let first_digit =
            model.steps.iter().map(|step| input_bits(&step.command)).fold(input_bits(&model.initial), usize::max);
        let names = variable_names(model);
        let mut arities = vec![2; first_digit];
        let mut places = vec![Vec::new(); model.variables.len()];
        let mut owners = Vec::new();
        for name in digits {
            let var = Obligation::Names.found(names.get_index_of(name), name)?;
            let digit = model.variables[var].domain.digits().get(places[var].len()).copied();
            let (shift, arity) = Obligation::Digits.found(digit, name)?;
            places[var].push((arities.len(), shift));
            owners.push((var, shift));
            arities.push(arity.into());
        }
        for (var, variable) in model.variables.iter().enumerate() {
            Obligation::Digits.require(places[var].len() == variable.domain.digits().len(), &names[var])?;
        }
        let mut is_local: Vec<bool> = Vec::new();
        for node in model.exprs.ids().map(|id| model.exprs.node(id)) {
            is_local.push(
                matches!(node, Node::Input(..) | Node::Next(..)) || node.operands().any(|id| is_local[id.index()]),
            );
        }
        let diagrams = Diagrams::new(arities, budget.clone());
        Ok(Encoding {
            model,
            diagrams,
            first_digit,
            places,
            owners,
            is_local,
            known: Default::default(),
            inputs: Vec::new(),
            written: Vec::new(),
            commands: 0,
        })
    }

    /// Returns the variable and the shift of a digit of the state, or `None` past the last.
    pub(super) fn owner(&self, digit: usize) -> Option<(VarId, u32)> {
        self.owners.get(digit - self.first_digit).copied()
    }

    /// Builds the number that the digits encode. `next` is 1 for its value after the move, and otherwise 0.
    fn decoded(&mut self, places: &[DigitPlace], next: usize, domain: Domain) -> Built {
        require_magnitude(domain)?;
        places.iter().rev().try_fold(ALL.plus(domain.low), |sum, &(digit, shift)| {
            self.diagrams.node(2 * digit + next, |_, value| Ok(sum.plus((value as i64) << shift)))
        })
    }

    /// Builds the number that the digits encode, capped at the domain's highest value.
    fn clamped(&mut self, places: &[DigitPlace], next: usize, domain: Domain) -> Built {
        let decoded = self.decoded(places, next, domain)?;
        self.diagrams.min(decoded, ALL.plus(domain.high))
    }

    fn variable(&mut self, var: VarId, next: bool) -> Built {
        self.clamped(&self.places[var].clone(), next.into(), self.model.variables[var].domain)
    }

    /// Builds the set where `a <= b`, or with `is_equal` the set where `a == b`.
    pub fn compare(&mut self, a: Function, b: Function, is_equal: bool) -> Built {
        let negated = self.diagrams.scale(b, -1)?;
        let difference = self.diagrams.add(a, negated)?;
        let at_most = self.diagrams.at_most(difference, 0)?;
        let less = if is_equal { self.diagrams.at_most(difference, -1)? } else { NONE };
        self.diagrams.without(at_most, less)
    }

    /// Encodes a condition as the set where it is true.
    pub fn truth(&mut self, id: ExprId) -> Built {
        self.encode(id, true)
    }

    /// Encodes an expression as a total function.
    pub fn value(&mut self, id: ExprId) -> Built {
        self.encode(id, false)
    }

    fn encode(&mut self, id: ExprId, as_set: bool) -> Built {
        let scope = usize::from(self.is_local[id.index()]);
        if let Some(&known) = self.known[scope].get(&(id, as_set)) {
            return Ok(known);
        }
        require_magnitude(self.model.exprs.bounds(id))?;
        let encoded =
            downbeat_core::stack::grow(|| if as_set { self.compute_truth(id) } else { self.compute_value(id) })?;
        self.known[scope].insert((id, as_set), encoded);
        Ok(encoded)
    }

    fn fold(
        &mut self,
        ids: &[ExprId],
        as_set: bool,
        neutral: Function,
        join: fn(&mut Diagrams, Function, Function) -> Built,
    ) -> Built {
        let all = ids.iter().map(|&id| self.encode(id, as_set)).collect::<Result<Vec<_>, _>>()?;
        if all.len() > MAX_OPERANDS { Err(TOO_WIDE) } else { self.diagrams.fold(all, neutral, join) }
    }

    fn compute_truth(&mut self, id: ExprId) -> Built {
        match *self.model.exprs.node(id) {
            Node::Fault(_) => Ok(ALL),
            Node::Not(a) => self.truth(a).and_then(|a| self.diagrams.without(ALL, a)),
            Node::And(ref all) => self.fold(all, true, ALL, Diagrams::add),
            Node::Or(ref any) => self.fold(any, true, NONE, Diagrams::min),
            ref node @ (Node::Eq(a, b) | Node::Le(a, b)) => {
                let a = self.value(a)?;
                let b = self.value(b)?;
                self.compare(a, b, matches!(node, Node::Eq(..)))
            }
            _ => {
                let is_zero = self.value(id).and_then(|value| self.compare(value, ALL, true))?;
                self.diagrams.without(ALL, is_zero)
            }
        }
    }

    fn compute_value(&mut self, id: ExprId) -> Built {
        match *self.model.exprs.node(id) {
            Node::Const(value) => Ok(ALL.plus(value)),
            Node::Var(var, _) => self.variable(var, false),
            Node::Next(var, _) => self.variable(var, self.written.contains(&var)),
            Node::Input(input, _) => Ok(self.inputs[input]),
            Node::Fault(_) | Node::Not(_) | Node::And(_) | Node::Or(_) | Node::Eq(..) | Node::Le(..) => {
                self.truth(id).and_then(|truth| self.choose(truth, ALL.plus(1), ALL))
            }
            Node::Sum(ref terms) => self.fold(terms, false, ALL, Diagrams::add),
            Node::Min(ref all) => self.fold(all, false, NONE, Diagrams::min),
            Node::Max(ref all) => self.fold(all, false, ALL.plus(-(MAX_MAGNITUDE as i64)), |diagrams, a, b| {
                let a = diagrams.scale(a, -1)?;
                let b = diagrams.scale(b, -1)?;
                diagrams.min(a, b).and_then(|least| diagrams.scale(least, -1))
            }),
            ref node @ (Node::Mul(a, b) | Node::Div(a, b) | Node::Mod(a, b)) => {
                match (node, self.value(a)?, self.value(b)?) {
                    (Node::Mul(..), f, factor) | (Node::Mul(..), factor, f) if factor.bare() == ALL => {
                        self.diagrams.scale(f, factor.offset)
                    }
                    (Node::Mul(..), a, b) => self.diagrams.combine((a, b), |a, b| a * b, &mut HashMap::new()),
                    (Node::Div(..), a, b) => self.diagrams.combine((a, b), floor_div, &mut HashMap::new()),
                    (_, a, b) => self.diagrams.combine((a, b), floor_mod, &mut HashMap::new()),
                }
            }
            Node::If(condition, then, otherwise) => {
                let condition = self.truth(condition)?;
                let then = self.value(then)?;
                let otherwise = self.value(otherwise)?;
                self.choose(condition, then, otherwise)
            }
            Node::Select { index, low, ref options } => {
                (low..).zip(options).try_fold(NONE, |others, (position, &option)| {
                    let index = self.value(index)?;
                    let option = self.value(option)?;
                    let is_chosen = self.compare(index, ALL.plus(position), true)?;
                    self.choose(is_chosen, option, others)
                })
            }
        }
    }

    /// Builds the function that is `then` inside the set `condition`, and `otherwise` outside it.
    fn choose(&mut self, condition: Function, then: Function, otherwise: Function) -> Built {
        let then = self.diagrams.add(then, condition)?;
        let otherwise = self.diagrams.without(otherwise, condition)?;
        self.diagrams.min(then, otherwise)
    }

    /// Makes this the current command, so that next values in conditions refer to its transitions.
    pub fn enter(&mut self, command: &Command) {
        let exprs = &self.model.exprs;
        let changes =
            |&&(var, value): &&(VarId, ExprId)| !matches!(*exprs.node(value), Node::Var(same, _) if same == var);
        self.written = command.updates.iter().filter(changes).map(|&(var, _)| var).collect();
        self.known[1].clear();
        self.inputs.clear();
    }

    /// Encodes a command as two relations: its transitions, and its branches that are faults.
    pub fn command(&mut self, command: &Command) -> Result<[TransitionRelation; 2], Stop> {
        self.enter(command);
        let mut conjuncts = Vec::new();
        let mut faults = NONE;
        let mut free_bit = 0;
        for clause in &command.clauses {
            match clause {
                Clause::Choose(choice) => {
                    let input = match variable_for_input(self.model, command, self.inputs.len(), choice.domain) {
                        Some(var) => self.variable(var, true)?,
                        None => {
                            let places: Vec<DigitPlace> =
                                (free_bit..).zip((0..bits(choice.domain) as u32).rev()).collect();
                            free_bit += places.len();
                            self.clamped(&places, 0, choice.domain)?
                        }
                    };
                    // A choice that is not active has its lowest value.
                    let is_active = self.truth(choice.active)?;
                    let is_lowest = self.diagrams.at_most(input, choice.domain.low)?;
                    conjuncts.push(self.diagrams.min(is_active, is_lowest)?);
                    self.inputs.push(input);
                }
                Clause::Require(condition) => conjuncts.push(self.truth(*condition)?),
                Clause::Forbid(condition) => {
                    // A branch that has passed the earlier clauses is a fault where the condition is true, and goes on
                    // only where it is false.
                    let so_far = self.diagrams.fold(conjuncts, ALL, Diagrams::add)?;
                    let forbidden = self.truth(*condition)?;
                    faults = self.diagrams.add(so_far, forbidden).and_then(|more| self.diagrams.min(faults, more))?;
                    conjuncts = vec![self.diagrams.without(so_far, forbidden)?];
                }
            }
        }
        let mut written = Vec::new();
        for &(var, value) in &command.updates {
            if self.written.contains(&var) {
                // The next value is not clamped, so that no move leads to a point outside the domain.
                let next = self.decoded(&self.places[var].clone(), 1, self.model.variables[var].domain)?;
                let value = self.value(value)?;
                conjuncts.push(self.compare(next, value, true)?);
                written.extend(self.places[var].iter().map(|&(digit, _)| digit));
            }
        }
        written.sort_unstable();
        self.commands += 1;
        let written = std::rc::Rc::<[usize]>::from(written);
        let allowed = self.diagrams.fold(conjuncts, ALL, Diagrams::add)?;
        // Quantify the inputs' bits out.
        let relations =
            [self.diagrams.forget(allowed, self.first_digit)?, self.diagrams.forget(faults, self.first_digit)?];
        Ok(relations.map(|relation| TransitionRelation { relation, written: written.clone(), number: self.commands }))
    }
}

fn require_magnitude(domain: Domain) -> Result<(), Stop> {
    if domain.low.unsigned_abs().max(domain.high.unsigned_abs()) <= MAX_MAGNITUDE { Ok(()) } else { Err(TOO_WIDE) }
}
