//! Puts together what is checked of a project: the claims on the whole file, and for a stack those on each service.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;

use super::fault::Claim;
use super::findings::{self, Inspected};
use super::profiles::DEFAULT_SELECTION;
use super::project::Project;
use super::rules;
use super::stack::{self, Cluster, ServiceSystem, Systems};
use super::topology::DefaultServices;
use crate::budget::{Budget, Stop};
use crate::formats::yaml::Read;
use crate::formats::{Deferred, Files, Settings, Spec};
use crate::model::{ClaimHeading, Context, Outline, Severity, SubjectKind};
use crate::protocol::topology::listed;
use crate::protocol::{Deployment, Finding, Inspection};

/// The name of the warning that the checked files may not be all that Compose would run. It is listed only if it fails
/// or the user names it.
const WHOLE_PROJECT: &str = "whole_project";

/// A project, with what is known of the files around it.
pub struct ProjectInContext {
    pub(super) project: Project,
    /// The file into which it was merged as an overlay, if that was inferred and not asked for.
    pub(super) base: Option<PathBuf>,
    /// For a file that stands alone but could also be an overlay: the possible base, and the two merged.
    pub(super) as_overlay: Option<(PathBuf, Project)>,
}

/// What is checked of a project.
pub struct Subjects {
    /// The claims on the file as a whole, which for Compose are all of them.
    pub whole: Deferred,
    /// For a stack, the system of each service.
    pub services: Vec<ServiceSystem>,
}

fn severity(is_error: bool) -> Severity {
    if is_error { Severity::Error } else { Severity::Warning }
}

impl ProjectInContext {
    pub(super) fn alone(project: Project) -> Self {
        ProjectInContext { project, base: None, as_overlay: None }
    }

