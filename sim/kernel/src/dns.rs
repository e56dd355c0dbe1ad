//! The names that the simulated network knows. Any other name does not exist.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::Time;

/// Resolvers give up on longer chains of aliases.
const MOST_ALIASES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    NoSuchName,
    /// The name exists, but has no record of that type.
    NoData,
    ServerFailure,
    Refused,
    TimedOut,
}

#[derive(Clone, Debug, Default)]
pub struct Records {
    pub addresses: Vec<IpAddr>,
    pub alias: Option<String>,
    /// Priority and exchange.
    pub mail: Vec<(u16, String)>,
    pub text: Vec<String>,
    pub name_servers: Vec<String>,
    /// Priority, weight, port and target.
    pub services: Vec<(u16, u16, u16, String)>,
    pub failure: Option<Failure>,
    pub latency: Time,
}

#[derive(Clone, Debug, Default)]
pub struct Zone {
    names: BTreeMap<String, Records>,
    /// Records that take the place of a name's from some moment on.
    changes: BTreeMap<(Time, String), Records>,
}

fn canonical(name: &str) -> String {
    name.trim_end_matches('.').to_ascii_lowercase()
}

/// As `inet_aton`: up to four numbers in C's notation, of which the last fills the remaining bytes.
fn parse_short_ipv4(name: &str) -> Option<IpAddr> {
    let number = |part: &str| match part.as_bytes() {
        [b'0', b'x' | b'X', ..] => u32::from_str_radix(&part[2..], 16).ok(),
        [b'0', ..] => u32::from_str_radix(part, 8).ok(),
        [b'1'..=b'9', ..] => part.parse().ok(),
        _ => None,
    };
    let mut parts = name.split('.').map(number).collect::<Option<Vec<_>>>()?;
    let mut octets = parts.pop()?.to_be_bytes();
    if parts.len() > 3 {
        return None;
    }
    for (octet, part) in octets.iter_mut().zip(parts) {
        *octet = u8::try_from(part).ok().filter(|_| *octet == 0)?;
    }
    Some(octets.into())
}

impl Zone {
    pub fn insert(&mut self, name: &str, records: Records) {
        self.names.insert(canonical(name), records);
    }

    pub fn change(&mut self, at: Time, name: &str, records: Records) {
        self.changes.insert((at, canonical(name)), records);
    }

    pub(crate) fn as_of(&self, now: Time) -> Self {
        let changes = self.changes.iter().take_while(|((at, _), _)| *at <= now);
        let mut names = self.names.clone();
        names.extend(changes.map(|((_, name), records)| (name.clone(), records.clone())));
        Self { names, changes: BTreeMap::new() }
    }

    pub fn knows(&self, name: &str) -> bool {
        self.names.contains_key(&canonical(name))
    }

    pub(crate) fn records_mut(&mut self, name: &str) -> Option<&mut Records> {
        self.names.get_mut(&canonical(name))
    }

    pub fn latency(&self, name: &str) -> Time {
        self.names.get(&canonical(name)).map_or(Time::ZERO, |records| records.latency)
    }

    /// The records of this very name.
    pub fn records(&self, name: &str) -> Result<&Records, Failure> {
        let records = self.names.get(&canonical(name)).ok_or(Failure::NoSuchName)?;
        records.failure.map_or(Ok(records), Err)
    }

    /// The records at the end of the name's aliases.
    pub fn resolve(&self, name: &str) -> Result<&Records, Failure> {
        let mut records = self.records(name)?;
        for _ in 0..MOST_ALIASES {
            match &records.alias {
                Some(alias) => records = self.records(alias)?,
                None => return Ok(records),
            }
        }
        Err(Failure::ServerFailure)
    }

    /// `getaddrinfo`: a literal, then the hosts file, then DNS.
    pub fn lookup(&self, name: &str) -> Result<Vec<IpAddr>, Failure> {
        match (name.parse().ok().or_else(|| parse_short_ipv4(name)), canonical(name).as_str()) {
            (Some(address), _) => Ok(vec![address]),
            (_, "localhost") => Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]),
            _ => self.resolve(name).map(|records| records.addresses.clone()),
        }
    }

    /// The names that have this address.
    pub fn reverse(&self, address: IpAddr) -> Vec<String> {
        let owners = self.names.iter().filter(|(_, records)| records.addresses.contains(&address));
        address
            .is_loopback()
            .then(|| "localhost".into())
            .into_iter()
            .chain(owners.map(|(name, _)| name.clone()))
            .collect()
    }
}
