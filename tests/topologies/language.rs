//! Topologies in specs, and the systems that drive them.

use downbeat::check::{self, Engine, Options};

use crate::{checked, checked_by, edges, read, refused, said, spec, troubles};

const PROTOCOLS: &str = "
protocol Vm { provides Host  initial state Off  goal state On offers Host  Start: Off -> On  Stop: On -> Off }
protocol App { requires Host  initial state Down  goal state Up needs Host  Start: Down -> Up  Stop: Up -> Down }
";

fn with_protocols(text: &str) -> String {
    format!("{PROTOCOLS}{text}")
}

#[test]
fn arrays_bind_by_index_by_condition_and_as_a_whole() {
    let text = with_protocols(
        "topology Base { node vm[0..1]: Vm }
         topology T extends Base {
           node app[i: 0..2]: App { Host -> vm[i].Host when i < 2  open Host when i == 2 }
           node front: App { Host -> vm.Host }
         }",
    );
    let mut spec = read(&[("a.orch", &text)]);
    spec.deployments.remove(0);
    assert_eq!(edges(&spec), ["app[0] vm[0]", "app[1] vm[1]", "front vm[0]", "front vm[1]"]);
    assert_eq!(checked_by(Engine::Auto, &spec.deployments[0]).open, ["app[2].Host"]);
}

#[test]
fn a_plan_has_to_work_in_every_interleaving() {
    let text = with_protocols(
        "topology T {
           node vm[0..1]: Vm
           node app[i: 0..1]: App { Host -> vm[i].Host }
           plan pairs { parallel { for i in 0..1 { vm[i].Start  app[i].Start } } }
           plan race { parallel { vm[0].Start  app[0].Start } }
           plan labelled { parallel { a: vm[0].Start  b: vm[1].Start  c after a: app[0].Start } }
           plan early from up { vm[0].Stop }
           plan late from up, app[0] is Down { vm[0].Stop }
           invariant backed: app[0] is Up -> vm[0] is On
           reachable never: app[0] is Up and vm[0] is Off
         }",
    );
    let checked = checked(&[("a.orch", &text)]);
    assert_eq!(troubles(&checked), ["race fails", "early fails", "never fails"]);
    let said = said(&checked);
    assert!(said.contains("`app[0].Start` is not enabled: it needs `Host`, but `vm[0]` is Off"), "{said}");
    assert!(said.contains("it takes `Host` away, but `app[0]` is Up"), "{said}");
}

#[test]
fn a_system_may_only_call_what_is_enabled() {
    let system = |guard: &str| {
        let text = with_protocols(&format!(
            "topology T {{ node vm: Vm  node app[0..1]: App {{ Host -> vm.Host }} }}
             system S {{ drives T
               var next: 0..1 = any
               action boot when vm is Off {{ call vm.Start }}
               action start when {guard} {{ call app[next].Start  next := 1 - next }}
               final when up(T)
               settles up: up(T) }}"
        ));
        let options = Options { both_engines: true, ..Options::default() };
        troubles(&check::system(&spec(&text, false).models[0], &options).unwrap())
    };
    assert_eq!(system("enabled(app[next].Start)"), [""; 0]);
    assert_eq!(
        system("app[next] is Down"),
        ["in_range unknown", "calls_enabled fails", "no_deadlock unknown", "up unknown"]
    );
}

#[test]
fn claims_that_need_a_goal_are_unknown_without_one() {
    let text = "protocol P { initial state A  state B  Go: A -> B }  topology T { node n: P }";
    assert_eq!(
        troubles(&checked(&[("a.orch", text)])),
        ["deployable unknown", "recoverable unknown", "removable fails"]
    );
}

#[test]
fn mistakes_are_named() {
    for (text, because) in [
        ("topology T { node app: App }", "`app` leaves `Host` unbound"),
        ("topology T { node vm: Vm  node app: App { Host -> vm.Hots } }", "`Vm` has no capability `Hots`"),
        ("topology T { node vm: Vm  node app: App { Host -> vm.Host  open Host } }", "both bound and open"),
        ("topology T { node vm[0..1]: Vm  plan p { vm[2].Start } }", "outside 0..1"),
        ("topology T { node vm: Vm  plan p { vm.Boot } }", "`Vm` has no operation `Boot`"),
        ("topology T { node vm: Vm  plan p { a after b: vm.Start } }", "no earlier step has the label `b`"),
        ("topology T extends T { node vm: Vm }", "ends up extending itself"),
        ("topology T { node vm: Vm }  system S { drives T  action a { vm := On } }", "moves only by its protocol"),
        ("protocol P { initial state A  state B  on fault A -> B }", "E503"),
    ] {
        refused(&[("a.orch", &with_protocols(text))], because);
    }
}

#[test]
fn a_spec_adds_claims_to_a_file_that_it_imports() {
    let spec = r#"import "compose.yaml" as Shop
        topology Mine extends Shop {
          invariant ordered: web is running -> not db is stopped
          invariant wrong: db is running -> web is running
        }"#;
    let compose = "services: {web: {image: a, depends_on: [db]}, db: {image: b}}";
    assert_eq!(troubles(&checked(&[("a.orch", spec), ("compose.yaml", compose)])), ["wrong fails"]);
}