    /// Lists the reasons why the verdicts may differ from those of the project that the user really runs.
    fn doubts(&self, inspections: &IndexMap<Claim, Inspection>, budget: &Budget) -> Result<Vec<Finding>, Stop> {
        let mut doubts = Vec::from_iter(self.project.service_without_image());
        let Some((base, merged)) = &self.as_overlay else { return Ok(doubts) };
        let verdict = |inspection: &Inspection| match inspection.severity {
            _ if inspection.problems.is_empty() => "holds",
            Severity::Warning => "may fail",
            Severity::Error => "fails",
        };
        for (alone, overlaid) in inspections.values().zip(findings::inspect(merged, budget)?.inspections.into_values())
        {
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

    /// Lists what a pass of `comes_up` takes on trust, of the things that are missing here.
    fn provisos(&self) -> Read<Vec<String>> {
        let project = &self.project;
        let unset = project.unset_variables()?;
        let missing = &project.source.missing_files;
        let starts_nothing = !project.profiles.activity.iter().any(|activity| activity.includes(DEFAULT_SELECTION));
        let provisos = [
            (!unset.is_empty()).then(|| format!("given sound values for {}", listed(&unset))),
            (!missing.is_empty()).then(|| format!("given the missing {}", listed(missing))),
            starts_nothing.then(|| "with one of its profiles".to_owned()),
        ];
        Ok(provisos.into_iter().flatten().collect())
    }

    /// Applies the rules. Also returns the warning on overlays, if it is to be listed.
    fn inspect(&self, settings: &Settings) -> Read<(Inspected, Option<Inspection>)> {
        let mut inspected = findings::inspect(&self.project, &settings.budget)?;
        let problems = self.doubts(&inspected.inspections, &settings.budget)?;
        let is_listed = !problems.is_empty() || settings.names(WHOLE_PROJECT);
        let whole_project = Inspection { severity: Severity::Warning, problems, ..Inspection::new(WHOLE_PROJECT) };
        let provisos = self.provisos()?;
        for (&claim, inspection) in &mut inspected.inspections {
            let as_overlay = self.base.as_ref().map(|base| format!("as an overlay of `{}`", base.display()));
            let provisos = provisos.iter().filter(|_| claim == Claim::ComesUp && inspection.problems.is_empty());
            inspection.condition =
                as_overlay.into_iter().chain(provisos.cloned()).reduce(|all, next| format!("{all}; {next}"));
        }
        Ok((inspected, is_listed.then_some(whole_project)))
    }

    fn spec(&self, inspections: Vec<Inspection>, is_refused: &[bool], settings: &Settings) -> Spec {
        let services = DefaultServices::of(&self.project);
        let topology = Arc::new(services.topology(is_refused, settings.hard_recovery));
        let restatement = services.restate(&inspections);
        let deployment =
            Deployment { has_built_in_claims: false, inspections, restatement, ..Deployment::new(topology) };
        Spec { deployments: vec![deployment], ..Spec::default() }
    }

    fn outline(&self, claims: impl Iterator<Item = (&'static str, Severity)>) -> Outline {
        let Project { name, span, .. } = &self.project;
        let claims = claims.map(|(claim, severity)| ClaimHeading { severity, ..ClaimHeading::new(claim, *span) });
        Outline { name: name.clone(), kind: SubjectKind::Topology, span: *span, claims: Some(claims.collect()) }
    }

    /// The rules of a Compose project are not applied until it is lowered, so its outline has all claims.
    fn subjects_of_compose(self) -> Subjects {
        let context =
            Context { description: self.project.source.runtime.description(), title: None, digested_as: None };
        let claims = Claim::ALL.into_iter().map(|claim| (claim.name(), severity(claim.is_main())));
        let whole =
            Deferred::new(self.outline(claims.chain([(WHOLE_PROJECT, Severity::Warning)])), move |_, settings| {
                let (Inspected { mut inspections, is_refused }, whole_project) =
                    self.inspect(settings).map_err(|error| vec![error])?;
                inspections[&Claim::ComesUp].waits = rules::wait_for_graphs(&self.project);
                inspections.retain(|claim, it| claim.is_main() || !it.problems.is_empty() || settings.names(it.claim));
                Ok(self.spec(inspections.into_values().chain(whole_project).collect(), &is_refused, settings))
            });
        Subjects { whole: whole.within(context), services: Vec::new() }
    }

    /// Builds the systems of a stack that is not refused, and adds to its `comes_up` what keeps a service from having one.
    fn systems(&self, cluster: &Cluster, comes_up: &mut Inspection, budget: &Budget) -> Read<Vec<ServiceSystem>> {
        let has_error = |it: &Inspection| !it.problems.is_empty() && it.severity == Severity::Error;
        if has_error(comes_up) {
            return Ok(Vec::new());
        }
        let Systems { services, idle, doubts } = stack::systems(&self.project, cluster, budget)?;
        if !idle.is_empty() {
            // On a given cluster, a service for nodes of another kind may be meant to rest.
            comes_up.severity = severity(!matches!(cluster, Cluster::Listed(_)));
            comes_up.problems.splice(..0, idle);
        }
        if !doubts.is_empty() && !has_error(comes_up) {
            comes_up.notes.append(&mut comes_up.problems);
            comes_up.severity = Severity::Error;
            comes_up.doubt = Some(doubts.join("; "));
        }
        Ok(services)
    }

    fn subjects_of_stack(mut self, files: &mut Files, settings: &Settings) -> Read<Subjects> {
        let cluster = Cluster::given(files, settings)?;
        while self.project.index_of(&self.project.name).is_some() {
            self.project.name += "_stack";
        }
        let (Inspected { inspections, is_refused }, whole_project) = self.inspect(settings)?;
        let mut comes_up = inspections[&Claim::ComesUp].clone();
        let services = self.systems(&cluster, &mut comes_up, &settings.budget)?;
        // A service that is not checked must not look as if it had passed, even where only a later claim is asked for.
        let is_partial =
            comes_up.severity == Severity::Error && (!comes_up.problems.is_empty() || comes_up.doubt.is_some());
        let undecided = |(claim, is_error)| Inspection {
            severity: severity(is_error),
            doubt: Some("the stack may not come up".into()),
            ..Inspection::new(claim)
        };
        let later = stack::LATER_CLAIMS.into_iter().filter(|_| is_partial).map(undecided);
        let has_news = is_partial || !comes_up.problems.is_empty() || comes_up.condition.is_some();
        let no_race = Inspection { severity: Severity::Warning, ..inspections[&Claim::NoRace].clone() };
        let listed =
            Vec::from_iter(has_news.then_some(comes_up).into_iter().chain(later).chain([no_race]).chain(whole_project));

        let description = format!("{}, on {}", self.project.source.runtime.description(), cluster.description());
        let outline = self.outline(listed.iter().map(|inspection| (inspection.claim, inspection.severity)));
        let whole = Deferred::new(outline, move |_, settings| Ok(self.spec(listed, &is_refused, settings)));
        Ok(Subjects {
            whole: whole.within(Context { description, title: None, digested_as: Some("service") }),
            services,
        })
    }

    pub fn subjects(self, files: &mut Files, settings: &Settings) -> Read<Subjects> {
        if self.project.source.runtime.is_swarm() {
            self.subjects_of_stack(files, settings)
        } else {
            Ok(self.subjects_of_compose())
        }
    }
}
