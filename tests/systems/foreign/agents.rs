//! Knowledge, obligation, strategies and CTL*.

use downbeat::check::{self, Engine, Options, Outcome, Subject, Verdict, proofs};
use downbeat::model::{Goal, Model, Role};
use downbeat::verify::why_uncertified;

use super::textbook::Graph;
use super::{generate_ispl, letters, peers, read};
use crate::forging::{self, Kept};
use crate::random::{Known, pools, seeds_or};

/// The model with only those claims that can have a certificate.
fn certifiable(model: &Model) -> Model {
    let claims =
        model.claims.iter().filter(|claim| claim.role == Role::Stated && why_uncertified(&claim.goal).is_none());
    Model { claims: claims.cloned().collect(), ..model.clone() }
}

fn verdicts(model: &Model) -> Vec<Verdict> {
    check::system(model, &Options::default()).unwrap().results.iter().map(|result| result.verdict).collect()
}

#[test]
fn random_modal_formulas_get_one_verdict_from_all() {
    let pools = pools();
    let mut seen = [0; 3];
    let mut alternatives = 0;
    let mut compared = 0;
    let mut differing = Vec::new();
    for seed in seeds_or(0..200) {
        let text = generate_ispl::with_modal_formulas(seed);
        let context = format!("seed {seed}\n{text}");
        let (model, checked) = read("m.ispl", &text).unwrap_or_else(|errors| panic!("{errors}\n{context}"));
        let graph = Graph::new(&model, &model.claims[0]).unwrap();
        for (claim, result) in model.claims.iter().filter(|claim| claim.role == Role::Stated).zip(&checked.results) {
            assert!(result.outcome() != Outcome::Bug, "{result:?}\n{context}");
            if let (Goal::Modal(formula), Some(holds)) = (&claim.goal, result.verdict.holds()) {
                assert_eq!(
                    (graph.holds(formula), result.is_confirmed),
                    (holds, Some(true)),
                    "{}\n{context}",
                    claim.name
                );
            }
            seen[result.verdict as usize] += 1;
            alternatives += crate::trace(result).map_or(0, |trace| trace.alternatives.len());
        }
        let all = Vec::from_iter(checked.results.iter().map(|result| result.verdict));
        let known = Known::new(&model, &all, &context);
        known.compare_cones();
        known.compare_portfolio(&pools);
        let provable = certifiable(&model);
        let expected = verdicts(&provable);
        if !expected.contains(&Verdict::Unknown) {
            let kept = forging::proved(Subject::System(&provable), &expected, &context);
            // With other initial states the proofs may be rejected, but none may confirm a verdict that is now wrong.
            let start = text.lines().find(|line| line.starts_with("InitStates")).unwrap();
            let changed =
                certifiable(&read("m.ispl", &text.replace(start, &start.replacen(" and ", " or ", 1))).unwrap().0);
            forging::assert_sound(Subject::System(&changed), &kept, &verdicts(&changed), &context);
        }
        // MCMAS refuses a few of the models, for the way in which they use a variable of `Lobsvars`.
        if let Some((theirs, _)) = peers::mcmas(&text).filter(|(_, printed)| !printed.contains("  variable v")) {
            compared += 1;
            let differs = |result: &&check::ClaimResult| {
                result.verdict.holds().is_some_and(|holds| theirs.get(&result.claim) != Some(&holds))
            };
            differing
                .extend(checked.results.iter().filter(differs).map(|result| format!("{} of {context}", result.claim)));
        }
    }
    println!("MCMAS was asked about {compared} models");
    assert!(differing.is_empty(), "{} differ:\n{}", differing.len(), differing.join("\n"));
    assert!(seen[0].min(seen[1]) > 200 && alternatives > 30, "{seen:?} {alternatives}");
}

/// `P` picks a side, and the environment then steps along it, as `ways` says.
fn fork(ways: &str, rest: &str) -> String {
    format!(
        "Agent Environment Vars: at : {{start, left, right, goal}}; end Vars Actions = {{on, off}};
           Protocol: Other : {{on, off}}; end Protocol
           Evolution: at = left if at = start and P.Action = a; at = right if at = start and P.Action = b; {ways} end Evolution
         end Agent
         Agent P Vars: moved : boolean; end Vars RedStates: moved = true; end RedStates Actions = {{a, b}};
           Protocol: Other : {{a, b}}; end Protocol Evolution: moved = true if moved = false; end Evolution
         end Agent
         Evaluation onleft if Environment.at = left; done if Environment.at = goal; early if P.moved = false; end Evaluation
         InitStates Environment.at = start and P.moved = false; end InitStates
         Groups p = {{P}}; both = {{Environment, P}}; end Groups {rest}"
    )
}

