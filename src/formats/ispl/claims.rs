//! Lowers ISPL's fairness constraints and formulas, with their operators of knowledge, obligation and strategy.

use std::sync::Arc;

use super::syntax::{self, System};
use super::{Lowering, claim_name};
use crate::formats::relational::Read;
use crate::formats::relational::commands::unknowns;
use crate::formats::relational::draft::Draft;
use crate::formats::relational::formulas::{self, Atoms, Modal};
use crate::formats::relational::tokens::Kind;
use crate::formats::relational::tree::Tree;
use crate::model::{Actions, AgentId, Claim, Ctl, ExprId, Formula, Goal, Ltl, Modality, Role, Shape};
use crate::source::{Code, Sources, Span};
use crate::spec::AddedFormula;

const MODAL_FAIRNESS: &str = "a fairness formula with a temporal or modal operator is not supported";

/// A part of a formula that can make it true for no good reason.
pub enum Suspect {
    /// An obligation of an agent with these green states.
    Obligation(ExprId),
    /// A strategy of these agents.
    Strategy(Vec<AgentId>),
}

impl Atoms for Lowering<'_> {
    fn draft(&mut self) -> &mut Draft {
        &mut self.draft
    }

    fn condition(&mut self, tree: &Tree) -> Read<ExprId> {
        if let (".", [agent, colour]) = (tree.symbol(), &tree.parts[..])
            && matches!(colour.symbol(), "RedStates" | "GreenStates")
        {
            let is_red = self.agents[self.agent(agent)?].is_red;
            return Ok(if colour.text == "RedStates" { is_red } else { self.draft.exprs.not(is_red) });
        }
        let unknown = || {
            tree.error(Code::UnknownName, "this is no proposition of `Evaluation`")
                .suggest(tree.text, self.propositions.keys().copied())
        };
        self.propositions.get(tree.text).copied().filter(|_| tree.kind == Kind::Name).ok_or_else(unknown)
    }

    fn modal<'r, 't>(&mut self, tree: &'r Tree<'t>) -> Read<Option<Modal<'r, 't>>> {
        let (operator, subject, operands) = match (tree.symbol(), &tree.parts[..]) {
            ("<group>", [group, path]) => return self.strategy(group, path).map(Some),
            ("(", [operator, arguments @ ..]) if matches!(operator.symbol(), "K" | "GK" | "GCK" | "DK" | "O") => {
                let [subject, _] = arguments else {
                    return Err(tree.error(Code::Arity, format!("`{}` takes a name and a formula", operator.text)));
                };
                (operator.text, subject, &arguments[1..])
            }
            _ => return Ok(None),
        };
        let mut premise = None;
        let observers = match operator {
            "K" => vec![vec![self.agent(subject)?]],
            "DK" => vec![self.group(subject)?],
            "GK" | "GCK" => self.group(subject)?.into_iter().map(|member| vec![member]).collect(),
            // What is obligatory is true in every green state, which is what an observer who sees nothing knows of them.
            _ => {
                let is_red = self.agents[self.agent(subject)?].is_red;
                let is_green = self.draft.exprs.not(is_red);
                premise = Some((is_green, format!("{}.GreenStates", subject.text)));
                let note = format!("`{}` is never in a green state, so everything is obligatory for it", subject.text);
                self.suspects.insert(note, Suspect::Obligation(is_green));
                vec![Vec::new()]
            }
        };
        Ok(Some(Modal { modality: Modality::Knowledge { observers, is_common: operator == "GCK" }, operands, premise }))
    }
}

