//! Chooses which types to launch and which instances to remove. Nothing here changes any state.

use std::cmp::Reverse;

use super::definition::{NodeType, Strategy};

/// A type that EC2 can supply.
pub(super) struct Offer<'a> {
    pub(super) node_type: &'a NodeType,
    pub(super) price: f64,
    /// How many of the set's units are of this type.
    pub(super) units_held: u32,
}

impl Offer<'_> {
    /// The lowest rank is chosen first. A priority counts even where no strategy asks for it.
    fn rank(&self, strategy: Strategy) -> f64 {
        match strategy {
            Strategy::InOrder | Strategy::Prioritized => {
                self.node_type.priority.unwrap_or(f64::MAX)
            }
            Strategy::Cheapest => self.price / f64::from(self.node_type.weight),
            Strategy::Diversified => self.units_held.into(),
        }
    }
}

/// Returns the type of each instance to launch so that `missing` units are met.
///
/// Each time it takes the strategy's first choice among the types that do not overshoot. If they
/// all do, it takes the one that overshoots least. With no offer it returns nothing.
pub(super) fn types_to_launch<'a>(
    mut offers: Vec<Offer<'a>>,
    strategy: Strategy,
    mut missing: u32,
) -> Vec<&'a NodeType> {
    let mut chosen = Vec::new();
    while missing > 0 {
        let overshoot = |offer: &Offer| offer.node_type.weight.saturating_sub(missing);
        let best = offers.iter_mut().min_by(|first, second| {
            let by_rank = first.rank(strategy).total_cmp(&second.rank(strategy));
            overshoot(first).cmp(&overshoot(second)).then(by_rank)
        });
        let Some(best) = best else {
            break;
        };
        let weight = best.node_type.weight;
        chosen.push(best.node_type);
        best.units_held = best.units_held.saturating_add(weight);
        missing = missing.saturating_sub(weight);
    }
    chosen
}

/// How long an instance is spared when its set shrinks. The lowest rank goes first.
///
/// Ranks compare field by field, in this order, and `false` is lower than `true`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RemovalRank {
    /// The shrink policy lists the instance in `InstancesToProtect`.
    pub(super) is_protected: bool,
    /// The shrink policy does not list the instance in `InstancesToTerminate`.
    pub(super) is_unnamed: bool,
    /// The instance has finished starting.
    pub(super) has_run: bool,
}

/// An instance that could be removed.
pub(super) struct Candidate {
    /// The instance's place in its set, in which the oldest is first.
    pub(super) position: usize,
    pub(super) weight: u32,
    pub(super) rank: RemovalRank,
}

/// Returns the positions of the instances to remove, by rank and then newest first.
///
/// Their weights never add up to more than `spare`, so the set never falls below its goal.
pub(super) fn instances_to_remove(mut candidates: Vec<Candidate>, mut spare: u32) -> Vec<usize> {
    candidates.sort_by_key(|candidate| (candidate.rank, Reverse(candidate.position)));
    let mut positions = Vec::new();
    for candidate in candidates {
        if candidate.weight <= spare {
            spare -= candidate.weight;
            positions.push(candidate.position);
        }
    }
    positions
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::{super::definition::Bid, Strategy, *};
    use crate::catalogue::InstanceType;

    const ORDINARY: RemovalRank = RemovalRank {
        is_protected: false,
        is_unnamed: true,
        has_run: true,
    };

    fn node_type(weight: u32, priority: Option<f64>) -> NodeType {
        NodeType {
            instance_type: InstanceType::named("m5.xlarge").unwrap().into(),
            weight,
            bid: Bid::default(),
            priority,
            volumes: Vec::new(),
            ebs_optimized: None,
            custom_ami: None,
            configurations: Vec::new(),
        }
    }

    /// Each instance costs the same, so a heavier type is the cheaper.
    fn weights_chosen(types: &[NodeType], strategy: Strategy, missing: u32) -> Vec<u32> {
        let offer = |node_type| Offer {
            node_type,
            price: 1.0,
            units_held: 0,
        };
        let chosen = types_to_launch(types.iter().map(offer).collect(), strategy, missing);
        chosen.iter().map(|chosen| chosen.weight).collect()
    }

    fn weights_launched(types: &[NodeType], missing: u32) -> Vec<u32> {
        weights_chosen(types, Strategy::InOrder, missing)
    }

    fn ordinary_candidates(weights: &[u32]) -> Vec<Candidate> {
        let candidate = |(position, &weight)| Candidate {
            position,
            weight,
            rank: ORDINARY,
        };
        weights.iter().enumerate().map(candidate).collect()
    }

    #[test]
    fn the_first_type_that_fits_is_launched() {
        let types = [node_type(4, None), node_type(1, None)];
        assert_eq!(weights_launched(&types, 10), [4, 4, 1, 1]);
    }

    #[test]
    fn a_priority_goes_before_the_order_of_the_list() {
        let types = [
            node_type(4, None),
            node_type(2, Some(9.0)),
            node_type(3, Some(1.0)),
        ];
        assert_eq!(weights_launched(&types, 8), [3, 3, 2]);
    }

    #[test]
    fn the_cheapest_unit_is_launched_or_the_units_are_spread() {
        let types = [node_type(1, None), node_type(2, None)];
        assert_eq!(weights_chosen(&types, Strategy::Cheapest, 7), [2, 2, 2, 1]);
        assert_eq!(
            weights_chosen(&types, Strategy::Diversified, 8),
            [1, 2, 1, 1, 2, 1]
        );
    }

    #[test]
    fn if_every_type_overshoots_the_lightest_is_launched() {
        let types = [node_type(8, None), node_type(4, None)];
        assert_eq!(weights_launched(&types, 9), [8, 4]);
    }

    #[test]
    fn with_no_type_available_nothing_is_launched() {
        assert!(weights_launched(&[], 5).is_empty());
    }

    #[test]
    fn named_instances_go_first_then_unfinished_then_the_newest_and_protected_ones_last() {
        let mut candidates = ordinary_candidates(&[1; 5]);
        candidates[0].rank.is_unnamed = false;
        candidates[1].rank.has_run = false;
        candidates[4].rank.is_protected = true;
        assert_eq!(instances_to_remove(candidates, 5), [0, 1, 3, 2, 4]);
    }

    #[test]
    fn an_instance_that_weighs_more_than_is_spare_stays() {
        assert_eq!(
            instances_to_remove(ordinary_candidates(&[1, 1, 4]), 3),
            [1, 0]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_launch_meets_the_target_and_overshoots_by_less_than_one_instance(
            weights in vec(1..16u32, 1..5),
            missing in 0..200u32,
        ) {
            let types: Vec<_> = weights.iter().map(|&weight| node_type(weight, None)).collect();
            let launched: u32 = weights_launched(&types, missing).iter().sum();
            prop_assert!(launched >= missing);
            prop_assert!(launched - missing < *weights.iter().min().unwrap());
        }

        #[test]
        fn a_removal_stays_within_what_is_spare_and_leaves_nothing_unneeded(
            weights in vec(1..16u32, 0..20),
            spare in 0..100u32,
        ) {
            let removed = instances_to_remove(ordinary_candidates(&weights), spare);
            let removed_weight: u32 = removed.iter().map(|&position| weights[position]).sum();
            prop_assert!(removed_weight <= spare);
            for (position, &weight) in weights.iter().enumerate() {
                prop_assert!(removed.contains(&position) || weight > spare - removed_weight);
            }
        }
    }
}
