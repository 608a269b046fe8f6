//! The geometry of drawings. `tests/clients` measures their text in a browser.

use super::fitting::arrange;
use super::layout::{Flow, MAX_WIDTH, lay_out};
use super::*;
use crate::model::Arrow;

/// A rectangle, as its centre and its size.
type Area = (Point, Point);

fn distance((a, of_a): Area, (b, of_b): Area) -> f64 {
    ((a.0 - b.0).abs() - of_a.0.midpoint(of_b.0)).max((a.1 - b.1).abs() - of_a.1.midpoint(of_b.1))
}

/// Returns points all along a spline.
fn samples(points: &[Point]) -> impl Iterator<Item = Point> {
    points.windows(4).step_by(3).flat_map(|piece| {
        (0..=8).map(move |step| {
            let t = f64::from(step) / 8.0;
            let weights = [(1.0 - t).powi(3), 3.0 * t * (1.0 - t).powi(2), 3.0 * t * t * (1.0 - t), t.powi(3)];
            let weighted = piece.iter().zip(weights);
            weighted.fold((0.0, 0.0), |sum, (point, weight)| (sum.0 + point.0 * weight, sum.1 + point.1 * weight))
        })
    })
}

fn assert_is_tidy(graph: &Graph, Layout { centres, routes, start, size }: &Layout, case: &str) {
    let labels = routes.iter().zip(&graph.links).map(|(route, link)| (route.label, link.label));
    let areas: Vec<Area> = centres.iter().copied().zip(graph.sizes.iter().copied()).chain(labels).collect();
    let drawn = || areas.iter().enumerate().filter(|(_, area)| area.1.0 > 0.0);
    for (index, &(centre, extent)) in drawn() {
        assert!(drawn().all(|(other, &area)| other == index || distance(areas[index], area) > 0.0), "{case}");
        assert!(centre.0 - extent.0 / 2.0 > -0.01 && centre.0 + extent.0 / 2.0 < size.0 + 0.01, "{case}");
        assert!(centre.1 - extent.1 / 2.0 > -0.01 && centre.1 + extent.1 / 2.0 < size.1 + 0.01, "{case}");
    }
    let touches = |point: Point, node: usize| distance((point, (0.0, 0.0)), areas[node]).abs() < 1.01;
    for (index, (Route { points, .. }, link)) in routes.iter().zip(&graph.links).enumerate() {
        assert!(touches(points[0], link.ends.0) && touches(points[points.len() - 1], link.ends.1), "{case}");
        let others = || drawn().filter(|&(other, _)| other != centres.len() + index);
        let is_clear = |point: Point| others().all(|(_, &area)| distance((point, (0.0, 0.0)), area) > -1.01);
        assert!(samples(points).all(is_clear), "{case}");
    }
    assert_eq!(start.zip(graph.initial).map(|([_, tip], node)| touches(tip, node)), graph.initial.map(|_| true));
}

#[test]
fn nothing_overlaps_and_arrows_end_at_their_boxes() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let sizes: Vec<Point> = (0..rng.usize(1..20)).map(|_| (rng.u8(40..).into(), rng.u8(29..70).into())).collect();
        let ends: std::collections::BTreeSet<_> =
            (0..rng.usize(..25)).map(|_| (rng.usize(..sizes.len()), rng.usize(..sizes.len()))).collect();
        let link = |&ends| Link { ends, label: if seed % 3 == 0 { (0.0, 0.0) } else { (rng.u8(1..90).into(), LINE) } };
        let links = ends.iter().map(link).collect();
        let graph = Graph { sizes, links, initial: rng.bool().then_some(0) };
        let layouts = [Flow::Down, Flow::Right, Flow::DownInShortRows].map(|flow| lay_out(&graph, flow));
        for (index, layout) in layouts.into_iter().chain([arrange(&graph)]).enumerate() {
            assert_is_tidy(&graph, &layout.unwrap(), &format!("seed {seed}, layout {index}"));
        }
    }
}

fn chart(kind: ChartKind, count: usize, ends: impl IntoIterator<Item = (usize, usize)>) -> Chart {
    let arrow = |(from, to)| Arrow { from, to, label: format!("from_{from}_to_{to}"), is_dashed: false };
    Chart {
        name: "chart".into(),
        kind,
        parts: (0..count).map(|index| Part::named(&format!("service-number-{index}"))).collect(),
        arrows: ends.into_iter().map(arrow).collect(),
    }
}

