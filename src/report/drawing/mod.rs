//! Draws state machines and topologies as SVG, with a layered (Sugiyama) layout that needs no external program.

mod fitting;
mod layers;
mod layout;
mod lettering;
mod shelves;
#[cfg(test)]
mod tests;

use indexmap::{IndexMap, IndexSet};
use maud::{Markup, PreEscaped, html};

use self::layout::{Graph, Layout, Link, Point, Route};
use self::lettering::{Font, LINE, MAX_COLUMNS, columns, printable, wrapped};
use self::shelves::{Shelves, shelve};
use crate::model::{Chart, ChartKind, Part};

/// The CSS that the drawings need. A page that embeds the result of [`svg`] has to include it.
pub const STYLE: &str = include_str!("style.css");
const MAX_PARTS: usize = 2_000;
/// The most arrows for which a topology's labels are drawn. With more, they are only tooltips.
const MAX_LABELS: usize = 24;
/// The most labels that are drawn on one arrow.
const MAX_PARALLEL_LABELS: usize = 5;
const MARGIN: f64 = 14.0;
/// The width after which the drawings of a file continue below.
const SHEET_WIDTH: f64 = 1_200.0;
/// The most characters in which the page's script lists the indices of the machines that are in a state.
const INDEX_CHARACTERS: usize = 12;

/// Selects what is written at the foot of each box.
#[derive(Clone, Copy)]
pub enum Foot<'a> {
    /// The boxes have no footer.
    Nothing,
    /// Space is reserved, in which the page's script writes the current state of a trace.
    Live,
    /// Each part of the chart has a CSS class and a word, given in the order of the parts.
    Fixed(&'a [(&'static str, &'static str)]),
}

fn rounded(number: f64) -> f64 {
    (number * 10.0).round() / 10.0
}

/// Parallel arrows of one style, which are drawn as a single arrow with all their labels.
struct Bundle {
    ends: (usize, usize),
    is_dashed: bool,
    title: String,
    lines: Vec<String>,
}

fn bundles(chart: &Chart) -> Vec<Bundle> {
    let mut labels = IndexMap::<_, IndexSet<&str>>::new();
    for arrow in &chart.arrows {
        let is_dashed = arrow.is_dashed && arrow.from != arrow.to;
        labels.entry((arrow.from, arrow.to, is_dashed)).or_default().insert(&arrow.label);
    }
    let is_labelled = matches!(chart.kind, ChartKind::Machine { .. }) || labels.len() <= MAX_LABELS;
    let bundle = |((from, to, is_dashed), labels): (_, IndexSet<&str>)| {
        let shown = if labels.len() > MAX_PARALLEL_LABELS { MAX_PARALLEL_LABELS - 1 } else { labels.len() };
        let others = (shown < labels.len()).then(|| format!("and {} more", labels.len() - shown));
        let lines = labels.iter().take(shown).flat_map(|label| wrapped(label)).chain(others);
        let lines = if is_labelled { lines.collect() } else { Vec::new() };
        Bundle { ends: (from, to), is_dashed, title: printable(&Vec::from_iter(labels).join(", ")), lines }
    };
    labels.into_iter().map(bundle).collect()
}

/// Returns the columns that the page's script needs to say which machines of an array are in a state: by their
/// indices, or as "3 of 20" if those are too long.
fn index_columns(views: &[String]) -> f64 {
    let indices: String = views.iter().map(|view| &view[view.rfind('[').unwrap_or(0)..]).collect();
    let mut widths = Vec::from_iter(indices.chars().map(|next| columns(next.encode_utf8(&mut [0; 4]))));
    widths.sort_by(|a, b| b.total_cmp(a));
    let listed: f64 = widths.iter().take(INDEX_CHARACTERS).sum();
    if widths.len() > INDEX_CHARACTERS { listed.max(columns(&format!("{0} of {0}", views.len()))) } else { listed }
}

