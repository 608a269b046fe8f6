//! Syntax trees for expressions and temporal formulas, and a precedence-climbing parser that a [`Grammar`] adapts to
//! SMV or ISPL.

use super::Read;
use super::tokens::{Cursor, Kind, Token};
use crate::source::{Code, Diagnostic, Span};

/// The deepest nesting that is accepted. It is generous, since generated models nest deeply.
const MAX_NESTING: usize = 2000;
/// The operators whose chains are flattened into one node, so that a long chain does not count as nesting.
const ASSOCIATIVE: [&str; 6] = ["&", "|", "and", "or", "+", "union"];

/// The keywords and operators of a language. Each list is a string of space-separated entries.
pub struct Grammar {
    pub keywords: &'static str,
    /// The characters that a name may contain besides letters, digits and `_`.
    pub in_names: &'static str,
    /// The precedence levels from the loosest to the tightest, each with its infix and its prefix operators.
    pub levels: &'static [(&'static str, &'static str)],
    /// The keywords that are parsed like names: constants and built-in functions.
    pub atoms: &'static str,
    /// The brackets around the operands of CTL's until, as in `A [p U q]`.
    pub until: [&'static str; 2],
    /// Whether formulas may have ATL's `<group>`, and CTL*'s `A` and `E` before any path formula.
    pub has_modalities: bool,
}

/// Says whether `symbol` is an entry of a space-separated list.
pub fn is_among(symbol: &str, list: &str) -> bool {
    list.split_whitespace().any(|entry| entry == symbol)
}

impl Grammar {
    pub fn is_keyword(&self, word: &str) -> bool {
        is_among(word, self.keywords)
    }
}

/// A name, a number, or an operator whose `parts` are its operands followed by any time bounds. For a field access
/// (`.`), an index (`[`), a selection of bits (`[:`) and a call (`(`), the first part is what they apply to. A strategy
/// (`<group>`) has the group, and then a temporal operator. A path quantifier of CTL* is `A path` or `E path`.
pub struct Tree<'t> {
    pub kind: Kind,
    pub text: &'t str,
    pub parts: Vec<Tree<'t>>,
    pub span: Span,
}

impl<'t> Tree<'t> {
    pub fn leaf(Token { kind, text, span }: Token<'t>) -> Self {
        Tree { kind, text, parts: Vec::new(), span }
    }

    /// Returns the operator or keyword at the root, or the empty string for a name or a number.
    pub fn symbol(&self) -> &'t str {
        if self.kind == Kind::Symbol { self.text } else { "" }
    }

    pub fn error(&self, code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(code, self.span, message)
    }

    /// Parses this node's text as a decimal integer.
    pub fn number(&self) -> Read<i64> {
        self.text.parse().map_err(|_| match self.text.bytes().all(|byte| byte.is_ascii_digit()) {
            true => self.error(Code::Limit, "this number does not fit in 64 bits"),
            false => self.error(Code::Syntax, "this is no integer"),
        })
    }
}

