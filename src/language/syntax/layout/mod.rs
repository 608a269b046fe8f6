//! The formatter, which has one fixed style. Its output depends only on tokens, comments and blank lines, so it is
//! idempotent.

mod lines;
mod words;

use self::lines::Lines;
use self::words::Word;
use super::tokens::{Mark, ParserState, Tokens};
use super::{items, lexer};
use crate::source::{Diagnostic, FileId, Span};

const WIDTH: usize = 120;
const INDENT: usize = 2;
/// A transition with a longer name does not push its neighbours to the right.
const MAX_ALIGNED: usize = 40;

/// Formats the text of a file, or returns its syntax errors if it does not parse.
pub fn format(file: FileId, text: &str) -> Result<String, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let tokens = lexer::lex(file, text, &mut errors);
    let shared = ParserState::new(text, &tokens);
    // The tree is not needed. Parsing finds the errors, and marks the tokens with their roles.
    items::file(Tokens::new(&shared));
    errors.extend(shared.finish().0);
    if let Some(start) = text.find(char::REPLACEMENT_CHARACTER).filter(|_| errors.is_empty()) {
        let span = Span { file, start, end: start + char::REPLACEMENT_CHARACTER.len_utf8() };
        errors.push(Diagnostic::not_text(span));
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let words = words::of(text, &tokens, &shared.marks);
    let mut lines = Lines::default();
    run(&words, 0, &mut lines);
    let ending = if text.split('\n').next().is_some_and(|line| line.ends_with('\r')) && text.contains('\n') {
        "\r\n"
    } else {
        "\n"
    };
    Ok(lines.finish(ending))
}

/// Splits the words of a block into its items. The last word, a `}` or the end of the file, belongs to none.
fn items_of<'w, 't>(words: &'w [Word<'t>]) -> Vec<&'w [Word<'t>]> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut index = 0;
    while index + 1 < words.len() {
        index += words[index].block + 1;
        if index + 1 == words.len() || words[index].starts_item {
            items.push(&words[std::mem::replace(&mut start, index)..index]);
        }
    }
    items
}

/// If the item is a transition that can be aligned, returns the index of its first source state and the width of the
/// text before that.
fn aligned(item: &[Word]) -> Option<(usize, usize)> {
    let index = item.iter().take_while(|word| word.block == 0).position(|word| word.marks.has(Mark::Aligned))?;
    Some((index, words::flat(&item[..index], MAX_ALIGNED)?.chars().count()))
        .filter(|_| item[index].comments_above.is_empty() && item[index - 1].trailing_comment.is_none())
}

/// Writes the items of a block. Consecutive transitions have their source states in one column.
fn run(words: &[Word], indent: usize, lines: &mut Lines) {
    let items = items_of(words);
    for group in items.chunk_by(|a, b| aligned(a).is_some() && aligned(b).is_some() && !b[0].is_set_apart()) {
        let column = group.iter().filter_map(|item| aligned(item)).map(|(_, width)| width).max().unwrap_or(0);
        for words in group {
            lines.comments(&words[0], indent);
            lines.start(indent, words[0].is_after_blank);
            let mut head = 0;
            if let Some((index, width)) = aligned(words) {
                lines.push(&words::flat(&words[..index], WIDTH).unwrap_or_default());
                lines.push(&" ".repeat(column - width + 1));
                head = index;
            }
            crate::stack::grow(|| item(&words[head..], indent, lines));
        }
    }
    words.last().into_iter().for_each(|end| lines.comments(end, indent));
}

/// Returns whether the item's blocks may stay on one line. A block may if it has at most one statement and no nested
/// block. A branch of a plan may have several statements.
fn may_be_flat(item: &[Word]) -> bool {
    let blocks = item.iter().enumerate().filter(|(_, word)| word.block > 0);
    blocks.into_iter().all(|(index, open)| {
        let inside = &item[index + 1..index + open.block];
        let is_short = index == 0 || inside.iter().filter(|word| word.starts_item).count() <= 1;
        inside.is_empty()
            || (is_short && !open.marks.has(Mark::Declarations) && inside.iter().all(|word| word.block == 0))
    })
}

