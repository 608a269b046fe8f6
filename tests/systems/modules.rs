//! Modules and procedures.

use downbeat::load::{self, Settings};
use downbeat::source::Sources;

use crate::language::as_expected;
use crate::{assert_refused, checked, fault_of, result, state_count, trace};

const COUNTER: &str = "module Counter(TOP: int) {
      var n: 0..TOP = 0
      channel inbox(by: 0..TOP) size 1
      procedure add(by: int) { require n + by <= TOP  n := n + by }
      def is_full = n == TOP
      event reset { n := 0 }
      invariant cleared on reset: n == 0
      reachable fills: is_full
    }";

#[test]
fn each_instance_has_its_own_ranges_steps_and_claims() {
    let text = format!(
        "{COUNTER}
        system S {{
          use c[i: 1..2] = Counter(i)
          var at: 1..2 = 1
          event move {{ at := 3 - at }}
          event bump {{ c[at].add(1) }}
          final when true
          invariant selected: c[at].is_full <-> c[at].n == at
        }}"
    );
    as_expected(&text);
    assert_eq!(state_count(&text), 2 * 3 * 2);
    let checked = checked(&text);
    let labels = |claim| Vec::from_iter(trace(result(&checked, claim)).unwrap().steps.iter().map(|step| &*step.label));
    assert_eq!(labels("c[1].fills"), ["bump"]);
    assert_eq!(labels("c[2].fills"), ["move", "bump", "bump"]);
}

#[test]
fn an_instance_that_the_state_picks_is_checked_against_its_own_ranges() {
    let system = |body: &str| {
        format!("{COUNTER} system S {{ use c[i: 1..2] = Counter(i)  var at: 1..2 = 1  event e {{ {body} }} }}")
    };
    assert!(fault_of(&system("c[at].n := 2")).contains("`c[1].n` is assigned 2, which is outside 0..1"));
    assert!(fault_of(&system("send c[at].inbox(2)")).contains("`c[1].inbox` is sent 2, which is outside 0..1"));
    assert!(fault_of(&system("c[at + 2].add(0)")).contains("the index of `c` is 3, which is outside 1..2"));
    as_expected(&system("at := 3 - at  send c[at].inbox(at)  receive c[at].inbox(by)  c[at].n := by"));
}

#[test]
fn arguments_may_read_the_state_and_call_back() {
    as_expected(
        "module Watcher(Key: type, def truth(k: Key): bool, procedure changed(k: Key), SLOW[Key]: bool = false) {
          var seen[Key]: bool = false
          action sync(k: Key) when seen[k] != truth(k) and not SLOW[k] { seen[k] := truth(k)  changed(k) }
          settles catches_up: all(k in Key where not SLOW[k]: seen[k] == truth(k))
        }
        module Pair(def flag(k: 0..1): bool) {
          var last: optional 0..1 = none
          procedure note(k: 0..1) { last := k }
          use fast = Watcher(0..1, flag, note)
          use slow = Watcher(0..1, flag, {}, SLOW = [false, true])
        }
        system S {
          var up[0..1, 0..1]: bool = false
          use pair[z: 0..1] = Pair(up[z])
          event flip(z: 0..1, k: 0..1) when z == k { up[z, k] := not up[z, k] }
          final when true
          invariant apart: pair[0].last != 1 and pair[1].last != 0 and not pair[1].slow.seen[1]
          reachable heard: pair[1].last == 1
          expect fail settles restless: unchanged(pair[0].fast.seen) despite flip
        }",
    );
}

#[test]
fn a_procedure_runs_as_part_of_its_step() {
    let text = |kind: &str| {
        format!(
            "system S {{
              channel c(n: 0..1) size 1
              procedure post() {{ choose n in 0..1  send c(n) }}
              {kind} go {{ post() }}
              final when true
            }}"
        )
    };
    assert_eq!(state_count(&text("action")), 3);
    assert!(fault_of(&text("event")).contains("`c` is full"));
    let notes = checked(
        "system S { final when true
          machine M { initial state A  state B  procedure stay() { M := A }  go: A -> B { stay() } } }",
    )
    .notes;
    assert!(notes[0].text.starts_with("`M := A` is lost"));
}

#[test]
fn an_instance_with_no_name_lends_its_names_to_the_system() {
    let text = format!(
        "{COUNTER} const is_full = 7
         system S {{ use Counter(2)  action step {{ add(1) }}  final when true
           invariant hidden: is_full == 7 and Counter.is_full == (n == 2)
           settles ends: n == 2  expect fail settles disturbed: n == 2 despite reset }}"
    );
    as_expected(&text);
    let spec = load::load_text("spec.orch".as_ref(), text, &Settings::default(), &mut Sources::default()).unwrap();
    let model = &spec.models[0];
    assert!(model.views[0].name == "n" && model.steps.iter().any(|step| step.label == "reset"));
    assert!(model.claims.iter().any(|claim| claim.name == "fills"));
    for (items, message) in [
        ("system S { use Counter(1)  var n: bool = true }", "declared twice"),
        ("system S { use Counter(1)  action reset {} }", "declared twice"),
        ("system S { use Counter(1)  invariant fills: true }", "declared twice"),
        ("module M {}  system S { use Counter(1)  use M }", "one instance without a name"),
        ("module M { use Counter(1) }  system S { use m = M }", "or needs a name"),
    ] {
        assert_refused(&format!("{COUNTER} {items}"), message);
    }
}

#[test]
fn mistakes_with_them_are_named() {
    for (text, message) in [
        ("module M() { use m = M() }  system S { use m = M() }", "ends up using itself"),
        ("system S { procedure p() { p() }  action a { p() } }", "in terms of itself"),
        ("module M(N: 0..1) {}  system S { use m[i: 0..2] = M(i) }", "`m[2].N` is 2, which is outside 0..1"),
        ("module M(N: int) {}  system S { var x: 0..1 = 0  use m = M(x) }", "must be constant"),
        ("module M() { invariant i: x }  system S { var x: bool = true  use m = M() }", "there is no `x`"),
        ("module M() {}  system S { use m[0..1000, 0..1000] = M() }", "instances of modules"),
    ] {
        assert_refused(text, message);
    }
}

#[test]
fn a_parameter_can_be_set_and_a_bad_argument_is_traced_to_its_use() {
    let settings = Settings::new([("c.TOP".into(), "4".into())]);
    let text = format!("{COUNTER} system S {{ use c = Counter(1) }}");
    let spec = load::load_text("spec.orch".as_ref(), text, &settings, &mut Sources::default()).unwrap();
    assert_eq!(spec.models[0].variables[0].domain.high, 4);
    for (arguments, message) in [
        ("optional bool", "the module is used here"),
        ("0..1, is_candidate = c == 0", "write a `def` that takes the arguments"),
    ] {
        assert_refused(&format!("import \"std:lease\" system S {{ use lease = Lease({arguments}) }}"), message);
    }
}
