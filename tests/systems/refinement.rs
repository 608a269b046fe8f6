//! `refines`.

use downbeat::check::Verdict;

use crate::{assert_refused, checked, fault_of, result};

const ABSTRACT: &str = "system Abstract {
      var n: 0..3 = any
      var parity: bool = false
      initially n < 2
      event step { choose by in 1..2  require n + by <= 3  n := n + by }
      event flip { parity := not parity }
      final when true
    }";

fn refines(body: &str) -> bool {
    let checked = checked(&format!("system S {{ {body}  final when true }}  {ABSTRACT}"));
    assert_eq!(result(&checked, "in_range").verdict, Verdict::Holds);
    result(&checked, "r").verdict == Verdict::Holds
}

#[test]
fn every_initial_state_and_every_step_is_checked() {
    let counter = |start: &str, by: &str, parity: &str| {
        refines(&format!(
            "var x: 0..6 = {start}  event go when x + {by} <= 6 {{ x := x + {by} }}
            refines r: Abstract {{ n = x / 2  parity = {parity} }}"
        ))
    };
    assert!(counter("0", "1", "false") && counter("3", "3", "false"));
    assert!(!counter("4", "1", "false"), "a bad start");
    assert!(!counter("any", "1", "false"), "one bad start among several");
    assert!(!counter("0", "6", "false"), "too long a step");
    assert!(!counter("0", "1", "x % 2 == 1"), "two steps at once");
    assert!(!refines("refines r: Abstract { n = 3  parity = false }"), "a bad start, and no step");
}

#[test]
fn a_queue_refines_a_bag_and_not_the_other_way_round() {
    let system = |name: &str, kind: &str, claim: &str| {
        format!(
            "system {name} {{ {kind} channel c(n: 0..1) size 2  var last: 0..1 = 0
              action put(n: 0..1) {{ send c(n) }}  action get {{ receive c(n)  last := n }}  {claim} }}"
        )
    };
    let holds = |own: &str, other: &str| {
        let text = system("S", own, "refines r: Other { c = c  last = last }") + &system("Other", other, "");
        result(&checked(&text), "r").verdict == Verdict::Holds
    };
    assert!(holds("", "unordered") && holds("", "") && holds("unordered", "unordered") && holds("", "lossy"));
    assert!(!holds("unordered", "") && !holds("lossy", ""));
}

#[test]
fn the_variables_of_instances_and_machines_are_mapped_too() {
    let holds = |guard: &str| {
        let text = format!(
            "system S {{ var held: set of 0..1 = {{}}  event take(i: 0..1) when {guard} {{ held := held + {{i}} }}
              final when true
              refines r: Other {{ part[i: 0..1].Lock = if i in held then Held else Free }} }}
            module Part(def may: bool) {{ machine Lock {{ initial state Free  state Held  take: Free -> Held when may }} }}
            system Other {{ use part[i: 0..1] = Part(part[1 - i].Lock is Free)  final when true }}"
        );
        result(&checked(&text), "r").verdict == Verdict::Holds
    };
    assert!(holds("held == {}") && !holds("true"));
}

#[test]
fn a_mapping_that_says_too_little_is_no_pass() {
    let system = |mapping: &str| {
        format!("system S {{ var x: 0..9 = any  final when true  refines r: Abstract {{ {mapping} }} }}  {ABSTRACT}")
    };
    assert_refused(&system("n = 0"), "nothing gives `parity`");
    assert!(fault_of(&system("n = x  parity = false")).contains("which is outside 0..3"));
    assert!(
        checked(&system("n = 0  parity = false")).notes[0].text.starts_with("no step changes anything in `Abstract`")
    );
    assert_refused(
        "system S { refines r: Other { a[i: 0..0] = true } }  system Other { var a[0..1]: bool = true }",
        "this leaves out `a[1]`",
    );
}
