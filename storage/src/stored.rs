//! Stored types are declared apart from those that the logic uses, so that a change to the logic
//! cannot change a file by accident: it fails to compile until the format is decided.

use sinkward_numbers::Stream;
use sinkward_numbers::curve::{Curve, Moments};
use sinkward_protocol::AgentSet;

/// The form in which a file holds an `L`.
pub trait Stored<L> {
    /// The stored form of a value.
    fn store(value: &L) -> Self;
    /// The value of a stored form.
    fn load(self) -> L;
}

/// Declares stored structs and enums, each `for` a type of the logic with fields or variants of the
/// same names. Fields that are not stored follow a semicolon, with the values that they get.
#[macro_export]
macro_rules! stored {
    () => {};
    ($(#[$doc:meta])* $vis:vis struct $name:ident for $logic:path {
        $($field:ident: $kind:ty),* $(,)? $(; $($unstored:ident = $value:expr),*)?
    } $($rest:tt)*) => {
        $(#[$doc])*
        #[derive(serde::Serialize, serde::Deserialize)]
        $vis struct $name { $(pub $field: $kind),* }

        impl $crate::Stored<$logic> for $name {
            fn store(value: &$logic) -> Self {
                Self { $($field: $crate::Stored::store(&value.$field)),* }
            }

            fn load(self) -> $logic {
                $logic { $($field: $crate::Stored::load(self.$field),)* $($($unstored: $value),*)? }
            }
        }
        $crate::stored! { $($rest)* }
    };
    ($(#[$doc:meta])* $vis:vis enum $name:ident for $logic:ty { $($variant:ident),* } $($rest:tt)*) => {
        $(#[$doc])*
        #[derive(serde::Serialize, serde::Deserialize)]
        $vis enum $name { $($variant),* }

        impl $crate::Stored<$logic> for $name {
            fn store(value: &$logic) -> Self {
                type Logic = $logic;
                match value { $(Logic::$variant => Self::$variant),* }
            }

            fn load(self) -> $logic {
                match self { $(Self::$variant => <$logic>::$variant),* }
            }
        }
        $crate::stored! { $($rest)* }
    };
}

macro_rules! stored_as_they_are {
    ($($kind:ty),*) => {$(
        impl Stored<$kind> for $kind {
            #[inline]
            fn store(value: &$kind) -> Self {
                Clone::clone(value)
            }

            #[inline]
            fn load(self) -> $kind {
                self
            }
        }
    )*};
}

stored_as_they_are!(
    bool, u8, u16, u32, u64, usize, i64, i128, f32, f64, String, Stream, Moments, AgentSet
);

impl<L, S: Stored<L>> Stored<Vec<L>> for Vec<S> {
    fn store(values: &Vec<L>) -> Self {
        values.iter().map(S::store).collect()
    }

    fn load(self) -> Vec<L> {
        self.into_iter().map(S::load).collect()
    }
}

impl<L, S: Stored<L>> Stored<Option<L>> for Option<S> {
    fn store(value: &Option<L>) -> Self {
        value.as_ref().map(S::store)
    }

    fn load(self) -> Option<L> {
        self.map(S::load)
    }
}

impl<L, S: Stored<L>> Stored<Box<L>> for Box<S> {
    fn store(value: &Box<L>) -> Self {
        Box::new(S::store(value))
    }

    fn load(self) -> Box<L> {
        Box::new(S::load(*self))
    }
}

impl<K, L, R: Stored<K>, S: Stored<L>> Stored<(K, L)> for (R, S) {
    fn store((first, second): &(K, L)) -> Self {
        (R::store(first), S::store(second))
    }

    fn load(self) -> (K, L) {
        (self.0.load(), self.1.load())
    }
}

impl<L: Clone, S: Stored<L>> Stored<Curve<L>> for Curve<S> {
    fn store(curve: &Curve<L>) -> Self {
        curve.clone().map(|point| S::store(&point))
    }

    fn load(self) -> Curve<L> {
        self.map(S::load)
    }
}
