//! The paper's examples, and the rules that are easy to get wrong.

use downbeat::check::matches::{Solvers, confirmed_by};
use downbeat::matching::Mapping;
use downbeat::protocol::MatchKind::{Exact, Flexible, Plugin};

use crate::protocols::*;
use crate::{best_match, decide, z3_is_expected};

#[test]
fn claims_come_out_as_the_paper_and_its_corrections_say() {
    let solvers = Solvers { sat: true, smt: z3_is_expected() };
    for (kind, have, want, holds) in [
        (Exact, apache(), server(), true),
        (Exact, tomcat(), server(), false),
        (Plugin, tomcat(), server(), true),
        (Plugin, strict_tomcat(), server(), false),
        (Flexible, strict_tomcat(), server(), true),
        (Flexible, unstoppable_tomcat(), server(), false),
        (Flexible, two_doors(), either_way(), false),
        (Flexible, either_way(), two_doors(), true),
        (Flexible, restarting(), hot_reload(), true),
        (Flexible, restarting(), inert(), false),
        (Flexible, widening_by_restart(), widening(), false),
    ] {
        let decided = decide(kind, &want, &have, solvers);
        assert_eq!(decided.holds(), holds, "{kind} match of {} for {}", have.name, want.name);
        assert_eq!(confirmed_by(&decided.cross_checks).len(), 1 + usize::from(solvers.smt));
    }
}

#[test]
fn the_strict_tomcat_gets_the_adapter_of_example_5_1() {
    let have = strict_tomcat();
    let adapter = best_match(&server(), &have, Solvers::default(), false).adapter.unwrap().unwrap();
    let Mapping::Static(words) = adapter.mapping else { panic!("{adapter:?}") };
    let named: Vec<Vec<&str>> = words.iter().map(|word| word.iter().map(|&o| &*have.operations[o]).collect()).collect();
    assert_eq!(named, [&["Install", "Configure"][..], &["Start"], &["Stop"], &["Uninstall"]]);
}

#[test]
fn the_unstoppable_tomcat_loses_one_wanted_state_a_round() {
    let matrix = best_match(&server(), &unstoppable_tomcat(), Solvers::default(), true).matrix.unwrap();
    let left: Vec<Vec<usize>> = matrix.rounds.iter().map(|round| round.iter().map(|e| e.want).collect()).collect();
    assert_eq!(left, [&[0, 0, 0, 1, 1, 1][..], &[0, 0, 0], &[]]);
}
