//! Folds the like cells of a large array into one entry, such as `pod[0..199]` or `link[0..3, 0..3].up`.
//!
//! This is run-length encoding, one dimension at a time from the last: neighbouring rows are merged if they fold to the
//! same entries. Traces know cells only by name, so an array is the set of names that differ only in their indices.

use indexmap::IndexMap;

/// An array with fewer cells than this is easier to read in full.
const MIN_CELLS: usize = 8;

/// How much of each array is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Every cell is given, so indices that follow each other in the list are neighbours.
    Whole,
    /// Cells may be missing, so only consecutive numbers are known to be neighbours.
    Partial,
}

/// Cells that are shown as one entry.
pub struct Run {
    /// Their name, with a range for each index in which they differ.
    pub name: String,
    /// The position of the first of them in the list that was folded.
    pub first: usize,
    /// How many they are.
    pub cells: usize,
}

struct Cell<'a, V> {
    indices: Vec<&'a str>,
    position: usize,
    value: V,
}

/// A box of cells with one value, in the last dimensions of an array.
struct Block<'c, V> {
    /// The first and the last index in each of those dimensions.
    ranges: Vec<[&'c str; 2]>,
    value: &'c V,
    first: usize,
    cells: usize,
}

/// Folds named values, in which the cells of each array are in ascending order. Entries keep the order of their first
/// cells.
pub fn fold<'a, V: PartialEq>(values: impl Iterator<Item = (&'a str, V)>, extent: Extent) -> Vec<Run> {
    let mut arrays = IndexMap::<Vec<&str>, Vec<Cell<V>>>::new();
    for (position, (name, value)) in values.enumerate() {
        let (pattern, indices) = split_at_indices(name);
        arrays.entry(pattern).or_default().push(Cell { indices, position, value });
    }
    let mut runs = Vec::new();
    for (pattern, cells) in &arrays {
        let is_large = cells.len() >= MIN_CELLS;
        let blocks = cells.chunks(if is_large { cells.len() } else { 1 }).flat_map(|cells| blocks(cells, 0, extent));
        runs.extend(blocks.map(|block| Run {
            name: name(pattern, &block.ranges),
            first: block.first,
            cells: block.cells,
        }));
    }
    runs.sort_by_key(|run| run.first);
    runs
}

/// Splits a name into the text around its indices, and those indices. An index may be a structured value, with commas
/// and brackets of its own.
fn split_at_indices(name: &str) -> (Vec<&str>, Vec<&str>) {
    let mut pattern = Vec::new();
    let mut indices = Vec::new();
    let mut depth = 0;
    let mut text_start = 0;
    let mut index_start = 0;
    for (position, next) in name.char_indices() {
        match (next, depth) {
            ('[', 0) => (depth, index_start) = (1, position + 1),
            (',' | ']', 1) => {
                let index = name[index_start..position].trim_start();
                pattern.push(&name[text_start..position - index.len()]);
                indices.push(index);
                text_start = position;
                index_start = position + 1;
                depth = usize::from(next == ',');
            }
            ('[' | '(' | '{', 1..) => depth += 1,
            (']' | ')' | '}', 2..) => depth -= 1,
            _ => {}
        }
    }
    pattern.push(&name[text_start..]);
    (pattern, indices)
}

/// Folds cells that agree in their indices before `dimension`.
fn blocks<'c, V: PartialEq>(cells: &'c [Cell<V>], dimension: usize, extent: Extent) -> Vec<Block<'c, V>> {
    if dimension == cells[0].indices.len() {
        let single =
            |cell: &'c Cell<V>| Block { ranges: Vec::new(), value: &cell.value, first: cell.position, cells: 1 };
        return cells.iter().map(single).collect();
    }
    let rows: Vec<(&str, Vec<Block<V>>)> = cells
        .chunk_by(|a, b| a.indices[dimension] == b.indices[dimension])
        .map(|row| (row[0].indices[dimension], crate::stack::grow(|| blocks(row, dimension + 1, extent))))
        .collect();
    let are_alike = |a: &[Block<V>], b: &[Block<V>]| {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.ranges == b.ranges && a.value == b.value)
    };
    let mut merged = Vec::new();
    for like_rows in rows.chunk_by(|a, b| are_neighbours(a.0, b.0, extent) && are_alike(&a.1, &b.1)) {
        let range = [like_rows[0].0, like_rows[like_rows.len() - 1].0];
        merged.extend(like_rows[0].1.iter().map(|block| Block {
            ranges: [&[range], &block.ranges[..]].concat(),
            cells: block.cells * like_rows.len(),
            ..*block
        }));
    }
    merged
}