/// Returns the width of a box's footer, or `None` if it has none.
fn foot_width(chart: &Chart, index: usize, foot: Foot) -> Option<f64> {
    let needed = match (foot, &chart.kind) {
        (Foot::Nothing, _) => None,
        (Foot::Fixed(words), _) => Some(columns(words[index].1)).filter(|&needed| needed > 0.0),
        (Foot::Live, ChartKind::Topology) => {
            Some(chart.parts[index].states.iter().map(|(name, _)| columns(name)).fold(0.0, f64::max))
        }
        (Foot::Live, ChartKind::Machine { views, .. }) => (views.len() > 1).then(|| index_columns(views)),
    };
    // The page's script squeezes what is longer.
    needed.map(|needed| needed.min(1.5 * MAX_COLUMNS) * Font::Small.advance())
}

/// The lines in a box.
struct Inscription {
    name: Vec<String>,
    details: Vec<String>,
    foot_width: Option<f64>,
}

impl Inscription {
    fn new(chart: &Chart, index: usize, foot: Foot) -> Self {
        let Part { name, details, .. } = &chart.parts[index];
        Inscription {
            name: wrapped(name),
            details: details.iter().flat_map(|detail| wrapped(detail)).collect(),
            foot_width: foot_width(chart, index, foot),
        }
    }

    /// Returns the size of the box that holds these lines.
    fn box_size(&self) -> Point {
        let Inscription { name, details, foot_width } = self;
        let width = Font::Name.width(name).max(Font::Small.width(details)).max(foot_width.unwrap_or(0.0));
        (width + 24.0, 15.0 + LINE * (name.len() + details.len() + usize::from(foot_width.is_some())) as f64)
    }
}

fn coordinates((x, y): Point) -> String {
    format!("{} {}", rounded(x), rounded(y))
}

/// Writes a route's spline as SVG path data. A piece that is straight needs no control points.
fn path(points: &[Point]) -> String {
    let piece = |piece: &[Point]| {
        if coordinates(piece[0]) == coordinates(piece[1]) {
            format!("L{}", coordinates(piece[2]))
        } else {
            format!("C{} {} {}", coordinates(piece[0]), coordinates(piece[1]), coordinates(piece[2]))
        }
    };
    format!("M{}{}", coordinates(points[0]), points[1..].chunks(3).map(piece).collect::<String>())
}

/// Writes the path data of a triangle that ends a line from `tail` to `tip`.
fn arrowhead(tail: Point, tip: Point) -> String {
    let (dy, dx) = (tip.1 - tail.1).atan2(tip.0 - tail.0).sin_cos();
    let corner = |side: f64| coordinates((tip.0 - 7.0 * dx + side * dy, tip.1 - 7.0 * dy - side * dx));
    format!("M{}L{}L{}Z", coordinates(tip), corner(3.5), corner(-3.5))
}

fn arrow(chart: &Chart, bundle: &Bundle, Route { points, label }: &Route) -> Markup {
    let (from, to) = bundle.ends;
    let baseline = label.1 - LINE * (bundle.lines.len() as f64 - 1.0) / 2.0 + 4.0;
    html! {
        g.arrow.dashed[bundle.is_dashed] data-from=(printable(&chart.parts[from].name)) data-to=(printable(&chart.parts[to].name)) {
            title { (bundle.title) }
            path.line d=(path(points)) {}
            path.head d=(arrowhead(points[points.len() - 2], points[points.len() - 1])) {}
            (Font::Small.draw(&bundle.lines, label.0, baseline))
        }
    }
}

fn start_marker([tail, tip]: [Point; 2]) -> Markup {
    html! {
        circle.start cx=(rounded(tail.0)) cy=(rounded(tail.1)) r="4" {}
        path.start d=(format!("M{}L{}{}", coordinates(tail), coordinates(tip), arrowhead(tail, tip))) {}
    }
}

