//! Reads ISPL, the language of interpreted systems that MCMAS checks. `docs/smv-and-ispl.md` gives the semantics.
//!
//! Each agent's choice of an action, and of the evolution line that fires, is an input of one synchronous transition
//! relation. Joint actions are never enumerated.

mod alternatives;
mod claims;
mod expr;
mod syntax;

use indexmap::{IndexMap, IndexSet};

use self::alternatives::slots;
use self::expr::Viewer;
use self::syntax::System;
use super::relational::Read;
use super::relational::draft::Draft;
use super::relational::tokens::{Kind, Token};
use super::relational::tree::Tree;
use super::relational::values::{Constant, Type};
use super::{Deferred, Settings};
use crate::budget::Budget;
use crate::model::{self, AgentId, ClaimHeading, DeadEnds, Domain, ExprId, Model, VarId};
use crate::source::{Code, Diagnostic, FileId, Sources, Span};
use crate::spec::AddedFormula;

/// An agent whose variables and action have been declared.
struct Agent<'t> {
    written: &'t syntax::Agent<'t>,
    variables: IndexMap<&'t str, (VarId, Type)>,
    /// The index and the type of the input that holds its action, unless it has no actions.
    action: Option<(usize, Type)>,
    /// The condition of its `RedStates`.
    is_red: ExprId,
    /// For each action, the condition under which its protocol enables it.
    enabled: Vec<ExprId>,
}

/// The state of translating one ISPL file into a [`Draft`].
#[derive(Default)]
struct Lowering<'t> {
    draft: Draft,
    agents: IndexMap<&'t str, Agent<'t>>,
    propositions: IndexMap<&'t str, ExprId>,
    groups: IndexMap<&'t str, Vec<AgentId>>,
    /// What the formula that is being lowered may be vacuously true through.
    suspects: IndexMap<String, claims::Suspect>,
    /// Whether `InitStates` is being lowered, where variables stand for their initial values.
    is_initial: bool,
    /// Whether a state may lack a successor, because an agent has no enabled action or a line's result is out of range.
    may_block: bool,
}

/// A line of an agent's evolution function.
struct Line {
    is_enabled: ExprId,
    /// The condition that the assigned values are consistent and fit their variables.
    has_result: ExprId,
    updates: IndexMap<VarId, ExprId>,
}

fn duplicate_error(name: Token) -> Diagnostic {
    Diagnostic::at(Code::Duplicate, name.span, format!("`{}` is declared twice", name.text))
}

fn listed<'n>(names: impl Iterator<Item = &'n str>) -> Type {
    Type::Listed(names.collect::<IndexSet<_>>().into_iter().map(|name| Constant::Name(name.into())).collect())
}

fn type_of(tree: &Tree) -> Read<Type> {
    let number = |tree: &Tree| match (tree.symbol(), &tree.parts[..]) {
        ("-", [positive]) if positive.kind == Kind::Number => positive.number().map(|number| -number),
        _ if tree.kind == Kind::Number => tree.number(),
        _ => Err(tree.error(Code::NotConstant, "expected a number")),
    };
    match (tree.symbol(), &tree.parts[..]) {
        ("..", [low, high]) => Draft::range(number(low)?, number(high)?, tree.span).map(Type::Range),
        ("{", names @ [_, ..]) if names.iter().all(|name| name.kind == Kind::Name) => {
            Ok(listed(names.iter().map(|name| name.text)))
        }
        _ => Err(tree
            .error(Code::Syntax, "expected `boolean`, a range, or names in braces")
            .suggest(tree.text, ["boolean"])),
    }
}

/// Puts off reading the file, which is one system, until its model is asked for.
pub fn defer(file: FileId, sources: &mut Sources, settings: &Settings) -> Deferred {
    let added = settings.added_formulas(sources);
    // A file with errors has no names here. The errors are reported when it is lowered.
    let system = settings.wants_claim_names.then(|| syntax::parse(file, sources.text(file)).ok()).flatten();
    let claims = system.map(|system| {
        let stated =
            (1..).zip(&system.formulas).map(|(number, formula)| ClaimHeading::new(&claim_name(number), formula.span));
        stated.chain(added.iter().map(|formula| ClaimHeading::new(&formula.name, Span::start_of(file)))).collect()
    });
    super::relational::defer(file, claims, move |sources, budget| read(file, &added, sources, budget))
}

fn claim_name(number: usize) -> String {
    format!("spec{number}")
}

