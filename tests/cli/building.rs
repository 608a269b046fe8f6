//! A system that is built from Rust out of a library's modules is reported in the file that it was built from.

use downbeat::check::{self, Options, Verdict};
use downbeat::load::build::{At, Expr};
use downbeat::load::{self, Settings, Spec};
use downbeat::report::{diagnostics, text};
use downbeat::source::{Diagnostic, Sources, Span};

use crate::folder_with;

const LIBRARY: &[u8] = b"
module Service(Replica: type, PORTS: list of 1..9 size 2, MINIMUM: int, def may_start: bool = true) {
  var running: set of Replica = {}
  var spare: 1..MINIMUM = 1
  def is_up = len(running) >= MINIMUM
  action start(r: Replica) when may_start { running := running + {r} }
  event crash(r: Replica) { running := running - {r} }
  invariant needs_met: running == {} or may_start
}";
const STACK: &str = "services:
  db: {environment: {KEY: hunter2}}
  web:
    depends_on: [db]
    ports: [8]
    replicas: 2
";

/// Builds a system from `STACK`, in which `web` has this port and this number as its minimum of replicas.
fn built(port: impl Fn(At) -> Expr, minimum: i64) -> (Result<Spec, Vec<Diagnostic>>, Sources) {
    let folder = folder_with(&[("service.orch", LIBRARY)]);
    let mut sources = Sources::default();
    let file = sources.add_confidential(folder.path().join("stack.yaml"), STACK.into());
    let [top, db, web, depends_on, ports, replicas] =
        ["services", "db", "web", "depends_on", "ports", "replicas"].map(|key| {
            let start = STACK.find(key).unwrap();
            At(Span { file, start, end: start + key.len() })
        });
    let of_db = [
        db.argument("Replica", db.name("bool")),
        db.argument("PORTS", db.list([])),
        db.argument("MINIMUM", db.call("ceil_div", [db.int(1), db.int(2)])),
    ];
    let of_web = [
        replicas.argument("Replica", replicas.name("web replica")),
        ports.argument("PORTS", ports.list([port(ports)])),
        replicas.argument("MINIMUM", replicas.int(minimum)),
        depends_on.argument("may_start", depends_on.member("db", "is_up")),
    ];
    let parts = vec![
        replicas.range("web replica", replicas.int(1), replicas.int(2)),
        db.instance("db", "Service", of_db),
        web.instance("web", "Service", of_web),
    ];
    let items = vec![top.import("std:kubernetes"), top.import("service.orch"), top.system("stack", parts)];
    (load::load_built(file, items, &Settings::default(), &mut sources), sources)
}

fn place(span: Span, sources: &Sources) -> String {
    sources.locate(span).to_string().rsplit(std::path::MAIN_SEPARATOR).next().unwrap().into()
}

#[test]
fn claims_and_the_steps_of_a_trace_are_placed_at_their_instances() {
    let (spec, sources) = built(|at| at.int(8), 2);
    let model = &spec.unwrap().models[0];
    for step in model.steps.iter().filter(|step| step.span.is_some()) {
        let expected = if step.label.starts_with("db.") { "stack.yaml:2:3" } else { "stack.yaml:3:3" };
        assert_eq!(place(step.span.unwrap(), &sources), expected, "{}", step.label);
    }
    let checked = check::system(model, &Options::default()).unwrap();
    let failed = checked.results.iter().filter(|result| result.verdict == Verdict::Fails);
    let failed: Vec<_> = failed.map(|result| format!("{} {}", result.claim, place(result.span, &sources))).collect();
    assert_eq!(failed, ["web.needs_met stack.yaml:3:3"]);
    let report = text::verdicts(&checked, &sources, text::Detail::All);
    assert!(report.contains("web.start(") && report.contains("db.crash(") && !report.contains("hunter2"), "{report}");
}

#[test]
fn an_error_is_placed_at_its_argument_or_else_at_the_instance() {
    for ((spec, sources), expected, cause) in [
        (built(|at| at.bool(true), 2), "stack.yaml:5:5", "bool"),
        (built(|at| at.int(80), 2), "stack.yaml:5:5", "80"),
        (built(|at| at.int(8), 0), "stack.yaml:3:3", "1..MINIMUM"),
    ] {
        let errors = spec.err().unwrap();
        let shown = diagnostics::render(&errors[0], &sources);
        assert_eq!(place(errors[0].span.unwrap(), &sources), expected, "{shown}");
        assert!(shown.contains(cause) && !shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn a_standard_module_is_placed_likewise() {
    let mut sources = Sources::default();
    let file = sources.add_confidential("stack.yaml", STACK.into());
    let top = At(Span::start_of(file));
    let start = STACK.find("web").unwrap();
    let web = At(Span { file, start, end: start + "web".len() });
    let lease = web.instance("lease", "Lease", [web.argument("Client", web.name("bool"))]);
    let items = vec![top.import("std:lease"), top.system("stack", vec![lease])];
    let spec = load::load_built(file, items, &Settings::default(), &mut sources).unwrap();
    let steps = spec.models[0].steps.iter().filter(|step| step.label.starts_with("lease."));
    let mut places: Vec<Option<Span>> = steps.map(|step| step.span).collect();
    places.dedup();
    assert_eq!(places, [Some(web.0)]);
}
