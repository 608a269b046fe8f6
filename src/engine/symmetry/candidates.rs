//! Guesses scalarsets from the names of a model's variables, such as `votes[0, 2]`, and from how its steps use them.
//!
//! A guess can only cost time, since no permutation is used until it is shown to be a symmetry.

use hashbrown::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use petgraph::unionfind::UnionFind;

use super::Allowance;
use super::scalarset::{Array, Scalarset};
use crate::budget::Stop;
use crate::engine::leaves::variables_in;
use crate::engine::symbolic::Rules;
use crate::model::{Domain, Model, Sort, VarId, ViewKind};

/// A set of elements is not tried if it has more ways of being used than this, since each subset is a guess.
const MAX_USES: usize = 8;
/// The most elements of a scalarset that indexes no array.
const MAX_UNINDEXED_SIZE: u64 = 32;

/// The variables whose names differ only in their indices.
struct Family<'a> {
    /// The indices that occur in each dimension.
    labels: Vec<IndexSet<&'a str>>,
    /// Each variable, with the positions of its indices in `labels`.
    members: Vec<(VarId, Vec<usize>)>,
    domain: Domain,
    sort: &'a Sort,
}

/// One dimension of one family, by their positions.
type Dimension = (usize, usize);

/// One way in which the model may use a set of elements.
#[derive(Clone, PartialEq)]
pub enum Use {
    /// They are the indices in these dimensions, which the steps treat alike.
    Indices(Vec<Dimension>),
    /// They are values of these families, which have one domain, from the given value on.
    Values(Vec<usize>, i64),
}

/// A set of elements, and its possible uses. Any subset of those may make a scalarset.
pub struct Candidate {
    pub size: usize,
    pub uses: Vec<Use>,
}

/// A model's variables, by family.
pub struct Families<'a>(Vec<Family<'a>>);

/// Splits a name into the text outside its square brackets, and the indices inside them.
fn split_name(name: &str) -> (Vec<&str>, Vec<&str>) {
    let pieces = name.split(['[', ']']);
    let indices = pieces.clone().skip(1).step_by(2).flat_map(|list| list.split(',')).map(str::trim);
    (pieces.step_by(2).collect(), indices.collect())
}

impl<'a> Families<'a> {
    pub fn of(model: &'a Model) -> Self {
        let mut families = IndexMap::new();
        let mut seen = HashSet::new();
        for view in &model.views {
            let (text, indices) = split_name(&view.name);
            let sort = if let ViewKind::Scalar(_, sort) = &view.kind { sort } else { &Sort::Int };
            for (cell, var) in view.variables().enumerate().filter(|&(_, var)| seen.insert(var)) {
                let domain = model.variables[var].domain;
                let new = || Family { labels: vec![IndexSet::new(); indices.len()], members: Vec::new(), domain, sort };
                let family = families.entry((text.clone(), indices.len(), cell, domain)).or_insert_with(new);
                let positions =
                    indices.iter().zip(&mut family.labels).map(|(index, labels)| labels.insert_full(index).0);
                family.members.push((var, positions.collect()));
            }
        }
        Families(families.into_values().collect())
    }

    fn dimensions(&self) -> impl Iterator<Item = Dimension> {
        (0..self.0.len()).flat_map(|family| (0..self.0[family].labels.len()).map(move |dimension| (family, dimension)))
    }

    /// Returns the candidates: one for each set of indices, and then one for the values of each small domain.
    pub fn candidates(&self, model: &Model, rules: &Rules, allowance: &Allowance) -> Result<Vec<Candidate>, Stop> {
        let dimensions = IndexSet::<Dimension>::from_iter(self.dimensions());
        let links = self.links(&dimensions, model, rules, allowance)?;
        let mut by_labels = IndexMap::<Vec<&str>, IndexMap<usize, Vec<Dimension>>>::new();
        for (number, &(family, dimension)) in dimensions.iter().enumerate() {
            let labels = self.0[family].labels[dimension].iter().copied().collect();
            by_labels.entry(labels).or_default().entry(links.find(number)).or_default().push((family, dimension));
        }
        let mut by_domain = IndexMap::<Domain, Vec<usize>>::new();
        for (number, family) in self.0.iter().enumerate().filter(|(_, family)| *family.sort != Sort::Bool) {
            by_domain.entry(family.domain).or_default().push(number);
        }
        let mut candidates = Vec::new();
        for (labels, linked) in by_labels {
            let as_values = by_domain.values().filter_map(|families| {
                let holding =
                    Vec::from_iter(families.iter().filter_map(|&it| Some((it, self.0[it].first_value(&labels)?))));
                let &(_, first) = holding.first()?;
                Some(Use::Values(holding.iter().filter(|it| it.1 == first).map(|it| it.0).collect(), first))
            });
            let uses = linked.into_values().map(Use::Indices).chain(as_values).take(MAX_USES).collect();
            candidates.push(Candidate { size: labels.len(), uses });
        }
        for (domain, families) in by_domain.into_iter().filter(|(domain, _)| domain.size() <= MAX_UNINDEXED_SIZE) {
            candidates.push(Candidate { size: domain.size() as usize, uses: vec![Use::Values(families, domain.low)] });
        }
        candidates.retain(|candidate| candidate.size > 1);
        Ok(candidates)
    }

