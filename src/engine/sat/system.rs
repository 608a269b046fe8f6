//! A model as a sequential circuit, in which free inputs select a step and make its choices.
//!
//! Inputs that make no move leave the state as it is. That adds no reachable state, and so changes no safety verdict.

use hashbrown::HashMap;

use super::Meter;
use super::circuit::{Circuit, Lit, Values};
use super::encoding::{EncodedCommand, Encoding};
use super::queries::CircuitSolver;
use super::signals::Signals;
use crate::budget::Stop;
use crate::engine::symmetry::Scalarset;
use crate::model::{Claim, ExprId, Goal, Model, Scope, State, StepKind, StepSet, Trace};

/// What a safety claim looks for: its violations, or for a `reachable` claim its witnesses.
#[derive(Clone, Copy)]
pub struct Target {
    /// Where the state and the inputs decide the claim.
    pub is_hit: Lit,
    /// Where the state does so with no further move.
    is_hit_in_state: Lit,
}

/// A path of the circuit, as the free inputs that are true: the bits of the first state, and the inputs of each step.
/// The last step's inputs are those that hit the target.
pub struct Run {
    pub start: Vec<Lit>,
    pub inputs: Vec<Vec<Lit>>,
    pub is_shortest: bool,
}

/// The circuit of a model and its claims.
pub struct System<'a> {
    pub model: &'a Model,
    pub circuit: Circuit,
    /// The bits of each variable. They are the nodes from 1 on.
    pub variables: Vec<Vec<Lit>>,
    /// What lemmas speak of.
    pub signals: Signals,
    /// Clauses that keep each variable in its domain. They have only negative literals, so bits that a solver leaves
    /// out can be false.
    pub in_domain: Vec<Vec<Lit>>,
    /// Where the state is initial, for some values of inputs that no step has.
    pub is_initial: Lit,
    /// Where those inputs make a fault, or an initial state that fails a check.
    pub starts_badly: Lit,
    /// Where each step is taken.
    taken: Vec<Lit>,
    /// Where a fault is next, or has just been met.
    faults: Target,
    /// The target of each claim, or `None` for one about paths.
    pub targets: Vec<Option<Target>>,
    /// Where each of some further conditions is true.
    pub conditions: HashMap<ExprId, Lit>,
    /// Whether the circuit has only the model's moves and targets. It has more if a step has too many choices to tell
    /// where it is disabled. A proof then still stands, but a run has to be replayed.
    pub is_exact: bool,
}

/// What the targets are built from.
struct Builder<'a> {
    encoding: Encoding<'a>,
    commands: Vec<EncodedCommand>,
    taken: Vec<Lit>,
    is_exact: bool,
}

impl<'a> System<'a> {
    pub fn new(
        model: &'a Model,
        claims: &[&Claim],
        conditions: &[ExprId],
        scalarsets: &[Scalarset],
        meter: &'a Meter<'a>,
    ) -> Result<Self, Stop> {
        let mut encoding = Encoding::new(model, meter);
        let initial = encoding.command(&model.initial)?;
        encoding.renew_inputs();
        let commands = model.steps.iter().map(|step| encoding.command(&step.command)).collect::<Result<_, _>>()?;
        let mut builder = Builder { encoding, commands, taken: Vec::new(), is_exact: true };
        let selected = builder.selectors(model)?;
        builder.connect(&selected)?;
        let is_unlike = differs(&mut builder.encoding, &initial);
        let is_initial = builder.encoding.circuit.all([initial.moves, !is_unlike]);
        let faulty_steps = selected.iter().zip(&builder.commands).map(|(&selected, it)| [selected, it.is_fault]);
        let mut in_state = Vec::from_iter(faulty_steps.map(|both| builder.encoding.circuit.all(both)));
        let mut at_start = vec![initial.is_fault];
        let mut by_move = Vec::new();
        for check in &model.fault_checks {
            let condition = builder.encoding.truth(check.condition)?;
            match &check.scope {
                Scope::Initial => at_start.push(builder.encoding.circuit.all([is_initial, condition])),
                Scope::Reachable => in_state.push(condition),
                Scope::Moves(steps) => by_move.push(builder.taking(steps, condition)?),
            }
        }
        let is_hit_in_state = builder.encoding.circuit.any(in_state);
        by_move.push(is_hit_in_state);
        let faults = Target { is_hit: builder.encoding.circuit.any(by_move), is_hit_in_state };
        let targets = claims.iter().map(|claim| builder.target(&claim.goal, faults)).collect::<Result<_, _>>()?;
        let conditions =
            conditions.iter().map(|&id| Ok((id, builder.encoding.truth(id)?))).collect::<Result<_, Stop>>()?;
        let signals = Signals::new(&mut builder.encoding, scalarsets)?;
        let Encoding { mut circuit, now, .. } = builder.encoding;
        let sizes = model.variables.iter().map(|variable| variable.domain.size());
        Ok(System {
            model,
            in_domain: now.iter().zip(sizes).flat_map(|(bits, size)| at_most(bits, size - 1)).collect(),
            starts_badly: circuit.any(at_start),
            circuit,
            variables: now,
            signals,
            is_initial,
            taken: builder.taken,
            faults,
            targets,
            conditions,
            is_exact: builder.is_exact,
        })
    }

