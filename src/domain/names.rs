/// Declares an enum whose variants have one fixed name in JSON, in the database and on the command line.
macro_rules! names {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        $vis enum $name {
            $($(#[$doc])* #[doc = ""] #[doc = concat!("Its name is `", $text, "`.")] #[serde(rename = $text)] $variant),+
        }

        // A variant's description changes the shape of the schema, which is released. So the schema is that of a twin,
        // which lacks the line that is added above.
        const _: () = {
            $(#[$meta])*
            #[derive(schemars::JsonSchema)]
            #[allow(dead_code)]
            enum Twin { $($(#[$doc])* #[serde(rename = $text)] $variant),+ }

            impl schemars::JsonSchema for $name {
                fn schema_name() -> std::borrow::Cow<'static, str> {
                    stringify!($name).into()
                }

                fn schema_id() -> std::borrow::Cow<'static, str> {
                    concat!(module_path!(), "::", stringify!($name)).into()
                }

                fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                    Twin::json_schema(generator)
                }
            }
        };

        impl $name {
            /// Every variant, in the order of their declaration.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// Its name in JSON and on the command line.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::domain::error::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Self::ALL.iter().copied().find(|known| known.as_str() == text).ok_or_else(|| {
                    Self::Err::invalid(format!("'{text}' is not one of: {}.", [$($text),+].join(", ")))
                })
            }
        }
    };
}
