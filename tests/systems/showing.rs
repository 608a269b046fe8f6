//! How traces are shown: values, arguments, folded arrays, causes and hints.

use downbeat::check::{self, Evidence, ShownStep, ShownTrace};
use downbeat::load::{self, Settings};
use downbeat::model::{Cause, Domain, ExprId, Phrase, Sort, Value};
use downbeat::report::{html, itf, json, trace};
use downbeat::source::Sources;
use serde_json::json;

use crate::{both_engines, checked, result, spec};

fn named(values: impl IntoIterator<Item = (&'static str, Value)>) -> Vec<(String, Value)> {
    values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn set(members: &[i64]) -> Value {
    Value::Set(members.iter().copied().map(Value::Int).collect())
}

/// A trace of one step, with a value of every kind.
fn structured_trace() -> ShownTrace {
    let request = Value::Variant("Request".into(), named([("stamp", Value::Int(2))]));
    let vote = Value::Record("Vote".into(), named([("yes", Value::Bool(true))]));
    let start = named([
        ("last", Value::Optional(None)),
        ("log", Value::List(vec![request, Value::Variant("Ack".into(), Vec::new())])),
        ("held", set(&[0, 1])),
    ]);
    let step = ShownStep {
        label: "Agent[0].cast(Vote(true), 1)".into(),
        arguments: named([("v", vote.clone()), ("p", Value::Int(1))]),
        choices: named([("p", Value::Optional(None))]),
        changes: named([("last", Value::Optional(Some(vote.into()))), ("held", set(&[1, 2, 3]))]),
        earlier_members: [("held".into(), vec![Value::Int(0), Value::Int(1)])].into(),
        span: None,
    };
    ShownTrace {
        alternatives: Vec::new(),
        charts: Vec::new(),
        start,
        steps: vec![step],
        loop_start: None,
        reasons: Vec::new(),
        pictures: Vec::new(),
    }
}

fn explanation(checked: &check::Checked, claim: &str) -> Vec<String> {
    crate::trace(result(checked, claim)).unwrap().reasons.iter().map(|reason| reason.text.clone()).collect()
}

fn hints(text: &str, claim: &str) -> Vec<String> {
    explanation(&checked(text), claim).iter().filter_map(|line| line.strip_prefix("hint: ")).map(Into::into).collect()
}

#[test]
fn text_names_arguments_and_shows_how_a_set_changes() {
    let shown = structured_trace();
    assert_eq!(trace::state(&shown.start), ["last = none", "log = [Request(2), Ack]", "held = {0, 1}"]);
    assert_eq!(trace::label(&shown.steps[0]), "Agent[0].cast(v = Vote(true), p = 1) with p = none");
    assert_eq!(trace::changes(&shown.steps[0]), ["last = Vote(true)", "held += {2, 3}", "held -= {0}"]);
}

#[test]
fn json_has_structured_values_and_keeps_the_label() {
    let mut sources = Sources::default();
    let spec = load::load_text("a.orch".as_ref(), "system S {}".into(), &Settings::default(), &mut sources).unwrap();
    let mut checked = check::system(&spec.models[0], &both_engines()).unwrap();
    checked.results[0].evidence = Some(Evidence::Trace(structured_trace()));
    let expected = json!({
        "start": { "last": null, "log": [{ "Request": { "stamp": 2 } }, "Ack"], "held": [0, 1] },
        "steps": [{
            "step": "Agent[0].cast(Vote(true), 1)",
            "arguments": { "v": { "yes": true }, "p": 1 },
            "changes": { "last": { "yes": true }, "held": [1, 2, 3] },
            "choices": [{ "p": null }],
        }],
        "loop": null,
    });
    assert_eq!(json::results(&checked, &sources, &[])[0]["trace"], expected);
}

#[test]
fn itf_has_structured_values_and_every_pick() {
    let text = itf::text(&structured_trace(), "a.orch".as_ref(), "S", None, &[]);
    let document: serde_json::Value = serde_json::from_str(&text).unwrap();
    let int = |number: u8| json!({ "#bigint": number.to_string() });
    let some = |value| json!({ "tag": "Some", "value": value });
    let bare = |tag: &str| json!({ "tag": tag, "value": { "#tup": [] } });
    let expected = json!({
        "#meta": { "index": 1 },
        "last": some(json!({ "yes": true })),
        "log": [{ "tag": "Request", "value": { "stamp": int(2) } }, bare("Ack")],
        "held": { "#set": [int(1), int(2), int(3)] },
        "mbt::actionTaken": "Agent[0].cast(Vote(true), 1)",
        "mbt::nondetPicks": { "v": some(json!({ "yes": true })), "p": some(int(1)), "p#1": some(bare("None")) },
    });
    assert_eq!(document["states"][1], expected);
}

#[test]
fn the_page_folds_the_cells_that_are_alike_all_along() {
    let text = "system S { var a[0..299]: 0..2 = 0
        action all_up when a[0] == 0 { for i in 0..299 { a[i] := 1 } }
        action one_up when a[0] == 1 { a[7] := 2 }
        final when true  invariant low: a[7] < 2 }";
    let mut sources = Sources::default();
    let spec = load::load_text("a.orch".as_ref(), text.into(), &Settings::default(), &mut sources).unwrap();
    let checked = check::system(&spec.models[0], &both_engines()).unwrap();
    let lines = trace::lines(crate::trace(result(&checked, "low")).unwrap(), &sources);
    assert_eq!(lines[..3], ["   start   a[0..299] = 0", "1  all_up  a[0..299] = 1", "2  one_up  a[7] = 2"]);
    let page = html::Verdicts::of(&checked, &sources);
    let listed: Vec<&str> = page.split("<dt>").skip(1).filter_map(|rest| rest.split('<').next()).collect();
    assert_eq!(listed, ["a[0..6]", "a[7]", "a[8..299]"]);
}

#[test]
fn a_step_invariant_is_explained_by_the_causes_that_hold_on_its_last_step() {
    let explained = |limit: u8| {
        let text = format!(
            "system S {{ var x: 0..3 = 0  action up when x < 3 {{ x := x + 1 }}  invariant low on up: x < {limit} }}"
        );
        let mut model = spec(&text).models.remove(0);
        let domain = Domain { low: 0, high: 3 };
        let now = model.exprs.var(0, domain);
        let next = model.exprs.next(0, domain);
        let cause = |condition: ExprId, what| Cause { condition, what, span: None };
        let motion = Phrase::new("x goes from ").value(now, Sort::Int).text(" to ").value(next, Sort::Int);
        let causes = vec![
            cause(model.exprs.eq_constant(next, 3), motion),
            cause(model.exprs.eq_constant(now, 0), Phrase::new("x is ").value(now, Sort::Int)),
        ];
        model.claims.iter_mut().find(|claim| claim.name == "low").unwrap().causes = causes;
        explanation(&check::system(&model, &both_engines()).unwrap(), "low")
    };
    assert_eq!(explained(1), ["at the start, x is 0"]);
    assert_eq!(explained(3), ["in step 3, x goes from 2 to 3"]);
    assert_eq!(explained(2), ["after step 2, `x < 2` is false: x = 2"], "with no cause, the wording is used");
}

#[test]
fn a_loop_says_which_of_its_steps_change_nothing() {
    let system =
        |steps: &str| format!("system S {{ var x: 0..2 = 0  {steps}  final when true  settles ends: x == 2 }}");
    assert_eq!(hints(&system("action poll {}"), "ends"), ["`poll` changes nothing in step 1, but counts as taken"]);
    assert!(hints(&system("action draw { x := any }"), "ends")[0].ends_with("but branches are not fair"));
    assert!(hints(&system("action flip { x := 1 - x }"), "ends").is_empty());
    assert!(hints(&system(""), "ends").is_empty(), "idling needs no hint");
}

#[test]
fn time_that_passes_over_an_action_gets_a_hint() {
    let system = |kind: &str, claim: &str| {
        format!(
            "system S {{ timer age: 0..2 = 0  var done[0..1]: bool = false  final when true
                {kind} write(p: 0..1) when age == 1 and not done[p] {{ done[p] := true }}  {claim} }}"
        )
    };
    let invariant = "invariant young: age < 2";
    assert_eq!(
        hints(&system("action", invariant), "young"),
        ["`write(p = 0)` is enabled while time passes in step 2; time waits only for a `prompt` action"]
    );
    assert!(hints(&system("prompt action", invariant), "young").is_empty());
    assert!(hints(&system("event", invariant), "young").is_empty());
    assert!(hints(&system("action", "reachable old: age == 2"), "old").is_empty(), "a witness needs no hint");
}

#[test]
fn a_refinement_blames_its_start_or_its_last_step() {
    let explained = |first: u8| {
        let text = format!(
            "system Fine {{ var n: 0..3 = {first}  action jump when n == 0 {{ n := 2 }}  final when true
                refines counts: Coarse {{ x = n  seen = {{i in 0..3 where i < n}} }} }}
            system Coarse {{ var x: 0..3 = 0  var seen: set of 0..3 = {{}}
                event up when x < 3 {{ seen := seen + {{x}}  x := x + 1 }} }}"
        );
        explanation(&checked(&text), "counts")
    };
    assert_eq!(explained(1), ["at the start, this is no initial state of `Coarse`"]);
    assert_eq!(
        explained(0),
        [
            "in step 1, no step of `Coarse` makes this change",
            "its `x` goes from 0 to 2",
            "its `seen` goes from {} to {0, 1}"
        ]
    );
}
