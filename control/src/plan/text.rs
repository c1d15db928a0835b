//! The file's entries, as typed.

use std::cell::Cell;

use heddle_driver::config::{Mistake, Prefix, parse_document};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use toml::de::{DeValue, ValueDeserializer};
use toml::{Spanned, Value};

use super::layers::Layer;
use super::names;

/// The most names and addresses that a file's lists may come to.
pub const MOST_NAMES: usize = 1_000_000;

/// One list in Slurm's notation, or several.
pub type Lists = Spanned<Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RackText {
    pub name: Lists,
    pub nodes: Option<Lists>,
    #[serde(alias = "address")]
    pub addresses: Option<Lists>,
    pub qp_budget: Option<u32>,
    #[serde(rename = "policy")]
    _policy: Option<IgnoredAny>,
    #[serde(rename = "without")]
    _without: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeText {
    pub name: Lists,
    #[serde(alias = "address")]
    pub addresses: Option<Lists>,
    #[serde(rename = "policy")]
    _policy: Option<IgnoredAny>,
    #[serde(rename = "without")]
    _without: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CardText {
    pub serial: Lists,
    pub node: Option<Lists>,
    #[serde(alias = "address")]
    pub addresses: Option<Lists>,
    #[serde(rename = "policy")]
    _policy: Option<IgnoredAny>,
    #[serde(rename = "without")]
    _without: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LinkText {
    pub ports: Lists,
    #[serde(default)]
    pub gateway: Vec<GatewayText>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a gateway with `mac` and `prefixes`")]
pub struct GatewayText {
    pub mac: Spanned<Value>,
    #[serde(alias = "prefix")]
    pub prefixes: Lists,
}

/// An entry, and which of the document's layers is its policy.
pub type Entry<T> = (T, Option<usize>);

#[derive(Default)]
pub struct Document<'a> {
    /// The first is the whole cluster's.
    pub layers: Vec<Layer<'a>>,
    pub racks: Vec<Entry<RackText>>,
    pub nodes: Vec<Entry<NodeText>>,
    pub cards: Vec<Entry<CardText>>,
    pub links: Vec<Entry<LinkText>>,
    names_made: Cell<usize>,
}

impl<'a> Document<'a> {
    pub fn read(text: &'a str) -> Result<Self, Mistake> {
        let top = parse_document(text)?.into_inner();
        let mut document = Self { layers: vec![Layer::of(&top)?], ..Self::default() };
        for (key, value) in top {
            match key.get_ref().as_ref() {
                "policy" => {}
                "rack" => document.racks = document.entries("rack", value)?,
                "node" => document.nodes = document.entries("node", value)?,
                "card" => document.cards = document.entries("card", value)?,
                "link" => document.links = document.entries("link", value)?,
                other => {
                    let cause = format!(
                        "unknown section `{other}`: expected `rack`, `node`, `card`, `link`, or \
                         one of heddle.toml under `policy`, as in `[policy.qos]`"
                    );
                    return Err(Mistake::at(&key, cause));
                }
            }
        }
        Ok(document)
    }

    fn entries<T: DeserializeOwned>(
        &mut self,
        section: &str,
        list: Spanned<DeValue<'a>>,
    ) -> Result<Vec<Entry<T>>, Mistake> {
        let misshapen = || Mistake::at(&list, format!("write each of these under `[[{section}]]`"));
        let mut entries = Vec::new();
        for item in list.get_ref().as_array().ok_or_else(misshapen)? {
            let layer = Layer::of(item.get_ref().as_table().ok_or_else(misshapen)?)?;
            let number = (!layer.is_empty()).then_some(self.layers.len());
            self.layers.extend(number.map(|_| layer));
            entries.push((T::deserialize(ValueDeserializer::from(item.clone()))?, number));
        }
        Ok(entries)
    }

    /// All the names of some lists.
    pub fn names(&self, lists: &Lists) -> Result<Vec<String>, Mistake> {
        let names = self.expand(lists)?.concat();
        if names.is_empty() { Err(Mistake::at(lists, "name at least one")) } else { Ok(names) }
    }

    /// Cuts each list into equal runs, one for each of `owners`. Gives each name with its owner.
    pub fn deal(
        &self,
        lists: &Lists,
        owners: &[usize],
        noun: &str,
    ) -> Result<Vec<(usize, String)>, Mistake> {
        let mut dealt = Vec::new();
        for names in self.expand(lists)? {
            let (count, among) = (names.len(), owners.len());
            if !count.is_multiple_of(among) {
                let cause = format!(
                    "a list of {count} cannot be divided equally among {among} {noun}: \
                     give those that differ an entry of their own"
                );
                return Err(Mistake::at(lists, cause));
            }
            let owner = |place: usize| owners[place / (count / among)];
            dealt.extend(names.into_iter().enumerate().map(|(place, name)| (owner(place), name)));
        }
        Ok(dealt)
    }

    fn expand(&self, lists: &Lists) -> Result<Vec<Vec<String>>, Mistake> {
        let expand = |item: &Value| {
            let list = item.as_str().ok_or(r#"expected names in quotes, such as "gpu[01-40]""#)?;
            let names = names::expand(list, MOST_NAMES - self.names_made.get())
                .map_err(|cause| format!("{item}: {cause}"))?;
            self.names_made.update(|made| made + names.len());
            Ok(names)
        };
        let expanded: Result<_, String> = items(lists.get_ref()).iter().map(expand).collect();
        expanded.map_err(|cause| Mistake::at(lists, cause))
    }
}

/// One value needs no brackets.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Reads one of the names of `lists` as an address or a prefix.
pub fn prefix(name: String, lists: &Lists) -> Result<Prefix, Mistake> {
    Prefix::try_from(Value::String(name)).map_err(|cause| Mistake::at(lists, cause))
}
