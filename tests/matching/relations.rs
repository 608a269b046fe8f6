//! Relations, rounds, verdicts and reasons on random protocols.

use std::collections::BTreeSet;

use downbeat::budget::Budget;
use downbeat::check::matches::{Solvers, Verdict, confirmed_by};
use downbeat::crosscheck::Solver;
use downbeat::matching::{CELL_WORDS, Mismatch, Pairing, Unanswered, Word, f_simulation, simulation};
use downbeat::protocol::{MatchKind, Protocol};

use crate::literal::{self, Pairs};
use crate::{KINDS, NO_SOLVERS, best_match, decide, random};

const OPERATIONS: [&str; 3] = ["a", "b", "c"];

#[test]
fn both_relations_are_those_of_the_definitions() {
    let (budget, mut proper) = (Budget::default(), 0);
    for seed in crate::seeds::seeds_or(0..2000) {
        let (want, have) = random::pair(seed, 5, &OPERATIONS);
        let pairing = Pairing::new(&want, &have, &budget).unwrap();
        let by_name: Pairs = simulation(&pairing, &budget).unwrap().pairs().collect();
        let by_word: Pairs = f_simulation(&pairing, &budget).unwrap().pairs().collect();
        assert_eq!(by_name, literal::simulation(&want, &have), "seed {seed}");
        assert_eq!(by_word, literal::f_simulation(&want, &have), "seed {seed}");
        proper += usize::from(by_name != by_word && by_word != literal::compatible(&want, &have));
    }
    assert!(proper > 100, "only {proper} cases tell the relations apart");
}

#[test]
fn the_matrix_is_that_of_algorithm_1() {
    let (mut capped, mut long) = (0, 0);
    for seed in 0..600 {
        let (want, have) = random::pair(seed, 6, &["a", "b", "c", "d"]);
        let matrix = best_match(&want, &have, NO_SOLVERS, true).matrix.unwrap();
        let expected = literal::compute_fs(&want, &have);
        assert_eq!((matrix.rounds.len(), &matrix.cut_short), (expected.len(), &None), "seed {seed}");
        long += usize::from(expected.len() > 2);
        for (round, expected) in matrix.rounds.iter().zip(&expected) {
            assert!(round.iter().map(|entry| (entry.want, entry.have)).eq(expected.keys().copied()), "seed {seed}");
            for (entry, cells) in round.iter().zip(expected.values()) {
                assert!(entry.cells.iter().map(|cell| &cell.operation).eq(cells.keys()), "seed {seed}");
                for (cell, words) in entry.cells.iter().zip(cells.values()) {
                    let mut words: Vec<Word> = words.iter().cloned().collect();
                    words.sort_by_key(Vec::len);
                    assert_eq!(cell.capped, words.len() > CELL_WORDS, "seed {seed}");
                    assert_eq!(cell.words, words[..words.len().min(CELL_WORDS)], "seed {seed}");
                    capped += usize::from(cell.capped);
                }
            }
        }
    }
    assert!(capped > 10 && long > 10, "{capped} capped cells, {long} cases of three rounds or more");
}

#[test]
fn verdicts_follow_the_definitions_and_sat_confirms_them() {
    let mut outcomes = BTreeSet::new();
    for seed in crate::seeds::seeds_or(0..600) {
        let (want, have) = random::pair(seed, 4, &OPERATIONS);
        let holding: Vec<MatchKind> = KINDS.into_iter().filter(|&kind| literal::holds(kind, &want, &have)).collect();
        for kind in KINDS {
            assert_eq!(decide(kind, &want, &have, NO_SOLVERS).holds(), holding.contains(&kind), "seed {seed}, {kind}");
        }
        let found = best_match(&want, &have, Solvers::default(), false);
        assert_eq!(found.kind, holding.first().copied(), "seed {seed}");
        assert_eq!(confirmed_by(&found.cross_checks), [Solver::Sat], "seed {seed}");
        outcomes.insert(found.kind);
    }
    assert_eq!(outcomes.len(), 4);
}

/// The states in which an answer to the move can end, from any of `starts`.
fn ends(kind: MatchKind, want: &Protocol, have: &Protocol, told: &Unanswered, starts: &[usize]) -> BTreeSet<usize> {
    let alternatives = || literal::leaving(want, told.from).filter(|wanted| wanted.operation == told.operation);
    let namesake = have.operations.iter().position(|name| *name == want.operations[told.operation]);
    let ends_from = |&start: &usize| {
        let words = match kind {
            MatchKind::Flexible => literal::minimal_words(have, &[start]),
            _ => namesake.map(|operation| vec![operation]).into_iter().collect(),
        };
        let end = move |word: Word| {
            alternatives().map(|wanted| literal::answer(want, have, wanted, start, &word)).min().flatten()
        };
        words.into_iter().filter_map(end)
    };
    starts.iter().flat_map(ends_from).collect()
}

#[test]
fn a_reason_is_a_winning_strategy_for_the_wanted_protocol() {
    let mut deep = 0;
    for (seed, kind) in (0..2000).flat_map(|seed| [(seed, MatchKind::Plugin), (seed, MatchKind::Flexible)]) {
        let (want, have) = random::pair(seed, 4, &OPERATIONS);
        let Verdict::Fails(refusal) = decide(kind, &want, &have, NO_SOLVERS).verdict else { continue };
        let compatible = literal::compatible(&want, &have);
        let (moves, omitted) = match refusal.behaviour.unwrap() {
            None => {
                assert!(!refusal.gaps.is_empty(), "seed {seed}");
                continue;
            }
            Some(Mismatch::Initial(_)) => {
                assert!(!compatible.contains(&(want.initial, have.initial)), "seed {seed}");
                continue;
            }
            Some(Mismatch::Moves { moves, omitted }) => (moves, omitted),
        };
        let is_covered =
            |i, j| moves.iter().any(|m| m.from == i && (m.postponing.contains(&j) || m.dead_ends.contains(&j)));
        assert!(is_covered(want.initial, have.initial), "seed {seed}");
        assert!(moves.iter().any(|told| !told.dead_ends.is_empty()), "seed {seed}");
        for told in &moves {
            let fitting = |starts| {
                let ends = ends(kind, &want, &have, told, starts).into_iter();
                ends.filter(|&end| compatible.contains(&(told.to, end))).collect::<Vec<_>>()
            };
            assert!(fitting(&told.dead_ends).is_empty(), "seed {seed}");
            assert_eq!(fitting(&told.postponing), told.doomed, "seed {seed}");
            assert_eq!(told.obstacles.is_empty(), told.dead_ends.is_empty(), "seed {seed}");
            assert!(omitted > 0 || told.doomed.iter().all(|&end| is_covered(told.to, end)), "seed {seed}");
        }
        deep += usize::from(moves.len() > 1);
    }
    assert!(deep > 50, "only {deep} reasons have several moves");
}
