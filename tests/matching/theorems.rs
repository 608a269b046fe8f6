//! Two statements of the matching paper, proved for all protocols up to a size.
//!
//! The protocols are unknowns of a SAT problem that asks for a counterexample. Its refutation is checked. A smaller
//! protocol is one whose other states, operations and features are not used, or whose alternatives are equal.

use downbeat::budget::Budget;
use downbeat::crosscheck::satisfiable;
use varisat::{CnfFormula, ExtendFormula, Lit};

const STATES: usize = 3;
const OPERATIONS: usize = 2;
/// Requirements, and as many capabilities.
const FEATURES: usize = 2;
/// Transitions for one operation in one state.
const ALTERNATIVES: usize = 2;
const LONGEST_WORD: usize = 4;

#[derive(Default)]
struct Circuit(CnfFormula);

/// ρ and χ of a state, H and G of a transition, or a protocol's interface.
#[derive(Clone)]
struct Label {
    needs: Vec<Lit>,
    gives: Vec<Lit>,
}

struct Move {
    /// At most one is true, and none if the state lacks the operation.
    targets: Vec<Lit>,
    alternatives: Vec<Label>,
}

struct Protocol {
    states: Vec<Label>,
    /// By state and operation.
    moves: Vec<Vec<Move>>,
}

impl Circuit {
    fn fresh(&mut self, count: usize) -> Vec<Lit> {
        (0..count).map(|_| self.0.new_lit()).collect()
    }

    fn all(&mut self, parts: impl IntoIterator<Item = Lit>) -> Lit {
        let (parts, all) = (Vec::from_iter(parts), self.0.new_lit());
        parts.iter().for_each(|&part| self.0.add_clause(&[!all, part]));
        self.0.add_clause(&parts.iter().map(|&part| !part).chain([all]).collect::<Vec<_>>());
        all
    }

    fn any(&mut self, parts: impl IntoIterator<Item = Lit>) -> Lit {
        !self.all(parts.into_iter().map(|part| !part))
    }

    fn every<T>(&mut self, items: impl IntoIterator<Item = T>, mut part: impl FnMut(&mut Self, T) -> Lit) -> Lit {
        let parts: Vec<Lit> = items.into_iter().map(|item| part(self, item)).collect();
        self.all(parts)
    }

    fn some<T>(&mut self, items: impl IntoIterator<Item = T>, mut part: impl FnMut(&mut Self, T) -> Lit) -> Lit {
        !self.every(items, |this, item| !part(this, item))
    }

    fn at_most_one(&mut self, count: usize) -> Vec<Lit> {
        let options = self.fresh(count);
        (0..count).for_each(|a| (0..a).for_each(|b| self.0.add_clause(&[!options[a], !options[b]])));
        options
    }

    fn label(&mut self) -> Label {
        Label { needs: self.fresh(FEATURES), gives: self.fresh(FEATURES) }
    }

    fn subset(&mut self, part: &[Lit], whole: &[Lit]) -> Lit {
        self.every(part.iter().zip(whole), |this, (&inner, &outer)| this.any([!inner, outer]))
    }

    /// It needs no more and gives no less.
    fn meets(&mut self, offered: &Label, wanted: &Label) -> Lit {
        let parts = [self.subset(&offered.needs, &wanted.needs), self.subset(&wanted.gives, &offered.gives)];
        self.all(parts)
    }

    /// Deterministic (Def. 3.2) and well formed (Def. 3.3).
    fn protocol(&mut self) -> Protocol {
        let states: Vec<Label> = (0..STATES).map(|_| self.label()).collect();
        let mut a_move = |from: usize| {
            let (targets, alternatives) =
                (self.at_most_one(STATES), (0..ALTERNATIVES).map(|_| self.label()).collect::<Vec<_>>());
            for (to, label) in (0..STATES).flat_map(|to| alternatives.iter().map(move |label| (to, label))) {
                let covers_ends = self.every([from, to], |this, end| this.meets(&states[end], label));
                self.0.add_clause(&[!targets[to], covers_ends]);
            }
            Move { targets, alternatives }
        };
        let moves = (0..STATES).map(|from| (0..OPERATIONS).map(|_| a_move(from)).collect()).collect();
        Protocol { states, moves }
    }