/// Finds the bracket that opens the item's entries: the values of an enum, the fields of a record, the parameters of a
/// module or the arguments of a `use`.
fn entries_of(item: &[Word]) -> Option<usize> {
    // A transition or a variable may be called `use` too, but no name follows that.
    let [keyword, Word { is_name: true, .. }, ..] = item else { return None };
    let is_opener = |word: &Word| match keyword.text {
        "module" | "use" => word.text == "(" && word.depth == keyword.depth,
        _ => word.marks.has(Mark::Values),
    };
    let opener = item.iter().take_while(|word| word.block == 0).position(is_opener)?;
    (item[opener].extent > 1).then_some(opener)
}

/// Writes the start of an item with each of its entries on a line of its own, unless they all fit on the current line.
/// Returns the words that are left to write.
fn open_entries<'w, 't>(words: &'w [Word<'t>], indent: usize, lines: &mut Lines) -> &'w [Word<'t>] {
    let Some(opener) = entries_of(words) else { return words };
    let closer = opener + words[opener].extent;
    // The line of a module also has the brace that opens its body, or both braces if that is empty.
    let braces = words.get(closer + 1).map_or(0, |brace| if brace.block == 1 { 2 } else { 1 });
    if words::flat(&words[..=closer + braces], WIDTH.saturating_sub(lines.column())).is_some() {
        return words;
    }
    fill(&words[..=opener], indent, lines);
    lines.open_block();
    let ends_entry = |word: &Word| word.text == "," && word.depth == words[opener].depth + 1;
    for entry in words[opener + 1..closer].split_inclusive(ends_entry) {
        lines.comments(&entry[0], indent + INDENT);
        lines.start(indent + INDENT, entry[0].is_after_blank);
        fill(entry, indent + INDENT, lines);
    }
    lines.comments(&words[closer], indent + INDENT);
    lines.start(indent, false);
    &words[closer..]
}

/// Writes one item: on one line if it may be and fits, and otherwise with each block opened up.
fn item(words: &[Word], indent: usize, lines: &mut Lines) {
    if let Some(text) = words::flat(words, WIDTH.saturating_sub(lines.column())).filter(|_| may_be_flat(words)) {
        return lines.push_ending(&text, &words[words.len() - 1]);
    }
    let words = open_entries(words, indent, lines);
    let mut start = 0;
    let mut index = 0;
    while index < words.len() {
        let Word { block, .. } = words[index];
        if block > 1
            || (block == 1 && !words[index + 1].comments_above.is_empty())
            || (block == 1 && words[index].trailing_comment.is_some())
        {
            fill(&words[start..=index], indent, lines);
            lines.open_block();
            run(&words[index + 1..=index + block], indent + INDENT, lines);
            lines.start(indent, false);
            start = index + block;
        }
        index += block.max(1);
    }
    fill(&words[start..], indent, lines);
}

/// Writes words with greedy line filling. The comments above the first word have been written already.
fn fill(mut words: &[Word], indent: usize, lines: &mut Lines) {
    let outermost = words[0].depth;
    loop {
        let mut column = lines.column() + words[0].width();
        let mut end = 1;
        while end < words.len() && words[end - 1].trailing_comment.is_none() && words[end].comments_above.is_empty() {
            column += words[end].gap + words[end].width();
            if column > WIDTH {
                // Prefer a break that is not in the first quarter of the line, then one in the fewest brackets, then
                // one at the loosest operator, and then the latest.
                let breaks = (1..=end).rev().filter(|&index| words[index].gap > 0 && words[index].block == 0);
                let cost = |index: usize| {
                    (index * 4 < end, words[index].depth, words::break_penalty(&words[index - 1], &words[index]))
                };
                if let Some(index) = breaks.min_by_key(|&index| cost(index)) {
                    end = index;
                    break;
                }
            }
            end += 1;
        }
        lines.push_ending(&words::flat(&words[..end], usize::MAX).unwrap_or_default(), &words[end - 1]);
        words = &words[end..];
        let Some(next) = words.first() else { return };
        let hanging = indent + INDENT * (2 + next.depth.saturating_sub(outermost).min(8));
        lines.comments(next, hanging);
        lines.start(if next.text == "else" && next.follows_block { indent } else { hanging }, false);
    }
}
