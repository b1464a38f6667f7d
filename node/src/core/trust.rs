//! Whom this node trusts, and what it calls them.

use parlor_api::{Result, Who};
use parlor_crypto::{Fingerprint, PublicKey};

use super::State;

impl State {
    /// Whether this node reads `node`, and lets it read. It trusts itself. A trust that is on hold after a
    /// restore does not count, although its alias does.
    pub fn is_trusted(&self, node: &PublicKey) -> bool {
        *node == self.me || self.keyring.get(&node.fingerprint()).is_some()
    }

    /// A node under this node's own name for it.
    pub fn who(&self, key: PublicKey) -> Who {
        self.who_is(key.fingerprint(), None)
    }

    pub fn who_is(&self, fingerprint: Fingerprint, session: Option<String>) -> Who {
        let own = (fingerprint == self.me.fingerprint()).then(|| Who::SELF.to_owned());
        Who {
            fingerprint,
            alias: own.or_else(|| Some(self.keyring.entry(&fingerprint)?.alias.clone())),
            session,
        }
    }

    pub(super) fn put_trust_on_hold(&mut self) -> Result<()> {
        let mut keyring = self.keyring.clone();
        for (who, _) in self.keyring.iter() {
            keyring.set_on_hold(who, true);
        }
        if keyring == self.keyring {
            Ok(())
        } else {
            self.set_keyring(keyring)
        }
    }
}
