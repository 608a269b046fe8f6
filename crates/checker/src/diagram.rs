//! Partial functions from points to integers, as edge-valued multi-valued decision diagrams (EV+MDDs; Ciardo,
//! Siminiceanu, 2002). A point is a value for each digit.
//!
//! A set is a function that is 0 on its members and undefined elsewhere, so a sum is an intersection and a minimum is a
//! union. Digit `d` has level `2d` for its current value, and `2d + 1` for its next one; level 0 is at the root. Every
//! operation is one memoised pass over its operands, and none iterates to a fixpoint.

use std::hash::BuildHasher;

use hashbrown::{HashMap, HashTable};
use rustc_hash::FxBuildHasher;

use downbeat_core::budget::{Budget, Stop};

const FIRST_CACHE_ENTRIES: usize = 1 << 10;
const MAX_CACHE_ENTRIES: usize = 1 << 22;
const WORK_PER_POLL: u64 = 4096;

/// A handle to a diagram. Diagrams are canonical, so two handles are equal exactly if their functions are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// The weight of the root edge, which is the function's least value.
    pub offset: i64,
    /// The root node, whose own function has the least value 0.
    pub node: u32,
}

/// The function that is defined nowhere, which is the empty set.
pub const NONE: Function = Function { offset: 0, node: 0 };
/// The function that is 0 everywhere, which is the set of all points.
pub const ALL: Function = Function { offset: 0, node: 1 };

/// A diagram, or the limit that kept it from being built.
pub type Built = Result<Function, Stop>;

impl Function {
    /// Adds a constant to the function, wherever it is defined.
    #[inline]
    pub fn plus(self, amount: i64) -> Function {
        if self == NONE { NONE } else { Function { offset: self.offset + amount, ..self } }
    }

    /// Shifts the function so that its least value is 0.
    pub fn bare(self) -> Function {
        Function { offset: 0, ..self }
    }
}

/// One part of a disjunctively partitioned transition relation. Digits that it does not write keep their values.
#[derive(Clone, Debug)]
pub struct TransitionRelation {
    /// The set of transitions. It tests the next values of the written digits only.
    pub relation: Function,
    /// The digits that a transition may change, in ascending order.
    pub written: std::rc::Rc<[usize]>,
    /// A cache key for `written`: moves with the same number write the same digits.
    pub number: u32,
}

/// An operation and its operands, as a key of the operation cache.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum CacheKey {
    Add(u32, u32),
    Min(u32, u32, i64),
    Without(u32, u32),
    Scale(u32, i64),
    AtMost(u32, i64),
    Forget(u32, usize),
    Sources([u32; 4], i64),
}

struct DiagramNode {
    level: usize,
    edges: std::ops::Range<usize>,
    /// The greatest value of the node's function, whose least is 0.
    spread: i64,
    /// Whether the node's function is defined everywhere.
    is_total: bool,
    /// Whether the function is defined for more than one value of the level.
    is_fork: bool,
}

/// The diagram manager, with the unique table and the operation cache. Nodes are never freed.
pub struct Diagrams {
    /// The number of values of each digit.
    pub arities: Vec<usize>,
    /// The number of nodes made or looked up so far, which is a deterministic measure of effort.
    pub work: u64,
    /// The limits that are polled as nodes are made.
    pub budget: Budget,
    nodes: Vec<DiagramNode>,
    edges: Vec<Function>,
    unique: HashTable<u32>,
    /// The children of the nodes that are being built.
    stack: Vec<Function>,
    /// Each key has one place, and overwrites whatever was there.
    cache: Vec<Option<(CacheKey, Function)>>,
    /// The number of entries that were written since the cache last grew.
    cache_writes: usize,
    /// The results of whole pre-images, which the claims of one model often share.
    pre_images: HashMap<(u32, [Function; 3], i64), Function>,
}

