//! An ordered, persistent collection of one type.
//!
//! Each stock reducer is one call of `push`, `set` or `put`, whose contracts cost O(1).

use std::any::Any;
use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use contracts::ensures;
use rpds::{HashTrieMapSync, RedBlackTreeMapSync};

/// The values of one type in a session, oldest first. Cloning is O(1), and changing a clone
/// never affects the original.
///
/// ```
/// # #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// # struct Note(String);
/// # impl wink_session::Stored for Note { const NAME: &'static str = "note"; }
/// let mut session = wink_session::Session::new(wink_session::Reducers::new());
/// session.dispatch(Note("first".into()))?;
/// session.dispatch(Note("second".into()))?;
/// let notes = session.slice::<Note>();
/// assert_eq!((notes.len(), notes.latest().map(|note| &*note.0)), (2, Some("second")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Slice<T> {
    /// Keyed by a position that only grows, so removal never shifts the rest.
    items: RedBlackTreeMapSync<u64, T>,
    /// A [`KeyIndex`], valid for `items`. Any change that does not go through it drops it.
    index: Option<Arc<dyn Any + Send + Sync>>,
}

/// A change copies one node of the index at each level, and narrow nodes are cheap to copy.
const INDEX_DEGREE: u8 = 8;

/// Where each key's item is, so that a keyed reducer need not scan the slice.
struct KeyIndex<T, K: Eq + Hash> {
    /// The function that made the keys. Its address tells it from another reducer's.
    key_of: KeyFn<T, K>,
    positions: HashTrieMapSync<K, u64>,
}

pub(crate) type KeyFn<T, K> = Arc<dyn Fn(&T) -> K + Send + Sync>;

/// Where an item goes when its key is already there.
#[derive(Clone, Copy)]
pub(crate) enum Placement {
    InPlace,
    Last,
}

impl<T> Slice<T> {
    /// The number of items.
    pub fn len(&self) -> usize {
        self.items.size()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// The newest item.
    pub fn latest(&self) -> Option<&T> {
        self.items.last().map(|(_, item)| item)
    }

    /// The items, oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator {
        self.items.iter().map(|(_, item)| item)
    }

    /// The items that follow the first `count`, oldest first. It does not go through those.
    pub fn after(&self, count: usize) -> impl ExactSizeIterator<Item = &T> {
        let newest_first = self.iter().rev().take(self.len().saturating_sub(count));
        newest_first.collect::<Vec<_>>().into_iter().rev()
    }

    /// Copies the items out, oldest first.
    pub fn to_vec(&self) -> Vec<T>
    where
        T: Clone,
    {
        self.iter().cloned().collect()
    }

    /// Adds `item` as the newest.
    #[ensures(self.len() == old(self.len()) + 1, "no item is overwritten")]
    pub fn push(&mut self, item: T) {
        self.items.insert_mut(self.end(), item);
        self.index = None;
    }

    /// Makes `item` the only one.
    #[ensures(self.len() == 1)]
    pub fn set(&mut self, item: T) {
        self.clear();
        self.push(item);
    }

    /// Removes every item.
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Removes the items for which `keep` is false.
    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        for (position, _) in self.items.clone().iter().filter(|(_, item)| !keep(item)) {
            self.items.remove_mut(position);
            self.index = None;
        }
    }

    fn end(&self) -> u64 {
        self.items.last().map_or(0, |(position, _)| position + 1)
    }

    /// Adds `item`, replacing the newest one with the same key.
    #[ensures(self.len().wrapping_sub(old(self.len())) <= 1, "one item is added or replaced")]
    pub(crate) fn put<K>(&mut self, item: T, key_of: &KeyFn<T, K>, placement: Placement)
    where
        T: 'static,
        K: Eq + Hash + Clone + Send + Sync + 'static,
    {
        let index = self.index.as_ref().and_then(|index| index.downcast_ref::<KeyIndex<T, K>>());
        let index = index.filter(|index| Arc::ptr_eq(&index.key_of, key_of));
        let mut positions = index.map_or_else(
            || {
                let empty = HashTrieMapSync::new_sync_with_degree(INDEX_DEGREE);
                self.items.iter().fold(empty, |all, (at, item)| all.insert(key_of(item), *at))
            },
            |index| index.positions.clone(),
        );
        let key = key_of(&item);
        let mut position = self.end();
        match (positions.get(&key), placement) {
            (Some(old), Placement::InPlace) => position = *old,
            (Some(old), Placement::Last) => _ = self.items.remove_mut(old),
            (None, _) => {}
        }
        if positions.get(&key) != Some(&position) {
            positions.insert_mut(key, position);
        }
        self.items.insert_mut(position, item);
        self.index = Some(Arc::new(KeyIndex { key_of: Arc::clone(key_of), positions }));
    }
}

impl<T> Default for Slice<T> {
    fn default() -> Self {
        Self { items: RedBlackTreeMapSync::new_sync(), index: None }
    }
}

impl<T> Clone for Slice<T> {
    fn clone(&self) -> Self {
        Self { items: self.items.clone(), index: self.index.clone() }
    }
}

impl<T> Extend<T> for Slice<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.push(item));
    }
}

impl<T> FromIterator<T> for Slice<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self { items: (0..).zip(items).collect(), index: None }
    }
}

impl<T: fmt::Debug> fmt::Debug for Slice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
