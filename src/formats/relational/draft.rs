//! A symbolic transition system under construction (variables, inputs, initial and transition constraints, and
//! fairness), and its conversion to a [`Model`].
//!
//! Where one input decides which part of the system moves, it is called the mover. The transition relation is then
//! partitioned disjunctively, with a step for each of the mover's values.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::Read;
use super::commands::{command, unknowns};
use super::values::Type;
use crate::budget::Budget;
use crate::formats::limits;
use crate::model::{
    Agent, AgentId, Claim, Command, Constraint, Ctl, DeadEnds, Domain, ExprId, Exprs, Formula, Goal, Model, Node,
    Phrase, Role, Severity, Shape, Sort, Step, StepKind, Substitution, VarId, Variable, View, ViewKind,
};
use crate::source::{Code, Diagnostic, Span};

/// The most values that an input may have to be considered as the mover, since each becomes a step.
const MAX_MOVERS: u64 = 4096;
/// The most variables whose values are shown to explain an atom.
const MAX_READINGS: usize = 8;
const TERMS_PER_POLL: usize = 4096;

/// An input variable, which is chosen anew in each transition and is no part of the state.
pub struct Input {
    /// The expression that stands for the input. It is a constant if the input has only one value.
    pub leaf: ExprId,
    /// The name and sort under which traces show it, if they do.
    pub shown: Option<(String, Sort)>,
    /// The constraint on the input's value.
    pub allowed: ExprId,
    /// The condition that some value is allowed. It replaces `allowed` where nothing else reads the input.
    pub possible: ExprId,
    /// The agent whose action this is, if a claim is about its strategies. Every step then records its value.
    pub player: Option<AgentId>,
}

/// Collects what a reader finds in a file, until [`Draft::finish`] makes a model of it.
#[derive(Default)]
pub struct Draft {
    pub exprs: Exprs,
    pub variables: Vec<Variable>,
    views: Vec<View>,
    pub inputs: Vec<Input>,
    /// The index of the input that selects the running process, in a model with SMV's `process`.
    pub selector: Option<usize>,
    /// The constraints on the initial states. They are written over next-state values, so that they can be turned into
    /// a command in the same way as `moves`.
    pub initially: Vec<ExprId>,
    /// The conjuncts of the transition relation.
    pub moves: Vec<ExprId>,
    /// The conditions that hold infinitely often on a fair path. They may read inputs.
    pub justice: Vec<ExprId>,
    /// The strong fairness (Streett) pairs. As in NuSMV, they apply to LTL and not to CTL.
    pub compassion: Vec<[ExprId; 2]>,
    pub agents: Vec<Agent>,
    pub claims: Vec<Claim>,
    pub errors: Vec<Diagnostic>,
    budget: Budget,
    /// The number of terms at the last poll of the budget.
    polled_terms: usize,
}

impl Draft {
    pub fn new(budget: &Budget) -> Self {
        Draft { budget: budget.clone(), ..Draft::default() }
    }

    /// Declares a state variable.
    pub fn variable(&mut self, name: &str, of: &Type, span: Span) -> Read<VarId> {
        if self.variables.len() >= limits::CELLS {
            return Err(Diagnostic::at(Code::Limit, span, format!("a model has at most {} variables", limits::CELLS)));
        }
        self.views.push(View { name: name.to_owned(), kind: ViewKind::Scalar(self.variables.len(), of.sort()) });
        self.variables.push(Variable { domain: of.domain(), auxiliary: false });
        Ok(self.variables.len() - 1)
    }

    /// Checks that `low..high`, with both ends included, is neither empty nor too large.
    pub fn range(low: i64, high: i64, span: Span) -> Read<Domain> {
        match (Domain { low, high }) {
            _ if low > high => Err(Diagnostic::at(Code::EmptyRange, span, format!("the range {low}..{high} is empty"))),
            domain if domain.size() > limits::DOMAIN => {
                Err(Diagnostic::at(Code::Limit, span, format!("a range has at most {} values", limits::DOMAIN)))
            }
            domain => Ok(domain),
        }
    }

