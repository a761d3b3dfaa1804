//! Taint analysis of a template: which names it uses, and which of them each printed value can
//! derive from.
//!
//! Trust cannot be stored in the values, because a filter or `~` creates a new value. So it is
//! traced statically through loops, assignments and macros. When in doubt, the analysis assumes
//! less trust.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::machinery::ast::{CallArg, Expr, ForLoop, Macro, Stmt};

use super::engine::{self, Callable};
use super::tree::{allows_undefined, argument, carries_text, operands, variable_name};

/// The external names whose text can appear in a value.
pub(super) type Sources = BTreeSet<String>;

/// Pseudo-variables for everything stored in any namespace, and everything passed to any macro.
/// They cannot collide with a real name.
const NAMESPACES: &str = "<namespaces>";
const MACRO_ARGUMENTS: &str = "<arguments>";

/// A name that the template reads from outside. `sections.ID` counts as one name.
#[derive(Debug, Clone, Default)]
pub(super) struct Use {
    /// The offset of the first use.
    pub(super) offset: usize,
    /// Whether `is defined` or `default` allows the name to be missing.
    pub(super) is_guarded: bool,
    /// Whether the template assigns the name before reading it.
    pub(super) is_local: bool,
    /// Whether some `{{ … }}` contains only this name.
    pub(super) is_printed: bool,
}

/// One `{{ … }}`.
#[derive(Debug, Clone, Default)]
pub(super) struct Print {
    pub(super) sources: Sources,
    /// Whether the expression prints its single source unchanged.
    pub(super) is_direct: bool,
}

/// The result of the analysis, and its state while it walks the syntax tree.
#[derive(Debug, Default)]
pub(super) struct Flow {
    /// The external names that are read.
    pub(super) uses: BTreeMap<String, Use>,
    /// Each `{{ … }}`, keyed by offset.
    pub(super) prints: BTreeMap<usize, Print>,
    /// The filters and tests that are called, keyed by offset.
    pub(super) calls: BTreeMap<usize, (Callable, String)>,
    /// The sources that may be assigned to each name, anywhere in the template.
    assigned: BTreeMap<String, Sources>,
    /// The variables of the enclosing loops, `with` blocks and macros.
    locals: Vec<(String, Sources)>,
    macros: BTreeSet<String>,
}

impl Flow {
    pub(super) fn of_template(template: &Stmt<'_>) -> Self {
        let mut flow = Self::default();
        // In a loop, an assignment can affect earlier statements, so iterate to a fixed point.
        loop {
            let known = flow.assigned.clone();
            flow.statement(template);
            if flow.assigned == known {
                return flow;
            }
        }
    }

    pub(super) fn of_expression(expression: &Expr<'_>) -> Self {
        let mut flow = Self::default();
        flow.value(expression);
        flow
    }

