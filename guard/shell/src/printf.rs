//! What `echo` and `printf` print.

use super::escape::{self, Octal};
use super::gap::{self, SPLITS};
use super::limits::{Budget, Unreadable};

pub fn echo(args: &[String]) -> String {
    let is_option = |arg: &&String| {
        arg.strip_prefix('-').is_some_and(|letters| {
            !letters.is_empty() && letters.bytes().all(|letter| b"neE".contains(&letter))
        })
    };
    let (options, words) = args.split_at(args.iter().take_while(is_option).count());
    let options = options.concat();
    let text = words.join(" ").replace(SPLITS, "");
    let text = if options.rfind('e') > options.rfind('E') {
        escape::decode(&text, Octal::AfterZero)
    } else {
        text
    };
    if options.contains('n') {
        text
    } else {
        text + "\n"
    }
}

/// The output for a format and its arguments, or `None` for a conversion that is not modelled.
pub fn printf(
    format: &str,
    args: &[String],
    budget: &Budget,
) -> Result<Option<String>, Unreadable> {
    if gap::has_gap(format) {
        return Ok(None);
    }
    let mut out = String::new();
    let mut args = args.iter().map(|arg| arg.replace(SPLITS, ""));
    // The format is used again for as long as it takes arguments and some are left.
    loop {
        budget.spend(format.len())?;
        let left = args.len();
        let mut rest = format;
        while let Some((text, conversion)) = rest.split_once('%') {
            out.push_str(&escape::decode(text, Octal::Plain));
            let mut next = || args.next().unwrap_or_default();
            match conversion.bytes().next() {
                Some(b'%') => out.push('%'),
                Some(b's') => out.push_str(&next()),
                Some(b'b') => out.push_str(&escape::decode(&next(), Octal::AfterZero)),
                Some(b'q') => out.push_str(&shell_words::quote(&next())),
                Some(b'd' | b'i') => match next().parse::<u64>() {
                    Ok(number) => out.push_str(&number.to_string()),
                    Err(_) => out.push(gap::NUMBER),
                },
                _ => return Ok(None),
            }
            rest = &conversion[1..];
        }
        out.push_str(&escape::decode(rest, Octal::Plain));
        if args.len() == 0 || args.len() == left {
            return Ok(Some(out));
        }
    }
}
