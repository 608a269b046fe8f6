//! Streams samples from a CSV file into a [`Recorder`], and tolerates the dialects that spreadsheets write.

use std::io::{self, BufRead, BufReader, Read};

use csv::ByteRecord;

use super::scores::Scores;
use super::series::{Recorder, Sample};
use super::time::{self, Micros};

const COLUMNS: [&str; 6] = ["time", "cluster", "node", "task", "metric", "value"];
/// The optional column that tells the replicas on one node apart.
const REPLICA: &str = "replica";
const MAX_LINES_ABOVE_HEADER: u64 = 50;
const MAX_HEADER_BYTES: u64 = 1 << 16;
/// A row that is more than this many windows ahead is held until the next row confirms its time. Otherwise one wrong
/// time would make all later rows late.
const MAX_JUMP: Micros = 2;
/// The last row has no row to confirm it, and is rejected only if it is more than this many windows ahead.
const MAX_FINAL_JUMP: Micros = 10_000;

/// What reading a file reports as it goes.
#[expect(clippy::large_enum_variant, reason = "each is handed over at once, and none is stored")]
pub enum Event {
    /// A window has been closed, with these scores.
    Window(Scores),
    /// The row on this line cannot be used, for this reason.
    Unusable(u64, String),
}

struct Header {
    line: u64,
    delimiter: u8,
    /// The position of each of [`COLUMNS`] in a row.
    positions: [usize; 6],
    replica: Option<usize>,
    width: usize,
}

/// Finds the header among the first lines, and detects the delimiter by which one yields all the columns.
fn header(input: &mut impl BufRead) -> io::Result<Header> {
    let mut missing = COLUMNS.to_vec();
    for line in 1..=MAX_LINES_ABOVE_HEADER {
        let mut bytes = Vec::new();
        input.take(MAX_HEADER_BYTES).read_until(b'\n', &mut bytes)?;
        let text = String::from_utf8_lossy(&bytes).to_lowercase();
        if text.trim().contains('\r') {
            return Err(io::Error::other("its lines end in a carriage return alone; save it with LF or CRLF"));
        }
        if text.contains('\0') {
            return Err(io::Error::other("it has NUL bytes, as UTF-16 does; save the file as UTF-8"));
        }
        for delimiter in [b',', b';', b'\t'] {
            let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(text.as_bytes());
            let names: Vec<&str> = reader.headers()?.iter().map(|name| name.trim().trim_matches('"').trim()).collect();
            let lacking: Vec<&str> = COLUMNS.into_iter().filter(|column| !names.contains(column)).collect();
            if let Some(twice) = COLUMNS
                .iter()
                .chain([&REPLICA])
                .find(|&column| lacking.is_empty() && names.iter().filter(|&name| name == column).count() > 1)
            {
                return Err(io::Error::other(format!("line {line} has the column `{twice}` twice")));
            }
            if lacking.is_empty() {
                let positions = COLUMNS.map(|column| names.iter().position(|&name| name == column).unwrap_or(0));
                let replica = names.iter().position(|&name| name == REPLICA);
                return Ok(Header { line, delimiter, positions, replica, width: names.len() });
            }
            missing = std::cmp::min_by_key(missing, lacking, Vec::len);
        }
    }
    Err(io::Error::other(format!(
        "it has no header with the columns `{}`; `{}` is missing",
        COLUMNS.join(","),
        missing[0]
    )))
}

/// A sample, and the name of its replica, which may be empty.
type Row<'r> = (Sample<'r>, &'r [u8]);

/// Parses the rows below a header.
struct RowParser {
    header: Header,
    /// The last time as it was written and as it was parsed, which is cached since most rows repeat it.
    time: (Vec<u8>, Micros),
    /// Whether some value has shown that the file uses a point as its decimal sign.
    has_decimal_point: bool,
}

