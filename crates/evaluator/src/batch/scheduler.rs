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
    /// The cost of the running rows' requests, without their responses.
    running_input_cost: f64,
    /// The highest ratio so far of a row's cost to that of its requests.
    highest_ratio: Option<f64>,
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
            running_input_cost: 0.0,
            highest_ratio: None,
            consecutive_outage_errors: 0,
            failure: None,
        };
        Self { options, max_cost, state: Mutex::new(state), row_ended: Condvar::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for running rows to end, for as long as `row` is too far ahead of the output or `is_held_back` is true.
    fn wait_for_turn(
        &self,
        row: usize,
        is_held_back: impl Fn(&State) -> bool,
    ) -> MutexGuard<'_, State> {
        let must_wait = |state: &mut State| {
            state.running > 0
                && (is_held_back(state) || row > state.output.written + MAX_WAITING_ROWS)
        };
        self.row_ended.wait_while(self.state(), must_wait).unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until `row` may be sent, and counts it as running. Returns false if the batch has stopped.
    /// `input_cost` is what its requests cost without their responses.
    pub(super) fn start(&self, row: usize, input_cost: f64) -> bool {
        let mut state = self.wait_for_turn(row, |state| self.may_exceed_cost(state, input_cost));
        if let Err(cancelled) = self.options.check_cancelled() {
            state.stop(&cancelled);
        } else if self.may_exceed_cost(&state, input_cost) {
            let message = format!(
                "another row could exceed the limit of ${}",
                self.max_cost.unwrap_or_default()
            );
            state.stop(&Diagnostic::error(Code::MaxCost, message));
        }
        let may_start = state.summary.stopped.is_none() && state.failure.is_none();
        if may_start {
            state.running += 1;
            state.running_input_cost += input_cost;
        }
        may_start
    }

    /// Returns whether the running rows and one more could exceed the limit. Until a row's cost is known, one runs at a time.
    fn may_exceed_cost(&self, state: &State, input_cost: f64) -> bool {
        let Some(limit) = self.max_cost else { return false };
        let expected = (state.running_input_cost + input_cost) * state.highest_ratio.unwrap_or(1.0);
        state.summary.cost.unwrap_or_default() + expected > limit
            || (state.highest_ratio.is_none() && state.running > 0)
    }

    /// Adds a row that is not sent to the output: with the `line` of its earlier result, or else with no entry.
    pub(super) fn keep(&self, row: usize, line: Option<Vec<u8>>) {
        let mut state = self.wait_for_turn(row, |_| false);
        if line.is_some() {
            state.summary.skip();
        }
        self.write(&mut state, row, line.unwrap_or_default());
    }

    /// Ends a row that [`Self::start`] let run. A cancelled row stays unsent.
    pub(super) fn finish(&self, entry: Entry, line: Vec<u8>, input_cost: f64) {
        let mut state = self.state();
        state.running -= 1;
        state.running_input_cost -= input_cost;
        if let Some(cost) = entry.cost.filter(|cost| *cost > 0.0 && input_cost > 0.0) {
            state.highest_ratio =
                Some((cost / input_cost).max(state.highest_ratio.unwrap_or_default()));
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
            self.write(&mut state, row, Vec::new());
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

    pub(super) fn has_stopped(&self) -> bool {
        self.state().summary.stopped.is_some()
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
