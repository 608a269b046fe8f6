//! What NuSMV 2.7.0 and MCMAS 1.3.0 make of small models, and what is wrong with bad ones.

use downbeat::check::Verdict;

use super::peers::{Truths, nusmv};
use super::{letters, read};

fn main(body: &str) -> String {
    format!("MODULE main\n{body}")
}

fn agent(evolution: &str, rest: &str) -> String {
    format!(
        "Agent P Vars: x : 0..3; y : boolean; end Vars Actions = {{a, b}}; Protocol: x < 3 : {{a}}; x = 1 : {{b}}; end Protocol
         Evolution: {evolution} end Evolution end Agent
         Evaluation zero if P.x = 0; three if P.x = 3; lit if P.y = true; half if P.x / 2 > 1; end Evaluation
         InitStates P.x = 0 and P.y = false; end InitStates {rest}"
    )
}

#[test]
fn smv_has_its_own_meaning() {
    let stairs = "VAR x : 0..3; ASSIGN init(x) := 0; next(x) := x < 3 ? x + 1 : x;";
    for (expected, body) in [
        (
            "hhhf",
            "VAR x : 0..2; INIT x = 0 TRANS x = 1 ? next(x) = 1 : x = 0 & next(x) > 0 SPEC AG x < 2 SPEC AX x = 1 LTLSPEC G x < 2 INVARSPEC x < 2",
        ),
        ("uuf", "VAR x : 0..1; INIT x = 0 TRANS next(x) = x + 1 SPEC x = 1 LTLSPEC FALSE INVARSPEC x = 0"),
        ("hh", "VAR x : -7..-7; INVARSPEC x / 2 = -3 & x mod 2 = -1 INVARSPEC 7 / -2 = -3 & 7 mod -2 = 1"),
        ("fhf", "VAR x : 0..2; INIT x = 0 COMPASSION (x = 0, x = 1) SPEC AF x > 0 LTLSPEC F x > 0 LTLSPEC F x = 1"),
        (
            "hfh",
            "IVAR i : boolean; VAR x : boolean; ASSIGN next(x) := i; FAIRNESS i SPEC AF x LTLSPEC G i LTLSPEC G (i -> X x)",
        ),
        (
            "fhh",
            "VAR a : process m; b : process m; SPEC EX (a.x & b.x) SPEC EX (!a.x & !b.x) SPEC AF b.x MODULE m VAR x : boolean; ASSIGN init(x) := FALSE; next(x) := !x; FAIRNESS running",
        ),
        (
            "hh",
            "VAR a-1 : m(self); FROZENVAR k : {0, 5}; SPEC AG (told = k) MODULE m(up) ISA n DEFINE up.told := up.k; MODULE n SPEC AG (up.k = 5 -> AX up.k = 5)",
        ),
        (
            "h",
            "VAR i : 0..2; a : array 0..2 of {on, off}; DEFINE t := [1, 2, 4]; INVAR a[i] = on INVARSPEC t[i] = 4 -> a[2] = on",
        ),
        (
            "hfhhh",
            &format!(
                "{stairs} LTLSPEC G (x = 2 -> Y x = 1) LTLSPEC Y TRUE LTLSPEC G (x > 0 -> x > 0 S x = 1) LTLSPEC F (x = 3 & O X x = 1) LTLSPEC x = 2 V x < 3"
            ),
        ),
        (
            "hhf",
            "VAR a : array 0..2 of 0..1; i : 0..3; SPEC AG (i < 3 -> a[i] < 2) INVARSPEC 4 / i > 0 | i = 0 SPEC i > 0 & 4 / i = 1",
        ),
        (
            "h",
            "VAR a : boolean; b : boolean; p : process o(a, b); q : process o(b, a); INIT a & !b SPEC EX (a & b) MODULE o(a, b) ASSIGN next(a) := next(b);",
        ),
        ("hfh", &format!("{stairs} SPEC ABF 2..3 x = 3 SPEC EBG 0..2 x < 2 INVARSPEC next(x) >= x")),
        (
            "uhh",
            &format!(
                "{stairs} PSLSPEC always {{x = 0; x = 1}} |=> eventually! x = 3; SPEC AF x = 3 COMPUTE MIN [x = 0, x = 3]"
            ),
        ),
    ] {
        assert_eq!(letters("m.smv", &main(body)), expected, "{body}");
    }
}

