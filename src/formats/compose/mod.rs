//! Reads Docker Compose files, as far as they determine the order in which services start.
//!
//! `merging` reads the files as one, `project` makes a dependency graph of that, `claims` decides the claims on the
//! graph, and `topology` translates it into management protocols.

mod claims;
mod environment;
mod likeness;
mod merging;
mod overlays;
mod project;
mod service;
mod topology;

use std::path::PathBuf;
use std::sync::Arc;

pub use self::likeness::{Likeness, is_named_compose, likeness};
pub use self::overlays::{Role, in_folder};
use self::project::Project;
use super::yaml::Read;
use super::{Deferred, Files, Settings, Spec, Unit};
use crate::budget::{Budget, Stop};
use crate::model::{ClaimHeading, Outline, Severity, SubjectKind};
use crate::protocol::{Deployment, Finding, Inspection};

/// The name of the warning that the checked files may not be all that Compose would run. It is listed only if it fails
/// or the user names it.
const WHOLE_PROJECT: &str = "whole_project";

/// A project, with what is known of the files around it.
struct ProjectInContext {
    project: Project,
    /// The file into which it was merged as an overlay, if that was inferred and not asked for.
    base: Option<PathBuf>,
    /// For a file that stands alone but could also be an overlay: the possible base, and the two merged.
    as_overlay: Option<(PathBuf, Project)>,
}

impl ProjectInContext {
    fn alone(project: Project) -> Self {
        ProjectInContext { project, base: None, as_overlay: None }
    }

    /// Lists the reasons why the verdicts may differ from those of the project that the user really runs.
    fn doubts(&self, inspections: &[Inspection], budget: &Budget) -> Result<Vec<Finding>, Stop> {
        let lack = self.project.service_without_image().map(|Finding { text, span }| Finding {
            text: format!("{text}; if this is an overlay, name its base first, with `-f`"),
            span,
        });
        let mut doubts = Vec::from_iter(lack);
        let Some((base, merged)) = &self.as_overlay else { return Ok(doubts) };
        let verdict = |inspection: &Inspection| if inspection.problems.is_empty() { "holds" } else { "fails" };
        for (alone, overlaid) in inspections.iter().zip(claims::inspect(merged, budget)?) {
            if verdict(alone) != verdict(&overlaid) {
                let cause = overlaid.problems.first().map_or(String::new(), |problem| format!(" ({})", problem.text));
                let text = format!(
                    "`{}` {} for this file alone, but {} for it as an overlay of `{}`{cause}; if it is one, check it with `-f`",
                    alone.claim,
                    verdict(alone),
                    verdict(&overlaid),
                    base.display()
                );
                doubts.push(Finding { text, span: self.project.span });
            }
        }
        Ok(doubts)
    }

    fn spec(&self, settings: &Settings) -> Result<Spec, Stop> {
        let (topology, restatement) = topology::build(&self.project, settings.hard_recovery);
        let mut inspections = claims::inspect(&self.project, &settings.budget)?;
        for inspection in &mut inspections {
            inspection.condition = self.base.as_ref().map(|base| format!("as an overlay of `{}`", base.display()));
        }
        let problems = self.doubts(&inspections, &settings.budget)?;
        if !problems.is_empty() || settings.names(WHOLE_PROJECT) {
            inspections.push(Inspection { severity: Severity::Warning, problems, ..Inspection::new(WHOLE_PROJECT) });
        }
        let deployment =
            Deployment { has_built_in_claims: false, inspections, restatement, ..Deployment::new(Arc::new(topology)) };
        Ok(Spec { deployments: vec![deployment], ..Spec::default() })
    }
}

/// Reads the files as one project. Later files are merged into earlier ones, as with several `-f` options.
pub fn read(files: &mut Files, settings: &Settings, paths: &[PathBuf]) -> Read<Unit> {
    project::read(files, settings, paths, false).map(|project| defer(settings, ProjectInContext::alone(project)))
}

/// Outlines the project's claims, and puts off deciding them until it is lowered.
fn defer(settings: &Settings, checked: ProjectInContext) -> Unit {
    let Project { name, span, .. } = &checked.project;
    let mut claims = Vec::from(claims::NAMES.map(|claim| ClaimHeading::new(claim, *span)));
    if checked.as_overlay.is_some()
        || checked.project.service_without_image().is_some()
        || settings.names(WHOLE_PROJECT)
    {
        claims.push(ClaimHeading { severity: Severity::Warning, ..ClaimHeading::new(WHOLE_PROJECT, *span) });
    }
    let outline = Outline { name: name.clone(), kind: SubjectKind::Topology, span: *span, claims: Some(claims) };
    Deferred::new(outline, move |_, settings| checked.spec(settings).map_err(|stop| vec![stop.into()])).into()
}