impl Diagrams {
    /// Creates a manager for digits with these numbers of values.
    pub fn new(arities: Vec<usize>, budget: Budget) -> Self {
        let nodes = [NONE, ALL]
            .map(|end| DiagramNode { level: usize::MAX, edges: 0..0, spread: 0, is_total: end == ALL, is_fork: false })
            .into();
        Diagrams {
            arities,
            work: 0,
            budget,
            nodes,
            edges: Vec::new(),
            unique: HashTable::new(),
            stack: Vec::new(),
            cache: vec![None; FIRST_CACHE_ENTRIES],
            cache_writes: 0,
            pre_images: HashMap::new(),
        }
    }

    /// Returns the level that the root node tests, or `usize::MAX` for a terminal.
    #[inline]
    pub fn level(&self, f: Function) -> usize {
        self.nodes[f.node as usize].level
    }

    /// Returns the difference between the function's greatest and least values.
    pub fn spread(&self, f: Function) -> i64 {
        self.nodes[f.node as usize].spread
    }

    /// Returns the cofactor of `f` where `level` has this value. `f` must test nothing above that level.
    #[inline]
    pub fn child(&self, f: Function, level: usize, value: usize) -> Function {
        let node = &self.nodes[f.node as usize];
        if node.level == level { self.edges[node.edges.start + value].plus(f.offset) } else { f }
    }

    /// Builds the function that is `child(value)` where `level` has that value. The children test only deeper levels.
    pub fn node(&mut self, level: usize, mut child: impl FnMut(&mut Self, usize) -> Built) -> Built {
        self.work += 1;
        if self.work.is_multiple_of(WORK_PER_POLL) {
            self.budget.poll()?;
        }
        let base = self.stack.len();
        let children =
            (0..self.arities[level / 2]).try_for_each(|value| child(self, value).map(|it| self.stack.push(it)));
        let built = children.and_then(|()| self.node_on_stack(level, base));
        self.stack.truncate(base);
        built
    }

    /// Returns the canonical node whose children are on the stack from `base` on.
    fn node_on_stack(&mut self, level: usize, base: usize) -> Built {
        let Diagrams { nodes, edges, unique, stack, .. } = self;
        let children = &mut stack[base..];
        // A test whose outcomes are all the same is redundant.
        if children.iter().all(|&child| child == children[0]) {
            return Ok(children[0]);
        }
        // Normalise: the least weight moves up to the incoming edge, which makes the node canonical.
        let offset = children.iter().filter(|&&child| child != NONE).map(|child| child.offset).min().unwrap_or(0);
        children.iter_mut().for_each(|child| *child = child.plus(-offset));
        // Look the node up in the unique table, and add it if it is new.
        let fresh = u32::try_from(nodes.len()).map_err(|_| Stop::Memory)?;
        let key = (level, &children[..]);
        let content = |&node: &u32| (nodes[node as usize].level, &edges[nodes[node as usize].edges.clone()]);
        let hash = |key: (usize, &[Function])| FxBuildHasher.hash_one(key);
        let node =
            *unique.entry(hash(key), |node| content(node) == key, |node| hash(content(node))).or_insert(fresh).get();
        if node == fresh {
            let spread =
                children.iter().map(|child| child.offset + nodes[child.node as usize].spread).max().unwrap_or(0);
            let is_total = children.iter().all(|child| nodes[child.node as usize].is_total);
            let is_fork = children.iter().filter(|&&child| child != NONE).count() > 1;
            nodes.push(DiagramNode {
                level,
                edges: edges.len()..edges.len() + children.len(),
                spread,
                is_total,
                is_fork,
            });
            edges.extend_from_slice(children);
        }
        Ok(Function { offset, node })
    }

    /// Returns the cached result of an operation, or computes it. The cache doubles for as long as it keeps filling up.
    fn memoised(&mut self, key: CacheKey, compute: impl FnOnce(&mut Self) -> Built) -> Built {
        let place = |key: CacheKey, entries: usize| FxBuildHasher.hash_one(key) as usize & (entries - 1);
        if let Some((known, result)) = self.cache[place(key, self.cache.len())]
            && known == key
        {
            return Ok(result);
        }
        let result = downbeat_core::stack::grow(|| compute(self))?;
        self.cache_writes += 1;
        if self.cache_writes > self.cache.len() / 2 && self.cache.len() < MAX_CACHE_ENTRIES {
            // An entry's new place is its old one in either half, and its copy in the other half does no harm.
            self.cache.extend_from_within(..);
            self.cache_writes = 0;
        }
        let entry = place(key, self.cache.len());
        self.cache[entry] = Some((key, result));
        Ok(result)
    }

