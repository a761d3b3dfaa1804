//! Decides when the next row of a batch may start, and takes its result.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use cuecard_core::{Code, Diagnostic, Error};
use cuecard_runtime::{Options, Progress, Result};

use super::entry::Entry;
use super::output::OutputFile;
use super::summary::BatchSummary;

/// How far the batch may run ahead of a slow row. The entries in between wait in memory.
const MAX_WAITING_ROWS: usize = 10_000;

/// The errors that every row will have, and how many rows in a row must have one for the batch to stop.
const OUTAGE_ERRORS: [Code; 3] =
    [Code::ProviderKey, Code::ProviderQuota, Code::ProviderUnreachable];
const OUTAGE_ROWS: usize = 20;

pub(super) struct Scheduler<'a> {
    options: &'a Options,
    max_cost: Option<f64>,
    state: Mutex<State>,
    row_ended: Condvar,
}

struct State {
    output: OutputFile,
    summary: BatchSummary,
    running: usize,
    /// The highest cost of a row so far, which is set aside for each running one.
    highest_cost: Option<f64>,
    consecutive_outage_errors: usize,
    /// The error that makes the output unusable.
    failure: Option<Error>,
}

impl<'a> Scheduler<'a> {
    pub(super) fn new(
        output: OutputFile,
        summary: BatchSummary,
        options: &'a Options,
        max_cost: Option<f64>,
    ) -> Self {
        let state = State {
            output,
            summary,
            running: 0,
            highest_cost: None,
            consecutive_outage_errors: 0,
            failure: None,
        };
        Self { options, max_cost, state: Mutex::new(state), row_ended: Condvar::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until `row` may be sent, and counts it as running. Returns false if the batch has stopped.
    pub(super) fn start(&self, row: usize) -> bool {
        let must_wait = |state: &mut State| {
            state.running > 0
                && (self.may_exceed_cost(state) || row > state.output.written + MAX_WAITING_ROWS)
        };
        let mut state = self
            .row_ended
            .wait_while(self.state(), must_wait)
            .unwrap_or_else(PoisonError::into_inner);
        if let Err(cancelled) = self.options.check_cancelled() {
            state.stop(&cancelled);
        } else if self.may_exceed_cost(&state) {
            let message = format!(
                "another row could exceed the limit of ${}",
                self.max_cost.unwrap_or_default()
            );
            state.stop(&Diagnostic::error(Code::MaxCost, message));
        }
        let may_start = state.summary.stopped.is_none() && state.failure.is_none();
        state.running += usize::from(may_start);
        may_start
    }

    /// Returns whether the running rows and one more could exceed the limit. Until a row's cost is known, one runs at a time.
    fn may_exceed_cost(&self, state: &State) -> bool {
        let spent = state.summary.cost.unwrap_or_default();
        self.max_cost.is_some_and(|limit| match state.highest_cost {
            Some(cost) => spent + cost * (state.running + 1) as f64 > limit,
            None => state.running > 0,
        })
    }

    /// Waits until the line of an earlier run's `row` can be kept in memory, and adds it to the output.
    pub(super) fn keep(&self, row: usize, line: Vec<u8>, is_finished: bool) {
        let must_wait =
            |state: &mut State| state.running > 0 && row > state.output.written + MAX_WAITING_ROWS;
        let mut state = self
            .row_ended
            .wait_while(self.state(), must_wait)
            .unwrap_or_else(PoisonError::into_inner);
        if is_finished {
            state.summary.skip();
        }
        self.write(&mut state, row, line);
    }

    /// Ends a row that [`Self::start`] let run. A cancelled row stays unsent, and keeps its `earlier_line`.
    pub(super) fn finish(&self, entry: Entry, line: Vec<u8>, earlier_line: Vec<u8>) {
        let mut state = self.state();
        state.running -= 1;
        if let Some(cost) = entry.cost.filter(|cost| *cost > 0.0) {
            state.highest_cost = Some(cost.max(state.highest_cost.unwrap_or_default()));
        }
        let has_error = |codes: &[Code]| {
            entry
                .error
                .as_ref()
                .filter(|error| codes.iter().any(|code| code.as_str() == error.code))
        };
        let outage = has_error(&OUTAGE_ERRORS);
        state.consecutive_outage_errors =
            if outage.is_some() { state.consecutive_outage_errors + 1 } else { 0 };
        let cancellation = has_error(&[Code::Cancelled]);
        if cancellation.is_some() || state.consecutive_outage_errors == OUTAGE_ROWS {
            state.summary.stopped = state.summary.stopped.take().or_else(|| entry.error.clone());
        }
        let row = entry.row;
        if cancellation.is_some() {
            state.summary.add_usage(&entry);
            self.write(&mut state, row, earlier_line);
        } else {
            state.summary.add(entry);
            self.write(&mut state, row, line);
        }
        self.row_ended.notify_all();
    }

    fn write(&self, state: &mut State, row: usize, line: Vec<u8>) {
        if state.failure.is_none() {
            state.failure = state.output.add(row, line).err().map(Error::from);
        }
        if let Some(on_progress) = &self.options.progress {
            let BatchSummary { rows, unsent, cost, .. } = state.summary;
            on_progress(Progress { of: "rows", done: rows - unsent, total: rows, cost });
        }
    }

    /// Stops the batch, because its rows cannot be read.
    pub(super) fn fail(&self, error: Error) {
        self.state().failure.get_or_insert(error);
    }

    /// Completes the output, and returns the totals.
    pub(super) fn into_summary(self) -> Result<BatchSummary> {
        let state = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some(failure) = state.failure {
            return Err(failure);
        }
        state.output.finish()?;
        Ok(state.summary)
    }
}

impl State {
    fn stop(&mut self, reason: &Diagnostic) {
        self.summary.stopped.get_or_insert_with(|| reason.into());
    }
}
