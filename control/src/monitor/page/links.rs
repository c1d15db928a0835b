//! The addresses of views.

use std::fmt::Write;

use maud::{Markup, html};

use crate::observe::{Place, Scope};

/// `#key=value&…`, with each value's every special character escaped.
pub fn address(fields: &[(&str, &str)]) -> String {
    let mut address = String::new();
    for (key, value) in fields {
        _ = write!(address, "{}{key}=", if address.is_empty() { '#' } else { '&' });
        for byte in value.bytes() {
            match byte.is_ascii_alphanumeric() || b"-._:/".contains(&byte) {
                true => address.push(byte.into()),
                false => _ = write!(address, "%{byte:02X}"),
            }
        }
    }
    address
}

/// That of a scope's member. A card has none.
pub fn member_address(scope: &Scope, name: &str) -> Option<String> {
    match scope {
        Scope::Cluster => Some(address(&[("rack", name)])),
        Scope::Rack(_) => Some(address(&[("node", name)])),
        Scope::Node(_) => None,
    }
}

/// A member's name, as a link if it has a view.
pub fn member(scope: &Scope, name: &str) -> Markup {
    html! { a href=[member_address(scope, name)] { (name) } }
}

/// Among nodes, a rack says that it is one.
pub fn place_name(scope: &Scope, place: &Place) -> String {
    match place {
        Place::Rack(rack) if *scope != Scope::Cluster => format!("{rack} (rack)"),
        Place::Rack(name) | Place::Node(name) => name.to_string(),
        Place::Abroad(rack, address) => format!("{address} in {rack}"),
        Place::Address(address) => address.to_string(),
        Place::Elsewhere => "(elsewhere)".into(),
    }
}

/// A place's name, as a link if it has a view.
pub fn place(scope: &Scope, place: &Place) -> Markup {
    let address = match place {
        Place::Rack(rack) | Place::Abroad(rack, _) => Some(address(&[("rack", rack)])),
        Place::Node(node) => Some(address(&[("node", node)])),
        Place::Address(_) | Place::Elsewhere => None,
    };
    html! { a href=[address] { (place_name(scope, place)) } }
}