fn part(chart: &Chart, index: usize, (x, y): Point, inscription: &Inscription, foot: Foot) -> Markup {
    let (width, height) = inscription.box_size();
    let Part { name, details, states } = &chart.parts[index];
    let top = y - height / 2.0;
    let (class, word) = if let Foot::Fixed(words) = foot { words[index] } else { ("", "") };
    let goals: Vec<&String> = states.iter().filter(|(_, is_up)| *is_up).map(|(name, _)| name).collect();
    let goals = (matches!(foot, Foot::Live) && !states.is_empty()).then(|| serde_json::json!(goals).to_string());
    let is_state = matches!(chart.kind, ChartKind::Machine { .. });
    html! {
        g class=(format!("part {class}").trim_end()) data-name=(printable(name)) data-up=[goals] {
            title { (printable(&[name].into_iter().chain(details).cloned().collect::<Vec<_>>().join("; "))) }
            rect x=(rounded(x - width / 2.0)) y=(rounded(top)) width=(rounded(width)) height=(height) rx=(if is_state { 14 } else { 4 }) {}
            (Font::Name.draw(&inscription.name, x, top + 19.0))
            (Font::Small.draw(&inscription.details, x, top + 19.0 + LINE * inscription.name.len() as f64))
            @if inscription.foot_width.is_some() { text.foot x=(rounded(x)) y=(rounded(top + height - 9.0)) { (word) } }
        }
    }
}

/// Draws a chart as an `<svg>` element, and returns it with its width and height. Fails with a message for the user if
/// the chart is too large.
pub fn svg(chart: &Chart, foot: Foot) -> Result<(Markup, Point), String> {
    let too_large = || {
        format!(
            "`{}` is too large to draw: a drawing has at most {MAX_PARTS} boxes and {} bends",
            chart.name,
            layers::MAX_SLOTS
        )
    };
    if chart.parts.len() > MAX_PARTS {
        return Err(too_large());
    }
    let inscriptions = Vec::from_iter((0..chart.parts.len()).map(|index| Inscription::new(chart, index, foot)));
    let bundles = bundles(chart);
    let link = |Bundle { ends, lines, .. }: &Bundle| Link {
        ends: *ends,
        label: (Font::Small.width(lines), LINE * lines.len() as f64),
    };
    let graph = Graph {
        sizes: inscriptions.iter().map(Inscription::box_size).collect(),
        links: bundles.iter().map(link).collect(),
        initial: if let ChartKind::Machine { initial, .. } = chart.kind { Some(initial) } else { None },
    };
    let Layout { centres, routes, start, size } = fitting::arrange(&graph).ok_or_else(too_large)?;
    let width = (size.0 + 2.0 * MARGIN).ceil();
    let height = (size.1 + 2.0 * MARGIN).ceil();
    let markup = html! {
        svg.chart width=(width) height=(height) viewBox=(format!("-{MARGIN} -{MARGIN} {width} {height}")) role="img" aria-label=(printable(&chart.name)) {
            @for (bundle, route) in bundles.iter().zip(&routes) { (arrow(chart, bundle, route)) }
            @for (index, (&centre, inscription)) in centres.iter().zip(&inscriptions).enumerate() { (part(chart, index, centre, inscription, foot)) }
            @if let Some(start) = start { (start_marker(start)) }
        }
    };
    Ok((markup, (width, height)))
}

/// Renders a standalone SVG file with the charts in rows, each under its name. Fails as [`svg`] does.
pub fn sheet(charts: &[&Chart]) -> Result<String, String> {
    let mut drawings = Vec::new();
    let mut sizes = Vec::new();
    for chart in charts {
        let (drawing, (width, height)) = svg(chart, Foot::Nothing)?;
        let heading = wrapped(&chart.name);
        let heading_height = LINE * (heading.len() + 1) as f64;
        sizes.push((width.max(Font::Heading.width(&heading).ceil() + 2.0 * MARGIN), heading_height + height));
        drawings.push(html! {
            (Font::Heading.draw(&heading, MARGIN, 22.0))
            g transform=(format!("translate(0 {heading_height})")) { (drawing) }
        });
    }
    let Shelves { corners, size: (right, bottom) } = shelve(sizes, (0.0, 0.0), SHEET_WIDTH);
    let sheet = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(right) height=(bottom) viewBox=(format!("0 0 {right} {bottom}")) {
            style { (PreEscaped(STYLE)) }
            rect.sheet width="100%" height="100%" {}
            @for (drawing, corner) in drawings.iter().zip(corners) { g transform=(format!("translate({})", coordinates(corner))) { (drawing) } }
        }
    };
    Ok(sheet.into_string() + "\n")
}
