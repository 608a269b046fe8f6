//! The editor's names for files and places: URIs, and lines with UTF-16 columns.

use std::path::{Path, PathBuf};

use downbeat::source::Span;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value as Json, json};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn path(uri: &str) -> PathBuf {
    let prefix = if cfg!(windows) { "file:///" } else { "file://" };
    percent_decode_str(uri.strip_prefix(prefix).unwrap_or(uri)).decode_utf8_lossy().into_owned().into()
}

/// None for a text that is in no file.
pub fn uri(path: &Path) -> Option<String> {
    let text = path.to_str().filter(|_| path.is_absolute() && path.is_file())?.replace(std::path::MAIN_SEPARATOR, "/");
    Some(format!("file:///{}", utf8_percent_encode(text.trim_start_matches('/'), ESCAPED)))
}

pub struct Lines<'t> {
    text: &'t str,
    starts: Vec<usize>,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        let ends = text.match_indices(['\n', '\r']).map(|(at, _)| at).filter(|&at| !text[at..].starts_with("\r\n"));
        Lines { text, starts: [0].into_iter().chain(ends.map(|at| at + 1)).collect() }
    }

    pub fn number(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset) - 1
    }

    /// Without its end.
    pub fn line(&self, number: usize) -> &'t str {
        self.starts.get(number).and_then(|&start| self.text[start..].split(['\n', '\r']).next()).unwrap_or_default()
    }

    fn position(&self, offset: usize) -> Json {
        let line = self.number(offset);
        json!({ "line": line, "character": self.text[self.starts[line]..offset].encode_utf16().count() })
    }

    pub fn range(&self, span: Span) -> Json {
        json!({ "start": self.position(span.start), "end": self.position(span.end) })
    }

    pub fn offset(&self, position: &Json) -> Option<usize> {
        let (number, column, mut units) =
            (position["line"].as_u64()? as usize, position["character"].as_u64()? as usize, 0);
        let is_past = |(_, next): &(usize, char)| {
            units += next.len_utf16();
            units > column
        };
        let line = self.line(number);
        let within = line.char_indices().find(is_past).map_or(line.len(), |(at, _)| at);
        Some(self.starts.get(number).map_or(self.text.len(), |start| start + within))
    }
}
