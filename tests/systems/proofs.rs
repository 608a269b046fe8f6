//! A test for each obligation that a system's certificate can fail.

use std::path::PathBuf;
use std::time::Duration;

use downbeat::budget::{Budget, Stop};
use downbeat::certificate::{Argument, Atom, Certificate, Edge, Invariant, Sets, Witness};
use downbeat::check::proofs::{self, CertificateStore};
use downbeat::check::{Engine, Options, Subject, Verdict};
use downbeat::source::Diagnostic;
use downbeat::verify::Obligation;

use crate::{forging, spec};

const POD: &str = "system Pod {
  var phase: 0..3 = 0
  var lamp: bool = false
  action advance when phase < 2 { phase := phase + 1 }
  event blink { lamp := not lamp }
  invariant safe: phase != 3
  reachable arrives: phase == 2
  property can: AG EF phase == 2
  property must: AF phase == 2
  property may_wait: EG phase <= 2
  property may_stay: EF EG (phase == 2 and lamp)
  settles rests: phase == 2
}";

/// Of the certificate for `POD`, held against `POD` with one change.
#[track_caller]
fn after(old: &str, new: &str, claim: &str, edit: impl FnOnce(&mut Certificate)) -> Obligation {
    assert!(POD.contains(old));
    let (before, now) = (spec(POD), spec(&POD.replacen(old, new, 1)));
    forging::unmet(Subject::System(&before.models[0]), Subject::System(&now.models[0]), claim, edit)
}

#[track_caller]
fn edited(claim: &str, edit: impl FnOnce(&mut Sets)) -> Obligation {
    after("", "", claim, |certificate| {
        let Argument::Sets(all) = &mut certificate.argument else { panic!("{certificate:?}") };
        edit(&mut all[0]);
    })
}

#[test]
fn a_proof_of_one_verdict_is_none_of_the_other() {
    assert_eq!(after("", "", "safe", |certificate| certificate.holds = false), Obligation::Kind);
    assert_eq!(after("", "", "arrives", |certificate| certificate.holds = false), Obligation::Kind);
}

#[test]
fn a_name_has_to_be_in_the_spec() {
    assert_eq!(after("action advance", "action proceed", "arrives", |_| ()), Obligation::Names);
    assert_eq!(edited("safe", |sets| sets.digits[0].push('s')), Obligation::Names);
}

#[test]
fn each_variable_has_to_have_its_digits() {
    assert_eq!(after("var lamp", "var more: bool = true\n var lamp", "safe", |_| ()), Obligation::Digits);
    assert_eq!(edited("safe", |sets| sets.digits.push("lamp".into())), Obligation::Digits);
}

#[test]
fn a_table_has_to_be_ordered_and_whole() {
    assert_eq!(after("0..3", "0..4", "safe", |_| ()), Obligation::Table);
    assert_eq!(edited("safe", |sets| sets.states = Edge::To { node: 99, weight: 0 }), Obligation::Table);
    let above_itself = |sets: &mut Sets| {
        sets.nodes.push(sets.nodes[0].clone());
        sets.nodes.last_mut().unwrap().edges[0] = Edge::To { node: 1, weight: 0 };
    };
    assert_eq!(edited("safe", above_itself), Obligation::Table);
}

#[test]
fn witnesses_have_to_be_those_that_the_claim_takes() {
    assert_eq!(edited("must", |sets| _ = sets.witnesses.pop()), Obligation::Witnesses);
    assert_eq!(edited("safe", |sets| sets.witnesses.push(Witness::Set(sets.states))), Obligation::Witnesses);
    assert_eq!(edited("can", |sets| sets.witnesses.reverse()), Obligation::Witnesses);
}

#[test]
fn a_trace_has_to_replay() {
    assert_eq!(after("phase < 2", "phase < 1", "arrives", |_| ()), Obligation::Replay);
    assert_eq!(after("arrives: phase == 2", "arrives: phase == 3", "arrives", |_| ()), Obligation::Replay);
}

#[test]
fn a_system_has_to_start() {
    assert_eq!(after("action advance", "initially lamp\n action advance", "safe", |_| ()), Obligation::Starts);
}

#[test]
fn every_initial_state_has_to_be_covered() {
    assert_eq!(after("0..3 = 0", "0..3 = any", "safe", |_| ()), Obligation::EveryStart);
}

#[test]
fn a_failure_has_to_start_somewhere() {
    let text = POD.replace("AF phase == 2", "AX phase == 0");
    let (before, now) = (spec(&text), spec(&text.replace("0..3 = 0", "0..3 = 3")));
    assert_eq!(
        forging::unmet(Subject::System(&before.models[0]), Subject::System(&now.models[0]), "must", |_| ()),
        Obligation::SomeStart
    );
}

#[test]
fn an_invariants_set_has_to_be_safe() {
    assert_eq!(after("phase != 3", "phase != 2", "safe", |_| ()), Obligation::Safe);
    assert_eq!(after("EG phase <= 2", "EG phase <= 1", "may_wait", |_| ()), Obligation::Safe);
}

