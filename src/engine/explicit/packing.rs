//! Packs states into 64-bit words, with a bit field for each variable.

use crate::model::{Model, State};

/// The bit field of one variable, which never straddles two words.
#[derive(Clone, Copy)]
pub struct Field {
    pub word: usize,
    pub shift: u32,
    pub bits: u32,
    /// The lowest value of the variable's domain, which is stored as zero.
    pub low: i64,
}

impl Field {
    /// Returns a word in which exactly the field's bits are set.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits).unwrap_or(0) << self.shift
    }

    /// Returns the value's bits, shifted into place.
    #[inline]
    pub fn encode(self, value: i64) -> u64 {
        (value.wrapping_sub(self.low) as u64) << self.shift
    }

    /// Reads the variable's value from the word that holds the field.
    #[inline]
    pub fn decode(self, word: u64) -> i64 {
        self.low.wrapping_add(((word & self.mask()) >> self.shift) as i64)
    }
}

/// The layout of a packed state.
pub struct Packing {
    /// The field of each variable.
    pub fields: Vec<Field>,
    /// The number of words in a state.
    pub width: usize,
    /// The length of a state in bits, up to the last one in use.
    pub bits: usize,
}

impl Packing {
    /// Lays out the variables in order, and starts a new word whenever one does not fit.
    pub fn new(model: &Model) -> Self {
        let mut word = 0;
        let mut used = 0;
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

    /// Encodes a state as [`Self::width`] words.
    pub fn pack(&self, state: &[i64]) -> Vec<u64> {
        let mut words = vec![0; self.width];
        self.pack_into(state, &mut words);
        words
    }

    /// Does the same as [`Self::pack`], over the words of another state.
    pub fn pack_into(&self, state: &[i64], words: &mut [u64]) {
        words.fill(0);
        for (field, &value) in self.fields.iter().zip(state) {
            words[field.word] |= field.encode(value);
        }
    }

    /// Decodes the words of a packed state.
    pub fn unpack(&self, words: &[u64]) -> State {
        let mut state = State::new();
        self.unpack_into(words, &mut state);
        state
    }

    /// Does the same as [`Self::unpack`], over another state.
    pub fn unpack_into(&self, words: &[u64], state: &mut State) {
        state.clear();
        state.extend(self.fields.iter().map(|field| field.decode(words[field.word])));
    }
}
