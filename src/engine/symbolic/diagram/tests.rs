//! Checks every diagram operation against explicit sets of points, and larger diagrams against OxiDD.

use std::collections::BTreeSet;

use fastrand::Rng;
use oxidd::bdd::BDDFunction;
use oxidd::{BooleanFunction, Function, Manager, ManagerRef};

use super::forest::TRUE;
use super::{Digit, Forest, Moment, Point, Relation, Set, Sifter};
use crate::budget::Budget;
use crate::engine::symbolic::Tuning;
use crate::engine::symbolic::meter::Meter;

type Table = BTreeSet<Point>;
type Pairs = BTreeSet<(Point, Point)>;

fn with_forest(arities: &[u8], test: impl FnOnce(&mut Forest)) {
    let budget = Budget::default();
    test(&mut Forest::new(arities.to_vec(), &Meter::new(&budget, Tuning::RESTLESS, &|_| Ok(()))));
}

fn points(arities: &[u8]) -> Vec<Point> {
    arities.iter().fold(vec![Vec::new()], |points, &arity| {
        points.iter().flat_map(|point| (0..arity).map(|value| [&point[..], &[value]].concat())).collect()
    })
}

fn set_of(forest: &mut Forest, table: &Table) -> Set {
    let cubes =
        table.iter().map(|point| forest.cube(Digit::all(point.len()).zip(point.iter().copied())).unwrap()).collect();
    forest.any(cubes).unwrap()
}

/// Runs `test` for each seed, on a forest of a few digits and the list of all its points.
fn for_seeds(seeds: u64, test: impl Fn(&mut Forest, &mut Rng, &[Point])) {
    for mut rng in (0..seeds).map(Rng::with_seed) {
        let arities: Vec<u8> = (0..rng.usize(1..=5)).map(|_| rng.u8(2..=4)).collect();
        with_forest(&arities, |forest| test(forest, &mut rng, &points(&arities)));
    }
}

/// Returns a random set of points that ignores some digits, so that its diagram skips them.
fn random_table(rng: &mut Rng, all: &[Point]) -> Table {
    let seed = rng.u64(..);
    let ignored = rng.u32(..);
    let percent = [3, 30, 70, 97][rng.usize(..4)];
    let code = |point: &Point| {
        (0..point.len()).fold(seed, |code, d| code.wrapping_mul(5) ^ u64::from(point[d] * (ignored >> d & 1) as u8))
    };
    all.iter().filter(|point| Rng::with_seed(code(point)).u32(..100) < percent).cloned().collect()
}

fn random_relation(forest: &mut Forest, rng: &mut Rng, all: &[Point]) -> (Relation, Pairs) {
    let written: Vec<Digit> = Digit::all(forest.digits()).filter(|_| rng.u32(..3) == 0).collect();
    let mut literal = |rng: &mut Rng| {
        let digit = Digit::new(rng.usize(..forest.digits()));
        let is_next = rng.bool();
        let values = rng.u8(..);
        let moment = if is_next { Moment::Next } else { Moment::Now };
        ((digit, is_next, values), forest.literal(digit, moment, |value| values >> value & 1 == 1))
    };
    let terms: Vec<(Vec<_>, Vec<_>)> =
        (0..rng.usize(1..=3)).map(|_| (0..rng.usize(..=4)).map(|_| literal(rng)).unzip()).collect();
    let conjunctions = terms.iter().map(|(_, sets)| forest.all(sets.clone()).unwrap()).collect();
    let condition = forest.any(conjunctions).unwrap();
    let any = forest.havoc(written.clone());
    let is_related = |(from, to): &(Point, Point)| {
        let holds =
            |&(digit, is_next, values): &(Digit, bool, u8)| values >> if is_next { to } else { from }[digit] & 1 == 1;
        Digit::all(from.len()).all(|digit| from[digit] == to[digit] || written.contains(&digit))
            && terms.iter().any(|(literals, _)| literals.iter().all(holds))
    };
    let pairs = all.iter().flat_map(|from| all.iter().map(|to| (from.clone(), to.clone())));
    (forest.restrict(any, &condition).unwrap(), pairs.filter(is_related).collect())
}

fn random_relations(forest: &mut Forest, rng: &mut Rng, all: &[Point]) -> (Vec<Relation>, Pairs) {
    let (relations, pairs): (Vec<_>, Vec<_>) = (0..rng.usize(1..=5)).map(|_| random_relation(forest, rng, all)).unzip();
    (relations, pairs.into_iter().flatten().collect())
}

fn pairs_of(forest: &Forest, relations: &[Relation], all: &[Point]) -> Pairs {
    let pairs = all.iter().flat_map(|from| all.iter().map(move |to| (from, to)));
    let is_related = |&(from, to): &(&Point, &Point)| {
        let changed = from.iter().zip(to).filter(|(a, b)| a != b).count();
        relations.iter().any(|&relation| forest.relates(relation, from, to, changed))
    };
    pairs.filter(is_related).map(|(from, to)| (from.clone(), to.clone())).collect()
}

