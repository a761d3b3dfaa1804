//! Classifies individual HTML elements and extracts the text that they display.

use ego_tree::NodeRef;
use scraper::Node;
use scraper::node::Element as Tag;

use crate::inline::{Baseline, TextStyle, finish_markup, format_operand};

pub(super) fn is_element(node: NodeRef<'_, Node>, name: &str) -> bool {
    node.value().as_element().is_some_and(|tag| tag.name() == name)
}

/// Parses an integer attribute. As the HTML standard requires, text after the digits is ignored.
pub(super) fn number<T: std::str::FromStr>(tag: &Tag, name: &str) -> Option<T> {
    let text = tag.attr(name)?.trim_start();
    let rest = text.trim_start_matches(['+', '-']).trim_start_matches(|c: char| c.is_ascii_digit());
    text[..text.len() - rest.len()].parse().ok()
}

/// Returns the value that the `style` attribute gives to `property`, in lower case.
fn style(tag: &Tag, property: &str) -> Option<String> {
    let mut declarations = tag.attr("style")?.rsplit(';').filter_map(|rule| rule.split_once(':'));
    let (_, value) = declarations.find(|(name, _)| name.trim().eq_ignore_ascii_case(property))?;
    Some(value.split('!').next()?.trim().to_ascii_lowercase())
}

/// Returns the position of an inline element's text, if it is raised or lowered.
pub(super) fn baseline(tag: &Tag) -> Option<Baseline> {
    let baseline = match tag.name() {
        "sup" => Baseline::Superscript,
        "sub" => Baseline::Subscript,
        "span" | "font" | "small" | "a" | "b" | "i" | "em" | "strong" => {
            Baseline::named(&style(tag, "vertical-align")?)
        }
        _ => return None,
    };
    (baseline != Baseline::Normal).then_some(baseline)
}

/// Returns whether the element starts a new line, because of its name or its `style` attribute.
pub(super) fn is_displayed_as_block(tag: &Tag) -> bool {
    let is_block_value = |display: String| {
        matches!(&*display, "block" | "flex" | "grid" | "list-item" | "flow-root")
            || display.starts_with("table")
    };
    is_block(tag.name()) || style(tag, "display").is_some_and(is_block_value)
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
                TextStyle::STRUCK.push(&mut text, |text| *text += &source_text(node));
            }
            Node::Element(tag) => {
                if is_displayed_as_block(tag) && !text.is_empty() && !text.ends_with('\n') {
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
    if tag.name() == "dialog" && tag.attr("open").is_none() {
        return true;
    }
    // Some pages hide their whole body until a script has run, so ignore that.
    !matches!(tag.name(), "html" | "body")
        && (tag.attr("hidden").is_some_and(|value| value != "until-found")
            || style(tag, "display").is_some_and(|value| value == "none")
            || style(tag, "visibility").is_some_and(|value| value == "hidden"))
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

fn is_block(name: &str) -> bool {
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
