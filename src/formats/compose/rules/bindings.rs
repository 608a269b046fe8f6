//! Finds what two containers both claim, and only one can have: a host port, or a container's name.

use std::ops::RangeInclusive;

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;

use super::networks::{attachments, declaration};
use super::waits::follows_completion;
use crate::budget::{Budget, Stop};
use crate::formats::compose::fault::{Advice, Claim, Fault, Level};
use crate::formats::compose::ports::Port;
use crate::formats::compose::project::Project;
use crate::formats::compose::service::Service;
use crate::formats::compose::setting::Setting;
use crate::source::Span;

/// The drivers of networks whose containers are reached directly, with no port on the host.
const DIRECT_DRIVERS: [&str; 2] = ["macvlan", "ipvlan"];

pub fn faults(project: &Project, budget: &Budget) -> Result<Vec<Fault>, Stop> {
    let mut found = port_clashes(project, budget)?;
    found.extend(name_clashes(project));
    Ok(found)
}

/// Whether the engine binds the ports that the service publishes.
fn binds_ports(project: &Project, service: &Service) -> bool {
    let leads_to_host = |network: &str| {
        let Some(declared) = declaration(project, network) else { return true };
        declared.known_at("internal").and_then(|flag| flag.flag()) != Some(true)
            && declared.known_at("driver").is_none_or(|driver| !DIRECT_DRIVERS.contains(&driver.text.as_str()))
    };
    service.has_container()
        && match service.network_mode() {
            Some(mode) => !["host", "none"].contains(&mode.as_str()) && !mode.contains(':'),
            None => attachments(service).iter().any(|(network, _)| leads_to_host(&network.text)),
        }
}

/// The host ports that one item of `ports` asks for.
struct Binding<'p> {
    service: usize,
    port: &'p Port,
    range: RangeInclusive<u16>,
    /// How many ports of the range its replicas take together.
    demand: usize,
}

impl Binding<'_> {
    /// Advises to publish other ports. The new item is shown only where it can simply replace the one that is written.
    fn republish(&self, published: &str, otherwise: &str) -> Advice {
        let Port { span, address, targets, protocol, is_literal, .. } = self.port;
        let address =
            address.map_or(String::new(), |it| if it.is_ipv6() { format!("[{it}]:") } else { format!("{it}:") });
        let protocol = if *protocol == "tcp" { String::new() } else { format!("/{protocol}") };
        let advice = Advice::replace("ports", *span, &format!("{address}{published}:{}{protocol}", targets.start()));
        if *is_literal { advice } else { advice.worded(otherwise) }
    }

    /// Advises a port that nothing in the project publishes, and reserves it.
    fn move_away(&self, taken: &mut FixedBitSet) -> Option<Advice> {
        let later = usize::from(*self.range.start())..taken.len();
        let free = Some(later).filter(|_| self.range.len() == 1)?.find(|&port| !taken[port])?;
        taken.insert(free);
        Some(self.republish(&free.to_string(), "publish another port"))
    }

    /// Advises a range with a port for each replica.
    fn widen(&self, project: &Project, taken: &FixedBitSet) -> Option<Advice> {
        let first = usize::from(*self.range.start());
        let last = first + self.demand - 1;
        let is_free = last < taken.len() && !taken.contains_any_in_range(usize::from(*self.range.end()) + 1..last + 1);
        let words = "publish a range with a port for each";
        (is_free && self.port.targets.len() == 1).then(|| {
            let advice = self.republish(&format!("{first}-{last}"), words);
            // The size of the range would show the value of a variable.
            let counts = ["scale", "deploy.replicas"].map(|path| project.services[self.service].settings.at(path));
            if counts.iter().flatten().all(Setting::is_literal) { advice } else { advice.worded(words) }
        })
    }

    fn fault(&self, level: Level, reason: &str) -> Fault {
        let verb = if level == Level::Error { "cannot" } else { "may fail to" };
        let predicate = format!("{verb} bind the host port `{}`{reason}", self.port.shown);
        Fault::new(Claim::ComesUp, level, self.service, self.port.span, predicate)
    }

    /// Tells how sure it is that two bindings whose ranges overlap clash, if they can. `rival_demand` counts the ports
    /// of all the rivals so far that take any free one.
    fn clash_with(&self, other: &Binding, rival_demand: &mut usize) -> Option<Level> {
        let span = *self.range.start().min(other.range.start())..=*self.range.end().max(other.range.end());
        if self.demand + other.demand > span.len() {
            return Some(Level::Error);
        }
        // The engine gives a range its first free port, so the order in which containers start decides.
        *rival_demand += other.demand;
        let are_both_free = self.port.takes_any() && other.port.takes_any();
        (!are_both_free || self.demand + *rival_demand > self.range.len().min(other.range.len()))
            .then_some(Level::Warning)
    }
}

/// Lists the bindings by their first port, and then in the order of the services' names.
fn bindings(project: &Project) -> Vec<Binding<'_>> {
    let mut bindings = Vec::new();
    for (index, service) in project.services.iter().enumerate() {
        for port in service.ports.iter().filter(|_| binds_ports(project, service)) {
            let Some(range) = port.published.clone() else { continue };
            let for_each = if port.takes_any() { 1 } else { range.len() };
            bindings.push(Binding { service: index, port, range, demand: for_each * service.replicas as usize });
        }
    }
    bindings.sort_by_key(|binding| (*binding.range.start(), &project.services[binding.service].name));
    bindings
}

/// A binding that may clash with an earlier one.
struct Clash<'b> {
    binding: &'b Binding<'b>,
    earlier: &'b Binding<'b>,
    level: Level,
}

