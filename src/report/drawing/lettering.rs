//! Breaks text into lines, and measures and draws them without knowing the reader's fonts.

use maud::{Markup, html};
use unicode_width::UnicodeWidthChar;

use super::rounded;

/// The distance between the baselines of two lines.
pub const LINE: f64 = 14.0;
/// The most columns in a line.
pub const MAX_COLUMNS: f64 = 34.0;
/// The most lines into which one text is broken.
const MAX_LINES: usize = 3;
/// An ideograph is a square, and so narrower than the two columns that it has in a terminal.
const WIDE_COLUMNS: f64 = 1.7;
/// The end of Cyrillic. Monospaced fonts lack most later scripts, for which the browser takes some other font.
const LAST_MONOSPACED: char = '\u{52f}';

/// The fonts of `style.css`, all of which are monospaced.
#[derive(Clone, Copy)]
pub enum Font {
    Small,
    Name,
    Heading,
}

impl Font {
    /// Returns the width of one column.
    pub fn advance(self) -> f64 {
        match self {
            Font::Small => 6.7,
            Font::Name => 7.9,
            Font::Heading => 9.1,
        }
    }

    /// Returns the width of the widest of these lines.
    pub fn width(self, lines: &[String]) -> f64 {
        lines.iter().map(|line| columns(line)).fold(0.0, f64::max) * self.advance()
    }

    /// Draws lines under each other, the first on this baseline. A line in a font of unknown width is stretched or
    /// squeezed to the width that was reserved for it.
    pub fn draw(self, lines: &[String], x: f64, baseline: f64) -> Markup {
        let class = match self {
            Font::Small => None,
            Font::Name => Some("name"),
            Font::Heading => Some("heading"),
        };
        html! {
            @for (index, line) in lines.iter().enumerate() {
                @let is_monospaced = line.chars().all(|next| next <= LAST_MONOSPACED);
                @let length = (!is_monospaced).then(|| rounded(columns(line) * self.advance()));
                text class=[class] x=(rounded(x)) y=(rounded(baseline + LINE * index as f64))
                    textLength=[length] lengthAdjust=[length.map(|_| "spacingAndGlyphs")] { (line) }
            }
        }
    }
}

/// Replaces the characters that XML forbids or that a terminal would interpret.
pub fn printable(text: &str) -> String {
    text.replace(|next: char| next.is_control() || matches!(next, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

fn columns_of(character: char) -> f64 {
    match character.width() {
        Some(0) => 0.0,
        Some(2) => WIDE_COLUMNS,
        _ => 1.0,
    }
}

/// Returns the width of a text in columns.
pub fn columns(text: &str) -> f64 {
    text.chars().map(columns_of).sum()
}

/// Returns the offset of the first of these characters that does not fit in `room` columns.
fn first_beyond(mut characters: impl Iterator<Item = (usize, char)>, mut room: f64) -> Option<usize> {
    let overflowing = characters.find(|&(_, next)| {
        room -= columns_of(next);
        room < 0.0
    });
    overflowing.map(|(offset, _)| offset)
}

/// Returns where the first line of a text ends, if not all of it fits: after a space if that leaves the line a third
/// full, or else between the words of an identifier, or else where the line is full.
fn line_end(text: &str) -> Option<usize> {
    let full = first_beyond(text.char_indices(), MAX_COLUMNS)?;
    let last_break = |is_break: fn(char, char) -> bool| {
        let pairs = text[..full].chars().zip(text.char_indices().skip(1));
        let breaks = pairs.filter(|&(before, (offset, after))| offset > full / 3 && is_break(before, after));
        breaks.last().map(|(_, (offset, _))| offset)
    };
    let is_between_words =
        |before: char, after: char| "_-./:".contains(before) || (before.is_lowercase() && after.is_uppercase());
    Some(last_break(|before, _| before == ' ').or_else(|| last_break(is_between_words)).unwrap_or(full))
}

/// Makes a text printable, and breaks it into lines. One that is too long loses its middle, since long names tend to
/// differ in their ends.
pub fn wrapped(text: &str) -> Vec<String> {
    let text = printable(text);
    let mut rest = text.as_str();
    let mut lines = Vec::new();
    while let Some(end) = line_end(rest) {
        if lines.len() + 1 == MAX_LINES {
            let last_lost = first_beyond(rest.char_indices().rev(), MAX_COLUMNS - 1.0).unwrap_or(0);
            lines.push(['…'].into_iter().chain(rest[last_lost..].chars().skip(1)).collect());
            return lines;
        }
        lines.push(rest[..end].trim_end().to_owned());
        rest = &rest[end..];
    }
    lines.push(rest.to_owned());
    lines
}
