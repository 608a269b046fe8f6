//! Evaluates SMV expressions symbolically to terms.

use std::rc::Rc;

use super::Lowering;
use super::choices::{Faults, Member, Value, merge};
use super::instances::Scope;
use super::names::is_path;
use super::words::words_of_one_type;
use crate::formats::relational::Read;
use crate::formats::relational::formulas::is_temporal;
use crate::formats::relational::tokens::Kind;
use crate::formats::relational::tree::Tree;
use crate::formats::relational::values::{Scalar, ordered};
use crate::formats::relational::words::{MAX_NUMBER_BITS, Word};
use crate::model::example::example;
use crate::model::{Domain, ExprId, Exprs};
use crate::source::{Code, Diagnostic};

/// The context in which an expression is evaluated.
#[derive(Clone, Copy)]
pub struct Context<'c> {
    pub scope: &'c Rc<Scope>,
    /// Whether variables stand for their next-state values, as they do inside `next`.
    pub is_next: bool,
    /// If the expression is an array, the element of it that is wanted, from the outermost index in.
    pub subscripts: &'c [Subscript],
}

impl<'c> Context<'c> {
    pub fn new(scope: &'c Rc<Scope>, is_next: bool) -> Self {
        Context { scope, is_next, subscripts: &[] }
    }

    /// Returns the context of an operand that is no array, or of which all is wanted.
    pub fn whole(self) -> Self {
        Context { subscripts: &[], ..self }
    }
}

/// One index of an array whose indices have to be `range`.
#[derive(Clone, Copy)]
pub struct Subscript {
    pub position: i64,
    pub range: Domain,
}

pub fn mismatch(tree: &Tree) -> Diagnostic {
    tree.error(Code::Type, "this mixes values of different types")
        .help("the truth values are `TRUE` and `FALSE`, a word goes only with words of its width and sign, and `toint` makes a number of either")
}

/// Applies a Boolean connective.
fn connective(exprs: &mut Exprs, symbol: &str, parts: &[ExprId]) -> ExprId {
    match symbol {
        "!" => exprs.not(parts[0]),
        "&" => exprs.and(parts.iter().copied()),
        "|" => exprs.or(parts.iter().copied()),
        "->" => exprs.implies(parts[0], parts[1]),
        "xor" => {
            let same = exprs.eq(parts[0], parts[1]);
            exprs.not(same)
        }
        _ => exprs.eq(parts[0], parts[1]),
    }
}

/// Builds SMV's quotient and remainder, which truncate towards zero, from the model's, which round down.
fn divide(exprs: &mut Exprs, a: ExprId, b: ExprId) -> [ExprId; 2] {
    let quotient = exprs.div(a, b);
    let remainder = exprs.modulo(a, b);
    let [a_is_negative, b_is_negative] = [a, b].map(|side| exprs.lt(side, ExprId::FALSE));
    let roundings_agree = [exprs.eq(a_is_negative, b_is_negative), exprs.eq_constant(remainder, 0)];
    let roundings_agree = exprs.or(roundings_agree);
    let raised = exprs.plus_constant(quotient, 1);
    let minus_b = exprs.neg(b);
    let lowered = exprs.sum([remainder, minus_b]);
    [exprs.ite(roundings_agree, quotient, raised), exprs.ite(roundings_agree, remainder, lowered)]
}

