//! Shell patterns: `*`, `?`, `[…]` and extended globs. A backslash makes the next character plain.
//!
//! Matching follows all positions at once instead of backtracking, and pays for its work as it
//! goes. Extended groups and `${x#pattern}` need that, and so the policy's `Glob` will not do here.

use super::limits::{Budget, MAX_DEPTH, Unreadable};

pub struct Pattern(Vec<Token>);

enum Token {
    Char(char),
    AnyChar,
    AnyText,
    Class {
        negated: bool,
        members: Vec<Member>,
    },
    /// `?(…)`, `*(…)`, `+(…)`, `@(…)` or `!(…)`.
    Group {
        sign: char,
        alternatives: Vec<Pattern>,
    },
}

enum Member {
    Range(char, char),
    Named(String),
}

/// For each position in the text, whether a match can have got there.
type Reached = Vec<bool>;

const SPECIAL: [char; 9] = ['\\', '*', '?', '[', ']', '(', ')', '|', '!'];

/// Whether `pattern` matches all of `text`, slashes included. `None` means that it is too much work
/// to tell.
pub fn pattern_matches(pattern: &str, text: &str) -> Option<bool> {
    let budget = Budget::for_text(0);
    Pattern::new(pattern, &budget)
        .and_then(|pattern| pattern.matches(text, &budget))
        .ok()
}

