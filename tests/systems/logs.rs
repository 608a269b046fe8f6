//! Logs that are held against specs, through the library.

use std::io::{self, Read};
use std::time::Duration;

use downbeat::Validate;
use downbeat::check::Verdict;
use downbeat::validate::{self, Options, Validation};

use crate::spec;

const DOOR: &str = "system Door {
  var open: bool = false
  var passed: 0..3 = 0
  var link[0..1, 0..1]: bool = false
  event unlock when not open { open := true }
  event pass when open { passed := passed + 1  open := false }
  event join(a: 0..1, b: 0..1) { link[a, b] := true }
  machine Guard[g: 0..1] {
    initial state Away
    state Here
    come(late: bool): Away -> Here
  }
}";

/// A system with every kind of structured value.
pub const MAIL: &str = "enum Message { Request(peers: set of 0..1), Ack }
record Receipt { from: optional 0..1, message: Message }
module Tray() {
  var last: optional Receipt = none
  event empty { last := none }
}
system Mail {
  use tray[t: 0..1] = Tray()
  bounded var sent: list of Message size 1 = []
  unordered channel net(message: Message) size 1
  event post(m: Message) when len(net) == 0 and m != Request({1}) { send net(m)  sent := sent + [m] }
  event forget { sent := [] }
  action deliver { receive net(m)  tray[0].last := Receipt(if m is Ack then none else 1, m) }
}";

fn validated(text: &str, log: impl Read, options: &Options) -> Result<Validation, String> {
    validate::log(&spec(text).models[0], "log".as_ref(), log, options)
        .map_err(|error| format!("{}; {}", error.message, error.help.unwrap_or_default()))
}

fn strict() -> Options {
    Options { max_gap: Some(0), ..Options::default() }
}

#[test]
fn the_options_say_which_steps_may_be_missing() {
    let log = "{\"step\": \"pass\"}\n\n{\"step\": \"pass\", \"state\": {\"passed\": 3}}";
    let names = |name: &str| vec![name.to_owned()];
    for (options, line) in [
        (Options::default(), None),
        (strict(), Some(1)),
        (Options { max_gap: Some(1), ..Options::default() }, Some(3)),
        (Options { max_gap: Some(3), ..Options::default() }, None),
        (Options { logged: names("pass"), ..Options::default() }, Some(3)),
        (Options { unlogged: names("unlock"), ..Options::default() }, Some(3)),
        (Options { unlogged: names("join"), ..Options::default() }, Some(1)),
    ] {
        assert_eq!(validated(DOOR, log.as_bytes(), &options).unwrap().line(), line);
    }
    assert!(validated(DOOR, log.as_bytes(), &Options::default()).unwrap().notes[0].contains("first before line 1"));
    let misspelt = Options { logged: names("pas"), ..Options::default() };
    assert_eq!(
        validated(DOOR, log.as_bytes(), &misspelt).unwrap_err(),
        "`Door` has no step `pas`; did you mean `pass`?"
    );
}

