//! Command-line options as git and `getopt_long` read them: clusters, attached values, `--no-`
//! forms, abbreviations, and options after operands.

use scc_shell::Word;

use super::words::{self, may_be_option};

/// A command's options, separated by spaces: `f|force`, `x`, `e|exclude=` for one that takes a
/// value, and `track?` for one that takes a value only when it is attached.
///
/// An option that is not listed is read as a flag. So a grammar needs the options that a rule looks
/// at, those that take a value, and those whose name begins the name of a listed one.
#[derive(Clone, Copy)]
pub struct Grammar(pub &'static str);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    None,
    Attached,
    Required,
}

#[derive(Clone, Copy)]
struct Definition {
    short: Option<char>,
    /// The long name, or else the letter.
    name: &'static str,
    value: Value,
}

struct Given {
    name: &'static str,
    negated: bool,
    value: Option<Word>,
}

pub struct Arguments<'a> {
    given: Vec<Given>,
    pub operands: Vec<&'a Word>,
    /// How many operands stand before `--`, if there is one.
    pub separator: Option<usize>,
    /// Whether a word that the text does not show could turn out to be any option.
    pub hides_options: bool,
}

impl Grammar {
    pub fn parse(self, words: &[Word]) -> Arguments<'_> {
        self.parse_until_command(words, usize::MAX)
    }

    /// For programs that run a command of their own, which starts after `own_operands` operands.
    pub fn parse_until_command(self, words: &[Word], own_operands: usize) -> Arguments<'_> {
        let mut parsed = Arguments {
            given: Vec::new(),
            operands: Vec::new(),
            separator: None,
            hides_options: false,
        };
        let mut words = words.iter();
        let mut options_ended = false;
        while let Some(word) = words.next() {
            match word.known() {
                Some("--") if parsed.separator.is_none() => {
                    parsed.separator = Some(parsed.operands.len());
                    break;
                }
                _ if options_ended => parsed.operands.push(word),
                Some("--end-of-options") => options_ended = true,
                Some("--help") => parsed.given.push(Given {
                    name: "help",
                    negated: false,
                    value: None,
                }),
                _ if word.prefix().starts_with("--") => {
                    self.read_long(word, &mut words, &mut parsed)
                }
                known if word.prefix().starts_with('-') && known != Some("-") => {
                    self.read_cluster(word, &mut words, &mut parsed);
                }
                _ => {
                    parsed.hides_options |= may_be_option(word);
                    parsed.operands.push(word);
                    if parsed.operands.len() > own_operands {
                        break;
                    }
                }
            }
        }
        parsed.operands.extend(words);
        parsed
    }

    fn definitions(self) -> impl Iterator<Item = Definition> {
        self.0.split_ascii_whitespace().map(|entry| {
            let (names, value) = match entry.as_bytes() {
                [.., b'='] => (&entry[..entry.len() - 1], Value::Required),
                [.., b'?'] => (&entry[..entry.len() - 1], Value::Attached),
                _ => (entry, Value::None),
            };
            match names.as_bytes() {
                [letter] => Definition {
                    short: Some(char::from(*letter)),
                    name: names,
                    value,
                },
                [letter, b'|', ..] => Definition {
                    short: Some(char::from(*letter)),
                    name: &names[2..],
                    value,
                },
                _ => Definition {
                    short: None,
                    name: names,
                    value,
                },
            }
        })
    }

    /// An ambiguous abbreviation is an error to the program, so any of its meanings will do.
    fn find_long(self, written: &str) -> Option<(Definition, bool)> {
        let long = || {
            self.definitions()
                .filter(|definition| definition.name.len() > 1)
        };
        let spellings = [
            Some((written, false)),
            written.strip_prefix("no-").map(|name| (name, true)),
        ];
        let find = |fits: fn(&str, &str) -> bool| {
            spellings.into_iter().flatten().find_map(|(name, negated)| {
                long()
                    .find(|definition| fits(definition.name, name))
                    .map(|definition| (definition, negated))
            })
        };
        find(|name, written| name == written)
            .or_else(|| find(|name, written| name.starts_with(written)))
    }

    fn read_long<'a>(
        self,
        word: &Word,
        rest: &mut impl Iterator<Item = &'a Word>,
        parsed: &mut Arguments,
    ) {
        let (written, attached) = match word.prefix().split_once('=') {
            Some((option, _)) => (
                &option[2..],
                Some(words::without_start(word, option.len() + 1)),
            ),
            None if word.known().is_some() => (&word.prefix()[2..], None),
            None => return parsed.hides_options = true,
        };
        if let Some((definition, negated)) = self.find_long(written) {
            let takes_next = definition.value == Value::Required && !negated && attached.is_none();
            let value = if takes_next {
                rest.next().cloned()
            } else {
                attached
            };
            parsed.given.push(Given {
                name: definition.name,
                negated,
                value,
            });
        }
    }

    fn read_cluster<'a>(
        self,
        word: &Word,
        rest: &mut impl Iterator<Item = &'a Word>,
        parsed: &mut Arguments,
    ) {
        for (index, letter) in word.prefix().char_indices().skip(1) {
            let Some(Definition { name, value, .. }) =
                self.definitions().find(|known| known.short == Some(letter))
            else {
                if letter == 'h' {
                    parsed.given.push(Given {
                        name: "help",
                        negated: false,
                        value: None,
                    });
                }
                continue;
            };
            if value == Value::None {
                parsed.given.push(Given {
                    name,
                    negated: false,
                    value: None,
                });
                continue;
            }
            let attached = Some(words::without_start(word, index + 1))
                .filter(|value| value.known() != Some(""));
            let value = attached.or_else(|| {
                if value == Value::Required {
                    rest.next().cloned()
                } else {
                    None
                }
            });
            return parsed.given.push(Given {
                name,
                negated: false,
                value,
            });
        }
        parsed.hides_options |= word.known().is_none();
    }
}

