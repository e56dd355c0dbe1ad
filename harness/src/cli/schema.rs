//! `schema`: the JSON Schemas of our file formats, for editors.

use clap::ValueEnum;

use super::config::Config;
use super::write_out;
use crate::Result;
use crate::scenario::Scenario;

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    /// A scenario
    Scenario,
    /// everyorder.toml
    Config,
}

pub(super) fn schema(format: Format) -> Result<u8> {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    let schema = match format {
        Format::Scenario => generator.into_root_schema_for::<Scenario>(),
        Format::Config => generator.into_root_schema_for::<Config>(),
    };
    write_out(&format!("{:#}\n", schema.as_value()));
    Ok(0)
}
