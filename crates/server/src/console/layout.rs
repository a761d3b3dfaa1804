//! The HTML document and navigation that surround every page.

use axum::extract::Request;
use maud::{DOCTYPE, Markup, html};

use super::lang::Lang;
use crate::credentials::cookie;

/// The content of one page, without the layout.
pub(super) struct View {
    title: String,
    body: Markup,
    /// A script that the page needs in addition to `console.js`.
    script: Option<&'static str>,
}

impl View {
    pub(super) fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), body, script: None }
    }

    pub(super) fn with_script(self, script: &'static str) -> Self {
        Self { script: Some(script), ..self }
    }
}

/// The per-request state that the layout depends on.
pub(super) struct Layout {
    pub(super) t: Lang,
    /// The name of the API key that is signed in.
    pub(super) key: Option<String>,
    /// The chosen theme, or `None` to follow the system's.
    theme: Option<&'static str>,
    /// The path of the navigation entry that the page belongs to.
    area: &'static str,
    is_demo: bool,
}

impl Layout {
    pub(super) fn new(request: &Request, is_demo: bool) -> Self {
        let headers = request.headers();
        let path = request.uri().path();
        let area = match path.trim_start_matches("/new").split('/').nth(1).unwrap_or_default() {
            "prompts" | "diff" => "/prompts",
            "evals" | "eval" => "/evals",
            "experiments" | "experiment" => "/experiments",
            "calls" => "/calls",
            _ => "/",
        };
        let theme = ["light", "dark"]
            .into_iter()
            .find(|&theme| cookie(headers, "cuecard_theme") == Some(theme));
        Self { t: Lang::of_request(headers), key: None, theme, area, is_demo }
    }

    pub(super) fn render(&self, View { title, body, script }: &View) -> Markup {
        let t = self.t;
        html! {
            (DOCTYPE)
            html lang=(t.of("en", "zh-CN")) data-theme=[self.theme] {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) " · cuecard" }
                    link rel="icon" href="/assets/icon.svg";
                    @for sheet in ["base", "pages", "playground"] {
                        link rel="stylesheet" href={ "/assets/" (sheet) ".css" }
                        ;
                    }
                    @for script in ["console"].iter().chain(script) {
                        script type="module" src={ "/assets/" (script) ".js" }
                        {}
                    }
                }
                body data-offline=(t.of("The server cannot be reached.", "无法连接服务器。"))
                    data-signed-out=(t.of(
                        "The session has ended. Reload the page to sign in.",
                        "会话已结束，请刷新页面重新登录。",
                    )) {
                    a.skip href="#main" { (t.of("Skip to the content", "跳到正文")) }
                    (self.header())
                    noscript { p.notice { (t.of("The console needs JavaScript.", "控制台需要启用 JavaScript。")) } }
                    div #notices role="status" {}
                    main #main tabindex="-1" { (body) }
                }
            }
        }
    }

    fn header(&self) -> Markup {
        let t = self.t;
        let areas = [
            ("/", t.of("Playground", "调试台")),
            ("/prompts", t.of("Prompts", "提示词")),
            ("/evals", t.of("Evals", "评测")),
            ("/experiments", t.of("Experiments", "实验")),
            ("/calls", t.of("Calls", "调用")),
        ];
        html! {
            header.top {
                a.brand href="/" { img src="/assets/icon.svg" alt="" width="22" height="22"; "cuecard" }
                @if self.key.is_some() {
                    nav aria-label=(t.of("Sections", "栏目")) {
                        @for (path, name) in areas {
                            a href=(path) aria-current=[(path == self.area).then_some("page")] { (name) }
                        }
                    }
                }
                @if self.is_demo {
                    span.demo {
                        (t.of("Demo: the history and the model are simulated", "演示：历史数据和模型均为模拟"))
                    }
                }
                div.tools {
                    button.plain data-lang=(t.of("zh", "en")) lang=(t.of("zh-CN", "en")) { (t.of("中文", "English")) }
                    button #theme .plain aria-label=(t.of("Light or dark", "切换浅色或深色"))
                        title=(t.of("Light or dark", "切换浅色或深色")) {
                        svg viewBox="0 0 16 16" width="16" height="16" aria-hidden="true" {
                            circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" stroke-width="1.5" {}
                            path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" {}
                        }
                    }
                    @if let Some(key) = &self.key { button #sign-out .plain title=(key) { (t.of("Sign out", "退出")) } }
                }
            }
        }
    }
}
