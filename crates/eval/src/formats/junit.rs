//! JUnit XML: a test suite for each column that is no baseline, and a test for each try and for the gate.

use std::io::{self, Write};

use quick_xml::escape::escape;

use crate::{CaseStatus, EvalRun, GateVerdict};

/// XML has no way at all to write most control characters.
fn text(text: &str) -> String {
    let is_legal = |c: char| {
        matches!(c, '\t' | '\n' | '\r') || !(c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'))
    };
    escape(String::from_iter(
        text.chars().map(|c| if is_legal(c) { c } else { char::REPLACEMENT_CHARACTER }),
    ))
    .into_owned()
}

pub(super) fn write(run: &EvalRun, out: &mut dyn Write) -> io::Result<()> {
    let suite = text(&run.summary.suite);
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, "{}", super::MARK)?;
    writeln!(out, r#"<testsuites name="{suite}">"#)?;
    for (index, column) in
        run.summary.columns.iter().enumerate().filter(|(_, column)| !column.baseline)
    {
        let (title, own, refused) = (
            text(&column.title()),
            &column.summary,
            column.gate.as_ref().filter(|gate| gate.verdict != GateVerdict::Pass),
        );
        let (tests, failures) = (
            own.total + column.gate.iter().count(),
            own.total - own.passed - own.errors + refused.iter().count(),
        );
        writeln!(
            out,
            r#"  <testsuite name="{title}" tests="{tests}" failures="{failures}" errors="{}">"#,
            own.errors
        )?;
        let mut test = |name: &str, seconds: f64, fault: Option<(&str, String, String)>| {
            write!(
                out,
                r#"    <testcase classname="{suite}: {title}" name="{}" time="{seconds:.3}""#,
                text(name)
            )?;
            match fault {
                Some((tag, why, said)) => writeln!(
                    out,
                    r#"><{tag} message="{}">{}</{tag}></testcase>"#,
                    text(&why),
                    text(&said)
                ),
                None => writeln!(out, "/>"),
            }
        };
        if column.gate.is_some() {
            test(
                "the gate",
                0.0,
                refused.map(|gate| {
                    ("failure", format!("{}: {}", gate.verdict, gate.reason), String::new())
                }),
            )?;
        }
        for case in &run.cases {
            for (outcome, number) in case.under(index).zip(1..) {
                let name = if number > 1 {
                    format!("{}, repeat {number}", case.id)
                } else {
                    case.id.clone()
                };
                let tag = if outcome.status == CaseStatus::Error { "error" } else { "failure" };
                test(
                    &name,
                    outcome.latency_ms / 1000.0,
                    (!outcome.is_pass())
                        .then(|| (tag, outcome.reasons().join("; "), outcome.said())),
                )?;
            }
        }
        writeln!(out, "  </testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}
