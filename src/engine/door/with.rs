//! Options that a request has gained since its release. They stand beside it, so that a program which names each of the
//! request's fields still compiles.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};

use crate::domain::json::Json;

/// A request with more options, as its `with` method makes it. It is the same operation, and in JSON one flat object.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct With<Request, Options> {
    /// The request itself.
    #[serde(flatten)]
    pub request: Request,
    /// What is added to it.
    #[serde(flatten)]
    pub options: Options,
}

/// By hand, since serde's `flatten` cannot read users' JSON exactly.
impl<'de, Request: DeserializeOwned, Options: DeserializeOwned> Deserialize<'de> for With<Request, Options> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let whole = Json::deserialize(deserializer)?;
        Ok(Self { request: whole.to().map_err(Error::custom)?, options: whole.to().map_err(Error::custom)? })
    }
}

/// Gives a request its `with` method, and makes it an operation that runs as with no options.
macro_rules! takes_options {
    ($request:ty, $options:ty => $reply:ty) => {
        impl $request {
            /// The same request, with more options.
            pub fn with(self, options: $options) -> $crate::engine::With<Self, $options> {
                $crate::engine::With { request: self, options }
            }
        }

        impl Operation for $request {
            type Reply = $reply;
            const ABOUT: About = <$crate::engine::With<Self, $options>>::ABOUT;

            fn audit(&self) -> Option<String> {
                self.clone().with(Default::default()).audit()
            }

            fn run(self, cx: &Context) -> Result<Self::Reply> {
                self.with(Default::default()).run(cx)
            }
        }
    };
}

pub(in crate::engine) use takes_options;
