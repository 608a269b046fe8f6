//! The caveats that come from other objects than the workload itself.

use indexmap::IndexSet;

use super::Search;
use super::own_fields::GENERATED_LABELS;
use crate::formats::kubernetes::claims::{Caveat, Claim};
use crate::formats::kubernetes::objects::placement::Term;
use crate::formats::kubernetes::objects::policies::Budget;
use crate::formats::kubernetes::objects::{Amount, Header, Labels, Selector};
use crate::protocol::topology::listed;

const POD_SECURITY_LABEL: &str = "pod-security.kubernetes.io/enforce";

impl Search<'_> {
    /// Finds the rules of others that may select the workload's pods by what the manifests do not say.
    pub(super) fn in_rules_of_others(&mut self) {
        let Search { application, workload, .. } = *self;
        let may_select = |term: &Term| {
            term.has_unknown_namespaces() && term.selector.as_ref().is_some_and(|it| it.selects(&workload.pod.labels))
        };
        let left_out = application.left_out.iter().flat_map(|file| &file.workloads);
        let mut others = self.others().map(|other| &other.workload).chain(left_out);
        let repeller = others.find(|other| other.pod.placement.anti_affinity.iter().any(may_select));
        let text = repeller.map(|other| format!("the `namespaceSelector` of `{}` may select it", other.header.title()));
        self.found.extend(text.map(|text| Caveat::doubt(Claim::ALL, text)));
        let budgets = application.possible_objects().flat_map(|objects| &objects.budgets);
        for budget in budgets.filter(|it| it.header.namespace == workload.header.namespace) {
            let has_generated = |it: &&Selector| it.keys().any(|key| GENERATED_LABELS.contains(&key));
            let Some(mut selector) = budget.selector.as_ref().filter(has_generated).cloned() else { continue };
            selector.0.retain(|requirement| !GENERATED_LABELS.contains(&&*requirement.key));
            let text = format!("`{}` selects by a label that a controller generates", budget.header.title());
            self.doubt_if(selector.selects(&workload.pod.labels), Claim::ON_DRAINS, &text);
        }
    }

    pub(super) fn in_unread_objects(&mut self) {
        let Search { application, workload, .. } = *self;
        let objects = &application.objects;
        let own_header = &workload.header;
        let budgets = Vec::from_iter(objects.budgets.iter().filter(|budget| budget.selects(workload)));
        let has_quota = objects.quotas.iter().any(|quota| quota.header.namespace == own_header.namespace);
        let mut bearing = IndexSet::<String>::new();
        for unread in application.possible_objects().flat_map(|objects| &objects.unread) {
            let title = unread.header.title();
            let is_near = unread.header.namespace == own_header.namespace;
            let is_target = is_near && unread.target.as_ref() == Some(&own_header.name);
            self.proviso_if(is_target, Claim::ALL, &format!("but for what `{title}` does to it"));
            let Some(labels) = &unread.pod_labels else { continue };
            let in_budget = |budget: &Budget| is_near && budget.selector.as_ref().is_some_and(|it| it.selects(labels));
            // Such a budget asks each owner for its `replicas`, and allows nothing while it has one that has none.
            let is_relative = |budget: &Budget| !matches!(budget.min_available, Some(Amount::Count(_)));
            let jams_a_budget =
                unread.header.kind.ends_with("Job") && budgets.iter().any(|it| in_budget(it) && is_relative(it));
            let text =
                format!("its budget also selects the pods of `{title}`, and allows no eviction while one exists");
            self.doubt_if(jams_a_budget && !unread.header.is_hook(), Claim::ON_DRAINS, &text);
            let shares_a_rule = budgets.iter().any(|it| in_budget(it)) || (is_near && self.has_term_on(labels));
            bearing
                .extend((shares_a_rule || application.cluster.has_sizes() || (has_quota && is_near)).then_some(title));
        }
        self.proviso_if(!bearing.is_empty(), Claim::ALL, &format!("but for the pods of {}", listed(&bearing)));
    }

    fn has_term_on(&self, labels: &Labels) -> bool {
        self.workload.pod.placement.terms().filter_map(|term| term.selector.as_ref()).any(|it| it.selects(labels))
    }

    pub(super) fn in_namespace(&mut self) {
        let Search { application, workload, .. } = *self;
        let own_header = &workload.header;
        let declared = application
            .possible_objects()
            .flat_map(|objects| &objects.namespaces)
            .filter(|namespace| namespace.name == own_header.namespace);
        for level in declared.filter_map(|it| it.label(POD_SECURITY_LABEL)).filter(|level| *level != "privileged") {
            let text = format!("if its pods meet the `{level}` security standard of its namespace");
            self.found.push(Caveat::proviso(Claim::ALL, text));
        }
        // An object with no namespace goes wherever it is applied, which may be where the other one is.
        let may_meet = |other: &&Header| {
            other.namespace != own_header.namespace && other.names_its_namespace != own_header.names_its_namespace
        };
        let headers = application.possible_objects().flat_map(|objects| {
            (objects.budgets.iter().filter(|it| it.matches(workload)).map(|it| &it.header))
                .chain(objects.autoscalers.iter().filter(|it| it.names(workload)).map(|it| &it.header))
                .chain(objects.quotas.iter().map(|it| &it.header))
                .chain(objects.limit_ranges.iter().map(|it| &it.header))
        });
        let strangers = IndexSet::<_>::from_iter(headers.filter(may_meet).map(Header::title));
        self.proviso_if(
            !strangers.is_empty(),
            Claim::ALL,
            &format!("if it is in another namespace than {}", listed(&strangers)),
        );
    }
}
