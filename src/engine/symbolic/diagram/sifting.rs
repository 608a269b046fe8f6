//! Finds a better order of the digits for some diagrams, by sifting (Rudell, 1993).
//!
//! It works on a copy of the diagrams, with reference counts and a list of nodes for each level. So the forest pays
//! nothing for reordering, and its own order never changes: the copy is loaded into a new forest.

use hashbrown::{HashMap, HashTable};

use super::cache::hash;
use super::forest::{FALSE, Forest, NodeId, Set, TRUE};
use super::{Digit, MAX_VALUES, Moment};
use crate::budget::Stop;
use crate::engine::symbolic::meter::Meter;

/// A digit moves on in one direction until the diagrams have grown to this many percent of their best size.
const MAX_GROWTH_PERCENT: usize = 120;
/// A pass ends after at least this many digits that gain nothing, and at least one in [`PATIENCE_SHARE`] of all.
const MIN_PATIENCE: usize = 6;
const PATIENCE_SHARE: usize = 6;
/// It counts as a gain once the diagrams have at most this many percent of the nodes that they had at the last one.
const GAIN_PERCENT: usize = 97;
/// Looking at this many children takes about as long as one operation of the forest.
const CHILDREN_PER_OPERATION: u64 = 50;

/// A node of the copy.
#[derive(Clone, Copy)]
struct Node {
    /// The level that it tests, as the forest numbers them.
    level: u32,
    /// The number of edges and roots that lead to it.
    references: u32,
    /// The position of its first child in [`Sifter::children`].
    start: u32,
}

/// A copy of some diagrams, in which adjacent levels can be swapped.
pub struct Sifter<'a> {
    meter: &'a Meter<'a>,
    arities: Vec<u8>,
    /// The forest's digits in their present order, from the top down.
    order: Vec<Digit>,
    roots: Vec<NodeId>,
    nodes: Vec<Node>,
    children: Vec<NodeId>,
    /// The nodes that test each level.
    levels: Vec<Vec<NodeId>>,
    free_nodes: Vec<NodeId>,
    /// The unused runs of [`Self::children`], indexed by their length.
    free_runs: Vec<Vec<u32>>,
    /// The unique table of the level that is moving down. It is filled anew for each swap.
    unique: HashTable<NodeId>,
    size: usize,
    /// The children that were looked at, and are not yet counted as work.
    uncounted: u64,
}

impl<'a> Sifter<'a> {
    /// Copies the sets out of their forest.
    pub fn new(forest: &Forest<'a>, sets: &[Set]) -> Self {
        let digits = forest.digits();
        let mut sifter = Sifter {
            meter: forest.meter,
            arities: Digit::all(digits).map(|digit| forest.arity(digit) as u8).collect(),
            order: Digit::all(digits).collect(),
            roots: Vec::new(),
            nodes: vec![Node { level: u32::MAX, references: 1, start: 0 }; 2],
            children: Vec::new(),
            levels: vec![Vec::new(); 2 * digits],
            free_nodes: Vec::new(),
            free_runs: vec![Vec::new(); MAX_VALUES + 1],
            unique: HashTable::new(),
            size: 0,
            uncounted: 0,
        };
        let mut copies = HashMap::from([(FALSE, FALSE), (TRUE, TRUE)]);
        for set in sets {
            let root = sifter.copy(forest, set.id(), &mut copies);
            sifter.nodes[root as usize].references += 1;
            sifter.roots.push(root);
        }
        sifter
    }

    fn copy(&mut self, forest: &Forest, node: NodeId, copies: &mut HashMap<NodeId, NodeId>) -> NodeId {
        if let Some(&copy) = copies.get(&node) {
            return copy;
        }
        let children = Vec::from_iter(forest.children(node).iter().map(|&child| self.copy(forest, child, copies)));
        let copy = self.create(forest.level(node), &children);
        copies.insert(node, copy);
        copy
    }

    /// Returns the number of nodes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Estimates the work of [`Self::sift`], in which each digit passes about half of the nodes.
    pub fn work_per_pass(&self) -> u64 {
        (self.size * self.order.len() / 2) as u64
    }

    /// Returns the forest's digits in their present order, from the top down.
    pub fn order(&self) -> &[Digit] {
        &self.order
    }

