//! The id of a call. It vouches for itself and names its unit's place in an experiment, so that any replica
//! can take feedback on a call whose record is still to be written, or was lost with its process.
//!
//! It is a UUID of version 7 whose last six digits are a checksum, and then, in an experiment, the unit's tag.

use std::time::Duration;

use cuecard_core::Digest;
use cuecard_runtime::Attribution;
use cuecard_store::unit_tag;
use jiff::Timestamp;
use uuid::Uuid;

use crate::store;

const UUID_BYTES: usize = 36;
const CHECK_BYTES: usize = 6;

/// No record waits for longer, so an older call that has none is unknown.
const RECENT: Duration = Duration::from_secs(3600);

fn checked(head: &str, tail: &str) -> String {
    [head, &Digest::of([head, tail].concat())[..CHECK_BYTES], tail].concat()
}

pub fn new(Attribution { unit, experiment, .. }: &Attribution) -> String {
    let tail = experiment
        .as_ref()
        .zip(unit.as_ref())
        .map(|(experiment, unit)| format!("-{}", unit_tag(experiment, unit)));
    checked(&store::new_id()[..UUID_BYTES - CHECK_BYTES], &tail.unwrap_or_default())
}

/// What an id says.
pub(super) struct Issued<'a> {
    pub(super) tag: Option<&'a str>,
    /// When the id was made, which is during its call.
    pub(super) at: Timestamp,
}

impl<'a> Issued<'a> {
    /// None unless cuecard made `id`.
    pub fn read(id: &'a str) -> Option<Self> {
        let (uuid, tail) = id.split_at_checked(UUID_BYTES)?;
        let (seconds, nanoseconds) = Uuid::parse_str(uuid).ok()?.get_timestamp()?.to_unix();
        let at = Timestamp::new(seconds as i64, nanoseconds as i32).ok()?;
        (checked(&uuid[..UUID_BYTES - CHECK_BYTES], tail) == id)
            .then(|| Self { tag: tail.strip_prefix('-'), at })
    }

    /// Whether the call's record may still be waiting to be written.
    pub(super) fn is_recent(&self) -> bool {
        store::now().duration_since(self.at).unsigned_abs() < RECENT
    }
}

/// Gives `attribution` the id that its one call will be recorded under, and returns that id.
pub fn reserve_call_id(attribution: &mut Attribution) -> &str {
    let id = new(attribution);
    attribution.id.insert(id)
}
