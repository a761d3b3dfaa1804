//! Access to the file system and the process: bounded reads, atomic writes, directory listings and forking.

pub(crate) mod directory;
pub mod disk;
pub mod fork;
mod snapshot;

pub(crate) use self::snapshot::Snapshot;
