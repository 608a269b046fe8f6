//! Properties of the findings on seeded random Compose projects, which are built as JSON so that they can be edited.

use downbeat::check::{Checked, Engine, Evidence, Severity, Verdict};
use downbeat::load::Settings;
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::compose_rules::marks;
use crate::seeds::seeds_or;
use crate::{checked, checked_by, read, read_with, said};

const PROFILES: [&str; 2] = ["p", "q"];

fn pick(rng: &mut Rng, values: Json) -> Json {
    values[rng.usize(..values.as_array().unwrap().len())].clone()
}

fn random_project(rng: &mut Rng) -> Json {
    let count = rng.usize(2..6);
    let mut project = json!({ "networks": { "back": {} } });
    for service in 0..count {
        let other = |rng: &mut Rng| {
            format!("s{}", rng.usize(..if service == 0 || rng.clone().u8(..12) == 0 { count } else { service }))
        };
        let dependency = |rng: &mut Rng| {
            let condition = pick(rng, json!(["service_started", "service_healthy", "service_completed_successfully"]));
            json!({ other(rng): { "condition": condition, "required": rng.u8(..5) > 0 } })
        };
        let keys = [
            ("depends_on", if service > 0 { 7 } else { 0 }, dependency(rng)),
            ("profiles", 3, pick(rng, json!([["p"], ["q"], ["p", "q"]]))),
            ("restart", 4, pick(rng, json!(["always", "on-failure", "no"]))),
            ("healthcheck", 6, pick(rng, json!([{ "test": "ok" }, { "test": "ok" }, { "disable": true }]))),
            ("ports", 3, pick(rng, json!([["80:80"], ["81:80"], ["127.0.0.1:80:80"], ["80-81:80"]]))),
            ("container_name", 2, pick(rng, json!(["one", "two"]))),
            ("scale", 1, pick(rng, json!([0, 2]))),
            ("networks", 2, json!(["back"])),
            ("environment", 2, json!({ "HOST": other(rng) })),
            ("network_mode", usize::from(service > 0), json!(format!("service:{}", other(rng)))),
            ("x-downbeat", 1, json!({ "job": true })),
        ];
        let definition = &mut project["services"][format!("s{service}")];
        definition["image"] = pick(rng, json!(["x", "x", "redis"]));
        keys.into_iter()
            .filter(|(_, tenths, _)| rng.usize(..10) < *tenths)
            .for_each(|(key, _, value)| definition[key] = value);
    }
    project
}

fn check(project: &Json) -> Checked {
    checked(&[("compose.yaml", &project.to_string())])
}

fn findings(checked: &Checked) -> Vec<String> {
    let reasons = checked.results.iter().flat_map(|result| match &result.evidence {
        Some(Evidence::Reasons(reasons)) => &reasons[..],
        _ => &[],
    });
    reasons.map(|reason| reason.text.trim_start_matches("warning: ").to_owned()).collect()
}

/// Edits a service as a person would who reads the advice. Gives `None` for advice that leaves something to choose.
fn follow(service: &mut Json, advice: &str) -> Option<()> {
    let parts: Vec<&str> = advice.split('`').collect();
    fn at<'j>(service: &'j mut Json, path: &str) -> &'j mut Json {
        path.split('.').filter(|key| !key.is_empty()).fold(service, |map, key| &mut map[key])
    }
    match parts[..] {
        ["set ", setting, ""] => {
            let (path, value) = setting.split_once(": ")?;
            // A dependency that is only implied has to be written out first.
            if let Some((dependency, _)) = path.rsplit_once('.').filter(|_| path.starts_with("depends_on")) {
                let condition = &mut at(service, dependency)["condition"];
                *condition = condition.as_str().unwrap_or("service_started").into();
            }
            *at(service, path) = serde_json::from_str(value).unwrap_or(value.into());
        }
        ["remove ", path, ""] => {
            let (outer, key) = path.rsplit_once('.').unwrap_or(("", path));
            at(service, outer).as_object_mut()?.remove(key).unwrap();
        }
        ["write ", item, " in its place"] => service["ports"] = json!([item]),
        ["add ", .., key, ""] => {
            let names = parts[1..parts.len() - 2].iter().step_by(2).map(|&name| Json::from(name));
            service[key] = service[key].as_array().into_iter().flatten().cloned().chain(names).collect();
        }
        _ => return None,
    }
    Some(())
}

