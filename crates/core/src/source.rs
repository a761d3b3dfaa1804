//! A parsed file: a sequence of blocks whose chunks are numbered consecutively.

use std::sync::Arc;

use crate::{Chunk, Diagnostic, Excerpt, Image, Item, Locator, Passage, Table};

/// A parsed file, or the excerpts that a retriever found in one file.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    /// The name used in citations.
    pub name: Arc<str>,
    /// The hash of the file's bytes, which identifies this version of it.
    pub version: Arc<str>,
    /// The detected media type.
    pub media_type: String,
    /// The pages that have visible content but no text, such as scanned pages.
    pub unread_pages: Vec<usize>,
    /// The warnings produced while parsing.
    pub warnings: Vec<Diagnostic>,
    blocks: Vec<SourceBlock>,
    /// For each block, the total number of chunks in that block and all earlier blocks.
    ends: Vec<usize>,
}

/// A sequence of chunks of one kind. A CSV file is a single block. A report has one block for each
/// table and one for each stretch of prose between tables.
#[derive(Debug, Clone, PartialEq)]
pub enum SourceBlock {
    /// Prose or code.
    Passages(Vec<Passage>),
    /// The values that a JSON or JSON Lines file was split into.
    Json(Vec<Passage>),
    /// A table.
    Table(Table),
    /// Excerpts supplied by the caller's retriever.
    Excerpts(Vec<Excerpt>),
    /// An image.
    Image(Image),
}

impl SourceBlock {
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

    /// Returns the table, if this block is one.
    pub fn as_table(&self) -> Option<&Table> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }
}

/// Returns the last component of a Unix or Windows path.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

impl Source {
    /// Creates a source from `blocks`, dropping any that are empty.
    pub fn new(name: &str, version: &str, media_type: &str, mut blocks: Vec<SourceBlock>) -> Self {
        blocks.retain(|block| block.len() > 0);
        let mut chunk_count = 0;
        let mut ends = Vec::with_capacity(blocks.len());
        for block in &blocks {
            chunk_count += block.len();
            ends.push(chunk_count);
        }
        Self {
            name: name.into(),
            version: version.into(),
            media_type: media_type.to_owned(),
            unread_pages: Vec::new(),
            warnings: Vec::new(),
            ends,
            blocks,
        }
    }

    /// Returns the number of chunks.
    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Returns whether the source has no chunks, as with an empty text file.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the blocks in order.
    pub fn blocks(&self) -> &[SourceBlock] {
        &self.blocks
    }

    /// Returns the tables in order.
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.blocks.iter().filter_map(SourceBlock::as_table)
    }

    /// Returns the image, if the source is a single image.
    pub fn image(&self) -> Option<&Image> {
        self.images().next().filter(|image| image.locator == Locator::Image)
    }

    /// Returns the images in order, including the scanned pages of a document.
    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.blocks.iter().filter_map(|block| match block {
            SourceBlock::Image(image) => Some(image),
            _ => None,
        })
    }

    /// Returns the position in [`Self::blocks`] of the block that contains the chunk at `index`.
    pub fn block_of(&self, index: usize) -> usize {
        self.ends.partition_point(|&end| end <= index)
    }

    /// Returns the range of chunk indexes in the block at `position`.
    pub fn chunk_range(&self, position: usize) -> std::ops::Range<usize> {
        let start = if position == 0 { 0 } else { self.ends[position - 1] };
        start..self.ends[position]
    }

    /// Returns the chunk at the zero-based `index`.
    ///
    /// # Panics
    /// Panics if `index` is out of range.
    pub fn item(&self, index: usize) -> Item<'_> {
        let position = self.block_of(index);
        self.blocks[position].item(index - self.chunk_range(position).start)
    }

    /// Returns every chunk in source order, in the form that `inspect` shows.
    pub fn chunks(&self) -> impl Iterator<Item = Chunk<'_>> {
        (0..self.len()).map(|index| self.item(index).describe(&self.name))
    }

    /// Returns the approximate memory usage in bytes.
    pub fn memory_bytes(&self) -> usize {
        let block_bytes = |block: &SourceBlock| match block {
            SourceBlock::Passages(passages) | SourceBlock::Json(passages) => {
                passages.iter().map(|chunk| 2 * size_of::<Passage>() + chunk.text.len()).sum()
            }
            SourceBlock::Table(table) => table.memory_bytes(),
            SourceBlock::Excerpts(excerpts) => excerpts.iter().map(|chunk| chunk.text.len()).sum(),
            SourceBlock::Image(_) => 0,
        };
        // The pages of a PDF share its bytes.
        let mut files: Vec<&Arc<[u8]>> = self.images().map(|image| &image.bytes).collect();
        files.dedup_by(|a, b| Arc::ptr_eq(a, b));
        size_of::<Self>()
            + files.iter().map(|bytes| bytes.len()).sum::<usize>()
            + size_of_val(&self.blocks[..])
            + self.blocks.iter().map(block_bytes).sum::<usize>()
    }

    /// Returns the total size of the text in bytes.
    pub fn text_bytes(&self) -> usize {
        let bytes = |block: &SourceBlock| match block {
            SourceBlock::Passages(passages) | SourceBlock::Json(passages) => {
                passages.iter().map(|chunk| chunk.text.len()).sum()
            }
            SourceBlock::Table(table) => table.text_bytes(),
            SourceBlock::Excerpts(excerpts) => excerpts.iter().map(|chunk| chunk.text.len()).sum(),
            SourceBlock::Image(_) => 0,
        };
        self.blocks.iter().map(bytes).sum()
    }
}
