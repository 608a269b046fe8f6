//! The sets of profiles under which a project is checked, and the services that start under each.

use indexmap::IndexMap;

use super::service::Service;

/// The index of a set of profiles that is checked. The first has those that are always on, and each other one more.
pub type Selection = usize;
pub const DEFAULT_SELECTION: Selection = 0;

/// The profiles that are on in every selection.
#[derive(Clone, Default)]
pub struct Enabled {
    pub profiles: Vec<String>,
    /// Whether the user has asked for just these, so that no other profile is tried.
    pub is_exact: bool,
}

/// The selections under which a service starts.
#[derive(Clone, PartialEq, Eq)]
pub enum Activity {
    Always,
    /// They are in ascending order.
    Under(Vec<Selection>),
}

impl Activity {
    pub fn includes(&self, selection: Selection) -> bool {
        match self {
            Activity::Always => true,
            Activity::Under(selections) => selections.binary_search(&selection).is_ok(),
        }
    }

    /// Returns the first selection under which both start.
    pub fn first_shared_with(&self, other: &Activity) -> Option<Selection> {
        match (self, other) {
            (Activity::Always, Activity::Always) => Some(DEFAULT_SELECTION),
            (Activity::Under(listed), other) | (other, Activity::Under(listed)) => {
                listed.iter().copied().find(|&selection| other.includes(selection))
            }
        }
    }
}

/// All selections of a project.
pub struct Profiles {
    /// The profile that each selection after the first adds: its name, and the form in which that is shown.
    added: IndexMap<String, String>,
    /// For each service, when it starts.
    pub activity: Vec<Activity>,
}

impl Profiles {
    pub fn new(services: &[Service], enabled: &Enabled) -> Self {
        let listed = services.iter().flat_map(|service| &service.profiles).filter(|_| !enabled.is_exact);
        let added: IndexMap<_, _> = listed.map(|profile| (profile.text.clone(), profile.written.clone())).collect();
        let activity = |service: &Service| {
            let names = || service.profiles.iter().map(|profile| &profile.text);
            let is_enabled = |name: &String| enabled.profiles.iter().any(|on| on == name || on == "*");
            if service.profiles.is_empty() || names().any(is_enabled) {
                return Activity::Always;
            }
            let mut selections = Vec::from_iter(names().filter_map(|name| Some(added.get_index_of(name)? + 1)));
            // Where no profile is asked for, Compose asks for the one with no name.
            let is_default = enabled.profiles.is_empty() && names().any(String::is_empty);
            selections.extend(is_default.then_some(DEFAULT_SELECTION));
            selections.sort_unstable();
            selections.dedup();
            Activity::Under(selections)
        };
        Profiles { activity: services.iter().map(activity).collect(), added }
    }

    pub fn selections(&self) -> std::ops::Range<Selection> {
        0..self.added.len() + 1
    }

    /// Returns the profile that a selection adds, as it is shown.
    pub fn added_by(&self, selection: Selection) -> Option<&str> {
        Some(self.added.get_index(selection.checked_sub(1)?)?.1)
    }

    /// Returns the first selection under which the service starts and `is_wanted` is true.
    pub fn first_where(&self, service: usize, is_wanted: impl Fn(Selection) -> bool) -> Option<Selection> {
        match &self.activity[service] {
            Activity::Always => self.selections().find(|&selection| is_wanted(selection)),
            Activity::Under(listed) => listed.iter().copied().find(|&selection| is_wanted(selection)),
        }
    }

    /// Returns the first selection under which `service` starts and `other` does not.
    pub fn first_without(&self, service: usize, other: usize) -> Option<Selection> {
        let other = Some(&self.activity[other]).filter(|other| **other != Activity::Always)?;
        self.first_where(service, |selection| !other.includes(selection))
    }

    /// Returns the first selection under which both services start.
    pub fn first_with(&self, service: usize, other: usize) -> Option<Selection> {
        self.activity[service].first_shared_with(&self.activity[other])
    }
}
