//! Tokens with the comments that go with them, and the spaces between them.

use std::cell::Cell;

use crate::formats::orch::syntax::lexer::{Kind, Token, ends_line};
use crate::formats::orch::syntax::tokens::{Mark, Marks};

#[derive(Default)]
pub struct Word<'t> {
    pub text: &'t str,
    pub marks: Marks,
    pub starts_item: bool,
    /// Spaces before it, on one line.
    pub gap: usize,
    /// How many brackets it is in.
    pub depth: usize,
    /// For the `{` of a block, the distance to its `}`.
    pub block: usize,
    pub follows_block: bool,
    /// Comments on lines of their own, each with whether a blank line comes before it.
    pub above: Vec<(&'t str, bool)>,
    pub is_after_blank: bool,
    pub beside: Option<&'t str>,
}

impl Word<'_> {
    pub fn width(&self) -> usize {
        self.text.chars().count()
    }

    pub fn is_set_apart(&self) -> bool {
        self.is_after_blank || self.above.iter().any(|&(_, is_after_blank)| is_after_blank)
    }
}

/// The last is the end of the file.
pub fn of<'t>(text: &'t str, tokens: &[Token], marks: &[Cell<Marks>]) -> Vec<Word<'t>> {
    let (mut words, mut open, mut end): (Vec<Word>, Vec<usize>, _) = (Vec::new(), Vec::new(), 0);
    let mut has_closed_block = false;
    for (at, (token, marks)) in tokens.iter().zip(marks).enumerate() {
        let (marks, range) =
            (marks.get(), if token.kind == Kind::End { text.len()..text.len() } else { token.span.range() });
        let mut word =
            Word { text: &text[range.clone()], marks, starts_item: marks.has(Mark::Item), ..Word::default() };
        comments(&text[std::mem::replace(&mut end, range.end)..range.start], words.last_mut(), &mut word);
        let is_roomy = |open: &Word| open.marks.has(Mark::Block) || open.marks.has(Mark::Values);
        let opener = matches!(word.text, ")" | "]" | "}").then(|| open.pop()).flatten();
        word.gap = match (words.last(), opener) {
            (_, Some(opener)) => usize::from(is_roomy(&words[opener]) && opener + 1 < at),
            (Some(before), _) if before.text == "{" => usize::from(is_roomy(before)),
            _ if word.starts_item => 2,
            _ if marks.has(Mark::Tight) || matches!(word.text, "," | ":" | "." | "..") => 0,
            (Some(Word { text: "(" | "[" | "." | "..", .. }), _) => 0,
            _ => 1,
        };
        let block = opener.filter(|&opener| words[opener].marks.has(Mark::Block));
        block.into_iter().for_each(|opener| words[opener].block = at - opener);
        (word.depth, word.follows_block) = (open.len(), std::mem::replace(&mut has_closed_block, block.is_some()));
        open.extend(matches!(word.text, "(" | "[" | "{").then_some(at));
        words.push(word);
    }
    words
}

fn comments<'t>(between: &'t str, before: Option<&mut Word<'t>>, word: &mut Word<'t>) {
    let mut lines = between.split("\r\n").flat_map(|part| part.split(ends_line)).map(str::trim).peekable();
    if let Some(before) = before {
        before.beside = lines.next().filter(|line| !line.is_empty());
    }
    while let Some(line) = lines.next() {
        match line {
            "" => word.is_after_blank |= lines.peek().is_some(),
            comment => word.above.push((comment, std::mem::take(&mut word.is_after_blank))),
        }
    }
}

/// On one line, unless that is wider or a comment is in the way.
pub fn flat(words: &[Word], width: usize) -> Option<String> {
    let (mut text, mut used) = (words[0].text.to_owned(), words[0].width());
    for pair in words.windows(2) {
        used += pair[1].gap + pair[1].width();
        if used > width || pair[0].beside.is_some() || !pair[1].above.is_empty() {
            return None;
        }
        text.extend([&"  "[..pair[1].gap], pair[1].text]);
    }
    Some(text)
}

/// How much a line break between these two takes apart.
pub fn reluctance(before: &Word, word: &Word) -> u8 {
    match (before.text, word.text) {
        (_, "when" | "despite" | "where" | "minimizing" | "needs" | "offers" | "keeps" | "query" | "label") => 0,
        (_, "then" | "else") => 1,
        (_, "<->" | "->" | "U" | "until") => 2,
        (_, "or") => 3,
        (_, "and") => 4,
        ("=" | ":=" | ":", _) => 5,
        (",", _) => 6,
        (_, "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "is") => 7,
        (_, "+" | "-") => 8,
        (_, "*" | "/" | "%") => 9,
        _ => 10,
    }
}
