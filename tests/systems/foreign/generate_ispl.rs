//! Random ISPL models, in both semantics, with deadlocks and with results that leave their range.

use fastrand::Rng;

const TYPES: [(&str, &[&str]); 4] = [
    ("boolean", &["true", "false"]),
    ("0..3", &["0", "1", "2", "3"]),
    ("-1..1", &["-1", "0", "1"]),
    ("{red, green, blue}", &["red", "green", "blue"]),
];
const ACTIONS: [&str; 3] = ["go", "stay", "turn"];

const GROUPS: [&str; 2] = ["g", "h"];

struct Generator {
    rng: Rng,
    /// What may be read, each with its position in [`TYPES`].
    names: Vec<(String, usize)>,
    actions: Vec<String>,
}

impl Generator {
    fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.rng.usize(..options.len())]
    }

    fn value(&mut self, kind: usize) -> String {
        let alike: Vec<String> =
            self.names.iter().filter(|(_, own)| *own == kind).map(|(name, _)| name.clone()).collect();
        let (name, other) = (self.rng.choice(&alike).unwrap(), self.rng.choice(&alike).unwrap());
        match (self.rng.u8(..6), kind) {
            (0, _) => name.clone(),
            (1, 0) => format!("~{name} {} {other}", self.pick(&["&", "|", "^"])),
            (1, 1 | 2) => format!("{name} {} {}", self.pick(&["+", "-", "*", "/"]), self.pick(&["1", "2"])),
            (2, 1 | 2) => format!("{name} {} {other} {} 1", self.pick(&["+", "-", "*"]), self.pick(&["+", "-"])),
            _ => self.pick(TYPES[kind].1).into(),
        }
    }

    fn condition(&mut self, depth: u8) -> String {
        let below = depth.saturating_sub(1);
        match self.rng.u8(..if depth == 0 { 3 } else { 7 }) {
            0 if !self.actions.is_empty() => {
                format!("{} = {}", self.rng.choice(self.actions.clone()).unwrap(), self.pick(&ACTIONS))
            }
            0..=2 => {
                let (name, kind) = self.rng.choice(self.names.clone()).unwrap();
                let operator = if matches!(kind, 1 | 2) { self.pick(&["=", "<", ">=", "<>", "<="]) } else { "=" };
                // MCMAS compares a boolean with a name or a constant only.
                let value = if kind == 0 { self.pick(TYPES[0].1).into() } else { self.value(kind) };
                format!("{name} {operator} {value}")
            }
            3 => format!("!({})", self.condition(below)),
            4 => format!("({} or {})", self.condition(below), self.condition(below)),
            _ => format!("{} {} {}", self.condition(below), self.pick(&["and", "or"]), self.condition(below)),
        }
    }

    fn formula(&mut self, is_linear: bool, depth: u8) -> String {
        let [a, b] = [(); 2].map(|()| if depth == 0 { String::new() } else { self.formula(is_linear, depth - 1) });
        let text = match (if depth == 0 { 0 } else { self.rng.u8(..9) }, is_linear) {
            (0, _) => return format!("p{}", self.rng.u8(..3)),
            (1, _) => format!("!{a}"),
            (2 | 3, _) => format!("{a} {} {b}", self.pick(&["and", "or", "->"])),
            (4, true) => format!("{a} U {b}"),
            (_, true) => format!("{} {a}", self.pick(&["X", "F", "G"])),
            (4, false) => format!("{}({a} U {b})", self.pick(&["A", "E"])),
            (_, false) => format!("{} {a}", self.pick(&["AX", "AF", "AG", "EX", "EF", "EG"])),
        };
        if self.rng.u8(..3) > 0 { format!("({text})") } else { text }
    }

    /// A formula with knowledge, obligation and strategies, over CTL.
    fn modal_formula(&mut self, agents: &[&str], depth: u8) -> String {
        if depth == 0 {
            return match self.rng.u8(..8) {
                0 => format!("{}.{}", self.pick(agents), self.pick(&["RedStates", "GreenStates"])),
                _ => self.formula(false, 0),
            };
        }
        let [a, b] = [depth - 1, self.rng.u8(..depth)].map(|below| self.modal_formula(agents, below));
        match self.rng.u8(..14) {
            0 => format!("(!{a})"),
            1 | 2 => format!("({a} {} {b})", self.pick(&["and", "or", "->"])),
            3 | 4 => format!("({} {a})", self.pick(&["AX", "AF", "AG", "AG", "EX", "EF", "EF", "EG"])),
            5 => format!("O({}, {a})", self.pick(agents)),
            6..=8 => self.knowledge(agents, &a),
            9..=11 => format!("(<{}>{} {a})", self.pick(&GROUPS), self.pick(&["X", "F", "G"])),
            _ => format!("<{}>({b} U {a})", self.pick(&GROUPS)),
        }
    }

    fn knowledge(&mut self, agents: &[&str], operand: &str) -> String {
        match self.pick(&["K", "K", "GK", "GCK", "DK"]) {
            "K" => format!("K({}, {operand})", self.pick(agents)),
            operator => format!("{operator}({}, {operand})", self.pick(&GROUPS)),
        }
    }

    /// A path formula of LTL with knowledge or, with `is_star`, of CTL*.
    fn path_formula(&mut self, agents: &[&str], is_star: bool, depth: u8) -> String {
        if depth == 0 {
            return self.formula(true, 0);
        }
        let [a, b] = [depth - 1, self.rng.u8(..depth)].map(|below| self.path_formula(agents, is_star, below));
        let quantified = format!("({}({} {a}))", self.pick(&["A", "E"]), self.pick(&["X", "F", "G"]));
        match self.rng.u8(..9) {
            0 => format!("(!{a})"),
            1 => format!("({a} {} {b})", self.pick(&["and", "or", "->"])),
            2 => format!("({b} U {a})"),
            3 | 4 => self.knowledge(agents, if is_star { &quantified } else { &a }),
            5 if is_star => quantified,
            _ => format!("({} {a})", self.pick(&["X", "F", "G"])),
        }
    }

    fn some_actions(&mut self) -> String {
        let first = self.rng.usize(..3);
        ACTIONS[first..=self.rng.usize(first..3)].join(", ")
    }

    fn behaviour(&mut self, own: &[(String, usize)], actions: Vec<String>, is_single: bool) -> String {
        let mut text = format!("  Actions = {{{}}};\n  Protocol:\n", ACTIONS.join(", "));
        (0..self.rng.u8(1..3))
            .for_each(|_| text += &format!("    {} : {{{}}};\n", self.condition(1), self.some_actions()));
        text +=
            &if self.rng.u8(..8) > 0 { format!("    Other : {{{}}};\n", self.some_actions()) } else { String::new() };
        text += "  end Protocol\n  Evolution:\n";
        for _ in 0..self.rng.u8(1..5) {
            let first = self.rng.usize(..own.len());
            let targets = &own[first..=if is_single { first } else { self.rng.usize(first..own.len()) }];
            let assignments: Vec<String> =
                targets.iter().map(|(name, kind)| format!("{name} = {}", self.value(*kind))).collect();
            self.actions.clone_from(&actions);
            text += &format!("    {} if {};\n", assignments.join(" and "), self.condition(1));
            self.actions.clear();
        }
        text + "  end Evolution\nend Agent\n"
    }
}

