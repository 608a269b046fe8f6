//! Rewrites a model's commands as *rules*, which have no nondeterministic choices and so can be encoded as diagrams.
//!
//! A choice among few values is split into a rule for each, which keeps the rules local where the command picks an
//! array's element. An input that is assigned unchanged to a variable is replaced by that variable's next value. Any
//! other input becomes an extra variable, which is later quantified away. For diagrams, [`splitting`] and
//! [`synchronous`] then reshape the rules.

use hashbrown::{HashMap, HashSet};

use super::{Tuning, splitting, synchronous};
use crate::budget::{Budget, Stop};
use crate::engine::leaves::variables_in;
use crate::model::{AgentId, Choice, Clause, Command, Domain, ExprId, Exprs, Model, Node, StepId, Substitution, VarId};

/// The most rules that one command is split into.
const MAX_RULES: u64 = 1024;
/// The most expression terms in all the rules of one command that is split.
const MAX_TERMS: u64 = 1 << 22;
/// The most rules that splitting may add to a model.
const MAX_RULES_IN_ALL: u64 = 1 << 17;
/// The number of cases by which it is judged whether splitting a command pays.
const SAMPLED_CASES: usize = 8;

/// A clause of a rule.
#[derive(Clone, Copy)]
pub enum Condition {
    /// A guard: the rule is disabled where this is false.
    Require(ExprId),
    /// An assertion: the rule is a fault where this is true.
    Forbid(ExprId),
}

/// One case of a command, with its inputs substituted away.
#[derive(Default)]
pub struct Rule {
    /// A condition for each clause of the command, in order.
    pub conditions: Vec<Condition>,
    /// The variables that are written and their new values. A value may be the variable's own next value, which leaves
    /// it free.
    pub updates: Vec<(VarId, ExprId)>,
    /// For each update, the constraint that the variable's next value equals the new value.
    pub effects: Vec<ExprId>,
    /// The extra variables that stand for inputs.
    pub locals: Vec<VarId>,
    /// The expression that replaces each input.
    pub inputs: Vec<ExprId>,
    /// Whether the command's choices are those of parts that move at once. Such a command is never split.
    pub is_relation: bool,
}

impl Rule {
    /// Returns whether the rule neither chooses nor changes anything, and cannot be a fault.
    pub fn is_only_a_guard(&self) -> bool {
        self.updates.is_empty() && self.locals.is_empty() && !self.can_be_fault()
    }

    /// Returns whether the rule has an assertion.
    pub fn can_be_fault(&self) -> bool {
        self.conditions.iter().any(|condition| matches!(condition, Condition::Forbid(_)))
    }

    /// Adds an update, unless it leaves the variable as it is.
    pub fn assign(&mut self, exprs: &mut Exprs, var: VarId, domain: Domain, value: ExprId) {
        if value != exprs.var(var, domain) {
            let next = exprs.next(var, domain);
            self.updates.push((var, value));
            self.effects.push(exprs.eq(next, value));
        }
    }

    /// Returns the rule's conditions and effects, which are all the expressions that it evaluates.
    pub fn reads(&self) -> impl Iterator<Item = ExprId> {
        let conditions = self.conditions.iter().map(|&(Condition::Require(id) | Condition::Forbid(id))| id);
        conditions.chain(self.effects.iter().copied())
    }
}

/// All the rules of a model.
pub struct Rules {
    /// The model's expressions, and those that the rules add.
    pub exprs: Exprs,
    /// The domains of the model's variables, followed by those of the extra ones.
    pub domains: Vec<Domain>,
    pub initial: Rule,
    /// Each rule with its step, sorted by step.
    pub steps: Vec<(StepId, Rule)>,
    /// Where there is one rule, its conjuncts that read only next values, each with the same condition on a state.
    pub on_targets: Vec<(ExprId, ExprId)>,
    /// For each agent whose actions are known, the extra variable that holds its action in every rule, and the condition
    /// that this action is enabled.
    pub choices: HashMap<AgentId, (VarId, ExprId)>,
}

impl Rules {
    /// Splits each of the model's steps into rules. The initial command stays one rule. With a tuning, rules are also
    /// reshaped to suit diagrams, and may then differ between steps that are alike.
    pub fn new(model: &Model, tuning: Option<&Tuning>, budget: &Budget) -> Result<Self, Stop> {
        let domains = model.variables.iter().map(|variable| variable.domain).collect();
        let mut rules = Rules {
            exprs: model.exprs.clone(),
            domains,
            initial: Rule::default(),
            steps: Vec::new(),
            on_targets: Vec::new(),
            choices: HashMap::new(),
        };
        if tuning.is_some() {
            rules.declare_choices(model);
        }
        rules.initial = rules.rule(&model.initial, &HashMap::new());
        let share = MAX_RULES.min(MAX_RULES_IN_ALL / model.steps.len().max(1) as u64);
        for (step, command) in model.steps.iter().map(|step| &step.command).enumerate() {
            let mut cases = rules.cases(command, share);
            if tuning.is_some_and(|tuning| cases.len() > tuning.few_cases) && !rules.are_more_local(command, &cases) {
                cases = vec![HashMap::new()];
            }
            let parts_of_each = share / cases.len().max(1) as u64;
            for fixed in cases {
                budget.poll()?;
                let mut rule = rules.rule(command, &fixed);
                rules.record_choices(model, step, &mut rule);
                let Rules { exprs, domains, .. } = &mut rules;
                let parts = match tuning {
                    Some(tuning) if !rule.is_relation => {
                        splitting::by_state(exprs, domains, rule, tuning, parts_of_each)
                    }
                    Some(tuning) if model.steps.len() == 1 || rule.updates.len() > tuning.few_updates => {
                        synchronous::refer_to_next_values(exprs, domains, &mut rule);
                        vec![rule]
                    }
                    _ => vec![rule],
                };
                rules.steps.extend(parts.into_iter().map(|part| (step, part)));
            }
        }
        if tuning.is_some()
            && let [(_, rule)] = &rules.steps[..]
        {
            rules.on_targets = synchronous::conjuncts_on_targets(&mut rules.exprs, &rules.domains, rule);
        }
        Ok(rules)
    }

