//! The form that starts an A/B test.

use cuecard::experiment::Allocation;
use cuecard::registry::PRODUCTION;
use maud::html;
use serde_json::json;

use super::policy_name;
use crate::console::forms::{autocomplete_lists, field, override_field, reason_field};
use crate::console::lang::localize;
use crate::console::layout::View;
use crate::console::page_request::{PageRequest, PageResult};
use crate::console::widgets::heading;

/// Renders the form, with fields for up to four arms (variants).
pub(in crate::console) fn form(request: &PageRequest) -> PageResult {
    let lang = request.lang;
    let name = request.query_param("prompt");
    let title = lang.pick("Start an experiment", "新建实验");
    let control = name.map(|name| format!("{name}@{PRODUCTION}"));
    let arm = |arm: &str| {
        let is_required = matches!(arm, "a" | "b");
        let initial_value = if arm == "a" { control.as_ref() } else { None };
        html! {
            div.row.arm {
                (field(
                    if arm == "a" {
                        localize!(lang, "Arm {arm}, the control", "{arm} 组（对照组）")
                    } else { localize!(lang, "Arm {arm}", "{arm} 组") },
                    html! {
                        input name={ "arms." (arm) }
                        value=[initial_value] list="references" required[is_required]
                            autocomplete="off" placeholder="name@version";
                    },
                ))
                (field(
                    lang.pick("Weight", "权重"),
                    html! {
                        input name={ "weights." (arm) }
                        type="number" min="0" step="any" placeholder=(lang.pick("Equal", "均等"));
                    },
                ))
            }
        }
    };
    let body = html! {
        (heading(
            title,
            lang.pick(
                "Calls of the control's prompt that name a unit are shared between the arms.",
                "对照组提示词的调用若带有用户单元，将被分配到各组。",
            ),
            "",
        ))
        form.card.form method="post" data-api="POST /v1/experiments" data-redirect="/experiments/{id}" {
            div.row {
                (field(
                    lang.pick("Id", "标识"),
                    html! { input name="id" required autocomplete="off" placeholder="shorter-greeting"; },
                ))
                (field(lang.pick("How a unit gets its arm", "分配方式"), html! {
                    select name="policy" {
                        @for allocation in [
                            Allocation::Split,
                            Allocation::Thompson,
                            Allocation::Ucb1,
                        ] { option value=[json!(allocation).as_str()] { (policy_name(lang, allocation)) } }
                    }
                }))
            }
            (arm("a")) (arm("b"))
            details { summary { (lang.pick("More arms", "更多分组")) } (arm("c")) (arm("d")) }
            div.row {
                (field(lang.pick("Metric", "指标"), html! { input name="metric" placeholder="score" autocomplete="off"; }))
                (field(lang.pick("Better is", "方向"), html! {
                    select name="direction" {
                        option value="higher" { (lang.pick("Higher", "越高越好")) }
                        option value="lower" { (lang.pick("Lower", "越低越好")) }
                    }
                }))
                (field(
                    lang.pick("Least value", "最小值"),
                    html! { input name="range.0" type="number" step="any" value="0" required; },
                ))
                (field(
                    lang.pick("Greatest value", "最大值"),
                    html! { input name="range.1" type="number" step="any" value="1" required; },
                ))
            }
            (reason_field(lang))
            (override_field(lang))
            p.form-error role="alert" {}
            div.actions { button.primary { (lang.pick("Start", "开始")) } }
        }
        (autocomplete_lists(request, name)?)
    };
    Ok(View::new(title, body))
}
