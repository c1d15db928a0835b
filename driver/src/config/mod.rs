//! `heddle.toml`: what an operator wants of a card, and the policy that makes it so.

mod addresses;
mod buffer;
mod ecn;
mod error;
mod file;
mod guards;
mod listing;
mod matches;
mod neighbours;
mod nesting;
mod pattern;
mod pfc;
mod ports;
mod qos;
mod rate;
pub mod relay;
mod rule;
mod spray;
mod tenants;
mod units;
mod values;
mod warnings;
mod words;

use std::path::Path;

use heddle_abi::{Policy, PortId, Sizes};
use heddle_files::unmarked;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::DeTable;

pub use addresses::{Prefix, mac as read_mac};
pub use buffer::Buffer;
pub use error::{ConfigError, Mistake};
use error::{Place, fit};
pub use file::{MAX_BYTES, load_toml, parse_toml, read_text};
pub use listing::ListedRule;
use listing::Origin;
pub use nesting::parse_document;
pub use ports::{LARGEST_PATH_MTU, name as port_name, path_mtu};
pub use qos::DSCPS;
pub use spray::SprayTimes;
use tenants::Quota;
pub use words::{match_words, parse_match};

/// A card's configuration, checked as far as is possible without the card. The default is a wire.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    /// All but the buffers' thresholds.
    policy: Policy,
    rules: Vec<ListedRule>,
    tenants: Vec<(String, Option<Quota>)>,
    /// The links, if the buffers are divided among priorities; and where the file asks for that.
    links: Option<([ports::Link; 2], Place)>,
    relay: Option<relay::Node>,
    spray_times: Option<SprayTimes>,
}

/// What a configuration comes to on a card of some size.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// What the card is given.
    pub policy: Policy,
    /// The tenants. The first has the number 1.
    pub tenants: Vec<Tenant>,
    /// How each port's relay buffer is divided. All zero without `[qos]`.
    pub buffers: [Buffer; 2],
}

/// What the host knows of a tenant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tenant {
    /// Its name, as typed.
    pub name: String,
    /// The most flows that it may have in the table.
    pub quota: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigText {
    port: ports::PortsText,
    qos: Option<Spanned<qos::QosText>>,
    pfc: Option<Spanned<pfc::PfcText>>,
    ecn: Option<Spanned<ecn::EcnText>>,
    cnp: qos::CnpText,
    tenant: Vec<Spanned<tenants::TenantText>>,
    isolation: Option<Spanned<tenants::IsolationText>>,
    relay: Option<Spanned<relay::RelayText>>,
    spray: Option<Spanned<spray::SprayText>>,
    suppression: Option<Spanned<neighbours::SuppressionText>>,
    #[serde(alias = "neighbor")]
    neighbour: Vec<Spanned<neighbours::NeighbourText>>,
    rule: Vec<Spanned<rule::RuleText>>,
    rule_defaults: rule::DefaultsText,
    /// The agent reads these three.
    #[serde(rename = "agent")]
    _agent: IgnoredAny,
    #[serde(rename = "card")]
    _card: IgnoredAny,
    #[serde(rename = "cluster")]
    _cluster: IgnoredAny,
}

impl ConfigText {
    fn read(document: Spanned<DeTable>) -> Result<Self, Mistake> {
        const SINGLE: [&str; 10] = [
            "port",
            "qos",
            "pfc",
            "ecn",
            "cnp",
            "isolation",
            "relay",
            "spray",
            "suppression",
            "rule_defaults",
        ];
        // Serde would take a list's items for the section's keys, in order.
        let mut lists = document.get_ref().iter().filter(|(_, value)| value.get_ref().is_array());
        if let Some((key, _)) = lists.find(|(key, _)| SINGLE.contains(&key.get_ref().as_ref())) {
            return Err(Mistake::at(
                key,
                format!("this is not a list: write its keys under `[{key}]`"),
            ));
        }
        Ok(Self::deserialize(toml::Deserializer::from(document))?)
    }

