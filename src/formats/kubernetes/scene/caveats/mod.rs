//! Lists what bears on a workload's verdicts and is not modelled: `own_fields` in its own manifest, `surroundings` in
//! the other objects, and `variants` in the files that may or may not be applied with it.

mod own_fields;
mod surroundings;
mod variants;

use crate::formats::kubernetes::application::Application;
use crate::formats::kubernetes::claims::{Caveat, Claim};
use crate::formats::kubernetes::member::Member;
use crate::formats::kubernetes::objects::workload::Workload;

struct Search<'a> {
    application: &'a Application,
    index: usize,
    member: &'a Member,
    workload: &'a Workload,
    found: Vec<Caveat>,
}

impl<'a> Search<'a> {
    fn doubt_if(&mut self, condition: bool, claims: &'static [Claim], text: &str) {
        self.found.extend(condition.then(|| Caveat::doubt(claims, text)));
    }

    fn proviso_if(&mut self, condition: bool, claims: &'static [Claim], text: &str) {
        self.found.extend(condition.then(|| Caveat::proviso(claims, text)));
    }

    fn others(&self) -> impl Iterator<Item = &'a Member> + use<'a> {
        let Search { application, index, .. } = *self;
        application.others(index).map(|other| &*application.members[other])
    }
}

pub fn of(application: &Application, index: usize) -> Vec<Caveat> {
    let member = &application.members[index];
    let mut search = Search { application, index, member, workload: &member.workload, found: Vec::new() };
    search.in_pod();
    search.in_selectors();
    search.in_taints();
    search.in_strategy();
    search.in_volumes();
    search.in_rules_of_others();
    search.in_unread_objects();
    search.in_namespace();
    search.in_variants();
    search.found
}
