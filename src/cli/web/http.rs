//! The routes, and the guard that keeps other sites out.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::rejection::JsonRejection;
use axum::extract::{self, DefaultBodyLimit, Path, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;
use whichone::{Error, Result};

use super::host::{Host, Request};
use super::page;
use crate::bout::random_seed;

const MAX_BODY_BYTES: usize = 64 << 10;

const NO_CONTENT: &str = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const PROTECTIONS: [(&str, &str); 7] = [
    ("content-security-policy", NO_CONTENT),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

#[derive(Clone)]
pub struct Shared(Arc<Mutex<Host>>);

impl Shared {
    pub fn new(host: Host) -> Shared {
        Shared(Arc::new(Mutex::new(host)))
    }

    /// A tab changes only once its request has succeeded, so even a bug harms just that request.
    pub fn lock(&self) -> MutexGuard<'_, Host> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn answer(self, work: impl FnOnce(&mut Host) -> Result<serde_json::Value> + Send + 'static) -> Response {
        let outcome = tokio::task::spawn_blocking(move || {
            let mut host = self.lock();
            work(&mut host).map_err(|error| if host.is_study() { for_participants(error) } else { error })
        });
        match outcome.await.unwrap_or_else(|_| Err(Error::new("internal", "this is a bug in whichone"))) {
            Ok(reply) => Json(reply).into_response(),
            Err(error) if error.code() == "unknown_session" => failure(StatusCode::NOT_FOUND, &error),
            Err(error) => failure(StatusCode::UNPROCESSABLE_ENTITY, &error),
        }
    }
}

pub fn routes(shared: Shared) -> Router {
    Router::new()
        .route("/", get(home))
        .route("/edition", get(|State(shared): State<Shared>| shared.answer(|host| Ok(json!(host.edition)))))
        .route("/tabs", post(|State(shared): State<Shared>| shared.answer(Host::open)))
        .route("/tabs/{name}", post(request))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn(guard))
        .with_state(shared)
}

async fn home() -> Response {
    let nonce = format!("{:014x}{:014x}{:014x}", random_seed(), random_seed(), random_seed());
    let policy = format!(
        "{NO_CONTENT}; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; img-src data:; \
         require-trusted-types-for 'script'"
    );
    ([(header::CONTENT_SECURITY_POLICY, policy)], Html(page::assemble(&nonce))).into_response()
}

async fn request(
    State(shared): State<Shared>,
    Path(name): Path<String>,
    body: Result<Json<Request>, JsonRejection>,
) -> Response {
    match body {
        Ok(Json(request)) => shared.answer(move |host| host.respond(&name, request)).await,
        Err(refusal) => failure(refusal.status(), &Error::new("bad_request", refusal.body_text())),
    }
}

async fn guard(request: extract::Request, next: Next) -> Response {
    let mut response = if is_from_here(request.headers(), request.uri() == "/") {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "whichone answers only its own page, at 127.0.0.1 or localhost\n").into_response()
    };
    for (name, value) in PROTECTIONS {
        response.headers_mut().entry(HeaderName::from_static(name)).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Another site may link to the page, and do nothing else. Any port will do, so that a tunnel can change it.
fn is_from_here(headers: &HeaderMap, is_page: bool) -> bool {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header("host").unwrap_or_default();
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let is_link = is_page && header("sec-fetch-dest") == Some("document");
    // A site can point its own name at this machine, but cannot change the name that the browser sends.
    matches!(name, "127.0.0.1" | "localhost")
        && header("origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
        && (is_link || matches!(header("sec-fetch-site"), None | Some("same-origin" | "none")))
}

/// A fault in the files may quote the policy or the deal, so it goes to whoever runs the study.
fn for_participants(error: Error) -> Error {
    if matches!(error.code(), "bad_request" | "unknown_session") {
        return error;
    }
    _ = writeln!(io::stderr(), "{error}");
    Error::new(error.code(), "something went wrong; please tell whoever is running the study")
}

fn failure(status: StatusCode, error: &Error) -> Response {
    (status, Json(json!({ "error": { "code": error.code(), "message": error.to_string() } }))).into_response()
}
