//! Compiles the system of a scene, and adds to its claims what the model cannot know.

use std::cell::RefCell;

use hashbrown::HashMap;

use super::claims::{Caveat, Claim};
use super::scene::Scene;
use super::system::{CAN_COME_UP, Wiring};
use crate::formats::Settings;
use crate::language::build::{At, Item};
use crate::language::{Library, print};
use crate::model::{self, Goal, Model, Role};
use crate::source::{Diagnostic, Sources};
use crate::spec::{Inquiry, Spec};

const NOT_UP: &str = "it never comes up";

/// Builds the system that is checked.
pub fn system(name: &str, scene: &Scene) -> Item {
    At(scene.subject().workload.header.span).system(name, Wiring::new(scene).with_claims(&scene.claims))
}

/// Makes a pass count only if the workload can come up and nothing is in doubt, and has it name what it takes for
/// granted. Drops the notes on the steps that this workload never takes.
fn annotate(model: &mut Model, caveats: &[Caveat]) {
    let stated = std::mem::take(&mut model.claims);
    model.favors_explicit_search = true;
    let never = model.exprs.constant(0);
    let can_come_up = stated.iter().find(|claim| claim.name == CAN_COME_UP).map(|claim| claim.goal.clone());
    let mut checks = Vec::new();
    for mut stated in stated {
        let Some(claim) = Claim::named(&stated.name).filter(|_| stated.role == Role::Stated) else {
            model.claims.extend((stated.role == Role::Premise).then_some(stated));
            continue;
        };
        let told = |is_doubt: bool| {
            let bearing = caveats.iter().filter(|it| it.is_doubt == is_doubt && it.claims.contains(&claim));
            let texts = indexmap::IndexSet::<_>::from_iter(bearing.map(|caveat| caveat.text.as_str()));
            (!texts.is_empty()).then(|| Vec::from_iter(texts).join("; "))
        };
        let obstacle = match told(true) {
            Some(doubts) => Some((Goal::Reachable(never), doubts)),
            None => can_come_up.clone().filter(|_| claim != Claim::ComesUp).map(|goal| (goal, NOT_UP.into())),
        };
        if let Some((goal, note)) = obstacle {
            let role = Role::VacuityCheck { note: Some(note), about: Some(stated.name.clone()) };
            let check = model::Claim::new(
                &format!("{CAN_COME_UP} for {}", stated.name),
                stated.span,
                role,
                goal,
                Default::default(),
            );
            checks.push(model::Claim { expect_failure: true, overrules: true, ..check });
        }
        stated.proviso = told(false);
        model.claims.push(stated);
    }
    model.claims.extend(checks);
}

/// Makes models of scenes, for all the applications of a run.
pub struct Compiler {
    pub(super) library: Library,
    /// By the text of a system, whether each claim that was asked of it holds. Many workloads have the same system.
    known: RefCell<HashMap<String, HashMap<&'static str, bool>>>,
}

impl Compiler {
    pub fn new(library: Library) -> Self {
        Compiler { library, known: RefCell::default() }
    }

    /// Lowers the system of a scene, with its caveats.
    pub(super) fn lower(
        &self,
        name: &str,
        scene: &Scene,
        sources: &Sources,
        settings: &Settings,
    ) -> Result<Spec, Vec<Diagnostic>> {
        let mut spec = self.library.lower(system(name, scene), sources, settings)?;
        spec.models.iter_mut().for_each(|model| annotate(model, &scene.caveats));
        Ok(spec)
    }

    /// Returns those of the claims that hold in a scene.
    pub(super) fn passes(&self, mut scene: Scene, claims: &[Claim], inquiry: &Inquiry) -> Vec<Claim> {
        let is_in_doubt = |claim: &Claim| scene.caveats.iter().any(|it| it.is_doubt && it.claims.contains(claim));
        let claims =
            Vec::from_iter(claims.iter().copied().filter(|claim| scene.claims.contains(claim) && !is_in_doubt(claim)));
        scene.caveats.clear();
        scene.narrow_to(&claims);
        scene.reduce(false);
        let mut known = self.known.borrow_mut();
        let known = known.entry(print::built(&system("trial", &scene))).or_default();
        let open = Vec::from_iter(claims.iter().map(|claim| claim.name()).filter(|name| !known.contains_key(name)));
        if !open.is_empty()
            && let Ok(spec) = self.lower("trial", &scene, inquiry.sources, inquiry.settings)
        {
            let verdicts = inquiry.verdicts(&spec.models[0], &open);
            known.extend(open.into_iter().map(|name| (name, verdicts.get(name) == Some(&true))));
        }
        claims.into_iter().filter(|claim| known.get(claim.name()) == Some(&true)).collect()
    }
}
