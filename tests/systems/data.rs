//! Records, enums with fields, optional values, sets, lists and whole arrays.

use crate::language::as_expected;
use crate::{assert_refused, checked, fault_of, state_count};

#[test]
fn equal_values_are_one_state() {
    let declarations = "record Pair { a: optional 0..1, b: bool }
        enum Shape { Dot, Line(a: 0..2), Box(b: bool, a: 0..2), Turned(a: 0..2, b: bool) }";
    for (domain, count) in [
        ("optional bool", 3),
        ("Pair", 6),
        ("optional Pair", 7),
        ("Shape", 16),
        ("set of optional 0..1", 8),
        ("optional set of bool", 5),
        ("set of set of bool", 16),
        ("list of Pair size 2", 43),
        ("list of optional list of bool size 1 size 2", 21),
    ] {
        for steps in ["", "event e { x := any }", "event e(v: D) { x := v }", "event e { choose v in D  x := v }"] {
            let text = format!(
                "{declarations}  type D = {domain}
                system S {{ var x: D = any  {steps}  final when true  invariant listed: count(v in D: v == x) == 1 }}"
            );
            as_expected(&text);
            assert_eq!(state_count(&text), count, "{text}");
        }
    }
}

#[test]
fn a_value_that_is_cut_down_leaves_nothing_behind() {
    let text = "system S {
          var l: list of 0..1 size 2 = []
          event whole { choose v in list of 0..1 size 2  l := v }
          event part { choose n in 0..2  choose a in 0..1  choose b in 0..1  l := prefix([a, b], n) }
          event drop when l != [] { l := tail(l) }
          final when true
        }";
    assert_eq!(state_count(text), 7);
}

#[test]
fn binders_give_their_values_in_the_documented_order() {
    as_expected(
        "enum M { A(x: 0..1, y: 0..1), B(y: 0..1, x: 0..1) }
        system S {
          unordered channel bag(m: M, s: set of 0..1) size 3
          action fill when len(bag) == 0 { send bag(B(1, 0), {})  send bag(B(0, 1), {1})  send bag(B(0, 1), {0}) }
          event drop { receive bag(_, _) }
          final when true
          invariant negated: 2 not in {0, 1} and not 1 not in [1]
          invariant pairs: max(x in 0..1, y in 0..1 where y < x: y) == 0 and count(x in optional bool: true) == 3
          invariant optional_values: [x in optional 1..2] == [none, 1, 2]
          invariant sets: [s in set of 0..1] == [{}, {0}, {1}, {0, 1}]
          invariant lists: [l in list of bool size 1] == [[], [false], [true]]
          invariant members: [x in {3, 1, 2, 1}: x] == [1, 2, 3] and [x in [3, 1, 1] where x < 3: x + 1] == [2, 2]
          reachable sorted: [e in bag: e.m] == [B(0, 1), B(0, 1), B(1, 0)] and [e in bag: e.s] == [{0}, {1}, {}]
        }",
    );
}

#[test]
fn parts_of_a_value_can_be_assigned() {
    as_expected(
        "enum Entry { Noop, Put(key: 0..1, value: optional 0..2) }
        system S {
          var log[0..1]: optional list of Entry size 2 = none
          var i: 0..1 = any
          var done: bool = false
          action write when not done {
            log[i] := [Noop, Put(0, none)]
            log[i][len(log[i]) - 1].value := 2
            log[i][1].key := i
            done := true
          }
          final when done
          invariant written: done -> log[i] == [Noop, Put(i, 2)] and log[1 - i] == none
        }",
    );
}

#[test]
fn whole_arrays_are_values() {
    as_expected(
        "const START[1..2, bool] = [[0, 1], [2, 3]]
        system S {
          var a[1..2, bool]: 0..3 = 0
          var b[1..2, bool]: 0..3 = 0
          var by_set[s: set of 0..1]: 0..2 = len(s)
          var key: set of 0..1 = any
          event load { a := START }
          event swap { let old = a  a := b  b := old }
          event row(i: 1..2) { b[i] := [a[i, true], 0] }
          final when true
          invariant swapped on swap: a == before(b) and b == before(a)
          invariant kept on row: a == before(a)
          invariant looked_up: by_set[key] == len(key)
          reachable copied: b == START and b[2] == [2, 3]
        }",
    );
    assert_refused(
        "system S { var a[0..1]: bool = any  var b[1..2]: bool = any  invariant i: a == b }",
        "the indices of one array",
    );
}

