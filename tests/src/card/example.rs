use heddle_abi::{Action, PortId, Sizes, opcode::RC_SEND_ONLY};
use heddle_driver::{Driver, FlowSpec, Options};
use heddle_sim::bench::{Bench, Engine};
use heddle_sim::traffic::Roce;

#[test]
fn a_flow_gets_its_own_source_port() -> Result<(), Box<dyn std::error::Error>> {
    for &engine in Engine::BUILT {
        let bench = Bench::new(engine, Sizes::SMALL)?;
        let mut driver = Driver::open(bench.bus(), Options::default())?;
        let packet = Roce::new(RC_SEND_ONLY).ipv6().payload(256);
        let action = Action { set_src_port: true, src_port: 50_000, ..Action::default() };
        driver.insert(&[FlowSpec { action, ..packet.key().into() }])?;
        bench.send(PortId::Host, &packet.build());
        assert_eq!(bench.take_sent(PortId::Fabric), [Roce { src_port: 50_000, ..packet }.build()]);
    }
    Ok(())
}
