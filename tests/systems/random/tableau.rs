//! LTL by the textbook's tableau (Lichtenstein, Pnueli, 1985): beside each state, a guess at which of the temporal
//! parts hold from the next state on. It builds no automaton, and simplifies nothing.

use super::oracle::{Edge, Graph, Set};
use super::tree::Expr;

/// Each part's truth, by node. A node is a guess and a state.
struct Tableau<'a> {
    graph: &'a Graph<'a>,
    nodes: usize,
    /// For each bit of the guess: where what it guesses of the next node is true.
    guessed: Vec<Set>,
    /// Where no promise of an `until` is open.
    fulfilled: Vec<Set>,
}

pub fn temporal_parts(formula: &Expr) -> usize {
    match formula {
        Expr::Unary(_, inner) => temporal_parts(inner),
        Expr::Binary(_, left, right) => temporal_parts(left) + temporal_parts(right),
        Expr::Temporal(_, operands) => 1 + operands.iter().map(temporal_parts).sum::<usize>(),
        _ => 0,
    }
}

impl Tableau<'_> {
    fn each(&self, truth: impl Fn(usize) -> bool) -> Set {
        (0..self.nodes).map(truth).collect()
    }

    fn guess(&self, node: usize) -> bool {
        (node / self.graph.states.len()) >> self.guessed.len() & 1 == 1
    }

    fn until(&mut self, meanwhile: &Set, end: &Set) -> Set {
        let truth = self.each(|node| end[node] || (meanwhile[node] && self.guess(node)));
        self.fulfilled.push(self.each(|node| !truth[node] || end[node]));
        self.guessed.push(truth.clone());
        truth
    }

    fn truth(&mut self, formula: &Expr) -> Set {
        let (not, always) = (|set: Set| set.iter().map(|truth| !truth).collect(), self.each(|_| true));
        match formula {
            _ if temporal_parts(formula) == 0 => {
                let truth = self.graph.truth(formula, &[]).unwrap();
                self.each(|node| truth[node % truth.len()])
            }
            Expr::Unary(_, inner) => not(self.truth(inner)),
            Expr::Binary(operator, left, right) => {
                let (left, right) = (self.truth(left), self.truth(right));
                self.each(|node| match *operator {
                    "and" => left[node] && right[node],
                    "or" => left[node] || right[node],
                    "->" => !left[node] || right[node],
                    _ => left[node] == right[node],
                })
            }
            Expr::Temporal(operator, operands) => {
                let mut operands: Vec<Set> = operands.iter().map(|operand| self.truth(operand)).collect();
                let last = operands.pop().unwrap();
                match *operator {
                    "until" => self.until(&operands[0], &last),
                    "eventually" => self.until(&always, &last),
                    "always" => not(self.until(&always, &not(last))),
                    _ => {
                        let truth = self.each(|node| self.guess(node));
                        self.guessed.push(last);
                        truth
                    }
                }
            }
            _ => unreachable!(),
        }
    }
}

pub fn holds(graph: &Graph, formula: &Expr) -> bool {
    let (states, guesses) = (graph.states.len(), 1 << temporal_parts(formula));
    let mut tableau = Tableau { graph, nodes: states * guesses, guessed: Vec::new(), fulfilled: Vec::new() };
    let truth = tableau.truth(formula);
    let mut edges = Vec::new();
    for (edge, guess) in graph.edges.iter().flat_map(|edge| (0..guesses).map(move |guess| (edge, guess))) {
        let to = guess * states + edge.to;
        let right_guess: usize = tableau.guessed.iter().enumerate().map(|(bit, set)| usize::from(set[to]) << bit).sum();
        edges.push(Edge { from: right_guess * states + edge.from, to, by: edge.by });
    }
    let fair = graph.fair_paths_among(tableau.nodes, &edges, &|_| true, &tableau.fulfilled);
    (0..tableau.nodes).all(|node| truth[node] || !fair[node] || graph.depths[node % states] > 0)
}
