//! The order in which a solver decides variables: those of recent conflicts first (VSIDS), kept in a binary heap.

/// Each conflict makes the next one count this many times as much.
const GROWTH: f64 = 1.0 / 0.95;
/// Activities are scaled down once one of them passes this.
const MAX_ACTIVITY: f64 = 1e100;
/// The position of a variable that is not in the heap.
const ABSENT: u32 = u32::MAX;

/// A priority queue of variables, by activity.
pub struct DecisionOrder {
    activities: Vec<f64>,
    increment: f64,
    heap: Vec<u32>,
    positions: Vec<u32>,
}

impl Default for DecisionOrder {
    fn default() -> Self {
        DecisionOrder { activities: Vec::new(), increment: 1.0, heap: Vec::new(), positions: Vec::new() }
    }
}

impl DecisionOrder {
    /// Makes room for this many variables.
    pub fn grow(&mut self, variables: usize) {
        self.activities.resize(variables, 0.0);
        self.positions.resize(variables, ABSENT);
    }

    /// Empties the queue, and keeps the activities.
    pub fn clear(&mut self) {
        self.heap.drain(..).for_each(|var| self.positions[var as usize] = ABSENT);
    }

    /// Adds a variable, unless it is in the queue.
    pub fn push(&mut self, var: usize) {
        if self.positions[var] == ABSENT {
            self.heap.push(var as u32);
            self.sift_up(self.heap.len() - 1);
        }
    }

    /// Takes out the most active variable.
    pub fn pop(&mut self) -> Option<usize> {
        let last = self.heap.pop()?;
        let top = self.heap.first().copied().unwrap_or(last) as usize;
        self.positions[top] = ABSENT;
        if !self.heap.is_empty() {
            self.sift_down(last);
        }
        Some(top)
    }

    /// Credits a variable with its part in a conflict.
    pub fn bump(&mut self, var: usize) {
        self.activities[var] += self.increment;
        if self.positions[var] != ABSENT {
            self.sift_up(self.positions[var] as usize);
        }
    }

    /// Ends a conflict, so that later ones weigh more.
    pub fn decay(&mut self) {
        self.increment *= GROWTH;
        if self.increment > MAX_ACTIVITY {
            self.increment /= MAX_ACTIVITY;
            self.activities.iter_mut().for_each(|activity| *activity /= MAX_ACTIVITY);
        }
    }

    fn activity_at(&self, position: usize) -> f64 {
        self.activities[self.heap[position] as usize]
    }

    fn put(&mut self, var: u32, position: usize) {
        self.heap[position] = var;
        self.positions[var as usize] = position as u32;
    }

    fn sift_up(&mut self, mut position: usize) {
        let var = self.heap[position];
        while position > 0 && self.activity_at((position - 1) / 2) < self.activities[var as usize] {
            self.put(self.heap[(position - 1) / 2], position);
            position = (position - 1) / 2;
        }
        self.put(var, position);
    }

    /// Puts a variable in place of the top one, and moves it down to where it belongs.
    fn sift_down(&mut self, var: u32) {
        let mut position = 0;
        while 2 * position + 1 < self.heap.len() {
            let left = 2 * position + 1;
            let is_right = left + 1 < self.heap.len() && self.activity_at(left + 1) > self.activity_at(left);
            let child = left + usize::from(is_right);
            if self.activity_at(child) <= self.activities[var as usize] {
                break;
            }
            self.put(self.heap[child], position);
            position = child;
        }
        self.put(var, position);
    }
}