#[test]
fn a_binder_keeps_its_values_under_a_temporal_operator() {
    as_expected(
        "system S {
          var queue: list of 0..2 size 3 = [2, 0, 1]
          var served: set of 0..2 = {}
          action serve when len(queue) > 1 { served := served + {queue[0]}  queue := tail(queue) }
          final when true
          property most: AG all(j in queue where j != 1: AF j in served)
          expect fail property every: always all(j in queue: eventually j in served)
        }",
    );
}

#[test]
fn misused_data_breaks_in_range() {
    for (statement, message) in [
        ("n := o + 1", "`o` is none"),
        ("n := o", "`n` is assigned none, which is outside 0..1"),
        ("require o in {0, 1}", "`o` is none"),
        ("n := m.stamp", "`m` is Ack, which has no field `stamp`"),
        ("m.stamp := 0", "`m` is Ack, which has no field `stamp`"),
        ("m := Request(n + 2)", "the field `stamp` of `Request` is 2, which is outside 0..1"),
        ("n := l[n + 1]", "the index of `l` is 1, and its length is 1"),
        ("l[n + 1] := 0", "the index of `l` is 1, and its length is 1"),
        ("l := tail(tail(l))", "`tail(l)` is empty"),
        ("l := prefix(l, 2)", "`l` has no prefix of length 2"),
        ("l := l + l + l", "`l` is assigned [0, 0, 0], which is outside list of 0..1 size 2"),
        ("s := {n + 2}", "`s` is assigned {2}, which is outside set of 0..1"),
        ("n := min(x in s: x)", "ranges over nothing"),
        ("n := min(x in 0..1: min(y in 0..1 where y < x: y))", "ranges over nothing"),
        ("a := l", "`a` is assigned [0], which is outside an array"),
        ("require a != l", "a list of length 1 stands for an array of 2 elements"),
    ] {
        let fault = fault_of(&format!(
            "enum M {{ Request(stamp: 0..1), Ack }}
            system S {{
              var n: 0..1 = 0  var o: optional 0..1 = none  var m: M = Ack  var s: set of 0..1 = {{}}
              var l: list of 0..1 size 2 = [0]  var a[0..1]: 0..1 = 0
              action go {{ {statement} }}
            }}"
        ));
        assert!(fault.contains(message), "{statement}: {fault}");
    }
}

#[test]
fn an_all_over_nothing_gets_a_note() {
    let notes = |steps: &str| {
        let claim = "invariant small: all(x in s where x > 0: x < 2)";
        checked(&format!("system S {{ var s: set of 0..1 = {{0}}  {steps}  final when true  {claim} }}")).notes
    };
    assert!(notes("")[0].text.starts_with("`x in s where x > 0` is never true"));
    assert!(notes("event add { s := s + {1} }").is_empty());
    for (claim, note) in [
        ("settles small: all(x in s: false)", "`x in s` is never true"),
        ("property served: all(x in s: eventually false)", "`x in s` is false at the start"),
    ] {
        let notes = checked(&format!("system S {{ var s: set of 0..1 = {{}}  final when true  {claim} }}")).notes;
        assert!(notes[0].text.starts_with(note), "{notes:?}");
    }
}

#[test]
fn huge_domains_are_refused_quickly() {
    for (item, message) in [
        ("var s: set of 0..1000000 = {}", "at most 100000 variables"),
        ("event e(s: set of 0..40) {}", "instances of actions and events"),
        ("event e { choose s in set of set of 0..70 }", "terms"),
        ("invariant i: all(s in set of 0..40: s == s)", "terms"),
        ("var l: list of list of bool size 1000 size 1000 = []", "a value has at most"),
        ("var x: 0..4000000000 = 0  invariant i: len({x}) == 1", "terms"),
    ] {
        assert_refused(&format!("system S {{ {item} }}"), message);
    }
}
