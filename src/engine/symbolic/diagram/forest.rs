//! The nodes of all sets, each stored once, and the collection of those that nobody holds.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use hashbrown::HashTable;

use super::cache::{Cache, hash};
use super::events::EventLists;
use super::relations::Relations;
use super::{Digit, MOST_VALUES};
use crate::budget::Stop;
use crate::engine::symbolic::meter::Meter;

/// Where a node's words start: its level, and then a child for each value.
pub(super) type NodeId = u32;
pub(super) const FALSE: NodeId = 0;
pub(super) const TRUE: NodeId = 1;
/// The level of the two terminals.
pub(super) const BOTTOM: u32 = u32::MAX;
/// The digit of whatever tests nothing.
pub(super) const NO_DIGIT: Digit = BOTTOM as Digit / 2;

/// The first collection comes no later than at this share of the memory limit.
const FIRST_COLLECTION_SHARE: usize = 8;

/// Keeps its nodes alive. Equal sets are equal values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Set(Rc<NodeId>);

impl Set {
    pub(super) fn id(&self) -> NodeId {
        *self.0
    }

    pub fn is_empty(&self) -> bool {
        self.id() == FALSE
    }
}

/// An operation was stopped, and the forest knows why. It has no size, so that results come back in registers.
pub(super) struct Halt;
pub(super) type Built = Result<NodeId, Halt>;

pub struct Forest<'a> {
    pub meter: &'a Meter<'a>,
    arities: Vec<u8>,
    words: Vec<u32>,
    unique: HashTable<NodeId>,
    /// Collected nodes, by their number of children.
    free: Vec<Vec<NodeId>>,
    used_words: usize,
    next_collection: usize,
    /// The children of the nodes being built. A collection spares them.
    pub(super) stack: Vec<NodeId>,
    held: Vec<Rc<NodeId>>,
    terminals: [Set; 2],
    pub(super) set_results: Cache<3>,
    pub(super) move_results: Cache<4>,
    pub(super) relations: Relations,
    pub(super) lists: EventLists,
    until_poll: u32,
    stop: Stop,
}

fn words_of<'w>(words: &'w [u32], arities: &[u8], node: NodeId) -> &'w [u32] {
    let start = node as usize;
    &words[start..=start + usize::from(arities[words[start] as usize / 2])]
}

impl<'a> Forest<'a> {
    /// Each digit has from 2 to [`MOST_VALUES`] values.
    pub fn new(arities: Vec<u8>, meter: &'a Meter<'a>) -> Self {
        let mut forest = Forest {
            meter,
            arities,
            words: vec![BOTTOM; 2],
            unique: HashTable::new(),
            free: vec![Vec::new(); MOST_VALUES + 1],
            used_words: 0,
            next_collection: 0,
            stack: Vec::new(),
            held: Vec::new(),
            terminals: [FALSE, TRUE].map(|terminal| Set(Rc::new(terminal))),
            set_results: Cache::default(),
            move_results: Cache::default(),
            relations: Relations::default(),
            lists: EventLists::default(),
            until_poll: meter.tuning.poll,
            stop: Stop::Interrupted,
        };
        forest.plan_collection();
        forest
    }

    pub fn constant(&self, truth: bool) -> Set {
        self.terminals[usize::from(truth)].clone()
    }

    pub fn digits(&self) -> usize {
        self.arities.len()
    }

    #[inline(always)]
    pub fn arity(&self, digit: Digit) -> usize {
        self.arities[digit].into()
    }

    #[inline(always)]
    pub(super) fn level(&self, node: NodeId) -> u32 {
        self.words[node as usize]
    }

    #[inline(always)]
    pub(super) fn digit(&self, node: NodeId) -> Digit {
        self.level(node) as Digit / 2
    }

    /// The topmost digit that the set tests.
    pub fn top(&self, set: &Set) -> Digit {
        self.digit(set.id())
    }

    /// What is left of a node, which is not above this level, where the level has this value.
    #[inline(always)]
    pub(super) fn child(&self, node: NodeId, level: u32, value: usize) -> NodeId {
        if self.level(node) == level { self.words[node as usize + 1 + value] } else { node }
    }

    /// As [`Self::child`], in a set of states.
    #[inline(always)]
    pub(super) fn branch(&self, node: NodeId, digit: Digit, value: usize) -> NodeId {
        self.child(node, 2 * digit as u32, value)
    }

    /// Of a node that is no terminal.
    pub(super) fn children(&self, node: NodeId) -> &[NodeId] {
        &words_of(&self.words, &self.arities, node)[1..]
    }

    /// The node whose children are on the stack from `base` on. It takes them off.
    #[inline]
    pub(super) fn make(&mut self, level: u32, base: usize) -> NodeId {
        let children = &self.stack[base..];
        let node =
            if children.iter().all(|&child| child == children[0]) { children[0] } else { self.intern(level, base) };
        self.stack.truncate(base);
        node
    }

