//! A system that is written as SMV keeps its verdicts, for our own reader and for NuSMV.

use downbeat::check::Verdict;
use downbeat::load::to_smv;

use super::{generate, oracle, seeds_or};
use crate::foreign::peers::{Truths, nusmv};
use crate::foreign::read;
use crate::spec;

#[test]
fn an_export_keeps_every_verdict_that_it_states() {
    let (mut stated, mut left_out) = (0, 0);
    for seed in seeds_or(0..200) {
        let mut system = generate::system(seed);
        // NuSMV lists a range value by value.
        system.padding = 0;
        let Some(Ok(expected)) = oracle::decide(&system) else { continue };
        let written = to_smv(&spec(&system.to_string()).models[0]).unwrap();
        let context = format!("seed {seed}\n{system}\n{}", written.text);
        let results = read("m.smv", &written.text).unwrap_or_else(|errors| panic!("{errors}\n{context}")).1.results;
        let ours: Truths = results.into_iter().map(|result| (result.claim, result.verdict != Verdict::Fails)).collect();
        for (truths, printed) in [(ours, String::new())].into_iter().chain(nusmv(&written.text)) {
            for claim in expected.claims.iter().filter(|claim| claim.verdict != Verdict::Unknown) {
                let truth =
                    truths.get(&claim.name).copied().or(truths.get(&format!("not {}", claim.name)).map(|truth| !truth));
                let is_stated = written.left_out.iter().all(|(name, _)| *name != claim.name);
                assert_eq!(
                    truth.map(Verdict::from),
                    is_stated.then_some(claim.verdict),
                    "{}\n{printed}\n{context}",
                    claim.name
                );
                *if is_stated { &mut stated } else { &mut left_out } += 1;
            }
        }
    }
    assert!(stated > 700 && left_out < stated / 4, "{stated} {left_out}");
}
