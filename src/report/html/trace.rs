//! Renders a counterexample, witness or plan that the reader can step through. The page's script applies each step's
//! changes to the state that it shows.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use indexmap::IndexSet;
use maud::{Markup, html};
use serde_json::Value as Json;

use super::{controls, figure, lines, page};
use crate::check::planning::Planned;
use crate::check::{ShownStep, ShownTrace};
use crate::model::{Chart, ChartKind, Host, Occupants, Picture, Readiness, Value};
use crate::protocol::topology::Topology;
use crate::report::drawing::Foot;
use crate::report::folding::{Extent, Run, fold};
use crate::report::{topologies, trace};
use crate::source::{Sources, Span};

const MAX_STEPS: usize = 2_000;
/// The most values that are listed in full. Of a larger state, only those that change are listed.
const MAX_VALUES: usize = 200;
/// More like pods on one host are drawn as one box with their number.
const MAX_PODS_DRAWN: u64 = 6;
const MAX_LINES_QUOTED: usize = 8;
const MAX_CHARACTERS_QUOTED: usize = 200;

/// Quotes the source lines of a span under their location. A TOSCA or Compose file may hold a password, so only the
/// location is given for it.
pub fn quotation(span: Span, sources: &Sources) -> Markup {
    let place = sources.locate(span);
    let text = sources.text(span.file);
    let is_quoted = sources.is_quotable(span.file);
    let start = text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
    let count = if is_quoted { sources.slice(span).lines().count().clamp(1, MAX_LINES_QUOTED) } else { 0 };
    let margin = text[start..].bytes().take_while(|byte| b" \t".contains(byte)).count();
    let dedent = |line: &str| {
        let indent = line.bytes().take(margin).take_while(|byte| b" \t".contains(byte)).count();
        line[indent..].chars().take(MAX_CHARACTERS_QUOTED).collect::<String>()
    };
    let quoted: Vec<String> = text[start..].lines().take(count).map(dedent).collect();
    html! { div.source { span.faint { (place.path.display()) ":" (place.line) @if let Some(template) = place.template { ", from " (template) } } @if is_quoted { pre { (quoted.join("\n")) } } } }
}

/// Encodes values as a JSON list of `[name, text]` pairs, for the page's script to read.
fn data(values: &[(String, Value)]) -> String {
    Json::from_iter(values.iter().map(|(name, value)| Json::from([name.clone(), value.to_string()]))).to_string()
}

/// Returns the values to list beside the steps. Cells of a large array are folded if they are alike all along the
/// trace, so the page's script can show the first of them for all.
fn listed_values(start: &[(String, Value)], steps: &[ShownStep]) -> Vec<Run> {
    let mut histories = HashMap::<&String, Vec<(usize, &Value)>>::new();
    for (position, step) in steps.iter().enumerate() {
        step.changes.iter().for_each(|(name, value)| histories.entry(name).or_default().push((position, value)));
    }
    let mut runs = fold(start.iter().map(|(name, value)| (name.as_str(), (value, histories.get(name)))), Extent::Whole);
    if runs.len() > MAX_VALUES {
        runs.retain(|run| histories.contains_key(&start[run.first].0));
    }
    runs
}

/// Puts the machines that never move after the others, so that those that matter are beside the steps.
fn charts_by_interest<'c>(charts: &'c [Arc<Chart>], steps: &[ShownStep]) -> Vec<&'c Chart> {
    let changed: HashSet<&String> = steps.iter().flat_map(|step| &step.changes).map(|(name, _)| name).collect();
    let mut charts = Vec::from_iter(charts.iter().map(Arc::as_ref));
    charts.sort_by_cached_key(|chart| match &chart.kind {
        ChartKind::Machine { views, .. } => !views.iter().any(|view| changed.contains(view)),
        ChartKind::Topology => false,
    });
    charts
}

