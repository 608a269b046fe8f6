//! Parses and shows times.

/// A duration, or a time since 1970 or whatever origin a file uses, in microseconds.
pub type Micros = i64;

/// One second, in microseconds.
pub const SECOND: Micros = 1_000_000;
/// A larger time is probably in milliseconds: this is the year 5138 in seconds, but 1973 in milliseconds.
const MAX_SECONDS: f64 = 1e11;

/// Converts seconds to the nearest number of microseconds.
pub fn from_seconds(seconds: f64) -> Micros {
    (seconds * SECOND as f64).round() as Micros
}

/// Converts microseconds to seconds.
pub fn to_seconds(time: Micros) -> f64 {
    time as f64 / SECOND as f64
}

/// Parses seconds or an RFC 3339 time. The error completes a sentence whose subject is the text.
pub fn parse(text: &str) -> Result<Micros, &'static str> {
    match text.parse::<f64>() {
        Ok(seconds) if seconds.abs() < MAX_SECONDS => Ok(from_seconds(seconds)),
        Ok(seconds) if seconds.is_finite() => Err("is too large to be in seconds"),
        _ => match text.parse::<jiff::Timestamp>() {
            Ok(time) => Ok(time.as_microsecond()),
            Err(_) if text.parse::<jiff::civil::DateTime>().is_ok() => Err("has no time zone, such as `Z` or `+01:00`"),
            Err(_) => Err("is neither seconds nor as in 2026-01-31T09:00:00Z"),
        },
    }
}

/// Shows a time as a date if it is in the year 2000 or later, and otherwise in seconds.
pub fn shown(time: Micros) -> String {
    match jiff::Timestamp::from_microsecond(time) {
        Ok(date) if time >= 946_684_800 * SECOND => date.to_string(),
        _ => format!("{} s", to_seconds(time)),
    }
}
