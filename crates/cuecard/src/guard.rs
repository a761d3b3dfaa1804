//! Guardrails that detect prompt injection and sensitive data in untrusted text, and the policies that decide what
//! to do about them. Use [`Engine::scan`](crate::Engine::scan) to run them without a prompt.

pub use cuecard_guard::{
    Action, Channel, Expression, Guard, Kind, Leak, LeakKind, Level, MaskKey, Pattern, Policy,
    SensitiveTool, TextSource, UntrustedValue, ValueType,
};
pub use cuecard_runtime::{Scan, ScanFinding};
