//! The form that starts an evaluation run, and the endpoint that runs it and streams its progress.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use cuecard::eval::EvalOptions;
use cuecard::keys::KeyRole;
use cuecard::registry::PRODUCTION;
use cuecard::{Options, Progress};
use maud::html;
use serde::Deserialize;
use serde_json::json;

use crate::App;
use crate::console::calls::version_of;
use crate::console::forms::{drop_zone, field, suggestions};
use crate::console::layout::View;
use crate::console::page_request::{PageRequest, PageResult};
use crate::console::uploads::Upload;
use crate::console::widgets::heading;
use crate::error::ApiError;

/// The approximate maximum number of progress events for a run, however many cases it has.
const PROGRESS_STEPS: usize = 200;

const EXAMPLE: &str = "\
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
    name: Option<String>,
    suite: String,
    files: Vec<Upload>,
    /// The names of the files that the suite needs but the server does not have.
    missing_files: Vec<String>,
}

impl FormDefaults {
    fn of(request: &PageRequest) -> Result<Self, ApiError> {
        let engine = request.engine();
        if let Some(id) = request.get("call") {
            let call = engine.call(id)?;
            let (suite, mut missing_files) = call
                .as_suite()
                .map(|(suite, names)| (format!("{suite:#}"), names))
                .unwrap_or_default();
            let sample = request
                .app
                .demo
                .as_ref()
                .and_then(|demo| demo.sample(&call.summary.name))
                .unwrap_or_default();
            let files: Vec<_> = sample
                .uploads
                .into_values()
                .flatten()
                .filter(|file| missing_files.contains(&file.name))
                .collect();
            missing_files.retain(|name| files.iter().all(|file| file.name != *name));
            let prompt = version_of(engine, &call.summary).unwrap_or_default();
            return Ok(Self { prompt, suite, files, missing_files, ..Self::default() });
        }
        let demo = request.app.demo.as_ref();
        let prompt = request.get("prompt").or(demo.map(|_| "triage@staging")).unwrap_or_default();
        let production = prompt
            .split('@')
            .next()
            .and_then(|name| engine.show(name).ok())
            .map(|shown| shown.version);
        let (suite, files) = production
            .as_ref()
            .and_then(|production| demo?.suite(&production.name))
            .unwrap_or_default();
        Ok(Self {
            prompt: prompt.to_owned(),
            baseline: production
                .as_ref()
                .filter(|production| {
                    engine
                        .show(prompt)
                        .is_ok_and(|shown| shown.version.version != production.version)
                })
                .map(|production| format!("{}@{PRODUCTION}", production.name)),
            name: production.and_then(|production| production.provenance.metadata.suite),
            suite,
            files,
            missing_files: Vec::new(),
        })
    }
}

pub(in crate::console) fn form(request: &PageRequest) -> PageResult {
    let t = request.t;
    let start = FormDefaults::of(request)?;
    let title = t.of("Start a run", "新建评测");
    let list_hint = t.of("Several are parted by spaces", "多个用空格分隔");
    let body = html! {
        (heading(
            title,
            t.of(
                "Each case is compiled, guarded and sent as in production.",
                "每个用例都按线上的方式编译、防护并发送。",
            ),
            "",
        ))
        form #eval .card.form method="post" data-files=(json!(start.files)) data-ask=(t.of(
            "Replace the suite that is typed here?",
            "要替换已填写的测试集吗？",
        )) {
            @if !start.missing_files.is_empty() {
                p.notice.doubtful {
                    (t.of(
                        "The call's files were not kept. Add them below: ",
                        "该调用的文件未保存，请在下方添加：",
                    )) (start.missing_files.join(", "))
                }
            }
            div.row {
                (field(
                    t.of("Prompts", "提示词"),
                    html! {
                        input name="prompts" data-as="words" value=(start.prompt) list="references" required
                            autocomplete="off" placeholder=(list_hint);
                    },
                ))
                (field(
                    t.of("Baseline, for the gate", "基线（用于门禁）"),
                    html! {
                        input name="baseline" value=[&start.baseline] list="references" autocomplete="off"
                            placeholder=(t.of("None", "无"));
                    },
                ))
                (field(
                    t.of("Models", "模型"),
                    html! {
                        input name="models" data-as="words" list="models" autocomplete="off" placeholder=(t.of(
                            "Each prompt's own",
                            "各提示词自带的模型",
                        ));
                    },
                ))
            }
            (field(
                t.of("Suite, as YAML", "测试集（YAML）"),
                html! {
                    textarea.mono name="suite" rows="12" spellcheck="false" placeholder=(EXAMPLE) { (start.suite) }
                },
            ))
            div.field {
                span {
                    (t.of(
                        "Files: a suite, a table of cases, and what the cases name",
                        "文件：测试集、用例表，以及用例引用的文件",
                    ))
                }
                (drop_zone(t, "files"))
            }
            div.row {
                (field(
                    t.of("The suite's path, as the prompt names it", "测试集路径（与提示词中一致）"),
                    html! { input name="name" value=[&start.name] placeholder="suite.yaml" autocomplete="off"; },
                ))
                (field(
                    t.of("Tries of each case", "每个用例的次数"),
                    html! { input name="repeats" type="number" min="1" max="1000" placeholder="1"; },
                ))
            }
            label.check {
                input type="checkbox" name="fresh";
                (t.of("Send every request, whatever the cache holds", "忽略缓存，发送所有请求"))
            }
            p.problem role="alert" {}
            div.actions {
                div #progress hidden { progress aria-label=(t.of("Tries done", "已完成")) {} output {} }
                button.primary data-stop=(t.of("Stop", "停止")) { (t.of("Run the suite", "开始评测")) }
            }
        }
        (suggestions(request, start.prompt.split('@').next())?)
    };
    Ok(View::new(title, body).with_script("eval"))
}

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
    fresh: bool,
}

/// Runs a suite. Streams progress as `done` and `total`, and then the run's `id`.
pub(in crate::console) async fn start(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let admitted = app.admit(request, KeyRole::Admin).await?;
    admitted
        .respond(|app, body, caller, events| async move {
            let engine = &app.engine;
            let EvalRequest { prompts, baseline, models, name, suite, files, repeats, fresh } =
                serde_json::from_slice(&body).map_err(ApiError::invalid_request)?;
            let attached = app.attachments(&caller.author.unwrap_or_default(), &files)?;
            let cases =
                if suite.is_none() { files.first().map(|file| file.name.clone()) } else { None };
            let suite = suite.or_else(|| cases.is_none().then(String::new));
            let path = name
                .filter(|name| cases.as_ref().is_none_or(|cases| name.ends_with(cases)))
                .or(cases);
            let suite = engine.suite_with_files(
                path.as_deref().unwrap_or("suite.yaml"),
                suite.as_deref(),
                attached,
                &caller.options,
            )?;
            let report_progress = move |Progress { done, total, .. }| {
                if done % total.div_ceil(PROGRESS_STEPS).max(1) == 0 {
                    events.send(json!({"done": done, "total": total}).to_string());
                }
            };
            let run = Options { progress: Some(Arc::new(report_progress)), ..caller.options };
            let run = engine.evaluate(
                &suite,
                &EvalOptions {
                    prompts,
                    baseline,
                    models,
                    repeats,
                    fresh,
                    run,
                    ..EvalOptions::default()
                },
            )?;
            Ok(json!({"id": run.summary.id}).to_string())
        })
        .await
}
