//! Each back end on right and wrong relations, and the exported encodings.

use std::io::Write;
use std::process::{Command, Stdio};

use downbeat::budget::Budget;
use downbeat::crosscheck::{ClaimedRelation, Definition, Solver, Unconfirmed, confirm, dimacs, interfaces_fit, smt2};
use downbeat::matching::interface_gaps;
use downbeat::protocol::{MatchKind, Protocol};

use crate::literal::{self, Pairs};
use crate::protocols::{protocol, server, strict_tomcat};
use crate::{KINDS, random, z3_is_expected};

fn ask(
    solver: Solver,
    want: &Protocol,
    have: &Protocol,
    definition: Definition,
    pairs: &Pairs,
) -> Result<(), Unconfirmed> {
    let contains = &|i, j| pairs.contains(&(i, j));
    confirm(ClaimedRelation { want, have, definition, contains }, solver, &Budget::default())
}

/// The true relation is confirmed, and every relation that differs from it in one pair is caught.
fn catches_every_wrong_pair(solver: Solver, cases: u64) {
    let (mut too_many, mut too_few) = (0, 0);
    for seed in 0..cases {
        let (want, have) = random::pair(seed, 3, &["a", "b"]);
        let truths = [
            (Definition::Simulation, literal::simulation(&want, &have)),
            (Definition::FSimulation, literal::f_simulation(&want, &have)),
        ];
        for (definition, truth) in truths {
            assert_eq!(ask(solver, &want, &have, definition, &truth), Ok(()), "seed {seed}");
            for pair in literal::all_pairs(&want, &have) {
                let (count, expected) = match truth.contains(&pair) {
                    true => (&mut too_few, Unconfirmed::TooFewPairs),
                    false => (&mut too_many, Unconfirmed::TooManyPairs),
                };
                let wrong = &truth ^ &Pairs::from([pair]);
                assert_eq!(ask(solver, &want, &have, definition, &wrong), Err(expected), "seed {seed}, {pair:?}");
                *count += 1;
            }
        }
    }
    assert!(too_many >= cases && too_few >= cases, "{too_many} with a pair too many, {too_few} with one too few");
}

/// Pairs that only support each other are missed, and a cycle of steps is no way to a goal.
fn sees_through_cycles(solver: Solver) {
    let (want, have) = (server(), strict_tomcat());
    assert_eq!(ask(solver, &want, &have, Definition::FSimulation, &Pairs::new()), Err(Unconfirmed::TooFewPairs));

    let want = protocol("Want", "", "Data").states("Off", "", "").states("On", "", "Data").on("go", "Off", "On", "").0;
    let have = protocol("Have", "", "Data").states("A B", "", "").on("go", "A", "B", "").on("go", "B", "A", "").0;
    let circular = Pairs::from([(0, 0), (0, 1)]);
    assert_eq!(ask(solver, &want, &have, Definition::FSimulation, &circular), Err(Unconfirmed::TooManyPairs));
}

#[test]
fn sat_catches_a_pair_too_many_or_too_few() {
    catches_every_wrong_pair(Solver::Sat, 300);
    sees_through_cycles(Solver::Sat);
}

#[test]
fn smt_catches_a_pair_too_many_or_too_few() {
    if z3_is_expected() {
        catches_every_wrong_pair(Solver::Smt, 14);
        sees_through_cycles(Solver::Smt);
    }
}

#[test]
fn both_comparisons_of_interfaces_agree() {
    for (seed, kind) in (0..1000).flat_map(|seed| KINDS.map(|kind| (seed, kind))) {
        let (want, have) = random::pair(seed, 1, &["a", "b"]);
        assert_eq!(interfaces_fit(&want, &have, kind), interface_gaps(&want, &have, kind).is_empty(), "seed {seed}");
    }
}

/// Every name gets characters that mean something in DIMACS or SMT-LIB.
fn with_awkward_names(mut protocol: Protocol) -> Protocol {
    let Protocol { name, requirements, capabilities, operations, states, .. } = &mut protocol;
    let states = states.iter_mut().map(|state| &mut state.name);
    for name in requirements.iter_mut().chain(capabilities).chain(operations).chain(states).chain([name]) {
        *name += "\n0\r(assert false)\n| \" \\ ; \0 é\u{2028}";
    }
    protocol
}

fn export_cases(count: u64) -> impl Iterator<Item = (Protocol, Protocol, MatchKind, bool)> {
    (0..count).flat_map(|seed| KINDS.map(|kind| (seed, kind))).map(|(seed, kind)| {
        let (want, have) = random::pair(seed, 4, &["a", "b"]);
        let holds = literal::holds(kind, &want, &have);
        (with_awkward_names(want), with_awkward_names(have), kind, holds)
    })
}

#[test]
fn dimacs_is_satisfiable_exactly_when_the_match_holds() {
    for (want, have, kind, holds) in export_cases(400) {
        let text = dimacs(&want, &have, kind);
        let mut solver = varisat::Solver::new();
        solver.add_formula(&varisat::dimacs::DimacsParser::parse(text.as_bytes()).unwrap());
        assert_eq!(solver.solve().unwrap(), holds, "{text}");
    }
}

#[test]
fn smt2_is_satisfiable_exactly_when_the_match_holds() {
    if !z3_is_expected() {
        return;
    }
    let (scripts, expected): (Vec<String>, Vec<&str>) = export_cases(50)
        .map(|(want, have, kind, holds)| (smt2(&want, &have, kind), if holds { "sat" } else { "unsat" }))
        .unzip();
    let mut z3 = Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    z3.stdin.take().unwrap().write_all(scripts.join("(reset)\n").as_bytes()).unwrap();
    let output = String::from_utf8(z3.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(output.lines().collect::<Vec<_>>(), expected);
    assert!(expected.contains(&"sat") && expected.contains(&"unsat"));
}

/// The test runs itself again with an empty PATH, since a process cannot safely change its own environment.
#[cfg(not(feature = "z3"))]
#[test]
fn a_missing_z3_is_an_error_of_its_own() {
    use downbeat::check::matches::{MatchError, Solvers, decide_claim};

    if std::env::var_os("DOWNBEAT_TEST_WITHOUT_PATH").is_some() {
        let claim = crate::claim(MatchKind::Flexible, &server(), &strict_tomcat());
        let outcome = decide_claim(&claim, Solvers { sat: false, smt: true }, &Budget::default());
        return assert!(matches!(outcome, Err(MatchError::SolverUnavailable(_))), "{outcome:?}");
    }
    let empty = tempfile::tempdir().unwrap();
    let mut rerun = Command::new(std::env::current_exe().unwrap());
    rerun.arg("a_missing_z3_is_an_error_of_its_own").env("PATH", empty.path()).env("DOWNBEAT_TEST_WITHOUT_PATH", "1");
    let output = String::from_utf8(rerun.output().unwrap().stdout).unwrap();
    assert!(output.contains("ok. 1 passed"), "{output}");
}
