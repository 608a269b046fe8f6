//! How small a closure can still become.

/// Some nodes, and how many of them have to be chosen: at least one.
pub type Demand = (Vec<usize>, usize);

/// How many choices could bring a node in.
#[derive(Clone, Copy, Default)]
struct Share {
    takers: usize,
    /// The last demand that was counted, and how many of its choices were not.
    demand: usize,
    left: usize,
}

/// The nodes that a partial choice has brought in.
pub struct Load {
    /// By node, what it brings in at least.
    brings: Vec<Vec<usize>>,
    /// By node, how many chosen ones bring it in.
    held: Vec<u32>,
    size: usize,
    shares: Vec<Share>,
    /// Nodes looked at.
    pub work: u64,
}

impl Load {
    pub fn new(brings: Vec<Vec<usize>>) -> Self {
        Load { held: vec![0; brings.len()], shares: vec![Share::default(); brings.len()], brings, size: 0, work: 0 }
    }

    pub fn add(&mut self, node: usize) {
        for &other in &self.brings[node] {
            self.size += usize::from(self.held[other] == 0);
            self.held[other] += 1;
        }
    }

    pub fn remove(&mut self, node: usize) {
        for &other in &self.brings[node] {
            self.held[other] -= 1;
            self.size -= usize::from(self.held[other] == 0);
        }
    }

    /// After [`Self::bound`], what the node adds, with each node shared among the choices that could bring it in.
    pub fn cost(&self, node: usize) -> f64 {
        let fresh = self.brings[node].iter().filter(|&&other| self.held[other] == 0);
        fresh.map(|&other| 1.0 / self.shares[other].takers.max(1) as f64).sum()
    }

    /// No closure is smaller that has so many of each demand's nodes, since their shares of a node add up to at most 1.
    pub fn bound(&mut self, demands: &[Demand]) -> usize {
        self.shares.fill(Share::default());
        self.work += self.shares.len() as u64 / 8;
        for (number, (options, count)) in (1..).zip(demands) {
            for &other in options.iter().flat_map(|&node| &self.brings[node]) {
                let share = &mut self.shares[other];
                let left = if share.demand == number { share.left } else { *count };
                *share = Share { takers: share.takers + left.min(1), demand: number, left: left.saturating_sub(1) };
                self.work += 2;
            }
        }
        let cheapest = |(options, count): &Demand| {
            let mut costs: Vec<f64> = options.iter().map(|&node| self.cost(node)).collect();
            if costs.len() < *count {
                return f64::INFINITY;
            }
            costs.select_nth_unstable_by(count - 1, f64::total_cmp);
            costs[..*count].iter().sum()
        };
        self.size.saturating_add((demands.iter().map(cheapest).sum::<f64>() - 1e-9).ceil() as usize)
    }
}
