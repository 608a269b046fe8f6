//! SMV's constants, operators and functions of words.

use std::rc::Rc;

use num_bigint::BigUint;

use super::Lowering;
use super::choices::{Faults, Value};
use super::expr::Context;
use super::instances::Scope;
use crate::formats::relational::Read;
use crate::formats::relational::tree::Tree;
use crate::formats::relational::values::Scalar;
use crate::formats::relational::words::{Word, WordType};
use crate::model::{Domain, ExprId};
use crate::source::Code;

/// The most bits in a word.
const MAX_WIDTH: i64 = 1024;
const FUNCTIONS: [&str; 8] = ["word1", "signed", "unsigned", "sizeof", "extend", "resize", "uwconst", "swconst"];

/// Returns the operands as words if the first is one. The others then have to be of its type.
pub fn words_of_one_type<'v>(values: &'v [Value], trees: &[Tree]) -> Read<Option<Vec<&'v Word>>> {
    let Some(first) = values[0].word() else { return Ok(None) };
    let word = |(value, tree): (&'v Value, &Tree)| {
        let like = value.word().filter(|word| word.of == first.of);
        like.ok_or_else(|| tree.error(Code::Type, format!("this has to be of the type `{}` too", first.of)))
    };
    values.iter().zip(trees).map(word).collect::<Read<_>>().map(Some)
}

fn checked_width(width: i64, tree: &Tree) -> Read<u32> {
    match width {
        1..=MAX_WIDTH => Ok(width as u32),
        _ => Err(tree.error(Code::Limit, format!("a word has from 1 to {MAX_WIDTH} bits"))),
    }
}

