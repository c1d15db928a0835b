//! A card that was built to power up closed to RDMA.

use heddle_abi::headers::ether_type;
use heddle_abi::opcode::{CNP, RC_SEND_ONLY};
use heddle_abi::{Action, Fate, Layout, Policy, Register, Sizes};
use heddle_sim::bench::Engine;
use heddle_sim::traffic::{Roce, arp_request, ethernet, pfc};

use super::support::Rig;

#[test]
fn a_closed_card_drops_all_roce_and_nothing_else_until_its_first_policy() {
    let packet = Roce::new(RC_SEND_ONLY).payload(64);
    let mut cut_short = packet.build();
    cut_short.truncate(80);
    let roce = [
        packet.build(),
        Roce::new(CNP).ipv6().vlan(3).build(),
        ethernet(ether_type::ROCE_V1, &[]),
        cut_short,
    ];
    let mut other_port = packet.build();
    other_port[37] ^= 1;
    let others = [
        other_port,
        arp_request([10, 0, 0, 1].into(), [10, 0, 0, 2].into()),
        ethernet(ether_type::LINK_CONTROL[0], &[]),
        pfc(&[(3, 1)]),
    ];
    for &engine in Engine::BUILT {
        let sizes = Sizes { closed: true, ..Sizes::SMALL };
        let mut rig = Rig::new(engine, sizes);
        assert_eq!(Sizes::from_word(rig.bench.register(Register::Sizes.offset())), sizes);
        // Neither a flow nor a function reset opens it.
        rig.install(packet.key(), Action::default());
        rig.restart();
        assert_eq!(rig.pass_all(&roce), [None, None, None, None]);
        assert_eq!(rig.total_of(Fate::ClosedDrop), 4);
        rig.assert_untouched(&others);

        rig.set_policy(&Policy::default());
        rig.restart();
        rig.assert_untouched(&roce);
        rig.assert_balanced();
        Rig::new(engine, Sizes::SMALL).assert_untouched(&roce);
    }
}
