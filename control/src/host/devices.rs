//! RDMA devices and their addresses, from sysfs: netlink does not give GIDs.

use std::net::{IpAddr, Ipv6Addr};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{attribute, names_in};

/// An Ethernet port of an RDMA device. Nearly every RoCE device has just one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RdmaDevice {
    /// Such as `mlx5_0`.
    pub name: String,
    /// The port's number, from 1.
    pub port: u32,
    /// Its network interface.
    pub netdev: Option<String>,
    /// That interface's address.
    pub mac: Option<[u8; 6]>,
    /// Its RoCEv2 GIDs, those of its VLANs among them.
    pub addresses: Vec<IpAddr>,
}

/// The RoCE ports of the host whose `sys` is in `root`. This reads a file for each slot of each
/// GID table, which takes milliseconds.
pub fn rdma_devices(root: &Path) -> Vec<RdmaDevice> {
    let class = root.join("sys/class/infiniband");
    let mut devices = Vec::new();
    for name in names_in(&class) {
        let ports = class.join(&name).join("ports");
        for port in names_in(&ports) {
            let folder = ports.join(&port);
            if attribute(folder.join("link_layer")).as_deref() != Some("Ethernet") {
                continue;
            }
            let slots = roce_v2_slots(&folder);
            // The first GID is the interface's own: those of its VLANs come later.
            let netdev = (slots.first())
                .and_then(|slot| attribute(folder.join("gid_attrs/ndevs").join(slot)));
            let mut addresses = Vec::new();
            for address in slots.iter().filter_map(|slot| address(&folder, slot)) {
                if !addresses.contains(&address) {
                    addresses.push(address);
                }
            }
            devices.push(RdmaDevice {
                name: name.clone(),
                port: port.parse().unwrap_or(1),
                mac: netdev.as_ref().and_then(|netdev| mac(root, netdev)),
                netdev,
                addresses,
            });
        }
    }
    devices
}

/// An empty slot's type cannot be read.
fn roce_v2_slots(port: &Path) -> Vec<String> {
    let types = port.join("gid_attrs/types");
    let mut slots = names_in(&types);
    slots.retain(|slot| attribute(types.join(slot)).as_deref() == Some("RoCE v2"));
    slots
}

fn address(port: &Path, slot: &str) -> Option<IpAddr> {
    let gid: Ipv6Addr = attribute(port.join("gids").join(slot))?.parse().ok()?;
    (!gid.is_unspecified()).then(|| gid.to_canonical())
}

fn mac(root: &Path, netdev: &str) -> Option<[u8; 6]> {
    let text = attribute(root.join("sys/class/net").join(netdev).join("address"))?;
    let bytes = text.split(':').map(|byte| u8::from_str_radix(byte, 16).ok());
    bytes.collect::<Option<Vec<_>>>()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::lay_out;

    #[test]
    fn a_port_has_its_roce_v2_gids_once_each() {
        let root = tempfile::tempdir().unwrap();
        let port = root.path().join("sys/class/infiniband/mlx5_0/ports/1");
        lay_out(&port, &[("link_layer", "Ethernet")]);
        for (slot, kind, gid, netdev) in [
            (0, "IB/RoCE v1", "fe80::9", "eth2"),
            (2, "RoCE v2", "fe80::1", "eth2"),
            (10, "RoCE v2", "fe80::1", "eth2.100"),
            (11, "RoCE v2", "0000:0000:0000:0000:0000:ffff:0a00:6401", "eth2.100"),
            (12, "RoCE v2", "::", "eth2"),
        ] {
            lay_out(
                &port,
                &[
                    (&format!("gids/{slot}"), gid),
                    (&format!("gid_attrs/types/{slot}"), kind),
                    (&format!("gid_attrs/ndevs/{slot}"), netdev),
                ],
            );
        }
        lay_out(
            &root.path().join("sys/class"),
            &[
                ("net/eth2/address", "02:00:00:00:ab:01"),
                ("infiniband/mlx5_1/ports/1/link_layer", "InfiniBand"),
            ],
        );
        let expected = RdmaDevice {
            name: "mlx5_0".into(),
            port: 1,
            netdev: Some("eth2".into()),
            mac: Some([2, 0, 0, 0, 0xab, 1]),
            addresses: vec!["fe80::1".parse().unwrap(), "10.0.100.1".parse().unwrap()],
        };
        assert_eq!(rdma_devices(root.path()), [expected]);
        assert_eq!(rdma_devices(&root.path().join("nothing")), []);
    }
}
