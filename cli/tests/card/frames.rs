//! What becomes of frames.

use std::time::Duration;
use std::{fs, thread};

use heddle_abi::Psn;
use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_sim::traffic::{Roce, ethernet};

use crate::support::{Folder, Nic, Running, TWO_CARDS, order};

const ONE_CARD: &str = "--host unix:a --fabric unix:b";

fn numbered(count: u32) -> Vec<Vec<u8>> {
    (0..count).map(|psn| Roce::new(RC_SEND_ONLY).payload(1024).psn(Psn(psn)).build()).collect()
}

fn two_cards(switch: &str) -> (Folder, Running, [Nic; 2]) {
    let folder = Folder::of("card").with("cards.toml", [TWO_CARDS, switch].concat());
    let cards = Running::cards(&folder, "--setup cards.toml --engine model");
    let nics = ["a", "b"].map(|socket| Nic::plug(&folder, socket));
    (folder, cards, nics)
}

#[test]
fn frames_cross_both_ways_and_are_captured() {
    let folder = Folder::of("card");
    let cards = Running::cards(&folder, &format!("{ONE_CARD} --capture out"));
    let [a, b] = ["a", "b"].map(|socket| Nic::plug(&folder, socket));
    let frames = [numbered(20), vec![ethernet(0x88B5, &[1; 9198])]].concat();
    for (from, to) in [(&a, &b), (&b, &a)] {
        frames.iter().for_each(|frame| from.send(frame));
        frames.iter().for_each(|frame| assert_eq!(to.receive(), *frame));
    }
    // QEMU's NICs do not pad.
    let short = ethernet(0x88B5, &[1]);
    a.send(&short[..15]);
    assert_eq!(b.receive(), short);

    cards.interrupt();
    let replay = Folder::of("replay").with("in.pcap", folder.read("out/card-fabric.pcap"));
    assert!(replay.run("in.pcap --engine model", 0).0.contains("43 read, 40 RoCEv2"));
    assert_eq!(folder.files().len(), 1, "sockets are left");
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "this build has no RTL")]
fn each_power_up_has_a_waveform() {
    let folder = Folder::of("card");
    let cards = Running::cards(&folder, &format!("{ONE_CARD} --trace out"));
    order(&folder, "restart");
    cards.interrupt();
    for name in ["out/card.vcd", "out/card.1.vcd"] {
        assert!(String::from_utf8(folder.read(name)).unwrap().contains("rx_0_tdata"));
    }
    let kept = folder.read("out/card.vcd");
    folder.run("--host unix:out/card.1.vcd --trace out", 1);
    assert!(folder.read("out/card.vcd") == kept, "a start that failed has replaced it");
}

#[test]
fn an_idle_card_sleeps() {
    let folder = Folder::of("card");
    let cards = Running::cards(&folder, ONE_CARD);
    let [a, b] = ["a", "b"].map(|socket| Nic::plug(&folder, socket));
    a.send(&numbered(1)[0]);
    b.receive();
    let clock = || order(&folder, "status")["time_us"].as_f64().unwrap();
    let time_run = || {
        let statistics = fs::read_to_string(format!("/proc/{}/stat", cards.child.id())).unwrap();
        // Its user and system time, in hundredths of a second.
        statistics.split(' ').skip(13).take(2).map(|it| it.parse::<u64>().unwrap()).sum::<u64>()
    };
    let before = (clock(), time_run());
    thread::sleep(Duration::from_secs(1));
    assert!(time_run() - before.1 <= 2);
    assert!(clock() - before.0 > 100e3, "its clock has stopped");
}

#[test]
fn a_flood_is_held_back_and_not_lost() {
    let (folder, _cards, [a, b]) = two_cards("");
    let frames = numbered(40_000);
    thread::scope(|scope| {
        scope.spawn(|| frames.iter().for_each(|frame| a.send(frame)));
        // The reader starts only when no more frames get through.
        let mut crossed = (0..).map(|_| {
            thread::sleep(Duration::from_millis(100));
            order(&folder, "status")["paths"][0]["frames"].clone()
        });
        while crossed.next() != crossed.next() {}
        frames.iter().for_each(|frame| assert_eq!(b.receive(), *frame));
    });
    assert_eq!(order(&folder, "status")["paths"][0]["frames"], 40_000);
}

#[test]
fn unequal_paths_reorder_only_what_is_sprayed() {
    let frames = numbered(2);
    for (balance, expected) in [("ECMP", [0, 1]), ("spray", [1, 0])] {
        let paths = format!("balance = '{balance}'\npaths = [{{}}, {{ delay = '500ms' }}]");
        let (_folder, _cards, [a, b]) = two_cards(&paths);
        frames.iter().for_each(|frame| a.send(frame));
        assert_eq!(expected.map(|_| b.receive()), expected.map(|at| frames[at].clone()));
    }
}

#[test]
fn a_path_loses_udp_while_it_is_cut_or_lossy() {
    let (folder, _cards, [a, b]) = two_cards("");
    let (frames, marker) = (numbered(1000), ethernet(0x88B5, &[]));
    let arrivals = |command| {
        order(&folder, command);
        frames.iter().chain([&marker]).for_each(|frame| a.send(frame));
        std::iter::repeat_with(|| b.receive()).take_while(|frame| *frame != marker).count()
    };
    assert_eq!(["cut 0", "mend 0"].map(arrivals), [0, 1000]);
    let survivors = arrivals("loss 0 25%");
    assert!((700..800).contains(&survivors), "{survivors}");
    assert_eq!(order(&folder, "delay 0 3us")["paths"][0]["lost"], 2000 - survivors);
    assert_eq!(order(&folder, "status")["paths"][0]["delay_us"], 3.0);
}

#[test]
fn a_port_takes_a_new_client_after_one_that_speaks_nonsense() {
    let (folder, _cards, [a, b]) = two_cards("");
    std::io::Write::write_all(&mut &a.0, b"GET / HTTP/1.1\r\n\r\n").unwrap();
    let frame = &numbered(1)[0];
    Nic::plug(&folder, "a").send(frame);
    assert_eq!(b.receive(), *frame);
}

#[test]
fn a_client_that_connects_again_gets_its_first_frame() {
    let (folder, _cards, [a, b]) = two_cards("");
    drop(b);
    for frame in numbered(300) {
        let b = Nic::plug(&folder, "b");
        a.send(&frame);
        assert_eq!(b.receive(), frame);
    }
}
