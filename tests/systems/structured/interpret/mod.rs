//! The manual's rules, applied to the tree. Names are looked up as they are met, and modules are never inlined.

mod expressions;
mod statements;

use std::cell::Cell;
use std::rc::Rc;

use super::tree::*;
use super::values::{Domain, Value, combinations};

/// Choices in loops multiply, and the product's time grows with them.
const MAX_BRANCHES: usize = 64;

/// The value of each variable of each scope.
pub type State = Rc<Vec<Value>>;

/// The ways to break `in_range`.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    NoneAsValue,
    MissingField,
    OutsideList,
    OutsideArray,
    ExtremeOfNothing,
    OutsideDomain,
    FullChannel,
}

/// The system, or one instance of a module.
pub struct Scope<'a> {
    pub body: &'a Body,
    /// What comes before its names from outside, such as `part[1].`.
    pub prefix: String,
    origin: Option<Origin<'a>>,
    children: Vec<usize>,
    /// The position of its first variable in a state.
    offset: usize,
}

/// The `use` that made a scope.
#[derive(Clone, Copy)]
struct Origin<'a> {
    parent: usize,
    used: &'a Use,
    index: i64,
}

/// An instance of a step.
pub struct Instance<'a> {
    scope: usize,
    name: String,
    pub kind: StepKind,
    argument: Option<Value>,
    effect: Effect<'a>,
}

enum Effect<'a> {
    Written(&'a Step),
    /// The loss of a message from the variable at this position, or from any channel of that array.
    Lose(usize),
    Tick,
}

/// Where the branches of an instance end. A blocked branch leaves no sign.
#[derive(Default)]
pub struct Branches {
    pub successors: Vec<State>,
    pub is_cut: bool,
    pub fault: Option<Fault>,
}

impl Branches {
    pub fn is_enabled(&self) -> bool {
        self.is_cut || self.fault.is_some() || !self.successors.is_empty()
    }
}

/// A system with the instances of its modules and steps.
pub struct System<'a> {
    pub constants: &'a [(String, Value)],
    /// The system's own comes first.
    pub scopes: Vec<Scope<'a>>,
    /// In the order of a state.
    pub variables: Vec<&'a Variable>,
    pub instances: Vec<Instance<'a>>,
    /// The clock's step among the instances.
    pub tick: Option<usize>,
    /// Whether some instance has had too many branches, which voids all results.
    pub is_too_wide: Cell<bool>,
}

/// All that an expression or a statement can see.
#[derive(Clone)]
pub struct Frame<'a> {
    system: &'a System<'a>,
    scope: usize,
    state: State,
    before: Option<State>,
    locals: Vec<(&'a str, Value)>,
}

impl<'a> System<'a> {
    pub fn new(constants: &'a [(String, Value)], body: &'a Body) -> Self {
        let mut system = System {
            constants,
            scopes: Vec::new(),
            variables: Vec::new(),
            instances: Vec::new(),
            tick: None,
            is_too_wide: Cell::new(false),
        };
        system.add_scope(body, String::new(), None);
        if system.variables.iter().any(|variable| variable.kind == VariableKind::Timer) {
            system.tick = Some(system.instances.len());
            let name = "tick".into();
            system.instances.push(Instance {
                scope: 0,
                name,
                kind: StepKind::Strong,
                argument: None,
                effect: Effect::Tick,
            });
        }
        system
    }

