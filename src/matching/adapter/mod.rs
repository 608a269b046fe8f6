//! The function f of Def. 4.8 that a person would want: static, true to the operations' names, and short.

mod encoding;
mod replay;
mod search;
mod solver;
mod table;

use fixedbitset::FixedBitSet;

pub use replay::replay;
pub use search::WORD_LENGTH;
pub use solver::SEARCH_CLAUSES;

use super::Word;
use super::pairing::Pairing;
use super::relation::Relation;
use crate::budget::{Budget, Stop};
use search::Search;

/// A mapping that has been replayed against the definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Adapter {
    pub mapping: Mapping,
    pub searched: Searched,
    /// Wanted operations that can never run, so that any word would do for them.
    pub unused: Vec<usize>,
    /// The other wanted operations that the empty word answers, in some or all states.
    pub skipped: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mapping {
    /// One word for each wanted operation, whatever the state.
    Static(Vec<Word>),
    /// A word for each move of each pair of states that the adapter reaches.
    Table(Vec<Row>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub want: usize,
    pub have: usize,
    pub operation: usize,
    pub word: Word,
}

/// The static adapters among which none is better than the one given. Beside a table: among which there is none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Searched {
    All,
    /// Those with words of up to `word_length` operations. Without a cutoff, that is [`WORD_LENGTH`].
    UpTo {
        word_length: usize,
        cutoff: Option<Cutoff>,
    },
}

/// Why the search for a static adapter ended early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cutoff {
    /// The formula would have more than [`SEARCH_CLAUSES`] clauses.
    Size,
    /// The solver used up its conflicts. They are counted, not timed, so that every run gives the same adapter.
    Effort,
    Stopped(Stop),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AdapterError {
    Stopped(Stop),
    /// The mapping breaks the definition, in the way described.
    Invalid(String),
}

impl From<Stop> for AdapterError {
    fn from(stop: Stop) -> Self {
        AdapterError::Stopped(stop)
    }
}

/// Each operation answered by its namesake: the adapter of an exact or plug-in match.
pub fn identity_adapter(pairing: &Pairing, budget: &Budget) -> Result<Adapter, AdapterError> {
    let mapping = Mapping::Static(namesake_words(pairing));
    replay(pairing.want, pairing.have, &mapping, budget)?;
    Ok(Adapter::new(mapping, Searched::All, &used_operations(pairing)))
}

/// Prefers a static adapter, then the most operations whose word contains their namesake, then the fewest steps.
/// `relation` is the greatest f-simulation, and holds the initial states.
pub fn best_adapter(pairing: &Pairing, relation: &Relation, budget: &Budget) -> Result<Adapter, AdapterError> {
    let used = used_operations(pairing);
    let mut search = Search::new(pairing, relation, &used, budget);
    search.try_guess(namesake_words(pairing));
    if let Some(words) = search.settled() {
        return Ok(Adapter::new(Mapping::Static(words.to_vec()), Searched::All, &used));
    }
    let fallback = table::table(pairing, relation, budget);
    match &fallback {
        // This guess finds static adapters that are too long or too large for the solver.
        Ok(rows) => search.try_guess(table::commonest_words(pairing, rows)),
        Err(AdapterError::Stopped(_)) => {}
        Err(invalid) => return Err(invalid.clone()),
    }
    let (words, searched) = search.finish()?;
    let mapping = match words {
        Some(words) => Mapping::Static(words),
        None => Mapping::Table(fallback?),
    };
    Ok(Adapter::new(mapping, searched, &used))
}

impl Adapter {
    fn new(mapping: Mapping, searched: Searched, used: &FixedBitSet) -> Self {
        let skipped: FixedBitSet = match &mapping {
            Mapping::Static(words) => used.ones().filter(|&operation| words[operation].is_empty()).collect(),
            Mapping::Table(rows) => rows.iter().filter(|row| row.word.is_empty()).map(|row| row.operation).collect(),
        };
        Adapter { mapping, searched, unused: used.zeroes().collect(), skipped: skipped.ones().collect() }
    }
}

fn namesake_words(pairing: &Pairing) -> Vec<Word> {
    pairing.namesakes.iter().map(|&namesake| Word::from_iter(namesake)).collect()
}

/// The wanted operations that leave a reachable state.
fn used_operations(Pairing { want, moves, .. }: &Pairing) -> FixedBitSet {
    let mut used = FixedBitSet::with_capacity(want.operations.len());
    let mut reached = FixedBitSet::with_capacity(want.states.len());
    let mut pending = vec![want.initial];
    while let Some(state) = pending.pop() {
        if !reached.put(state) {
            used.extend(moves.leaving(state).map(|wanted| moves[wanted].operation));
            pending.extend(moves.leaving(state).map(|wanted| moves[wanted].to));
        }
    }
    used
}
