//! What is found in untrusted text, and what is done about it. [`Engine::scan`](crate::Engine::scan) runs the guard by itself.

pub use cuecard_guard::{
    Action, Channel, Expression, Guard, Kind, Leak, LeakKind, Level, MaskKey, Pattern, Policy,
};
pub use cuecard_runtime::{Scan, Spotted};
