//! `downbeat lsp`: the loop that hears the editor.

mod answers;
mod document;
mod places;
mod verdicts;

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use downbeat::budget::Budget;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value as Json, json};

use self::document::Document;
use super::{Status, limits};

#[derive(clap::Args)]
pub struct Arguments {
    /// How long the claims of a saved file are checked; 0 turns that off
    #[arg(long, value_name = "SECONDS", value_parser = limits::seconds, default_value = "10")]
    time_limit: Duration,
    /// Some editors pass it.
    #[arg(long, hide = true)]
    stdio: bool,
}

struct Server {
    connection: Connection,
    time_limit: Duration,
    /// By URI.
    documents: BTreeMap<String, Document>,
    /// Those whose errors the editor has not been told.
    stale: indexmap::IndexSet<String>,
    checking: verdicts::Checking,
}

fn publication(uri: &str, version: &Json, diagnostics: Vec<Json>) -> Message {
    let mut parameters = json!({ "uri": uri, "diagnostics": diagnostics });
    if !version.is_null() {
        parameters["version"] = version.clone();
    }
    Notification::new("textDocument/publishDiagnostics".into(), parameters).into()
}

impl Server {
    fn send(&self, message: Message) {
        let _the_loop_ends_with_the_editor = self.connection.sender.send(message);
    }

    fn hear(&mut self, Notification { method, params }: Notification) {
        let Some(uri) = params["textDocument"]["uri"].as_str() else { return };
        let changed = params["contentChanges"].as_array().and_then(|changes| changes.last());
        match (method.as_str(), changed.unwrap_or(&params["textDocument"])["text"].as_str()) {
            ("textDocument/didOpen" | "textDocument/didChange", Some(text)) => {
                self.checking.stop(uri);
                self.documents.insert(uri.into(), Document::new(uri, text, params["textDocument"]["version"].clone()));
                self.stale.insert(uri.into());
            }
            ("textDocument/didSave", _) => {
                // Imports are read from the disk.
                for (own, document) in
                    self.documents.iter_mut().filter(|(own, document)| *own == uri || document.has_imports())
                {
                    self.checking.stop(own);
                    document.forget();
                    self.stale.insert(own.clone());
                }
                self.publish();
                if let Some(document) = self.documents.get(uri).filter(|_| !self.time_limit.is_zero()) {
                    let (budget, sender) =
                        (Budget::new(Some(self.time_limit), limits::default_memory()), self.connection.sender.clone());
                    self.checking.start(document, budget, move |message| _ = sender.send(message));
                }
            }
            ("textDocument/didClose", _) => {
                self.checking.stop(uri);
                self.documents.remove(uri);
                self.send(publication(uri, &Json::Null, Vec::new()));
            }
            _ => {}
        }
    }

    fn publish(&mut self) {
        for document in std::mem::take(&mut self.stale).iter().filter_map(|uri| self.documents.get(uri)) {
            self.send(publication(&document.uri, &document.version, answers::errors(document)));
        }
    }

    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let document = params["textDocument"]["uri"].as_str().and_then(|uri| self.documents.get(uri));
        let answer: fn(&Document, &Json) -> Option<Json> = match method.as_str() {
            "textDocument/hover" => answers::hover,
            "textDocument/definition" => answers::definition,
            "textDocument/completion" => answers::completion,
            "textDocument/documentSymbol" => answers::outline,
            "textDocument/formatting" => answers::formatting,
            "textDocument/codeAction" => answers::fixes,
            _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("`{method}` is not offered")),
        };
        Response::new_ok(id, document.and_then(|document| answer(document, &params)))
    }

    /// Whether the editor asked it to end.
    fn serve(mut self) -> Result<bool, lsp_server::ProtocolError> {
        self.connection.initialize(json!({
            "textDocumentSync": { "openClose": true, "change": 1, "save": true },
            "hoverProvider": true,
            "definitionProvider": true,
            "completionProvider": { "triggerCharacters": ["."] },
            "documentSymbolProvider": true,
            "documentFormattingProvider": true,
            "codeActionProvider": true,
        }))?;
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) if self.connection.handle_shutdown(&request)? => return Ok(true),
                Message::Request(request) => self.send(self.answer(request).into()),
                Message::Notification(notification) => self.hear(notification),
                Message::Response(_) => {}
            }
            // Keystrokes that have piled up are read as one.
            if self.connection.receiver.is_empty() {
                self.publish();
            }
        }
        Ok(false)
    }
}

pub fn run(arguments: &Arguments) -> io::Result<Status> {
    let (connection, threads) = Connection::stdio();
    let (documents, stale, checking) = Default::default();
    let server = Server { connection, time_limit: arguments.time_limit, documents, stale, checking };
    let is_orderly = server.serve().map_err(io::Error::other)?;
    threads.join().map(|()| if is_orderly { Status::Success } else { Status::Unexpected })
}
