//! Renders the results of `check` as SARIF 2.1.0, within the limits of GitHub's code scanning.
//!
//! A service that reads SARIF shows every result as an alert, so a claim that passes is listed only if it rests on a
//! condition.

use std::path::Path;

use indexmap::IndexSet;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::joining::{Receipt, SHARD};
use super::{Finding, findings, open_requirements, trace};
use crate::check::{Checked, Evidence, Outcome, Reason, Severity, ShownStep, ShownTrace};
use crate::source::{Diagnostic, Skipped, Sources, Span};

/// The characters that are percent-encoded in a file's URI.
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// The most steps of a trace that are listed. GitHub refuses a log with a much longer code flow.
const MAX_FLOW_STEPS: usize = 1000;
/// The most results that GitHub accepts in one run.
const MAX_RESULTS: usize = 25_000;

/// The suffixes that turn a claim's name into a rule id, each with the rule's description. The empty one matches every
/// id, so it has to come last.
const RULE_SUFFIXES: [(&str, &str); 6] = [
    ("/undecided", "is undecided"),
    ("/proof", "has a missing, stale or damaged proof"),
    ("/bug", "has no verdict, since downbeat's own checks disagree"),
    ("/note", "may pass for an empty reason"),
    ("/condition", "holds only under a condition"),
    ("", "did not come out as expected"),
];
const SUBJECT_NOTE_RULE: &str = "downbeat/note";
const OPEN_RULE: &str = "downbeat/open";
const INPUT_RULE_PREFIX: &str = "downbeat/E";

/// Returns the alerts for one subject. In a parameter sweep, `label` gives this run's constants; otherwise it is empty.
/// With `strict`, warnings and notes are errors.
pub fn results(checked: &Checked, sources: &Sources, label: &str, strict: bool) -> Vec<Json> {
    let subject = if label.is_empty() { checked.subject.clone() } else { format!("{} with {label}", checked.subject) };
    let alert = |rule: &str, level: &str, text: &str, span: Span| {
        sarif_result(rule, level, &format!("{subject}: {text}"), span, sources)
    };
    let mut results = Vec::new();
    // Notes become alerts of their own below, so `strict` is not passed on to fold them into the findings.
    for Finding { result, outcome, headline, details, .. } in findings(checked, sources, false) {
        let failure_level = if result.severity == Severity::Warning && !strict { "warning" } else { "error" };
        let (suffix, level) = match outcome {
            Outcome::AsExpected if result.conditions().is_empty() => continue,
            Outcome::AsExpected => ("/condition", "note"),
            // Code scanning ignores a suppression, and would raise the alert that the waiver is meant to end.
            _ if result.waiver.is_some() => continue,
            Outcome::Bug => ("/bug", "error"),
            _ if result.is_rejected() => ("/proof", failure_level),
            Outcome::Undecided => ("/undecided", "warning"),
            Outcome::Unexpected => ("", failure_level),
        };
        let rule = format!("{}{suffix}", result.claim);
        match &result.evidence {
            _ if outcome == Outcome::AsExpected => results.push(alert(&rule, level, &headline, result.span)),
            Some(Evidence::Reasons(reasons)) if !reasons.is_empty() && !result.is_rejected() => {
                // Each top-level reason, with those nested under it, is an alert at its own location.
                for group in Reason::findings(reasons) {
                    let lines: Vec<&str> = group.iter().map(|Reason { text, .. }| text.as_str()).collect();
                    let text = format!("{headline}: {}", lines.join("\n"));
                    results.push(alert(&rule, level, &text, group[0].span.unwrap_or(result.span)));
                }
            }
            evidence => {
                let mut json = alert(&rule, level, &[vec![headline], details].concat().join("\n"), result.span);
                if let Some(Evidence::Trace(shown)) = evidence {
                    json["codeFlows"] = json!([{ "threadFlows": [{ "locations": thread_flow(shown, &location(result.span, sources)) }] }]);
                }
                results.push(json);
            }
        }
    }
    results.extend(open_requirements(checked).map(|open| alert(OPEN_RULE, "note", &open, checked.span)));
    for note in &checked.notes {
        let rule = note.claim.as_ref().map_or(SUBJECT_NOTE_RULE.into(), |claim| format!("{claim}/note"));
        results.push(alert(&rule, if strict { "error" } else { "note" }, &note.text, note.span));
    }
    results
}

/// Assembles the log from the values that [`results`] returns, and from the input errors. An error without a location
/// becomes a notification, since GitHub rejects a whole log if one result has none.
pub fn document(mut results: Vec<Json>, errors: &[Diagnostic], sources: &Sources) -> Json {
    let mut notifications = Vec::new();
    for error in errors {
        let advice = error.help.iter().chain(error.fixes.iter().map(|fix| &fix.advice));
        let text =
            advice.fold(format!("{}: {}", error.code, error.message), |text, advice| format!("{text}\n{advice}"));
        match error.span {
            Some(span) => {
                results.push(sarif_result(&format!("downbeat/{}", error.code), "error", &text, span, sources))
            }
            None => notifications.push(json!({ "level": "error", "message": message(&text) })),
        }
    }
    let rules: IndexSet<&str> = results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
    let rules: Vec<Json> = rules.into_iter().map(rule).collect();
    let mut log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "downbeat", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{ "executionSuccessful": errors.is_empty(), "toolExecutionNotifications": notifications }],
            "columnKind": "unicodeCodePoints",
        }],
    });
    log["runs"][0]["results"] = Json::Array(results);
    keep_most_severe(&mut log);
    log
}

