//! Reads a PDF's outline, which a viewer shows as bookmarks.

use foldhash::{HashMap, HashSet};
use hayro_interpret::TransformExt as _;
use hayro_interpret::kurbo::Point;
use hayro_syntax::Pdf;
use hayro_syntax::object::{self, Array, Dict, MaybeRef, Name, Object, ObjectIdentifier};

use super::content::decoded;

/// The limit on the entries of an outline, and on the nodes of the tree of named destinations.
const MAX_NODES: usize = 50_000;

/// An entry of the outline.
pub(super) struct Bookmark {
    /// The nesting level, starting at 1.
    pub(super) level: usize,
    pub(super) title: String,
    /// The zero-based index of the page that it points to.
    pub(super) page: usize,
    /// The distance from the top of that page, if the destination has one.
    pub(super) y: Option<f32>,
}

/// Returns the entries that point to a page of `pdf`, in the outline's order.
pub(super) fn read(pdf: &Pdf) -> Vec<Bookmark> {
    let catalog = pdf.xref().get::<Dict<'_>>(pdf.xref().root_id()).unwrap_or_default();
    let Some(first) =
        catalog.get::<Dict<'_>>(b"Outlines").and_then(|root| root.get::<Dict<'_>>(b"First"))
    else {
        return Vec::new();
    };
    let page_indexes: HashMap<ObjectIdentifier, usize> = pdf
        .pages()
        .iter()
        .zip(0..)
        .filter_map(|(page, index)| Some((page.raw().obj_id()?, index)))
        .collect();
    let named = named_destinations(&catalog);
    let mut bookmarks = Vec::new();
    let mut visited = HashSet::default();
    let mut pending = vec![(first, 1)];
    while let Some((entry, level)) = pending.pop() {
        if !visited.insert(entry.obj_id()) || visited.len() > MAX_NODES {
            continue;
        }
        pending.extend(entry.get::<Dict<'_>>(b"Next").map(|next| (next, level)));
        pending.extend(entry.get::<Dict<'_>>(b"First").map(|child| (child, level + 1)));
        let bookmark = || {
            let title = decoded(entry.get::<object::String<'_>>(b"Title")?.as_bytes());
            let title = title
                .split(|c: char| c.is_whitespace() || c.is_control())
                .filter(|word| !word.is_empty());
            let destination = destination(&entry, &named, pdf)?;
            let page = *page_indexes.get(&destination.raw_iter().next()?.as_obj_ref()?.into())?;
            let transform = pdf.pages()[page].initial_transform(true).to_kurbo();
            let y = top(&destination).map(|top| (transform * Point::new(0.0, top)).y as f32);
            Some(Bookmark { level, title: title.collect::<Vec<_>>().join(" "), page, y })
        };
        bookmarks.extend(bookmark().filter(|bookmark| !bookmark.title.is_empty()));
    }
    bookmarks
}

type NamedDestinations<'a> = HashMap<Vec<u8>, MaybeRef<Object<'a>>>;

/// Returns the destinations that have a name. They are resolved later, since most are for links.
fn named_destinations<'a>(catalog: &Dict<'a>) -> NamedDestinations<'a> {
    let by_name = catalog.get::<Dict<'a>>(b"Dests").unwrap_or_default();
    let mut named: NamedDestinations<'a> =
        by_name.entries().map(|(name, value)| (name.to_vec(), value)).collect();
    let mut pending = Vec::from_iter(
        catalog.get::<Dict<'a>>(b"Names").and_then(|names| names.get::<Dict<'a>>(b"Dests")),
    );
    let mut visited = HashSet::default();
    while let Some(node) = pending.pop() {
        if !visited.insert(node.obj_id()) || visited.len() > MAX_NODES {
            continue;
        }
        pending.extend(
            node.get::<Array<'a>>(b"Kids")
                .unwrap_or_default()
                .filter_iter::<Dict<'a>>()
                .take(MAX_NODES),
        );
        let mut pairs = node.get::<Array<'a>>(b"Names").unwrap_or_default().raw_iter();
        while let (Some(name), Some(value)) = (pairs.next(), pairs.next()) {
            if let MaybeRef::NotRef(Object::String(name)) = name {
                named.insert(name.as_bytes().to_vec(), value);
            }
        }
    }
    named
}

/// Returns the destination of an outline's `entry`, which starts with a reference to a page.
fn destination<'a>(
    entry: &Dict<'a>,
    named: &NamedDestinations<'a>,
    pdf: &'a Pdf,
) -> Option<Array<'a>> {
    let look_up = |name: &[u8]| match named.get(name)? {
        MaybeRef::Ref(reference) => pdf.xref().get::<Object<'a>>((*reference).into()),
        MaybeRef::NotRef(object) => Some(object.clone()),
    };
    let target =
        entry.get::<Object<'a>>(b"Dest").or_else(|| entry.get::<Dict<'a>>(b"A")?.get(b"D"))?;
    let target = match target {
        Object::String(name) => look_up(name.as_bytes())?,
        Object::Name(name) => look_up(&name)?,
        other => other,
    };
    match target {
        Object::Array(destination) => Some(destination),
        Object::Dict(holder) => holder.get(b"D"),
        _ => None,
    }
}

/// Returns the coordinate that `destination` puts at the top of the window (ISO 32000-1, 12.3.2.2).
fn top(destination: &Array<'_>) -> Option<f64> {
    let item = |index: usize| match destination.raw_iter().nth(index)? {
        MaybeRef::NotRef(object) => Some(object),
        MaybeRef::Ref(_) => None,
    };
    let kind: Name<'_> = item(1)?.into_name()?;
    let index = match &*kind {
        b"XYZ" => 3,
        b"FitH" | b"FitBH" => 2,
        _ => return None,
    };
    item(index)?.into_f32().map(f64::from)
}
