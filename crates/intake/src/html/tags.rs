//! What single elements are and show.

use ego_tree::NodeRef;
use scraper::Node;
use scraper::node::Element as Tag;

use crate::inline::{Look, finished, marked};

pub(super) fn is(node: NodeRef<'_, Node>, name: &str) -> bool {
    node.value().as_element().is_some_and(|tag| tag.name() == name)
}

pub(super) fn number<T: std::str::FromStr>(tag: &Tag, name: &str) -> Option<T> {
    tag.attr(name)?.trim().parse().ok()
}

/// What a form's field shows.
pub(super) fn field(tag: &Tag) -> &str {
    match tag.attr("type").unwrap_or_default().to_ascii_lowercase().as_str() {
        "checkbox" | "radio" => tag.attr("checked").map_or("☐", |_| "☒"),
        "hidden" | "password" => "",
        _ => tag.attr("value").unwrap_or_default(),
    }
}

/// What is chosen in a `select`. A drop-down with no choice shows its first option, and a list shows none.
pub(super) fn chosen(node: NodeRef<'_, Node>, tag: &Tag) -> String {
    let options = || node.descendants().filter(|one| is(*one, "option"));
    let mut selected = options()
        .filter(|one| one.value().as_element().is_some_and(|tag| tag.attr("selected").is_some()));
    match tag.attr("multiple") {
        Some(_) => Vec::from_iter(selected.map(source_text)).join(", "),
        None => selected.next().or(options().next()).map(source_text).unwrap_or_default(),
    }
}

/// What an element that shows no words of its own is said to be.
pub(super) fn icon(node: NodeRef<'_, Node>, tag: &Tag) -> Option<String> {
    let title = node.children().find(|child| is(*child, "title")).map(source_text);
    let label = tag.attr("aria-label").map(str::to_owned).or(title.clone())?;
    (source_text(node).trim() == title.unwrap_or_default().trim()).then_some(label)
}

pub(super) fn is_struck(tag: &Tag) -> bool {
    matches!(tag.name(), "del" | "s" | "strike")
        || tag.attr("style").is_some_and(|style| style.contains("line-through"))
}

/// The text inside `root`, with its white space as it is.
pub(super) fn source_text(root: NodeRef<'_, Node>) -> String {
    let (mut text, mut pending) = (String::new(), Vec::from_iter(root.children().rev()));
    while let Some(node) = pending.pop() {
        match node.value() {
            Node::Text(words) => text.push_str(words),
            Node::Element(tag) if tag.name() == "br" => text.push('\n'),
            Node::Element(tag) if is_never_shown(tag.name()) || is_hidden(tag) => {}
            Node::Element(tag) if is_struck(tag) && !is_block(tag.name()) => {
                Look { is_struck: true, is_raised: false }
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
    finished(text)
}

/// Whether the element itself says that it is hidden. Style sheets are not applied.
pub(super) fn is_hidden(tag: &Tag) -> bool {
    let hides = |rule: &str| {
        let rule = rule.replace(char::is_whitespace, "").to_ascii_lowercase();
        rule.starts_with("display:none") || rule.starts_with("visibility:hidden")
    };
    if tag.name() == "dialog" && tag.attr("open").is_none() {
        return true;
    }
    // A page may hide all of itself until its script has run.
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

/// Whether it is a cell that leaves a gap when it is hidden.
pub(super) fn keeps_its_place(tag: &Tag) -> bool {
    matches!(tag.name(), "td" | "th")
        && tag.attr("style").is_some_and(|style| style.contains("visibility"))
}

/// MathML as a line of text, where `node` lies `depth` elements inside its formula.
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
        ("mfrac", [above, below]) => format!("({}{})", marked("", above), marked("/", below)),
        ("msup" | "mover", [base, raised]) => format!("{base}{}", marked("^", raised)),
        ("msub" | "munder", [base, low]) => format!("{base}{}", marked("_", low)),
        ("msubsup" | "munderover", [base, low, raised]) => {
            format!("{base}{}{}", marked("_", low), marked("^", raised))
        }
        ("mroot", [base, degree]) => format!("{}^(1/{degree})", marked("", base)),
        ("msqrt", parts) => marked("√", &parts.concat()),
        ("mtr", parts) => parts.join(", "),
        ("mtable", parts) => parts.join("; "),
        (_, parts) => parts.concat(),
    }
}