    fn add_scope(&mut self, body: &'a Body, prefix: String, origin: Option<Origin<'a>>) -> usize {
        let scope = self.scopes.len();
        let offset = self.variables.len();
        self.scopes.push(Scope { body, prefix: prefix.clone(), origin, children: Vec::new(), offset });
        for variable in &body.variables {
            if let VariableKind::Channel { is_lossy: true, .. } = variable.kind {
                let name = format!("{}.lose", variable.name);
                let effect = Effect::Lose(self.variables.len());
                self.instances.push(Instance { scope, name, kind: StepKind::Event, argument: None, effect });
            }
            self.variables.push(variable);
        }
        for step in &body.steps {
            for mut arguments in combinations(step.parameter.iter().map(Domain::values)) {
                let name = step.name.clone();
                let effect = Effect::Written(step);
                self.instances.push(Instance { scope, name, kind: step.kind, argument: arguments.pop(), effect });
            }
        }
        if let Some(used) = &body.used {
            for index in 0..=used.is_array.into() {
                let brackets = if used.is_array { format!("[{index}]") } else { String::new() };
                let origin = Origin { parent: scope, used, index };
                let child = self.add_scope(&used.body, format!("{prefix}{INSTANCE}{brackets}."), Some(origin));
                self.scopes[scope].children.push(child);
            }
        }
        scope
    }

    pub fn frame(&'a self, scope: usize, state: &State) -> Frame<'a> {
        Frame { system: self, scope, state: state.clone(), before: None, locals: Vec::new() }
    }

    pub fn initial_states(&self) -> Vec<State> {
        let values = |variable: &&Variable| match &variable.initial {
            Initial::Any => variable.domain.values(),
            Initial::Whole(value) => vec![value.clone()],
            Initial::Each(value) => {
                let repeated = |inner, index: &Domain| Value::list(vec![inner; index.count() as usize]);
                vec![variable.domain.dimensions().0.into_iter().rfold(value.clone(), repeated)]
            }
        };
        combinations(self.variables.iter().map(values)).into_iter().map(Rc::new).collect()
    }

    pub fn run(&'a self, instance: &Instance<'a>, state: &State) -> Branches {
        let successors = match instance.effect {
            Effect::Written(step) => {
                let mut frame = self.frame(instance.scope, state);
                frame.locals.extend(instance.argument.clone().map(|argument| (ARGUMENT, argument)));
                return statements::run(step, frame);
            }
            Effect::Lose(position) => {
                let channel = self.variables[position];
                let replaced = |rest| Rc::new([&state[..position], &[rest], &state[position + 1..]].concat());
                after_a_loss(channel.kind, &channel.domain, &state[position]).into_iter().map(replaced).collect()
            }
            Effect::Tick if self.is_prompted(state) => Vec::new(),
            Effect::Tick => Some(self.advanced(state)).into_iter().filter(|later| later != state).collect(),
        };
        Branches { successors, ..Branches::default() }
    }

    fn limit_branches<T>(&self, branches: &mut Vec<T>) {
        if branches.len() > MAX_BRANCHES {
            self.is_too_wide.set(true);
            branches.clear();
        }
    }

    /// Whether time has to wait for a prompt action.
    pub fn is_prompted(&'a self, state: &State) -> bool {
        self.instances.iter().any(|own| own.kind == StepKind::Prompt && self.run(own, state).is_enabled())
    }

    /// The state after each timer that has not run out has gone up by one.
    pub fn advanced(&self, state: &State) -> State {
        let later = |(variable, value): (&&Variable, &Value)| match (variable.kind, &variable.domain, value) {
            (VariableKind::Timer, Domain::Range(_, end), Value::Int(now)) => Value::Int((now + 1).min(*end)),
            _ => value.clone(),
        };
        Rc::new(self.variables.iter().zip(state.iter()).map(later).collect())
    }
}

/// The positions of the messages that can leave a channel next.
fn deliverable(kind: VariableKind, length: usize) -> std::ops::Range<usize> {
    if matches!(kind, VariableKind::Channel { is_unordered: true, .. }) { 0..length } else { 0..length.min(1) }
}

/// What a channel, or an array of them, can hold after it has dropped one message.
fn after_a_loss(kind: VariableKind, domain: &Domain, value: &Value) -> Vec<Value> {
    let parts = value.items().unwrap();
    let spliced = |at: usize, new: &[Value]| Value::list([&parts[..at], new, &parts[at + 1..]].concat());
    let Domain::Array(_, channel) = domain else {
        return deliverable(kind, parts.len()).map(|at| spliced(at, &[])).collect();
    };
    let losses = |at: usize| after_a_loss(kind, channel, &parts[at]).into_iter().map(move |rest| spliced(at, &[rest]));
    (0..parts.len()).flat_map(losses).collect()
}

impl<'a> Frame<'a> {
    pub fn with(&self, name: &'a str, value: Value) -> Self {
        let mut frame = self.clone();
        frame.locals.push((name, value));
        frame
    }