pub fn model(seed: u64) -> String {
    let mut this = Generator { rng: Rng::with_seed(seed), names: Vec::new(), actions: Vec::new() };
    let (agents, is_single) = (&["Environment", "P", "Q"][..this.rng.usize(2..4)], this.rng.bool());
    let (mut text, mut all) =
        (format!("Semantics = {};\n", if is_single { "SA" } else { "MA" }), Vec::<(String, usize)>::new());
    for &agent in agents {
        let own: Vec<(String, usize)> =
            (0..this.rng.u8(1..3)).map(|number| (format!("v{number}"), this.rng.usize(..TYPES.len()))).collect();
        let section = if agent == "Environment" { "Obsvars" } else { "Vars" };
        let declared: String = own.iter().map(|(name, kind)| format!("{name} : {}; ", TYPES[*kind].0)).collect();
        text += &format!("Agent {agent}\n  {section}: {declared}end {section}\n");
        this.names =
            own.iter().chain(all.iter().filter(|(name, _)| name.starts_with("Environment"))).cloned().collect();
        let actions =
            agents.iter().map(|&other| if other == agent { "Action".into() } else { format!("{other}.Action") });
        text += &this.behaviour(&own, actions.collect(), is_single);
        all.extend(own.iter().map(|(name, kind)| (format!("{agent}.{name}"), *kind)));
    }
    this.names.clone_from(&all);
    let propositions: String = (0..3).map(|number| format!("  p{number} if {};\n", this.condition(1))).collect();
    all.truncate(all.len() - this.rng.usize(..2));
    let start: Vec<String> = all.iter().map(|(name, kind)| format!("{name} = {}", this.pick(TYPES[*kind].1))).collect();
    text += &format!("Evaluation\n{propositions}end Evaluation\nInitStates {}; end InitStates\n", start.join(" and "));
    text += this.pick(&["", "", "", "Fairness p0; end Fairness\n", "Fairness p1 or !p0; !p2; end Fairness\n"]);
    let formulas: String = [false, false, false, true, true]
        .map(|is_linear| format!("  {}{};\n", if is_linear { "LTL " } else { "" }, this.formula(is_linear, 3)))
        .concat();
    text + &format!("Formulae\n{formulas}end Formulae\n")
}

