//! Explains a counterexample or witness: which subformula decides the claim, for which element, and with which values.

mod arguments;

use std::sync::Arc;

use indexmap::IndexSet;

use super::results::Reason;
use crate::model::{
    Argument, Cause, Claim, Constraint, Evaluator, ExprId, Formula, Frame, Goal, Lasso, Model, Node, Shape, StepKind,
    StepSet, Trace,
};

/// At most this many operands, steps or causes are listed in one place.
pub(super) const PARTS_SHOWN: usize = 3;
/// At most this many causes are listed for a step. A refinement has one for each variable that the step changes.
const STEP_CAUSES_SHOWN: usize = 12;
/// A state formula is explained down to this depth of subformulas.
const CONDITION_DEPTH: usize = 8;
const MAX_LINES: usize = 40;
const QUOTED_CHARACTERS: usize = 110;

/// Explains how the trace decides the claim. `argument` is the engine's justification of a temporal formula, if it gave
/// one.
pub fn explain(model: &Model, claim: &Claim, trace: &Trace, argument: Option<&Argument>) -> Vec<Reason> {
    let mut explainer = Explainer { evaluator: Evaluator::new(model), trace, aside: None, reasons: Vec::new() };
    match argument {
        Some(argument) => explainer.argument(argument, 0, None),
        None => explainer.causes(claim),
    }
    if explainer.reasons.is_empty() {
        explainer.goal(claim);
    }
    explainer.reasons
}

fn describe_position(position: usize) -> String {
    if position == 0 { "at the start".into() } else { format!("after step {position}") }
}

/// The formula's source text in backticks, shortened if it is long.
fn quoted(formula: &Formula) -> String {
    match formula.text.char_indices().nth(QUOTED_CHARACTERS) {
        Some((cut, _)) => format!("`{}…`", &formula.text[..cut]),
        None => format!("`{}`", formula.text),
    }
}

/// Collects the lines that explain one trace.
struct Explainer<'a> {
    evaluator: Evaluator<'a>,
    trace: &'a Trace,
    /// Where the trace is one that the report does not show, the position of the state that it was needed for.
    aside: Option<usize>,
    reasons: Vec<Reason>,
}

impl<'a> Explainer<'a> {
    fn add_line(&mut self, depth: usize, text: String) {
        if self.reasons.len() < MAX_LINES {
            self.reasons.push(Reason { depth, text, span: None });
        }
    }

