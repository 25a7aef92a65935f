//! Saving, for hosts that have no API server: the store itself holds the only copy.

use json_patch::Patch;
use serde_json::Value;
use slackwater_api::{json, metadata};

use super::{Key, SaveError, Store, version};

impl Store {
    /// Does what an API server would do with the patch.
    pub fn apply_patch(&self, key: &Key, patch: &Patch) -> Result<Value, SaveError> {
        let mut object = self.object(key).ok_or(SaveError::Conflict)?;
        let stored_version = version(&object);
        json_patch::patch(&mut object, patch)
            .map_err(|error| SaveError::Failed(error.to_string()))?;
        if version(&object) != stored_version {
            return Err(SaveError::Conflict);
        }
        json::set(
            &mut object,
            "metadata.resourceVersion",
            (stored_version + 1).to_string(),
        );
        if metadata::is_released(&object) {
            self.remove(key);
        } else {
            self.put(key.kind, &object);
        }
        Ok(object)
    }
}
