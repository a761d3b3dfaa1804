//! The playground, which shows a prompt and its inputs next to the request that they compile to.
//!
//! The page holds the draft and sends all of it on each keystroke. Files are referred to by upload ID.

mod initial_state;
mod inputs;
mod page;
mod reply;
mod request;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use cuecard::keys::Permission;
use cuecard::registry::{PromptFiles, Served};
use cuecard::{Engine, Inputs, Options, Prompt};
use cuecard_api::Caller;
use maud::html;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(super) use self::page::page;
use super::lang::Lang;
use super::uploads::Upload;
use super::widgets::diagnostics;
use crate::App;
use crate::error::ApiError;
use crate::response::json_response;

/// The text and files that the user entered in the inputs form.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct InputForm {
    pub(crate) values: BTreeMap<String, String>,
    pub(crate) uploads: BTreeMap<String, Vec<Upload>>,
}

impl InputForm {
    /// Returns the demo's sample inputs for the prompt `name`, or an empty form if there are none.
    pub(super) fn sample(app: &App, name: &str) -> Self {
        app.demo.as_ref().and_then(|demo| demo.sample(name)).unwrap_or_default()
    }

    /// Formats `inputs` as a user would type them. Files are omitted because only their names are known.
    pub(crate) fn from_json(inputs: &serde_json::Map<String, Value>, prompt: &Prompt) -> Self {
        let as_text = |value: &Value| match value {
            Value::String(text) => text.clone(),
            Value::Array(items) if items.iter().any(Value::is_object) => {
                format!("[{}]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(",\n "))
            }
            other => other.to_string(),
        };
        let mut values = BTreeMap::new();
        for input in prompt.inputs() {
            if input.kind != cuecard::InputType::Files
                && let Some(value) = inputs.get(&*input.name)
                && !value.is_null()
            {
                values.insert(input.name.to_string(), as_text(value));
            }
        }
        Self { values, uploads: BTreeMap::new() }
    }
}

/// A request from one pane of the playground. A comparison has two panes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PaneRequest {
    /// `a` or `b`, used as the prefix of the element IDs in the pane's markup.
    side: char,
    prompt: PromptFiles,
    /// A published prompt to use instead of `prompt`.
    reference: Option<String>,
    model: Option<String>,
    /// The context window to use instead of the prompt's.
    window: Option<u32>,
    /// The index of the request to show, if the prompt splits into several.
    #[serde(default)]
    request: usize,
    inputs: InputForm,
}

impl PaneRequest {
    fn load_prompt(&self, engine: &Engine) -> cuecard::Result<Arc<Prompt>> {
        match &self.reference {
            Some(reference) => engine.resolve(reference),
            None => self.prompt.load().map(Arc::new),
        }
    }

    /// Builds the inputs and options for a call to `prompt` by `caller`.
    fn inputs_and_options(
        &self,
        app: &App,
        prompt: &Prompt,
        caller: Caller,
    ) -> Result<(Inputs, Options), ApiError> {
        let inputs =
            inputs::from_form(app, &caller.author.unwrap_or_default(), &self.inputs, prompt)?;
        let options = Options {
            model: self.model.clone(),
            window: self.window.map(|tokens| tokens as usize),
            ..caller.options
        };
        Ok((inputs, options))
    }

    /// Builds the pane's preview. Errors in the prompt or inputs appear in it as diagnostics, not as HTTP errors.
    fn preview(&self, app: &App, lang: Lang, caller: Caller) -> Result<Value, ApiError> {
        let prompt = match self.load_prompt(&app.engine) {
            Ok(prompt) => prompt,
            Err(error) => {
                return Ok(json!({"diagnostics": diagnostics(error.diagnostics()).into_string()}));
            }
        };
        let (inputs, options) = self.inputs_and_options(app, &prompt, caller)?;
        let mut view = json!({"form": inputs::form(lang, &prompt).into_string(), "identity": prompt.identity()});
        let problems = match app.engine.preview(&prompt, &inputs, &options) {
            Ok(preview) => {
                view["parts"] = request::parts(lang, self.side, &preview, self.request)?;
                view["window"] = json!({
                    "now": preview.requests[0].manifest.tokens.window,
                    "most": preview.model_window,
                });
                preview.warnings
            }
            Err(error) => error.diagnostics().to_vec(),
        };
        view["diagnostics"] = diagnostics(&problems).into_string().into();
        Ok(view)
    }
}

fn parse_pane_request(body: &[u8]) -> Result<PaneRequest, ApiError> {
    serde_json::from_slice(body).map_err(ApiError::invalid_request)
}

/// Handles `POST /console/preview`, which compiles the draft without calling a model.
pub(super) async fn preview(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let lang = Lang::from_headers(request.headers());
    let admitted = app.admit(request, Permission::Read).await?;
    let mut job = admitted.start(move |_, body, caller| {
        Ok(parse_pane_request(&body)?.preview(&app, lang, caller)?.to_string())
    });
    job.finish().await.map(json_response)
}

/// Runs the prompt and records the call. Streams the response as `text` events, followed by its rendered `html`.
pub(super) async fn run(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let lang = Lang::from_headers(request.headers());
    let admitted = app.admit(request, Permission::Edit).await?;
    admitted
        .respond(move |app, body, caller, events| async move {
            let engine = &app.engine;
            let pane = parse_pane_request(&body)?;
            let Served { prompt, attribution, .. } = Served::new(pane.load_prompt(engine)?, None)?;
            let (inputs, options) = pane.inputs_and_options(&app, &prompt, caller)?;
            let options = Options { record: Some(attribution), ..options };
            let send_text = |text: &str| events.send(json!({"text": text}).to_string());
            // An empty first event starts the stream before the model responds.
            send_text("");
            let replies = if prompt.is_split() {
                engine.run_all(&prompt, &inputs, &options).await
            } else {
                engine.stream(&prompt, &inputs, &options, send_text).await.map(|reply| vec![reply])
            };
            let view = match &replies {
                Ok(replies) => html! {
                    @for (index, response) in replies.iter().enumerate() {
                        (reply::render(lang, &format!("{}{index}", pane.side), response))
                    }
                },
                Err(failed) => html! {
                    (diagnostics(failed.error.diagnostics()))
                    @if let Some(response) = &failed.reply { (reply::render(lang, &pane.side.to_string(), response)) }
                },
            };
            Ok(json!({"html": view.into_string()}).to_string())
        })
        .await
}
