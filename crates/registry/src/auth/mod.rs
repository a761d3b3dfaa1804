//! Authentication: API keys and console sessions.

mod keys;
mod sessions;

pub use self::sessions::SESSION_TTL;