impl Lowering<'_> {
    /// Returns the members of the group that `name` names.
    fn group(&self, name: &Tree) -> Read<Vec<AgentId>> {
        match self.groups.get(name.text).filter(|_| name.kind == Kind::Name) {
            Some(members) if members.is_empty() => Err(name.error(Code::EmptyRange, "this group has no member")),
            Some(members) => Ok(members.clone()),
            None => {
                let error = name.error(Code::UnknownName, format!("there is no group `{}`", name.text));
                Err(match self.agents.contains_key(name.text) {
                    true => error.help(format!("declare one under `Groups`, such as `g = {{{}}};`", name.text)),
                    false => error.suggest(name.text, self.groups.keys().copied()),
                })
            }
        }
    }

    /// Resolves `<group> path`, and has the model record those actions of the members that make a difference.
    fn strategy<'r, 't>(&mut self, group: &Tree, path: &'r Tree<'t>) -> Read<Modal<'r, 't>> {
        let coalition = self.group(group)?;
        let relation = self.draft.exprs.and(self.draft.moves.iter().copied());
        let read = unknowns(&self.draft.exprs, relation);
        for &member in &coalition {
            let Some(&(input, _)) = self.agents[member].action.as_ref() else { continue };
            let input = &mut self.draft.inputs[input];
            if read.contains(&input.leaf) {
                input.player = Some(member);
                self.draft.agents[member].actions =
                    Some(Actions { enabled: self.agents[member].enabled.clone(), taken: Vec::new() });
            }
        }
        let note =
            format!("in some state `{}` can rule out every path that counts, which enforces any goal", group.text);
        self.suspects.insert(note, Suspect::Strategy(coalition.clone()));
        let operator = match path.text {
            "X" => Ltl::Next,
            "F" => Ltl::Eventually,
            "G" => Ltl::Always,
            _ => Ltl::Until,
        };
        Ok(Modal { modality: Modality::Strategy(coalition, operator), operands: &path.parts, premise: None })
    }

    /// Lowers the fairness constraints and the formulas. One unsupported fairness constraint makes every formula
    /// unsupported, since any verdict could depend on it.
    pub(super) fn lower_claims(&mut self, system: &System, added: &[AddedFormula], sources: &Sources) {
        let mut is_supported = true;
        for formula in &system.fairness {
            match self.goal(formula, sources) {
                Some(Goal::Ctl(formula)) if formula.state.is_some() => self.draft.justice.extend(formula.state),
                Some(_) => is_supported = false,
                // Its error has been reported.
                None => {}
            }
        }
        let add = |this: &mut Self, name: &str, span: Span, formula: &syntax::Formula| {
            this.suspects.clear();
            let Some(goal) = this.goal(formula, sources) else { return };
            let goal = if is_supported { goal } else { Goal::Unsupported(MODAL_FAIRNESS) };
            this.draft.claims.push(Claim::new(name, span, Role::Stated, goal, Arc::default()));
            if is_supported {
                this.add_vacuity_checks(name, span);
            }
        };
        for (number, formula) in (1..).zip(&system.formulas) {
            add(self, &claim_name(number), formula.span, formula);
        }
        for AddedFormula { name, file } in added {
            if let Some(formula) = self.recovering(|_| syntax::parse_formula(*file, sources.text(*file))) {
                add(self, name, Span::start_of(system.agents[0].name.span.file), &formula);
            }
        }
    }

    fn goal(&mut self, syntax::Formula { span, logic, tree }: &syntax::Formula, sources: &Sources) -> Option<Goal> {
        self.recovering(|this| formulas::goal(this, sources.text(span.file), tree, *logic)).map(
            |(goal, _)| match goal {
                // MCMAS evaluates a formula without temporal operators in an initial state even if no path starts there.
                Goal::Ltl(formula) if formula.state.is_some() => Goal::Ctl(formula),
                goal => goal,
            },
        )
    }

    /// Adds a hidden claim for each suspect of a formula. The claim is that the suspect does not make even `false`
    /// true. Like every vacuity check, it gives its note if it comes out as expected, which here is to fail.
    fn add_vacuity_checks(&mut self, claim: &str, span: Span) {
        let of = |shape| Formula::unworded(None, shape);
        for (note, suspect) in std::mem::take(&mut self.suspects) {
            let shape = match suspect {
                Suspect::Obligation(ExprId::TRUE) => continue,
                Suspect::Obligation(is_green) => {
                    let is_red = Formula::unworded(Some(self.draft.exprs.not(is_green)), Shape::Atom(Vec::new()));
                    Shape::Modal(Modality::Knowledge { observers: vec![Vec::new()], is_common: false }, vec![is_red])
                }
                Suspect::Strategy(_) if !self.may_block && self.draft.justice.is_empty() => continue,
                Suspect::Strategy(coalition) => {
                    let operator = if self.draft.justice.is_empty() { Ltl::Next } else { Ltl::Eventually };
                    let wins = Shape::Modal(Modality::Strategy(coalition, operator), vec![Formula::constant(false)]);
                    Shape::Ctl(Ctl::EF, vec![of(wins)])
                }
            };
            let role = Role::VacuityCheck { note: Some(note), about: Some(claim.to_owned()) };
            let goal = Goal::Modal(of(Shape::Not(of(shape))));
            self.draft.claims.push(Claim { expect_failure: true, ..Claim::new("", span, role, goal, Arc::default()) });
        }
    }
}