    /// Returns the expression for a variable's encoded value in the current or the next state.
    pub fn stored(&mut self, var: VarId, is_next: bool) -> ExprId {
        let domain = self.variables[var].domain;
        if is_next { self.exprs.next(var, domain) } else { self.exprs.var(var, domain) }
    }

    /// Declares an unconstrained input and returns its index. Traces show it if it has a name.
    pub fn input(&mut self, name: Option<&str>, of: &Type) -> usize {
        let leaf = self.exprs.input(self.inputs.len(), of.domain());
        let shown = name.map(|name| (name.to_owned(), of.sort()));
        self.inputs.push(Input { leaf, shown, allowed: ExprId::TRUE, possible: ExprId::TRUE, player: None });
        self.inputs.len() - 1
    }

    /// Adds an unconstrained auxiliary Boolean variable, and returns its current value.
    pub fn prophecy_variable(&mut self) -> ExprId {
        self.variables.push(Variable { domain: Domain::BOOL, auxiliary: true });
        self.stored(self.variables.len() - 1, false)
    }

    /// Adds an auxiliary Boolean variable that starts as `first`, and returns its current value. `update` is given that
    /// value, and builds the next one.
    pub fn history_variable(&mut self, first: bool, update: impl FnOnce(&mut Exprs, ExprId) -> ExprId) -> ExprId {
        let now = self.prophecy_variable();
        let next = self.stored(self.variables.len() - 1, true);
        let update = update(&mut self.exprs, now);
        self.initially.push(self.exprs.eq_constant(next, first.into()));
        self.moves.push(self.exprs.eq(next, update));
        now
    }

    /// Turns a condition on transitions into a history variable that says whether the last transition met it. A
    /// condition on states is returned as it is.
    fn as_state_condition(&mut self, condition: ExprId) -> ExprId {
        if self.exprs.is_of_one_state(condition) { condition } else { self.history_variable(false, |_, _| condition) }
    }

    /// Returns `id` unless a limit has been passed: the budget, 64-bit arithmetic since the last call, the number of
    /// terms, or the depth of `id`.
    pub fn within_limits(&mut self, id: ExprId, span: Span) -> Read<ExprId> {
        if self.exprs.ids().len() >= self.polled_terms + TERMS_PER_POLL {
            self.budget.poll()?;
            self.polled_terms = self.exprs.ids().len();
        }
        let message = match self.exprs.take_overflow() {
            true => "this may not fit in 64 bits".into(),
            _ if self.exprs.ids().len() > limits::TERMS => format!("a model has at most {} terms", limits::TERMS),
            _ if self.exprs.depth(id) > limits::TERM_DEPTH => {
                format!("this is more than {} operations deep", limits::TERM_DEPTH)
            }
            false => return Ok(id),
        };
        Err(Diagnostic::at(Code::Limit, span, message))
    }

    /// Returns the name and the sort of a variable or an input, if it has a name.
    pub fn naming(&self, leaf: &Node) -> Option<(String, &Sort)> {
        let (Node::Var(var, _) | Node::Next(var, _)) = *leaf else {
            let Node::Input(input, _) = *leaf else { return None };
            return self.inputs[input].shown.as_ref().map(|(name, sort)| (name.clone(), sort));
        };
        let View { name, kind: ViewKind::Scalar(_, sort) } =
            &self.views[self.views.binary_search_by_key(&var, View::first_variable).ok()?]
        else {
            return None;
        };
        Some((name.clone(), sort))
    }

    /// Returns phrases that show the values of the first few variables in a state condition, to explain it in a trace.
    pub fn readings(&self, condition: ExprId) -> Vec<Phrase> {
        let mut pending = vec![condition];
        let mut seen = HashSet::new();
        let mut readings = Vec::new();
        while let Some(id) = pending.pop().filter(|_| readings.len() < MAX_READINGS) {
            if seen.insert(id) {
                let node = self.exprs.node(id);
                readings.extend(
                    self.naming(node).map(|(name, sort)| Phrase::new(format!("{name} = ")).value(id, sort.clone())),
                );
                pending.extend(node.operands().collect::<Vec<_>>().into_iter().rev());
            }
        }
        readings
    }

