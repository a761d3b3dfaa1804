//! Call logs: which prompt version each run used, which user it was for, and what it cost.

pub use cuecard_registry::{
    Backlog, CallFilter, CallRecord, CallStatus, CallSummary, Erased, Feedback, FeedbackReceipt,
    FeedbackRecord, FeedbackTarget, GroupBy, Pruned, UsageQuery, UsageRow,
};
pub use cuecard_runtime::{Attribution, Recording, Retention};
