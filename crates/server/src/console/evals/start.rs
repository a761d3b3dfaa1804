//! The form that starts an evaluation run, and the endpoint that runs it and streams its progress.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use cuecard::eval::EvalOptions;
use cuecard::keys::Permission;
use cuecard::registry::PRODUCTION;
use cuecard::{Options, Progress};
use maud::html;
use serde::Deserialize;
use serde_json::json;

use crate::App;
use crate::console::calls::published_reference;
use crate::console::forms::{autocomplete_lists, drop_zone, field};
use crate::console::layout::View;
use crate::console::page_request::{PageRequest, PageResult};
use crate::console::playground::InputForm;
use crate::console::uploads::Upload;
use crate::console::widgets::heading;
use crate::error::ApiError;

/// The approximate maximum number of progress events for a run, however many cases it has.
const PROGRESS_STEPS: usize = 200;

/// The placeholder text of the suite field.
const EXAMPLE_SUITE: &str = "\
checks: [{type: forbidden-keywords, value: [guarantee]}]
cases:                 # or the name of a CSV file that is added below
  - id: late-parcel
    inputs: {question: Where is my parcel?}
    checks: [{type: icontains, value: delivery}]";

/// The initial values of the form.
#[derive(Default)]
struct FormDefaults {
    prompt: String,
    baseline: Option<String>,
    /// The suite's path, as the prompt's `suite` gives it.
    name: Option<String>,
    /// The suite as YAML or JSON.
    suite: String,
    files: Vec<Upload>,
    /// The names of the files that the suite needs but the server does not have.
    missing_files: Vec<String>,
}

impl FormDefaults {
    fn for_request(request: &PageRequest) -> Result<Self, ApiError> {
        match request.query_param("call") {
            Some(id) => Self::from_call(request, id),
            None => Ok(Self::from_prompt(request)),
        }
    }

    /// Starts from a suite whose only case is the recorded call `id`.
    fn from_call(request: &PageRequest, id: &str) -> Result<Self, ApiError> {
        let engine = request.engine();
        let call = engine.call(id)?;
        let (suite, mut missing_files) = match call.as_suite() {
            Some((suite, file_names)) => (format!("{suite:#}"), file_names),
            None => Default::default(),
        };
        // A call's files are never stored, but the demo has those of its examples.
        let sample = InputForm::sample(&request.app, &call.summary.name);
        let mut files: Vec<_> = sample.uploads.into_values().flatten().collect();
        files.retain(|file| missing_files.contains(&file.name));
        missing_files.retain(|name| files.iter().all(|file| file.name != *name));
        let prompt = published_reference(engine, &call.summary).unwrap_or_default();
        Ok(Self { prompt, suite, files, missing_files, ..Self::default() })
    }

    /// Starts from the prompt in the query string, with its production version as the baseline if they differ.
    fn from_prompt(request: &PageRequest) -> Self {
        let engine = request.engine();
        let demo = request.app.demo.as_ref();
        let default_prompt = if demo.is_some() { "triage@staging" } else { "" };
        let prompt = request.query_param("prompt").unwrap_or(default_prompt);
        let name = prompt.split_once('@').map_or(prompt, |(name, _)| name);
        let Ok(production) = engine.show(name).map(|stored| stored.version) else {
            return Self { prompt: prompt.to_owned(), ..Self::default() };
        };
        let (suite, files) = demo.and_then(|demo| demo.suite(&production.name)).unwrap_or_default();
        let differs_from_production =
            engine.show(prompt).is_ok_and(|stored| stored.version.version != production.version);
        Self {
            prompt: prompt.to_owned(),
            baseline: differs_from_production.then(|| format!("{}@{PRODUCTION}", production.name)),
            name: production.provenance.metadata.suite,
            suite,
            files,
            missing_files: Vec::new(),
        }
    }
}