    /// Maps each input that is assigned unchanged to a variable with the same domain to that variable.
    fn direct_targets(&self, command: &Command) -> HashMap<usize, VarId> {
        let direct_target = |&(var, value): &(VarId, ExprId)| match self.exprs.node(value) {
            Node::Input(input, domain) if *domain == self.domains[var] => Some((*input, var)),
            _ => None,
        };
        command.updates.iter().filter_map(direct_target).collect()
    }

    /// Chooses the inputs to split the command on, and returns each combination of their values, `most` at most.
    fn cases(&self, command: &Command, most: u64) -> Vec<HashMap<usize, i64>> {
        let mut cases = vec![HashMap::new()];
        let direct_targets = self.direct_targets(command);
        let is_worth_splitting = |(input, choice): &(usize, &Choice)| {
            !command.is_relation && (choice.shown.is_some() || !direct_targets.contains_key(input))
        };
        let mut allowed = None;
        for (input, choice) in command.choices().enumerate().filter(is_worth_splitting) {
            let allowed = *allowed.get_or_insert_with(|| most.min(MAX_TERMS / self.terms(command)));
            if choice.domain.size().saturating_mul(cases.len() as u64) <= allowed {
                let with =
                    |case: &HashMap<usize, i64>, value| case.clone().into_iter().chain([(input, value)]).collect();
                cases = cases.iter().flat_map(|case| choice.domain.values().map(|value| with(case, value))).collect();
            }
        }
        cases
    }

    /// Returns whether some of the cases, picked at random, touch clearly fewer variables than the whole command does.
    /// If they do not, each would repeat the work of the others.
    fn are_more_local(&mut self, command: &Command, cases: &[HashMap<usize, i64>]) -> bool {
        let variables = self.domains.len();
        let mut extent = |fixed: &HashMap<usize, i64>| {
            let rule = self.rule(command, fixed);
            self.domains.truncate(variables);
            let touched = variables_in(&self.exprs, rule.reads());
            (rule.updates.len(), touched.into_iter().filter(|&var| var < variables).count())
        };
        let (all_written, all_touched) = extent(&HashMap::new());
        let mut random = fastrand::Rng::with_seed(0);
        let samples = (0..SAMPLED_CASES).map(|_| extent(&cases[random.usize(..cases.len())]));
        let (written, touched) = samples.fold((0, 0), |sums, sample| (sums.0 + sample.0, sums.1 + sample.1));
        2 * written <= SAMPLED_CASES * all_written || 4 * touched <= 3 * SAMPLED_CASES * all_touched
    }

    /// Measures the size of a command's expressions.
    fn terms(&self, command: &Command) -> u64 {
        let mut open: Vec<ExprId> = command.conditions().collect();
        open.extend(command.updates.iter().map(|&(_, value)| value));
        let mut seen = HashSet::new();
        let mut terms = 0;
        while let Some(id) = open.pop() {
            terms += 1;
            if seen.insert(id) {
                open.extend(self.exprs.node(id).operands());
            }
        }
        terms
    }

    /// Builds the command's rule for the case in which the inputs in `fixed` have those values.
    fn rule(&mut self, command: &Command, fixed: &HashMap<usize, i64>) -> Rule {
        let direct_targets = self.direct_targets(command);
        let mut rule = Rule { is_relation: command.is_relation, ..Rule::default() };
        for (input, choice) in command.choices().enumerate() {
            rule.inputs.push(match (fixed.get(&input), direct_targets.get(&input)) {
                (Some(&value), _) => self.exprs.constant(value),
                (None, Some(&var)) => self.exprs.next(var, choice.domain),
                (None, None) => {
                    rule.locals.push(self.domains.len());
                    self.domains.push(choice.domain);
                    self.exprs.var(self.domains.len() - 1, choice.domain)
                }
            });
        }
        let exprs = &mut self.exprs;
        let inputs = rule.inputs.clone();
        let mut substitution = Substitution::new(&inputs);
        let mut inputs = inputs.iter();
        for clause in &command.clauses {
            rule.conditions.push(match clause {
                Clause::Require(condition) => Condition::Require(substitution.apply(exprs, *condition)),
                Clause::Forbid(condition) => Condition::Forbid(substitution.apply(exprs, *condition)),
                Clause::Choose(choice) => {
                    // An inactive choice takes the lowest value of its domain.
                    let is_lowest = exprs.eq_constant(*inputs.next().expect("one for each choice"), choice.domain.low);
                    let active = substitution.apply(exprs, choice.active);
                    Condition::Require(exprs.or([active, is_lowest]))
                }
            });
        }
        for &(var, value) in &command.updates {
            let value = substitution.apply(exprs, value);
            rule.assign(exprs, var, self.domains[var], value);
        }
        rule
    }
}
