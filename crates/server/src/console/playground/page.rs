//! The playground's page. Its script fills in the editor, the form and the two panes.

use maud::{Markup, html};
use serde_json::json;

use super::opening::InitialState;
use crate::console::forms::{dialog, field, override_field, reason, suggestions};
use crate::console::lang::Lang;
use crate::console::layout::View;
use crate::console::page_request::{PageRequest, PageResult};

pub(in crate::console) fn page(request: &PageRequest) -> PageResult {
    let t = request.t;
    let opening = InitialState::of(request)?;
    let (name, pinned) = opening
        .version
        .as_ref()
        .map(|[name, version]| (&**name, format!("{name}@{version}")))
        .unzip();
    let body = html! {
        h1.unseen { (t.of("Playground", "调试台")) }
        div #playground data-initial-state=(json!(opening)) {
            div.writing {
                div.toolbar {
                    form.open action="/" {
                        input name="prompt" value=[pinned] list="references" required autocomplete="off"
                            aria-label=(t.of(
                                "A published prompt",
                                "已发布的提示词",
                            )) placeholder=(t.of("A published prompt", "已发布的提示词"));
                        button { (t.of("Open", "打开")) }
                    }
                    button #revert .plain hidden data-ask=(t.of(
                        "Discard all changes to the prompt?",
                        "放弃对提示词的全部修改？",
                    )) { (t.of("Discard changes", "放弃修改")) }
                    button data-open="publish" { (t.of("Publish…", "发布…")) }
                }
                @if let Some(note) = opening.note { p.notice { (note) } }
                section.card.source aria-label=(t.of("Prompt", "提示词")) {
                    div.tabs {
                        div #files {}
                        button.plain data-open="add-file" title=(t.of("Add a fragment", "添加片段文件"))
                            aria-label=(t.of("Add a fragment", "添加片段文件")) { "+" }
                    }
                    div.editor {
                        div.sheet {
                            div #lines aria-hidden="true" {}
                            textarea #text spellcheck="false" autocapitalize="off" aria-label=(t.of(
                                "The prompt file",
                                "提示词文件",
                            )) {}
                        }
                    }
                }
                section.card.given aria-label=(t.of("Inputs", "输入")) { div #inputs {} }
            }
            div.seeing {
                (controls(t))
                div.panes { (pane(t, "a")) (pane(t, "b")) }
            }
        }
        (dialogs(t))
        (suggestions(request, name)?)
    };
    Ok(View::new(t.of("Playground", "调试台"), body).with_script("playground"))
}

fn controls(t: Lang) -> Markup {
    html! {
        div.toolbar {
            div.window {
                label for="window" { (t.of("Window", "窗口")) }
                input #slider type="range" min="0" max="200" aria-label=(t.of("Window", "窗口"));
                input #window type="number" min="1";
                button #own-window .plain hidden { (t.of("Reset", "还原")) }
            }
            label.check { input #compare type="checkbox"; (t.of("Compare", "对比")) }
            button #run .primary data-stop=(t.of("Stop", "停止")) title="Ctrl+Enter" { (t.of("Run", "运行")) }
        }
    }
}

fn pane(t: Lang, side: &str) -> Markup {
    let tabs = [
        ("request", t.of("Request", "请求")),
        ("pieces", t.of("Pieces", "片段")),
        ("findings", t.of("Guard", "防护")),
        ("reply", t.of("Reply", "回复")),
    ];
    html! {
        section.card.pane data-side=(side) hidden[side == "b"] aria-label=(t.of(
            "What the model sees",
            "模型看到的内容",
        )) {
            div.choice {
                input name="reference" list="references" autocomplete="off" aria-label=(t.of("Version", "版本"))
                    placeholder=(t.of("Version: the draft", "版本：当前草稿"));
                input name="model" list="models" autocomplete="off" aria-label=(t.of("Model", "模型"))
                    placeholder=(t.of("Model: the prompt's own", "模型：提示词自带的"));
            }
            div data-part="summary" {}
            div.found role="status" {}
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
                        p.quiet.pad {
                            (t.of(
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

fn dialogs(t: Lang) -> Markup {
    let publishing = html! {
        input type="hidden" name="main";
        input type="hidden" name="files" data-as="json";
        p { b #identity {} }
        p.quiet { (t.of("The draft becomes a version that never changes.", "草稿将成为一个不可更改的版本。")) }
        (field(
            t.of("Labels to point at it", "指向它的标签"),
            html! { input name="labels" data-as="list" placeholder="staging, production" autocomplete="off"; },
        ))
        (reason(t))
        (override_field(t))
    };
    html! {
        (dialog(
            t,
            "publish",
            ("POST /v1/prompts", Some("/prompts/{name}")),
            [t.of("Publish the draft", "发布草稿"), t.of("Publish", "发布")],
            publishing,
        ))
        dialog #add-file aria-label=(t.of("Add a fragment", "添加片段文件")) {
            form method="dialog" {
                h2 { (t.of("Add a fragment", "添加片段文件")) }
                (field(
                    t.of("Its path, as a section names it", "路径（与提示词中引用的一致）"),
                    html! { input name="path" required placeholder="fragments/tone.yaml"; },
                ))
                div.actions {
                    button type="button" data-close { (t.of("Cancel", "取消")) }
                    button.primary { (t.of("Add", "添加")) }
                }
            }
        }
    }
}
