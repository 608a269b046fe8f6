//! Results as text and as JSON. Text carries ANSI styles, which whoever prints it may strip.

pub mod csv;
pub mod diagnostics;
pub mod json;
pub mod matches;
pub mod reuse;
pub mod text;
pub mod topologies;
mod trace;
pub mod trust;

use crate::check::{Checked, ClaimResult, Evidence};

/// Whatever should be read beside a claim's verdict. Notes on a whole system go with its first claim.
fn notes_of(checked: &Checked, result: &ClaimResult) -> Vec<String> {
    if let Some(Evidence::Match(decided)) = &result.evidence {
        return matches::claim_notes(decided);
    }
    let is_about = |claim: &Option<String>| *claim.as_ref().unwrap_or(&checked.results[0].claim) == result.claim;
    checked.notes.iter().filter(|note| is_about(&note.claim)).map(|note| note.text.clone()).collect()
}

/// `4,244,032`, or `3.305e20` where that would be too long to read.
fn readable(count: &num_bigint::BigUint) -> String {
    let digits = count.to_string();
    if digits.len() > 15 {
        return format!("about {}.{}e{}", &digits[..1], &digits[1..4], digits.len() - 1);
    }
    let groups: Vec<&str> = digits.as_bytes().rchunks(3).rev().flat_map(std::str::from_utf8).collect();
    groups.join(",")
}
