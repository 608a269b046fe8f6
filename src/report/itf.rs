//! Renders a trace in the Informal Trace Format (ITF) of Apalache and Quint.

use std::path::Path;

use serde_json::{Map, Value as Json, json};

use crate::check::{ShownStep, ShownTrace};
use crate::model::Value;
use crate::model::distinct_names;

/// Encodes a value. Every integer is a `#bigint`, and an optional value is a variant, as in Quint's `Option`.
fn encode(value: &Value) -> Json {
    match value {
        Value::Bool(truth) => json!(truth),
        Value::Int(number) => json!({ "#bigint": number.to_string() }),
        Value::Name(name) => json!(name),
        Value::Optional(None) => variant("None", None),
        Value::Optional(Some(value)) => variant("Some", Some(encode(value))),
        Value::Record(_, fields) => values(fields).into(),
        Value::Variant(name, fields) => variant(name, (!fields.is_empty()).then(|| values(fields).into())),
        Value::Set(members) => json!({ "#set": Json::from_iter(members.iter().map(encode)) }),
        Value::List(items) => items.iter().map(encode).collect(),
        Value::Queue(messages) => messages.iter().map(|fields| values(fields)).collect(),
    }
}

/// Encodes a variant. One that carries nothing has the empty tuple as its value.
fn variant(tag: &str, value: Option<Json>) -> Json {
    json!({ "tag": tag, "value": value.unwrap_or_else(|| json!({ "#tup": [] })) })
}

/// Encodes named values as a record.
fn values(named: &[(String, Value)]) -> Map<String, Json> {
    named.iter().map(|(name, value)| (name.clone(), encode(value))).collect()
}

/// Encodes a step's arguments and choices as a record. A loop or a procedure can choose under a name that is taken, so
/// repeats are numbered: `n`, `n#1`, `n#2`.
fn picks(step: &ShownStep) -> Json {
    let picks = || step.arguments.iter().chain(&step.choices);
    let names = distinct_names(picks().map(|(name, _)| name.as_str()));
    names.into_iter().zip(picks()).map(|(name, (_, value))| (name, variant("Some", Some(encode(value))))).collect()
}

/// Renders a trace as an ITF document with one state on each line. Steps, with their arguments and choices, are
/// recorded as Quint records them under `--mbt`. The other parameters go into `#meta`; `set` has the constants that
/// were set.
pub fn text(trace: &ShownTrace, source: &Path, subject: &str, claim: Option<&str>, set: &[(String, String)]) -> String {
    let mut state = values(&trace.start);
    state.extend([("mbt::actionTaken".into(), json!("init")), ("mbt::nondetPicks".into(), json!({}))]);
    let names: Json = state.keys().map(String::as_str).collect();
    state.shift_insert(0, "#meta".into(), json!({ "index": 0 }));
    let mut state = Json::Object(state);
    let mut states = state.to_string();
    // Our steps hold only what changes, but ITF wants whole states, so one state is updated and written each time.
    for (index, step) in (1..).zip(&trace.steps) {
        values(&step.changes).into_iter().for_each(|(name, value)| state[name] = value);
        (state["#meta"]["index"], state["mbt::actionTaken"]) = (json!(index), json!(step.label));
        state["mbt::nondetPicks"] = picks(step);
        states += &format!(",\n{state}");
    }
    let meta = json!({ "format": "ITF", "source": source.display().to_string(), "subject": subject, "claim": claim, "set": Json::from_iter(set.iter().cloned()) });
    // The loop is given as the index of the state after its first step.
    let loop_field = trace.loop_start.map_or(String::new(), |start| format!("\"loop\":{},\n", start + 1));
    format!("{{\"#meta\":{meta},\n\"vars\":{names},\n{loop_field}\"states\":[\n{states}\n]}}\n")
}
