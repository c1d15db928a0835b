//! `[[tenant]]` and `[isolation]`: who may reach whom, and how fast.

mod entries;
mod identity;
mod ownership;

use heddle_abi::settings::TENANTS;
use heddle_abi::{Policy, Sizes};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::addresses::Prefix;
use super::guards::{self, Kind};
use super::listing::Origin;
use super::rate::Pace;
use super::units::{BitsPerSecond, Bytes, Share};
use super::values::{Flag, Listed, Name, Priority, Vlan, items, text, within};
use super::{ConfigText, Mistake};
use identity::{Identity, Partition};

/// What `allow` calls the addresses of no tenant.
const OUTSIDE: &str = "outside";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a tenant with `name`, and `vlan`, `prefixes` or `pkey`")]
pub(super) struct TenantText {
    name: Spanned<Name>,
    #[serde(alias = "vlan_id", alias = "vlans")]
    vlan: Listed<Vlan>,
    #[serde(alias = "prefix")]
    prefixes: Listed<Prefix>,
    #[serde(alias = "pkeys")]
    pkey: Listed<Partition>,
    allow: Listed<Name>,
    quota: Option<Quota>,
    rate: Option<Spanned<BitsPerSecond>>,
    burst: Option<Bytes>,
    limit: Option<Bytes>,
    owns_priority: Option<Spanned<Priority>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys of [isolation]")]
pub(super) struct IsolationText {
    allow: Listed<Kind>,
    outside_rdma: Option<Flag>,
}

/// How much of the flow table a tenant may have.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(super) enum Quota {
    Flows(usize),
    Part(f64),
}

impl TryFrom<Value> for Quota {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        if text(&value).ends_with('%') {
            return Share::try_from(value).map(|share| Self::Part(share.0));
        }
        let most = Sizes::FULL.table_slots() as u32;
        let flows = within(&value, r#"a share such as "25%", or a number of flows"#, 0, most);
        flows.map(|flows| Self::Flows(flows as usize)).map_err(|cause| format!("{value}: {cause}"))
    }
}

impl Quota {
    pub fn flows(self, sizes: Sizes) -> usize {
        match self {
            Self::Flows(flows) => flows,
            Self::Part(share) => (share * sizes.table_slots() as f64).round() as usize,
        }
    }
}

impl TenantText {
    pub fn name_and_quota(&self) -> (String, Option<Quota>) {
        (self.name().into(), self.quota)
    }

    fn name(&self) -> &str {
        &self.name.get_ref().0
    }
}

/// A tenant, with its names resolved.
struct Member<'a> {
    place: &'a Spanned<TenantText>,
    text: &'a TenantText,
    number: u8,
    /// It lives on the host port.
    is_local: bool,
    /// Bit `t`: it exchanges RDMA with tenant `t`. Bit 0 is for no tenant.
    peers: u32,
    /// What names it.
    identities: Vec<Identity>,
    /// How it looks to its local peers on other VLANs, once a router has retagged its frames.
    visits: Vec<Identity>,
}

/// Returns the origins of the rules that it puts before the file's.
pub(super) fn compile(text: &ConfigText, policy: &mut Policy) -> Result<Vec<Origin>, Mistake> {
    if text.tenant.is_empty() {
        return text.isolation.as_ref().map_or(Ok(Vec::new()), |section| {
            Err(Mistake::at(
                section,
                "nothing is isolated until there is a [[tenant]]: declare one",
            ))
        });
    }
    let mut members = members(text)?;
    identity::connect(&mut members, text.relay.is_some())?;

    policy.guards = match &text.isolation {
        Some(section) => guards::compile(items(&section.get_ref().allow))
            .map_err(|cause| Mistake::at(section, cause))?,
        None => guards::compile(&[]).map_err(|cause| Mistake::at(&text.tenant[0], cause))?,
    };
    policy.sources = entries::sources(text, &members)?;
    policy.destinations = entries::destinations(&members);
    let origins = ownership::compile(text, &members, policy)?;
    members.iter().try_for_each(|member| limit_rate(text, member, policy))?;
    Ok(origins)
}

fn members(text: &ConfigText) -> Result<Vec<Member<'_>>, Mistake> {
    let all = &text.tenant;
    if let Some(extra) = all.get(TENANTS - 1) {
        let cause = format!("there are {} tenants, but a card holds {}", all.len(), TENANTS - 1);
        return Err(Mistake::at(extra, cause));
    }
    let residents = &text.port.host.tenants;
    let locals = if residents.is_some() { numbers(all, residents)? } else { !1 };
    if let (Some(place), 1) = (residents, locals & 1) {
        return Err(Mistake::at(place, "list the host's addresses of no tenant in `prefixes`"));
    }
    let mut members = Vec::new();
    for (place, number) in all.iter().zip(1..) {
        let text = place.get_ref();
        let name = text.name.get_ref();
        if name.is(OUTSIDE) || members.iter().any(|other: &Member| name.is(other.text.name())) {
            let cause = format!("the name {:?} is taken: choose another", name.0);
            return Err(Mistake::at(&text.name, cause));
        }
        members.push(Member {
            place,
            text,
            number,
            is_local: locals >> number & 1 == 1,
            peers: numbers(all, &text.allow)? | 1 << number,
            identities: identity::of(place)?,
            visits: Vec::new(),
        });
    }
    // Acknowledgements and CNPs come back, so an allowance holds both ways.
    let listed = Vec::from_iter(members.iter().map(|member| (member.number, member.peers)));
    for member in &mut members {
        let allowing = listed.iter().filter(|(_, peers)| peers >> member.number & 1 == 1);
        member.peers |= allowing.map(|(number, _)| 1 << number).sum::<u32>();
    }
    Ok(members)
}

/// The tenants that a list names, a bit for each.
fn numbers(all: &[Spanned<TenantText>], list: &Listed<Name>) -> Result<u32, Mistake> {
    let Some(place) = list else { return Ok(0) };
    let known = || [OUTSIDE].into_iter().chain(all.iter().map(|tenant| tenant.get_ref().name()));
    items(list).iter().try_fold(0, |set, name| match known().position(|known| name.is(known)) {
        Some(number) => Ok(set | 1 << number),
        None => {
            let known = Vec::from_iter(known()).join(", ");
            Err(Mistake::at(place, format!("there is no tenant {:?}: use {known}", name.0)))
        }
    })
}

fn limit_rate(text: &ConfigText, member: &Member, policy: &mut Policy) -> Result<(), Mistake> {
    let TenantText { rate, burst, limit, owns_priority, .. } = member.text;
    let Some(rate) = rate else {
        return burst.or(*limit).map_or(Ok(()), |_| {
            Err(Mistake::at(member.place, "`burst` and `limit` need a `rate`: give one"))
        });
    };
    // The frame that first finds the debt too high, and the one before it, are in flight too.
    let [host, fabric] = text.port.links().map(|link| link.round_trip() + 2 * link.largest_frame);
    let pause = owns_priority.as_ref().map(|owned| (owned.get_ref().0, host.max(fabric) as u64));
    policy.settings.rates[usize::from(member.number)] = Pace::new(*rate.get_ref())
        .policing(*burst, *limit, pause)
        .map_err(|cause| Mistake::at(rate, cause))?;
    Ok(())
}