impl<'a> Arguments<'a> {
    /// The last mention wins: `None` if there is none, and `Some(false)` for a `--no-` form.
    pub fn setting(&self, name: &str) -> Option<bool> {
        self.given
            .iter()
            .rev()
            .find(|option| option.name == name)
            .map(|option| !option.negated)
    }

    pub fn has(&self, name: &str) -> bool {
        self.setting(name) == Some(true)
    }

    pub fn count(&self, name: &str) -> usize {
        self.given
            .iter()
            .filter(|option| option.name == name && !option.negated)
            .count()
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    /// Which of several options that override each other was given last.
    pub fn last_of(&self, names: &[&str]) -> Option<&'static str> {
        self.given
            .iter()
            .rev()
            .find(|option| !option.negated && names.contains(&option.name))
            .map(|option| option.name)
    }

    /// The last of these options to be mentioned, and whether it was not negated.
    pub fn last_given(&self, names: &[&str]) -> Option<(&'static str, bool)> {
        self.given
            .iter()
            .rfind(|option| names.contains(&option.name))
            .map(|option| (option.name, !option.negated))
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &Word> {
        self.given
            .iter()
            .filter(move |option| option.name == name)
            .filter_map(|option| option.value.as_ref())
    }

    pub fn value(&self, name: &str) -> Option<&Word> {
        if self.has(name) {
            self.values(name).last()
        } else {
            None
        }
    }

    /// Whether the program will only print its help, or say what it would do.
    pub fn is_rehearsal(&self) -> bool {
        self.has("help") || self.has("dry-run")
    }

    /// A lone hidden word is the name that the command needs, and leaves no room for an option.
    pub fn may_hide_option_beside_name(&self) -> bool {
        self.hides_options
            && (self.operands.len() > 1 || self.operands.iter().any(|word| words::splits(word)))
    }

    pub fn operand(&self, index: usize) -> Option<&'a Word> {
        self.operands.get(index).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GRAMMAR: Grammar = Grammar("f|force force-with-lease? n|dry-run e|exclude= x");

    fn words(text: &str) -> Vec<Word> {
        text.split(' ').map(Word::from).collect()
    }

    #[test]
    fn clusters_abbreviations_and_negations() {
        let has_force = |text| GRAMMAR.parse(&words(text)).has("force");
        for text in [
            "-xf",
            "a --force",
            "--for",
            "--no-force -f",
            "--end-of-options=x -f",
        ] {
            assert!(has_force(text), "{text}");
        }
        for text in [
            "-ef",
            "-e -f",
            "--excl --force",
            "-- -f",
            "-f --no-force",
            "--force-w",
            "--end-of-options -f",
        ] {
            assert!(!has_force(text), "{text}");
        }
    }

    #[test]
    fn operands_and_values_are_told_apart() {
        let words = words("a -xe b --force-with-lease c --exclude=d -- -e");
        let parsed = GRAMMAR.parse(&words);
        assert_eq!(parsed.operands, [&"a".into(), &"c".into(), &"-e".into()]);
        assert_eq!(parsed.separator, Some(2));
        assert_eq!(
            parsed.values("exclude").collect::<Vec<_>>(),
            [&"b".into(), &"d".into()]
        );
    }
}
