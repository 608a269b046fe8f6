//! Reads Docker Compose files, and checks them as Compose projects or as stacks of Docker Swarm.
//!
//! `merging` reads the files as one tree of `setting`s, and `project` makes a graph of services of that. `rules` finds
//! the faults of a Compose project, and `stack` those of a stack. `findings` turns faults into the results of claims,
//! and `topology` translates the project into management protocols.

mod environment;
mod fault;
mod findings;
mod images;
mod likeness;
mod merging;
mod overlays;
mod ports;
mod profiles;
mod programs;
mod project;
mod quantities;
mod rules;
mod service;
mod setting;
pub mod stack;
mod topology;

use std::path::PathBuf;
use std::sync::Arc;

use self::fault::Claim;
use self::findings::Inspected;
pub use self::likeness::{Likeness, is_named_compose, likeness};
pub use self::overlays::{Role, in_folder};
use self::profiles::DEFAULT_SELECTION;
use self::project::Project;
use self::stack::{Cluster, Runtime, ServiceSystem, Systems};
use self::topology::DefaultServices;
use super::yaml::Read;
use super::{Deferred, Files, Settings, Spec};
use crate::budget::{Budget, Stop};
use crate::model::{ClaimHeading, Context, Outline, Severity, SubjectKind};
use crate::protocol::topology::listed;
use crate::protocol::{Deployment, Finding, Inspection};

/// The name of the warning that the checked files may not be all that Compose would run. It is listed only if it fails
/// or the user names it.
const WHOLE_PROJECT: &str = "whole_project";

/// A project, with what is known of the files around it.
pub struct ProjectInContext {
    project: Project,
    /// The file into which it was merged as an overlay, if that was inferred and not asked for.
    base: Option<PathBuf>,
    /// For a file that stands alone but could also be an overlay: the possible base, and the two merged.
    as_overlay: Option<(PathBuf, Project)>,
}

/// What is checked of a project.
pub struct Subjects {
    /// The claims on the file as a whole, which for Compose are all of them.
    pub whole: Deferred,
    /// For a stack, the system of each service.
    pub services: Vec<ServiceSystem>,
}

impl ProjectInContext {
    fn alone(project: Project) -> Self {
        ProjectInContext { project, base: None, as_overlay: None }
    }

