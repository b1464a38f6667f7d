//! The address of a model's server.

use std::net::IpAddr;

use parlor_api::{Result, agents::Provider, fail, reasons::AgentReason};
use url::{Host, Url};

use crate::keys;

/// `address` with a slash at its end, unless it would put a key on disk or on the network in the clear.
pub fn checked(provider: Provider, address: &str) -> Result<String> {
    let url = Url::parse(address).map_err(|error| AgentReason::BadAddress {
        cause: error.to_string(),
    })?;
    if !["http", "https"].contains(&url.scheme()) {
        fail!(AgentReason::BadAddress {
            cause: "it is neither http nor https".to_owned()
        });
    }
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        fail!(AgentReason::SecretInAddress {
            variable: keys::variables_of(provider)[0].to_owned()
        });
    }
    if url.scheme() == "http" && !is_on_this_machine(address) && provider != Provider::Compatible {
        fail!(
            Usage,
            "that address would send your {provider} key over the network in the clear. Use https."
        );
    }
    Ok(format!("{}/", url.as_str().trim_end_matches('/')))
}

pub fn is_on_this_machine(address: &str) -> bool {
    let Ok(url) = Url::parse(address) else {
        return false;
    };
    let is_own = |address: IpAddr| address.is_loopback() || address.is_unspecified();
    match url.host() {
        Some(Host::Ipv4(address)) => is_own(address.into()),
        Some(Host::Ipv6(address)) => is_own(address.to_canonical()),
        Some(Host::Domain(name)) => name.trim_end_matches('.') == "localhost",
        None => false,
    }
}
