//! Translates temporal and modal formulas into the operators that the engines support.
//!
//! Bounded operators are unrolled. A past-time operator becomes a history variable. If its operand is about the future,
//! a prophecy variable guesses the operand's value, and the formula is required only of the paths on which every guess
//! is right.

use std::sync::Arc;

use super::Read;
use super::draft::Draft;
use super::tree::{Tree, is_among};
use crate::model::{Ctl, ExprId, Formula, Goal, Ltl, Modality, Shape};
use crate::source::{Code, Diagnostic};

/// The largest time bound that is unrolled.
const MAX_BOUND: i64 = 500;
const CTL_OPERATORS: &str = "AX AF AG EX EF EG A E ABF ABG EBF EBG";
const LTL_OPERATORS: &str = "X F G U V Y Z O H S T";

/// Lowers the atomic propositions of a formula, which is the part that differs between SMV and ISPL.
pub trait Atoms {
    /// Returns the model under construction, to which auxiliary variables are added.
    fn draft(&mut self) -> &mut Draft;
    /// Lowers an expression without temporal operators to a Boolean term.
    fn condition(&mut self, tree: &Tree) -> Read<ExprId>;
    /// Resolves an operator that speaks of agents, if the tree has one at its root.
    fn modal<'r, 't>(&mut self, _tree: &'r Tree<'t>) -> Read<Option<Modal<'r, 't>>> {
        Ok(None)
    }
}

/// An operator that speaks of agents, with its operands.
pub struct Modal<'r, 't> {
    pub modality: Modality,
    pub operands: &'r [Tree<'t>],
    /// The condition, with its text, outside which the operand need not be true.
    pub premise: Option<(ExprId, String)>,
}

/// The kind of property that a formula states.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Logic {
    /// A condition on every reachable state.
    Invariant,
    /// A condition on every move from a reachable state. It says nothing of a state without a successor.
    MoveInvariant,
    Ctl,
    Ltl,
    CtlStar,
}

/// Says whether the symbol starts an operator of CTL.
pub fn is_branching(symbol: &str) -> bool {
    is_among(symbol, CTL_OPERATORS)
}

pub fn is_temporal(symbol: &str) -> bool {
    is_branching(symbol) || is_among(symbol, LTL_OPERATORS)
}

/// Translates a formula into a goal. For an invariant it also returns the formula as written, which explains a
/// counterexample. `source` is the file's text.
pub fn goal(atoms: &mut dyn Atoms, source: &str, tree: &Tree, logic: Logic) -> Read<(Goal, Option<Arc<Formula>>)> {
    let mut builder = Builder::new(atoms, source, logic);
    if logic == Logic::Invariant {
        let condition = builder.atoms.condition(tree)?;
        return Ok((Goal::Invariant(condition), Some(builder.formula(tree)?)));
    }
    if logic == Logic::MoveInvariant {
        let condition = builder.atoms.condition(tree)?;
        // The property becomes a state invariant: the last transition, if there was one, met the condition.
        let was_met = builder.atoms.draft().history_variable(true, |_, _| condition);
        builder.text = builder.written(tree);
        return Ok((Goal::Invariant(was_met), Some(builder.atom(was_met))));
    }
    let mut formula = builder.formula(tree)?;
    // The formula `f` becomes `G (all guesses are right) -> f`.
    if !builder.guesses.is_empty() {
        builder.text = "what the past was is guessed right".into();
        let all_right = Shape::And(std::mem::take(&mut builder.guesses));
        let all_right = builder.compose(all_right);
        let premise = builder.compose(Shape::Ltl(Ltl::Always, vec![all_right]));
        builder.text = formula.text.clone();
        formula = builder.compose(Shape::Implies(premise, formula));
    }
    let goal = match (logic, &formula.shape) {
        (Logic::Ltl, _) if builder.is_modal => Goal::Modal(builder.quantified(Modality::AllPaths, formula)),
        (Logic::Ltl, _) => Goal::Ltl(formula),
        _ if formula.is_of_a_path() => return Err(unquantified(tree)),
        (_, Shape::Modal(Modality::AllPaths, path)) if path[0].modal_subformulas().is_empty() => {
            Goal::Ltl(path[0].clone())
        }
        _ if builder.is_modal => Goal::Modal(formula),
        _ => Goal::Ctl(formula),
    };
    Ok((goal, None))
}

