//! Replays a recorded trace against a model that may have changed since, and reports the claims that it decides.

use crate::budget::Budget;
use crate::load::Recording;
use crate::model::{Answer, Branch, Claim, Evaluator, Goal, Model, Role, State, StepId, Trace, View, replay};

/// The most states that are followed at one position. Several can fit where the recording lacks some variables.
const MAX_CANDIDATES: usize = 10_000;

/// The outcome of replaying a recording.
pub struct Rerun<'m> {
    /// The run of the model, as far as the recording could be followed.
    pub trace: Option<Trace>,
    /// Why the recording could not be followed to its end, if it could not.
    pub obstacle: Option<String>,
    /// Whether some states that fit were not followed, in which case an obstacle proves nothing.
    pub is_cut_short: bool,
    /// Caveats for the user, such as variables that only one side has, or a loop that does not close.
    pub notes: Vec<String>,
    /// The claims that the run decides, and whether each holds.
    pub shows: Vec<(&'m Claim, bool)>,
}

/// The cells of a recorded value, or why the value does not fit the view as it is now.
type Cells = Result<Vec<i64>, String>;
/// What the recording says of the model's views at one position.
type Recorded = [Option<Cells>];
/// The states that fit one position, each with the step that led to it and its predecessor's index in the layer before.
type Layer = indexmap::IndexMap<State, (StepId, usize)>;

/// Returns the state with the recorded values, if they determine every variable.
fn determined_state(model: &Model, recorded: &Recorded) -> Option<State> {
    let mut state = vec![None; model.variables.len()];
    for (view, cells) in model.views.iter().zip(recorded) {
        view.variables().zip(cells.as_ref()?.as_ref().ok()?).for_each(|(var, &cell)| state[var] = Some(cell));
    }
    state.into_iter().collect()
}

/// Returns the first view on which `state` disagrees with the recording, and the recorded value.
fn difference<'v>(model: &'v Model, recorded: &'v Recorded, state: &[i64]) -> Option<(&'v View, &'v Cells)> {
    let mut given = model.views.iter().zip(recorded).filter_map(|(view, cells)| Some((view, cells.as_ref()?)));
    given.find(|(view, cells)| cells.as_deref() != Ok(&state[view.variables()]))
}

/// A breadth-first search for runs that fit the recording, with one layer of states for each position.
struct Replayer<'m> {
    evaluator: Evaluator<'m>,
    layers: Vec<Layer>,
    is_cut_short: bool,
}

impl Replayer<'_> {
    /// Adds the layer of successors by `steps` that fit `recorded`, or of initial states if `steps` is `None`. If none
    /// fits, the error says what the model does instead.
    fn advance(&mut self, steps: Option<&[StepId]>, recorded: &Recorded) -> Result<(), String> {
        let evaluator = self.evaluator;
        let model = self.evaluator.model;
        let mut layer = Layer::new();
        let target = determined_state(model, recorded);
        let origin = evaluator.origin();
        let sources: Vec<&State> = self.layers.last().map_or(vec![&origin], |last| last.keys().collect());
        let steps: Vec<Option<StepId>> = steps.map_or(vec![None], |steps| steps.iter().copied().map(Some).collect());
        let find = |step: Option<StepId>,
                    from: &State,
                    target: Option<&[i64]>,
                    pick: &mut dyn FnMut(State) -> Option<State>| {
            let pick = |branch| if let Branch::Move { to, .. } = branch { pick(to) } else { None };
            match step {
                Some(step) => evaluator.find_in_step(step, from, target, pick),
                None => evaluator.find(&model.initial, from, target, pick),
            }
        };
        for (position, from, step) in
            sources.iter().enumerate().flat_map(|(index, from)| steps.iter().map(move |&step| (index, from, step)))
        {
            find(step, from, target.as_deref(), &mut |to| {
                if difference(model, recorded, &to).is_some() {
                    return None;
                }
                self.is_cut_short |= layer.len() == MAX_CANDIDATES;
                if layer.len() < MAX_CANDIDATES {
                    layer.entry(to.clone()).or_insert((step.unwrap_or(0), position));
                }
                (target.is_some() || self.is_cut_short).then_some(to)
            });
        }
        if !layer.is_empty() {
            self.layers.push(layer);
            return Ok(());
        }
        // Nothing fits. Explain that by a fault, by a successor that differs, or else by the step being disabled.
        let reached = self.trace().and_then(|trace| evaluator.fault_at_end(&trace));
        if let Some(reached) = reached.filter(|reached| reached.step.is_some() && steps.contains(&reached.step)) {
            return Err(format!("breaks `{}`: {}", model.faults[reached.fault].claim, reached.what));
        }
        let other = steps.iter().find_map(|&step| find(step, sources[0], None, &mut Some));
        Err(match other.as_ref().and_then(|to| difference(model, recorded, to).map(|found| (to, found))) {
            Some((to, (view, cells))) => {
                let value = match cells {
                    Ok(cells) => view.decode(cells).to_string(),
                    Err(why) => format!("a value that does not fit: {why}"),
                };
                format!("gives {} = {}, where the trace has {value}", view.name, view.value(to))
            }
            None => "is not enabled".into(),
        })
    }

    /// Reconstructs a run that ends in the first state of the last layer.
    fn trace(&self) -> Option<Trace> {
        let mut states = Vec::new();
        let mut steps = Vec::new();
        let mut position = 0;
        for layer in self.layers.iter().rev() {
            let (state, &(step, before)) = layer.get_index(position)?;
            states.push(state.clone());
            steps.push(step);
            position = before;
        }
        steps.pop()?;
        steps.reverse();
        Some(Trace { states: states.into_iter().rev().collect(), steps, loop_start: None, may_be_long: false })
    }

    /// Follows the recording from its start. The error names the first step that the model cannot take.
    fn follow(&mut self, recording: &Recording) -> Result<(), String> {
        let model = self.evaluator.model;
        let read = |view: &View, json| recording.spelling.read(json, view, model);
        let mut recorded: Vec<_> =
            model.views.iter().map(|view| recording.start.get(&view.name).map(|json| read(view, json))).collect();
        if recorded.iter().all(Option::is_none) && !recording.start.is_empty() {
            return Err("it has none of the spec's variables".into());
        }
        self.advance(None, &recorded).map_err(|instead| format!("the start {instead}"))?;
        for (number, (label, values)) in (1..).zip(&recording.steps) {
            // A view that the step does not mention keeps its recorded value.
            for (view, cells) in model.views.iter().zip(&mut recorded) {
                if let Some(json) = values.get(&view.name) {
                    *cells = Some(read(view, json));
                }
            }
            let steps: Vec<StepId> =
                model.steps_where(|_, step| label.as_ref().is_none_or(|label| step.label == *label)).ones().collect();
            let name = label.as_ref().map_or(format!("step {number}"), |label| format!("step {number}, `{label}`,"));
            match self.advance(Some(&steps), &recorded) {
                Err(_) if steps.is_empty() => return Err(format!("{name} is not in the spec")),
                Err(_) if label.is_none() => return Err(format!("{name} is no move of the spec")),
                advanced => advanced.map_err(|instead| format!("{name} {instead}"))?,
            }
        }
        Ok(())
    }
}

