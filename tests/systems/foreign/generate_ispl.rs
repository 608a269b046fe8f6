//! Random ISPL models, in both semantics, with deadlocks and with results that leave their range.

use fastrand::Rng;

const TYPES: [(&str, &[&str]); 4] = [
    ("boolean", &["true", "false"]),
    ("0..3", &["0", "1", "2", "3"]),
    ("-1..1", &["-1", "0", "1"]),
    ("{red, green, blue}", &["red", "green", "blue"]),
];
const ACTIONS: [&str; 3] = ["go", "stay", "turn"];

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