    /// A frame in which to evaluate expressions in the state at this position of the trace.
    fn frame(&self, position: usize) -> Frame<'a> {
        self.evaluator.frame(self.trace.states.at(position))
    }

    /// Lists the first few distinct labels of these steps.
    fn labels(&self, steps: impl IntoIterator<Item = usize>) -> String {
        let labels: IndexSet<String> =
            steps.into_iter().map(|step| format!("`{}`", self.evaluator.model.steps[step].named_label())).collect();
        let more = if labels.len() > PARTS_SHOWN { ", …" } else { "" };
        labels.into_iter().take(PARTS_SHOWN).collect::<Vec<_>>().join(", ") + more
    }

    /// Explains the trace according to the kind of claim.
    fn goal(&mut self, claim: &Claim) {
        let end = self.trace.steps.len();
        let wording = claim.wording.as_deref();
        let at_end = describe_position(end);
        match (&claim.goal, wording) {
            (Goal::NoFault, _) => self.fault(),
            (Goal::FairPathsExist, _) => {
                self.add_line(0, format!("{at_end}, no path is left that is fair and meets every `assume often`"))
            }
            (Goal::NoDeadlock { .. }, _) => self.deadlock(wording),
            (Goal::Invariant(_) | Goal::Reachable(_), Some(condition)) => {
                self.condition(condition, &mut self.frame(end), 0, format!("{at_end}, "))
            }
            (Goal::StepInvariant { .. }, Some(condition)) => {
                self.condition(
                    condition,
                    &mut self.frame(end - 1).with_next(self.trace.last()),
                    0,
                    format!("{at_end}, "),
                );
            }
            (Goal::Recoverable { using, .. }, Some(target)) => {
                let has_events = using.ones().any(|step| self.evaluator.model.steps[step].kind == StepKind::Optional);
                let means = if has_events { "actions and the events after `despite`" } else { "actions alone" };
                self.add_line(0, format!("{at_end}, {means} can no longer lead to {}", quoted(target)));
                self.condition(target, &mut self.frame(end), 1, String::new());
            }
            (Goal::Settles { restless: Some(restless), .. }, _) => self.unsettled_loop(restless, wording),
            (Goal::Ltl(formula), _) => {
                if let Some(mut lasso) = Lasso::new(self.evaluator, self.trace) {
                    self.argument(&lasso.argue(formula, 0, &mut { MAX_LINES }), 0, None);
                }
            }
            _ => {}
        }
    }

    /// Lists those of the claim's possible causes of failure that hold in the last state, or for a step invariant on
    /// the last step.
    fn causes(&mut self, claim: &Claim) {
        let end = self.trace.steps.len();
        let Goal::StepInvariant { steps, .. } = &claim.goal else {
            return self.list_causes(&claim.causes, &mut self.frame(end), describe_position(end), PARTS_SHOWN);
        };
        let Some(mut frame) = self.evaluator.on_last_move(self.trace, steps) else { return };
        // A cause that reads one state is about the state before the step. That is how a refinement blames its start.
        let exprs = &self.evaluator.model.exprs;
        let is_of_state =
            |cause: &&Cause| exprs.is_of_one_state(cause.condition) && exprs.as_constant(cause.condition).is_none();
        let (of_state, of_step): (Vec<&Cause>, Vec<&Cause>) = claim.causes.iter().partition(is_of_state);
        self.list_causes(of_state, &mut frame, describe_position(end - 1), PARTS_SHOWN);
        self.list_causes(of_step, &mut frame, format!("in step {end}"), STEP_CAUSES_SHOWN);
    }

    /// Lists up to `limit` of the causes that hold in `frame`. The first line starts with `when`.
    fn list_causes<'c>(
        &mut self,
        causes: impl IntoIterator<Item = &'c Cause>,
        frame: &mut Frame,
        when: String,
        limit: usize,
    ) {
        let line = |cause: &Cause| frame.holds(cause.condition).then(|| (cause.what.fill(frame), cause.span));
        let lines: IndexSet<_> = causes.into_iter().filter_map(line).collect();
        for (number, (what, span)) in lines.iter().take(limit).enumerate() {
            let text = if number == 0 { format!("{when}, {what}") } else { what.clone() };
            self.reasons.push(Reason { depth: 0, text, span: *span });
        }
        self.add_omitted_count(0, lines.len(), limit);
    }

    /// Names the fault at the end of the trace, and the step in which it arises.
    fn fault(&mut self) {
        let Some(fault) = self.evaluator.fault_at_end(self.trace) else { return };
        let place = fault.step.map_or("a claim or condition".into(), |step| self.labels([step]));
        let text = format!("{}, {place} goes wrong: {}", describe_position(self.trace.steps.len()), fault.what);
        self.reasons.push(Reason { depth: 0, text, span: Some(self.evaluator.model.faults[fault.fault].span) });
    }

    /// Explains why the last state is a deadlock: its enabled steps change nothing, and no `final` condition holds.
    fn deadlock(&mut self, final_condition: Option<&Formula>) {
        let end = self.trace.steps.len();
        self.add_line(0, format!("{}, no step changes the state, and it is not final", describe_position(end)));
        let moves = self.evaluator.moves(self.trace.last()).into_iter().map(|(step, _)| step);
        let self_loops = self.labels(moves.filter(|&step| self.evaluator.model.steps[step].kind != StepKind::Idle));
        if !self_loops.is_empty() {
            self.add_line(1, format!("enabled, but with no effect: {self_loops}"));
        }
        match &final_condition.map(Formula::parts).unwrap_or_default()[..] {
            [] => self.add_line(1, "if the system may rest here, say so with `final when`".into()),
            finals => {
                finals.iter().for_each(|condition| self.condition(condition, &mut self.frame(end), 1, String::new()))
            }
        }
    }

    /// Explains a lasso that refutes a claim to settle, by what happens infinitely often in its loop.
    fn unsettled_loop(&mut self, restless: &Constraint, wording: Option<&Formula>) {
        let start = self.trace.loop_start.unwrap_or(0);
        let positions = start..self.trace.steps.len();
        match (restless, wording) {
            (Constraint::Often(unsettled), Some(target)) => {
                let violations: Vec<usize> =
                    positions.clone().filter(|&position| self.frame(position).holds(*unsettled)).collect();
                let how = if violations.len() == positions.len() {
                    "is never true in the loop"
                } else {
                    "is false again and again"
                };
                self.add_line(0, format!("{} {how}", quoted(target)));
                self.condition(
                    target,
                    &mut self.frame(violations[0]),
                    1,
                    format!("{}, ", describe_position(violations[0])),
                );
            }
            (Constraint::Taken(steps), _) => self.taken(steps, start),
            (Constraint::Changes(values), _) => self.changes(values, wording, positions),
            _ => {}
        }
    }

    /// Names those of `steps` that the loop takes. The loop begins at position `start`.
    fn taken(&mut self, steps: &StepSet, start: usize) {
        let taken = self.labels(self.trace.steps[start..].iter().copied().filter(|&step| steps[step]));
        self.add_line(0, format!("the loop takes {taken} again and again"));
    }

    /// Lists the watched values that change in the loop, each with the values that it goes through.
    fn changes(&mut self, values: &[ExprId], wording: Option<&Formula>, positions: std::ops::Range<usize>) {
        let model = self.evaluator.model;
        self.add_line(0, "the loop changes these again and again:".into());
        let watched: hashbrown::HashSet<usize> = values
            .iter()
            .filter_map(|&value| if let Node::Var(var, _) = model.exprs.node(value) { Some(*var) } else { None })
            .collect();
        let mut series: Vec<IndexSet<String>> = Vec::new();
        for view in model.views.iter().filter(|view| view.variables().any(|var| watched.contains(&var))) {
            series.push(
                positions
                    .clone()
                    .map(|position| format!("{} = {}", view.name, view.value(&self.trace.states[position])))
                    .collect(),
            );
        }
        if let Some(Shape::Atom(readings)) = wording.map(|wording| &wording.shape) {
            series.extend(
                readings
                    .iter()
                    .map(|reading| positions.clone().map(|position| reading.fill(&mut self.frame(position))).collect()),
            );
        }
        for seen in series.into_iter().filter(|seen| seen.len() > 1).take(PARTS_SHOWN) {
            self.add_line(1, seen.into_iter().take(PARTS_SHOWN + 1).collect::<Vec<_>>().join(", then "));
        }
    }

    /// States a formula's truth value under its quantifiers' bindings, as in "for p = 2, `text` is false".
    fn headline(formula: &Formula, truth: bool, frame: &mut Frame, prefix: &str) -> String {
        let bindings: Vec<String> = formula.bindings.iter().map(|binding| binding.fill(frame)).collect();
        let element = if bindings.is_empty() { String::new() } else { format!("for {}, ", bindings.join(", ")) };
        format!("{prefix}{element}{} is {truth}", quoted(formula))
    }

    /// Explains the truth value of a state formula in one state.
    fn condition(&mut self, formula: &Formula, frame: &mut Frame, depth: usize, prefix: String) {
        self.condition_within(formula, frame, depth..depth + CONDITION_DEPTH, prefix);
    }

    /// Explains a state formula at the first of `depths`, and recurses into the operands that decide its value.
    fn condition_within(
        &mut self,
        formula: &Formula,
        frame: &mut Frame,
        depths: std::ops::Range<usize>,
        prefix: String,
    ) {
        let mut holds = |formula: &Formula| formula.state.is_some_and(|condition| frame.holds(condition));
        let truth = holds(formula);
        // A negation says no more than its operand does.
        let mut core = formula;
        let mut core_truth = truth;
        while let Shape::Not(inner) = &core.shape {
            (core, core_truth) = (inner, !core_truth);
        }
        // One operand is enough to explain a false conjunction, a true disjunction or a true implication.
        let decisive: Vec<&Arc<Formula>> = match &core.shape {
            Shape::And(parts) | Shape::Or(parts) if core_truth != matches!(core.shape, Shape::And(_)) => {
                parts.iter().find(|part| holds(part) == core_truth).into_iter().collect()
            }
            Shape::Implies(left, right) if core_truth => vec![if holds(left) { right } else { left }],
            _ => core.parts(),
        };
        let mut line = Self::headline(formula, truth, frame, &prefix);
        // An atom is shown with the values that it reads, except one that only repeats its truth value.
        if let Shape::Atom(readings) = &core.shape {
            let obvious = format!("{} = {core_truth}", core.text);
            let values: IndexSet<String> =
                readings.iter().map(|reading| reading.fill(frame)).filter(|value| *value != obvious).collect();
            if !values.is_empty() {
                line = format!("{line}: {}", values.into_iter().collect::<Vec<_>>().join(", "));
            }
        }
        self.add_line(depths.start, line);
        let deeper = depths.start + 1..depths.end;
        if !deeper.is_empty() && self.reasons.len() < MAX_LINES {
            decisive
                .iter()
                .take(PARTS_SHOWN)
                .for_each(|part| self.condition_within(part, frame, deeper.clone(), String::new()));
            self.add_omitted_count(deeper.start, decisive.len(), PARTS_SHOWN);
        }
    }

    /// Says how many of `parts` were not shown, if any.
    fn add_omitted_count(&mut self, depth: usize, parts: usize, shown: usize) {
        if parts > shown {
            self.add_line(depth, format!("and so on, for {} more", parts - shown));
        }
    }
}
