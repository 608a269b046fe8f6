//! Parses the amounts and durations of a Compose file, as Docker does.

const DURATION_UNITS: [&str; 9] = ["ns", "us", "µs", "ms", "s", "m", "h", "d", "w"];

fn is_in_number(next: char) -> bool {
    next.is_ascii_digit() || next == '.'
}

/// Parses an amount of memory, such as `512M` or `1.5gb`, as bytes. The units are powers of 1,024.
pub fn bytes(text: &str) -> Option<u64> {
    let text = text.to_lowercase();
    let (number, unit) = text.split_at(text.find(|next| !is_in_number(next)).unwrap_or(text.len()));
    let unit = unit.trim_start().trim_end_matches('b').trim_end_matches('i');
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|known| *known == unit)?;
    Some((number.parse::<f64>().ok()? * 1024f64.powi(power as i32)) as u64)
}

/// Parses a number of CPUs as billionths of one.
pub fn nano_cpus(text: &str) -> Option<u64> {
    text.parse::<f64>().ok().filter(|cpus| *cpus >= 0.0).map(|cpus| (cpus * 1e9).round() as u64)
}

/// Whether the text is a duration, such as `1m30s`. Only zero needs no unit.
pub fn is_duration(text: &str) -> bool {
    let has_units = text.split(is_in_number).filter(|unit| !unit.is_empty()).all(|unit| DURATION_UNITS.contains(&unit));
    text == "0" || (has_units && text.starts_with(is_in_number) && !text.ends_with(is_in_number))
}
