//! Reads a log of a real system, which has one JSON object on each line (JSON Lines), a line at a time.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use indexmap::IndexSet;
use serde_json::{Map, Value as Json};

use super::files::MAX_FILE_BYTES;
use crate::source::{Code, Diagnostic};

/// The most names of other fields that are remembered.
const MAX_OTHER_FIELDS: usize = 12;
const SHAPE: &str = r#"each line is one JSON object, such as {"step": "start(0)", "state": {"pod[0]": "Ready"}}"#;

/// One line of a log. It names a step or a variable, and has not been held against any model.
pub struct Entry {
    /// The name of the step, if the line has one.
    pub step: Option<String>,
    /// The values of some variables after the step.
    pub state: Map<String, Json>,
}

/// A log that is being read.
pub struct Log<'p, R> {
    path: &'p Path,
    input: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    /// The number of the last line that was read, counting from 1.
    pub line: usize,
    /// The first few fields that are neither `step` nor `state`, such as time stamps.
    pub other_fields: IndexSet<String>,
}

impl<'p, R: Read> Log<'p, R> {
    /// Starts to read `input`, which errors call `path`.
    pub fn new(path: &'p Path, input: R) -> Self {
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        Log { path, input: BufReader::with_capacity(1 << 16, decoded), line: 0, other_fields: IndexSet::new() }
    }

    /// Puts the place of the last line in front of an error. A span cannot point there, since no line is kept.
    pub fn locate(&self, error: Diagnostic) -> Diagnostic {
        Diagnostic { message: format!("{}:{}: {}", self.path.display(), self.line, error.message), ..error }
    }

    /// Reads the next line that is not blank, if there is one.
    pub fn next_entry(&mut self) -> Result<Option<Entry>, Diagnostic> {
        let mut bytes = Vec::new();
        while bytes.trim_ascii().is_empty() {
            bytes.clear();
            let read = self.input.by_ref().take(MAX_FILE_BYTES + 1).read_until(b'\n', &mut bytes);
            if read.map_err(|cause| Diagnostic::unreadable(self.path, cause))? == 0 {
                return Ok(None);
            }
            self.line += 1;
            if bytes.len() as u64 > MAX_FILE_BYTES {
                let message = format!("a line has at most {} MB", MAX_FILE_BYTES >> 20);
                return Err(self.locate(Diagnostic::new(Code::Limit, message)));
            }
        }
        let entry = self.entry(String::from_utf8_lossy(&bytes).trim_end());
        entry.map(Some).map_err(|why| self.locate(Diagnostic::new(Code::Malformed, why).help(SHAPE)))
    }

    fn entry(&mut self, text: &str) -> Result<Entry, String> {
        let json = serde_json::from_str(text)
            .map_err(|error| format!("this is not JSON: {}", error.to_string().replace(" at line 1 ", " at ")))?;
        // The parser keeps the last value of a repeated key, and a value that is dropped would go unchecked.
        if keys_written(text) != keys_kept(&json) {
            return Err("an object has the same key twice".into());
        }
        let Json::Object(fields) = json else { return Err("this is not a JSON object".into()) };
        let mut entry = Entry { step: None, state: Map::new() };
        for (name, value) in fields {
            match (name.as_str(), value) {
                ("step" | "state", Json::Null) => {}
                ("step", Json::String(step)) => entry.step = Some(step),
                ("step", _) => return Err("`step` is not a string".into()),
                ("state", Json::Object(state)) => entry.state = state,
                ("state", _) => return Err("`state` is not an object".into()),
                _ if self.other_fields.len() < MAX_OTHER_FIELDS => _ = self.other_fields.insert(name),
                _ => {}
            }
        }
        if entry.step.is_none() && entry.state.is_empty() {
            return Err("this line has no `step`, and no variable in `state`".into());
        }
        Ok(entry)
    }
}

/// Counts the keys in valid JSON, each of which has one colon outside any string.
fn keys_written(text: &str) -> usize {
    let mut is_in_string = false;
    let mut is_escaped = false;
    let is_separator = |&byte: &u8| {
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        byte == b':' && !is_in_string
    };
    text.bytes().filter(is_separator).count()
}

fn keys_kept(json: &Json) -> usize {
    match json {
        Json::Object(fields) => fields.len() + fields.values().map(keys_kept).sum::<usize>(),
        Json::Array(items) => items.iter().map(keys_kept).sum(),
        _ => 0,
    }
}
