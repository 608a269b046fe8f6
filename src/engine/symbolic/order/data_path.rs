//! The bit-sliced variable order, for a data path such as a register file or a queue of words.
//!
//! Where any word can be copied to, added to or compared with any other, a diagram that has them one after another has
//! to remember whole words. With all of them interleaved, it remembers one digit of each and a carry.

use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;

use super::Order;
use super::interaction::Graph;
use crate::model::{Domain, VarId};

/// The sizes of a data path. The usual orders suit fewer words, and with more a slice is too wide itself.
const WORDS: std::ops::RangeInclusive<usize> = 3..=40;

fn is_word(domain: Domain) -> bool {
    domain.size() > Domain::MAX_IN_ONE_DIGIT as u64 && domain.size().is_power_of_two()
}

/// Returns an order that interleaves the words of each data path, below the variables that control them, or `None` if
/// the model has no data path.
pub fn bit_sliced(domains: &[Domain], graph: &Graph) -> Option<Order> {
    let (words, control): (Vec<VarId>, Vec<VarId>) = (0..domains.len()).partition(|&var| is_word(domains[var]));
    let mut connected = UnionFind::new(domains.len());
    for &word in &words {
        for &(other, _) in graph[word].iter().filter(|&&(other, _)| is_word(domains[other])) {
            connected.union(word, other);
        }
    }
    let mut paths = IndexMap::<VarId, Vec<VarId>>::new();
    words.into_iter().for_each(|word| paths.entry(connected.find(word)).or_default().push(word));
    let largest = paths.values().map(Vec::len).max()?;
    WORDS.contains(&largest).then(|| control.into_iter().map(|var| vec![var]).chain(paths.into_values()).collect())
}
