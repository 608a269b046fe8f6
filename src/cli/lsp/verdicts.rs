//! Verdicts of saved files, found beside the loop. An edit takes them away.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use downbeat::budget::Budget;
use downbeat::check::{self, Options, Outcome};
use downbeat::report;
use lsp_server::Message;
use serde_json::Value as Json;

use super::document::{Document, Reading, Severity};
use super::places::Lines;
use super::publication;

/// By URI. A check publishes under the lock, so it never does after it was stopped.
#[derive(Default)]
pub struct Checking(Arc<Mutex<HashMap<String, Budget>>>);

impl Checking {
    pub fn stop(&self, uri: &str) {
        self.0.lock().expect("no holder panics").remove(uri).into_iter().for_each(|budget| budget.interrupt());
    }

    pub fn start(&self, document: &Document, budget: Budget, send: impl FnOnce(Message) + Send + 'static) {
        if !document.reading().analysis.errors.is_empty() {
            return;
        }
        let (running, document) =
            (self.0.clone(), Document::new(&document.uri, &document.text, document.version.clone()));
        running.lock().expect("no holder panics").insert(document.uri.clone(), budget.clone());
        std::thread::spawn(move || {
            let diagnostics = verdicts(&document, &Options { budget: budget.clone(), ..Options::default() });
            let _lock = running.lock().expect("no holder panics");
            if !budget.is_interrupted() {
                send(publication(&document.uri, &document.version, diagnostics));
            }
        });
    }
}

impl Drop for Checking {
    fn drop(&mut self) {
        self.0.lock().expect("no holder panics").values().for_each(Budget::interrupt);
    }
}

fn verdicts(document: &Document, options: &Options) -> Vec<Json> {
    let (Reading { sources, analysis, .. }, lines) = (document.reading(), Lines::new(&document.text));
    let mut diagnostics = super::answers::errors(document);
    for subject in crate::cli::check::subjects(&analysis.spec) {
        let Ok(checked) =
            check::subject(subject, options).map_err(|error| diagnostics.push(document.error(&lines, &error)))
        else {
            continue;
        };
        for finding in report::findings(&checked, sources, false) {
            let (severity, details) = match finding.outcome {
                Outcome::AsExpected => (Severity::Information, Vec::new()),
                Outcome::Undecided => (Severity::Warning, finding.details),
                Outcome::Unexpected | Outcome::Bug => (Severity::Error, finding.details),
            };
            let message = [vec![finding.headline], details].concat().join("\n");
            diagnostics.push(document.diagnostic(&lines, severity, Some(finding.result.span), &message));
        }
        diagnostics.extend(
            checked
                .notes
                .iter()
                .map(|note| document.diagnostic(&lines, Severity::Warning, Some(note.span), &note.text)),
        );
    }
    diagnostics
}
