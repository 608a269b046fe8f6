//! Builds the state diagrams of a system's machines.

use hashbrown::HashMap;

use super::Lowerer;
use crate::language::syntax::ast::Strength;
use crate::language::typing::tree::{DeclId, DeclarationKind, ExprKind, Step, System, VarRole};
use crate::model::{Arrow, Chart, ChartKind, Part, View};

/// Returns an arrow from each source state of a transition, and none for any other step.
fn arrows(step: &Step) -> impl Iterator<Item = Arrow> {
    let is_dashed = step.strength == Strength::Event;
    step.arrow.iter().flat_map(move |(sources, to)| {
        sources.iter().map(move |&from| Arrow { from, to: *to, label: step.name.text.clone(), is_dashed })
    })
}

impl Lowerer<'_> {
    /// Returns one diagram for each declaration of a machine. All machines of an array share theirs.
    pub(super) fn machine_charts(&mut self, system: &System, views: &[View]) -> Vec<Chart> {
        let names: HashMap<_, _> = views.iter().map(|view| (view.first_variable(), &view.name)).collect();
        let chart = |&id: &DeclId| {
            let machine = self.declaration(id);
            let DeclarationKind::Var { initial, role: VarRole::Machine, .. } = &machine.kind else { return None };
            let ExprKind::Value(initial) = initial.kind else { return None };
            let views = self.elements_in_all_instances(id).ok()?.iter().map(|var| names[var].clone()).collect();
            Some(Chart {
                name: self.common_name(machine.instance, None, &machine.name.text),
                kind: ChartKind::Machine { initial: initial as usize, views },
                parts: machine.values.iter().map(|state| Part::named(state)).collect(),
                arrows: system.steps.iter().filter(|step| step.owner == Some(id)).flat_map(arrows).collect(),
            })
        };
        system.declarations.iter().filter_map(chart).collect()
    }
}