/// Returns the claims that the trace decides. It cannot show that a CTL formula fails, or that there is no way back.
fn shows<'m>(model: &'m Model, trace: &Trace) -> Vec<(&'m Claim, bool)> {
    let mut shown = indexmap::IndexMap::new();
    let answer = Answer::shown(false, trace.clone());
    for index in 0..trace.states.len() {
        let seen = super::decided_claims(model, trace, index);
        if seen.iter().any(|(claim, _)| matches!(claim.goal, Goal::NoFault)) {
            return seen;
        }
        shown.extend(seen.into_iter().map(|(claim, holds)| (&claim.name, (claim, holds))));
    }
    // These claims are refuted by the trace as a whole, so try it as a counterexample to each.
    let is_shown = |claim: &&Claim| {
        matches!(claim.goal, Goal::NoDeadlock { .. } | Goal::Settles { .. } | Goal::Ltl(_))
            && !matches!(claim.role, Role::VacuityCheck { .. })
            && replay(model, claim, &answer, &Budget::default()).is_ok()
    };
    shown.extend(model.claims.iter().filter(is_shown).map(|claim| (&claim.name, (claim, false))));
    shown.into_values().collect()
}

/// Replays `recording` in `model` as far as it fits. Claims are judged only if all of it does.
pub fn rerun<'m>(model: &'m Model, recording: &Recording) -> Rerun<'m> {
    let mut replayer = Replayer { evaluator: Evaluator::new(model), layers: Vec::new(), is_cut_short: false };
    let obstacle = replayer.follow(recording).err();
    let mut trace = replayer.trace();
    let known: hashbrown::HashSet<&String> = model.views.iter().map(|view| &view.name).collect();
    let gone =
        recording.start.keys().filter(|name| !known.contains(name)).map(|name| format!("the spec has no `{name}`"));
    let new = model.views.iter().filter(|view| !recording.start.contains_key(&view.name));
    let mut notes: Vec<String> = gone.chain(new.map(|view| format!("the trace has no `{}`", view.name))).collect();
    if replayer.layers.iter().any(|layer| layer.len() > 1) {
        notes.push("several runs fit it and one is judged, so another may break a claim".into());
    }
    // A recorded lasso stays one only if its loop still closes.
    if let (Some(trace), Some(start), None) = (&mut trace, recording.loop_start, &obstacle) {
        let closes = start < trace.steps.len() && trace.states[start] == *trace.last();
        trace.loop_start = closes.then_some(start);
        let fairness = model.claims.iter().map(|claim| &claim.fairness).max_by_key(|all| all.len());
        let is_fair = fairness
            .into_iter()
            .flat_map(|all| all.iter())
            .all(|constraint| replayer.evaluator.loop_meets(trace, constraint));
        if !closes || !is_fair {
            notes.push(if closes { "its loop is not fair" } else { "its loop does not close" }.into());
        }
    }
    let shows = trace.as_ref().filter(|_| obstacle.is_none()).map_or(Vec::new(), |trace| shows(model, trace));
    Rerun { trace, obstacle, is_cut_short: replayer.is_cut_short, notes, shows }
}
