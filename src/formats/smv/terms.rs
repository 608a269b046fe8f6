//! Writes a model's expressions in SMV's syntax. A long expression becomes a `DEFINE`, so that shared subterms are
//! written once.

use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;

use super::cells::{Cell, cells};
use super::syntax::GRAMMAR;
use crate::model::{Domain, ExprId, Exprs, Model, Node};

const MAX_INLINE_LENGTH: usize = 70;
/// The lower-case words that NuSMV reserves, besides the keywords of our grammar.
const RESERVED: &str = "running word1 extend resize sizeof uwconst swconst typeof integer real floor";

/// Writes expressions, and collects the names and declarations that they need.
pub struct Terms {
    /// The model's expressions, and those that the export adds.
    pub exprs: Exprs,
    /// How each variable is declared. These names are SMV identifiers.
    pub variables: Vec<Cell>,
    /// The name of the `IVAR` for each choice, by its index and domain. Steps share them.
    pub inputs: IndexMap<(usize, Domain), String>,
    pub defines: Vec<String>,
    /// Whether some number may not fit in NuSMV's 32 bits.
    pub is_too_wide: bool,
    taken: HashSet<String>,
    /// The cached text of each expression, as a Boolean and as a number.
    known: HashMap<(ExprId, bool), String>,
}

/// Writes a name as an SMV identifier, in quotes unless it certainly is a valid one and no keyword.
pub fn quoted(name: &str) -> String {
    let is_identifier = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.chars().all(|next| next.is_ascii_alphanumeric() || next == '_');
    let needs_no_quotes = is_identifier && !GRAMMAR.is_keyword(name) && !RESERVED.split(' ').any(|word| word == name);
    if needs_no_quotes {
        name.to_owned()
    } else {
        format!("\"{}\"", name.replace(|next: char| next == '"' || next.is_control(), "_"))
    }
}

/// Returns an unused identifier that resembles `like`, and adds it to `taken`.
pub fn fresh_name(taken: &mut HashSet<String>, like: &str) -> String {
    let mut names = (0..).map(|count| quoted(&if count == 0 { like.to_owned() } else { format!("{like}_{count}") }));
    // Names that differ only in their quotes are two names in SMV, but a reader would mix them up.
    names.find(|name| taken.insert(name.trim_matches('"').to_owned())).unwrap_or_default()
}

impl Terms {
    pub fn new(model: &Model) -> Self {
        let mut terms = Terms {
            exprs: model.exprs.clone(),
            variables: Vec::new(),
            inputs: IndexMap::new(),
            defines: Vec::new(),
            is_too_wide: false,
            taken: HashSet::new(),
            known: HashMap::new(),
        };
        terms.variables = cells(model).into_iter().map(|cell| Cell { name: terms.fresh(&cell.name), ..cell }).collect();
        terms
    }

    /// Reserves and returns an unused identifier that resembles `like`.
    pub fn fresh(&mut self, like: &str) -> String {
        fresh_name(&mut self.taken, like)
    }

    pub fn truth(&mut self, id: ExprId) -> String {
        self.text(id, true)
    }

    pub fn number(&mut self, id: ExprId) -> String {
        self.text(id, false)
    }

    /// Writes an expression as a Boolean or as an integer. SMV keeps the two apart, whereas a model does not.
    pub fn text(&mut self, id: ExprId, as_truth: bool) -> String {
        if !self.known.contains_key(&(id, as_truth)) {
            let Domain { low, high } = self.exprs.bounds(id);
            self.is_too_wide |= low.unsigned_abs().max(high.unsigned_abs()) >= 1 << 30;
            let mut text = crate::stack::grow(|| if as_truth { self.as_truth(id) } else { self.as_number(id) });
            if text.len() > MAX_INLINE_LENGTH && self.exprs.depth(id) > 0 {
                let name = self.fresh(&format!("term{}", self.defines.len()));
                self.defines.push(format!("{name} := {text};"));
                text = name;
            }
            self.known.insert((id, as_truth), text);
        }
        self.known[&(id, as_truth)].clone()
    }

    fn joined(&mut self, ids: &[ExprId], as_truth: bool, operator: &str) -> String {
        format!("({})", ids.iter().map(|&id| self.text(id, as_truth)).collect::<Vec<_>>().join(operator))
    }

    /// Returns the text of a current or next-state variable, and whether it is `boolean`.
    fn variable(&self, node: &Node) -> Option<(String, bool)> {
        match *node {
            Node::Var(var, _) => Some((self.variables[var].name.clone(), self.variables[var].is_boolean)),
            Node::Next(var, _) => Some((format!("next({})", self.variables[var].name), self.variables[var].is_boolean)),
            _ => None,
        }
    }

