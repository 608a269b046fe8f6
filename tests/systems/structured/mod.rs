//! Seeded random specs with data, modules, channels, bounds, groups, time and refinement, against an interpreter
//! that works on structured values. It follows the manual, and shares no code with the product.

mod generate;
mod graph;
mod interpret;
mod oracle;
mod print;
mod tree;
mod values;

use std::collections::BTreeMap;

use downbeat::check::{self, Checked, Engine, Options, Outcome, Subject, Verdict, proofs};
use downbeat::load;
use downbeat::model::Model;
use rayon::prelude::*;

use self::oracle::Expected;
use self::tree::{Claim, Expr, VariableKind};
use crate::seeds::seeds_or;
use crate::{compile, forging, result, trace};

const SEEDS: std::ops::Range<u64> = 0..1000;

/// A spec as text, with what the interpreter makes of it.
struct Case {
    seed: u64,
    text: String,
    expected: Expected,
}

impl Case {
    /// Gives none where the system is too large.
    fn new(seed: u64) -> Option<Case> {
        let mut spec = generate::spec(seed);
        // Wrong values can come to the right count, so one more claim spells out the state that is found last.
        if let Ok(states) = oracle::decide(&spec)?.states {
            let values = spec.system.variables.iter().zip(states.last()?.iter());
            let equations = values
                .filter(|(variable, _)| !matches!(variable.kind, VariableKind::Channel { .. }))
                .map(|(variable, value)| Expr::name(&variable.name).binary("==", Expr::Literal(value.clone())));
            spec.system.claims.push(("farthest".into(), Claim::Reachable(Expr::conjunction(equations)?)));
        }
        Some(Case { seed, text: spec.to_string(), expected: oracle::decide(&spec)? })
    }

    fn context(&self) -> String {
        format!("seed {}, fault {:?}\n{}", self.seed, self.expected.states.as_ref().err(), self.text)
    }

    fn model(&self, text: &str) -> Model {
        compile(text).unwrap_or_else(|errors| panic!("{errors}\n{}", self.context())).models.remove(0)
    }

    fn check(&self, model: &Model, engine: Engine) -> Checked {
        let context = self.context();
        let checked = check::system(model, &Options { engine, ..Options::default() });
        let checked = checked.unwrap_or_else(|error| panic!("{engine:?}: {}\n{context}", error.message));
        let mut names: Vec<&String> = checked.results.iter().map(|result| &result.claim).collect();
        names.sort();
        assert_eq!(names, Vec::from_iter(self.expected.claims.keys()), "{engine:?} {context}");
        for result in &checked.results {
            let answer = self.expected.claims[&result.claim];
            let context = format!("{engine:?} {} {:?}\n{context}", result.claim, result.remark);
            assert_ne!(result.outcome(), Outcome::Bug, "{context}");
            if !(answer.may_be_unknown && result.verdict == Verdict::Unknown) {
                assert_eq!(result.verdict, answer.verdict, "{context}");
            }
            if answer.steps.is_some() {
                assert_eq!(trace(result).map(|trace| trace.steps.len()), answer.steps, "{context}");
            }
        }
        let count = self.expected.states.as_ref().ok().map(|states| states.len().into());
        assert_eq!(checked.states, count, "{engine:?} {context}");
        checked
    }
}

fn for_each_case(seeds: std::ops::Range<u64>, test: impl Fn(Case) + Sync + Send) {
    seeds_or(seeds).into_par_iter().for_each(|seed| Case::new(seed).into_iter().for_each(&test));
}

#[test]
fn both_engines_give_the_interpreters_counts_verdicts_and_trace_lengths() {
    for_each_case(SEEDS, |case| {
        let model = case.model(&case.text);
        case.check(&model, Engine::Explicit);
        case.check(&model, Engine::Symbolic);
    });
}

