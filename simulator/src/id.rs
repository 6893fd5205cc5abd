//! Accounts, regions, and the ids that EMR and EC2 issue, drawn from a seed.

use std::{fmt, str::FromStr, sync::Arc};

use rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::catalogue;

/// An AWS account: twelve digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccountId(u64);

impl Default for AccountId {
    fn default() -> Self {
        Self(123_456_789_012)
    }
}

impl FromStr for AccountId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit());
        text.parse()
            .ok()
            .filter(|_| digits)
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not an account of 12 digits"))
    }
}

impl fmt::Display for AccountId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:012}", self.0)
    }
}

impl Serialize for AccountId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for AccountId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(de::Error::custom)
    }
}

/// One account in one region: the space within which EMR's resources can see each other.
#[derive(Debug, Clone)]
pub(crate) struct Scope {
    pub(crate) account: AccountId,
    pub(crate) region: Arc<str>,
}

impl Scope {
    pub(crate) fn partition(&self) -> &'static str {
        catalogue::partition(&self.region)
    }

    pub(crate) fn arn(&self, resource: fmt::Arguments) -> String {
        format!(
            "arn:{}:elasticmapreduce:{}:{}:{resource}",
            self.partition(),
            self.region,
            self.account
        )
    }

    /// The ARN of an IAM resource that was given by name or already by ARN.
    pub(crate) fn iam_arn(&self, kind: &str, name: &str) -> String {
        if name.starts_with("arn:") {
            return name.to_owned();
        }
        format!(
            "arn:{}:iam::{}:{kind}/{name}",
            self.partition(),
            self.account
        )
    }

    pub(crate) fn caller_arn(&self) -> String {
        self.iam_arn("user", "emr-sim")
    }
}

/// FNV-1a. Unlike the standard hasher it is the same on every machine and in every release.
pub(crate) fn digest(parts: &[&[u8]]) -> u64 {
    let bytes = parts.iter().flat_map(|part| part.iter().chain(&[0xff]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

const BASE_36: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// A stream of random ids that depends on nothing but what it was made from.
///
/// The algorithm is named, so that a seed means the same in every release. It is not ChaCha, since
/// every cluster holds one, which must be small and must be copied when the `auto` clock looks
/// ahead.
#[derive(Debug, Clone)]
pub(crate) struct Ids(Xoshiro256PlusPlus);

impl Ids {
    pub(crate) fn new(seed: u64, purpose: &[&str]) -> Self {
        let parts: Vec<&[u8]> = purpose.iter().map(|part| part.as_bytes()).collect();
        Self(Xoshiro256PlusPlus::seed_from_u64(digest(&[
            &seed.to_le_bytes(),
            &digest(&parts).to_le_bytes(),
        ])))
    }

    pub(crate) fn number(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// An id of 13 digits in base 36.
    pub(crate) fn next<Id: From<u64>>(&mut self) -> Id {
        const SMALLEST: u64 = 36u64.pow(12);
        Id::from(SMALLEST + self.number() % (u64::MAX - SMALLEST))
    }

    pub(crate) fn letters(&mut self, prefix: &str, count: usize) -> String {
        prefix
            .chars()
            .chain((0..count).map(|_| char::from(BASE_36[(self.number() % 36) as usize])))
            .collect()
    }

    pub(crate) fn uuid(&mut self) -> String {
        let (high, low) = (self.number(), self.number());
        let (version, variant) = (high & 0xfff | 0x4000, low >> 50 | 0x8000);
        format!(
            "{:08x}-{:04x}-{version:04x}-{variant:04x}-{:012x}",
            high >> 32,
            (high >> 16) as u16,
            low << 16 >> 16
        )
    }
}

macro_rules! emr_ids {
    ($($name:ident)*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(u64);

        impl From<u64> for $name {
            fn from(number: u64) -> Self {
                Self(number)
            }
        }
    )*};
}

emr_ids!(ClusterId NodeSetId StepId SessionId InstanceId);

fn spell(prefix: &str, number: u64) -> String {
    let digits = (0..13)
        .rev()
        .map(|place| char::from(BASE_36[(number / 36u64.pow(place) % 36) as usize]));
    let mut text = String::with_capacity(prefix.len() + 13);
    text.extend(prefix.chars().chain(digits));
    text
}

fn read(prefix: &str, text: &str) -> Option<u64> {
    let digits = text
        .strip_prefix(prefix)
        .filter(|digits| digits.len() == 13 && is_base_36(digits))?;
    u64::from_str_radix(digits, 36).ok()
}

fn is_base_36(digits: &str) -> bool {
    digits
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
}

/// Whether `text` is the prefix and then letters and digits, be it an id that was issued or not.
pub(crate) fn has_form(prefix: &str, text: &str) -> bool {
    text.strip_prefix(prefix)
        .is_some_and(|rest| !rest.is_empty() && rest.bytes().all(|it| it.is_ascii_alphanumeric()))
}

macro_rules! prefixed {
    ($($name:ident $prefix:literal),*) => {$(
        impl $name {
            pub(crate) fn parse(text: &str) -> Option<Self> {
                read($prefix, text).map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(&spell($prefix, self.0))
            }
        }
    )*};
}

prefixed!(ClusterId "j-", StepId "s-", SessionId "is-");

impl NodeSetId {
    fn prefix(fleet: bool) -> &'static str {
        if fleet { "if-" } else { "ig-" }
    }

    pub(crate) fn spell(self, fleet: bool) -> String {
        spell(Self::prefix(fleet), self.0)
    }

    pub(crate) fn parse(text: &str, fleet: bool) -> Option<Self> {
        read(Self::prefix(fleet), text).map(Self)
    }
}

/// An instance's other ids and its addresses all follow from its own, so they take no memory.
impl InstanceId {
    pub(crate) fn emr(self) -> String {
        spell("ci-", self.0)
    }

    pub(crate) fn derived(self, what: &str) -> u64 {
        digest(&[
            &self.0.to_le_bytes(),
            what.as_bytes(),
            &self.0.to_be_bytes(),
        ])
    }

    pub(crate) fn ec2(self) -> String {
        format!("i-0{:016x}", self.derived("instance"))
    }

    pub(crate) fn volume(self, device: &str) -> String {
        format!("vol-0{:016x}", self.derived(device))
    }
}