    /// Lists the reasons why the verdicts may differ from those of the project that the user really runs.
    fn doubts(&self, inspections: &[Inspection], budget: &Budget) -> Result<Vec<Finding>, Stop> {
        let mut doubts = Vec::from_iter(self.project.service_without_image());
        let Some((base, merged)) = &self.as_overlay else { return Ok(doubts) };
        let verdict = |inspection: &Inspection| match inspection.severity {
            _ if inspection.problems.is_empty() => "holds",
            Severity::Warning => "may fail",
            Severity::Error => "fails",
        };
        for (alone, overlaid) in inspections.iter().zip(findings::inspect(merged, budget)?.inspections) {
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

    /// Decides the claims that need no model, and returns the deployment with those that are listed. The first one is
    /// `comes_up`, and the second `no_race`.
    fn deployment(&self, settings: &Settings) -> Read<Deployment> {
        let project = &self.project;
        let Inspected { mut inspections, is_refused } = findings::inspect(project, &settings.budget)?;
        let problems = self.doubts(&inspections, &settings.budget)?;
        let as_overlay = self.base.as_ref().map(|base| format!("as an overlay of `{}`", base.display()));
        inspections.iter_mut().for_each(|inspection| inspection.condition.clone_from(&as_overlay));

        let unset = project.unset_variables()?;
        let starts_nothing = !project.profiles.activity.iter().any(|activity| activity.includes(DEFAULT_SELECTION));
        let comes_up = &mut inspections[0];
        let provisos = [
            (!unset.is_empty()).then(|| format!("given sound values for {}", listed(&unset))),
            (starts_nothing && !project.source.runtime.is_swarm()).then(|| "with one of its profiles".to_owned()),
        ];
        let provisos = provisos.into_iter().filter(|_| comes_up.problems.is_empty());
        comes_up.condition =
            [as_overlay].into_iter().chain(provisos).flatten().reduce(|all, next| format!("{all}; {next}"));
        if !project.source.runtime.is_swarm() {
            comes_up.waits = rules::wait_for_graphs(project);
        }

        let whole_project = Inspection { severity: Severity::Warning, problems, ..Inspection::new(WHOLE_PROJECT) };
        let is_listed = |it: &Inspection| !it.problems.is_empty() || settings.names(it.claim);
        let of_runtime = Claim::ALL.into_iter().zip(inspections).filter(|(claim, _)| self.claims().contains(claim));
        let listed = of_runtime.filter(|(claim, inspection)| claim.is_main() || is_listed(inspection));
        let inspections =
            listed.map(|(_, inspection)| inspection).chain(Some(whole_project).filter(is_listed)).collect();
        let topology = Arc::new(DefaultServices::of(project).topology(&is_refused, settings.hard_recovery));
        Ok(Deployment { has_built_in_claims: false, inspections, ..Deployment::new(topology) })
    }

    fn claims(&self) -> &'static [Claim] {
        if self.project.source.runtime.is_swarm() { &[Claim::ComesUp, Claim::NoRace] } else { &Claim::ALL }
    }

    fn spec(&self, deployment: Deployment) -> Spec {
        let restatement = DefaultServices::of(&self.project).restate(&deployment.inspections);
        Spec { deployments: vec![Deployment { restatement, ..deployment }], ..Spec::default() }
    }

    /// Outlines the project, with all the claims that it may have.
    fn outline(&self) -> Outline {
        let Project { name, span, .. } = &self.project;
        let heading = |claim: &str, is_main: bool| ClaimHeading {
            severity: if is_main { Severity::Error } else { Severity::Warning },
            ..ClaimHeading::new(claim, *span)
        };
        let claims = self.claims().iter().map(|claim| heading(claim.name(), claim.is_main()));
        let claims = claims.chain([heading(WHOLE_PROJECT, false)]).collect();
        Outline { name: name.clone(), kind: SubjectKind::Topology, span: *span, claims: Some(claims) }
    }

    /// The rules of a Compose project are not applied until it is lowered.
    fn subjects_of_compose(self) -> Subjects {
        let context = Context { description: self.project.source.runtime.description(), is_digested: false };
        let whole = Deferred::new(self.outline(), move |_, settings| {
            Ok(self.spec(self.deployment(settings).map_err(|error| vec![error])?))
        });
        Subjects { whole: whole.within(context), services: Vec::new() }
    }

    /// The services of a stack have claims of their own, unless the file is refused. The stack then lists its own
    /// `comes_up` only if that has something to add.
    fn subjects_of_stack(mut self, files: &mut Files, settings: &Settings) -> Read<Subjects> {
        let cluster = Cluster::given(files, settings)?;
        while self.project.index_of(&self.project.name).is_some() {
            self.project.name += "_stack";
        }
        let mut deployment = self.deployment(settings)?;
        let inspections = &mut deployment.inspections;
        inspections[1].severity = Severity::Warning;
        let comes_up = &mut inspections[0];
        let is_refused = !comes_up.problems.is_empty() && comes_up.severity == Severity::Error;
        let Systems { services, idle, doubts } =
            if is_refused { Systems::default() } else { stack::systems(&self.project, &cluster, &settings.budget)? };
        if !idle.is_empty() {
            // On a given cluster, a service for nodes of another kind may be meant to rest.
            comes_up.severity = if matches!(cluster, Cluster::Listed(_)) { Severity::Warning } else { Severity::Error };
            comes_up.problems.splice(..0, idle);
        }
        if !doubts.is_empty() && (comes_up.problems.is_empty() || comes_up.severity == Severity::Warning) {
            comes_up.notes.append(&mut comes_up.problems);
            comes_up.severity = Severity::Error;
            comes_up.doubt = Some(doubts.join("; "));
        }
        if comes_up.problems.is_empty() && comes_up.doubt.is_none() && comes_up.condition.is_none() {
            inspections.remove(0);
        }
        let description = format!("{}, on {}", self.project.source.runtime.description(), cluster.description());
        let mut outline = self.outline();
        outline
            .claims
            .iter_mut()
            .for_each(|claims| claims.retain(|it| inspections.iter().any(|listed| listed.claim == it.name)));
        let whole = Deferred::new(outline, move |_, _| Ok(self.spec(deployment)));
        Ok(Subjects { whole: whole.within(Context { description, is_digested: true }), services })
    }

    pub fn subjects(self, files: &mut Files, settings: &Settings) -> Read<Subjects> {
        match self.project.source.runtime {
            Runtime::Compose(_) => Ok(self.subjects_of_compose()),
            Runtime::Swarm(_) => self.subjects_of_stack(files, settings),
        }
    }
}

/// Reads the files as one project. Later files are merged into earlier ones, as with several `-f` options.
pub fn read(files: &mut Files, settings: &Settings, paths: &[PathBuf]) -> Read<ProjectInContext> {
    project::read(files, settings, paths, false).map(ProjectInContext::alone)
}
