//! Expands actions and events into their instances, each of which becomes one step of the model.

use indexmap::IndexMap;

use super::algebra::Cases;
use super::enabling::Outcomes;
use super::instances::InstanceId;
use super::showing::ROUND;
use super::values::Symbolic;
use super::{Lowered, Lowerer, refuse};
use crate::language::syntax::ast::Strength;
use crate::language::typing::tree::{self, ActionId, IdVec, Statement, StepReference, System};
use crate::model::{Command, ExprId, Phrase, Step, StepId, StepKind, StepSet};
use crate::source::Code;
use crate::spec::limits;

/// The label of the stuttering step, which a state may take if no action is enabled in it.
const IDLE: &str = "(idle)";

/// An action or event in one instance of its module, with a constant for each of its binders.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct StepInstance {
    pub action: ActionId,
    pub instance: InstanceId,
    pub arguments: Vec<Symbolic>,
}

/// A system's initial command and its steps.
#[derive(Default)]
pub struct Steps {
    pub initial: Command,
    /// The instances of the system's own steps, then the reactions of its topology, and last the idle step.
    pub all: Vec<Step>,
    /// What each of the first steps is an instance of. A topology by itself has none.
    pub origins: Vec<StepInstance>,
    /// The instances of each action or event.
    pub of_action: IdVec<ActionId, Vec<StepId>>,
    /// The steps that can be cut at a bound, each with the condition that it is.
    pub cuts: IndexMap<StepId, ExprId>,
    pub tick: Option<StepId>,
}

impl Steps {
    pub fn set_where(&self, wanted: impl Fn(&Step) -> bool) -> StepSet {
        self.set_of((0..self.all.len()).filter(|&step| wanted(&self.all[step])))
    }

    pub fn set_of(&self, steps: impl IntoIterator<Item = StepId>) -> StepSet {
        let mut set = StepSet::with_capacity(self.all.len());
        set.extend(steps);
        set
    }
}

impl Lowerer<'_> {
    /// Builds all steps of a system whose variables have been laid out.
    pub(super) fn all_steps(&mut self, system: &System, initial: Command) -> Steps {
        let mut steps = Steps { initial, ..Steps::default() };
        if system.is_topology() {
            steps.of_action = self.operations(system, &mut steps.all);
        } else {
            for action in system.steps.ids() {
                let first = steps.all.len();
                self.recording_errors(|this| this.add_instances(action, &mut steps));
                steps.of_action.push((first..steps.all.len()).collect());
            }
        }
        steps.all.extend(self.reactions());
        let command = Command::default();
        steps.all.push(Step { label: IDLE.into(), arguments: Vec::new(), span: None, kind: StepKind::Idle, command });
        steps
    }

    fn add_instances(&mut self, action: ActionId, steps: &mut Steps) -> Lowered<()> {
        let step = &self.steps[action];
        let kind = if step.strength == Strength::Event { StepKind::Optional } else { StepKind::Urgent };
        let owner_indices = step.owner.map_or(0, |owner| self.declaration(owner).binders.len());
        for instance in self.step_instances(action, limits::INSTANCES - steps.all.len())? {
            let (command, cuts) = self.command(&instance)?;
            if !cuts.is_empty() {
                let cut_branches = Outcomes { cuts: &cuts, ..Outcomes::moves_where(ExprId::FALSE) };
                steps.cuts.insert(steps.all.len(), self.has_branch(&command, cut_branches, step.name.span)?);
            }
            if matches!(step.body[..], [Statement::Tick]) {
                steps.tick = Some(steps.all.len());
            }
            let parameters = step.binders.iter().zip(&instance.arguments).skip(owner_indices);
            let arguments =
                parameters.map(|(it, value)| (it.name.clone(), self.shown_now(value, &it.domain.ty))).collect();
            steps.all.push(Step { label: self.label(&instance), arguments, span: Some(step.extent), kind, command });
            steps.origins.push(instance);
        }
        Ok(())
    }

    /// Lists the instances of an action or event. More than `max_count` are an error.
    pub(super) fn step_instances(&mut self, action: ActionId, max_count: usize) -> Lowered<Vec<StepInstance>> {
        let step = &self.steps[action];
        let mut instances = Vec::new();
        self.in_each_instance(step.instance, |this| {
            let Some(tuples) = this.cartesian_product(&step.binders, max_count - instances.len())? else {
                let message = format!("a system has at most {} instances of actions and events", limits::INSTANCES);
                return refuse(Code::Limit, step.name.span, message);
            };
            instances.extend(tuples.into_iter().map(|arguments| StepInstance {
                action,
                instance: this.instance,
                arguments,
            }));
            Ok(())
        })?;
        Ok(instances)
    }

    /// Lists the instances that a reference may denote, each with the condition under which it does. A binder that has
    /// no argument ranges over its whole domain.
    pub(super) fn named_instances(&mut self, reference: &StepReference) -> Lowered<Cases<StepInstance>> {
        let StepReference { instance: made_by, owner, ref name, span, .. } = *reference;
        let action = self.steps.find_id(|step| (step.instance, step.owner, &step.name.text) == (made_by, owner, name));
        let action = action.expect("typing found the step");
        let step = &self.steps[action];
        let homes = self.denoted_instances(&reference.instances, made_by)?;
        let given = self.values(&reference.arguments)?;
        let mut named = Vec::new();
        for (instance, is_home) in homes {
            let layouts = self.inside(instance, Vec::new(), |this| this.layouts(&step.binders))?;
            let mut tuples = vec![(Vec::new(), is_home)];
            for (position, layout) in layouts.iter().enumerate() {
                let values = match given.get(position) {
                    Some(value) => {
                        let lead =
                            |this: &mut Self| Phrase::new(format!("an argument of `{}` is ", this.step_name(step)));
                        let span = reference.arguments[position].span;
                        let value = self.only_if(is_home, |this| Ok(this.range_checked(value, layout, span, lead)))?;
                        Vec::from_iter(self.cases(&value, span)?.into_iter().map(|(it, when)| (self.lift(&it), when)))
                    }
                    None => self.unrolled(layout, span)?.into_iter().map(|value| (value, ExprId::TRUE)).collect(),
                };
                self.spend(tuples.len().saturating_mul(values.len()), span)?;
                for (tuple, is_selected) in std::mem::take(&mut tuples) {
                    for (value, fits) in &values {
                        tuples.push((
                            [&tuple[..], std::slice::from_ref(value)].concat(),
                            self.exprs.and([is_selected, *fits]),
                        ));
                    }
                }
            }
            named.extend(
                tuples.into_iter().map(|(arguments, when)| (StepInstance { action, instance, arguments }, when)),
            );
        }
        Ok(named)
    }

    /// Returns the name of a step instance, such as `link[1].Agent[0].report(1)`.
    pub(super) fn label(&self, instance: &StepInstance) -> String {
        let step = &self.steps[instance.action];
        let name = self.member_name(step.owner, &step.name.text, &step.binders, &instance.arguments, ROUND);
        format!("{}{}", self.prefix(instance.instance), self.filled(&name))
    }

    /// Returns the name of a step as a whole, such as `link.Agent.report`.
    pub(super) fn step_name(&self, step: &tree::Step) -> String {
        self.common_name(step.instance, step.owner, &step.name.text)
    }
}
