//! `--html` and `--to svg` as files. `tests/clients` looks at them in a browser.

use crate::{run, run_among};

#[test]
fn a_page_replaces_only_a_page_and_changes_no_other_output() {
    run_among(&[("a.orch", b"system A {}"), ("b.orch", b"system B {}")], "check --html a.orch b.orch")
        .refuses("no page of ours");
    let folder = tempfile::tempdir().unwrap();
    for line in [
        "check specs/moodle.orch",
        "match specs/server.orch --want Server",
        "plan specs/moodle.orch",
        "plan specs/moodle.orch --check hasty",
        "reuse --want examples/repository/wanted.yaml --from examples/repository",
        "trust examples/health.orch --metrics examples/health.csv",
    ] {
        let path = folder.path().join("page.html");
        let earlier = std::fs::read_to_string(&path).unwrap_or_default();
        let (plain, with_page) = (run(line), run(&format!("{line} --html {}", path.display())));
        assert_eq!((plain.code, plain.out, plain.err), (with_page.code, with_page.out, with_page.err));
        let page = std::fs::read_to_string(&path).unwrap();
        assert!(page != earlier && page.contains("<svg"), "{line}");
    }
}

#[test]
fn a_drawing_is_xml_whatever_its_names() {
    let spec = "protocol `<a>&` { initial state `</svg>`  state `\"漢字`  `]]>`: `</svg>` -> `\"漢字` }";
    let ran = run_among(&[("a.orch", spec.as_bytes())], "export a.orch --to svg");
    let document = roxmltree::Document::parse(&ran.out).unwrap();
    let texts: Vec<_> =
        document.descendants().filter(|node| node.has_tag_name("text")).filter_map(|node| node.text()).collect();
    assert_eq!(texts, ["<a>&", "]]>", "</svg>", "\"漢字"]);
    run("export specs/autoscaler.orch --to svg").refuses("no topology, machine or protocol");
    assert_eq!(run("export specs/moodle.orch --to svg").out.matches("class=\"heading\"").count(), 2);
}

#[test]
fn a_cycle_in_a_large_project_is_drawn_whole() {
    let others = String::from_iter((0..60).map(|number| format!("  s{number}: {{image: x}}\n")));
    let cycle = "services:\n  first: {image: x, depends_on: [second]}\n  second: {image: x, depends_on: [first]}\n";
    let checkout = crate::Checkout::new(&[("compose.yaml", &(cycle.to_owned() + &others))]);
    checkout.run("check --html page.html");
    let page = std::fs::read_to_string(checkout.path("page.html")).unwrap();
    assert_eq!([">first</text>", ">second</text>", ">s1</text>"].map(|name| page.contains(name)), [true, true, false]);
}
