//! Logs of random runs, some of them damaged, against a plain search that keeps every state and caches nothing.

use std::collections::{BTreeMap, BTreeSet};

use downbeat::load::{self, Spelling};
use downbeat::model::{Branch, Evaluator, Model, State, Value};
use downbeat::simulate::rerun;
use downbeat::validate::{self, Conclusion, Options, Tuning};
use fastrand::Rng;
use serde_json::{Map, json};

use super::{generate, seeds_or};
use crate::logs::MAIL;
use crate::spec;
use crate::spelling::{plain_json, spelt};

struct Line {
    step: Option<String>,
    /// Views by their index.
    values: Vec<(usize, Value)>,
}

fn initial_states(model: &Model) -> BTreeSet<State> {
    let evaluator = Evaluator::new(model);
    let mut states = BTreeSet::new();
    evaluator.find(&model.initial, &evaluator.origin(), None, |branch| {
        if let Branch::Move { to, .. } = branch {
            states.insert(to);
        }
        None::<()>
    });
    states
}

/// The label without its index, which is 0 or 1 here, and its arguments.
fn family(label: &str) -> String {
    if label.starts_with('(') {
        label.into()
    } else {
        label.replace("[0]", "").replace("[1]", "").split('(').next().unwrap().into()
    }
}

fn means(name: &str, label: &str) -> bool {
    name == label || name == family(label)
}

fn successors(model: &Model, states: &BTreeSet<State>, is_wanted: impl Fn(&str) -> bool) -> BTreeSet<State> {
    let moves = states.iter().flat_map(|state| Evaluator::new(model).moves(state));
    moves.filter(|(step, _)| is_wanted(&model.steps[*step].label)).map(|(_, to)| to).collect()
}

/// Returns the number of the first line that is not explained, and of the states before it.
fn first_unexplained(model: &Model, lines: &[Line], options: &Options) -> Option<(usize, usize)> {
    let may_be_unlogged = |label: &str| {
        let is_among = |names: &[String]| names.iter().any(|name| means(name, label));
        (options.unlogged.is_empty() || is_among(&options.unlogged)) && !is_among(&options.logged)
    };
    let mut states = initial_states(model);
    for (number, line) in (1..).zip(lines) {
        let before = states.len();
        let mut newest = states.clone();
        for _ in 0..options.max_gap.unwrap_or(usize::MAX) {
            newest = &successors(model, &newest, may_be_unlogged) - &states;
            states.extend(newest.clone());
            if newest.is_empty() {
                break;
            }
        }
        states = match &line.step {
            Some(name) => successors(model, &states, |label| means(name, label)),
            None => &states | &successors(model, &states, |_| true),
        };
        states.retain(|state| line.values.iter().all(|(view, value)| model.views[*view].value(state) == *value));
        if states.is_empty() {
            return Some((number, before));
        }
    }
    None
}

/// Logs some steps and variables of a random run. With `damage`, it may swap two lines or mistake a step.
fn random_log(model: &Model, rng: &mut Rng, damage: bool) -> Vec<Line> {
    let Some(mut state) = rng.choice(initial_states(model)) else { return Vec::new() };
    let dropped = rng.choice([0.0, 0.0, 0.3]).unwrap();
    let shown = rng.choice([0.2, 0.6, 1.0]).unwrap();
    let mut lines = Vec::new();
    for _ in 0..12 {
        let Some((step, to)) = rng.choice(Evaluator::new(model).moves(&state)) else { break };
        state = to;
        let step = if damage && rng.u8(..12) == 0 { rng.usize(..model.steps.len()) } else { step };
        let label = &model.steps[step].label;
        let views = (0..model.views.len()).filter(|_| rng.f64() < shown);
        let values: Vec<_> = views.map(|view| (view, model.views[view].value(&state))).collect();
        let step = (values.is_empty() || rng.bool()).then(|| if rng.bool() { label.clone() } else { family(label) });
        lines.extend((rng.f64() >= dropped).then_some(Line { step, values }));
    }
    if damage && !lines.is_empty() {
        let [first, second] = [(); 2].map(|()| rng.usize(..lines.len()));
        lines.swap(first, second);
    }
    lines
}

fn text(model: &Model, lines: &[Line]) -> String {
    let line = |Line { step, values }: &Line| {
        let state: Map<_, _> =
            values.iter().map(|(view, value)| (model.views[*view].name.clone(), plain_json(value))).collect();
        format!("{}\n", json!({ "step": step, "state": state }))
    };
    lines.iter().map(line).collect()
}

fn random_options(model: &Model, rng: &mut Rng) -> Options {
    let mut names = || {
        let count = rng.choice([0, 0, 1, 3]).unwrap();
        (0..count).map(|_| family(&rng.choice(&model.steps).unwrap().label)).collect()
    };
    Options {
        logged: names(),
        unlogged: names(),
        max_gap: rng.choice([None, None, Some(0), Some(1), Some(2)]).unwrap(),
        ..Options::default()
    }
}

