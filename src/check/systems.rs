//! Turns the engines' answers into verdicts on a system's claims. An answer counts only if the claim's premises allow
//! it and its trace can be replayed. Vacuity checks become notes.

use super::Options;
use super::evidence::show;
use super::live::LiveVerdicts;
use super::opinions::{Opinion, Opinions, Shortcuts, gather};
use super::results::{Checked, ClaimResult, Evidence, Note, Outcome, SubjectKind, Verdict};
use crate::budget::Stop;
use crate::engine::{BadStart, Observer};
use crate::model::{Answer, Claim, Delay, Evaluator, Extreme, Goal, Model, Rejection, Role, replay};
use crate::source::{Code, Diagnostic, counted};
use crate::verify::is_shown_by_trace;
use crate::verify::premises::{Doubt, Premises};

/// Decides a model's claims, on the current rayon thread pool. The error is for a model that cannot start.
pub fn system(model: &Model, options: &Options) -> Result<Checked, Diagnostic> {
    let (unsupported, claims): (Vec<&Claim>, Vec<&Claim>) =
        selected_claims(model, options).into_iter().partition(|claim| matches!(claim.goal, Goal::Unsupported(_)));
    let mut checked = Checked::new(&model.name, SubjectKind::System, model.span);
    if unsupported.is_empty() || claims.iter().any(|claim| claim.role == Role::Stated) {
        let mut live = LiveVerdicts::new(model, &claims, options);
        checked =
            decide_observed(model, &claims, options, Shortcuts::default(), &mut |findings| live.observe(findings))?;
    }
    // No engine is asked about a claim in a logic that we lack, so such a claim costs no search.
    for claim in &unsupported {
        let Goal::Unsupported(why) = claim.goal else { continue };
        let result = ClaimResult::unknown(&claim.name, claim.span, claim.expect_failure, "none");
        checked.results.push(ClaimResult { remark: Some(why.into()), ..result });
    }
    if !unsupported.is_empty() {
        checked.results.sort_by_cached_key(|result| model.claim_names().position(|name| name == result.claim));
    }
    Ok(checked)
}

/// Does the work of [`system`], given some answers that are known without a search. It gives no verdict early, since
/// the caller may still change them.
pub(super) fn decide(model: &Model, options: &Options, shortcuts: Shortcuts) -> Result<Checked, Diagnostic> {
    decide_observed(model, &selected_claims(model, options), options, shortcuts, &mut |_| Ok(()))
}

/// Returns the claims that were asked for, with the built-in ones and their vacuity checks.
fn selected_claims<'m>(model: &'m Model, options: &Options) -> Vec<&'m Claim> {
    let is_selected = |claim: &&Claim| match &claim.role {
        Role::Premise | Role::BuiltIn | Role::VacuityCheck { about: None, .. } => true,
        Role::Stated => options.selects(&model.name, &claim.name),
        Role::VacuityCheck { about: Some(name), .. } => options.selects(&model.name, name),
    };
    model.claims.iter().filter(is_selected).collect()
}

fn decide_observed(
    model: &Model,
    claims: &[&Claim],
    options: &Options,
    shortcuts: Shortcuts,
    observer: Observer,
) -> Result<Checked, Diagnostic> {
    let (findings, dispute) =
        gather(model, claims, options, shortcuts, observer).map_err(|why| bad_start(model, why))?;
    let opinions = Opinions::new(&findings, dispute);
    let mut checked = Checked {
        states: opinions.states(),
        effort: opinions.effort(),
        ..Checked::new(&model.name, SubjectKind::System, model.span)
    };
    let fault_claim = claims.iter().position(|claim| matches!(claim.goal, Goal::NoFault));
    let trace_to_fault = fault_claim.and_then(|position| opinions.on(position).answer?.as_ref().ok()?.trace.as_ref());
    let reached_fault = trace_to_fault.and_then(|trace| Evaluator::new(model).fault_at_end(trace));
    let mut premises = Premises::new(reached_fault.map(|reached| model.faults[reached.fault].claim));
    for (position, claim) in claims.iter().enumerate() {
        let opinion = opinions.on_claim(claims, position);
        let doubt = premises.doubt_on(claim);
        match (&claim.role, doubt) {
            (Role::VacuityCheck { .. }, Some(Doubt::Refuted(_))) => {}
            (Role::VacuityCheck { note, about }, _) => checked.record_vacuity(
                claim,
                note,
                about,
                opinion.answer.filter(|_| doubt.is_none() && opinion.dispute.is_none()),
            ),
            _ => {
                let result = judge(model, claim, &opinion, doubt, &checked.results, options);
                premises.record(claim, result.verdict.holds());
                checked.results.push(result);
            }
        }
    }
    drop_unasked(&mut checked.results, claims);
    Ok(checked)
}

