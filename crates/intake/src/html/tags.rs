//! Classifies individual HTML elements and extracts the text that they display.

use ego_tree::NodeRef;
use scraper::Node;
use scraper::node::Element as Tag;

use crate::inline::{TextStyle, finish_markup, format_operand};

pub(super) fn is_element(node: NodeRef<'_, Node>, name: &str) -> bool {
    node.value().as_element().is_some_and(|tag| tag.name() == name)
}

pub(super) fn number<T: std::str::FromStr>(tag: &Tag, name: &str) -> Option<T> {
    tag.attr(name)?.trim().parse().ok()
}

/// Returns the text that an `<input>` element displays.
pub(super) fn field(tag: &Tag) -> &str {
    match tag.attr("type").unwrap_or_default().to_ascii_lowercase().as_str() {
        "checkbox" | "radio" => tag.attr("checked").map_or("☐", |_| "☒"),
        "hidden" | "password" => "",
        _ => tag.attr("value").unwrap_or_default(),
    }
}

/// Returns the selected options of a `<select>`. If none is selected, a drop-down displays its
/// first option and a multi-select list displays nothing.
pub(super) fn selected_options(node: NodeRef<'_, Node>, tag: &Tag) -> String {
    let options = || node.descendants().filter(|option| is_element(*option, "option"));
    let mut selected = options().filter(|option| {
        option.value().as_element().is_some_and(|tag| tag.attr("selected").is_some())
    });
    match tag.attr("multiple") {
        Some(_) => selected.map(source_text).collect::<Vec<_>>().join(", "),
        None => selected.next().or(options().next()).map(source_text).unwrap_or_default(),
    }
}

/// Returns the accessible label of an element that displays no text, such as an icon.
pub(super) fn icon(node: NodeRef<'_, Node>, tag: &Tag) -> Option<String> {
    let title = node.children().find(|child| is_element(*child, "title")).map(source_text);
    let label = tag.attr("aria-label").map(str::to_owned).or(title.clone())?;
    (source_text(node).trim() == title.unwrap_or_default().trim()).then_some(label)
}

pub(super) fn is_struck(tag: &Tag) -> bool {
    matches!(tag.name(), "del" | "s" | "strike")
        || tag.attr("style").is_some_and(|style| style.contains("line-through"))
}

/// Returns the text inside `root`, preserving whitespace.
pub(super) fn source_text(root: NodeRef<'_, Node>) -> String {
    let mut text = String::new();
    let mut pending: Vec<_> = root.children().rev().collect();
    while let Some(node) = pending.pop() {
        match node.value() {
            Node::Text(push_words) => text.push_str(push_words),
            Node::Element(tag) if tag.name() == "br" => text.push('\n'),
            Node::Element(tag) if is_never_shown(tag.name()) || is_hidden(tag) => {}
            Node::Element(tag) if is_struck(tag) && !is_block(tag.name()) => {
                TextStyle { is_struck: true, is_superscript: false }
                    .push(&mut text, |text| *text += &source_text(node));
            }
            Node::Element(tag) => {
                if is_block(tag.name()) && !text.is_empty() && !text.ends_with('\n') {
                    text.push('\n');
                }
                pending.extend(node.children().rev());
            }
            _ => {}
        }
    }
    finish_markup(text)
}

/// Returns whether the element's attributes hide it. Style sheets are not applied.
pub(super) fn is_hidden(tag: &Tag) -> bool {
    let hides = |rule: &str| {
        let rule = rule.replace(char::is_whitespace, "").to_ascii_lowercase();
        rule.starts_with("display:none") || rule.starts_with("visibility:hidden")
    };
    if tag.name() == "dialog" && tag.attr("open").is_none() {
        return true;
    }
    // Some pages hide their whole body until a script has run, so ignore that.
    !matches!(tag.name(), "html" | "body")
        && tag.attrs().any(|(name, value)| match name {
            "hidden" => value != "until-found",
            "style" => value.split(';').any(hides),
            _ => false,
        })
}

pub(super) fn is_never_shown(name: &str) -> bool {
    matches!(
        name,
        "script"
            | "style"
            | "template"
            | "iframe"
            | "noembed"
            | "noframes"
            | "datalist"
            | "rp"
            | "rt"
            | "annotation"
            | "defs"
            | "metadata"
    )
}

pub(super) fn is_block(name: &str) -> bool {
    matches!(
        name,
        "address"
            | "article"
            | "aside"
            | "blockquote"
            | "center"
            | "dd"
            | "details"
            | "dialog"
            | "div"
            | "dl"
            | "dt"
            | "fieldset"
            | "figcaption"
            | "figure"
            | "footer"
            | "form"
            | "header"
            | "hgroup"
            | "hr"
            | "legend"
            | "main"
            | "nav"
            | "p"
            | "section"
            | "summary"
            | "text"
    )
}

/// Returns whether `tag` is a table cell that still occupies its column when it is hidden.
pub(super) fn keeps_its_column(tag: &Tag) -> bool {
    matches!(tag.name(), "td" | "th")
        && tag.attr("style").is_some_and(|style| style.contains("visibility"))
}

/// Converts MathML to a line of text. `depth` is the nesting level of `node` in the formula.
pub(super) fn formula(node: NodeRef<'_, Node>, depth: usize) -> String {
    const MAX_DEPTH: usize = 64;
    let tag = match node.value() {
        Node::Text(text) => return text.trim().to_owned(),
        Node::Element(tag) if depth < MAX_DEPTH && !tag.name().starts_with("annotation") => tag,
        _ => return String::new(),
    };
    let parts =
        node.children().map(|child| formula(child, depth + 1)).filter(|part| !part.is_empty());
    match (tag.name(), &parts.collect::<Vec<_>>()[..]) {
        ("mfrac", [above, below]) => {
            format!("({}{})", format_operand("", above), format_operand("/", below))
        }
        ("msup" | "mover", [base, superscript]) => {
            format!("{base}{}", format_operand("^", superscript))
        }
        ("msub" | "munder", [base, low]) => format!("{base}{}", format_operand("_", low)),
        ("msubsup" | "munderover", [base, low, superscript]) => {
            format!("{base}{}{}", format_operand("_", low), format_operand("^", superscript))
        }
        ("mroot", [base, degree]) => format!("{}^(1/{degree})", format_operand("", base)),
        ("msqrt", parts) => format_operand("√", &parts.concat()),
        ("mtr", parts) => parts.join(", "),
        ("mtable", parts) => parts.join("; "),
        (_, parts) => parts.concat(),
    }
}
