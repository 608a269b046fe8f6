//! Writes fairness as `JUSTICE` constraints.
//!
//! Fairness is global in SMV, whereas each of our claims has a list of constraints of its own. So a frozen variable
//! picks one list for a whole path, and each claim speaks only of the paths that picked its list.

use std::fmt::Write;
use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::{Expressed, Writer};
use crate::model::{Claim, Constraint, Fairness, Goal, Model, Role};

/// The frozen variable that picks a list of constraints. Its value 0 picks the empty list.
pub struct Switch {
    name: String,
    /// The value that picks each list, by the list's address.
    values: HashMap<*const Fairness, usize>,
}

impl Switch {
    /// Writes the condition that a path has the fairness of this claim.
    pub fn selects(&self, claim: &Claim) -> String {
        let value = if uses_fairness(claim) { self.values[&Arc::as_ptr(&claim.fairness)] } else { 0 };
        format!("({} = {value})", self.name)
    }
}

/// A constraint in SMV's syntax: if the premise is true infinitely often, or there is none, then so is the answer.
#[derive(PartialEq, Eq, Hash)]
struct Obligation {
    premise: Option<String>,
    answer: String,
}

/// Says whether the claim is about fair paths only. `recoverable` is not, and fairness could hide states from it.
fn uses_fairness(claim: &Claim) -> bool {
    matches!(claim.goal, Goal::Settles { .. } | Goal::Ctl(_) | Goal::Ltl(_) | Goal::Delay { .. })
}

/// Returns the claims about fair paths that the export may have to state.
fn claims_on_fair_paths(model: &Model) -> impl Iterator<Item = &Claim> {
    let is_stated = |claim: &&Claim| claim.overrules || !matches!(claim.role, Role::VacuityCheck { .. });
    model.claims.iter().filter(is_stated).filter(|claim| uses_fairness(claim))
}

impl Writer<'_> {
    /// Writes the constraints of all claims, each of them once, and declares the switch if one is needed.
    pub(super) fn fairness(&mut self) -> Expressed<String> {
        let mut obligations = IndexSet::new();
        let mut lists = IndexSet::<Vec<usize>>::from([Vec::new()]);
        let mut values = HashMap::new();
        let mut is_all_weak = true;
        for claim in claims_on_fair_paths(self.model) {
            if values.contains_key(&Arc::as_ptr(&claim.fairness)) {
                continue;
            }
            is_all_weak &= claim.fairness.iter().all(|constraint| matches!(constraint, Constraint::Weak(_)));
            let intern = |constraint| Ok(obligations.insert_full(self.obligation(constraint)?).0);
            let list = claim.fairness.iter().map(intern).collect::<Expressed<_>>()?;
            values.insert(Arc::as_ptr(&claim.fairness), lists.insert_full(list).0);
        }
        // Weak fairness of single steps hides no state, so it can always apply if all claims agree on it.
        if is_all_weak && values.values().min() == values.values().max() {
            return Ok(obligations.iter().map(|obligation| format!("JUSTICE {}\n", obligation.answer)).collect());
        }
        let name = self.terms.fresh("fairness");
        let mut text = format!("FROZENVAR {name} : 0..{};\n", lists.len() - 1);
        let mut selections = IndexMap::<usize, Vec<String>>::new();
        for (value, list) in lists.iter().enumerate() {
            list.iter().for_each(|&index| selections.entry(index).or_default().push(format!("{name} = {value}")));
        }
        for (index, selections) in selections {
            self.justice(&obligations[index], &format!("({})", selections.join(" | ")), &mut text);
        }
        self.fairness_switch = Some(Switch { name, values });
        Ok(text)
    }

    /// Writes an obligation for the paths on which `applies` is true. NuSMV can miss fair paths under `COMPASSION`, so
    /// strong fairness is reduced to justice by a prophecy variable, which guesses that the premise never holds again.
    fn justice(&mut self, Obligation { premise, answer }: &Obligation, applies: &str, text: &mut String) {
        let Some(premise) = premise else {
            _ = writeln!(text, "JUSTICE {applies} -> {answer}");
            return;
        };
        let is_over = self.terms.fresh("never_again");
        // A wrong guess hides states from CTL, so no guess is made on the other paths.
        _ = writeln!(text, "VAR {is_over} : boolean;\nINVAR {is_over} -> {applies}");
        _ = writeln!(text, "TRANS {is_over} -> next({is_over}) & !({premise})");
        _ = writeln!(text, "JUSTICE {applies} -> {is_over} | {answer}");
    }

    fn obligation(&mut self, constraint: &Constraint) -> Expressed<Obligation> {
        let (premise, answer) = match *constraint {
            Constraint::Strong(step) => (Some(self.is_enabled(step..=step)?), self.takes(step..=step)),
            Constraint::TakenIf(ref steps, trigger) => (Some(trigger), self.takes(steps.ones())),
            Constraint::Response([trigger, response]) => (Some(trigger), self.terms.truth(response)),
            _ => (None, self.recurring(constraint)?),
        };
        Ok(Obligation { premise: premise.map(|premise| self.terms.truth(premise)), answer })
    }

    /// Writes the condition that a justice constraint requires to hold infinitely often.
    pub(super) fn recurring(&mut self, constraint: &Constraint) -> Expressed<String> {
        Ok(match constraint {
            &Constraint::Weak(step) => {
                let enabled = self.is_enabled(step..=step)?;
                format!("({} | !{})", self.takes(step..=step), self.terms.truth(enabled))
            }
            Constraint::Often(condition) => self.terms.truth(*condition),
            Constraint::Taken(steps) => self.takes(steps.ones()),
            Constraint::TakenOr(steps, excuse) => {
                format!("({} | {})", self.takes(steps.ones()), self.terms.truth(*excuse))
            }
            Constraint::Changes(values) => {
                let changes = values
                    .iter()
                    .map(|&value| self.terms.number(value))
                    .map(|value| format!("next({value}) != {value}"));
                let some_change = changes.reduce(|a, b| format!("{a} | {b}")).unwrap_or("FALSE".into());
                self.monitor(false, &some_change)
            }
            Constraint::Strong(_) | Constraint::Response(_) | Constraint::TakenIf(..) => {
                return Err("it has a condition of strong fairness");
            }
        })
    }
}
