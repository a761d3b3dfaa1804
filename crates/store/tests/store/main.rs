//! The store against real servers, which `scripts/with-postgres` provides.

// This makes clippy treat the helper functions as test code.
#![cfg(test)]

mod connection_strings;
mod pooling;
mod schema;
mod servers;
mod stalls;
mod tls;