/// Translates a formula of CTL that is only a part of a claim.
pub fn branching(atoms: &mut dyn Atoms, source: &str, tree: &Tree) -> Read<Arc<Formula>> {
    Builder::new(atoms, source, Logic::Ctl).formula(tree)
}

fn unquantified(tree: &Tree) -> Diagnostic {
    tree.error(Code::Misplaced, "this speaks of a path, and has no `A` or `E` before it")
}

/// Says whether a formula has a temporal operator or a path quantifier outside those of knowledge.
fn needs_a_path(formula: &Formula) -> bool {
    match formula.shape {
        Shape::Ltl(..) | Shape::Modal(Modality::AllPaths | Modality::SomePath, _) => true,
        Shape::Modal(..) => false,
        _ => formula.parts().into_iter().any(|part| crate::stack::grow(|| needs_a_path(part))),
    }
}

type Part = Arc<Formula>;

/// Translates one formula, bottom up.
struct Builder<'a> {
    atoms: &'a mut dyn Atoms,
    source: &'a str,
    logic: Logic,
    /// For each prophecy variable, the formula that it equals the subformula which it guesses.
    guesses: Vec<Part>,
    /// The source text that newly built subformulas are labelled with.
    text: Arc<str>,
    /// Whether a modal operator has been built.
    is_modal: bool,
}

impl<'a> Builder<'a> {
    fn new(atoms: &'a mut dyn Atoms, source: &'a str, logic: Logic) -> Self {
        Builder { atoms, source, logic, guesses: Vec::new(), text: "".into(), is_modal: false }
    }

    /// Returns a tree's source text on one line and without comments. A long one is cut, since reports quote only its
    /// start.
    fn written(&self, tree: &Tree) -> Arc<str> {
        let lines =
            self.source[tree.span.range()].split(['\n', '\r']).map(|line| line.split(" --").next().unwrap_or(line));
        let words = lines.filter(|line| !line.trim_start().starts_with("--")).flat_map(str::split_whitespace);
        words.take(120).collect::<Vec<_>>().join(" ").into()
    }

    fn atom(&mut self, condition: ExprId) -> Part {
        let shape = Shape::Atom(self.atoms.draft().readings(condition));
        Arc::new(Formula { text: self.text.clone(), bindings: Vec::new(), state: Some(condition), shape })
    }

    /// Builds a formula of this shape. A Boolean combination of state conditions is also given as one term.
    fn compose(&mut self, shape: Shape) -> Part {
        let mut formula = Formula { text: self.text.clone(), bindings: Vec::new(), state: None, shape };
        let exprs = &mut self.atoms.draft().exprs;
        let states: Option<Vec<ExprId>> = formula.parts().into_iter().map(|part| part.state).collect();
        formula.state = states.and_then(|states| match formula.shape {
            Shape::Not(_) => Some(exprs.not(states[0])),
            Shape::And(_) => Some(exprs.and(states)),
            Shape::Or(_) => Some(exprs.or(states)),
            Shape::Implies(..) => Some(exprs.implies(states[0], states[1])),
            Shape::Iff(..) => Some(exprs.eq(states[0], states[1])),
            _ => None,
        });
        Arc::new(formula)
    }

    /// Negates a subformula, and makes up a label for the negation, which has no source text.
    fn not(&mut self, part: Part) -> Part {
        let text = std::mem::replace(&mut self.text, format!("!({})", part.text).into());
        let negation = self.compose(Shape::Not(part));
        self.text = text;
        negation
    }

    fn join(&mut self, is_and: bool, parts: Vec<Part>) -> Part {
        self.compose(if is_and { Shape::And(parts) } else { Shape::Or(parts) })
    }

