//! Parses Word, OpenDocument, PowerPoint and spreadsheet files. All except XLS are zip archives of
//! XML parts.
//!
//! These parsers are custom because general-purpose libraries discard information that cuecard
//! needs: the location of each text, the format of each number, and what was skipped.

pub(crate) mod docx;
mod drawing;
mod math;
pub(crate) mod odt;
mod package;
pub(crate) mod pptx;
mod skipped;
pub(crate) mod workbook;
mod xml;

pub(crate) use self::package::Package;