#[test]
fn agents_know_what_they_see_and_enforce_what_they_choose() {
    let ways = "at = goal if at = left and Action = on;";
    for (expected, rest) in [
        ("hffh", "Formulae K(P, !onleft); EF K(P, onleft); EF GK(both, onleft); EF DK(both, onleft); end Formulae"),
        ("hfh", "Formulae O(P, early); O(Environment, early); AG (!early -> GCK(both, !early)); end Formulae"),
        ("hfhh", "Formulae <p>X onleft; <p>F done; <both>F done; <p>G !done; end Formulae"),
        ("hh", "Fairness !onleft; end Fairness Formulae <p>F done; <p>(early or onleft U done); end Formulae"),
        (
            "hfhf",
            "Formulae CTL* E (F G onleft); CTL* A (F G onleft); LTL X K(P, G !early); LTL F K(P, F done); end Formulae",
        ),
    ] {
        assert_eq!(letters("m.ispl", &fork(ways, rest)), expected, "{rest}");
    }
}

/// On the left the first operand breaks, and on the right the goal never comes. MCMAS asks whether the opponents can force
/// either by itself, and so calls the formula true as soon as there is any fairness constraint.
#[test]
fn a_coalition_does_not_win_by_choosing_how_to_lose() {
    for fairness in ["", "Fairness done or !done; end Fairness"] {
        assert_eq!(
            letters(
                "m.ispl",
                &fork("at = goal if at = left;", &format!("{fairness} Formulae <p>((!onleft) U done); end Formulae"))
            ),
            "f"
        );
    }
}

#[test]
fn a_pass_for_no_good_reason_gets_a_note() {
    let notes = |text: &str| Vec::from_iter(read("m.ispl", text).unwrap().1.notes.into_iter().map(|note| note.text));
    let unfair = fork("", "Fairness !onleft; end Fairness Formulae <p>F done; end Formulae");
    assert_eq!(notes(&unfair), ["in some state `p` can rule out every path that counts, which enforces any goal"]);
    let obliged = fork("", "Formulae O(P, !done); end Formulae");
    assert!(notes(&obliged).is_empty());
    let always_red = obliged.replace("RedStates: moved = true", "RedStates: moved = true or moved = false");
    assert_eq!(notes(&always_red), ["`P` is never in a green state, so everything is obligatory for it"]);
}

#[test]
fn a_failure_shows_the_states_that_are_confused() {
    let text = fork(
        "at = goal if at = left and Action = on;",
        "Formulae AG (onleft -> K(P, EF done)); AG (done -> GCK(both, done)); O(Environment, early); <p>F done;
         LTL G (!early -> K(P, G !onleft)); end Formulae",
    );
    let (model, _) = read("m.ispl", &text).unwrap();
    let [explicit, symbolic] = [Engine::Explicit, Engine::Symbolic]
        .map(|engine| check::system(&model, &Options { engine, ..Options::default() }).unwrap());
    let alternative =
        |checked: &check::Checked| format!("{:?}", crate::trace(&checked.results[0]).unwrap().alternatives);
    assert!(alternative(&explicit).contains("right") && alternative(&explicit) == alternative(&symbolic));
    let reasons = explicit.results.iter().flat_map(|result| &crate::trace(result).unwrap().reasons);
    insta::assert_snapshot!(
        reasons.map(|reason| format!("{}{}\n", "  ".repeat(reason.depth), reason.text)).collect::<String>()
    );
}

#[test]
fn prove_says_which_formulas_have_no_certificate() {
    let (model, _) =
        read("m.ispl", &fork("", "Formulae K(P, early); <p>X onleft; LTL X K(P, !early); end Formulae")).unwrap();
    let kept = &mut Kept::default();
    let proved = proofs::prove(Subject::System(&model), &Options::default(), kept).unwrap();
    for checked in [proved, proofs::verify(Subject::System(&model), &Options::default(), kept)] {
        let said = |result: &check::ClaimResult| {
            (result.verdict, result.remark.as_ref().is_some_and(|remark| remark.contains("no certificates")))
        };
        assert_eq!(
            Vec::from_iter(checked.results.iter().map(said)),
            [(Verdict::Holds, false), (Verdict::Unknown, true), (Verdict::Unknown, true)]
        );
    }
}