/// Appends `text` to a pattern so that it matches only itself.
pub fn push_escaped(pattern: &mut String, text: &str) {
    for character in text.chars() {
        if SPECIAL.contains(&character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
}

/// The pattern's text without its backslashes.
pub fn unescape(pattern: &str) -> String {
    let mut characters = pattern.chars();
    std::iter::from_fn(|| {
        characters.next().map(|next| {
            if next == '\\' {
                characters.next().unwrap_or(next)
            } else {
                next
            }
        })
    })
    .collect()
}

impl Pattern {
    pub fn new(pattern: &str, budget: &Budget) -> Result<Self, Unreadable> {
        budget.spend(pattern.len() * Budget::ITEM)?;
        Self::parse(
            &mut pattern.chars().collect::<Vec<_>>().as_slice(),
            0,
            budget,
        )
    }

    fn parse(rest: &mut &[char], depth: usize, budget: &Budget) -> Result<Self, Unreadable> {
        if depth > MAX_DEPTH {
            return Err(Unreadable::TooDeep);
        }
        let mut tokens = Vec::new();
        loop {
            let (token, after) = match *rest {
                [] => break,
                ['|' | ')', ..] if depth > 0 => break,
                ['\\', plain, after @ ..] => (Token::Char(*plain), after),
                [sign @ ('?' | '*' | '+' | '@' | '!'), '(', ..] => {
                    *rest = &rest[1..];
                    let mut alternatives = Vec::new();
                    while let ['(' | '|', after @ ..] = *rest {
                        *rest = after;
                        alternatives.push(Self::parse(rest, depth + 1, budget)?);
                    }
                    (
                        Token::Group {
                            sign: *sign,
                            alternatives,
                        },
                        rest.get(1..).unwrap_or_default(),
                    )
                }
                ['*', after @ ..] => (Token::AnyText, after),
                ['?', after @ ..] => (Token::AnyChar, after),
                ['[', after @ ..] => match class(after) {
                    Some(class) => class,
                    None => budget
                        .spend(after.len())
                        .map(|()| (Token::Char('['), after))?,
                },
                [plain, after @ ..] => (Token::Char(*plain), after),
            };
            tokens.push(token);
            *rest = after;
        }
        Ok(Self(tokens))
    }

    /// Whether it matches just one text.
    pub fn is_plain(&self) -> bool {
        self.0.iter().all(|token| matches!(token, Token::Char(_)))
    }

    /// Whether it spells out the dot that starts a hidden file's name.
    pub fn starts_with_dot(&self) -> bool {
        match self.0.first() {
            Some(Token::Group { sign, alternatives }) => {
                *sign != '!' && alternatives.iter().any(Self::starts_with_dot)
            }
            first => matches!(first, Some(Token::Char('.'))),
        }
    }

    pub fn matches(&self, text: &str, budget: &Budget) -> Result<bool, Unreadable> {
        let text: Vec<char> = text.chars().collect();
        Ok(self.prefix_lengths(&text, budget)?.next_back() == Some(text.len()))
    }

    /// The length of each start of `text` that matches, shortest first.
    pub fn prefix_lengths(
        &self,
        text: &[char],
        budget: &Budget,
    ) -> Result<impl DoubleEndedIterator<Item = usize> + use<>, Unreadable> {
        budget.spend(text.len() / 8)?;
        let reached = self.advance(text, only(0, text), budget)?;
        Ok(reached
            .into_iter()
            .enumerate()
            .filter_map(|(length, matched)| matched.then_some(length)))
    }

    fn advance(
        &self,
        text: &[char],
        mut reached: Reached,
        budget: &Budget,
    ) -> Result<Reached, Unreadable> {
        budget.spend(1 + text.len() / 8)?;
        for token in &self.0 {
            let Some(first) = reached.iter().position(|&here| here) else {
                break;
            };
            budget.spend(1 + text.len() * token.cost())?;
            match token {
                Token::AnyText => reached[first..].fill(true),
                Token::Group { sign, alternatives } => {
                    reached = advance_group(*sign, alternatives, text, reached, budget)?
                }
                single => {
                    for (index, &character) in text.iter().enumerate().rev() {
                        reached[index + 1] = reached[index] && single.accepts(character);
                    }
                    reached[0] = false;
                }
            }
        }
        Ok(reached)
    }
}

fn only(position: usize, text: &[char]) -> Reached {
    (0..=text.len()).map(|index| index == position).collect()
}

/// Adds `more` to `reached`, and says whether any of it was new.
fn include(reached: &mut Reached, more: impl IntoIterator<Item = bool>) -> bool {
    reached
        .iter_mut()
        .zip(more)
        .filter(|(here, more)| *more && !**here)
        .map(|(here, _)| *here = true)
        .count()
        > 0
}

fn advance_group(
    sign: char,
    alternatives: &[Pattern],
    text: &[char],
    from: Reached,
    budget: &Budget,
) -> Result<Reached, Unreadable> {
    let once = |from: &Reached| {
        let mut reached = vec![false; from.len()];
        for alternative in alternatives {
            include(
                &mut reached,
                alternative.advance(text, from.clone(), budget)?,
            );
        }
        Ok(reached)
    };
    if sign == '!' {
        let mut reached = vec![false; from.len()];
        for start in (0..from.len()).filter(|&start| from[start]) {
            let matched = once(&only(start, text))?;
            include(
                &mut reached,
                matched
                    .iter()
                    .enumerate()
                    .map(|(end, matched)| end >= start && !matched),
            );
        }
        return Ok(reached);
    }
    let mut reached = once(&from)?;
    while matches!(sign, '*' | '+') && {
        let further = once(&reached)?;
        include(&mut reached, further)
    } {}
    if matches!(sign, '*' | '?') {
        include(&mut reached, from);
    }
    Ok(reached)
}

/// Parses what follows a `[`, if it is closed.
fn class(mut rest: &[char]) -> Option<(Token, &[char])> {
    const MAX_NAME_LENGTH: usize = "xdigit:]".len();
    let negated = matches!(rest.first(), Some('!' | '^'));
    rest = &rest[usize::from(negated)..];
    let mut members = Vec::new();
    loop {
        let (member, after) = match rest {
            [] => return None,
            [']', after @ ..] if !members.is_empty() => {
                return Some((Token::Class { negated, members }, after));
            }
            ['[', ':', after @ ..] => {
                let length = after
                    .iter()
                    .take(MAX_NAME_LENGTH)
                    .position(|&character| character == ':')?;
                (
                    Member::Named(after[..length].iter().collect()),
                    after.get(length + 2..)?,
                )
            }
            ['\\', plain, after @ ..] => (Member::Range(*plain, *plain), after),
            [low, '-', high, after @ ..] if *high != ']' => (Member::Range(*low, *high), after),
            [plain, after @ ..] => (Member::Range(*plain, *plain), after),
        };
        members.push(member);
        rest = after;
    }
}

impl Token {
    fn cost(&self) -> usize {
        if let Self::Class { members, .. } = self {
            members.len()
        } else {
            1
        }
    }

    fn accepts(&self, character: char) -> bool {
        match self {
            Self::Char(expected) => character == *expected,
            Self::Class { negated, members } => {
                members.iter().any(|member| member.accepts(character)) != *negated
            }
            _ => true,
        }
    }
}

impl Member {
    fn accepts(&self, character: char) -> bool {
        match self {
            Self::Range(low, high) => (*low..=*high).contains(&character),
            Self::Named(name) => match name.as_str() {
                "alnum" => character.is_alphanumeric(),
                "alpha" => character.is_alphabetic(),
                "blank" => matches!(character, ' ' | '\t'),
                "cntrl" => character.is_control(),
                "digit" => character.is_ascii_digit(),
                "graph" => !character.is_control() && !character.is_whitespace(),
                "lower" => character.is_lowercase(),
                "print" => !character.is_control(),
                "punct" => character.is_ascii_punctuation(),
                "space" => character.is_whitespace(),
                "upper" => character.is_uppercase(),
                "word" => character.is_alphanumeric() || character == '_',
                "xdigit" => character.is_ascii_hexdigit(),
                _ => false,
            },
        }
    }
}
