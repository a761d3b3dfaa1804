//! The form that starts an experiment.

use cuecard::experiment::Allocation;
use cuecard::registry::PRODUCTION;
use maud::html;
use serde_json::json;

use super::policy;
use crate::console::forms::{field, overriding, reason, suggestions};
use crate::console::lang::say;
use crate::console::layout::View;
use crate::console::visit::{Shown, Visit};
use crate::console::widgets::heading;

pub(in crate::console) fn form(visit: &Visit) -> Shown {
    let (t, name) = (visit.t, visit.get("prompt"));
    let (title, control) =
        (t.of("Start an experiment", "新建实验"), name.map(|name| format!("{name}@{PRODUCTION}")));
    let arm = |arm: &str| {
        let is_needed = arm < "c";
        html! {
            div.row.arm {
                (field(
                    if arm == "a" {
                        say!(t, "Arm {arm}, the control", "{arm} 组（对照组）")
                    } else { say!(t, "Arm {arm}", "{arm} 组") },
                    html! {
                        input name={ "arms." (arm) }
                        value=[control.as_ref().filter(|_| arm == "a")] list="references" required[is_needed]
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
                        @for one in [
                            Allocation::Split,
                            Allocation::Thompson,
                            Allocation::Ucb1,
                        ] { option value=[json!(one).as_str()] { (policy(t, one)) } }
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
            (overriding(t))
            p.problem role="alert" {}
            div.actions { button.primary { (t.of("Start", "开始")) } }
        }
        (suggestions(visit, name)?)
    };
    Ok(View::new(title, body))
}
