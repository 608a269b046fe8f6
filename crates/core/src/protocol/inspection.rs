//! Static checks of an input file, such as its typing, which its reader decides without building a model.

use std::sync::Arc;

use crate::model::{MarkedChart, Severity};
use crate::source::Span;

/// The result of one static check, which is reported as a claim.
#[derive(Clone, Debug)]
pub struct Inspection {
    /// The name of the claim.
    pub claim: &'static str,
    /// How much a failure matters.
    pub severity: Severity,
    /// The violations that were found. The claim fails if there is any.
    pub problems: Vec<Finding>,
    /// Why there may be a violation that the reader cannot see.
    pub doubt: Option<String>,
    /// An assumption that the reader had to make, on which the verdict rests.
    pub condition: Option<String>,
    /// Remarks that do not bear on the verdict.
    pub notes: Vec<Finding>,
    /// Wait-for graphs, as edges from a service to one that it waits for. A cycle in one is also among the problems.
    pub waits: Vec<Vec<(String, String)>>,
    /// A drawing of where the problems are.
    pub graph: Option<Arc<MarkedChart>>,
}

/// A problem or a remark about one place in a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    /// What was found, in words.
    pub text: String,
    /// The line to change.
    pub span: Span,
}

impl Inspection {
    /// Creates an inspection that has found nothing yet.
    pub fn new(claim: &'static str) -> Self {
        Inspection {
            claim,
            severity: Severity::Error,
            problems: Vec::new(),
            doubt: None,
            condition: None,
            notes: Vec::new(),
            waits: Vec::new(),
            graph: None,
        }
    }
}