    /// Returns the sources of everything that `body` prints.
    fn block(&mut self, body: &[Stmt<'_>]) -> Sources {
        body.iter().flat_map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Stmt<'_>) -> Sources {
        let open = self.locals.len();
        let printed = match statement {
            Stmt::Template(template) => self.block(&template.children),
            Stmt::EmitExpr(emit) => self.print(emit.span().start_offset as usize, &emit.expr),
            Stmt::IfCond(branch) => {
                self.value(&branch.expr);
                &self.block(&branch.true_body) | &self.block(&branch.false_body)
            }
            Stmt::ForLoop(each) => self.for_loop(each),
            Stmt::WithBlock(with) => {
                for (target, value) in &with.assignments {
                    let sources = self.value(value);
                    self.declare(target, &sources);
                }
                self.block(&with.body)
            }
            Stmt::Set(set) => {
                let sources = self.value(&set.expr);
                self.assign(&set.target, &sources)
            }
            Stmt::SetBlock(set) => {
                let sources = &self.block(&set.body) | &self.values(&set.filter);
                self.assign(&set.target, &sources)
            }
            Stmt::FilterBlock(filter) => {
                let sources = &self.block(&filter.body) | &self.value(&filter.filter);
                let print = Print { sources: sources.clone(), is_direct: false };
                self.prints.insert(filter.filter_span.start_offset as usize, print);
                sources
            }
            Stmt::AutoEscape(block) => self.block(&block.body),
            Stmt::Macro(definition) => {
                self.macros.insert(definition.name.to_owned());
                self.store(definition.name, &Sources::new());
                let sources = self.macro_body(definition);
                self.store(definition.name, &sources)
            }
            Stmt::CallBlock(block) => {
                &self.call(&block.call.expr, &block.call.args) | &self.macro_body(&block.macro_decl)
            }
            Stmt::Do(statement) => self.call(&statement.call.expr, &statement.call.args),
            Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => Sources::new(),
        };
        self.locals.truncate(open);
        printed
    }

    fn print(&mut self, offset: usize, value: &Expr<'_>) -> Sources {
        let sources = self.value(value);
        let direct = variable_name(value).filter(|name| !self.is_set(name));
        if let Some(used) = direct.as_ref().and_then(|name| self.uses.get_mut(name)) {
            used.is_printed = true;
        }
        self.prints.insert(offset, Print { sources: sources.clone(), is_direct: direct.is_some() });
        sources
    }

    fn for_loop(&mut self, each: &ForLoop<'_>) -> Sources {
        let items = self.value(&each.iter);
        let open = self.locals.len();
        self.declare(&each.target, &items);
        self.locals.push(("loop".to_owned(), items));
        self.values(&each.filter_expr);
        let printed = self.block(&each.body);
        self.locals.truncate(open);
        &printed | &self.block(&each.else_body)
    }

    fn macro_body(&mut self, definition: &Macro<'_>) -> Sources {
        let passed = &self.stored(MACRO_ARGUMENTS) | &self.values(&definition.defaults);
        for argument in &definition.args {
            self.declare(argument, &passed);
        }
        self.locals.push(("caller".to_owned(), Sources::new()));
        self.block(&definition.body)
    }

    /// Adds the local variables in `target`, whose values derive from `sources`.
    fn declare(&mut self, target: &Expr<'_>, sources: &Sources) {
        match target {
            Expr::Var(variable) => self.locals.push((variable.id.to_owned(), sources.clone())),
            _ => {
                for inner in operands(target) {
                    self.declare(inner, sources);
                }
            }
        }
    }

    /// Records an assignment. Returns an empty set, since an assignment prints nothing.
    fn assign(&mut self, target: &Expr<'_>, sources: &Sources) -> Sources {
        match target {
            Expr::Var(variable) => self.store(variable.id, sources),
            Expr::GetAttr(_) => self.store(NAMESPACES, sources),
            _ => {
                operands(target).into_iter().flat_map(|inner| self.assign(inner, sources)).collect()
            }
        }
    }

    /// Records that `name` may hold `sources`. Returns an empty set, since nothing is printed.
    fn store(&mut self, name: &str, sources: &Sources) -> Sources {
        self.assigned.entry(name.to_owned()).or_default().extend(sources.iter().cloned());
        Sources::new()
    }

    fn stored(&self, name: &str) -> Sources {
        self.assigned.get(name).cloned().unwrap_or_default()
    }

    fn local(&self, name: &str) -> Option<&Sources> {
        self.locals.iter().rfind(|(local, _)| local == name).map(|(_, sources)| sources)
    }

    fn is_set(&self, name: &str) -> bool {
        self.local(name).is_some() || self.assigned.contains_key(name)
    }

    fn values<'a, 'b: 'a>(&mut self, values: impl IntoIterator<Item = &'a Expr<'b>>) -> Sources {
        values.into_iter().flat_map(|value| self.value(value)).collect()
    }

    /// Records the names in `value`, and returns those whose text can appear in its result.
    fn value(&mut self, value: &Expr<'_>) -> Sources {
        let offset = value.span().start_offset as usize;
        if let Some(name) = variable_name(value) {
            let direct = self.local(&name).cloned().unwrap_or_else(|| {
                let first = Use { offset, is_local: self.is_set(&name), ..Use::default() };
                self.uses.entry(name.clone()).or_insert(first);
                [name.clone()].into()
            });
            return &direct | &self.stored(&name);
        }
        let sources = match value {
            Expr::Call(call) => self.call(&call.expr, &call.args),
            Expr::IfExpr(choice) => {
                self.value(&choice.test_expr);
                &self.value(&choice.true_expr) | &self.values(&choice.false_expr)
            }
            _ => self.values(operands(value)),
        };
        self.annotate(value, offset);
        if carries_text(value, self.local("loop").is_some()) { sources } else { Sources::new() }
    }

    fn call(&mut self, callee: &Expr<'_>, arguments: &[CallArg<'_>]) -> Sources {
        let mut passed = self.values(arguments.iter().map(argument));
        match variable_name(callee).as_deref() {
            Some("namespace") => passed.extend(self.stored(NAMESPACES)),
            Some(name) if engine::is_global(name) => {}
            name => {
                if name.is_some_and(|name| name == "caller" || self.macros.contains(name)) {
                    self.store(MACRO_ARGUMENTS, &passed);
                }
                passed.extend(self.value(callee));
            }
        }
        passed
    }

    /// Records the filter or test that `value` calls, and whether it allows its operand to be
    /// missing.
    fn annotate(&mut self, value: &Expr<'_>, offset: usize) {
        let called = match value {
            Expr::Filter(filter) => Some((Callable::Filter, filter.name)),
            Expr::Test(test) => Some((Callable::Test, test.name)),
            _ => None,
        };
        if let Some((kind, name)) = called {
            // All filters in a chain have the same start offset, so use the end to tell them apart.
            let end = value.span().end_offset as usize;
            self.calls.insert(end.saturating_sub(name.len()).max(offset), (kind, name.to_owned()));
        }
        let operand = operands(value).first().and_then(|first| variable_name(first));
        if let Some(used) = operand.and_then(|name| self.uses.get_mut(&name)) {
            used.is_guarded |= allows_undefined(value);
        }
    }
}
