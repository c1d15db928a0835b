//! Neighbours that a chart shows as one, so that its size does not grow with the fabric's.

use super::style::label;

/// The size of groups of which `count` things make at most `most`. Groups that divide them evenly
/// are preferred, as those tend to be racks and pods.
pub fn size(count: usize, most: usize) -> usize {
    let least = count.div_ceil(most).max(1);
    (least..2 * least).find(|&size| count.is_multiple_of(size)).unwrap_or(least)
}

/// What a chart calls a group.
pub fn name(group: &[impl AsRef<str>]) -> String {
    match group {
        [first, .., last] => label(&format!("{} to {}", first.as_ref(), last.as_ref())),
        _ => group.iter().map(|only| label(only.as_ref())).collect(),
    }
}
