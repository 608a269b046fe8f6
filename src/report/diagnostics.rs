//! Input errors, with the line and the cause underlined.

use annotate_snippets::{AnnotationKind, Group, Level, Patch, Renderer, Snippet};

use crate::source::{Diagnostic, Sources, Span};

pub fn render(error: &Diagnostic, sources: &Sources) -> String {
    let path = |span: Span| sources.path(span.file).display().to_string();
    let mut group = Group::with_title(Level::ERROR.primary_title(&error.message).id(error.code.to_string()));
    if let Some(span) = error.span {
        let annotated = |at: Span| Snippet::source(sources.text(at.file)).path(path(at));
        let mut primary = annotated(span).annotation(AnnotationKind::Primary.span(span.range()));
        let mut elsewhere = Vec::new();
        for (related, label) in &error.related {
            let annotation = AnnotationKind::Context.span(related.range()).label(label);
            if related.file == span.file {
                primary = primary.annotation(annotation);
            } else {
                elsewhere.push(annotated(*related).annotation(annotation));
            }
        }
        group = group.element(primary).elements(elsewhere);
    }
    let mut groups =
        vec![group.elements(
            error.help.iter().map(|help| Level::HELP.message(annotate_snippets::normalize_untrusted_str(help))),
        )];
    for fix in &error.fixes {
        let patched = Snippet::source(sources.text(fix.span.file))
            .path(path(fix.span))
            .patch(Patch::new(fix.span.range(), &fix.replacement));
        groups.push(Level::HELP.secondary_title(&fix.advice).element(patched));
    }
    Renderer::styled().render(&groups) + "\n"
}
