//! Pairs of protocols of any size, in the shapes that strain different parts of the matcher.

use downbeat::protocol::{Features, Protocol, State, Transition};
use fastrand::Rng;

pub struct Shape {
    pub name: &'static str,
    pub want: Protocol,
    pub have: Protocol,
}

const FEATURES: usize = 12;

/// Both protocols of each shape have `size` states.
pub fn shapes(size: usize) -> Vec<Shape> {
    let rng = &mut Rng::with_seed(1);
    let next = |from: usize, _| Some(from + 1).filter(|&to| to < size);
    let around = |from: usize, _| Some((from + 1) % size);
    let mut random = |operations, kind: &mut dyn FnMut(usize) -> State| {
        build(size, operations, kind, |_, _| Some(rng.usize(..size)))
    };
    let chain = build(size, 1, plain, next);
    let last_is_up = |state| switched(state, state + 1 == size);
    let [dense, other_dense] = [(); 2].map(|()| random(4, &mut plain));
    let [wide, other_wide] = [(); 2].map(|()| random(10, &mut plain));
    let [split, other_split] = [(); 2].map(|()| random(4, &mut alternating));
    let [varied, other_varied] = [(); 2].map(|()| random(4, &mut plain));
    let own_operations = build(size, size, alternating, |from, o| around(from, o).filter(|_| o == from));
    let shape = |name, want, have| Shape { name, want, have };
    vec![
        shape("chain", chain.clone(), chain),
        shape("chain, too short", build(size, 1, alternating, around), build(size, 1, alternating, next)),
        shape(
            "ring, two steps for one",
            build(size, 1, alternating, around),
            build(size, 1, |n| switched(n, n % 4 == 2), around),
        ),
        shape("ring, long words", build(size, 1, alternating, around), build(size, 1, last_is_up, around)),
        shape("ring, an operation a state", own_operations.clone(), renamed(own_operations)),
        shape("random, all pairs related", dense.clone(), other_dense.clone()),
        shape("random, 10 operations", wide, other_wide),
        shape("random, never up", split.clone(), other_dense.clone()),
        shape("random, with holes", dense, thinned(other_dense, rng)),
        shape("random, up and down", split.clone(), other_split),
        shape("random, renamed", split.clone(), renamed(split)),
        shape("random, distinct needs", with_needs(varied, 0.8, rng), with_needs(other_varied, 0.12, rng)),
    ]
}

fn plain(number: usize) -> State {
    switched(number, false)
}

fn alternating(number: usize) -> State {
    switched(number, number % 2 == 1)
}

/// An up state fits only another up state, and a down state only a down one.
fn switched(number: usize, up: bool) -> State {
    let features: Features = up.then_some(0).into_iter().collect();
    State { name: format!("State{number}"), needs: features.clone(), offers: features }
}

fn build(
    size: usize,
    operations: usize,
    state: impl FnMut(usize) -> State,
    mut target: impl FnMut(usize, usize) -> Option<usize>,
) -> Protocol {
    let names = |stem: &str, count: usize| (0..count).map(|number| format!("{stem}{number}")).collect();
    let states: Vec<State> = (0..size).map(state).collect();
    let mut transitions = Vec::new();
    for (from, operation) in (0..size).flat_map(|from| (0..operations).map(move |operation| (from, operation))) {
        if let Some(to) = target(from, operation) {
            let (needs, keeps) = (&states[from].needs | &states[to].needs, &states[from].offers & &states[to].offers);
            transitions.push(Transition { from, operation, to, needs, keeps });
        }
    }
    Protocol {
        name: "Generated".into(),
        requirements: names("Need", FEATURES),
        capabilities: names("Offer", FEATURES),
        operations: names("op", operations),
        states,
        transitions,
        ..Protocol::default()
    }
}

fn renamed(mut protocol: Protocol) -> Protocol {
    protocol.operations.iter_mut().for_each(|name| name.insert_str(0, "other_"));
    protocol
}

fn thinned(mut protocol: Protocol, rng: &mut Rng) -> Protocol {
    protocol.transitions.retain(|_| rng.u8(..5) > 0);
    protocol
}

/// Each transition gets needs and keeps of its own, so that nearly every move allows a different set of steps.
fn with_needs(mut protocol: Protocol, chance: f32, rng: &mut Rng) -> Protocol {
    let mut some = |chance: f32| (1..FEATURES).filter(|_| rng.f32() < chance).collect::<Features>();
    for (number, state) in protocol.states.iter_mut().enumerate() {
        *state = alternating(number);
        state.offers.extend(1..FEATURES);
    }
    for transition in &mut protocol.transitions {
        transition.needs =
            &some(chance) | &(&protocol.states[transition.from].needs | &protocol.states[transition.to].needs);
        transition.keeps = some(1.0 - chance);
    }
    protocol
}
