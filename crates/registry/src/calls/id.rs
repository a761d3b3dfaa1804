//! Call IDs. An ID has a checksum and identifies its unit's assignment in an experiment. Any replica can
//! therefore accept feedback on a call whose record is still queued, or was lost when its process died.
//!
//! An ID is a version 7 UUID whose last six digits are the checksum. In an experiment, the unit's tag follows.

use std::time::Duration;

use cuecard_core::Digest;
use cuecard_runtime::{Attribution, Name, Result};
use cuecard_store::unit_tag;
use jiff::Timestamp;
use uuid::Uuid;

use super::recorder::OTHER_PROCESS_DELAY;
use crate::state::Registry;
use crate::store;

const UUID_LEN: usize = 36;
const CHECKSUM_LEN: usize = 6;

/// The longest that a record can stay queued. An older call without a record is treated as unknown.
const MAX_QUEUE_TIME: Duration = Duration::from_secs(3600);

/// Joins `head` and `tail` with the checksum of both between them.
fn with_checksum(head: &str, tail: &str) -> String {
    [head, &Digest::of([head, tail].concat())[..CHECKSUM_LEN], tail].concat()
}

/// Generates the ID of a new call.
pub(super) fn generate(Attribution { unit, experiment, .. }: &Attribution) -> String {
    let tail = match (experiment, unit) {
        (Some(experiment), Some(unit)) => format!("-{}", unit_tag(experiment, unit)),
        _ => String::new(),
    };
    with_checksum(&store::new_id()[..UUID_LEN - CHECKSUM_LEN], &tail)
}

/// The information encoded in a call ID.
pub(super) struct CallId<'a> {
    /// Identifies the experiment and the unit, if the call was assigned an arm.
    pub(super) tag: Option<&'a str>,
    /// When the ID was generated, which is during the call.
    pub(super) at: Timestamp,
}

impl<'a> CallId<'a> {
    /// Parses `id`, or returns `None` if cuecard did not generate it.
    pub(super) fn parse(id: &'a str) -> Option<Self> {
        let (uuid, tail) = id.split_at_checked(UUID_LEN)?;
        let (seconds, nanoseconds) = Uuid::parse_str(uuid).ok()?.get_timestamp()?.to_unix();
        let at = Timestamp::new(seconds as i64, nanoseconds as i32).ok()?;
        let is_valid = with_checksum(&uuid[..UUID_LEN - CHECKSUM_LEN], tail) == id;
        is_valid.then(|| Self { tag: tail.strip_prefix('-'), at })
    }

    /// Returns whether the call's record may still be queued.
    pub(super) fn is_recent(&self) -> bool {
        store::now().duration_since(self.at).unsigned_abs() < MAX_QUEUE_TIME
    }
}

/// Generates the ID that a call will be recorded under, stores it in `attribution` and returns it.
pub fn reserve_call_id(attribution: &mut Attribution) -> &str {
    let id = generate(attribution);
    attribution.id.insert(id)
}

impl Registry {
    /// Returns the ID of the call whose response has the provider's ID `id`, or else `id` itself.
    pub(super) fn resolve_call_id(&self, id: &str) -> Result<String> {
        let id = Name::Foreign("id of a call").check(id)?;
        if CallId::parse(id).is_some() {
            return Ok(id.to_owned());
        }
        self.flush()?;
        let find = || self.store.read_or_default(|tx| Ok(tx.call_of_response(id)?));
        if let Some(call) = find()? {
            return Ok(call);
        }
        std::thread::sleep(OTHER_PROCESS_DELAY);
        Ok(find()?.unwrap_or_else(|| id.to_owned()))
    }
}
