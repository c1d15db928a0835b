//! The charts that the dashboard and `heddle fabric --report` share. They know of neither: they
//! take names and numbers, and every name stays text.

mod groups;
mod map;
mod marks;
pub mod style;
mod timeline;
mod traffic;

use maud::{Markup, PreEscaped, html};
use plotly::Plot;

pub use map::{Band, Map};
pub use marks::{Concern, Node, Tier};
pub use timeline::{Series, Stroke, timeline};
pub use traffic::HeatMap;

/// Defines `draw(figure)`, which draws a [`figure`], or brings it up to date.
pub const DRAW: &str = include_str!("draw.js");

/// A chart and its caption.
pub fn figure(id: &str, caption: &str, plot: &Plot) -> Markup {
    // With no `<`, nothing in the data can end its element.
    let data = plot.to_json().replace('<', r"\u003c");
    html! {
        figure #(id) {
            figcaption { (caption) }
            div {}
            script type="application/json" { (PreEscaped(data)) }
        }
    }
}

/// Plotly's source, without the MathJax that comes with it, which would take names for formulas.
pub fn library() -> String {
    let scripts = Plot::offline_js_sources();
    let (_, first) = scripts.split_once('>').unwrap_or_default();
    first.split_once("</script>").unwrap_or_default().0.into()
}
