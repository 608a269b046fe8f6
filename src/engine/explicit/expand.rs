//! The moves of a batch of states.

use std::sync::Mutex;

use super::lanes::{Lanes, Mask, lanes_of};
use super::packing::{Field, Packing};
use crate::budget::{Budget, Stop};
use crate::model::{Clause, Command, ExprId, Model, StepId, StepKind};

/// How many branches are tried between two polls of the budget.
const BRANCHES_PER_POLL: u64 = 4096;

/// A command's updates, with the constant ones folded into masks.
struct Effect {
    /// For each word that changes: the bits to keep, and the bits to set.
    words: Vec<(usize, u64, u64)>,
    computed: Vec<(Field, ExprId)>,
}

impl Effect {
    fn new(command: &Command, model: &Model, packing: &Packing) -> Self {
        let mut words = std::collections::BTreeMap::new();
        let mut computed = Vec::new();
        for &(var, value) in &command.updates {
            let field = packing.fields[var];
            let (keep, set) = words.entry(field.word).or_insert((u64::MAX, 0));
            *keep &= !field.mask();
            match model.exprs.as_constant(value) {
                Some(value) => *set |= field.encode(value),
                None => computed.push((field, value)),
            }
        }
        Effect { words: words.into_iter().map(|(word, (keep, set))| (word, keep, set)).collect(), computed }
    }
}

/// A model, ready to run on packed states.
pub struct Compiled<'a> {
    pub model: &'a Model,
    pub packing: Packing,
    pub budget: &'a Budget,
    /// One for each step, and then the initial command's.
    effects: Vec<Effect>,
    /// Idle steps come last, when it is known where they are enabled.
    order: Vec<StepId>,
}

impl<'a> Compiled<'a> {
    pub fn new(model: &'a Model, budget: &'a Budget) -> Self {
        let packing = Packing::new(model);
        let commands = model.steps.iter().map(|step| &step.command).chain([&model.initial]);
        let effects = commands.map(|command| Effect::new(command, model, &packing)).collect();
        let mut order: Vec<StepId> = (0..model.steps.len()).collect();
        order.sort_by_key(|&step| model.steps[step].kind == StepKind::Idle);
        Compiled { model, packing, budget, effects, order }
    }
}

/// One branch of a step, for the states in which it is not blocked.
pub enum Outcome<'m> {
    /// The next states are packed, one for each lane of the mask.
    Moves(Mask, &'m [u64]),
    Faults(Mask, ExprId),
}

/// Is shown each branch, with the lanes set to it.
pub trait Visitor<'a>: FnMut(&mut Lanes<'a>, StepId, Outcome) -> Result<(), Stop> {}
impl<'a, F: FnMut(&mut Lanes<'a>, StepId, Outcome) -> Result<(), Stop>> Visitor<'a> for F {}

pub struct Expander<'a> {
    compiled: &'a Compiled<'a>,
    pub lanes: Lanes<'a>,
    next: Vec<u64>,
    /// Of the last expansion, which is paused if it has more than are allowed.
    pub branches: u64,
    allowed_branches: u64,
    is_limited: bool,
}

impl<'a> Expander<'a> {
    pub fn new(compiled: &'a Compiled<'a>) -> Self {
        Expander {
            compiled,
            lanes: Lanes::new(&compiled.model.exprs, &compiled.packing),
            next: Vec::new(),
            branches: 0,
            allowed_branches: u64::MAX,
            is_limited: true,
        }
    }

