//! The store against real servers, which `scripts/with-postgres` provides.

// So that clippy takes the helpers for test code too.
#![cfg(test)]

mod connection_strings;
mod pooling;
mod schema;
mod servers;
mod stalls;
mod tls;
