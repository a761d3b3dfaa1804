//! Rewrites an expression so that numbers stored as strings cannot silently give wrong results.
//!
//! MiniJinja orders values of different types by type, so `"9"` is greater than `100`. It also adds
//! `"3"` and `"9"` to get `"39"`, and concatenates a null as `None`. Its operators cannot be
//! overridden, so each one is replaced by a call to a function in [`compare`](super::compare).

use minijinja::machinery::ast::{BinOp, BinOpKind, CallArg, CompareOpKind, Expr, UnaryOpKind};

use super::compare::{BLANK, COMPARE, NUMBER, TRUTH};
use super::tree::operands;

/// The context of an expression, which determines what is rewritten.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// In a template, where only `<`, `>` and `~` change.
    Template,
    /// In a `when` or `where`, whose values are often cells and therefore strings.
    Condition,
}

impl Dialect {
    /// Writes `value` for use as a boolean.
    pub(super) fn truth(self, value: &Expr<'_>) -> String {
        match value {
            _ if self.is_cell(value) => format!("{TRUTH}({})", self.write(value)),
            Expr::BinOp(both) if matches!(both.op, BinOpKind::ScAnd | BinOpKind::ScOr) => {
                format!("({})", chain(both, &|operand| self.truth(operand)))
            }
            _ => self.write(value),
        }
    }

    /// Returns the rewritten source text of `value`.
    pub(super) fn write(self, value: &Expr<'_>) -> String {
        let write = |value: &Expr<'_>| self.write(value);
        let list =
            |items: &[Expr<'_>]| items.iter().map(|item| write(item) + ", ").collect::<String>();
        let optional = |value: &Option<Expr<'_>>| value.as_ref().map(write).unwrap_or_default();
        match value {
            Expr::Var(variable) => variable.id.to_owned(),
            Expr::Const(constant) if constant.value.is_none() => "none".to_owned(),
            Expr::Const(constant) => serde_json::to_string(&constant.value).unwrap_or_default(),
            Expr::Slice(slice) => {
                let [start, stop, step] = [&slice.start, &slice.stop, &slice.step].map(optional);
                format!("{}[{start}:{stop}:{step}]", write(&slice.expr))
            }
            Expr::UnaryOp(unary) => match unary.op {
                UnaryOpKind::Not => format!("(not {})", self.truth(&unary.expr)),
                UnaryOpKind::Neg => format!("(-{})", self.number(&unary.expr)),
            },
            Expr::BinOp(binary) => self.binary(binary),
            Expr::Compare(chain) => {
                let lefts =
                    [&chain.expr].into_iter().chain(chain.ops.iter().map(|link| &link.expr));
                let links = lefts
                    .zip(&chain.ops)
                    .map(|(left, link)| self.comparison(left, chained(&link.op), &link.expr));
                format!("({})", links.collect::<Vec<_>>().join(" and "))
            }
            Expr::IfExpr(choice) => {
                let otherwise =
                    choice.false_expr.as_ref().map(|value| format!(" else {}", write(value)));
                let value = write(&choice.true_expr);
                let test = self.truth(&choice.test_expr);
                format!("({value} if {test}{})", otherwise.unwrap_or_default())
            }
            Expr::Filter(filter) => {
                format!(
                    "({} | {}({}))",
                    optional(&filter.expr),
                    filter.name,
                    self.arguments(&filter.args)
                )
            }
            Expr::Test(test) => {
                format!("({} is {}({}))", write(&test.expr), test.name, self.arguments(&test.args))
            }
            Expr::GetAttr(get) => format!("{}.{}", write(&get.expr), get.name),
            Expr::GetItem(get) => format!("{}[{}]", write(&get.expr), write(&get.subscript_expr)),
            Expr::Call(call) => format!("{}({})", write(&call.expr), self.arguments(&call.args)),
            Expr::List(items) => format!("[{}]", list(&items.items)),
            Expr::Tuple(items) => format!("({})", list(&items.items)),
            Expr::Map(map) => {
                let entries = map.keys.iter().zip(&map.values);
                let entries =
                    entries.map(|(key, value)| format!("{}: {}, ", write(key), write(value)));
                format!("{{{}}}", entries.collect::<String>())
            }
        }
    }

    fn binary(self, binary: &BinOp<'_>) -> String {
        let written = match operator(&binary.op) {
            sign @ ("==" | "!=" | "<" | "<=" | ">" | ">=" | "in") => {
                return self.comparison(&binary.left, sign, &binary.right);
            }
            "~" if self == Self::Template => {
                chain(binary, &|operand| format!("({} | string)", self.write(operand)))
            }
            "~" | "and" | "or" => chain(binary, &|operand| self.write(operand)),
            "+" if is_text(&binary.left) || is_text(&binary.right) => {
                chain(binary, &|operand| self.write(operand))
            }
            _ => chain(binary, &|operand| self.number(operand)),
        };
        format!("({written})")
    }

    fn comparison(self, left: &Expr<'_>, sign: &str, right: &Expr<'_>) -> String {
        // A blank value equals nothing, unless the author explicitly compares with a blank.
        let is_blank = |value: &Expr<'_>| {
            value.as_const().is_some_and(|value| value.is_none() || value.as_str() == Some(""))
        };
        let tested = [(left, right), (right, left)].into_iter().find(|(_, other)| is_blank(other));
        match (sign, tested) {
            _ if self == Self::Template && !sign.starts_with(['<', '>']) => {
                format!("({} {sign} {})", self.write(left), self.write(right))
            }
            ("==", Some((value, _))) => format!("{BLANK}({})", self.write(value)),
            ("!=", Some((value, _))) => format!("(not {BLANK}({}))", self.write(value)),
            _ => format!("{COMPARE}({}, '{sign}', {})", self.write(left), self.write(right)),
        }
    }