/// Renders the form that starts a run.
pub(in crate::console) fn form(request: &PageRequest) -> PageResult {
    let lang = request.lang;
    let defaults = FormDefaults::for_request(request)?;
    let title = lang.pick("Start a run", "新建评测");
    let list_hint = lang.pick("Several are parted by spaces", "多个用空格分隔");
    let body = html! {
        (heading(
            title,
            lang.pick(
                "Each case is compiled, guarded and sent as in production.",
                "每个用例都按线上的方式编译、防护并发送。",
            ),
            "",
        ))
        form #eval .card.form method="post" data-files=(json!(defaults.files)) data-confirm=(lang.pick(
            "Replace the suite that is typed here?",
            "要替换已填写的测试集吗？",
        )) {
            @if !defaults.missing_files.is_empty() {
                p.notice.warning {
                    (lang.pick(
                        "The call's files were not kept. Add them below: ",
                        "该调用的文件未保存，请在下方添加：",
                    )) (defaults.missing_files.join(", "))
                }
            }
            div.row {
                (field(
                    lang.pick("Prompts", "提示词"),
                    html! {
                        input name="prompts" data-as="words" value=(defaults.prompt) list="references" required
                            autocomplete="off" placeholder=(list_hint);
                    },
                ))
                (field(
                    lang.pick("Baseline, for the gate", "基线（用于门禁）"),
                    html! {
                        input name="baseline" value=[&defaults.baseline] list="references" autocomplete="off"
                            placeholder=(lang.pick("None", "无"));
                    },
                ))
                (field(
                    lang.pick("Models", "模型"),
                    html! {
                        input name="models" data-as="words" list="models" autocomplete="off" placeholder=(lang.pick(
                            "Each prompt's own",
                            "各提示词自带的模型",
                        ));
                    },
                ))
            }
            (field(
                lang.pick("Suite, as YAML", "测试集（YAML）"),
                html! {
                    textarea.mono name="suite" rows="12" spellcheck="false" placeholder=(EXAMPLE_SUITE) { (defaults.suite) }
                },
            ))
            div.field {
                span {
                    (lang.pick(
                        "Files: a suite, a table of cases, and what the cases name",
                        "文件：测试集、用例表，以及用例引用的文件",
                    ))
                }
                (drop_zone(lang, "files"))
            }
            div.row {
                (field(
                    lang.pick("The suite's path, as the prompt names it", "测试集路径（与提示词中一致）"),
                    html! { input name="name" value=[&defaults.name] placeholder="suite.yaml" autocomplete="off"; },
                ))
                (field(
                    lang.pick("Tries of each case", "每个用例的次数"),
                    html! { input name="repeats" type="number" min="1" max="1000" placeholder="1"; },
                ))
            }
            label.check {
                input type="checkbox" name="fresh";
                (lang.pick("Send every request, whatever the cache holds", "忽略缓存，发送所有请求"))
            }
            p.form-error role="alert" {}
            div.actions {
                div #progress hidden { progress aria-label=(lang.pick("Tries done", "已完成")) {} output {} }
                button.primary data-stop=(lang.pick("Stop", "停止")) { (lang.pick("Run the suite", "开始评测")) }
            }
        }
        (autocomplete_lists(request, defaults.prompt.split('@').next())?)
    };
    Ok(View::new(title, body).with_script("eval"))
}

/// The body that the form sends.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EvalRequest {
    prompts: Vec<String>,
    baseline: Option<String>,
    #[serde(default)]
    models: Vec<String>,
    name: Option<String>,
    /// The suite as YAML. If it is absent, the first file holds the cases.
    suite: Option<String>,
    files: Vec<Upload>,
    repeats: Option<u32>,
    /// Whether to send every request, even if its response is cached.
    fresh: bool,
}

/// Runs a suite. Streams progress as `done` and `total`, and then the run's `id`.
pub(in crate::console) async fn start(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let admitted = app.admit(request, Permission::Edit).await?;
    admitted
        .respond(|app, body, caller, events| async move {
            let engine = &app.engine;
            let EvalRequest { prompts, baseline, models, name, suite, files, repeats, fresh } =
                serde_json::from_slice(&body).map_err(ApiError::invalid_request)?;
            let attachments = app.attachments(&caller.author.unwrap_or_default(), &files)?;
            let (path, yaml) = match (suite, files.first()) {
                // The first file holds the cases. `name` is used only if it is a path to that file.
                (None, Some(file)) => {
                    let path = name.filter(|name| name.ends_with(&file.name));
                    (path.unwrap_or_else(|| file.name.clone()), None)
                }
                (yaml, _) => (
                    name.unwrap_or_else(|| "suite.yaml".to_owned()),
                    Some(yaml.unwrap_or_default()),
                ),
            };
            let suite = engine.suite_with_files(
                path.as_str(),
                yaml.as_deref(),
                attachments,
                &caller.options,
            )?;
            let report_progress = move |Progress { done, total, .. }| {
                if done % total.div_ceil(PROGRESS_STEPS).max(1) == 0 {
                    events.send(json!({"done": done, "total": total}).to_string());
                }
            };
            let run = Options { progress: Some(Arc::new(report_progress)), ..caller.options };
            let options = EvalOptions {
                prompts,
                baseline,
                models,
                repeats,
                fresh,
                run,
                ..EvalOptions::default()
            };
            let run = engine.evaluate(&suite, &options)?;
            Ok(json!({"id": run.summary.id}).to_string())
        })
        .await
}