/// Parses an ISPL file and lowers it to a model.
fn read(file: FileId, added: &[AddedFormula], sources: &Sources, budget: &Budget) -> Result<Model, Vec<Diagnostic>> {
    let system = syntax::parse(file, sources.text(file))?;
    let mut lowering = Lowering { draft: Draft::new(budget), ..Lowering::default() };
    system.agents.iter().try_for_each(|agent| lowering.declare(agent)).map_err(|error| vec![error])?;
    (0..system.agents.len()).for_each(|agent| lowering.lower_agent(agent, system.is_single_assignment));
    lowering.lower_evaluation(&system);
    lowering.lower_groups(&system);
    // Without their propositions, formulas would only repeat those errors.
    if lowering.draft.errors.is_empty() {
        lowering.lower_claims(&system, added, sources);
    }
    let dead_end = match system.fairness.is_empty() {
        true => (DeadEnds::EndPath, "there `EX` and `EG` are false, and `AX` and `AF` true"),
        false => (DeadEnds::Ignored, "under fairness, formulas do not see the paths that end there"),
    };
    lowering.draft.finish("main", system.agents[0].name.span, lowering.may_block.then_some(dead_end))
}

impl<'t> Lowering<'t> {
    /// Runs `work`, and records its error if it fails, so that lowering can go on and find more.
    fn recovering<T>(&mut self, work: impl FnOnce(&mut Self) -> Read<T>) -> Option<T> {
        work(self).map_err(|error| self.draft.errors.push(error)).ok()
    }

    /// Declares an agent's variables, and the input for its action.
    fn declare(&mut self, written: &'t syntax::Agent<'t>) -> Read<()> {
        let owner = written.name.text;
        let mut variables = IndexMap::new();
        for syntax::Variable { name, of, .. } in &written.variables {
            let of = of.as_ref().map_or(Ok(Type::Bool), type_of)?;
            let var = self.draft.variable(&format!("{owner}.{}", name.text), &of, name.span)?;
            variables.insert(name.text, (var, of)).map_or(Ok(()), |_| Err(duplicate_error(*name)))?;
        }
        let of = (!written.actions.is_empty()).then(|| listed(written.actions.iter().map(|action| action.text)));
        let action = of.map(|of| (self.draft.input(Some(&format!("{owner}.Action")), &of), of));
        let enabled = vec![ExprId::TRUE; action.as_ref().map_or(0, |(_, of)| of.domain().size() as usize)];
        self.agents
            .insert(owner, Agent { written, variables, action, is_red: ExprId::FALSE, enabled })
            .map_or(Ok(()), |_| Err(duplicate_error(written.name)))
    }

    /// Returns the constant that encodes the named action of an agent.
    fn action(&mut self, agent: usize, name: &str, span: Span) -> Read<ExprId> {
        let Agent { written, action, .. } = &self.agents[agent];
        let known = action.as_ref().and_then(|(_, of)| {
            let Type::Listed(all) = of else { return None };
            all.iter().position(|constant| *constant == Constant::Name(name.into()))
        });
        let unknown = || {
            let error =
                Diagnostic::at(Code::UnknownName, span, format!("`{}` has no action `{name}`", written.name.text));
            error.suggest(name, written.actions.iter().map(|action| action.text))
        };
        known.ok_or_else(unknown).map(|position| self.draft.exprs.constant(position as i64))
    }

    /// Lowers an agent's protocol, view, red states and evolution function.
    fn lower_agent(&mut self, agent: usize, is_single_assignment: bool) {
        let written = self.agents[agent].written;
        self.recovering(|this| this.follow_protocol(agent));
        let view = self.recovering(|this| this.view(agent)).unwrap_or_default();
        let can_act =
            self.agents[agent].action.as_ref().map_or(ExprId::TRUE, |&(input, _)| self.draft.inputs[input].possible);
        self.draft.agents.push(model::Agent { name: written.name.text.to_owned(), view, can_act, actions: None });
        let red: Vec<ExprId> = written
            .red
            .iter()
            .filter_map(|tree| self.recovering(|this| this.condition(tree, Viewer::Agent(agent, false))))
            .collect();
        self.agents[agent].is_red = self.draft.exprs.or(red);
        let lines: Vec<Line> = written
            .evolution
            .iter()
            .filter_map(|line| self.recovering(|this| this.line(agent, line, is_single_assignment)))
            .collect();
        let variables: Vec<VarId> = self.agents[agent].variables.values().map(|&(var, _)| var).collect();
        if !is_single_assignment {
            return self.fire_one(&lines.iter().collect::<Vec<_>>(), &variables);
        }
        for var in variables {
            self.fire_one(&lines.iter().filter(|line| line.updates.contains_key(&var)).collect::<Vec<_>>(), &[var]);
        }
    }

