//! A trace in the Informal Trace Format of Apalache and Quint.

use std::path::Path;

use serde_json::{Map, Value as Json, json};

use crate::check::ShownTrace;
use crate::model::Value;

fn values(named: &[(String, Value)]) -> Map<String, Json> {
    let value = |value: &Value| match value {
        Value::Bool(truth) => json!(truth),
        Value::Int(number) => json!({ "#bigint": number.to_string() }),
        Value::Name(name) => json!(name),
        Value::Queue(messages) => messages.iter().map(|fields| Json::Object(values(fields))).collect(),
    };
    named.iter().map(|(name, own)| (name.clone(), value(own))).collect()
}

/// A state has a line of its own. Steps are named as Quint names them under `--mbt`.
pub fn text(trace: &ShownTrace, source: &Path, subject: &str, claim: Option<&str>, set: &[(String, String)]) -> String {
    let mut state = values(&trace.start);
    state.extend([("mbt::actionTaken".into(), json!("init")), ("mbt::nondetPicks".into(), json!({}))]);
    let names: Json = state.keys().map(String::as_str).collect();
    state.shift_insert(0, "#meta".into(), json!({ "index": 0 }));
    let mut state = Json::Object(state);
    let mut states = state.to_string();
    for (index, step) in (1..).zip(&trace.steps) {
        values(&step.changes).into_iter().for_each(|(name, value)| state[name] = value);
        let picks =
            values(&step.choices).into_iter().map(|(name, value)| (name, json!({ "tag": "Some", "value": value })));
        (state["#meta"]["index"], state["mbt::actionTaken"]) = (json!(index), json!(step.label));
        state["mbt::nondetPicks"] = picks.collect();
        states += &format!(",\n{state}");
    }
    let meta = json!({ "format": "ITF", "source": source.display().to_string(), "subject": subject, "claim": claim, "set": Json::from_iter(set.iter().cloned()) });
    let repeated = trace.loop_start.map_or(String::new(), |start| format!("\"loop\":{},\n", start + 1));
    format!("{{\"#meta\":{meta},\n\"vars\":{names},\n{repeated}\"states\":[\n{states}\n]}}\n")
}
