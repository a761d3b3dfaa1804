//! The form that starts an A/B test.

use cuecard::experiment::Allocation;
use cuecard::registry::PRODUCTION;
use maud::html;
use serde_json::json;

use super::policy;
use crate::console::forms::{field, override_field, reason, suggestions};
use crate::console::lang::localize;
use crate::console::layout::View;
use crate::console::page_request::{PageRequest, PageResult};
use crate::console::widgets::heading;

pub(in crate::console) fn form(request: &PageRequest) -> PageResult {
    let t = request.t;
    let name = request.get("prompt");
    let title = t.of("Start an experiment", "新建实验");
    let control = name.map(|name| format!("{name}@{PRODUCTION}"));
    let arm = |arm: &str| {
        let is_required = matches!(arm, "a" | "b");
        let initial = if arm == "a" { control.as_ref() } else { None };
        html! {
            div.row.arm {
                (field(
                    if arm == "a" {
                        localize!(t, "Arm {arm}, the control", "{arm} 组（对照组）")
                    } else { localize!(t, "Arm {arm}", "{arm} 组") },
                    html! {
                        input name={ "arms." (arm) }
                        value=[initial] list="references" required[is_required]
                            autocomplete="off" placeholder="name@version";
                    },
                ))
                (field(
                    t.of("Weight", "权重"),
                    html! {
                        input name={ "weights." (arm) }
                        type="number" min="0" step="any" placeholder=(t.of("Equal", "均等"));
                    },
                ))
            }
        }
    };
    let body = html! {
        (heading(
            title,
            t.of(
                "Calls of the control's prompt that name a unit are shared between the arms.",
                "对照组提示词的调用若带有用户单元，将被分配到各组。",
            ),
            "",
        ))
        form.card.form method="post" data-api="POST /v1/experiments" data-then="/experiments/{id}" {
            div.row {
                (field(
                    t.of("Id", "标识"),
                    html! { input name="id" required autocomplete="off" placeholder="shorter-greeting"; },
                ))
                (field(t.of("How a unit gets its arm", "分配方式"), html! {
                    select name="policy" {
                        @for allocation in [
                            Allocation::Split,
                            Allocation::Thompson,
                            Allocation::Ucb1,
                        ] { option value=[json!(allocation).as_str()] { (policy(t, allocation)) } }
                    }
                }))
            }
            (arm("a")) (arm("b"))
            details { summary { (t.of("More arms", "更多分组")) } (arm("c")) (arm("d")) }
            div.row {
                (field(t.of("Metric", "指标"), html! { input name="metric" placeholder="score" autocomplete="off"; }))
                (field(t.of("Better is", "方向"), html! {
                    select name="direction" {
                        option value="higher" { (t.of("Higher", "越高越好")) }
                        option value="lower" { (t.of("Lower", "越低越好")) }
                    }
                }))
                (field(
                    t.of("Least value", "最小值"),
                    html! { input name="range.0" type="number" step="any" value="0" required; },
                ))
                (field(
                    t.of("Greatest value", "最大值"),
                    html! { input name="range.1" type="number" step="any" value="1" required; },
                ))
            }
            (reason(t))
            (override_field(t))
            p.problem role="alert" {}
            div.actions { button.primary { (t.of("Start", "开始")) } }
        }
        (suggestions(request, name)?)
    };
    Ok(View::new(title, body))
}
