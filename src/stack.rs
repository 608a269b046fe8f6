//! Recursion whose depth a user's file decides.

/// Runs `work`, on a fresh piece of stack if this one is nearly used up.
#[inline]
pub fn grow<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, work)
}
