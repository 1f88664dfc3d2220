//! Trades a refresh token for new tokens.

use std::time::Duration;

use scc_config::fetch::https_client;
use serde_json::{Value, json};
use ureq::http::{StatusCode, header};

const TIMEOUT: Duration = Duration::from_secs(30);

pub enum Failure {
    /// The token will never work again.
    Refused(String),
    /// Trying again may work.
    Unavailable(String),
}

/// The answer is known to hold an `access_token`.
pub fn renew(url: &str, client_id: &str, refresh_token: &str) -> Result<Value, Failure> {
    let body = json!({ "grant_type": "refresh_token", "refresh_token": refresh_token, "client_id": client_id });
    let unavailable = |error: ureq::Error| Failure::Unavailable(format!("`{url}`: {error}"));
    let request = https_client(TIMEOUT)
        .post(url)
        .header(header::CONTENT_TYPE, "application/json");
    let mut response = request.send(body.to_string()).map_err(unavailable)?;
    let answer: Value =
        serde_json::from_slice(&response.body_mut().read_to_vec().map_err(unavailable)?)
            .unwrap_or_default();

    // The answer is never quoted, since it can hold a token.
    let status = response.status();
    match status {
        StatusCode::OK if answer["access_token"].is_string() => Ok(answer),
        // A proxy's own error page says nothing about the token.
        StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED if answer.get("error").is_some() => {
            Err(Failure::Refused("the provider has ended it".to_owned()))
        }
        _ => Err(Failure::Unavailable(format!(
            "`{url}` answered {status}, with no token"
        ))),
    }
}
