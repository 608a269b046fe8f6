//! Splits the lists that a user types, such as `api[0, 1] = Up, db = Down`.

/// Splits a list into its trimmed items. A comma inside brackets belongs to its item.
pub fn split_at_outer_commas(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_outer_comma = move |next: char| {
        depth += i32::from("([{".contains(next)) - i32::from(")]}".contains(next));
        next == ',' && depth == 0
    };
    text.split(is_outer_comma).map(str::trim)
}
