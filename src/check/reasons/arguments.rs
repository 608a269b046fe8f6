//! Puts the justification of a temporal or modal formula into words.

use super::{Explainer, PARTS_SHOWN, describe_position, quoted};
use crate::model::{AgentId, Alternative, Argument, Ctl, ExprId, Ltl, Modality, Model, Shape, State};
use crate::source::counted;

/// At most this many variables are listed in which an alternative differs.
const DIFFERENCES_SHOWN: usize = 8;
/// At most this many links of a chain of alternatives are listed.
const LINKS_SHOWN: usize = 8;

impl Explainer<'_> {
    /// Explains a formula along the tree of its justification. A position is named only where it differs from the
    /// parent's.
    pub(super) fn argument(&mut self, argument: &Argument, depth: usize, parent_position: Option<usize>) {
        let Argument { formula, truth, at: position, because, alternatives, .. } = argument;
        let prefix = if parent_position == Some(*position) { String::new() } else { self.prefix_for(*position) };
        // The quantifier before an LTL formula is not written, and so gets no line.
        if let (Shape::Modal(Modality::AllPaths, _), [path]) = (&formula.shape, &because[..])
            && path.formula.text == formula.text
        {
            return self.argument(path, depth, parent_position);
        }
        let mut frame = self.frame(*position);
        if formula.state.is_some() {
            return self.condition(formula, &mut frame, depth, prefix);
        }
        let headline = Self::headline(formula, *truth, &mut frame, &prefix);
        self.add_line(depth, headline + &self.remark(argument).map_or(String::new(), |remark| format!(": {remark}")));
        if let (Some(last), [reason]) = (alternatives.last(), &because[..]) {
            self.chain(self.trace.states.at(*position), alternatives, depth + 1);
            let reasons = std::mem::take(&mut self.reasons);
            let mut aside = Explainer { evaluator: self.evaluator, trace: &last.trace, aside: Some(last.at), reasons };
            aside.argument(reason, depth + 1, None);
            self.reasons = aside.reasons;
            return;
        }
        // The part that the trace follows comes last, and is never left out.
        let skipped = because.len().saturating_sub(PARTS_SHOWN);
        because[skipped..].iter().for_each(|part| self.argument(part, depth + 1, Some(*position)));
        self.add_omitted_count(depth + 1, because.len(), PARTS_SHOWN);
        // Inside a loop, a part gets no path of its own, but the loop may show it all the same.
        if let (Shape::Ctl(operator @ (Ctl::AG | Ctl::EF), operands), []) = (&formula.shape, &because[..])
            && let Some(condition) = operands[0].state.filter(|_| operator.is_existential() == *truth)
            && let Some(end) =
                (*position..=self.trace.steps.len()).find(|&end| self.frame(end).holds(condition) == *truth)
        {
            self.condition(&operands[0], &mut self.frame(end), depth + 1, self.prefix_for(end));
        }
    }

    /// Returns the words that start a line about this position.
    fn prefix_for(&self, position: usize) -> String {
        match self.aside.map(|origin| position.saturating_sub(origin)) {
            None => format!("{}, ", describe_position(position)),
            Some(0) => "there, ".into(),
            Some(steps) => format!("{} on from there, ", counted(steps, "step")),
        }
    }

    /// Names each state of a chain by how it differs from the one before, and who cannot tell the two apart.
    fn chain<'s>(&mut self, mut state: &'s State, alternatives: &'s [Alternative], depth: usize) {
        let model = self.evaluator.model;
        for (link, alternative) in alternatives.iter().enumerate().take(LINKS_SHOWN) {
            let other = alternative.state();
            let differing = model.views.iter().filter(|view| view.differs(state, other));
            let mut values = Vec::from_iter(differing.map(|view| format!("{} = {}", view.name, view.value(other))));
            if values.len() > DIFFERENCES_SHOWN {
                let rest = values.split_off(DIFFERENCES_SHOWN).len();
                values.push(format!("and {rest} more"));
            }
            let distance = match alternative.at {
                0 => "an initial state".into(),
                steps => format!("{} from the start", counted(steps, "step")),
            };
            let this = if link == 0 { "this state" } else { "that one" };
            let observer = names(model, &alternative.observer);
            let subject = match alternative.observer.len() {
                _ if values.is_empty() && alternatives.len() == 1 => {
                    self.add_line(depth, "this very state is one that counts".into());
                    continue;
                }
                _ if values.is_empty() => continue,
                0 => "there is also a state".into(),
                1 => format!("{observer} cannot tell {this} from one"),
                _ => format!("{observer} together cannot tell {this} from one"),
            };
            self.add_line(depth, format!("{subject} with {} ({distance})", values.join(", ")));
            state = other;
        }
        self.add_omitted_count(depth, alternatives.len(), LINKS_SHOWN);
    }

    /// Says in words what an operator's truth value means for the paths from that state.
    fn remark(&self, argument: &Argument) -> Option<String> {
        let (Shape::Ctl(_, operands) | Shape::Ltl(_, operands) | Shape::Modal(_, operands)) = &argument.formula.shape
        else {
            return None;
        };
        let first = quoted(&operands[0]);
        let last = quoted(&operands[operands.len() - 1]);
        let path = if self.aside.is_some() { "some path" } else { "the trace" };
        Some(match (&argument.formula.shape, argument.truth) {
            (Shape::Modal(Modality::Strategy(coalition, operator), _), false) => {
                let aim = match operator {
                    Ltl::Next => format!("makes {last} true after the next step"),
                    Ltl::Eventually => format!("leads to {last}"),
                    Ltl::Always => format!("keeps {last} true"),
                    Ltl::Until => format!("keeps {first} until {last}"),
                };
                format!("no strategy of {} always {aim}", names(self.evaluator.model, coalition))
            }
            (Shape::Modal(Modality::SomePath, _), false) => format!("{last} is true of no path from there"),
            (Shape::Modal(..), _) => return None,
            (Shape::Ctl(Ctl::EG, _) | Shape::Ltl(Ltl::Always, _), _) if argument.forever => {
                format!("from there on, {path} keeps {last} true forever")
            }
            _ if argument.forever => format!("from there on, {path} never makes {last} true"),
            (Shape::Ctl(Ctl::EF, _), false) => format!("no path from there leads to {last}"),
            (Shape::Ctl(Ctl::EU, _), false) => format!("no path from there keeps {first} until {last}"),
            (Shape::Ctl(Ctl::EX, _), false) if operands[0].state == Some(ExprId::TRUE) => "it is a dead end".into(),
            (Shape::Ctl(Ctl::EX, _), false) => format!("no step from there makes {last} true"),
            (Shape::Ctl(Ctl::EG, _), false) => format!("every fair path from there makes {last} false at some point"),
            _ => return None,
        })
    }
}

fn names(model: &Model, agents: &[AgentId]) -> String {
    Vec::from_iter(agents.iter().map(|&agent| model.agents[agent].name.as_str())).join(" and ")
}
