//! Converts an Office equation to a line of text, such as `((a+b)/2)` or `x^2`. Simply
//! concatenating its symbols would change its meaning.

use super::xml::{Tag, Xml};
use crate::inline::format_operand;

pub(super) fn linear(xml: &mut Xml<'_>, parent: &Tag<'_>) -> String {
    let mut parts = Vec::new();
    // The operator and brackets, if the element's properties specify them.
    let mut sign = None;
    let mut open = None;
    let mut close = None;
    while let Some(tag) = xml.child(parent) {
        match tag.name() {
            "t" => parts.push(xml.text(&tag)),
            "del" => {}
            name if name.ends_with("Pr") => {
                while let Some(property) = xml.child(&tag) {
                    let value = property.get("val").map(String::from);
                    match property.name() {
                        "chr" | "sepChr" | "type" => sign = value,
                        "begChr" => open = value,
                        "endChr" => close = value,
                        _ => {}
                    }
                }
            }
            "sup" => parts.push(format_operand("^", &linear(xml, &tag))),
            "sub" | "lim" => parts.push(format_operand("_", &linear(xml, &tag))),
            "den" => parts.push(format_operand("/", &linear(xml, &tag))),
            "num" => parts.push(format_operand("", &linear(xml, &tag))),
            _ => parts.push(linear(xml, &tag)),
        }
    }
    let or_default =
        |given: Option<String>, default: &str| given.unwrap_or_else(|| default.to_owned());
    match (parent.name(), &parts[..]) {
        ("d", _) => {
            [or_default(open, "("), parts.join(&or_default(sign, "|")), or_default(close, ")")]
                .concat()
        }
        ("nary", [limits @ .., body]) => {
            format!("{}{} {body}", or_default(sign, "∫"), limits.concat())
        }
        ("rad", [degree @ .., body]) if degree.concat().is_empty() => format_operand("√", body),
        ("rad", [degree, body]) => format!("{}^(1/{degree})", format_operand("", body)),
        ("acc", _) => parts.concat() + &or_default(sign, "\u{302}"),
        ("bar", _) => format_operand("¯", &parts.concat()),
        ("f", [above, below]) if sign.as_deref() == Some("noBar") => {
            format!("{above} choose {}", below.trim_start_matches('/'))
        }
        // Without the parentheses, 2½ would become 21/2.
        ("f", _) => format!("({})", parts.concat()),
        ("func", _) => parts.join(" "),
        ("mr", _) => parts.join(", "),
        ("m" | "eqArr", _) => parts.join("; "),
        _ => parts.concat(),
    }
}
