//! Call logs: which prompt version each run used, which user it was for, and what it cost.

pub use cuecard_registry::{
    About, Backlog, CallFilter, CallRecord, CallSummary, Feedback, FeedbackReceipt, FeedbackRecord,
};
pub use cuecard_runtime::{Attribution, Recording};
