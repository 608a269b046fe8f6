//! The diagram manager, which owns the nodes and the operation caches, collects garbage, and enforces the limits.

use std::rc::Rc;

use super::cache::Cache;
use super::events::EventLists;
use super::nodes::{BOTTOM, Nodes};
pub(super) use super::nodes::{FALSE, NodeId, TRUE};
use super::relations::Relations;
use super::{Digit, Moment};
use crate::budget::Stop;
use crate::engine::symbolic::meter::Meter;

/// The digit of a terminal, which is below every real digit.
pub(super) const NO_DIGIT: Digit = Digit::of_level(BOTTOM);

/// The first garbage collection is due at the latest when the nodes take one part in this many of the memory limit.
const FIRST_COLLECTION_SHARE: usize = 8;

/// Growth by less than this is not checked against the memory limit.
const SMALL_BYTES: usize = 1 << 20;

/// A handle to a diagram, which protects its nodes from garbage collection. Diagrams are canonical, so equal sets have
/// equal handles.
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

/// Signals that an operation was stopped. The reason is kept in the forest, so that this has no size and results are
/// returned in registers.
pub(super) struct Halt;
/// The root that an operation built, which is not yet protected from garbage collection.
pub(super) type Built = Result<NodeId, Halt>;

/// The manager of all the diagrams over one order of digits.
pub struct Forest<'a> {
    pub meter: &'a Meter<'a>,
    nodes: Nodes,
    /// The number of words in use above which garbage is collected.
    next_collection: usize,
    /// The children of the nodes under construction. They are roots for garbage collection.
    pub(super) stack: Vec<NodeId>,
    /// A reference to every [`Set`] that was handed out. One whose count has fallen to 1 is no longer a root.
    held: Vec<Rc<NodeId>>,
    terminals: [Set; 2],
    /// The cache of Boolean operations.
    pub(super) set_results: Cache<4>,
    /// The cache of images and saturation.
    pub(super) move_results: Cache<5>,
    pub(super) relations: Relations,
    pub(super) lists: EventLists,
    /// The number of quantifiers that have been made.
    pub(super) quantifiers: u32,
    /// Whether saturation beat breadth-first search in the last closure.
    pub(super) saturation_won: bool,
    /// The number of operations until the limits are checked again.
    until_poll: u32,
    /// The reason for the last [`Halt`].
    stop: Stop,
}

impl<'a> Forest<'a> {
    /// Creates a forest whose digits have these numbers of values, each from 2 to [`super::MAX_VALUES`].
    pub fn new(arities: Vec<u8>, meter: &'a Meter<'a>) -> Self {
        let mut forest = Forest {
            meter,
            nodes: Nodes::new(arities),
            next_collection: 0,
            stack: Vec::new(),
            held: Vec::new(),
            terminals: [FALSE, TRUE].map(|terminal| Set(Rc::new(terminal))),
            set_results: Cache::default(),
            move_results: Cache::default(),
            relations: Relations::default(),
            lists: EventLists::default(),
            quantifiers: 0,
            saturation_won: true,
            until_poll: meter.tuning.poll,
            stop: Stop::Interrupted,
        };
        forest.plan_collection();
        forest
    }

    /// Returns the set of all points, or the empty set.
    pub fn constant(&self, truth: bool) -> Set {
        self.terminals[usize::from(truth)].clone()
    }

    /// Returns the number of digits.
    pub fn digits(&self) -> usize {
        self.nodes.arities.len()
    }

    /// Returns the number of values that a digit has.
    #[inline(always)]
    pub fn arity(&self, digit: Digit) -> usize {
        self.nodes.arities[digit].into()
    }

    /// Returns a node's level, which is twice its digit, plus one if it tests the next value.
    #[inline(always)]
    pub(super) fn level(&self, node: NodeId) -> u32 {
        self.nodes.level(node)
    }

    /// Returns the digit that a node tests, or [`NO_DIGIT`] for a terminal.
    #[inline(always)]
    pub(super) fn digit(&self, node: NodeId) -> Digit {
        Digit::of_level(self.level(node))
    }

    /// Returns the topmost digit that the set tests.
    pub fn top(&self, set: &Set) -> Digit {
        self.digit(set.id())
    }

    /// Returns the cofactor of `node` for this value of `level`. The node must not be above that level.
    #[inline(always)]
    pub(super) fn child(&self, node: NodeId, level: u32, value: usize) -> NodeId {
        if self.level(node) == level { self.nodes.child(node, value) } else { node }
    }

