from playwright.sync_api import expect

NASTY = "</script><img src=x onerror=alert(1)>"

OVERFLOWING = """texts => texts.filter(text => {
    const box = text.parentElement.querySelector("rect").getBBox();
    const own = text.getBBox();
    return own.width > 0 && (own.x < box.x + 4 || own.x + own.width > box.x + box.width - 4);
}).map(text => text.textContent)"""


def lit(page, kind):
    return page.locator(f".part.{kind}").evaluate_all("parts => parts.map(part => part.dataset.name)")


def test_keys_step_through_a_trace_and_round_its_loop(report):
    page = report("check", "specs/autoscaler.orch", "--set", "LOW=50", "--only", "never_flaps")
    expect(page.locator("h1")).to_have_text("3 claims: 2 as expected, 1 not as expected")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    nodes = page.locator(".values [data-name=nodes] span")
    for position, count in [(1, "1"), (2, "2"), (3, "1"), (2, "2")]:
        page.keyboard.press("ArrowRight")
        expect(page.locator("output")).to_have_text(f"step {position} of 3")
        expect(nodes).to_have_text(count)
    expect(page.locator(".changed dt")).to_have_text(["nodes"])
    expect(page.locator(".changed del")).to_have_text("1")
    expect(page.locator(".looping b")).to_have_text(["add_node", "remove_node"])
    expect(page.locator(".sources pre:visible")).to_contain_text("action add_node when cpu > HIGH")
    page.keyboard.press("Home")
    expect(page.locator(".changed")).to_have_count(0)


def test_machines_are_lit_where_they_are(report):
    page = report("check", "specs/monitor.orch", "--set", "WAITS_FOR_AGENTS=false", "--only", "phi1")
    assert lit(page, "lit") == ["Configure", "Idle"]
    page.get_by_text("Agent[0].report").first.click()
    assert lit(page, "lit") == ["Collect", "Idle", "Sent"]
    expect(page.locator(".part[data-name=Sent] .foot")).to_have_text("[0]")
    expect(page.locator(".arrow.lit text")).to_have_text(["report"])


def test_a_plan_brings_its_nodes_up_stage_by_stage(report):
    page = report("plan", "specs/moodle.orch")
    for _ in range(2):
        page.get_by_role("button", name="Next").click()
    assert lit(page, "up") == ["ubuntu", "debian"]
    page.keyboard.press("End")
    assert len(lit(page, "up")) == 6
    expect(page.locator(".part[data-name=moodle] .foot")).to_have_text("Serving")


def test_a_match_shows_both_protocols_and_its_rounds(report, tmp_path):
    page = report("match", "specs/server.orch", "--want", "Server", "--have", "StrictTomcat")
    expect(page.locator("figcaption")).to_have_text(["wanted: Server", "offered: StrictTomcat"])
    expect(page.locator(".lines")).to_contain_text("Install, Configure")
    spec = tmp_path / "chain.orch"
    spec.write_text(
        "protocol W { provides X  initial state A  state B  state C offers X  go: A -> B  on: B -> C }"
        "protocol H { provides X  initial state P  state Q  go: P -> Q }"
    )
    page = report("match", spec, "--want", "W", "--have", "H")
    expect(page.locator(".kept:visible")).to_have_count(2)
    page.locator(".stepper").press("ArrowRight")
    expect(page.locator(".kept:visible")).to_have_count(0)
    expect(page.locator(".fallen:visible")).to_have_count(2)


def test_trust_marks_violations_and_actions(report):
    page = report("trust", "examples/health.orch", "--metrics", "examples/health.csv")
    expect(page.locator(".threshold")).to_have_count(6)
    expect(page.locator(".violation title").first).to_contain_text("above 80")
    assert page.locator(".action").count() > 0
    expect(page.locator(".orders")).to_contain_text("by rule")


def test_reuse_lights_the_elected_nodes(report):
    page = report("reuse", "--want", "examples/repository/wanted.yaml", "--from", "examples/repository")
    assert ", ".join(lit(page, "lit")) == page.locator(".verdicts a").inner_text()


