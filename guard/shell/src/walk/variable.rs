//! Reading and assigning variables, and arithmetic, which can do both.

use std::path::Path;
use std::rc::Rc;

use super::{Walked, Walker};
use crate::gap::{self, NUMBER, SPLITS, UNKNOWN};
use crate::state::{Kind, State, Value, Variable};
use crate::syntax::{Assigned, Assignment, Part, Word, bare, is_name, is_name_byte};

const HARMLESS: &[&str] = &[
    "HOME", "PATH", "TMPDIR", "USER", "LOGNAME", "SHELL", "EDITOR", "VISUAL", "PAGER", "CC", "CXX",
    "MAKE",
];
const BASH: &str = "/bin/bash";
const NUMERIC: &[&str] = &[
    "RANDOM",
    "SRANDOM",
    "BASHPID",
    "PPID",
    "UID",
    "EUID",
    "LINENO",
    "SECONDS",
    "EPOCHSECONDS",
];
/// Variables whose value bash expands again when it uses them.
const EXPANDED_ON_USE: &[&str] = &["BASH_ENV", "ENV", "PS4"];
/// How far a chain of variables that name one another is followed.
const MAX_HOPS: usize = 8;

/// An array's elements, each with its key if it was given one.
type Elements = Vec<(Option<String>, String)>;

