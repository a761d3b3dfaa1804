//! Call logs: which prompt version each run used, which user it was for, and what it cost.

pub use cuecard_registry::{
    Backlog, CallFilter, CallRecord, CallSummary, Feedback, FeedbackReceipt, FeedbackRecord,
    FeedbackTarget,
};
pub use cuecard_runtime::{Attribution, Recording};
