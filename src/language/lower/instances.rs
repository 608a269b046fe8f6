//! Keeps track of the instances of modules. Everything that a module declares is evaluated once in each of them.

use std::ops::Range;

use hashbrown::HashMap;

use super::algebra::Cases;
use super::showing::SQUARE;
use super::values::Symbolic;
use super::{Lowered, Lowerer, refuse};
use crate::language::typing::blame_use;
use crate::language::typing::tree::{DeclId, DeclarationKind, InstanceReference};
use crate::model::{ExprId, Phrase};
use crate::source::Code;
use crate::spec::limits;

/// An index in [`Instances::all`].
pub type InstanceId = usize;

/// Stands for the system itself, and for the top of its file.
pub const ROOT: InstanceId = 0;

/// One instance of a module.
#[derive(Default)]
struct Instance {
    /// The `use` that makes it. The root has none.
    made_by: Option<DeclId>,
    parent: InstanceId,
    indices: Vec<Symbolic>,
    /// What goes before the names in it, such as `link[1].`.
    prefix: String,
}

/// The instances that have been needed so far.
pub struct Instances {
    all: Vec<Instance>,
    /// The instances that a `use` makes inside another instance, in row-major order.
    children: HashMap<(InstanceId, DeclId), Range<InstanceId>>,
}

impl Default for Instances {
    fn default() -> Self {
        Instances { all: vec![Instance::default()], children: HashMap::new() }
    }
}

