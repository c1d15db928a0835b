use super::*;
use crate::fabric::settings::Notification;

fn with(assignment: &str) -> Result<Settings, String> {
    let mut settings = Settings::MLX5;
    let result = settings.set(assignment).and_then(|()| settings.check());
    result.map(|()| settings).map_err(|error| error.to_string())
}

#[test]
fn the_default_has_the_values_that_nvidia_lists() {
    let listed = "dce_tcp_g=1019 dce_tcp_rtt=1 initial_alpha_value=1023 rpg_gd=11 rpg_min_rate=1 \
        rate_to_set_on_first_cnp=0 rpg_min_dec_fac=50 rate_reduce_monitor_period=4 rpg_ai_rate=5 \
        rpg_time_reset=300 rpg_byte_reset=32767 rpg_threshold=1 rpg_hai_rate=50 clamp_tgt_rate=0";
    for assignment in listed.split(' ') {
        assert_eq!(with(assignment), Ok(Settings::MLX5), "{assignment}");
    }
}

#[test]
fn what_is_printed_is_read_back() {
    for (name, preset) in Settings::PRESETS {
        let mut settings = Settings::MLX5;
        preset.changes_from(&Settings::MLX5).iter().for_each(|set| settings.set(set).unwrap());
        if preset.dcqcn.notification == Notification::Ack {
            (settings.framing, settings.dcqcn.notification) = (preset.framing, Notification::Ack);
        }
        assert_eq!(Settings::preset(&name.to_uppercase()), Ok(settings));
    }
    for key in KEYS {
        for text in [key.range.start(), key.range.end()].map(|end| key.unit.write(*end)) {
            let mut settings = Settings::MLX5;
            settings.set(&format!("{}={text}", key.name)).unwrap();
            assert_eq!(key.text(&settings), Some(text), "{}", key.name);
        }
    }
}

#[test]
fn a_bare_number_is_in_the_unit_of_mlx5() {
    assert_eq!(with("rpg_time_reset=1500").unwrap(), with(" RPG_TIME_RESET = 1.5 ms").unwrap());
    assert_eq!(with("rpg_ai_rate=2000").unwrap(), with("rpg-ai-rate=2Gb/s").unwrap());
    assert_eq!(with("rpg_min_dec_fac=80").unwrap(), with("rpg_min_dec_fac=80%").unwrap());
}

#[test]
fn a_refusal_names_its_cause() {
    for (assignment, cause) in [
        ("rpg_time_rest=5", r#""rpg_time_rest": the nearest is rpg_time_reset"#),
        ("kmin", "write KEY=VALUE"),
        ("kmin=1MB", "above kmax"),
        ("mtu=1001", "a multiple of 4 from 256 to 4096"),
        ("timeout=14", "from 8us to 10s, with its unit"),
        ("rpg_time_reset=0", "from 1 to 131071 us"),
        ("rpg_min_rate=nan", "from 1 to"),
        ("pfc=maybe", "0 or 1"),
    ] {
        let message = with(assignment).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    assert!(Settings::preset("mlx").unwrap_err().to_string().contains("mlx5, paper"));
}

#[test]
fn only_what_mlx5_does_not_take_is_changed_to_suit_it() {
    let nearest = |settings| mlx5::nearest(settings, 100_000_000_000).changes_from(&settings);
    assert!(nearest(Settings::MLX5).is_empty() && nearest(Settings::RESPONSIVE).is_empty());
    let paper = "initial_alpha_value=1023 rate_reduce_monitor_period=1 rpg_byte_reset=32767";
    assert_eq!(nearest(Settings::PAPER).join(" "), format!("{paper} alpha_per_cnp=0"));
    assert!(nearest(Settings::CONWEAVE_NS3).contains(&"min_time_between_cnps=4".into()));
    assert_eq!(nearest(with("rpg_ai_rate=400G").unwrap()), ["rpg_ai_rate=100000"]);
    assert_eq!(nearest(with("dce_tcp_rtt=2.6").unwrap()), ["dce_tcp_rtt=3"]);
}