/// Checks the one formula of a model, which is named `p`, and asks NuSMV too where that is installed.
#[track_caller]
fn assert_truth(body: &str, holds: bool) {
    let text = main(body);
    assert_eq!(letters("m.smv", &text), if holds { "h" } else { "f" }, "{body}");
    if let Some((truths, printed)) = nusmv(&text) {
        assert_eq!(truths, Truths::from([("p".to_owned(), holds)]), "{body}\n{printed}");
    }
}

#[test]
fn an_invariant_skips_dead_ends_exactly_if_it_mentions_a_move() {
    let on_moves = [
        "next(x) <= 2",
        "next(x) >= 1",
        "next(x) = next(x)",
        "j <= 1",
        "0 * j = 0",
        "(TRUE | i)",
        "case TRUE : TRUE; TRUE : i; esac",
        "in_range",
        "inner.argument <= 2",
        "(table[1] | TRUE)",
        "(table[k] | TRUE)",
        "ones[j] = 1",
        "(inner.running | TRUE)",
    ];
    let on_states = [
        "TRUE",
        "next(3) = 3",
        "next(k) = k",
        "next(k) + k != 1",
        "next(ones[0]) = 1",
        "single = 1",
        "table[0]",
        "table[0 * j]",
    ];
    for (conditions, holds) in [(&on_moves[..], true), (&on_states, false)] {
        for condition in conditions {
            // The dead end is the only state with `x = 2`. The first line has a definition read before the formula.
            let body = format!(
                "TRANS x < 2 & next(x) = x + 1 & in_range  INIT x = 0
                VAR x : 0..2; ones : array 0..1 of 1..1; inner : process m(next(x));
                FROZENVAR k : 0..1;
                IVAR i : boolean; j : 0..1; single : 1..1;
                DEFINE in_range := next(x) <= 2; table := [TRUE, i];
                INVARSPEC NAME p := x < 2 & {condition}
                MODULE m(given) DEFINE argument := given;"
            );
            assert_truth(&body, holds);
        }
    }
}

