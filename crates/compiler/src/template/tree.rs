//! Functions that inspect the syntax tree of a Jinja expression.

use minijinja::machinery::ast::{BinOpKind, CallArg, Expr};

/// Returns the name if `value` is just a variable or `sections.ID`.
pub(super) fn variable_name(value: &Expr<'_>) -> Option<String> {
    match (value, key(value)) {
        (Expr::Var(variable), _) => Some(variable.id.to_owned()),
        (_, Some((Expr::Var(owner), id))) if owner.id == "sections" => {
            Some(format!("sections.{id}"))
        }
        _ => None,
    }
}

/// Splits `owner.key` or `owner["key"]` into the owner and the key.
pub(super) fn key<'a, 'b>(value: &'a Expr<'b>) -> Option<(&'a Expr<'b>, &'a str)> {
    match value {
        Expr::GetAttr(get) => Some((&get.expr, get.name)),
        Expr::GetItem(get) => match &get.subscript_expr {
            Expr::Const(constant) => Some((&get.expr, constant.value.as_str()?)),
            _ => None,
        },
        _ => None,
    }
}

/// Returns whether `value` allows its operand to be undefined.
pub(super) fn allows_undefined(value: &Expr<'_>) -> bool {
    match value {
        Expr::Filter(filter) => matches!(filter.name, "default" | "d"),
        Expr::Test(test) => matches!(test.name, "defined" | "undefined"),
        _ => false,
    }
}

/// Returns whether the text of the operands can appear in the result of `value`. It cannot in a
/// count or a boolean.
pub(super) fn carries_text(value: &Expr<'_>, is_in_loop: bool) -> bool {
    use BinOpKind::{Eq, Gt, Gte, In, Lt, Lte, Ne};
    match value {
        Expr::Test(_) | Expr::Compare(_) | Expr::UnaryOp(_) => false,
        Expr::BinOp(binary) => !matches!(binary.op, Eq | Ne | Lt | Lte | Gt | Gte | In),
        Expr::Call(call) => {
            variable_name(&call.expr).is_none_or(|name| name != super::compare::COMPARE)
        }
        Expr::Filter(filter) => !matches!(filter.name, "length" | "count"),
        Expr::GetAttr(get) => {
            let is_counter = matches!(get.name, "index" | "index0" | "length" | "revindex");
            !(is_in_loop
                && is_counter
                && matches!(&get.expr, Expr::Var(owner) if owner.id == "loop"))
        }
        _ => true,
    }
}

pub(super) fn argument<'a, 'b>(argument: &'a CallArg<'b>) -> &'a Expr<'b> {
    let (CallArg::Pos(value)
    | CallArg::Kwarg(_, value)
    | CallArg::PosSplat(value)
    | CallArg::KwargSplat(value)) = argument;
    value
}

/// Returns the direct subexpressions of `value`, starting with the one that it operates on.
pub(super) fn operands<'a, 'b>(value: &'a Expr<'b>) -> Vec<&'a Expr<'b>> {
    let arguments = |arguments: &'a [CallArg<'b>]| arguments.iter().map(argument);
    match value {
        Expr::Var(_) | Expr::Const(_) => Vec::new(),
        Expr::Slice(slice) => {
            let bounds = [&slice.start, &slice.stop, &slice.step].into_iter().flatten();
            [&slice.expr].into_iter().chain(bounds).collect()
        }
        Expr::UnaryOp(unary) => vec![&unary.expr],
        Expr::BinOp(binary) => vec![&binary.left, &binary.right],
        Expr::Compare(chain) => {
            [&chain.expr].into_iter().chain(chain.ops.iter().map(|link| &link.expr)).collect()
        }
        Expr::IfExpr(choice) => {
            [&choice.test_expr, &choice.true_expr].into_iter().chain(&choice.false_expr).collect()
        }
        Expr::Filter(filter) => filter.expr.iter().chain(arguments(&filter.args)).collect(),
        Expr::Test(test) => [&test.expr].into_iter().chain(arguments(&test.args)).collect(),
        Expr::GetAttr(get) => vec![&get.expr],
        Expr::GetItem(get) => vec![&get.expr, &get.subscript_expr],
        Expr::Call(call) => [&call.expr].into_iter().chain(arguments(&call.args)).collect(),
        Expr::List(list) => list.items.iter().collect(),
        Expr::Tuple(tuple) => tuple.items.iter().collect(),
        Expr::Map(map) => map.keys.iter().chain(&map.values).collect(),
    }
}
