//! The handlers of the editor's requests. Each gives `None` where there is nothing to say.

use downbeat::load::{self, Mention, Symbol, SymbolKind};
use downbeat::source::{Fix, Sources, Span};
use indexmap::IndexSet;
use lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, CodeActionResponse, CompletionItem, CompletionItemKind,
    CompletionParams, CompletionResponse, Definition, DefinitionParams, DefinitionResponse, DocumentFormattingParams,
    DocumentSymbol, DocumentSymbolParams, DocumentSymbolResponse, Hover, HoverParams, MarkupContent, MarkupKind,
    TextDocumentPositionParams, TextEdit, WorkspaceEdit,
};

use super::document::{Document, Loaded, MAX_ERRORS, fix_title};
use super::places::Lines;
use super::workspace::Workspace;

const MAX_COMMENT_LINES: usize = 12;

/// Finds the use of a name under the cursor.
pub fn mention<'w>(
    workspace: &'w Workspace,
    cursor: &TextDocumentPositionParams,
) -> Option<(&'w Document, &'w Mention)> {
    let document = workspace.document(&cursor.text_document.uri)?;
    let Loaded { analysis, file, .. } = document.loaded();
    let offset = document.lines().offset(cursor.position);
    let is_here = |Mention { span, .. }: &&Mention| span.file == *file && (span.start..=span.end).contains(&offset);
    Some((document, analysis.spec.mentions.iter().find(is_here)?))
}

/// Quotes the line of a declaration with the comments above it, in Markdown. A TOSCA or Compose file may hold a
/// password, so only the location is given for it.
fn quotation(declared: Span, sources: &Sources) -> String {
    let fenced = |language: &str, quoted: &[&str]| {
        // The fence is longer than any run of backquotes in the text, so no line can close it.
        let fence = "`".repeat(3 + quoted.iter().map(|line| line.matches('`').count()).max().unwrap_or(0));
        format!("{fence}{language}\n{}\n{fence}", quoted.join("\n"))
    };
    if !sources.is_quotable(declared.file) {
        return fenced("text", &[&sources.locate(declared).to_string()]);
    }
    let lines = Lines::new(sources.text(declared.file));
    let last = lines.position(declared.start).line;
    let is_comment = |line: &u32| lines.line(*line).trim_start().starts_with("//");
    let first = (0..last).rev().take(MAX_COMMENT_LINES).take_while(is_comment).last().unwrap_or(last);
    fenced("orch", &Vec::from_iter((first..=last).map(|line| lines.line(line).trim())))
}

/// Shows the declaration and the type of the name under the cursor.
pub fn hover(workspace: &Workspace, params: HoverParams) -> Option<Hover> {
    let (document, Mention { span, declared, .. }) = mention(workspace, &params.text_document_position_params)?;
    // A name in a module has a type in each instance.
    let in_instances = document.loaded().analysis.spec.mentions.iter().filter(|mention| mention.span == *span);
    let meanings: IndexSet<&str> = in_instances.map(|mention| mention.meaning.as_str()).collect();
    let meaning = Vec::from_iter(meanings).join(", or ");
    let value = format!("{}\n{meaning}", quotation(*declared, &document.loaded().sources));
    let contents = MarkupContent { kind: MarkupKind::Markdown, value }.into();
    Some(Hover { contents, range: Some(document.lines().range(*span)) })
}

/// Finds the declaration of the name under the cursor.
pub fn definition(workspace: &Workspace, params: DefinitionParams) -> Option<DefinitionResponse> {
    let (document, mention) = mention(workspace, &params.text_document_position_params)?;
    let mut location = document.location(&document.lines(), mention.declared)?;
    workspace.use_editor_uri(&mut location);
    Some(Definition::Location(location).into())
}