    /// The same locals in another state.
    pub fn at(&self, state: &State) -> Self {
        Frame { state: state.clone(), ..self.clone() }
    }

    /// The frame at the end of a step from this one, in which `before` has a meaning.
    pub fn stepped_to(&self, state: &State) -> Self {
        Frame { before: Some(self.state.clone()), ..self.at(state) }
    }

    /// The positions of the instances that these names stand for here.
    pub fn select(&self, names: &'a [Steps]) -> Result<Vec<usize>, Fault> {
        let mut selected = Vec::new();
        for steps in names {
            let mut scopes = vec![self.scope];
            for _ in 0..steps.depth {
                scopes = scopes.iter().flat_map(|&scope| self.system.scopes[scope].children.clone()).collect();
            }
            let argument = steps.argument.as_ref().map(|argument| self.value(argument)).transpose()?;
            let is_meant = |own: &Instance| {
                scopes.contains(&own.scope)
                    && own.name == steps.name
                    && (argument.is_none() || argument == own.argument)
            };
            selected.extend((0..self.system.instances.len()).filter(|&own| is_meant(&self.system.instances[own])));
        }
        Ok(selected)
    }

    /// A frame without locals in the scope that declares this name.
    fn owner(&self, name: &'a Name) -> Result<Self, Fault> {
        let mut scope = self.scope;
        for index in &name.owners {
            let index = index.as_ref().map_or(Ok(0), |index| self.int(index))?;
            scope = *self.system.scopes[scope].children.get(index as usize).ok_or(Fault::OutsideArray)?;
        }
        Ok(self.system.frame(scope, &self.state))
    }

    /// The position in a state of this scope's variable.
    fn position(&self, name: &str) -> Option<usize> {
        let scope = &self.system.scopes[self.scope];
        Some(scope.offset + scope.body.variables.iter().position(|variable| variable.name == name)?)
    }

    /// The argument for this parameter of the module, and the frame of the `use` that gives it.
    fn argument(&self, parameter: &str) -> Option<(&'a Argument, Self)> {
        let origin = self.system.scopes[self.scope].origin?;
        let (_, argument) = origin.used.arguments.iter().find(|(name, _)| name == parameter)?;
        Some((argument, self.system.frame(origin.parent, &self.state).with(INSTANCE_INDEX, Value::Int(origin.index))))
    }

    /// The content of a definition or a procedure, and the frame in which it runs.
    fn call<Content>(
        &self,
        name: &'a Name,
        arguments: &'a [Expr],
        routines: fn(&Body) -> &[Routine<Content>],
    ) -> Result<(&'a Content, Self), Fault> {
        let mut values = self.values(arguments)?;
        let mut frame = self.owner(name)?;
        let mut text = &name.text;
        while let Some((Argument::Routine { name, first, .. }, user)) = frame.argument(text) {
            values.splice(..0, user.values(first)?);
            frame = self.system.frame(user.scope, &self.state);
            text = name;
        }
        let routine = routines(self.system.scopes[frame.scope].body).iter().find(|own| own.name == *text).unwrap();
        for ((parameter, domain), value) in routine.parameters.iter().zip(values) {
            frame.locals.push((parameter, value.within(domain)?));
        }
        Ok((&routine.content, frame))
    }
}
