//! Encodes expressions as decision diagrams, by bit-blasting them over the digits of a layout.

use super::diagram::{Digit, Forest, Moment, Set};
use super::layout::Layout;
use super::meter::Meter;
use crate::budget::Stop;
use crate::engine::bits::{Arithmetic, BitBlaster, Logic, Words, width_for};
use crate::model::{ExprId, Exprs, Node, VarId};

/// Translates expressions to diagrams, and caches the results.
pub struct Encoder<'a> {
    pub forest: Forest<'a>,
    pub layout: Layout,
    exprs: &'a Exprs,
    known: Words<Set>,
}

impl<'a> Encoder<'a> {
    pub fn new(exprs: &'a Exprs, layout: Layout, meter: &'a Meter<'a>) -> Self {
        Encoder { forest: Forest::new(layout.arities.clone(), meter), layout, exprs, known: Words::new() }
    }

    /// Drops the cached diagrams of expressions, so that they can be garbage-collected.
    pub fn clear_cache(&mut self) {
        self.known = Words::new();
    }

    fn blaster(&mut self) -> BitBlaster<'_, Diagrams<'_, 'a>> {
        let logic = Diagrams { forest: &mut self.forest, layout: &self.layout };
        BitBlaster { logic, exprs: self.exprs, known: &mut self.known }
    }

    /// Returns the set of points at which a condition is true.
    pub fn truth(&mut self, id: ExprId) -> Result<Set, Stop> {
        self.blaster().truth(id)
    }

    /// Returns bits that encode the expression: two states agree on all of them exactly if they agree on its value.
    pub fn bits(&mut self, id: ExprId) -> Result<Vec<Set>, Stop> {
        self.blaster().bits(id)
    }

    /// Returns the points at which the variable's digits encode a value of its domain.
    pub fn is_valid(&mut self, var: VarId, moment: Moment) -> Result<Set, Stop> {
        if self.layout.digits[var].len() <= 1 {
            return Ok(self.forest.constant(true));
        }
        let size = self.layout.domains[var].size();
        let mut diagrams = self.blaster().logic;
        let bits = diagrams.variable(var, moment);
        Arithmetic(&mut diagrams).is_within(&bits, size)
    }
}

/// Decision diagrams as the [`Logic`] of a bit-blaster.
struct Diagrams<'f, 'a> {
    forest: &'f mut Forest<'a>,
    layout: &'f Layout,
}

impl Diagrams<'_, '_> {
    /// Returns the bits of a variable's offset from the lowest value of its domain.
    fn variable(&mut self, var: VarId, moment: Moment) -> Vec<Set> {
        let mut bits = Vec::new();
        for &(digit, _) in self.layout.digits[var].iter().rev() {
            let width = width_for(self.forest.arity(digit) as i128 - 1);
            bits.extend((0..width).map(|bit| self.forest.literal(digit, moment, |value| value >> bit & 1 == 1)));
        }
        bits
    }
}

impl Logic for Diagrams<'_, '_> {
    type Bit = Set;
    type Place = Option<Digit>;

    fn constant(&self, truth: bool) -> Set {
        self.forest.constant(truth)
    }

    fn is_false(&self, bit: &Set) -> bool {
        bit.is_empty()
    }

    fn place(&self, bits: &[Set]) -> Option<Digit> {
        bits.iter().map(|bit| self.forest.top(bit)).min()
    }

    fn leaf(&mut self, node: &Node) -> Vec<Set> {
        match *node {
            Node::Var(var, _) => self.variable(var, Moment::Now),
            Node::Next(var, _) => self.variable(var, Moment::Next),
            _ => unreachable!("rules have no inputs"),
        }
    }

    fn not(&mut self, a: &Set) -> Result<Set, Stop> {
        self.forest.not(a)
    }

    fn and(&mut self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.forest.and(a, b)
    }

    fn minus(&mut self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.forest.minus(a, b)
    }

    fn xor(&mut self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.forest.xor(a, b)
    }

    fn ite(&mut self, condition: &Set, then: &Set, otherwise: &Set) -> Result<Set, Stop> {
        self.forest.ite(condition, then, otherwise)
    }

    fn all(&mut self, bits: Vec<Set>) -> Result<Set, Stop> {
        self.forest.all(bits)
    }

    fn any(&mut self, bits: Vec<Set>) -> Result<Set, Stop> {
        self.forest.any(bits)
    }
}
