//! Where overrides are kept.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::{DEFAULT_TAG, OverrideError, OverrideId, Overrides, Result};

/// A change that a store makes atomically. A store that retries may call it more than once.
pub type Edit<'a> = dyn FnMut(&mut Overrides) -> Result<()> + 'a;

/// Keeps [`Overrides`] by prompt and tag. Its methods may block.
pub trait OverrideStore: Send + Sync + 'static {
    /// Where `id` is or would be kept, for messages.
    fn origin(&self, id: &OverrideId) -> String;

    /// What is stored for `id`.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be read, or is malformed.
    fn load(&self, id: &OverrideId) -> Result<Option<Overrides>>;

    /// Applies `edit` to what is stored for `id`, or to no entries, and stores the result. Readers
    /// see all of an update or none, and concurrent updates lose nothing.
    ///
    /// # Errors
    ///
    /// Fails, changing nothing, if reading, `edit` or writing does.
    fn update(&self, id: &OverrideId, edit: &mut Edit<'_>) -> Result<()>;

    /// Removes what is stored for `id`, if anything is.
    ///
    /// # Errors
    ///
    /// Fails if it is there and cannot be removed.
    fn delete(&self, id: &OverrideId) -> Result<()>;

    /// What is stored under `tag`, for every prompt. A flow needs this, because its stages are not
    /// known until it runs.
    ///
    /// # Errors
    ///
    /// Fails if any cannot be read, or if the store cannot list them, which is the default.
    fn list(&self, tag: &str) -> Result<Vec<Overrides>> {
        Err(OverrideError::new(tag, "a flow needs a store that implements `OverrideStore::list`"))
    }

    /// The overrides to apply for `id`.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load). Also fails if nothing is stored for a tag other than
    /// [`DEFAULT_TAG`], since a misspelt tag would otherwise pass for an experiment.
    fn resolve(&self, id: &OverrideId) -> Result<Overrides> {
        match (self.load(id)?, id.tag()) {
            (Some(overrides), _) => Ok(overrides),
            (None, DEFAULT_TAG) => Ok(Overrides::new(id, self.origin(id))),
            (None, tag) => {
                let problem =
                    format!("the tag `{tag}` has no overrides: check its name, or seed it");
                Err(OverrideError::new(self.origin(id), problem))
            }
        }
    }
}

/// A store in memory.
#[derive(Debug, Default)]
pub struct MemoryOverrides(Mutex<HashMap<OverrideId, Overrides>>);

impl MemoryOverrides {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }
}

impl OverrideStore for MemoryOverrides {
    fn origin(&self, id: &OverrideId) -> String {
        id.to_string()
    }

    fn load(&self, id: &OverrideId) -> Result<Option<Overrides>> {
        Ok(self.0.lock().get(id).cloned())
    }

    fn update(&self, id: &OverrideId, edit: &mut Edit<'_>) -> Result<()> {
        let mut all = self.0.lock();
        let mut overrides =
            all.get(id).cloned().unwrap_or_else(|| Overrides::new(id, self.origin(id)));
        edit(&mut overrides)?;
        all.insert(id.clone(), overrides);
        Ok(())
    }

    fn list(&self, tag: &str) -> Result<Vec<Overrides>> {
        let all = self.0.lock();
        Ok(all.iter().filter(|(id, _)| id.tag() == tag).map(|(_, it)| it.clone()).collect())
    }

    fn delete(&self, id: &OverrideId) -> Result<()> {
        self.0.lock().remove(id);
        Ok(())
    }
}
