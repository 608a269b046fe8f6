//! Systems with wide ranges and long arrays, whose variables take several digits and whose sums are capped. They are
//! too large for the interpreter, so the symbolic engine is held against the explicit one.

use downbeat::budget::Budget;
use downbeat::certificate::{Argument, Certificate, Invariant};
use downbeat::engine::{explicit, sat, symbolic};
use downbeat::model::{Goal, Role};
use downbeat::verify::{Question, verify};
use fastrand::Rng;

use crate::spec;

fn int(rng: &mut Rng, depth: usize) -> String {
    let part = |rng: &mut Rng| int(rng, depth.saturating_sub(1));
    match rng.u32(..if depth == 0 { 6 } else { 14 }) {
        0 => rng.i64(-40..=70).to_string(),
        1 | 2 => "a".into(),
        3 => "b".into(),
        4 => "at".into(),
        5 => format!(
            "{}(i in 0..9: if on[i] then {} else 0)",
            ["sum", "max"][rng.usize(..2)],
            ["1", "i", "-2"][rng.usize(..3)]
        ),
        6..=8 => format!("({} {} {})", part(rng), ["+", "-", "*"][rng.usize(..3)], part(rng)),
        9 | 10 => format!("({} {} (2 * {} + 1))", part(rng), ["/", "%"][rng.usize(..2)], part(rng)),
        11 => format!("{}({}, {})", ["min", "max"][rng.usize(..2)], part(rng), part(rng)),
        12 => format!("ROW[{} % 10]", part(rng)),
        _ => format!("(if {} then {} else {})", condition(rng, depth - 1), part(rng), part(rng)),
    }
}

fn condition(rng: &mut Rng, depth: usize) -> String {
    let comparison = ["==", "!=", "<", "<=", ">", ">="][rng.usize(..6)];
    match rng.u32(..6) {
        0 => format!("on[{} % 10]", int(rng, depth)),
        1 => {
            format!("count(i in 0..9: on[i]) + count(i in 0..5: on[i] == on[i + 1]) {comparison} {}", rng.i64(-1..=17))
        }
        2 => format!("sum(i in 0..9: if on[i] then i else 0) - b {comparison} at / 4 + {}", rng.i64(-30..=50)),
        _ => format!("{} {comparison} {}", int(rng, depth), int(rng, depth)),
    }
}

fn system(rng: &mut Rng) -> String {
    let (low, size) = (rng.i64(-200..=20), [33, 37, 64, 65, 300][rng.usize(..5)]);
    let (b_size, row): (i64, Vec<i64>) = (rng.i64(2..=40), (0..10).map(|_| rng.i64(-9..=50)).collect());
    let [start, guard, pick, target, after] = [(); 5].map(|()| condition(rng, 2));
    let [first, second, third] = [(); 3].map(|()| int(rng, 2));
    format!(
        "system Wide {{
          const ROW[0..9] = {row:?}
          var on[0..9]: bool = any
          var a: {low}..{low} + {size} - 1 = any
          var b: -1..{b_size} - 2 = 0
          var at: 0..9 = 3
          initially count(i in 0..9: on[i]) in {{0, 10}} and (a == {low} or {start})
          action mix when {guard} {{ a := {low} + {first} % {size} }}
          event pick {{ choose v in 0..1100 where v == {second} + 30 and {pick}  b := v % {b_size} - 1 }}
          action flip when count(i in 0..9: on[i]) in {{0, 1, 9, 10}} {{ on[at] := not on[at]  at := {third} % 10 }}
          reachable target: {target}
          invariant after on mix, flip: {after} or a >= before(a)
          recoverable back: {target}
          settles rests: unchanged({first})
        }}"
    )
}

#[test]
fn both_engines_agree_on_wide_ranges_and_long_arrays() {
    let (budget, mut large) = (Budget::default(), 0);
    for seed in super::seeds().step_by(50) {
        let text = system(&mut Rng::with_seed(seed));
        let model = &spec(&text).models[0];
        let claims: Vec<_> = model.claims.iter().collect();
        let [by_states, by_diagrams] = [explicit::decide, symbolic::decide].map(|decide| {
            let found = decide(model, &claims, &budget).unwrap();
            let verdicts: Vec<bool> = found.answers.into_iter().map(|answer| answer.unwrap().holds).collect();
            (found.states, verdicts)
        });
        assert_eq!(by_states, by_diagrams, "seed {seed}\n{text}");
        // The circuit's arithmetic is the same, but its variables are binary numbers whose top values are left out.
        let by_sat = sat::decide(model, &claims, &budget, sat::Tuning::default()).answers;
        for (answer, &holds) in by_sat.iter().zip(&by_states.1) {
            assert!(answer.as_ref().ok().is_none_or(|answer| answer.holds == holds), "seed {seed}\n{text}");
        }
        assert!(by_sat[0].is_ok(), "seed {seed}\n{text}");
        large += usize::from(by_states.0 > Some(200u32.into()));
    }
    assert!(large >= 10);
}

#[test]
fn the_checkers_gates_compute_what_the_evaluator_does() {
    let mut accepted = [0; 2];
    for seed in super::seeds_or(0..1500) {
        let rng = &mut Rng::with_seed(seed);
        let (low, row): (i64, Vec<i64>) = (rng.i64(-200..=20), (0..10).map(|_| rng.i64(-9..=50)).collect());
        let (a, b, at, on) = (low + rng.i64(0..300), rng.i64(-1..=38), rng.i64(0..=9), rng.i64(0..1024));
        let (value, claim) = (int(rng, 3), condition(rng, 2));
        let system = |result: i64| {
            format!(
                "system Still {{
                  const ROW[0..9] = {row:?}
                  const BIT[0..9] = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]
                  var on[0..9]: bool = any
                  var a: {low}..{low} + 299 = {a}
                  var b: -1..38 = {b}
                  var at: 0..9 = {at}
                  initially all(i in 0..9: on[i] == ({on} / BIT[i] % 2 == 1))
                  invariant condition: {claim}
                  invariant value: {value} % 3 == {result}
                }}"
            )
        };
        for text in (0..3).map(system) {
            let model = &spec(&text).models[0];
            let found = explicit::decide(model, &Vec::from_iter(&model.claims), &Budget::default()).unwrap();
            for (index, answer) in found.answers.iter().enumerate() {
                if let (Goal::Invariant(_), Role::Stated) = (&model.claims[index].goal, &model.claims[index].role) {
                    let bare =
                        Certificate { holds: true, argument: Argument::Induction(Invariant::default()), example: None };
                    let is_accepted = verify(Question::Stated(model, index), &bare, &Budget::default()).is_ok();
                    assert_eq!(is_accepted, answer.as_ref().unwrap().holds, "{}\n{text}", model.claims[index].name);
                    accepted[usize::from(is_accepted)] += 1;
                }
            }
        }
    }
    assert!(accepted.iter().all(|&count| count > 1000), "{accepted:?}");
}
