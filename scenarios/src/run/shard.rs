//! One of several equal parts of some work, for a CI matrix.

use std::{
    iter::{Skip, StepBy},
    str::FromStr,
};

/// Every Nth item, starting with the Ith.
#[derive(Clone, Copy)]
pub struct Shard {
    /// Which part this is, counted from 1.
    number: usize,
    total: usize,
}

impl Shard {
    /// The one part that holds everything.
    pub const WHOLE: Self = Self {
        number: 1,
        total: 1,
    };

    /// Returns this part of some items.
    pub fn of<I: Iterator>(self, items: I) -> StepBy<Skip<I>> {
        items.skip(self.number - 1).step_by(self.total)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some((number, total)) = text.split_once('/')
            && let Ok(number) = number.parse()
            && let Ok(total) = total.parse()
            && (1..=total).contains(&number)
        {
            return Ok(Self { number, total });
        }
        Err("a shard is I/N, with I from 1 to N")
    }
}