    /// Def. 4.6: the path of states and operations exists, and for each wanted alternative, some alternatives of its
    /// steps add up to a label that meets it.
    fn answers(&mut self, have: &Protocol, path: &[(usize, usize)], end: usize, wanted: &[Label]) -> Lit {
        let ends = path.iter().skip(1).map(|&(state, _)| state).chain([end]);
        let exists =
            self.all(path.iter().zip(ends).map(|(&(state, operation), to)| have.moves[state][operation].targets[to]));
        let is_met = self.every(wanted, |this, wanted| {
            this.some(0..ALTERNATIVES.pow(path.len() as u32), |this, choice| {
                let step = |(&(state, operation), at): (&(usize, usize), u32)| {
                    have.moves[state][operation].alternatives[choice / ALTERNATIVES.pow(at) % ALTERNATIVES].clone()
                };
                let labels = if path.is_empty() {
                    vec![have.states[end].clone()]
                } else {
                    path.iter().zip(0..).map(step).collect()
                };
                let sum = this.sum(&labels);
                this.meets(&sum, wanted)
            })
        });
        self.all([exists, is_met])
    }

    fn sum(&mut self, labels: &[Label]) -> Label {
        let needs = (0..FEATURES).map(|at| self.any(labels.iter().map(|label| label.needs[at]))).collect();
        Label { needs, gives: (0..FEATURES).map(|at| self.all(labels.iter().map(|label| label.gives[at]))).collect() }
    }

    /// Some word that repeats no state, and is at most this long, answers from `start` and ends in `end`.
    fn answers_without_loop(
        &mut self,
        have: &Protocol,
        (start, end): (usize, usize),
        wanted: &[Label],
        longest: usize,
    ) -> Lit {
        let (mut open, mut paths) = (vec![(Vec::<(usize, usize)>::new(), start)], Vec::new());
        while let Some((path, here)) = open.pop() {
            if here == end {
                paths.push(path);
            } else if path.len() < longest {
                let unseen = (0..STATES).filter(|&next| next != here && path.iter().all(|&(state, _)| state != next));
                open.extend(
                    unseen
                        .flat_map(|next| (0..OPERATIONS).map(move |operation| (next, operation)))
                        .map(|(next, operation)| ([&path[..], &[(here, operation)]].concat(), next)),
                );
            }
        }
        self.some(paths, |this, path| this.answers(have, &path, end, wanted))
    }

    /// The relation meets Def. 4.3 or 4.8, where `answered` says that a wanted move is answered between two offered states.
    fn simulates(
        &mut self,
        want: &Protocol,
        have: &Protocol,
        related: &[Vec<Lit>],
        answered: impl Fn(&mut Self, (usize, usize), usize, &Move) -> Lit,
    ) -> Lit {
        let pairs = || (0..STATES).flat_map(|i| (0..STATES).map(move |j| (i, j)));
        self.every(pairs(), |this, (i, j)| {
            let follows = this.every(want.moves[i].iter().enumerate(), |this, (operation, wanted)| {
                let ends: Vec<Lit> = (0..STATES).map(|end| answered(this, (j, end), operation, wanted)).collect();
                this.every(0..STATES, |this, target| {
                    let ends_well = this.some(0..STATES, |this, end| this.all([ends[end], related[target][end]]));
                    this.any([!wanted.targets[target], ends_well])
                })
            });
            let is_compatible = this.meets(&have.states[j], &want.states[i]);
            let both = this.all([is_compatible, follows]);
            this.any([!related[i][j], both])
        })
    }

