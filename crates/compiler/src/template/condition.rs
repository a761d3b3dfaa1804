//! A `when` or `where` condition: a Jinja expression in which missing values are false.

use std::error::Error as _;
use std::sync::Arc;

use cuecard_core::{Diagnostic, SourceLocation};
use minijinja::machinery::ast::Expr;
use minijinja::value::Object;
use minijinja::{Expression, Value, machinery};

use super::compare::{LISTS, Lists, UnreadableValue};
use super::flow::Flow;
use super::rewrite::Dialect;
use super::scope::{NameReference, Program, ResolvedNames, Scope};
use super::tree::{allows_undefined, argument, key, operands};
use super::{engine, prepare};
use crate::yaml::SourceAnchor;

/// A compiled `when` or `where`.
#[derive(Debug)]
pub(crate) struct Condition {
    program: Program,
    expression: Expression<'static, 'static>,
    /// The fields of `row` that the condition reads.
    pub(crate) fields: Vec<Field>,
    /// Filled in by the loader, once it has resolved the [`references`](Self::references).
    pub(crate) reads: ResolvedNames,
}

/// A field that a condition reads from a row, such as `row.owner.id`.
#[derive(Debug)]
pub(crate) struct Field {
    /// The column name, followed by any nested keys.
    pub(crate) path: Vec<String>,
    /// Whether `is defined`, `default` or `get` allows the field to be missing.
    pub(crate) is_guarded: bool,
}

/// Adds every field of `row` that `value` reads to `fields`.
fn collect_fields(value: &Expr<'_>, is_guarded: bool, fields: &mut Vec<Field>) {
    fn path(value: &Expr<'_>) -> Option<Vec<String>> {
        match (value, key(value)) {
            (Expr::Var(variable), _) => (variable.id == "row").then(Vec::new),
            (_, access) => {
                access.and_then(|(owner, key)| Some([path(owner)?, vec![key.to_owned()]].concat()))
            }
        }
    }
    if let Some(path) = path(value) {
        if !path.is_empty() {
            fields.push(Field { path, is_guarded });
        }
        return;
    }
    let mut inner = operands(value);
    // In `row.name.lower()`, the last name is a method.
    if let Expr::Call(call) = value
        && let Some((owner, method)) = key(&call.expr)
    {
        inner[0] = owner;
        let name = call.args.first().and_then(|first| argument(first).as_const());
        if let (Some(mut path), "get", Some(name)) = (path(owner), method, name) {
            path.push(name.to_string());
            fields.push(Field { path, is_guarded: true });
        }
    }
    for (index, operand) in inner.into_iter().enumerate() {
        collect_fields(operand, index == 0 && allows_undefined(value), fields);
    }
}

impl Condition {
    pub(crate) fn parse(source: &str, anchor: SourceAnchor) -> Result<Self, Diagnostic> {
        let explain = |error: minijinja::Error| {
            let location = anchor.location_at(source, error.range().unwrap_or_default().start);
            engine::explain(&error, source)
                .hint(
                    "a condition is a Jinja expression without braces, such as `level > 0 and vip`",
                )
                .at(location)
        };
        prepare::tokens(source, true).map_err(explain)?;
        let tree = machinery::parse_expr(source).map_err(explain)?;
        let expression = engine::CONDITIONS
            .compile_expression_owned(Dialect::Condition.truth(&tree))
            .map_err(explain)?;
        let program =
            Program { source: source.to_owned(), anchor, flow: Flow::of_expression(&tree) };
        program.check_calls()?;
        let mut fields = Vec::new();
        collect_fields(&tree, false, &mut fields);
        Ok(Self { program, expression, fields, reads: ResolvedNames::default() })
    }

    pub(crate) fn references(&self) -> Vec<NameReference<'_>> {
        self.program.references()
    }

    pub(crate) fn location(&self) -> Option<SourceLocation> {
        self.program.anchor.start()
    }

    /// Returns whether all of `conditions` are true.
    pub(crate) fn all_hold(
        conditions: &[Arc<Self>],
        scope: &Scope<'_>,
    ) -> Result<bool, Diagnostic> {
        for condition in conditions {
            // `when: history` is common, and evaluating it as an expression would convert every message.
            let holds = match scope.history_named(&condition.program.source, &condition.reads) {
                Some(messages) => !messages.is_empty(),
                None => condition.row_predicate(scope)?(Value::UNDEFINED)?,
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Binds the inputs, and returns a function that tests one row.
    pub(crate) fn row_predicate(
        &self,
        scope: &Scope<'_>,
    ) -> Result<impl Fn(Value) -> Result<bool, Diagnostic>, Diagnostic> {
        let mut named = scope.values(&self.reads)?.named;
        named.push((LISTS.into(), Value::from_object(Lists::default())));
        let named = Arc::new(named);
        let lacks_input = named.iter().any(|(_, value)| value.is_undefined());
        Ok(move |row| {
            match self.expression.eval(Value::from_object(Names { named: named.clone(), row })) {
                Ok(value) => Ok(value.is_true()),
                // An error caused by an omitted input means false, as in `profile.tags | length >
                // 0` without the optional `profile`.
                Err(error)
                    if lacks_input
                        && !error.source().is_some_and(|cause| cause.is::<UnreadableValue>()) =>
                {
                    Ok(false)
                }
                Err(error) => {
                    Err(engine::explain(&error, &self.program.source).at(self.location()))
                }
            }
        })
    }
}

/// The variables of a condition: the inputs, which all rows share, and one row.
#[derive(Debug)]
struct Names {
    named: Arc<Vec<(Arc<str>, Value)>>,
    row: Value,
}

impl Object for Names {
    fn get_value(self: &Arc<Self>, name: &Value) -> Option<Value> {
        self.get_value_by_str(name.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        let input = self.named.iter().find(|(known, _)| **known == *name).map(|(_, value)| value);
        input.or((name == "row").then_some(&self.row)).cloned()
    }
}