    fn intern(&mut self, level: u32, base: usize) -> NodeId {
        let Forest { words, arities, unique, stack, .. } = self;
        let children = &stack[base..];
        let key = node_hash(level, children);
        let is_it = |&node: &NodeId| {
            words[node as usize] == level && words[node as usize + 1..].iter().zip(children).all(|(a, b)| a == b)
        };
        if let Some(&node) = unique.find(key, is_it) {
            return node;
        }
        let node = self.free[children.len()].pop().unwrap_or_else(|| {
            words.resize(words.len() + 1 + children.len(), 0);
            (words.len() - 1 - children.len()) as NodeId
        });
        words[node as usize] = level;
        words[node as usize + 1..][..children.len()].copy_from_slice(children);
        self.used_words += 1 + children.len();
        unique.insert_unique(key, node, |&node| stored_hash(words, arities, node));
        node
    }

    pub(super) fn hold(&mut self, node: NodeId) -> Set {
        if node <= TRUE {
            return self.constant(node == TRUE);
        }
        if self.held.len() == self.held.capacity() {
            self.held.retain(|handle| Rc::strong_count(handle) > 1);
            self.held.reserve(self.held.len());
        }
        let handle = Rc::new(node);
        self.held.push(handle.clone());
        Set(handle)
    }

    /// Runs an operation whose operands are held.
    pub(super) fn run<T>(&mut self, operation: impl FnOnce(&mut Self) -> Result<T, Halt>) -> Result<T, Stop> {
        self.collect_if_due();
        self.tick().and_then(|()| operation(self)).map_err(|Halt| {
            self.stack.clear();
            self.stop.clone()
        })
    }

    pub(super) fn build(&mut self, operation: impl FnOnce(&mut Self) -> Built) -> Result<Set, Stop> {
        self.run(operation).map(|node| self.hold(node))
    }

    /// Counts one operation.
    #[inline(always)]
    pub(super) fn tick(&mut self) -> Result<(), Halt> {
        self.until_poll -= 1;
        if self.until_poll == 0 { self.poll() } else { Ok(()) }
    }

    #[cold]
    fn poll(&mut self) -> Result<(), Halt> {
        self.until_poll = self.meter.tuning.poll;
        let budget = self.meter.budget;
        self.set_results.grow_if_full(budget);
        self.move_results.grow_if_full(budget);
        let mut polled = self.meter.spend(self.until_poll.into(), self.unique.len());
        // An operation that was counted before this poll can finish after it, once for each level.
        let nodes_until_poll = self.until_poll as usize + 4 * self.digits();
        if self.words.len() + nodes_until_poll * (MOST_VALUES + 1) > NodeId::MAX as usize {
            polled = Err(Stop::Beyond("the decision diagrams outgrew 16 GB"));
        } else if self.unique.capacity() - self.unique.len() < self.until_poll as usize {
            polled = polled.and_then(|()| budget.reserve(2 * self.unique.allocation_size()));
        }
        polled.map_err(|stop| {
            self.stop = stop;
            Halt
        })
    }

    /// Only where every node that is still needed is held, on the stack, or below one of those.
    #[inline(always)]
    pub(super) fn collect_if_due(&mut self) {
        if self.used_words > self.next_collection {
            self.collect();
        }
    }

    fn plan_collection(&mut self) {
        let first = self
            .meter
            .tuning
            .first_collection
            .min(self.meter.budget.memory() / FIRST_COLLECTION_SHARE / size_of::<u32>());
        self.next_collection = first.max(2 * self.used_words);
    }

    #[cfg(test)]
    pub(super) fn collect_at_next_chance(&mut self) {
        self.next_collection = self.used_words;
    }

    #[cold]
    fn collect(&mut self) {
        self.held.retain(|handle| Rc::strong_count(handle) > 1);
        let mut live = FixedBitSet::with_capacity(self.words.len());
        live.insert_range(..TRUE as usize + 1);
        let mut open: Vec<NodeId> = self.held.iter().map(|handle| **handle).chain(self.stack.clone()).collect();
        while let Some(node) = open.pop() {
            if !live.put(node as usize) {
                open.extend(self.children(node));
            }
        }
        // In the order of memory, which is much faster than that of the table.
        let Forest { words, arities, unique, free, .. } = self;
        unique.clear();
        free.iter_mut().for_each(Vec::clear);
        let mut node = TRUE + 1;
        self.used_words = 0;
        while (node as usize) < words.len() {
            let size = words_of(words, arities, node).len();
            if live[node as usize] {
                unique
                    .insert_unique(stored_hash(words, arities, node), node, |&node| stored_hash(words, arities, node));
                self.used_words += size;
            } else {
                free[size - 1].push(node);
            }
            node += size as NodeId;
        }
        free.iter_mut().for_each(|nodes| nodes.reverse());
        self.set_results.retain(|node| live[node as usize]);
        self.move_results.retain(|node| live[node as usize]);
        self.plan_collection();
    }

    /// Makes room for the next question after the memory limit was reached.
    pub fn shed(&mut self) {
        (self.set_results, self.move_results) = (Cache::default(), Cache::default());
        self.collect();
    }
}

#[inline(always)]
fn node_hash(level: u32, children: &[NodeId]) -> u64 {
    let hash = (hash(children) ^ u64::from(level)).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    // The table reads both ends, and a product's low bits are poor.
    hash ^ hash >> 32
}

fn stored_hash(words: &[u32], arities: &[u8], node: NodeId) -> u64 {
    let node = words_of(words, arities, node);
    node_hash(node[0], &node[1..])
}
