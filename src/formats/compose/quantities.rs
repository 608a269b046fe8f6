//! Parses the amounts, durations and subnets of a Compose file, as Docker does.

use std::net::IpAddr;

const DURATION_UNITS: [&str; 9] = ["ns", "us", "µs", "ms", "s", "m", "h", "d", "w"];

fn is_in_number(next: char) -> bool {
    next.is_ascii_digit() || next == '.'
}

/// Parses an amount of memory, such as `512M` or `1.5gb`, as bytes. The units are powers of 1,024.
pub fn bytes(text: &str) -> Option<u64> {
    let text = text.to_lowercase();
    let (number, unit) = text.split_at(text.find(|next| !is_in_number(next)).unwrap_or(text.len()));
    let unit = unit.trim_start();
    let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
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

/// Whether an address is the one that is written, or lies in the subnet that is. It is `None` if neither is written.
pub fn is_in_subnet(address: &str, subnet: &str) -> Option<bool> {
    let bits = |address: IpAddr| match address {
        IpAddr::V4(address) => (32, u128::from(address.to_bits())),
        IpAddr::V6(address) => (128, address.to_bits()),
    };
    let (first, prefix) = subnet.split_once('/').map_or((subnet, None), |(first, prefix)| (first, Some(prefix)));
    let (width, first) = bits(first.parse().ok()?);
    let host_bits = u32::checked_sub(width, prefix.map_or(Some(width), |prefix| prefix.parse().ok())?)?;
    let network = |address: u128| address.checked_shr(host_bits).unwrap_or(0);
    Some(
        address
            .parse()
            .map(bits)
            .is_ok_and(|(its_width, address)| its_width == width && network(address) == network(first)),
    )
}
