//! The methods of [`Engine`] that run evals and batches, and optimize prompts.

use std::path::Path;

use cuecard_compiler::Attachment;
use cuecard_eval::{EvalRun, RunSummary};

use super::Engine;
use crate::batch::{BatchOptions, BatchSummary};
use crate::eval::{CaseFilter, EvalOptions, Suite};
use crate::optimize::{OptimizeOptions, Optimized};
use crate::store::{Page, Paging};
use crate::{BoundPrompt, Options, Result};

impl Engine {
    /// Loads the eval suite at `path`, which is either YAML or just the cases as a table or JSON Lines. Every case
    /// and check is validated before any model is called.
    pub fn load_suite(&self, path: impl AsRef<Path>, options: &Options) -> Result<Suite> {
        self.evaluator.load_suite(path, options)
    }

    /// Parses an eval suite from `yaml` as if it were the file at `path`.
    pub fn parse_suite(&self, path: &str, yaml: &str, options: &Options) -> Result<Suite> {
        self.evaluator.parse_suite(path, yaml, options)
    }

    /// Parses a suite as [`Self::parse_suite`] does, but resolves each path in it to the attachment in `files` that
    /// has the same file name. If `yaml` is `None`, `path` names the file of cases.
    pub fn suite_with_files(
        &self,
        path: &str,
        yaml: Option<&str>,
        files: Vec<Attachment>,
        options: &Options,
    ) -> Result<Suite> {
        self.evaluator.suite_with_files(path, yaml, files, options)
    }

    /// Runs `suite`, and stores the run with the release gate's verdicts. This blocks until every case is done.
    ///
    /// Responses are cached as they arrive, so an interrupted run resumes where it stopped.
    ///
    /// ```
    /// use cuecard::eval::EvalOptions;
    /// use cuecard::store::StoreLocation;
    /// use cuecard::{Engine, Options, Settings};
    /// # let server = cuecard_mock::Mock::start([cuecard_mock::WireFormat::OpenAi.reply("Jupiter")]);
    /// # let dir = tempfile::tempdir()?;
    /// # let mut settings = Settings::parse(&format!("model: gpt-5.4-mini\nproviders: {{openai: {{base_url: '{}'}}}}", server.url()))?;
    /// # settings.store = StoreLocation::File(dir.path().join("store.db"));
    /// # std::fs::write(dir.path().join("ask.yaml"), "system_prompt: Answer in one word.")?;
    /// # let path = dir.path().join("suite.yaml");
    ///
    /// std::fs::write(&path, "
    /// prompt: ask.yaml
    /// cases: [{inputs: {input: 'Which planet is largest?'}, expected: Jupiter}]")?;
    /// let engine = Engine::new(settings);
    /// let run = engine.evaluate(&engine.load_suite(&path, &Options::default())?, &EvalOptions::default())?;
    /// assert_eq!((run.summary.total, run.summary.passed), (1, 1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn evaluate(&self, suite: &Suite, options: &EvalOptions) -> Result<EvalRun> {
        self.evaluator.evaluate(suite, options)
    }

    /// Runs `prompt` on each of the `rows` of a table or of JSON Lines, and writes one entry for each to `output`, which ends
    /// in `.jsonl` or `.csv`. A row that has a result there from an earlier run is not sent again. This blocks until the end.
    pub fn batch(
        &self,
        prompt: &BoundPrompt,
        rows: &Attachment,
        output: impl AsRef<Path>,
        options: &BatchOptions,
    ) -> Result<BatchSummary> {
        self.evaluator.batch(prompt, rows, output.as_ref(), options)
    }

    /// Compiles the `rows` that have no result in `output`, and estimates their cost. Nothing is sent or written.
    pub fn estimate_batch(
        &self,
        prompt: &BoundPrompt,
        rows: &Attachment,
        output: Option<&Path>,
        options: &BatchOptions,
    ) -> Result<BatchSummary> {
        self.evaluator.estimate_batch(prompt, rows, output, options)
    }

    /// Lists up to `limit` stored eval runs, newest first. If `before` is a run's ID, the list starts with the next
    /// older run.
    pub fn evals(&self, before: Option<&str>, limit: u32) -> Result<Vec<RunSummary>> {
        self.evaluator.evals(before, limit)
    }

    /// Returns one page of the stored eval runs, newest first.
    pub fn evals_page(&self, paging: Paging<'_>) -> Result<Page<RunSummary>> {
        self.evaluator.evals_page(paging)
    }

    /// Returns the stored eval run `id`.
    pub fn eval_run(&self, id: &str) -> Result<EvalRun> {
        self.evaluator.eval_run(id)
    }

    /// Returns the stored eval run `id` with one page of the cases that match `filter`, and the cursor of the next
    /// page.
    pub fn eval_cases(
        &self,
        id: &str,
        filter: CaseFilter,
        paging: Paging<'_>,
    ) -> Result<(EvalRun, Option<String>)> {
        self.evaluator.eval_cases(id, filter, paging)
    }

    /// Searches for a prompt that passes more of `suite`, and writes it to `output`, which must not exist yet.
    ///
    /// Inputs, safety rules, fragments and frozen sections are never changed. If the suite has no cases, the prompt
    /// is rewritten once and labelled as untested.
    pub fn optimize(
        &self,
        suite: &Suite,
        output: impl AsRef<Path>,
        options: &OptimizeOptions,
    ) -> Result<Optimized> {
        self.evaluator.optimize(suite, output, options)
    }
}