    /// Returns whether the circuit has any fault.
    pub fn may_fault(&self) -> bool {
        self.faults.is_hit != Lit::FALSE
    }

    /// Returns a solver in which every variable is within its domain.
    pub fn solver(&self) -> CircuitSolver {
        let mut queries = CircuitSolver::new(&self.circuit);
        self.in_domain.iter().for_each(|clause| _ = queries.solver.add_clause(clause.iter().copied()));
        queries
    }

    /// Returns the bits of the state.
    pub fn state_bits(&self) -> impl Iterator<Item = Lit> + use<> {
        (1..=self.signals.bits).map(|node| Lit::new(node, true))
    }

    pub fn is_state_bit(&self, lit: Lit) -> bool {
        (1..=self.signals.bits).contains(&lit.node())
    }

    /// Returns where a literal of a bit or of a signal is true after the step.
    pub fn next(&self, lit: Lit) -> Lit {
        self.signals.next(lit)
    }

    /// Simulates a run, and returns it as a trace of the model.
    pub fn trace(&self, run: &Run, target: Target) -> Trace {
        let mut state = run.start.clone();
        let mut trace = Trace::at(self.decode(&self.circuit.simulate(state.iter().copied()), |bit| bit));
        for inputs in &run.inputs {
            let values = self.circuit.simulate(state.iter().chain(inputs).copied());
            if values.holds(target.is_hit_in_state) {
                break;
            }
            if let Some(step) = self.taken.iter().position(|&taken| values.holds(taken)) {
                trace.push(step, self.decode(&values, |bit| self.next(bit)));
            }
            if values.holds(target.is_hit) {
                break;
            }
            state = self.state_bits().filter(|&bit| values.holds(self.next(bit))).collect();
        }
        trace
    }

    /// Reads a state from the nodes that `source` gives for its bits.
    fn decode(&self, values: &Values, source: impl Fn(Lit) -> Lit) -> State {
        let offset =
            |bits: &Vec<Lit>| bits.iter().rev().fold(0, |sum, &bit| 2 * sum + u64::from(values.holds(source(bit))));
        let lows = self.model.variables.iter().map(|variable| variable.domain.low);
        lows.zip(&self.variables).map(|(low, bits)| low.wrapping_add_unsigned(offset(bits))).collect()
    }
}

