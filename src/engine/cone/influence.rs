//! Computes cones of influence: the variables and inputs on which some conditions depend, over any number of steps.

use fixedbitset::FixedBitSet;
use hashbrown::HashSet;

use crate::engine::definitions::{Definitions, Purpose};
use crate::model::{ExprId, Model, Node};

/// The position of the initial command among the commands. The steps follow it.
pub const INITIAL: usize = 0;

/// Some variables and inputs whose values depend on no others.
#[derive(Clone)]
pub struct Cone {
    pub variables: FixedBitSet,
    /// The inputs of each command.
    pub inputs: Vec<FixedBitSet>,
    /// The expressions that have been followed, each with its command if it reads an input.
    followed: HashSet<(ExprId, Option<usize>)>,
}

/// Which variables and inputs of a model depend on which.
pub struct Influences<'a> {
    pub model: &'a Model,
    /// The definitions of each command.
    pub commands: Vec<Definitions<'a>>,
    /// For each variable, the commands that write it and the values that they give it.
    writers: Vec<Vec<(usize, ExprId)>>,
}

impl<'a> Influences<'a> {
    pub fn new(model: &'a Model, commands: Vec<Definitions<'a>>) -> Self {
        let mut writers = vec![Vec::new(); model.variables.len()];
        for (position, definitions) in commands.iter().enumerate() {
            definitions.command.updates.iter().for_each(|&(var, value)| writers[var].push((position, value)));
        }
        Influences { model, commands, writers }
    }

    /// Returns the cone of all that can block a step or be a fault. Every claim depends on that.
    pub fn least_cone(&self) -> Cone {
        let mut cone = Cone {
            variables: FixedBitSet::with_capacity(self.model.variables.len()),
            inputs: Vec::new(),
            followed: HashSet::new(),
        };
        let mut roots = Vec::from_iter(self.model.fault_checks.iter().map(|check| (INITIAL, check.condition)));
        for (position, definitions) in self.commands.iter().enumerate() {
            let mut inputs = FixedBitSet::with_capacity(definitions.guards.len());
            inputs.extend(definitions.undefined());
            cone.inputs.push(inputs);
            for (condition, &purpose) in definitions.command.conditions().zip(&definitions.purposes) {
                roots.extend((purpose == Purpose::Essential).then_some((position, condition)));
            }
        }
        self.follow(&mut cone, roots);
        cone
    }

    /// Returns a cone together with all that these conditions depend on.
    pub fn widened(&self, cone: &Cone, conditions: impl IntoIterator<Item = ExprId>) -> Cone {
        let mut wider = cone.clone();
        self.follow(&mut wider, conditions.into_iter().map(|condition| (INITIAL, condition)).collect());
        wider
    }

    /// Adds all that some expressions depend on, each of which comes with the command whose inputs it reads.
    fn follow(&self, cone: &mut Cone, mut open: Vec<(usize, ExprId)>) {
        let exprs = &self.model.exprs;
        while let Some((command, id)) = open.pop() {
            match *exprs.node(id) {
                _ if !cone.followed.insert((id, (exprs.inputs_needed(id) > 0).then_some(command))) => {}
                Node::Var(var, _) | Node::Next(var, _) => {
                    cone.variables.insert(var);
                    open.extend(&self.writers[var]);
                }
                Node::Input(input, _) => {
                    cone.inputs[command].insert(input);
                    open.extend(self.commands[command].guards[input].iter().map(|&guard| (command, guard)));
                }
                ref node => open.extend(node.operands().map(|operand| (command, operand))),
            }
        }
    }
}

impl Cone {
    /// Returns the number of bits that the variables have between them.
    pub fn bits(&self, model: &Model) -> f64 {
        self.variables.ones().map(|var| (model.variables[var].domain.size() as f64).log2()).sum()
    }

    /// Measures the work of computing the cone.
    pub fn expressions(&self) -> usize {
        self.followed.len()
    }
}
