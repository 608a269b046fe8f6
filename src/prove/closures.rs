//! Computes closures of the checker's sets with the symbolic engine's saturation, by copying diagrams to and fro.

use hashbrown::HashMap;

use crate::budget::{Budget, Stop};
use crate::engine::symbolic::diagram::{Digit, Events, Forest, Relation, STACK_PER_DIGIT, Set};
use crate::engine::symbolic::{Meter, Tuning};
use crate::verify::diagram::{ALL, Built, Diagrams, Function, NONE, TransitionRelation};
use crate::verify::space::Rule;

/// Whether moves are followed to their images or to their pre-images.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// The engine's diagrams, over the same digits as the checker's, with the copies that have been made.
pub struct Closures<'a> {
    forest: Forest<'a>,
    imported: HashMap<Function, Set>,
    exported: HashMap<Set, Function>,
    /// The copy of each relation, by its set of transitions and its number.
    relations: HashMap<(Function, u32), Relation>,
}

/// Runs `work` with closures for digits of these arities, and with enough stack for the diagrams' depth.
pub fn with_closures<T>(arities: &[usize], budget: &Budget, work: impl FnOnce(&mut Closures) -> T) -> T {
    let meter = Meter::new(budget, Tuning::default(), &|_| Ok(()));
    crate::stack::reserve(arities.len() * STACK_PER_DIGIT, || {
        let forest = Forest::new(arities.iter().map(|&arity| arity as u8).collect(), &meter);
        let constants = [(NONE, forest.constant(false)), (ALL, forest.constant(true))];
        let exported = constants.iter().map(|(function, set)| (set.clone(), *function)).collect();
        work(&mut Closures { forest, imported: constants.into(), exported, relations: HashMap::new() })
    })
}

impl<'a> Closures<'a> {
    /// Returns what `seed` reaches in this direction without leaving `within`, which has to contain it.
    pub fn closure(
        &mut self,
        diagrams: &mut Diagrams,
        rules: &[Rule],
        direction: Direction,
        seed: Function,
        within: Function,
    ) -> Built {
        if seed == NONE || seed == within {
            return Ok(seed);
        }
        let mut relations = Vec::new();
        for (_, moves) in rules {
            let changing = self.relation(diagrams, moves).and_then(|relation| self.forest.changing(relation))?;
            relations.push(if direction == Direction::Backward { self.forest.reversed(changing)? } else { changing });
        }
        self.apply(diagrams, Forest::closure, relations, seed, within)
    }

    /// Returns the states of `states` in which a move ends that also starts there.
    pub fn image<'r>(
        &mut self,
        diagrams: &mut Diagrams,
        rules: impl Iterator<Item = &'r Rule>,
        states: Function,
    ) -> Built {
        let relations = rules.map(|(_, moves)| self.relation(diagrams, moves)).collect::<Result<_, _>>()?;
        self.apply(diagrams, Forest::image, relations, states, states)
    }

    /// Applies one of the engine's operations to copies of its operands, and copies its result back.
    fn apply(
        &mut self,
        diagrams: &mut Diagrams,
        operation: fn(&mut Forest<'a>, &Set, Events, &Set) -> Result<Set, Stop>,
        relations: Vec<Relation>,
        set: Function,
        within: Function,
    ) -> Built {
        let events = self.forest.events(relations)?;
        let set = self.import(diagrams, set)?;
        let within = self.import(diagrams, within)?;
        let result = operation(&mut self.forest, &set, events, &within)?;
        self.export(diagrams, &result)
    }

    fn relation(&mut self, diagrams: &Diagrams, moves: &TransitionRelation) -> Result<Relation, Stop> {
        let key = (moves.relation, moves.number);
        if !self.relations.contains_key(&key) {
            let transitions = self.import(diagrams, moves.relation)?;
            let havoc = self.forest.havoc(moves.written.iter().copied().map(Digit::new).collect());
            self.relations.insert(key, self.forest.restrict(havoc, &transitions)?);
        }
        Ok(self.relations[&key])
    }

    fn import(&mut self, diagrams: &Diagrams, set: Function) -> Result<Set, Stop> {
        if let Some(known) = self.imported.get(&set.bare()) {
            return Ok(known.clone());
        }
        let level = diagrams.level(set);
        let child = |value| self.import(diagrams, diagrams.child(set, level, value));
        let children = (0..diagrams.arities[level / 2]).map(child).collect::<Result<Vec<_>, _>>()?;
        let copy = self.forest.node(level, &children)?;
        self.imported.insert(set.bare(), copy.clone());
        Ok(copy)
    }

    fn export(&mut self, diagrams: &mut Diagrams, set: &Set) -> Built {
        if let Some(&known) = self.exported.get(set) {
            return Ok(known);
        }
        let (level, children) = self.forest.cofactors(set).expect("the constants are known from the start");
        let copy = diagrams.node(level, |diagrams, value| self.export(diagrams, &children[value]))?;
        self.exported.insert(set.clone(), copy);
        self.imported.insert(copy, set.clone());
        Ok(copy)
    }
}
