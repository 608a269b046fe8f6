//! The results of `check` as JSON. Scripts rely on these fields: add to them, and change none.

use serde_json::{Map, Value as Json, json};

use super::{matches, notes_of};
use crate::check::{Checked, ClaimResult, Evidence, ShownTrace};
use crate::model::Value;
use crate::source::{Diagnostic, Sources};

/// `results` come from [`results`], and `errors` from [`error`].
pub fn document(results: Vec<Json>, errors: Vec<Json>) -> Json {
    let mut document = json!({ "format": 1 });
    document["results"] = Json::Array(results);
    document["errors"] = Json::Array(errors);
    document
}

/// `settings` are the constants that were set, and their values.
pub fn results(checked: &Checked, sources: &Sources, settings: &[(String, String)]) -> Vec<Json> {
    let result = |result| {
        let mut json = claim(checked, result, sources);
        if !settings.is_empty() {
            json["set"] = settings.iter().cloned().collect();
        }
        json
    };
    checked.results.iter().map(result).collect()
}

pub fn error(error: &Diagnostic, sources: &Sources) -> Json {
    let place = error.span.map(|span| sources.locate(span));
    json!({
        "code": error.code.to_string(),
        "message": error.message,
        "file": place.as_ref().map(|place| place.path.display().to_string()),
        "line": place.as_ref().map(|place| place.line),
        "column": place.as_ref().map(|place| place.column),
    })
}

fn claim(checked: &Checked, result: &ClaimResult, sources: &Sources) -> Json {
    let place = sources.locate(result.span);
    let mut json = json!({
        "file": place.path.display().to_string(),
        "line": place.line,
        "subject": checked.subject,
        "claim": result.claim,
        "verdict": result.verdict.to_string(),
        "expected": result.expected.to_string(),
        "engine": result.engine,
        "states": checked.states.as_ref().map(ToString::to_string),
        "remark": result.remark,
        "trace": null,
        "notes": notes_of(checked, result),
    });
    if !checked.open.is_empty() {
        json["open"] = checked.open.clone().into();
    }
    if let Some(proof) = &result.proof {
        json["proof"] = json!({ "file": proof.path.display().to_string(), "status": proof.standing.name() });
    }
    if let Some(is_confirmed) = result.is_confirmed {
        json["confirmed"] = is_confirmed.into();
    }
    match &result.evidence {
        Some(Evidence::Trace(shown)) => {
            json["trace"] = trace(shown);
            json["explanation"] =
                shown.reasons.iter().map(|reason| super::trace::reason_line(reason, sources)).collect();
        }
        Some(Evidence::Reasons(reasons)) => {
            json["explanation"] = reasons.iter().map(|reason| super::trace::reason_line(reason, sources)).collect();
        }
        Some(Evidence::Match(decided)) => json["match"] = matches::claim_json(decided),
        None => {}
    }
    json
}

fn trace(shown: &ShownTrace) -> Json {
    let step = |step: &crate::check::ShownStep| {
        let mut json = json!({ "step": step.label, "changes": values(&step.changes) });
        if !step.choices.is_empty() {
            json["choices"] = step.choices.iter().map(|choice| values(std::slice::from_ref(choice))).collect();
        }
        json
    };
    let mut json = json!({ "start": values(&shown.start), "steps": [], "loop": shown.loop_start });
    json["steps"] = shown.steps.iter().map(step).collect();
    json
}

fn values(named: &[(String, Value)]) -> Json {
    let value = |value: &Value| match value {
        Value::Bool(truth) => json!(truth),
        Value::Int(number) => json!(number),
        Value::Name(name) => json!(name),
        Value::Queue(messages) => messages.iter().map(|fields| values(fields)).collect(),
    };
    Json::Object(named.iter().map(|(name, found)| (name.clone(), value(found))).collect::<Map<_, _>>())
}