    fn allows(mut self, facts: &[Lit]) -> bool {
        facts.iter().for_each(|&fact| self.0.add_clause(&[fact]));
        satisfiable(&self.0, &Budget::default()).unwrap()
    }
}

/// Whether some relation shows the one kind of match and not the other. Flexible words repeat no state, as in the paper.
fn can_differ(plugin_holds: bool) -> bool {
    let mut circuit = Circuit::default();
    let (want, have) = (circuit.protocol(), circuit.protocol());
    let related: Vec<Vec<Lit>> = (0..STATES).map(|_| circuit.fresh(STATES)).collect();
    let (interfaces, operations) =
        ([circuit.label(), circuit.label()], [circuit.fresh(OPERATIONS), circuit.fresh(OPERATIONS)]);
    let (features_fit, operations_fit) =
        (circuit.meets(&interfaces[1], &interfaces[0]), circuit.subset(&operations[0], &operations[1]));
    let by_name = circuit.simulates(&want, &have, &related, |this, (start, end), operation, wanted| {
        this.answers(&have, &[(start, operation)], end, &wanted.alternatives)
    });
    let by_word = circuit.simulates(&want, &have, &related, |this, ends, _, wanted| {
        this.answers_without_loop(&have, ends, &wanted.alternatives, STATES - 1)
    });
    let plugin = circuit.all([features_fit, operations_fit, by_name, related[0][0]]);
    let flexible = circuit.all([features_fit, by_word, related[0][0]]);
    circuit.allows(&if plugin_holds { vec![plugin, !flexible] } else { vec![!plugin, flexible, operations_fit] })
}

#[test]
fn property_4_1_a_plugin_match_is_a_flexible_one() {
    assert!(!can_differ(true));
}

#[test]
fn the_converse_of_property_4_1_is_false() {
    assert!(can_differ(false));
}

/// Whether a word of this length can answer a wanted move where no short word without a loop ends in the same state.
fn can_need(length: usize, longest_without_loop: usize) -> bool {
    let mut circuit = Circuit::default();
    let have = circuit.protocol();
    let wanted: Vec<Label> = (0..ALTERNATIVES).map(|_| circuit.label()).collect();
    let (places, mut taken): (Vec<Vec<Lit>>, _) =
        ((0..=length).map(|_| circuit.at_most_one(STATES)).collect(), vec![Vec::new(); ALTERNATIVES]);
    let mut facts = vec![places[0][0]];
    for at in 0..length {
        let used: Vec<Label> = (0..ALTERNATIVES).map(|_| circuit.label()).collect();
        let steps = (0..STATES).flat_map(|from| have.moves[from].iter().map(move |step| (from, step)));
        facts.push(circuit.some(steps, |this, (from, step)| {
            let arrives = this.some(0..STATES, |this, to| this.all([step.targets[to], places[at + 1][to]]));
            let has_labels = this.every(&used, |this, used| {
                this.some(&step.alternatives, |this, label| {
                    this.every([(label, used), (used, label)], |this, (a, b)| this.meets(a, b))
                })
            });
            this.all([places[at][from], arrives, has_labels])
        }));
        taken.iter_mut().zip(used).for_each(|(labels, label)| labels.push(label));
    }
    facts.push(circuit.every(taken.iter().zip(&wanted), |this, (labels, wanted)| {
        let sum = this.sum(labels);
        this.meets(&sum, wanted)
    }));
    facts.push(circuit.every(0..STATES, |this, end| {
        let has_short_word = this.answers_without_loop(&have, (0, end), &wanted, longest_without_loop);
        this.any([!places[length][end], !has_short_word])
    }));
    circuit.allows(&facts)
}

/// The short word ends in the same state, so every f-simulation stays one when its words are replaced.
#[test]
fn remark_4_3_words_without_loops_suffice() {
    assert!((1..=LONGEST_WORD).all(|length| !can_need(length, STATES - 1)));
}

#[test]
fn shorter_words_than_those_do_not() {
    assert!(can_need(LONGEST_WORD, STATES - 2));
}
