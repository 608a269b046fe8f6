//! Plots a time series as SVG: a band between its least and greatest values, with thresholds and marked events.

use maud::{Markup, html};

use crate::trust::time::{self, Micros};

const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 130.0;
const LEFT: f64 = 56.0;
const TOP: f64 = 16.0;
/// The most characters that fit to the left of the vertical axis.
const SCALE_CHARACTERS: usize = 7;
/// The height of a number on the vertical axis.
const SCALE_HEIGHT: f64 = 11.0;

/// The least and the greatest value of a series over some time.
pub type Range = (f64, f64);

/// An event on a plot, with the text of its tooltip.
pub struct Mark {
    pub time: Micros,
    /// The value of a violation, which is drawn as a dot. It is `None` for an action, which is drawn as a vertical
    /// line.
    pub value: Option<f64>,
    pub title: String,
}

/// The data of one plot.
pub struct Plot<'a> {
    pub title: String,
    /// The two ends of the time axis.
    pub times: (Micros, Micros),
    /// The range of values at each time, in order. `None` breaks the band.
    pub points: Vec<(Micros, Option<Range>)>,
    pub thresholds: &'a [f64],
    pub marks: Vec<Mark>,
    /// The range that the vertical axis covers at least. It grows to fit the points.
    pub scale: Range,
}

/// Writes a number for the vertical axis, with as many of its first four digits as fit.
fn scale_text(value: f64) -> String {
    let mut spellings = (0..4).rev().flat_map(|decimals| {
        let rounded: f64 = format!("{value:.decimals$e}").parse().unwrap_or(value);
        [format!("{rounded}"), format!("{rounded:e}")]
    });
    spellings.find(|text| text.len() <= SCALE_CHARACTERS).unwrap_or_else(|| format!("{value:.0e}"))
}

impl Plot<'_> {
    /// Draws the plot with its title, or says that there is no data.
    pub fn figure(&self) -> Markup {
        if self.points.iter().all(|(_, range)| range.is_none()) {
            return html! { p.faint.empty { (self.title) ": no data" } };
        }
        let values = self.points.iter().filter_map(|(_, range)| *range);
        let (low, high) = values.fold(self.scale, |(low, high), range| (low.min(range.0), high.max(range.1)));
        let x = |time: Micros| {
            (LEFT + WIDTH * (time - self.times.0) as f64 / (self.times.1 - self.times.0).max(1) as f64).round()
        };
        // Halving first keeps the difference of two very large values finite.
        let y = |value: f64| {
            (TOP + HEIGHT * (high / 2.0 - value / 2.0) / (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE)).round()
        };
        let band = |run: &[(Micros, Option<Range>)]| {
            let known = run.iter().filter_map(|&(time, range)| Some((x(time), range?)));
            let outline =
                known.clone().map(|(x, range)| (x, range.1)).chain(known.rev().map(|(x, range)| (x, range.0)));
            let corners: Vec<String> = outline.map(|(x, value)| format!("{x} {}", y(value))).collect();
            (!corners.is_empty()).then(|| format!("M{}Z", corners.join("L")))
        };
        let runs = self.points.chunk_by(|a, b| a.1.is_some() == b.1.is_some());
        // A number that would overlap an earlier one is left out.
        let mut numbered: Vec<f64> = Vec::new();
        for &value in self.thresholds.iter().rev().chain(&[high, low]) {
            if numbered.iter().all(|&other| (y(other) - y(value)).abs() >= SCALE_HEIGHT) {
                numbered.push(value);
            }
        }
        html! {
            figure {
                figcaption { (self.title) }
                svg.plot width=(LEFT + WIDTH + 8.0) viewBox=(format!("0 0 {} {}", LEFT + WIDTH + 8.0, TOP + HEIGHT + 22.0)) role="img" aria-label=(self.title) {
                    rect.frame x=(LEFT) y=(TOP) width=(WIDTH) height=(HEIGHT) {}
                    @for value in numbered { text.scale x=(LEFT - 6.0) y=(y(value) + 4.0) { (scale_text(value)) } }
                    @for &value in self.thresholds { path.threshold d=(format!("M{LEFT} {}h{WIDTH}", y(value))) {} }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_fit_beside_the_axis_and_small_ones_are_not_zero() {
        let values = [0.0, 90.5, 0.004, 12_345.67, -99_999.99, 2_147_483_648.0, 0.000_001_25];
        let texts = ["0", "90.5", "0.004", "12350", "-100000", "2.147e9", "1.25e-6"];
        assert_eq!(values.map(scale_text), texts);
        assert!(scale_text(f64::MIN).len() <= SCALE_CHARACTERS);
    }

    #[test]
    fn a_spike_does_not_print_the_thresholds_over_each_other() {
        let plot = Plot {
            title: "latency".into(),
            times: (0, 1),
            points: vec![(0, Some((20.0, 9_000.0)))],
            thresholds: &[15.0, 80.0],
            marks: Vec::new(),
            scale: (0.0, 80.0),
        };
        let figure = plot.figure().into_string();
        assert_eq!([">80<", ">9000<", ">15<", ">0<"].map(|text| figure.contains(text)), [true, true, false, false]);
    }
}
