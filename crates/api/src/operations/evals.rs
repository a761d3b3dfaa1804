//! Operations that run evals and the prompt optimiser, and read stored eval runs.

use std::path::PathBuf;

use cuecard_compiler::Inputs;
use cuecard_eval::{EvalRun, Plan as SearchPlan, RunSummary};
use cuecard_evaluator::{CaseFilter, EvalOptions, Evaluator, OptimizeOptions, Optimized, Suite};
use cuecard_registry::Permission;
use cuecard_runtime::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::list::{List, paging};
use crate::backend::{Caller, Operation, OperationResult};
use crate::route::{Method, Route};

/// A suite, with the same keys as a suite file.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`suite` is a map with `cases`, or a path")]
pub enum SuiteSource {
    /// The content of the suite.
    Inline(Map<String, Value>),
    /// A suite file on this machine. A server rejects it.
    #[schemars(skip)]
    Path(PathBuf),
}

/// Run a suite and store the run. With a baseline, also report whether the prompt may be released.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evaluate {
    /// A suite, with the same keys as a suite file.
    pub suite: Option<SuiteSource>,
    /// The suite's file name, which must match a prompt's `suite`. Default: `suite`.
    pub name: Option<String>,
    /// References to the prompts to evaluate, overriding the suite's.
    #[serde(default)]
    pub prompts: Vec<String>,
    /// A reference to the prompt that the release gate compares the others with.
    pub baseline: Option<String>,
    /// The models to run each prompt on, overriding the prompt's model.
    #[serde(default)]
    pub models: Vec<String>,
    /// The judge model for `llm-rubric` checks.
    pub judge: Option<String>,
    /// How many times each case is run.
    pub repeats: Option<u32>,
    /// How many cases run at once.
    pub concurrency: Option<usize>,
    /// The maximum number of requests per minute.
    pub rate_limit: Option<f64>,
    /// Whether to send every request, even if its response is cached.
    #[serde(default)]
    pub fresh: bool,
    /// Whether to run the prompt injection suite instead of the cases.
    #[serde(default)]
    pub injection: bool,
}

impl Operation for Evaluate {
    type Response = EvalRun;
    const NAME: &str = "evaluate";
    const ROUTE: Option<Route> = Some(Route::new(Method::Post, "/v1/evals", Permission::Edit));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        let (suite, options) = self.load(evaluator, caller)?;
        Ok(evaluator.evaluate(&suite, &options)?)
    }
}

impl Evaluate {
    /// Loads the suite, and combines the request's options with the caller's.
    fn load(self, evaluator: &Evaluator, caller: &Caller) -> Result<(Suite, EvalOptions)> {
        let suite = match self.suite {
            Some(SuiteSource::Inline(content)) => {
                let name = self.name.as_deref().unwrap_or("suite");
                evaluator.parse_suite(name, &format!("{:#}", json!(content)), &caller.options)?
            }
            Some(SuiteSource::Path(path)) => evaluator.load_suite(path, &caller.options)?,
            None => Suite::default(),
        };
        let options = EvalOptions {
            prompts: self.prompts,
            baseline: self.baseline,
            loaded: caller.loaded_prompts.clone(),
            models: self.models,
            judge: self.judge,
            repeats: self.repeats,
            concurrency: self.concurrency,
            rate_limit: self.rate_limit,
            fresh: self.fresh,
            injection: self.injection.then(Inputs::new),
            functions: caller.check_functions.clone(),
            run: caller.options.clone(),
        };
        Ok((suite, options))
    }
}

/// List the stored eval runs, newest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListEvals {
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
    /// The `next` cursor from the previous page.
    pub after: Option<String>,
}

impl Operation for ListEvals {
    type Response = List<RunSummary>;
    const NAME: &str = "evals";
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/evals", Permission::Read));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        let paging = paging(self.limit, self.after.as_deref())?;
        Ok(List(evaluator.evals_page(paging)?))
    }
}

/// Show a stored run, with a page of its cases.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetEval {
    /// The run's ID.
    pub id: String,
    /// Which cases to return. Default: `all`.
    #[serde(default)]
    #[schemars(!default, with = "Option<String>", extend("enum" = ["all", "failures", "regressions"], "default" = "all"))]
    pub cases: CaseFilter,
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
    /// The `next` cursor from the previous page.
    pub after: Option<String>,
}

impl Operation for GetEval {
    type Response = EvalPage;
    const NAME: &str = "eval_run";
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/evals/{id}", Permission::Read));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        let paging = paging(self.limit, self.after.as_deref())?;
        let (run, next) = evaluator.eval_cases(&self.id, self.cases, paging)?;
        Ok(EvalPage { run, next })
    }
}

/// The result of [`GetEval`].
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EvalPage {
    /// The run, with only the cases on this page.
    #[serde(flatten)]
    pub run: EvalRun,
    /// The cursor for the next page of cases, or `None` if this is the last page.
    pub next: Option<String>,
}

/// Search for a prompt that passes more of a suite, and write it as a new file.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Optimize {
    /// The suite, the prompt to start from and the options of its eval runs.
    pub eval: Evaluate,
    /// The prompt file to write, which must not exist yet.
    pub output: PathBuf,
    /// A description of the task, to start from instead of a prompt.
    pub task: Option<String>,
    /// The known problems with the prompt.
    #[serde(default)]
    pub problems: Vec<String>,
    /// The model that rewrites the prompt.
    pub rewriter: Option<String>,
    /// The search's target and limits.
    #[serde(default)]
    #[schemars(skip)]
    pub plan: SearchPlan,
}

impl Operation for Optimize {
    type Response = Optimized;
    const NAME: &str = "optimize";
    const ROUTE: Option<Route> = None;

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        let Self { eval, output, task, problems, rewriter, plan } = self;
        let (suite, eval) = eval.load(evaluator, caller)?;
        let options = OptimizeOptions { eval, task, problems, rewriter, plan };
        Ok(evaluator.optimize(&suite, output, &options)?)
    }
}
