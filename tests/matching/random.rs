//! Small seeded protocols, deterministic and well formed.

use downbeat::protocol::{Features, Protocol, State, Transition};
use fastrand::Rng;

/// A wanted and an offered protocol. Each has its own selection and order of names.
pub fn pair(seed: u64, most_states: usize, operations: &[&str]) -> (Protocol, Protocol) {
    let rng = &mut Rng::with_seed(seed);
    // An offer that needs less and gives more makes matches about as common as mismatches.
    let lean = rng.f32() * 0.4;
    let want = protocol(rng, "Want", most_states, operations, 0.5 + lean, 0.5 - lean);
    let have = match rng.u8(..4) {
        0 => varied(rng, &want),
        _ => protocol(rng, "Have", most_states, operations, 0.5 - lean, 0.5 + lean),
    };
    (want, have)
}

fn names(rng: &mut Rng, pool: &[&str]) -> Vec<String> {
    let mut names: Vec<String> = pool.iter().filter(|_| rng.u8(..12) > 0).map(|&name| name.into()).collect();
    rng.shuffle(&mut names);
    names
}

fn some_of(rng: &mut Rng, all: impl IntoIterator<Item = usize>, chance: f32) -> Features {
    all.into_iter().filter(|_| rng.f32() < chance).collect()
}

fn protocol(rng: &mut Rng, name: &str, most_states: usize, operations: &[&str], need: f32, give: f32) -> Protocol {
    let (requirements, capabilities) = (names(rng, &["Disk", "Net"]), names(rng, &["Api", "Data"]));
    let operations = names(rng, operations);
    let states: Vec<State> = (0..rng.usize(1..=most_states))
        .map(|number| State {
            name: format!("{name}{number}"),
            needs: some_of(rng, 0..requirements.len(), need),
            offers: some_of(rng, 0..capabilities.len(), give),
        })
        .collect();
    let (density, mut transitions) = (0.4 + rng.f32() * 0.6, Vec::new());
    for from in 0..states.len() {
        for operation in some_of(rng, 0..operations.len(), density) {
            let to = rng.usize(..states.len());
            for _ in 0..[1, 1, 2, 3][rng.usize(..4)] {
                let needs = &(&states[from].needs | &states[to].needs) | &some_of(rng, 0..requirements.len(), 0.3);
                let keeps = some_of(rng, &states[from].offers & &states[to].offers, 0.8);
                transitions.push(Transition { from, operation, to, needs, keeps });
            }
        }
    }
    rng.shuffle(&mut transitions);
    let initial = rng.usize(..states.len());
    Protocol {
        name: name.into(),
        requirements,
        capabilities,
        operations,
        states,
        initial,
        transitions,
        ..Protocol::default()
    }
}

/// A near copy, so that exact and plug-in matches come up.
fn varied(rng: &mut Rng, original: &Protocol) -> Protocol {
    let mut copy = Protocol { name: "Have".into(), ..original.clone() };
    match rng.u8(..4) {
        0 => drop(copy.transitions.pop()),
        1 => copy.capabilities.push("Extra".into()),
        2 => rng.shuffle(&mut copy.operations),
        _ => copy.initial = rng.usize(..copy.states.len()),
    }
    copy
}