fn image(from: &Table, pairs: &Pairs, within: &Table) -> Table {
    pairs.iter().filter(|(a, b)| from.contains(a) && within.contains(b)).map(|(_, b)| b.clone()).collect()
}

fn closure(mut found: Table, pairs: &Pairs, within: &Table) -> Table {
    loop {
        let wider = &found | &image(&found, pairs, within);
        if wider == std::mem::replace(&mut found, wider.clone()) {
            return found;
        }
    }
}

#[test]
fn every_pair_of_sets_over_two_digits_combines_as_its_truth_table() {
    with_forest(&[2, 3], |forest| {
        let all = points(&[2, 3]);
        let table = |rows: usize| (0..6).filter(|row| rows >> row & 1 == 1).map(|row| all[row].clone()).collect();
        let sets: Vec<Set> = (0..64).map(|rows| set_of(forest, &table(rows))).collect();
        for (a, b) in (0..64).flat_map(|a| (0..64).map(move |b| (a, b))) {
            assert_eq!(sets[a] == sets[b], a == b);
            let found =
                [Forest::and, Forest::or, Forest::minus, Forest::xor].map(|join| join(forest, &sets[a], &sets[b]));
            assert_eq!(found, [a & b, a | b, a & !b, a ^ b].map(|rows| Ok(sets[rows].clone())));
        }
        for (rows, set) in sets.iter().enumerate() {
            assert!((0..6).all(|row| forest.contains(set, &all[row]) == (rows >> row & 1 == 1)));
            assert_eq!(forest.not(set), Ok(sets[!rows & 63].clone()));
        }
    });
}

#[test]
fn members_counts_and_projections_are_those_of_the_table() {
    for_seeds(500, |forest, rng, all| {
        let table = random_table(rng, all);
        let forgotten = rng.usize(..forest.digits());
        let set = set_of(forest, &table);
        assert_eq!(forest.count(&set, Digit::all(forest.digits())), Ok(table.len().into()));
        let values = |digit: usize| table.iter().fold(0, |values, point| values | 1 << point[digit]);
        assert_eq!(forest.occurring(std::slice::from_ref(&set)).ok(), Some((0..forest.digits()).map(values).collect()));
        let rest = |point: &Point| [&point[..forgotten], &point[forgotten + 1..]].concat();
        let rests: Table = table.iter().map(rest).collect();
        let wider = set_of(forest, &all.iter().filter(|point| rests.contains(&rest(point))).cloned().collect());
        assert_eq!(forest.exists(&set, &|digit, _| digit.index() == forgotten), Ok(wider));
        let Some(least) = table.first() else { return };
        assert_eq!(forest.least(&set)[0], *least);
        for point in all {
            let mut moved = point.clone();
            forest.move_into(&set, &mut moved);
            assert!(table.contains(&moved) && (moved == *point || !table.contains(point)));
        }
    });
}

#[test]
fn relations_hold_the_pairs_of_their_definitions() {
    for_seeds(200, |forest, rng, all| {
        let (relation, pairs) = random_relation(forest, rng, all);
        let reversed = forest.reversed(relation).unwrap();
        let changing = forest.changing(relation).unwrap();
        assert_eq!(pairs_of(forest, &[relation], all), pairs);
        assert_eq!(pairs_of(forest, &[reversed], all), pairs.iter().cloned().map(|(a, b)| (b, a)).collect());
        assert_eq!(pairs_of(forest, &[changing], all), pairs.into_iter().filter(|(a, b)| a != b).collect());
    });
}

#[test]
fn images_closures_and_descents_are_those_of_a_plain_search() {
    for_seeds(400, |forest, rng, all| {
        let (relations, pairs) = random_relations(forest, rng, all);
        let events = forest.events(relations).unwrap();
        for _ in 0..3 {
            let from = random_table(rng, all);
            let within = random_table(rng, all);
            let reached = closure(&from & &within, &pairs, &within);
            let [from_set, within_set, seed, image_set, reached_set] =
                [&from, &within, &(&from & &within), &image(&from, &pairs, &within), &reached]
                    .map(|table| set_of(forest, table));
            assert_eq!(forest.image(&from_set, events, &within_set), Ok(image_set));
            forest.collect_at_next_chance();
            assert_eq!(forest.saturated(&from_set, Relation::IDENTITY, events, &within_set).as_ref(), Ok(&reached_set));
            forest.saturation_won = rng.bool();
            assert_eq!(forest.closure(&from_set, events, &within_set), Ok(reached_set));
            for end in reached.iter().rev().take(8) {
                let mut point = end.clone();
                let mut path = vec![end.clone()];
                forest.descend(&seed, events, &within_set, &mut point, &mut path).unwrap();
                assert!(
                    from.contains(&point)
                        && path.last() == Some(&point)
                        && path.iter().all(|point| within.contains(point))
                );
                assert!(path.windows(2).all(|pair| pairs.contains(&(pair[1].clone(), pair[0].clone()))));
            }
        }
    });
}

