//! Form components. The fields of a form with `data-api` are sent as JSON to that REST API route.

use maud::{Markup, Render, html};

use super::lang::Lang;
use super::page_request::PageRequest;
use crate::error::ApiError;

/// Renders a form control below its label.
pub(super) fn field(label: impl Render, control: impl Render) -> Markup {
    html! { label.field { span { (label) } (control) } }
}

/// A confirmation dialog whose form calls the REST API.
#[derive(Clone, Copy)]
pub(super) struct Dialog<'a> {
    /// The element ID. A button opens the dialog by naming it in `data-open`, and can supply values for its fields.
    pub(super) id: &'a str,
    pub(super) title: &'a str,
    pub(super) submit_label: &'a str,
    /// The method and path to call, such as `POST /v1/prompts`. Each `{name}` is filled in from the form.
    pub(super) api: &'a str,
    /// The page to open afterwards, with each `{name}` filled in from the response. `None` reloads the page.
    pub(super) redirect: Option<&'a str>,
}

/// Renders `dialog` around `fields`.
pub(super) fn render_dialog(lang: Lang, dialog: Dialog<'_>, fields: impl Render) -> Markup {
    let Dialog { id, title, submit_label, api, redirect } = dialog;
    html! {
        dialog id=(id) aria-label=(title) {
            form data-api=(api) data-redirect=[redirect] method="post" {
                h2 { (title) }
                (fields)
                p.form-error role="alert" {}
                div.actions {
                    button type="button" data-close { (lang.pick("Cancel", "取消")) }
                    button.primary { (submit_label) }
                }
            }
        }
    }
}

/// Renders the field for the audit log message.
pub(super) fn reason_field(lang: Lang) -> Markup {
    field(
        lang.pick("Reason, for the log", "原因（写入日志）"),
        html! { input name="message" autocomplete="off"; },
    )
}

/// Renders the field for overriding the release gate. It is hidden until the gate rejects the change.
pub(super) fn override_field(lang: Lang) -> Markup {
    html! {
        label.field data-for="gate-required" hidden {
            span { (lang.pick("To go ahead without a pass, say why", "若要跳过门禁，请说明理由")) }
            input name="override" autocomplete="off";
        }
    }
}

/// Renders the `references` and `models` autocomplete lists. The versions of the prompt `name` come first.
pub(super) fn autocomplete_lists(
    request: &PageRequest,
    name: Option<&str>,
) -> Result<Markup, ApiError> {
    let engine = request.engine();
    let first_page = request.paging("");
    let versions =
        name.and_then(|name| engine.versions_page(name, first_page).ok()).unwrap_or_default().items;
    let prompts = engine.find_prompts("", first_page)?.items;
    Ok(html! {
        datalist #references {
            @for version in &versions { option value={ (version.name) "@" (version.version) } { (version.labels.join(", ")) } }
            @for prompt in prompts.iter().filter(|prompt| Some(&*prompt.name) != name) {
                @for label in prompt.labels.keys() { option value={ (prompt.name) "@" (label) } {} }
                option value={ (prompt.name) "@" (prompt.newest) } {}
            }
        }
        datalist #models { @for id in engine.settings().models.ids() { option value=(id) {} } }
    })
}

/// Renders an area for dropping or choosing files. A script lists the files that were added.
pub(super) fn drop_zone(lang: Lang, name: &str) -> Markup {
    html! {
        div.drop data-name=(name) {
            ul.chips data-remove=(lang.pick("Remove", "移除")) data-encoding=(lang.pick("Encoding", "编码")) {}
            label {
                input type="file" multiple aria-label=(name);
                span { (lang.pick("Drop files, or ", "拖入文件，或")) u { (lang.pick("choose", "选择文件")) } }
            }
        }
    }
}
