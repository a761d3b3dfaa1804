//! Writes a run as JUnit XML. Each non-baseline column is a test suite, with one test case for each
//! attempt and one for the release gate.

use std::io::{self, Write};

use super::REPORT_MARKER;
use crate::{CaseStatus, EvalRun, GateVerdict};

/// The `<failure>` or `<error>` element of a test case.
struct Problem {
    tag: &'static str,
    message: String,
    body: String,
}

/// Escapes `text` for XML. Most control characters cannot be represented at all, so they are replaced.
fn escape(text: &str) -> String {
    let is_legal = |c: char| {
        matches!(c, '\t' | '\n' | '\r') || !(c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'))
    };
    let legal_text: String =
        text.chars().map(|c| if is_legal(c) { c } else { char::REPLACEMENT_CHARACTER }).collect();
    quick_xml::escape::escape(legal_text).into_owned()
}

pub(super) fn write(run: &EvalRun, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, "{REPORT_MARKER}")?;
    writeln!(out, r#"<testsuites name="{}">"#, escape(&run.summary.suite))?;
    for (index, column) in run.summary.columns.iter().enumerate() {
        if !column.baseline {
            write_test_suite(run, index, out)?;
        }
    }
    writeln!(out, "</testsuites>")
}

fn write_test_suite(run: &EvalRun, column_index: usize, out: &mut dyn Write) -> io::Result<()> {
    let column = &run.summary.columns[column_index];
    let summary = &column.summary;
    let title = escape(&column.title());
    let class_name = format!("{}: {title}", escape(&run.summary.suite));
    let failed_gate = column.gate.as_ref().filter(|gate| gate.verdict != GateVerdict::Pass);
    let tests = summary.total + usize::from(column.gate.is_some());
    let errors = summary.errors;
    let failures = summary.total - summary.passed - errors + usize::from(failed_gate.is_some());
    writeln!(
        out,
        r#"  <testsuite name="{title}" tests="{tests}" failures="{failures}" errors="{errors}">"#
    )?;
    if column.gate.is_some() {
        let problem = failed_gate.map(|gate| Problem {
            tag: "failure",
            message: format!("{}: {}", gate.verdict, gate.reason),
            body: String::new(),
        });
        write_test_case(&class_name, "the gate", 0.0, problem, out)?;
    }
    for case in &run.cases {
        for (outcome, number) in case.outcomes_in(column_index).zip(1..) {
            let name =
                if number > 1 { format!("{}, repeat {number}", case.id) } else { case.id.clone() };
            let problem = (!outcome.is_pass()).then(|| Problem {
                tag: if outcome.status == CaseStatus::Error { "error" } else { "failure" },
                message: outcome.reasons().join("; "),
                body: outcome.response_text(),
            });
            write_test_case(&class_name, &name, outcome.latency_ms / 1000.0, problem, out)?;
        }
    }
    writeln!(out, "  </testsuite>")
}

/// Writes one `<testcase>`. `class_name` must already be escaped.
fn write_test_case(
    class_name: &str,
    name: &str,
    seconds: f64,
    problem: Option<Problem>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let name = escape(name);
    write!(out, r#"    <testcase classname="{class_name}" name="{name}" time="{seconds:.3}""#)?;
    let Some(Problem { tag, message, body }) = problem else {
        return writeln!(out, "/>");
    };
    writeln!(out, r#"><{tag} message="{}">{}</{tag}></testcase>"#, escape(&message), escape(&body))
}