    /// Says whether an expression is naturally Boolean in SMV, so that using it as a number takes `toint`.
    fn is_truth(&self, id: ExprId) -> bool {
        let node = self.exprs.node(id);
        matches!(node, Node::Fault(_) | Node::Not(_) | Node::And(_) | Node::Or(_) | Node::Eq(..) | Node::Le(..))
            || self.variable(node).is_some_and(|(_, is_boolean)| is_boolean)
    }

    fn as_truth(&mut self, id: ExprId) -> String {
        let node = self.exprs.node(id).clone();
        match (&node, self.variable(&node)) {
            (_, Some((name, true))) => name,
            (Node::Const(0), _) => "FALSE".into(),
            (Node::Const(_) | Node::Fault(_), _) => "TRUE".into(),
            (&Node::Not(a), _) => format!("!{}", self.truth(a)),
            (Node::And(all), _) => self.joined(all, true, " & "),
            (Node::Or(any), _) => self.joined(any, true, " | "),
            (&Node::Eq(a, b), _) => self.joined(&[a, b], self.is_truth(a) && self.is_truth(b), " = "),
            (&Node::Le(a, b), _) => self.joined(&[a, b], false, " <= "),
            _ => format!("({} != 0)", self.number(id)),
        }
    }

    fn as_number(&mut self, id: ExprId) -> String {
        if self.is_truth(id) {
            return format!("toint({})", self.truth(id));
        }
        match self.exprs.node(id).clone() {
            Node::Const(number) => {
                if number < 0 {
                    format!("({number})")
                } else {
                    number.to_string()
                }
            }
            Node::Input(input, domain) => {
                if !self.inputs.contains_key(&(input, domain)) {
                    let name = self.fresh(&format!("choice{input}"));
                    self.inputs.insert((input, domain), name);
                }
                self.inputs[&(input, domain)].clone()
            }
            Node::Sum(terms) => self.joined(&terms, false, " + "),
            Node::Mul(a, b) => self.joined(&[a, b], false, " * "),
            // SMV's `min` and `max` take two arguments, so a longer list is split in halves.
            ref node @ (Node::Min(ref all) | Node::Max(ref all)) => {
                let is_least = matches!(node, Node::Min(_));
                let (first, rest) = all.split_at(all.len() / 2);
                let [a, b] =
                    [first, rest].map(|half| if is_least { self.exprs.min(half) } else { self.exprs.max(half) });
                format!("{}{}", if is_least { "min" } else { "max" }, self.joined(&[a, b], false, ", "))
            }
            ref node @ (Node::Div(a, b) | Node::Mod(a, b)) => self.division(matches!(node, Node::Div(..)), a, b),
            Node::If(condition, then, otherwise) => {
                format!("({} ? {} : {})", self.truth(condition), self.number(then), self.number(otherwise))
            }
            Node::Select { index, low, options } => {
                let index = self.number(index);
                let mut text = "case".to_owned();
                for (position, &option) in (low..).zip(&options) {
                    let is_last = position - low + 1 == options.len() as i64;
                    text += &format!(
                        " {} : {};",
                        if is_last { "TRUE".into() } else { format!("{index} = {position}") },
                        self.number(option)
                    );
                }
                text + " esac"
            }
            node => self.variable(&node).map(|(name, _)| name).unwrap_or_default(),
        }
    }

    /// Writes a quotient or a remainder. Ours rounds down and gives 0 for a divisor of 0, whereas SMV's truncates
    /// towards zero, so they agree only on a non-negative dividend and a positive divisor.
    fn division(&mut self, is_quotient: bool, a: ExprId, b: ExprId) -> String {
        if self.exprs.bounds(a).low >= 0 && self.exprs.bounds(b).low > 0 {
            return self.joined(&[a, b], false, if is_quotient { " / " } else { " mod " });
        }
        let is_natural = self.exprs.bounds(b).low >= 0;
        let a = self.number(a);
        let b = self.number(b);
        // The divisor is kept from being 0 even where the result is not used, since NuSMV would reject it.
        let divisor = if is_natural { format!("max({b}, 1)") } else { format!("({b} + toint({b} = 0))") };
        let rest = format!("(({a} mod {divisor} + {divisor}) mod {divisor})");
        if is_quotient { format!("({b} = 0 ? 0 : ({a} - {rest}) / {divisor})") } else { rest }
    }
}
