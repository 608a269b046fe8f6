//! The operation cache (computed table). It is direct-mapped and lossy, and grows for as long as it keeps filling up.

use super::forest::NodeId;
use crate::budget::Budget;
use crate::engine::pages::Pages;

const FIRST_BITS: u32 = 10;
const MAX_BITS: u32 = 24;
/// A cache takes at most one part in this many of the memory limit.
const MEMORY_SHARE: usize = 8;

/// Hashes a cache key or the children of a node.
#[inline(always)]
pub fn hash(words: &[u32]) -> u64 {
    let mix = |hash: u64, &word: &u32| (hash.rotate_left(26) ^ u64::from(word)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    words.iter().fold(1, mix)
}

/// A table whose entries are a key of `WORDS - 1` words and then the result. No key starts with 0, which marks an empty
/// entry.
pub struct Cache<const WORDS: usize> {
    entries: Pages<[u32; WORDS]>,
    bits: u32,
    /// The number of writes since growing was last considered.
    writes: usize,
}

impl<const WORDS: usize> Default for Cache<WORDS> {
    fn default() -> Self {
        Self::with_bits(FIRST_BITS)
    }
}

impl<const WORDS: usize> Cache<WORDS> {
    fn with_bits(bits: u32) -> Self {
        Cache { entries: Pages::zeroed(1 << bits), bits, writes: 0 }
    }

    #[inline(always)]
    fn index(&self, key: &[u32]) -> usize {
        (hash(key) >> (64 - self.bits)) as usize
    }

    /// Returns the result for a key, unless it was never stored or has been overwritten.
    #[inline(always)]
    pub fn get(&self, key: &[u32]) -> Option<NodeId> {
        let entry = &self.entries[self.index(key)];
        (entry[..WORDS - 1] == *key).then_some(entry[WORDS - 1])
    }

    /// Stores a result, and overwrites whatever had its entry.
    #[inline(always)]
    pub fn put(&mut self, key: &[u32], result: NodeId) {
        let index = self.index(key);
        let entry = &mut self.entries[index];
        entry[..WORDS - 1].copy_from_slice(key);
        entry[WORDS - 1] = result;
        self.writes += 1;
    }

    /// Doubles the table if it has had as many writes as it has entries, and memory allows.
    pub fn grow_if_full(&mut self, budget: &Budget) {
        let bytes = 2 * size_of_val(&self.entries[..]);
        if self.writes < self.entries.len() || self.bits == MAX_BITS || bytes > budget.memory() / MEMORY_SHARE {
            return;
        }
        if budget.reserve_table(bytes).is_ok() {
            let old = std::mem::replace(self, Self::with_bits(self.bits + 1));
            old.entries
                .iter()
                .filter(|entry| entry[0] != 0)
                .for_each(|entry| self.put(&entry[..WORDS - 1], entry[WORDS - 1]));
        }
        self.writes = 0;
    }

    /// Drops the entries that mention a dead node. The first two words of a key and the result are nodes.
    pub fn retain(&mut self, is_live: impl Fn(NodeId) -> bool) {
        for entry in self.entries.iter_mut() {
            if !(is_live(entry[0]) && is_live(entry[1]) && is_live(entry[WORDS - 1])) {
                entry[0] = 0;
            }
        }
    }
}