    /// Adds an input that picks one enabled alternative by its slot, and is 0 if none is enabled. Returns the condition
    /// that each alternative is the one picked, and the constraint on the input.
    fn take_one(&mut self, conditions: &[ExprId], slots: &[usize]) -> (Vec<ExprId>, ExprId) {
        let input = self
            .draft
            .input(None, &Type::Range(Domain { low: 0, high: slots.iter().max().map_or(0, |&last| last as i64) }));
        let slot = self.draft.inputs[input].leaf;
        let exprs = &mut self.draft.exprs;
        let is_taken = |(&condition, &its_slot): (&ExprId, &usize)| {
            let is_picked = exprs.eq_constant(slot, its_slot as i64);
            exprs.and([condition, is_picked])
        };
        let taken: Vec<ExprId> = conditions.iter().zip(slots).map(is_taken).collect();
        let some_taken = exprs.or(taken.iter().copied());
        let some_enabled = exprs.or(conditions.iter().copied());
        let idles = [exprs.not(some_enabled), exprs.eq_constant(slot, 0)];
        let idles = exprs.and(idles);
        (taken, if slot == ExprId::FALSE { ExprId::TRUE } else { exprs.or([some_taken, idles]) })
    }

    /// Constrains an agent's action to those that its protocol enables. An empty protocol enables every action.
    fn follow_protocol(&mut self, agent: usize) -> Read<()> {
        let protocol = &self.agents[agent].written.protocol;
        let mut conditions = Vec::new();
        let mut actions = Vec::new();
        let mut others = Vec::new();
        let mut lines = Vec::new();
        for (condition, names) in protocol {
            let line_actions =
                names.iter().map(|name| self.action(agent, name.text, name.span)).collect::<Read<Vec<_>>>()?;
            let Some(condition) = condition else {
                others.extend(line_actions);
                continue;
            };
            lines.push(self.condition(condition, Viewer::Agent(agent, false))?);
            conditions.extend(line_actions.iter().map(|_| lines[lines.len() - 1]));
            actions.extend(line_actions);
        }
        let (Some(&(input, _)), false) = (self.agents[agent].action.as_ref(), protocol.is_empty()) else {
            return Ok(());
        };
        let action = self.draft.inputs[input].leaf;
        let exprs = &mut self.draft.exprs;
        let some_line = exprs.or(lines);
        let is_total = !others.is_empty() && protocol.iter().all(|(_, names)| !names.is_empty());
        let slots: Vec<usize> = slots(exprs, &conditions).into_iter().chain(0..others.len()).collect();
        // The actions of `Other` are enabled where no line is.
        conditions.extend(others.iter().map(|_| exprs.not(some_line)));
        actions.extend(others);
        for (number, enabled) in (0..).zip(&mut self.agents[agent].enabled) {
            let candidate = exprs.constant(number);
            *enabled = exprs.or(conditions
                .iter()
                .zip(&actions)
                .filter(|&(_, &action)| action == candidate)
                .map(|(&line, _)| line));
        }
        let possible = if is_total { ExprId::TRUE } else { exprs.or(conditions.iter().copied()) };
        // If slots save nothing, the action is chosen directly, and may then serve as the draft's mover. Otherwise a
        // slot is chosen, and the action is computed from it.
        let allowed = if slots.iter().any(|&slot| slot as u64 + 1 >= exprs.bounds(action).size()) {
            let is_taken = |(&condition, &candidate): (&ExprId, &ExprId)| {
                let is_chosen = exprs.eq(action, candidate);
                exprs.and([condition, is_chosen])
            };
            let cases: Vec<ExprId> = conditions.iter().zip(&actions).map(is_taken).collect();
            exprs.or(cases)
        } else {
            let (taken, slot_constraint) = self.take_one(&conditions, &slots);
            let exprs = &mut self.draft.exprs;
            let value = taken
                .iter()
                .zip(actions)
                .fold(ExprId::FALSE, |rest, (&is_taken, candidate)| exprs.ite(is_taken, candidate, rest));
            let is_chosen = exprs.eq(action, value);
            exprs.and([possible, slot_constraint, is_chosen])
        };
        (self.draft.inputs[input].allowed, self.draft.inputs[input].possible) = (allowed, possible);
        self.may_block |= possible != ExprId::TRUE;
        Ok(())
    }

