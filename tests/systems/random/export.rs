//! A system that is written as SMV keeps its verdicts, for our own reader and for NuSMV.

use std::sync::Arc;

use downbeat::check::{self, ClaimResult, Verdict};
use downbeat::load::to_smv;
use downbeat::model::{Claim, Constraint, Fairness, Goal, Model, Role};

use super::{generate, oracle, seeds_or};
use crate::foreign::peers::{Truths, nusmv};
use crate::foreign::read;
use crate::{both_engines, spec};

/// What our reader says of an SMV file, and NuSMV if it is there, each with what it printed.
fn opinions(text: &str, context: &str) -> impl Iterator<Item = (Truths, String)> + use<> {
    let results = read("m.smv", text).unwrap_or_else(|errors| panic!("{errors}\n{context}")).1.results;
    let ours: Truths = results.into_iter().map(|result| (result.claim, result.verdict != Verdict::Fails)).collect();
    [(ours, String::new())].into_iter().chain(nusmv(text))
}

fn truth_of(truths: &Truths, name: &str) -> Option<bool> {
    truths.get(name).copied().or(truths.get(&format!("not {name}")).map(|truth| !truth))
}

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
        for (truths, printed) in opinions(&written.text, &context) {
            for claim in expected.claims.iter().filter(|claim| claim.verdict != Verdict::Unknown) {
                let truth = truth_of(&truths, &claim.name);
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

/// Checks that the export gives each claim that it states our verdict, where a pass with a false side condition is
/// unknown. Returns those verdicts.
fn compared_verdicts(model: &Model, context: &str) -> Vec<Verdict> {
    let results = check::system(model, &both_engines()).map_or(Vec::new(), |checked| checked.results);
    let Some((Verdict::Holds, claims)) = results.split_first().map(|(in_range, rest)| (in_range.verdict, rest)) else {
        return Vec::new();
    };
    let written = to_smv(model).unwrap();
    // Random constraints can leave no fair path at all. In a spec, a premise or a side condition reports that.
    let has_paths = |result: &&ClaimResult| result.remark.as_deref() != Some("no fair path starts in an initial state");
    let is_stated = |result: &&ClaimResult| written.left_out.iter().all(|(name, _)| *name != result.claim);
    let stated = || claims.iter().filter(has_paths).filter(is_stated);
    let context = format!("{context}\n{}", written.text);
    for (truths, printed) in opinions(&written.text, &context) {
        for result in stated() {
            let mut side_conditions = ["", "_1"].iter().flat_map(|suffix| {
                [("", true), ("not ", false)]
                    .map(|(not, wanted)| (format!("{not}side condition of {}{suffix}", result.claim), wanted))
            });
            let verdict = match truth_of(&truths, &result.claim).unwrap() {
                true if side_conditions.any(|(name, wanted)| truths.get(&name) == Some(&!wanted)) => Verdict::Unknown,
                holds => holds.into(),
            };
            assert_eq!(verdict, result.verdict, "{} {:?}\n{printed}\n{context}", result.claim, result.remark);
        }
    }
    stated().map(|result| result.verdict).collect()
}

#[test]
fn bounds_groups_and_time_keep_their_verdicts() {
    let mut seen = [0; 3];
    for counter in ["action", "prompt action", "event"] {
        for group in ["", "fair finish", "strong fair finish"] {
            for spin in ["", "prompt action spin when age == 1 { side := 1 - side }"] {
                let text = format!(
                    "system S {{
                      bounded var n: 0..2 = 0
                      timer age: 0..2 = 0
                      var side: 0..1 = 0
                      var done: optional 0..1 = none
                      {counter} count when side == 1 and done == none {{ n := n + 1 }}
                      event turn {{ side := 1 - side }}
                      event finish(s: 0..1) when side == s and n == 0 {{ done := s }}
                      {group}  {spin}
                      property safe: AG n < 2
                      property possible: EF n == 2
                      property ends: eventually done != none
                      property waits: (n == 0 until done != none)
                      settles old: age == 2
                      recoverable back: side == 0 despite turn
                    }}"
                );
                compared_verdicts(&spec(&text).models[0], &text)
                    .iter()
                    .for_each(|&verdict| seen[verdict as usize] += 1);
            }
        }
    }
    assert!(seen.iter().all(|&count| count > 5), "{seen:?}");
}

