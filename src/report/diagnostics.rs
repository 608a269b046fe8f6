//! Renders input errors in the style of rustc, with the source line quoted and the cause underlined.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Patch, Renderer, Snippet};

use crate::source::{Diagnostic, Sources, Span, printable};

/// Renders an error with its related locations, advice and suggested fixes. A file that may hold passwords is never
/// quoted: only the location is given.
pub fn render(error: &Diagnostic, sources: &Sources) -> String {
    let path = |span: Span| printable(&sources.path(span.file).to_string_lossy()).into_owned();
    let is_quotable = |span: Span| sources.is_quotable(span.file);
    let snippet = |span: Span| Snippet::source(sources.text(span.file)).path(path(span));
    let mut group = Group::with_title(Level::ERROR.primary_title(printable(&error.message)).id(error.code.to_string()));
    // A related location shares the cause's snippet, gets a snippet of its own, or becomes a bare note.
    let (quoted, unquoted): (Vec<_>, Vec<_>) = error.related.iter().partition(|(span, _)| is_quotable(*span));
    let (in_same_file, in_other_files): (Vec<_>, Vec<_>) =
        quoted.into_iter().partition(|(span, _)| error.span.is_some_and(|cause| cause.file == span.file));
    let context = |(span, label): &(Span, String)| AnnotationKind::Context.span(span.range()).label(label.clone());
    match error.span {
        Some(span) if is_quotable(span) => {
            let cause = snippet(span).annotation(AnnotationKind::Primary.span(span.range()));
            group = group.element(cause.annotations(in_same_file.into_iter().map(context)));
        }
        Some(span) => {
            let place = sources.locate(span);
            group = group.element(Origin::path(path(span)).line(place.line).char_column(place.column));
            group = group.elements(place.template.map(|it| Level::NOTE.message(format!("this is made from {it}"))));
        }
        None => {}
    }
    group = group.elements(in_other_files.into_iter().map(|related| snippet(related.0).annotation(context(related))));
    for (span, label) in unquoted {
        group = group.element(Level::NOTE.message(format!("{label}: {}", sources.locate(*span))));
    }
    // A fix is shown as a patch if its file may be quoted, and otherwise as advice alone.
    let (patches, unquoted_fixes): (Vec<_>, Vec<_>) = error.fixes.iter().partition(|fix| is_quotable(fix.span));
    let advice = error.help.iter().chain(unquoted_fixes.into_iter().map(|fix| &fix.advice));
    let mut groups = vec![group.elements(advice.map(|advice| Level::HELP.message(printable(advice))))];
    for fix in patches {
        let patched = Snippet::source(sources.text(fix.span.file))
            .path(path(fix.span))
            .patch(Patch::new(fix.span.range(), &fix.replacement));
        groups.push(Level::HELP.secondary_title(printable(&fix.advice)).element(patched));
    }
    Renderer::styled().render(&groups) + "\n"
}
