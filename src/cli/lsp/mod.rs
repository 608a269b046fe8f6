//! `downbeat lsp`, the language server. This module has the protocol's life cycle and dispatches the messages.

mod answers;
mod document;
mod places;
mod references;
mod transport;
mod verdicts;
mod workspace;

use std::io;
use std::num::NonZeroUsize;
use std::time::Duration;

use lsp_server::{ErrorCode, Message, Notification, Request, Response, ResponseError};
use lsp_types::{
    CodeActionRequest, CompletionOptions, CompletionRequest, DefinitionRequest, DocumentFormattingRequest,
    DocumentSymbolRequest, HoverRequest, InitializeResult, LogMessageNotification, LogMessageParams,
    LspNotificationMethod, LspRequestMethod, MessageType, ReferencesRequest, RenameRequest, ServerCapabilities,
    ServerInfo, TextDocumentSyncKind, TextDocumentSyncOptions,
};
use serde_json::Value as Json;

use self::transport::{Event, Inbox, error};
use self::verdicts::Checks;
use self::workspace::Workspace;
use super::output::Output;
use super::{Status, limits};

#[derive(clap::Args)]
pub struct Arguments {
    /// The time limit for checking the claims of a saved file; 0 turns checking off
    #[arg(long, value_name = "SECONDS", value_parser = limits::seconds, default_value = "10")]
    time_limit: Duration,
    /// Give up on what needs more memory than this [default: 80% of what is available]
    #[arg(long, value_name = "MB")]
    memory_limit: Option<NonZeroUsize>,
    /// Ignored, but accepted because some editors pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

/// Where the server is in the protocol's life cycle.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    AwaitingInitialize,
    Running,
    ShutDown,
}

struct Server {
    phase: Phase,
    inbox: Inbox,
    workspace: Workspace,
}

