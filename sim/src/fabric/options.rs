//! The lists of `option=value` that follow a generator, a link's name or a pattern.

/// Why a list of options was refused.
#[derive(Debug, thiserror::Error)]
pub enum OptionError {
    /// Nothing takes this option.
    #[error("`{option}` is not one of its options, which are {}", known.join(", "))]
    Unknown {
        /// As it was typed.
        option: String,
        /// Those that it may have.
        known: Vec<&'static str>,
    },
    /// An option has a bad value.
    #[error("{name}: {why}")]
    Value {
        /// The option.
        name: &'static str,
        /// What is wrong with the value.
        why: String,
    },
}

impl From<OptionError> for String {
    fn from(error: OptionError) -> Self {
        error.to_string()
    }
}

/// Options that commas separate. A reader takes those that it knows, and the rest are refused.
pub(super) struct OptionList<'a> {
    left: Vec<(&'a str, &'a str)>,
    known: Vec<&'static str>,
}

impl<'a> OptionList<'a> {
    pub fn new(list: &'a str) -> Self {
        let options = list.split(',').filter(|option| !option.trim().is_empty());
        Self { left: options.map(|option| halves(option, '=')).collect(), known: Vec::new() }
    }

    /// Takes an option, if it was given.
    pub fn take<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, OptionError> {
        self.known.push(name);
        let given = self.left.extract_if(.., |(given, _)| given.eq_ignore_ascii_case(name));
        let value = match given.collect::<Vec<_>>()[..] {
            [] => return Ok(None),
            [(_, "")] => Err("it needs `=` and a value".into()),
            [(_, text)] => read(text),
            _ => Err("it is given more than once".into()),
        };
        value.map(Some).map_err(|why| OptionError::Value { name, why })
    }

    /// Refuses the options that nothing took.
    pub fn finish(mut self) -> Result<(), OptionError> {
        let Some(&(option, _)) = self.left.first() else { return Ok(()) };
        self.known.sort_unstable();
        Err(OptionError::Unknown { option: option.into(), known: self.known })
    }
}

/// The trimmed text before the first `separator`, and any after it.
pub(super) fn halves(text: &str, separator: char) -> (&str, &str) {
    let (first, second) = text.split_once(separator).unwrap_or((text, ""));
    (first.trim(), second.trim())
}
