//! The states found so far, in order, with an index. Lookups are exact: a tag only spares a comparison.

use memmap2::MmapMut;

use super::StateId;
use super::packing::Packing;
use crate::budget::{Budget, Stop};

/// The last two numbers are markers in the search for cycles.
const MOST_STATES: usize = StateId::MAX as usize - 2;
const FIRST_SLOT_BITS: u32 = 9;
/// How many slots are loaded before any is looked at, so that the cache misses overlap.
const AHEAD: usize = 64;

/// Open addressing with linear probing. A slot is zero, or holds a state's number plus one in as many bits as number
/// the slots, and a tag in the others: the state itself where that fits, and else a part of its hash.
pub struct Table {
    states: Vec<u64>,
    width: usize,
    state_bits: usize,
    /// Mapped directly, to ask for huge pages: probes are random, and would miss the TLB each time.
    slots: MmapMut,
    slot_bits: u32,
}

fn zeroed(slot_bits: u32) -> Result<MmapMut, Stop> {
    let slots = MmapMut::map_anon(8 << slot_bits).map_err(|_| Stop::Memory)?;
    #[cfg(target_os = "linux")]
    let _only_advice = slots.advise(memmap2::Advice::HugePage);
    Ok(slots)
}

#[inline]
fn hash(state: &[u64]) -> u64 {
    state.iter().fold(0x2545_F491_4F6C_DD1D, |hash, word| {
        let product = u128::from(hash ^ word) * 0x9E37_79B9_7F4A_7C15;
        (product as u64 ^ (product >> 64) as u64).wrapping_mul(0xD6E8_FEB8_6659_FD93)
    })
}

impl Table {
    pub fn new(packing: &Packing) -> Result<Self, Stop> {
        let slots = zeroed(FIRST_SLOT_BITS)?;
        Ok(Table {
            states: Vec::new(),
            width: packing.width,
            state_bits: packing.bits,
            slots,
            slot_bits: FIRST_SLOT_BITS,
        })
    }

    pub fn len(&self) -> usize {
        self.states.len() / self.width
    }

    /// The packed states with these numbers.
    pub fn states(&self, ids: std::ops::Range<usize>) -> &[u64] {
        &self.states[ids.start * self.width..ids.end * self.width]
    }

    pub fn state(&self, id: StateId) -> &[u64] {
        self.states(id as usize..id as usize + 1)
    }

    /// Tells, in order, each state's number, or the free slot at which its probe ended.
    #[inline]
    fn probe<'s>(&self, states: &'s [u64], found: impl FnMut(&'s [u64], Result<StateId, usize>)) {
        // With the width known to be one, the loops over words disappear.
        match self.width {
            1 => self.probe_with_width(1, states, found),
            width => self.probe_with_width(width, states, found),
        }
    }

    #[inline(always)]
    fn probe_with_width<'s>(
        &self,
        width: usize,
        states: &'s [u64],
        mut found: impl FnMut(&'s [u64], Result<StateId, usize>),
    ) {
        let slots: &[u64] = bytemuck::cast_slice(&self.slots);
        let (numbers, is_exact) = (slots.len() as u64 - 1, self.tags_are_states());
        let mut starts = [(0, 0); AHEAD];
        for group in states.chunks(AHEAD * width) {
            for (start, state) in starts.iter_mut().zip(group.chunks_exact(width)) {
                let hash = hash(state);
                *start = (hash, slots[self.home(hash)]);
            }
            for (&(hash, mut slot), state) in starts.iter().zip(group.chunks_exact(width)) {
                let (mut place, tag) = (self.home(hash), if is_exact { state[0] } else { hash } << self.slot_bits);
                let is_state = |slot: u64| {
                    slot & !numbers == tag
                        && (is_exact
                            || self.states[((slot & numbers) as usize - 1) * width..][..width].iter().eq(state))
                };
                while slot != 0 && !is_state(slot) {
                    place = (place + 1) & numbers as usize;
                    slot = slots[place];
                }
                found(state, if slot == 0 { Err(place) } else { Ok((slot & numbers) as StateId - 1) });
            }
        }
    }

    fn tags_are_states(&self) -> bool {
        self.state_bits + self.slot_bits as usize <= 64
    }

    fn home(&self, hash: u64) -> usize {
        (hash >> (64 - self.slot_bits)) as usize
    }

    /// Tells each of the packed states' numbers, in order.
    #[inline]
    pub fn find_each<'s>(&self, states: &'s [u64], mut found: impl FnMut(&'s [u64], Option<StateId>)) {
        self.probe(states, |state, place| found(state, place.ok()));
    }

    pub fn find(&self, state: &[u64]) -> Option<StateId> {
        let mut id = None;
        self.find_each(state, |_, found| id = found);
        id
    }

    /// Adds those of the packed states that are new, in order. After an error, only [`Self::states`] may be used.
    pub fn insert_each(&mut self, states: &[u64], budget: &Budget) -> Result<(), Stop> {
        for group in states.chunks(AHEAD * self.width) {
            if (self.len() + AHEAD) * 4 > 3 << self.slot_bits {
                self.grow(budget)?;
            }
            if self.len() + AHEAD > MOST_STATES {
                return Err(Stop::Beyond("there are more than four billion states"));
            }
            self.states.try_reserve(group.len()).map_err(|_| Stop::Memory)?;
            self.warm(group);
            for state in group.chunks_exact(self.width) {
                if self.index(state, self.len()) {
                    self.states.extend(state.iter().copied());
                }
            }
        }
        Ok(())
    }

    /// Pulls the states' slots into the cache.
    fn warm(&self, states: &[u64]) {
        let slots: &[u64] = bytemuck::cast_slice(&self.slots);
        std::hint::black_box(states.chunks_exact(self.width).fold(0, |sum, state| sum ^ slots[self.home(hash(state))]));
    }

    /// Gives a state this number, unless it has one.
    #[inline]
    fn index(&mut self, state: &[u64], id: usize) -> bool {
        let (hash, is_exact) = (hash(state), self.tags_are_states());
        let (mut place, tag) = (self.home(hash), if is_exact { state[0] } else { hash } << self.slot_bits);
        let slots: &mut [u64] = bytemuck::cast_slice_mut(&mut self.slots);
        let numbers = slots.len() as u64 - 1;
        while slots[place] != 0 {
            let other = (slots[place] & numbers) as usize - 1;
            if slots[place] & !numbers == tag
                && (is_exact || self.states[other * self.width..][..self.width].iter().eq(state))
            {
                return false;
            }
            place = (place + 1) & numbers as usize;
        }
        slots[place] = tag | (id as u64 + 1);
        true
    }

    /// Builds the index anew from the states, so that the old one and the new one never take memory together.
    fn grow(&mut self, budget: &Budget) -> Result<(), Stop> {
        budget.reserve(self.slots.len())?;
        (self.slots, self.slot_bits) = (zeroed(self.slot_bits + 1)?, self.slot_bits + 1);
        let mut group = Vec::new();
        for first in (0..self.len()).step_by(AHEAD) {
            if first.is_multiple_of(AHEAD << 10) {
                budget.poll()?;
            }
            group.clear();
            group.extend_from_slice(self.states(first..self.len().min(first + AHEAD)));
            self.warm(&group);
            for (id, state) in (first..).zip(group.chunks_exact(self.width)) {
                self.index(state, id);
            }
        }
        Ok(())
    }
}
