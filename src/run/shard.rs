//! Divides the subjects of a run among several jobs, and their claims too where there are fewer subjects than jobs.
//!
//! Every job reads all the files, and so comes to the same division. One that a limit keeps from reading a file reports
//! that file as undecided, so a division that differs never ends in a pass.

use super::SelectedFile;
use crate::check::{Checked, Options};
use crate::model::Outline;

/// One job's share of the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// The number of this job, counted from 1.
    pub number: usize,
    /// The number of jobs.
    pub of: usize,
}

/// How much of one subject a job decides.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Share {
    Whole,
    Nothing,
    Claims {
        mine: Vec<String>,
        /// Those of the other jobs. What is in neither list, and is reported all the same, belongs to the first job.
        theirs: Vec<String>,
        is_first: bool,
    },
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('/').map(|(number, of)| (number.trim().parse(), of.trim().parse())) {
            Some((Ok(number), Ok(of))) if (1..=of).contains(&number) => Ok(Shard { number, of }),
            _ => Err("expected I/N with I from 1 to N, such as 2/4".into()),
        }
    }
}

impl Shard {
    /// Whether there is no other job.
    pub fn is_whole(self) -> bool {
        self.of == 1
    }

    /// Narrows the files to this job's share of one of the `runs` of a sweep.
    pub fn divide(self, files: &mut [SelectedFile], run: usize, runs: usize, options: &Options) {
        let count: usize = files.iter().map(|file| file.selected(options).count()).sum();
        let mut position = 0;
        for file in files {
            // What is said of a workload or a service depends on whether it comes up, so its claims stay together.
            let may_split = !file.is_deployment();
            for (outline, share) in file.outlines.iter().zip(&mut file.shares).filter(|(it, _)| options.selects_any(it))
            {
                // Neighbours cost about the same, so they go to the jobs by turns. Each run starts with another subject.
                *share = self.share(run * count + (position + run) % count, runs * count, outline, may_split, options);
                position += 1;
            }
        }
    }

    /// Returns this job's share of the subject that comes at `turn` among `turns`.
    fn share(self, turn: usize, turns: usize, subject: &Outline, may_split: bool, options: &Options) -> Share {
        // The claims of a system share their search, so they are split only for jobs that would otherwise be idle.
        let groups = turns.min(self.of);
        let job = self.number - 1;
        if job % groups != turn % groups {
            return Share::Nothing;
        }
        let group_size = (self.of - job % groups).div_ceil(groups);
        let rank = job / groups;
        if group_size == 1 || subject.claims.is_none() || !may_split {
            return if rank == 0 { Share::Whole } else { Share::Nothing };
        }
        let mut mine = Vec::new();
        let mut theirs = Vec::new();
        let claims = indexmap::IndexSet::<&str>::from_iter(subject.claim_names());
        for (position, claim) in claims.into_iter().filter(|claim| options.selects(&subject.name, claim)).enumerate() {
            if position % group_size == rank { &mut mine } else { &mut theirs }.push(claim.to_owned());
        }
        if mine.is_empty() { Share::Nothing } else { Share::Claims { mine, theirs, is_first: rank == 0 } }
    }
}

impl Share {
    /// Returns the options that ask for this share of the subject.
    pub(super) fn options(&self, subject: &Outline, options: &Options) -> Options {
        let mut options = options.clone();
        if let Share::Claims { mine, .. } = self {
            options.only = mine.iter().map(|claim| format!("{}.{claim}", subject.name)).collect();
        }
        options
    }

    /// Drops the results that another job reports, such as the built-in claims that every job has to decide.
    pub(super) fn narrow(&self, checked: &mut Checked) {
        let Share::Claims { mine, theirs, is_first } = self else { return };
        let is_mine = |claim: &String| mine.contains(claim) || (*is_first && !theirs.contains(claim));
        checked.results.retain(|result| is_mine(&result.claim));
        checked.notes.retain(|note| note.claim.as_ref().is_none_or(is_mine));
    }
}
