//! The record of each run: which version it was, for whom, and what it cost.

pub use cuecard_registry::{
    About, Backlog, CallFilter, CallRecord, CallSummary, Feedback, FeedbackReceipt, FeedbackRecord,
};
pub use cuecard_runtime::{Attribution, Recording};
