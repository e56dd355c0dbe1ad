//! Reading TOML, with a hint for a misspelt key.

use std::path::Path;

use crate::{Error, Result};

/// For serde's "unknown field `x`, expected one of `y`, `z`": the nearest of the expected names.
fn suggestion(message: &str) -> Option<String> {
    let mut names = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    let unknown = names.next()?;
    let nearest =
        names.max_by(|a, b| strsim::jaro_winkler(unknown, a).total_cmp(&strsim::jaro_winkler(unknown, b)))?;
    Some(format!("Did you mean `{nearest}`?"))
}

/// The TOML `text` of the file at `path`.
pub(crate) fn parse_toml<T: serde::de::DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        Error::in_file(path, format!("{error}{}", suggestion(error.message()).unwrap_or_default()))
    })
}