    /// Each step may read what those before it have set.
    fn compile(&self) -> Result<(Policy, Vec<Origin>), Mistake> {
        fit(&self.rule, "rules")?;
        let rules = self.rule.iter().map(|rule| rule::compile(rule, &self.rule_defaults));
        let mut policy = Policy { rules: rules.collect::<Result<_, _>>()?, ..Policy::default() };
        qos::compile(self, &mut policy.settings)?;
        pfc::compile(self, &mut policy.settings)?;
        ecn::compile(self, &mut policy.settings)?;
        ports::compile(self, &mut policy.settings)?;
        let mut origins = tenants::compile(self, &mut policy)?;
        origins.extend(self.rule.iter().map(|rule| Origin::Filed(rule.span().start)));
        relay::compile(self, &mut policy)?;
        spray::compile(self, &mut policy)?;
        neighbours::compile(self, &mut policy)?;
        Ok((policy, origins))
    }
}

impl Config {
    /// Reads a file.
    pub fn load(file: &Path) -> Result<Self, ConfigError> {
        Self::parse(&read_text(file)?, file)
    }

    /// Reads the text of a file. Errors call it `file`.
    pub fn parse(text: &str, file: &Path) -> Result<Self, ConfigError> {
        let text = unmarked(text);
        let document = parse_document(text).map_err(|mistake| mistake.refuse(file, text))?;
        Self::from_document(document, text, file)
    }

    /// Reads sections that have been gathered from anywhere in `text`. Errors name their places there.
    pub fn from_document(
        document: Spanned<DeTable>,
        text: &str,
        file: &Path,
    ) -> Result<Self, ConfigError> {
        let place = |offset| Place::find(file, text, offset);
        let refuse = |Mistake { offset, cause }| place(offset).refuse(cause);
        let typed = ConfigText::read(document).map_err(refuse)?;
        let divider =
            typed.pfc.as_ref().map(Spanned::span).or(typed.qos.as_ref().map(Spanned::span));
        let (policy, origins) = typed.compile().map_err(refuse)?;
        Ok(Self {
            rules: listing::list(&policy, &origins, |offset| place(offset).line),
            policy,
            tenants: typed.tenant.iter().map(|tenant| tenant.get_ref().name_and_quota()).collect(),
            links: divider.map(|span| (typed.port.links(), place(span.start))),
            relay: relay::card(&typed).map_err(refuse)?,
            spray_times: typed.spray.as_ref().map(|spray| spray.get_ref().times()),
        })
    }

    /// The card's addresses and routes, if it relays.
    pub fn relay(&self) -> Option<&relay::Node> {
        self.relay.as_ref()
    }

    /// The times of `[spray]`, if it has one.
    pub fn spray_times(&self) -> Option<SprayTimes> {
        self.spray_times
    }

    /// Its rules, in the order in which the card tries them.
    pub fn rules(&self) -> &[ListedRule] {
        &self.rules
    }

    /// The same, for a card that is to stay [drained](crate::Driver::drain).
    pub fn drained(mut self) -> Self {
        self.policy.settings.spray.draining = self.policy.settings.spray.enabled;
        self
    }

    /// Fits it to a card. It is refused if that card's buffers cannot keep its promises.
    pub fn plan(&self, sizes: Sizes) -> Result<Plan, ConfigError> {
        let mut policy = self.policy.clone();
        let buffers = match &self.links {
            Some((links, place)) => buffer::divide(links, sizes, &mut policy.settings)
                .map_err(|cause| place.clone().refuse(cause))?,
            None => Default::default(),
        };
        spray::fit(&buffers[PortId::Fabric as usize], &mut policy.settings);
        let tenants = self.tenants.iter().map(|(name, quota)| Tenant {
            name: name.clone(),
            quota: quota.map(|quota| quota.flows(sizes)),
        });
        Ok(Plan { policy, tenants: tenants.collect(), buffers })
    }
}

#[cfg(test)]
mod tests;