    /// Takes one step of the usual recursive apply: combines the cofactors at the top level that either operand tests.
    fn apply_to_children(
        &mut self,
        a: Function,
        b: Function,
        mut apply: impl FnMut(&mut Self, Function, Function) -> Built,
    ) -> Built {
        let level = self.level(a).min(self.level(b));
        self.node(level, |this, value| apply(this, this.child(a, level, value), this.child(b, level, value)))
    }

    /// Returns the sum, which is defined where both are. On sets it is the intersection.
    pub fn add(&mut self, a: Function, b: Function) -> Built {
        let (a, b) = if a.node <= b.node { (a, b) } else { (b, a) };
        if a.node <= ALL.node || (a.node == b.node && self.spread(a) == 0) {
            return Ok(if a == NONE { NONE } else { b.plus(a.offset) });
        }
        let sum =
            self.memoised(CacheKey::Add(a.node, b.node), |this| this.apply_to_children(a.bare(), b.bare(), Self::add))?;
        Ok(sum.plus(a.offset + b.offset))
    }

    /// Returns the minimum, which is defined where either is. On sets it is the union.
    pub fn min(&mut self, a: Function, b: Function) -> Built {
        // Make `a` the one with the smaller offset, so that only the difference of the offsets is in the cache key.
        let (a, b) = if b != NONE && (a == NONE || (b.offset, b.node) < (a.offset, a.node)) { (b, a) } else { (a, b) };
        if b == NONE
            || a.node == b.node
            || (self.nodes[a.node as usize].is_total && a.offset + self.spread(a) <= b.offset)
        {
            return Ok(a);
        }
        let key = CacheKey::Min(a.node, b.node, b.offset - a.offset);
        Ok(self.memoised(key, |this| this.apply_to_children(a.bare(), b.plus(-a.offset), Self::min))?.plus(a.offset))
    }

    /// Restricts `a` to where `b` is undefined. On sets it is the difference.
    pub fn without(&mut self, a: Function, b: Function) -> Built {
        if a == NONE || b.node <= ALL.node || a.node == b.node {
            return Ok(if b == NONE { a } else { NONE });
        }
        Ok(self
            .memoised(CacheKey::Without(a.node, b.node), |this| this.apply_to_children(a.bare(), b, Self::without))?
            .plus(a.offset))
    }

    /// Multiplies the function by a constant.
    pub fn scale(&mut self, a: Function, factor: i64) -> Built {
        let scaled =
            |this: &mut Self| this.apply_to_children(a.bare(), ALL, |this, child, _| this.scale(child, factor));
        let scaled =
            if a.node <= ALL.node { a.bare() } else { self.memoised(CacheKey::Scale(a.node, factor), scaled)? };
        Ok(scaled.plus(a.offset * factor))
    }

    /// Returns the set where the value is at most `bound`. With `i64::MAX`, that is where the function is defined.
    pub fn at_most(&mut self, a: Function, bound: i64) -> Built {
        let relative_bound = bound.saturating_sub(a.offset).min(self.spread(a));
        if relative_bound < 0 || self.spread(a) == 0 {
            return Ok(if relative_bound < 0 { NONE } else { a.bare() });
        }
        self.memoised(CacheKey::AtMost(a.node, relative_bound), |this| {
            this.apply_to_children(a.bare(), ALL, |this, child, _| this.at_most(child, relative_bound))
        })
    }

    /// Applies any operation to the values of two total functions. It costs one node for each pair of partial sums,
    /// since offsets cannot be factored out. `known` is the cache for this one operation.
    pub fn combine(
        &mut self,
        (a, b): (Function, Function),
        operation: fn(i64, i64) -> i64,
        known: &mut HashMap<(Function, Function), Function>,
    ) -> Built {
        if self.level(a).min(self.level(b)) == usize::MAX {
            return Ok(ALL.plus(operation(a.offset, b.offset)));
        }
        if !known.contains_key(&(a, b)) {
            let combined = downbeat_core::stack::grow(|| {
                self.apply_to_children(a, b, |this, a, b| this.combine((a, b), operation, known))
            })?;
            known.insert((a, b), combined);
        }
        Ok(known[&(a, b)])
    }

