//! What a file's name says about it.

use std::ffi::OsStr;

/// Files and folders that hold credentials.
const CREDENTIALS: &[&str] = &[
    ".aws",
    ".azure",
    ".credentials.json",
    ".dev.vars",
    ".docker",
    ".dockercfg",
    ".envrc",
    ".git-credentials",
    ".gnupg",
    ".htpasswd",
    ".kube",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".secrets",
    ".ssh",
    ".terraformrc",
    ".vault-token",
    ".yarnrc.yml",
    "_netrc",
    "application_default_credentials.json",
    "auth.json",
    "credentials.json",
    "credentials.toml",
    "credentials.yaml",
    "credentials.yml",
    "kubeconfig",
    "oauth_creds.json",
    "secrets.json",
    "secrets.tfvars",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
    "terraform.tfvars",
    "token.json",
];
const CREDENTIAL_STARTS: &[&str] = &[".env.", ".env-", ".env_"];
const CREDENTIAL_ENDINGS: &[&str] = &[
    ".env",
    ".jks",
    ".kdbx",
    ".key",
    ".keystore",
    ".keytab",
    ".p12",
    ".p8",
    ".pfx",
    ".ppk",
    ".tfstate",
];
const SSH_KEYS: &[&str] = &["id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];
/// `.env.example` shows which variables there are, and not their values.
const EXAMPLE_ENDINGS: &[&str] = &[".dist", ".example", ".sample", ".template"];
/// What editors and packers add to the name of a copy.
const COPY_ENDINGS: &[&str] = &[
    "~", ".bak", ".bz2", ".gz", ".old", ".orig", ".save", ".swp", ".tar", ".xz", ".zip", ".zst",
];

/// Files that a harness takes as its instructions or configuration, wherever in a project they lie.
const INSTRUCTIONS: &[&str] = &[
    "agent.md",
    "agents.md",
    "agents.override.md",
    "claude.local.md",
    "claude.md",
    "context.md",
    "copilot-instructions.md",
    "gemini.md",
    "opencode.json",
    "opencode.jsonc",
    "skill.md",
];
/// With any extension, these name commands that git's hooks run.
const HOOK_CONFIGURATIONS: &[&str] = &["lefthook.", "lefthook-local."];
const HARNESS_FOLDERS: &[&str] = &[".agents", ".claude", ".codex", ".gemini", ".opencode"];

/// A name as the disks that tell fewest names apart see it: with no case, and no invisible marks.
pub struct FoldedName(String);

impl FoldedName {
    pub fn of(name: &OsStr) -> Self {
        let is_invisible = |c: char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
        // By way of upper case, so that `ſ` becomes `s`.
        Self(
            name.to_string_lossy()
                .replace(is_invisible, "")
                .to_uppercase()
                .to_lowercase(),
        )
    }

    pub fn is_git(&self) -> bool {
        self.0 == ".git"
    }

    pub fn is_hidden(&self) -> bool {
        self.0.starts_with('.')
    }

    pub fn is_credential(&self) -> bool {
        let name = self.original();
        if ends_with_any(name, EXAMPLE_ENDINGS) {
            return false;
        }
        let is_ssh_key =
            SSH_KEYS.iter().any(|key| name.starts_with(key)) && !name.ends_with(".pub");
        let is_oauth_client = name.starts_with("client_secret") && name.ends_with(".json");
        is_ssh_key
            || is_oauth_client
            || CREDENTIAL_STARTS
                .iter()
                .any(|start| name.starts_with(start))
            || CREDENTIALS.contains(&name)
            || ends_with_any(name, CREDENTIAL_ENDINGS)
    }

    /// As AWS and Cargo call theirs. A folder of this name is usually source code.
    pub fn is_credential_if_a_file(&self) -> bool {
        self.original() == "credentials"
    }

    /// Whether everything in a folder of this name is a credential.
    pub fn is_credential_folder(&self) -> bool {
        self.is_hidden() && CREDENTIALS.contains(&self.original())
    }

    pub fn is_backup(&self) -> bool {
        self.original().ends_with(".backup")
    }

    pub fn is_harness_folder(&self) -> bool {
        HARNESS_FOLDERS.contains(&self.0.as_str())
    }

    /// Whether git, a harness or an editor may obey or run what it finds under this name.
    pub fn is_obeyed(&self) -> bool {
        self.is_hidden()
            || INSTRUCTIONS.contains(&self.0.as_str())
            || HOOK_CONFIGURATIONS
                .iter()
                .any(|start| self.0.starts_with(start))
    }

    /// The name of the file that this is a copy of, or else its own.
    fn original(&self) -> &str {
        let mut name = self.0.as_str();
        while let Some(shorter) = COPY_ENDINGS
            .iter()
            .find_map(|ending| name.strip_suffix(ending))
        {
            name = shorter;
        }
        name
    }
}

fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folded(name: &str) -> FoldedName {
        FoldedName::of(name.as_ref())
    }

    #[test]
    fn credentials_are_known_however_they_are_spelled_or_copied() {
        for name in [
            ".env",
            ".ENV",
            ".env.local",
            "prod.env",
            ".npmrc~",
            "id_rsa.old",
            "tls.key.bak.gz",
        ] {
            assert!(folded(name).is_credential(), "{name}");
        }
        for name in [
            ".env.example",
            "id_rsa.pub",
            "env.rs",
            "keys.rs",
            "credentials.rs",
            "build.log",
        ] {
            assert!(!folded(name).is_credential(), "{name}");
        }
    }

    #[test]
    fn instructions_are_known_on_a_disk_that_folds_names() {
        for name in [
            "CLAUDE.md",
            "Agents.MD",
            "AGENTſ.md",
            "\u{200c}.mcp.json",
            "lefthook-local.yml",
        ] {
            assert!(folded(name).is_obeyed(), "{name}");
        }
        assert!(!folded("README.md").is_obeyed());
    }
}
