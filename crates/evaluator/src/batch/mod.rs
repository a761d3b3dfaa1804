//! Runs a prompt on every row of a file, with the same workers and the same response cache as an eval.

mod earlier;
mod entry;
mod format;
mod output;
mod rows;
mod scheduler;
mod summary;

use std::path::{Path, PathBuf};

use cuecard_compiler::{Attachment, Origin};
use cuecard_core::{Code, Diagnostic};
use cuecard_providers::block_on;
use cuecard_runtime::{BoundPrompt, Estimate, Options, Result, disk};

use self::earlier::EarlierResults;
use self::entry::Entry;
use self::format::Format;
use self::output::OutputFile;
use self::rows::{Row, Rows, Survey};
use self::scheduler::Scheduler;
pub use self::summary::{BatchSummary, RowError};
use crate::client::{CachingClient, Purpose, SharedClientState, Throttle};
use crate::evaluator::Evaluator;
use crate::workers::for_each_concurrently;

/// This is higher than an eval's, because a batch waits out a rate limit.
const DEFAULT_CONCURRENCY: usize = 16;

/// The options of a batch.
#[derive(Clone, Default)]
pub struct BatchOptions {
    /// The options of each row's run. Here `concurrency` limits the requests of the whole batch, and defaults to 16.
    pub run: Options,
    /// The most requests per minute.
    pub rate_limit: Option<f64>,
    /// The most US dollars to spend in this run.
    pub max_cost: Option<f64>,
    /// Whether to ignore cached responses. The rows that have a result in the output file are still skipped.
    pub fresh: bool,
    /// The directory that paths in the rows are relative to. Default: that of the file of rows.
    pub dir: Option<PathBuf>,
}

impl BatchOptions {
    fn concurrency(&self) -> usize {
        self.run.concurrency.unwrap_or(DEFAULT_CONCURRENCY)
    }

    /// Returns the options for one row, which reports neither progress nor warnings by itself.
    fn for_row(&self) -> Options {
        Options {
            progress: None,
            on_warning: None,
            concurrency: Some(self.concurrency()),
            ..self.run.clone()
        }
    }
}

impl Evaluator {
    /// Compiles each row of `file` that has no result in `output`, and estimates their cost. Nothing is sent or written.
    pub fn estimate_batch(
        &self,
        prompt: &BoundPrompt,
        file: &Attachment,
        output: Option<&Path>,
        options: &BatchOptions,
    ) -> Result<BatchSummary> {
        let row_options = options.for_row();
        let rows = Rows::new(self.runtime(), prompt, file, options.dir.as_deref(), &row_options);
        let survey = rows.survey()?;
        let mut summary = BatchSummary::new(&survey);
        let mut earlier = output.map(|path| open_earlier(rows, path, survey)).transpose()?;
        let mut total = Estimate::default();
        for row in rows.read()? {
            let row = row?;
            options.run.check_cancelled()?;
            options.run.report_progress("rows", row.number - 1, summary.rows);
            if earlier.as_mut().and_then(|(_, earlier)| earlier.take(&row.fingerprint)).is_some() {
                summary.skip();
                continue;
            }
            let inputs = row.inputs.as_ref().map_err(|error| error.clone().into());
            match inputs.and_then(|inputs| prompt.new_run(inputs, rows.options).estimate()) {
                Ok(estimate) => total += estimate,
                Err(error) => summary.add(Entry::rejected(row, error.first())),
            }
        }
        Ok(BatchSummary { estimate: Some(total), ..summary })
    }