#[test]
fn every_verdict_gets_a_proof_that_the_checker_accepts() {
    for_each_case(0..300, |case| {
        let model = case.model(&case.text);
        let checked = case.check(&model, Engine::Explicit);
        let mut kept = forging::Kept::default();
        let proved = proofs::prove(Subject::System(&model), &Options::default(), &mut kept).unwrap();
        let verified = proofs::verify(Subject::System(&model), &Options::default(), &kept);
        // A claim that a bound or a stopped clock leaves unknown has no proof.
        for decided in checked.results.iter().filter(|own| own.verdict != Verdict::Unknown) {
            for found in [result(&proved, &decided.claim), result(&verified, &decided.claim)] {
                let context = format!("{} {:?}\n{}", found.claim, found.remark, case.context());
                assert_eq!((found.verdict, found.is_rejected()), (decided.verdict, false), "{context}");
            }
        }
        let decided = |run: &Checked| run.results.iter().filter(|own| own.verdict != Verdict::Unknown).count();
        assert_eq!([decided(&proved), decided(&verified)], [decided(&checked); 2], "{}", case.context());
    });
}

#[test]
fn formatting_keeps_the_meaning_and_has_one_result() {
    for_each_case(0..300, |case| {
        let format = |text: &str| {
            load::format(Default::default(), text).unwrap_or_else(|errors| panic!("{errors:?}\n{}", case.context()))
        };
        let formatted = format(&case.text);
        assert_eq!(format(&formatted), formatted, "{}", case.context());
        case.check(&case.model(&formatted), Engine::Explicit);
    });
}

/// Pieces of text that each show a construct.
#[rustfmt::skip]
const CONSTRUCTS: &[&str] = &[
    ": R", ": E", ": T", ": optional ", ": set of ", ": list of ", "of optional ", "of set of ", "of list of ", "of R",
    "of E", "optional set", "optional list", "optional R", "optional E", "set of int", " is E", " is not ", " is {",
    "tail(", "prefix(", "all(", "some(", "count(", "sum(", "min(x", "max(x", "{x", "[x", " in 1..n", " in wire",
    "before(", "enabled(", ".f := ", "] := ", " := any", " = any", "let ", "for ", "require ", "choose ", " minimizing ",
    " where ", "  channel ", "lossy channel ", "  unordered channel ", "lossy unordered channel ", "channel wire[",
    "send ", "receive ", "procedure ", "use part =", "use part[", "module Part2", ": type", "LIMIT = (", "def outer_",
    "procedure outer_", "].p0(", "bounded var ", "  fair ", "fair(", "strong fair", "timer ", "prompt action ",
    " despite ", "assume often(",
];

const FAULTS: [&str; 7] =
    ["NoneAsValue", "MissingField", "OutsideList", "OutsideArray", "ExtremeOfNothing", "OutsideDomain", "FullChannel"];

/// What a case adds to the comparison. A construct counts only in a system that has no fault and some states.
fn features(case: &Case) -> Vec<String> {
    let Expected { states, claims, reaches_bound, stops_clock } = &case.expected;
    let mut features = Vec::new();
    match states {
        Ok(states) if states.len() < 4 => return features,
        Ok(_) => features.extend(CONSTRUCTS.iter().filter(|own| case.text.contains(**own)).map(|own| own.to_string())),
        Err(fault) => features.push(format!("{fault:?}")),
    }
    for (name, answer) in claims {
        let kind = name.rsplit('.').next().unwrap().trim_end_matches(|c: char| c.is_ascii_digit());
        features.push(format!("{kind} {}", answer.verdict));
    }
    features.extend(reaches_bound.then(|| "a cut branch".into()));
    features.extend(stops_clock.then(|| "a stopped clock".into()));
    features
}

#[test]
fn the_usual_seeds_reach_every_construct_fault_and_verdict() {
    let mut seen = BTreeMap::<String, usize>::new();
    let found: Vec<String> =
        SEEDS.into_par_iter().filter_map(|seed| Some(features(&Case::new(seed)?))).flatten().collect();
    for feature in found {
        *seen.entry(feature).or_default() += 1;
    }
    let kinds = ["in_range", "no_deadlock", "assumptions_possible", "refining"].iter().chain(&generate::CLAIM_KINDS);
    let verdicts = kinds.flat_map(|kind| [format!("{kind} holds"), format!("{kind} fails")]);
    let others = CONSTRUCTS.iter().chain(&FAULTS).chain(&["a cut branch", "a stopped clock"]);
    let wanted = verdicts.chain(others.map(|own| own.to_string()));
    let rare: Vec<String> = wanted.filter(|own| seen.get(own).is_none_or(|&count| count < 3)).collect();
    assert!(rare.is_empty(), "{rare:?} in {seen:#?}");
}