/// Cuts the results of a log down to as many as GitHub accepts, and says so.
pub(super) fn keep_most_severe(log: &mut Json) {
    let Some(Json::Array(results)) = log.pointer_mut("/runs/0/results") else { return };
    if results.len() > MAX_RESULTS {
        let text = format!("only the {MAX_RESULTS} most severe of {} results are listed", results.len());
        results.sort_by_key(|result| ["error", "warning", "note"].iter().position(|level| result["level"] == *level));
        results.truncate(MAX_RESULTS);
        notify(log, [json!({ "level": "warning", "message": message(&text) })]);
    }
}

fn notify(log: &mut Json, notifications: impl IntoIterator<Item = Json>) {
    if let Some(Json::Array(known)) = log.pointer_mut("/runs/0/invocations/0/toolExecutionNotifications") {
        known.extend(notifications);
    }
}

/// Adds a shard's receipt to a [`document`].
pub fn add_receipt(log: &mut Json, receipt: &Receipt) {
    log["runs"][0]["properties"][SHARD] = json!(receipt);
}

/// Adds a notification to a [`document`] for each file that was not checked. A skipped file is not a fault, so it
/// raises no alert.
pub fn list_skipped(log: &mut Json, skipped: &[Skipped]) {
    let notification = |Skipped { file, reason }: &Skipped| {
        json!({
            "descriptor": { "id": "skipped" },
            "level": "note",
            "message": message(&format!("skipped {}: {reason}", file.display())),
            "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri(file) } } }],
        })
    };
    notify(log, skipped.iter().map(notification));
}

/// Builds the descriptor of a rule, deriving its description from its id.
fn rule(id: &str) -> Json {
    let describe_claim_rule =
        |(suffix, meaning): &(&str, &str)| Some(format!("The claim {} {meaning}", id.strip_suffix(suffix)?));
    let text = match id {
        SUBJECT_NOTE_RULE => "A pass may be empty".into(),
        OPEN_RULE => "Requirements are taken to hold".into(),
        _ if id.starts_with(INPUT_RULE_PREFIX) => "A file cannot be read".into(),
        _ => RULE_SUFFIXES.iter().find_map(describe_claim_rule).unwrap_or_default(),
    };
    let text = message(&text);
    json!({ "id": id, "shortDescription": text, "fullDescription": text, "help": text })
}

/// Builds a message, escaping `{0}`, which would be a placeholder, and `[text](target)`, which would be a link (SARIF
/// 2.1.0, sections 3.11.5 and 3.11.6).
fn message(text: &str) -> Json {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}

fn sarif_result(rule: &str, level: &str, text: &str, span: Span, sources: &Sources) -> Json {
    json!({ "ruleId": rule, "level": level, "message": message(text), "locations": [location(span, sources)] })
}

/// Writes a relative path as a relative reference, and a path that starts with `/` as a `file://` URI.
fn uri(path: &Path) -> String {
    let relative = path.strip_prefix(".").ok().filter(|rest| *rest != Path::new(""));
    let path = relative.unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("{}{}", if path.starts_with('/') { "file://" } else { "" }, utf8_percent_encode(&path, ESCAPED_IN_PATHS))
}

fn location(span: Span, sources: &Sources) -> Json {
    let start = sources.locate(span);
    let end = sources.locate(Span { start: span.end, ..span });
    // Code scanning can show an alert only on a file of the checkout. The line in a template is not known.
    let (path, region) = match start.template.and_then(|template| template.file) {
        Some(template) => (template, json!({ "startLine": 1 })),
        None => (
            start.path,
            json!({ "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column }),
        ),
    };
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri(&path) }, "region": region } })
}

/// Turns a trace into the locations of a SARIF thread flow. They all point at `place`, the claim's location.
fn thread_flow(trace: &ShownTrace, place: &Json) -> Vec<Json> {
    let step = |(position, step): (usize, &ShownStep)| {
        let looping = if trace.loop_start.is_some_and(|start| position >= start) { "again and again, " } else { "" };
        format!("{looping}{}: {}", trace::label(step), trace::changes(step).join(", "))
    };
    let start = format!("start: {}", trace::state(&trace.start).join(", "));
    let flow_location = |text: String| json!({ "location": { "physicalLocation": place["physicalLocation"], "message": message(&text) } });
    [start]
        .into_iter()
        .chain(trace.steps.iter().enumerate().map(step))
        .take(MAX_FLOW_STEPS)
        .map(flow_location)
        .collect()
}
