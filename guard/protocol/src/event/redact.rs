//! Takes credentials out of command text, by where they stand and by what they look like.

use std::borrow::Cow;

const REDACTED: &str = "[redacted]";

/// Parts of the name of a variable, option, header or field whose value is a secret.
const SECRET_NAME_PARTS: &[&str] = &[
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "credential",
    "authorization",
    "cookie",
    "apikey",
    "bearer",
];
/// Words that mark such a name only as its last word: `API_KEY`, but not `keyboard`.
const SECRET_NAME_ENDINGS: &[&str] = &["key", "auth", "pass", "pat", "sig", "signature", "jwt"];
/// Options whose value is `user:password`.
const LOGIN_OPTIONS: &[&str] = &["--user", "--proxy-user"];
/// Programs with a short option whose value is a secret.
const SECRET_SHORT_OPTIONS: &[(&str, &str)] = &[
    ("curl", "-b"),
    ("login", "-p"),
    ("mariadb", "-p"),
    ("mongosh", "-p"),
    ("mysql", "-p"),
    ("mysqladmin", "-p"),
    ("mysqldump", "-p"),
    ("redis-cli", "-a"),
    ("sshpass", "-p"),
];
/// How well-known kinds of token begin.
const TOKEN_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xox",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "npm_",
    "pypi-",
    "hf_",
    "eyJ",
];
const SHORTEST_TOKEN: usize = 20;
/// A shorter value, such as `true`, would match ordinary words.
const SHORTEST_KNOWN_VALUE: usize = 8;

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let last_word = name.rsplit(['_', '-', '.']).next().unwrap_or_default();
    SECRET_NAME_PARTS.iter().any(|part| name.contains(part))
        || SECRET_NAME_ENDINGS.contains(&last_word)
        || name.ends_with("_pwd")
}

/// Replaces each of the given secrets, wherever it stands.
pub fn redact_values<'a>(text: &str, secrets: impl IntoIterator<Item = Cow<'a, str>>) -> String {
    let secrets = secrets
        .into_iter()
        .filter(|secret| secret.len() >= SHORTEST_KNOWN_VALUE);
    secrets.fold(text.to_owned(), |text, secret| {
        text.replace(&*secret, REDACTED)
    })
}

/// Replaces whatever the text itself shows to be a secret, in one pass.
pub fn redact(text: &str) -> String {
    let mut scanner = Scanner {
        rest: text,
        kept: String::with_capacity(text.len()),
        secret_options: Vec::new(),
    };
    while let Some(start) = scanner.rest.find(is_word_character) {
        scanner.keep(start);
        scanner.word();
    }
    scanner.kept + scanner.rest
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

fn is_quote(character: char) -> bool {
    matches!(character, '\'' | '"')
}

struct Scanner<'a> {
    rest: &'a str,
    kept: String,
    /// The entries of `SECRET_SHORT_OPTIONS` whose program has been seen.
    secret_options: Vec<&'static str>,
}