#[test]
fn a_file_that_follows_the_advice_no_longer_has_the_finding() {
    let mut followed = 0;
    for seed in seeds_or(0..400) {
        let project = random_project(&mut Rng::with_seed(seed));
        for finding in findings(&check(&project)) {
            let Some((fault, advice)) = finding.rsplit_once("; ") else { continue };
            let fault = fault
                .strip_prefix("with the profile")
                .map_or(fault, |rest| rest.split_once("`, `s").map_or(rest, |(_, it)| it));
            let mut edited = project.clone();
            let service = format!("s{}", fault.trim_start_matches("`s").split('`').next().unwrap());
            if follow(&mut edited["services"][&service], advice).is_some() {
                let told = said(&check(&edited));
                assert!(!told.contains(fault), "seed {seed}: {finding}\n{edited:#}\n{told}");
                followed += 1;
            }
        }
    }
    assert!(followed > 400, "{followed}");
}

/// Returns the project that Compose runs with this profile, or `None` if a dependency is missing from it.
fn selected(project: &Json, profile: Option<&str>) -> Option<Json> {
    let mut selected = project.clone();
    let services = selected["services"].as_object_mut().unwrap();
    services.retain(|_, service| {
        let profiles = service.as_object_mut().unwrap().remove("profiles");
        profiles.is_none_or(|listed| listed.as_array().unwrap().iter().any(|it| it.as_str() == profile))
    });
    let names = Vec::from_iter(services.keys().cloned());
    for service in services.values_mut() {
        let shared = service["network_mode"].as_str().map(|mode| mode["service:".len()..].to_owned());
        service.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let mut is_whole = shared.is_none_or(|name| names.contains(&name));
        if let Some(dependencies) = service.get_mut("depends_on").and_then(Json::as_object_mut) {
            is_whole &= dependencies.iter().all(|(name, options)| names.contains(name) || options["required"] == false);
            dependencies.retain(|name, _| names.contains(name));
        }
        is_whole.then_some(())?;
    }
    Some(selected)
}

/// The rules look at all profiles at once. Their plain twin is to check the project of each profile by itself.
#[test]
fn a_project_comes_up_if_that_of_each_profile_does() {
    let is_error = |project: &Json| project["services"] != json!({}) && marks(&check(project)).contains("comes_up!");
    let mut errors = 0;
    for seed in seeds_or(0..600) {
        let project = random_project(&mut Rng::with_seed(seed));
        let selections = [None].into_iter().chain(PROFILES.map(Some));
        let wanted = selections.map(|profile| selected(&project, profile)).any(|it| it.is_none_or(|it| is_error(&it)));
        assert_eq!(is_error(&project), wanted, "seed {seed}\n{project:#}\n{}", said(&check(&project)));
        errors += usize::from(wanted);
    }
    assert!((100..500).contains(&errors), "{errors}");
}

#[test]
fn a_spec_that_imports_the_file_has_its_failures_and_cannot_deploy_what_does_not_come_up() {
    let told = |checked: &Checked, claim: &str| -> Option<(Verdict, Severity)> {
        checked.results.iter().find(|result| result.claim == claim).map(|result| (result.verdict, result.severity))
    };
    for seed in seeds_or(0..400) {
        let text = random_project(&mut Rng::with_seed(seed)).to_string();
        let direct = checked(&[("compose.yaml", &text)]);
        let spec = read(&[
            ("a.orch", "import \"compose.yaml\" as Theirs topology Mine extends Theirs {}"),
            ("compose.yaml", &text),
        ]);
        let imported = checked_by(Engine::Auto, &spec.deployments[0]);
        let mut by_default = Settings::default();
        by_default.profiles = vec!["none".into()];
        let by_default = read_with(&[("compose.yaml", &text)], &by_default).unwrap();
        let comes_up = !marks(&checked_by(Engine::Auto, &by_default.deployments[0])).contains("comes_up!");
        if !by_default.deployments[0].topology.nodes.is_empty() {
            assert_eq!(told(&imported, "deployable"), Some((comes_up.into(), Severity::Error)), "seed {seed}\n{text}");
        }
        let is_failure = |claim: &&str| {
            [&direct, &imported].iter().any(|it| told(it, claim).is_some_and(|it| it.0 == Verdict::Fails))
        };
        for claim in direct.results.iter().map(|result| result.claim.as_str()).filter(is_failure) {
            assert_eq!(told(&imported, claim), told(&direct, claim), "{claim} seed {seed}\n{text}");
        }
    }
}
