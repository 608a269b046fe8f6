//! Parses and prints quantities, such as `500m` and `2Gi`.

const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From a billionth upwards, each a thousand times the one before.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// Larger amounts are cut to this, so that sums over all pods cannot overflow.
const LARGEST: u128 = 1 << 50;

/// Whether the resource, which may have a quota's prefix, is counted in thousandths.
fn is_cpu(resource: &str) -> bool {
    resource.rsplit('.').next() == Some("cpu")
}

/// Parses an amount of a resource, and rounds it up to the scheduler's unit. It may not be negative.
pub fn parse(resource: &str, text: &str) -> Option<u64> {
    let text = text.trim();
    let text = text.strip_prefix('+').unwrap_or(text);
    let (number, suffix) = text.split_at(text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let mut digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let mut exponent = if is_cpu(resource) { 3 } else { 0 } - i32::try_from(fraction.len()).ok()?;
    if let Some(power) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        digits = digits.saturating_mul(1 << (10 * power));
    } else if let Some(position) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        exponent += 3 * (position as i32 - 3);
    } else {
        exponent += i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?);
    }
    let scale = 10u128.saturating_pow(exponent.unsigned_abs());
    let amount = if exponent >= 0 { digits.saturating_mul(scale) } else { digits.div_ceil(scale) };
    Some(amount.min(LARGEST) as u64)
}

/// Prints an amount as a manifest would have it.
pub fn print(resource: &str, amount: u64) -> String {
    if is_cpu(resource) {
        return if amount.is_multiple_of(1000) { (amount / 1000).to_string() } else { format!("{amount}m") };
    }
    let power = if amount == 0 { 0 } else { amount.trailing_zeros() / 10 };
    format!("{}{}", amount >> (10 * power), BINARY_SUFFIXES[power as usize])
}
