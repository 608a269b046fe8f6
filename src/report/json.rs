//! Renders the results of `check` as JSON. Scripts rely on these fields, so add new ones and change none.

use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::joining::{Receipt, SHARD};
use super::trace::reason_line;
use super::{matches, notes_of};
use crate::check::{Checked, ClaimResult, Evidence, Reason, ShownStep};
use crate::model::Value;
use crate::source::{Diagnostic, Skipped, Sources};

/// The text that opens the list of results in a pretty-printed document.
const RESULTS_OPENING: &str = "\"results\": [";

/// Assembles the whole report from the values that [`results`] and [`error`] return.
pub fn document(results: Vec<Json>, errors: Vec<Json>) -> Json {
    let mut document = json!({ "format": 1, "results": [], "skipped": [] });
    document["results"] = Json::Array(results);
    document["errors"] = Json::Array(errors);
    document
}

/// Returns an object for each claim of a subject. `settings` are the names and values of the constants that were set
/// for this run.
pub fn results(checked: &Checked, sources: &Sources, settings: &[(String, String)]) -> Vec<Json> {
    checked.results.iter().map(|result| json!(ClaimRecord::new(checked, result, sources, settings))).collect()
}

/// Returns an input error as an object with its code, message and location.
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

/// Writes the same report as [`document`] piece by piece, so that a long run or a long trace is never held in memory as
/// a tree of values.
#[derive(Default)]
pub struct Stream {
    has_begun: bool,
    /// The receipt that ends the report of a shard.
    pub receipt: Option<Receipt>,
}

impl Stream {
    /// Renders a subject's results as they appear in the report's list, without the brackets around them.
    pub fn items(checked: &Checked, sources: &Sources, settings: &[(String, String)]) -> String {
        let records = || checked.results.iter().map(|result| ClaimRecord::new(checked, result, sources, settings));
        // Inside two lists, the items are indented as they are in the document.
        let mut text = serde_json::to_string_pretty(&[LazySequence(records)]).expect("every key is a string");
        // Cut off the brackets of both lists.
        text.truncate(text.rfind('}').map_or(0, |last| last + 1));
        text.drain(..text.find("\n    {").unwrap_or(0));
        text
    }

    /// Returns the text to write before the next [`Self::items`], which must not be empty: the start of the report the
    /// first time, and a comma after that.
    pub fn separator(&mut self) -> String {
        if std::mem::replace(&mut self.has_begun, true) {
            ",".into()
        } else {
            split_at_results(&document(Vec::new(), Vec::new())).0
        }
    }

    /// Returns the rest of the report, or all of it if no result was written.
    pub fn end(self, skipped: &[Skipped], errors: &[Diagnostic], sources: &Sources) -> String {
        let mut rest = document(Vec::new(), errors.iter().map(|found| error(found, sources)).collect());
        rest["skipped"] = skipped
            .iter()
            .map(|Skipped { file, reason }| json!({ "file": file.display().to_string(), "reason": reason }))
            .collect();
        if let Some(receipt) = &self.receipt {
            rest[SHARD] = json!(receipt);
        }
        let (head, tail) = split_at_results(&rest);
        format!("{}{tail}\n", if self.has_begun { "\n  " } else { &head })
    }
}

/// Renders a document that has no results, and splits the text where the results would go.
fn split_at_results(document: &Json) -> (String, String) {
    let mut head = format!("{document:#}");
    let tail = head.split_off(head.find(RESULTS_OPENING).expect("a document has results") + RESULTS_OPENING.len());
    (head, tail)
}

/// Serializes the iterator that a closure returns as a list, without collecting it.
struct LazySequence<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for LazySequence<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// One item of the report's `results`.
#[derive(Serialize)]
struct ClaimRecord<'a> {
    file: String,
    line: usize,
    subject: &'a str,
    claim: &'a str,
    verdict: String,
    expected: String,
    severity: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    waived: Option<&'a str>,
    engine: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    states: Option<String>,
    remark: Option<&'a str>,
    trace: Option<TraceRecord<'a>>,
    notes: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    notes_cut_short: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    taken_for: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    conditions: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    open: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    confirmed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    indistinguishable: Vec<Json>,
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    match_details: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    set: Option<Json>,
}

