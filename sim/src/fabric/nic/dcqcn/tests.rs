use super::*;
use crate::fabric::settings::Settings;

const US: u64 = 1000;

fn after_cnps(dcqcn: &Dcqcn, times: &[u64]) -> RateLimiter {
    let mut limiter = RateLimiter::new(100_000_000_000);
    times.iter().for_each(|time| limiter.notify(time * US, dcqcn));
    limiter
}

fn assert_gbps(limiter: &mut RateLimiter, dcqcn: &Dcqcn, rates: &[(u64, f64)]) {
    for &(time, expected) in rates {
        let rate = limiter.rate(time * US, dcqcn) / 1e9;
        assert!((rate - expected).abs() < 1e-6, "at {time} us: {rate}, not {expected}");
    }
}

#[test]
fn the_paper_halves_and_recovers_in_five_steps_before_it_adds() {
    let dcqcn = Settings::PAPER.dcqcn;
    let mut limiter = after_cnps(&dcqcn, &[0, 50]);
    let fifth = 50.0 - 25.0 / 32.0;
    let rates = [(104, 25.0), (105, 37.5), (325, fifth), (380, f64::midpoint(fifth, 50.04))];
    assert_gbps(&mut limiter, &dcqcn, &rates);
}

#[test]
fn the_paper_lets_alpha_decay_between_cnps() {
    let dcqcn = Dcqcn { increase_period: std::time::Duration::MAX / 2, ..Settings::PAPER.dcqcn };
    let mut limiter = after_cnps(&dcqcn, &[0, 550]);
    assert_gbps(&mut limiter, &dcqcn, &[(550, 50.0 * (1.0 - dcqcn.alpha_kept.powi(10) / 2.0))]);
}

#[test]
fn cuts_are_a_period_apart_and_keep_the_target_until_an_increase() {
    let dcqcn = Settings::CONWEAVE_NS3.dcqcn;
    let mut limiter = after_cnps(&dcqcn, &[0, 1, 2, 3]);
    assert_gbps(&mut limiter, &dcqcn, &[(3, 50.0), (4, 25.0), (303, 25.0), (304, 62.5)]);
    limiter.notify(305 * US, &dcqcn);
    let mut rate = limiter.rate(305 * US, &dcqcn) / 1e9;
    for (time, target) in [(605, 62.5), (905, 62.54), (1205, 62.64), (1505, 62.74)] {
        rate = rate.midpoint(target);
        assert_gbps(&mut limiter, &dcqcn, &[(time, rate)]);
    }
}

#[test]
fn hyper_increase_needs_both_the_timer_and_the_byte_counter() {
    let dcqcn = Dcqcn { clamp_target: true, ..Settings::MLX5.dcqcn };
    let mut limiter = after_cnps(&dcqcn, &[0, 4]);
    let mut step = |time: u64, bytes| {
        let before = limiter.target;
        limiter.rate(time * US, &dcqcn);
        limiter.sent(bytes, &dcqcn);
        ((limiter.target - before) / 1e6).round()
    };
    assert_eq!([step(304, 0), step(604, 0), step(904, 0)], [0.0, 5.0, 5.0]);
    assert_eq!([(); 4].map(|()| step(904, 3_000_000)), [5.0, 5.0, 50.0, 100.0]);
}

#[test]
fn the_first_cut_goes_by_its_own_rate_and_alpha_and_by_the_gain_and_its_limit() {
    let usual = Dcqcn { initial_alpha: 0.5, ..Settings::MLX5.dcqcn };
    let cases = [
        (usual, 75.0),
        (Dcqcn { first_rate: Some(40_000_000_000), ..usual }, 30.0),
        (Dcqcn { cut_gain: 1.0, ..usual }, 50.0),
        (Dcqcn { least_left: 0.9, ..usual }, 90.0),
    ];
    for (dcqcn, rate) in cases {
        assert_gbps(&mut after_cnps(&dcqcn, &[0]), &dcqcn, &[(0, rate)]);
    }
}

#[test]
fn alpha_rises_once_in_a_period_with_cnps_and_falls_in_one_without() {
    let dcqcn = Dcqcn { initial_alpha: 0.5, ..Settings::RESPONSIVE.dcqcn };
    let limiter = after_cnps(&dcqcn, &[0, 0, 0, 3]);
    assert_eq!(limiter.alpha, (0.5 * 0.75 + 0.25) * 0.75 * 0.75);
}

#[test]
fn an_increase_lets_the_next_cut_lower_the_target_unless_it_is_a_timers_that_does_not_count() {
    for (clamp_after_timer, bytes, target) in
        [(true, 0, 75.0), (false, 0, 100.0), (false, 1 << 22, 87.5)]
    {
        let dcqcn = Dcqcn { clamp_after_timer, initial_alpha: 1.0, ..Settings::MLX5.dcqcn };
        let mut limiter = after_cnps(&dcqcn, &[0]);
        limiter.rate(300 * US, &dcqcn);
        limiter.sent(bytes, &dcqcn);
        limiter.notify(301 * US, &dcqcn);
        assert_eq!(limiter.target / 1e9, target);
    }
}

#[test]
fn the_rate_keeps_to_its_floor_and_comes_back_to_the_line() {
    let dcqcn = Settings::MLX5.dcqcn;
    let mut limiter = after_cnps(&dcqcn, &Vec::from_iter(0..200));
    assert_gbps(&mut limiter, &dcqcn, &[(200, 0.001), (3_600_000_000, 100.0)]);
    assert_eq!(limiter.next_change(), NEVER);
}
