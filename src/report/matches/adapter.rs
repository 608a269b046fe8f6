//! Describes an adapter in words, and says how far the search for a static one went.

use super::{Sides, aligned, counted, listed, under};
use crate::budget::Stop;
use crate::matching::{Adapter, Cutoff, Mapping, SEARCH_CLAUSES, Searched};
use crate::protocol::MatchKind;

/// The most rows of a state-dependent adapter that are listed in text.
const ROWS_LISTED: usize = 40;

/// Renders an adapter, followed by its notes. Only a flexible match needs the mapping spelled out.
pub(super) fn lines(sides: Sides, kind: MatchKind, adapter: &Result<Adapter, Stop>) -> Vec<String> {
    let mut lines = match adapter {
        Ok(_) if kind != MatchKind::Flexible => vec!["each operation is answered by its namesake".into()],
        Ok(adapter) => mapping_lines(sides, adapter),
        Err(_) => Vec::new(),
    };
    lines.extend(notes(sides, adapter));
    lines
}

/// Lists the word that answers each wanted operation: once for a static adapter, and otherwise for each pair of states.
fn mapping_lines(sides: Sides, adapter: &Adapter) -> Vec<String> {
    let operations = &sides.want.operations;
    match &adapter.mapping {
        Mapping::Static(words) if words.is_empty() => vec![format!("{} has no operations to answer", sides.want.name)],
        Mapping::Static(words) => {
            let rows = operations.iter().zip(words).enumerate().map(|(operation, (name, word))| {
                let remark = if adapter.unused.binary_search(&operation).is_ok() { "  (never runs)" } else { "" };
                (name.clone(), sides.word_text(word) + remark)
            });
            under("static adapter:".into(), aligned(rows.collect(), " -> "))
        }
        Mapping::Table(rows) => {
            let shown = rows.iter().take(ROWS_LISTED).map(|row| {
                let answer = format!("{} -> {}", operations[row.operation], sides.word_text(&row.word));
                (sides.pair_text(row.want, row.have) + ":", answer)
            });
            let mut lines = aligned(shown.collect(), " ");
            if rows.len() > ROWS_LISTED {
                lines.push(format!("and {}, listed in the JSON output", counted(rows.len() - ROWS_LISTED, "more row")));
            }
            under(format!("adapter by state ({} / {}):", sides.want.name, sides.have.name), lines)
        }
    }
}

/// Returns the caveats on an adapter: that a limit kept it from being built, that it answers some operations with the
/// empty word, or that the search for a static adapter was bounded.
pub(super) fn notes(sides: Sides, adapter: &Result<Adapter, Stop>) -> Vec<String> {
    let adapter = match adapter {
        Ok(adapter) => adapter,
        Err(reason) => return vec![format!("the adapter is left out: {reason}")],
    };
    let is_static = matches!(adapter.mapping, Mapping::Static(_));
    let mut notes = Vec::new();
    if !adapter.skipped.is_empty() {
        let operations = listed(sides.wanted_operations(&adapter.skipped), "and");
        let when = if is_static { "" } else { " in at least one state" };
        notes.push(format!("{} does nothing for {operations}{when} (the empty word)", sides.have.name));
    }
    if let Searched::UpTo { word_length, cutoff } = &adapter.searched {
        let words = format!("words of up to {}", counted(*word_length, "operation"));
        if *word_length > 0 {
            let better = if is_static { "better " } else { "" };
            notes.push(format!("there is no {better}static adapter with {words}"));
        }
        if let Some(cutoff) = cutoff {
            let sought = if is_static { "a better one" } else { "one" };
            notes.push(format!(
                "the search for a static adapter was cut short, so {sought} may exist: {}",
                cutoff_text(cutoff)
            ));
        }
    }
    notes
}

/// Says which limit stopped the SAT search for a static adapter.
pub(super) fn cutoff_text(cutoff: &Cutoff) -> String {
    match cutoff {
        Cutoff::Size => format!("its formula would have over {SEARCH_CLAUSES} clauses"),
        Cutoff::Effort => "the solver reached its limit of conflicts".into(),
        Cutoff::Stopped(stop) => stop.to_string(),
    }
}