impl Scanner<'_> {
    fn keep(&mut self, length: usize) {
        self.kept.push_str(&self.rest[..length]);
        self.rest = &self.rest[length..];
    }

    fn hide(&mut self, length: usize) {
        if length > 0 {
            self.kept.push_str(REDACTED);
            self.rest = &self.rest[length..];
        }
    }

    fn length_until(&self, stop: impl Fn(char) -> bool) -> usize {
        self.rest.find(stop).unwrap_or(self.rest.len())
    }

    /// Deals with the word at the front, and with the value that it introduces.
    fn word(&mut self) {
        let (word, after) = self
            .rest
            .split_at(self.length_until(|character| !is_word_character(character)));
        for (_, option) in SECRET_SHORT_OPTIONS
            .iter()
            .filter(|(program, _)| *program == word)
        {
            if !self.secret_options.contains(option) {
                self.secret_options.push(option);
            }
        }

        if word.len() >= SHORTEST_TOKEN
            && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        {
            self.hide(word.len());
        } else if word == "-----BEGIN" {
            self.hide(self.rest.find("-----END").unwrap_or(self.rest.len()));
        } else if after.starts_with("://") {
            self.keep(word.len() + "://".len());
            self.url_login(word);
        } else if let Some(option) = self
            .secret_options
            .iter()
            .find(|option| word.starts_with(**option))
        {
            self.keep(option.len());
            self.keep(self.length_until(|character| character != ' '));
            self.value(None);
        } else if let Some(length) = login_option_length(word) {
            self.keep(length);
            self.login();
        } else {
            let opening_quote = self
                .kept
                .chars()
                .next_back()
                .filter(|&character| is_quote(character));
            self.keep(word.len());
            if is_secret_name(word) {
                self.named_value(word, opening_quote);
            }
        }
    }

    /// `NAME=value`, `--name value`, `Name: value` or `"name": "value"`.
    fn named_value(&mut self, name: &str, opening_quote: Option<char>) {
        let after_name = self.rest.trim_start_matches(['\\', '"', '\'']);
        let name_is_quoted = after_name.len() < self.rest.len();
        let separator = match after_name.chars().next() {
            Some(separator @ ('=' | ':')) => separator,
            Some(' ') if name.starts_with('-') && !after_name.starts_with(" -") => ' ',
            Some(' ') if name.eq_ignore_ascii_case("bearer") => ' ',
            _ => return,
        };
        self.keep(self.rest.len() - after_name.len() + 1);
        if separator == ':' {
            self.keep(self.length_until(|character| character != ' '));
        }
        match (separator, self.rest.starts_with(['\\', '"', '\''])) {
            // A header's value holds spaces, as in `Bearer x`.
            (':', false) => {
                self.hide(self.length_until(|character| is_quote(character) || character == '\n'))
            }
            _ => self.value(if name_is_quoted { None } else { opening_quote }),
        }
    }

    /// Hides one shell word, or the rest of the quoted string that is already open.
    fn value(&mut self, open_quote: Option<char>) {
        self.keep(self.length_until(|character| character != '\\'));
        let own_quote = self
            .rest
            .chars()
            .next()
            .filter(|&character| is_quote(character));
        self.keep(own_quote.map_or(0, char::len_utf8));
        self.hide(match own_quote.or(open_quote) {
            Some(quote) => self.length_until(|character| character == quote),
            None => self.length_until(|character| {
                character.is_whitespace() || is_quote(character) || matches!(character, '&' | ';')
            }),
        });
    }

    /// Hides the password of `user:password`.
    fn login(&mut self) {
        self.keep(self.length_until(|character| !matches!(character, ' ' | '=')));
        let quote = self
            .rest
            .chars()
            .next()
            .filter(|&character| is_quote(character));
        let user = self.length_until(|character| character == ':' || character.is_whitespace());
        if self.rest[user..].starts_with(':') && !self.rest[user..].starts_with("://") {
            self.keep(user + 1);
            self.value(quote);
        }
    }

    /// Hides all before the `@`, since a token often stands where the user's name would.
    fn url_login(&mut self, scheme: &str) {
        let end = self.length_until(|character| character.is_whitespace() || character == '/');
        let login = self.rest[..end]
            .rsplit_once('@')
            .map_or("", |(login, _)| login);
        if !scheme.ends_with("ssh") || login.contains(':') {
            self.hide(login.len());
        }
    }
}

/// `--user`, `-u` at the end of a cluster such as `-su`, or `-u` with its value attached.
fn login_option_length(word: &str) -> Option<usize> {
    let is_cluster = word.starts_with('-') && !word.starts_with("--");
    if LOGIN_OPTIONS.contains(&word) || (is_cluster && word.ends_with(['u', 'U'])) {
        Some(word.len())
    } else {
        word.starts_with("-u").then_some("-u".len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_the_rest_stays() {
        for (text, expected) in [
            (
                "git push https://dev:hunter2@host/x.git",
                "git push https://[redacted]@host/x.git",
            ),
            (
                "curl -H 'Authorization: Bearer hunter2' x",
                "curl -H 'Authorization: [redacted]' x",
            ),
            (
                "curl -H \"X-Api-Key: hunter2\" x",
                "curl -H \"X-Api-Key: [redacted]\" x",
            ),
            ("curl -su dev:hunter2 x", "curl -su dev:[redacted] x"),
            ("curl -udev:hunter2 x", "curl -udev:[redacted] x"),
            (
                "curl --user 'dev:hunter 2' x",
                "curl --user 'dev:[redacted]' x",
            ),
            (
                "curl http://h/?access_token=hunter2&page=2",
                "curl http://h/?access_token=[redacted]&page=2",
            ),
            (
                r#"curl -d '{"password": "hunter 2", "a": 1}'"#,
                r#"curl -d '{"password": "[redacted]", "a": 1}'"#,
            ),
            ("wget --password hunter2 x", "wget --password [redacted] x"),
            (
                "wget '--password=hunter 2' x",
                "wget '--password=[redacted]' x",
            ),
            ("API_KEY='hunter 2' make", "API_KEY='[redacted]' make"),
            ("mysql -uroot -phunter2 db", "mysql -uroot -p[redacted] db"),
            ("echo ghp_0123456789abcdefghij", "echo [redacted]"),
            (
                "echo -----BEGIN KEY-----\nhunter2\n-----END KEY",
                "echo [redacted]-----END KEY",
            ),
        ] {
            assert_eq!(redact(text), expected);
            assert_eq!(
                redact(expected),
                expected,
                "redacting twice changes nothing"
            );
        }
    }

    #[test]
    fn ordinary_commands_are_untouched() {
        for text in [
            "git push -u origin main:main",
            "git commit --author=Dev -m 'Rotate the token'",
            "git clone ssh://git@host/x.git",
            "docker login --password-stdin --username dev",
            "mkdir -p å/keyboard && ssh -p 2222 host",
        ] {
            assert_eq!(redact(text), text);
        }
    }
}
