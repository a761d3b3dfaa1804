//! An Office equation as a line of text, such as `((a+b)/2)` or `x^2`. Run together, its symbols
//! would say something else.

use super::xml::{Tag, Xml};
use crate::inline::marked;

pub(super) fn linear(xml: &mut Xml<'_>, parent: &Tag<'_>) -> String {
    let mut parts = Vec::new();
    // What the element's properties say of its operator and brackets.
    let (mut sign, mut open, mut close) = (None, None, None);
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
            "sup" => parts.push(marked("^", &linear(xml, &tag))),
            "sub" | "lim" => parts.push(marked("_", &linear(xml, &tag))),
            "den" => parts.push(marked("/", &linear(xml, &tag))),
            "num" => parts.push(marked("", &linear(xml, &tag))),
            _ => parts.push(linear(xml, &tag)),
        }
    }
    let or = |given: Option<String>, usual: &str| given.unwrap_or_else(|| usual.to_owned());
    match (parent.name(), &parts[..]) {
        ("d", _) => [or(open, "("), parts.join(&or(sign, "|")), or(close, ")")].concat(),
        ("nary", [limits @ .., body]) => format!("{}{} {body}", or(sign, "∫"), limits.concat()),
        ("rad", [degree @ .., body]) if degree.concat().is_empty() => marked("√", body),
        ("rad", [degree, body]) => format!("{}^(1/{degree})", marked("", body)),
        ("acc", _) => parts.concat() + &or(sign, "\u{302}"),
        ("bar", _) => marked("¯", &parts.concat()),
        ("f", [above, below]) if sign.as_deref() == Some("noBar") => {
            format!("{above} choose {}", below.trim_start_matches('/'))
        }
        // Or 2½ would be 21/2.
        ("f", _) => format!("({})", parts.concat()),
        ("func", _) => parts.join(" "),
        ("mr", _) => parts.join(", "),
        ("m" | "eqArr", _) => parts.join("; "),
        _ => parts.concat(),
    }
}
