//! Authentication: API keys and console sessions.

mod access;
mod keys;
mod meters;
mod sessions;

pub use self::meters::RateLimited;
pub use self::sessions::SESSION_TTL;
