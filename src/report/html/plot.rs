//! Values over time, as SVG.

use maud::{Markup, html};

use crate::trust::time::{self, Micros};

const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 130.0;
const LEFT: f64 = 48.0;
const TOP: f64 = 16.0;

/// The least and the greatest value.
pub type Range = (f64, f64);

pub struct Mark {
    pub time: Micros,
    /// None for an action, which is drawn as a line.
    pub value: Option<f64>,
    pub title: String,
}

pub struct Plot<'a> {
    pub title: String,
    pub times: (Micros, Micros),
    /// By the middle of their windows. None is a gap.
    pub points: Vec<(Micros, Option<Range>)>,
    pub thresholds: &'a [f64],
    pub marks: Vec<Mark>,
    /// It shows at least this.
    pub scale: Range,
}

impl Plot<'_> {
    pub fn figure(&self) -> Markup {
        if self.points.iter().all(|(_, range)| range.is_none()) {
            return html! { p.faint.empty { (self.title) ": no data" } };
        }
        let values = self.points.iter().filter_map(|(_, range)| *range);
        let (low, high) = values.fold(self.scale, |(low, high), own| (low.min(own.0), high.max(own.1)));
        let x = |time: Micros| {
            (LEFT + WIDTH * (time - self.times.0) as f64 / (self.times.1 - self.times.0).max(1) as f64).round()
        };
        let y = |value: f64| {
            (TOP + HEIGHT * (high / 2.0 - value / 2.0) / (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE)).round()
        };
        let band = |run: &[(Micros, Option<Range>)]| {
            let known = run.iter().filter_map(|&(time, range)| Some((x(time), range?)));
            let outline = known.clone().map(|(x, own)| (x, own.1)).chain(known.rev().map(|(x, own)| (x, own.0)));
            let corners: Vec<String> = outline.map(|(x, value)| format!("{x} {}", y(value))).collect();
            (!corners.is_empty()).then(|| format!("M{}Z", corners.join("L")))
        };
        let runs = self.points.chunk_by(|a, b| a.1.is_some() == b.1.is_some());
        let is_apart = |&value: &f64| self.thresholds.iter().all(|&own| (y(own) - y(value)).abs() > 10.0);
        let label = |value: f64| html! { text.scale x=(LEFT - 6.0) y=(y(value) + 4.0) { (if value.abs() < 1e5 { format!("{}", (value * 100.0).round() / 100.0) } else { format!("{value:.0e}") }) } };
        html! {
            figure {
                figcaption { (self.title) }
                svg.plot width=(LEFT + WIDTH + 8.0) viewBox=(format!("0 0 {} {}", LEFT + WIDTH + 8.0, TOP + HEIGHT + 22.0)) role="img" aria-label=(self.title) {
                    rect.frame x=(LEFT) y=(TOP) width=(WIDTH) height=(HEIGHT) {}
                    @for value in [low, high].into_iter().filter(is_apart) { (label(value)) }
                    @for &value in self.thresholds { path.threshold d=(format!("M{LEFT} {}h{WIDTH}", y(value))) {} (label(value)) }
                    path.band d=(runs.filter_map(band).collect::<String>()) {}
                    @for Mark { time, value, title } in &self.marks {
                        @match value {
                            Some(value) => circle.violation cx=(x(*time)) cy=(y(*value)) r="3.5" { title { (title) } },
                            None => path.action d=(format!("M{} {}v-{HEIGHT}l-5 -9h10l-5 9", x(*time), TOP + HEIGHT)) { title { (title) } },
                        }
                    }
                    text x=(LEFT) y=(TOP + HEIGHT + 16.0) { (time::shown(self.times.0)) }
                    text.scale x=(LEFT + WIDTH) y=(TOP + HEIGHT + 16.0) { (time::shown(self.times.1)) }
                }
            }
        }
    }
}