/// Draws a list of constraints, on single steps and on groups.
fn random_fairness(model: &mut Model, rng: &mut fastrand::Rng) -> Arc<Fairness> {
    let count = rng.u8(..4);
    let constraint = |_| {
        let var = rng.usize(..model.variables.len());
        let domain = model.variables[var].domain;
        let value = model.exprs.var(var, domain);
        let condition = model.exprs.eq_constant(value, rng.i64(domain.values()));
        let group = model.steps_where(|_, _| rng.bool());
        match rng.u8(..5) {
            0 => Constraint::Weak(rng.usize(..model.steps.len())),
            1 | 2 => Constraint::TakenIf(group, condition),
            _ => Constraint::TakenOr(group, condition),
        }
    };
    Arc::new((0..count).map(constraint).collect())
}

#[test]
fn each_claim_keeps_its_own_fairness_and_its_side_condition() {
    let mut seen = [0; 3];
    for seed in seeds_or(0..150) {
        let mut system = generate::system(seed);
        system.padding = 0;
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut model = spec(&system.to_string()).models.remove(0);
        let is_about_paths = |claim: &Claim| claim.role == Role::Stated && claim.goal.is_about_paths();
        model.claims.retain(|claim| matches!(claim.goal, Goal::NoFault) || is_about_paths(claim));
        // Each list of constraints multiplies the states of the export, so two claims are enough.
        rng.shuffle(&mut model.claims[1..]);
        model.claims.truncate(3);
        for index in 1..model.claims.len() {
            model.claims[index].fairness = random_fairness(&mut model, &mut rng);
            // The side condition is that some cycle is fair, or that none is, under yet other constraints.
            let claim = model.claims[index].clone();
            let role = Role::VacuityCheck { note: Some("overruled".into()), about: Some(claim.name) };
            let goal = Goal::Settles { using: model.steps_where(|_, _| rng.u8(..4) > 0), restless: None };
            let check = Claim::new("", claim.span, role, goal, random_fairness(&mut model, &mut rng));
            model.claims.push(Claim { overrules: true, expect_failure: rng.u8(..4) == 0, ..check });
        }
        for verdict in compared_verdicts(&model, &format!("seed {seed}\n{system}")) {
            seen[verdict as usize] += 1;
        }
    }
    assert!(seen.iter().all(|&count| count > 20), "{seen:?}");
}

#[test]
fn cells_are_named_by_what_reads_them() {
    let text = "record Vote { ballot: 0..1, yes: bool }  enum Message { Request(stamp: 0..2), Ack }
        system S { var last: optional Vote = none  var held: set of 0..1 = {}  var log: list of Message size 1 = []
          channel net(n: 0..1) size 1 }";
    let written = to_smv(&spec(text).models[0]).unwrap().text;
    let declared: Vec<&str> = written.lines().skip(3).take_while(|line| *line != "IVAR").map(str::trim).collect();
    let expected = [
        r#""last.ballot" : -1..1; -- -1 if last is none"#,
        r#""last.yes" : boolean;"#,
        r#""0 in held" : boolean;"#,
        r#""1 in held" : boolean;"#,
        r#""len(log)" : 0..1;"#,
        r#""log[0]" : 0..1; -- Request, Ack"#,
        r#""log[0].stamp" : 0..2;"#,
        r#""len(net)" : 0..1;"#,
        r#""net[0].n" : 0..1;"#,
    ];
    assert_eq!(declared, expected);
}
