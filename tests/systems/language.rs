//! Rules of the language that random systems do not reach.

use downbeat::check::{Outcome, Verdict};

use crate::{checked, result, spec, trace};

#[track_caller]
pub fn as_expected(text: &str) {
    for result in checked(text).results {
        assert_eq!(result.outcome(), Outcome::AsExpected, "{}: {:?}", result.claim, result.evidence);
    }
}

#[test]
fn operators_bind_as_documented() {
    as_expected(
        "system S {
          final when true
          invariant arithmetic: 1 + 2 * 3 == 7 and 7 - 2 - 1 == 4 and -7 / 2 == -4 and 7 % -2 == -1 and 12 / 2 / 3 == 2
          invariant implies_to_the_right: false -> false -> false
          invariant and_before_or: true or true and false
          invariant or_before_implies: not (true or false -> false)
          invariant implies_before_iff: not (false -> true <-> false)
          invariant not_after_comparison: not 1 == 2 and not 1 in {2, 3}
          invariant if_reaches_right: (1 + if false then 1 else 2 + 3) == 6
        }",
    );
}

#[test]
fn keywords_stay_usable_as_names() {
    as_expected(
        "enum Letter { A, E, U, AF }
        system S {
          var start: bool = true  var ready: bool = true  var old: bool = true  var size: 0..1 = 1
          var node: bool = true  var task: bool = true  var lock: bool = true  var next: 0..1 = 1
          var state: Letter = U  var event: bool = true  var count: 0..1 = 1  var max: 0..1 = 1  var never: bool = true
          var where: bool = true  var send: bool = true  var always: bool = true  var `web-1`: bool = true  var `if`: bool = true
          machine M {
            initial state Idle
            state: Idle -> Idle when next == 1
            strong: Idle -> Idle { choose c in bool  where := true  send := true  state := AF  size := next  count := max(max, 0) }
            event event: Idle -> Idle
          }
          final when true
          invariant all_true: start and ready and old and node and task and lock and `web-1` and `if` and state in {U, AF}
          property next_is_a_name: AG (next - 1 == 0 and next == size)
          property before_a_claim: AG always
          property in_an_until: E[event U state == AF]
          settles never: never
          settles on: event despite M.event
        }",
    );
}

#[test]
fn arrays_called_a_and_e_can_be_indexed_in_a_formula() {
    as_expected("system S { const U = 1  var A[0..1]: bool = true  final when true  property p: A[A[U] U A[0 + U]] }");
}

#[test]
fn line_breaks_and_order_carry_no_meaning() {
    let text = include_str!("../../specs/migration.orch");
    let lines: Vec<&str> = text.lines().map(|line| line.split("//").next().unwrap()).collect();
    let (file, system) = lines.split_at(lines.iter().position(|line| line.starts_with("system")).unwrap());
    let reordered = [system.join(" "), file.iter().rev().copied().collect::<Vec<_>>().join(" ")].join(" ");
    for text in [reordered.clone(), reordered.replace(' ', "\n")] {
        assert_eq!(checked(&text).states, Some(3732u32.into()));
        as_expected(&text);
    }
}

#[test]
fn tables_enums_and_machines_have_several_dimensions() {
    as_expected(
        "enum Zone { East, West }  enum Side { West, Far }
        const COST[Zone, 1..3] = [[1, 2, 3], [4, 5, 6]]
        const DOUBLE[i: 0..3] = 2 * i
        system S {
          var zone: Zone = any  var n: 1..3 = any
          var listed[bool]: 0..9 = [7, 8]
          machine M[z: Zone, k: 0..1] {
            var seen[j: 0..1]: 0..9 = COST[z, 1] + k + j
            def total(extra: int) = seen[0] + seen[1] + extra
            initial state Off  state On
          }
          event flip { M[zone, n % 2] := if M[zone, n % 2] is Off then On else Off }
          invariant cost: COST[zone, n] == (if zone == Zone.West then 3 else 0) + n and DOUBLE[n] == n + n
          invariant members: M[zone, 1].total(-1) == 2 * COST[zone, 1] + 2 and listed[true] == 8
          invariant one_moves on flip: count(k in 0..1: M[zone, k] != before(M[zone, k])) == 1
        }",
    );
}

#[test]
fn an_array_of_channels_keeps_each_ones_order() {
    let text = "system S {
      lossy channel inbox[0..1](from: 1..2, bad: bool) size 2
      var target: 0..1 = any
      var sent: 0..2 = 0
      var last: 0..2 = 0
      action post when sent < 2 { sent := sent + 1  send inbox[target](sent, sent == 2) }
      action read(i: 0..1) { receive inbox[i](from, bad)  last := if bad == (from == 2) then from else 0 }
      final when sent == 2
      invariant in_order on read: last > before(last) and len(inbox[1 - target]) == 0
      invariant loses_one on inbox.lose: len(inbox[target]) == before(len(inbox[target])) - 1
      settles drained: unchanged(inbox) despite inbox.lose
      expect fail property arrives: AF last == 2
    }";
    as_expected(text);
    let checked = checked(text);
    assert!(trace(result(&checked, "arrives")).unwrap().steps.iter().any(|step| step.label.ends_with("].lose")));
}