    /// Builds the command for the transition relation, or for its cofactor where the input in `fixed` has the given
    /// value. Also returns the value of each input that matters in it.
    fn step(&mut self, fixed: Option<(usize, i64)>) -> (Command, Vec<Option<ExprId>>) {
        let mut substitution = Substitution::new(&[]);
        fixed
            .into_iter()
            .for_each(|(input, value)| substitution.bind(self.inputs[input].leaf, self.exprs.constant(value)));
        let moves: Vec<ExprId> =
            self.moves.iter().map(|&constraint| substitution.apply(&mut self.exprs, constraint)).collect();
        let relation = self.exprs.and(moves);
        let read: HashSet<ExprId> = unknowns(&self.exprs, relation).into_iter().collect();
        let condition = |(index, input): (usize, &Input)| {
            let is_fixed = fixed.is_some_and(|(fixed_input, _)| fixed_input == index);
            let matters = read.contains(&input.leaf) || is_fixed || input.player.is_some();
            substitution.apply(&mut self.exprs, if matters { input.allowed } else { input.possible })
        };
        let constraints: Vec<ExprId> = self.inputs.iter().enumerate().map(condition).chain([relation]).collect();
        let (command, mut values) = command(&mut self.exprs, &self.variables, &self.inputs, &constraints);
        fixed.into_iter().for_each(|(input, value)| values[input] = Some(self.exprs.constant(value)));
        (command, values)
    }

    /// Looks for an input whose values each let only a few variables change, as a scheduler's do. Splitting the
    /// relation on it exposes the locality that saturation exploits.
    fn find_mover(&mut self) -> Option<usize> {
        let mut readers = HashMap::<ExprId, usize>::new();
        self.moves
            .iter()
            .flat_map(|&constraint| unknowns(&self.exprs, constraint))
            .for_each(|leaf| *readers.entry(leaf).or_default() += 1);
        let is_candidate =
            |input: &Input| input.shown.is_some() && (2..=MAX_MOVERS).contains(&self.exprs.bounds(input.leaf).size());
        // The candidate is the input that the most conjuncts read, and the first such if several tie.
        let input = (0..self.inputs.len())
            .rev()
            .filter(|&index| is_candidate(&self.inputs[index]))
            .max_by_key(|&index| readers.get(&self.inputs[index].leaf))?;
        let Domain { low, high } = self.exprs.bounds(self.inputs[input].leaf);
        let changing_overall = self.step(None).0.updates.len();
        // Sample three of its values, and accept it if on average they update at most half as many variables.
        let changing: usize = [low, low + (high - low) / 2, high]
            .map(|value| self.step(Some((input, value))).0.updates.len())
            .iter()
            .sum();
        (2 * changing <= 3 * changing_overall).then_some(input)
    }

    /// Turns a justice condition that depends only on the mover into the constraint that one of a set of steps is taken
    /// infinitely often, which needs no history variable. Returns `None` if it depends on more.
    fn as_step_fairness(&mut self, condition: ExprId, mover: ExprId) -> Option<Constraint> {
        let values = self.exprs.bounds(mover).values();
        let mut steps = Vec::new();
        for (step, value) in values.enumerate() {
            let mut substitution = Substitution::new(&[]);
            substitution.bind(mover, self.exprs.constant(value));
            let truth = substitution.apply(&mut self.exprs, condition);
            steps.extend((self.exprs.as_constant(truth)? == 1).then_some(step));
        }
        let mut set = crate::model::StepSet::with_capacity(self.exprs.bounds(mover).size() as usize);
        set.extend(steps);
        Some(Constraint::Taken(set))
    }

