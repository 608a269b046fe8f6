//! The doubts that come from files which have variants, so that it is not known which of them is applied.

use std::cell::LazyCell;

use super::Search;
use crate::formats::kubernetes::claims::{Caveat, Claim};
use crate::formats::kubernetes::member::Member;
use crate::formats::kubernetes::objects::policies::{Budget, PriorityClass};
use crate::formats::kubernetes::objects::workload::Workload;
use crate::formats::kubernetes::objects::{Header, Objects};
use crate::formats::kubernetes::scene::neighbours;

impl Search<'_> {
    /// Finds the objects that are left out and would bear on the workload, or on another that bears on it.
    pub(super) fn in_variants(&mut self) {
        let Search { application, member, workload, .. } = *self;
        let is_near = |header: &Header| header.namespace == workload.header.namespace;
        let own_budgets: Vec<&Budget> =
            application.objects.budgets.iter().map(|it| &**it).filter(|it| it.selects(workload)).collect();
        let has_quota = application.objects.quotas.iter().any(|quota| is_near(&quota.header));
        let has_sizes = application.cluster.has_sizes();
        let bears = |other: &Workload| {
            has_sizes
                || (has_quota && is_near(&other.header))
                || neighbours::exclude_each_other(workload, other)
                || neighbours::counts(workload, other)
                || own_budgets.iter().any(|budget| budget.selects(other))
        };
        let others = self.others();
        let concerned = LazyCell::new(|| {
            Vec::<&Member>::from_iter([member].into_iter().chain(others.filter(|other| bears(&other.workload))))
        });
        let governs = |header: &&Header| concerned.iter().any(|it| it.workload.header.namespace == header.namespace);
        // A priority counts only in the scope of a quota, and where one pod can preempt another.
        let ranks = |class: &PriorityClass| {
            let is_of = |it: &&Member| {
                it.workload.pod.priority_class.as_ref().map_or(class.is_default, |name| *name == class.header.name)
            };
            (has_quota || concerned.len() > 1) && concerned.iter().any(is_of)
        };
        let first_that_bears = |file: &Objects| {
            // The kinds that are passed over here are sought in `Application::possible_objects`, or only bear on drains.
            let Objects {
                workloads,
                autoscalers,
                quotas,
                limit_ranges,
                priority_classes,
                nodes,
                budgets: _,
                volume_claims: _,
                namespaces: _,
                unread: _,
            } = file;
            (autoscalers
                .iter()
                .filter(|it| concerned.iter().any(|member| it.scales(&member.workload)))
                .map(|it| &it.header))
            .chain(quotas.iter().map(|it| &it.header).filter(governs))
            .chain(limit_ranges.iter().map(|it| &it.header).filter(governs))
            .chain(priority_classes.iter().filter(|it| ranks(it)).map(|it| &it.header))
            .chain(workloads.iter().filter(|it| bears(it)).map(|it| &it.header))
            .map(Header::title)
            .chain(nodes.first().map(|node| format!("Node/{}", node.name)))
            .next()
        };
        let on_all = application.left_out.iter().find_map(first_that_bears);
        let mut budgets = application.left_out.iter().flat_map(|file| &file.budgets);
        let on_drains = budgets.find(|budget| budget.selects(workload)).map(|budget| budget.header.title());
        for (claims, title) in [(Claim::ON_DRAINS, on_drains), (Claim::ALL, on_all)] {
            let told =
                |title| format!("`{title}` is among files that have variants; name those that are applied together");
            self.found.extend(title.map(|title| Caveat::doubt(claims, told(title))));
        }
    }
}
