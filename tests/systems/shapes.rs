//! Seeded systems of the shapes for which the symbolic engine has a method of its own, against the explicit engine.

use downbeat::budget::Budget;
use downbeat::check::{self, Engine, Options, Verdict};
use downbeat::engine::symbolic::{self, Tuning};
use downbeat::load::{self, Settings};
use downbeat::model::{Model, Role, replay};
use downbeat::source::Sources;
use fastrand::Rng;

use crate::random::seeds_or;
use crate::spec;

/// Checks that the symbolic engine gives these verdicts with the tiny thresholds, and replays its traces.
pub fn compare_restless(model: &Model, verdicts: &[Verdict], context: &str) -> Option<num_bigint::BigUint> {
    let claims = Vec::from_iter(model.claims.iter().filter(|claim| !matches!(claim.role, Role::VacuityCheck { .. })));
    let budget = Budget::default();
    let found = symbolic::decide_with(model, &claims, &budget, Tuning::RESTLESS, &|_| Ok(())).unwrap();
    for ((claim, answer), &verdict) in claims.iter().zip(&found.answers).zip(verdicts) {
        let given = answer.as_ref().map_or(Verdict::Unknown, |answer| answer.holds.into());
        assert_eq!(given, verdict, "{} {context}", claim.name);
        if let Ok(answer) = answer {
            assert_eq!(replay(model, claim, answer, &budget), Ok(()), "{} {context}", claim.name);
        }
    }
    found.states
}

/// Compares the engines on the generator's systems, whose claim `named` has to get both verdicts often.
fn compare(generate: fn(&mut Rng) -> String, named: &str) {
    let mut seen = [0; 3];
    for seed in seeds_or(0..300) {
        let text = generate(&mut Rng::with_seed(seed));
        let model = &spec(&text).models[0];
        let context = format!("seed {seed}\n{text}");
        let checked = check::system(model, &Options { engine: Engine::Explicit, ..Options::default() }).unwrap();
        let verdicts = Vec::from_iter(checked.results.iter().map(|result| result.verdict));
        assert_eq!(compare_restless(model, &verdicts, &context), checked.states, "{context}");
        checked.results.iter().filter(|it| it.claim == named).for_each(|it| seen[it.verdict as usize] += 1);
    }
    assert!(seen[0].min(seen[1]) >= 20, "{seen:?}");
}

fn pick<'a>(rng: &mut Rng, options: &[&'a str]) -> &'a str {
    options[rng.usize(..options.len())]
}

#[test]
fn rings_whose_parts_wait_for_a_neighbour() {
    let ring = |rng: &mut Rng| {
        let last = rng.usize(2..=4);
        let values = rng.usize(2..=4);
        let first_moves = pick(rng, &["==", "==", "!="]);
        let extra = pick(rng, &["", "", "event slip when x[1] == 0 { x[1] := 1 }", "action spin when x[2] == x[0] {}"]);
        let strength = pick(rng, &["action", "strong action", "event"]);
        format!(
            "system Ring {{
              var x[0..{last}]: 0..{values} - 1 = any
              def due(i: 0..{last}) = if i == 0 then x[0] {first_moves} x[{last}] else x[i] != x[i - 1]
              {strength} pass {{
                choose i in 0..{last} where due(i)
                x[i] := if i == 0 then (x[0] + 1) % {values} else x[i - 1]
              }}
              {extra}
              final when true
              property calms: eventually always count(i in 0..{last}: due(i)) <= 1
              property returns: AG AF x[1] == 0
              property may_stay: EF EG (x[0] != 1 or x[1] != 0)
            }}"
        )
    };
    compare(ring, "calms");
}

#[test]
fn controllers_whose_goal_is_frozen_once_events_stop() {
    let controller = |rng: &mut Rng| {
        let last = rng.usize(1..=2);
        let written = pick(rng, &["goal", "goal", "goal", "1 - held[at]", "if wanted == 1 then 1 - held[at] else 0"]);
        let wakes = pick(rng, &["dirty or held[at] != goal", "dirty or held[at] != goal", "dirty", "true"]);
        // Without its bound, the index is a fault in the end.
        let bound = if rng.u8(..8) == 0 { "true".into() } else { format!("at <= {last}") };
        format!(
            "system Loop {{
              var wanted: 0..1 = 0
              var goal: 0..1 = 0
              var at: 0..{last} + 1 = 0
              var busy: bool = false
              var dirty: bool = false
              var held[0..{last}]: 0..1 = any
              event edit(v: 0..1) {{
                wanted := v
                dirty := true
              }}
              action begin when dirty and not busy {{
                busy := true
                dirty := false
                goal := wanted
              }}
              action visit when busy and {bound} {{
                dirty := {wakes}
                held[at] := {written}
                at := at + 1
              }}
              action finish when busy and at > {last} {{
                busy := false
                at := 0
              }}
              final when true
              settles rests: not busy
              property may_rest: AG (wanted == 0 -> EF not busy)
              property rests_often: always eventually not busy
            }}"
        )
    };
    compare(controller, "rests");
}

#[test]
fn an_order_file_beside_an_smv_model_is_read_as_advice() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.smv");
    let text = "MODULE part VAR n: 0..5; ASSIGN init(n) := 0; next(n) := (n + 1) mod 6;
        MODULE main VAR a: boolean; p: part; c: array 0..1 of boolean; INVARSPEC p.n < 5";
    std::fs::write(&path, text).unwrap();
    let model = || load::load(&path, &Settings::default(), &mut Sources::default()).unwrap().models.remove(0);
    assert!(model().suggested_order.is_empty());

    std::fs::write(path.with_extension("ord"), "-- a comment\nc[1]\n\n  p.n.2\nnothing\na -- last\np.n.0\nc[1]")
        .unwrap();
    let ordered = model();
    let name = |&var: &usize| &ordered.views.iter().find(|view| view.first_variable() == var).unwrap().name[..];
    assert_eq!(Vec::from_iter(ordered.suggested_order.iter().map(name)), ["c[1]", "p.n", "a"]);
    assert_eq!(compare_restless(&ordered, &[Verdict::Fails], text), Some(48u32.into()));

    std::fs::write(path.with_extension("ord"), [0, 159, 146, 150]).unwrap();
    assert!(model().suggested_order.is_empty());
}
