//! Random SMV models with words, assignments to whole arrays, and `COMPUTE`.

use fastrand::Rng;

/// A word's width, and whether it is signed.
type Kind = (u32, bool);

struct Generator {
    rng: Rng,
    /// The words that may be read.
    names: Vec<(String, Kind)>,
}

fn declared((width, is_signed): Kind) -> String {
    format!("{} word[{width}]", if is_signed { "signed" } else { "unsigned" })
}

impl Generator {
    fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.rng.usize(..options.len())]
    }

    fn kind(&mut self) -> Kind {
        (self.rng.u32(1..4), self.rng.bool())
    }

    fn constant(&mut self, (width, is_signed): Kind) -> String {
        let sign = if is_signed { "s" } else { "u" };
        let bits = self.rng.u32(..1 << width);
        match self.rng.u8(..4) {
            0 => format!("0{sign}b_{bits:00$b}", width as usize),
            1 => format!("0{sign}h{width}_{bits:x}"),
            2 => format!("{sign}wconst({}, {width})", i64::from(bits) - (i64::from(is_signed) << (width - 1))),
            _ => format!("0{sign}d{width}_{}", bits >> u32::from(is_signed)),
        }
    }

    /// Converts a word of one kind to another.
    fn converted(text: &str, from: Kind, to: Kind) -> String {
        // NuSMV cannot resize a signed constant to one bit.
        if from.1 && from.0 > 1 && to.0 == 1 {
            return Self::converted(&format!("unsigned({text})"), (from.0, false), to);
        }
        let resized = if from.0 == to.0 { text.to_owned() } else { format!("resize({text}, {})", to.0) };
        if from.1 == to.1 { resized } else { format!("{}({resized})", if to.1 { "signed" } else { "unsigned" }) }
    }

    fn word(&mut self, kind: Kind, depth: u8) -> String {
        if depth == 0 {
            let named = self.rng.choice(self.names.clone()).filter(|_| self.rng.u8(..5) > 0);
            return named.map_or_else(|| self.constant(kind), |(name, from)| Self::converted(&name, from, kind));
        }
        let other_kind = self.kind();
        let [a, b, other] = [kind, kind, other_kind].map(|kind| self.word(kind, depth - 1));
        let zero = format!("0{}d{}_0", if kind.1 { "s" } else { "u" }, kind.0);
        match self.rng.u8(..12) {
            0..=2 => format!("({a} {} {b})", self.pick(&["+", "-", "*"])),
            3 => format!("({a} {} {b})", self.pick(&["&", "|", "xor", "xnor", "->", "<->"])),
            4 => format!("({}{a})", self.pick(&["!", "- "])),
            5 => format!("({a} {} ({b} = {zero} ? !{zero} : {b}))", self.pick(&["/", "mod"])),
            6 => {
                let bit = Self::converted(&other, other_kind, (1, false));
                let distances = [self.rng.u32(..=kind.0).to_string(), format!("toint({bit})"), bit];
                format!("({a} {} {})", self.pick(&["<<", ">>"]), self.rng.choice(distances).unwrap())
            }
            7 => Self::converted(&format!("({a} :: {other})"), (kind.0 + other_kind.0, false), kind),
            8 => {
                let high = self.rng.u32(..other_kind.0);
                let low = self.rng.u32(..=high);
                Self::converted(&format!("({other})[{high}:{low}]"), (high - low + 1, false), kind)
            }
            9 => Self::converted(&format!("extend({other}, 1)"), (other_kind.0 + 1, other_kind.1), kind),
            10 => Self::converted(&format!("word1({})", self.truth(depth - 1)), (1, false), kind),
            _ => format!("{}({a}, {b})", self.pick(&["min", "max"])),
        }
    }

    fn truth(&mut self, depth: u8) -> String {
        let kind = self.kind();
        let [a, b] = [depth, 0].map(|depth| self.word(kind, depth));
        match self.rng.u8(..6) {
            0 => format!("bool({})", self.word((1, false), depth)),
            1 => format!("(toint({a}) < sizeof({b}) - 1)"),
            _ => format!("({a} {} {b})", self.pick(&["=", "!=", "<", "<=", ">", ">="])),
        }
    }

    fn array(&mut self) -> String {
        match self.pick(&["left", "right", "table", "picked", "case"]) {
            "case" => format!("case {} : {}; TRUE : {}; esac", self.truth(0), self.array(), self.array()),
            name => name.into(),
        }
    }
}

pub fn model(seed: u64) -> String {
    let mut this = Generator { rng: Rng::with_seed(seed), names: Vec::new() };
    let [x, y, input] = [(); 3].map(|()| this.kind());
    let cell = (1, this.rng.bool());
    let mut text =
        format!("MODULE main\nVAR x : {}; y : {};\nIVAR i : {};\n", declared(x), declared(y), declared(input));
    text += &format!("VAR left : array 0..1 of {0}; right : array 0..1 of {0};\n", declared(cell));
    text += &format!("ASSIGN init(x) := {}; init(y) := {};\n", this.constant(x), this.constant(y));
    text +=
        &format!("DEFINE table := [{}, {}];\nASSIGN init(left) := table;\n", this.constant(cell), this.constant(cell));
    this.names = vec![("x".into(), x), ("y".into(), y)];
    text += &format!("DEFINE picked := {} ? left : right;\n", this.truth(0));
    let index = this.word((1, false), 0);
    let array = this.pick(&["left", "right", "picked"]);
    this.names.push((format!("{array}[{index}]"), cell));
    let of_state = this.names.clone();
    this.names.push(("i".into(), input));
    text += &format!("ASSIGN next(x) := {};\n  next(y) := {};\n", this.word(x, 2), this.word(y, 2));
    text += &format!("  next(left) := {};\n", this.array());
    text += &match this.rng.u8(..3) {
        0 => format!("  next(right) := {};\n", this.array()),
        1 => format!("TRANS next(right) {} {}\n", this.pick(&["=", "!="]), this.array()),
        _ => "  right := table;\n".into(),
    };
    this.names = of_state;
    text += &match this.rng.u8(..5) {
        0 => format!("FAIRNESS {}\n", this.truth(0)),
        1 => format!("TRANS {} | {}\n", this.truth(0), this.truth(0)),
        _ => String::new(),
    };
    text += &format!("INVARSPEC NAME n := {}\n", this.truth(2));
    text += &format!("CTLSPEC NAME c := {} {}\n", this.pick(&["AG EF", "EF", "AF", "EG"]), this.truth(1));
    text += &format!("LTLSPEC NAME l := {} {}\n", this.pick(&["G F", "F", "X", "F G"]), this.truth(1));
    for extreme in ["MIN", "MAX"] {
        let to = format!("{} {}", this.pick(&["", "", "AX", "EX"]), this.truth(1));
        text += &format!("COMPUTE NAME of_{extreme} := {extreme} [{}, {to}]\n", this.truth(0));
    }
    text
}