#[test]
fn a_fault_counts_only_where_it_is_reached() {
    let in_range = |part: &str| {
        let text = format!(
            "system S {{ var i: 0..2 = 0  var a[0..1]: bool = true  channel c(n: 0..1) size 1  action up when i < 2 {{ i := i + 1 }}  {part} }}"
        );
        result(&checked(&text), "in_range").verdict == Verdict::Holds
    };
    assert!(in_range("invariant p: i < 2 -> a[i]"));
    assert!(!in_range("invariant p: a[i] or i == 2"));
    assert!(in_range("property p: a[i]"));
    assert!(in_range("property p: a[i] and EF i == 2"));
    assert!(!in_range("property p: AG a[i]"));
    assert!(in_range("property p: AG (i == 2 or (a[i] and EX true))"));
    assert!(in_range("property p: all(k in 0..2: k < 2 -> AG a[k])"));
    assert!(in_range("invariant p on up: before(a[i])"));
    assert!(!in_range("invariant p on up: a[i]"));
    assert!(!in_range("final when a[i]"));
    assert!(!in_range("settles p: unchanged(a[i])"));
    assert!(!in_range("action later_blocked { a[i] := true  choose x in bool where false }"));
    assert!(in_range("action fill { send c(0)  send c(5) }"));
}

#[test]
fn empty_passes_are_noted() {
    let checked = checked(
        "system S {
          var n: 0..3 = 0
          var up: bool = true
          machine M[i: 0..1] { initial state A  state B, Lost  go: A -> B when i == 1  find: Lost -> A }
          event flap { up := not up }
          assume often up
          assume often not up
          invariant vacuous: n == 3 -> false
          invariant partly: all(i in 0..1: M[i] is B -> i == 1)
          invariant on_steps on M.go: before(M[1] is B) -> false
          property nested: AG ((EF n == 1) -> AX false)
          property not_under_ag: n == 3 -> AF false
          settles pathless: false
          settles with_paths: true despite flap
          expect fail invariant no_pass: (n == 3 -> false) and up
        }",
    );
    let notes: Vec<String> =
        checked.notes.iter().map(|note| format!("{}: {}", note.claim.as_deref().unwrap_or("S"), note.text)).collect();
    insta::assert_snapshot!(notes.join("\n"));
}

#[test]
fn a_transition_needs_and_keeps_what_its_ends_say() {
    let spec = spec(
        "protocol P {
          requires Host, Disk  provides Web, Log  operations Backup
          initial state Off offers Log
          state On needs Host offers Web, Log
          go: Off, On -> On needs Disk
          go: Off -> On needs Disk
          state: On -> On keeps nothing
        }",
    );
    let protocol = &spec.protocols[0];
    assert_eq!(protocol.operations, ["Backup", "go", "state"]);
    let sets: Vec<(Vec<usize>, Vec<usize>)> = protocol
        .transitions
        .iter()
        .map(|step| (step.needs.iter().copied().collect(), step.keeps.iter().copied().collect()))
        .collect();
    assert_eq!(sets, [(vec![0, 1], vec![1]), (vec![0, 1], vec![0, 1]), (vec![0], vec![])]);
}

fn notes(claims: &str) -> (Vec<String>, bool) {
    let checked = checked(&format!(
        "system S {{ var asked: bool = false  var never: 0..1 = 0  var a[0..299]: bool = false
          event ask {{ asked := true }}  final when true  {claims} }}"
    ));
    (checked.notes.into_iter().map(|note| note.text).collect(), checked.notes_complete)
}

#[test]
fn a_response_claimed_of_the_start_alone_gets_a_note() {
    let note =
        |always| vec![format!("`asked` is false at the start, and without `{always} (…)` no other state is checked")];
    assert_eq!(notes("property p: asked -> AF never == 1").0, note("AG"));
    assert_eq!(notes("property p: asked -> eventually never == 1").0, note("always"));
    assert!(notes("property p: not asked -> EF asked  property q: EX (asked -> AF asked)").0.is_empty());
}

#[test]
fn a_large_claim_keeps_its_notes_or_says_that_it_cannot() {
    let large = |inside| format!("all(i in 0..299: all(j in 0..299: {inside}))");
    let note = vec!["`never == 1` is never true, so what it implies is never checked".to_owned()];
    assert_eq!(notes(&format!("invariant p: never == 1 -> {}", large("a[i] == a[j]"))), (note, true));
    assert_eq!(notes(&format!("invariant p: {}", large("a[i] -> a[j]"))), (Vec::new(), false));
    assert_eq!(notes(&format!("invariant p: {}", large("not a[i] -> not a[j]"))), (Vec::new(), true));
}

#[test]
fn an_unchanged_machine_says_that_its_variables_are_not_watched() {
    let checked = checked(
        "system S { machine Ctl { var n: 1..2 = 1  initial state Run  scale: Run -> Run { n := 3 - n } }
          settles calm: unchanged(Ctl) }",
    );
    assert_eq!(result(&checked, "calm").remark.as_deref(), Some("of the state of `Ctl`, not of its variables"));
}
