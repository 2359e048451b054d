//! Naming a cycle among things that wait for each other.

/// Follows `next` from `start` until it returns to an item. Gives the items of that loop, with the
/// first again at the end, or nothing if the path ends.
pub(crate) fn find<T: Copy + PartialEq>(start: Option<T>, next: impl Fn(T) -> Option<T>) -> Vec<T> {
    let mut path = Vec::new();
    for item in std::iter::successors(start, |item| next(*item)) {
        let seen = path.iter().position(|earlier| *earlier == item);
        path.push(item);
        if let Some(at) = seen {
            return path.split_off(at);
        }
    }
    Vec::new()
}
