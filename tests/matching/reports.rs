//! What people and scripts read.

use std::sync::Arc;

use downbeat::budget::Budget;
use downbeat::check::matches::{Offer, Solvers, rank};
use downbeat::protocol::MatchKind::{Exact, Flexible, Plugin};
use downbeat::protocol::Protocol;
use downbeat::report::matches::{claim_json, claim_lines, claim_notes, ranking_json, ranking_text};
use insta::assert_snapshot;
use serde_json::json;

use crate::protocols::*;
use crate::{NO_SOLVERS, decide};

fn ranked(want: Protocol, offers: &[Protocol], matrix: bool, budget: &Budget) -> Vec<Offer> {
    let offers: Vec<_> = offers.iter().cloned().map(Arc::new).collect();
    rank(&Arc::new(want), &offers, Solvers::default(), matrix, budget)
}

#[test]
fn ranking() {
    let offers = [unstoppable_tomcat(), strict_tomcat(), tomcat(), apache()];
    assert_snapshot!(ranking_text(&ranked(server(), &offers, false, &Budget::default())));
}

#[test]
fn matrix() {
    assert_snapshot!(ranking_text(&ranked(server(), &[unstoppable_tomcat()], true, &Budget::default())));
}

#[test]
fn claims() {
    let claims = [
        (Plugin, tomcat(), server()),
        (Exact, server(), tomcat()),
        (Flexible, two_doors(), either_way()),
        (Flexible, restarting(), hot_reload()),
        (Flexible, restarting(), inert()),
        (Flexible, widening_by_restart(), widening()),
        (Flexible, powered("Lamp", "start", "stop"), powered("Toggle", "flip", "flip")),
        (Flexible, powered("Lamp", "start", "stop"), restarting()),
    ];
    let texts = claims.map(|(kind, have, want)| {
        let lines = claim_lines(&decide(kind, &want, &have, Solvers::default()));
        format!("{kind} match {} for {}\n  {}\n", have.name, want.name, lines.join("\n  "))
    });
    assert_snapshot!(texts.join("\n"));
}

#[test]
fn the_fixed_json_fields() {
    let report = ranking_json(&ranked(server(), &[unstoppable_tomcat(), strict_tomcat()], true, &Budget::default()));
    let (found, missed) = (&report["matches"][0], &report["matches"][1]);
    assert_eq!(report["format"], 1);
    assert_eq!([&found["want"], &found["have"], &found["kind"]], ["Server", "StrictTomcat", "flexible"]);
    assert_eq!(found["relation"][0], json!(["Unavailable", "NotInstalled"]));
    assert_eq!(found["static_adapter"]["Install"], json!(["Install", "Configure"]));
    assert_eq!(found["cross_checked"], json!(["sat"]));
    let running = &found["rounds"][0][6];
    assert_eq!([&running["want"], &running["have"]], ["Working", "Running"]);
    assert_eq!(
        running["words"],
        json!({ "Stop": [["Stop"], ["Stop", "Uninstall"], ["Stop", "Uninstall", "Install"]] })
    );
    assert_eq!([missed.get("kind"), missed.get("static_adapter")], [Some(&json!(null)); 2]);
    assert_eq!([&missed["relation"], &missed["rounds"][2]], [&json!([]); 2]);
    assert_eq!(missed["refusal"]["moves"][2]["no_answer_from"], json!(["Running", "Paused"]));
}

#[test]
fn notes_point_out_empty_words_and_a_missing_cross_check() {
    let decided = decide(Flexible, &hot_reload(), &restarting(), NO_SOLVERS);
    let notes = claim_notes(&decided);
    assert!(notes[0].starts_with("Restarting does nothing for upgrade"), "{notes:?}");
    assert_eq!(notes.last().unwrap(), "not cross-checked: the cross-check is off");
    let value = claim_json(&decided);
    assert_eq!([&value["empty_words"], &value["cross_checked"]], [&json!(["upgrade"]), &json!([])]);
}

#[test]
fn an_undecided_offer_is_not_shown_as_a_mismatch() {
    let spent = Budget::default();
    spent.interrupt();
    let offers = ranked(server(), &[apache()], false, &spent);
    assert_eq!(ranking_text(&offers), "Apache for Server: unknown\n  the run was interrupted\n");
    let value = &ranking_json(&offers)["matches"][0];
    assert_eq!([&value["verdict"], &value["relation"]], [&json!("unknown"), &json!(null)]);
}
