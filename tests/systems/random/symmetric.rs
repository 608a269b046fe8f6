//! Random systems of like pods and nodes, some with a flaw in their symmetry. The reductions have to give the verdicts
//! of the plain search, with fairness on.

use std::collections::BTreeMap;

use downbeat::budget::Budget;
use downbeat::certificate::{Argument, Certificate};
use downbeat::check::{self, Engine, Options, Verdict};
use downbeat::engine::{explicit, sat};
use downbeat::model::{Answer, Role};
use downbeat::verify::{Question, induction, verify};
use fastrand::Rng;

use super::{Known, pools, seeds_or};
use crate::spec;

/// A system whose search takes more work is skipped. That is a few thousand states.
const MAX_WORK: u64 = 50_000;

/// Writes conditions and statements in which `p` and `q` are pods, and `n` is a node.
struct Writer {
    rng: Rng,
    /// How likely, in percent, a choice is to single out one pod or node.
    lopsided: u32,
}

impl Writer {
    fn pick(&mut self, even: &[&'static str], lopsided: &[&'static str]) -> &'static str {
        let options = if self.rng.u32(..100) < self.lopsided { lopsided } else { even };
        options[self.rng.usize(..options.len())]
    }

    fn atom(&mut self) -> &'static str {
        let even = [
            "phase[p] == 0",
            "phase[p] == 1",
            "phase[p] < 2",
            "phase[p] <= phase[q]",
            "home[p] == n",
            "home[p] == -1",
            "home[p] == home[q]",
            "(home[p] != -1 and up[home[p]])",
            "(home[p] != -1 and load(home[p]) > load(n))",
            "up[n]",
            "p != q",
            "knows[p, q]",
            "knows[q, p]",
            "leader == p",
            "leader == -1",
            "(leader != -1 and phase[leader] > 0)",
            "load(n) <= 1",
            "count(m in Node: up[m]) > 1",
            "some(r in Pod: phase[r] == 2)",
            "busy",
        ];
        self.pick(
            &even,
            &["p < q", "p == 0", "n == 1", "home[p] < n", "leader == 1", "up[0]", "phase[1] == 1", "home[p] == p"],
        )
    }

    fn condition(&mut self, depth: u32) -> String {
        match self.rng.u8(..if depth == 0 { 3 } else { 6 }) {
            0 | 1 => self.atom().into(),
            2 => format!("not ({})", self.atom()),
            3 | 4 => format!("({} and {})", self.condition(depth - 1), self.condition(depth - 1)),
            _ => format!("({} or {})", self.condition(depth - 1), self.condition(depth - 1)),
        }
    }

    fn statement(&mut self) -> &'static str {
        let even = [
            "phase[p] := (phase[p] + 1) % 3",
            "phase[p] := min(phase[p] + 1, 2)",
            "phase[p] := 0",
            "phase[p] := phase[q]",
            "home[p] := n",
            "home[p] := -1",
            "home[p] := if busy then home[q] else n",
            "{ choose m in Node where up[m] minimizing load(m)\n home[p] := m }",
            "up[n] := not up[n]",
            "for r in Pod { if home[r] == n { home[r] := -1 } }",
            "knows[p, q] := p != q and all(r in Pod: not knows[r, q] and not knows[p, r])",
            "leader := p",
            "leader := -1",
            "busy := not busy",
            "if leader != -1 { phase[leader] := 1 }",
        ];
        let lopsided =
            ["leader := (p + 1) % PODS", "home[p] := 0", "up[0] := true", "phase[p] := p % 3", "up[home[p]] := false"];
        self.pick(&even, &lopsided)
    }

    /// Writes a condition with no free names.
    fn closed(&mut self) -> String {
        let [outer, inner] = [(); 2].map(|()| self.pick(&["all", "some"], &["all"]));
        format!("{outer}(p in Pod: {inner}(q in Pod, n in Node: {}))", self.condition(1))
    }

    fn step(&mut self, number: usize) -> String {
        let strength = self.pick(&["event", "action", "action", "strong action"], &["action"]);
        let statements = Vec::from_iter((0..self.rng.usize(1..=2)).map(|_| self.statement()));
        let body =
            statements.iter().map(|it| if it.starts_with('{') { format!("if true {it}") } else { it.to_string() });
        let body = Vec::from_iter(body).join("\n");
        let guard = self.condition(1);
        // A step has only the parameters that it uses, so that fairness to it means something.
        let text = format!("{guard} {body}");
        let uses = |name: &str| text.split(|c: char| !c.is_alphanumeric()).any(|word| word == name);
        let parameters = [("p", "p: Pod"), ("q", "q: Pod"), ("n", "n: Node")];
        let list = Vec::from_iter(parameters.into_iter().filter(|(name, _)| uses(name)).map(|(_, it)| it)).join(", ");
        let list = if list.is_empty() { list } else { format!("({list})") };
        format!("{strength} s{number}{list} when {guard} {{\n{body}\n}}\n")
    }

    fn claims(&mut self) -> String {
        let [a, b, c, d] = [(); 4].map(|()| self.closed());
        let each = self.condition(0);
        let assumption = if self.rng.u8(..5) == 0 { format!("assume often {d}\n") } else { String::new() };
        format!(
            "{assumption}invariant invariant0: {a} or {b}
            invariant after0 on s0: before({c}) -> {b}
            reachable reachable0: {c} and not {d}
            recoverable recoverable0: {d}
            settles settles0: {a} or {c}
            property ctl0: AG ({a} -> EF {b})
            property ctl1: AG AF {c}
            property ltl0: always ({b} -> eventually {d})
            property ltl1: eventually always {a}
            property each0: all(p in Pod: always eventually some(q in Pod, n in Node: {each}))\n"
        )
    }
}

