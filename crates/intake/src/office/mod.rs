//! Office files: Word, PowerPoint and workbooks. All but the old XLS are zip archives of XML parts.
//!
//! The walkers are our own because the all-in-one readers drop what cuecard is for: where a text is,
//! how a number was typed, and what was passed over.

pub(crate) mod docx;
mod drawing;
mod math;
mod package;
pub(crate) mod pptx;
pub(crate) mod workbook;
mod xml;

pub(crate) use self::package::Package;
