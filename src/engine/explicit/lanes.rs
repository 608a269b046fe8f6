//! Evaluates expressions on a batch of up to 64 states at once, each in its own *lane*.
//!
//! Conditions are bit-sliced, as one word with a bit for each lane, and a number is a column of values. Evaluation is
//! lazy and memoised, so a subexpression is computed once for all the steps that share it.

use super::packing::Packing;
use crate::model::{Domain, ExprId, Exprs, Node, VarId, floor_div, floor_mod};
use crate::stack;

/// The most states in a batch.
pub const LANES: usize = 64;
/// One operand of an arithmetic operator costs a unit of work for this many lanes.
const LANES_PER_UNIT: usize = 32;
/// A set of lanes, with a bit for each.
pub type Mask = u64;
/// A value for each lane.
type Column = [i64; LANES];

/// Iterates over the lanes of a mask, lowest first.
pub fn lanes_of(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (lane < LANES).then_some(lane)
    })
}

/// The first of the clocks that invalidate memoised values. From the slowest to the fastest, there is one for
/// constants, the batch, each input in turn, and the next states. A node follows the fastest clock among its leaves.
const CONSTANT: u32 = 0;
const STATE: u32 = 1;
const FIRST_INPUT: u32 = 2;

/// The memoised value of one expression node, as a mask or a column or both, each with its timestamp.
#[derive(Clone, Copy, Default)]
struct Memo {
    clock: u32,
    /// The index of the node's column, or zero until it needs one.
    column: u32,
    mask: Mask,
    mask_time: u64,
    column_time: u64,
}

/// An evaluator for one batch of states.
pub struct Lanes<'a> {
    exprs: &'a Exprs,
    packing: &'a Packing,
    memos: Vec<Memo>,
    columns: Vec<Column>,
    /// The time at which each clock last ticked. A memoised value is valid while its timestamp equals its clock's time.
    clocks: Vec<u64>,
    time: u64,
    states: Vec<u64>,
    len: usize,
    /// The bit planes of each word of a state, with their timestamp. Plane `i` holds bit `i` of that word in every
    /// lane.
    planes: Vec<([Mask; 64], u64)>,
    inputs: Vec<i64>,
    updates: &'a [(VarId, ExprId)],
    /// The work of all evaluations so far, in the units of the breadth-first search.
    pub work: u64,
}

impl<'a> Lanes<'a> {
    /// Creates an evaluator, and works out which clock each expression follows.
    pub fn new(exprs: &'a Exprs, packing: &'a Packing) -> Self {
        let input_of = |id| if let Node::Input(input, _) = exprs.node(id) { input + 1 } else { 0 };
        let inputs = exprs.ids().map(input_of).max().unwrap_or(0);
        let next = FIRST_INPUT + inputs as u32;
        let mut memos: Vec<Memo> = Vec::with_capacity(exprs.ids().len());
        for id in exprs.ids() {
            let clock = match exprs.node(id) {
                Node::Const(_) => CONSTANT,
                Node::Input(input, _) => FIRST_INPUT + *input as u32,
                Node::Next(..) => next,
                node => node.operands().map(|operand| memos[operand.index()].clock).fold(STATE, u32::max),
            };
            memos.push(Memo { clock, ..Memo::default() });
        }
        Lanes {
            exprs,
            packing,
            memos,
            columns: vec![[0; LANES]],
            clocks: vec![1; next as usize + 1],
            time: 1,
            states: Vec::new(),
            len: 0,
            planes: vec![([0; 64], 0); packing.width],
            inputs: vec![0; inputs],
            updates: &[],
            work: 0,
        }
    }

    /// Invalidates the memoised values that follow this clock.
    fn tick(&mut self, clock: usize) {
        self.time += 1;
        self.clocks[clock] = self.time;
    }

    /// Makes these packed states the current batch.
    pub fn load(&mut self, states: &[u64]) {
        self.states.clear();
        self.states.extend_from_slice(states);
        self.len = states.len() / self.packing.width;
        self.tick(STATE as usize);
    }

    /// Sets an input in all lanes. Later inputs and the updates have to be set again afterwards.
    pub fn set_input(&mut self, input: usize, value: i64) {
        // An input that no expression reads has no clock.
        if let Some(chosen) = self.inputs.get_mut(input) {
            *chosen = value;
            self.tick(FIRST_INPUT as usize + input);
        }
    }

    /// Sets the updates that define the next states, for expressions that read those.
    pub fn set_updates(&mut self, updates: &'a [(VarId, ExprId)]) {
        self.updates = updates;
        self.tick(self.clocks.len() - 1);
    }

    /// Returns the values that the inputs were last set to.
    pub fn inputs(&self) -> &[i64] {
        &self.inputs
    }

    /// Returns the packed states of the current batch.
    pub fn states(&self) -> &[u64] {
        &self.states
    }