impl Clash<'_> {
    fn fault(&self, taken: &mut FixedBitSet) -> Fault {
        let Clash { binding, earlier, level } = *self;
        if binding.service != earlier.service {
            let fault = binding.fault(level, ": port is already allocated to").naming(earlier.service, "");
            return fault.advising(binding.move_away(taken));
        }
        let advice = match binding.port.span.file == earlier.port.span.file {
            true => binding.move_away(taken),
            false => Some(
                Advice::replace("ports", earlier.port.span, "1")
                    .worded("tag these `ports` with `!override`, as they are added to the earlier ones"),
            ),
        };
        binding.fault(level, " twice").advising(advice)
    }
}

/// Sweeps over the ports, and holds each binding against the earlier ones whose ranges are still open. For each binding
/// it returns the clashes up to the first sure one.
fn clashes<'b>(project: &Project, bindings: &'b [Binding<'b>], budget: &Budget) -> Result<Vec<Clash<'b>>, Stop> {
    let mut clashes = Vec::new();
    let mut open = Vec::<&Binding>::new();
    for binding in bindings.iter().filter(|binding| binding.demand <= binding.range.len()) {
        budget.poll()?;
        open.retain(|earlier| earlier.range.end() >= binding.range.start());
        let mut rival_demand = 0;
        for &earlier in &open {
            let is_same_service = earlier.service == binding.service;
            let can_meet = project.profiles.first_with(binding.service, earlier.service).is_some()
                && binding.port.shares_address_with(earlier.port)
                && !(is_same_service && binding.port.repeats(earlier.port));
            let Some(level) = can_meet.then(|| binding.clash_with(earlier, &mut rival_demand)).flatten() else {
                continue;
            };
            // A job gives its port back when it ends.
            let has_job =
                !is_same_service && [binding, earlier].iter().any(|it| project.lifetimes[it.service].may_end());
            clashes.push(Clash { binding, earlier, level: if has_job { Level::Warning } else { level } });
            if level == Level::Error && !has_job {
                break;
            }
        }
        open.push(binding);
    }
    Ok(clashes)
}

fn port_clashes(project: &Project, budget: &Budget) -> Result<Vec<Fault>, Stop> {
    let bindings = bindings(project);
    let mut taken = FixedBitSet::with_capacity(usize::from(u16::MAX) + 1);
    bindings.iter().for_each(|it| taken.insert_range(usize::from(*it.range.start())..usize::from(*it.range.end()) + 1));
    let short = bindings.iter().filter(|binding| binding.demand > binding.range.len());
    let mut found = Vec::from_iter(
        short.map(|it| it.fault(Level::Error, " for every replica").advising(it.widen(project, &taken))),
    );
    let clashes = clashes(project, &bindings, budget)?;
    let pairs = Vec::from_iter(clashes.iter().map(|clash| (clash.binding.service, clash.earlier.service)));
    let real = clashes.into_iter().zip(take_turns(project, &pairs)).filter(|(_, take_turns)| !take_turns);
    let real = Vec::from_iter(real.map(|(clash, _)| clash));
    // One finding for a line is enough, and it is the gravest.
    let gravest = real
        .chunk_by(|one, other| std::ptr::eq(one.binding, other.binding))
        .filter_map(|of_one| of_one.iter().min_by_key(|it| it.level));
    found.extend(gravest.map(|clash| clash.fault(&mut taken)));
    Ok(found)
}

/// For each pair of services, tells whether one starts only after the other has completed.
pub fn take_turns(project: &Project, pairs: &[(usize, usize)]) -> Vec<bool> {
    let both_ways = Vec::from_iter(pairs.iter().flat_map(|&(one, other)| [(one, other), (other, one)]));
    follows_completion(project, &both_ways).chunks(2).map(|answers| answers.contains(&true)).collect()
}

/// Of the services that claim the same key, pairs each with the first one that it can start with.
pub fn rivals(project: &Project, mut claims: Vec<(String, usize, Span)>) -> Vec<(usize, Span, usize)> {
    claims.sort_by_key(|&(_, service, _)| &project.services[service].name);
    let mut holders = IndexMap::<String, Vec<usize>>::new();
    let mut pairs = Vec::new();
    for (key, service, span) in claims {
        let earlier = holders.entry(key).or_default();
        let rival = earlier.iter().find(|&&other| project.profiles.first_with(service, other).is_some());
        pairs.extend(rival.map(|&rival| (service, span, rival)));
        earlier.push(service);
    }
    pairs
}

/// Compose compares the names of all services that it selects, even of those with no replica.
fn name_clashes(project: &Project) -> Vec<Fault> {
    let claim = |(index, service): (usize, &Service)| {
        let name = service.settings.known_at("container_name").filter(|name| !name.text.is_empty())?;
        Some((name.text, index, service.line_of("container_name")))
    };
    let claims = Vec::from_iter(project.services.iter().enumerate().filter_map(claim));
    let replicated = claims.iter().filter(|&&(_, service, _)| project.services[service].replicas > 1);
    let mut found = Vec::from_iter(replicated.map(|&(_, service, span)| {
        Fault::refusal(service, span, "a container name must be unique, and there are replicas")
    }));
    let taken = |(service, span, rival)| {
        Fault::refusal(service, span, "the container name is already in use by").naming(rival, "")
    };
    found.extend(rivals(project, claims).into_iter().map(taken));
    found.into_iter().map(|fault| fault.advising(Advice::remove("container_name"))).collect()
}
