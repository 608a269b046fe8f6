//! Expressions and formulas as they are written, parsed by their operators' strengths.

use super::Read;
use super::tokens::{Cursor, Kind, Token};
use crate::source::{Code, Diagnostic, Span};

/// Generated models nest more than written ones.
const NESTING: usize = 2000;
/// A chain of one of these is one tree, however long.
const ASSOCIATIVE: [&str; 6] = ["&", "|", "and", "or", "+", "union"];

/// Each list has spaces between its entries.
pub struct Grammar {
    pub keywords: &'static str,
    /// What may stand in a name besides letters, digits and `_`.
    pub in_names: &'static str,
    /// From the weakest to the strongest: operators between two operands, and those before one.
    pub levels: &'static [(&'static str, &'static str)],
    /// Keywords that stand alone, or before their arguments.
    pub atoms: &'static str,
    /// Round the operands of `A` and `E`.
    pub until: [&'static str; 2],
}

pub fn is_among(symbol: &str, list: &str) -> bool {
    list.split_whitespace().any(|entry| entry == symbol)
}

impl Grammar {
    pub fn is_keyword(&self, word: &str) -> bool {
        is_among(word, self.keywords)
    }
}

/// A symbol's operands are its parts, and bounds come after them. `.`, `[` and `(` follow their first part.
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

    /// Empty for a name or a number.
    pub fn symbol(&self) -> &'t str {
        if self.kind == Kind::Symbol { self.text } else { "" }
    }

    pub fn error(&self, code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(code, self.span, message)
    }

    pub fn number(&self) -> Read<i64> {
        self.text.parse().map_err(|_| match self.text.bytes().all(|byte| byte.is_ascii_digit()) {
            true => self.error(Code::Limit, "this number does not fit in 64 bits"),
            false => self.error(Code::Unsupported, "this is no integer; words and reals are not supported"),
        })
    }
}

impl<'t> Cursor<'t> {
    pub fn expression(&mut self) -> Read<Tree<'t>> {
        self.operand(0)
    }

    /// An expression with no operator that is weaker than this one.
    pub fn as_strong_as(&mut self, operator: &str) -> Read<Tree<'t>> {
        self.operand(self.grammar.levels.iter().position(|(infix, _)| is_among(operator, infix)).unwrap_or(0))
    }

    fn joined(&self, text: &'t str, parts: Vec<Tree<'t>>, start: Span) -> Tree<'t> {
        Tree { kind: Kind::Symbol, text, parts, span: self.since(start) }
    }

    fn deepen(&mut self) -> Read<()> {
        self.depth += 1;
        if self.depth > NESTING {
            return Err(Diagnostic::at(
                Code::Limit,
                self.peek().span,
                format!("this is nested more than {NESTING} deep"),
            ));
        }
        Ok(())
    }

    fn operand(&mut self, least: usize) -> Read<Tree<'t>> {
        let depth = self.depth;
        let parsed = crate::stack::grow(|| self.deepen().and_then(|()| self.chain(least)));
        self.depth = depth;
        parsed
    }

    fn chain(&mut self, least: usize) -> Read<Tree<'t>> {
        let start = self.peek().span;
        let (mut left, mut previous) = (self.primary()?, "");
        loop {
            let symbol = self.symbol();
            let level = self.grammar.levels.iter().position(|(infix, _)| is_among(symbol, infix));
            let Some(level) = level.filter(|&level| level >= least && (self.is_linear || symbol != "U")) else {
                return Ok(left);
            };
            self.advance();
            let mut parts = Vec::new();
            if symbol == "?" {
                parts.push(self.expression()?);
                self.expect(":")?;
            }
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

    fn primary(&mut self) -> Read<Tree<'t>> {
        let (first, symbol) = (self.peek(), self.symbol());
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
            "case" => self.cases()?,
            _ => self.until()?,
        };
        Ok(self.joined(if symbol == "[" { "array" } else { symbol }, parts, first.span))
    }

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

    fn until(&mut self) -> Read<Vec<Tree<'t>>> {
        self.expect(self.grammar.until[0])?;
        let first = self.expression()?;
        let bounds = if self.take("BU") { self.bounds()? } else { self.expect("U").map(|()| Vec::new())? };
        let parts = [first, self.expression()?].into_iter().chain(bounds).collect();
        self.expect(self.grammar.until[1]).map(|()| parts)
    }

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
                "[" => self.expression().and_then(|index| self.expect("]").map(|()| vec![index]))?,
                _ if self.peek().kind == Kind::Number || is_among(self.symbol(), self.grammar.atoms) => {
                    vec![Tree::leaf(self.advance())]
                }
                _ => vec![Tree::leaf(self.name()?)],
            };
            tree = self.joined(symbol, [tree].into_iter().chain(rest).collect(), start);
        }
    }
}
