//! A test for each obligation that an argument from a graph can fail.

use downbeat::certificate::{Argument, Certificate};
use downbeat::check::Subject;
use downbeat::verify::Obligation;

use crate::forging::unmet;
use crate::{read, spec};

const STACK: &str = "protocol Db {
  provides Data
  initial state Off
  state On offers Data
  start: Off -> On
  stop: On -> Off
}
protocol App {
  requires Data
  initial state Off
  state On needs Data
  start: Off -> On
  stop: On -> Off
}
topology Stack {
  node db: Db
  node app: App { Data -> db.Data }
  plan up { db.start app.start }
}";

#[track_caller]
fn after(texts: [&str; 2], claim: &str, edit: impl FnOnce(&mut Certificate)) -> Obligation {
    let [before, now] = texts.map(|text| spec(text, false));
    unmet(Subject::Deployment(&before.deployments[0]), Subject::Deployment(&now.deployments[0]), claim, edit)
}

fn changed(old: &str, new: &str) -> String {
    assert!(STACK.contains(old));
    STACK.replacen(old, new, 1)
}

#[test]
fn a_topology_with_handlers_is_not_faultless() {
    assert_eq!(
        after([STACK, &changed("needs Data\n", "needs Data\n on fault On -> Off\n")], "faults_handled", |_| ()),
        Obligation::Faultless
    );
}

#[test]
fn a_node_has_to_stay_in_its_states() {
    assert_eq!(
        after([&changed("  start: Off -> On\n", "").replace("db.start ", ""), STACK], "deployable", |_| ()),
        Obligation::Confined
    );
}

#[test]
fn a_confinement_has_to_keep_a_node_from_its_goal() {
    let everything = ["db", "app"].map(|node| (node.to_owned(), vec!["Off".to_owned(), "On".to_owned()]));
    let forge = |certificate: &mut Certificate| {
        *certificate = Certificate { holds: false, argument: Argument::Confinement(everything.into()), example: None }
    };
    assert_eq!(after([STACK; 2], "deployable", forge), Obligation::Obstructed);
}

#[test]
fn a_node_cannot_come_before_itself() {
    let selfish = changed("needs Data\n", "needs Data offers Own\n  provides Own\n").replace("db.Data", "app.Own");
    assert_eq!(after([STACK, &selfish], "recoverable", |_| ()), Obligation::ProvidersFirst);
    let chain = "a: {image: a, depends_on: [b]}, b: {image: b}";
    assert_eq!(in_compose([chain, &chain.replace("[b]", "[a]")], "comes_up"), Obligation::Waits);
}

#[test]
fn a_step_has_to_name_its_own_operation_and_end() {
    let other_operation = |certificate: &mut Certificate| {
        let Argument::Ascent(climbs) = &mut certificate.argument else { panic!() };
        climbs[0].up["Off"] = "stop".into();
    };
    assert_eq!(after([STACK; 2], "recoverable", other_operation), Obligation::Way);
    let other_end = |certificate: &mut Certificate| {
        let Argument::Schedule(ends) = &mut certificate.argument else { panic!() };
        ends[1] = "Off".into();
    };
    assert_eq!(after([STACK; 2], "up", other_end), Obligation::Enabled);
}

#[test]
fn providers_have_to_come_first() {
    let backwards = |certificate: &mut Certificate| {
        let Argument::Ascent(climbs) = &mut certificate.argument else { panic!() };
        climbs.reverse();
    };
    assert_eq!(after([STACK; 2], "recoverable", backwards), Obligation::ProvidersFirst);
}

#[test]
fn each_state_has_to_have_a_way() {
    assert_eq!(after([STACK, &changed("  stop: On -> Off\n", "")], "removable", |_| ()), Obligation::Way);
}

#[test]
fn each_call_has_to_be_enabled_in_every_interleaving() {
    assert_eq!(
        after([STACK, &changed("db.start app.start", "parallel { db.start app.start }")], "up", |_| ()),
        Obligation::Enabled
    );
}

#[track_caller]
fn in_compose(services: [&str; 2], claim: &str) -> Obligation {
    let [before, now] = services.map(|services| read(&[("compose.yaml", &format!("services: {{{services}}}"))]));
    unmet(Subject::Deployment(&before.deployments[0]), Subject::Deployment(&now.deployments[0]), claim, |_| ())
}

#[test]
fn an_order_or_a_cycle_has_to_follow_the_dependencies() {
    let (chain, circle) = (
        "a: {image: a, depends_on: [b]}, b: {image: b}",
        "a: {image: a, depends_on: [b]}, b: {image: b, depends_on: [a]}",
    );
    assert_eq!(in_compose([chain, circle], "comes_up"), Obligation::Waits);
    assert_eq!(in_compose([circle, chain], "comes_up"), Obligation::Waits);
}

#[test]
fn an_inspections_verdict_has_to_be_the_readers() {
    let lost = "a: {image: a, restart: always, depends_on: [b]}, b: {image: b}";
    let kept = lost.replace("image: b", "image: b, restart: always");
    assert_eq!(in_compose([&kept, lost], "survives_reboot"), Obligation::Findings);
    assert_eq!(in_compose([lost, &kept], "survives_reboot"), Obligation::Findings);
}
