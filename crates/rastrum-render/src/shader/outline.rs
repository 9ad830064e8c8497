//! The top-level declarations of WGSL text, found without compiling it. Whether the text is valid is naga's business.

use std::ops::Range;

/// A word or a single sign, and where it starts.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// The tokens outside comments.
pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let is_word = |c: char| c == '_' || c.is_alphanumeric();
    let (mut tokens, mut start, mut comments) = (Vec::new(), 0, 0);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let length = if rest.starts_with("/*") {
            comments += 1;
            2
        } else if comments > 0 && rest.starts_with("*/") {
            comments -= 1;
            2
        } else if comments > 0 || first.is_whitespace() {
            first.len_utf8()
        } else if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else {
            let length =
                if is_word(first) { rest.find(|c| !is_word(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
            tokens.push(Token { text: &rest[..length], start });
            length
        };
        start += length;
    }
    tokens
}

/// A function's parameter or result, or a struct's member.
#[derive(Clone, Default)]
pub(super) struct Member {
    /// With no spaces inside them, such as `@location(0)`.
    pub attributes: Vec<String>,
    pub name: String,
    pub ty: String,
}

impl Member {
    fn parse(tokens: &[Token]) -> Member {
        let (attributes, rest) = attributes(tokens);
        match rest {
            [name, Token { text: ":", .. }, ty @ ..] => {
                Member { attributes, name: name.text.to_owned(), ty: joined(ty) }
            }
            ty => Member { attributes, name: String::new(), ty: joined(ty) },
        }
    }

    /// `@location(…)` or `@builtin(…)`.
    pub fn binding(&self) -> Option<&str> {
        self.attributes.iter().map(String::as_str).find(|a| a.starts_with("@location") || a.starts_with("@builtin"))
    }
}

pub(super) struct Declaration {
    pub attributes: Vec<String>,
    /// `fn`, `struct`, `var` and so on.
    pub keyword: String,
    pub name: String,
    /// Its parameters or members.
    pub members: Vec<Member>,
    pub result: Option<Member>,
    pub whole: Range<usize>,
    /// From its opening brace to its end.
    pub body: Range<usize>,
}

impl Declaration {
    pub fn is_stage(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|found| found == attribute)
    }
}

pub(super) fn declarations(text: &str) -> Vec<Declaration> {
    let mut depth = 0;
    let ends = |token: &Token| {
        depth += i32::from(token.text == "{") - i32::from(token.text == "}");
        depth <= 0 && matches!(token.text, "}" | ";")
    };
    tokens(text).split_inclusive(ends).collect::<Vec<_>>().into_iter().filter_map(declaration).collect()
}

fn declaration(all: &[Token]) -> Option<Declaration> {
    let (attributes, rest) = attributes(all);
    let (keyword, mut rest) = rest.split_first()?;
    if rest.first()?.text == "<" {
        rest = &rest[group(rest, "<", ">")..];
    }
    let (name, rest) = rest.split_first()?;
    let (head, body) = rest.split_at(rest.iter().position(|token| token.text == "{").unwrap_or(rest.len()));
    let (list, after) = if keyword.text == "fn" { head.split_at(group(head, "(", ")")) } else { (body, &[][..]) };
    let mut depth = 0;
    let separates = |token: &Token| {
        depth += i32::from(matches!(token.text, "(" | "<")) - i32::from(matches!(token.text, ")" | ">"));
        depth == 0 && token.text == ","
    };
    let members = list.get(1..list.len().saturating_sub(1)).unwrap_or_default().split(separates);
    let end = all.last()?.end();
    Some(Declaration {
        attributes,
        keyword: keyword.text.to_owned(),
        name: name.text.to_owned(),
        members: members.filter(|tokens| !tokens.is_empty()).map(Member::parse).collect(),
        // What follows the two signs of the arrow.
        result: after.get(2..).map(Member::parse),
        whole: all[0].start..end,
        body: body.first().map_or(end, |token| token.start)..end,
    })
}

/// The number of tokens up to and including the one that closes the first.
fn group(tokens: &[Token], open: &str, close: &str) -> usize {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += i32::from(token.text == open) - i32::from(token.text == close);
        depth <= 0
    };
    tokens.iter().position(closes).map_or(tokens.len(), |last| last + 1)
}

fn attributes<'a, 'b>(mut tokens: &'a [Token<'b>]) -> (Vec<String>, &'a [Token<'b>]) {
    let mut attributes = Vec::new();
    while let [Token { text: "@", .. }, _, rest @ ..] = tokens {
        let length = 2 + if rest.first().is_some_and(|token| token.text == "(") { group(rest, "(", ")") } else { 0 };
        attributes.push(joined(&tokens[..length]));
        tokens = &tokens[length..];
    }
    (attributes, tokens)
}

fn joined(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text).collect()
}
