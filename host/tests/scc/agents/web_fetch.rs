//! Claude Code's WebFetch tool, behind a gateway.

use scc_config::Provider;
use serde_json::json;

use super::configure;
use crate::support::{AgentWorld, Outcome, Uplink, World, require_engine};

const SERVER: &str = "import http.server, ssl
class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.send_header('Content-Length', '4'); self.end_headers(); self.wfile.write(b'page')
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain('/site/certificate.pem', '/site/key.pem')
server = http.server.HTTPServer(('', 443), Page)
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()";

#[test]
fn it_reaches_an_allowed_host_through_the_proxy_and_no_other() {
    require_engine!();
    let fetch = |url: &str| json!({ "tool": "WebFetch", "input": { "url": url, "prompt": "Summarise it" } });
    let script = json!([
        fetch("https://docs.test/guide"),
        fetch("https://other.test/")
    ]);
    let world = AgentWorld::around(World::new(), Uplink::public(), Provider::Claude, script);
    world.sh("mkdir ../site; cd ../site; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
        -keyout key.pem -out certificate.pem -subj /CN=docs.test -addext subjectAltName=DNS:docs.test");
    let site = world.root.join("site");
    let volume = format!("--volume={}:/site:ro", site.display());
    let server = world.uplink.server(
        &["docs.test", "other.test"],
        443,
        &[&volume],
        &["python3", "-c", SERVER],
    );
    configure(
        &world,
        &json!({ "defaults": { "allowed_hosts": ["docs.test"] } }),
    );

    let mut scc = world.headless(&[], "Read the guide");
    let outcome = Outcome::of(scc.env("SSL_CERT_FILE", site.join("certificate.pem"))).exits(0);

    assert!(
        server.output().contains("GET /guide"),
        "{:?}",
        world.tool_results()
    );
    assert!(!server.output().contains("GET / "));
    assert!(
        !outcome
            .says("scc network allow other.test")
            .stderr
            .contains("api.anthropic.com")
    );
}
