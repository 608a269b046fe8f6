//! Adapters against Def. 4.8, and against trying every static one.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use downbeat::budget::Budget;
use downbeat::matching::{Adapter, AdapterError, Mapping, Searched, WORD_LENGTH, Word, replay};
use downbeat::protocol::Protocol;
use fastrand::Rng;

use crate::protocols::{Builder, protocol, restarting, slow_start};
use crate::{NO_SOLVERS, best_match, literal, random};

const BRUTE_FORCE_LENGTH: usize = 4;

fn adapter(want: &Protocol, have: &Protocol) -> Option<Adapter> {
    best_match(want, have, NO_SOLVERS, false).adapter.map(Result::unwrap)
}

fn is_valid(want: &Protocol, have: &Protocol, words: &[Word]) -> bool {
    literal::reached_by(want, have, |_, _, operation| Some(words[operation].clone())).is_some()
}

/// Less is better.
fn cost(want: &Protocol, have: &Protocol, words: &[Word]) -> (Reverse<usize>, usize) {
    let has_namesake = |&o: &usize| words[o].iter().any(|&step| have.operations[step] == want.operations[o]);
    (Reverse((0..words.len()).filter(has_namesake).count()), words.iter().map(Vec::len).sum())
}

fn sequences<T: Clone>(items: &[T], length: usize) -> Vec<Vec<T>> {
    (0..length).fold(vec![vec![]], |shorter, _| {
        shorter
            .iter()
            .flat_map(|start| items.iter().map(move |item| [&start[..], std::slice::from_ref(item)].concat()))
            .collect()
    })
}

#[test]
fn no_static_adapter_is_better() {
    let (mut long, mut tables) = (0, 0);
    for seed in 0..2500 {
        let (want, have) = random::pair(seed, 4, &["a", "b"]);
        let Some(adapter) = adapter(&want, &have) else { continue };
        assert!(!matches!(adapter.searched, Searched::UpTo { cutoff: Some(_), .. }), "seed {seed}");
        let letters: Vec<usize> = (0..have.operations.len()).collect();
        let words: Vec<Word> = (0..=BRUTE_FORCE_LENGTH).flat_map(|length| sequences(&letters, length)).collect();
        let mut rivals = sequences(&words, want.operations.len());
        match &adapter.mapping {
            Mapping::Static(ours) => {
                assert!(is_valid(&want, &have, ours), "seed {seed}");
                rivals.retain(|rival| cost(&want, &have, rival) < cost(&want, &have, ours));
                long += usize::from(ours.iter().any(|word| word.len() > 1));
            }
            Mapping::Table(_) => tables += 1,
        }
        assert_eq!(rivals.iter().find(|rival| is_valid(&want, &have, rival)), None, "seed {seed}");
    }
    assert!(long > 30 && tables > 5, "{long} adapters with long words, {tables} tables");
}

#[test]
fn a_table_has_a_row_for_each_move_that_it_reaches_and_no_other() {
    let mut tables = 0;
    for seed in 0..2000 {
        let (want, have) = random::pair(seed, 6, &["a", "b", "c"]);
        let Some(Adapter { mapping: Mapping::Table(rows), skipped, .. }) = adapter(&want, &have) else { continue };
        let f = |i, j, o| rows.iter().find(|r| (r.want, r.have, r.operation) == (i, j, o)).map(|r| r.word.clone());
        let reached = literal::reached_by(&want, &have, f).unwrap();
        assert!(rows.iter().all(|row| reached.contains(&(row.want, row.have))), "seed {seed}");
        let empty: BTreeSet<usize> = rows.iter().filter(|row| row.word.is_empty()).map(|row| row.operation).collect();
        assert!(empty.iter().eq(&skipped), "seed {seed}");
        let mut shorter = rows.clone();
        shorter.pop();
        assert!(replay(&want, &have, &Mapping::Table(shorter), &Budget::default()).is_err(), "seed {seed}");
        tables += 1;
    }
    assert!(tables > 30, "only {tables} tables");
}

#[test]
fn the_replay_accepts_exactly_what_the_definition_does() {
    let mut accepted = 0;
    for seed in 0..4000 {
        let (want, have) = random::pair(seed, 3, &["a", "b"]);
        let rng = &mut Rng::with_seed(seed);
        let mut word = |_| (0..rng.usize(..3)).filter_map(|_| rng.choice(0..have.operations.len())).collect();
        let words: Vec<Word> = (0..want.operations.len()).map(&mut word).collect();
        let replayed = replay(&want, &have, &Mapping::Static(words.clone()), &Budget::default());
        assert_eq!(replayed.is_ok(), is_valid(&want, &have, &words), "seed {seed}");
        assert!(!matches!(replayed, Err(AdapterError::Stopped(_))));
        accepted += usize::from(replayed.is_ok());
    }
    assert!(accepted > 200, "only {accepted} accepted");
}

#[test]
fn a_word_may_come_back_to_its_state() {
    let reloading = |name| protocol(name, "", "").states("A", "", "").on("reload", "A", "A", "");
    let want = reloading("Want").operation("backup").0;
    let adapter = adapter(&want, &reloading("Have").0).unwrap();
    assert_eq!(adapter.mapping, Mapping::Static(vec![vec![0], vec![]]));
    assert_eq!((adapter.unused, adapter.skipped), (vec![1], vec![]));
}

#[test]
fn a_word_past_the_solvers_length_is_found_but_not_called_the_best() {
    let length = WORD_LENGTH + 3;
    let have = Builder(slow_start(length)).operation("start").0;
    let adapter = adapter(&restarting(), &have).unwrap();
    assert_eq!(adapter.mapping, Mapping::Static(vec![(0..length).collect(), vec![length]]));
    assert_eq!(adapter.searched, Searched::UpTo { word_length: WORD_LENGTH, cutoff: None });
}
