//! Renders results as a single self-contained HTML page.
//!
//! Only this program's own style and script are ever written unescaped.

mod matches;
mod plot;
mod reuse;
mod timeline;
mod trace;
mod verdicts;

use maud::{Markup, PreEscaped, html};

pub use self::matches::ranking;
pub use self::reuse::election;
pub use self::timeline::Timeline;
pub use self::trace::plan;
pub use self::verdicts::Verdicts;
use super::drawing::{self, Foot};
use crate::check::Outcome;
use crate::model::{Chart, ChartKind};
use crate::source::{Diagnostic, Sources};

/// The text that every page starts with, by which a file can be recognised as one of ours.
pub const OPENING: &str = "<!DOCTYPE html>\n<!-- written by downbeat -->\n";
/// The page's Content Security Policy, which lets it load nothing from elsewhere.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// The most boxes in a chart on a page. A browser is slow with more.
const MAX_PARTS: usize = 300;
/// The smallest scale at which the labels of a drawing are legible.
const MIN_SCALE: f64 = 0.79;

/// Wraps a body in a whole document, with the style and the script inline.
fn page(title: &str, body: Markup) -> String {
    let page = html! {
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (title) " · downbeat" }
                style { (PreEscaped(drawing::STYLE)) (PreEscaped(include_str!("page.css"))) }
            }
            body {
                main { h1 { (title) } (body) }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    format!("{OPENING}{}\n", page.into_string())
}

fn strip_styles(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string().trim_end().to_owned()
}

/// Renders text, setting what is in backquotes as code.
fn prose(text: &str) -> Markup {
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    html! {
        @if is_balanced {
            @for (index, part) in text.split('`').enumerate() { @if index % 2 == 0 { (part) } @else { code { (part) } } }
        } @else { (text) }
    }
}

fn lines(lines: &[String]) -> Markup {
    html! { @if !lines.is_empty() { div.lines { @for line in lines { p { (prose(line)) } } } } }
}

fn badge(outcome: Outcome) -> Markup {
    marked_badge(outcome, false, super::text::mark(outcome, false).0)
}

fn claim_badge(&super::Finding { result, outcome, is_warning, .. }: &super::Finding) -> Markup {
    marked_badge(outcome, is_warning, super::text::claim_mark(result, outcome, is_warning).0)
}

fn marked_badge(outcome: Outcome, is_warning: bool, mark: &str) -> Markup {
    let class = match outcome {
        Outcome::AsExpected => "good",
        Outcome::Unexpected | Outcome::Bug if !is_warning => "bad",
        _ => "warn",
    };
    html! { span.badge.(class) { (mark) } }
}

fn errors(errors: &[Diagnostic], sources: &Sources) -> Markup {
    html! {
        @for error in errors {
            p.error {
                (badge(Outcome::Unexpected)) " "
                @if let Some(span) = error.span { (sources.locate(span)) ": " }
                (prose(&error.message))
            }
        }
    }
}

/// Draws a chart with a caption, or says why it is too large to draw.
fn figure(chart: &Chart, caption: &str, foot: Foot) -> Markup {
    let views = match &chart.kind {
        ChartKind::Machine { views, .. } => Some(serde_json::json!(views).to_string()),
        ChartKind::Topology => None,
    };
    let drawn = match chart.parts.len() {
        ..=MAX_PARTS => drawing::svg(chart, foot),
        _ => Err(format!("a page draws at most {MAX_PARTS} boxes; `export --to svg` draws more")),
    };
    html! {
        figure data-views=[views] {
            figcaption { (caption) }
            @match drawn {
                // The drawing shrinks to fit for as long as it stays legible, and scrolls after that.
                Ok((drawing, (width, _))) => div.scroll tabindex="0" { div style=(format!("min-width:{:.0}px", width * MIN_SCALE)) { (drawing) } },
                Err(why) => p.faint { (prose(&why)) },
            }
        }
    }
}

/// Renders the buttons and the slider that step through the positions `0..=last` of a trace or a series of rounds.
fn controls(last: usize) -> Markup {
    html! {
        div.controls {
            button data-go="-1" { "← Back" }
            button data-go="1" { "Next →" }
            input type="range" min="0" max=(last) value="0" aria-label="Position";
            output aria-live="polite" {}
            span.faint.keys { "keys: ← → Home End" }
        }
    }
}
