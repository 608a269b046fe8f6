//! Exports a model as SMV, so that NuSMV can cross-check our verdicts.
//!
//! An input variable selects the step. A claim that SMV cannot express is left out, with the reason.

mod fairness;

use std::fmt::Write;

use hashbrown::HashSet;

use self::fairness::Switch;
use super::cells::Cell;
use super::terms::{Terms, fresh_name, quoted};
use crate::model::{
    Claim, Clause, Command, Constraint, Ctl, DeadEnds, ExprId, Exprs, Extreme, Formula, Goal, Ltl, Model, Node, Role,
    Scope, Shape, StepKind, StepSet, Substitution, exists_input,
};

/// The most terms that quantifier elimination may add. SMV has no quantifiers, so a step's choices are expanded
/// wherever a claim or a fairness constraint asks whether the step is enabled.
const MAX_TERMS: usize = 2_000_000;
const TOO_MANY_CHOICES: &str = "its choices are too many to write out, and SMV has no quantifier";

/// A translation, or the reason why SMV cannot express it.
type Expressed<T> = Result<T, &'static str>;

/// A model as SMV.
pub struct Written {
    /// The contents of the SMV file.
    pub text: String,
    /// The name of each claim that could not be expressed, with the reason.
    pub left_out: Vec<(String, &'static str)>,
}

struct Writer<'m> {
    model: &'m Model,
    terms: Terms,
    /// The name of the input that selects the step.
    selector: String,
    /// The selector's value for each step, and perhaps one more for stuttering.
    labels: Vec<String>,
    /// For each step, the conditions on the state and the choices under which it moves, and under which it faults.
    outcomes: Vec<[ExprId; 2]>,
    /// The declarations of the history variables that claims need.
    monitors: String,
    /// The frozen variable that says which fairness constraints apply to a path, if one is needed.
    fairness_switch: Option<Switch>,
    /// The names given to formulas so far. Two claims can ask for one name, since a name in SMV cannot hold every
    /// character.
    formula_names: HashSet<String>,
}

/// Translates a model and its claims to SMV. Fails with the reason if the model itself cannot be expressed.
pub fn write(model: &Model) -> Expressed<Written> {
    let mut terms = Terms::new(model);
    let selector = terms.fresh("step");
    let labels = model.steps.iter().map(|step| terms.fresh(&step.label)).collect();
    let mut writer = Writer {
        model,
        terms,
        selector,
        labels,
        outcomes: Vec::new(),
        monitors: String::new(),
        fairness_switch: None,
        formula_names: HashSet::new(),
    };
    let behaviour = writer.behaviour()?;
    let mut specs = String::new();
    let mut left_out = Vec::new();
    for claim in model.claims.iter().filter(|claim| !matches!(claim.role, Role::VacuityCheck { .. })) {
        match writer.specs(claim) {
            Ok(spec) => {
                _ = writeln!(
                    specs,
                    "{}{spec}",
                    if claim.expect_failure { "-- The claim is expected to fail.\n" } else { "" }
                )
            }
            Err(why) => {
                _ = writeln!(specs, "-- {} is left out: {why}.", quoted(&claim.name));
                left_out.push((claim.name.clone(), why));
            }
        }
    }
    // These are written last, since translating the rest adds inputs and definitions.
    let declarations = writer.declarations();
    if writer.terms.is_too_wide {
        return Err("its numbers may not fit in NuSMV's 32 bits");
    }
    let proviso = model.proviso.as_ref().map_or(String::new(), |proviso| format!(" ({})", proviso.escape_debug()));
    let heading = format!("-- {}{proviso}\nMODULE main", quoted(&model.name));
    Ok(Written { text: format!("{heading}\n{declarations}{behaviour}{}\n{specs}", writer.monitors), left_out })
}

