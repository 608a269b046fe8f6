//! Results as SARIF 2.1.0. Only what needs attention is listed: a service that reads it shows every result as an alert.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::{Finding, findings, trace};
use crate::check::{Checked, Evidence, Outcome, ShownTrace};
use crate::source::{Diagnostic, Sources, Span};

const IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// GitHub refuses a log with a much longer flow.
const MOST_FLOW_STEPS: usize = 1000;

const RULES: [(&str, &str); 6] = [
    ("unexpected", "A claim did not come out as expected"),
    ("undecided", "A claim is undecided"),
    ("proof", "A claim's proof is missing, stale or damaged"),
    ("note", "A pass may be empty"),
    ("input", "A file cannot be read"),
    ("bug", "downbeat's own checks disagree"),
];

/// `label` tells them from others in a sweep. With `strict`, notes are errors.
pub fn results(checked: &Checked, sources: &Sources, label: &str, strict: bool) -> Vec<Json> {
    let subject = if label.is_empty() { checked.subject.clone() } else { format!("{} with {label}", checked.subject) };
    let mut results = Vec::new();
    for Finding { result, outcome, headline, details } in findings(checked, sources, false) {
        let (rule, level) = match outcome {
            Outcome::AsExpected => continue,
            _ if result.is_rejected() => ("proof", "error"),
            Outcome::Undecided => ("undecided", "warning"),
            Outcome::Unexpected => ("unexpected", "error"),
            Outcome::Bug => ("bug", "error"),
        };
        let lines: Vec<String> = [format!("{subject}: {headline}")].into_iter().chain(details).collect();
        let mut json = entry(rule, level, &lines.join("\n"), Some(result.span), sources);
        if let Some(Evidence::Trace(shown)) = &result.evidence {
            json["codeFlows"] =
                json!([{ "threadFlows": [{ "locations": flow(shown, &location(result.span, sources)) }] }]);
        }
        results.push(json);
    }
    let level = if strict { "error" } else { "note" };
    results.extend(
        checked
            .notes
            .iter()
            .map(|note| entry("note", level, &format!("{subject}: {}", note.text), Some(note.span), sources)),
    );
    results
}

pub fn document(mut results: Vec<Json>, errors: &[Diagnostic], sources: &Sources) -> Json {
    results.extend(
        errors
            .iter()
            .map(|error| entry("input", "error", &format!("{}: {}", error.code, error.message), error.span, sources)),
    );
    let rules = RULES.map(|(id, text)| json!({ "id": id, "shortDescription": { "text": text } }));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "downbeat", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

/// In a message, `[text](target)` would be a link.
fn message(text: &str) -> Json {
    json!({ "text": text.replace("](", "] (") })
}

fn entry(rule: &str, level: &str, text: &str, span: Option<Span>, sources: &Sources) -> Json {
    let locations = Vec::from_iter(span.map(|span| location(span, sources)));
    json!({ "ruleId": rule, "level": level, "message": message(text), "locations": locations })
}

fn location(span: Span, sources: &Sources) -> Json {
    let (start, end) = (sources.locate(span), sources.locate(Span { start: span.end, ..span }));
    let path =
        start.path.strip_prefix(".").unwrap_or(&start.path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let uri = format!("{}{}", if path.starts_with('/') { "file://" } else { "" }, utf8_percent_encode(&path, IN_PATHS));
    let region =
        json!({ "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column });
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region } })
}

fn flow(shown: &ShownTrace, place: &Json) -> Vec<Json> {
    let step = |(position, step): (usize, &crate::check::ShownStep)| {
        let looping = if shown.loop_start.is_some_and(|start| position >= start) { "again and again, " } else { "" };
        format!("{looping}{}: {}", trace::label(step), trace::assignments(&step.changes).join(", "))
    };
    let start = format!("start: {}", trace::assignments(&shown.start).join(", "));
    let at_place = |text: String| json!({ "location": { "physicalLocation": place["physicalLocation"], "message": message(&text) } });
    [start].into_iter().chain(shown.steps.iter().enumerate().map(step)).take(MOST_FLOW_STEPS).map(at_place).collect()
}
