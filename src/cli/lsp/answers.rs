//! What the editor asks about a document. None means that there is nothing to say.

use downbeat::load::{self, Mention, Symbol, SymbolKind};
use downbeat::source::{Fix, Span};
use serde_json::{Value as Json, json};

use super::document::{Document, Reading};
use super::places::Lines;

const MOST_ERRORS: usize = 200;
const MOST_LINES_SHOWN: usize = 12;

pub fn errors(document: &Document) -> Vec<Json> {
    let lines = Lines::new(&document.text);
    document.reading().analysis.errors.iter().take(MOST_ERRORS).map(|error| document.error(&lines, error)).collect()
}

fn mention<'d>(document: &'d Document, parameters: &Json) -> Option<&'d Mention> {
    let (Reading { analysis, file, .. }, offset) =
        (document.reading(), Lines::new(&document.text).offset(&parameters["position"])?);
    analysis
        .spec
        .mentions
        .iter()
        .find(|Mention { span, .. }| span.file == *file && (span.start..=span.end).contains(&offset))
}

/// The declaration's line with the comments above it, and the type.
pub fn hover(document: &Document, parameters: &Json) -> Option<Json> {
    let Mention { span, declared, meaning } = mention(document, parameters)?;
    let lines = Lines::new(document.reading().sources.text(declared.file));
    let last = lines.number(declared.start);
    let comments =
        (0..last).rev().take(MOST_LINES_SHOWN).take_while(|&at| lines.line(at).trim_start().starts_with("//")).count();
    let quoted: Vec<&str> = (last - comments..=last).map(|at| lines.line(at).trim()).collect();
    // No line of the text can close a fence that is longer than its backquotes are many.
    let fence = "`".repeat(3 + quoted.iter().map(|line| line.matches('`').count()).max().unwrap_or(0));
    let value = format!("{fence}orch\n{}\n{fence}\n{meaning}", quoted.join("\n"));
    Some(
        json!({ "contents": { "kind": "markdown", "value": value }, "range": Lines::new(&document.text).range(*span) }),
    )
}

pub fn definition(document: &Document, parameters: &Json) -> Option<Json> {
    document.location(mention(document, parameters)?.declared)
}

/// The protocol's numbers for a symbol and for a completion.
fn numbers(kind: SymbolKind) -> (u8, u8) {
    match kind {
        SymbolKind::System => (2, 9),
        SymbolKind::Protocol => (11, 8),
        SymbolKind::Machine | SymbolKind::Node => (5, 7),
        SymbolKind::Type => (10, 13),
        SymbolKind::Value | SymbolKind::State => (22, 20),
        SymbolKind::Constant => (14, 21),
        SymbolKind::Variable | SymbolKind::Index => (13, 6),
        SymbolKind::Definition => (12, 3),
        SymbolKind::Action => (6, 2),
        SymbolKind::Event => (24, 23),
        SymbolKind::Feature => (8, 5),
        SymbolKind::Claim => (17, 10),
    }
}

pub fn completion(document: &Document, parameters: &Json) -> Option<Json> {
    let (Reading { analysis, file, sources }, offset) =
        (document.reading(), Lines::new(&document.text).offset(&parameters["position"])?);
    let item = |(name, kind): (String, Option<SymbolKind>)| {
        let written = if kind.is_some() { load::completion::written(&name) } else { name.clone() };
        json!({ "label": name, "insertText": written, "kind": kind.map_or(14, |kind| numbers(kind).1) })
    };
    let found = load::completion::at(&analysis.symbols, *file, sources.text(*file), offset);
    load::is_spec(sources.path(*file)).then(|| found.into_iter().map(item).collect())
}

fn symbol(lines: &Lines, Symbol { name, kind, span, extent, children, .. }: &Symbol) -> Json {
    let mut json = json!({ "name": name, "kind": numbers(*kind).0, "range": lines.range(*extent), "selectionRange": lines.range(*span) });
    json["children"] = children.iter().map(|child| symbol(lines, child)).collect();
    json
}

pub fn outline(document: &Document, _: &Json) -> Option<Json> {
    let (Reading { analysis, file, .. }, lines) = (document.reading(), Lines::new(&document.text));
    Some(analysis.symbols.iter().filter(|own| own.span.file == *file).map(|own| symbol(&lines, own)).collect())
}

fn edit(document: &Document, span: Span, text: &str) -> Json {
    json!({ "range": Lines::new(&document.text).range(span), "newText": text })
}

pub fn formatting(document: &Document, _: &Json) -> Option<Json> {
    let (Reading { sources, file, .. }, text) = (document.reading(), document.text.trim_start_matches('\u{feff}'));
    let formatted = load::format(*file, text).ok().filter(|_| load::is_spec(sources.path(*file)))?;
    let whole = Span { file: *file, start: document.text.len() - text.len(), end: document.text.len() };
    Some(Json::from_iter((formatted != text).then(|| edit(document, whole, &formatted))))
}

/// An advice that leads up to its replacement gets it.
pub fn title(fix: &Fix) -> String {
    if fix.advice.ends_with("write") { format!("{} {}", fix.advice, fix.replacement) } else { fix.advice.clone() }
}

pub fn fixes(document: &Document, parameters: &Json) -> Option<Json> {
    let (Reading { analysis, file, .. }, lines) = (document.reading(), Lines::new(&document.text));
    let (start, end) = (lines.offset(&parameters["range"]["start"])?, lines.offset(&parameters["range"]["end"])?);
    let is_here = |Fix { span, .. }: &&Fix| span.file == *file && span.start <= end && start <= span.end;
    let action = |fix: &Fix| {
        let changes = json!({ &document.uri: [edit(document, fix.span, &fix.replacement)] });
        json!({ "title": title(fix), "kind": "quickfix", "edit": { "changes": changes } })
    };
    Some(analysis.errors.iter().flat_map(|error| &error.fixes).filter(is_here).take(MOST_ERRORS).map(action).collect())
}
