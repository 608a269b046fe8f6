//! Finds the fixed addresses and the subnets that the engine cannot give out.

use std::net::Ipv4Addr;

use indexmap::IndexSet;

use super::bindings::{rivals, take_turns};
use super::networks::{attachments, declaration, engine_name};
use crate::formats::compose::environment::Value;
use crate::formats::compose::fault::{Claim, Fault, Level};
use crate::formats::compose::project::Project;
use crate::formats::compose::quantities::is_in_subnet;
use crate::formats::compose::setting::Setting;

/// An address that a service asks for on a network.
struct Request {
    service: usize,
    network: Value,
    address: Value,
}

fn requests(project: &Project) -> Vec<Request> {
    let mut requests = Vec::new();
    for (service, _) in project.services.iter().enumerate().filter(|(_, service)| service.has_container()) {
        for (network, options) in attachments(&project.services[service]) {
            let addresses = ["ipv4_address", "ipv6_address"].into_iter().filter_map(|key| options.known_at(key));
            let request = |address| Request { service, network: network.clone(), address };
            requests.extend(addresses.filter(|address| !address.text.is_empty()).map(request));
        }
    }
    requests
}

/// Lists the address pools of a network that Compose creates. What an external one has is not known.
fn pools(project: &Project, network: &str) -> Option<Vec<Setting>> {
    let declared = declaration(project, network);
    let is_external = declared.as_ref().is_some_and(|declared| declared.get("external").is_some());
    (!is_external).then(|| declared.map(|declared| declared.items_at("ipam.config")).unwrap_or_default())
}

/// Says why the network cannot give the address out.
fn flaw(project: &Project, Request { network, address, .. }: &Request) -> Option<String> {
    let pools = pools(project, &network.text)?;
    let subnets: Vec<Value> = pools.iter().map(|pool| pool.known_at("subnet")).collect::<Option<_>>()?;
    let holding = subnets.iter().position(|subnet| is_in_subnet(&address.text, &subnet.text) != Some(false));
    let Some(holding) = holding else {
        return Some(format!("no subnet under `networks.{}.ipam` has this address", network.written));
    };
    // Unless another is named, the gateway has the first address of the subnet.
    let first = || {
        let start: Ipv4Addr = subnets[holding].text.split('/').next()?.parse().ok()?;
        Some(Ipv4Addr::from_bits(start.to_bits().checked_add(1)?).to_string())
    };
    let gateway = match pools[holding].get("gateway") {
        Some(gateway) => gateway.known().map(|gateway| gateway.text),
        None => first().filter(|_| pools[holding].get("ip_range").is_none()),
    };
    (gateway.as_ref() == Some(&address.text)).then(|| "this address is the gateway's".into())
}

fn unusable(project: &Project, request: &Request) -> Option<Fault> {
    if project.services[request.service].replicas > 1 {
        return Some(Fault::refusal(request.service, request.address.span, "replicas cannot share one address"));
    }
    // Compose also takes a network of that name that is there already, whatever its subnets.
    let may_exist = declaration(project, &request.network.text).is_some_and(|declared| declared.get("name").is_some());
    let fault = Fault::refusal(request.service, request.address.span, flaw(project, request)?);
    Some(Fault { level: Level::error_if(!may_exist), ..fault })
}

/// A job gives its address back when it ends.
fn taken_twice(project: &Project, requests: &[Request]) -> Vec<Fault> {
    let key = |it: &Request| format!("{} {}", it.address.text, engine_name(project, &it.network.text));
    let clashes = rivals(project, requests.iter().map(|it| (key(it), it.service, it.address.span)).collect());
    let pairs = Vec::from_iter(clashes.iter().map(|&(service, _, rival)| (service, rival)));
    let real = clashes.into_iter().zip(take_turns(project, &pairs)).filter(|(_, take_turns)| !take_turns);
    let fault = |((service, span, rival), _)| {
        let is_sure = [service, rival].iter().all(|&it: &usize| !project.lifetimes[it].may_end());
        let predicate = format!(
            "{} this address: it is already in use by",
            if is_sure { "cannot have" } else { "may fail to get" }
        );
        Fault::new(Claim::ComesUp, Level::error_if(is_sure), service, span, predicate).naming(rival, "")
    };
    real.map(fault).collect()
}

/// Two bridges cannot have subnets that overlap. Compose creates only the networks that are used.
fn overlapping_subnets(project: &Project) -> Vec<Fault> {
    let mut used = IndexSet::new();
    let mut earlier = Vec::<(String, String, usize)>::new();
    let mut found = Vec::new();
    for (index, service) in project.services.iter().enumerate() {
        for (network, _) in attachments(service).into_iter().filter(|(network, _)| used.insert(network.text.clone())) {
            let is_bridge = declaration(project, &network.text)
                .and_then(|it| it.known_at("driver"))
                .is_none_or(|it| it.text == "bridge");
            let name = engine_name(project, &network.text);
            let pools = pools(project, &network.text).filter(|_| is_bridge).unwrap_or_default();
            for subnet in pools.iter().filter_map(|pool| pool.known_at("subnet")) {
                let starts_in = |one: &str, other: &str| {
                    is_in_subnet(one.split('/').next().unwrap_or_default(), other) == Some(true)
                };
                let overlap = |(other_name, other, user): &(String, String, usize)| {
                    let overlaps =
                        *other_name != name && (starts_in(&subnet.text, other) || starts_in(other, &subnet.text));
                    project.profiles.first_with(index, *user).filter(|_| overlaps)
                };
                let fault = Fault::refusal_of_file(subnet.span, "this subnet overlaps with that of another network");
                found.extend(earlier.iter().find_map(overlap).map(|selection| fault.under(selection)));
                earlier.push((name.clone(), subnet.text, index));
            }
        }
    }
    found
}

pub fn faults(project: &Project) -> Vec<Fault> {
    let requests = requests(project);
    let unusable = requests.iter().filter_map(|request| unusable(project, request));
    unusable.chain(taken_twice(project, &requests)).chain(overlapping_subnets(project)).collect()
}
