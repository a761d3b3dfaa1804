//! The `batch` command.

use cuecard::batch::BatchOptions;
use cuecard::inputs::TableLayout;
use cuecard::{Attachment, Engine, Options, Result};

use crate::args::Batch;
use crate::output::Output;
use crate::{Exit, display, interrupt, progress};

impl Batch {
    /// Runs the batch. Ctrl-C stops it, and leaves an output that the same command continues.
    pub(crate) fn run(&self, engine: &Engine, output: Output) -> Result<Exit> {
        let mut settings = engine.settings().clone();
        settings.calls.batched = true;
        let engine = Engine::new(settings);
        let (prompt, inputs, options) = self.call.load(&engine, None)?;
        let interrupted = interrupt::install_handler();
        let options =
            Options { cancel: Some(interrupted.child_token()), ..self.sending.apply(options) };
        let summary = progress::with_bar("running", options, |options| {
            let prompt = engine.bind(prompt, inputs, options)?;
            let options = BatchOptions {
                run: options.clone(),
                rate_limit: self.rate_limit,
                max_cost: self.max_cost,
                fresh: self.no_cache,
                dir: None,
            };
            let layout = TableLayout {
                separator: self.separator,
                header_line: self.header_line,
                include_hidden: false,
            };
            let rows = Attachment { layout, ..Attachment::path(&self.rows) };
            match &self.output {
                Some(path) if !self.dry_run => engine.batch(&prompt, &rows, path, &options),
                path => engine.estimate_batch(&prompt, &rows, path.as_deref(), &options),
            }
        })?;
        if let Err(unrecorded) = engine.flush() {
            Output { json: false }.print_diagnostics(unrecorded.diagnostics());
        }
        output.print_result(&summary, |out| display::batch(out, &summary))?;
        Ok(if interrupted.is_cancelled() {
            Exit::Interrupted
        } else if summary.failed > 0 || summary.stopped.is_some() {
            Exit::Rejected
        } else {
            Exit::Success
        })
    }
}
