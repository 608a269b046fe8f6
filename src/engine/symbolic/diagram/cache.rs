//! Results of operations. An entry may be overwritten, so the table grows for as long as it keeps filling up.

use super::forest::NodeId;
use crate::budget::Budget;

const FIRST_BITS: u32 = 10;
const MOST_BITS: u32 = 24;
/// A cache takes at most this share of the memory limit.
const MEMORY_SHARE: usize = 8;

#[inline(always)]
pub fn hash(words: &[u32]) -> u64 {
    let mix = |hash: u64, &word: &u32| (hash.rotate_left(26) ^ u64::from(word)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    words.iter().fold(1, mix)
}

/// No key starts with 0, which marks an empty entry.
pub struct Cache<const KEY: usize> {
    entries: Vec<([u32; KEY], NodeId)>,
    bits: u32,
    /// Since it last grew.
    writes: usize,
}

impl<const KEY: usize> Default for Cache<KEY> {
    fn default() -> Self {
        Self::with_bits(FIRST_BITS)
    }
}

impl<const KEY: usize> Cache<KEY> {
    fn with_bits(bits: u32) -> Self {
        Cache { entries: vec![([0; KEY], 0); 1 << bits], bits, writes: 0 }
    }

    #[inline(always)]
    fn place(&self, key: &[u32; KEY]) -> usize {
        (hash(key) >> (64 - self.bits)) as usize
    }

    #[inline(always)]
    pub fn get(&self, key: [u32; KEY]) -> Option<NodeId> {
        let (found, result) = self.entries[self.place(&key)];
        (found == key).then_some(result)
    }

    #[inline(always)]
    pub fn put(&mut self, key: [u32; KEY], result: NodeId) {
        let place = self.place(&key);
        self.entries[place] = (key, result);
        self.writes += 1;
    }

    pub fn grow_if_full(&mut self, budget: &Budget) {
        let bytes = 2 * size_of_val(&self.entries[..]);
        if self.writes < self.entries.len() / 2 || self.bits == MOST_BITS || bytes > budget.memory() / MEMORY_SHARE {
            return;
        }
        if budget.reserve(bytes).is_ok() {
            let old = std::mem::replace(self, Self::with_bits(self.bits + 1));
            old.entries.into_iter().filter(|(key, _)| key[0] != 0).for_each(|(key, result)| self.put(key, result));
        }
        self.writes = 0;
    }

    /// Forgets what speaks of a dead node. The first two words of a key are nodes.
    pub fn retain(&mut self, is_live: impl Fn(NodeId) -> bool) {
        for (key, result) in &mut self.entries {
            if !(is_live(key[0]) && is_live(key[1]) && is_live(*result)) {
                key[0] = 0;
            }
        }
    }
}
