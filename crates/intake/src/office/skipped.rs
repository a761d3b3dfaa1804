//! What the readers of Word and OpenDocument text leave out.

use crate::job::Job;
use crate::outline::Element;

/// Counts of the content that was skipped, for warnings.
#[derive(Default)]
pub(super) struct Skipped {
    pub(super) deletions: usize,
    pub(super) hidden: usize,
    pub(super) comments: usize,
    pub(super) embedded: usize,
    pub(super) pictures: usize,
    pub(super) placeholders: usize,
}

impl Skipped {
    pub(super) fn report(&self, job: &mut Job) {
        job.warn_omitted(self.deletions, "tracked deletions are");
        job.warn_omitted(self.hidden, "runs of hidden text are");
        job.warn_omitted(self.comments, "reviewers' comments are");
        job.warn_omitted(self.embedded, "embedded files and objects are");
        job.warn_omitted(self.pictures, "pictures are");
        job.warn_omitted(self.placeholders, "the prompts of empty form fields are");
    }
}

/// Returns a paragraph for each different page header or footer in `texts`, unless it is only a page
/// number. They go before the body, so that they are under no heading.
pub(super) fn header_paragraphs(texts: Vec<String>) -> Vec<Element> {
    let mut seen = foldhash::HashSet::default();
    let is_more_than_page_number = |text: &String| {
        text.contains(char::is_alphabetic) || text.matches(char::is_numeric).count() > 4
    };
    texts
        .into_iter()
        .filter(|text| is_more_than_page_number(text) && seen.insert(text.clone()))
        .map(Element::Paragraph)
        .collect()
}
