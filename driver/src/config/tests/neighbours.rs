use super::{policy, refused};

fn known(count: u8) -> String {
    let one = |n| format!("[[neighbour]]\naddress = '10.0.0.{n}'\nmac = '02:00:00:00:00:02'\n");
    (1..=count).map(one).collect()
}

#[test]
fn a_card_knows_63_neighbours() {
    assert_eq!(policy(&known(63)).neighbours.len(), 64);
    let text = known(63) + "^[[neighbor]]\naddress = 'fd00::1'\nlladdr = '02:00:00:00:00:02'";
    refused(&text.replace("neighbour", "neighbor"), "needs 65 neighbour entries");
}

#[test]
fn the_rate_counts_arp_requests() {
    for (text, ns, burst) in
        [("[suppression]", 1e6, 100.0), ("suppression = { rate = '50 kPPS', burst = 7 }", 2e4, 7.0)]
    {
        let limit = policy(text).settings.rates[0];
        let cost = limit.cost(60) as f64 / 64.0;
        assert!((cost / ns - 1.0).abs() < 1e-3);
        assert_eq!((f64::from(limit.drop_ns) / cost).ceil(), burst);
    }
}

#[test]
fn each_mistake_names_its_place_and_cause() {
    refused(&format!("{}^{}port = 'host'", known(1), known(1)), "10.0.0.1 on VLAN 0 is here twice");
    refused("[[neighbour]]\naddress = ^'10.0.0.0/8'", "one unicast address");
    refused("[[neighbour]]\naddress = ^'ff02::1'", "one unicast address");
    refused("^[[neighbour]]\naddress = '10.0.0.1'", "missing field `mac`");
    refused("suppression.rate = ^10", "from 100pps to 1Mpps");
    refused("suppression.burst = ^1000", "at most 268");
}