    /// Writes `value` for use in arithmetic.
    fn number(self, value: &Expr<'_>) -> String {
        if self.is_cell(value) {
            format!("{NUMBER}({})", self.write(value))
        } else {
            self.write(value)
        }
    }

    /// Whether `value` is a cell, or is made from one by filters and methods.
    fn is_cell(self, value: &Expr<'_>) -> bool {
        let is_row =
            |owner: &&Expr<'_>| matches!(owner, Expr::Var(variable) if variable.id == "row");
        self == Self::Condition
            && matches!(
                value,
                Expr::GetAttr(_)
                    | Expr::GetItem(_)
                    | Expr::Slice(_)
                    | Expr::Filter(_)
                    | Expr::Call(_)
            )
            && operands(value)
                .first()
                .is_some_and(|operand| is_row(operand) || self.is_cell(operand))
    }

    fn arguments(self, arguments: &[CallArg<'_>]) -> String {
        let written = arguments.iter().map(|argument| match argument {
            CallArg::Pos(value) => self.write(value),
            CallArg::Kwarg(name, value) => format!("{name}={}", self.write(value)),
            CallArg::PosSplat(value) => format!("*{}", self.write(value)),
            CallArg::KwargSplat(value) => format!("**{}", self.write(value)),
        });
        written.collect::<Vec<_>>().join(", ")
    }
}

/// Returns whether `value` is evidently a string, so that `+` concatenates it.
fn is_text(value: &Expr<'_>) -> bool {
    match value {
        Expr::BinOp(sum) if matches!(sum.op, BinOpKind::Add) => {
            is_text(&sum.left) || is_text(&sum.right)
        }
        _ => value.as_const().is_some_and(|value| value.as_str().is_some()),
    }
}

/// Writes `a or b or c` without parentheses around each `or`, since the parser limits nesting.
fn chain(binary: &BinOp<'_>, write: &dyn Fn(&Expr<'_>) -> String) -> String {
    let sign = operator(&binary.op);
    let left = match &binary.left {
        Expr::BinOp(inner) if operator(&inner.op) == sign => chain(inner, write),
        other => write(other),
    };
    format!("{left} {sign} {}", write(&binary.right))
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
