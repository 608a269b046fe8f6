//! `specs/services.orch` as a user of each peer would write it.

const STATES: [&str; 5] = ["stopped", "starting", "running", "stopping", "failed"];

#[derive(Clone, Copy)]
pub struct Services {
    pub size: usize,
    pub fan_out: usize,
}

/// A service's source state, target state and conditions.
type Rule = (&'static str, &'static str, Vec<String>);

fn joined(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    items.into_iter().collect::<Vec<_>>().join(separator)
}

impl Services {
    fn parent(self, service: usize) -> usize {
        (service - 1) / self.fan_out
    }

    fn children(self, service: usize) -> std::ops::Range<usize> {
        self.fan_out * service + 1..self.size.min(self.fan_out * (service + 1) + 1)
    }

    fn each(self, separator: &str, line: impl Fn(usize) -> String) -> String {
        joined((0..self.size).map(line), separator)
    }

    /// `link` is given a parent and its child.
    fn each_link(self, separator: &str, link: impl Fn(usize, usize) -> String) -> String {
        joined((1..self.size).map(|child| link(self.parent(child), child)), separator)
    }

    /// `running` and `down` say so of a service in the peer's language.
    fn rules(self, service: usize, running: impl Fn(usize) -> String, down: impl Fn(usize) -> String) -> Vec<Rule> {
        let served: Vec<String> = (service > 0).then(|| running(self.parent(service))).into_iter().collect();
        let mut rules = vec![("stopped", "starting", served.clone()), ("starting", "running", served.clone())];
        rules.extend(served.iter().map(|served| ("starting", "stopped", vec![format!("!({served})")])));
        rules.push(("running", "stopping", self.children(service).map(down).collect()));
        let free = [("starting", "failed"), ("running", "failed"), ("stopping", "stopped"), ("failed", "stopped")];
        rules.extend(free.map(|(source, target)| (source, target, Vec::new())));
        rules
    }

    /// With the first claim only.
    pub fn promela(self) -> String {
        let down = |s| format!("(s[{s}] == stopped || s[{s}] == failed)");
        let names = joined(STATES.iter().enumerate().map(|(number, state)| format!("#define {state} {number}")), "\n");
        let steps = self.each("\n", |s| {
            let step = |(source, target, conditions): Rule| {
                let guard = joined([format!("s[{s}] == {source}")].into_iter().chain(conditions), " && ");
                format!("  :: d_step {{ {guard} -> s[{s}] = {target} }}")
            };
            joined(self.rules(s, |parent| format!("s[{parent}] == running"), down).into_iter().map(step), "\n")
        });
        let ordered = self.each_link(" && ", |parent, s| format!("(s[{parent}] != stopping || {})", down(s)));
        format!(
            "{names}\nbyte s[{}];\nactive proctype services() {{\n  do\n{steps}\n  \
             :: d_step {{ !({ordered}) -> assert(false) }}\n  od\n}}\n",
            self.size
        )
    }

    pub fn smv(self) -> String {
        let (last, down) = (self.size - 1, |s| format!("(s{s} = stopped | s{s} = failed)"));
        let variables = self.each("\n", |s| format!("  s{s} : {{{}}};", STATES.join(", ")));
        let assignments = self.each("\n", |s| {
            let served = if s > 0 { format!("s{} = running", self.parent(s)) } else { "TRUE".into() };
            let unused =
                if self.children(s).is_empty() { "TRUE".into() } else { joined(self.children(s).map(down), " & ") };
            format!(
                "  init(s{s}) := stopped;
  next(s{s}) := case
    pick != {s} : s{s};
    s{s} = stopped & {served} : starting;
    s{s} = starting & {served} : {{running, failed}};
    s{s} = starting : {{stopped, failed}};
    s{s} = running & {unused} : {{stopping, failed}};
    s{s} = running : failed;
    TRUE : stopped;
  esac;"
            )
        });
        let ordered = self.each_link(" & ", |parent, s| format!("(s{parent} = stopping -> {})", down(s)));
        let [running, stopped] = ["running", "stopped"].map(|state| self.each(" & ", |s| format!("s{s} = {state}")));
        format!(
            "MODULE main\nIVAR pick : 0..{last};\nVAR\n{variables}\nASSIGN\n{assignments}
CTLSPEC AG ({ordered})
CTLSPEC AG EF ({running})
CTLSPEC AG EF ({stopped})
CTLSPEC AG (s{last} = running -> s{} = running)\n",
            self.parent(last)
        )
    }

    fn ispl_agent(self, s: usize) -> String {
        let line = |(source, target, conditions): Rule| {
            let picked = [format!("Environment.Action = p{s}"), format!("st = {source}")];
            format!("    st = {target} if {};", joined(picked.into_iter().chain(conditions), " and "))
        };
        let rules = self.rules(s, |other| format!("S{other}.Action = up"), |other| format!("S{other}.Action = down"));
        format!(
            "Agent S{s}
  Vars: st : {{{}}}; end Vars
  Actions = {{up, down, busy}};
  Protocol: st = running : {{up}}; st = stopped or st = failed : {{down}}; Other : {{busy}}; end Protocol
  Evolution:\n{}\n  end Evolution\nend Agent",
            STATES.join(", "),
            joined(rules.into_iter().map(line), "\n")
        )
    }

    pub fn ispl(self) -> String {
        let (last, picks) = (self.size - 1, self.each(", ", |s| format!("p{s}")));
        let agents = self.each("\n", |s| self.ispl_agent(s));
        let ordered = self.each_link(" and ", |parent, s| {
            format!("(!(S{parent}.st = stopping) or S{s}.st = stopped or S{s}.st = failed)")
        });
        let [running, stopped] =
            ["running", "stopped"].map(|state| self.each(" and ", |s| format!("S{s}.st = {state}")));
        format!(
            "Agent Environment
  Vars: on : boolean; end Vars
  Actions = {{{picks}}};
  Protocol: Other : {{{picks}}}; end Protocol
  Evolution: on = true if on = true; end Evolution
end Agent
{agents}
Evaluation
  ordered if {ordered};
  all_running if {running};
  all_stopped if {stopped};
  last_runs if S{last}.st = running;
  served if S{}.st = running;
end Evaluation
InitStates
  Environment.on = true and {stopped};
end InitStates
Formulae\n  AG ordered;\n  AG EF all_running;\n  AG EF all_stopped;\n  AG (last_runs -> served);\nend Formulae\n",
            self.parent(last)
        )
    }
}