    /// Translates a tree, descending through Boolean connectives and temporal operators to its atoms.
    fn formula(&mut self, tree: &Tree) -> Read<Part> {
        if let Some(modal) = self.atoms.modal(tree)? {
            return self.modal(tree, modal);
        }
        let symbol = tree.symbol();
        if let ("A path" | "E path", [path], Logic::CtlStar) = (symbol, &tree.parts[..], self.logic) {
            let path = crate::stack::grow(|| self.formula(path))?;
            self.text = self.written(tree);
            return Ok(self.quantified(if symbol == "A path" { Modality::AllPaths } else { Modality::SomePath }, path));
        }
        let symbol = symbol.trim_end_matches(" path");
        let is_temporal_here =
            [(Logic::Ctl, CTL_OPERATORS), (Logic::Ltl, LTL_OPERATORS), (Logic::CtlStar, LTL_OPERATORS)]
                .iter()
                .any(|&(logic, list)| logic == self.logic && is_among(symbol, list));
        if is_temporal(symbol) && !is_temporal_here {
            let logic = match self.logic {
                Logic::Ltl => "LTL",
                Logic::CtlStar => "CTL*",
                _ => "CTL",
            };
            let error = tree.error(Code::Misplaced, format!("`{symbol}` is no operator of {logic}"));
            return Err(match self.logic {
                Logic::Ctl => error.help("a formula of LTL starts with `LTLSPEC` in SMV, and with `LTL` in ISPL"),
                _ => error,
            });
        }
        if !is_temporal_here && !is_among(symbol, "! & | and or -> <-> xor xnor") {
            return self.atoms.condition(tree).and_then(|condition| self.leaf(tree, condition));
        }
        let (operands, bounds) = tree.parts.split_at(if !is_temporal_here {
            tree.parts.len()
        } else {
            1 + usize::from(is_among(symbol, "A E U V S T"))
        });
        let parts = match operands
            .iter()
            .map(|operand| crate::stack::grow(|| self.formula(operand)))
            .collect::<Read<Vec<_>>>()
        {
            // An operand that is undefined by itself may be guarded by another, as in `y != 0 -> x / y < 4`, so try the
            // whole as one atom.
            Err(error) if error.code == Code::Partial && !is_temporal_here => {
                return self.atoms.condition(tree).map_err(|_| error).and_then(|condition| self.leaf(tree, condition));
            }
            parts => parts?,
        };
        self.text = self.written(tree);
        let first = parts[0].clone();
        let last = parts[parts.len() - 1].clone();
        if !bounds.is_empty() {
            return match bounds.iter().map(Tree::number).collect::<Read<Vec<_>>>()?[..] {
                [low, high] if low <= high && high <= MAX_BOUND => Ok(self.bounded(symbol, first, last, low, high)),
                _ => {
                    Err(tree
                        .error(Code::Limit, format!("there are two bounds, in their order, and at most {MAX_BOUND}")))
                }
            };
        }
        let shape = match symbol {
            "!" => Shape::Not(first),
            "&" | "and" => Shape::And(parts),
            "|" | "or" => Shape::Or(parts),
            "->" => Shape::Implies(first, last),
            "<->" | "xnor" => Shape::Iff(first, last),
            "xor" => Shape::Iff(first, self.not(last)),
            // Release is the dual of until: `p V q` is `!(!p U !q)`.
            "V" => {
                let negated = vec![self.not(first), self.not(last)];
                self.text = format!("{} U {}", negated[0].text, negated[1].text).into();
                let until = self.compose(Shape::Ltl(Ltl::Until, negated));
                self.text = self.written(tree);
                Shape::Not(until)
            }
            "Y" | "Z" | "O" | "H" | "S" | "T" => return Ok(self.past(symbol, first, last)),
            _ => temporal_shape(symbol, parts),
        };
        Ok(self.compose(shape))
    }

    /// Translates an operator that speaks of agents. In LTL, what is known is that its operand is true on all paths.
    fn modal(&mut self, tree: &Tree, Modal { modality, operands, premise }: Modal) -> Read<Part> {
        if self.logic != Logic::Ctl && matches!(modality, Modality::Strategy(..)) {
            return Err(tree.error(Code::Misplaced, "a strategy cannot stand in an LTL or CTL* formula"));
        }
        let mut parts = Vec::new();
        for operand in operands {
            let mut part = crate::stack::grow(|| self.formula(operand))?;
            if self.logic == Logic::Ltl {
                self.text = part.text.clone();
                part = self.quantified(Modality::AllPaths, part);
            } else if part.is_of_a_path() {
                return Err(unquantified(operand));
            }
            if let Some((condition, text)) = &premise {
                self.text = text.as_str().into();
                let premise = self.atom(*condition);
                self.text = format!("{text} -> {}", part.text).into();
                part = self.compose(Shape::Implies(premise, part));
            }
            parts.push(part);
        }
        self.text = self.written(tree);
        self.is_modal = true;
        Ok(self.compose(Shape::Modal(modality, parts)))
    }