/// What the protocol calls a kind of symbol, in an outline and in a list of completions.
fn protocol_kinds(kind: SymbolKind) -> (lsp_types::SymbolKind, CompletionItemKind) {
    use lsp_types::{CompletionItemKind as Completion, SymbolKind as Outline};
    match kind {
        SymbolKind::System | SymbolKind::Module => (Outline::Module, Completion::Module),
        SymbolKind::Protocol => (Outline::Interface, Completion::Interface),
        SymbolKind::Machine | SymbolKind::Node => (Outline::Class, Completion::Class),
        SymbolKind::Type => (Outline::Enum, Completion::Enum),
        SymbolKind::TypeParameter => (Outline::TypeParameter, Completion::TypeParameter),
        SymbolKind::Record => (Outline::Struct, Completion::Struct),
        SymbolKind::Instance => (Outline::Object, Completion::Variable),
        SymbolKind::Value | SymbolKind::State => (Outline::EnumMember, Completion::EnumMember),
        SymbolKind::Constant => (Outline::Constant, Completion::Constant),
        SymbolKind::Variable | SymbolKind::Index => (Outline::Variable, Completion::Variable),
        SymbolKind::Definition | SymbolKind::Procedure => (Outline::Function, Completion::Function),
        SymbolKind::Action => (Outline::Method, Completion::Method),
        SymbolKind::Event => (Outline::Event, Completion::Event),
        SymbolKind::Feature | SymbolKind::Field => (Outline::Field, Completion::Field),
        SymbolKind::Claim => (Outline::Boolean, Completion::Property),
    }
}

pub fn completion(workspace: &Workspace, params: CompletionParams) -> Option<CompletionResponse> {
    let cursor = params.text_document_position_params;
    let document = workspace.document(&cursor.text_document.uri).filter(|document| load::is_spec(&document.path))?;
    let Loaded { analysis, file, sources } = document.loaded();
    let offset = document.lines().offset(cursor.position);
    let item = |(name, kind): (String, Option<SymbolKind>)| CompletionItem {
        insert_text: Some(if kind.is_some() { load::completion::written(&name) } else { name.clone() }),
        kind: Some(kind.map_or(CompletionItemKind::Keyword, |kind| protocol_kinds(kind).1)),
        label: name,
        ..Default::default()
    };
    let found = load::completion::at(&analysis.symbols, *file, sources.text(*file), offset);
    Some(CompletionResponse::CompletionItemList(found.into_iter().map(item).collect()))
}

fn outline_entry(lines: &Lines, symbol: &Symbol) -> DocumentSymbol {
    #[expect(deprecated, reason = "the type has no default from which to take the field `deprecated`")]
    DocumentSymbol {
        name: symbol.name.clone(),
        detail: None,
        kind: protocol_kinds(symbol.kind).0,
        tags: None,
        deprecated: None,
        range: lines.range(symbol.extent),
        selection_range: lines.range(symbol.span),
        children: Some(symbol.children.iter().map(|child| outline_entry(lines, child)).collect()),
    }
}

pub fn outline(workspace: &Workspace, params: DocumentSymbolParams) -> Option<DocumentSymbolResponse> {
    let document = workspace.document(&params.text_document.uri)?;
    let Loaded { analysis, file, .. } = document.loaded();
    let lines = document.lines();
    let symbols = analysis.symbols.iter().filter(|symbol| symbol.span.file == *file);
    Some(DocumentSymbolResponse::DocumentSymbolList(symbols.map(|symbol| outline_entry(&lines, symbol)).collect()))
}

/// Formats a spec, as one edit that replaces all of its text but a byte-order mark.
pub fn formatting(workspace: &Workspace, params: DocumentFormattingParams) -> Option<Vec<TextEdit>> {
    let document = workspace.document(&params.text_document.uri).filter(|document| load::is_spec(&document.path))?;
    let file = document.loaded().file;
    let text = document.text.trim_start_matches('\u{feff}');
    let formatted = load::format(file, text).ok()?;
    let whole = Span { file, start: document.text.len() - text.len(), end: document.text.len() };
    Some(Vec::from_iter((formatted != text).then(|| TextEdit::new(document.lines().range(whole), formatted))))
}

/// Offers the quick fixes of errors that touch the selection.
pub fn fixes(workspace: &Workspace, params: CodeActionParams) -> Option<Vec<CodeActionResponse>> {
    let document = workspace.document(&params.text_document.uri)?;
    let Loaded { analysis, file, .. } = document.loaded();
    let lines = document.lines();
    let selected = lines.offsets(params.range);
    let is_here =
        |Fix { span, .. }: &&Fix| span.file == *file && span.start <= selected.end && selected.start <= span.end;
    let action = |fix: &Fix| {
        let edits = vec![TextEdit::new(lines.range(fix.span), fix.replacement.clone())];
        CodeActionResponse::CodeAction(CodeAction {
            title: fix_title(fix),
            kind: Some(CodeActionKind::QuickFix),
            edit: Some(WorkspaceEdit { changes: Some([(document.uri.clone(), edits)].into()), ..Default::default() }),
            ..Default::default()
        })
    };
    Some(analysis.errors.iter().flat_map(|error| &error.fixes).filter(is_here).take(MAX_ERRORS).map(action).collect())
}