fn system(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let (pods, nodes) = [(2, 2), (3, 2), (3, 2), (2, 3), (3, 3)][rng.usize(..5)];
    let mut writer = Writer { lopsided: if rng.bool() { 0 } else { 8 }, rng };
    let home = writer.pick(&["-1"], &["p % NODES", "0"]);
    let phase = writer.pick(&["0", "0", "0", "any"], &["p % 2"]);
    let steps = String::from_iter((0..writer.rng.usize(2..=5)).map(|number| writer.step(number)));
    format!(
        "const PODS = {pods}\nconst NODES = {nodes}\ntype Pod = 0..PODS - 1\ntype Node = 0..NODES - 1
        system S {{
        var phase[p: Pod]: 0..2 = {phase}
        var home[p: Pod]: -1..NODES - 1 = {home}
        var up[Node]: bool = true
        var knows[Pod, Pod]: bool = false
        var leader: -1..PODS - 1 = -1
        var busy: bool = false
        def load(m: Node) = count(r in Pod: home[r] == m)
        {steps}{}}}",
        writer.claims()
    )
}

#[test]
fn symmetry_changes_no_verdict() {
    let mut seen = BTreeMap::<String, usize>::new();
    let pools = pools();
    for seed in seeds_or(0..300) {
        let text = system(seed);
        let context = format!("seed {seed}\n{text}");
        let model = &spec(&text).models[0];
        if explicit::decide_within(MAX_WORK, model, &[], &Budget::default()).unwrap().states.is_none() {
            continue;
        }
        let plain = check::system(model, &Options { engine: Engine::Explicit, ..Options::default() }).unwrap();
        let verdicts = Vec::from_iter(plain.results.iter().map(|result| result.verdict));
        let known = Known::new(model, &verdicts, &context);
        known.compare_sat();
        known.compare_portfolio(&pools);
        let reduced = explicit::decide_by_symmetry(model, &known.claims, &Budget::default()).unwrap();
        assert!(!format!("{:?}", reduced.answers).contains("a bug"), "{context}");
        for claim in known.compare(&reduced) {
            let kind = known.claims[claim].name.trim_end_matches(|c: char| c.is_ascii_digit());
            *seen.entry(format!("{kind} {}", verdicts[claim])).or_default() += 1;
        }
        let is_halved = (1..=plain.effort.stored / 2).contains(&reduced.effort.stored);
        *seen.entry("halved".into()).or_default() += usize::from(is_halved);
    }
    let both = ["no_deadlock", "invariant", "after", "reachable", "recoverable"];
    let both = both.iter().flat_map(|kind| [Verdict::Holds, Verdict::Fails].map(|verdict| format!("{kind} {verdict}")));
    for kind in both.chain(["settles holds", "ctl holds", "ltl holds", "halved"].map(String::from)) {
        assert!(seen.get(&kind).is_some_and(|&count| count >= 15), "{kind}: {seen:#?}");
    }
}

#[test]
fn lemmas_with_their_images_pass_the_checker() {
    let mut with_lemmas = 0;
    for seed in seeds_or(0..150) {
        let text = system(seed);
        let (model, budget) = (&spec(&text).models[0], &Budget::default());
        let claims = Vec::from_iter(&model.claims);
        let answers = sat::decide(model, &claims, budget, sat::Tuning::default()).answers;
        for (index, answer) in answers.iter().enumerate() {
            let Ok(Answer { holds, .. }) = *answer else { continue };
            if induction::can_show(model, claims[index], holds) {
                let invariant = sat::invariant::find(model, claims[index], true, budget, &mut |_| Ok(true));
                let invariant = invariant.unwrap().unwrap_or_else(|| panic!("seed {seed}\n{text}"));
                with_lemmas += usize::from(!invariant.lemmas.is_empty());
                let certificate = Certificate { holds, argument: Argument::Induction(invariant), example: None };
                let checked = verify(Question::Stated(model, index), &certificate, budget);
                assert_eq!(checked.err(), None, "{}: seed {seed}\n{text}", claims[index].name);
            } else if claims[index].role == Role::Premise && !holds {
                break;
            }
        }
    }
    assert!(with_lemmas >= 30, "{with_lemmas}");
}
