//! The leading options of a builtin or wrapper, read as `getopt_long` reads them.
//!
//! These programs stop at their first operand, which starts a command. `rules::options` reads the
//! other kind, whose options may stand anywhere and may be negated.

/// Options in the order given, each under its full name with its dashes.
#[derive(Default)]
pub struct Options<'a>(Vec<(String, Option<&'a str>)>);

impl<'a> Options<'a> {
    /// Splits `args` into options and what follows them. `valued` lists the options that take a
    /// value, between spaces. One that ends in `?` takes it only in the same word.
    pub fn parse(args: &'a [String], valued: &str) -> (Self, &'a [String]) {
        let mut options = Self::default();
        let rest = options.parse_more(args, valued);
        (options, rest)
    }

    pub fn parse_more(&mut self, mut args: &'a [String], valued: &str) -> &'a [String] {
        while let Some((arg, rest)) = args
            .split_first()
            .filter(|(arg, _)| arg.starts_with('-') && arg.len() > 1)
        {
            args = rest;
            if arg == "--" {
                break;
            }
            let needs_value = if arg.starts_with("--") {
                self.push_long(arg, valued)
            } else {
                self.push_cluster(arg, valued)
            };
            if needs_value
                && let (Some((_, value)), Some((next, rest))) =
                    (self.0.last_mut(), args.split_first())
            {
                *value = Some(next);
                args = rest;
            }
        }
        args
    }

    /// Says whether the next word is the option's value.
    fn push_long(&mut self, arg: &'a str, valued: &str) -> bool {
        let (name, value) = arg
            .split_once('=')
            .map_or((arg, None), |(name, value)| (name, Some(value)));
        let exact = valued
            .split(' ')
            .find(|full| full.trim_end_matches('?') == name);
        let full = exact.or_else(|| valued.split(' ').find(|full| full.starts_with(name)));
        self.0.push((
            full.map_or(name, |full| full.trim_end_matches('?'))
                .to_owned(),
            value,
        ));
        value.is_none() && full.is_some_and(|full| !full.ends_with('?'))
    }

    fn push_cluster(&mut self, arg: &'a str, valued: &str) -> bool {
        for (index, letter) in arg.char_indices().skip(1) {
            let name = format!("-{letter}");
            let attached =
                Some(&arg[index + letter.len_utf8()..]).filter(|attached| !attached.is_empty());
            if let Some(option) = valued
                .split(' ')
                .find(|option| option.trim_end_matches('?') == name)
            {
                self.0.push((name, attached));
                return attached.is_none() && !option.ends_with('?');
            }
            if !self.has(&name) {
                self.0.push((name, None));
            }
        }
        false
    }

    /// Whether any of `names`, written between spaces, was given.
    pub fn has(&self, names: &str) -> bool {
        self.last(names).is_some()
    }

    /// The value of the last of `names` to be given.
    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.last(names).flatten()
    }

    fn last(&self, names: &str) -> Option<Option<&'a str>> {
        self.0
            .iter()
            .rfind(|(given, _)| names.split(' ').any(|name| name == given))
            .map(|&(_, value)| value)
    }
}

/// The arguments of a builtin that has no options, but accepts `--`.
pub fn after_dashes(args: &[String]) -> &[String] {
    if args.first().is_some_and(|first| first == "--") {
        &args[1..]
    } else {
        args
    }
}