impl Lowering<'_> {
    /// Records that the expression is undefined under `condition`. An unsatisfiable one is dropped at once, which keeps
    /// the conditions of the other faults small.
    pub(super) fn may_fail(&mut self, faults: &mut Faults, condition: ExprId, tree: &Tree, cause: &str) {
        if !matches!(example(&self.draft.exprs, condition), Ok(None)) {
            merge(&mut self.draft.exprs, faults, ExprId::TRUE, [((tree.span, cause.into()), condition)].into());
        }
    }

    /// Evaluates an expression, and moves its faults into `faults`.
    pub(super) fn operand(&mut self, tree: &Tree, context: Context, faults: &mut Faults) -> Read<Value> {
        let mut value = self.value(tree, context)?;
        merge(&mut self.draft.exprs, faults, ExprId::TRUE, std::mem::take(&mut value.faults));
        Ok(value)
    }

    fn operands(&mut self, trees: &[Tree], context: Context, faults: &mut Faults) -> Read<Vec<Value>> {
        trees.iter().map(|tree| self.operand(tree, context, faults)).collect()
    }

    fn as_number(&mut self, value: &Value, tree: &Tree) -> Read<ExprId> {
        let number = value.pick(&mut self.draft.exprs, |exprs, scalar| scalar.number(exprs));
        number.ok_or_else(|| {
            if value.word().is_some() { mismatch(tree) } else { tree.error(Code::Type, "this has to be one number") }
        })
    }

    fn as_numbers(&mut self, values: &[Value], trees: &[Tree]) -> Read<Vec<ExprId>> {
        values.iter().zip(trees).map(|(value, tree)| self.as_number(value, tree)).collect()
    }

    pub(super) fn as_number_or_word(&mut self, value: &Value, tree: &Tree) -> Read<ExprId> {
        let too_wide =
            || tree.error(Code::Limit, format!("only a word of up to {MAX_NUMBER_BITS} bits can be a number"));
        match value.word() {
            Some(word) => word.number(&mut self.draft.exprs).ok_or_else(too_wide),
            None => self.as_number(value, tree),
        }
    }

    fn as_truth(&mut self, value: &Value, tree: &Tree) -> Read<ExprId> {
        let as_truth =
            |_: &mut Exprs, scalar: &Scalar| if let Scalar::Bool(truth) = scalar { Some(*truth) } else { None };
        value.pick(&mut self.draft.exprs, as_truth).ok_or_else(|| {
            tree.error(Code::Type, "this has to be one truth value")
                .help("those are `TRUE` and `FALSE`, and not 1 and 0")
        })
    }

    pub(super) fn number(&mut self, tree: &Tree, context: Context, faults: &mut Faults) -> Read<ExprId> {
        self.operand(tree, context, faults).and_then(|value| self.as_number(&value, tree))
    }

    pub(super) fn number_or_word(&mut self, tree: &Tree, context: Context, faults: &mut Faults) -> Read<ExprId> {
        self.operand(tree, context, faults).and_then(|value| self.as_number_or_word(&value, tree))
    }

    pub(super) fn truth(&mut self, tree: &Tree, context: Context, faults: &mut Faults) -> Read<ExprId> {
        self.operand(tree, context, faults).and_then(|value| self.as_truth(&value, tree))
    }

    /// Evaluates an expression. The result carries the conditions under which it is undefined.
    pub(super) fn value(&mut self, tree: &Tree, context: Context) -> Read<Value> {
        let mut faults = Faults::new();
        let mut value = crate::stack::grow(|| self.evaluate(tree, context, &mut faults))?;
        merge(&mut self.draft.exprs, &mut value.faults, ExprId::TRUE, faults);
        self.draft.within_limits(ExprId::TRUE, tree.span).map(|_| value)
    }

    /// Dispatches on the operator for [`Self::value`]. Faults go either into `faults` or into the result.
    fn evaluate(&mut self, tree: &Tree, context: Context, faults: &mut Faults) -> Read<Value> {
        let scalar = match (tree.symbol(), &tree.parts[..]) {
            _ if self.is_constant(tree, context.scope) && context.subscripts.is_empty() => {
                Scalar::Name(tree.text.into())
            }
            _ if tree.kind == Kind::Name
                && self.constants.contains(tree.text)
                && !self.is_constant(tree, context.scope) =>
            {
                return Err(
                    tree.error(Code::AmbiguousName, format!("`{}` is both declared here and a constant", tree.text))
                );
            }
            _ if is_path(tree) => return self.read_path(tree, context, faults),
            ("[", [array, index]) => return self.element(array, index, tree, context, faults),
            ("(", [function, operand]) if function.symbol() == "next" && !context.is_next => {
                return self.value(operand, Context { is_next: true, ..context });
            }
            ("case" | "?", _) => return self.cases(tree, context),
            _ if !context.subscripts.is_empty() => return Err(tree.error(Code::Type, "this has to be an array")),
            ("", _) if tree.text.contains('_') => Scalar::Word(self.word_constant(tree)?),
            ("", _) => Scalar::Int(self.draft.exprs.constant(tree.number()?)),
            (constant @ ("TRUE" | "FALSE"), _) => Scalar::Bool(self.draft.exprs.constant((constant == "TRUE").into())),
            ("(", [function, operands @ ..]) => self.call(function, operands, context, faults)?,
            ("[:" | "::" | "<<" | ">>", _) => Scalar::Word(self.rearrange_bits(tree, context, faults)?),
            ("..", _) => {
                return Ok(Value {
                    members: [(Member::Range(self.range(tree, context.scope)?), ExprId::TRUE)].into(),
                    is_set: true,
                    faults: Faults::new(),
                });
            }
            ("{" | "union", parts @ [_, ..]) => {
                let mut set = self.operand(&parts[0], context, faults)?;
                for part in &parts[1..] {
                    let more = Some(self.operand(part, context, faults)?).filter(|more| more.goes_with(&set));
                    if set.word().is_some() {
                        return Err(tree
                            .error(Code::Type, "there are no sets of words")
                            .help("let an input or `case` pick one"));
                    }
                    merge(
                        &mut self.draft.exprs,
                        &mut set.members,
                        ExprId::TRUE,
                        more.ok_or_else(|| mismatch(tree))?.members,
                    );
                    set.is_set = true;
                }
                return Ok(set);
            }
            (symbol @ ("=" | "!=" | "in"), [left, right]) => {
                Scalar::Bool(self.compare(symbol, [left, right], tree, context, faults)?)
            }
            (symbol @ ("!" | "&" | "|" | "->" | "<->" | "xor" | "xnor"), parts) => {
                self.logical(symbol, parts, context, faults)?
            }
            (symbol @ ("+" | "-" | "*" | "/" | "mod" | "<" | "<=" | ">" | ">="), _) => {
                self.arithmetic(symbol, tree, context, faults)?
            }
            (symbol, _) if is_temporal(symbol) => {
                return Err(tree.error(Code::Misplaced, format!("the temporal operator `{symbol}` cannot stand here")));
            }
            _ => return Err(tree.error(Code::Unsupported, "this is not supported here")),
        };
        Ok(Value::of(scalar, Faults::new()))
    }

    /// Selects an element of an array that is no path, such as `next(a)`.
    fn element(
        &mut self,
        array: &Tree,
        index: &Tree,
        tree: &Tree,
        context: Context,
        faults: &mut Faults,
    ) -> Read<Value> {
        let range =
            self.dimension(array, context.whole())?.ok_or_else(|| array.error(Code::Type, "this is no array"))?;
        let index = self.index(index, context, faults)?;
        let selected = self.selected(index, range, tree, ExprId::TRUE, faults);
        self.first_of(selected, tree, |this, position| {
            let subscripts = [&[Subscript { position, range }], context.subscripts].concat();
            this.value(array, Context { subscripts: &subscripts, ..context })
        })
    }

    /// Builds the condition that two arrays with these indices are equal, element by element.
    fn are_equal_arrays(
        &mut self,
        sides: [&Tree; 2],
        range: Domain,
        tree: &Tree,
        context: Context,
        faults: &mut Faults,
    ) -> Read<ExprId> {
        let are_equal = |position| {
            let subscripts = [context.subscripts, &[Subscript { position, range }]].concat();
            self.compare("=", sides, tree, Context { subscripts: &subscripts, ..context }, faults)
        };
        let each = range.values().map(are_equal).collect::<Read<Vec<_>>>()?;
        Ok(self.draft.exprs.and(each))
    }

    /// Lowers `=`, `!=` and `in`. All three ask whether some member of the left side is missing from the right.
    fn compare(
        &mut self,
        symbol: &str,
        sides: [&Tree; 2],
        tree: &Tree,
        context: Context,
        faults: &mut Faults,
    ) -> Read<ExprId> {
        let left = match self.operand(sides[0], context, faults) {
            // An array has no value, and only then is it worth asking for its indices.
            Err(error) if error.code == Code::Type && symbol != "in" => {
                let range = self.dimension(sides[0], context)?.ok_or(error)?;
                let are_equal = self.are_equal_arrays(sides, range, tree, context, faults)?;
                return Ok(if symbol == "=" { are_equal } else { self.draft.exprs.not(are_equal) });
            }
            left => left?,
        };
        let right = self.operand(sides[1], context, faults)?;
        if symbol != "in" && (left.is_set || right.is_set) {
            return Err(tree.error(Code::Type, "a set cannot be compared").help("use `in`"));
        }
        let exprs = &mut self.draft.exprs;
        let is_missing = left.some(exprs, |exprs, member| {
            let scalars = match member {
                Member::One(scalar) => vec![scalar.clone()],
                Member::Range(range) if range.size() > crate::formats::limits::CELLS as u64 => return None,
                Member::Range(range) => range.values().map(|number| Scalar::Int(exprs.constant(number))).collect(),
            };
            let all = scalars.iter().map(|scalar| right.has(exprs, scalar)).collect::<Option<Vec<_>>>()?;
            Some(exprs.and(all)).map(|all| exprs.not(all))
        });
        is_missing
            .map(|is_missing| if symbol == "!=" { is_missing } else { exprs.not(is_missing) })
            .ok_or_else(|| mismatch(tree))
    }

    /// Lowers a connective, of words bit by bit. Of truth values, an operand can guard the others against being
    /// undefined.
    fn logical(&mut self, symbol: &str, trees: &[Tree], context: Context, faults: &mut Faults) -> Read<Scalar> {
        let mut values = trees.iter().map(|tree| self.value(tree, context)).collect::<Read<Vec<_>>>()?;
        let operand_faults = Vec::from_iter(values.iter_mut().map(|value| std::mem::take(&mut value.faults)));
        if let Some(words) = words_of_one_type(&values, trees)? {
            let exprs = &mut self.draft.exprs;
            operand_faults.into_iter().for_each(|part_faults| merge(exprs, faults, ExprId::TRUE, part_faults));
            return Ok(Scalar::Word(Word::bitwise(exprs, &words, |exprs, bits| connective(exprs, symbol, bits))));
        }
        let parts =
            values.iter().zip(trees).map(|(value, tree)| self.as_truth(value, tree)).collect::<Read<Vec<_>>>()?;
        let exprs = &mut self.draft.exprs;
        // An operand that is defined and decides the result by itself masks the faults of the others.
        if operand_faults.iter().any(|part_faults| !part_faults.is_empty()) {
            let decides = |(position, (&part, part_faults)): (usize, (&ExprId, &Faults))| {
                let decides = if symbol == "&" || (symbol == "->" && position == 0) { exprs.not(part) } else { part };
                let is_faulty = exprs.or(part_faults.values().copied());
                exprs.ite(is_faulty, ExprId::FALSE, decides)
            };
            let deciding = parts.iter().zip(&operand_faults).enumerate().filter(|_| matches!(symbol, "&" | "|" | "->"));
            let deciding: Vec<ExprId> = deciding.map(decides).collect();
            let is_decided = exprs.or(deciding);
            let is_undecided = exprs.not(is_decided);
            operand_faults.into_iter().for_each(|part_faults| merge(exprs, faults, is_undecided, part_faults));
        }
        Ok(Scalar::Bool(connective(exprs, symbol, &parts)))
    }

    fn arithmetic(&mut self, symbol: &str, tree: &Tree, context: Context, faults: &mut Faults) -> Read<Scalar> {
        let values = self.operands(&tree.parts, context, faults)?;
        if let Some(words) = words_of_one_type(&values, &tree.parts)? {
            return Ok(self.word_arithmetic(symbol, &words, tree, faults));
        }
        let numbers = self.as_numbers(&values, &tree.parts)?;
        let exprs = &mut self.draft.exprs;
        let first = numbers[0];
        let last = numbers[numbers.len() - 1];
        Ok(Scalar::Int(match symbol {
            "+" => exprs.sum(numbers),
            "-" => {
                let negated = exprs.neg(last);
                exprs.sum(numbers[..numbers.len() - 1].iter().copied().chain([negated]))
            }
            "*" => exprs.mul(first, last),
            "/" | "mod" => {
                let [quotient, rest] = divide(exprs, first, last);
                let by_zero = exprs.eq_constant(last, 0);
                self.may_fail(faults, by_zero, tree, "this can divide by zero");
                if symbol == "/" { quotient } else { rest }
            }
            _ => return Ok(Scalar::Bool(ordered(exprs, symbol, first, last))),
        }))
    }

    /// Lowers a call of a built-in function.
    fn call(&mut self, function: &Tree, operands: &[Tree], context: Context, faults: &mut Faults) -> Read<Scalar> {
        Ok(match (function.symbol(), operands) {
            (name @ ("min" | "max"), [_, _]) => {
                let values = self.operands(operands, context, faults)?;
                if let Some(&[a, b]) = words_of_one_type(&values, operands)?.as_deref() {
                    let exprs = &mut self.draft.exprs;
                    let takes_first = if name == "min" { a.is_less(exprs, b) } else { b.is_less(exprs, a) };
                    return Ok(Scalar::Word(Word::either(exprs, takes_first, a, b)));
                }
                let both = self.as_numbers(&values, operands)?;
                Scalar::Int(if name == "min" { self.draft.exprs.min(&both) } else { self.draft.exprs.max(&both) })
            }
            ("abs", [operand]) => {
                let number = self.number(operand, context, faults)?;
                let negated = self.draft.exprs.neg(number);
                Scalar::Int(self.draft.exprs.max(&[number, negated]))
            }
            ("count", [_, ..]) => {
                let truths =
                    operands.iter().map(|operand| self.truth(operand, context, faults)).collect::<Read<Vec<_>>>()?;
                Scalar::Int(self.draft.exprs.sum(truths))
            }
            (name @ ("toint" | "bool"), [operand]) => {
                let value = self.operand(operand, context, faults)?;
                if name == "bool" && value.word().is_some_and(|word| word.of.width > 1) {
                    return Err(operand.error(Code::Type, "only a word of one bit is a truth value"));
                }
                let number = if value.has_truth_values() {
                    self.as_truth(&value, operand)
                } else {
                    self.as_number_or_word(&value, operand)
                }?;
                let is_zero = self.draft.exprs.eq_constant(number, 0);
                if name == "toint" { Scalar::Int(number) } else { Scalar::Bool(self.draft.exprs.not(is_zero)) }
            }
            ("" | "signed" | "unsigned", _) => self.word_function(function, operands, context, faults)?,
            (name @ ("next" | "init"), _) => {
                return Err(function.error(Code::Misplaced, format!("`{name}` cannot stand here")));
            }
            (name, _) => {
                return Err(function.error(Code::Arity, format!("`{name}` does not take {} arguments", operands.len())));
            }
        })
    }

    /// Lowers `case` or `?:` to nested conditionals, built from the last branch to the first. Where no branch applies,
    /// the value is the last branch's and a fault is recorded.
    fn cases(&mut self, tree: &Tree, context: Context) -> Read<Value> {
        let cases = tree.parts.chunks_exact(2);
        let mut negated_conditions = Vec::new();
        let mut value = cases.remainder().first().map(|otherwise| self.value(otherwise, context)).transpose()?;
        let lacks_default = value.is_none();
        for case in cases.rev() {
            let mut faults = Faults::new();
            let condition = self.truth(&case[0], context.whole(), &mut faults)?;
            let branch = self.value(&case[1], context)?;
            let rest = value.unwrap_or_else(|| Value { faults: Faults::new(), ..branch.clone() });
            if !branch.goes_with(&rest) {
                return Err(mismatch(tree));
            }
            let mut joined = Value::either(&mut self.draft.exprs, condition, branch, rest);
            merge(&mut self.draft.exprs, &mut joined.faults, ExprId::TRUE, faults);
            value = Some(joined);
            negated_conditions.push(self.draft.exprs.not(condition));
        }
        let mut value = value.ok_or_else(|| tree.error(Code::Syntax, "expected a case"))?;
        let none_holds = self.draft.exprs.and(negated_conditions);
        if lacks_default {
            self.may_fail(&mut value.faults, none_holds, tree, "these cases are not exhaustive");
        }
        Ok(value)
    }
}
