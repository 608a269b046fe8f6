//! Nouns in the right number, for messages.

/// Writes a count with its noun in the right number, such as `1 step` or `3 steps`.
pub fn counted<Count: std::fmt::Display + PartialEq + From<u8>>(count: Count, noun: &str) -> String {
    format!("{count} {noun}{}", if count == Count::from(1) { "" } else { "s" })
}
