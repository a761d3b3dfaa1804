//! The playground's initial content: a recorded call, a published version or a starter prompt.

use std::collections::BTreeMap;

use cuecard::registry::{PRODUCTION, PromptFiles, Version, VersionWithFiles};
use serde::Serialize;

use super::InputForm;
use crate::console::calls::published_reference;
use crate::console::page_request::PageRequest;
use crate::error::ApiError;

/// What the playground shows when it opens. The page passes it to its script as JSON.
#[derive(Serialize)]
pub(super) struct InitialState {
    pub(super) prompt: PromptFiles,
    inputs: InputForm,
    /// The session storage keys for the draft and for the inputs. All versions of a prompt share their inputs.
    keys: [String; 2],
    /// The published version that the prompt came from, if any.
    #[serde(skip)]
    pub(super) published: Option<Version>,
    /// A notice to show above the editor.
    #[serde(skip)]
    pub(super) notice: Option<&'static str>,
}

impl InitialState {
    /// Chooses the content from the query parameter `call` or `prompt`.
    pub(super) fn for_request(request: &PageRequest) -> Result<Self, ApiError> {
        let demo_prompt = request.app.demo.is_some().then(|| format!("support@{PRODUCTION}"));
        match (
            request.query_param("call"),
            request.query_param("prompt").or(demo_prompt.as_deref()),
        ) {
            (Some(call), _) => Self::from_call(request, call),
            (None, Some(reference)) => Self::from_published(request, reference),
            (None, None) => Ok(Self::starter(request)),
        }
    }

    fn from_published(request: &PageRequest, reference: &str) -> Result<Self, ApiError> {
        let VersionWithFiles { version, files } = request.engine().show(reference)?;
        let inputs = InputForm::sample(&request.app, &version.name);
        Ok(Self {
            prompt: files,
            inputs,
            keys: [
                format!("{}@{} {}", version.name, version.version, version.checksum),
                version.name.clone(),
            ],
            published: Some(version),
            notice: None,
        })
    }

    /// Opens the prompt of the recorded call `id`, with its inputs if they were recorded.
    fn from_call(request: &PageRequest, id: &str) -> Result<Self, ApiError> {
        let lang = request.lang;
        let call = request.engine().call(id)?;
        let reference = published_reference(request.engine(), &call.summary)?;
        let mut state = Self::from_published(request, &reference)?;
        let recorded_inputs = call.text.as_ref().and_then(|text| text["inputs"].as_object());
        if let Some(recorded_inputs) = recorded_inputs {
            state.inputs.values =
                InputForm::from_json(recorded_inputs, &state.prompt.load()?).values;
        }
        let [_, inputs_key] = &mut state.keys;
        *inputs_key = format!("call {id}");
        state.notice = Some(match recorded_inputs {
            Some(_) => lang.pick(
                "These are the call's inputs, masked. Its files were not kept.",
                "以下是该调用的输入（已遮蔽）。其文件未保存。",
            ),
            None => lang.pick(
                "This is the call's prompt. Its inputs were not recorded.",
                "这是该调用的提示词。其输入未被记录。",
            ),
        });
        Ok(state)
    }

    /// Returns an example prompt for a user who has not chosen one.
    fn starter(request: &PageRequest) -> Self {
        let lang = request.lang;
        let model = request.engine().settings().model.as_deref().unwrap_or("openai/gpt-5.4-mini");
        let rule = lang.pick(
            "Answer from the documents, and cite them by their locators.",
            "请根据文档回答，并用定位符注明出处。",
        );
        let text = include_str!("starter.yaml").replace("MODEL", model).replace("RULE", rule);
        let question =
            lang.pick("What do these documents say about refunds?", "这些文档对退款是怎么规定的？");
        let files = BTreeMap::from([("prompt.yaml".into(), text)]);
        let values = BTreeMap::from([("question".into(), question.into())]);
        Self {
            prompt: PromptFiles { main: "prompt.yaml".into(), files },
            inputs: InputForm { values, ..InputForm::default() },
            keys: Default::default(),
            published: None,
            notice: Some(lang.pick(
                "Change this prompt, drop a document on it, and watch the request. Nothing is sent until you run it.",
                "修改这个提示词、拖入文档，即可看到请求的变化。点击运行之前不会发送任何内容。",
            )),
        }
    }
}