    /// Runs `prompt` on each row of `file` that has no result in `output` yet, and writes an entry for each to `output`.
    pub fn batch(
        &self,
        prompt: &BoundPrompt,
        file: &Attachment,
        output: &Path,
        options: &BatchOptions,
    ) -> Result<BatchSummary> {
        let throttle =
            Throttle::new(options.concurrency(), options.rate_limit).map_err(invalid_batch)?;
        let row_options = options.for_row();
        let rows = Rows::new(self.runtime(), prompt, file, options.dir.as_deref(), &row_options);
        check_models(rows, options.max_cost)?;
        let survey = rows.survey()?;
        let summary = BatchSummary::new(&survey);
        let row_count = survey.rows;
        // A symbolic link keeps pointing at the output.
        let output =
            &if output.is_symlink() { output.canonicalize() } else { Ok(output.to_owned()) }
                .map_err(|error| disk::io_error("write", &output.to_string_lossy(), &error))?;
        let (format, mut earlier) = open_earlier(rows, output, survey)?;
        let output_file =
            OutputFile::create(output, &format.header(), earlier.set_output_aside()?)?;
        let scheduler = Scheduler::new(output_file, summary, &options.run, options.max_cost);
        let store = self.registry().store().open_or_create();
        let mut client_state =
            SharedClientState::new(Purpose::Batch, store.clone().ok(), !options.fresh, throttle);
        client_state.expect_requests(row_count);
        let threads = options.concurrency().min(row_count);
        let mut unread = rows.read()?;
        let next_to_send = || {
            loop {
                let row = unread.next()?.map_err(|error| scheduler.fail(error)).ok()?;
                let earlier_line = earlier
                    .take(&row.fingerprint)
                    .and_then(|line| format.renumbered(&line, row.number));
                if earlier_line.is_none() && !scheduler.has_stopped() {
                    let input_cost =
                        if options.max_cost.is_some() { input_cost(rows, &row) } else { 0.0 };
                    if scheduler.start(row.number, input_cost) {
                        return Some((row, input_cost));
                    }
                }
                // Even a batch that has stopped copies the earlier results.
                let is_done = earlier_line.is_none() && !earlier.has_untaken();
                scheduler.keep(row.number, earlier_line);
                if is_done {
                    return None;
                }
            }
        };
        for_each_concurrently(threads, std::iter::from_fn(next_to_send), |(row, input_cost)| {
            let entry = run_row(rows, row, &client_state);
            let line = format.line(&entry);
            scheduler.finish(entry, line, input_cost);
        });
        let cache_failure = client_state.close().err().or(store.err());
        let mut summary = scheduler.into_summary()?;
        summary.warnings.extend(earlier.finish().iter().map(Into::into));
        if let Some(failure) = cache_failure {
            let message = format!("the responses could not be cached: {}", failure.message);
            summary.warn((&Diagnostic::warning(Code::EvalUnstored, message)).into());
        }
        Ok(summary)
    }
}

fn invalid_batch(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::InvalidBatch, message)
}

/// Reports what would make every row fail, or would let the batch exceed `max_cost`.
fn check_models(rows: Rows<'_>, max_cost: Option<f64>) -> Result<(), Diagnostic> {
    let run = rows.prompt.new_run(rows.prompt.inputs(), rows.options);
    match max_cost {
        Some(limit) if limit.is_nan() || limit <= 0.0 => {
            return Err(invalid_batch("`max_cost` must be greater than 0"));
        }
        Some(_) => run.check_prices()?,
        None => {}
    }
    run.check_provider()
}

/// Returns the format of `output`, and what an earlier run has written to it.
fn open_earlier(
    rows: Rows<'_>,
    output: &Path,
    survey: Survey,
) -> Result<(Format, EarlierResults), Diagnostic> {
    rows.runtime.settings().check_path_access(output)?;
    if let (Origin::Path(path), Ok(output)) = (&rows.file.origin, output.canonicalize())
        && path.canonicalize().is_ok_and(|path| path == output)
    {
        return Err(invalid_batch("the output must not be the file of rows"));
    }
    let format = Format::new(output, survey.columns.into_iter().collect(), rows.prompt.prompt())?;
    let earlier = EarlierResults::open(output, &format)?;
    Ok((format, earlier))
}

/// Returns what the requests of `row` cost without their responses. A row that cannot be compiled costs nothing.
fn input_cost(rows: Rows<'_>, row: &Row) -> f64 {
    let estimate = |inputs| rows.prompt.new_run(inputs, rows.options).estimate().ok()?.min_cost;
    row.inputs.as_ref().ok().and_then(estimate).unwrap_or_default()
}

fn run_row(rows: Rows<'_>, row: Row, client_state: &SharedClientState) -> Entry {
    match &row.inputs {
        Ok(inputs) => {
            let client = CachingClient::new(client_state, 0);
            let outcome =
                block_on(rows.prompt.new_run(inputs, rows.options).with_client(&client).run_all());
            Entry::new(row, outcome)
        }
        Err(error) => {
            let error = error.clone();
            Entry::rejected(row, &error)
        }
    }
}
