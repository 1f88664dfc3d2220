//! The connections that curl and wget make.

use scc_shell::Word;

use super::destination::{Connection, Destination, Traffic, connect};
use crate::options::Grammar;
use crate::words::as_glob;

const CURL: Grammar = Grammar(
    "G|get I|head V|version M|manual h|help? n|netrc crlf ftp-ssl-ccc socks5-gssapi abstract-unix-socket= alt-svc= \
     aws-sigv4= cacert= capath= E|cert= cert-type= ciphers= K|config= connect-timeout= connect-to= C|continue-at= \
     b|cookie= c|cookie-jar= create-file-mode= crlfile= curves= d|data= data-ascii= data-binary= data-raw= \
     data-urlencode= delegation= dns-interface= dns-ipv4-addr= dns-ipv6-addr= dns-servers= doh-url= D|dump-header= \
     engine= etag-compare= etag-save= expect100-timeout= F|form= form-string= ftp-account= ftp-method= P|ftp-port= \
     happy-eyeballs-timeout-ms= H|header= hostpubmd5= hostpubsha256= hsts= interface= json= keepalive-time= key= \
     key-type= krb= libcurl= limit-rate= local-port= login-options= mail-auth= mail-from= mail-rcpt= max-filesize= \
     max-redirs= m|max-time= netrc-file= noproxy= oauth2-bearer= o|output= output-dir= Z|parallel parallel-max= pass= \
     pinnedpubkey= preproxy= proto= proto-default= proto-redir= x|proxy= proxy-cacert= proxy-capath= proxy-cert= \
     proxy-header= proxy-key= proxy-pass= U|proxy-user= proxy1.0= pubkey= Q|quote= r|range= rate= e|referer= \
     X|request= request-target= resolve= retry= retry-delay= retry-max-time= socks4= socks4a= socks5= \
     socks5-hostname= Y|speed-limit= y|speed-time= stderr= t|telnet-option= z|time-cond= tls-max= tls13-ciphers= \
     trace= trace-ascii= unix-socket= T|upload-file= url= url-query= u|user= A|user-agent= variable= w|write-out=",
);
const CURL_BODIES: [&str; 5] = [
    "data",
    "data-ascii",
    "data-binary",
    "data-raw",
    "data-urlencode",
];
const CURL_UPLOADS: [&str; 5] = ["form", "form-string", "json", "upload-file", "quote"];
const CURL_RELAYS: [&str; 8] = [
    "proxy",
    "preproxy",
    "proxy1.0",
    "socks4",
    "socks4a",
    "socks5",
    "socks5-hostname",
    "doh-url",
];

// `-n` stands for wget's two-letter options, such as `-nv` and `-nH`.
const WGET: Grammar = Grammar(
    "V|version n? proxy e|execute= o|output-file= a|append-output= report-speed= i|input-file= B|base= config= \
     t|tries= retry-on-http-error= O|output-document= start-pos= progress= T|timeout= dns-timeout= connect-timeout= \
     read-timeout= w|wait= waitretry= Q|quota= bind-address= limit-rate= restrict-file-names= prefer-family= user= \
     password= P|directory-prefix= cut-dirs= http-user= http-password= default-page= header= compression= \
     proxy-user= proxy-password= referer= U|user-agent= load-cookies= save-cookies= post-data= post-file= method= \
     body-data= body-file= secure-protocol= certificate= private-key= ca-certificate= ca-directory= max-redirect= \
     ftp-user= ftp-password= l|level= A|accept= R|reject= accept-regex= reject-regex= D|domains= exclude-domains= \
     I|include-directories= X|exclude-directories= H|span-hosts",
);

fn only_reads(method: &Word) -> bool {
    method.known().is_some_and(|method| {
        ["GET", "HEAD", "OPTIONS"].contains(&method.to_ascii_uppercase().as_str())
    })
}

pub fn curl(words: &[Word]) -> Vec<Connection> {
    let args = CURL.parse(words);
    if args.has_any(&["help", "version", "manual"]) {
        return Vec::new();
    }
    // After `--next`, options apply to other URLs than those before it.
    let is_single = !words
        .iter()
        .any(|word| matches!(word.known(), Some("--next" | "-:")));
    if is_single && args.has_any(&["unix-socket", "abstract-unix-socket"]) {
        return Vec::new();
    }

    let relays = CURL_RELAYS
        .iter()
        .flat_map(|name| args.values(name))
        .filter(|relay| relay.known() != Some(""));
    let urls = args
        .operands
        .iter()
        .copied()
        .chain(args.values("url"))
        .chain(relays);
    let mut destinations: Vec<Destination> = urls.map(Destination::of_url).collect();
    // Both are `host:port:` and then where the connection really goes.
    for redirect in args.values("resolve").chain(args.values("connect-to")) {
        let redirect = as_glob(redirect);
        let addresses = redirect
            .splitn(3, ':')
            .nth(2)
            .unwrap_or_default()
            .split(',');
        let addresses =
            addresses.filter(|address| !address.is_empty() && !address.starts_with(':'));
        destinations.extend(addresses.map(|address| Destination::of_authority(address, 443)));
    }
    destinations.extend(args.has("config").then_some(Destination::Unknown));

    let reads_file = |value: &Word| value.known().is_none_or(|text| text.contains('@'));
    let is_query = is_single
        && args.has("get")
        && !CURL_BODIES
            .iter()
            .flat_map(|name| args.values(name))
            .any(reads_file);
    let uploads = args.has_any(&CURL_UPLOADS)
        || args.has("config")
        || args.has_any(&CURL_BODIES) && !is_query
        || !args.values("request").all(only_reads);
    connect(
        destinations,
        if uploads {
            Traffic::Upload
        } else {
            Traffic::Download
        },
    )
}

pub fn wget(words: &[Word]) -> Vec<Connection> {
    let args = WGET.parse(words);
    if args.has_any(&["help", "version"]) {
        return Vec::new();
    }
    let commands: Vec<String> = args
        .values("execute")
        .map(|command| as_glob(command).to_ascii_lowercase())
        .collect();
    let sets = |names: &[&str]| {
        commands
            .iter()
            .any(|command| names.iter().any(|name| command.contains(name)))
    };

    let mut destinations: Vec<Destination> = args
        .operands
        .iter()
        .map(|url| Destination::of_url(url))
        .collect();
    if args.has_any(&["input-file", "config", "span-hosts"]) || sets(&["input", "_proxy="]) {
        destinations.push(Destination::Unknown);
    }
    let uploads = args.has_any(&["post-data", "post-file", "body-data", "body-file", "config"])
        || sets(&["post", "body", "method"])
        || !args.values("method").all(only_reads);
    connect(
        destinations,
        if uploads {
            Traffic::Upload
        } else {
            Traffic::Download
        },
    )
}
