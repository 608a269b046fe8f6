//! Successor generation: runs a model's guarded commands on a batch of packed states at once.

use std::sync::Mutex;

use super::lanes::{Lanes, Mask, lanes_of};
use super::packing::{Field, Packing};
use crate::budget::{Budget, Stop};
use crate::engine::symmetry::{Representatives, Scratch};
use crate::model::{Clause, Command, ExprId, Model, StepId, StepKind};

/// The number of branches that are tried between two polls of the budget.
const BRANCHES_PER_POLL: u64 = 4096;
/// Writing this many computed values to successors is one unit of work.
const UPDATES_PER_UNIT: usize = 8;

/// A command's updates, with the constant ones folded into masks.
struct Effect {
    /// For each word that changes: the bits to keep, and the bits to set.
    words: Vec<(usize, u64, u64)>,
    /// The updates whose values have to be evaluated.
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

/// A model that is prepared for running on packed states.
pub struct Compiled<'a> {
    pub model: &'a Model,
    pub packing: Packing,
    pub budget: &'a Budget,
    /// If this is set, only the representatives of states are stored.
    pub symmetry: Option<Representatives>,
    /// The effect of each step, followed by that of the initial command.
    effects: Vec<Effect>,
    /// The order in which steps are tried. Idle steps come last, since they are enabled only where no urgent step is.
    order: Vec<StepId>,
}

impl<'a> Compiled<'a> {
    pub fn new(model: &'a Model, budget: &'a Budget) -> Self {
        let packing = Packing::new(model);
        let commands = model.steps.iter().map(|step| &step.command).chain([&model.initial]);
        let effects = commands.map(|command| Effect::new(command, model, &packing)).collect();
        let mut order: Vec<StepId> = (0..model.steps.len()).collect();
        order.sort_by_key(|&step| model.steps[step].kind == StepKind::Idle);
        Compiled { model, packing, budget, symmetry: None, effects, order }
    }

    /// Replaces each of these packed states by the one that is stored for it.
    pub fn represent(&self, states: &mut [u64]) {
        let Some(symmetry) = &self.symmetry else { return };
        let mut scratch = Scratch::default();
        let mut state = Vec::new();
        for words in states.chunks_exact_mut(self.packing.width) {
            self.packing.unpack_into(words, &mut state);
            symmetry.represent(&mut state, &mut scratch);
            self.packing.pack_into(&state, words);
        }
    }

    /// Returns the work of that for one state.
    pub fn representing_work(&self) -> u64 {
        self.symmetry.as_ref().map_or(0, Representatives::cost)
    }
}

/// The result of one branch of a step, in the lanes where its guards hold.
pub enum Outcome<'m> {
    /// These lanes move. The slice has a packed successor for each of them, in order.
    Moves(Mask, &'m [u64]),
    /// In these lanes the forbidden condition is true.
    Faults(Mask, ExprId),
}

/// A callback for each branch. It gets the evaluator with that branch's inputs set, and for a move its updates too.
pub trait Visitor<'a>: FnMut(&mut Lanes<'a>, StepId, Outcome) -> Result<(), Stop> {}
impl<'a, F: FnMut(&mut Lanes<'a>, StepId, Outcome) -> Result<(), Stop>> Visitor<'a> for F {}

/// One thread's working memory for generating successors.
pub struct Expander<'a> {
    compiled: &'a Compiled<'a>,
    pub lanes: Lanes<'a>,
    /// The packed successors of the current branch.
    next: Vec<u64>,
    /// The number of values that the last expansion tried for its choices.
    pub branches: u64,
    /// An expansion that tries more values than this is paused.
    allowed_branches: u64,
    /// Whether expansions poll the budget.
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

    /// Runs `work` without polling the budget.
    pub fn without_limits<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.is_limited = false;
        let done = work(self);
        self.is_limited = true;
        done
    }

    /// Runs `work`, and pauses any expansion in it that tries more than `branches` values.
    pub fn allowing<T>(&mut self, branches: u64, work: impl FnOnce(&mut Self) -> T) -> T {
        self.allowed_branches = branches;
        let done = work(self);
        self.allowed_branches = u64::MAX;
        done
    }

    /// Visits each branch of the initial command.
    pub fn start(&mut self, mut visit: impl Visitor<'a>) -> Result<(), Stop> {
        let model = self.compiled.model;
        self.branches = 0;
        self.lanes.load(&vec![0; self.compiled.packing.width]);
        self.run(&model.initial, model.steps.len(), (0, 0), 1, &mut visit).map(drop)
    }

    /// Visits every branch of every step for a batch of states. The order is fixed: by step, then by inputs, then by
    /// lane.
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

    /// Runs a command in the `live` lanes from clause `first` on, with `input` inputs already chosen. Returns the lanes
    /// that move.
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
                    let choosing = live & self.lanes.mask(choice.active);
                    let mut moved = 0;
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
                        // A lane in which the choice is inactive takes only the first value.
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

    /// Writes the successors of the `live` lanes to `self.next`.
    fn apply(&mut self, step: StepId, live: Mask) {
        let effect = &self.compiled.effects[step];
        let width = self.compiled.packing.width;
        let states = self.lanes.states();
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
        self.lanes.work += (effect.computed.len() * live.count_ones() as usize / UPDATES_PER_UNIT) as u64;
        for &(field, value) in &effect.computed {
            let values = self.lanes.values(value);
            let words = self.next.iter_mut().skip(field.word).step_by(width);
            words.zip(lanes_of(live)).for_each(|(next, lane)| *next |= field.encode(values[lane]));
        }
    }
}

/// A pool of expanders for the threads to borrow. They are reused because each takes memory in proportion to the model.
pub struct Pool<'a> {
    pub compiled: &'a Compiled<'a>,
    idle: Mutex<Vec<Expander<'a>>>,
}

impl<'a> Pool<'a> {
    pub fn new(compiled: &'a Compiled<'a>) -> Self {
        Pool { compiled, idle: Mutex::default() }
    }

    /// Runs `work` with an idle expander, or a new one if none is idle.
    pub fn with<T>(&self, work: impl FnOnce(&mut Expander<'a>) -> T) -> T {
        let borrowed = self.idle.lock().expect("no holder panics").pop();
        let mut expander = borrowed.unwrap_or_else(|| Expander::new(self.compiled));
        let done = work(&mut expander);
        self.idle.lock().expect("no holder panics").push(expander);
        done
    }
}
