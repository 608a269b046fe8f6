//! Prepares tokens for the formatter: attaches comments to them, matches brackets, and decides the spaces between them.

use std::cell::Cell;

use crate::language::syntax::lexer::{Kind, Token, ends_line};
use crate::language::syntax::tokens::{Mark, Marks};

/// A token with what the formatter needs to know about it.
#[derive(Default)]
pub struct Word<'t> {
    pub text: &'t str,
    pub marks: Marks,
    /// Whether it is a name or a keyword.
    pub is_name: bool,
    pub role: Role,
    pub starts_item: bool,
    /// The number of spaces before it, if it does not start a line.
    pub gap: usize,
    /// The number of brackets around it.
    pub depth: usize,
    /// For an opening bracket, the distance in words to the closing one. Otherwise it is 0.
    pub extent: usize,
    /// For the `{` of a block, the distance in words to its `}`. Otherwise it is 0.
    pub block: usize,
    /// Whether the previous word closes a block.
    pub follows_block: bool,
    /// The comments on lines of their own before it, each with whether it follows a blank line.
    pub comments_above: Vec<(&'t str, bool)>,
    pub is_after_blank: bool,
    /// The comment that follows it on the same line.
    pub trailing_comment: Option<&'t str>,
}

/// What a colon or a comma inside brackets does, as far as that bears on a line break after it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Other,
    /// It ends the filter of a binder, as in `all(p in Pod where up[p]: …)`.
    EndsFilter,
    /// It is the colon between a parameter and its domain.
    GivesDomain,
}

/// A bracket that is not closed yet.
struct OpenBracket {
    index: usize,
    /// Whether `in` has come directly inside it.
    has_binder: bool,
    /// Whether the filter of a binder has started directly inside it, and not ended.
    is_in_filter: bool,
}

impl OpenBracket {
    /// Takes the next word that is directly inside the bracket, and returns its role.
    fn role_of(&mut self, word: &str) -> Role {
        match word {
            "in" => self.has_binder = true,
            "where" => self.is_in_filter = self.has_binder,
            ":" | "," if std::mem::take(&mut self.is_in_filter) => return Role::EndsFilter,
            ":" if !self.has_binder => return Role::GivesDomain,
            _ => {}
        }
        Role::Other
    }
}

impl Word<'_> {
    /// Returns the width in characters, not in bytes.
    pub fn width(&self) -> usize {
        self.text.chars().count()
    }

    /// Returns whether a blank line separates this word from the previous one.
    pub fn is_set_apart(&self) -> bool {
        self.is_after_blank || self.comments_above.iter().any(|&(_, is_after_blank)| is_after_blank)
    }
}

/// Builds a word for each token. The last stands for the end of the file, and holds the final comments.
pub fn of<'t>(text: &'t str, tokens: &[Token], marks: &[Cell<Marks>]) -> Vec<Word<'t>> {
    let mut words: Vec<Word> = Vec::new();
    let mut open_brackets: Vec<OpenBracket> = Vec::new();
    let mut end = 0;
    let mut has_closed_block = false;
    for (index, (token, marks)) in tokens.iter().zip(marks).enumerate() {
        let marks = marks.get();
        let range = if token.kind == Kind::End { text.len()..text.len() } else { token.span.range() };
        let mut word =
            Word { text: &text[range.clone()], marks, starts_item: marks.has(Mark::Item), ..Word::default() };
        word.is_name = matches!(token.kind, Kind::Word | Kind::Quoted);
        comments(&text[std::mem::replace(&mut end, range.end)..range.start], words.last_mut(), &mut word);
        let is_padded = |brace: &Word| brace.marks.has(Mark::Block) || brace.marks.has(Mark::Values);
        let opener = matches!(word.text, ")" | "]" | "}").then(|| open_brackets.pop()).flatten().map(|open| open.index);
        word.gap = match (words.last(), opener) {
            (_, Some(opener)) => usize::from(is_padded(&words[opener]) && opener + 1 < index),
            (Some(before), _) if before.text == "{" => usize::from(is_padded(before)),
            _ if word.starts_item => 2,
            _ if marks.has(Mark::Tight) || matches!(word.text, "," | ":" | "." | "..") => 0,
            (Some(Word { text: "(" | "[" | "." | "..", .. }), _) => 0,
            _ => 1,
        };
        let block = opener.filter(|&opener| words[opener].marks.has(Mark::Block));
        block.into_iter().for_each(|opener| words[opener].block = index - opener);
        opener.into_iter().for_each(|opener| words[opener].extent = index - opener);
        word.depth = open_brackets.len();
        word.follows_block = std::mem::replace(&mut has_closed_block, block.is_some());
        if let Some(open) = open_brackets.last_mut().filter(|open| !words[open.index].marks.has(Mark::Block)) {
            word.role = open.role_of(word.text);
        }
        if matches!(word.text, "(" | "[" | "{") {
            open_brackets.push(OpenBracket { index, has_binder: false, is_in_filter: false });
        }
        words.push(word);
    }
    words
}

/// Distributes the comments between two tokens: one on the first line trails `before`, and the rest go above `word`.
fn comments<'t>(between: &'t str, before: Option<&mut Word<'t>>, word: &mut Word<'t>) {
    let mut lines = between.split("\r\n").flat_map(|part| part.split(ends_line)).map(str::trim).peekable();
    if let Some(before) = before {
        before.trailing_comment = lines.next().filter(|line| !line.is_empty());
    }
    while let Some(line) = lines.next() {
        match line {
            "" => word.is_after_blank |= lines.peek().is_some(),
            comment => word.comments_above.push((comment, std::mem::take(&mut word.is_after_blank))),
        }
    }
}

/// Joins the words on one line, or returns `None` if that exceeds `width` or a comment is in the way.
pub fn flat(words: &[Word], width: usize) -> Option<String> {
    let mut text = words[0].text.to_owned();
    let mut used = words[0].width();
    for pair in words.windows(2) {
        used += pair[1].gap + pair[1].width();
        if used > width || pair[0].trailing_comment.is_some() || !pair[1].comments_above.is_empty() {
            return None;
        }
        text.extend([&"  "[..pair[1].gap], pair[1].text]);
    }
    Some(text)
}

/// Returns the penalty for a line break between two words. It grows with how tightly they bind.
pub fn break_penalty(before: &Word, word: &Word) -> u8 {
    match (before.text, word.text) {
        (":", _) if before.role == Role::EndsFilter => 0,
        (",", _) if before.role == Role::EndsFilter => 1,
        (_, "when" | "despite" | "where" | "minimizing" | "needs" | "offers" | "keeps" | "query" | "label") => 2,
        (_, "then" | "else") => 3,
        (_, "<->" | "->" | "U" | "until") => 4,
        (_, "or") => 5,
        (_, "and") => 6,
        ("=" | ":=" | ":", _) if before.role != Role::GivesDomain => 7,
        (",", _) => 8,
        ("not", "in") => 12,
        (_, "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "is") => 9,
        (_, "+" | "-") => 10,
        (_, "*" | "/" | "%") => 11,
        _ => 12,
    }
}
