//! The variable interaction graph, which joins the variables that occur together in a rule or an expression.

use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::HashMap;
use indexmap::IndexSet;

use crate::engine::leaves::leaves;
use crate::engine::symbolic::rules::Rules;
use crate::model::{ExprId, Exprs, Node, VarId};

/// An operator with more operands reads the whole system uniformly, as `count` and `all` do, and so says nothing about
/// the order.
const MAX_OPERANDS: usize = 8;
/// An expression that reads more variables is ignored, for the same reason.
const MAX_READS: usize = 48;
/// Up to this many variables that occur together form a clique. A larger rule forms a star around its first variable,
/// and a larger term is ignored.
const MAX_CLIQUE: usize = 8;
/// The weight of the edge between two variables that occur as a pair. Larger groups give lighter edges.
const PAIR_WEIGHT: u64 = 1 << 20;

/// A weighted undirected graph: for each variable, its neighbours and the weights of the edges to them.
pub type Graph = Vec<Vec<(VarId, u64)>>;

/// Which interactions count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ties {
    OfSteps,
    /// Those of the claims count too.
    All,
}

/// A hypergraph of the variables that occur together, from which [`Self::among`] derives weighted graphs.
pub struct InteractionGraph {
    /// The variables of each rule, the written ones first. Each conjunct of a relation over the whole system counts as
    /// a rule here.
    pub rules: Vec<Vec<VarId>>,
    /// The variables of each subexpression.
    terms: IndexSet<Rc<[VarId]>>,
    /// The number of terms, from the first on, that occur in the rules.
    terms_of_rules: usize,
    /// For each lookup in a large array, the variables of the index and those of the array.
    pub lookups: IndexSet<(Rc<[VarId]>, Vec<VarId>)>,
    variables: usize,
}

/// Returns the variables that an expression reads, starting with those whose next value it reads.
fn support(exprs: &Exprs, id: ExprId) -> Vec<VarId> {
    let read = |leaf: &Node| match *leaf {
        Node::Next(var, _) => Some((false, var)),
        Node::Var(var, _) => Some((true, var)),
        _ => None,
    };
    let mut found = Vec::from_iter(leaves(exprs, [id]).filter_map(read));
    found.sort_unstable();
    found.into_iter().map(|(_, var)| var).collect::<IndexSet<_>>().into_iter().collect()
}

impl InteractionGraph {
    /// Collects the interactions in the rules, and in the model's other `conditions`.
    pub fn new(rules: &Rules, conditions: impl Iterator<Item = ExprId>) -> Self {
        let variables = rules.domains.len();
        let mut graph = InteractionGraph {
            rules: Vec::new(),
            terms: IndexSet::new(),
            terms_of_rules: 0,
            lookups: IndexSet::new(),
            variables,
        };
        let mut known = HashMap::new();
        // A rule that writes nothing adds no state, however much it reads.
        for (_, rule) in rules.steps.iter().filter(|(_, rule)| !rule.updates.is_empty()) {
            let mut group: IndexSet<VarId> = rule.updates.iter().map(|&(var, _)| var).collect();
            rule.reads().for_each(|id| group.extend(graph.reads(&rules.exprs, id, &mut known).iter()));
            if rule.is_relation && group.len() > 2 * MAX_CLIQUE {
                graph.rules.extend(rule.reads().map(|id| support(&rules.exprs, id)).filter(|part| !part.is_empty()));
            } else {
                graph.rules.push(group.into_iter().collect());
            }
        }
        rules.initial.reads().for_each(|id| drop(graph.reads(&rules.exprs, id, &mut known)));
        graph.terms_of_rules = graph.terms.len();
        conditions.for_each(|id| drop(graph.reads(&rules.exprs, id, &mut known)));
        graph
    }

    /// Returns the variables that an expression reads, apart from those that are only one operand of many. Records its
    /// subexpressions and lookups on the way.
    fn reads(&mut self, exprs: &Exprs, id: ExprId, known: &mut HashMap<ExprId, Rc<[VarId]>>) -> Rc<[VarId]> {
        if let Some(reads) = known.get(&id) {
            return reads.clone();
        }
        let node = exprs.node(id);
        let parts: Vec<_> = node.operands().map(|part| crate::stack::grow(|| self.reads(exprs, part, known))).collect();
        let mut reads = match node {
            Node::Var(var, _) | Node::Next(var, _) => vec![*var],
            Node::Select { .. } if parts.len() > MAX_OPERANDS + 1 => {
                self.lookups.insert((parts[0].clone(), parts[1..].concat()));
                parts[0].to_vec()
            }
            Node::Select { .. } => parts.concat(),
            _ if parts.len() > MAX_OPERANDS => Vec::new(),
            _ => parts.concat(),
        };
        reads.sort_unstable();
        reads.dedup();
        let reads: Rc<[VarId]> = if reads.len() > MAX_READS { [].into() } else { reads.into() };
        self.terms.insert(reads.clone());
        known.insert(id, reads.clone());
        reads
    }

    /// Returns the weighted graph on the variables that `is_in` accepts, as if there were no others.
    pub fn among(&self, ties: Ties, is_in: impl Fn(VarId) -> bool) -> Graph {
        let mut weights = BTreeMap::<(VarId, VarId), u64>::new();
        let rules = self.rules.iter().map(|group| (&group[..], true));
        let terms = self.terms.iter().take(if ties == Ties::All { usize::MAX } else { self.terms_of_rules });
        for (group, is_rule) in rules.chain(terms.map(|group| (&group[..], false))) {
            let group: Vec<VarId> = group.iter().copied().filter(|&var| is_in(var)).collect();
            let hubs = if group.len() <= MAX_CLIQUE { group.len() } else { usize::from(is_rule) };
            for (position, &a) in group.iter().enumerate().take(hubs) {
                for &b in &group[position + 1..] {
                    *weights.entry((a.min(b), a.max(b))).or_default() += PAIR_WEIGHT / (group.len() as u64 - 1).pow(2);
                }
            }
        }
        let mut graph = vec![Vec::new(); self.variables];
        for ((a, b), weight) in weights {
            graph[a].push((b, weight));
            graph[b].push((a, weight));
        }
        graph
    }
}