#[test]
fn wide_graphs_fit_a_page() {
    let topology = |ends: Vec<(usize, usize)>| chart(ChartKind::Topology, 300, ends);
    let machine = ChartKind::Machine { initial: 0, views: Vec::new() };
    for (case, chart) in [
        ("no arrows", topology(Vec::new())),
        ("pairs", topology((0..150).map(|index| (index, index + 150)).collect())),
        ("one database", topology((1..300).map(|index| (index, 0)).collect())),
        ("one gateway", topology((1..300).map(|index| (0, index)).collect())),
        ("a shallow tree", topology((1..300).map(|index| (index, (index - 1) / 20)).collect())),
        ("a chain under a wide row", topology((1..70).map(|index| (index, (index - 1).min(30))).collect())),
        ("a hub of states", chart(machine, 80, (1..80).flat_map(|index| [(0, index), (index, 0)]))),
    ] {
        let (_, (width, _)) = svg(&chart, Foot::Nothing).unwrap();
        assert!(width <= MAX_WIDTH + 2.0 * MARGIN + 1.0, "{case}: {width}");
    }
}

fn number(node: roxmltree::Node, attribute: &str) -> f64 {
    node.attribute(attribute).unwrap().parse().unwrap()
}

#[test]
fn the_drawings_of_a_file_continue_below() {
    let small = chart(ChartKind::Topology, 2, [(0, 1)]);
    let sheet = sheet(&[&small; 40]).unwrap();
    assert!(number(roxmltree::Document::parse(&sheet).unwrap().root_element(), "width") <= SHEET_WIDTH);
}

#[test]
fn long_names_are_broken_between_words_and_keep_their_ends() {
    assert_eq!(
        wrapped("WaitingForAllReplicasToAcknowledgeTheNewConfiguration"),
        ["WaitingForAllReplicasToAcknowledge", "TheNewConfiguration"]
    );
    assert_eq!(wrapped("offers Endpoint, Metrics, AdminConsole"), ["offers Endpoint, Metrics,", "AdminConsole"]);
    assert_eq!(wrapped(""), [""]);
    for filler in ["x", "状", "e\u{301}", "🚀", " ", "\n"] {
        let lines = wrapped(&format!("first{}last", filler.repeat(200)));
        assert!(lines.len() == 3 && lines[0].starts_with("first") && lines[2].ends_with("last"), "{lines:?}");
        assert!(lines.iter().all(|line| columns(line) < MAX_COLUMNS + 0.01), "{lines:?}");
    }
}

#[test]
fn every_line_fits_its_box() {
    let names = ["i", "待機中の状態です", "प्रतीक्षा_कर_रहा_है", "﷽", "Ожидание", &"Long".repeat(50)];
    let part = |name: &str| Part { details: vec![format!("offers {name}")], ..Part::named(name) };
    let chart = Chart { parts: names.map(part).into(), ..chart(ChartKind::Topology, 0, []) };
    let drawing = svg(&chart, Foot::Nothing).unwrap().0.into_string();
    let document = roxmltree::Document::parse(&drawing).unwrap();
    for frame in document.descendants().filter(|node| node.has_tag_name("rect")) {
        for line in frame.next_siblings().filter(|node| node.has_tag_name("text")) {
            let text = line.text().unwrap();
            let size = if line.has_attribute("class") { 13.0 } else { 11.0 };
            let is_monospaced = text.is_ascii() || text.contains("Ожидание");
            let width =
                if is_monospaced { text.chars().count() as f64 * 0.602 * size } else { number(line, "textLength") };
            assert!(width + 20.0 < number(frame, "width"), "{text}");
            let baseline = number(line, "y") - number(frame, "y");
            assert!(size < baseline && baseline + 4.0 < number(frame, "height"), "{text}");
        }
    }
}

#[test]
fn a_state_has_room_for_the_machines_that_are_in_it() {
    let room = |indices: &[&str]| index_columns(&Vec::from_iter(indices.iter().map(|index| format!("M[{index}]"))));
    assert!(room(&["0", "1"]) >= columns("[0][1]"));
    assert!(room(&["primary", "standby"]) >= columns("[primary]"));
    assert!(room(&["主系統", "待機系統"]) + 0.01 >= columns("[主系統][待機系統]"));
    assert!(room(&["0"; 10_000]) >= columns("10000 of 10000"));
}