impl Builder<'_> {
    /// Returns where each step has its turn. The inputs name a step by a binary number, and an idle step gives way to
    /// the urgent ones.
    fn selectors(&mut self, model: &Model) -> Result<Vec<Lit>, Stop> {
        let mut selected = vec![Lit::TRUE];
        while selected.len() < model.steps.len() {
            let circuit = &mut self.encoding.circuit;
            let bit = circuit.free();
            selected = selected.into_iter().flat_map(|it| [circuit.all([it, !bit]), circuit.all([it, bit])]).collect();
            self.encoding.charge(selected.len())?;
        }
        selected.truncate(model.steps.len());
        let idle = model.steps_where(|_, step| step.kind == StepKind::Idle);
        if !idle.is_clear() {
            let mut urgent = Vec::new();
            for step in model.steps_where(|_, step| step.kind == StepKind::Urgent).ones() {
                urgent.push(self.for_some_choice(step, self.commands[step].moves)?);
            }
            let may_idle = !self.encoding.circuit.any(urgent);
            idle.ones().for_each(|step| selected[step] = self.encoding.circuit.all([selected[step], may_idle]));
        }
        Ok(selected)
    }

    /// Builds the next state: a bit is set or cleared by the step that is taken, and otherwise keeps its value.
    fn connect(&mut self, selected: &[Lit]) -> Result<(), Stop> {
        let encoding = &mut self.encoding;
        let mut writers = HashMap::<Lit, Vec<Lit>>::new();
        for (command, &selected) in self.commands.iter().zip(selected) {
            let taken = encoding.circuit.all([selected, command.moves]);
            self.taken.push(taken);
            for (var, bits) in &command.updates {
                for (&old, &new) in encoding.now[*var].iter().zip(bits).filter(|(old, new)| old != new) {
                    writers.entry(old).or_default().push(encoding.circuit.all([taken, new]));
                    writers.entry(!old).or_default().push(encoding.circuit.all([taken, !new]));
                }
                encoding.charge(2 * bits.len())?;
            }
        }
        let mut next = |&bit: &Lit| {
            let [set, cleared] = [bit, !bit].map(|lit| encoding.circuit.any(writers.remove(&lit).unwrap_or_default()));
            let kept = encoding.circuit.all([bit, !cleared]);
            encoding.circuit.any([set, kept])
        };
        encoding.next = encoding.now.iter().map(|bits| bits.iter().map(&mut next).collect()).collect();
        Ok(())
    }

    /// Quantifies a step's inputs existentially, as far as that is affordable.
    fn for_some_choice(&mut self, step: usize, condition: Lit) -> Result<Lit, Stop> {
        let (somewhere, is_exact) = self.encoding.for_some_values(&self.commands[step].inputs, condition)?;
        self.is_exact &= is_exact;
        Ok(somewhere)
    }

    /// Returns where one of the steps is taken and the condition is true.
    fn taking(&mut self, steps: &StepSet, condition: Lit) -> Result<Lit, Stop> {
        self.encoding.charge(steps.count_ones(..) / 2)?;
        let is_taken = self.encoding.circuit.any(steps.ones().map(|step| self.taken[step]));
        Ok(self.encoding.circuit.all([is_taken, condition]))
    }

    fn target(&mut self, goal: &Goal, faults: Target) -> Result<Option<Target>, Stop> {
        let is_hit = match goal {
            Goal::NoFault => return Ok(Some(faults)),
            Goal::Invariant(condition) => !self.encoding.truth(*condition)?,
            Goal::Reachable(condition) => self.encoding.truth(*condition)?,
            Goal::NoDeadlock { resting } => match self.encoding.truth(*resting)? {
                Lit::TRUE => Lit::FALSE,
                resting => {
                    let can_change = self.can_change()?;
                    self.encoding.circuit.all([!resting, !can_change])
                }
            },
            Goal::StepInvariant { steps, condition } => {
                let is_broken = !self.encoding.truth(*condition)?;
                return Ok(Some(Target { is_hit: self.taking(steps, is_broken)?, is_hit_in_state: Lit::FALSE }));
            }
            _ => return Ok(None),
        };
        Ok(Some(Target { is_hit, is_hit_in_state: is_hit }))
    }

    /// Returns states in which some step changes the state. Idle steps are left out, since whether they are enabled
    /// may be overestimated.
    fn can_change(&mut self) -> Result<Lit, Stop> {
        let mut cases = Vec::new();
        for (id, step) in self.encoding.model.steps.iter().enumerate() {
            let changes = differs(&mut self.encoding, &self.commands[id]);
            let changes = self.encoding.circuit.all([self.commands[id].moves, changes]);
            if step.kind == StepKind::Idle {
                self.is_exact &= changes == Lit::FALSE;
            } else {
                cases.push(self.for_some_choice(id, changes)?);
            }
        }
        Ok(self.encoding.circuit.any(cases))
    }
}

/// Returns where the command's updates differ from the state.
fn differs(encoding: &mut Encoding, command: &EncodedCommand) -> Lit {
    let pairs = command.updates.iter().flat_map(|(var, bits)| encoding.now[*var].iter().zip(bits));
    let differences = Vec::from_iter(pairs.map(|(&old, &new)| encoding.circuit.xor(old, new)));
    encoding.circuit.any(differences)
}

/// Returns clauses that keep a binary number at most `most`: where that has a 0, the number cannot have a 1 and also
/// all of its higher 1s.
fn at_most(bits: &[Lit], most: u64) -> impl Iterator<Item = Vec<Lit>> {
    let is_one = move |place: &usize| most >> place & 1 == 1;
    let clause =
        move |place: usize| (place + 1..bits.len()).filter(is_one).chain([place]).map(|at| !bits[at]).collect();
    (0..bits.len()).filter(move |place| !is_one(place)).map(clause)
}
