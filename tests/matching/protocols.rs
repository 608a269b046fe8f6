//! Protocols written out by name: the paper's running example, and one pair for each rule that is easy to get wrong.

use downbeat::protocol::{Features, Protocol, State, Transition};

/// Lists of names are separated by spaces. The first state is the initial one.
pub struct Builder(pub Protocol);

pub fn protocol(name: &str, requires: &str, provides: &str) -> Builder {
    let names = |list: &str| list.split_whitespace().map(String::from).collect();
    let (operations, states, transitions) = Default::default();
    let (requirements, capabilities) = (names(requires), names(provides));
    Builder(Protocol {
        name: name.into(),
        requirements,
        capabilities,
        operations,
        states,
        transitions,
        ..Protocol::default()
    })
}

fn features(declared: &[String], list: &str) -> Features {
    list.split_whitespace().map(|name| declared.iter().position(|each| each == name).unwrap()).collect()
}

impl Builder {
    pub fn states(mut self, names: &str, needs: &str, offers: &str) -> Self {
        let (needs, offers) = (features(&self.0.requirements, needs), features(&self.0.capabilities, offers));
        let state = |name: &str| State { name: name.into(), needs: needs.clone(), offers: offers.clone() };
        self.0.states.extend(names.split_whitespace().map(state));
        self
    }

    pub fn operation(mut self, name: &str) -> Self {
        if !self.0.operations.iter().any(|each| each == name) {
            self.0.operations.push(name.into());
        }
        self
    }

    pub fn on(self, name: &str, from: &str, to: &str, needs: &str) -> Self {
        let mut protocol = self.operation(name).0;
        let operation = protocol.operations.iter().position(|each| each == name).unwrap();
        let [from, to] = [from, to].map(|name| protocol.states.iter().position(|state| state.name == name).unwrap());
        let (source, target) = (&protocol.states[from], &protocol.states[to]);
        let needs = &(&source.needs | &target.needs) | &features(&protocol.requirements, needs);
        let keeps = &source.offers & &target.offers;
        protocol.transitions.push(Transition { from, operation, to, needs, keeps });
        Builder(protocol)
    }
}

fn plain_server(name: &str, [absent, down, up]: [&str; 3]) -> Protocol {
    let states = protocol(name, "Host", "WebAppRuntime").states(absent, "", "").states(down, "", "");
    let installed = states.states(up, "Host", "WebAppRuntime").on("Install", absent, down, "Host");
    installed.on("Start", down, up, "").on("Stop", up, down, "").on("Uninstall", down, absent, "Host").0
}

pub fn server() -> Protocol {
    plain_server("Server", ["Unavailable", "Stopped", "Working"])
}

pub fn apache() -> Protocol {
    plain_server("Apache", ["Absent", "Down", "Up"])
}

/// `ready` is the state from which it starts. It has no way to stop yet.
fn any_tomcat(name: &str, idle: &str, ready: &str) -> Builder {
    protocol(name, "Host", "WebAppRuntime Console")
        .states(idle, "", "")
        .states("Running Paused", "Host", "WebAppRuntime Console")
        .on("Install", "NotInstalled", "Installed", "Host")
        .on("Configure", "Installed", ready, "Host")
        .on("Start", ready, "Running", "")
        .on("Start", "Paused", "Running", "")
        .on("Pause", "Running", "Paused", "")
        .operation("Stop")
        .on("Uninstall", ready, "NotInstalled", "Host")
}

pub fn tomcat() -> Protocol {
    any_tomcat("Tomcat", "NotInstalled Installed", "Installed").on("Stop", "Running", "Installed", "").0
}

pub fn strict_tomcat() -> Protocol {
    let unstoppable = Protocol { name: "StrictTomcat".into(), ..unstoppable_tomcat() };
    Builder(unstoppable).on("Stop", "Running", "Configured", "").0
}

pub fn unstoppable_tomcat() -> Protocol {
    any_tomcat("UnstoppableTomcat", "NotInstalled Installed Configured", "Configured").0
}

fn switch(name: &str, requires: &str) -> Builder {
    protocol(name, requires, "Data").states("Off", "", "").states("On", "", "Data")
}

pub fn either_way() -> Protocol {
    switch("EitherWay", "Disk Net").on("go", "Off", "On", "Disk").on("go", "Off", "On", "Net").0
}

pub fn two_doors() -> Protocol {
    switch("TwoDoors", "Disk Net").on("from_disk", "Off", "On", "Disk").on("from_net", "Off", "On", "Net").0
}

pub fn restarting() -> Protocol {
    switch("Restarting", "").on("start", "Off", "On", "").on("stop", "On", "Off", "").0
}

pub fn hot_reload() -> Protocol {
    let states = protocol("HotReload", "", "Data").states("Off", "", "").states("Old New", "", "Data");
    states.on("start", "Off", "Old", "").on("upgrade", "Old", "New", "").on("drain", "New", "Off", "").0
}

pub fn inert() -> Protocol {
    protocol("Inert", "", "Data").states("Ready", "", "Data").0
}

fn plain_and_full(name: &str) -> Builder {
    protocol(name, "", "Data Admin").states("Plain", "", "Data").states("Full", "", "Data Admin")
}

pub fn widening() -> Protocol {
    plain_and_full("Widening").on("widen", "Plain", "Full", "").0
}

pub fn widening_by_restart() -> Protocol {
    plain_and_full("WideningByRestart")
        .states("Off", "", "")
        .on("stop", "Plain", "Off", "")
        .on("start", "Off", "Full", "")
        .0
}

/// It needs power while it is on, so switching it off cannot be skipped.
pub fn powered(name: &str, on: &str, off: &str) -> Protocol {
    let states = protocol(name, "Power", "Data").states("Off", "", "").states("On", "Power", "Data");
    states.on(on, "Off", "On", "").on(off, "On", "Off", "").0
}

/// It takes `length` operations, all different, to switch on.
pub fn slow_start(length: usize) -> Protocol {
    let mut stages: Vec<String> = (0..=length).map(|stage| format!("Stage{stage}")).collect();
    stages[0] = "Off".into();
    stages[length] = "On".into();
    let states = switch("SlowStart", "").states(&stages[1..length].join(" "), "", "");
    let started = (0..length).fold(states, |so_far, n| so_far.on(&format!("boot{n}"), &stages[n], &stages[n + 1], ""));
    started.on("stop", "On", "Off", "").0
}