#[test]
fn an_invariants_set_has_to_be_closed() {
    assert_eq!(after("phase < 2", "phase < 3", "safe", |_| ()), Obligation::Closed);
}

#[test]
fn a_rank_has_to_fall() {
    assert_eq!(after("phase + 1", "1", "can", |_| ()), Obligation::Progress);
    assert_eq!(edited("can", |sets| sets.witnesses[0] = Witness::Rank(sets.states)), Obligation::Progress);
}

#[test]
fn a_core_has_to_be_fair() {
    let empty_ranks = |certificate: &mut Certificate| {
        let Argument::Sets(all) = &mut certificate.argument else { panic!() };
        all[0].witnesses.insert(1, Witness::Rank(Edge::Undefined));
    };
    assert_eq!(after("event blink", "action blink", "may_stay", empty_ranks), Obligation::Fair);
}

#[test]
fn no_move_may_go_against_an_order() {
    assert_eq!(
        after("event blink", "event back when phase == 1 { phase := 0 }\n event blink", "must", |_| ()),
        Obligation::Order
    );
}

#[test]
fn no_cycle_may_cross_a_cut() {
    let by_lamp = |sets: &mut Sets| {
        let (digit, end) =
            (sets.digits.iter().position(|name| name == "lamp").unwrap(), Edge::To { node: 0, weight: 0 });
        sets.nodes.push(downbeat::certificate::Node { digit, edges: vec![Edge::Undefined, end] });
        sets.witnesses.insert(1, Witness::Cut { duty: 0, kept: Edge::To { node: sets.nodes.len() as u32, weight: 0 } });
    };
    assert_eq!(edited("must", by_lamp), Obligation::Border);
}

#[test]
fn a_cut_may_not_drop_a_cycle_that_meets_its_duty() {
    assert_eq!(
        edited("must", |sets| sets.witnesses.insert(1, Witness::Cut { duty: 0, kept: Edge::Undefined })),
        Obligation::Unmet
    );
}

#[test]
fn a_proof_outlives_comments_layout_and_the_order_of_variables() {
    let kept = forging::proved(Subject::System(&spec(POD).models[0]), &[Verdict::Holds; 9], "");
    let (phase, lamp) = ("  var phase: 0..3 = 0\n", "  var lamp: bool = false\n");
    let moved =
        POD.replace(&format!("{phase}{lamp}"), &format!("// The lamp.\n{lamp}\n\n{phase}")).replace(" { ", "\n{\n");
    assert_eq!(forging::assert_sound(Subject::System(&spec(&moved).models[0]), &kept, &[Verdict::Holds; 9], ""), 0);
}

#[test]
fn a_value_outside_its_range_is_not_searched_for() {
    let text = "system S { var x[0..59]: 0..2 = 0  final when true  reachable big: true }";
    let (before, now) = (spec(text), spec(&text.replace("0..2 = 0", "1..2 = any")));
    assert_eq!(
        forging::unmet(Subject::System(&before.models[0]), Subject::System(&now.models[0]), "big", |_| ()),
        Obligation::Replay
    );
}

#[test]
fn wide_variables_are_proved_digit_by_digit() {
    let text = "system Wide {
      var sent: -5..900 = -5
      var seen: -5..900 = -5
      var unused: 0..4000000000 = 7
      action send when sent < 900 { sent := sent + 1  unused := max(unused, 9) }
      action see when seen < sent { choose upto in -5..900 where seen < upto and upto <= sent\n seen := upto }
      final when seen == 900
      invariant behind: seen <= sent
      property done: AG EF seen == 900
      expect fail property soon: EX EX seen / 7 == 3
    }";
    let expected = [Verdict::Holds, Verdict::Holds, Verdict::Holds, Verdict::Holds, Verdict::Fails];
    forging::proved(Subject::System(&spec(text).models[0]), &expected, "");
}

#[test]
fn an_ltl_proof_rests_on_a_fair_path_and_on_where_compassion_is_owed() {
    let model = |rest: &str| {
        crate::foreign::read("m.smv", &format!("MODULE main VAR x : 0..2; INIT x = 0 {rest} LTLSPEC F x = 1"))
            .unwrap()
            .0
    };
    for (before, now, truth) in [
        ("FAIRNESS x = 1", "FAIRNESS x = 1 INVAR x != 1", Verdict::Unknown),
        ("COMPASSION (TRUE, x = 1)", "COMPASSION (x = 0, x = 1)", Verdict::Fails),
    ] {
        let kept = forging::proved(Subject::System(&model(before)), &[Verdict::Holds], before);
        assert_eq!(forging::assert_sound(Subject::System(&model(now)), &kept, &[truth], now), 1);
    }
}

