//! A file once it has been read: a row of blocks, whose chunks are numbered straight through.

use std::sync::Arc;

use crate::{Chunk, Diagnostic, Excerpt, Image, Item, Passage, Table};

/// One file, parsed; or what a retriever found in one.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    /// What citations call it.
    pub name: Arc<str>,
    /// The hash of its bytes.
    pub version: Arc<str>,
    /// What it turned out to be.
    pub media_type: String,
    /// The pages that show something but hold no text, as scans do.
    pub unread_pages: Vec<usize>,
    /// What was odd about it.
    pub warnings: Vec<Diagnostic>,
    blocks: Vec<Block>,
    /// For each block, the number of chunks up to its end.
    ends: Vec<usize>,
}

/// A run of chunks of one kind. A CSV file is one block; a report has one for each table and for
/// the prose between them.
#[derive(Debug, Clone, PartialEq)]
#[expect(
    clippy::large_enum_variant,
    reason = "a source has few blocks, so their size does not matter"
)]
pub enum Block {
    /// Prose or code.
    Passages(Vec<Passage>),
    /// The values that JSON or JSON Lines was cut into.
    Json(Vec<Passage>),
    /// A table.
    Table(Table),
    /// What a caller's own retriever found.
    Excerpts(Vec<Excerpt>),
    /// An image.
    Image(Image),
}

impl Block {
    fn len(&self) -> usize {
        match self {
            Self::Passages(passages) | Self::Json(passages) => passages.len(),
            Self::Table(table) => table.chunks(),
            Self::Excerpts(excerpts) => excerpts.len(),
            Self::Image(_) => 1,
        }
    }

    fn item(&self, index: usize) -> Item<'_> {
        match self {
            Self::Passages(passages) => Item::Passage(&passages[index]),
            Self::Json(values) => Item::Json(&values[index]),
            Self::Table(table) => Item::Row(table.chunk(index)),
            Self::Excerpts(excerpts) => Item::Excerpt(&excerpts[index]),
            Self::Image(image) => Item::Image(image),
        }
    }

    /// The table, if it is one.
    pub fn as_table(&self) -> Option<&Table> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }
}

/// The last part of `path`, whichever system that is from.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

impl Source {
    /// A source made of those of `blocks` that hold something.
    pub fn new(name: &str, version: &str, media_type: &str, mut blocks: Vec<Block>) -> Self {
        blocks.retain(|block| block.len() > 0);
        let mut chunks = 0;
        let mut end = |block: &Block| {
            chunks += block.len();
            chunks
        };
        Self {
            name: name.into(),
            version: version.into(),
            media_type: media_type.to_owned(),
            unread_pages: Vec::new(),
            warnings: Vec::new(),
            ends: blocks.iter().map(&mut end).collect(),
            blocks,
        }
    }

    /// The number of chunks.
    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Whether there is no chunk, as in an empty text file.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its blocks, in order.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// Its tables, in order.
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.blocks.iter().filter_map(Block::as_table)
    }

    /// The image, if it is one.
    pub fn image(&self) -> Option<&Image> {
        if let [Block::Image(image)] = &self.blocks[..] { Some(image) } else { None }
    }

    /// The position among [`Self::blocks`] of the one that holds the chunk at `index`.
    pub fn block_of(&self, index: usize) -> usize {
        self.ends.partition_point(|&end| end <= index)
    }

    /// The indexes of the chunks of the block at `position`.
    pub fn span(&self, position: usize) -> std::ops::Range<usize> {
        position.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[position]
    }

    /// The chunk at `index`, from 0.
    ///
    /// # Panics
    /// If there is no such chunk.
    pub fn item(&self, index: usize) -> Item<'_> {
        let position = self.block_of(index);
        self.blocks[position].item(index - self.span(position).start)
    }

    /// Every chunk, in source order and in the form that `inspect` shows.
    pub fn chunks(&self) -> impl Iterator<Item = Chunk<'_>> {
        (0..self.len()).map(|index| self.item(index).describe(&self.name))
    }

    /// About how many bytes of memory it takes.
    pub fn weight(&self) -> usize {
        let weight = |block: &Block| match block {
            Block::Passages(passages) | Block::Json(passages) => {
                passages.iter().map(|one| 2 * size_of::<Passage>() + one.text.len()).sum()
            }
            Block::Table(table) => table.weight(),
            Block::Excerpts(excerpts) => excerpts.iter().map(|one| one.text.len()).sum(),
            Block::Image(image) => image.bytes.len(),
        };
        size_of::<Self>()
            + size_of_val(&self.blocks[..])
            + self.blocks.iter().map(weight).sum::<usize>()
    }

    /// The bytes of all its text.
    pub fn text_bytes(&self) -> usize {
        let bytes = |block: &Block| match block {
            Block::Passages(passages) | Block::Json(passages) => {
                passages.iter().map(|one| one.text.len()).sum()
            }
            Block::Table(table) => table.text_bytes(),
            Block::Excerpts(excerpts) => excerpts.iter().map(|one| one.text.len()).sum(),
            Block::Image(_) => 0,
        };
        self.blocks.iter().map(bytes).sum()
    }
}
