//! What a shell may know at one point in the text. Every string here may have gaps.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Deref;
use std::rc::Rc;

use super::gap::{self, Origins, UNKNOWN};
use super::glob::GlobOptions;
use super::limits::Budget;
use super::syntax::Command;

/// One way that the text may have gone so far. Each branch takes a copy, so copies are cheap.
#[derive(Clone, PartialEq, Eq)]
pub struct State {
    pub directory: Rc<str>,
    pub variables: Table<Rc<Variable>>,
    pub exported: Table<()>,
    /// What the running function's `local` variables hide.
    pub shadowed: Table<Option<Rc<Variable>>>,
    /// Each body that a name may have. `None` is the chance that it is not a function.
    pub functions: Table<Vec<Option<Rc<Command>>>>,
    /// The code of each trap.
    pub traps: Table<Trigger>,
    /// `$0`, `$1` and so on.
    pub arguments: Rc<[String]>,
    pub options: Options,
    pub stdin: Stream,
    /// What has been printed, when something reads it.
    pub output: Option<Rc<String>>,
    pub status: Status,
    pub flow: Flow,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variable {
    pub value: Value,
    pub kind: Kind,
    pub readonly: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Value {
    #[default]
    Unset,
    Text(String),
    /// Keys and elements. An element that splits stands for any number of them.
    Array(Vec<(String, String)>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Plain,
    Associative,
    Integer,
    Lowercase,
    Uppercase,
    /// `declare -n`: the value names another variable.
    Reference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// `EXIT` or a signal.
    Leaving,
    /// `ERR`
    Failure,
    /// `DEBUG` or `RETURN`.
    AnyCommand,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub allexport: bool,
    pub errexit: bool,
    pub lastpipe: bool,
    pub glob: GlobOptions,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stream {
    Inherited,
    File(Rc<str>),
    /// Text, of which `read` has taken the first `consumed` bytes.
    Text {
        text: Rc<str>,
        consumed: usize,
    },
}

/// Few commands besides `cd` and `read` have a known status. After the rest, both branches are
/// followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success,
    Failure,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Running,
    Break(usize),
    Continue(usize),
    Return,
    Exit,
}

impl Stream {
    pub fn of(text: &str) -> Self {
        Self::Text {
            text: text.into(),
            consumed: 0,
        }
    }

    pub fn unread(&self) -> Option<&str> {
        if let Self::Text { text, consumed } = self {
            text.get(*consumed..)
        } else {
            None
        }
    }
}

impl Value {
    pub fn list(elements: impl IntoIterator<Item = String>) -> Self {
        Self::Array(
            elements
                .into_iter()
                .enumerate()
                .map(|(index, element)| (index.to_string(), element))
                .collect(),
        )
    }

    pub fn elements(&self) -> Vec<String> {
        match self {
            Self::Unset => Vec::new(),
            Self::Text(text) => vec![text.clone()],
            Self::Array(entries) => entries.iter().map(|(_, element)| element.clone()).collect(),
        }
    }

    /// What a copy costs.
    pub fn size(&self) -> usize {
        match self {
            Self::Unset => 0,
            Self::Text(text) => text.len(),
            Self::Array(entries) => entries
                .iter()
                .map(|(key, element)| 2 * Budget::ITEM + key.len() + element.len())
                .sum(),
        }
    }
}

impl State {
    pub fn new(directory: &str) -> Self {
        Self {
            directory: directory.into(),
            variables: Table::default(),
            exported: Table::default(),
            shadowed: Table::default(),
            functions: Table::default(),
            traps: Table::default(),
            arguments: Rc::new(["bash".to_owned()]),
            options: Options::default(),
            stdin: Stream::Inherited,
            output: None,
            status: Status::Unknown,
            flow: Flow::Running,
        }
    }

    pub fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    /// Replaces `$1` and the rest, and returns the arguments that it had.
    pub fn set_arguments(&mut self, arguments: &[String], budget: &Budget) -> Rc<[String]> {
        let arguments: Rc<[String]> = self
            .arguments
            .iter()
            .take(1)
            .chain(arguments)
            .cloned()
            .collect();
        budget.note(
            arguments
                .iter()
                .map(|argument| Budget::ITEM + argument.len())
                .sum(),
        );
        mem::replace(&mut self.arguments, arguments)
    }

    pub fn print(&mut self, text: &str, budget: &Budget) {
        if let Some(output) = &mut self.output {
            budget.note(
                text.len()
                    + if Rc::strong_count(output) > 1 {
                        output.len()
                    } else {
                        0
                    },
            );
            Rc::make_mut(output).push_str(text);
        }
    }

    /// Whether the two differ at most in their status.
    pub fn is_like(&self, other: &Self, budget: &Budget) -> bool {
        budget.note(8 + self.variables.comparison_cost(&other.variables));
        self.flow == other.flow && *self == other.clone().with_status(self.status)
    }

    /// Widens this state to cover `other` too: where they differ, it has a gap.
    pub fn merge(&mut self, other: &Self, origins: &mut Origins, budget: &Budget) {
        let mut either = |ours: &str, theirs: &str| {
            budget.note(ours.len() + theirs.len());
            origins.either(ours, theirs)
        };
        self.directory = either(&self.directory, &other.directory).into();
        self.variables
            .merge(&other.variables, budget, |ours, theirs| {
                either_variable(ours, theirs, &mut either)
            });
        self.shadowed
            .merge(&other.shadowed, budget, |ours, theirs| {
                match (ours, theirs) {
                    (Some(ours), Some(theirs)) => {
                        Some(either_variable(ours.as_ref(), theirs.as_ref(), &mut either))
                    }
                    _ => ours.or(theirs).cloned().flatten(),
                }
            });
        self.exported.merge(&other.exported, budget, |_, _| ());
        self.traps.merge(&other.traps, budget, |ours, theirs| {
            ours.or(theirs).copied().unwrap_or(Trigger::Leaving)
        });
        self.functions
            .merge(&other.functions, budget, |ours, theirs| {
                let mut bodies = ours.cloned().unwrap_or(vec![None]);
                for body in theirs.map_or(&[None][..], Vec::as_slice) {
                    budget.note(bodies.len() * Budget::ITEM);
                    if !bodies.contains(body) {
                        bodies.push(body.clone());
                    }
                }
                bodies
            });
        if self.arguments != other.arguments {
            self.set_arguments(&[gap::unknown_words()], budget);
        }
        if self.stdin != other.stdin {
            let unknown = UNKNOWN.to_string();
            self.stdin = Stream::of(&either(
                self.stdin.unread().unwrap_or(&unknown),
                other.stdin.unread().unwrap_or(""),
            ));
        }
        if let (Some(ours), Some(theirs)) = (&mut self.output, &other.output) {
            *ours = Rc::new(either(ours, theirs));
        }
        self.options.errexit &= other.options.errexit;
        self.options.allexport |= other.options.allexport;
        self.options.glob.dotglob |= other.options.glob.dotglob;
        if self.status != other.status {
            self.status = Status::Unknown;
        }
    }
}

fn either_variable(
    ours: Option<&Rc<Variable>>,
    theirs: Option<&Rc<Variable>>,
    either: &mut impl FnMut(&str, &str) -> String,
) -> Rc<Variable> {
    let text = |variable: Option<&Rc<Variable>>| match variable.map(|variable| &variable.value) {
        Some(Value::Text(text)) => Some(text.clone()),
        Some(Value::Array(_)) => None,
        Some(Value::Unset) => Some(String::new()),
        None => Some(UNKNOWN.to_string()),
    };
    let value = match text(ours).zip(text(theirs)) {
        Some((ours, theirs)) => Value::Text(either(&ours, &theirs)),
        None => Value::list([gap::unknown_words()]),
    };
    Rc::new(Variable {
        value,
        kind: ours
            .or(theirs)
            .map_or(Kind::Plain, |variable| variable.kind),
        readonly: false,
    })
}

/// A map by name that is copied only when one of its holders changes it.
#[derive(Clone, PartialEq, Eq)]
pub struct Table<V: Eq>(Rc<BTreeMap<Rc<str>, V>>);

impl<V: Eq> Default for Table<V> {
    fn default() -> Self {
        Self(Rc::default())
    }
}

impl<V: Eq> Deref for Table<V> {
    type Target = BTreeMap<Rc<str>, V>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<V: Clone + Eq> Table<V> {
    const ENTRY_COST: usize = 8;

    /// Sets or, with `None`, removes an entry.
    pub fn put(&mut self, name: &str, entry: Option<V>, budget: &Budget) {
        if self.get(name) == entry.as_ref() {
            return;
        }
        let copied = if Rc::strong_count(&self.0) > 1 {
            self.len()
        } else {
            0
        };
        budget.note(Budget::ITEM + name.len() + copied * Self::ENTRY_COST);
        let entries = Rc::make_mut(&mut self.0);
        match entry {
            Some(entry) => entries.insert(name.into(), entry),
            None => entries.remove(name),
        };
    }

    fn comparison_cost(&self, other: &Self) -> usize {
        if Rc::ptr_eq(&self.0, &other.0) || self.len() != other.len() {
            0
        } else {
            self.len()
        }
    }

    /// Replaces each entry that differs between the two, or that only one has, by `either` of them.
    fn merge(
        &mut self,
        other: &Self,
        budget: &Budget,
        mut either: impl FnMut(Option<&V>, Option<&V>) -> V,
    ) {
        if Rc::ptr_eq(&self.0, &other.0) {
            return;
        }
        budget.note((self.len() + other.len()) * Self::ENTRY_COST);
        let only_theirs = other.keys().filter(|name| !self.contains_key(*name));
        let differing = self
            .iter()
            .filter(|(name, ours)| other.get(*name) != Some(ours))
            .map(|(name, _)| name);
        for name in differing.chain(only_theirs).cloned().collect::<Vec<_>>() {
            self.put(
                &name,
                Some(either(self.get(&name), other.get(&name))),
                budget,
            );
        }
    }
}