#[test]
fn the_first_unexplained_line_is_the_plain_searchs() {
    let mut seen = BTreeMap::<&str, usize>::new();
    for seed in seeds_or(0..500) {
        let system = if seed % 10 == 0 { MAIL.to_owned() } else { generate::system(seed).to_string() };
        let model = &spec(&system).models[0];
        let rng = &mut Rng::with_seed(seed);
        for damage in [false, true, true] {
            let lines = random_log(model, rng, damage);
            if lines.is_empty() {
                continue;
            }
            let log = text(model, &lines);
            let usual = random_options(model, rng);
            let expected = first_unexplained(model, &lines, &usual);
            let tuning = Tuning {
                beam: rng.usize(1..3),
                cached_cells: rng.choice([0, 100, 1 << 20]).unwrap(),
                max_listed_successors: rng.usize(..4),
                max_pending_lines: rng.usize(1..12),
            };
            let cramped = Options { tuning, ..usual.clone() };
            let limited = Options { max_states: rng.usize(1..12), ..cramped.clone() };
            for options in [usual, cramped, limited] {
                let Options { logged, unlogged, max_gap, max_states, tuning, .. } = &options;
                let context = || {
                    format!("seed {seed} {logged:?} {unlogged:?} {max_gap:?} {max_states} {tuning:?}\n{log}{system}")
                };
                let found = validate::log(model, "log".as_ref(), log.as_bytes(), &options).unwrap();
                let kind = match &found.conclusion {
                    Conclusion::Path => {
                        assert_eq!((expected, found.explained), (None, lines.len()), "{}", context());
                        // Without a note, the log has to be a path just as it stands.
                        if found.notes.is_empty() && logged.is_empty() && unlogged.is_empty() && max_gap.is_none() {
                            let strict = Options { max_gap: Some(0), ..Options::default() };
                            assert_eq!(first_unexplained(model, &lines, &strict), None, "{}", context());
                        }
                        "path"
                    }
                    Conclusion::Unexplained(mismatch) => {
                        let allowed = mismatch.allowed.as_ref().unwrap();
                        assert_eq!(Some((mismatch.line, allowed.states)), expected, "{}", context());
                        let Some(conflict) = &allowed.conflict else {
                            let step = mismatch.step.as_ref().unwrap();
                            assert!(!allowed.steps.iter().any(|label| means(step, label)), "{}", context());
                            *seen.entry("disabled").or_default() += 1;
                            continue;
                        };
                        let values = &conflict.possible.values;
                        assert!(!values.is_empty() && !values.contains(&conflict.logged), "{}", context());
                        "conflict"
                    }
                    Conclusion::Unknown { .. } => {
                        let is_explained = expected.is_none_or(|(line, _)| found.explained < line);
                        assert!(*max_states < validate::MAX_STATES && is_explained, "{}", context());
                        "unknown"
                    }
                };
                *seen.entry(kind).or_default() += 1;
            }
        }
    }
    assert!(seen.len() == 4 && seen.values().all(|&count| count >= 50), "{seen:?}");
}

#[test]
fn a_saved_trace_with_structured_values_replays() {
    let model = &spec(MAIL).models[0];
    let file = tempfile::NamedTempFile::new().unwrap();
    for seed in seeds_or(0..40) {
        let mut rng = Rng::with_seed(seed);
        let mut states = vec![rng.choice(initial_states(model)).unwrap()];
        let mut labels = vec!["init"];
        for position in 0..15 {
            let (step, to) = rng.choice(Evaluator::new(model).moves(&states[position])).unwrap();
            states.push(to);
            labels.push(&model.steps[step].label);
        }
        let values = |position: usize, spelling| -> Map<_, _> {
            model
                .views
                .iter()
                .map(|view| (view.name.clone(), spelt(&view.value(&states[position]), spelling)))
                .collect()
        };
        let step = |position: usize| json!({ "step": labels[position], "changes": values(position, Spelling::Json) });
        let trace = json!({ "start": values(0, Spelling::Json), "steps": Vec::from_iter((1..states.len()).map(step)) });
        let itf_states = Vec::from_iter((0..states.len()).map(|position| values(position, Spelling::Itf)));
        for saved in [json!({ "results": [{ "trace": trace }] }), json!({ "states": itf_states })] {
            std::fs::write(file.path(), saved.to_string()).unwrap();
            let again = rerun(model, &load::load_traces(file.path()).unwrap()[0]);
            assert_eq!((again.obstacle, &again.trace.unwrap().states[..]), (None, &states[..]), "seed {seed}");
        }
    }
}
