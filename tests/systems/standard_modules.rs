//! What `std:lease`, `std:store` and `std:cache` promise, and what they must not: a module that is kinder than the real
//! thing gives false passes.

use downbeat::Check;
use downbeat::check::{Outcome, Verdict};

use crate::checked;

/// Checks a system with this body. Every claim has to come out as it is marked, and there may be no note.
#[track_caller]
fn assert_system(body: &str) {
    let checked = checked(&format!(
        "import \"std:lease\"  import \"std:store\"  import \"std:cache\"
        type Client = 0..1
        system S {{ final when true  {body} }}"
    ));
    for result in &checked.results {
        assert_eq!(result.outcome(), Outcome::AsExpected, "{}: {:?}\n{body}", result.claim, result.evidence);
    }
    let notes: Vec<&str> = checked.notes.iter().map(|note| note.text.as_str()).collect();
    assert!(checked.notes_complete && notes.is_empty(), "{notes:?}\n{body}");
}

#[test]
fn a_lease_has_one_leader_only_with_no_pauses_and_a_margin() {
    for (arguments, is_exclusive) in [
        ("PAUSES = false", true),
        ("PAUSES = false, DURATION = 4, RENEW_DEADLINE = 3", true),
        ("PAUSES = false, DURATION = 3, RENEW_DEADLINE = 3", false),
        ("DURATION = 5", false),
    ] {
        assert_system(&format!(
            "use lease = Lease(0..2, {arguments})
            expect fail when not {is_exclusive} invariant one_leader: count(c in 0..2: lease.leads(c)) <= 1"
        ));
    }
}

#[test]
fn a_lease_comes_to_rest_with_one_leader_but_gives_no_turns() {
    assert_system(
        "use lease = Lease(Client)
        event crash(c: Client) { lease.stop(c) }
        settles led: count(c in Client: lease.leads(c)) == 1 and lease.leads(lease.holder)
        settles stays: unchanged(lease.holder)
        expect fail settles stays_through_stalls: unchanged(lease.holder) despite lease.stall
        expect fail property takes_turns: eventually lease.leads(0)",
    );
}

#[test]
fn a_write_can_follow_its_check_after_the_next_election_even_with_no_pauses() {
    assert_system(
        "use lease = Lease(Client, PAUSES = false)
        var has_checked[Client]: bool = false
        var writer: optional Client = none
        action check(c: Client) when lease.leads(c) { has_checked[c] := true }
        action write(c: Client) when has_checked[c] { has_checked[c] := false  writer := c }
        expect fail invariant holder_writes on write: writer == lease.holder",
    );
}

#[test]
fn a_lease_is_taken_over_only_once_it_is_released_or_has_expired() {
    assert_system(
        "use lease = Lease(Client, DURATION = 3)
        event crash(c: Client) { lease.stop(c) }
        event quit { lease.release(0) }
        timer since_write: 0..3 = 3
        prompt action observe when lease.age == 0 and since_write > 0 { since_write := 0 }
        def has_waited = lease.holder == none or since_write == 3
        invariant waits on lease.acquire: lease.holder != before(lease.holder) -> before(has_waited)
        invariant crash_keeps_record on crash: lease.holder == before(lease.holder)
        invariant only_holder_releases on quit: before(lease.holder) == 1 -> lease.holder == 1
        reachable early_after_release: since_write == 1 and lease.holder == none and enabled(lease.acquire(1))
        reachable early_for_holder: lease.holder == 0 and lease.age == 1 and enabled(lease.acquire(0))",
    );
}

#[test]
fn a_client_that_is_disconnected_or_no_candidate_leaves_the_lease_to_another() {
    for parameter in ["is_connected", "is_candidate"] {
        assert_system(&format!(
            "use lease = Lease(Client, {parameter} = is_fit)
            var is_fit[Client]: bool = true
            event fail {{ is_fit[0] := false }}
            expect fail when {} settles replaced: is_fit[0] or (lease.leads(1) and not lease.leads(0))
            invariant not_elected on lease.acquire: is_fit[lease.holder]",
            // A leader that is no longer a candidate goes on renewing until it is stopped.
            parameter == "is_candidate"
        ));
    }
}

#[test]
fn a_token_fences_a_former_leader_only_once_it_is_shown() {
    assert_system(
        "use lease = Lease(Client)
        event show(c: Client) when lease.leads(c) { lease.show_token(c) }
        invariant holder_is_let_in: lease.holder == none or not lease.is_fenced(lease.holder)
        reachable late_write: lease.holder == 1 and lease.leads(0) and not lease.is_fenced(0)
        reachable refused_write: lease.leads(0) and lease.is_fenced(0)
        invariant until_elected on show, lease.renew, lease.resume: before(lease.is_fenced(0)) -> lease.is_fenced(0)",
    );
}

#[test]
fn a_copy_is_current_exactly_when_a_counted_version_would_match() {
    assert_system(
        "use store = Store(Client, bool, false, changed = count_version)
        bounded var version: 1..5 = 1
        var seen[Client]: 0..5 = 0
        procedure count_version(v: bool) { version := version + 1 }
        event read(c: Client) { store.read(c)  seen[c] := version }
        event write(v: bool) { store.write(v) }
        event update(c: Client, v: bool) {
          store.update(c, v)
          seen[c] := if store.is_current(c) then version else 0
        }
        invariant same: all(c in Client: store.is_current(c) <-> seen[c] == version)
        invariant idle_write on write: (version == before(version)) == (store.value == before(store.value))
        invariant touched on store.touch: store.value == before(store.value) and not store.is_current(0)
        reachable conflict_on_equal_value: seen[0] > 0 and store.copy[0] == store.value and not store.is_current(0)",
    );
}

