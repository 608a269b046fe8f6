//! An arrangement that keeps each rule's variables close together, for models whose rules each touch many of them.
//!
//! It minimises the sum of the rules' spans: first by FORCE (Aloul, Markov, Sakallah, 2003), and then by sifting.

use crate::budget::{Budget, Stop};

/// The number of times that FORCE moves every item.
const FORCE_ROUNDS: usize = 30;
/// Sifting stops once it has looked at about this many members of groups.
const MAX_SIFTING_WORK: usize = 30_000_000;

/// Rearranges `line` so that the members of each group are close together, and returns it after the sum of their
/// spans. Items are numbered below `count`, and each group lists distinct items of the line.
pub fn shortened(
    mut line: Vec<usize>,
    groups: &[Vec<usize>],
    count: usize,
    budget: &Budget,
) -> Result<(usize, Vec<usize>), Stop> {
    let mut best = (total_span(&line, groups, count), line.clone());
    for _ in 0..FORCE_ROUNDS {
        budget.poll()?;
        pull_to_centres(&mut line, groups, count);
        best = best.min((total_span(&line, groups, count), line.clone()));
    }
    let (mut span, mut line) = best;
    let mut moves_left = MAX_SIFTING_WORK / (count + groups.iter().map(Vec::len).sum::<usize>()).max(1);
    loop {
        for item in line.clone().into_iter().take(moves_left) {
            budget.poll()?;
            move_to_best_gap(item, &mut line, groups, count);
        }
        moves_left = moves_left.saturating_sub(line.len());
        let shorter = total_span(&line, groups, count);
        if std::mem::replace(&mut span, shorter) == shorter {
            return Ok((span, line));
        }
    }
}

/// Returns the position of each item in the line.
pub fn positions_in(line: &[usize], count: usize) -> Vec<usize> {
    let mut positions = vec![0; count];
    line.iter().enumerate().for_each(|(position, &item)| positions[item] = position);
    positions
}

/// Returns the least and the greatest of some positions.
pub fn ends(positions: impl Iterator<Item = usize> + Clone) -> Option<(usize, usize)> {
    positions.clone().min().zip(positions.max())
}

fn total_span(line: &[usize], groups: &[Vec<usize>], count: usize) -> usize {
    let positions = positions_in(line, count);
    groups
        .iter()
        .filter_map(|group| ends(group.iter().map(|&item| positions[item])))
        .map(|(low, high)| high - low)
        .sum()
}

/// Sorts the items by the mean of the centres of their groups. An item in no group keeps its position as its key.
fn pull_to_centres(line: &mut [usize], groups: &[Vec<usize>], count: usize) {
    let positions = positions_in(line, count);
    let mut pulls = vec![(0.0, 0.0); count];
    for group in groups {
        let centre = group.iter().map(|&item| positions[item] as f64).sum::<f64>() / group.len() as f64;
        group.iter().for_each(|&item| pulls[item] = (pulls[item].0 + centre, pulls[item].1 + 1.0));
    }
    let key = |item: usize| if pulls[item].1 == 0.0 { positions[item] as f64 } else { pulls[item].0 / pulls[item].1 };
    line.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
}

/// Moves one item to where the total span is least, and leaves it where it is in a tie.
fn move_to_best_gap(item: usize, line: &mut Vec<usize>, groups: &[Vec<usize>], count: usize) {
    let own_gap = line.iter().position(|&other| other == item).expect("the item is in the line");
    line.remove(own_gap);
    let positions = positions_in(line, count);
    // Gap `i` is just before position `i`. This is a difference array of what the item costs in each gap.
    let mut changes = vec![0i64; line.len() + 1];
    let mut slopes = vec![0i64; line.len() + 2];
    for group in groups {
        let others = group.iter().filter(|&&other| other != item).map(|&other| positions[other]);
        let Some((low, high)) = ends(others) else { continue };
        if group.contains(&item) {
            // The cost falls by one with each gap up to the group, and rises with each gap after it.
            slopes[1] -= 1;
            slopes[low + 1] += 1;
            slopes[high + 2] += 1;
        } else {
            changes[low + 1] += 1;
            changes[high + 1] -= 1;
        }
    }
    let mut slope = 0;
    let mut cost = 0;
    let cost_in = |gap: usize| {
        slope += slopes[gap];
        cost += slope + changes[gap];
        (cost, gap != own_gap, gap)
    };
    let (.., best_gap) = (0..=line.len()).map(cost_in).min().expect("there is a gap");
    line.insert(best_gap, item);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_moves_to_a_gap_that_trying_each_finds_best() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let count = random.usize(1..9);
            let group = |_| Vec::from_iter((0..count).filter(|_| random.u8(..3) == 0));
            let groups = Vec::from_iter((0..6).map(group));
            let mut line = Vec::from_iter(0..count);
            random.shuffle(&mut line);
            let item = line[random.usize(..count)];
            let span_in = |gap: usize| {
                let mut moved = Vec::from_iter(line.iter().copied().filter(|&other| other != item));
                moved.insert(gap, item);
                total_span(&moved, &groups, count)
            };
            let least = (0..count).map(span_in).min();
            move_to_best_gap(item, &mut line, &groups, count);
            assert_eq!(Some(total_span(&line, &groups, count)), least);
        }
    }
}
