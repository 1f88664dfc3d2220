//! A Dockerfile's text, as stages of instructions.

use super::left_out::lists;

pub struct Dockerfile {
    /// The `ARG` instructions before the first stage.
    pub preamble: Vec<Instruction>,
    pub stages: Vec<Stage>,
}

pub struct Stage {
    pub from: Instruction,
    pub steps: Vec<Instruction>,
}

#[derive(Clone)]
pub struct Instruction {
    pub line: usize,
    /// In upper case.
    pub keyword: String,
    pub flags: Vec<String>,
    /// On one line.
    pub operands: String,
    /// The lines of its here-documents, each with the line that ends it.
    pub documents: Vec<String>,
}

impl Dockerfile {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let mut directives = text.lines().take_while(|line| line.starts_with('#'));
        if directives.any(|line| line.replace(' ', "").eq_ignore_ascii_case("#escape=`")) {
            return Err("it has an escape character of its own");
        }
        let mut parsed = Self {
            preamble: Vec::new(),
            stages: Vec::new(),
        };
        let mut lines = (1..).zip(text.lines());
        while let Some(instruction) = Instruction::read(&mut lines) {
            match parsed.stages.last_mut() {
                _ if instruction.keyword == "FROM" => parsed.stages.push(Stage {
                    from: instruction,
                    steps: Vec::new(),
                }),
                Some(stage) => stage.steps.push(instruction),
                None => parsed.preamble.push(instruction),
            }
        }
        if parsed.stages.is_empty() {
            Err("it has no `FROM`")
        } else {
            Ok(parsed)
        }
    }

    /// The stage with this name or number among the first `count`.
    pub fn stage(&self, name: &str, count: usize) -> Option<usize> {
        let named = self.stages[..count]
            .iter()
            .rposition(|it| it.name().is_some_and(|it| it.eq_ignore_ascii_case(name)));
        named.or_else(|| name.parse().ok().filter(|index| *index < count))
    }
}

impl Stage {
    /// As written, so it may hold variables.
    pub fn image(&self) -> &str {
        self.from
            .operands
            .split_whitespace()
            .next()
            .unwrap_or_default()
    }

    fn name(&self) -> Option<&str> {
        self.from.operands.split_whitespace().nth(2)
    }
}

impl Instruction {
    fn read<'a>(lines: &mut impl Iterator<Item = (usize, &'a str)>) -> Option<Self> {
        let mut first_line = None;
        let mut text = String::new();
        for (number, line) in lines
            .by_ref()
            .filter(|(_, line)| !matches!(line.trim().chars().next(), None | Some('#')))
        {
            first_line.get_or_insert(number);
            let continued = line.trim_end().strip_suffix('\\');
            text += continued.unwrap_or(line);
            if continued.is_none() {
                break;
            }
        }
        let (keyword, mut operands) = first_word(&text);
        let keyword = keyword.to_ascii_uppercase();
        let mut flags = Vec::new();
        while operands.starts_with("--") {
            let (flag, rest) = first_word(operands);
            flags.push(flag.to_owned());
            operands = rest;
        }
        let mut documents = Vec::new();
        if lists("RUN COPY ADD", &keyword) {
            for (end, drops_tabs) in document_ends(operands) {
                for (_, line) in lines.by_ref() {
                    let line = if drops_tabs {
                        line.trim_start_matches('\t')
                    } else {
                        line
                    };
                    documents.push(line.to_owned());
                    if line == end {
                        break;
                    }
                }
            }
        }
        Some(Self {
            line: first_line?,
            keyword,
            flags,
            operands: operands.to_owned(),
            documents,
        })
    }

    /// The operands, in either of their two spellings.
    pub fn words(&self) -> Vec<String> {
        let listed = serde_json::from_str(&self.operands).ok();
        listed
            .or_else(|| shell_words::split(&self.operands).ok())
            .unwrap_or_default()
    }

    /// The value of `--NAME=VALUE`.
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.flags.iter().find_map(|flag| {
            flag.strip_prefix("--")?
                .strip_prefix(name)?
                .strip_prefix('=')
        })
    }

    pub fn text(&self) -> String {
        let words = [&self.keyword]
            .into_iter()
            .chain(&self.flags)
            .chain([&self.operands]);
        words.map(String::as_str).collect::<Vec<_>>().join(" ") + "\n"
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (first, rest) = text
        .trim()
        .split_once(char::is_whitespace)
        .unwrap_or((text.trim(), ""));
    (first, rest.trim_start())
}

/// The word that ends each here-document, and whether its lines lose their leading tabs.
fn document_ends(operands: &str) -> Vec<(String, bool)> {
    let words = shell_words::split(operands).unwrap_or_default();
    let ends = words
        .iter()
        .filter_map(|word| word.strip_prefix("<<"))
        .map(|end| match end.strip_prefix('-') {
            Some(end) => (end.to_owned(), true),
            None => (end.to_owned(), false),
        });
    ends.filter(|(end, _)| end.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))
        .collect()
}