/// The capabilities that the server announces.
fn initialize_result() -> InitializeResult {
    let synchronization = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::Full),
        save: Some(true.into()),
        ..Default::default()
    };
    let completion = CompletionOptions { trigger_characters: Some(vec![".".into()]), ..Default::default() };
    let capabilities = ServerCapabilities {
        text_document_sync: Some(synchronization.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(true.into()),
        references_provider: Some(true.into()),
        rename_provider: Some(true.into()),
        completion_provider: Some(completion),
        document_symbol_provider: Some(true.into()),
        document_formatting_provider: Some(true.into()),
        code_action_provider: Some(true.into()),
        ..Default::default()
    };
    let server = ServerInfo { name: "downbeat".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
    InitializeResult { capabilities, server_info: Some(server) }
}

fn to_json(result: impl serde::Serialize) -> Result<Json, ResponseError> {
    serde_json::to_value(result).map_err(|cause| error(ErrorCode::InternalError, cause.to_string()))
}

impl Server {
    /// Runs the handler of the request `R`, if the parameters have the right form.
    fn call<R: lsp_types::Request>(
        &self,
        params: Json,
        handler: fn(&Workspace, R::Params) -> R::Result,
    ) -> Result<Json, ResponseError> {
        self.try_call::<R>(params, |workspace, params| Ok(handler(workspace, params)))
    }

    /// Does the same for a handler that may refuse, with a reason for the user.
    fn try_call<R: lsp_types::Request>(
        &self,
        params: Json,
        handler: impl FnOnce(&Workspace, R::Params) -> Result<R::Result, String>,
    ) -> Result<Json, ResponseError> {
        let params = serde_json::from_value(params)
            .map_err(|cause| error(ErrorCode::InvalidParams, format!("in `{}`: {cause}", R::METHOD)))?;
        to_json(handler(&self.workspace, params).map_err(|reason| error(ErrorCode::RequestFailed, reason))?)
    }

    /// Dispatches a request, or refuses it if the phase does not allow it or it was cancelled.
    fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        use LspRequestMethod as Method;
        let is_cancelled = self.inbox.take_cancellation(&id);
        let response_result = match (self.phase, Method::from(method.as_str())) {
            (Phase::AwaitingInitialize, Method::Initialize) => {
                self.phase = Phase::Running;
                to_json(initialize_result())
            }
            (Phase::AwaitingInitialize, _) => Err(error(ErrorCode::ServerNotInitialized, "`initialize` comes first")),
            (Phase::ShutDown, _) => Err(error(ErrorCode::InvalidRequest, "the server has been shut down")),
            (_, Method::Initialize) => Err(error(ErrorCode::InvalidRequest, "the server is initialized already")),
            (_, Method::Shutdown) => {
                self.phase = Phase::ShutDown;
                self.workspace.clear();
                Ok(Json::Null)
            }
            _ if is_cancelled => Err(error(ErrorCode::RequestCanceled, "the client cancelled this request")),
            (_, Method::TextDocumentHover) => self.call::<HoverRequest>(params, answers::hover),
            (_, Method::TextDocumentDefinition) => self.call::<DefinitionRequest>(params, answers::definition),
            (_, Method::TextDocumentReferences) => self.call::<ReferencesRequest>(params, references::find),
            (_, Method::TextDocumentRename) => self.try_call::<RenameRequest>(params, references::rename),
            (_, Method::TextDocumentCompletion) => self.call::<CompletionRequest>(params, answers::completion),
            (_, Method::TextDocumentDocumentSymbol) => self.call::<DocumentSymbolRequest>(params, answers::outline),
            (_, Method::TextDocumentFormatting) => self.call::<DocumentFormattingRequest>(params, answers::formatting),
            (_, Method::TextDocumentCodeAction) => self.call::<CodeActionRequest>(params, answers::fixes),
            _ => Err(error(ErrorCode::MethodNotFound, format!("`{method}` is not offered"))),
        };
        Response { id, response_result }
    }

    fn handle_notification(&mut self, Notification { method, params }: Notification) -> io::Result<()> {
        use LspNotificationMethod as Method;
        use serde_json::from_value;
        let workspace = &mut self.workspace;
        let handled = match Method::from(method.as_str()) {
            Method::TextDocumentDidOpen => from_value(params).map(|params| workspace.open(params)),
            Method::TextDocumentDidChange => from_value(params).map(|params| workspace.change(params)),
            Method::TextDocumentDidSave => from_value(params).map(|params| workspace.save(params)),
            Method::TextDocumentDidClose => from_value(params).map(|params| workspace.close(params)),
            _ => Ok(()),
        };
        // A notification has no response in which to report an error.
        handled.or_else(|cause| {
            let message = format!("`{method}` is ignored: {cause}");
            transport::notify::<LogMessageNotification>(LogMessageParams { kind: MessageType::Error, message })
        })
    }

    /// Serves until `exit`, or until the input ends.
    fn serve(&mut self, output: &mut Output) -> io::Result<()> {
        loop {
            let event = match self.inbox.poll() {
                Some(event) => event,
                // Diagnostics are published only when the queue is empty, so that a burst of edits is analysed once.
                None => {
                    self.workspace.publish()?;
                    self.inbox.wait()
                }
            };
            match event {
                Event::Message(Message::Request(request)) => {
                    self.workspace.publish()?;
                    transport::send(self.answer(request))?;
                }
                Event::Message(Message::Notification(notification)) => match notification.method.as_str().into() {
                    LspNotificationMethod::Exit => return Ok(()),
                    _ if self.phase == Phase::Running => self.handle_notification(notification)?,
                    _ => {}
                },
                Event::Message(Message::Response(_)) => {}
                Event::Malformed => transport::send_parse_error()?,
                Event::Checked(budget, _) if budget.is_interrupted() => {}
                Event::Checked(_, verdicts) => self.workspace.send_diagnostics(verdicts)?,
                Event::Closed(ending) => {
                    ending.unwrap_or_else(|cause| output.usage_error(format!("cannot read from the editor: {cause}")));
                    return self.workspace.publish();
                }
            }
        }
    }
}

/// Runs the server. As the protocol demands, the exit code is 0 after `shutdown`, and otherwise 1.
pub fn run(arguments: &Arguments, output: &mut Output) -> io::Result<Status> {
    let inbox = Inbox::open();
    let workspace = Workspace::new(Checks::new(arguments.time_limit, arguments.memory_limit, inbox.sender()));
    let mut server = Server { phase: Phase::AwaitingInitialize, inbox, workspace };
    server.serve(output)?;
    Ok(if server.phase == Phase::ShutDown { Status::Success } else { Status::Unexpected })
}
