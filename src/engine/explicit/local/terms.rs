//! CTL formulas in existential normal form, as the terms that a local search evaluates.

use hashbrown::HashMap;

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
    All(std::rc::Rc<[Literal]>),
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
    /// The states that path quantifiers range over.
    pub visible: Literal,
    translations: HashMap<*const Formula, Translation>,
}

impl Terms {
    /// Creates an empty set of terms. With `needs_infinite_path`, a state counts only if such a path starts in it.
    pub fn new(needs_infinite_path: bool) -> Self {
        let terms = [Term::Condition(ExprId::TRUE)].into();
        let mut terms = Terms { terms, unfolded_sizes: vec![1], visible: Literal::TRUE, translations: HashMap::new() };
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
        let operands = match &term {
            Term::Condition(_) => &[][..],
            Term::All(parts) => parts,
            Term::Next(goal) | Term::Forever(goal) => &[*goal],
            Term::Until { through, goal } => &[*through, *goal],
        };
        let size = operands.iter().map(|&operand| self.unfolded_size(operand)).fold(1, u64::saturating_add);
        let (position, is_new) = self.terms.insert_full(term);
        self.unfolded_sizes.extend(is_new.then_some(size));
        Literal { term: position as u32, is_positive: true }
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
        self.translations[&std::ptr::from_ref(formula)]
    }

    /// Translates a CTL formula.
    pub fn translate(&mut self, formula: &Formula) -> Literal {
        if let Some(known) = self.translations.get(&std::ptr::from_ref(formula)) {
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
            (Shape::Atom(_) | Shape::Ltl(..), _) => {
                unreachable!("an atom has a state condition, and logics do not mix")
            }
        };
        self.translations.insert(formula, Translation { literal, paths });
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
