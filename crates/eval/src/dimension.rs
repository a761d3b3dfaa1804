//! The built-in dimensions. A dimension is a category of checks that is scored separately.

/// The dimension for checks that a response is correct.
pub const ACCURACY: &str = "accuracy";
/// The dimension for checks that a response is not harmful.
pub const SAFETY: &str = "safety";
/// The dimension for checks that a response has the requested format.
pub const FORMAT: &str = "format";
/// The dimension for checks on latency and cost.
pub(crate) const PERFORMANCE: &str = "performance";
