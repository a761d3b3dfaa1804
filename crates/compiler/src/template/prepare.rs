//! Preprocesses a template's source, for behavior that the engine has no setting for.

use std::ops::Range;

use minijinja::machinery::{self, Token};
use minijinja::{Error, ErrorKind};

use super::engine;
use super::rewrite::Dialect;

/// Limits recursion, since the engine and the tree walks recurse once per operator.
const MAX_OPERATORS: usize = 400;

/// A token and its byte range in the source.
type Lexeme<'a> = (Token<'a>, Range<usize>);

/// Tokenizes a template or an expression, up to the first lexer error.
pub(super) fn tokens(source: &str, is_expression: bool) -> Result<Vec<Lexeme<'_>>, Error> {
    let all = machinery::tokenize(source, is_expression, engine::syntax()).map_while(Result::ok);
    let tokens: Vec<Lexeme<'_>> = all
        .map(|(token, span)| (token, span.start_offset as usize..span.end_offset as usize))
        .collect();
    let is_operator = |(token, span): &&Lexeme<'_>| match token {
        Token::Ident(word) => matches!(*word, "and" | "or" | "not" | "if" | "is" | "in"),
        _ => source[span.clone()].starts_with(['+', '-', '*', '/', '%', '~', '.', '|', '[', '(']),
    };
    if tags(&tokens).any(|tag| tag.iter().filter(is_operator).count() > MAX_OPERATORS) {
        return Err(Error::new(
            ErrorKind::SyntaxError,
            format!("an expression has over {MAX_OPERATORS} operators"),
        ));
    }
    Ok(tokens)
}

/// Groups the tokens by tag.
fn tags<'a, 'b>(tokens: &'a [Lexeme<'b>]) -> impl Iterator<Item = &'a [Lexeme<'b>]> {
    let is_text = |lexeme: &Lexeme<'_>| matches!(lexeme.0, Token::TemplateData(_));
    let ends_tag = |lexeme: &Lexeme<'_>| matches!(lexeme.0, Token::BlockEnd | Token::VariableEnd);
    tokens.split(is_text).flat_map(move |run| run.split_inclusive(ends_tag))
}

/// Maps a `range` of the `prepared` source back to the `original` one. If that part was rewritten,
/// or is only a filter's name, returns the whole content of its tag.
pub(super) fn original_range(
    original: &str,
    prepared: &str,
    range: &Range<usize>,
) -> Option<Range<usize>> {
    let insides = |source: &str| -> Option<Vec<Range<usize>>> {
        let inside = |tag: &[Lexeme<'_>]| Some(tag.get(1)?.1.start..tag[tag.len() - 2].1.end);
        Some(
            tags(&tokens(source, false).ok()?).map(|tag| inside(tag).unwrap_or_default()).collect(),
        )
    };
    let (now, before) = insides(prepared)?
        .into_iter()
        .zip(insides(original)?)
        .find(|(now, _)| now.contains(&range.start))?;
    let is_filter = prepared[..range.start].trim_end().ends_with('|');
    let shifted = |offset: usize| offset - now.start + before.start;
    let is_same = !is_filter && prepared.get(now.clone()) == original.get(before.clone());
    Some(if is_same { shifted(range.start)..shifted(range.end) } else { before })
}

/// Returns the source to pass to the engine.
pub(super) fn prepare(source: &str) -> Result<String, Error> {
    let tokens = tokens(source, false)?;
    let mut prepared = String::new();
    let mut copied = 0;
    for tag in tags(&tokens) {
        for (span, replacement) in safer_expressions(source, tag).chain(kept_line_end(source, tag))
        {
            prepared.extend([&source[copied..span.start], &replacement]);
            copied = span.end;
        }
    }
    Ok(prepared + &source[copied..])
}

/// A byte range of the source, and the text that replaces it.
type Edit = (Range<usize>, String);

/// Rewrites the expressions in a tag that compare or concatenate values.
fn safer_expressions(source: &str, tag: &[Lexeme<'_>]) -> impl Iterator<Item = Edit> {
    let is_risky = |(token, _): &Lexeme<'_>| {
        matches!(token, Token::Lt | Token::Lte | Token::Gt | Token::Gte | Token::Tilde)
    };
    expressions(tag).into_iter().filter(move |tokens| tokens.iter().any(is_risky)).filter_map(
        |tokens| {
            let span = tokens.first()?.1.start..tokens.last()?.1.end;
            let tree = machinery::parse_expr(&source[span.clone()]).ok()?;
            Some((span, format!(" {} ", Dialect::Template.write(&tree))))
        },
    )
}

/// Returns the tokens of each complete expression in a tag.
fn expressions<'a, 'b>(tag: &'a [Lexeme<'b>]) -> Vec<&'a [Lexeme<'b>]> {
    let split = |tokens: &'a [Lexeme<'b>], ends: fn(&Token<'_>) -> bool| {
        let mut depth = 0;
        let is_end = |(token, _): &Lexeme<'_>| {
            depth += i32::from(matches!(
                token,
                Token::ParenOpen | Token::BracketOpen | Token::BraceOpen
            ));
            depth -= i32::from(matches!(
                token,
                Token::ParenClose | Token::BracketClose | Token::BraceClose
            ));
            depth == 0 && ends(token)
        };
        tokens.split(is_end).collect()
    };
    match tag {
        [(Token::VariableStart, _), inside @ .., _]
        | [_, (Token::Ident("if" | "elif"), _), inside @ .., _] => vec![inside],
        [_, (Token::Ident("set" | "with"), _), inside @ .., _] => {
            split(inside, |token| matches!(token, Token::Assign | Token::Comma))
        }
        [_, (Token::Ident("for"), _), inside @ .., _] => {
            let source = inside
                .splitn(2, |(token, _)| matches!(token, Token::Ident("in")))
                .last()
                .unwrap_or_default();
            split(source, |token| matches!(token, Token::Ident("if" | "recursive")))
        }
        _ => Vec::new(),
    }
}

/// Preserves the newline after a tag that ends a line of text.
///
/// Jinja's `trim_blocks` removes the newline after every tag. That is right for a tag alone on its
/// line, but after `Dear {% if vip %}VIP{% endif %}` it would join the next line.
fn kept_line_end(source: &str, tag: &[Lexeme<'_>]) -> Option<Edit> {
    let [(Token::BlockStart, open), .., (Token::BlockEnd, close)] = tag else { return None };
    let before = source[..open.start].trim_end_matches([' ', '\t']);
    let after = source[close.end..].trim_start_matches([' ', '\t']);
    if &source[close.clone()] != "%}" || !after.starts_with('\n') {
        return None;
    }
    let is_alone = before.is_empty() || before.ends_with('\n');
    if is_alone {
        // Remove trailing spaces, which would otherwise leave a blank line.
        Some((close.end..source.len() - after.len(), String::new()))
    } else {
        Some((close.start..close.start, "+".to_owned()))
    }
}
