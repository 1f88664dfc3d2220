//! Parsers for the arguments that name one of the configuration's fixed values.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use scc_config::schema::FileKind;
use scc_config::{Provider, ProviderChoice};

pub fn provider() -> impl TypedValueParser<Value = Provider> {
    one_of(Provider::ALL, Provider::id)
}

pub fn provider_choice() -> impl TypedValueParser<Value = ProviderChoice> {
    one_of(ProviderChoice::ALL, ProviderChoice::id)
}

pub fn file_kind() -> impl TypedValueParser<Value = FileKind> {
    one_of(FileKind::ALL, FileKind::id)
}

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    id: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let find = move |name: String| {
        all.into_iter()
            .find(|&value| id(value) == name)
            .ok_or("there is no such value")
    };
    PossibleValuesParser::new(all.map(id)).try_map(find)
}
