//! Renders the answer of `validate`, for a terminal and as JSON.

use std::fmt::{self, Write};

use anstyle::AnsiColor;
use serde_json::{Value as Json, json};

use super::text::mark;
use super::trace::assignments;
use super::{counted, readable_count};
use crate::check::Outcome;
use crate::source::printable;
use crate::validate::{Conclusion, Conflict, Mismatch, Possible, Validation};

/// The most variables, and the most steps, that are listed.
const MAX_LISTED: usize = 40;

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let rest = items.len().checked_sub(MAX_LISTED + 1).map(|rest| format!("and {} more", rest + 1));
    items.take(MAX_LISTED).chain(rest).collect::<Vec<_>>().join(", ")
}

/// Writes `x = 1`, or `x in {1, 2}`.
fn possible(Possible { name, values, has_more }: &Possible) -> String {
    let shown: Vec<String> = values.iter().map(ToString::to_string).chain(has_more.then(|| "…".into())).collect();
    match &shown[..] {
        [only] => format!("{name} = {only}"),
        _ => format!("{name} in {{{}}}", shown.join(", ")),
    }
}

fn conflict(Conflict { logged, possible: instead, given }: &Conflict) -> String {
    let given = if given.is_empty() { String::new() } else { format!("with {}, ", assignments(given).join(", ")) };
    format!("{given}the spec allows {}, and not {logged}", possible(instead))
}

/// Says what the line has, and what the spec allowed there.
fn explanation(mismatch: &Mismatch, is_first: bool) -> Vec<String> {
    let logged: Vec<String> = mismatch.step.iter().cloned().chain(assignments(&mismatch.values)).collect();
    let mut lines = vec![format!("the line has: {}", logged.join(", "))];
    let Some(allowed) = &mismatch.allowed else { return lines };
    let disabled = || format!("the spec does not allow `{}` there", mismatch.step.as_deref().unwrap_or_default());
    lines.push(allowed.conflict.as_ref().map_or_else(disabled, conflict));
    lines.extend(allowed.fault.clone());
    let moment = if is_first { "at the start" } else { "after the line before" };
    let count = if allowed.states == 1 { String::new() } else { format!(", in {}", counted(allowed.states, "state")) };
    lines.push(format!("{moment}{count}: {}", listed(allowed.before.iter().map(possible))));
    let steps = if allowed.steps.is_empty() { "none".into() } else { listed(allowed.steps.iter().cloned()) };
    lines.push(format!("steps that can come next: {steps}"));
    lines
}

fn explanation_of(validation: &Validation) -> Vec<String> {
    match &validation.conclusion {
        Conclusion::Unexplained(mismatch) => explanation(mismatch, validation.explained == 0),
        _ => Vec::new(),
    }
}

/// Renders the verdict with its explanation and its notes.
pub fn text(validation: &Validation) -> String {
    let Validation { subject, explained, .. } = validation;
    let log = validation.log.display();
    let place = validation.line().map_or(log.to_string(), |line| format!("{log}:{line}"));
    let (outcome, headline) = match &validation.conclusion {
        Conclusion::Path => {
            let noun = if *explained == 1 { "line" } else { "lines" };
            let count = readable_count(&(*explained).into());
            (Outcome::AsExpected, format!("{place} is a path of {subject} ({count} {noun})"))
        }
        Conclusion::Unexplained(_) => {
            (Outcome::Unexpected, format!("{place}: no path of {subject} explains this line"))
        }
        Conclusion::Unknown { reason, .. } => {
            (Outcome::Undecided, format!("{place}: whether this is a path of {subject} is unknown ({reason})"))
        }
    };
    let (mark, color) = mark(outcome, false);
    let style = color.on_default().bold();
    let yellow = AnsiColor::Yellow.on_default();
    let mut text = format!("{style}{mark:4}{style:#}  {}\n", printable(&headline));
    explanation_of(validation).iter().for_each(|line| _ = writeln!(text, "        {}", printable(line)));
    validation.notes.iter().for_each(|note| _ = writeln!(text, "{yellow}note{yellow:#}  {}", printable(note)));
    text
}

/// Renders the answer as one object. Scripts rely on these fields, so add new ones and change none.
pub fn json(validation: &Validation) -> Json {
    let (remark, allowed) = match &validation.conclusion {
        Conclusion::Path => (None, None),
        Conclusion::Unexplained(mismatch) => (None, mismatch.allowed.as_ref()),
        Conclusion::Unknown { reason, .. } => (Some(reason), None),
    };
    json!({
        "format": 1,
        "log": validation.log.display().to_string(),
        "subject": validation.subject,
        "verdict": validation.verdict().to_string(),
        "explained": validation.explained,
        "line": validation.line(),
        "remark": remark,
        "explanation": explanation_of(validation),
        "allowed_steps": allowed.map(|allowed| &allowed.steps),
        "notes": validation.notes,
    })
}

impl fmt::Display for Validation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        anstream::adapter::strip_str(&text(self)).fmt(f)
    }
}
