//! A `when` or a `where`.
//!
//! It is a Jinja expression, but Jinja compares values of different kinds by their kind, so that the
//! cell `"9"` would be greater than `100`, and a missing level less than `3`. So the expression is
//! written out again with each comparison as a call of [`compare`](super::compare::compare).

use std::sync::Arc;

use cuecard_core::{Diagnostic, Place};
use minijinja::machinery::ast::{BinOpKind, CallArg, CompareOpKind, Expr, UnaryOpKind};
use minijinja::value::Object;
use minijinja::{Expression, Value, machinery};

use super::compare::{COMPARE, TRUTH};
use super::engine;
use super::flow::Flow;
use super::scope::{Code, Mention, Reads, Scope};
use super::tree::key;
use crate::yaml::Site;

#[derive(Debug)]
pub(crate) struct Condition {
    code: Code,
    expression: Expression<'static, 'static>,
    /// Filled in by the loader, once it has resolved the [`mentions`](Self::mentions).
    pub(crate) reads: Reads,
}

impl Condition {
    pub(crate) fn parse(source: &str, site: Site) -> Result<Self, Diagnostic> {
        let explain = |error: minijinja::Error| {
            let place = site.place(source, error.range().unwrap_or_default().start);
            engine::explain(&error, source)
                .hint(
                    "a condition is a Jinja expression without braces, such as `level > 0 and vip`",
                )
                .at(place)
        };
        let tree = machinery::parse_expr(source).map_err(explain)?;
        let expression =
            engine::CONDITIONS.compile_expression_owned(as_truth(&tree)).map_err(explain)?;
        let code = Code { source: source.to_owned(), site, flow: Flow::of_expression(&tree) };
        code.check_calls()?;
        Ok(Self { code, expression, reads: Reads::default() })
    }

