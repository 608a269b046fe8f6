//! The HTTP client for a metrics server, with its address, credentials and proxy.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Response, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy, ProxyProtocol};
use url::{Host, Url};

use super::secrets::Secrets;

/// The headers by which Mimir, Cortex and Thanos select a tenant. Its name is no secret, and may be part of a node's.
const TENANT_HEADERS: [&str; 2] = ["x-scope-orgid", "thanos-tenant"];

/// Looks up an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A server to which authenticated requests can be sent.
pub struct Endpoint {
    agent: Agent,
    /// The base URL without its user and password, which go in a header.
    url: Url,
    headers: HeaderMap,
    pub(super) secrets: Secrets,
}

/// Reads an environment variable by its lower-case or else its upper-case name, and returns the name and the value. An
/// empty value counts as unset.
fn variable(environment: Environment, name: &str) -> Option<(String, String)> {
    [name.to_lowercase(), name.to_uppercase()].into_iter().find_map(|name| {
        let value = environment(&name).filter(|value| !value.trim().is_empty())?;
        Some((name, value.trim().to_owned()))
    })
}

/// Says whether a host is reached without a proxy: it is this machine, or `NO_PROXY` names it or a domain above it.
fn is_direct(url: &Url, environment: Environment) -> bool {
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    let (_, list) = variable(environment, "no_proxy").unwrap_or_default();
    // ureq matches such a list only as a part of a proxy.
    let mut matcher = Proxy::builder(ProxyProtocol::Http);
    for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
        matcher = matcher.no_proxy(entry).no_proxy(&format!(".{entry}"));
    }
    let origin = url.origin().ascii_serialization().parse();
    is_loopback || matches!((matcher.build(), origin), (Ok(matcher), Ok(origin)) if matcher.is_no_proxy(&origin))
}

/// The proxy for a URL's scheme. ureq by itself would take the first that is set, for any scheme.
fn proxy(url: &Url, has_credentials: bool, environment: Environment) -> Result<Option<Proxy>, String> {
    let set = variable(environment, &format!("{}_proxy", url.scheme())).or_else(|| variable(environment, "all_proxy"));
    let Some((name, value)) = set.filter(|_| !is_direct(url, environment)) else { return Ok(None) };
    // Over `https` the proxy only opens a tunnel.
    if has_credentials && url.scheme() == "http" {
        return Err(format!(
            "its credentials would pass in clear through the proxy in `{name}`; use `https`, or add the host to `NO_PROXY`"
        ));
    }
    match Proxy::new(&value) {
        Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => Ok(Some(proxy)),
        _ => Err(format!("`{name}` is not the URL of an HTTP proxy; correct it, or add the host to `NO_PROXY`")),
    }
}

/// Builds a client that verifies certificates as the platform does, and follows no redirects.
fn agent(proxy: Option<Proxy>, timeout: Duration) -> Agent {
    #[expect(deprecated, reason = "the other provider is a large C library, which every install would compile")]
    let crypto = rustls::crypto::ring::default_provider().into();
    let tls =
        TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(crypto).build();
    Agent::config_builder()
        .proxy(proxy)
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        // A redirect could take the credentials elsewhere.
        .max_redirects(0)
        .tls_config(tls)
        .build()
        .into()
}

impl Endpoint {
    /// Prepares requests to `url`. A bearer token takes precedence over a user and password in the URL. No error quotes
    /// the credentials or the URL.
    pub fn new(url: &str, token: Option<&str>, timeout: Duration, environment: Environment) -> Result<Self, String> {
        let mut url = Url::parse(url).map_err(|cause| format!("its URL cannot be read: {cause}"))?;
        if !["http", "https"].contains(&url.scheme()) {
            return Err("its URL has to start with `http://` or `https://`".into());
        }
        let mut secrets = Secrets::default();
        let mut authorization = None;
        if !url.username().is_empty() || url.password().is_some() {
            let [user, password]: [Vec<u8>; 2] =
                [url.username(), url.password().unwrap_or_default()].map(|part| percent_decode_str(part).collect());
            secrets.add_basic(&String::from_utf8_lossy(&user), &String::from_utf8_lossy(&password));
            let encoded = BASE64_STANDARD.encode([user, password].join(&b':'));
            secrets.add_name(&encoded, "(credentials)");
            authorization = Some(format!("Basic {encoded}"));
            // These fail only for a URL without a host.
            _ = url.set_username("");
            _ = url.set_password(None);
        }
        if let Some(token) = token {
            secrets.add(token, "(token)");
            authorization = Some(format!("Bearer {token}"));
        }
        // Some gateways take a key as a parameter, so each one counts as a credential.
        for (name, value) in url.query_pairs() {
            secrets.add_value(if value.is_empty() { &name } else { &value }, "(parameter)");
        }
        let proxy = proxy(&url, authorization.is_some() || url.query_pairs().next().is_some(), environment)?;
        if let Some(proxy) = proxy.as_ref().filter(|proxy| proxy.username().is_some()) {
            secrets.add_basic(proxy.username().unwrap_or_default(), proxy.password().unwrap_or_default());
        }
        let authorization = authorization.map(HeaderValue::try_from).transpose();
        let authorization = authorization.map_err(|_| "the token has a character that HTTP does not allow")?;
        url.set_fragment(None);
        let headers = HeaderMap::from_iter(authorization.map(|value| (header::AUTHORIZATION, value)));
        Ok(Endpoint { agent: agent(proxy, timeout), url, headers, secrets })
    }

    /// Adds a header, written `Name: value`, to every request. Its value counts as a credential, unless it names a
    /// tenant. No error quotes it.
    pub fn with_header(mut self, line: &str) -> Result<Self, String> {
        let (name, text) = line.split_once(':').map_or(("", ""), |(name, text)| (name.trim(), text.trim()));
        let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(text)) else {
            return Err("a header is written `Name: value`, in characters that HTTP allows".into());
        };
        if !TENANT_HEADERS.contains(&name.as_str()) {
            if self.is_proxied() && self.url.scheme() == "http" {
                return Err(
                    "a header would pass in clear through the proxy; use `https`, or add the host to `NO_PROXY`".into(),
                );
            }
            // A scheme such as `Bearer` comes before the secret.
            self.secrets.add_value(text, "(header)");
            self.secrets.add_value(text.rsplit(' ').next().unwrap_or(text), "(header)");
        }
        match self.headers.insert(&name, value) {
            Some(_) => Err(format!("the header `{name}` is given twice")),
            None => Ok(self),
        }
    }

    /// Says whether requests go through a proxy.
    pub fn is_proxied(&self) -> bool {
        self.agent.config().proxy().is_some()
    }

    /// Asks for a path below the URL's own. The parameters come after those of the URL.
    pub(super) fn get(&self, path: &str, parameters: &[(&str, String)]) -> Result<Response<Body>, ureq::Error> {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/{path}", self.url.path().trim_end_matches('/')));
        let mut request = self.agent.get(url.as_str());
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        request.query_pairs(parameters.iter().map(|(name, value)| (*name, value.as_str()))).call()
    }
}

/// Returns the items of an array in a JSON reply, and none for anything else.
pub(super) fn items(list: &serde_json::Value) -> impl DoubleEndedIterator<Item = &serde_json::Value> {
    list.as_array().into_iter().flatten()
}