impl Walker<'_> {
    /// The value of a plain variable that the text has set.
    pub(super) fn assigned_text<'a>(&self, name: &str, state: &'a State) -> Option<&'a str> {
        if let Value::Text(text) = &state.variables.get(name)?.value {
            Some(text)
        } else {
            None
        }
    }

    /// A variable's value, or `None` if neither the text nor the environment sets it.
    pub(super) fn value(&self, name: &str, state: &State) -> Option<Value> {
        let name = self.referent(name, state);
        if let Some(variable) = state.variables.get(name) {
            self.budget.note(variable.value.size());
            return Some(variable.value.clone());
        }
        let text = match name {
            "PWD" => state.directory.to_string(),
            "IFS" => self.separators(state).to_owned(),
            "BASH" => BASH.to_owned(),
            "PPID" if self.levels == 0 => {
                (self.start.variable)(name).unwrap_or_else(|| NUMBER.to_string())
            }
            _ if NUMERIC.contains(&name) => NUMBER.to_string(),
            "_" | "OLDPWD" => UNKNOWN.to_string(),
            _ if !is_name(name) || name.starts_with("BASH_") => {
                return Some(Value::list([gap::unknown_words()]));
            }
            _ => match (self.start.variable)(name) {
                Some(value) if is_harmless(name, &value) => gap::from_outside(&value).into_owned(),
                Some(_) => UNKNOWN.to_string(),
                None if name == "SHELL" => BASH.to_owned(),
                None => return self.is_own(name).then_some(Value::Unset),
            },
        };
        self.budget.note(text.len());
        Some(Value::Text(text))
    }

    /// Whether the text assigns `name` somewhere, which makes it the text's own: unset until then.
    fn is_own(&self, name: &str) -> bool {
        let find_names = || {
            let before_signs = self.text.split('=').rev().skip(1);
            before_signs
                .filter_map(|before| {
                    before
                        .rsplit(|character: char| !u8::try_from(character).is_ok_and(is_name_byte))
                        .next()
                })
                .collect()
        };
        !self.has_unseen_assignments && self.own_names.get_or_init(find_names).contains(name)
    }

    /// What `"$name"` gives.
    pub(super) fn scalar(&self, name: &str, state: &State) -> String {
        let first = |value: Value| {
            value
                .elements()
                .first()
                .map(|text| text.replace(SPLITS, ""))
                .unwrap_or_default()
        };
        self.value(name, state)
            .map_or_else(|| UNKNOWN.to_string(), first)
    }

    /// The variable that `name` stands for, through any `declare -n`.
    fn referent<'a>(&self, mut name: &'a str, state: &'a State) -> &'a str {
        for _ in 0..MAX_HOPS {
            match state.variables.get(name).map(Rc::as_ref) {
                Some(Variable {
                    kind: Kind::Reference,
                    value: Value::Text(target),
                    ..
                }) => name = target,
                _ => break,
            }
        }
        name
    }

    fn kind(&self, name: &str, state: &State) -> Kind {
        state
            .variables
            .get(self.referent(name, state))
            .map_or(Kind::Plain, |variable| variable.kind)
    }

    pub(super) fn store(&mut self, name: &str, value: Value, state: &mut State) -> Walked {
        let name = self.referent(name, state).to_owned();
        self.budget.spend(value.size())?;
        let (kind, readonly) = match state.variables.get(name.as_str()) {
            Some(variable) if variable.readonly && variable.value != Value::Unset => return Ok(()),
            Some(variable) => (variable.kind, variable.readonly),
            None => (Kind::Plain, false),
        };
        let is_inherited = !state.variables.contains_key(name.as_str())
            && is_name(&name)
            && (self.start.variable)(&name).is_some();
        if state.options.allexport || is_inherited {
            state.exported.put(&name, Some(()), self.budget);
        }
        state.variables.put(
            &name,
            Some(Rc::new(Variable {
                value,
                kind,
                readonly,
            })),
            self.budget,
        );
        Ok(())
    }

    pub(super) fn set(&mut self, name: &str, text: String, state: &mut State) -> Walked {
        if EXPANDED_ON_USE.contains(&name) {
            self.one_level_in(|walker| walker.document(&text, state))?;
        }
        let text = match self.kind(name, state) {
            Kind::Lowercase => text.to_lowercase(),
            Kind::Uppercase => text.to_uppercase(),
            Kind::Integer => self
                .evaluate(&text, 0, state)
                .map(|()| NUMBER.to_string())?,
            _ => text,
        };
        match state
            .variables
            .get(self.referent(name, state))
            .map(|variable| &variable.value)
        {
            Some(Value::Array(_)) => {
                self.set_array(name, vec![(Some("0".to_owned()), text)], true, state)
            }
            _ => self.store(name, Value::Text(text), state),
        }
    }

    /// Assigns to a name given as text, which may have a subscript.
    pub(super) fn set_named(
        &mut self,
        target: &str,
        text: String,
        appends: bool,
        state: &mut State,
    ) -> Walked {
        let (name, subscript) = self.name_and_subscript(target, state)?;
        self.set_at(name, subscript, text, appends, state)
    }

    fn set_at(
        &mut self,
        name: &str,
        subscript: Option<String>,
        text: String,
        appends: bool,
        state: &mut State,
    ) -> Walked {
        match subscript {
            Some(subscript) => {
                let text = if appends {
                    self.origins.derived_from(&text)
                } else {
                    text
                };
                self.set_array(name, vec![(Some(subscript), text)], true, state)
            }
            None if appends && self.value(name, state).is_some() => {
                self.set(name, self.scalar(name, state) + &text, state)
            }
            None => self.set(name, text, state),
        }
    }

    /// Splits `name[subscript]`. Bash expands such a subscript even when it came from a variable.
    pub(super) fn name_and_subscript<'t>(
        &mut self,
        target: &'t str,
        state: &mut State,
    ) -> Walked<(&'t str, Option<String>)> {
        match target
            .strip_suffix(']')
            .and_then(|target| target.split_once('['))
        {
            Some((name, subscript)) => Ok((
                name,
                Some(self.one_level_in(|walker| walker.document(subscript, state))?),
            )),
            None => Ok((target, None)),
        }
    }

    pub(super) fn assign(&mut self, assignment: &Assignment, state: &mut State) -> Walked {
        let Assignment {
            name,
            subscript,
            appends,
            value,
        } = assignment;
        let subscript = subscript
            .as_ref()
            .map(|subscript| self.text(subscript, state))
            .transpose()?;
        match value {
            Assigned::Scalar(word) => {
                let text = self.text(word, state)?;
                self.set_at(name, subscript, text, *appends, state)
            }
            Assigned::Array(elements) => {
                let elements = self.array_elements(elements, state)?;
                self.set_array(name, elements, *appends, state)
            }
        }
    }

    pub(super) fn array_elements(
        &mut self,
        written: &[(Option<Word>, Word)],
        state: &mut State,
    ) -> Walked<Elements> {
        let mut elements = Elements::new();
        for (key, word) in written {
            match key {
                Some(key) => elements.push((Some(self.text(key, state)?), self.text(word, state)?)),
                None => elements.extend(
                    self.fields(std::slice::from_ref(word), state)?
                        .into_iter()
                        .map(|text| (None, text)),
                ),
            }
        }
        Ok(elements)
    }

    pub(super) fn set_array(
        &mut self,
        name: &str,
        elements: Elements,
        appends: bool,
        state: &mut State,
    ) -> Walked {
        let existing = if appends {
            self.value(name, state)
        } else {
            None
        };
        let mut entries = match existing {
            Some(Value::Array(entries)) => entries,
            Some(Value::Text(text)) => vec![("0".to_owned(), text)],
            _ => Vec::new(),
        };
        let index = |key: &String| key.parse::<u32>().ok().map(u64::from);
        let mut next = entries
            .last()
            .and_then(|(key, _)| index(key))
            .map_or(0, |last| last + 1);
        // Each change copies the array, so one that keeps growing is given up on.
        let mut is_known = entries.is_empty() || self.budget.is_ample();
        for (key, text) in elements {
            let key = match key {
                Some(key) => {
                    let key = self.key(name, &key, state)?;
                    self.budget.spend(entries.len())?;
                    entries.retain(|(own, _)| *own != key);
                    key
                }
                None => next.to_string(),
            };
            is_known &= !gap::has_gap(&key) && !key.starts_with('-');
            next = index(&key).map_or(next, |index| index + 1);
            entries.push((key, text));
        }
        entries.sort_by_key(|(key, _)| index(key));
        self.store(
            name,
            if is_known {
                Value::Array(entries)
            } else {
                Value::list([gap::unknown_words()])
            },
            state,
        )
    }

    /// The key that a subscript of `name` stands for.
    pub(super) fn key(&mut self, name: &str, subscript: &str, state: &mut State) -> Walked<String> {
        if self.kind(name, state) == Kind::Associative {
            return Ok(subscript.to_owned());
        }
        Ok(self
            .integer_value(subscript, state)?
            .map_or_else(|| NUMBER.to_string(), |index| index.to_string()))
    }

    /// The value of an arithmetic expression that is just a number or a variable holding one.
    pub(super) fn integer(
        &mut self,
        expression: &[Part],
        state: &mut State,
    ) -> Walked<Option<i64>> {
        let expression = self.text(expression, state)?;
        self.integer_value(&expression, state)
    }

    fn integer_value(&mut self, expression: &str, state: &mut State) -> Walked<Option<i64>> {
        self.evaluate(expression, 0, state)?;
        let expression = expression.trim_matches([' ', '(', ')']);
        let number = if expression.is_empty() {
            "0"
        } else {
            self.assigned_text(expression, state).unwrap_or(expression)
        };
        // Bash reads a leading zero as octal.
        Ok(number
            .parse()
            .ok()
            .filter(|parsed: &i64| parsed.to_string() == number))
    }

    pub(super) fn arithmetic(&mut self, expression: &[Part], state: &mut State) -> Walked {
        self.integer(expression, state).map(|_| ())
    }

    /// Takes an expression's side effects. It may assign to the variables that it names, it
    /// evaluates their values in turn, and a subscript in any of those may run a command.
    pub(super) fn evaluate(&mut self, expression: &str, hops: usize, state: &mut State) -> Walked {
        self.budget.spend(1 + expression.len())?;
        if expression.contains('[') && expression.contains(['$', '`']) {
            self.one_level_in(|walker| walker.document(expression, state))?;
        }
        let assigns = ["=", "++", "--"]
            .iter()
            .any(|operator| expression.contains(operator));
        let names = expression
            .split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
        for name in names.filter(|name| is_name(name)) {
            if hops < MAX_HOPS / 2
                && let Some(value) = self.assigned_text(name, state).map(str::to_owned)
            {
                self.in_frame(|walker| walker.evaluate(&value, hops + 1, state))?;
            }
            let is_array = state
                .variables
                .get(name)
                .is_some_and(|variable| matches!(variable.value, Value::Array(_)));
            if assigns && hops == 0 && !is_array {
                self.store(name, Value::Text(NUMBER.to_string()), state)?;
            }
        }
        Ok(())
    }

    /// `[[ … ]]`, in which the operands of a numeric comparison are arithmetic.
    pub(super) fn test(&mut self, words: &[Word], state: &mut State) -> Walked {
        let evaluates = |word: &Word| {
            matches!(
                bare(word),
                Some("-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge" | "-v")
            )
        };
        for (index, word) in words.iter().enumerate() {
            let text = self.text(word, state)?;
            if words[index.saturating_sub(1)..]
                .iter()
                .take(3)
                .any(evaluates)
            {
                self.evaluate(&text, 1, state)?;
            }
        }
        Ok(())
    }
}

/// Inherited values end up in refusals and audit logs, so only those that cannot be secrets are
/// used.
fn is_harmless(name: &str, value: &str) -> bool {
    HARMLESS.contains(&name)
        || value.is_empty()
        || value.starts_with('/') && Path::new(value).exists()
}
