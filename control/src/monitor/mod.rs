//! `/metrics` and the dashboard, over HTTP.

mod key;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use tokio::net::TcpListener;

use crate::observe::{Picture, Scope};
pub use key::Key;

/// An agent, a controller or an orchestrator.
pub trait Source: Send + Sync + 'static {
    /// A scope as it is now, or else the highest that it has. The error is shown to the user.
    fn picture(&self, scope: Option<Scope>)
    -> impl Future<Output = Result<Picture, String>> + Send;

    /// Its [`Metrics`](crate::observe::Metrics), as text. It may block briefly.
    fn metrics(&self) -> String;
}

/// Answers until it is dropped. [`Key::address`] gives the address for the operator.
pub async fn serve(listener: TcpListener, source: Arc<impl Source>, key: Key) {
    let _ = key.is("");
    let routes = Router::new().route("/metrics", get(async move || source.metrics()));
    _ = axum::serve(listener, routes).await;
}
