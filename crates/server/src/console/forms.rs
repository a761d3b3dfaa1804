//! Form components. The fields of a form with `data-api` are sent as JSON to that REST API route.

use maud::{Markup, Render, html};

use super::lang::Lang;
use super::page_request::PageRequest;
use crate::error::ApiError;

/// Renders a form control below its label.
pub(super) fn field(label: impl Render, control: impl Render) -> Markup {
    html! { label.field { span { (label) } (control) } }
}

/// Renders a confirmation dialog that calls `api` and then navigates to `then`, or reloads the page.
/// The button that opens the dialog can supply values for its fields.
pub(super) fn dialog(
    t: Lang,
    id: &str,
    (api, then): (&str, Option<&str>),
    [title, verb]: [&str; 2],
    fields: impl Render,
) -> Markup {
    html! {
        dialog id=(id) aria-label=(title) {
            form data-api=(api) data-then=[then] method="post" {
                h2 { (title) }
                (fields)
                p.problem role="alert" {}
                div.actions {
                    button type="button" data-close { (t.of("Cancel", "取消")) }
                    button.primary { (verb) }
                }
            }
        }
    }
}

/// Renders the field for the audit log message.
pub(super) fn reason(t: Lang) -> Markup {
    field(
        t.of("Reason, for the log", "原因（写入日志）"),
        html! { input name="message" autocomplete="off"; },
    )
}

/// Renders the field for overriding the release gate. It is hidden until the gate rejects the change.
pub(super) fn override_field(t: Lang) -> Markup {
    html! {
        label.field data-for="gate-required" hidden {
            span { (t.of("To go ahead without a pass, say why", "若要跳过门禁，请说明理由")) }
            input name="override" autocomplete="off";
        }
    }
}

/// Renders the `references` and `models` autocomplete lists. The versions of the prompt `name` come first.
pub(super) fn suggestions(request: &PageRequest, name: Option<&str>) -> Result<Markup, ApiError> {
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
        datalist #models { @for model in engine.settings().models.iter() { option value=(model.id) {} } }
    })
}

/// Renders an area for dropping or choosing files. A script lists the files that were added.
pub(super) fn drop_zone(t: Lang, name: &str) -> Markup {
    html! {
        div.drop data-name=(name) {
            ul.chips data-remove=(t.of("Remove", "移除")) data-encoding=(t.of("Encoding", "编码")) {}
            label {
                input type="file" multiple aria-label=(name);
                span { (t.of("Drop files, or ", "拖入文件，或")) u { (t.of("choose", "选择文件")) } }
            }
        }
    }
}
