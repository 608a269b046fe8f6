//! Renders a trace in the Informal Trace Format (ITF) of Apalache and Quint.

use std::path::Path;

use serde_json::{Map, Value as Json, json};

use crate::check::ShownTrace;
use crate::model::Value;

/// Encodes named values as an ITF record, in which every integer is a `#bigint`.
fn values(named: &[(String, Value)]) -> Map<String, Json> {
    let encode = |value: &Value| match value {
        Value::Bool(truth) => json!(truth),
        Value::Int(number) => json!({ "#bigint": number.to_string() }),
        Value::Name(name) => json!(name),
        Value::Queue(messages) => messages.iter().map(|fields| Json::Object(values(fields))).collect(),
        structured => json!(structured.to_string()),
    };
    named.iter().map(|(name, value)| (name.clone(), encode(value))).collect()
}

/// Renders a trace as an ITF document with one state on each line. Steps and their choices are recorded as Quint
/// records them under `--mbt`. The other arguments go into `#meta`; `set` has the constants that were set.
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
        let picks =
            values(&step.choices).into_iter().map(|(name, value)| (name, json!({ "tag": "Some", "value": value })));
        (state["#meta"]["index"], state["mbt::actionTaken"]) = (json!(index), json!(step.label));
        state["mbt::nondetPicks"] = picks.collect();
        states += &format!(",\n{state}");
    }
    let meta = json!({ "format": "ITF", "source": source.display().to_string(), "subject": subject, "claim": claim, "set": Json::from_iter(set.iter().cloned()) });
    // The loop is given as the index of the state after its first step.
    let loop_field = trace.loop_start.map_or(String::new(), |start| format!("\"loop\":{},\n", start + 1));
    format!("{{\"#meta\":{meta},\n\"vars\":{names},\n{loop_field}\"states\":[\n{states}\n]}}\n")
}
