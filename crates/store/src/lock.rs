//! The locks that a write transaction can take.

/// The data that a writer has exclusive access to until it commits. SQLite always locks the whole
/// database.
#[derive(Debug, Clone, Copy)]
pub enum Lock<'a> {
    /// Locks versions, labels, the audit log and the list of experiments.
    Registry,
    /// Locks the experiment with this ID, including its units and their feedback.
    Experiment(&'a str),
    /// Locks the feedback in this scope, which identifies one call or one unit.
    Feedback(&'a str),
    /// Locks the usage totals and the meters of API keys. It is the last lock that a transaction takes.
    Totals,
    /// Takes no lock. This is for transactions that only insert rows.
    Nothing,
}
