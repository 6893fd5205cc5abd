//! The macro that declares rules, and the types that it gives them.
//!
//! A declared rule's type holds the number of `{}` in its message. So a check that passes too few
//! or too many values does not compile.

use std::fmt::{Display, Write};

use super::refusal::{Failure, Refusal};
pub(super) use super::rule::{Basis, Effect::*, RefusalCause, Rule, Wording};

/// A rule by which a call is refused. Its message has `N` variable parts.
pub(crate) struct RefusalRule<const N: usize>(pub(super) Rule);

impl<const N: usize> RefusalRule<N> {
    pub(crate) fn rule(&self) -> &Rule {
        &self.0
    }

    /// Returns the refusal, with the message's variable parts filled in order.
    pub(crate) fn refusal_with(&'static self, values: [&dyn Display; N]) -> Refusal {
        Refusal {
            rule: &self.0,
            message: fill(self.0.message, &values),
            scripted: None,
            why: None,
        }
    }
}

impl RefusalRule<0> {
    pub(crate) fn refusal(&'static self) -> Refusal {
        self.refusal_with([])
    }

    pub(crate) fn refuse_if(&'static self, is_broken: bool) -> Result<(), Refusal> {
        if is_broken {
            Err(self.refusal())
        } else {
            Ok(())
        }
    }
}

/// A rule by which something fails after its call was accepted. Its message has `N` variable parts.
pub(crate) struct FailureRule<const N: usize>(pub(super) Rule);

impl<const N: usize> FailureRule<N> {
    pub(crate) fn rule(&self) -> &Rule {
        &self.0
    }

    /// Returns whether this is the rule behind a failure.
    pub(crate) fn is(&self, rule: &Rule) -> bool {
        std::ptr::eq(&self.0, rule)
    }

    /// Returns the failure, with the message's variable parts filled in order.
    pub(crate) fn failure_with(&'static self, values: [&dyn Display; N]) -> Failure {
        Failure::new(&self.0, fill(self.0.message, &values))
    }
}

impl FailureRule<0> {
    pub(crate) fn failure(&'static self) -> Failure {
        self.failure_with([])
    }
}

fn fill(template: &str, values: &[&dyn Display]) -> String {
    let mut message = String::new();
    let mut values = values.iter();
    for fixed_part in template.split("{}") {
        message.push_str(fixed_part);
        if let Some(value) = values.next() {
            write!(message, "{value}").expect("writing to a string cannot fail");
        }
    }
    message
}

/// Counts the `{}` in a message while the crate compiles.
pub(super) const fn count_variable_parts(message: &str) -> usize {
    let mut count = 0;
    let mut rest = message.as_bytes();
    while let [first, after_first @ ..] = rest {
        if *first == b'{' && matches!(after_first, [b'}', ..]) {
            count += 1;
        }
        rest = after_first;
    }
    count
}

/// Declares each rule as a static, and lists them all as `ALL`.
///
/// The doc comment says when the rule applies, and is shown to users. `cause` is `Request` unless
/// it is given. A rule that has `can_be_disabled` must be checked through the world.
macro_rules! rules {
    (@flag) => { false };
    (@flag $flag:literal) => { $flag };
    (@cause) => { RefusalCause::Request };
    (@cause $cause:ident) => { RefusalCause::$cause };
    ($(
        $(#[doc = $about:literal])+
        $name:ident: $kind:ident {
            effect: $effect:expr,
            $(cause: $cause:ident,)?
            $(can_be_disabled: $can_be_disabled:literal,)?
            basis: $basis:ident($source:expr),
            message: $wording:ident($message:literal),
        }
    )*) => {
        $(
            $(#[doc = $about])+
            pub(crate) static $name: $kind<{ count_variable_parts($message) }> = $kind(Rule {
                name: stringify!($name),
                about: concat!($($about),+),
                effect: $effect,
                cause: rules!(@cause $($cause)?),
                can_be_disabled: rules!(@flag $($can_be_disabled)?),
                basis: Basis::$basis,
                source: $source,
                wording: Wording::$wording,
                message: $message,
            });
        )*

        pub(super) static ALL: &[&Rule] = &[$(&$name.0),*];
    };
}
pub(super) use rules;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_empty_pair_of_braces_is_a_variable_part() {
        assert_eq!(count_variable_parts(""), 0);
        assert_eq!(count_variable_parts("{} of {x} and {}"), 2);
    }

    #[test]
    fn a_value_that_holds_braces_stays_text() {
        assert_eq!(fill("'{}' is not {}.", &[&"{}", &7]), "'{}' is not 7.");
    }
}
