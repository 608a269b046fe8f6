//! Random Petri nets with deeply nested CTL, which the lazy and the local evaluation can cut short in many ways. The
//! test labels every subformula in every state by itself.

use std::collections::HashMap;

use downbeat::budget::Budget;
use downbeat::check::{self, Options, Verdict};
use downbeat::engine::explicit::local;
use downbeat::engine::symbolic::{self, Tuning};
use downbeat::model::{Role, replay};
use fastrand::Rng;

use super::read;
use crate::random::{Known, pools, seeds_or};

const PLACES: usize = 4;
const MOST_TOKENS: i8 = 2;

type Marking = [i8; PLACES];

/// A net's text, and the graph of those markings that start an infinite path. The first is the initial one.
struct Net {
    text: String,
    markings: Vec<Marking>,
    successors: Vec<Vec<usize>>,
}

fn net(rng: &mut Rng) -> Option<Net> {
    let effects =
        Vec::from_iter((0..rng.usize(3..8)).map(|_| Marking::default().map(|_| [-1, 0, 0, 1][rng.usize(..4)])));
    let start = Marking::default().map(|_| rng.i8(0..=MOST_TOKENS));
    let mut text = format!("MODULE main\nIVAR t: 0..{};\n", effects.len() - 1);
    for place in 0..PLACES {
        text += &format!("VAR p{place}: 0..{MOST_TOKENS};\nINIT p{place} = {}\n", start[place]);
        for (transition, effect) in effects.iter().enumerate() {
            text += &format!("TRANS t = {transition} -> next(p{place}) = p{place} + ({})\n", effect[place]);
        }
    }
    let fired = |marking: Marking| {
        let all = effects.iter().map(move |effect| std::array::from_fn(|place| marking[place] + effect[place]));
        all.filter(|next: &Marking| next.iter().all(|tokens| (0..=MOST_TOKENS).contains(tokens)))
    };
    let mut markings = vec![start];
    for position in 0.. {
        let Some(&marking) = markings.get(position) else { break };
        for next in fired(marking) {
            if !markings.contains(&next) {
                markings.push(next);
            }
        }
    }
    while let Some(dead) = markings.iter().position(|&marking| !fired(marking).any(|next| markings.contains(&next))) {
        markings.remove(dead);
    }
    let numbers: HashMap<Marking, usize> = markings.iter().copied().zip(0..).collect();
    let successors = markings.iter().map(|&it| fired(it).filter_map(|next| numbers.get(&next).copied()).collect());
    (markings.first() == Some(&start)).then(|| Net {
        text,
        successors: successors.collect(),
        markings: markings.clone(),
    })
}

/// Returns a random formula, and its truth in each marking.
fn formula(net: &Net, depth: u32, rng: &mut Rng) -> (String, Vec<bool>) {
    let each = |truth: &dyn Fn(usize) -> bool| Vec::from_iter((0..net.markings.len()).map(truth));
    if depth == 0 || rng.u8(..8) == 0 {
        let place = rng.usize(..PLACES);
        let bound = rng.i8(0..=MOST_TOKENS);
        return match rng.bool() {
            true => (format!("p{place} <= {bound}"), each(&|it| net.markings[it][place] <= bound)),
            false => (format!("p{place} > {bound}"), each(&|it| net.markings[it][place] > bound)),
        };
    }
    let [(a, in_a), (b, in_b)] = [(); 2].map(|()| formula(net, depth - 1, rng));
    let quantifier = ["E", "A"][rng.usize(..2)];
    let next = |set: &[bool], it: usize| match quantifier {
        "E" => net.successors[it].iter().any(|&to| set[to]),
        _ => net.successors[it].iter().all(|&to| set[to]),
    };
    let fixpoint = |start: bool, step: &dyn Fn(&[bool], usize) -> bool| {
        (0..=net.markings.len()).fold(each(&|_| start), |set, _| each(&|it| step(&set, it)))
    };
    match rng.u8(..11) {
        0 => (format!("!({a})"), each(&|it| !in_a[it])),
        1 => (format!("({a}) & ({b})"), each(&|it| in_a[it] && in_b[it])),
        2 => (format!("({a}) | ({b})"), each(&|it| in_a[it] || in_b[it])),
        3 => (format!("({a}) -> ({b})"), each(&|it| !in_a[it] || in_b[it])),
        4 => (format!("({a}) <-> ({b})"), each(&|it| in_a[it] == in_b[it])),
        5 => (format!("{quantifier}X ({a})"), each(&|it| next(&in_a, it))),
        6 => (format!("{quantifier}F ({a})"), fixpoint(false, &|set, it| in_a[it] || next(set, it))),
        7 | 8 => (format!("{quantifier}G ({a})"), fixpoint(true, &|set, it| in_a[it] && next(set, it))),
        _ => {
            (format!("{quantifier}[({a}) U ({b})]"), fixpoint(false, &|set, it| in_b[it] || in_a[it] && next(set, it)))
        }
    }
}