    pub fn without_limits<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.is_limited = false;
        let done = work(self);
        self.is_limited = true;
        done
    }

    pub fn allowing<T>(&mut self, branches: u64, work: impl FnOnce(&mut Self) -> T) -> T {
        self.allowed_branches = branches;
        let done = work(self);
        self.allowed_branches = u64::MAX;
        done
    }

    pub fn start(&mut self, mut visit: impl Visitor<'a>) -> Result<(), Stop> {
        let model = self.compiled.model;
        self.branches = 0;
        self.lanes.load(&vec![0; self.compiled.packing.width]);
        self.run(&model.initial, model.steps.len(), (0, 0), 1, &mut visit).map(drop)
    }

    /// Always in the same order: by step, then by inputs, then by lane.
    pub fn expand(&mut self, states: &[u64], mut visit: impl Visitor<'a>) -> Result<(), Stop> {
        self.branches = 0;
        self.lanes.load(states);
        let mut urgent = 0;
        for &id in &self.compiled.order {
            let step = &self.compiled.model.steps[id];
            let live = self.lanes.all() & if step.kind == StepKind::Idle { !urgent } else { Mask::MAX };
            let enabled = self.run(&step.command, id, (0, 0), live, &mut visit)?;
            if step.kind == StepKind::Urgent {
                urgent |= enabled;
            }
        }
        Ok(())
    }

    /// Runs a command from a clause on, with so many inputs chosen. Gives the lanes that move.
    fn run(
        &mut self,
        command: &'a Command,
        step: StepId,
        (first, input): (usize, usize),
        mut live: Mask,
        visit: &mut impl Visitor<'a>,
    ) -> Result<Mask, Stop> {
        for (position, clause) in command.clauses.iter().enumerate().skip(first) {
            match clause {
                _ if live == 0 => break,
                Clause::Require(condition) => live &= self.lanes.mask(*condition),
                Clause::Forbid(condition) => {
                    let faulty = live & self.lanes.mask(*condition);
                    if faulty != 0 {
                        visit(&mut self.lanes, step, Outcome::Faults(faulty, *condition))?;
                        live &= !faulty;
                    }
                }
                Clause::Choose(choice) => {
                    let (choosing, mut moved) = (live & self.lanes.mask(choice.active), 0);
                    for value in choice.domain.values() {
                        self.branches += 1;
                        if self.branches > self.allowed_branches {
                            return Err(Stop::Paused);
                        }
                        if self.is_limited && self.branches.is_multiple_of(BRANCHES_PER_POLL) {
                            self.compiled.budget.poll()?;
                        }
                        self.lanes.set_input(input, value);
                        moved |=
                            crate::stack::grow(|| self.run(command, step, (position + 1, input + 1), live, visit))?;
                        live = choosing;
                        if live == 0 {
                            break;
                        }
                    }
                    return Ok(moved);
                }
            }
        }
        if live != 0 {
            self.apply(step, live);
            self.lanes.set_updates(&command.updates);
            visit(&mut self.lanes, step, Outcome::Moves(live, &self.next))?;
        }
        Ok(live)
    }

    fn apply(&mut self, step: StepId, live: Mask) {
        let (effect, width, states) = (&self.compiled.effects[step], self.compiled.packing.width, self.lanes.states());
        self.next.clear();
        if width == 1 {
            self.next.resize(live.count_ones() as usize, 0);
            self.next.iter_mut().zip(lanes_of(live)).for_each(|(next, lane)| *next = states[lane]);
        } else {
            lanes_of(live).for_each(|lane| self.next.extend_from_slice(&states[lane * width..][..width]));
        }
        for &(word, keep, set) in &effect.words {
            self.next.iter_mut().skip(word).step_by(width).for_each(|next| *next = *next & keep | set);
        }
        for &(field, value) in &effect.computed {
            let values = self.lanes.values(value);
            let words = self.next.iter_mut().skip(field.word).step_by(width);
            words.zip(lanes_of(live)).for_each(|(next, lane)| *next |= field.encode(values[lane]));
        }
    }
}

/// Expanders for the threads to borrow, since each has memory in proportion to the model.
pub struct Pool<'a> {
    pub compiled: &'a Compiled<'a>,
    idle: Mutex<Vec<Expander<'a>>>,
}

impl<'a> Pool<'a> {
    pub fn new(compiled: &'a Compiled<'a>) -> Self {
        Pool { compiled, idle: Mutex::default() }
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Expander<'a>) -> T) -> T {
        let borrowed = self.idle.lock().expect("no holder panics").pop();
        let mut expander = borrowed.unwrap_or_else(|| Expander::new(self.compiled));
        let done = work(&mut expander);
        self.idle.lock().expect("no holder panics").push(expander);
        done
    }
}