/// Drops the undecided built-in claims when a premise fails as expected. A spec that shows how a system breaks has not
/// asked for them.
pub(super) fn drop_unasked(results: &mut Vec<ClaimResult>, claims: &[&Claim]) {
    let names = |kind: fn(&Claim) -> bool| -> Vec<&str> {
        claims.iter().filter(|claim| kind(claim)).map(|claim| claim.name.as_str()).collect()
    };
    let meant_to_fail = names(|claim| claim.role == Role::Premise && claim.expect_failure);
    if results.iter().any(|result| result.verdict == Verdict::Fails && meant_to_fail.contains(&result.claim.as_str())) {
        let unasked = names(|claim| matches!(claim.role, Role::Premise | Role::BuiltIn) && !claim.expect_failure);
        results.retain(|result| result.outcome() != Outcome::Undecided || !unasked.contains(&result.claim.as_str()));
    }
}

/// The remark on a claim that has no verdict because the premise `name` fails.
pub(super) fn refuted_premise(name: &str) -> String {
    format!("`{name}` fails, so the model does not mean what it says")
}

/// Turns the engines' opinion of one claim into its result, after replaying the trace. `earlier` holds the results so
/// far, which include those of the premises.
pub(super) fn judge(
    model: &Model,
    claim: &Claim,
    opinion: &Opinion,
    doubt: Option<Doubt>,
    earlier: &[ClaimResult],
    options: &Options,
) -> ClaimResult {
    let mut result = ClaimResult::unknown(&claim.name, claim.span, claim.expect_failure, opinion.method.name());
    result.severity = claim.severity;
    // The engines need not agree on what happens past a fault.
    if let Some(how) = opinion.dispute.as_ref().filter(|_| !matches!(doubt, Some(Doubt::Refuted(_)))) {
        result.disagree(how);
        return result;
    }
    match (opinion.answer, doubt) {
        // Under an undecided premise only a trace still proves something.
        (Some(Ok(answer)), _)
            if doubt.is_none_or(|doubt| matches!(doubt, Doubt::Unproved(_)) && answer.trace.is_some()) =>
        {
            match replay(model, claim, answer, &options.budget) {
                Ok(()) => {
                    result.accept(model, claim, answer, options);
                    result.is_confirmed = options.both_engines.then_some(opinion.is_confirmed);
                }
                Err(Rejection::Stopped(stop)) => result.remark = Some(stop.to_string()),
                Err(Rejection::Wrong(how)) => result.disagree(&how),
            }
        }
        (Some(Err(stop)), None) => result.remark = Some(stop.to_string()),
        (_, Some(Doubt::Refuted(premise))) => result.remark = Some(refuted_premise(premise)),
        (_, Some(Doubt::Unproved(premise))) => {
            result.remark = earlier.iter().find(|known| known.claim == premise).and_then(|known| known.remark.clone())
        }
        (_, None) => result.disagree("the engine gave no answer"),
    }
    result
}

