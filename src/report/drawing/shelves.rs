//! Packs rectangles from left to right and then downwards, as words fill a page.

use super::layout::Point;

/// The top left corner of each rectangle, and the size of them all.
pub struct Shelves {
    pub corners: Vec<Point>,
    pub size: Point,
}

/// Packs rectangles of these sizes in their order, `gap` apart. Only one that is alone on its shelf exceeds
/// `max_width`.
pub fn shelve(sizes: impl IntoIterator<Item = Point>, gap: Point, max_width: f64) -> Shelves {
    let mut corners = Vec::new();
    let mut size: Point = (0.0, 0.0);
    let mut next: Point = (0.0, 0.0);
    for (width, height) in sizes {
        if next.0 > 0.0 && next.0 + width > max_width {
            next = (0.0, size.1 + gap.1);
        }
        corners.push(next);
        size = (size.0.max(next.0 + width), size.1.max(next.1 + height));
        next.0 += width + gap.0;
    }
    Shelves { corners, size }
}
