//! An open file, which is read when something is first asked of it.

use std::cell::OnceCell;

use downbeat::load::{self, Analysis, Settings};
use downbeat::source::{Diagnostic, FileId, Sources, Span};
use serde_json::{Value as Json, json};

use super::places::{self, Lines};

#[derive(Clone, Copy)]
pub enum Severity {
    Error = 1,
    Warning,
    Information,
}

pub struct Document {
    pub uri: String,
    pub text: String,
    pub version: Json,
    reading: OnceCell<Reading>,
}

pub struct Reading {
    pub sources: Sources,
    pub file: FileId,
    pub analysis: Analysis,
}

impl Document {
    pub fn new(uri: &str, text: &str, version: Json) -> Self {
        Document { uri: uri.into(), text: text.into(), version, reading: OnceCell::new() }
    }

    pub fn reading(&self) -> &Reading {
        self.reading.get_or_init(|| {
            let (mut sources, mut settings) = (Sources::default(), Settings::default());
            settings.wants_mentions = true;
            // Some editors pass a byte-order mark on. A blank of its length keeps every place where it is.
            let text = self.text.strip_prefix('\u{feff}').map_or(self.text.clone(), |rest| format!("\u{2003}{rest}"));
            let file = sources.add(places::path(&self.uri), text);
            Reading { analysis: load::analyze(file, &settings, &mut sources), sources, file }
        })
    }

    pub fn has_imports(&self) -> bool {
        self.reading
            .get()
            .is_some_and(|reading| reading.sources.paths().count() > 1 || !reading.analysis.errors.is_empty())
    }

    pub fn forget(&mut self) {
        self.reading.take();
    }

    pub fn location(&self, span: Span) -> Option<Json> {
        let Reading { sources, file, .. } = self.reading();
        let uri = if span.file == *file { self.uri.clone() } else { places::uri(sources.path(span.file))? };
        Some(json!({ "uri": uri, "range": Lines::new(sources.text(span.file)).range(span) }))
    }

    /// What is in another file is shown at the top of this one.
    pub fn diagnostic(&self, lines: &Lines, severity: Severity, span: Option<Span>, message: &str) -> Json {
        let Reading { sources, file, .. } = self.reading();
        let (span, message) = match span.filter(|span| span.file != *file) {
            Some(elsewhere) => (Span::default(), format!("{}: {message}", sources.locate(elsewhere))),
            None => (span.unwrap_or_default(), message.to_owned()),
        };
        json!({ "range": lines.range(span), "severity": severity as u8, "source": "downbeat", "message": message })
    }

    pub fn error(&self, lines: &Lines, error: &Diagnostic) -> Json {
        let advice = error.help.iter().cloned().chain(error.fixes.iter().map(super::answers::title));
        let message = [error.message.clone()].into_iter().chain(advice).collect::<Vec<_>>().join("\n");
        let related =
            |(span, message): &(Span, String)| Some(json!({ "location": self.location(*span)?, "message": message }));
        let mut json = self.diagnostic(lines, Severity::Error, error.span, &message);
        (json["code"], json["relatedInformation"]) =
            (error.code.to_string().into(), error.related.iter().filter_map(related).collect());
        json
    }
}
