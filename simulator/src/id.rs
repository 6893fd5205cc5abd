//! Accounts, ARNs, and the ids that EMR and EC2 issue. Every id is drawn from a seed.

use std::{fmt, str::FromStr, sync::Arc};

use rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use uuid::Uuid;

use crate::catalogue;

/// An AWS account: twelve digits. The default is 123456789012.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccountId(u64);

impl AccountId {
    pub(crate) fn from_digits(text: &str) -> Option<Self> {
        if text.len() != 12 || !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        text.parse().ok().map(Self)
    }
}

impl Default for AccountId {
    fn default() -> Self {
        Self(123_456_789_012)
    }
}

impl FromStr for AccountId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::from_digits(text).ok_or_else(|| format!("`{text}` is not an account of 12 digits"))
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
pub struct Scope {
    /// The account.
    pub account: AccountId,
    /// The region's name.
    pub region: Arc<str>,
}

impl Scope {
    pub(crate) fn partition(&self) -> &'static str {
        catalogue::partition(&self.region)
    }

    /// Returns the ARN of an EMR resource, such as `cluster/j-…`.
    pub(crate) fn arn(&self, resource: fmt::Arguments) -> String {
        let Self { account, region } = self;
        format!(
            "arn:{}:elasticmapreduce:{region}:{account}:{resource}",
            self.partition()
        )
    }

    /// Returns the ARN of an IAM resource that was given by name, or already by ARN.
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
}

/// Hashes with FNV-1a, which unlike the standard hasher is the same on every machine and in every
/// release.
pub fn digest(parts: &[&[u8]]) -> u64 {
    const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x0100_0000_01b3;
    /// This byte ends each part, so that `["ab", "c"]` and `["a", "bc"]` differ.
    const SEPARATOR: u8 = 0xff;

    let mut hash = OFFSET_BASIS;
    for part in parts {
        for &byte in part.iter().chain(&[SEPARATOR]) {
            hash = (hash ^ u64::from(byte)).wrapping_mul(PRIME);
        }
    }
    hash
}

const BASE_36_DIGITS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// After its prefix, an id of EMR has this many digits in base 36.
const ID_LENGTH: u32 = 13;

/// A stream of random ids that depends only on a seed and a purpose.
///
/// The algorithm is named, so that a seed means the same in every release. It is a small one,
/// because every cluster holds a generator that is copied when the `auto` clock looks ahead.
#[derive(Debug, Clone)]
pub(crate) struct IdGenerator(Xoshiro256PlusPlus);

impl IdGenerator {
    /// Streams with the same seed and different purposes are independent.
    pub(crate) fn new(seed: u64, purpose: &[&str]) -> Self {
        let purpose: Vec<&[u8]> = purpose.iter().map(|part| part.as_bytes()).collect();
        let stream_seed = digest(&[&seed.to_le_bytes(), &digest(&purpose).to_le_bytes()]);
        Self(Xoshiro256PlusPlus::seed_from_u64(stream_seed))
    }

    pub(crate) fn number(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Returns true with the given chance, from 0 to 1.
    pub(crate) fn happens(&mut self, chance: f64) -> bool {
        (self.number() as f64) < chance * u64::MAX as f64
    }

    /// Returns a number whose first digit, of the 13 in base 36, is not zero.
    fn id_number(&mut self) -> u64 {
        const SMALLEST: u64 = 36u64.pow(ID_LENGTH - 1);
        SMALLEST + self.number() % (u64::MAX - SMALLEST)
    }

    /// Returns `prefix` followed by `length` digits and capital letters.
    pub(crate) fn text(&mut self, prefix: &str, length: usize) -> String {
        let mut text = prefix.to_owned();
        for _ in 0..length {
            text.push(base_36_digit(self.number()));
        }
        text
    }

    /// Returns a UUID of version 4.
    pub(crate) fn uuid(&mut self) -> String {
        let high = self.number();
        let low = self.number();
        let with_version = (high & !0xf000) | 0x4000;
        let with_variant = ((0x8000 | (low >> 50)) << 48) | (low & 0xffff_ffff_ffff);
        Uuid::from_u64_pair(with_version, with_variant).into()
    }
}

/// Returns the last digit of a number in base 36.
fn base_36_digit(number: u64) -> char {
    char::from(BASE_36_DIGITS[(number % 36) as usize])
}

fn base_36_digits(number: u64) -> [u8; ID_LENGTH as usize] {
    let mut digits = [0; ID_LENGTH as usize];
    let mut rest = number;
    for digit in digits.iter_mut().rev() {
        *digit = BASE_36_DIGITS[(rest % 36) as usize];
        rest /= 36;
    }
    digits
}

fn is_base_36(digits: &str) -> bool {
    let is_digit = |byte: u8| byte.is_ascii_digit() || byte.is_ascii_uppercase();
    digits.bytes().all(is_digit)
}

fn format_id(f: &mut fmt::Formatter, prefix: &str, number: u64) -> fmt::Result {
    let digits = base_36_digits(number);
    f.write_str(prefix)?;
    f.write_str(str::from_utf8(&digits).map_err(|_| fmt::Error)?)
}

fn parse_id(prefix: &str, text: &str) -> Option<u64> {
    let digits = text.strip_prefix(prefix)?;
    if digits.len() != ID_LENGTH as usize || !is_base_36(digits) {
        return None;
    }
    u64::from_str_radix(digits, 36).ok()
}

/// Returns whether `text` is the prefix and then letters and digits. It need not be an id that was
/// ever issued.
pub(crate) fn looks_like_id(prefix: &str, text: &str) -> bool {
    let Some(rest) = text.strip_prefix(prefix) else {
        return false;
    };
    !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// The id of a step. After `s-` it has 7 decimal digits, which follow from the 13 after them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct StepId(u64);

impl StepId {
    const PREFIX_LENGTH: usize = "s-0123456".len();

    pub(crate) fn generate(ids: &mut IdGenerator) -> Self {
        Self(ids.id_number())
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (prefix, digits) = text.split_at_checked(Self::PREFIX_LENGTH)?;
        let id = Self(parse_id("", digits)?);
        (prefix == id.prefix()).then_some(id)
    }

    fn prefix(self) -> String {
        format!("s-0{:06}", digest(&[&self.0.to_le_bytes()]) % 1_000_000)
    }
}

impl fmt::Display for StepId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        format_id(f, &self.prefix(), self.0)
    }
}

