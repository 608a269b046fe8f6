//! The caveats that come from files which may or may not be applied with a workload.
//!
//! One that is left out puts a pass in doubt, since it or a variant of it may well be applied. One of another
//! application only makes the pass conditional.

use std::cell::{LazyCell, OnceCell};

use hashbrown::HashSet;

use super::Search;
use crate::formats::kubernetes::application::Application;
use crate::formats::kubernetes::claims::{Caveat, Claim};
use crate::formats::kubernetes::objects::policies::{Budget, PriorityClass};
use crate::formats::kubernetes::objects::workload::Workload;
use crate::formats::kubernetes::objects::{Header, Objects};
use crate::formats::kubernetes::reader::ObjectsByFile;
use crate::formats::kubernetes::scene::neighbours;

const CURE: &str = "name those that are applied together";

/// The ways in which an object that is not among a workload's files could bear on its verdicts.
struct Exposure<'a> {
    application: &'a Application,
    index: usize,
    workload: &'a Workload,
    budgets: Vec<&'a Budget>,
    has_quota: bool,
    has_sizes: bool,
    concerned: OnceCell<Vec<&'a Workload>>,
}

impl<'a> Exposure<'a> {
    fn of(&Search { application, index, workload, .. }: &Search<'a>) -> Self {
        let Objects { budgets, quotas, .. } = &application.objects;
        Exposure {
            application,
            index,
            workload,
            budgets: budgets.iter().map(|budget| &**budget).filter(|budget| budget.selects(workload)).collect(),
            has_quota: quotas.iter().any(|quota| quota.header.namespace == workload.header.namespace),
            has_sizes: application.cluster.has_sizes(),
            concerned: OnceCell::new(),
        }
    }

    fn is_to_workload(&self, other: &Workload) -> bool {
        self.has_sizes
            || (self.has_quota && other.header.namespace == self.workload.header.namespace)
            || neighbours::exclude_each_other(self.workload, other)
            || neighbours::counts(self.workload, other)
            || self.budgets.iter().any(|budget| budget.selects(other))
    }

    /// Lists the workload and those of its files that bear on it. What changes one of them may change its verdicts.
    fn concerned(&self) -> &[&'a Workload] {
        self.concerned.get_or_init(|| {
            let others = self.application.others(self.index).map(|other| &*self.application.members[other].workload);
            [self.workload].into_iter().chain(others.filter(|other| self.is_to_workload(other))).collect()
        })
    }

    /// A priority counts only in the scope of a quota, and where one pod can preempt another.
    fn is_to_class(&self, class: &PriorityClass) -> bool {
        let has_class = |workload: &&Workload| {
            workload.pod.priority_class.as_ref().map_or(class.is_default, |name| *name == class.header.name)
        };
        (self.has_quota || self.concerned().len() > 1) && self.concerned().iter().any(has_class)
    }

    /// Iterates over the objects of a file that would bear on every claim.
    fn in_file<'f>(&self, file: &'f Objects) -> impl Iterator<Item = &'f Header> {
        // Budgets and nodes are sought apart, and the other kinds in `Application::possible_objects`.
        let Objects {
            workloads,
            autoscalers,
            quotas,
            limit_ranges,
            priority_classes,
            budgets: _,
            nodes: _,
            volume_claims: _,
            namespaces: _,
            unread: _,
        } = file;
        let autoscalers = autoscalers.iter().filter(|it| self.concerned().iter().any(|workload| it.scales(workload)));
        let on_namespaces = quotas.iter().map(|it| &it.header).chain(limit_ranges.iter().map(|it| &it.header));
        let governs = |header: &&Header| self.concerned().iter().any(|it| it.header.namespace == header.namespace);
        (autoscalers.map(|it| &it.header))
            .chain(on_namespaces.filter(governs))
            .chain(priority_classes.iter().filter(|it| self.is_to_class(it)).map(|it| &it.header))
            .chain(workloads.iter().filter(|it| self.is_to_workload(it)).map(|it| &it.header))
    }

    /// Returns the title of the first object that would bear on drains, and of the first that would on every claim.
    fn in_files(
        &self,
        files: &ObjectsByFile,
        counts: impl Fn(&&Header) -> bool,
        do_nodes_count: bool,
    ) -> Vec<(&'static [Claim], String)> {
        let budgets = files.iter().flat_map(|file| &file.budgets).filter(|budget| budget.selects(self.workload));
        let on_drains = budgets.map(|budget| &budget.header).find(&counts).map(Header::title);
        let node = files.iter().filter(|_| do_nodes_count).find_map(|file| file.nodes.first());
        let on_all = files.iter().find_map(|file| self.in_file(file).find(&counts)).map(Header::title);
        let on_all = on_all.or(node.map(|node| format!("Node/{}", node.name)));
        [(Claim::ON_DRAINS, on_drains), (Claim::ALL, on_all)]
            .into_iter()
            .filter_map(|(claims, title)| Some((claims, title?)))
            .collect()
    }
}

impl Search<'_> {
    pub(super) fn in_variants(&mut self) {
        let application = self.application;
        let exposure = Exposure::of(self);
        for (claims, title) in exposure.in_files(&application.left_out, |_| true, true) {
            self.found
                .push(Caveat::doubt(claims, format!("`{title}` is in a file that may be for another variant; {CURE}")));
        }
        let own_keys = LazyCell::new(|| HashSet::<_>::from_iter(application.objects.headers().map(Header::key)));
        let is_new = |header: &&Header| !own_keys.contains(&header.key());
        for (claims, title) in exposure.in_files(&application.elsewhere, is_new, application.objects.nodes.is_empty()) {
            self.found.push(Caveat::proviso(claims, format!("unless `{title}` of other files is applied with it")));
        }
        let text = format!("its nodes are in several files, which may be of several clusters; {CURE}");
        self.doubt_if(application.may_pool_clusters, Claim::ALL, &text);
    }
}