impl Writer<'_> {
    /// Writes the `VAR`, `IVAR` and `DEFINE` sections. An enumeration is written as a range, with its names in a
    /// comment.
    fn declarations(&mut self) -> String {
        let model = self.model;
        let mut text = "VAR\n".to_owned();
        for (variable, Cell { name, is_boolean, legend }) in model.variables.iter().zip(&self.terms.variables) {
            let legend = if legend.is_empty() { String::new() } else { format!(" -- {}", legend.join("; ")) };
            self.terms.is_too_wide |=
                variable.domain.low.unsigned_abs().max(variable.domain.high.unsigned_abs()) >= 1 << 30;
            _ = writeln!(
                text,
                "  {name} : {};{legend}",
                if *is_boolean { "boolean".into() } else { variable.domain.to_string() }
            );
        }
        _ = writeln!(text, "IVAR\n  {} : {{{}}};", self.selector, self.labels.join(", "));
        self.terms.inputs.iter().for_each(|((_, domain), name)| _ = writeln!(text, "  {name} : {domain};"));
        text + "DEFINE\n" + &self.terms.defines.iter().map(|define| format!("  {define}\n")).collect::<String>()
    }

    /// Returns the conditions under which a command runs to its end, and under which it faults. Its choices are read as
    /// inputs.
    fn outcome(&mut self, command: &Command) -> [ExprId; 2] {
        let exprs = &mut self.terms.exprs;
        let mut so_far = Vec::new();
        let mut faults = Vec::new();
        let mut inputs = 0..;
        for clause in &command.clauses {
            let condition = match clause {
                Clause::Require(condition) => *condition,
                Clause::Choose(choice) => {
                    let input = exprs.input(inputs.next().unwrap_or_default(), choice.domain);
                    // An inactive choice is pinned to one value.
                    let is_lowest = exprs.eq_constant(input, choice.domain.low);
                    exprs.or([choice.active, is_lowest])
                }
                Clause::Forbid(condition) => {
                    faults.push(exprs.and(so_far.iter().copied().chain([*condition])));
                    exprs.not(*condition)
                }
            };
            so_far.push(condition);
        }
        [exprs.and(so_far), exprs.or(faults)]
    }

    /// Existentially quantifies the command's choices out of `condition`, from the last to the first.
    fn exists(&mut self, command: &Command, mut condition: ExprId) -> Expressed<ExprId> {
        let max_terms = self.model.exprs.ids().len() + MAX_TERMS;
        let is_small = |exprs: &Exprs| if exprs.ids().len() > max_terms { Err(TOO_MANY_CHOICES) } else { Ok(()) };
        for (input, choice) in command.choices().enumerate().collect::<Vec<_>>().into_iter().rev() {
            condition = exists_input(&mut self.terms.exprs, input, choice, condition, is_small)?;
        }
        Ok(condition)
    }

    /// Builds the state condition that one of these steps has choices which satisfy `condition`.
    fn some(
        &mut self,
        steps: impl Iterator<Item = usize>,
        condition: impl Fn(&mut Self, usize) -> ExprId,
    ) -> Expressed<ExprId> {
        let case = |step: usize| {
            let condition = condition(self, step);
            self.exists(&self.model.steps[step].command, condition)
        };
        let cases = steps.map(case).collect::<Expressed<Vec<_>>>()?;
        Ok(self.terms.exprs.or(cases))
    }

    fn is_enabled(&mut self, steps: impl Iterator<Item = usize>) -> Expressed<ExprId> {
        self.some(steps, |this, step| this.outcomes[step][0])
    }

    /// Builds the initial condition as a predicate on states.
    fn initially(&mut self) -> Expressed<ExprId> {
        let command = &self.model.initial;
        let [allowed, _] = self.outcome(command);
        let mut choice_to_variable = Substitution::new(&[]);
        let mut parts = Vec::new();
        let exprs = &mut self.terms.exprs;
        for &(var, value) in &command.updates {
            let variable = exprs.var(var, self.model.variables[var].domain);
            // A choice that is assigned as it is can be replaced by its variable, and then needs no quantifier.
            if matches!(exprs.node(value), Node::Input(..)) && exprs.bounds(value) == exprs.bounds(variable) {
                choice_to_variable.bind(value, variable);
            }
            parts.push(exprs.eq(variable, value));
        }
        let all = exprs.and(parts.into_iter().chain([allowed]));
        let all = choice_to_variable.apply(exprs, all);
        self.exists(command, all)
    }

    /// Says whether to add a stuttering step, so that NuSMV keeps the paths that end. That is sound without CTL and LTL
    /// claims, as in a topology, since no other claim tells a path that ends from one that stutters.
    fn stutters(&self) -> bool {
        self.model.dead_ends == DeadEnds::EndPath
            && !self
                .model
                .claims
                .iter()
                .any(|claim| matches!(claim.goal, Goal::Ctl(_) | Goal::Ltl(_) | Goal::Delay { .. }))
    }

    /// Writes the condition that the selector picks one of these steps.
    fn takes(&self, steps: impl Iterator<Item = usize>) -> String {
        let labels: Vec<&str> = steps.map(|step| self.labels[step].as_str()).collect();
        match labels[..] {
            [] => "FALSE".into(),
            [only] => format!("({} = {only})", self.selector),
            _ => format!("({} in {{{}}})", self.selector, labels.join(", ")),
        }
    }

    /// Writes the initial condition, the transition relation and the fairness constraints.
    fn behaviour(&mut self) -> Expressed<String> {
        let model = self.model;
        self.outcomes = model.steps.iter().map(|step| self.outcome(&step.command)).collect();
        // An idle step is enabled only while no urgent step is.
        for idle in model.steps_where(|_, step| step.kind == StepKind::Idle).ones() {
            let busy = self.is_enabled(model.steps_where(|_, step| step.kind == StepKind::Urgent).ones())?;
            let calm = self.terms.exprs.not(busy);
            self.outcomes[idle] = self.outcomes[idle].map(|outcome| self.terms.exprs.and([calm, outcome]));
        }
        if self.stutters() || self.labels.is_empty() {
            self.labels.push(self.terms.fresh("stand_still"));
        }
        let initially = self.initially()?;
        let mut text = format!("INIT {}\n", self.terms.truth(initially));
        let mut cases = vec![String::new(); model.variables.len()];
        for (id, step) in model.steps.iter().enumerate() {
            let takes = self.takes(id..=id);
            _ = writeln!(text, "TRANS {takes} -> {}", self.terms.truth(self.outcomes[id][0]));
            for &(var, value) in &step.command.updates {
                _ = writeln!(
                    cases[var],
                    "    {takes} : {};",
                    self.terms.text(value, self.terms.variables[var].is_boolean)
                );
            }
        }
        for (Cell { name, .. }, cases) in self.terms.variables.iter().zip(cases) {
            _ = writeln!(text, "TRANS next({name}) = case\n{cases}    TRUE : {name};\n  esac");
        }
        Ok(text + &self.fairness()?)
    }

    /// Declares a history variable that starts as `first`, and then says whether the last transition met `condition`.
    /// Returns its name.
    fn monitor(&mut self, first: bool, condition: &str) -> String {
        let name = self.terms.fresh("last_move");
        _ = writeln!(
            self.monitors,
            "VAR {name} : boolean;\nINIT {}{name}\nTRANS next({name}) <-> ({condition})",
            if first { "" } else { "!" }
        );
        name
    }

    /// Returns a variable that is invariantly true exactly if every transition by one of `steps` meets `condition`.
    fn on_every_move(&mut self, steps: &StepSet, condition: ExprId) -> String {
        let condition = format!("{} -> {}", self.takes(steps.ones()), self.terms.truth(condition));
        self.monitor(true, &condition)
    }

    /// Writes the invariant that no step can fault, and that none of the model's fault checks fires.
    fn no_fault_invariant(&mut self) -> Expressed<String> {
        let faulty = self.some(0..self.model.steps.len(), |this, step| this.outcomes[step][1])?;
        let mut parts = vec![format!("!{}", self.terms.truth(faulty))];
        for check in &self.model.fault_checks {
            let passes = self.terms.exprs.not(check.condition);
            parts.push(match &check.scope {
                Scope::Initial => format!("({} -> {})", self.monitor(true, "FALSE"), self.terms.truth(passes)),
                Scope::Reachable => self.terms.truth(passes),
                Scope::Moves(steps) => self.on_every_move(steps, passes),
            });
        }
        Ok(parts.join(" & "))
    }

    /// Builds the condition that a step moves and changes some variable.
    fn changes(&mut self, step: usize) -> ExprId {
        let model = self.model;
        let exprs = &mut self.terms.exprs;
        let is_kept = |&(var, value): &(usize, ExprId)| {
            let current = exprs.var(var, model.variables[var].domain);
            exprs.eq(current, value)
        };
        let kept: Vec<ExprId> = model.steps[step].command.updates.iter().map(is_kept).collect();
        let all_kept = exprs.and(kept);
        let changes = exprs.not(all_kept);
        exprs.and([self.outcomes[step][0], changes])
    }

    /// Writes a claim, and then each check that could overrule its pass. Without those, NuSMV would call a claim true
    /// that we call unknown.
    fn specs(&mut self, claim: &Claim) -> Expressed<String> {
        let mut text = self.spec(claim, &claim.name, true)?;
        for check in self.model.claims.iter().filter(|check| check.can_overrule(&claim.name)) {
            // A vacuity check finds nothing if it does not come out as expected.
            let spec = self.spec(check, &format!("side condition of {}", claim.name), check.expect_failure);
            let spec = spec.map_err(|_| "a pass counts only under a side condition that SMV cannot express")?;
            _ = write!(
                text,
                "\n-- A pass of {} counts only if this side condition holds.\n{spec}",
                quoted(&claim.name)
            );
        }
        Ok(text)
    }

    /// Writes the statement, called `name`, that a claim has the verdict `holds`. Where SMV can only say the opposite,
    /// as of a reachability claim, that is written and called `not name`.
    fn spec(&mut self, claim: &Claim, name: &str, holds: bool) -> Expressed<String> {
        let (keyword, formula) = self.goal(claim)?;
        let formula = match self.fairness_switch.as_ref().filter(|_| claim.goal.is_about_paths()) {
            Some(switch) if keyword != "COMPUTE" => format!("{} -> ({formula})", switch.selects(claim)),
            _ => formula,
        };
        let is_negated = matches!(claim.goal, Goal::Reachable(_)) == holds;
        let (comment, name) = match is_negated {
            true => (format!("-- This is false exactly if {} holds.\n", quoted(name)), format!("not {name}")),
            false => (String::new(), name.to_owned()),
        };
        Ok(format!("{comment}{keyword} NAME {} := {formula}", fresh_name(&mut self.formula_names, &name)))
    }

    /// Returns the keyword and the formula of a claim. A reachability claim is negated, to make it an invariant.
    fn goal(&mut self, claim: &Claim) -> Expressed<(&'static str, String)> {
        let model = self.model;
        let is_strong = claim.fairness.iter().any(|constraint| {
            matches!(constraint, Constraint::Strong(_) | Constraint::Response(_) | Constraint::TakenIf(..))
        });
        Ok(match &claim.goal {
            Goal::NoFault => ("INVARSPEC", self.no_fault_invariant()?),
            Goal::NoDeadlock { resting } => {
                let moving = self.some(0..model.steps.len(), Self::changes)?;
                ("INVARSPEC", format!("{} | {}", self.terms.truth(*resting), self.terms.truth(moving)))
            }
            Goal::Invariant(condition) => ("INVARSPEC", self.terms.truth(*condition)),
            Goal::StepInvariant { steps, condition } => ("INVARSPEC", self.on_every_move(steps, *condition)),
            Goal::Reachable(condition) => ("INVARSPEC", format!("!{}", self.terms.truth(*condition))),
            Goal::Recoverable { target, using } if using.is_full() => {
                ("CTLSPEC", format!("AG EF {}", self.terms.truth(*target)))
            }
            Goal::Recoverable { target, using } => {
                let helped = self.monitor(false, &self.takes(using.ones()));
                let target = self.terms.truth(*target);
                ("CTLSPEC", format!("AG ({target} | EX E[{helped} U ({helped} & {target})])"))
            }
            Goal::Settles { using, restless } => {
                let restless = restless.as_ref().map_or(Ok("TRUE".into()), |constraint| self.recurring(constraint))?;
                ("LTLSPEC", format!("!(F G {} & G F {restless})", self.takes(using.ones())))
            }
            Goal::Ltl(formula) => ("LTLSPEC", self.formula(formula)),
            Goal::Ctl(_) if is_strong => return Err("SMV's CTL ignores strong fairness"),
            Goal::Ctl(_) if model.dead_ends == DeadEnds::EndPath => {
                return Err("SMV's CTL does not see a state without a successor");
            }
            Goal::Ctl(formula) => ("CTLSPEC", self.formula(formula)),
            Goal::FairPathsExist => {
                return Err("SMV sees only fair paths, so its other verdicts may be empty if this claim fails");
            }
            Goal::SettlesWhereExcluded { .. } => return Err("SMV has no notes"),
            Goal::Modal(_) => return Err("SMV has no knowledge, no strategies and no CTL*"),
            Goal::Delay { extreme, from, to } => {
                let keyword = if *extreme == Extreme::Least { "MIN" } else { "MAX" };
                let selected = self.fairness_switch.as_ref().map(|switch| format!("{} & ", switch.selects(claim)));
                let from = format!("{}({})", selected.unwrap_or_default(), self.formula(from));
                ("COMPUTE", format!("{keyword} [{from}, {}]", self.formula(to)))
            }
            Goal::Unsupported(why) => return Err(why),
        })
    }

    /// Writes a temporal formula, fully parenthesised.
    fn formula(&mut self, formula: &Formula) -> String {
        if let Some(condition) = formula.state {
            return self.terms.truth(condition);
        }
        let parts: Vec<String> =
            formula.parts().into_iter().map(|part| crate::stack::grow(|| self.formula(part))).collect();
        let infix = match formula.shape {
            Shape::And(_) => " & ",
            Shape::Or(_) => " | ",
            Shape::Implies(..) => " -> ",
            Shape::Iff(..) => " <-> ",
            Shape::Ltl(Ltl::Until, _) => " U ",
            Shape::Ctl(operator @ (Ctl::AU | Ctl::EU), _) => {
                return format!("{}[{}]", if operator == Ctl::AU { "A" } else { "E" }, parts.join(" U "));
            }
            Shape::Ctl(operator, _) => return format!("({operator:?} {})", parts[0]),
            Shape::Ltl(Ltl::Next, _) => return format!("(X {})", parts[0]),
            Shape::Ltl(Ltl::Eventually, _) => return format!("(F {})", parts[0]),
            Shape::Ltl(Ltl::Always, _) => return format!("(G {})", parts[0]),
            Shape::Modal(..) => unreachable!("a modal claim is left out"),
            Shape::Not(_) | Shape::Atom(_) => return format!("!{}", parts.concat()),
        };
        format!("({})", parts.join(infix))
    }
}
