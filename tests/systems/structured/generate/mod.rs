//! Seeded random specs. They are well typed, and go wrong only where the generator takes a risk.

mod claims;
mod domains;
mod expressions;
mod places;
mod statements;

use fastrand::Rng;

pub use self::claims::CLAIM_KINDS;
use super::tree::*;
use super::values::{Constructor, Domain};

/// The integer variable that every system and module has.
const COUNTER: &str = "n";
const COUNTER_DOMAIN: Domain = Domain::Range(0, 2);
const CONSTANT: &str = "K";
const TIMER: &str = "t";
const INSTANCE_INDICES: Domain = Domain::Range(0, 1);

/// A name with a value.
#[derive(Clone)]
struct Readable {
    /// Whether each instance on the way to it is one of an array.
    owners: Vec<bool>,
    name: String,
    domain: Domain,
    /// None for what is not a variable.
    kind: Option<VariableKind>,
}

/// A definition, or without a result a procedure.
#[derive(Clone)]
struct Callable {
    owners: Vec<bool>,
    name: String,
    parameters: Vec<Domain>,
    result: Option<Domain>,
}

#[derive(Clone)]
struct KnownStep {
    steps: Steps,
    kind: StepKind,
    parameter: Option<Domain>,
}

/// What can be named at the point that is being generated.
#[derive(Clone, Default)]
struct Visible {
    values: Vec<Readable>,
    routines: Vec<Callable>,
    steps: Vec<KnownStep>,
}

struct Generator {
    rng: Rng,
    /// The chance in percent of leaving out a guard that keeps an operation from going wrong.
    risk: u8,
    has_bounds: bool,
    has_time: bool,
    types: Vec<Domain>,
    constants: Vec<Readable>,
    visible: Visible,
    /// Locals are numbered through the spec, so that none hides another.
    locals: usize,
}

pub fn spec(seed: u64) -> Spec {
    let mut rng = Rng::with_seed(seed);
    let mut generator = Generator {
        risk: [0, 0, 4, 15][rng.usize(..4)],
        has_bounds: rng.u8(..4) == 0,
        has_time: rng.u8(..4) == 0,
        rng,
        types: Vec::new(),
        constants: Vec::new(),
        visible: Visible::default(),
        locals: 0,
    };
    generator.declare_types();
    let domain = generator.domain(16);
    let constants = vec![(CONSTANT.to_owned(), generator.typed_value(&domain))];
    if domains::shows_its_type(&domain) {
        generator.constants.push(Readable::value(CONSTANT, domain));
    }
    generator.visible.values = generator.constants.clone();
    let mut system = generator.body(0);
    generator.add_refinement(&mut system);
    Spec { types: generator.types, constants, system }
}

impl Readable {
    fn value(name: &str, domain: Domain) -> Self {
        Readable { owners: Vec::new(), name: name.into(), domain, kind: None }
    }
}

impl Generator {
    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn takes_risk(&mut self) -> bool {
        self.chance(self.risk)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn pick_where<T: Clone>(&mut self, choices: &[T], is_fit: impl Fn(&T) -> bool) -> Option<T> {
        let fit: Vec<&T> = choices.iter().filter(|choice| is_fit(choice)).collect();
        self.rng.choice(fit).cloned()
    }

    fn several<T>(&mut self, counts: std::ops::RangeInclusive<usize>, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.rng.usize(counts)).map(|_| make(self)).collect()
    }

    /// Brings a new local into scope, and gives its name.
    fn bind(&mut self, domain: Domain) -> String {
        self.locals += 1;
        let name = format!("x{}", self.locals);
        self.visible.values.push(Readable::value(&name, domain));
        name
    }