    /// Builds the model, or returns the errors that were collected. If a state may have no successor, `dead_end` gives
    /// the semantics of such a state, and the words that explain it in a note.
    pub fn finish(
        mut self,
        name: &str,
        span: Span,
        dead_end: Option<(DeadEnds, &str)>,
    ) -> Result<Model, Vec<Diagnostic>> {
        if !self.errors.is_empty() {
            return Err(self.errors);
        }
        let mover = self.selector.or_else(|| self.find_mover());
        let mut fairness = Vec::new();
        for condition in std::mem::take(&mut self.justice) {
            let taken = mover.and_then(|mover| self.as_step_fairness(condition, self.inputs[mover].leaf));
            fairness.push(taken.unwrap_or_else(|| Constraint::Often(self.as_state_condition(condition))));
        }
        let compassion = std::mem::take(&mut self.compassion)
            .into_iter()
            .map(|pair| Constraint::Response(pair.map(|side| self.as_state_condition(side))));
        let for_ltl = Arc::new(fairness.iter().cloned().chain(compassion).collect::<Vec<_>>());
        let for_ctl = Arc::new(fairness);
        let values = mover.map_or(0..=0, |mover| self.exprs.bounds(self.inputs[mover].leaf).values());
        let mut steps = Vec::new();
        // Make a step for each value of the mover, or a single step if there is no mover.
        for value in values {
            let label = match mover.and_then(|mover| self.inputs[mover].shown.as_ref()) {
                Some((_, sort)) if self.selector.is_some() => sort.value(value).to_string(),
                Some((name, sort)) => format!("{name} = {}", sort.value(value)),
                None => "step".into(),
            };
            let (command, values) = self.step(mover.map(|mover| (mover, value)));
            for (input, value) in self.inputs.iter().zip(values) {
                let actions = input.player.and_then(|player| self.agents[player].actions.as_mut());
                actions.into_iter().for_each(|actions| actions.taken.extend(value));
            }
            steps.push(Step { label, arguments: Vec::new(), span: None, kind: StepKind::Optional, command });
            self.within_limits(ExprId::TRUE, span).map_err(|error| vec![error])?;
        }
        let (initial, _) = command(&mut self.exprs, &self.variables, &[], &self.initially);
        let Draft { exprs, variables, views, agents, mut claims, .. } = self;
        for claim in &mut claims {
            claim.fairness =
                if matches!(claim.goal, Goal::Ltl(_)) && for_ltl.len() > for_ctl.len() { &for_ltl } else { &for_ctl }
                    .clone();
            // With no dead ends and no fairness, `AG p` for a state condition `p` is an invariant, which is cheaper to
            // check.
            if let (Goal::Ctl(formula), None, true) = (&claim.goal, dead_end, for_ctl.is_empty())
                && let Shape::Ctl(Ctl::AG, operands) = &formula.shape
                && let Some(condition) = operands[0].state
            {
                (claim.wording, claim.goal) = (Some(Arc::<Formula>::clone(&operands[0])), Goal::Invariant(condition));
            }
        }
        // This hidden claim produces the note if a dead end is in fact reachable.
        if let Some((_, meaning)) = dead_end.filter(|_| !claims.is_empty()) {
            let role = Role::VacuityCheck {
                note: Some(format!("a reachable state has no successor; {meaning}")),
                about: None,
            };
            claims.push(Claim {
                expect_failure: true,
                ..Claim::new("", span, role, Goal::FairPathsExist, Arc::default())
            });
        }
        let mut dead_ends = dead_end.map_or(DeadEnds::Stutter, |(kind, _)| kind);
        if claims.is_empty() {
            claims.push(no_deadlock(span));
            dead_ends = dead_end.map_or(DeadEnds::Stutter, |_| DeadEnds::EndPath);
        }
        let faults = Vec::new();
        let fault_checks = Vec::new();
        Ok(Model {
            name: name.into(),
            span,
            exprs,
            variables,
            views,
            suggested_order: Vec::new(),
            favors_explicit_search: false,
            agents,
            charts: Vec::new(),
            initial,
            steps,
            tick: None,
            dead_ends,
            faults,
            fault_checks,
            proviso: None,
            claims,
        })
    }
}

/// Builds the claim of a model that has no formula: `AG EX true`, where dead ends are seen. Beside a formula a dead end
/// gets a note, so here it is a warning.
fn no_deadlock(span: Span) -> Claim {
    let formula = |text: &str, operator, operand| {
        Arc::new(Formula {
            text: text.into(),
            bindings: Vec::new(),
            state: None,
            shape: Shape::Ctl(operator, vec![operand]),
        })
    };
    let has_successor = formula("EX TRUE", Ctl::EX, Formula::constant(true));
    let goal = Goal::Ctl(formula("AG EX TRUE", Ctl::AG, has_successor));
    Claim { severity: Severity::Warning, ..Claim::new(super::NO_DEADLOCK, span, Role::BuiltIn, goal, Arc::default()) }
}