    /// Returns the lanes that hold a state.
    pub fn all(&self) -> Mask {
        Mask::MAX >> (LANES - self.len)
    }

    /// Returns the lanes in which a condition is true.
    #[inline]
    pub fn mask(&mut self, id: ExprId) -> Mask {
        let memo = &self.memos[id.index()];
        let now = self.clocks[memo.clock as usize];
        if memo.mask_time != now {
            self.work += u64::from(memo.clock != CONSTANT);
            let mask = stack::grow(|| self.compute_mask(id));
            let memo = &mut self.memos[id.index()];
            (memo.mask, memo.mask_time) = (mask, now);
        }
        self.memos[id.index()].mask & self.all()
    }

    /// Returns an expression's value in each lane.
    pub fn values(&mut self, id: ExprId) -> &[i64] {
        let column = self.column(id);
        &self.columns[column][..self.len]
    }

    fn compute_mask(&mut self, id: ExprId) -> Mask {
        match *self.exprs.node(id) {
            Node::Const(0) => 0,
            Node::Const(_) | Node::Fault(_) => Mask::MAX,
            Node::Var(var, _) => self.var_is(var, 1),
            Node::Not(a) => !self.mask(a),
            Node::And(ref list) => {
                list.iter().fold(self.all(), |all, &a| if all == 0 { 0 } else { all & self.mask(a) })
            }
            Node::Or(ref list) => {
                list.iter().fold(0, |some, &a| if some == self.all() { some } else { some | self.mask(a) })
            }
            Node::Eq(a, b) => match (self.exprs.node(a), self.exprs.node(b)) {
                (Node::Var(var, _), Node::Const(value)) => self.var_is(*var, *value),
                _ => self.compare(a, b, |a, b| a == b),
            },
            Node::Le(a, b) => match (self.exprs.node(a), self.exprs.node(b)) {
                (&Node::Var(var, domain), &Node::Const(most)) if (domain.low..=domain.high).contains(&most) => {
                    self.var_compared(var, most)[0]
                }
                (&Node::Const(least), &Node::Var(var, domain)) if (domain.low..=domain.high).contains(&least) => {
                    self.var_compared(var, least)[1]
                }
                _ => self.compare(a, b, |a, b| a <= b),
            },
            Node::If(condition, then, otherwise) => {
                let condition = self.mask(condition);
                (condition & self.mask(then)) | (!condition & self.mask(otherwise))
            }
            _ => self.compare(id, ExprId::FALSE, |a, zero| a != zero),
        }
    }

    /// Returns the lanes in which the variable equals `value`, which has to be in its domain.
    fn var_is(&mut self, var: VarId, value: i64) -> Mask {
        let field = self.packing.fields[var];
        if self.len == 1 {
            return Mask::from(field.decode(self.states[field.word]) == value);
        }
        // Intersect the field's planes, each complemented where the value has a zero bit.
        let pattern = field.encode(value);
        let planes = self.planes_of(field.word);
        (field.shift..field.shift + field.bits)
            .fold(Mask::MAX, |mask, bit| mask & (planes[bit as usize] ^ (pattern >> bit & 1).wrapping_sub(1)))
    }

    /// Returns the lanes in which the variable is at most `value`, and those in which it is at least that. The value
    /// has to be in its domain.
    fn var_compared(&mut self, var: VarId, value: i64) -> [Mask; 2] {
        let field = self.packing.fields[var];
        if self.len == 1 {
            let current = field.decode(self.states[field.word]);
            return [current <= value, current >= value].map(Mask::from);
        }
        // Going up from the lowest bit, the last one that differs decides.
        let pattern = field.encode(value);
        let planes = self.planes_of(field.word);
        (field.shift..field.shift + field.bits).fold([Mask::MAX; 2], |[at_most, at_least], bit| {
            let ones = planes[bit as usize];
            if pattern >> bit & 1 == 1 {
                [at_most | !ones, at_least & ones]
            } else {
                [at_most & !ones, at_least | ones]
            }
        })
    }

    /// Brings the bit planes of one word of the states up to date, and returns them.
    fn planes_of(&mut self, word: usize) -> &[Mask; 64] {
        let (planes, time) = &mut self.planes[word];
        if std::mem::replace(time, self.clocks[STATE as usize]) != self.clocks[STATE as usize] {
            for (plane, state) in planes.iter_mut().zip(self.states.chunks_exact(self.packing.width)) {
                *plane = state[word];
            }
            transpose(planes);
        }
        planes
    }

    fn compare(&mut self, a: ExprId, b: ExprId, test: impl Fn(i64, i64) -> bool) -> Mask {
        let a = self.column(a);
        let b = self.column(b);
        self.work += 2 * self.len.div_ceil(LANES_PER_UNIT) as u64;
        let pairs = self.columns[a][..self.len].iter().zip(&self.columns[b]);
        pairs.rev().fold(0, |mask, (&a, &b)| mask << 1 | Mask::from(test(a, b)))
    }

