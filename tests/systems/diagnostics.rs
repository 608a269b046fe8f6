//! Each file under `tests/errors` is refused, with the snapshot's messages.

use crate::compile;

#[test]
fn every_error_is_as_its_snapshot() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/errors");
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let errors = compile(&std::fs::read_to_string(&path).unwrap()).err().unwrap();
        insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), errors);
    }
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let system = |inside: String| format!("system S {{ var x: 0..9 = 0  {inside} }}");
    let chain: String = (0..300).map(|link| format!("def d{link} = d{} ", link + 1)).collect();
    for text in [
        system(format!("invariant p: {}true{}", "(".repeat(100_000), ")".repeat(100_000))),
        system(format!("invariant p: {}true", "not ".repeat(100_000))),
        system(format!("invariant p: 0 < x{}", " + x".repeat(100_000))),
        system(format!("action a {{ {} {} }}", "if true { ".repeat(2000), "}".repeat(2000))),
        system(format!("{chain} def d300 = 1")),
        system("var big[0..999, 0..999]: bool = false".into()),
        system("var wide: 0..99999999999 = 0".into()),
        system("event e(a: 0..999, b: 0..999) { }".into()),
        system("invariant p: all(a in 0..99999: all(b in 0..99999: a + b >= 0))".into()),
        system("action a { for i in 0..99999 { x := (x * x + i) % 10 } }".into()),
        system("invariant p: x * 9223372036854775807 > 0".into()),
    ] {
        let errors = compile(&text).err().unwrap();
        assert!(errors.starts_with("error[E003]"), "{}", &errors[..200]);
    }
}

#[test]
fn a_spec_cut_or_changed_anywhere_gives_errors_or_a_model_and_never_a_panic() {
    let texts = [
        include_str!("../specs/semantics.orch"),
        include_str!("../../specs/monitor.orch"),
        include_str!("../../specs/server.orch"),
    ];
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for round in 0..3000 {
        let mut words: Vec<&str> = texts[round % 3].split_inclusive([' ', '(', '[', '.', ':']).collect();
        let (place, other) = (rng.usize(..words.len()), rng.usize(..words.len()));
        match rng.u8(..4) {
            0 => words.truncate(place),
            1 => _ = words.remove(place),
            2 => words.insert(place, words[other]),
            _ => words[place] = words[other],
        }
        refused += usize::from(compile(&words.concat()).is_err());
    }
    assert!((1000..3000).contains(&refused));
}
