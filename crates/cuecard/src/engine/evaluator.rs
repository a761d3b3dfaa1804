//! The methods of [`Engine`] that run evals and optimise prompts.

use std::path::Path;

use cuecard_compiler::Attachment;
use cuecard_eval::{EvalRun, RunSummary};

use super::Engine;
use crate::eval::{CaseFilter, EvalOptions, Suite};
use crate::optimize::{OptimizeOptions, Optimized};
use crate::store::{Page, Paging};
use crate::{Options, Result};

impl Engine {
    /// Loads the suite at `path`: YAML, or only its cases as a table or JSON Lines. Every case and check is
    /// known to be sound before any model is called.
    pub fn load_suite(&self, path: impl AsRef<Path>, options: &Options) -> Result<Suite> {
        self.evaluator.load_suite(path, options)
    }

    /// The suite in `yaml`, as if that were the file at `path`.
    pub fn parse_suite(&self, path: &str, yaml: &str, options: &Options) -> Result<Suite> {
        self.evaluator.parse_suite(path, yaml, options)
    }

    /// The like of [`Self::parse_suite`], where a path stands for the one of `files` that has its file name.
    /// Without `yaml`, `path` is that of the cases.
    pub fn suite_with_files(
        &self,
        path: &str,
        yaml: Option<&str>,
        files: Vec<Attachment>,
        options: &Options,
    ) -> Result<Suite> {
        self.evaluator.suite_with_files(path, yaml, files, options)
    }

    /// Runs `suite`, and stores the run with the gate's verdicts. It blocks until every case is done. Replies
    /// are cached as they come, so a run that was interrupted goes on from there.
    ///
    /// ```
    /// use cuecard::eval::EvalOptions;
    /// use cuecard::store::StoreLocation;
    /// use cuecard::{Engine, Options, Settings};
    /// # let server = cuecard_mock::Mock::start([cuecard_mock::Wire::OpenAi.reply("Jupiter")]);
    /// # let folder = tempfile::tempdir()?;
    /// # let mut settings = Settings::parse(&format!("model: gpt-5.4-mini\nproviders: {{openai: {{base_url: '{}'}}}}", server.url()))?;
    /// # settings.store = StoreLocation::File(folder.path().join("store.db"));
    /// # std::fs::write(folder.path().join("ask.yaml"), "system_prompt: Answer in one word.")?;
    /// # let path = folder.path().join("suite.yaml");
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

    /// Up to `limit` stored runs, the newest first, from the one `before` an id on.
    pub fn evals(&self, before: Option<&str>, limit: u32) -> Result<Vec<RunSummary>> {
        self.evaluator.evals(before, limit)
    }

    /// A page of the stored runs, the newest first.
    pub fn evals_page(&self, paging: Paging<'_>) -> Result<Page<RunSummary>> {
        self.evaluator.evals_page(paging)
    }

    /// The stored run `id`.
    pub fn eval_run(&self, id: &str) -> Result<EvalRun> {
        self.evaluator.eval_run(id)
    }

    /// The same with only a page of the cases that pass `filter`, and where the next page begins.
    pub fn eval_cases(
        &self,
        id: &str,
        filter: CaseFilter,
        paging: Paging<'_>,
    ) -> Result<(EvalRun, Option<String>)> {
        self.evaluator.eval_cases(id, filter, paging)
    }

    /// Searches for a prompt that passes more of `suite`, and writes it at `output`, where there must be no
    /// file. Inputs, safety rules, fragments and frozen sections never change. With a suite that has no cases,
    /// it makes one rewrite, which is labelled untested.
    pub fn optimize(
        &self,
        suite: &Suite,
        output: impl AsRef<Path>,
        options: &OptimizeOptions,
    ) -> Result<Optimized> {
        self.evaluator.optimize(suite, output, options)
    }
}
