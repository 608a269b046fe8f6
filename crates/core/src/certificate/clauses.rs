//! The stored form of an inductive invariant in clauses.

use serde::{Deserialize, Serialize};

/// A conjunction of lemmas. It has none if the claim is inductive by itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invariant {
    /// What the lemmas are made of.
    pub atoms: Vec<Atom>,
    /// The clauses.
    pub lemmas: Vec<Lemma>,
}

/// A condition on one variable, which goes by its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Atom {
    /// The variable has this value.
    Value(String, i64),
    /// This bit is set in the variable's offset from its lowest value. The least significant bit is 0.
    Bit(String, usize),
}

/// A disjunction of atoms, which count from 1 and are negated by a minus sign. It is written as in DIMACS: `2 -5`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Lemma(pub Vec<isize>);

impl From<Lemma> for String {
    fn from(lemma: Lemma) -> String {
        Vec::from_iter(lemma.0.iter().map(isize::to_string)).join(" ")
    }
}

impl TryFrom<String> for Lemma {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let literals = text.split_whitespace().map(str::parse).collect::<Result<_, _>>();
        literals.map(Lemma).map_err(|_| format!("{text:?} is no lemma"))
    }
}
