//! Cards with their agent, and what reads their captures.

use std::io::Read;
use std::process::Stdio;

use pcap_parser::{Block, OptionCode, parse_block_le};

use crate::support::{Folder, Nic, Running};

pub struct Host {
    /// A frame that either sends reaches the other.
    pub nics: [Nic; 2],
    pub agent: Option<Running>,
    _cards: Running,
    pub folder: Folder,
}

impl Host {
    pub fn with_a_card(config: &str) -> Self {
        let cards = "card.a = { pcie = 'a', host = 'unix:0', fabric = 'unix:1', serial = 'a' }";
        Self::start(cards, "--card unix:a", config)
    }

    pub fn with_two_cards(config: &str) -> Self {
        let cards = "[card]
            a = { pcie = 'a', host = 'unix:0', fabric = 'cable:c', serial = 'a' }
            b = { pcie = 'b', host = 'unix:1', fabric = 'cable:c', serial = 'b' }";
        Self::start(cards, "--card unix:a --card unix:b", config)
    }

    fn start(cards: &str, names: &str, config: &str) -> Self {
        let folder = Folder::of("capture").with("cards.toml", cards).with("heddle.toml", config);
        let cards = Running::cards(&folder, "--engine model --setup cards.toml");
        let nics = ["0", "1"].map(|socket| Nic::plug(&folder, socket));
        let agent = Running::agent(&folder, &format!("{names} --config heddle.toml"), "card");
        Self { nics, agent: Some(agent), _cards: cards, folder }
    }

    /// Starts a capture, and waits until it listens.
    pub fn capture(&self, arguments: &str) -> Running {
        Running::start(self.folder.command(&format!("--socket agent {arguments}")), "capturing")
    }

    /// The same, to a pipe.
    pub fn piped(&self, arguments: &str) -> Running {
        let command = self.folder.command(&format!("--socket agent {arguments}"));
        Running::writing_to(Stdio::piped(), command, "capturing")
    }

    /// Sends a frame from one NIC, and waits until the other has it.
    pub fn pass(&self, from: usize, frame: &[u8]) {
        self.nics[from].send(frame);
        assert_eq!(self.nics[1 - from].receive(), frame);
    }

    pub fn counter(&self, card: usize, port: &str, name: &str) -> u64 {
        self.folder.ask("counters --socket agent")["cards"][card][port][name].as_u64().unwrap()
    }

    pub fn frames(&self, file: &str) -> Vec<Vec<u8>> {
        let (bytes, mut frames) = (self.folder.read(file), Vec::new());
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let block;
            (rest, block) = parse_block_le(rest).unwrap();
            if let Block::EnhancedPacket(packet) = block {
                frames.push(packet.data[..packet.caplen as usize].to_vec());
            }
        }
        frames
    }

    /// Each frame's fields, joined by commas.
    pub fn tshark(&self, file: &str, fields: &[impl AsRef<str>]) -> Vec<String> {
        let fields = fields.iter().flat_map(|field| ["-e", field.as_ref()]);
        self.folder.tshark(file, ["-E", "separator=,"].into_iter().chain(fields))
    }

    pub fn frame_fields(&self, file: &str, fields: &str) -> Vec<String> {
        self.tshark(file, &Vec::from_iter(fields.split(' ').map(|it| format!("frame.{it}"))))
    }
}

/// Reads until the first interface's frames and losses come to `expected`, or it has long
/// been idle. Returns what they come to. Some must be losses.
pub fn frames_accounted_for(pipe: &mut impl Read, expected: u64) -> u64 {
    const LOSSES: [OptionCode; 2] = [OptionCode(5), OptionCode(7)];
    const MOST_IDLE_BEATS: u32 = 100;
    let (mut frames, mut lost, mut beats) = (0, 0, 0);
    while frames + lost < expected && beats < MOST_IDLE_BEATS {
        let mut block = vec![0; 8];
        pipe.read_exact(&mut block).unwrap();
        block.resize(u32::from_le_bytes(block[4..].try_into().unwrap()) as usize, 0);
        pipe.read_exact(&mut block[8..]).unwrap();
        match parse_block_le(&block).unwrap().1 {
            Block::EnhancedPacket(_) => frames += 1,
            Block::InterfaceStatistics(statistics) if statistics.if_id == 0 => {
                let losses = statistics.options.iter().filter(|it| LOSSES.contains(&it.code));
                (lost, beats) = (losses.map(|it| it.as_u64_le().unwrap()).sum(), beats + 1);
            }
            _ => {}
        }
    }
    assert!(lost > 0, "no frame was lost");
    frames + lost
}