#[test]
fn numbers_that_could_wrap_in_a_diagram_get_no_proof() {
    let text = "system S { var x: 0..3 = any  final when true  invariant i: x * 2000000000000 != 5 }";
    let (spec, mut kept) = (spec(text), forging::Kept::default());
    let checked = downbeat::check::proofs::prove(Subject::System(&spec.models[0]), &Default::default(), &mut kept);
    assert_eq!(crate::result(&checked.unwrap(), "i").verdict, Verdict::Unknown);
}

#[test]
fn steps_with_one_relation_differ_in_what_they_write() {
    let text = "system S { var x: bool = false  var y: bool = false
      event a { x := any }  event b { y := any }
      property both: AG EF (x and y)  property each: (EX x) and (EX y) }";
    forging::proved(Subject::System(&spec(text).models[0]), &[Verdict::Holds; 4], "");
}

#[test]
fn a_choice_from_part_of_a_range_gives_no_other_value() {
    let text = "system S { var x: 0..7 = 1  event pick { choose v in 1..2  x := v }
      invariant low: x in {1, 2}  property both: AG ((EX x == 1) and (EX x == 2)) }";
    forging::proved(Subject::System(&spec(text).models[0]), &[Verdict::Holds; 4], "");
}

/// No diagram holds the numbers, and `exclusive` needs lemmas about who has the lock.
const LOCK: &str = "type Worker = 1..4
system Lock {
  var noise[0..2]: 0..999999999 = 1
  var holder: 0..4 = 0
  var inside[Worker]: bool = false
  event mix(i: 0..2) { noise[i] := (noise[i] * noise[(i + 1) % 3] + 7) % 1000000000 }
  action enter(w: Worker) when holder == 0 { holder := w  inside[w] := true }
  action leave(w: Worker) when inside[w] { holder := 0  inside[w] := false }
  final when true
  invariant exclusive: count(w in Worker: inside[w]) <= 1
}";

#[track_caller]
fn lock_after(old: &str, new: &str, edit: impl FnOnce(&mut Invariant)) -> Obligation {
    let original = spec(LOCK);
    let edited = spec(&LOCK.replacen(old, new, 1));
    let subjects = [&original, &edited].map(|spec| Subject::System(&spec.models[0]));
    forging::unmet_with(Engine::Sat, subjects[0], subjects[1], "exclusive", |certificate| {
        let Argument::Induction(invariant) = &mut certificate.argument else { panic!("{certificate:?}") };
        edit(invariant);
    })
}

#[test]
fn states_that_cannot_be_counted_get_an_induction() {
    assert_eq!(lock_after("", "", |invariant| invariant.lemmas.clear()), Obligation::Step);
    assert_eq!(lock_after("when holder == 0", "when holder != w", |_| ()), Obligation::Step);
    assert_eq!(lock_after("bool = false", "bool = any", |_| ()), Obligation::Base);
    assert_eq!(lock_after("final when", "initially holder == 1  final when", |_| ()), Obligation::Starts);
    assert_eq!(lock_after("", "", |invariant| invariant.lemmas[0].0.push(0)), Obligation::Atoms);
    assert_eq!(lock_after("", "", |invariant| invariant.atoms[0] = Atom::Bit("nobody".into(), 0)), Obligation::Names);
    assert_eq!(lock_after("invariant exclusive:", "property exclusive: AF", |_| ()), Obligation::Kind);
}

#[test]
fn a_proof_that_is_out_of_reach_costs_no_other() {
    /// Ends the run once the invariant has its proof.
    struct Impatient(forging::Kept, Budget);

    impl CertificateStore for Impatient {
        fn path(&self, claim: &str) -> PathBuf {
            self.0.path(claim)
        }

        fn read(&self, claim: &str) -> Option<Result<Certificate, String>> {
            self.0.read(claim)
        }

        fn write(&mut self, claim: &str, certificate: &Certificate) -> Result<(), Diagnostic> {
            if claim == "exclusive" {
                self.1.interrupt();
            }
            self.0.write(claim, certificate)
        }
    }

    let text = LOCK.replace("final when true", "final when true  property frees: AG EF holder == 0");
    let options = Options { budget: Budget::new(Some(Duration::from_secs(600)), None), ..Options::default() };
    let mut store = Impatient(forging::Kept::default(), options.budget.clone());
    let checked = proofs::prove(Subject::System(&spec(&text).models[0]), &options, &mut store).unwrap();
    assert_eq!(Vec::from_iter(store.0.0.keys()), ["exclusive", "in_range", "no_deadlock"]);
    let remark = crate::result(&checked, "frees").remark.as_deref().unwrap();
    assert!(remark.starts_with("it holds, but has no proof") && remark.contains("needs all the states"), "{remark}");
}

#[test]
fn a_budget_can_spare_time_for_the_proofs() {
    let budget = Budget::new(Some(Duration::from_secs(3600)), None);
    assert_eq!([1.0, 0.5].map(|fraction| budget.sparing(fraction).poll()), [Err(Stop::Time), Ok(())]);
    assert_eq!((budget.poll(), Budget::default().sparing(1.0).poll()), (Ok(()), Ok(())));
}
