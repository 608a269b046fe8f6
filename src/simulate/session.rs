//! An interactive simulation: a run that the user extends, and takes back, one step at a time.

use std::path::Path;

use indexmap::IndexSet;

use crate::check::{ShownStep, shown_state, shown_step};
use crate::load::{self, Settings};
use crate::model::{Branch, Claim, Evaluator, Frame, Model, State, StepId, Trace, Value};
use crate::source::{Code, Diagnostic, Sources};

/// The limit on the branches that are tried of one step, or of the initial condition.
const MAX_BRANCHES: usize = 100_000;

/// A simulation of one model, with the run so far.
pub struct Session<'m> {
    /// The model that is simulated.
    pub model: &'m Model,
    /// The run so far. It is `None` until an initial state is picked.
    pub trace: Option<Trace>,
}

/// A transition that can be taken next, or an initial state that can be picked.
pub struct Move {
    /// The step, or `None` for the choice of an initial state.
    step: Option<StepId>,
    to: State,
    /// The move as it is shown to the user.
    pub shown: ShownStep,
}

/// The moves that are enabled in the current state.
#[derive(Default)]
pub struct Moves {
    /// The moves that were listed.
    pub found: Vec<Move>,
    /// Whether the listing stopped at a limit, so that there may be more.
    pub has_more: bool,
    /// A message for each step that would run into a fault.
    pub faults: IndexSet<String>,
}

impl<'m> Session<'m> {
    /// Starts a simulation. If the model has only one initial state, that is picked at once.
    pub fn new(model: &'m Model) -> Self {
        let mut session = Session { model, trace: None };
        let mut starts = session.moves(1, &|_| true);
        starts.found.pop().filter(|_| !starts.has_more).into_iter().for_each(|only| session.take(only));
        session
    }

    fn shown_start(&self, state: &[i64]) -> ShownStep {
        ShownStep { label: "start".into(), changes: shown_state(self.model, state), ..ShownStep::default() }
    }

    /// Lists the first `limit` enabled moves that `is_wanted` accepts, in the order of the spec.
    pub fn moves(&self, limit: usize, is_wanted: &dyn Fn(&ShownStep) -> bool) -> Moves {
        let evaluator = Evaluator::new(self.model);
        let mut moves = Moves::default();
        let from = self.trace.as_ref().map_or_else(|| evaluator.origin(), |trace| trace.last().clone());
        let steps: Vec<_> =
            if self.trace.is_some() { (0..self.model.steps.len()).map(Some).collect() } else { vec![None] };
        for step in steps {
            let mut seen = hashbrown::HashSet::new();
            let mut branches = 0..MAX_BRANCHES;
            let label = || step.map_or("start".into(), |step| self.model.steps[step].named_label());
            let visit = |branch| {
                match branch {
                    Branch::Fault { inputs, condition } => {
                        let what = fault(self.model, evaluator.frame(&from).with_inputs(&inputs), condition);
                        moves.faults.extend(
                            what.filter(|_| moves.faults.len() < limit)
                                .map(|what| format!("`{}` goes wrong: {what}", label())),
                        );
                    }
                    Branch::Move { to, .. } if seen.insert(to.clone()) => {
                        let shown =
                            step.map_or_else(|| self.shown_start(&to), |step| shown_step(self.model, step, &from, &to));
                        moves.found.extend(is_wanted(&shown).then_some(Move { step, to, shown }));
                    }
                    Branch::Move { .. } => {}
                }
                // Looking for one move more than the limit tells whether there are more.
                (moves.found.len() > limit || branches.next().is_none()).then_some(())
            };
            let is_cut = match step {
                Some(step) => evaluator.find_in_step(step, &from, None, visit),
                None => evaluator.find(&self.model.initial, &from, None, visit),
            };
            moves.has_more |= is_cut.is_some();
            if moves.found.len() > limit {
                break;
            }
        }
        moves.found.truncate(limit);
        moves
    }

    /// Extends the run by a move that [`Self::moves`] listed for the current state.
    pub fn take(&mut self, Move { step, to, .. }: Move) {
        match (&mut self.trace, step) {
            (Some(trace), Some(step)) => trace.push(step, to),
            _ => self.trace = Some(Trace::at(to)),
        }
    }

    /// Takes back the last move, or the choice of an initial state. Returns false if there is nothing to take back.
    pub fn undo(&mut self) -> bool {
        let Some(trace) = &mut self.trace else { return false };
        if trace.steps.pop().is_some() {
            trace.states.truncate_moves(trace.steps.len());
            return true;
        }
        *self = Session::new(self.model);
        self.trace.is_none()
    }

    /// Returns the claims that the last state or move decides, and whether each holds.
    pub fn decided_claims(&self) -> Vec<(&'m Claim, bool)> {
        self.trace.as_ref().map_or(Vec::new(), |trace| super::decided_claims(self.model, trace, trace.steps.len()))
    }

    /// Evaluates the expression `text` in the current state. For a model that is not from a spec, it has to be the name
    /// of a variable.
    pub fn evaluate(
        &self,
        text: &str,
        mut settings: Settings,
        sources: &mut Sources,
    ) -> Result<Value, Vec<Diagnostic>> {
        let refuse = |message: String| vec![Diagnostic::new(Code::Usage, message)];
        let state = self.trace.as_ref().ok_or_else(|| refuse("pick an initial state first".into()))?.last();
        if let Some(view) = self.model.views.iter().find(|view| view.name == text) {
            return Ok(view.value(state));
        }
        let file = self.model.span.file;
        let path = Path::to_owned(sources.path(file));
        let source = sources.text(file).to_owned();
        if !load::is_spec(&path) {
            return Err(refuse(format!("there is no variable `{text}`, and only specs have expressions to evaluate")));
        }
        // Load the spec again with the expression in it. The state fits that model only if the domains are the same.
        settings.question = Some((self.model.name.clone(), text.to_owned()));
        let is_same = |(_, model): &(_, Model)| {
            let domains = |model: &Model| {
                Vec::from_iter(
                    model.variables.iter().filter(|variable| !variable.auxiliary).map(|variable| variable.domain),
                )
            };
            domains(model) == domains(self.model)
        };
        let (term, model) = (load::load_text(&path, source, &settings, sources)?.term.filter(is_same))
            .ok_or_else(|| refuse("what the spec imports has changed meanwhile".into()))?;
        match fault(&model, Frame::new(&model.exprs, state), term.fault) {
            Some(what) => Err(refuse(format!("this has no value here: {what}"))),
            None => Ok(term.value.value(&mut Frame::new(&model.exprs, state))),
        }
    }
}

/// Describes the fault that `condition` signals in this frame, if any.
fn fault(model: &Model, mut frame: Frame, condition: crate::model::ExprId) -> Option<String> {
    frame.fault(condition).map(|fault| model.faults[fault].what.fill(&mut frame))
}
