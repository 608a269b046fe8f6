//! Reads the waivers in a file's comments, such as `# downbeat: waive rollout_ends: we recreate it by hand`.

use std::path::Path;

use super::{Kind, Target, Waiver};
use crate::source::{Code, Diagnostic, FileId, Sources, Span};

const MARKER: &str = "downbeat: waive";
/// What starts a comment in the formats that are read. One that ends with another comes first.
const OPENERS: [&str; 4] = ["#", "//", "<!--", "--"];

/// Returns the code that stands before the comment, if this text ends with the start of one.
fn before_comment(text: &str) -> Option<&str> {
    OPENERS.iter().find_map(|opener| text.trim_end().strip_suffix(opener))
}

fn is_comment(line: &str) -> bool {
    OPENERS.iter().any(|opener| line.trim_start().starts_with(opener))
}

/// Returns the waivers of a file. One that has a line to itself is about the next line that is no comment.
pub fn read(id: FileId, file: &Path, sources: &Sources) -> Vec<Result<Waiver, Diagnostic>> {
    let text = sources.text(id);
    let waiver = |(start, _): (usize, &str)| {
        let code = before_comment(text[..start].rsplit(['\n', '\r']).next()?)?;
        let mut lines = text[start..].split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r'));
        let comment = lines.next()?;
        let span = Span { file: id, start, end: start + comment.len() };
        let below = if code.trim().is_empty() { 1 + lines.take_while(|line| is_comment(line)).count() } else { 0 };
        let (names, reason) =
            comment[MARKER.len()..].trim_end().trim_end_matches("-->").split_once(':').unwrap_or_default();
        let names = names.trim();
        let (kind, names) = names.strip_prefix("unknown ").map_or((Kind::Failure, names), |rest| (Kind::Unknown, rest));
        let (claim, subject) = match names.split_whitespace().collect::<Vec<_>>()[..] {
            [claim] if !reason.trim().is_empty() => (claim, None),
            [claim, "for", subject] if !reason.trim().is_empty() => (claim, Some(subject.trim_matches('`').to_owned())),
            _ => {
                let error = Diagnostic::at(Code::Malformed, span, "a waiver names one claim, and gives a reason");
                return Some(Err(error.help("write `downbeat: waive CLAIM: REASON`")));
            }
        };
        let line = sources.locate(span).line + below;
        let target = Target::Line { claim: claim.to_owned(), subject, kind, file: file.to_owned(), line };
        Some(Ok(Waiver { target, reason: reason.trim().to_owned(), span }))
    };
    let is_whole_word = |&(start, _): &(usize, &str)| !text[start + MARKER.len()..].starts_with(char::is_alphanumeric);
    text.match_indices(MARKER).filter(is_whole_word).filter_map(waiver).collect()
}