impl<'t> Cursor<'t> {
    pub fn expression(&mut self) -> Read<Tree<'t>> {
        self.operand(0)
    }

    /// Parses an expression that ends before any infix operator which binds more loosely than `operator`.
    pub fn as_strong_as(&mut self, operator: &str) -> Read<Tree<'t>> {
        self.operand(self.grammar.levels.iter().position(|(infix, _)| is_among(operator, infix)).unwrap_or(0))
    }

    fn joined(&self, text: &'t str, parts: Vec<Tree<'t>>, start: Span) -> Tree<'t> {
        Tree { kind: Kind::Symbol, text, parts, span: self.since(start) }
    }

    /// Counts one more level of nesting, and fails past the limit.
    fn deepen(&mut self) -> Read<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(Diagnostic::at(
                Code::Limit,
                self.peek().span,
                format!("this is nested more than {MAX_NESTING} deep"),
            ));
        }
        Ok(())
    }

    /// Parses an expression whose infix operators have at least this precedence level, guarding the depth and the
    /// stack.
    fn operand(&mut self, min_level: usize) -> Read<Tree<'t>> {
        let depth = self.depth;
        let parsed = crate::stack::grow(|| self.deepen().and_then(|()| self.chain(min_level)));
        self.depth = depth;
        parsed
    }

    /// Runs the loop of precedence climbing: parses a primary, and extends it for as long as an operator of at least
    /// `min_level` follows.
    fn chain(&mut self, min_level: usize) -> Read<Tree<'t>> {
        let start = self.peek().span;
        let mut left = self.primary()?;
        let mut previous = "";
        loop {
            let symbol = self.symbol();
            let level = self.grammar.levels.iter().position(|(infix, _)| is_among(symbol, infix));
            let Some(level) = level.filter(|&level| level >= min_level && (self.is_linear || symbol != "U")) else {
                return Ok(left);
            };
            self.advance();
            let mut parts = Vec::new();
            if symbol == "?" {
                parts.push(self.expression()?);
                self.expect(":")?;
            }
            // Implication and the conditional associate to the right, and all others to the left.
            parts.push(self.operand(if matches!(symbol, "->" | "?") { level } else { level + 1 })?);
            if std::mem::replace(&mut previous, symbol) == symbol && ASSOCIATIVE.contains(&symbol) {
                left.parts.extend(parts);
                left.span = self.since(start);
            } else {
                self.deepen()?;
                parts.insert(0, left);
                left = self.joined(symbol, parts, start);
            }
        }
    }

    /// Parses a prefix operator with its operand, an atom, or a bracketed construct.
    fn primary(&mut self) -> Read<Tree<'t>> {
        let first = self.peek();
        let symbol = self.symbol();
        if let Some(level) = self.grammar.levels.iter().position(|(_, prefix)| is_among(symbol, prefix)) {
            self.advance();
            let bounds = match symbol {
                "EBF" | "ABF" | "EBG" | "ABG" => self.bounds()?,
                "F" | "G" | "O" | "H" if self.take("[") => self.list("]", Self::primary)?,
                _ => Vec::new(),
            };
            let parts = [self.operand(level)?].into_iter().chain(bounds).collect();
            return Ok(self.joined(symbol, parts, first.span));
        }
        if self.grammar.has_modalities && (symbol == "<" || (self.is_linear && is_among(symbol, "A E"))) {
            return self.quantified();
        }
        let is_atom = matches!(first.kind, Kind::Name | Kind::Number) || is_among(symbol, self.grammar.atoms);
        if !is_atom && !is_among(symbol, "( { [ case A E") {
            return Err(self.unexpected("an expression"));
        }
        self.advance();
        let parts = match symbol {
            _ if is_atom => return self.with_suffixes(Tree::leaf(first)),
            "(" => {
                let inner = self.expression()?;
                return self.expect(")").and_then(|()| self.with_suffixes(inner));
            }
            "{" => self.list("}", Self::expression)?,
            "[" => self.list("]", Self::expression)?,
            "case" => return self.cases().and_then(|parts| self.with_suffixes(self.joined(symbol, parts, first.span))),
            _ => self.until()?,
        };
        Ok(self.joined(if symbol == "[" { "array" } else { symbol }, parts, first.span))
    }

    /// Parses a strategy or a path quantifier, with its operand. Both bind as tightly as `X` does.
    fn quantified(&mut self) -> Read<Tree<'t>> {
        let first = self.advance();
        let level = self.grammar.levels.iter().position(|(_, prefix)| is_among("X", prefix)).unwrap_or(0);
        if first.text != "<" {
            let path = self.operand(level)?;
            return Ok(self.joined(if first.text == "A" { "A path" } else { "E path" }, vec![path], first.span));
        }
        let group = Tree::leaf(self.name()?);
        self.expect(">")?;
        let start = self.peek().span;
        let path = match self.symbol() {
            "X" | "F" | "G" => self.operand(level)?,
            "(" => self.until().map(|parts| self.joined("U", parts, start))?,
            _ => return Err(self.unexpected("`X`, `F`, `G` or `(… U …)`")),
        };
        Ok(self.joined("<group>", vec![group, path], first.span))
    }

    /// Parses the `low..high` of a bounded CTL operator.
    fn bounds(&mut self) -> Read<Vec<Tree<'t>>> {
        let number = |this: &mut Self| {
            if this.peek().kind == Kind::Number {
                Ok(Tree::leaf(this.advance()))
            } else {
                Err(this.unexpected("a number"))
            }
        };
        let low = number(self)?;
        self.expect("..")?;
        Ok(vec![low, number(self)?])
    }

    /// Parses the branches of a `case` up to `esac`, as conditions and values in turn.
    fn cases(&mut self) -> Read<Vec<Tree<'t>>> {
        let mut parts = Vec::new();
        while parts.is_empty() || !self.take("esac") {
            for end in [":", ";"] {
                parts.push(self.expression()?);
                self.expect(end)?;
            }
        }
        Ok(parts)
    }

    /// Parses what follows `A` or `E`: the two operands of an until, and then its bounds if it is `BU`.
    fn until(&mut self) -> Read<Vec<Tree<'t>>> {
        self.expect(self.grammar.until[0])?;
        let first = self.expression()?;
        let bounds = if self.take("BU") { self.bounds()? } else { self.expect("U").map(|()| Vec::new())? };
        let parts = [first, self.expression()?].into_iter().chain(bounds).collect();
        self.expect(self.grammar.until[1]).map(|()| parts)
    }

    /// Extends `tree` with the field accesses, indices, selections of bits and argument list that follow it.
    fn with_suffixes(&mut self, mut tree: Tree<'t>) -> Read<Tree<'t>> {
        let start = tree.span;
        loop {
            let symbol = self.symbol();
            if !(matches!(symbol, "." | "[") || (symbol == "(" && tree.parts.is_empty() && tree.kind != Kind::Number)) {
                return Ok(tree);
            }
            self.deepen()?;
            self.advance();
            let rest = match symbol {
                "(" => self.list(")", Self::expression)?,
                "[" => {
                    let first = self.expression()?;
                    let low_bit = self.take(":").then(|| self.expression()).transpose()?;
                    self.expect("]").map(|()| [first].into_iter().chain(low_bit).collect())?
                }
                _ if self.peek().kind == Kind::Number || is_among(self.symbol(), self.grammar.atoms) => {
                    vec![Tree::leaf(self.advance())]
                }
                _ => vec![Tree::leaf(self.name()?)],
            };
            let symbol = if symbol == "[" && rest.len() == 2 { "[:" } else { symbol };
            tree = self.joined(symbol, [tree].into_iter().chain(rest).collect(), start);
        }
    }
}