/// A model whose agents see only a part of the state, with formulas on what they know and can enforce.
pub fn with_modal_formulas(seed: u64) -> String {
    let mut this = Generator { rng: Rng::with_seed(seed), names: Vec::new(), actions: Vec::new() };
    let agents = &["Environment", "P", "Q"][usize::from(seed.is_multiple_of(7))..];
    let is_single = this.rng.bool();
    let mut text = format!("Semantics = {};\n", if is_single { "SA" } else { "MA" });
    let mut all = Vec::<(String, usize)>::new();
    for &agent in agents {
        let count = if agent == "Environment" { 2 } else { 1 };
        let variables = Vec::from_iter((0..count).map(|number| (format!("v{number}"), this.rng.usize(..TYPES.len()))));
        let declared = |(name, kind): &(String, usize)| format!("{name} : {};", TYPES[*kind].0);
        text += &format!("Agent {agent}\n");
        this.names.clone_from(&variables);
        if agent == "Environment" {
            text += &format!("  Obsvars: {} end Obsvars\n", declared(&variables[0]));
        } else if agents[0] == "Environment" {
            let seen = this.rng.usize(1..3);
            text += if seen == 2 { "  Lobsvars = {v1};\n" } else { "" };
            this.names.extend_from_slice(&all[..seen]);
        }
        text += &format!("  Vars: {} end Vars\n", declared(&variables[count - 1]));
        if this.rng.bool() {
            text += &format!("  RedStates: v0 = {}; end RedStates\n", this.pick(TYPES[variables[0].1].1));
        }
        let actions =
            agents.iter().map(|&other| if other == agent { "Action".into() } else { format!("{other}.Action") });
        text += &this.behaviour(&variables, actions.collect(), is_single);
        all.extend(variables.iter().map(|(name, kind)| (format!("{agent}.{name}"), *kind)));
    }
    this.names.clone_from(&all);
    let propositions: String = (0..3).map(|number| format!("  p{number} if {};\n", this.condition(1))).collect();
    this.rng.shuffle(&mut all);
    all.truncate(this.rng.usize(1..=all.len()));
    let start: Vec<String> = all.iter().map(|(name, kind)| format!("{name} = {}", this.pick(TYPES[*kind].1))).collect();
    text += &format!("Evaluation\n{propositions}end Evaluation\nInitStates {}; end InitStates\n", start.join(" and "));
    let pair = this.rng.choose_multiple(agents.iter().copied(), 2).join(", ");
    text += &format!("Groups g = {{{}}}; h = {{{pair}}}; end Groups\n", this.pick(agents));
    text += this.pick(&["", "", "Fairness p0; end Fairness\n", "Fairness p1 or !p0; !p2; end Fairness\n"]);
    text += "Formulae\n";
    for depth in [1, 2, 2, 3] {
        text += &format!("  {}{};\n", this.pick(&["", "AG ", "EF "]), this.modal_formula(agents, depth));
    }
    text += &format!("  LTL {};\n", this.path_formula(agents, false, 3));
    text += &format!("  CTL* {}(X {});\n", this.pick(&["A", "E"]), this.path_formula(agents, true, 2));
    text + "end Formulae\n"
}
