//! Finds the workloads that have to be checked together with one, because a rule of one speaks of another's pods.

use crate::formats::kubernetes::application::Application;
use crate::formats::kubernetes::claims::{Caveat, Claim};
use crate::formats::kubernetes::cluster::Cluster;
use crate::formats::kubernetes::member::Member;
use crate::formats::kubernetes::objects::Labels;
use crate::formats::kubernetes::objects::placement::{NAMESPACE_LABEL, Term};
use crate::formats::kubernetes::objects::workload::Workload;
use crate::protocol::topology::listed;

/// The most workloads in one model. Their placements multiply.
pub const MAX_CAST: usize = 6;

/// Whether a term of `owner`, whose pod has `own_labels`, selects a pod of `other` with `labels`.
pub fn selects(term: &Term, owner: &Workload, own_labels: &Labels, other: &Workload, labels: &Labels) -> bool {
    let namespace = &other.header.namespace;
    let is_in_namespace = || match &term.namespace_selector {
        None if term.namespaces.is_empty() => *namespace == owner.header.namespace,
        None => term.namespaces.contains(namespace),
        Some(selector) => {
            term.namespaces.contains(namespace) || selector.matches(|key| (key == NAMESPACE_LABEL).then_some(namespace))
        }
    };
    let agrees = |key: &String| own_labels.get(key).map(|value| labels.get(key) == Some(value));
    term.selector.as_ref().is_some_and(|selector| selector.selects(labels))
        && is_in_namespace()
        && term.match_keys.iter().all(|key| agrees(key) != Some(false))
        && term.mismatch_keys.iter().all(|key| agrees(key) != Some(true))
}

/// Whether a term of one workload selects the pods of another, which are never of the same revision.
pub fn selects_other(term: &Term, owner: &Workload, other: &Workload) -> bool {
    selects(term, owner, &owner.pod.labels, other, &other.pod.labels)
        && !owner.revision_label().is_some_and(|label| term.match_keys.iter().any(|key| key == label))
}

fn repels(owner: &Workload, other: &Workload) -> bool {
    owner.pod.placement.anti_affinity.iter().any(|term| selects_other(term, owner, other))
}

/// Whether the two keep each other off a node, or out of a domain.
pub fn exclude_each_other(first: &Workload, second: &Workload) -> bool {
    let shares_a_port =
        first.pod.host_ports.iter().any(|port| second.pod.host_ports.iter().any(|it| it.clashes_with(port)));
    shares_a_port || repels(first, second) || repels(second, first)
}

/// Whether the workload's affinity or spread counts the other's pods.
pub fn counts(owner: &Workload, other: &Workload) -> bool {
    let placement = &owner.pod.placement;
    let mut terms = placement.affinity.iter().chain(placement.spreads.iter().map(|spread| &spread.term));
    terms.any(|term| selects_other(term, owner, other))
}

/// Whether the two ask for different like nodes. Nothing says whether those overlap, and they are taken not to.
pub fn are_taken_to_be_apart(cluster: &Cluster, first: &Member, second: &Member) -> bool {
    let [first, second] = [first, second].map(|member| &member.workload.pod.placement.nodes);
    let are_named = first.hosts().is_some() || second.hosts().is_some();
    matches!(cluster, Cluster::Alike { .. }) && !first.is_empty() && !second.is_empty() && first != second && !are_named
}

/// Lists the workloads that bear on this one, each with whether it does so through the scheduler, and not only a budget.
fn links(application: &Application, index: usize) -> Vec<(usize, bool)> {
    let member = &application.members[index];
    let workload = &member.workload;
    let budgets =
        Vec::from_iter(application.objects.budgets.iter().filter(|it| !workload.is_daemon() && it.selects(workload)));
    let link = |other: usize| {
        let neighbour = &application.members[other];
        let is_by_scheduler = counts(workload, &neighbour.workload)
            || (exclude_each_other(workload, &neighbour.workload)
                && !are_taken_to_be_apart(&application.cluster, member, neighbour));
        let is_linked = is_by_scheduler || budgets.iter().any(|budget| budget.selects(&neighbour.workload));
        (is_linked && neighbour.sizes.most > 0).then_some((other, is_by_scheduler))
    };
    application.others(index).filter_map(link).collect()
}

/// Adds all that bear on these workloads, directly or not. Gives `None` if they are too many, or two are variants.
pub fn closure(application: &Application, mut cast: Vec<usize>) -> Option<Vec<usize>> {
    let mut done = 0;
    while done < cast.len() && cast.len() <= MAX_CAST {
        let new = Vec::from_iter(
            links(application, cast[done]).into_iter().map(|(other, _)| other).filter(|it| !cast.contains(it)),
        );
        cast.extend(new);
        done += 1;
    }
    let are_distinct =
        || cast.iter().all(|&one| application.others(one).filter(|it| cast.contains(it)).count() == cast.len() - 1);
    (cast.len() <= MAX_CAST && are_distinct()).then_some(cast)
}

/// Returns the subject with its neighbours, or alone and with a doubt if they cannot all be in one model.
pub fn cast(application: &Application, subject: usize, caveats: &mut Vec<Caveat>) -> Vec<usize> {
    let title = |index: usize| application.members[index].title();
    let member = &application.members[subject];
    let is_apart = |&other: &usize| {
        let other = &application.members[other];
        exclude_each_other(&member.workload, &other.workload)
            && are_taken_to_be_apart(&application.cluster, member, other)
    };
    let apart = Vec::from_iter(application.others(subject).filter(is_apart).map(title));
    if !apart.is_empty() {
        caveats.push(Caveat::proviso(Claim::ALL, format!("on other nodes than {}", listed(apart))));
    }
    let is_out_of_reach = |other: &&Member| {
        let affinity = &member.workload.pod.placement.affinity;
        affinity.iter().any(|term| selects_other(term, &member.workload, &other.workload))
            && !member.workload.pod.placement.nodes.overlaps(&other.workload.pod.placement.nodes)
    };
    let others = application.others(subject).map(|other| &*application.members[other]);
    if let Some(other) = others.filter(|_| application.cluster.listed().is_empty()).find(is_out_of_reach) {
        let text = format!("it has affinity to `{}`, which selects other nodes; give the nodes", other.title());
        caveats.push(Caveat::doubt(Claim::ALL, text));
    }
    closure(application, vec![subject]).unwrap_or_else(|| {
        let links = links(application, subject);
        let claims =
            if links.iter().any(|&(_, is_by_scheduler)| is_by_scheduler) { Claim::ALL } else { Claim::ON_DRAINS };
        let names = listed(links.iter().map(|&(other, _)| title(other)));
        caveats.push(Caveat::doubt(
            claims,
            format!("it shares a rule with {names}, and they cannot all be checked together"),
        ));
        vec![subject]
    })
}