    /// Moves each digit to its best position, starting with those that have the most nodes. No digit passes one that
    /// it `is_tied` to. The copy is valid after a pause too.
    pub fn sift(&mut self, is_tied: impl Fn(Digit, Digit) -> bool) -> Result<(), Stop> {
        let mut digits = self.order.clone();
        digits.retain(|&digit| self.width(digit) > 0);
        digits.sort_by_key(|&digit| std::cmp::Reverse(self.width(digit)));
        // The widest digits have the most to gain, so the pass ends once many in a row have gained next to nothing.
        let patience = MIN_PATIENCE.max(digits.len() / PATIENCE_SHARE);
        let mut last_gain = (0, self.size);
        for (rank, digit) in digits.into_iter().enumerate() {
            if self.size * 100 <= last_gain.1 * GAIN_PERCENT {
                last_gain = (rank, self.size);
            } else if rank > last_gain.0 + patience {
                break;
            }
            let start = self.order.iter().position(|&other| other == digit).expect("the order has every digit");
            let is_blocked = |position: &usize| is_tied(digit, self.order[*position]);
            let highest = (0..start).rev().find(is_blocked).map_or(0, |position| position + 1);
            let lowest = (start + 1..self.order.len()).find(is_blocked).unwrap_or(self.order.len()) - 1;
            let ends = if start - highest < lowest - start { [highest, lowest] } else { [lowest, highest] };
            let mut best = (self.size, start);
            let mut position = start;
            for end in ends {
                position = self.shift(position, start);
                while position != end && self.size * 100 <= best.0 * MAX_GROWTH_PERCENT {
                    position = self.shift(position, if end < position { position - 1 } else { position + 1 });
                    if self.size < best.0 {
                        best = (self.size, position);
                    }
                    self.meter.budget.poll()?;
                }
            }
            self.shift(position, best.1);
            self.meter.spend(std::mem::take(&mut self.uncounted) / CHILDREN_PER_OPERATION, self.size)?;
        }
        Ok(())
    }

    /// Returns the number of nodes that test a digit.
    fn width(&self, digit: Digit) -> usize {
        [Moment::Now, Moment::Next].iter().map(|&moment| self.levels[digit.level(moment) as usize].len()).sum()
    }

    /// Moves the digit at one position to another, and returns that.
    fn shift(&mut self, from: usize, to: usize) -> usize {
        (from..to).chain((to..from).rev()).for_each(|upper| self.swap_digits(upper));
        to
    }

    /// Swaps the digit at this position with the one below it, which takes four swaps of levels.
    fn swap_digits(&mut self, position: usize) {
        for lower in [Moment::Now, Moment::Next] {
            for upper in [Moment::Next, Moment::Now] {
                self.swap_levels(self.order[position].level(upper), self.order[position + 1].level(lower));
            }
        }
        self.order.swap(position, position + 1);
    }

    fn arity(&self, level: u32) -> usize {
        self.arities[Digit::of_level(level)].into()
    }

    fn children_of(&self, node: NodeId) -> &[NodeId] {
        let Node { level, start, .. } = self.nodes[node as usize];
        &self.children[start as usize..][..self.arity(level)]
    }