/// Draws the hosts of one state with their pods. The page's script shows that of the current step.
fn picture(Picture { hosts }: &Picture) -> Markup {
    let pods = |Occupants { label, count, readiness, is_foreign }: &Occupants| {
        let state = match readiness {
            Readiness::Ready => "ready",
            Readiness::Unready => "unready",
            Readiness::Waiting => "pending",
        };
        let pod = |text: &str| html! { span.pod.(state).foreign[*is_foreign] { (text) small { (state) } } };
        if *count > MAX_PODS_DRAWN {
            pod(&format!("{count} × {label}"))
        } else {
            html! { @for _ in 0..*count { (pod(label)) } }
        }
    };
    html! {
        div.picture hidden {
            @for Host { name, status, occupants } in hosts {
                div.host.closed[!status.is_empty()] {
                    b { (name) } " " span.status { (status) }
                    div.pods { @for group in occupants { (pods(group)) } }
                }
            }
        }
    }
}

/// Renders what a trace shows, and then its steps beside the current state and its charts. `unit` is the word for one
/// step, such as "stage".
pub fn stepper(shown: &ShownTrace, unit: &str, sources: &Sources) -> Markup {
    let steps = &shown.steps[..shown.steps.len().min(MAX_STEPS)];
    // A lasso that is cut short is shown without its loop.
    let loop_start = shown.loop_start.filter(|_| steps.len() == shown.steps.len());
    let spans: IndexSet<Span> = steps.iter().filter_map(|step| step.span).collect();
    let listed = listed_values(&shown.start, steps);
    let unlisted = shown.start.len() - listed.iter().map(|run| run.cells).sum::<usize>();
    html! {
        (lines(&Vec::from_iter(shown.reasons.iter().map(|reason| trace::reason_line(reason, sources)))))
        div.stepper.trace data-unit=(unit) data-loop=[loop_start] tabindex="0" {
            div hidden[steps.is_empty()] { (controls(steps.len())) }
            div.panes {
                div.course {
                    ol.steps {
                        li data-changes=(data(&shown.start)) { span.number {} b { "start" } }
                        @for (position, step) in steps.iter().enumerate() {
                            @let source = step.span.and_then(|span| spans.get_index_of(&span));
                            li.looping[loop_start.is_some_and(|start| position >= start)] data-changes=(data(&step.changes)) data-source=[source] {
                                @if loop_start == Some(position) { span.turn { "then this fair loop, forever" } }
                                span.number { (position + 1) }
                                b { (trace::label(step)) } " "
                                @for change in trace::changes(step) { span.change { (change) } " " }
                                @if let Some(start) = loop_start.filter(|_| position + 1 == steps.len()) { span.turn { "↺ back to step " (start + 1) } }
                            }
                        }
                    }
                    @if steps.len() < shown.steps.len() {
                        (lines(&[format!("{} more are left out, which `--format json` shows", shown.steps.len() - steps.len())]))
                    }
                }
                div.state {
                    @if !spans.is_empty() { div.sources { @for &span in &spans { (quotation(span, sources)) } } }
                    @if !shown.pictures.is_empty() { div.pictures { @for moment in &shown.pictures { (picture(moment)) } } }
                    div.figures {
                        @for chart in charts_by_interest(&shown.charts, steps) { (figure(chart, &chart.name, Foot::Live)) }
                        dl.values {
                            @for run in &listed {
                                @let (first_name, value) = &shown.start[run.first];
                                div data-name=(first_name) { dt { (run.name) } dd { del {} span { (value) } } }
                            }
                        }
                    }
                    @if unlisted > 0 { p.faint { (unlisted) " more values never change" } }
                }
            }
        }
    }
}

/// Renders the page of `plan`: the stages to step through, or the topology alone if there is no plan.
pub fn plan(topology: &Topology, planned: &Planned, sources: &Sources) -> String {
    let remarks: Vec<String> =
        topologies::explanation(planned, sources).into_iter().chain(topology.assumption.clone()).collect();
    let body = html! {
        (lines(&remarks))
        @match &planned.course {
            Some(course) => (stepper(course, "stage", sources)),
            None => (figure(&topology.chart(), &topology.name, Foot::Nothing)),
        }
    };
    page(&topologies::plan_heading(topology, planned), body)
}