def test_names_stay_text(report, tmp_path):
    spec = tmp_path / "<b>.orch"
    spec.write_text(
        f"system `<script>` {{ machine `{NASTY}` {{ initial state `<i>`  state `\"'&`  `<u>`: `<i>` -> `\"'&` }} }}"
    )
    page = report("check", spec)
    page.locator(".stepper").press("ArrowRight")
    expect(page.locator("caption")).to_contain_text("<b>.orch: system <script>")
    expect(page.locator(".changed dt")).to_have_text(NASTY)
    assert lit(page, "lit") == ["\"'&"]
    assert (page.locator("script").count(), page.locator("img, i, u").count()) == (1, 0)


def test_it_follows_the_colour_scheme(report):
    page = report("plan", "specs/moodle.orch")
    for scheme, colour in [("light", "rgb(255, 255, 255)"), ("dark", "rgb(20, 23, 28)")]:
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)


def test_like_cells_share_an_entry_that_follows_the_trace(report, tmp_path):
    spec = tmp_path / "cells.orch"
    spec.write_text(
        "system S { var a[0..299]: 0..2 = 0"
        "  action all_up when a[0] == 0 { for i in 0..299 { a[i] := 1 } }"
        "  action one_up when a[0] == 1 { a[7] := 2 } }"
    )
    page = report("check", spec)
    expect(page.locator(".values dt")).to_have_text(["a[0..6]", "a[7]", "a[8..299]"])
    page.locator(".stepper").press("End")
    expect(page.locator(".values span")).to_have_text(["1", "2", "1"])
    expect(page.locator(".changed dt")).to_have_text(["a[7]"])


def test_pods_move_over_their_nodes(report):
    page = report("check", "examples/kubernetes/shop.yaml", "--nodes", "3", "--only", "rollout_ends")
    hosts = page.locator(".picture:visible .host")
    expect(hosts.locator("b")).to_have_text(["n1", "n2", "n3", "without a node"])
    expect(hosts.locator(".pod.pending")).to_have_count(3)
    page.locator(".steps li").last.click()
    expect(hosts.locator(".pods")).to_have_text(["oldready"] * 3 + ["newpending"])


def test_every_line_fits_its_box_at_every_step(report, tmp_path):
    names = ["A", "待機中の状態です", "प्रतीक्षा_कर_रहा_है", "﷽﷽﷽", "🚀🚀🚀", "Long" * 50]
    states = " ".join(f"state `{name}`" for name in names)
    moves = " ".join(f"go{at}: `{names[at]}` -> `{name}`" for at, name in enumerate(names[1:]))
    spec = tmp_path / "names.orch"
    spec.write_text(
        f"system S {{ enum Role {{ primary, standby_eu }}  machine Db[Role] {{ initial {states} {moves} }} }}",
        encoding="utf-8",
    )
    page = report("check", spec)
    assert page.locator(".steps li").count() == 11
    for _ in range(11):
        assert page.locator(".part text").evaluate_all(OVERFLOWING) == []
        page.locator(".stepper").press("ArrowRight")


def test_a_large_drawing_fits_the_page_and_follows_the_step(report, tmp_path):
    spokes = " ".join(f"state Busy{at}  take{at}: Idle -> Busy{at}  end{at}: Busy{at} -> Idle" for at in range(40))
    spec = tmp_path / "hub.orch"
    spec.write_text(
        "system S { machine Still { initial state Here }"
        f"  machine M {{ initial state Idle {spokes} }}  invariant calm: not (M is Busy39) }}"
    )
    page = report("check", spec)
    expect(page.locator("figcaption")).to_have_text(["M", "Still"])
    frame = page.locator("figure .scroll").first
    assert frame.evaluate("frame => frame.scrollWidth <= frame.clientWidth")
    page.locator(".stepper").press("End")
    outer = frame.bounding_box()
    inner = page.locator(".part[data-name=Busy39]").bounding_box()
    assert outer["height"] < 900
    assert outer["y"] <= inner["y"] <= outer["y"] + outer["height"] - inner["height"]
