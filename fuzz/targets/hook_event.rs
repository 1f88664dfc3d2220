//! Any bytes on the hook's standard input are an error or get a verdict that is safe to print.

#![no_main]

use scc_fuzz::context;
use scc_guard::hook::HookEvent;
use scc_protocol::policy::Policy;

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    let Ok(event) = HookEvent::parse(json) else {
        return;
    };
    let message = event.judge(&Policy::default(), &context()).0.to_string();
    assert!(
        message
            .chars()
            .all(|character| character == '\n' || !character.is_control()),
        "{message:?}"
    );
});