    /// Links the dimensions in which every instance of some declared step works on one index, and on the same one.
    fn links(
        &self,
        dimensions: &IndexSet<Dimension>,
        model: &Model,
        rules: &Rules,
        allowance: &Allowance,
    ) -> Result<UnionFind<usize>, Stop> {
        let mut places = HashMap::new();
        for (number, family) in self.0.iter().enumerate() {
            places.extend(family.members.iter().map(|(var, indices)| (*var, (number, indices))));
        }
        // For each declaration and dimension, these are the rules that work on one index there, each with that index.
        let mut columns = IndexMap::<_, Vec<(usize, usize)>>::new();
        for (number, (step, rule)) in rules.steps.iter().enumerate() {
            let written = Vec::from_iter(rule.updates.iter().map(|&(var, _)| var));
            let mut indices = IndexMap::<Dimension, (bool, Option<usize>)>::new();
            let read = variables_in(&rules.exprs, rule.reads());
            allowance.spend(1 + 2 * read.len())?;
            for (var, is_written) in written.iter().map(|var| (var, true)).chain(read.iter().map(|var| (var, false))) {
                let Some(&(family, positions)) = places.get(var) else { continue };
                for (dimension, &index) in positions.iter().enumerate() {
                    // What a rule writes says more than what it reads.
                    let (by_write, only) = indices.entry((family, dimension)).or_insert((is_written, Some(index)));
                    only.take_if(|only| *only != index && *by_write == is_written);
                }
            }
            for (dimension, index) in indices.into_iter().filter_map(|(key, (_, only))| Some((key, only?))) {
                columns.entry((model.steps[*step].span, dimension)).or_default().push((number, index));
            }
        }
        let mut links = UnionFind::new(dimensions.len());
        let mut first_with = HashMap::new();
        for ((_, dimension), column) in columns.iter().filter(|(_, column)| column.iter().any(|it| it.1 != column[0].1))
        {
            let number = dimensions.get_index_of(dimension).expect("a dimension of a family");
            links.union(number, *first_with.entry(column).or_insert(number));
        }
        Ok(links)
    }

    /// Builds the scalarset that has these uses and no classes yet, unless they do not fit together.
    pub fn scalarset(&self, size: usize, uses: &[&Use]) -> Option<Scalarset> {
        let mut permuted = IndexMap::<usize, Vec<usize>>::new();
        let mut holders = Vec::new();
        let mut first_value = None;
        for used in uses {
            match used {
                Use::Indices(dimensions) => dimensions
                    .iter()
                    .for_each(|&(family, dimension)| permuted.entry(family).or_default().push(dimension)),
                Use::Values(_, first) if first_value.replace(*first).is_some_and(|other| other != *first) => {
                    return None;
                }
                Use::Values(families, _) => {
                    holders.extend(families.iter().flat_map(|&family| self.0[family].members.iter().map(|it| it.0)))
                }
            }
        }
        holders.sort_unstable();
        let mut arrays = Vec::new();
        for (family, dimensions) in permuted {
            // The variables with the same other indices make one array, which has to have every combination.
            let mut by_others = IndexMap::<Vec<usize>, Vec<(Vec<usize>, VarId)>>::new();
            for (var, indices) in &self.0[family].members {
                let others = (0..indices.len()).filter(|it| !dimensions.contains(it)).map(|it| indices[it]).collect();
                by_others.entry(others).or_default().push((dimensions.iter().map(|&it| indices[it]).collect(), *var));
            }
            for mut cells in by_others.into_values() {
                cells.sort_unstable();
                let is_whole = size.checked_pow(dimensions.len() as u32) == Some(cells.len())
                    && cells.windows(2).all(|pair| pair[0].0 != pair[1].0);
                let variables = is_whole.then(|| cells.into_iter().map(|(_, var)| var).collect())?;
                arrays.push(Array { dimensions: dimensions.len() as u32, variables });
            }
        }
        Some(Scalarset { size, arrays, holders, first_value: first_value.unwrap_or(0), classes: Vec::new() })
    }
}

impl Family<'_> {
    /// Returns the value that is spelt as the first label, if the values from there on are spelt as all of them.
    fn first_value(&self, labels: &[&str]) -> Option<i64> {
        let first = match self.sort {
            Sort::Enum(names) => names.iter().position(|name| name == labels[0])? as i64,
            _ => labels[0].parse().ok()?,
        };
        let is_spelt = |(offset, label): (i64, &&str)| {
            first
                .checked_add(offset)
                .is_some_and(|value| self.domain.contains(value) && self.sort.value(value).to_string() == *label)
        };
        (0..).zip(labels).all(is_spelt).then_some(first)
    }
}
