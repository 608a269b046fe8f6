//! Panels of two lines each, three to a row.

use std::fmt::Write;

const WIDTH: f64 = 260.0;
const HEIGHT: f64 = 140.0;
const MARGIN: f64 = 55.0;
const STYLES: [&str; 2] = [r##"stroke="#888" stroke-dasharray="5 3""##, r##"stroke="#0b62a4""##];

pub fn svg(panels: &[(&str, [Vec<f64>; 2])]) -> String {
    let size = [3.0 * (WIDTH + MARGIN) + MARGIN, panels.len().div_ceil(3) as f64 * (HEIGHT + MARGIN) + MARGIN];
    let mut text = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}" font-family="sans-serif" font-size="12">"#,
        size[0], size[1]
    );
    text += r#"<rect width="100%" height="100%" fill="white"/>"#;
    _ = write!(
        text,
        r#"<text x="{MARGIN}" y="18">Simulated, by window: with adaptation (solid) and without (dashed)</text>"#
    );
    for (at, (title, lines)) in panels.iter().enumerate() {
        let (x, y) = (MARGIN + (at % 3) as f64 * (WIDTH + MARGIN), MARGIN + (at / 3) as f64 * (HEIGHT + MARGIN));
        let (top, windows) = (lines.iter().flatten().copied().fold(1.0, f64::max).ceil(), lines[0].len() - 1);
        _ = write!(
            text,
            r##"<g transform="translate({x} {y})"><text y="-8">{title}</text><path d="M0 0V{HEIGHT}H{WIDTH}" fill="none" stroke="#333"/>"##
        );
        for (x, y, label) in [(-5.0, 9.0, top), (-5.0, HEIGHT + 9.0, 0.0), (WIDTH, HEIGHT + 15.0, windows as f64)] {
            _ = write!(text, r#"<text x="{x}" y="{y}" text-anchor="end">{label}</text>"#);
        }
        for (line, style) in lines.iter().zip(STYLES) {
            let point = |(at, value): (usize, &f64)| {
                format!("{:.1},{:.1} ", WIDTH * at as f64 / windows as f64, HEIGHT * (1.0 - value / top))
            };
            _ = write!(
                text,
                r#"<polyline points="{}" fill="none" stroke-width="2" {style}/>"#,
                line.iter().enumerate().map(point).collect::<String>()
            );
        }
        text += "</g>\n";
    }
    text + "</svg>\n"
}