impl Lowerer<'_> {
    /// Runs `work` in an instance, with these locals in place of the current ones. An error in another file's module
    /// also points at the `use` that led there.
    pub(super) fn inside<T>(
        &mut self,
        instance: InstanceId,
        locals: Vec<Symbolic>,
        work: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<T> {
        let outer = std::mem::replace(&mut self.instance, instance);
        let mut result = self.with_locals(locals, work);
        self.instance = outer;
        if let Err(error) = &mut result
            && let Some(outermost) = self.ancestry(instance).filter_map(|it| self.instances.all[it].made_by).last()
        {
            blame_use(error, &self.declaration(outermost).name);
        }
        result
    }

    pub(super) fn prefix(&self, instance: InstanceId) -> &str {
        &self.instances.all[instance].prefix
    }

    /// Returns the indices of an instance in its array.
    pub(super) fn instance_indices(&self, instance: InstanceId) -> &[Symbolic] {
        &self.instances.all[instance].indices
    }

    /// Iterates over an instance and those that it is inside, out to the root.
    pub(super) fn ancestry(&self, instance: InstanceId) -> impl Iterator<Item = InstanceId> {
        std::iter::successors(Some(instance), |&inner| (inner != ROOT).then(|| self.instances.all[inner].parent))
    }

    /// Returns the name that stands for something in all instances of its `use` and of its owner, such as
    /// `link.Agent.report`.
    pub(super) fn common_name(&self, made_by: Option<DeclId>, owner: Option<DeclId>, name: &str) -> String {
        let uses = std::iter::successors(made_by, |&id| self.declaration(id).instance);
        let qualified = |inner, id| format!("{}.{inner}", self.declaration(id).name.text);
        owner.into_iter().chain(uses.filter(|&id| !self.is_open(id))).fold(name.to_owned(), qualified)
    }

    fn is_open(&self, made_by: DeclId) -> bool {
        matches!(self.declaration(made_by).kind, DeclarationKind::Instance { is_open: true })
    }

    /// Returns the instance of this `use` that the current code is inside.
    fn enclosing(&self, made_by: Option<DeclId>) -> Option<InstanceId> {
        self.ancestry(self.instance).find(|&instance| self.instances.all[instance].made_by == made_by)
    }

    /// Returns the instance of this `use` that the current code is inside, or else the only one that it can reach.
    pub(super) fn sole_instance(&mut self, made_by: Option<DeclId>) -> Lowered<Option<InstanceId>> {
        match (self.enclosing(made_by), made_by) {
            (None, Some(id)) if self.declaration(id).binders.is_empty() => {
                let parent = self.sole_instance(self.declaration(id).instance)?;
                parent.map(|parent| Ok(self.children(parent, id)?.start)).transpose()
            }
            (found, _) => Ok(found),
        }
    }

    /// Returns the instances that the `use` declaration `id` makes inside `parent`.
    pub(super) fn children(&mut self, parent: InstanceId, id: DeclId) -> Lowered<Range<InstanceId>> {
        if let Some(known) = self.instances.children.get(&(parent, id)) {
            return Ok(known.clone());
        }
        let declaration = self.declaration(id);
        let room = limits::CELLS.saturating_sub(self.instances.all.len() - 1);
        let Some(tuples) =
            self.inside(parent, Vec::new(), |this| this.cartesian_product(&declaration.binders, room))?
        else {
            let message = format!("a system has at most {} instances of modules", limits::CELLS);
            return refuse(Code::Limit, declaration.name.span, message);
        };
        let first = self.instances.all.len();
        for indices in tuples {
            let name = self.filled(&self.applied(&declaration.name.text, &declaration.binders, &indices, SQUARE));
            let prefix = if self.is_open(id) { String::new() } else { format!("{}{name}.", self.prefix(parent)) };
            self.instances.all.push(Instance { made_by: Some(id), parent, indices, prefix });
        }
        self.instances.children.insert((parent, id), first..self.instances.all.len());
        Ok(first..self.instances.all.len())
    }

    /// Returns all instances of a `use`, or with `None` the root.
    pub(super) fn instances_of(&mut self, made_by: Option<DeclId>) -> Lowered<Vec<InstanceId>> {
        let Some(id) = made_by else { return Ok(vec![ROOT]) };
        let mut instances = Vec::new();
        for parent in self.instances_of(self.declaration(id).instance)? {
            instances.extend(self.children(parent, id)?);
        }
        self.spend(instances.len(), self.declaration(id).name.span)?;
        Ok(instances)
    }

    /// Runs `work` in each instance of a `use`, and returns the results.
    pub(super) fn in_each_instance<T>(
        &mut self,
        made_by: Option<DeclId>,
        mut work: impl FnMut(&mut Self) -> Lowered<T>,
    ) -> Lowered<Vec<T>> {
        self.instances_of(made_by)?.into_iter().map(|instance| self.inside(instance, Vec::new(), &mut work)).collect()
    }

    /// Lists the instances of `made_by` that a path may denote. `path` has the instances that it names, and the others
    /// are those around the current code. A missing index stands for all its values.
    pub(super) fn denoted_instances(
        &mut self,
        path: &[InstanceReference],
        made_by: Option<DeclId>,
    ) -> Lowered<Cases<InstanceId>> {
        let outermost = path.first().map_or(made_by, |first| self.declaration(first.declaration).instance);
        let start = self.sole_instance(outermost)?.expect("code sees only the instances around it, and an open one");
        let mut denoted = vec![(start, ExprId::TRUE)];
        for reference in path {
            let declaration = self.declaration(reference.declaration);
            let given = self.values(&reference.indices)?;
            for (parent, is_parent) in std::mem::take(&mut denoted) {
                let children = self.children(parent, reference.declaration)?;
                let layouts = self.inside(parent, Vec::new(), |this| this.layouts(&declaration.binders))?;
                let mut indices = Vec::new();
                for ((value, written), layout) in given.iter().zip(&reference.indices).zip(&layouts) {
                    let lead = |_: &mut Self| Phrase::new(format!("the index of `{}` is ", declaration.name.text));
                    indices.push(
                        self.only_if(is_parent, |this| Ok(this.range_checked(value, layout, written.span, lead)))?,
                    );
                }
                let positions = self.positions(&indices, &layouts, declaration.name.span)?;
                for (position, is_child) in self.candidates_under(&positions, &layouts) {
                    denoted.push((children.start + position, self.exprs.and([is_parent, is_child])));
                }
            }
        }
        Ok(denoted)
    }
}
