//! SMV's words, whole arrays and `COMPUTE`.

use downbeat::check::{self, Outcome, Subject, Verdict};
use downbeat::load;
use downbeat::model::{Delay, Evaluator, Goal, Model};
use fastrand::Rng;
use num_bigint::BigInt;

use super::textbook::Graph;
use super::{generate_words, letters, peers, read};
use crate::forging;
use crate::random::{Known, seeds_or};

fn model(body: &str) -> Model {
    let text = format!("MODULE main\n{body}");
    let loaded = load::load_text("m.smv".as_ref(), text, &Default::default(), &mut Default::default());
    loaded.unwrap_or_else(|errors| panic!("{errors:?}\n{body}")).models.remove(0)
}

#[test]
fn every_operator_computes_what_big_integers_do() {
    for seed in seeds_or(0..150) {
        let rng = &mut Rng::with_seed(seed);
        let width = rng.choice([1, 2, 7, 16, 31, 32, 33, 48, 62, 63, 64, 65, 100u32]).unwrap();
        let is_signed = rng.bool();
        let modulus: BigInt = BigInt::from(1) << width;
        let wrapped = |value: BigInt, bits: u32| -> BigInt { value & ((BigInt::from(1) << bits) - 1) };
        let [a_bits, b_bits] = [(); 2].map(|()| wrapped(BigInt::from(rng.i128(..) >> rng.u32(..128)), width));
        let [a, b] = [&a_bits, &b_bits]
            .map(|bits| if is_signed && bits.bit((width - 1).into()) { bits - &modulus } else { bits.clone() });
        let constant = |value: BigInt, bits: u32, is_signed: bool| {
            format!("0{}h{bits}_{:x}", if is_signed { "s" } else { "u" }, wrapped(value, bits))
        };
        let like = |value: BigInt| constant(value, width, is_signed);
        let truth = |value: bool| if value { "TRUE" } else { "FALSE" }.to_owned();
        let distance = rng.u32(..=width);
        let high = rng.u32(..width);
        let low = rng.u32(..=high);
        let sign_bit = BigInt::from(is_signed && a < BigInt::ZERO) << high;
        let mut facts = vec![
            ("a + b + a".to_owned(), like(&a + &b + &a)),
            ("a - b".into(), like(&a - &b)),
            ("-a".into(), like(-&a)),
            ("a * b".into(), like(&a * &b)),
            ("(a & b) xor (!a | b)".into(), like((&a & &b) ^ (!&a | &b))),
            ("a << by".into(), like(&a << distance)),
            ("a >> by".into(), like(&a >> distance)),
            ("a < b".into(), truth(a < b)),
            ("a >= b".into(), truth(a >= b)),
            ("max(a, b)".into(), like(a.clone().max(b.clone()))),
            ("a :: b".into(), constant((&a_bits << width) + &b_bits, 2 * width, false)),
            (format!("a[{high}:{low}]"), constant(&a >> low, high - low + 1, false)),
            ("extend(a, 40)".into(), constant(a.clone(), width + 40, is_signed)),
            (
                format!("resize(a, {})", high + 1),
                constant(wrapped(a.clone(), high + u32::from(!is_signed)) + sign_bit, high + 1, is_signed),
            ),
        ];
        if b != BigInt::ZERO {
            let zero = like(BigInt::ZERO);
            facts.push((format!("b = {zero} ? a : a / b"), like(&a / &b)));
            facts.push((format!("b = {zero} ? a : a mod b"), like(&a % &b)));
        }
        facts.extend((width <= 62).then(|| ("toint(a)".into(), a.to_string())));
        let of = format!("{} word[{width}]", if is_signed { "signed" } else { "unsigned" });
        let mut body = format!("VAR a : {of}; b : {of}; by : 0..{width};\n");
        body += &format!("INIT a = {} & b = {} & by = {distance}\n", like(a.clone()), like(b.clone()));
        body.extend(facts.iter().map(|(term, value)| format!("INVARSPEC ({term}) = {value}\n")));
        let model = model(&body);
        let evaluator = Evaluator::new(&model);
        let start = evaluator.find(&model.initial, &evaluator.origin(), None, |branch| match branch {
            downbeat::model::Branch::Move { to, .. } => Some(to),
            downbeat::model::Branch::Fault { .. } => None,
        });
        for (claim, fact) in model.claims.iter().zip(&facts) {
            let Goal::Invariant(condition) = claim.goal else { panic!("{fact:?} is no invariant") };
            assert!(evaluator.holds(condition, start.as_ref().unwrap()), "seed {seed}: {fact:?}\n{body}");
        }
    }
}