impl Lowering<'_> {
    /// Evaluates the width of a word, which is a constant plus `besides`.
    pub(super) fn width(&mut self, tree: &Tree, besides: u32, scope: &Rc<Scope>) -> Read<u32> {
        match self.constant(tree, scope)? {
            ..0 => checked_width(0, tree),
            bits => checked_width(bits.saturating_add(besides.into()), tree),
        }
    }

    /// Reads a constant such as `0ud8_255`: a sign, a base, a width that binary, octal and hexadecimal digits can imply,
    /// and the digits.
    pub(super) fn word_constant(&mut self, tree: &Tree) -> Read<Word> {
        let malformed = || {
            tree.error(Code::Syntax, "this is no word constant").help("write one as `0ud8_255`, `0sb4_1010` or `0h_ff`")
        };
        let (head, digits) = tree.text.strip_prefix('0').and_then(|rest| rest.split_once('_')).ok_or_else(malformed)?;
        let is_signed = head.starts_with('s');
        let (base, width) = head.strip_prefix(['s', 'u']).unwrap_or(head).split_at_checked(1).ok_or_else(malformed)?;
        let radix: u32 = match base {
            "b" | "B" => 2,
            "o" | "O" => 8,
            "d" | "D" if !width.is_empty() => 10,
            "h" | "H" => 16,
            _ => return Err(malformed()),
        };
        let digits = digits.replace('_', "");
        let width = if width.is_empty() {
            digits.len() as i64 * i64::from(radix.ilog2())
        } else {
            width.parse().map_err(|_| malformed())?
        };
        let of = WordType { width: checked_width(width, tree)?, is_signed };
        let value = BigUint::parse_bytes(digits.as_bytes(), radix).ok_or_else(malformed)?;
        // The least signed value is written as the negation of its magnitude, so that has to be allowed.
        let fits = if is_signed && radix == 10 {
            value <= BigUint::from(1u8) << (of.width - 1)
        } else {
            value.bits() <= of.width.into()
        };
        match fits {
            true => Ok(Word::constant(&mut self.draft.exprs, of, &value)),
            false => Err(tree.error(Code::Partial, format!("this does not fit in the type `{of}`"))),
        }
    }

    fn word(&mut self, tree: &Tree, context: Context, faults: &mut Faults) -> Read<Word> {
        self.operand(tree, context, faults)?
            .word()
            .cloned()
            .ok_or_else(|| tree.error(Code::Type, "this has to be a word"))
    }

    /// Lowers a selection of bits, a concatenation or a shift.
    pub(super) fn rearrange_bits(&mut self, tree: &Tree, context: Context, faults: &mut Faults) -> Read<Word> {
        let word = self.word(&tree.parts[0], context, faults)?;
        let width = i64::from(word.of.width);
        match (tree.symbol(), &tree.parts[1..]) {
            ("[:", [high, low]) => {
                match [self.constant(low, context.scope)?, self.constant(high, context.scope)?] {
                    [low, high] if 0 <= low && low <= high && high < width => {
                        Ok(word.slice(&mut self.draft.exprs, low as u32, (high - low + 1) as u32))
                    }
                    _ => Err(tree
                        .error(Code::Partial, format!("the bits of this word are {}:0, the highest first", width - 1))),
                }
            }
            ("::", [low]) => {
                let both = word.above(&self.word(low, context, faults)?);
                checked_width(both.of.width.into(), tree).map(|_| both)
            }
            (symbol, operands) => {
                let distance = self.distance(&operands[0], context, faults)?;
                let is_too_far = self.draft.exprs.outside(distance, Domain { low: 0, high: width });
                self.may_fail(faults, is_too_far, tree, &format!("this can shift by a distance outside 0..{width}"));
                Ok(word.shifted(&mut self.draft.exprs, symbol == "<<", distance))
            }
        }
    }

    /// Evaluates the distance of a shift. A word is capped where that is too far for any shift, so that it may be of any
    /// width.
    fn distance(&mut self, tree: &Tree, context: Context, faults: &mut Faults) -> Read<ExprId> {
        const BITS: u32 = MAX_WIDTH.ilog2() + 1;
        let value = self.operand(tree, context, faults)?;
        let Some(word) = value.word().filter(|word| word.of.width > BITS) else {
            return self.as_number_or_word(&value, tree);
        };
        let exprs = &mut self.draft.exprs;
        let higher = word.slice(exprs, BITS, word.of.width - BITS);
        let is_small = Word::of_number(exprs, higher.of, ExprId::ZERO).equals(exprs, &higher);
        let lower = word.slice(exprs, 0, BITS).number(exprs).expect("a narrow word");
        let too_far = exprs.constant(MAX_WIDTH + 1);
        Ok(exprs.ite(is_small, lower, too_far))
    }

    /// Lowers an arithmetic operator or an inequality on words of one type.
    pub(super) fn word_arithmetic(
        &mut self,
        symbol: &str,
        words: &[&Word],
        tree: &Tree,
        faults: &mut Faults,
    ) -> Scalar {
        let exprs = &mut self.draft.exprs;
        let first = words[0];
        let last = words[words.len() - 1];
        Scalar::Word(match symbol {
            "+" | "-" => Word::sum(exprs, words, symbol == "-"),
            "*" => first.product(exprs, last),
            "/" | "mod" => {
                let [quotient, remainder] = first.divided(exprs, last);
                let by_zero = Word::of_number(exprs, last.of, ExprId::ZERO).equals(exprs, last);
                self.may_fail(faults, by_zero, tree, "this can divide by zero");
                if symbol == "/" { quotient } else { remainder }
            }
            _ => {
                let is_less =
                    if matches!(symbol, "<" | ">=") { first.is_less(exprs, last) } else { last.is_less(exprs, first) };
                return Scalar::Bool(if symbol.ends_with('=') { exprs.not(is_less) } else { is_less });
            }
        })
    }

    /// Lowers a call of a function that makes or converts a word.
    pub(super) fn word_function(
        &mut self,
        function: &Tree,
        operands: &[Tree],
        context: Context,
        faults: &mut Faults,
    ) -> Read<Scalar> {
        Ok(Scalar::Word(match (function.text, operands) {
            ("word1", [truth]) => {
                let truth = self.truth(truth, context, faults)?;
                Word::of_number(&mut self.draft.exprs, WordType::unsigned(1), truth)
            }
            (name @ ("signed" | "unsigned"), [word]) => self.word(word, context, faults)?.signed(name == "signed"),
            ("sizeof", [word]) => {
                let width = self.word(word, context, &mut Faults::new())?.of.width;
                return Ok(Scalar::Int(self.draft.exprs.constant(width.into())));
            }
            (name @ ("extend" | "resize"), [word, bits]) => {
                let word = self.word(word, context, faults)?;
                let width = self.width(bits, if name == "extend" { word.of.width } else { 0 }, context.scope)?;
                word.resized(&mut self.draft.exprs, width)
            }
            (name @ ("uwconst" | "swconst"), [number, bits]) => {
                let of = WordType { width: self.width(bits, 0, context.scope)?, is_signed: name == "swconst" };
                let value = self.constant(number, context.scope)?;
                // A negative value is taken in two's complement, even for an unsigned word.
                let needed = i64::BITS - value.max(!value).leading_zeros() + u32::from(of.is_signed || value < 0);
                if needed > of.width {
                    return Err(number.error(Code::Partial, format!("this does not fit in the type `{of}`")));
                }
                let value = self.draft.exprs.constant(value);
                Word::of_number(&mut self.draft.exprs, of, value)
            }
            (name, _) if FUNCTIONS.contains(&name) => {
                return Err(function.error(Code::Arity, format!("`{name}` does not take {} arguments", operands.len())));
            }
            (name, _) => {
                return Err(function
                    .error(Code::Unsupported, format!("there is no function `{name}`"))
                    .suggest(name, FUNCTIONS));
            }
        }))
    }
}
