//! Lets a number or a boolean be written in quotes, wherever one is wanted. Templates and Terraform
//! files have them so.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// Wraps a value that is to be read. It also wraps each deserializer, visitor and accessor on the
/// way down, so that every scalar inside the value is read through it.
pub(crate) struct MaybeQuoted<T>(pub(crate) T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for MaybeQuoted<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(MaybeQuoted(deserializer)).map(Self)
    }
}

/// Writes deserializer methods that read a scalar as text, and then parse that text.
macro_rules! parse_text {
    ($($method:ident => $visit:ident, $wanted:literal;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            let text = String::deserialize(self.0)?;
            match text.trim().replace('_', "").to_lowercase().parse() {
                Ok(value) => visitor.$visit(value),
                Err(_) => Err(Error::custom(format_args!("`{text:.40}` is not {}", $wanted))),
            }
        }
    )*};
}

/// Writes deserializer methods that call the inner deserializer, with the visitor put through
/// `$wrap`.
macro_rules! forward {
    ($wrap:path: $($method:ident($($name:ident: $kind:ty),*)),*) => {$(
        fn $method<V: Visitor<'de>>(
            self,
            $($name: $kind,)*
            visitor: V,
        ) -> Result<V::Value, D::Error> {
            self.0.$method($($name,)* $wrap(visitor))
        }
    )*};
}

type Name = &'static str;

impl<'de, D: Deserializer<'de>> Deserializer<'de> for MaybeQuoted<D> {
    type Error = D::Error;

    parse_text! {
        deserialize_bool => visit_bool, "true or false";
        deserialize_u8 => visit_u8, "a whole number from 0 to 255";
        deserialize_u16 => visit_u16, "a whole number from 0 to 65535";
        deserialize_u32 => visit_u32, "a whole number from 0 to 4294967295";
        deserialize_u64 => visit_u64, "a whole number, 0 or more";
        deserialize_i32 => visit_i32, "a whole number of at most nine digits";
        deserialize_i64 => visit_i64, "a whole number";
        deserialize_f64 => visit_f64, "a number";
    }
    // These hold further values, which may be quoted too.
    forward!(MaybeQuoted:
        deserialize_option(),
        deserialize_seq(),
        deserialize_map(),
        deserialize_newtype_struct(name: Name),
        deserialize_struct(name: Name, fields: &'static [Name])
    );
    // These are read as they are written.
    forward!(std::convert::identity:
        deserialize_any(),
        deserialize_str(),
        deserialize_string(),
        deserialize_identifier(),
        deserialize_ignored_any(),
        deserialize_enum(name: Name, variants: &'static [Name])
    );
    serde::forward_to_deserialize_any! {
        i8 i16 f32 char bytes byte_buf unit unit_struct tuple tuple_struct
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for MaybeQuoted<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_none<E: Error>(self) -> Result<V::Value, E> {
        self.0.visit_none()
    }

    fn visit_unit<E: Error>(self) -> Result<V::Value, E> {
        self.0.visit_unit()
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.0.visit_some(MaybeQuoted(inner))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.0.visit_newtype_struct(MaybeQuoted(inner))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        self.0.visit_seq(MaybeQuoted(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<V::Value, A::Error> {
        self.0.visit_map(MaybeQuoted(members))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for MaybeQuoted<A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.0.next_element_seed(MaybeQuoted(seed))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for MaybeQuoted<A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.0.next_key_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(MaybeQuoted(seed))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for MaybeQuoted<S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(MaybeQuoted(deserializer))
    }
}