    /// Returns the cofactor of `node` for this current value of `digit`.
    #[inline(always)]
    pub(super) fn branch(&self, node: NodeId, digit: Digit, value: usize) -> NodeId {
        self.child(node, digit.level(Moment::Now), value)
    }

    /// Returns the children of a node that is not a terminal.
    pub(super) fn children(&self, node: NodeId) -> &[NodeId] {
        self.nodes.children(node)
    }

    /// Pops the children from `base` on off the stack, and returns their canonical node. If all are equal, that is the
    /// child itself.
    #[inline]
    pub(super) fn make(&mut self, level: u32, base: usize) -> NodeId {
        let children = &self.stack[base..];
        let node = if children.iter().all(|&child| child == children[0]) {
            children[0]
        } else {
            self.nodes.intern(level, children)
        };
        self.stack.truncate(base);
        node
    }

    /// Protects a node from garbage collection for as long as the returned handle lives.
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

    /// Runs a top-level operation, and turns a [`Halt`] into its reason. Garbage may be collected first, so the
    /// operands have to be held.
    pub(super) fn run<T>(&mut self, operation: impl FnOnce(&mut Self) -> Result<T, Halt>) -> Result<T, Stop> {
        self.collect_if_due();
        self.tick().and_then(|()| operation(self)).map_err(|Halt| {
            self.stack.clear();
            self.stop.clone()
        })
    }

    /// Does the same as [`Self::run`], and holds the resulting node.
    pub(super) fn build(&mut self, operation: impl FnOnce(&mut Self) -> Built) -> Result<Set, Stop> {
        self.run(operation).map(|node| self.hold(node))
    }

    /// Counts one operation, and checks the limits at intervals.
    #[inline(always)]
    pub(super) fn tick(&mut self) -> Result<(), Halt> {
        self.until_poll -= 1;
        if self.until_poll == 0 { self.poll() } else { Ok(()) }
    }

    /// Grows the caches, checks that there is memory for the nodes up to the next poll, and reports the work.
    #[cold]
    fn poll(&mut self) -> Result<(), Halt> {
        self.until_poll = self.meter.tuning.poll;
        let budget = self.meter.budget;
        self.set_results.grow_if_full(budget);
        self.move_results.grow_if_full(budget);
        // An operation makes at most one node. Besides those up to the next poll, there may be one in progress at each
        // level.
        let new_nodes = self.until_poll as usize + 4 * self.digits();
        let room = match self.nodes.bytes_to_grow(new_nodes) {
            _ if !self.nodes.can_number(new_nodes) => Err(Stop::Beyond("the decision diagrams outgrew 16 GB")),
            ..SMALL_BYTES => Ok(()),
            bytes => budget.reserve_table(bytes),
        };
        room.and_then(|()| self.meter.spend(self.until_poll.into(), self.nodes.count)).map_err(|stop| {
            self.stop = stop;
            Halt
        })
    }

    /// Collects garbage if it is due. Every node that is still needed has to be held, on the stack, or below such a
    /// node.
    #[inline(always)]
    pub(super) fn collect_if_due(&mut self) {
        if self.nodes.used_words > self.next_collection {
            self.collect_if_time_allows();
        }
    }

    /// Collects garbage, unless the time limit would come first. A collection takes about as long as filling the
    /// nodes' memory twice.
    #[cold]
    fn collect_if_time_allows(&mut self) {
        if self.meter.budget.has_time_to_fill(2 * self.nodes.used_words * size_of::<u32>()) {
            self.collect();
        } else {
            self.plan_collection();
        }
    }

    /// Schedules the next collection, for no sooner than when the nodes in use have doubled.
    fn plan_collection(&mut self) {
        let first = self
            .meter
            .tuning
            .first_collection
            .min(self.meter.budget.memory() / FIRST_COLLECTION_SHARE / size_of::<u32>());
        self.next_collection = first.max(2 * self.nodes.used_words);
    }

    #[cfg(test)]
    pub(super) fn collect_at_next_chance(&mut self) {
        self.next_collection = self.nodes.used_words;
    }

    /// Frees the unreachable nodes, and drops the cache entries that mention them.
    #[cold]
    fn collect(&mut self) {
        self.held.retain(|handle| Rc::strong_count(handle) > 1);
        let live = self.nodes.collect(self.held.iter().map(|handle| **handle).chain(self.stack.clone()).collect());
        self.set_results.retain(|node| live[node as usize]);
        self.move_results.retain(|node| live[node as usize]);
        self.plan_collection();
    }

    /// Drops the caches and collects garbage, to make room for the next claim after the memory limit was reached.
    pub fn release_memory(&mut self) {
        (self.set_results, self.move_results) = (Cache::default(), Cache::default());
        self.collect();
    }
}