#[test]
fn an_update_loses_no_increment_but_a_retry_can_repeat_one() {
    assert_system(
        "use store = Store(Client, 0..3, 0)
        var is_done[Client]: bool = false
        action read(c: Client) when not is_done[c] { store.read(c) }
        action add(c: Client) when not is_done[c] {
          store.update(c, min(3, store.copy[c] + 1))
          is_done[c] := store.is_current(c)
        }
        settles ends: is_done[0] and is_done[1]
        invariant none_lost: store.value >= count(c in Client: is_done[c])
        expect fail invariant none_repeated: store.value <= 2",
    );
}

#[test]
fn an_update_that_timed_out_can_land_after_a_later_read_but_not_after_a_later_version() {
    assert_system(
        "use store = Store(Client, 0..2, 0)
        machine Writer {
          initial state Ready
          state Failed, Checked
          try: Ready -> Failed { store.read(0)  store.update(0, 1)  require not store.is_current(0) }
          check: Failed -> Checked { store.read(0) }
        }
        event overwrite { store.write(2) }
        reachable lands_late: Writer is Checked and store.copy[0] == 0 and store.value == 1
        invariant dropped on overwrite: before(store.value) != 2 -> not enabled(store.land)
        expect fail property lands: always (Writer is Failed -> eventually store.value != 0)",
    );
}

#[test]
fn writers_that_fight_over_a_store_do_not_settle() {
    assert_system(
        "use store = Store(Client, Client, 0)
        action claim(c: Client) when store.value != c { store.read(c)  store.update(c, c) }
        expect fail settles calm: unchanged(store.value)",
    );
}

/// A source that counts up to 3, for a cache that is named `cache`.
const SOURCE: &str = "var source: 0..3 = 0
    event change when source < 3 { source := source + 1  cache.publish(source) }";

#[test]
fn a_cache_lags_and_skips_but_invents_nothing_and_catches_up() {
    assert_system(&format!(
        "use cache = Cache(0..3, 0)  {SOURCE}
        invariant never_ahead: cache.value <= source
        invariant knows_if_current: cache.is_current <-> cache.value == source
        reachable far_behind: source == 3 and cache.value == 0
        expect fail invariant sees_each on cache.deliver: cache.value <= before(cache.value) + 1
        settles catches_up: cache.value == source despite cache.repeat"
    ));
}

#[test]
fn a_cache_keeps_order_up_to_its_depth_and_can_show_every_change_at_any_depth() {
    for depth in 1..=3 {
        assert_system(&format!(
            "use cache = Cache(0..3, 0, DEPTH = {depth})  {SOURCE}
            expect fail when {depth} == 1
              invariant in_order on cache.deliver, cache.repeat: cache.value >= before(cache.value)
            property shows_each: EF (source == 3 and cache.value == 0
              and EX (cache.value == 1 and EX (cache.value == 2 and EX cache.value == 3)))"
        ));
    }
}

#[test]
fn a_cache_can_stay_behind_for_as_long_as_its_source_changes() {
    assert_system(
        "use cache = Cache(bool, false, DEPTH = 1)
        var source: bool = false
        action flip { source := not source  cache.publish(source) }
        expect fail property is_ever_current: always eventually cache.is_current",
    );
}

#[test]
fn a_restart_can_go_back_in_time_unless_that_is_turned_off() {
    for rewinds in [true, false] {
        assert_system(&format!(
            "use cache = Cache(0..3, 0, REWINDS = {rewinds})  {SOURCE}
            event restart {{ cache.restart() }}
            expect fail when {rewinds} invariant is_fresh on restart: cache.value == source
            expect fail when {rewinds} invariant in_order on restart: cache.value >= before(cache.value)
            invariant never_ahead: cache.value <= source
            settles catches_up: cache.value == source"
        ));
    }
}

#[test]
fn an_update_from_a_stale_cache_conflicts_even_after_the_readers_own_write() {
    assert_system(
        "use store = Store(Client, 0..2, 0, changed = cache.publish)
        use cache = Cache(0..2, 0)
        action raise when cache.value < 2 {
          store.adopt(0, cache.value, cache.is_current)
          store.update(0, cache.value + 1)
        }
        reachable misses_own_write: store.value == 1 and cache.value == 0
        invariant never_undone on raise, store.land: store.value >= before(store.value)
        settles arrives: store.value == 2",
    );
}

#[test]
fn the_operator_leaks_a_disk_without_any_one_of_its_fixes() {
    let check = || Check::new(concat!(env!("CARGO_MANIFEST_DIR"), "/specs/operator.orch"));
    assert_eq!(check().run().unwrap().strict_outcome(), Outcome::AsExpected);
    for fix in ["FINALIZER", "FENCING", "LIVE_READ"] {
        let report = check().set(fix, false).run().unwrap();
        let no_leak = report.claims().find(|result| result.claim == "no_leak").unwrap();
        assert_eq!((no_leak.verdict, report.outcome()), (Verdict::Fails, Outcome::AsExpected), "{fix}");
    }
}
