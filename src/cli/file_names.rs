//! Makes file names from the names of claims, so that no two collide on any file system.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

/// The longest name that common file systems take.
pub const MAX_NAME_BYTES: usize = 255;
/// The longest stem, which leaves room for a digest, a count and an extension.
const MAX_STEM_BYTES: usize = 200;

/// Folds case and Unicode normalisation, so that names which a file system may confuse get the same key. macOS and
/// Windows ignore case, and macOS also how a letter is composed.
pub fn folded(name: &str) -> String {
    name.nfd().collect::<String>().to_lowercase().to_uppercase().nfd().collect()
}

/// Returns the first `bytes` bytes of the SHA-256 of `identity`, in hexadecimal.
pub fn hex_digest(identity: &str, bytes: usize) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, identity.as_bytes());
    digest.as_ref()[..bytes].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Makes a name unique: the start of `readable`, then `~` and 128 bits of the SHA-256 of `identity`.
pub fn with_digest(readable: &str, identity: &str) -> String {
    format!("{}~{}", &readable[..readable.floor_char_boundary(MAX_STEM_BYTES)], hex_digest(identity, 16))
}

/// Turns a text into a safe stem. A text that has to be changed or cut gets a digest, so that no other gives the same
/// stem.
fn stem(text: &str) -> String {
    let safe = |letter: char| if letter.is_alphanumeric() || "._-".contains(letter) { letter } else { '_' };
    let stem: String = text.trim_start_matches('.').chars().map(safe).collect();
    if stem == text && stem.len() <= MAX_STEM_BYTES { stem } else { with_digest(&stem, text) }
}

/// Hands out stems for the files of one folder: `a`, and for the same text again `a-2`, `a-3` and so on.
#[derive(Default)]
pub struct FreeStems {
    /// The folded stems that have been handed out.
    taken: HashSet<String>,
    /// The last count that each stem was tried with, so that no count is tried twice.
    counts: HashMap<String, usize>,
}

impl FreeStems {
    /// Returns an unused stem for this text.
    pub fn take(&mut self, text: &str) -> String {
        let stem = stem(text);
        let count = self.counts.entry(folded(&stem)).or_default();
        loop {
            *count += 1;
            let candidate = if *count == 1 { stem.clone() } else { format!("{stem}-{count}") };
            if self.taken.insert(folded(&candidate)) {
                return candidate;
            }
        }
    }
}
