use serde::{Deserialize, Serialize};

use super::{error::Error, json::Json};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),+ $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(schemars::JsonSchema)]
        #[serde(transparent)]
        pub struct $name(pub i64);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                let id = text.trim().parse().map(Self);
                id.map_err(|_| Error::invalid(format!("'{text}' is not an id. Ids are whole numbers, such as 12.")))
            }
        }

        impl From<$name> for Json {
            fn from(id: $name) -> Self {
                id.0.into()
            }
        }
    )+};
}

ids! {
    /// A proposal. Its queue item, if it has one, and its pair share this id.
    ItemId,
    /// A table's identity, which a later table of the same name does not share.
    TableId,
    FieldId,
    RowId,
    /// One request to a judge. Each of its answers has a row in the decision log.
    DecisionId,
    /// One person's decision on one AI cell.
    ReviewId,
    /// One attempt to prove a set of a column's answers.
    ProofId,
    /// A guardrail card, and the `confirmationId` of the call that it holds.
    CardId,
    TaskId,
    AppId,
    /// A training run.
    RunId,
}