#[test]
fn random_models_with_words_get_one_verdict_from_all() {
    let mut seen = [0; 3];
    let mut long_delays = 0;
    let mut compared = 0;
    let mut differing = Vec::new();
    for seed in seeds_or(0..150) {
        let text = generate_words::model(seed);
        let context = format!("seed {seed}\n{text}");
        let (model, checked) = read("m.smv", &text).unwrap_or_else(|errors| panic!("{errors}\n{context}"));
        for (claim, result) in model.claims.iter().zip(&checked.results) {
            assert!(result.outcome() != Outcome::Bug, "{result:?}\n{context}");
            if let (Goal::Delay { .. }, Some(graph)) = (&claim.goal, Graph::new(&model, claim)) {
                assert_eq!(result.delay, graph.delay(&claim.goal), "{}\n{context}", claim.name);
            }
            seen[result.verdict as usize] += 1;
            long_delays += usize::from(matches!(result.delay, Some(Delay::Steps(2..))));
        }
        let verdicts = Vec::from_iter(checked.results.iter().map(|result| result.verdict));
        let known = Known::new(&model, &verdicts, &context);
        known.compare_sat();
        known.compare_backward();
        known.compare_cones();
        if !verdicts[..3].contains(&Verdict::Unknown) {
            forging::proved(
                Subject::System(&Model { claims: model.claims[..3].to_vec(), ..model.clone() }),
                &verdicts[..3],
                &context,
            );
        }
        // NuSMV refuses a few of the models, since it overlooks the guard of a division.
        if let Some((theirs, printed)) =
            peers::nusmv(&text).filter(|(_, printed)| !printed.contains("Division by zero"))
        {
            compared += 1;
            let delays = peers::delays(&printed);
            let differs = |result: &&check::ClaimResult| match result.delay {
                Some(delay) => delays.get(&result.claim) != Some(&delay.to_string()),
                None => result.verdict.holds().is_some_and(|holds| theirs.get(&result.claim) != Some(&holds)),
            };
            differing
                .extend(checked.results.iter().filter(differs).map(|result| format!("{} of {context}", result.claim)));
        }
    }
    println!("NuSMV was asked about {compared} models");
    assert!(differing.is_empty(), "{} differ:\n{}", differing.len(), differing.join("\n"));
    assert!(seen[0].min(seen[1]) > 100 && long_delays > 0, "{seen:?} {long_delays}");
}

#[test]
fn wide_words_and_inputs_are_checked_without_listing_their_values() {
    let body = "VAR x : word[32]; long : word[70]; IVAR i : word[32];
        ASSIGN init(x) := 0ud32_7; next(x) := case i[1:0] = 0b_00 : x; i[1:0] > 0b_00 : x + i; esac;
        init(long) := 0ud70_1; next(long) := long << 1;
        INVARSPEC x != 0uh_dead_beec  INVARSPEC long[69:69] = 0b_0  INVARSPEC (long & (long - 0ud70_1)) = 0ud70_0";
    let checked = check::system(&model(body), &Default::default()).unwrap();
    let steps = |claim: usize| crate::trace(&checked.results[claim]).unwrap().steps.len();
    assert_eq!((steps(0), steps(1), checked.results[2].verdict), (1, 69, Verdict::Holds));
}

#[test]
fn whole_arrays_are_assigned_and_compared_element_by_element() {
    let grid = "VAR grid : array 0..1 of array 1..2 of 0..2; row : array 1..2 of 0..2; i : 0..1;";
    for (expected, body) in [
        ("hf", "ASSIGN row := grid[i]; INVARSPEC row[2] = grid[i][2] INVARSPEC row = grid[0]"),
        ("h", "DEFINE same := grid; ASSIGN next(row) := same[1]; INVARSPEC next(row)[1] = same[1][1]"),
        ("h", "INVAR row != grid[0] INVARSPEC row[1] != grid[0][1] | (i = 0 ? row : row)[2] != grid[0][2]"),
    ] {
        assert_eq!(letters("m.smv", &format!("MODULE main {grid} {body}")), expected, "{body}");
    }
}

#[test]
fn a_data_path_has_small_diagrams() {
    let accounts = String::from_iter((0..4).map(|account| {
        format!(
            "init(held[{account}]) := 0ud10_250; next(held[{account}]) := case
               covered & from = {account}: held[{account}] - amount; covered & to = {account}: held[{account}] + amount;
               TRUE: held[{account}]; esac;"
        )
    }));
    let model = model(&format!(
        "IVAR from : 0..3; to : 0..3; amount : unsigned word[10]; VAR held : array 0..3 of unsigned word[10];
         DEFINE covered := from != to & held[from] >= amount; ASSIGN {accounts} SPEC AG EF held[0] = 0ud10_0"
    ));
    let checked = check::system(&model, &check::Options { engine: check::Engine::Symbolic, ..Default::default() });
    let checked = checked.unwrap();
    // These are all the ways to deal 1,000 over four accounts.
    assert_eq!(checked.states, Some((1003u64 * 1002 * 1001 / 6).into()));
    assert!(checked.results[0].verdict == Verdict::Holds && checked.effort.work < 20_000_000, "{:?}", checked.effort);
}
