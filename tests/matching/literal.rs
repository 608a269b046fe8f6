//! The paper to the letter, however slow: Def. 4.3, the words of Def. 4.6, and Algorithm 1.

use std::collections::{BTreeMap, BTreeSet};

use downbeat::matching::Word;
use downbeat::protocol::{Features, MatchKind, Protocol, Transition};

pub type Pairs = BTreeSet<(usize, usize)>;
/// For each pair that is left, the words of each operation that leaves its wanted state.
pub type Round = BTreeMap<(usize, usize), BTreeMap<usize, BTreeSet<Word>>>;

type Names<'a> = BTreeSet<&'a String>;

/// H and G, or ρ and χ.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Label<'a>(Names<'a>, Names<'a>);

impl<'a> Label<'a> {
    fn new(protocol: &'a Protocol, h: &Features, g: &Features) -> Self {
        Label(
            h.iter().map(|&r| &protocol.requirements[r]).collect(),
            g.iter().map(|&c| &protocol.capabilities[c]).collect(),
        )
    }

    fn of_state(protocol: &'a Protocol, state: usize) -> Self {
        Label::new(protocol, &protocol.states[state].needs, &protocol.states[state].offers)
    }

    fn of(protocol: &'a Protocol, transition: &Transition) -> Self {
        Label::new(protocol, &transition.needs, &transition.keeps)
    }

    fn accepts(&self, offered: &Label) -> bool {
        self.0.is_superset(&offered.0) && self.1.is_subset(&offered.1)
    }
}

pub fn leaving(protocol: &Protocol, state: usize) -> impl Iterator<Item = &Transition> {
    protocol.transitions.iter().filter(move |transition| transition.from == state)
}

pub fn all_pairs(n: &Protocol, s: &Protocol) -> impl Iterator<Item = (usize, usize)> {
    (0..n.states.len()).flat_map(|i| (0..s.states.len()).map(move |j| (i, j)))
}

pub fn compatible(n: &Protocol, s: &Protocol) -> Pairs {
    all_pairs(n, s).filter(|&(i, j)| Label::of_state(n, i).accepts(&Label::of_state(s, j))).collect()
}

/// Def. 4.6: every way for a word to run, with its label and its last state.
fn runs<'a>(s: &'a Protocol, start: usize, word: &[usize]) -> BTreeSet<(Label<'a>, usize)> {
    word.iter().fold(BTreeSet::from([(Label::of_state(s, start), start)]), |runs, &operation| {
        let longer = runs.iter().flat_map(|(so_far, state)| {
            leaving(s, *state).filter(|step| step.operation == operation).map(|step| {
                let Label(h, g) = Label::of(s, step);
                (Label(&so_far.0 | &h, &so_far.1 & &g), step.to)
            })
        });
        longer.collect()
    })
}

/// Where the word ends, if it answers the wanted transition from `start`.
pub fn answer(n: &Protocol, s: &Protocol, wanted: &Transition, start: usize, word: &[usize]) -> Option<usize> {
    runs(s, start, word).into_iter().find(|(label, _)| Label::of(n, wanted).accepts(label)).map(|(_, end)| end)
}

/// The words from the path's last state that repeat no state.
pub fn minimal_words(s: &Protocol, path: &[usize]) -> BTreeSet<Word> {
    let mut words = BTreeSet::from([Word::new()]);
    for step in leaving(s, path[path.len() - 1]).filter(|step| !path.contains(&step.to)) {
        let rests = minimal_words(s, &[path, &[step.to]].concat());
        words.extend(rests.into_iter().map(|rest| [vec![step.operation], rest].concat()));
    }
    words
}

/// Def. 4.3, as a greatest fixpoint.
pub fn simulation(n: &Protocol, s: &Protocol) -> Pairs {
    let mut pairs = compatible(n, s);
    loop {
        let before = pairs.clone();
        pairs.retain(|&(i, j)| {
            leaving(n, i).all(|wanted| {
                leaving(s, j).any(|offered| {
                    s.operations[offered.operation] == n.operations[wanted.operation]
                        && Label::of(n, wanted).accepts(&Label::of(s, offered))
                        && before.contains(&(wanted.to, offered.to))
                })
            })
        });
        if pairs == before {
            return pairs;
        }
    }
}

/// Algorithm 1: F after the first refinement, and after each later one that changes it.
pub fn compute_fs(n: &Protocol, s: &Protocol) -> Vec<Round> {
    let cells = |i, j| leaving(n, i).map(|wanted| (wanted.operation, minimal_words(s, &[j]))).collect();
    let mut f: Round = compatible(n, s).into_iter().map(|(i, j)| ((i, j), cells(i, j))).collect();
    let mut rounds = Vec::new();
    loop {
        let before = f.clone();
        for (&(i, j), cells) in &mut f {
            for (&operation, words) in cells {
                words.retain(|word| {
                    leaving(n, i).filter(|wanted| wanted.operation == operation).all(|wanted| {
                        answer(n, s, wanted, j, word).is_some_and(|end| before.contains_key(&(wanted.to, end)))
                    })
                });
            }
        }
        f.retain(|_, cells| cells.values().all(|words| !words.is_empty()));
        if f == before && !rounds.is_empty() {
            return rounds;
        }
        rounds.push(f.clone());
    }
}

pub fn f_simulation(n: &Protocol, s: &Protocol) -> Pairs {
    compute_fs(n, s).pop().unwrap().into_keys().collect()
}

/// Defs. 4.4, 4.5 and 4.9.
pub fn holds(kind: MatchKind, n: &Protocol, s: &Protocol) -> bool {
    let within = |these: &[String], those: &[String]| these.iter().all(|name| those.contains(name));
    let features_fit = |n: &Protocol, s: &Protocol| {
        within(&s.requirements, &n.requirements) && within(&n.capabilities, &s.capabilities)
    };
    let plugs_in = |n: &Protocol, s: &Protocol| features_fit(n, s) && within(&n.operations, &s.operations);
    let start = (n.initial, s.initial);
    match kind {
        MatchKind::Exact => plugs_in(n, s) && plugs_in(s, n) && simulation(n, s).contains(&start),
        MatchKind::Plugin => plugs_in(n, s) && simulation(n, s).contains(&start),
        MatchKind::Flexible => features_fit(n, s) && f_simulation(n, s).contains(&start),
    }
}

/// Def. 4.8 for one f: the pairs that it reaches, if it meets the definition on all of them.
pub fn reached_by(n: &Protocol, s: &Protocol, f: impl Fn(usize, usize, usize) -> Option<Word>) -> Option<Pairs> {
    let (mut reached, mut pending) = (Pairs::new(), vec![(n.initial, s.initial)]);
    while let Some((i, j)) = pending.pop() {
        if !Label::of_state(n, i).accepts(&Label::of_state(s, j)) {
            return None;
        }
        if reached.insert((i, j)) {
            for wanted in leaving(n, i) {
                pending.push((wanted.to, answer(n, s, wanted, j, &f(i, j, wanted.operation)?)?));
            }
        }
    }
    Some(reached)
}