#[test]
fn nested_formulas_get_the_verdicts_of_a_full_labelling() {
    let mut asked = 0;
    let mut decided_locally = 0;
    let pools = pools();
    for seed in seeds_or(0..600) {
        let mut rng = Rng::with_seed(seed);
        let Some(net) = net(&mut rng) else { continue };
        let formulas = Vec::from_iter((0..12).map(|_| formula(&net, 4, &mut rng)));
        let text = formulas.iter().fold(net.text.clone(), |text, (formula, _)| format!("{text}CTLSPEC {formula}\n"));
        let expected = Vec::from_iter(formulas.iter().map(|(_, truths)| Verdict::from(truths[0])));
        let context = format!("seed {seed}\n{text}");
        let (model, checked) = read("net.smv", &text).unwrap();
        assert_eq!(Vec::from_iter(checked.results.iter().map(|result| result.verdict)), expected, "{context}");

        let claims = Vec::from_iter(model.claims.iter().filter(|claim| claim.role == Role::Stated));
        let budget = Budget::default();
        let restless = symbolic::decide_with(&model, &claims, &budget, Tuning::RESTLESS, &|_| Ok(())).unwrap();
        for ((claim, answer), &verdict) in claims.iter().zip(restless.answers).zip(&expected) {
            let answer = answer.unwrap();
            assert_eq!(Verdict::from(answer.holds), verdict, "{} {context}", claim.name);
            assert_eq!(replay(&model, claim, &answer, &budget), Ok(()), "{} {context}", claim.name);
        }
        asked += expected.len();
        let known = Known::new(&model, &expected, &context);
        decided_locally += known.compare_local();
        known.compare_portfolio(&pools);
    }
    assert!(asked > 1000 && decided_locally * 10 > asked * 9, "{decided_locally} of {asked}");
}

#[test]
fn a_few_paths_decide_claims_on_a_model_that_no_engine_can_finish() {
    let text = "MODULE main IVAR t: 0..3; VAR a: 0..999999; b: 0..999999; c: 0..999999;
        ASSIGN init(a) := 1; init(b) := 2; init(c) := 0;
        next(a) := t = 0 ? (a * b + 7) mod 1000000 : a;
        next(b) := t = 1 ? (a * b + c) mod 1000000 : b;
        next(c) := t = 2 ? (c + 1) mod 1000000 : c;
        CTLSPEC AG c < 500 CTLSPEC EF (c = 300 & EG c = 300) CTLSPEC AX c <= 1 CTLSPEC AF c = 1";
    let checked = check::system(&model(text), &Options::default()).unwrap();
    let verdicts = Vec::from_iter(checked.results.iter().map(|result| result.verdict));
    assert_eq!(verdicts, [Verdict::Fails, Verdict::Holds, Verdict::Holds, Verdict::Fails]);
    assert_eq!(checked.states, None);
}

#[test]
fn a_condition_that_is_proved_constant_simplifies_a_formula() {
    // No search gets through the numbers, but only one of `p` and `q` is ever true.
    let model = model(
        "MODULE main IVAR t: 0..2; VAR a: 0..99999999; b: 0..99999999; p: boolean; q: boolean;
        ASSIGN init(a) := 2; init(b) := 3; init(p) := TRUE; init(q) := FALSE;
        next(a) := t = 0 ? (a * b + 7) mod 100000000 : a;
        next(b) := t = 1 ? (a * b + 1) mod 100000000 : b;
        next(p) := t = 2 ? q : p; next(q) := t = 2 ? p : q;
        CTLSPEC AG (a > 5 -> AX AG (p | q)) CTLSPEC EX EF (EG a > 0 & EX (p & q))",
    );
    let checked = check::system(&model, &Options::default()).unwrap();
    assert_eq!(Vec::from_iter(checked.results.iter().map(|result| result.verdict)), [Verdict::Holds, Verdict::Fails]);
}

fn model(text: &str) -> downbeat::model::Model {
    let spec = downbeat::load::load_text("m.smv".as_ref(), text.into(), &Default::default(), &mut Default::default());
    spec.unwrap().models.remove(0)
}

#[test]
fn a_turn_ends_when_a_local_search_decides_its_claim() {
    // The states are counted at once, but no diagram holds the product.
    let model = model(
        "MODULE main IVAR i: 0..1; j: 0..1; VAR a: 0..16777215; b: 0..16777215;
        ASSIGN init(a) := 0; init(b) := 0; next(a) := (2 * a + i) mod 16777216; next(b) := (2 * b + j) mod 16777216;
        CTLSPEC EX a * b != 1234567",
    );
    let checked = check::system(&model, &Options::default()).unwrap();
    assert_eq!((checked.results[0].verdict, checked.states), (Verdict::Holds, Some((1u64 << 48).into())));
}

#[test]
fn a_local_search_leaves_a_formula_that_unfolds_exponentially() {
    let is_decided = |copies: usize| {
        let formula = vec!["(EX c)"; copies].join(" <-> ");
        let model = model(&format!("MODULE main VAR c: boolean; CTLSPEC {formula}"));
        let found = local::decide(&model, &[&model.claims[0]], &Budget::default(), 64, 1_000_000);
        found.answers[0].is_ok()
    };
    assert!(is_decided(5) && !is_decided(41));
}
