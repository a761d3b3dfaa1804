//! Evals and the optimiser.

use std::path::PathBuf;

use cuecard_compiler::Inputs;
use cuecard_eval::Plan as SearchPlan;
use cuecard_evaluator::{CaseFilter, EvalOptions, Evaluator, OptimizeOptions, Suite};
use cuecard_runtime::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Arguments, Caller, Done, done, page, paging};

/// A suite, with the keys of its file.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`suite` is a map with `cases`, or a path")]
enum Given {
    Written(Map<String, Value>),
    #[schemars(skip)]
    Path(PathBuf),
}

/// Run a suite, and with a baseline say whether the prompt may be released. The run is stored.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Evaluate {
    suite: Option<Given>,
    /// The name of the suite's file, by which a prompt's `suite` knows it. Default: `suite`.
    name: Option<String>,
    /// The REFs to try, in place of the suite's.
    #[serde(default)]
    prompts: Vec<String>,
    /// The REF that the gate sets each against.
    baseline: Option<String>,
    /// The models to try each on, in place of its own.
    #[serde(default)]
    models: Vec<String>,
    /// The model for `llm-rubric`.
    judge: Option<String>,
    /// How often each case is tried.
    repeats: Option<u32>,
    /// How many tries are under way at once.
    concurrency: Option<usize>,
    /// The most requests in a minute.
    rate_limit: Option<f64>,
    /// Whether every request is sent, whatever the cache holds.
    #[serde(default)]
    fresh: bool,
    /// Whether the injection suite is run in place of the cases.
    #[serde(default)]
    injection: bool,
}

impl Arguments for Evaluate {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        let (suite, options) = self.load(evaluator, caller)?;
        done(&evaluator.evaluate(&suite, &options)?)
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
            Some(Given::Written(written)) => evaluator.parse_suite(
                name.as_deref().unwrap_or("suite"),
                &format!("{:#}", json!(written)),
                &run,
            )?,
            Some(Given::Path(path)) => evaluator.load_suite(path, &run)?,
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

/// List the stored runs of suites, the newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Evals {
    /// The most on this page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` of the page before.
    after: Option<String>,
}

impl Arguments for Evals {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> Done {
        page("evals", &evaluator.evals_page(paging(self.limit, self.after.as_deref())?)?)
    }
}

/// Show a stored run, with a page of its cases.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EvalRun {
    /// Its id.
    id: String,
    /// Which cases. Default: `all`.
    #[serde(default)]
    #[schemars(with = "Option<String>", extend("enum" = ["all", "failures", "regressions"], "default" = "all"))]
    cases: CaseFilter,
    /// The most on this page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` of the page before.
    after: Option<String>,
}

impl Arguments for EvalRun {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> Done {
        let (run, next) = evaluator.eval_cases(
            &self.id,
            self.cases,
            paging(self.limit, self.after.as_deref())?,
        )?;
        let mut page = json!(run);
        page["next"] = json!(next);
        done(&page)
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
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        let Self { eval, output, task, problems, rewriter, plan } = self;
        let (suite, eval) = eval.load(evaluator, caller)?;
        done(&evaluator.optimize(
            &suite,
            output,
            &OptimizeOptions { eval, task, problems, rewriter, plan },
        )?)
    }
}
