//! A file that is open in the editor. It is analysed lazily, when the first request needs it.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::time::Duration;

use downbeat::budget::Budget;
use downbeat::load::{self, Analysis, Deferred, Settings, Unit};
use downbeat::source::{self, FileId, Fix, Sources, Span};
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, PublishDiagnosticsParams, Uri,
};

use super::places::{self, Lines};

pub const MAX_ERRORS: usize = 200;
/// The time limit for parsing and type checking. It is short, since the server blocks on that after every edit.
const READING_TIME: Duration = Duration::from_secs(2);
/// The time limit for lowering after an edit. Errors that take longer to find are reported when the file is saved.
const LOWERING_TIME: Duration = Duration::from_millis(250);

/// One version of an open file, with its cached analysis.
pub struct Document {
    /// The URI as the editor spelt it.
    pub uri: Uri,
    pub path: PathBuf,
    pub text: String,
    pub version: i32,
    /// Bounds the memory, and may bound the time more tightly than the server does by itself.
    pub limits: Budget,
    loaded: OnceCell<Loaded>,
}

/// What the front end makes of a document and its imports.
pub struct Loaded {
    pub sources: Sources,
    /// The document itself, among the sources.
    pub file: FileId,
    pub analysis: Analysis,
}

/// The title of a quick fix. Advice that ends in "write" is completed with the replacement.
pub fn fix_title(fix: &Fix) -> String {
    if fix.advice.ends_with("write") { format!("{} {}", fix.advice, fix.replacement) } else { fix.advice.clone() }
}

impl Document {
    pub fn new(uri: Uri, text: String, version: i32, limits: Budget) -> Self {
        Document { path: places::document_path(&uri), uri, text, version, limits, loaded: OnceCell::new() }
    }

    /// Reads and type checks the text, and gives the subjects that are still to be lowered.
    fn read(&self, budget: Budget, wants_mentions: bool) -> (Loaded, Vec<Deferred>, Settings) {
        let mut settings = Settings::default();
        settings.wants_mentions = wants_mentions;
        // Some editors pass a byte-order mark on. A blank of its length keeps every place where it is.
        let text =
            self.text.strip_prefix('\u{feff}').map_or_else(|| self.text.clone(), |rest| format!("\u{2003}{rest}"));
        let mut sources = Sources::default();
        let file = sources.add(&self.path, text);
        settings.budget = budget;
        let (Unit { spec, deferred, .. }, errors, symbols) = load::analyze_unlowered(file, &settings, &mut sources);
        (Loaded { analysis: Analysis { spec, errors, symbols }, sources, file }, deferred, settings)
    }

    /// Finds the errors that show within the short time limits. The lowered models are not kept.
    fn load(&self) -> Loaded {
        let (mut loaded, deferred, mut settings) = self.read(self.limits.restarted().at_most(READING_TIME), true);
        settings.budget = self.limits.restarted().at_most(LOWERING_TIME);
        let mut errors = std::mem::take(&mut loaded.analysis.errors);
        for subject in deferred.into_iter().take_while(|_| settings.budget.poll().is_ok()) {
            let found = subject.lower(&loaded.sources, &settings).err().unwrap_or_default();
            errors.extend(found.into_iter().filter(|error| !error.is_stop()));
        }
        loaded.analysis.errors = source::Diagnostic::in_order(errors);
        loaded
    }

    /// Loads the document for a check of its claims, with all the time that the limits give.
    pub fn load_for_check(&mut self) -> (Vec<Deferred>, Settings) {
        let (loaded, deferred, settings) = self.read(self.limits.clone(), false);
        self.loaded = loaded.into();
        (deferred, settings)
    }

    /// The analysis of the document, which is computed on first use.
    pub fn loaded(&self) -> &Loaded {
        self.loaded.get_or_init(|| self.load())
    }

    /// Says whether what was loaded may depend on another file. An error may be that of a missing import.
    pub fn may_import(&self) -> bool {
        self.loaded.get().is_some_and(|loaded| loaded.sources.paths().count() > 1 || !loaded.analysis.errors.is_empty())
    }

    pub fn unload(&mut self) {
        self.loaded.take();
    }

    pub fn lines(&self) -> Lines<'_> {
        Lines::new(&self.text)
    }

    /// Converts a span in this document or in one of its imports. `lines` is the index of this document.
    pub fn location(&self, lines: &Lines, span: Span) -> Option<Location> {
        let Loaded { sources, file, .. } = self.loaded();
        if span.file == *file {
            return Some(Location { uri: self.uri.clone(), range: lines.range(span) });
        }
        let uri = places::file_uri(sources.path(span.file))?;
        Some(Location { uri, range: Lines::new(sources.text(span.file)).range(span) })
    }

    /// Builds a diagnostic for the editor. One about another file is shown at the top of this one.
    pub fn diagnostic(
        &self,
        lines: &Lines,
        severity: DiagnosticSeverity,
        span: Option<Span>,
        message: &str,
    ) -> Diagnostic {
        let Loaded { sources, file, .. } = self.loaded();
        let (span, message) = match span.filter(|span| span.file != *file) {
            Some(elsewhere) => (Span::default(), format!("{}: {message}", sources.locate(elsewhere))),
            None => (span.unwrap_or_default(), message.to_owned()),
        };
        Diagnostic {
            range: lines.range(span),
            severity: Some(severity),
            source: Some("downbeat".into()),
            message: message.into(),
            ..Default::default()
        }
    }

    /// Converts one of the loader's errors. A limit that was reached becomes a warning.
    pub fn error(&self, lines: &Lines, error: &source::Diagnostic) -> Diagnostic {
        let advice = error.help.iter().cloned().chain(error.fixes.iter().map(fix_title));
        let message = [error.message.clone()].into_iter().chain(advice).collect::<Vec<_>>().join("\n");
        let related = error.related.iter().filter_map(|(span, message)| {
            Some(DiagnosticRelatedInformation { location: self.location(lines, *span)?, message: message.clone() })
        });
        if error.is_stop() {
            let message = format!("this file was not read to its end: {message}");
            return self.diagnostic(lines, DiagnosticSeverity::Warning, None, &message);
        }
        Diagnostic {
            code: Some(error.code.to_string().into()),
            related_information: Some(related.collect()),
            ..self.diagnostic(lines, DiagnosticSeverity::Error, error.span, &message)
        }
    }

    pub fn errors(&self) -> Vec<Diagnostic> {
        let lines = self.lines();
        self.loaded().analysis.errors.iter().take(MAX_ERRORS).map(|error| self.error(&lines, error)).collect()
    }

    pub fn publication(&self, diagnostics: Vec<Diagnostic>) -> PublishDiagnosticsParams {
        PublishDiagnosticsParams { uri: self.uri.clone(), version: Some(self.version), diagnostics }
    }
}