    /// Puts a path quantifier before a formula. As in MCMAS, one that needs no path is true or false of a state even if
    /// no path starts there.
    fn quantified(&mut self, quantifier: Modality, path: Part) -> Part {
        if !needs_a_path(&path) {
            return path;
        }
        self.is_modal = true;
        self.compose(Shape::Modal(quantifier, vec![path]))
    }

    /// Builds an atom. In LTL, one that reads an input or a next-state value is about the next transition, so it
    /// becomes `X` of a history variable.
    fn leaf(&mut self, tree: &Tree, condition: ExprId) -> Read<Part> {
        self.text = self.written(tree);
        if self.atoms.draft().exprs.is_of_one_state(condition) {
            return Ok(self.atom(condition));
        }
        if self.logic != Logic::Ltl {
            return Err(
                tree.error(Code::Misplaced, "a CTL formula speaks of states, and this reads an input or a next value")
            );
        }
        let was_met = self.atoms.draft().history_variable(false, |_, _| condition);
        let shape = Shape::Ltl(Ltl::Next, vec![self.atom(was_met)]);
        Ok(self.compose(shape))
    }

    /// Returns a state condition that stands for a subformula: its own if it has one, and otherwise a new prophecy
    /// variable.
    fn as_condition(&mut self, part: &Part) -> ExprId {
        part.state.unwrap_or_else(|| {
            let guess = self.atoms.draft().prophecy_variable();
            let is_right = Shape::Iff(self.atom(guess), part.clone());
            let is_right = self.compose(is_right);
            self.guesses.push(is_right);
            guess
        })
    }

    /// Encodes a past-time operator with one history variable. `first` and `last` are the same for a unary operator.
    fn past(&mut self, symbol: &str, first: Part, last: Part) -> Part {
        let meanwhile = is_among(symbol, "S T").then(|| self.as_condition(&first));
        let is_universal = is_among(symbol, "Z H T");
        let operand = self.as_condition(&last);
        let mut now = operand;
        // For `Y` and `Z` the variable holds the operand's previous value. For the others it holds the formula's own
        // previous value, as in `p S q = q | (p & Y (p S q))`. `O` is that without `p`, and `T` and `H` are the duals.
        let before = self.atoms.draft().history_variable(is_universal, |exprs, before| {
            let kept = meanwhile.into_iter().chain([before]);
            if !is_among(symbol, "Y Z") {
                let parts = [operand, if is_universal { exprs.or(kept) } else { exprs.and(kept) }];
                now = if is_universal { exprs.and(parts) } else { exprs.or(parts) };
            }
            now
        });
        self.atom(if is_among(symbol, "Y Z") { before } else { now })
    }

    /// Unrolls an operator with the time bounds `low..=high` into nested next-time (or previous-time) operators, from
    /// the innermost outwards.
    fn bounded(&mut self, symbol: &str, first: Part, last: Part, low: i64, high: i64) -> Part {
        let is_always = symbol.ends_with(['G', 'H']);
        let mut formula = last.clone();
        for moment in (0..high).rev() {
            formula = match symbol {
                "O" | "H" => self.past(if is_always { "Z" } else { "Y" }, formula.clone(), formula),
                _ if symbol.starts_with('A') => self.compose(temporal_shape("AX", vec![formula])),
                _ if symbol.starts_with('E') => self.compose(temporal_shape("EX", vec![formula])),
                _ => self.compose(temporal_shape("X", vec![formula])),
            };
            if is_among(symbol, "A E") {
                formula = self.join(true, vec![first.clone(), formula]);
            }
            if moment >= low {
                formula = self.join(is_always, vec![last.clone(), formula]);
            }
        }
        formula
    }
}

/// Maps an unbounded future-time operator to its shape.
fn temporal_shape(symbol: &str, parts: Vec<Part>) -> Shape {
    let branching = [Ctl::AX, Ctl::AF, Ctl::AG, Ctl::EX, Ctl::EF, Ctl::EG, Ctl::AU, Ctl::EU];
    match (CTL_OPERATORS.split(' ').zip(branching).find(|&(name, _)| name == symbol), symbol) {
        (Some((_, operator)), _) => Shape::Ctl(operator, parts),
        (_, "X") => Shape::Ltl(Ltl::Next, parts),
        (_, "F") => Shape::Ltl(Ltl::Eventually, parts),
        (_, "G") => Shape::Ltl(Ltl::Always, parts),
        _ => Shape::Ltl(Ltl::Until, parts),
    }
}