impl<'a> ClaimRecord<'a> {
    fn new(checked: &'a Checked, result: &'a ClaimResult, sources: &Sources, settings: &[(String, String)]) -> Self {
        let place = sources.locate(result.span);
        let lines = |reasons: &[Reason]| reasons.iter().map(|reason| reason_line(reason, sources)).collect();
        let (trace, explanation, match_details) = match &result.evidence {
            Some(Evidence::Trace(shown)) => {
                let trace =
                    TraceRecord { start: Values(&shown.start), steps: &shown.steps, loop_start: shown.loop_start };
                (Some(trace), Some(lines(&shown.reasons)), None)
            }
            Some(Evidence::Reasons(reasons)) => (None, Some(lines(reasons)), None),
            Some(Evidence::Match(decided)) => (None, None, Some(matches::claim_json(decided))),
            None => (None, None, None),
        };
        let alternatives =
            if let Some(Evidence::Trace(shown)) = &result.evidence { &shown.alternatives[..] } else { &[] };
        let indistinguishable =
            alternatives.iter().map(|other| json!({ "agents": other.agents, "state": Values(&other.state) })).collect();
        let proof = result.proof.as_ref().map(|proof| {
            let mut json = json!({ "file": proof.path.display().to_string(), "status": proof.standing.name() });
            proof.unmet.iter().for_each(|obligation| json["unmet"] = json!(obligation));
            json
        });
        ClaimRecord {
            file: place.path.display().to_string(),
            line: place.line,
            subject: &checked.subject,
            claim: &result.claim,
            verdict: result.verdict.to_string(),
            expected: result.expected.to_string(),
            severity: result.severity.to_string(),
            waived: result.waiver.as_deref(),
            engine: result.engine,
            value: result.delay.map(|delay| delay.to_string()),
            states: checked.states.as_ref().map(ToString::to_string),
            remark: result.remark.as_deref(),
            trace,
            notes: notes_of(checked, result),
            notes_cut_short: !checked.notes_complete,
            taken_for: checked.context.as_ref().map(|context| context.description.as_str()),
            conditions: result.conditions(),
            open: &checked.open,
            proof,
            confirmed: result.is_confirmed,
            explanation,
            indistinguishable,
            match_details,
            set: (!settings.is_empty()).then(|| settings.iter().cloned().collect()),
        }
    }
}

/// A counterexample or witness, as the initial state and the changes that each step makes. It is a lasso if it has a
/// `loop_start`.
#[derive(Serialize)]
struct TraceRecord<'a> {
    start: Values<'a>,
    #[serde(serialize_with = "steps")]
    steps: &'a [ShownStep],
    #[serde(rename = "loop")]
    loop_start: Option<usize>,
}

#[derive(Serialize)]
struct StepRecord<'a> {
    step: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Values<'a>>,
    changes: Values<'a>,
    /// The nondeterministic choices. Each is an object of its own, since a loop can choose under one name repeatedly.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    choices: Vec<Values<'a>>,
}

fn steps<S: Serializer>(steps: &[ShownStep], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(steps.iter().map(|step| StepRecord {
        step: &step.label,
        arguments: (!step.arguments.is_empty()).then_some(Values(&step.arguments)),
        changes: Values(&step.changes),
        choices: step.choices.chunks(1).map(Values).collect(),
    }))
}

/// Serializes named values as one object.
struct Values<'a>(&'a [(String, Value)]);

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, encode(value))))
    }
}

/// Encodes a value. A variant with fields is an object whose one key is the variant's name.
fn encode(value: &Value) -> Json {
    match value {
        Value::Bool(truth) => json!(truth),
        Value::Int(number) => json!(number),
        Value::Name(name) => json!(name),
        Value::Optional(value) => value.as_deref().map_or(Json::Null, encode),
        Value::Record(_, fields) => json!(Values(fields)),
        Value::Variant(name, fields) if fields.is_empty() => json!(name),
        Value::Variant(name, fields) => json!({ name: Values(fields) }),
        Value::Set(items) | Value::List(items) => items.iter().map(encode).collect(),
        Value::Queue(messages) => messages.iter().map(|fields| json!(Values(fields))).collect(),
    }
}
