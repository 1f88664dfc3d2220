//! `forwardPorts` and `appPort`.

use super::file::{File, OneOrMore};
use super::left_out::LeftOut;
use crate::format::{EnvironmentSettings, PublishedPort};

pub fn add(file: &File, settings: &mut EnvironmentSettings, left_out: &mut LeftOut) {
    let published = file
        .app_port
        .iter()
        .flat_map(OneOrMore::texts)
        .map(|text| (text, published(text)));
    let forwarded = file.forward_ports.iter().flat_map(OneOrMore::texts);
    for (text, port) in published
        .chain(forwarded.map(|text| (text, self::forwarded(text, file.service.as_deref()))))
    {
        let port = left_out.unless(format!("port {text}"), port);
        let is_new = |port: &PublishedPort| settings.ports.iter().all(|it| it.host != port.host);
        settings.ports.extend(port.filter(is_new));
    }
}

/// From `3000` or `HOST:3000`.
fn forwarded(text: &str, service: Option<&str>) -> Result<PublishedPort, String> {
    match text.split_once(':') {
        None => text.parse(),
        Some((host, port))
            if matches!(host, "localhost" | "127.0.0.1") || Some(host) == service =>
        {
            port.parse()
        }
        Some(_) => Err("it is not a port of this container".into()),
    }
}

/// From what `docker run --publish` takes. Whatever address it names, the port is on the loopback.
fn published(text: &str) -> Result<PublishedPort, String> {
    let text = text.trim_end_matches("/tcp");
    let after_address = text
        .rmatch_indices(':')
        .nth(1)
        .map_or(0, |(colon, _)| colon + 1);
    text[after_address..]
        .trim_start_matches(':')
        .parse()
        .map_err(|_| "it is not one TCP port".into())
}
