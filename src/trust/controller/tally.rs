//! Lets a count of nodes or replicas follow what the samples show.

use serde::{Deserialize, Serialize};

/// What one window shows of a count.
#[derive(Clone, Copy)]
pub enum Shown {
    /// There are just so many.
    All(usize),
    /// There may be more, which cannot be seen.
    AtLeast(usize),
}

/// How what is shown has changed since the count was last set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum News {
    #[default]
    None,
    /// It has risen, or is shown for the first time.
    Rose,
    Fell,
}

/// What the samples have shown of a count.
///
/// An order is taken to be done until the samples show another count than before. So a recording, which no order
/// changes, is replayed as if the orders had been carried out, and a drained node may go on reporting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    shown: usize,
    /// The windows in a row that have shown it as all that there are.
    windows: u64,
    news: News,
}

impl Tally {
    pub fn note(&mut self, shown: Shown) {
        let (Shown::All(count) | Shown::AtLeast(count)) = shown;
        let is_all = matches!(shown, Shown::All(_));
        if count > self.shown {
            *self = Tally { shown: count, windows: 0, news: News::Rose };
        } else if count < self.shown && is_all {
            *self = Tally { shown: count, windows: 0, news: News::Fell };
        }
        self.windows += u64::from(is_all);
    }

    /// Adopts the news: a higher count at once, and a lower one when it has lasted for `patience` windows.
    pub fn correct(&mut self, count: &mut usize, patience: u64) {
        if self.news != News::None && (self.shown >= *count || self.windows >= patience) {
            *count = self.shown;
            self.news = News::None;
        }
    }

    pub fn believe_order(&mut self) {
        self.news = News::None;
    }

    /// Returns whether some have fallen silent, and are still waited for.
    pub fn is_in_doubt(&self, count: usize) -> bool {
        self.news == News::Fell && self.shown < count
    }
}
