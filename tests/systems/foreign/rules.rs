//! What NuSMV 2.7.0 and MCMAS 1.3.0 make of small models, and what is wrong with bad ones.

use downbeat::check::Verdict;

use super::read;

/// A letter for each formula: `h` holds, `f` fails, `u` is unknown.
fn letters(name: &str, text: &str) -> String {
    let (_, checked) = read(name, text).unwrap_or_else(|errors| panic!("{errors}\n{text}"));
    checked.results.iter().map(|result| ['h', 'f', 'u'][result.verdict as usize]).collect()
}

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
            "uhu",
            &format!(
                "{stairs} PSLSPEC always {{x = 0; x = 1}} |=> eventually! x = 3; SPEC AF x = 3 COMPUTE MIN [x = 0, x = 3]"
            ),
        ),
    ] {
        assert_eq!(letters("m.smv", &main(body)), expected, "{body}");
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
            "uuuh",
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
        "VAR x : unsigned word[3];",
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
