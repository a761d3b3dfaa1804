//! The parts of forms. A form with `data-api` has its fields sent to that route of the REST API as JSON.

use maud::{Markup, Render, html};

use super::lang::Lang;
use super::visit::Visit;
use crate::refusal::ApiError;

/// A control under its label.
pub(super) fn field(label: impl Render, control: impl Render) -> Markup {
    html! { label.field { span { (label) } (control) } }
}

/// A dialog that asks before it calls `api`, and then goes to the address `then` or else shows the page again.
/// The button that opens it may give values for its fields.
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

/// The field for the log's message.
pub(super) fn reason(t: Lang) -> Markup {
    field(
        t.of("Reason, for the log", "原因（写入日志）"),
        html! { input name="message" autocomplete="off"; },
    )
}

/// The field that goes past the gate. It is shown once the gate has refused.
pub(super) fn overriding(t: Lang) -> Markup {
    html! {
        label.field data-for="gate-required" hidden {
            span { (t.of("To go ahead without a pass, say why", "若要跳过门禁，请说明理由")) }
            input name="override" autocomplete="off";
        }
    }
}

/// The suggestions `references` and `models`. The versions of the prompt `name` come first.
pub(super) fn suggestions(visit: &Visit, name: Option<&str>) -> Result<Markup, ApiError> {
    let (engine, first) = (visit.engine(), visit.paging(""));
    let versions =
        name.and_then(|name| engine.versions_page(name, first).ok()).unwrap_or_default().items;
    let prompts = engine.find_prompts("", first)?.items;
    Ok(html! {
        datalist #references {
            @for one in &versions { option value={ (one.name) "@" (one.version) } { (one.labels.join(", ")) } }
            @for one in prompts.iter().filter(|one| Some(&*one.name) != name) {
                @for label in one.labels.keys() { option value={ (one.name) "@" (label) } {} }
                option value={ (one.name) "@" (one.newest) } {}
            }
        }
        datalist #models { @for card in engine.settings().models.iter() { option value=(card.id) {} } }
    })
}

/// A place to drop files on, or to choose them. A script lists them below it.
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
