//! CTL formulas in existential normal form, as the terms that a local search evaluates.

use hashbrown::HashMap;

use crate::engine::Address;
use crate::engine::board::Constancy;
use crate::model::{Ctl, ExprId, Formula, Shape};

/// A term or its negation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Literal {
    /// The term's position in [`Terms`].
    pub term: u32,
    pub is_positive: bool,
}

impl Literal {
    pub const TRUE: Literal = Literal { term: 0, is_positive: true };

    /// Returns the literal that is true where this one has the truth value `truth`.
    pub fn being(self, truth: bool) -> Literal {
        Literal { is_positive: self.is_positive == truth, ..self }
    }
}

impl std::ops::Not for Literal {
    type Output = Literal;

    fn not(self) -> Literal {
        self.being(false)
    }
}

/// An operator of the normal form. Paths here are any paths, whether they are fair or not.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Term {
    Condition(ExprId),
    All(std::sync::Arc<[Literal]>),
    /// `EX`.
    Next(Literal),
    /// `E[through U goal]`.
    Until {
        through: Literal,
        goal: Literal,
    },
    /// `EG`.
    Forever(Literal),
}

impl Term {
    fn operands(&self) -> impl Iterator<Item = Literal> {
        let (listed, fixed) = match *self {
            Term::Condition(_) => (&[][..], [None; 2]),
            Term::All(ref parts) => (&parts[..], [None; 2]),
            Term::Next(goal) | Term::Forever(goal) => (&[][..], [Some(goal), None]),
            Term::Until { through, goal } => (&[][..], [Some(through), Some(goal)]),
        };
        listed.iter().copied().chain(fixed.into_iter().flatten())
    }
}

/// What a subformula was translated to.
#[derive(Clone, Copy)]
pub struct Translation {
    pub literal: Literal,
    /// For a temporal operator, the terms whose paths are its witnesses or counterexamples, the finite one first.
    pub paths: [Option<Literal>; 2],
}

/// The terms of all the claims. Equal terms are stored once, so that claims share what is found out about them.
pub struct Terms {
    terms: indexmap::IndexSet<Term>,
    /// The number of operators of each term, with those that it shares counted once for each use.
    unfolded_sizes: Vec<u64>,
    /// The value of each term that is known to have only one in all reachable states.
    constants: Vec<Option<bool>>,
    /// The states that path quantifiers range over.
    pub visible: Literal,
    translations: HashMap<Address, Translation>,
}

impl Terms {
    /// Creates an empty set of terms. With `needs_infinite_path`, a state counts only if such a path starts in it.
    pub fn new(needs_infinite_path: bool) -> Self {
        let terms = [Term::Condition(ExprId::TRUE)].into();
        let mut terms = Terms {
            terms,
            unfolded_sizes: vec![1],
            constants: Vec::new(),
            visible: Literal::TRUE,
            translations: HashMap::new(),
        };
        if needs_infinite_path {
            terms.visible = terms.add(Term::Forever(Literal::TRUE));
        }
        terms
    }

    pub fn term(&self, literal: Literal) -> &Term {
        &self.terms[literal.term as usize]
    }

    /// Stores a term, unless it is plainly true or false.
    pub fn add(&mut self, term: Term) -> Literal {
        let is_false = match &term {
            Term::Condition(condition) => *condition == ExprId::FALSE,
            Term::All(parts) => parts.contains(&!Literal::TRUE),
            Term::Next(goal) | Term::Until { goal, .. } | Term::Forever(goal) => *goal == !Literal::TRUE,
        };
        if is_false {
            return !Literal::TRUE;
        }
        let size = term.operands().map(|operand| self.unfolded_size(operand)).fold(1, u64::saturating_add);
        let (position, is_new) = self.terms.insert_full(term);
        self.unfolded_sizes.extend(is_new.then_some(size));
        Literal { term: position as u32, is_positive: true }
    }

    /// Returns the value that a literal has in every reachable state, if it is known to have only one.
    pub fn constant(&self, literal: Literal) -> Option<bool> {
        self.constants.get(literal.term as usize).copied().flatten().map(|truth| truth == literal.is_positive)
    }

    /// Simplifies the terms by conditions that are proved constant. A temporal term can only become false, since one
    /// that is true needs its path.
    pub fn simplify(&mut self, proved: &[Constancy]) {
        let proved = HashMap::<ExprId, bool>::from_iter(proved.iter().map(|it| (it.condition, it.truth)));
        self.constants.clear();
        for term in &self.terms {
            let is = |literal: Literal, truth: bool| self.constant(literal) == Some(truth);
            let constant = match *term {
                Term::Condition(ExprId::TRUE) => Some(true),
                Term::Condition(condition) => proved.get(&condition).copied(),
                Term::All(ref parts) if parts.iter().all(|&part| is(part, true)) => Some(true),
                Term::All(ref parts) => parts.iter().any(|&part| is(part, false)).then_some(false),
                Term::Next(goal) | Term::Until { goal, .. } | Term::Forever(goal) => is(goal, false).then_some(false),
            };
            self.constants.push(constant);
        }
    }

