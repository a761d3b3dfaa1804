//! The playground's page. Its script fills in the editor, the form and the two panes.

use maud::{Markup, html};
use serde_json::json;

use super::initial_state::InitialState;
use crate::console::forms::{
    Dialog, autocomplete_lists, field, override_field, reason_field, render_dialog,
};
use crate::console::lang::Lang;
use crate::console::layout::View;
use crate::console::page_request::{PageRequest, PageResult};

pub(in crate::console) fn page(request: &PageRequest) -> PageResult {
    let lang = request.lang;
    let initial_state = InitialState::for_request(request)?;
    let name = initial_state.published.as_ref().map(|published| published.name.as_str());
    let reference = initial_state
        .published
        .as_ref()
        .map(|published| format!("{}@{}", published.name, published.version));
    let body = html! {
        h1.visually-hidden { (lang.pick("Playground", "调试台")) }
        div #playground data-initial-state=(json!(initial_state)) {
            div.editor-column {
                div.toolbar {
                    form.open action="/" {
                        input name="prompt" value=[reference] list="references" required autocomplete="off"
                            aria-label=(lang.pick(
                                "A published prompt",
                                "已发布的提示词",
                            )) placeholder=(lang.pick("A published prompt", "已发布的提示词"));
                        button { (lang.pick("Open", "打开")) }
                    }
                    button #revert .plain hidden data-confirm=(lang.pick(
                        "Discard all changes to the prompt?",
                        "放弃对提示词的全部修改？",
                    )) { (lang.pick("Discard changes", "放弃修改")) }
                    button data-open="publish" { (lang.pick("Publish…", "发布…")) }
                }
                @if let Some(notice) = initial_state.notice { p.notice { (notice) } }
                section.card.source aria-label=(lang.pick("Prompt", "提示词")) {
                    div.tabs {
                        div #files {}
                        button.plain data-open="add-file" title=(lang.pick("Add a fragment", "添加片段文件"))
                            aria-label=(lang.pick("Add a fragment", "添加片段文件")) { "+" }
                    }
                    div.editor {
                        div.editor-layers {
                            div #lines aria-hidden="true" {}
                            textarea #text spellcheck="false" autocapitalize="off" aria-label=(lang.pick(
                                "The prompt file",
                                "提示词文件",
                            )) {}
                        }
                    }
                }
                section.card.inputs-card aria-label=(lang.pick("Inputs", "输入")) { div #inputs {} }
            }
            div.preview-column {
                (controls(lang))
                div.panes { (pane(lang, "a")) (pane(lang, "b")) }
            }
        }
        (dialogs(lang))
        (autocomplete_lists(request, name)?)
    };
    Ok(View::new(lang.pick("Playground", "调试台"), body).with_script("playground"))
}

/// Renders the toolbar above the panes: the context window's size, the comparison switch and the run button.
fn controls(lang: Lang) -> Markup {
    html! {
        div.toolbar {
            div.window {
                label for="window" { (lang.pick("Window", "窗口")) }
                input #slider type="range" min="0" max="200" aria-label=(lang.pick("Window", "窗口"));
                input #window type="number" min="1";
                button #reset-window .plain hidden { (lang.pick("Reset", "还原")) }
            }
            label.check { input #compare type="checkbox"; (lang.pick("Compare", "对比")) }
            button #run .primary data-stop=(lang.pick("Stop", "停止")) title="Ctrl+Enter" { (lang.pick("Run", "运行")) }
        }
    }
}

/// Renders the empty result pane `side`, which is `a` or `b`. Pane `b` is shown only in a comparison.
fn pane(lang: Lang, side: &str) -> Markup {
    let tabs = [
        ("request", lang.pick("Request", "请求")),
        ("pieces", lang.pick("Pieces", "片段")),
        ("findings", lang.pick("Guard", "防护")),
        ("reply", lang.pick("Reply", "回复")),
    ];
    html! {
        section.card.pane data-side=(side) hidden[side == "b"] aria-label=(lang.pick(
            "What the model sees",
            "模型看到的内容",
        )) {
            div.choice {
                input name="reference" list="references" autocomplete="off" aria-label=(lang.pick("Version", "版本"))
                    placeholder=(lang.pick("Version: the draft", "版本：当前草稿"));
                input name="model" list="models" autocomplete="off" aria-label=(lang.pick("Model", "模型"))
                    placeholder=(lang.pick("Model: the prompt's own", "模型：提示词自带的"));
            }
            div data-part="summary" {}
            div.pane-diagnostics role="status" {}
            div.tabs role="tablist" {
                @for (name, title) in tabs {
                    button role="tab" data-tab=(name) aria-selected=(name == "request")
                        aria-controls={ (side) "-" (name) } { (title) span.count {} }
                }
            }
            @for (name, title) in tabs {
                div.panel id={ (side) "-" (name) } role="tabpanel" tabindex="0" aria-label=(title) data-part=(name)
                    hidden[name != "request"] {
                    @if name == "reply" {
                        p.muted.pad {
                            (lang.pick(
                                "Run sends this request, and the reply appears here.",
                                "点击运行即发送此请求，回复会显示在这里。",
                            ))
                        }
                    }
                }
            }
        }
    }
}

fn dialogs(lang: Lang) -> Markup {
    let publish_fields = html! {
        input type="hidden" name="main";
        input type="hidden" name="files" data-as="json";
        p { b #identity {} }
        p.muted { (lang.pick("The draft becomes a version that never changes.", "草稿将成为一个不可更改的版本。")) }
        (field(
            lang.pick("Labels to point at it", "指向它的标签"),
            html! { input name="labels" data-as="list" placeholder="staging, production" autocomplete="off"; },
        ))
        (reason_field(lang))
        (override_field(lang))
    };
    let publish = Dialog {
        id: "publish",
        title: lang.pick("Publish the draft", "发布草稿"),
        submit_label: lang.pick("Publish", "发布"),
        api: "POST /v1/prompts",
        redirect: Some("/prompts/{name}"),
    };
    html! {
        (render_dialog(lang, publish, publish_fields))
        dialog #add-file aria-label=(lang.pick("Add a fragment", "添加片段文件")) {
            form method="dialog" {
                h2 { (lang.pick("Add a fragment", "添加片段文件")) }
                (field(
                    lang.pick("Its path, as a section names it", "路径（与提示词中引用的一致）"),
                    html! { input name="path" required placeholder="fragments/tone.yaml"; },
                ))
                div.actions {
                    button type="button" data-close { (lang.pick("Cancel", "取消")) }
                    button.primary { (lang.pick("Add", "添加")) }
                }
            }
        }
    }
}
