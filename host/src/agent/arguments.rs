//! An agent's own command line, read far enough to tell its options from its prompt.

/// The options that do not take exactly one value, separated by spaces.
pub(super) struct Syntax {
    pub switches: &'static str,
    pub lists: &'static str,
}

/// An option with its values, or an operand, which has no name.
#[derive(Clone, Copy)]
pub(super) struct Argument<'a> {
    name: Option<&'a str>,
    pub words: &'a [String],
}

impl Syntax {
    /// `--` and all that follows it count as one operand.
    pub fn read<'a>(&self, mut words: &'a [String]) -> Vec<Argument<'a>> {
        let mut arguments = Vec::new();
        while let Some((first, rest)) = words.split_first() {
            let name = option_name(first);
            let values = rest
                .iter()
                .take_while(|word| *word != "--" && option_name(word).is_none())
                .count();
            let taken = match name {
                None if first == "--" => rest.len(),
                None => 0,
                Some(name) if name != first || is_among(name, self.switches) => 0,
                Some(name) if is_among(name, self.lists) => values,
                Some(_) => values.min(1),
            };
            let (own, after) = words.split_at(1 + taken);
            arguments.push(Argument { name, words: own });
            words = after;
        }
        arguments
    }
}

impl<'a> Argument<'a> {
    pub fn is_option(&self) -> bool {
        self.name.is_some()
    }

    /// Whether it is one of these options, separated by spaces.
    pub fn is(&self, names: &str) -> bool {
        self.name.is_some_and(|name| is_among(name, names))
    }

    pub fn value(&self) -> Option<&'a str> {
        match self.words {
            [only] => Some(only.strip_prefix(self.name?)?.trim_start_matches('='))
                .filter(|value| !value.is_empty()),
            words => words.get(1).map(String::as_str),
        }
    }
}

/// The words of the chosen arguments, in order.
pub(super) fn words_of(arguments: &[Argument], chosen: impl Fn(&Argument) -> bool) -> Vec<String> {
    arguments
        .iter()
        .filter(|argument| chosen(argument))
        .flat_map(|argument| argument.words)
        .cloned()
        .collect()
}

pub(super) fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

/// Text such as `- be brief` is no option.
fn option_name(word: &str) -> Option<&str> {
    let name = if word.starts_with("--") {
        word.split('=').next()?
    } else {
        word.get(..2)?
    };
    (name.starts_with('-') && name != "--" && !name.contains(char::is_whitespace)).then_some(name)
}

fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|other| other == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_goes_with_its_values() {
        let line = shell_words::split(
            "-p 'a prompt' --dirs a b --resume --text '- brief' -mx --model=y z -- -p",
        )
        .unwrap();
        let arguments = Syntax {
            switches: "-p",
            lists: "--dirs",
        }
        .read(&line);
        let options: Vec<_> = arguments
            .iter()
            .filter(|it| it.is_option())
            .map(Argument::value)
            .collect();
        assert_eq!(
            options,
            [None, Some("a"), None, Some("- brief"), Some("x"), Some("y")]
        );
        assert_eq!(
            words_of(&arguments, |it| !it.is_option()),
            ["a prompt", "z", "--", "-p"]
        );
    }
}
