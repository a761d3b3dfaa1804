//! Measures the text that a prompt sends before any input is added.

use cuecard_tokens::Counter;

use crate::load::Prompt;

impl Prompt {
    /// Returns the source text of the safety rules and of the templates in the sections and steps.
    pub fn template_sources(&self) -> Vec<&str> {
        let sections = self.plans.iter().flat_map(|plan| {
            let each = plan
                .files()
                .into_iter()
                .flat_map(|files| &files.each)
                .map(|(_, template)| template);
            plan.alternatives().iter().map(|alternative| &alternative.template).chain(each)
        });
        let steps = self.all_steps().flat_map(|step| step.prompt.template_sources());
        self.safety_rules()
            .chain(sections.map(|template| template.original.as_str()))
            .chain(steps)
            .collect()
    }

    /// Counts the tokens of [`Self::template_sources`], the repeated safety rules, the tools and the
    /// output schema. This is roughly the cost of a call before any input is added.
    pub fn static_tokens(&self, counter: Counter<'_>) -> usize {
        let repeated_rules = self.safety_repeat.then(|| self.safety_rules()).into_iter().flatten();
        let texts = self.template_sources().into_iter().chain(repeated_rules);
        let tools = self.tools.iter().map(|tool| counter.tool(tool));
        let schema = self.json_output().flatten().map(|schema| counter.schema(schema));
        texts.map(|text| counter.text(text)).chain(tools).chain(schema).sum()
    }
}