fn describe_delay(extreme: Extreme, delay: Delay) -> String {
    match (extreme, delay) {
        (Extreme::Least, Delay::Infinite) => "infinity: no infinite path gets there".into(),
        (Extreme::Greatest, Delay::Infinite) => "infinity: some path never gets there".into(),
        (Extreme::Least, Delay::Steps(steps)) => format!("at least {}", counted(steps, "step")),
        (Extreme::Greatest, Delay::Steps(steps)) => format!("at most {}", counted(steps, "step")),
    }
}

impl ClaimResult {
    /// Takes a replayed answer as the verdict, and attaches its trace as the evidence.
    fn accept(&mut self, model: &Model, claim: &Claim, answer: &Answer, options: &Options) {
        self.verdict = answer.holds.into();
        self.delay = answer.delay;
        match claim.goal {
            Goal::Delay { extreme, .. } => self.remark = answer.delay.map(|delay| describe_delay(extreme, delay)),
            _ if answer.holds => self.rest_on(&claim.proviso),
            Goal::Reachable(_) => self.add_remark("no reachable state makes it true"),
            _ => {}
        }
        if answer.holds || !is_shown_by_trace(&claim.goal, false) {
            self.rest_on(&model.proviso);
        }
        let Some(trace) = &answer.trace else { return };
        self.trace = Some(trace.clone());
        match show(model, claim, trace, answer.argument.as_ref(), &options.budget) {
            Ok(shown) => self.evidence = Some(Evidence::Trace(shown)),
            Err(stop) => self.add_remark(&format!("its trace of {} steps is left out: {stop}", trace.steps.len())),
        }
        if trace.may_be_long && self.evidence.is_some() {
            self.add_remark("the trace may not be a shortest one");
        }
    }
}

impl Checked {
    /// Adds the note of a vacuity check that found something, or marks the notes as incomplete if it has no usable
    /// answer. A check that overrules withdraws the pass instead. `about` names the claim that the check concerns.
    fn record_vacuity(
        &mut self,
        vacuity_check: &Claim,
        note: &Option<String>,
        about: &Option<String>,
        answer: Option<&Result<Answer, Stop>>,
    ) {
        let passes =
            |name: &String| self.results.iter().any(|result| result.claim == *name && result.verdict == Verdict::Holds);
        match (answer, note) {
            // Only a claim that holds can hold vacuously.
            _ if !about.as_ref().is_none_or(passes) => {}
            (Some(Ok(answer)), _) if answer.holds == vacuity_check.expect_failure => {}
            _ if vacuity_check.overrules => {
                let reason = match (answer, note) {
                    (Some(Ok(_)), Some(note)) => note.clone(),
                    (Some(Err(stop)), _) => stop.to_string(),
                    _ => "it may hold only for lack of paths, and that was not decided".into(),
                };
                for result in self.results.iter_mut().filter(|result| vacuity_check.can_overrule(&result.claim)) {
                    result.verdict = Verdict::Unknown;
                    result.remark = Some(reason.clone());
                }
            }
            (Some(Ok(_)), Some(note)) => {
                self.notes.push(Note { text: note.clone(), span: vacuity_check.span, claim: about.clone() })
            }
            _ => self.notes_complete = false,
        }
    }
}

/// The error for a model that has no initial state, or a fault in one.
fn bad_start(model: &Model, why: BadStart) -> Diagnostic {
    let evaluator = Evaluator::new(model);
    if let BadStart::Fault { inputs, condition } = &why {
        let origin = evaluator.origin();
        let mut frame = evaluator.frame(&origin).with_inputs(inputs);
        if let Some(fault) = frame.fault(*condition).map(|fault| &model.faults[fault]) {
            return Diagnostic::at(
                Code::InitialState,
                fault.span,
                format!("in an initial state, {}", fault.what.fill(&mut frame)),
            );
        }
    }
    Diagnostic::at(Code::InitialState, model.span, format!("`{}` has no initial state", model.name))
        .help("no choice of initial values meets all the conditions on them")
}