    pub(crate) fn mentions(&self) -> Vec<Mention<'_>> {
        self.code.mentions()
    }

    /// The columns that it names as `row.NAME` or `row["NAME"]`.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &str> {
        self.code
            .flow
            .uses
            .get("row")
            .into_iter()
            .flat_map(|row| row.keys.iter().map(String::as_str))
    }

    pub(crate) fn place(&self) -> Option<Place> {
        self.code.site.start()
    }

    pub(crate) fn all_hold(
        conditions: &[Arc<Self>],
        scope: &Scope<'_>,
    ) -> Result<bool, Diagnostic> {
        for condition in conditions {
            if !condition.on_rows(scope)?(Value::UNDEFINED)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The condition as a test of one row, with the inputs filled in.
    pub(crate) fn on_rows(
        &self,
        scope: &Scope<'_>,
    ) -> Result<impl Fn(Value) -> Result<bool, Diagnostic>, Diagnostic> {
        let named = Arc::new(scope.values(&self.reads)?.named);
        let lacks_input = named.iter().any(|(_, value)| value.is_undefined());
        Ok(move |row| {
            match self.expression.eval(Value::from_object(Names { named: named.clone(), row })) {
                Ok(value) => Ok(value.is_true()),
                // As in `profile.tags | length > 0` without the optional `profile`.
                Err(_) if lacks_input => Ok(false),
                Err(error) => Err(engine::explain(&error, &self.code.source).at(self.place())),
            }
        })
    }
}

/// The inputs, shared between rows, and one row.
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

/// `value` where it is taken as true or false. A cell is text, so there `false` and `0` are false.
fn as_truth(value: &Expr<'_>) -> String {
    match (value, key(value)) {
        (_, Some((Expr::Var(owner), _))) if owner.id == "row" => {
            format!("{TRUTH}({})", write(value))
        }
        (Expr::BinOp(both), _) if matches!(both.op, BinOpKind::ScAnd | BinOpKind::ScOr) => {
            format!("({} {} {})", as_truth(&both.left), operator(&both.op), as_truth(&both.right))
        }
        _ => write(value),
    }
}

fn write(value: &Expr<'_>) -> String {
    let list = |items: &[Expr<'_>]| items.iter().map(write).collect::<Vec<_>>().join(", ");
    let optional = |value: &Option<Expr<'_>>| value.as_ref().map(write).unwrap_or_default();
    let comparison = |left, operator, right| {
        format!("{COMPARE}({}, '{operator}', {})", write(left), write(right))
    };
    match value {
        Expr::Var(variable) => variable.id.to_owned(),
        Expr::Const(constant) if constant.value.is_none() => "none".to_owned(),
        Expr::Const(constant) => serde_json::to_string(&constant.value).unwrap_or_default(),
        Expr::Slice(slice) => {
            let [start, stop, step] = [&slice.start, &slice.stop, &slice.step].map(optional);
            format!("{}[{start}:{stop}:{step}]", write(&slice.expr))
        }
        Expr::UnaryOp(unary) => match unary.op {
            UnaryOpKind::Not => format!("(not {})", as_truth(&unary.expr)),
            UnaryOpKind::Neg => format!("(-{})", write(&unary.expr)),
        },
        Expr::BinOp(binary) => match operator(&binary.op) {
            sign @ ("==" | "!=" | "<" | "<=" | ">" | ">=" | "in") => {
                comparison(&binary.left, sign, &binary.right)
            }
            sign => format!("({} {sign} {})", write(&binary.left), write(&binary.right)),
        },
        Expr::Compare(chain) => {
            let lefts = [&chain.expr].into_iter().chain(chain.ops.iter().map(|link| &link.expr));
            let links = lefts
                .zip(&chain.ops)
                .map(|(left, link)| comparison(left, chained(&link.op), &link.expr));
            format!("({})", links.collect::<Vec<_>>().join(" and "))
        }
        Expr::IfExpr(choice) => {
            let otherwise = choice.false_expr.as_ref().map_or("false".to_owned(), write);
            format!(
                "({} if {} else {otherwise})",
                write(&choice.true_expr),
                as_truth(&choice.test_expr)
            )
        }
        Expr::Filter(filter) => {
            format!("({} | {}({}))", optional(&filter.expr), filter.name, arguments(&filter.args))
        }
        Expr::Test(test) => {
            format!("({} is {}({}))", write(&test.expr), test.name, arguments(&test.args))
        }
        Expr::GetAttr(get) => format!("{}.{}", write(&get.expr), get.name),
        Expr::GetItem(get) => format!("{}[{}]", write(&get.expr), write(&get.subscript_expr)),
        Expr::Call(call) => format!("{}({})", write(&call.expr), arguments(&call.args)),
        Expr::List(items) => format!("[{}]", list(&items.items)),
        Expr::Tuple(items) => format!("[{}]", list(&items.items)),
        Expr::Map(map) => {
            let entries = map
                .keys
                .iter()
                .zip(&map.values)
                .map(|(key, value)| format!("{}: {}", write(key), write(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}

fn arguments(arguments: &[CallArg<'_>]) -> String {
    let written = arguments.iter().map(|argument| match argument {
        CallArg::Pos(value) => write(value),
        CallArg::Kwarg(name, value) => format!("{name}={}", write(value)),
        CallArg::PosSplat(value) => format!("*{}", write(value)),
        CallArg::KwargSplat(value) => format!("**{}", write(value)),
    });
    written.collect::<Vec<_>>().join(", ")
}

fn operator(operator: &BinOpKind) -> &'static str {
    match operator {
        BinOpKind::Eq => "==",
        BinOpKind::Ne => "!=",
        BinOpKind::Lt => "<",
        BinOpKind::Lte => "<=",
        BinOpKind::Gt => ">",
        BinOpKind::Gte => ">=",
        BinOpKind::In => "in",
        BinOpKind::ScAnd => "and",
        BinOpKind::ScOr => "or",
        BinOpKind::Add => "+",
        BinOpKind::Sub => "-",
        BinOpKind::Mul => "*",
        BinOpKind::Div => "/",
        BinOpKind::FloorDiv => "//",
        BinOpKind::Rem => "%",
        BinOpKind::Pow => "**",
        BinOpKind::Concat => "~",
    }
}

fn chained(operator: &CompareOpKind) -> &'static str {
    match operator {
        CompareOpKind::Eq => "==",
        CompareOpKind::Ne => "!=",
        CompareOpKind::Lt => "<",
        CompareOpKind::Lte => "<=",
        CompareOpKind::Gt => ">",
        CompareOpKind::Gte => ">=",
        CompareOpKind::In => "in",
        CompareOpKind::NotIn => "not in",
    }
}
