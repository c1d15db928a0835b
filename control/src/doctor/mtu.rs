//! Whether the NIC's MTU, the card's and the switch's fit each other.

use heddle_abi::headers::{Ethernet, FCS_BYTES, Ipv4, MAX_FRAME, Udp, VlanTag};
use heddle_abi::spray::NOTICE_BYTES;
use heddle_driver::config::{self, LARGEST_PATH_MTU};

use super::finding::{Check, Finding};
use super::lldp::Neighbour;
use crate::agent::PolicyTerms;

pub const MTU: Check = Check("mtu");
/// What Linux takes off an interface's MTU before it rounds that down to a path MTU.
const KERNEL_ALLOWANCE: usize = 96;
/// The largest MTU whose tagged frames the card forwards.
const LARGEST_MTU: usize = MAX_FRAME - Ethernet::BYTES - VlanTag::BYTES;

fn path_mtu(mtu: usize) -> usize {
    config::path_mtu(mtu.saturating_sub(KERNEL_ALLOWANCE))
}

/// A NIC's interface on its own.
pub fn of_nic(netdev: &str, mtu: usize) -> Finding {
    let seen = format!("{netdev} has MTU {mtu}");
    match path_mtu(mtu) {
        _ if mtu > LARGEST_MTU => MTU.warn(
            format!("{seen}, and a card drops frames above {} bytes", MAX_FRAME + FCS_BYTES),
            format!("`ip link set {netdev} mtu 9000`"),
        ),
        LARGEST_PATH_MTU => MTU.ok(seen),
        small => MTU.warn(
            format!("{seen}, so RDMA's is {small} and not {LARGEST_PATH_MTU}"),
            format!("`ip link set {netdev} mtu 4200`, once every switch and peer takes that"),
        ),
    }
}

/// A card between a NIC of this MTU and a switch.
pub fn of_link(
    terms: &PolicyTerms,
    nic_mtu: Option<usize>,
    switch: Option<&Neighbour>,
) -> Vec<Finding> {
    let mut faults = Vec::new();
    if let (Some(probed), Some(mtu)) = (terms.sprayed_path_mtu, nic_mtu)
        && probed != path_mtu(mtu)
    {
        faults.push(MTU.warn(
            format!(
                "spraying's probes try a path MTU of {probed}, and the NIC's is {}",
                path_mtu(mtu)
            ),
            format!("set `mtu = {mtu}` in [port.host]"),
        ));
    }
    // Switches differ on whether this counts Ethernet's header, so only a sure misfit is a fault.
    if let Some(largest) = switch.and_then(|switch| switch.largest_frame).map(usize::from) {
        let probe = terms.sprayed_path_mtu.map(|it| it + Ipv4::BYTES + Udp::BYTES + NOTICE_BYTES);
        if let Some(needed) = nic_mtu.max(probe).filter(|&needed| needed > largest) {
            faults.push(MTU.fail(
                format!(
                    "the switch takes frames of {largest} bytes, and is sent packets of {needed}"
                ),
                format!("raise the fabric's MTU to {needed} or more"),
            ));
        }
    }
    faults
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::finding::Verdict::{Failure, Ok, Warning};
    use crate::doctor::finding::assert_findings;

    #[test]
    fn a_nics_mtu_allows_the_largest_path_mtu_and_fits_the_card() {
        for (mtu, verdict, text) in [
            (1500, Warning, "is 1024"),
            (4191, Warning, "is 2048"),
            (4192, Ok, "eth0 has MTU 4192"),
            (9000, Ok, ""),
            (9216, Warning, "drops"),
        ] {
            assert_findings([of_nic("eth0", mtu)], &[(verdict, text)]);
        }
    }

    #[test]
    fn the_switch_takes_what_the_nic_and_the_card_send() {
        let switch = |bytes| Neighbour { largest_frame: Some(bytes), ..Neighbour::default() };
        let wire = PolicyTerms::of("");
        let spraying =
            PolicyTerms::of("qos = {}\npfc.priorities = [3]\nspray.prefixes = ['10.0.0.0/8']");
        assert_findings(of_link(&spraying, Some(4200), Some(&switch(9216))), &[]);
        assert_findings(of_link(&wire, Some(1500), Some(&switch(1518))), &[]);
        assert_findings(of_link(&wire, Some(4200), Some(&switch(1518))), &[(Failure, "to 4200")]);
        assert_findings(of_link(&spraying, None, Some(&switch(4170))), &[(Failure, "to 4180")]);
        assert_findings(of_link(&spraying, Some(1500), None), &[(Warning, "`mtu = 1500`")]);
    }
}
