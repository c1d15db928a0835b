//! `/metrics` and the dashboard, over HTTP.
//!
//! The dashboard is a fixed frame, whose script asks for `/view` each second: the part of the page
//! that shows one [`Picture`], drawn here.

mod connections;
mod key;
mod page;

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use prometheus_client::encoding::prometheus_text;
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::observe::{Picture, Scope};
use crate::views;
use connections::Bounded;
pub use key::Key;

/// The page loads nothing from elsewhere, and runs no inline script. Plotly styles its charts
/// inline, and draws a heat map through `data:`.
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; \
    style-src 'self' 'unsafe-inline'; img-src data: blob:; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'";
/// The views that are drawn at once. More browsers wait their turn, and take no more cores.
const DRAWN_AT_ONCE: usize = 2;

static LIBRARY: LazyLock<String> = LazyLock::new(views::library);

/// An agent, a controller or an orchestrator.
pub trait Source: Send + Sync + 'static {
    /// A scope as it is now, or else the highest that it has. The error is shown to the user.
    fn picture(&self, scope: Option<Scope>)
    -> impl Future<Output = Result<Picture, String>> + Send;

    /// Its [`Metrics`](crate::observe::Metrics), as text. It may block briefly.
    fn metrics(&self) -> String;
}

struct Site<S> {
    source: Arc<S>,
    key: Key,
    /// A permit for each view that may be drawn.
    drawing: Semaphore,
}

/// What a browser asks to see.
#[derive(Deserialize)]
struct Wanted {
    rack: Option<String>,
    node: Option<String>,
    qp: Option<String>,
}

/// Answers until it is dropped. [`Key::address`] gives the address for the operator.
pub async fn serve<S: Source>(listener: TcpListener, source: Arc<S>, key: Key) {
    const SCRIPT: &str = "text/javascript; charset=utf-8";
    let is_local = listener.local_addr().map_or(true, |at| at.ip().to_canonical().is_loopback());
    let routes = Router::new()
        .route("/", file("text/html; charset=utf-8", || include_str!("page/frame.html")))
        .route("/page.css", file("text/css; charset=utf-8", || include_str!("page/page.css")))
        .route("/live.js", file(SCRIPT, || include_str!("page/live.js")))
        .route("/draw.js", file(SCRIPT, || views::DRAW))
        .route("/plotly.js", file(SCRIPT, || &LIBRARY))
        .route("/view", get(view::<S>))
        .route("/metrics", get(metrics::<S>))
        .layer(middleware::from_fn_with_state(is_local, guard))
        .with_state(Arc::new(Site { source, key, drawing: Semaphore::new(DRAWN_AT_ONCE) }));
    // It never returns: a failure to accept is waited out.
    _ = axum::serve(Bounded::new(listener), routes).await;
}

fn file<S: Source>(kind: &'static str, text: fn() -> &'static str) -> MethodRouter<Arc<Site<S>>> {
    get(async move || ([(header::CONTENT_TYPE, kind)], text()))
}

async fn metrics<S: Source>(State(site): State<Arc<Site<S>>>) -> Response {
    let kind = [(header::CONTENT_TYPE, prometheus_text::CONTENT_TYPE)];
    off_the_runtime(move || (kind, site.source.metrics())).await
}

async fn view<S: Source>(
    State(site): State<Arc<Site<S>>>,
    Query(Wanted { rack, node, qp }): Query<Wanted>,
    headers: HeaderMap,
) -> Response {
    let offered = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let has_key =
        offered.and_then(|it| it.strip_prefix("Bearer ")).is_some_and(|it| site.key.is(it));
    let picture = site.source.picture(node.map(Scope::Node).or(rack.map(Scope::Rack))).await;
    let _turn = site.drawing.acquire().await;
    off_the_runtime(move || {
        let markup = match picture {
            Ok(picture) => page::view(&picture, has_key, qp.as_deref()),
            Err(cause) => page::failure(&cause),
        };
        Html(markup.into_string())
    })
    .await
}

async fn off_the_runtime<T: IntoResponse + Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Response {
    let answer = tokio::task::spawn_blocking(work).await;
    answer.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
}

/// A site elsewhere can point its own name at 127.0.0.1, and so have a visitor's browser read a
/// server on loopback. Such a request still bears that name.
async fn guard(State(is_local): State<bool>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST);
    if is_local && !host.is_some_and(cannot_be_rebound) {
        let refusal = "heddle listens on loopback, and answers only to localhost or an address\n";
        return (StatusCode::FORBIDDEN, refusal).into_response();
    }
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, next.run(request).await).into_response()
}

fn cannot_be_rebound(host: &HeaderValue) -> bool {
    Authority::try_from(host.as_bytes()).is_ok_and(|host| {
        let name = host.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok()
    })
}