    /// Forgets the locals that `make` binds.
    fn scoped<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.visible.values.len();
        let made = make(self);
        self.visible.values.truncate(count);
        made
    }

    /// Runs `make` where only the top of the file is visible, and also gives what it has declared.
    fn at_top<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> (T, Visible) {
        let top = Visible { values: self.constants.clone(), ..Visible::default() };
        let outer = std::mem::replace(&mut self.visible, top);
        let made = make(self);
        (made, std::mem::replace(&mut self.visible, outer))
    }

    /// The body of the system, or of a module that is `level` uses down. All of them use the same names.
    fn body(&mut self, level: usize) -> Body {
        let has_module = level < 2 && self.chance(35 - 15 * level as u8);
        let is_small = has_module || level > 0;
        let mut body = Body::default();
        self.add_variables(&mut body, level, is_small);
        if self.chance(50) {
            body.definitions.push(self.definition());
        }
        if self.chance(if is_small { 70 } else { 35 }) {
            body.procedures.push(self.procedure("p0"));
        }
        if has_module {
            body.used = Some(self.module(level + 1).into());
        }
        if self.chance(15) {
            body.procedures.push(self.procedure("p1"));
        }
        for _ in 0..self.rng.usize(if is_small { 1..3 } else { 2..5 }) {
            self.add_step(&mut body);
        }
        if self.chance(35) {
            body.groups = self.several(1..=2, Self::group).into_iter().flatten().collect();
        }
        self.add_claims(&mut body, if level == 0 { 5 } else { 1 });
        body
    }

    fn add_variables(&mut self, body: &mut Body, level: usize, is_small: bool) {
        let kind = if level > 0 { VariableKind::Limited } else { self.plain_or_bounded() };
        self.add_variable(body, COUNTER, kind, COUNTER_DOMAIN);
        for number in 0..self.rng.usize(if is_small { 1..2 } else { 1..4 }) {
            let kind = self.plain_or_bounded();
            let domain = self.variable_domain(if is_small { 9 } else { 40 });
            self.add_variable(body, &format!("v{number}"), kind, domain);
        }
        if self.has_time && (level == 0 || self.chance(30)) {
            let domain = Domain::Range(0, self.rng.i64(1..3));
            self.add_variable(body, TIMER, VariableKind::Timer, domain);
        }
        if self.chance(if is_small { 15 } else { 45 }) {
            let kind = VariableKind::Channel { is_lossy: self.chance(40), is_unordered: self.chance(55) };
            let domains = self.several(1..=2, |own| own.domain(4));
            let fields = ["m0", "m1"].map(String::from).into_iter().zip(domains).collect();
            let message = Domain::Record(Constructor { position: 0, name: String::new(), fields }.into());
            let queue = Domain::List(message.into(), self.pick(&[1, 2, 2, 3]));
            let domain = if self.chance(20) { Domain::Array(self.domain(2).into(), queue.into()) } else { queue };
            self.add_variable(body, "wire", kind, domain);
        }
    }

    fn plain_or_bounded(&mut self) -> VariableKind {
        if self.has_bounds && self.chance(65) { VariableKind::Bounded } else { VariableKind::Plain }
    }

    fn add_variable(&mut self, body: &mut Body, name: &str, kind: VariableKind, domain: Domain) {
        let initial = self.initial(kind, &domain);
        self.visible.values.push(Readable { kind: Some(kind), ..Readable::value(name, domain.clone()) });
        if let VariableKind::Channel { is_lossy: true, .. } = kind {
            self.know_step(format!("{name}.lose"), StepKind::Event, None);
        }
        body.variables.push(Variable { name: name.into(), kind, domain, initial });
    }

    fn know_step(&mut self, name: String, kind: StepKind, parameter: Option<Domain>) {
        self.visible.steps.push(KnownStep { steps: Steps { depth: 0, name, argument: None }, kind, parameter });
    }

    fn routine<Content>(
        &mut self,
        name: &str,
        result: Option<Domain>,
        content: impl FnOnce(&mut Self) -> Content,
    ) -> Routine<Content> {
        let mut domains = vec![self.domain(9)];
        if self.chance(40) {
            domains.insert(0, INSTANCE_INDICES);
        }
        if self.chance(10) {
            domains.push(Domain::Set(Domain::Int.into()));
        }
        let routine = self.scoped(|own| {
            let parameters = domains.iter().map(|domain| (own.bind(domain.clone()), domain.clone())).collect();
            Routine { name: name.into(), parameters, content: content(own) }
        });
        self.visible.routines.push(Callable { owners: Vec::new(), name: name.into(), parameters: domains, result });
        routine
    }

    fn definition(&mut self) -> Routine<Expr> {
        let choices = [Domain::Bool, Domain::Int, self.domain_in_use()];
        let result = self.pick(&choices);
        self.routine("d", Some(result.clone()), |own| own.expr(&result, 2))
    }

    fn procedure(&mut self, name: &str) -> Routine<Vec<Statement>> {
        self.routine(name, None, |own| own.block(1))
    }

    fn add_step(&mut self, body: &mut Body) {
        let kind = match self.pick(&[
            StepKind::Action,
            StepKind::Action,
            StepKind::Strong,
            StepKind::Event,
            StepKind::Event,
        ]) {
            StepKind::Action | StepKind::Strong if self.has_time && self.chance(40) => StepKind::Prompt,
            kind => kind,
        };
        let name = format!("s{}", body.steps.len());
        let parameter = self.chance(45).then(|| self.domain(5));
        body.steps.push(self.scoped(|own| {
            own.visible.values.extend(parameter.clone().map(|domain| Readable::value(ARGUMENT, domain)));
            let (guard, body) = own.guarded_body(kind, body.steps.len());
            Step { name: name.clone(), kind, parameter: parameter.clone(), guard, body }
        }));
        self.know_step(name, kind, parameter);
    }

    fn group(&mut self) -> Option<Group> {
        let known = self.visible.steps.clone();
        let can_join = |step: &KnownStep| step.kind != StepKind::Strong && !step.steps.name.ends_with(".lose");
        let mut chosen: Vec<_> =
            self.several(1..=3, |own| own.pick_where(&known, can_join)).into_iter().flatten().collect();
        chosen.sort_by_key(|step| step.steps.to_string());
        chosen.dedup_by_key(|step| step.steps.to_string());
        // From outside, an argument can follow only the index of an instance.
        let own_parameter = |step: &KnownStep| step.parameter.clone().filter(|_| step.steps.depth == 0);
        let for_each = chosen.iter().find_map(own_parameter).filter(|_| self.chance(60));
        let member = |step: &KnownStep| {
            let is_indexed = for_each.is_some() && own_parameter(step) == for_each;
            Steps { argument: is_indexed.then(|| Expr::name(ARGUMENT)), ..step.steps.clone() }
        };
        let members: Vec<Steps> = chosen.iter().map(member).collect();
        (!members.is_empty()).then(|| Group { is_strong: self.chance(35), for_each, members })
    }

    fn module(&mut self, level: usize) -> Use {
        let is_array = self.chance(55);
        let arguments = self.module_arguments(level, is_array);
        let (body, inside) = self.at_top(|own| {
            for (name, argument) in &arguments {
                match argument.clone() {
                    Argument::Type(_) => {}
                    Argument::Constant(_) => own.visible.values.push(Readable::value(name, Domain::Range(1, 2))),
                    Argument::Condition(_) => own.visible.values.push(Readable::value(name, Domain::Bool)),
                    Argument::Routine { parameter, result, .. } => {
                        let parameters = vec![parameter];
                        own.visible.routines.push(Callable {
                            owners: Vec::new(),
                            name: name.clone(),
                            parameters,
                            result,
                        })
                    }
                }
            }
            own.body(level)
        });
        let through = |owners: &[bool]| [&[is_array], owners].concat();
        for variable in inside.values.into_iter().filter(|value| value.kind.is_some()) {
            self.visible.values.push(Readable { owners: through(&variable.owners), ..variable });
        }
        for routine in inside.routines.into_iter().filter(|own| arguments.iter().all(|(name, _)| *name != own.name)) {
            self.visible.routines.push(Callable { owners: through(&routine.owners), ..routine });
        }
        for mut step in inside.steps {
            step.steps.depth += 1;
            self.visible.steps.push(step);
        }
        Use { module: format!("Part{level}"), body, is_array, names_arguments: self.chance(30), arguments }
    }

    fn module_arguments(&mut self, level: usize, is_array: bool) -> Vec<(String, Argument)> {
        let index = if is_array { Expr::name(INSTANCE_INDEX) } else { Expr::int(self.rng.i64(0..2)) };
        let limit =
            if level > 1 && self.chance(50) { Expr::name(LIMIT) } else { index.clone().binary("+", Expr::int(1)) };
        let condition = self.scoped(|own| {
            own.visible.values.extend(is_array.then(|| Readable::value(INSTANCE_INDEX, INSTANCE_INDICES)));
            own.expr(&Domain::Bool, 1)
        });
        let mut arguments =
            vec![(LIMIT.into(), Argument::Constant(limit)), ("is_on".into(), Argument::Condition(condition))];
        // The parameter repeats the alias's name, so that the module's domains can also be written outside it.
        for declared in &self.types {
            if let Domain::Alias(name, named) = declared {
                arguments.insert(0, (name.clone(), Argument::Type((**named).clone())));
            }
        }
        for routine in self.visible.routines.clone() {
            let (first, parameter) = match &routine.parameters[..] {
                [only] => (Vec::new(), only.clone()),
                [INSTANCE_INDICES, last] if last.count() < u32::MAX => (vec![index.clone()], last.clone()),
                _ => continue,
            };
            if matches!(routine.result, None | Some(Domain::Bool | Domain::Int)) {
                let name = format!("outer_{}", routine.name);
                arguments
                    .push((name, Argument::Routine { name: routine.name, first, parameter, result: routine.result }));
            }
        }
        arguments
    }
}