    /// Quantifies the first `digits` digits out of a set existentially.
    pub fn forget(&mut self, set: Function, digits: usize) -> Built {
        let level = self.level(set);
        if level / 2 >= digits {
            return Ok(set);
        }
        self.memoised(CacheKey::Forget(set.node, digits), |this| {
            (0..this.arities[level / 2]).try_fold(NONE, |any, value| {
                let child = this.forget(this.child(set, level, value), digits)?;
                this.min(any, child)
            })
        })
    }

    /// Combines many functions by `join`. It starts with those whose roots are deepest, which keeps partial results
    /// small.
    pub fn fold(
        &mut self,
        mut all: Vec<Function>,
        neutral: Function,
        join: fn(&mut Self, Function, Function) -> Built,
    ) -> Built {
        all.sort_by_key(|&f| std::cmp::Reverse(self.level(f)));
        all.into_iter().try_fold(neutral, |joined, f| join(self, joined, f))
    }

    /// Computes a weighted pre-image: the points `x` with a move to some `y` such that `to(y) - from(x)` is defined and
    /// at most `slack`.
    ///
    /// For two sets and a slack of 0, that is the part of `from` in the pre-image of `to`. For one ranking function on
    /// both sides and a slack of -1, it is the points where some move lowers the rank.
    pub fn sources(&mut self, moves: &TransitionRelation, from: Function, to: Function, slack: i64) -> Built {
        let key = (moves.number, [moves.relation, from, to], slack);
        if let Some(&known) = self.pre_images.get(&key) {
            return Ok(known);
        }
        let sources = self.sources_by(moves, moves.relation, from, to, slack)?;
        self.pre_images.insert(key, sources);
        Ok(sources)
    }

    /// Computes the relational product for [`Self::sources`], where `relation` is the cofactor of the moves so far.
    fn sources_by(
        &mut self,
        moves: &TransitionRelation,
        relation: Function,
        from: Function,
        to: Function,
        slack: i64,
    ) -> Built {
        // Fold the offsets into the slack. All slack past the spread of `to` is alike, so capping it helps the cache.
        let slack = (slack + from.offset - to.offset).min(self.spread(to));
        if [relation, from, to].contains(&NONE) || slack < -self.spread(from) {
            return Ok(NONE);
        }
        let digit = self.level(relation).min(self.level(from)).min(self.level(to)) / 2;
        let writes_more = moves.written.last().is_some_and(|&last| last >= digit);
        // The rest of the move is the identity, so the difference is 0 wherever `from` is defined.
        if relation == ALL && !writes_more && from.node == to.node {
            return if slack < 0 { Ok(NONE) } else { self.at_most(from, i64::MAX) };
        }
        let key = [relation.node, from.node, to.node, if writes_more { moves.number } else { u32::MAX }];
        let now = 2 * digit;
        let is_written = moves.written.binary_search(&digit).is_ok();
        let compute = |this: &mut Self| {
            this.node(now, |this, value| {
                let relation = this.child(relation, now, value);
                let from = this.child(from.bare(), now, value);
                if relation == NONE || from == NONE {
                    return Ok(NONE);
                }
                // Quantify the next value existentially. A digit that is not written keeps its value.
                let mut next_values = if is_written { 0..this.arities[digit] } else { value..value + 1 };
                next_values.try_fold(NONE, |any, next| {
                    let relation = this.child(relation, now + 1, next);
                    if relation == NONE {
                        return Ok(any);
                    }
                    let to = this.child(to.bare(), now, next);
                    let found = this.sources_by(moves, relation, from, to, slack)?;
                    this.min(any, found)
                })
            })
        };
        // A step with only one way on costs less than a look in the cache, and irregular sets are mostly such steps.
        if is_written || self.level(from) != now || self.nodes[from.node as usize].is_fork {
            self.memoised(CacheKey::Sources(key, slack), compute)
        } else {
            downbeat_core::stack::grow(|| compute(self))
        }
    }
}
