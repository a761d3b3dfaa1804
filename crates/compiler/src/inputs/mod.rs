//! Reads the inputs of a call and validates them against the prompt's declarations.

mod bind;
mod file;
mod history;
mod literal;
mod step;
mod summary;
mod unknown_fields;

pub(crate) use self::bind::bind;
pub use self::literal::Literal;
