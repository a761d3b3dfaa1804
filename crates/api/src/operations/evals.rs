//! Operations that run evals and the prompt optimiser.

use std::path::PathBuf;

use cuecard_compiler::Inputs;
use cuecard_eval::Plan as SearchPlan;
use cuecard_evaluator::{CaseFilter, EvalOptions, Evaluator, OptimizeOptions, Suite};
use cuecard_runtime::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Arguments, Caller, JsonResult, encode, encode_page, paging};

/// A suite, with the same keys as a suite file.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`suite` is a map with `cases`, or a path")]
enum SuiteSource {
    Written(Map<String, Value>),
    #[schemars(skip)]
    Path(PathBuf),
}

/// Run a suite and store the run. With a baseline, also report whether the prompt may be released.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Evaluate {
    suite: Option<SuiteSource>,
    /// The suite's file name, which must match a prompt's `suite`. Default: `suite`.
    name: Option<String>,
    /// References to the prompts to evaluate, overriding the suite's.
    #[serde(default)]
    prompts: Vec<String>,
    /// A reference to the prompt that the release gate compares the others with.
    baseline: Option<String>,
    /// The models to run each prompt on, overriding the prompt's model.
    #[serde(default)]
    models: Vec<String>,
    /// The judge model for `llm-rubric` checks.
    judge: Option<String>,
    /// How many times each case is run.
    repeats: Option<u32>,
    /// How many cases run at once.
    concurrency: Option<usize>,
    /// The maximum number of requests per minute.
    rate_limit: Option<f64>,
    /// Whether to send every request, even if its response is cached.
    #[serde(default)]
    fresh: bool,
    /// Whether to run the prompt injection suite instead of the cases.
    #[serde(default)]
    injection: bool,
}

impl Arguments for Evaluate {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        let (suite, options) = self.load(evaluator, caller)?;
        encode(&evaluator.evaluate(&suite, &options)?)
    }
}

impl Evaluate {
    fn load(self, evaluator: &Evaluator, caller: &Caller) -> Result<(Suite, EvalOptions)> {
        let Self {
            suite,
            name,
            prompts,
            baseline,
            models,
            judge,
            repeats,
            concurrency,
            rate_limit,
            fresh,
            injection,
        } = self;
        let Caller { options: run, loaded, functions, .. } = caller.clone();
        let suite = match suite {
            Some(SuiteSource::Written(written)) => evaluator.parse_suite(
                name.as_deref().unwrap_or("suite"),
                &format!("{:#}", json!(written)),
                &run,
            )?,
            Some(SuiteSource::Path(path)) => evaluator.load_suite(path, &run)?,
            None => Suite::default(),
        };
        let injection = injection.then(Inputs::new);
        Ok((
            suite,
            EvalOptions {
                prompts,
                baseline,
                loaded,
                models,
                judge,
                repeats,
                concurrency,
                rate_limit,
                fresh,
                injection,
                functions,
                run,
            },
        ))
    }
}

/// List the stored eval runs, newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Evals {
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` cursor from the previous page.
    after: Option<String>,
}

impl Arguments for Evals {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> JsonResult {
        encode_page("evals", &evaluator.evals_page(paging(self.limit, self.after.as_deref())?)?)
    }
}

/// Show a stored run, with a page of its cases.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EvalRun {
    /// The run's ID.
    id: String,
    /// Which cases to return. Default: `all`.
    #[serde(default)]
    #[schemars(with = "Option<String>", extend("enum" = ["all", "failures", "regressions"], "default" = "all"))]
    cases: CaseFilter,
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` cursor from the previous page.
    after: Option<String>,
}

impl Arguments for EvalRun {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> JsonResult {
        let (run, next) = evaluator.eval_cases(
            &self.id,
            self.cases,
            paging(self.limit, self.after.as_deref())?,
        )?;
        let mut page = json!(run);
        page["next"] = json!(next);
        encode(&page)
    }
}

/// Search for a prompt that passes more of a suite, and write it as a new file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Optimize {
    eval: Evaluate,
    output: PathBuf,
    task: Option<String>,
    #[serde(default)]
    problems: Vec<String>,
    rewriter: Option<String>,
    #[serde(default)]
    #[schemars(skip)]
    plan: SearchPlan,
}

impl Arguments for Optimize {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        let Self { eval, output, task, problems, rewriter, plan } = self;
        let (suite, eval) = eval.load(evaluator, caller)?;
        encode(&evaluator.optimize(
            &suite,
            output,
            &OptimizeOptions { eval, task, problems, rewriter, plan },
        )?)
    }
}