#[test]
fn a_step_may_be_named_without_its_indices_or_arguments() {
    for (step, variable, verdict) in [
        ("Guard[1].come(true)", r#""Guard[1]": "Here""#, Verdict::Holds),
        ("Guard[1].come", r#""Guard[1]": "Here""#, Verdict::Holds),
        ("Guard.come(false)", r#""Guard[1]": "Here""#, Verdict::Holds),
        ("Guard.come", r#""Guard[1]": "Here""#, Verdict::Holds),
        ("Guard[0].come", r#""Guard[1]": "Here""#, Verdict::Fails),
        ("join(0,1)", r#""link[0,1]": true"#, Verdict::Holds),
        ("join(1, 0)", r#""link[0, 1]": true"#, Verdict::Fails),
    ] {
        let log = format!(r#"{{"step": "{step}", "state": {{{variable}}}}}"#);
        assert_eq!(validated(DOOR, log.as_bytes(), &strict()).unwrap().verdict(), verdict, "{log}");
    }
}

#[test]
fn structured_values_are_read_and_shown() {
    let log = r#"{"step": "post(Request({0,1}))", "state": {"sent": [{"Request": {"peers": [1, 0]}}]}}
        {"state": {"net": [], "tray[0].last": {"from": 1, "message": {"Request": {"peers": [0, 1]}}}}}
        {"step": "tray.empty", "state": {"tray[0].last": null}}
        {"state": {"sent": ["Ack"]}}"#;
    let said = validated(MAIL, log.as_bytes(), &strict()).unwrap().to_string();
    assert!(said.contains("log:4: ") && said.contains("sent in {[], [Request({0, 1})]}, and not [Ack]"), "{said}");
    assert!(said.ends_with("paths are searched only within the bounds of `sent`\n"), "{said}");
    let absent = r#"{"state": {"tray[1].last": {"from": -1, "message": "Ack"}}}"#;
    assert!(validated(MAIL, absent.as_bytes(), &strict()).unwrap_err().contains("in `from`, -1 is outside 0..1"));
}

#[test]
fn only_an_unordered_channel_may_be_logged_in_any_order() {
    let explains = |kind: &str, messages: &str| {
        let spec = format!(
            "system S {{ {kind} channel c(s: set of 0..1) size 3  action fill {{ send c({{1}})  send c({{0}}) }} }}"
        );
        let log = format!(r#"{{"step": "fill", "state": {{"c": {messages}}}}}"#);
        !validated(&spec, log.as_bytes(), &strict()).unwrap().to_string().contains("FAIL")
    };
    let [as_sent, swapped] = [r#"[{"s": [1]}, {"s": [0]}]"#, r#"[{"s": [0]}, {"s": [1]}]"#];
    assert!(explains("unordered", as_sent) && explains("unordered", swapped) && explains("", as_sent));
    assert!(!explains("", swapped) && !explains("unordered", r#"[{"s": [1]}, {"s": [1]}]"#));
}

#[test]
fn a_step_may_name_its_arguments_as_a_report_does() {
    let spec = "system S { var x: 0..1 = 0  event put(k: 0..1) { x := k } }";
    for (step, fails) in [("put(k = 1)", false), ("put(k=1)", false), ("put(k = 0)", true)] {
        let log = format!(r#"{{"step": "{step}", "state": {{"x": 1}}}}"#);
        assert_eq!(validated(spec, log.as_bytes(), &strict()).unwrap().to_string().contains("FAIL"), fails);
    }
}

#[test]
fn a_bad_line_is_an_error_with_its_number() {
    for (line, why) in [
        (r#"{"step": "pass""#, "this is not JSON: EOF while parsing an object at column 15"),
        (r#"{"step": "pass"} {"step": "pass"}"#, "trailing characters"),
        (r#"[{"step": "pass"}]"#, "not a JSON object"),
        (r#"{"note": "a:\"\\", "state": {"open": false, "open": true}}"#, "the same key twice"),
        (r#"{"step": 1}"#, "`step` is not a string"),
        (r#"{"state": [1]}"#, "`state` is not an object"),
        ("{}", "no `step`, and no variable"),
        (r#"{"step": null, "state": {}, "open": true}"#, "no `step`, and no variable"),
        (r#"{"step": ""}"#, "has no step ``"),
        (r#"{"step": "join(0, 2)"}"#, "the first is `join(0, 0)`"),
        (r#"{"state": {"opne": true}}"#, "has no variable `opne`; did you mean `open`?"),
        (r#"{"state": {"link": []}}"#, "from `link[0, 0]` to `link[1, 1]`"),
        (r#"{"state": {"passed": 4}}"#, "4 is outside 0..3"),
        (r#"{"state": {"passed": "1"}}"#, "expected an integer"),
        (r#"{"state": {"passed": 1e30}}"#, "expected an integer"),
        (r#"{"state": {"open": 1}}"#, "expected true or false"),
        (r#"{"state": {"open": null}}"#, "expected true or false"),
        (r#"{"state": {"Guard[0]": "Gone"}}"#, "is none of Away, Here"),
    ] {
        let error =
            validated(DOOR, format!("{{\"step\": \"unlock\"}}\r\n\r\n{line}\r\n").as_bytes(), &strict()).unwrap_err();
        assert!(error.starts_with("log:3: ") && error.contains(why), "{error}");
    }
    assert!(validated(DOOR, io::repeat(b' '), &strict()).unwrap_err().starts_with("log:1: a line has at most 16 MB"));
}

#[test]
fn nothing_passes_for_lack_of_anything_to_check() {
    for log in ["", "\n \n", "\u{feff}"] {
        assert!(validated(DOOR, log.as_bytes(), &strict()).unwrap_err().contains("nothing to validate"));
    }
    let impossible = "system S { var x: 0..1 = any  initially x + x == 1 }";
    assert!(validated(impossible, &br#"{"state": {"x": 0}}"#[..], &strict()).unwrap_err().contains("no initial state"));
    let misspelt = validated(DOOR, &br#"{"step": "unlock", "sate": {"open": false}}"#[..], &strict()).unwrap();
    assert_eq!(misspelt.notes, ["only `step` and `state` are read, and not `sate`"]);
}

#[test]
fn a_log_is_read_however_it_was_saved() {
    let log = "\u{feff}{\"step\": \"unlock\"}\r\n{\"step\": \"unlock\"}";
    let utf16: Vec<u8> = log.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = b"{\"step\": \"unlock\", \"user\": \"Ren\xe9\"}\n{\"step\": \"unlock\"}\n";
    for bytes in [log.as_bytes(), &utf16, latin1] {
        assert_eq!(validated(DOOR, bytes, &strict()).unwrap().line(), Some(2));
    }
}

#[test]
fn a_failure_says_what_the_spec_allowed() {
    let said = |log: &str| validated(DOOR, log.as_bytes(), &Options::default()).unwrap().to_string();
    let overflow = said("{\"state\": {\"passed\": 3}}\n{\"step\": \"pass\"}");
    assert!(overflow.contains("does not allow `pass` there\n        `pass` breaks `in_range`: "), "{overflow}");
    let backwards = said("{\"state\": {\"passed\": 2}}\n{\"state\": {\"open\": true, \"passed\": 1}}");
    assert!(backwards.contains("  the spec allows passed in {2, 3}, and not 1\n"), "{backwards}");
    let log = r#"{"state": {"open": true, "passed": 0, "link[0, 0]": true}}"#;
    let together = validated(DOOR, log.as_bytes(), &strict()).unwrap().to_string();
    assert!(together.contains("with open = true, the spec allows link[0, 0] = false, and not true"), "{together}");
}

#[test]
fn a_system_too_large_to_search_passes_its_own_log_and_is_unknown_on_another() {
    let wide = "system Wide {
      var load: 0..4000000000 = any
      var count: 0..4000000000 = 0
      event demand { load := any }
      event serve when count < load { count := count + 1 }
    }";
    let options = Options { max_states: 2000, ..Options::default() };
    let log = r#"{"state": {"load": 3000000000}}
        {"step": "serve"}
        {"step": "demand", "state": {"load": 2999999999, "count": 1}}"#;
    assert_eq!(validated(wide, log.as_bytes(), &options).unwrap().verdict(), Verdict::Holds);
    let log = format!("{log}\n{}", r#"{"state": {"count": 0}}"#);
    let unknown = validated(wide, log.as_bytes(), &options).unwrap();
    assert!(unknown.verdict() == Verdict::Unknown && unknown.to_string().contains("log:4: "), "{unknown}");
    assert!(unknown.to_string().contains("more than 2000 states"), "{unknown}");
    let failed = validated(wide, log.as_bytes(), &Options { max_gap: Some(0), ..options }).unwrap();
    assert_eq!((failed.verdict(), failed.line()), (Verdict::Fails, Some(4)));
}

#[test]
fn the_answer_does_not_wait_for_the_end_of_the_log() {
    let endless = b"{\"step\": \"pass\"}\n".chain(io::repeat(b'\n'));
    assert_eq!(validated(DOOR, endless, &strict()).unwrap().line(), Some(1));
}

#[test]
fn the_builder_goes_from_files_to_the_answer() {
    let rollout = Validate::new("specs/rollout.orch");
    let run = |validate: Validate| validate.run("examples/rollout.jsonl");
    let passed = run(rollout.clone().strict()).unwrap();
    assert_eq!((passed.verdict(), passed.explained), (Verdict::Holds, 6));
    assert_eq!(run(rollout.clone().set("MAX_UNAVAILABLE", 0).logged("pass_probe")).unwrap().line(), Some(3));
    assert_eq!(run(rollout.clone().time_limit(Duration::ZERO)).unwrap().verdict(), Verdict::Unknown);
    for (mistaken, cause) in [
        (rollout.clone().set("M", 1), "no constant `M`"),
        (rollout.clone().only("Other"), "no system or topology for `Other`"),
        (rollout.clone().unlogged("reboot"), "no step `reboot`"),
        (Validate::new("gone.orch"), "gone.orch"),
    ] {
        assert!(run(mistaken).unwrap_err().to_string().contains(cause), "{cause}");
    }
    assert!(rollout.run("gone.jsonl").unwrap_err().to_string().contains("cannot read `gone.jsonl`"));
}
