//! The HTML document and navigation that surround every page.

use axum::extract::Request;
use maud::{DOCTYPE, Markup, html};

use super::lang::Lang;
use crate::credentials::cookie;

/// The content of one page, without the layout.
pub(super) struct View {
    title: String,
    body: Markup,
    /// The name, without `.js`, of a script that the page needs in addition to `console.js`.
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
    pub(super) lang: Lang,
    /// The name of the API key that is signed in.
    pub(super) key_name: Option<String>,
    /// The chosen theme, or `None` to follow the system's.
    theme: Option<&'static str>,
    /// The path of the navigation entry that the page belongs to.
    nav_path: &'static str,
    is_demo: bool,
}

impl Layout {
    pub(super) fn new(request: &Request, is_demo: bool) -> Self {
        let headers = request.headers();
        let path = request.uri().path();
        let nav_path = match path.trim_start_matches("/new").split('/').nth(1).unwrap_or_default() {
            "prompts" | "diff" => "/prompts",
            "evals" | "eval" => "/evals",
            "experiments" | "experiment" => "/experiments",
            "calls" => "/calls",
            _ => "/",
        };
        let theme = ["light", "dark"]
            .into_iter()
            .find(|&theme| cookie(headers, "cuecard_theme") == Some(theme));
        Self { lang: Lang::from_headers(headers), key_name: None, theme, nav_path, is_demo }
    }

    /// Renders the complete HTML document for a page.
    pub(super) fn render(&self, View { title, body, script }: &View) -> Markup {
        let lang = self.lang;
        html! {
            (DOCTYPE)
            html lang=(lang.pick("en", "zh-CN")) data-theme=[self.theme] {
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
                body data-offline=(lang.pick("The server cannot be reached.", "无法连接服务器。"))
                    data-signed-out=(lang.pick(
                        "The session has ended. Reload the page to sign in.",
                        "会话已结束，请刷新页面重新登录。",
                    )) {
                    a.skip href="#main" { (lang.pick("Skip to the content", "跳到正文")) }
                    (self.header())
                    noscript { p.notice { (lang.pick("The console needs JavaScript.", "控制台需要启用 JavaScript。")) } }
                    div #notices role="status" {}
                    main #main tabindex="-1" { (body) }
                }
            }
        }
    }

    fn header(&self) -> Markup {
        let lang = self.lang;
        let nav_entries = [
            ("/", lang.pick("Playground", "调试台")),
            ("/prompts", lang.pick("Prompts", "提示词")),
            ("/evals", lang.pick("Evals", "评测")),
            ("/experiments", lang.pick("Experiments", "实验")),
            ("/calls", lang.pick("Calls", "调用")),
        ];
        html! {
            header.top {
                a.brand href="/" { img src="/assets/icon.svg" alt="" width="22" height="22"; "cuecard" }
                @if self.key_name.is_some() {
                    nav aria-label=(lang.pick("Sections", "栏目")) {
                        @for (path, name) in nav_entries {
                            a href=(path) aria-current=[(path == self.nav_path).then_some("page")] { (name) }
                        }
                    }
                }
                @if self.is_demo {
                    span.demo {
                        (lang.pick("Demo: the history and the model are simulated", "演示：历史数据和模型均为模拟"))
                    }
                }
                div.tools {
                    button.plain data-lang=(lang.pick("zh", "en")) lang=(lang.pick("zh-CN", "en")) { (lang.pick("中文", "English")) }
                    button #theme .plain aria-label=(lang.pick("Light or dark", "切换浅色或深色"))
                        title=(lang.pick("Light or dark", "切换浅色或深色")) {
                        svg viewBox="0 0 16 16" width="16" height="16" aria-hidden="true" {
                            circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" stroke-width="1.5" {}
                            path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" {}
                        }
                    }
                    @if let Some(key_name) = &self.key_name { button #sign-out .plain title=(key_name) { (lang.pick("Sign out", "退出")) } }
                }
            }
        }
    }
}
