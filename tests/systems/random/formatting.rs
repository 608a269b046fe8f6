//! Formatting keeps a spec's words, comments and meaning, and has one result.

use downbeat::load;
use fastrand::Rng;

use super::{generate, seeds_or};
use crate::compile;

fn formatted(text: &str) -> String {
    load::format(Default::default(), text).unwrap_or_else(|errors| panic!("{errors:?}\n{text}"))
}

/// The code without blanks, and the comments.
fn parts(text: &str) -> (String, Vec<&str>) {
    let lines = text
        .lines()
        .map(|line| line.split_once("//").map_or((line, None), |(code, comment)| (code, Some(comment.trim()))));
    (
        lines.clone().flat_map(|(code, _)| code.split_whitespace()).collect(),
        lines.filter_map(|(_, comment)| comment).collect(),
    )
}

/// With other blanks between its words and around its brackets, and perhaps comments and blank lines among them.
fn scattered(text: &str, rng: &mut Rng, has_comments: bool) -> String {
    let code: Vec<&str> = text.lines().map(|line| line.split("//").next().unwrap()).collect();
    // Every other part is a string, which has to stay one word.
    let spread_part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.replace('(', " ( ").replace(')', " ) ").replace(',', " , ").replace('}', " } "),
        _ => part.replace(' ', ""),
    };
    let spread = Vec::from_iter(code.join(" ").split('"').enumerate().map(spread_part)).join("\"");
    let gap = |word: &str| match rng.u8(..40) {
        0 if has_comments => format!("{word} // {}\n", rng.u32(..)),
        1 if has_comments => format!("{word}\n\n  // {} ä\n// }}\n", rng.u32(..)),
        2 if has_comments => format!("{word}\n\n\n"),
        3..10 => format!("{word}\n\t"),
        _ => format!("{word} "),
    };
    spread.split_whitespace().map(gap).collect()
}

fn holds_for(text: &str, rng: &mut Rng) -> String {
    let [first, second] = [(); 2].map(|()| formatted(&scattered(text, rng, false)));
    assert_eq!(first, second);
    let before = scattered(text, rng, true);
    let after = formatted(&before);
    assert_eq!(parts(&before), parts(&after), "{after}");
    assert_eq!(formatted(&after), after);
    assert_eq!(formatted(&before.replace('\n', "\r\n")), after.replace('\n', "\r\n"));
    after
}

#[test]
fn a_random_system_lowers_to_the_same_model() {
    for seed in seeds_or(0..300) {
        let text = generate::system(seed).to_string();
        let after = holds_for(&text, &mut Rng::with_seed(seed));
        // SMV says every step and claim, and nothing of the text.
        let meaning =
            |text: &str| compile(text).ok().map(|spec| load::to_smv(&spec.models[0]).map(|written| written.text));
        assert_eq!(meaning(&text), meaning(&after), "seed {seed}\n{after}");
    }
}

#[test]
fn our_own_specs_are_in_the_style_and_survive_any_layout() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = ["specs", "examples", "docs"].into_iter().flat_map(|folder| walkdir::WalkDir::new(root.join(folder)));
    let paths: Vec<_> = files
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|own| own == "orch"))
        .collect();
    assert!(paths.len() > 20);
    for path in paths {
        let text = std::fs::read_to_string(&path).unwrap();
        assert_eq!(formatted(&text), text, "{}", path.display());
        let count_models = |text: &str| {
            let loaded = load::load_text(&path, text.into(), &Default::default(), &mut Default::default());
            loaded.unwrap_or_else(|errors| panic!("{errors:?}\n{text}")).models.len()
        };
        for seed in 0..5 {
            assert_eq!(count_models(&holds_for(&text, &mut Rng::with_seed(seed))), count_models(&text));
        }
    }
}
