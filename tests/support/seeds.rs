/// `DOWNBEAT_SEEDS=5000..100000` runs others.
pub fn seeds_or(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(given) = std::env::var("DOWNBEAT_SEEDS") else { return usual };
    let (first, end) = given.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}