#[test]
fn pruning_keeps_every_move_on_a_cycle_and_drops_some_others() {
    let dropped = std::cell::Cell::new(0);
    for_seeds(300, |forest, rng, all| {
        let all = &all[..all.len().min(64)];
        let (mut relations, pairs) = random_relations(forest, rng, all);
        let within = random_table(rng, all);
        let within_set = set_of(forest, &within);
        forest.prune(&mut relations, &[within_set]).unwrap();
        let kept = pairs_of(forest, &relations, all);
        assert!(kept.is_subset(&pairs));
        for (from, to) in (&pairs - &kept).into_iter().filter(|(from, to)| within.contains(from) && within.contains(to))
        {
            assert!(!closure([to].into(), &pairs, &within).contains(&from));
            dropped.set(dropped.get() + 1);
        }
    });
    assert!(dropped.get() > 100);
}

/// Both packages build reduced diagrams in the same order, so equal functions have to give isomorphic graphs.
#[test]
fn random_circuits_give_the_diagrams_of_oxidd() {
    const DIGITS: usize = 22;
    for mut rng in (0..20).map(Rng::with_seed) {
        let manager = oxidd::bdd::new_manager(1 << 20, 1 << 14, 1);
        let variables: Vec<BDDFunction> = manager.with_manager_exclusive(|manager| {
            manager.add_vars(DIGITS as u32).map(|var| BDDFunction::var(manager, var).unwrap()).collect()
        });
        with_forest(&[2; DIGITS], |forest| {
            let literal = |digit| forest.literal(digit, Moment::Now, |value| value == 1);
            let mut gates: Vec<(Set, BDDFunction)> = Digit::all(DIGITS).map(literal).zip(variables).collect();
            for _ in 0..120 {
                let [(a, x), (b, y), (c, z)] = [(); 3].map(|()| gates[rng.usize(..gates.len())].clone());
                let (ours, theirs) = match rng.u32(..6) {
                    0 => (forest.and(&a, &b), x.and(&y)),
                    1 => (forest.or(&a, &b), x.or(&y)),
                    2 => (forest.minus(&a, &b), y.imp_strict(&x)),
                    3 => (forest.xor(&a, &b), x.xor(&y)),
                    _ => (forest.ite(&a, &b, &c), x.ite(&y, &z)),
                };
                gates.push((ours.unwrap(), theirs.unwrap()));
            }
            let mut open: Vec<_> = gates.iter().map(|(ours, theirs)| (ours.id(), theirs.clone())).collect();
            let mut twins = std::collections::HashMap::new();
            #[expect(clippy::mutable_key_type, reason = "a function is hashed by its node, which never changes")]
            let mut seen = std::collections::HashSet::new();
            while let Some((node, theirs)) = open.pop() {
                assert!(*twins.entry(node).or_insert(theirs.clone()) == theirs);
                match theirs.cofactors() {
                    None => assert_eq!(node, u32::from(theirs.valid())),
                    Some((then, otherwise)) if seen.insert(theirs.clone()) => {
                        let level = theirs.with_manager_shared(|manager, edge| manager.get_node(edge).level());
                        assert!(node > TRUE && forest.digit(node) == Digit::new(level as usize));
                        open.extend(forest.children(node).iter().copied().zip([otherwise, then]));
                    }
                    Some(_) => {}
                }
            }
            assert!(twins.len() > 500 && twins.len() == seen.len() + 2);
        });
    }
}

#[test]
fn sifting_keeps_the_sets_and_the_order_of_tied_digits() {
    for_seeds(400, |forest, rng, all| {
        let tables = [random_table(rng, all), random_table(rng, all)];
        let sets = tables.each_ref().map(|table| set_of(forest, table));
        let mut sifter = Sifter::new(forest, &sets);
        let before = sifter.size();
        let is_tied = |digit: Digit| digit.index().is_multiple_of(3);
        sifter.sift(|a, b| is_tied(a) && is_tied(b)).unwrap();
        assert!(sifter.size() <= before);
        let order = sifter.order();
        assert!(order.iter().filter(|&&digit| is_tied(digit)).is_sorted());

        let mut sifted = Forest::new(order.iter().map(|&digit| forest.arity(digit) as u8).collect(), forest.meter);
        let loaded = sifter.load_into(&mut sifted).unwrap();
        assert_eq!(Sifter::new(&sifted, &loaded).size(), sifter.size());
        for (table, set) in tables.iter().zip(loaded) {
            let permuted = table.iter().map(|point| order.iter().map(|&digit| point[digit]).collect()).collect();
            assert_eq!(set, set_of(&mut sifted, &permuted));
        }
    });
}