fn are_neighbours(earlier: &str, later: &str, extent: Extent) -> bool {
    match (earlier.parse::<i64>(), later.parse::<i64>()) {
        (Ok(earlier), Ok(later)) => earlier.checked_add(1) == Some(later),
        _ => extent == Extent::Whole,
    }
}

/// Puts ranges in the place of the indices that [`split_at_indices`] took out.
fn name(pattern: &[&str], ranges: &[[&str; 2]]) -> String {
    let mut name = pattern[0].to_owned();
    for ([first, last], text) in ranges.iter().zip(&pattern[1..]) {
        name += &if first == last { format!("{first}{text}") } else { format!("{first}..{last}{text}") };
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folded(cells: &[(String, u8)], extent: Extent) -> Vec<String> {
        let runs = fold(cells.iter().map(|(name, value)| (name.as_str(), value)), extent);
        runs.iter().map(|run| format!("{} = {}", run.name, cells[run.first].1)).collect()
    }

    #[test]
    fn large_arrays_fold_and_small_ones_do_not() {
        let machines =
            (0..9).flat_map(|p| [(format!("Agent[{p}]"), u8::from(p == 4)), (format!("Agent[{p}].seen"), 0)]);
        let cells: Vec<_> = machines.chain((0..2).map(|p| (format!("few[{p}]"), 0))).collect();
        assert_eq!(
            folded(&cells, Extent::Whole),
            ["Agent[0..3] = 0", "Agent[0..8].seen = 0", "Agent[4] = 1", "Agent[5..8] = 0", "few[0] = 0", "few[1] = 0"]
        );
    }

    #[test]
    fn indices_that_are_no_numbers_fold_only_where_none_is_missing() {
        let cells: Vec<_> = (0..8).map(|n| (format!("sent[Vote({}, {{0, 1}}), {}]", n / 4, n % 4), 0)).collect();
        assert_eq!(folded(&cells, Extent::Whole), ["sent[Vote(0, {0, 1})..Vote(1, {0, 1}), 0..3] = 0"]);
        assert_eq!(
            folded(&cells, Extent::Partial),
            ["sent[Vote(0, {0, 1}), 0..3] = 0", "sent[Vote(1, {0, 1}), 0..3] = 0"]
        );
    }

    #[test]
    fn any_name_survives() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..2000 {
            let name: String = (0..8).filter_map(|_| rng.choice(['[', ']', '(', ')', ',', ' ', 'é', '1'])).collect();
            assert_eq!(folded(&[(name.clone(), 0)], Extent::Whole), [format!("{name} = 0")]);
        }
    }

    #[test]
    fn unfolding_gives_exactly_the_cells_back() {
        let range = |text: &str| {
            let (first, last) = text.split_once("..").unwrap_or((text, text));
            first.parse::<i64>().unwrap()..=last.parse().unwrap()
        };
        let mut saved = 0;
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let names = (-1..rng.i64(0..7)).flat_map(|row| (0..4).map(move |column| format!("a[{row}].b[{column}]")));
            let kept = |name| (rng.u8(..10) > 0).then(|| (name, u8::from(rng.u8(..8) == 0)));
            let mut cells: Vec<(String, u8)> = names.filter_map(kept).collect();
            let mut unfolded = Vec::new();
            for run in fold(cells.iter().map(|(name, value)| (name.as_str(), value)), Extent::Partial) {
                let parts: Vec<&str> = run.name.split(['[', ']']).collect();
                let names =
                    range(parts[1]).flat_map(|row| range(parts[3]).map(move |column| format!("a[{row}].b[{column}]")));
                assert_eq!(names.clone().count(), run.cells, "seed {seed}");
                unfolded.extend(names.map(|name| (name, cells[run.first].1)));
                saved += run.cells - 1;
            }
            cells.sort();
            unfolded.sort();
            assert_eq!(unfolded, cells, "seed {seed}");
        }
        assert!(saved > 1000, "{saved}");
    }
}
