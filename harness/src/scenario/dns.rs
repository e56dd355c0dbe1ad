//! A scenario's `[dns]` table.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use everyorder_kernel::dns::{Failure, Records};
use everyorder_node::Setup;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Span;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Name {
    a: Vec<Ipv4Addr>,
    aaaa: Vec<Ipv6Addr>,
    cname: Option<String>,
    mx: Vec<(u16, String)>,
    ns: Vec<String>,
    srv: Vec<(u16, u16, u16, String)>,
    txt: Vec<String>,
    error: Option<NameError>,
    latency: Span,
    /// Records that replace these, each from its time `at` on.
    later: Vec<Name>,
    at: Span,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
enum NameError {
    #[serde(rename = "ENOTFOUND")]
    NotFound,
    #[serde(rename = "ESERVFAIL")]
    ServerFailure,
    #[serde(rename = "EREFUSED")]
    Refused,
    #[serde(rename = "ETIMEOUT")]
    Timeout,
}

impl From<Name> for Records {
    fn from(name: Name) -> Self {
        Self {
            addresses: name
                .a
                .into_iter()
                .map(IpAddr::from)
                .chain(name.aaaa.into_iter().map(IpAddr::from))
                .collect(),
            alias: name.cname,
            mail: name.mx,
            text: name.txt,
            name_servers: name.ns,
            services: name.srv,
            failure: name.error.map(|error| match error {
                NameError::NotFound => Failure::NoSuchName,
                NameError::ServerFailure => Failure::ServerFailure,
                NameError::Refused => Failure::Refused,
                NameError::Timeout => Failure::TimedOut,
            }),
            latency: name.latency.0,
        }
    }
}

pub(super) fn add_names(setup: &mut Setup, names: BTreeMap<String, Name>) {
    for (name, mut records) in names {
        records.later.drain(..).for_each(|later| setup.zone.change(later.at.0, &name, later.into()));
        setup.zone.insert(&name, records.into());
    }
}