    /// Brings an expression's column up to date, and returns its index.
    fn column(&mut self, id: ExprId) -> usize {
        let memo = &mut self.memos[id.index()];
        if memo.column == 0 {
            memo.column = self.columns.len() as u32;
            self.columns.push([0; LANES]);
        }
        let column = memo.column as usize;
        let now = self.clocks[memo.clock as usize];
        if std::mem::replace(&mut memo.column_time, now) != now {
            if memo.clock != CONSTANT {
                self.work +=
                    (1 + self.exprs.node(id).operands().count() as u64) * self.len.div_ceil(LANES_PER_UNIT) as u64;
            }
            stack::grow(|| self.compute_column(id, column));
        }
        column
    }

    fn compute_column(&mut self, id: ExprId, out: usize) {
        let len = self.len;
        match *self.exprs.node(id) {
            Node::Const(value) => self.columns[out] = [value; LANES],
            Node::Input(input, _) => self.columns[out][..len].fill(self.inputs[input]),
            Node::Var(var, _) => self.decode(var, out),
            Node::Next(var, _) => match self.updates.iter().find(|(updated, _)| *updated == var) {
                Some(&(_, value)) => self.fold_in(out, value, |_, value| value),
                None => self.decode(var, out),
            },
            Node::Sum(ref list) => {
                self.columns[out][..len].fill(0);
                for &term in list {
                    if self.exprs.bounds(term) == Domain::BOOL {
                        lanes_of(self.mask(term))
                            .for_each(|lane| self.columns[out][lane] = self.columns[out][lane].wrapping_add(1));
                    } else {
                        self.fold_in(out, term, i64::wrapping_add);
                    }
                }
            }
            Node::Min(ref list) => self.reduce(out, list, i64::min),
            Node::Max(ref list) => self.reduce(out, list, i64::max),
            Node::Mul(a, b) => self.reduce(out, &[a, b], |a, b| a * b),
            Node::Div(a, b) => self.reduce(out, &[a, b], floor_div),
            Node::Mod(a, b) => self.reduce(out, &[a, b], floor_mod),
            Node::If(condition, then, otherwise) => {
                let condition = self.mask(condition);
                self.fold_in(out, if condition == self.all() { then } else { otherwise }, |_, value| value);
                if condition != 0 && condition != self.all() {
                    let then = self.column(then);
                    lanes_of(condition).for_each(|lane| self.columns[out][lane] = self.columns[then][lane]);
                }
            }
            Node::Select { index, low, ref options } => {
                let index = self.column(index);
                for lane in 0..len {
                    let option = self.column(options[(self.columns[index][lane] - low) as usize]);
                    self.columns[out][lane] = self.columns[option][lane];
                }
            }
            Node::Fault(_) | Node::Not(_) | Node::And(_) | Node::Or(_) | Node::Eq(..) | Node::Le(..) => {
                let mask = self.mask(id);
                self.columns[out][..len]
                    .iter_mut()
                    .enumerate()
                    .for_each(|(lane, value)| *value = (mask >> lane & 1) as i64);
            }
        }
    }

    /// Unpacks a variable into the column `out`.
    fn decode(&mut self, var: VarId, out: usize) {
        let field = self.packing.fields[var];
        for (value, state) in self.columns[out].iter_mut().zip(self.states.chunks_exact(self.packing.width)) {
            *value = field.decode(state[field.word]);
        }
    }

    /// Folds the operands with `operation` into the column `out`.
    fn reduce(&mut self, out: usize, operands: &[ExprId], operation: impl Fn(i64, i64) -> i64 + Copy) {
        self.fold_in(out, operands[0], |_, first| first);
        operands[1..].iter().for_each(|&operand| self.fold_in(out, operand, operation));
    }

    /// Combines the column `out` with an operand's, lane by lane and in place.
    fn fold_in(&mut self, out: usize, operand: ExprId, operation: impl Fn(i64, i64) -> i64) {
        let operand = self.column(operand);
        let [out, operand] = self.columns.get_disjoint_mut([out, operand]).expect("a node is not its own operand");
        out[..self.len].iter_mut().zip(operand).for_each(|(value, operand)| *value = operation(*value, *operand));
    }
}

/// Transposes a 64 by 64 bit matrix by swapping ever smaller blocks: bit `j` of word `i` becomes bit `i` of word `j`.
fn transpose(words: &mut [u64; 64]) {
    let mut low_halves = u64::MAX >> 32;
    for size in [32, 16, 8, 4, 2, 1] {
        for block in words.chunks_exact_mut(2 * size) {
            let (upper, lower) = block.split_at_mut(size);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let swapped = (*upper >> size ^ *lower) & low_halves;
                *upper ^= swapped << size;
                *lower ^= swapped;
            }
        }
        low_halves ^= low_halves << (size / 2);
    }
}