/// The id of an interactive session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SessionId(u64);

impl SessionId {
    const PREFIX: &str = "is-";

    pub(crate) fn generate(ids: &mut IdGenerator) -> Self {
        Self(ids.id_number())
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        parse_id(Self::PREFIX, text).map(Self)
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        format_id(f, Self::PREFIX, self.0)
    }
}

/// The id of a cluster. A world may choose one, of any length that AWS has ever issued, so this
/// holds the characters after `j-`, and then zeros.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ClusterId([u8; Self::MAX_LENGTH]);

impl ClusterId {
    const PREFIX: &str = "j-";
    pub(crate) const MAX_LENGTH: usize = 23;

    pub(crate) fn generate(ids: &mut IdGenerator) -> Self {
        Self::from_digits(&base_36_digits(ids.id_number()))
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(Self::PREFIX)?;
        let fits = (1..=Self::MAX_LENGTH).contains(&digits.len());
        (fits && is_base_36(digits)).then(|| Self::from_digits(digits.as_bytes()))
    }

    fn from_digits(digits: &[u8]) -> Self {
        let mut padded = [0; Self::MAX_LENGTH];
        padded[..digits.len()].copy_from_slice(digits);
        Self(padded)
    }
}

impl fmt::Display for ClusterId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let padded = str::from_utf8(&self.0).map_err(|_| fmt::Error)?;
        f.write_str(Self::PREFIX)?;
        f.write_str(padded.trim_end_matches('\0'))
    }
}

/// Whether a set of nodes is an instance group or an instance fleet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum NodeSetKind {
    Group,
    Fleet,
}

impl NodeSetKind {
    /// Returns the word that messages and the journal use.
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Group => "group",
            Self::Fleet => "fleet",
        }
    }

    fn id_prefix(self) -> &'static str {
        match self {
            Self::Group => "ig-",
            Self::Fleet => "if-",
        }
    }
}

/// The id of an instance group or an instance fleet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct NodeSetId {
    kind: NodeSetKind,
    number: u64,
}

impl NodeSetId {
    pub(crate) fn generate(kind: NodeSetKind, ids: &mut IdGenerator) -> Self {
        Self {
            kind,
            number: ids.id_number(),
        }
    }

    pub(crate) fn parse(kind: NodeSetKind, text: &str) -> Option<Self> {
        let number = parse_id(kind.id_prefix(), text)?;
        Some(Self { kind, number })
    }

    pub(crate) fn kind(self) -> NodeSetKind {
        self.kind
    }
}

impl fmt::Display for NodeSetId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        format_id(f, self.kind.id_prefix(), self.number)
    }
}

/// EMR's id of an instance. EC2's ids for it are derived from this one, so they take no memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct InstanceId(u64);

impl InstanceId {
    pub(crate) fn generate(ids: &mut IdGenerator) -> Self {
        Self(ids.id_number())
    }

    pub(crate) fn ec2_id(self) -> String {
        format!("i-0{:016x}", self.derive("instance"))
    }

    pub(crate) fn volume_id(self, device: &str) -> String {
        format!("vol-0{:016x}", self.derive(device))
    }

    fn derive(self, purpose: &str) -> u64 {
        digest(&[
            &self.0.to_le_bytes(),
            purpose.as_bytes(),
            &self.0.to_be_bytes(),
        ])
    }
}

impl fmt::Display for InstanceId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        format_id(f, "ci-", self.0)
    }
}

/// Returns whether the text could name a region or a service, and so is safe in ARNs and XML.
pub(crate) fn is_plain_name(name: &str) -> bool {
    (1..=40).contains(&name.len())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