impl RowParser {
    /// Decodes a numeric cell. Where the delimiter is a semicolon, a comma is the decimal sign.
    fn text<'c>(&self, cell: &'c [u8]) -> std::borrow::Cow<'c, str> {
        let text = std::str::from_utf8(cell).map_or_else(|_| String::from_utf8_lossy(cell), Into::into);
        if self.header.delimiter == b';' && cell.contains(&b',') { text.replace(',', ".").into() } else { text }
    }

    /// Parses a row, or says why it cannot be used.
    fn sample<'r>(&mut self, row: &'r ByteRecord) -> Result<Row<'r>, String> {
        let is_beyond = row.iter().skip(self.header.width).any(|cell| !cell.trim_ascii().is_empty());
        if is_beyond || self.header.positions.iter().any(|&position| position >= row.len()) {
            return Err(match row.as_slice().contains(&b'\n') {
                true => "a quote in it is not closed on its line, and takes in the lines after it".into(),
                false => format!("it has {} cells, and the header {}", row.len(), self.header.width),
            });
        }
        let [time, cluster, node, task, metric, value] =
            self.header.positions.map(|position| row[position].trim_ascii());
        let shown = |cell: &[u8]| String::from_utf8_lossy(&cell[..cell.len().min(60)]).escape_debug().to_string();
        if time != self.time.0 || time.is_empty() {
            let parsed = time::parse(&self.text(time)).map_err(|why| format!("the time `{}` {why}", shown(time)))?;
            self.time = (time.to_vec(), parsed);
        }
        // Among semicolons, `1.234` is ambiguous until another value shows what a point means.
        if self.header.delimiter == b';' && !self.has_decimal_point && value.contains(&b'.') {
            if matches!(value.strip_prefix(b"-").unwrap_or(value), [b'1'..=b'9', more @ .., b'.', _, _, _] if more.len() < 3)
            {
                return Err(format!("the point in `{}` may be a decimal sign or set off thousands", shown(value)));
            }
            self.has_decimal_point = !value.contains(&b',');
        }
        let number = self.text(value).parse::<f64>().ok().filter(|number| number.is_finite());
        let value = number.ok_or_else(|| {
            let needs_semicolons = value.contains(&b',') && self.header.delimiter != b';';
            let advice = if needs_semicolons { "; a decimal comma needs semicolons between the cells" } else { "" };
            format!("the value `{}` is not a number{advice}", shown(value))
        })?;
        let replica = self.header.replica.and_then(|position| row.get(position)).unwrap_or_default().trim_ascii();
        Ok((Sample { time: self.time.1, names: [cluster, node, task, metric], value }, replica))
    }
}

/// Records every row, and calls `emit` for each closed window and each unusable row. Rows may come up to one window
/// late. An error from `emit` ends the reading, as one from the file does.
pub fn read(
    input: impl Read,
    recorder: &mut Recorder,
    emit: &mut dyn FnMut(Event) -> io::Result<()>,
) -> io::Result<()> {
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut input = BufReader::with_capacity(1 << 16, decoded);
    let mut rows = RowParser { header: header(&mut input)?, time: (Vec::new(), 0), has_decimal_point: false };
    // With every line ended by `\n`, the reader's count of lines tells where a row ends.
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(rows.header.delimiter).terminator(csv::Terminator::Any(b'\n')).has_headers(false).flexible(true);
    let mut reader = builder.from_reader(input.chain(&b"\n"[..]));
    let mut row = ByteRecord::new();
    let mut held_row = None::<(ByteRecord, u64)>;
    let mut last = None::<Micros>;
    let window = recorder.window();
    let mut add = |sample: Result<Row, String>, line: u64| {
        let time = match sample.and_then(|(sample, replica)| recorder.add_from(replica, sample).map(|()| sample.time)) {
            Ok(time) => time,
            Err(why) => return emit(Event::Unusable(line, why)).map(|()| None),
        };
        std::iter::from_fn(|| recorder.close_by(time - window))
            .try_for_each(|scores| emit(Event::Window(scores)))
            .map(|()| Some(time))
    };
    let is_ahead = |time: Micros, last: Option<Micros>, windows: Micros| {
        last.is_some_and(|last| time - last > windows.saturating_mul(window))
    };
    let stray = || "its time is far ahead of the rows around it".to_owned();
    while reader.read_byte_record(&mut row)? {
        if row.iter().all(|cell| cell.trim_ascii().is_empty()) {
            continue;
        }
        let first = row.position().map_or(0, csv::Position::line);
        let last_line = reader.position().line() - 1;
        let line =
            rows.header.line + if last_line > first && row.as_slice().contains(&b'\n') { first } else { last_line };
        let sample = rows.sample(&row);
        // A held row is accepted unless it would make this row late.
        if let Ok((next, _)) = &sample
            && let Some((held, line)) = held_row.take()
        {
            let checked = rows
                .sample(&held)
                .and_then(|ahead| (next.time >= ahead.0.time - window).then_some(ahead).ok_or_else(stray));
            last = add(checked, line)?.or(last);
        }
        match sample {
            Ok((sample, _)) if last.is_none() || is_ahead(sample.time, last, MAX_JUMP) => {
                held_row = Some((row.clone(), line))
            }
            sample => last = add(sample, line)?.or(last),
        }
    }
    if let Some((held, line)) = held_row {
        add(
            rows.sample(&held)
                .and_then(|row| if is_ahead(row.0.time, last, MAX_FINAL_JUMP) { Err(stray()) } else { Ok(row) }),
            line,
        )?;
    }
    std::iter::from_fn(|| recorder.close_rest()).try_for_each(|scores| emit(Event::Window(scores)))
}
