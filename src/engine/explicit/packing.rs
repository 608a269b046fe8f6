//! States as words.

use crate::model::{Model, State};

/// Where one variable lies. It never straddles two words.
#[derive(Clone, Copy)]
pub struct Field {
    pub word: usize,
    pub shift: u32,
    pub bits: u32,
    pub low: i64,
}

impl Field {
    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits).unwrap_or(0) << self.shift
    }

    pub fn encode(self, value: i64) -> u64 {
        (value.wrapping_sub(self.low) as u64) << self.shift
    }

    pub fn decode(self, word: u64) -> i64 {
        self.low.wrapping_add(((word & self.mask()) >> self.shift) as i64)
    }
}

pub struct Packing {
    pub fields: Vec<Field>,
    /// Words in a state.
    pub width: usize,
    /// Up to the last bit in use.
    pub bits: usize,
}

impl Packing {
    pub fn new(model: &Model) -> Self {
        let (mut word, mut used) = (0, 0);
        let mut place = |domain: crate::model::Domain| {
            let bits = u64::BITS - (domain.size() - 1).leading_zeros();
            if used + bits > u64::BITS {
                (word, used) = (word + 1, 0);
            }
            used += bits;
            Field { word, shift: (used - bits) % u64::BITS, bits, low: domain.low }
        };
        let fields = model.variables.iter().map(|variable| place(variable.domain)).collect();
        Packing { fields, width: word + 1, bits: word * 64 + used as usize }
    }

    pub fn pack(&self, state: &[i64]) -> Vec<u64> {
        let mut words = vec![0; self.width];
        for (field, &value) in self.fields.iter().zip(state) {
            words[field.word] |= field.encode(value);
        }
        words
    }

    pub fn unpack(&self, words: &[u64]) -> State {
        self.fields.iter().map(|field| field.decode(words[field.word])).collect()
    }
}
