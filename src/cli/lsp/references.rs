//! Finds the references to a name, and renames it.

use std::collections::BTreeSet;

use downbeat::load::{self, Mention};
use downbeat::source::{Sources, Span};
use lsp_types::{Location, ReferenceParams, RenameParams, TextEdit, WorkspaceEdit};

use super::answers::mention;
use super::document::{Document, Loaded};
use super::workspace::Workspace;

/// The places at which one name is written.
#[derive(Default)]
struct Occurrences {
    all: BTreeSet<Span>,
    declarations: BTreeSet<Span>,
}

fn name_at(sources: &Sources, span: Span) -> &str {
    sources.slice(span).trim_matches('`')
}

/// Finds the occurrences of the name that `start` mentions.
///
/// A name in a module can refer to another declaration in each instance, as a field of a type parameter does. Those
/// declarations then have to agree, so they count as one name.
fn occurrences(Loaded { analysis, sources, .. }: &Loaded, start: &Mention) -> Occurrences {
    let is_namesake = |mention: &&Mention| name_at(sources, mention.span) == name_at(sources, start.span);
    let mut unlinked: Vec<&Mention> = analysis.spec.mentions.iter().filter(is_namesake).collect();
    let mut found = Occurrences { all: [start.span].into(), ..Occurrences::default() };
    loop {
        let count = unlinked.len();
        unlinked.retain(|&&Mention { span, declared, .. }| {
            let is_linked = found.all.contains(&span) || found.all.contains(&declared);
            if is_linked {
                found.all.extend([span, declared]);
                found.declarations.insert(declared);
            }
            !is_linked
        });
        if unlinked.len() == count {
            return found;
        }
    }
}

/// Lists the occurrences of the name under the cursor, in the document and its imports.
pub fn find(workspace: &Workspace, params: ReferenceParams) -> Option<Vec<Location>> {
    let (document, start) = mention(workspace, &params.text_document_position_params)?;
    let Occurrences { all, declarations } = occurrences(document.loaded(), start);
    let lines = document.lines();
    let wanted = all.into_iter().filter(|span| params.context.include_declaration || !declarations.contains(span));
    let mut locations: Vec<Location> = wanted.filter_map(|span| document.location(&lines, span)).collect();
    locations.iter_mut().for_each(|location| workspace.use_editor_uri(location));
    Some(locations)
}

/// Checks that the document has no error with `written` at each of `spans`, and that no name changes its meaning.
fn check_renaming(document: &Document, spans: &[Span], written: &str) -> Result<(), String> {
    let mut text = String::new();
    let mut copied = 0;
    // How far each edit moves what follows it, together with the edits before it.
    let mut shifts = vec![0];
    for span in spans {
        text.extend([&document.text[copied..span.start], written]);
        copied = span.end;
        shifts.push(text.len() as isize - copied as isize);
    }
    text += &document.text[copied..];
    let renamed = Document::new(document.uri.clone(), text, document.version, document.limits.clone());
    if let Some(error) = renamed.loaded().analysis.errors.first() {
        return Err(format!("that would be an error: {}", error.message));
    }
    let moved = |span: Span| {
        let edits_before =
            if span.file == document.loaded().file { spans.partition_point(|edit| edit.start < span.start) } else { 0 };
        (span.file, span.start.saturating_add_signed(shifts[edits_before]))
    };
    let before = document.loaded().analysis.spec.mentions.iter().map(|old| [old.span, old.declared].map(moved));
    let after = renamed.loaded().analysis.spec.mentions.iter();
    let after = after.map(|new| [new.span, new.declared].map(|span| (span.file, span.start)));
    if BTreeSet::from_iter(before) != BTreeSet::from_iter(after) {
        return Err("that would change what a name refers to".into());
    }
    Ok(())
}

/// Renames the name under the cursor throughout its document, or says why that is not safe.
pub fn rename(workspace: &Workspace, params: RenameParams) -> Result<Option<WorkspaceEdit>, String> {
    let (document, start) =
        mention(workspace, &params.text_document_position_params).ok_or("there is no declared name here")?;
    let Loaded { analysis, file, sources } = document.loaded();
    if !analysis.errors.is_empty() {
        return Err("this file has errors, so some uses of the name may be unknown".into());
    }
    let old_name = name_at(sources, start.span);
    let spans = Vec::from_iter(occurrences(document.loaded(), start).all);
    if let Some(elsewhere) = spans.iter().find(|span| span.file != *file) {
        return Err(format!("`{old_name}` is also in {}", sources.path(elsewhere.file).display()));
    }
    // `tick` leads to a timer, and `lose` to a channel.
    if spans.iter().any(|&span| name_at(sources, span) != old_name) {
        return Err(format!("`{old_name}` is built in"));
    }
    let new_name = params.new_name.trim().trim_matches('`');
    if new_name.is_empty() || new_name.contains(|next: char| next == '`' || next.is_control()) {
        return Err("a name may not be empty, nor hold a backquote or a control character".into());
    }
    let written = load::completion::written(new_name);
    check_renaming(document, &spans, &written)?;
    let lines = document.lines();
    let edits = spans.iter().map(|&span| TextEdit::new(lines.range(span), written.clone())).collect();
    Ok(Some(WorkspaceEdit { changes: Some([(document.uri.clone(), edits)].into()), ..Default::default() }))
}