    /// Returns the conditions below a temporal operator on which a literal's value may still depend, each with its
    /// term.
    pub fn open_conditions(&self, literal: Literal) -> Vec<(u32, ExprId)> {
        let mut pending = vec![(literal, false)];
        let mut seen = hashbrown::HashSet::new();
        let mut conditions = Vec::new();
        while let Some((literal, is_below)) = pending.pop() {
            match self.term(literal) {
                _ if literal.term == 0
                    || self.constant(literal).is_some()
                    || !seen.insert((literal.term, is_below)) => {}
                Term::Condition(condition) => conditions.extend(is_below.then_some((literal.term, *condition))),
                term => pending.extend(term.operands().map(|part| (part, is_below || !matches!(term, Term::All(_))))),
            }
        }
        conditions
    }

    /// Returns the condition and the truth value that a literal asks for, if it asks for no more than that of a
    /// visible state.
    pub fn condition_of(&self, literal: Literal) -> Option<(ExprId, bool)> {
        match self.term(literal) {
            Term::Condition(condition) => Some((*condition, literal.is_positive)),
            Term::All(parts) if literal.is_positive && parts[1..] == [self.visible] => self.condition_of(parts[0]),
            _ => None,
        }
    }

    /// Returns the number of terms.
    pub fn len(&self) -> usize {
        self.terms.len()
    }

    /// Returns how many operators the evaluation of a literal in one state may visit.
    pub fn unfolded_size(&self, literal: Literal) -> u64 {
        self.unfolded_sizes[literal.term as usize]
    }

    /// Returns the conjunction of some literals. State conditions come first, since they need no search.
    pub fn all(&mut self, parts: impl IntoIterator<Item = Literal>) -> Literal {
        let mut parts = Vec::from_iter(parts.into_iter().filter(|&part| part != Literal::TRUE));
        parts.sort_by_key(|&part| !matches!(self.term(part), Term::Condition(_)));
        match parts[..] {
            [] => Literal::TRUE,
            [part] => part,
            _ => self.add(Term::All(parts.into())),
        }
    }

    /// Returns the translation of a formula that has been translated.
    pub fn translation(&self, formula: &Formula) -> Translation {
        self.translations[&Address::of(formula)]
    }

    /// Translates a CTL formula.
    pub fn translate(&mut self, formula: &Formula) -> Literal {
        if let Some(known) = self.translations.get(&Address::of(formula)) {
            return known.literal;
        }
        let parts = if formula.state.is_some() { Vec::new() } else { formula.parts() };
        let parts = Vec::from_iter(parts.into_iter().map(|part| crate::stack::grow(|| self.translate(part))));
        let mut paths = [None, None];
        let literal = match (&formula.shape, formula.state) {
            (_, Some(condition)) => self.add(Term::Condition(condition)),
            (Shape::Not(_), _) => !parts[0],
            (Shape::And(_), _) => self.all(parts),
            (Shape::Or(_), _) => !self.all(parts.into_iter().map(|part| !part)),
            (Shape::Implies(..), _) => !self.all([parts[0], !parts[1]]),
            (Shape::Iff(..), _) => {
                let differences = [!self.all([parts[0], !parts[1]]), !self.all([!parts[0], parts[1]])];
                self.all(differences)
            }
            (Shape::Ctl(operator, _), _) => {
                paths = self.paths(*operator, &parts);
                let no_path = self.all(paths.into_iter().flatten().map(|path| !path));
                no_path.being(!operator.is_existential())
            }
            (Shape::Atom(_) | Shape::Ltl(..) | Shape::Modal(..), _) => {
                unreachable!("an atom has a state condition, and logics do not mix")
            }
        };
        self.translations.insert(Address::of(formula), Translation { literal, paths });
        literal
    }

    /// Returns the terms for the finite and the infinite path that an operator, or its existential dual, asks for.
    fn paths(&mut self, operator: Ctl, operands: &[Literal]) -> [Option<Literal>; 2] {
        let last = operands[operands.len() - 1].being(operator.is_existential());
        let goal = self.all([last, self.visible]);
        match operator {
            Ctl::EX | Ctl::AX => [Some(self.add(Term::Next(goal))), None],
            Ctl::EF | Ctl::AG => [Some(self.add(Term::Until { through: Literal::TRUE, goal })), None],
            Ctl::EU => [Some(self.add(Term::Until { through: operands[0], goal })), None],
            Ctl::EG | Ctl::AF => [None, Some(self.add(Term::Forever(last)))],
            Ctl::AU => {
                let goal = self.all([!operands[0], last, self.visible]);
                [Some(self.add(Term::Until { through: last, goal })), Some(self.add(Term::Forever(last)))]
            }
        }
    }
}
