//! Labels the path quantifiers of CTL*, by LTL model checking with the state subformulas as propositions (Emerson, Lei,
//! 1987).

use std::sync::Arc;

use super::Checker;
use super::explanation::Labelling;
use crate::budget::Stop;
use crate::engine::Address;
use crate::engine::ltl::Paths;
use crate::engine::space::Space;
use crate::model::{Argument, Evaluator, Formula, Lasso, Shape, Trace};

/// The most subformulas of a path formula that are explained.
const MAX_EXPLAINED: usize = 40;

impl<S: Space> Checker<'_, S> {
    /// Returns the states of `care_set` that start a fair path on which the formula has this truth value.
    pub(super) fn where_some_path(
        &mut self,
        formula: &Arc<Formula>,
        truth: bool,
        care_set: &S::Set,
    ) -> Result<S::Set, Stop> {
        let labelled = self.label_state_subformulas(formula)?;
        let automata = self.labels.automata.entry(Address::of(formula)).or_default();
        Paths::new(formula, truth, labelled, automata).starts(self.space, care_set, self.fairness)
    }

    /// Returns each state subformula of a path formula, with the states in which it is true.
    fn label_state_subformulas<'f>(&mut self, formula: &'f Arc<Formula>) -> Result<Vec<(&'f Formula, S::Set)>, Stop> {
        let everything = self.space.everything();
        let labelled = |part: &'f Arc<Formula>| Ok((&**part, self.where_it_is(part, true, &everything)?));
        formula.state_subformulas().into_iter().map(labelled).collect()
    }

    /// Returns a lasso from the position on which the path formula has the quantifier's truth value, and explains why.
    pub(super) fn explain_path(&mut self, argument: &mut Argument, formula: &Arc<Formula>) -> Result<Trace, Stop> {
        let labelled = self.label_state_subformulas(formula)?;
        let automata = self.labels.automata.entry(Address::of(formula)).or_default();
        let paths = Paths::new(formula, argument.truth, labelled, automata);
        let trace = paths.lasso(self.space, &self.position, self.fairness)?.expect("the labels promise a path");
        let states = trace.states.iter().map(|state| self.space.singleton(state)).collect::<Result<Vec<_>, _>>()?;
        let visited = states.iter().try_fold(self.nothing.clone(), |all, state| self.space.or(&all, state))?;
        let mut labels = Vec::new();
        for part in formula.modal_subformulas() {
            let where_true = self.where_it_is(part, true, &visited)?;
            let truths = states.iter().map(|state| self.space.meets(state, &where_true));
            labels.push((part.clone(), truths.collect::<Result<Vec<_>, _>>()?));
        }
        let lasso = Lasso::new(Evaluator::new(self.model), &trace).and_then(|lasso| lasso.given(&labels));
        let mut reason = lasso.expect("a lasso with all its labels").argue(formula, 0, &mut { MAX_EXPLAINED });
        self.explain_leaves(&mut reason, &trace, argument.at)?;
        // Nothing on the lasso depends on the positions before it.
        labels.iter_mut().for_each(|(_, truths)| drop(truths.splice(..0, vec![false; argument.at])));
        argument.labels = labels;
        argument.because.push(reason);
        argument.path_end = Some(argument.at + trace.steps.len());
        argument.forever = true;
        self.position = self.space.singleton(trace.last())?;
        Ok(trace)
    }

    /// Explains the modal operators in an argument about a lasso, and moves all its positions on by `offset`.
    fn explain_leaves(&mut self, argument: &mut Argument, lasso: &Trace, offset: usize) -> Result<(), Stop> {
        let state = lasso.states.at(argument.at);
        argument.at += offset;
        if let Shape::Modal(..) = argument.formula.shape {
            self.position = self.space.singleton(state)?;
            return self.explain_modal(argument, false).map(drop);
        }
        argument.because.iter_mut().try_for_each(|part| self.explain_leaves(part, lasso, offset))
    }
}
