//! The presets.

use std::time::Duration;

use super::{Buffer, Dcqcn, Framing, Notification, Settings, Switch, Transport};

const MBPS: u64 = 1_000_000;

impl Settings {
    /// ConnectX NICs as they ship.
    pub const MLX5: Self = Self {
        switch: Switch {
            buffer: Buffer::PerPort(512 << 10),
            pfc: true,
            pause_share: 1.0 / 8.0,
            kmin: 100_000,
            kmax: 400_000,
            pmax: 0.2,
        },
        transport: Transport {
            mtu: 4096,
            ack_every: 16,
            urgent_acks: false,
            nak_interval: None,
            timeout: Duration::from_nanos(4096 << 8),
            retries: 7,
        },
        dcqcn: Dcqcn {
            notification: Notification::Cnp(Duration::from_micros(4)),
            initial_alpha: 1023.0 / 1024.0,
            alpha_kept: 1019.0 / 1024.0,
            alpha_period: Duration::from_micros(1),
            alpha_per_cnp: false,
            first_rate: None,
            cut_gain: 0.5,
            least_left: 0.5,
            min_rate: MBPS,
            cut_period: Duration::from_micros(4),
            clamp_target: false,
            clamp_after_timer: true,
            increase_period: Duration::from_micros(300),
            increase_bytes: Some(32_767 * 64),
            fast_steps: 1,
            additive_step: 5 * MBPS,
            hyper_step: 50 * MBPS,
            hyper_grows: true,
        },
        framing: Framing::ETHERNET,
        // The 394 quanta that a station may take at 100 Gb/s.
        pause_reaction: Duration::from_nanos(2017),
    };

    /// DCQCN as Zhu et al. give it (SIGCOMM 2015).
    pub const PAPER: Self = Self {
        switch: Switch { kmin: 5_000, kmax: 200_000, pmax: 0.01, ..Self::MLX5.switch },
        dcqcn: Dcqcn {
            notification: Notification::Cnp(Duration::from_micros(50)),
            initial_alpha: 1.0,
            alpha_kept: 255.0 / 256.0,
            alpha_period: Duration::from_micros(55),
            alpha_per_cnp: true,
            cut_period: Duration::ZERO,
            clamp_target: true,
            increase_period: Duration::from_micros(55),
            increase_bytes: Some(10_000_000),
            fast_steps: 5,
            additive_step: 40 * MBPS,
            hyper_step: 200 * MBPS,
            ..Self::MLX5.dcqcn
        },
        ..Self::MLX5
    };

    /// The defaults of ConWeave's ns-3 simulator.
    pub const CONWEAVE_NS3: Self = Self {
        switch: Switch {
            buffer: Buffer::Total(9 << 20),
            pause_share: 1.0 / 16.0,
            ..Self::MLX5.switch
        },
        transport: Transport {
            mtu: 1000,
            ack_every: 1,
            urgent_acks: true,
            nak_interval: Some(Duration::from_micros(4)),
            timeout: Duration::from_millis(4),
            ..Self::MLX5.transport
        },
        dcqcn: Dcqcn {
            notification: Notification::Ack,
            initial_alpha: 1.0,
            alpha_kept: 255.0 / 256.0,
            min_rate: 100 * MBPS,
            increase_bytes: None,
            additive_step: 40 * MBPS,
            hyper_step: 100 * MBPS,
            hyper_grows: false,
            ..Self::MLX5.dcqcn
        },
        framing: Framing::NS3,
        pause_reaction: Duration::ZERO,
    };

    /// Early marks, and an alpha with a short memory.
    pub const RESPONSIVE: Self = Self {
        switch: Switch { kmin: 50_000, kmax: 200_000, pmax: 1.0, ..Self::MLX5.switch },
        dcqcn: Dcqcn {
            alpha_kept: 0.75,
            additive_step: 5 * MBPS,
            hyper_step: 10 * MBPS,
            ..Self::MLX5.dcqcn
        },
        ..Self::MLX5
    };

    /// The presets by name, the default first.
    pub const PRESETS: [(&str, Self); 4] = [
        ("mlx5", Self::MLX5),
        ("paper", Self::PAPER),
        ("conweave-ns3", Self::CONWEAVE_NS3),
        ("responsive", Self::RESPONSIVE),
    ];
}
