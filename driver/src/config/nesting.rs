//! Keeps deep documents from the code that walks them by recursion.
//!
//! The library limits brackets and each key's dots, but not the two together. So 11 KB can nest
//! 5,000 tables, which overflows a thread's stack and ends the whole process.

use toml::Spanned;
use toml::de::DeTable;
use toml_parser::Source;
use toml_parser::lexer::TokenKind::{
    Comma, Dot, LeftCurlyBracket, LeftSquareBracket, Newline, RightCurlyBracket, RightSquareBracket,
};

use super::Mistake;

/// The most dots and brackets that lead to a value, or are in a heading.
const DEEPEST: usize = 32;

/// Reads TOML, unless it is nested too deeply.
pub fn parse_document(text: &str) -> Result<Spanned<DeTable<'_>>, Mistake> {
    // What closes each open bracket, and the depth just inside it.
    let (mut open, mut depth) = (Vec::new(), 0);
    for token in Source::new(text).lex() {
        match (token.kind(), open.last()) {
            (Dot, _) => depth += 1,
            (kind @ (LeftCurlyBracket | LeftSquareBracket), _) => {
                depth += 1;
                let is_table = kind == LeftCurlyBracket;
                open.push((if is_table { RightCurlyBracket } else { RightSquareBracket }, depth));
            }
            (Comma, Some(&(_, inside))) => depth = inside,
            (kind, Some(&(closer, inside))) if kind == closer => {
                open.pop();
                depth = inside - 1;
            }
            (Newline, None) => depth = 0,
            _ => {}
        }
        if depth > DEEPEST {
            // An earlier bracket may only lack its end, which the library tells better.
            let before = &text[..token.span().start()];
            let slip = DeTable::parse(before).err().map(Mistake::from);
            let cause = format!("keys and brackets nest at most {DEEPEST} deep");
            let slip = slip.filter(|slip| slip.offset < before.rfind('\n').unwrap_or(0));
            return Err(slip.unwrap_or(Mistake { offset: before.len(), cause }));
        }
    }
    Ok(DeTable::parse(text)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dots_and_brackets_count_together() {
        let nested = |tables: usize, dots: usize| {
            let table = format!("{{ {}a = ", "a.".repeat(dots));
            format!("a = {}1{}", table.repeat(tables), " }".repeat(tables))
        };
        assert!(parse_document(&nested(8, 3)).is_ok());
        for text in [nested(33, 0), nested(11, 2), nested(75, 70)] {
            assert!(parse_document(&text).unwrap_err().cause.ends_with("at most 32 deep"));
        }
    }

    #[test]
    fn what_is_only_long_or_quoted_is_not_deep() {
        let list = "{ a.b = [1.5], c = '{[.' },\n".repeat(100);
        let lines = String::from_iter((0..100).map(|n| format!("b.{n} = 0.5 # {{[.\n")));
        assert!(parse_document(&format!("a = [{list}]\n{lines}")).is_ok());
    }

    #[test]
    fn a_bracket_that_is_left_open_is_still_the_cause() {
        let text = format!("a = [1\n{}", "b.c = 1\n".repeat(100));
        assert!(parse_document(&text).unwrap_err().offset < 16);
    }
}