    /// Swaps two adjacent levels. A node of the upper one that has a child in the lower one is rewritten in place, so
    /// that the edges into it stay valid.
    fn swap_levels(&mut self, upper: u32, lower: u32) {
        self.uncounted += 1;
        if self.levels[upper as usize].is_empty() || self.levels[lower as usize].is_empty() {
            return;
        }
        let upper_arity = self.arity(upper);
        let lower_arity = self.arity(lower);
        let mut staying = std::mem::take(&mut self.levels[upper as usize]);
        self.uncounted += (staying.len() * upper_arity) as u64;
        let is_lower = |&child: &NodeId| self.nodes[child as usize].level == lower;
        let rewritten = Vec::from_iter(staying.extract_if(.., |&mut node| self.children_of(node).iter().any(is_lower)));
        if !rewritten.is_empty() {
            let mut unique = HashTable::with_capacity(staying.len() + 2 * rewritten.len());
            let hash_of = |&node: &NodeId| spread(self.children_of(node));
            for node in &staying {
                unique.insert_unique(hash_of(node), *node, hash_of);
            }
            self.unique = unique;
        }
        self.levels[upper as usize] = staying;
        if rewritten.is_empty() {
            return;
        }
        self.uncounted += (rewritten.len() * (upper_arity + 2) * (lower_arity + 2)) as u64;
        let mut cofactors = vec![FALSE; upper_arity * lower_arity];
        let mut new_children = Vec::new();
        for &node in &rewritten {
            let start = self.nodes[node as usize].start;
            for value in 0..upper_arity {
                let child = self.children[start as usize + value];
                let record = &mut self.nodes[child as usize];
                record.references -= 1;
                let column = cofactors[value..].iter_mut().step_by(upper_arity);
                if record.level == lower {
                    column.zip(&self.children[record.start as usize..]).for_each(|(cofactor, &it)| *cofactor = it);
                } else {
                    column.for_each(|cofactor| *cofactor = child);
                }
            }
            self.free_runs[upper_arity].push(start);
            new_children.clear();
            new_children.extend(cofactors.chunks(upper_arity).map(|row| self.find_or_create(upper, row)));
            self.nodes[node as usize].start = self.store(&new_children);
            self.nodes[node as usize].level = lower;
        }
        // Only nodes of the lower level can have died, since their children are now those of the new nodes.
        let mut kept = std::mem::take(&mut self.levels[lower as usize]);
        kept.retain(|&node| {
            let Node { references, start, .. } = self.nodes[node as usize];
            if references == 0 {
                let children = &self.children[start as usize..][..lower_arity];
                children.iter().for_each(|&child| self.nodes[child as usize].references -= 1);
                self.free_runs[lower_arity].push(start);
                self.free_nodes.push(node);
                self.size -= 1;
            }
            references > 0
        });
        kept.extend(rewritten);
        self.levels[lower as usize] = kept;
    }

    /// Returns the canonical node with these children, at the level that is moving down.
    fn find_or_create(&mut self, level: u32, children: &[NodeId]) -> NodeId {
        if children.iter().all(|&child| child == children[0]) {
            return children[0];
        }
        let key = spread(children);
        let run = |node: NodeId| &self.children[self.nodes[node as usize].start as usize..];
        if let Some(&known) = self.unique.find(key, |&node| run(node).iter().zip(children).all(|(a, b)| a == b)) {
            return known;
        }
        let node = self.create(level, children);
        let run = |node: NodeId| &self.children[self.nodes[node as usize].start as usize..][..children.len()];
        self.unique.insert_unique(key, node, |&node| spread(run(node)));
        node
    }

    /// Adds a node, to which nothing refers yet.
    fn create(&mut self, level: u32, children: &[NodeId]) -> NodeId {
        let record = Node { level, references: 0, start: self.store(children) };
        let node = self.free_nodes.pop().unwrap_or_else(|| {
            self.nodes.push(record);
            self.nodes.len() as NodeId - 1
        });
        self.nodes[node as usize] = record;
        self.levels[level as usize].push(node);
        self.size += 1;
        node
    }

    /// Stores a node's children, counts the references to them, and returns their position.
    fn store(&mut self, children: &[NodeId]) -> u32 {
        children.iter().for_each(|&child| self.nodes[child as usize].references += 1);
        let Some(start) = self.free_runs[children.len()].pop() else {
            self.children.extend(children);
            return (self.children.len() - children.len()) as u32;
        };
        self.children[start as usize..][..children.len()].copy_from_slice(children);
        start
    }

    /// Builds the sets in a forest whose digits are in the present order.
    pub fn load_into(&self, forest: &mut Forest) -> Result<Vec<Set>, Stop> {
        let built = forest.run(|forest| {
            let mut built = vec![FALSE; self.nodes.len()];
            built[TRUE as usize] = TRUE;
            for (position, digit) in self.order.iter().enumerate().rev() {
                for moment in [Moment::Next, Moment::Now] {
                    for &node in &self.levels[digit.level(moment) as usize] {
                        forest.tick()?;
                        let base = forest.stack.len();
                        forest.stack.extend(self.children_of(node).iter().map(|&child| built[child as usize]));
                        built[node as usize] = forest.make(Digit::new(position).level(moment), base);
                    }
                }
            }
            Ok(built)
        })?;
        Ok(self.roots.iter().map(|&root| forest.hold(built[root as usize])).collect())
    }
}

/// Hashes a node's children so that the low bits, which pick the bucket, depend on all of them.
fn spread(children: &[NodeId]) -> u64 {
    let mixed = hash(children);
    mixed ^ mixed >> 32
}
