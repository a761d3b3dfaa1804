//! What is found in untrusted text, and what is done about it. [`Engine::scan`](crate::Engine::scan) runs the guard by itself.

pub use crate::scan::{Scan, Spotted};
pub use cuecard_guard::MaskKey;
pub use cuecard_guard::{
    Action, Channel, Expression, Guard, Kind, Leak, LeakKind, Level, Pattern, Policy,
};