    /// Lowers an evolution line of the form `assignments if condition`.
    fn line(&mut self, agent: usize, [assignments, condition]: &[Tree; 2], is_single_assignment: bool) -> Read<Line> {
        let mut pending = vec![assignments];
        let mut updates = IndexMap::new();
        let mut fits = Vec::new();
        while let Some(tree) = pending.pop() {
            let (target, value) = match (tree.symbol(), &tree.parts[..]) {
                ("and", _) if is_single_assignment => {
                    return Err(tree.error(Code::Misplaced, "under `SingleAssignment`, a line assigns one variable"));
                }
                ("and", parts) => {
                    pending.extend(parts.iter().rev());
                    continue;
                }
                ("=", [target, value]) if target.kind == Kind::Name => (target, value),
                _ => return Err(tree.error(Code::Syntax, "expected an assignment, such as `x = 1`")),
            };
            let variables = &self.agents[agent].variables;
            let unknown = || {
                target
                    .error(Code::UnknownName, format!("this agent has no variable `{}`", target.text))
                    .suggest(target.text, variables.keys().copied())
            };
            let (var, of) = variables.get(target.text).cloned().ok_or_else(unknown)?;
            let (stored, is_in_range) = self.stored(value, &of, Viewer::Agent(agent, false))?;
            // Two values for one variable have to be the same.
            fits.extend(
                [is_in_range]
                    .into_iter()
                    .chain(updates.insert(var, stored).map(|other| self.draft.exprs.eq(stored, other))),
            );
        }
        Ok(Line {
            is_enabled: self.condition(condition, Viewer::Agent(agent, true))?,
            has_result: self.draft.exprs.and(fits),
            updates,
        })
    }

    /// Constrains `variables` to be updated by one of the enabled lines, chosen nondeterministically. If none is
    /// enabled, they keep their values.
    fn fire_one(&mut self, lines: &[&Line], variables: &[VarId]) {
        let conditions: Vec<ExprId> = lines.iter().map(|line| line.is_enabled).collect();
        let (taken, slot_constraint) = self.take_one(&conditions, &slots(&self.draft.exprs, &conditions));
        let draft = &mut self.draft;
        draft.moves.push(slot_constraint);
        draft
            .moves
            .extend(lines.iter().zip(&taken).map(|(line, &is_taken)| draft.exprs.implies(is_taken, line.has_result)));
        for &var in variables {
            let now = draft.stored(var, false);
            let next = draft.stored(var, true);
            let updates =
                lines.iter().zip(&taken).filter_map(|(line, &is_taken)| Some((is_taken, *line.updates.get(&var)?)));
            let value = updates.fold(now, |rest, (is_taken, assigned)| draft.exprs.ite(is_taken, assigned, rest));
            draft.moves.push(draft.exprs.eq(next, value));
        }
        self.may_block |= lines.iter().any(|line| line.has_result != ExprId::TRUE);
    }

    /// Lowers the atomic propositions of `Evaluation`, and then `InitStates`.
    fn lower_evaluation(&mut self, system: &'t System<'t>) {
        for (name, tree) in &system.propositions {
            self.recovering(|this| {
                let condition = this.condition(tree, Viewer::Outside)?;
                this.propositions.insert(name.text, condition).map_or(Ok(()), |_| Err(duplicate_error(*name)))
            });
        }
        self.is_initial = true;
        for tree in &system.initially {
            self.recovering(|this| {
                this.condition(tree, Viewer::Outside).map(|condition| this.draft.initially.push(condition))
            });
        }
    }

    /// Resolves the members of each group. Of two with one name the later counts, as in MCMAS.
    fn lower_groups(&mut self, system: &'t System<'t>) {
        for (name, members) in &system.groups {
            let members = members.iter().filter_map(|&member| self.recovering(|this| this.agent(&Tree::leaf(member))));
            let members = IndexSet::<AgentId>::from_iter(members);
            self.groups.insert(name.text, members.into_iter().collect());
        }
    }

    /// Returns the variables that an agent sees: its own, the environment's `Obsvars`, and its `Lobsvars`.
    fn view(&self, agent: usize) -> Read<Vec<VarId>> {
        let Agent { written, variables, .. } = &self.agents[agent];
        let mut view = Vec::from_iter(variables.values().map(|&(var, _)| var));
        let environment = self.agents.get("Environment");
        let shared = environment
            .iter()
            .flat_map(|environment| environment.written.variables.iter().zip(environment.variables.values()));
        view.extend(shared.clone().filter(|(declared, _)| declared.is_observable).map(|(_, &(var, _))| var));
        for name in &written.observed {
            let unknown = || {
                Diagnostic::at(Code::UnknownName, name.span, format!("the environment has no variable `{}`", name.text))
                    .suggest(name.text, shared.clone().map(|(declared, _)| declared.name.text))
            };
            view.push(environment.and_then(|environment| environment.variables.get(name.text)).ok_or_else(unknown)?.0);
        }
        Ok(view)
    }
}