#[test]
fn quotes_are_part_of_a_name() {
    for (body, holds) in [
        (r#"VAR s : {"a", a}; INVARSPEC NAME p := s = a"#, false),
        (r#"CONSTANTS "a", a; INVARSPEC NAME p := a != "a""#, true),
        (r#"VAR x : boolean; "x" : boolean; INVARSPEC NAME "p" := x = "x""#, false),
        (r#"VAR "a.b" : boolean; a : m; INVARSPEC NAME p := "a.b" = a.b MODULE m VAR b : boolean;"#, false),
        (r#"VAR "a[0]" : boolean; a : array 0..0 of boolean; INVARSPEC NAME p := "a[0]" = a[0]"#, false),
        (r#"VAR "" : boolean; INVARSPEC NAME p := "" | !"""#, true),
        (r#"VAR a : "main"(TRUE, FALSE); INVARSPEC NAME p := a.d MODULE "main"(q, "q") DEFINE d := q & !"q";"#, true),
    ] {
        assert_truth(body, holds);
    }
    for body in [r#"VAR "x" : boolean; INVARSPEC x"#, r#"VAR x : boolean; INVARSPEC "x""#, r#"VAR a : "m"; MODULE m"#] {
        assert!(read("m.smv", &main(body)).err().unwrap().contains("E201"), "{body}");
    }
    let formulas = r#"INVARSPEC NAME "p" := TRUE INVARSPEC NAME p := TRUE INVARSPEC NAME "not q" := TRUE"#;
    let (model, _) = read("m.smv", &main(&format!("VAR x : boolean; {formulas}"))).unwrap();
    assert_eq!(model.claim_names().collect::<Vec<_>>(), ["\"p\"", "p", "not q"]);
}

#[test]
fn an_export_keeps_names_apart_that_smv_would_spell_alike() {
    let spec = crate::spec(
        r#"system S {
          var a_b: bool = true  var `a"b`: bool = false  var `"a_b"`: bool = true  var next: bool = false
          action `a_b` { next := not next }
          invariant `not up`: a_b
          reachable up: next
          invariant `X"`: `a"b`
          invariant X_: `"a_b"`
        }"#,
    );
    let text = downbeat::load::to_smv(&spec.models[0]).unwrap().text;
    let expected = [
        ("in_range", true),
        ("no_deadlock", true),
        ("not up", true),
        ("not up_1", false),
        ("X_", false),
        ("X__1", true),
    ];
    let expected: Truths = expected.into_iter().map(|(name, holds)| (name.to_owned(), holds)).collect();
    let results = read("m.smv", &text).unwrap_or_else(|errors| panic!("{errors}\n{text}")).1.results;
    let ours: Truths = results.into_iter().map(|result| (result.claim, result.verdict == Verdict::Holds)).collect();
    assert_eq!(ours, expected, "{text}");
    if let Some((theirs, printed)) = nusmv(&text) {
        assert_eq!(theirs, expected, "{text}\n{printed}");
    }
}

#[test]
fn ispl_has_its_own_meaning() {
    let both = "x = 1 if x = 0; y = true if y = false;";
    for (expected, text) in [
        ("fhh", agent(both, "Formulae EX (!zero and lit); EX lit; AX (zero -> lit); end Formulae")),
        ("h", format!("Semantics = SA; {}", agent(both, "Formulae AX (!zero and lit); end Formulae"))),
        (
            "hhfhu",
            agent("x = 3 if x = 0;", "Formulae EF three; AX AX zero; EX EG three; AX half; LTL F zero; end Formulae"),
        ),
        (
            "fh",
            agent(
                "x = 3 if x = 0; x = 2 if x = 0;",
                "Fairness !zero; end Fairness Formulae EF three; AX !three; end Formulae",
            ),
        ),
        ("ff", agent("x = x - 1 if x = 0; x = (x + 1) / 2 if y = false;", "Formulae EX zero; EX !zero; end Formulae")),
        (
            "hhhh",
            agent(
                "x = 0 if Action = b;",
                "Groups g = {P}; end Groups Formulae K(P, zero); <g>X zero; CTL* A G zero; AG zero; end Formulae",
            ),
        ),
        ("fu", agent("x = x - 1 if x = 0;", "Formulae LTL three; LTL F three; end Formulae")),
        (
            "hff",
            agent(both, "Formulae half; zero; lit; end Formulae")
                .replace("P.x / 2 > 1", "1 / P.x + 1 / P.x > 0")
                .replace("if P.x = 0;", "if 1 / P.x = (0 - 1) / P.x;"),
        ),
        ("u", agent("x = 0 if Action = b;", "Fairness AF zero; end Fairness Formulae AG zero; end Formulae")),
    ] {
        assert_eq!(letters("m.ispl", &text), expected, "{text}");
    }
}

#[test]
fn a_dead_end_gets_a_note() {
    let notes = |guard: &str| {
        read("m.smv", &main(&format!("VAR x : boolean; TRANS {guard} INVARSPEC TRUE"))).unwrap().1.notes.len()
    };
    assert_eq!([notes("x"), notes("x -> next(x)"), notes("x -> next(x) FAIRNESS !x SPEC AG !x")], [1, 0, 0]);
}

#[test]
fn a_model_without_a_formula_is_counted_and_searched_for_dead_ends() {
    let outcome = |name: &str, text: &str| {
        let (_, checked) = read(name, text).unwrap();
        let [result] = &checked.results[..] else { panic!("{:?}", checked.results) };
        assert_eq!(result.claim, "no_deadlock");
        (
            checked.states.clone().unwrap().to_string(),
            crate::trace(result).map(|trace| trace.steps.len()),
            result.is_warning(),
        )
    };
    let counter = "VAR n : 0..2; INIT n = 0 TRANS next(n) = n + 1";
    assert_eq!(outcome("m.smv", &main(counter)), ("3".into(), Some(2), true));
    assert_eq!(outcome("m.smv", &main(&format!("{counter} | next(n) = n FAIRNESS FALSE"))), ("3".into(), None, false));
    assert_eq!(outcome("m.ispl", &agent("x = 3 if x = 0;", "")), ("2".into(), Some(1), true));
}

#[test]
fn a_formula_that_we_lack_costs_no_search() {
    let (_, checked) = read("m.smv", &main("VAR x : boolean; PSLSPEC always x;")).unwrap();
    assert_eq!((checked.effort.work, checked.results[0].remark.as_deref()), (0, Some("PSL is not supported")));
}

#[test]
fn an_input_that_picks_the_mover_gives_local_steps() {
    let each: String = (0..6)
        .map(|n| format!("VAR x{n} : 0..2; ASSIGN next(x{n}) := pick = {n} ? {{0, (x{n} + 1) mod 3}} : x{n};\n"))
        .collect();
    let (model, _) = read("m.smv", &main(&format!("IVAR pick : 0..5; {each} INVARSPEC TRUE"))).unwrap();
    assert!(model.steps.len() == 6 && model.steps.iter().all(|step| step.command.updates.len() == 1));
    assert_eq!(model.steps[4].label, "pick = 4");
}

#[test]
fn bad_files_are_refused_at_their_causes() {
    let smv = [
        "VAR x : 0..3; y : boolean; ASSIGN next(x) := y ? x + 1 : 0;",
        "VAR x : {a, b, c}; ASSIGN next(x) := case x = a : b; x = b : c; esac;",
        "VAR x : 0..2; INVARSPEC 4 / x > 0 INVARSPEC x-1 = 0 SPEC G x = 0",
        "VAR x : boolean; ASSIGN init(x) := 0;",
        "IVAR i : boolean; SPEC AG i",
        "VAR x : bolean;",
        "VAR x : boolean y : word[3]; ASSIGN next(x) = x; SPEC AG (x",
        "VAR x : word[3]; y : signed word[3]; ASSIGN next(x) := y; INVARSPEC x + 1 = x INVARSPEC (x << x) = x[3:0]",
        "VAR x : word[3]; INVARSPEC x = 0ud3_8 INVARSPEC x = 0ud_1 INVARSPEC x in {x, x} INVARSPEC x / x = rezise(x, 3)",
        "VAR a : array 0..1 of 0..1; b : array 1..2 of 0..1; ASSIGN a := b; init(b) := 0; INVARSPEC (x << x) = x",
        "VAR memory : array word[2] of boolean;",
        "VAR a : main;",
        "VAR x : boolean; y : boolean; DEFINE d := !d; ASSIGN x := y; y := x; next(x) := x; INVARSPEC d",
        "VAR x : boolean; INIT x & !x INVARSPEC x",
        "VAR p : process o; LTLSPEC G F prunning MODULE o VAR t : {idle, busy}; DEFINE busy := idle; INVARSPEC t = busy",
        "VAR x : 0..2; INVARSPEC 4 / x > 0 | 2 / x > 0",
    ];
    let ispl = [
        agent("x = 4 if z = 0; y = 1 if Action = c; y = true if Action = c;", "Formulae zero; end Formulae"),
        agent("x = 1 if x = 0", "Formulae AG zero and; end Formulae"),
        agent("x = 1 if x = 0;", "Formulae AG zeros; LTL AG zero; end Formulae"),
        agent(
            "x = 1 if x = 0;",
            "Groups g = {P}; end Groups Formulae K(g, zero); <P>X zero; CTL* F zero; GK(g); end Formulae",
        ),
    ];
    let errors = smv.iter().map(|body| read("m.smv", &main(body))).chain(ispl.iter().map(|text| read("m.ispl", text)));
    insta::assert_snapshot!(errors.map(|read| read.err().unwrap()).collect::<String>());
}

#[test]
fn the_monitor_in_ispl_gives_the_verdicts_of_its_twin() {
    let [twin, own] = ["orch", "ispl"].map(|ending| {
        let path = format!("{}/specs/monitor.{ending}", env!("CARGO_MANIFEST_DIR"));
        let text = std::fs::read_to_string(&path).unwrap().replace("  !AG !(ready", "  AG !(ready");
        read(&path, &text).unwrap().1.results.iter().map(|result| result.verdict).collect::<Vec<_>>()
    });
    assert!(twin[2..] == own && own[5] == Verdict::Fails);
}
