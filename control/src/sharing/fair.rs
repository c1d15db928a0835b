//! Max-min fair division.

/// Gives each its demand, or else as much as any other gets.
pub fn shares(total: u32, demands: &[u32]) -> Vec<u32> {
    let mut modest_first = Vec::from_iter(0..demands.len());
    modest_first.sort_by_key(|&index| demands[index]);
    let (mut shares, mut left) = (vec![0; demands.len()], total);
    for (index, claimants) in modest_first.into_iter().zip((1..=demands.len() as u32).rev()) {
        shares[index] = demands[index].min(left / claimants);
        left -= shares[index];
    }
    shares
}

/// As [`shares`], and then spreads what is left over, so that each can grow without asking.
pub fn allowances(total: u32, demands: &[u32]) -> Vec<u32> {
    let needed = shares(total, demands);
    let spare = total - needed.iter().sum::<u32>();
    let extra = shares(spare, &vec![spare; demands.len()]);
    needed.into_iter().zip(extra).map(|(needed, extra)| needed + extra).collect()
}

/// Divides among owners, and then among each one's demands, which must be next to each other.
pub fn by_owner(
    divide: fn(u32, &[u32]) -> Vec<u32>,
    total: u32,
    demands: impl Iterator<Item = (u32, u32)>,
) -> Vec<u32> {
    let demands = Vec::from_iter(demands);
    let owners = demands.chunk_by(|a, b| a.0 == b.0);
    let owners = Vec::from_iter(owners.map(|own| Vec::from_iter(own.iter().map(|it| it.1))));
    let sums = Vec::from_iter(owners.iter().map(|own| sum(own.iter().copied())));
    let parts = divide(total, &sums).into_iter().zip(&owners);
    parts.flat_map(|(part, own)| divide(part, own)).collect()
}

/// Demands are not trusted to fit.
pub fn sum(demands: impl Iterator<Item = u32>) -> u32 {
    demands.fold(0, u32::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_modest_are_served_and_the_greedy_split_the_rest() {
        assert_eq!(shares(100, &[u32::MAX, 10, 60, 0]), [45, 10, 45, 0]);
        assert_eq!(shares(100, &[30, 10]), [30, 10]);
        assert_eq!(shares(2, &[5, 5, 5]), [0, 1, 1]);
    }

    #[test]
    fn allowances_spread_all_of_the_total() {
        assert_eq!(allowances(101, &[30, 10, 0]), [50, 30, 21]);
        assert_eq!(allowances(10, &[30, 10, 0]), [5, 5, 0]);
        assert!(allowances(10, &[]).is_empty());
    }

    #[test]
    fn an_owner_gains_nothing_by_splitting_its_demand() {
        let demands = [(1, u32::MAX), (1, u32::MAX), (1, 2), (7, 90)];
        assert_eq!(by_owner(shares, 100, demands.into_iter()), [24, 24, 2, 50]);
    }
}
