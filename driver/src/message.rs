//! Messages that quote their input, which may be of any length and hold anything.

/// The most characters of a message, apart from its escapes.
const MOST_LETTERS: usize = 1000;

/// A message as one line that a terminal only shows. A long one loses its middle, as the start
/// names the value and the end says what was expected.
pub fn one_line(message: impl ToString) -> String {
    let mut message = message.to_string();
    let starts = || message.char_indices().map(|(at, _)| at);
    let [head, tail] = [starts().nth(MOST_LETTERS / 2), starts().nth_back(MOST_LETTERS / 2 - 1)];
    if let Some((head, tail)) = head.zip(tail).filter(|(head, tail)| head < tail) {
        message.replace_range(head..tail, " ... ");
    }
    let mut line = String::new();
    for letter in message.chars() {
        if letter.is_control() { line.extend(letter.escape_debug()) } else { line.push(letter) }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_escaped_and_only_a_long_message_loses_its_middle() {
        assert_eq!(one_line("\"é\\\"\n\x1b[2J"), r#""é\"\n\u{1b}[2J"#);
        assert_eq!(one_line("é".repeat(1000)), "é".repeat(1000));
        assert_eq!(one_line("é".repeat(1001)), ["é".repeat(500), "é".repeat(500)].join(" ... "));
    }
}
