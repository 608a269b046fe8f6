//! Renders counterexamples, witnesses and explanations as lines of text. Long ones are abridged; the JSON report has
//! them in full.

use hashbrown::HashSet;

use super::folding::{Extent, fold};
use crate::check::{Reason, ShownStep, ShownTrace};
use crate::model::{Value, named_label};
use crate::source::Sources;

const LINE_WIDTH: usize = 110;
/// The most values that are listed for one state or step.
const MAX_VALUES: usize = 80;
/// The most steps that are listed. A longer trace loses its middle.
const MAX_STEPS: usize = 400;
const MAX_REASONS: usize = 40;
/// The widest that the column of step labels gets, so that one long label does not push every step's changes to the
/// right.
const LABEL_WIDTH: usize = 36;

/// Renders a trace: its initial state, each step with the values that it changes, and then its explanation. The loop of
/// a lasso is marked where it starts and ends.
pub fn lines(trace: &ShownTrace, sources: &Sources) -> Vec<String> {
    let step_count = trace.steps.len();
    let hidden = if step_count > MAX_STEPS { MAX_STEPS / 2..step_count - MAX_STEPS / 2 } else { 0..0 };
    let shown_positions = || (0..hidden.start).chain(hidden.end..step_count);
    let digits = step_count.to_string().len();
    let width = shown_positions()
        .map(|position| label(&trace.steps[position]).chars().count())
        .max()
        .unwrap_or(0)
        .clamp("start".len(), LABEL_WIDTH);
    let mut lines = wrapped(format!("{:digits$}  {:width$}  ", "", "start"), &state(&trace.start));
    for position in shown_positions() {
        if position == hidden.end && !hidden.is_empty() {
            lines.push(format!("… {} steps, which `--format json` shows", hidden.len()));
        }
        if trace.loop_start == Some(position) {
            lines.push("then this fair loop, forever:".into());
        }
        let step = &trace.steps[position];
        lines.extend(wrapped(format!("{:digits$}  {:width$}  ", position + 1, label(step)), &changes(step)));
    }
    if let Some(start) = trace.loop_start {
        lines.push(format!("back to step {}", start + 1));
    }
    lines.extend(trace.reasons.iter().map(|reason| reason_line(reason, sources)));
    lines
}

/// Renders an explanation with a line for each reason. A long one ends with a count of the reasons left out.
pub fn reason_lines(reasons: &[Reason], sources: &Sources) -> Vec<String> {
    first_reason_lines(reasons, MAX_REASONS, sources)
}

/// Does the same for at most so many reasons, each with those that support it.
pub(super) fn first_reason_lines(reasons: &[Reason], most: usize, sources: &Sources) -> Vec<String> {
    let findings = Vec::from_iter(Reason::findings(reasons));
    let lines = findings.iter().take(most).copied().flatten().map(|reason| reason_line(reason, sources));
    lines.chain((findings.len() > most).then(|| more(findings.len() - most))).collect()
}

/// Says how many lines are left out.
pub(super) fn more(count: usize) -> String {
    format!("… {count} more, which `--format json` shows")
}

/// Renders one reason, indented by its depth and followed by its source location if it has one.
pub fn reason_line(reason: &Reason, sources: &Sources) -> String {
    let place = reason.span.map_or(String::new(), |span| format!(" ({})", sources.locate(span)));
    format!("{}{}{place}", "  ".repeat(reason.depth), reason.text)
}

/// Returns a step's name with its arguments and its nondeterministic choices, such as `scale(pod = 0) with n = 2`.
pub fn label(step: &ShownStep) -> String {
    let name = named_label(&step.label, &step.arguments);
    let choices: Vec<String> = step.choices.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    if choices.is_empty() { name } else { format!("{name} with {}", choices.join(", ")) }
}

/// Renders values as `name = value`, with the like cells of a large array folded.
fn folded(values: &[(String, Value)], extent: Extent) -> Vec<String> {
    let cells = values.iter().map(|(name, value)| (name.as_str(), value));
    fold(cells, extent).iter().map(|run| format!("{} = {}", run.name, values[run.first].1)).collect()
}

/// Renders every value of a state, however many there are.
pub fn whole_state(values: &[(String, Value)]) -> Vec<String> {
    folded(values, Extent::Whole)
}

/// Renders the values of a state. A long list is abridged.
pub fn state(values: &[(String, Value)]) -> Vec<String> {
    abridged(whole_state(values))
}

/// Renders the values of some variables. A long list is abridged.
pub fn assignments(values: &[(String, Value)]) -> Vec<String> {
    abridged(folded(values, Extent::Partial))
}

/// Renders what a step changes, as `name = value`, or for a set as `name += {…}` and `name -= {…}`. Like changes to a
/// large array are folded, and a long list is abridged.
pub fn changes(step: &ShownStep) -> Vec<String> {
    let effect = |(name, value): &(String, Value)| match step.earlier_members.get(name).zip(value.members()) {
        Some((before, after)) => set_differences(before, after),
        None => vec![format!("= {value}")],
    };
    let effects: Vec<Vec<String>> = step.changes.iter().map(effect).collect();
    let runs = fold(step.changes.iter().map(|(name, _)| name.as_str()).zip(&effects), Extent::Partial);
    let items = runs.iter().flat_map(|run| effects[run.first].iter().map(|effect| format!("{} {effect}", run.name)));
    abridged(items.collect())
}

/// Says what was added to a set and what was removed, leaving out either if it is nothing.
fn set_differences(before: &[Value], after: &[Value]) -> Vec<String> {
    let difference = |operator: &str, members: &[Value], others: &[Value]| {
        let others: HashSet<&Value> = others.iter().collect();
        let rest: Vec<Value> = members.iter().filter(|member| !others.contains(member)).cloned().collect();
        (!rest.is_empty()).then(|| format!("{operator} {}", Value::Set(rest)))
    };
    [difference("+=", after, before), difference("-=", before, after)].into_iter().flatten().collect()
}

/// Replaces the end of a long list with a count of the items left out.
fn abridged(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MAX_VALUES {
        items.splice(MAX_VALUES.., [format!("and {} more", items.len() - MAX_VALUES)]);
    }
    items
}

/// Lists `items` after `prefix`, wrapping lines so that each continues under the first item.
fn wrapped(prefix: String, items: &[String]) -> Vec<String> {
    let indent = prefix.chars().count();
    let mut lines = Vec::new();
    let mut line = prefix;
    for (position, item) in items.iter().enumerate() {
        if position > 0 {
            line.push(',');
            if line.chars().count() + item.chars().count() >= LINE_WIDTH {
                lines.push(std::mem::replace(&mut line, " ".repeat(indent - 1)));
            }
            line.push(' ');
        }
        line.push_str(item);
    }
    lines.push(line.trim_end().to_owned());
    lines
}
