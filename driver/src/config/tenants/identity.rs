//! What names a tenant at one end of a frame. No frame may name two.

use std::fmt;

use heddle_abi::policy::PeerKey;
use toml::Spanned;

use super::{Member, TenantText};
use crate::config::addresses::Prefix;
use crate::config::error::{Mistake, fit_entries};
use crate::config::matches::Condition;
use crate::config::pattern::{Pattern, with};
use crate::config::values::{Listed, Number, Vlan, items, readable};

/// A P_Key without its membership bit.
const PARTITION: u16 = 0x7FFF;

readable! {
    /// What full and limited members' P_Keys share.
    struct Partition(u16) = |value| match Number::PKEY.exact(value)? as u16 & PARTITION {
        0 => Err("partition 0 is invalid: give a P_Key such as 0x8001".into()),
        partition => Ok(partition),
    };
}

/// What one end of a frame has. A part that is missing may be anything.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Identity {
    pub vlan: Option<Vlan>,
    pub prefix: Option<Prefix>,
    pub partition: Option<Partition>,
}

impl Identity {
    pub fn pattern(self) -> Pattern<PeerKey> {
        let mut pattern = with!(Pattern::<PeerKey>::default(), has_ip: true);
        if let Some(Vlan(vlan)) = self.vlan {
            pattern = with!(pattern, vlan: vlan);
        }
        if let Some(prefix) = self.prefix {
            pattern = with!(pattern, ipv6: prefix.is_ipv6());
            pattern = with!(pattern, address = prefix.address, prefix.mask);
        }
        if let Some(Partition(partition)) = self.partition {
            pattern = with!(with!(pattern, has_bth: true), pkey = partition, PARTITION);
        }
        pattern
    }

    /// The frames that it sends, as a rule matches them.
    pub fn as_sender(self) -> Condition {
        let Pattern { value, mask } = self.pattern();
        let mut sent = if self.partition.is_some() { Condition::roce() } else { Condition::ip() };
        if let Some(prefix) = self.prefix {
            sent = with!(sent, ether_type: prefix.ether_type());
        }
        sent = with!(sent, src = value.address, mask.address);
        with!(with!(sent, vlan = value.vlan, mask.vlan), pkey = value.pkey, mask.pkey)
    }

    pub fn overlaps(self, other: Self) -> bool {
        !self.pattern().excludes(&other.pattern())
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = self.prefix.map_or("any address".into(), |prefix| prefix.to_string());
        let vlan = self.vlan.map_or("any VLAN".into(), |vlan| format!("VLAN {}", vlan.0));
        write!(f, "{prefix} on {vlan}")?;
        self.partition.map_or(Ok(()), |partition| write!(f, " in partition {:#x}", partition.0))
    }
}

/// Each item of a list, or no demand if it was left out.
fn choices<T: Copy>(list: &Listed<T>) -> Result<Vec<Option<T>>, Mistake> {
    match list {
        None => Ok(vec![None]),
        Some(place) if items(list).is_empty() => {
            Err(Mistake::at(place, "no frame can match an empty list: fill it or remove it"))
        }
        Some(_) => Ok(items(list).iter().copied().map(Some).collect()),
    }
}

/// Every combination of a tenant's VLANs, prefixes and P_Keys.
pub(super) fn of(place: &Spanned<TenantText>) -> Result<Vec<Identity>, Mistake> {
    let tenant = place.get_ref();
    if tenant.vlan.is_none() && tenant.prefixes.is_none() && tenant.pkey.is_none() {
        return Err(Mistake::at(place, "nothing names it: give it `vlan`, `prefixes` or `pkey`"));
    }
    let (vlans, prefixes) = (choices(&tenant.vlan)?, choices(&tenant.prefixes)?);
    let partitions = choices(&tenant.pkey)?;
    let count = vlans.len() * prefixes.len() * partitions.len();
    fit_entries(place, count, "source", super::entries::ADVICE)?;
    let mut identities = Vec::new();
    for &vlan in &vlans {
        for &prefix in &prefixes {
            for &partition in &partitions {
                add(&mut identities, Identity { vlan, prefix, partition });
            }
        }
    }
    Ok(identities)
}

/// Adds an item, unless it is there.
pub(super) fn add<T: PartialEq>(set: &mut Vec<T>, item: T) {
    if !set.contains(&item) {
        set.push(item);
    }
}

/// Finds how each tenant looks to its peers, and refuses tenants that could be taken for each other.
pub(super) fn connect(members: &mut [Member], relays: bool) -> Result<(), Mistake> {
    let mut entries = 0;
    for (index, member) in members.iter().enumerate() {
        entries += member.identities.len();
        fit_entries(member.place, entries, "source", super::entries::ADVICE)?;
        refuse_overlaps(member, &member.identities, &members[..index], "")?;
    }
    for index in 0..members.len() {
        let (visitor, mut visits) = (&members[index], Vec::new());
        for home in members.iter().filter(|home| visitor.peers >> home.number & 1 == 1) {
            refuse_other_partition(visitor, home)?;
            // A relay keeps tags as they are.
            if home.is_local && !relays {
                let new = visits_to(visitor, home);
                let why = format!(", which it needs to reach {:?} there", home.text.name());
                refuse_overlaps(visitor, &new, members, &why)?;
                new.into_iter().for_each(|visit| add(&mut visits, visit));
            }
        }
        members[index].visits = visits;
    }
    Ok(())
}

/// The visitor's addresses on those of the home's VLANs that are not its own.
fn visits_to(visitor: &Member, home: &Member) -> Vec<Identity> {
    let (own, mut visits) = (items(&visitor.text.vlan), Vec::new());
    for vlan in home.identities.iter().filter_map(|identity| identity.vlan) {
        if !own.is_empty() && !own.contains(&vlan) {
            let retagged =
                visitor.identities.iter().map(|&own| Identity { vlan: Some(vlan), ..own });
            retagged.for_each(|visit| add(&mut visits, visit));
        }
    }
    visits
}

fn refuse_overlaps(
    member: &Member,
    identities: &[Identity],
    others: &[Member],
    why: &str,
) -> Result<(), Mistake> {
    for other in others.iter().filter(|other| other.number != member.number) {
        for &theirs in other.identities.iter().chain(&other.visits) {
            if let Some(ours) = identities.iter().find(|ours| ours.overlaps(theirs)) {
                let (name, other) = (member.text.name(), other.text.name());
                let cause = format!(
                    "{name:?} has {ours}{why}, and {other:?} has {theirs}, so a frame could be \
                     either's: give them different VLANs, prefixes or P_Keys"
                );
                return Err(Mistake::at(member.place, cause));
            }
        }
    }
    Ok(())
}

/// A frame has one P_Key for both its ends.
fn refuse_other_partition(member: &Member, peer: &Member) -> Result<(), Mistake> {
    let (ours, theirs) = (items(&member.text.pkey), items(&peer.text.pkey));
    let shares = |identity: &Identity| {
        peer.identities.iter().any(|theirs| theirs.partition == identity.partition)
    };
    if ours.is_empty() || theirs.is_empty() || member.identities.iter().any(shares) {
        return Ok(());
    }
    let (name, peer) = (member.text.name(), peer.text.name());
    let cause = format!(
        "{name:?} and {peer:?} are allowed to talk, but share no partition: \
         add a P_Key to the `pkey` of both"
    );
    Err(Mistake::at(member.place, cause))
}
