//! The names that keys and credentials are usually kept under.

use std::path::Path;
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};

const SECRETS: &str = "\
    *.env .env[-_.]* .envrc .dev.vars *.pem *.key *.p8 *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx \
    id_rsa* id_dsa* id_ecdsa* id_ed25519* .ssh/** .gnupg/** .aws/** .azure/** .kube/** kubeconfig \
    .config/gcloud/** .config/gh/** .docker/config.json .netrc _netrc .npmrc .yarnrc.yml .pypirc .pgpass \
    .git-credentials .htpasswd .s3cfg .boto .vault-token credentials .credentials.json \
    credentials.{json,toml,yml,yaml} *_credentials.json client_secret*.json \
    service{-,_,}account*.json secrets.{json,toml,yml,yaml} .codex/auth.json *.tfstate *.tfstate.* \
    *.tfvars *.tfvars.json .terraformrc credentials.{csv,tfrc.json} *_accesskeys.csv *firebase-adminsdk*.json \
    *.keytab secring.* .m2/settings*.xml {.,}composer/auth.json nuget.config pip.{conf,ini} \
    kubeconfig.{yml,yaml} *.kubeconfig .oci/** .secrets .secrets/** .my.cnf";
const PUBLIC: &str = "*[-_.]{example,sample,template,dist} *.pub";

/// Whether a file at `path` is taken for a secret, in any letter case.
pub(super) fn is_secret(path: &Path) -> bool {
    static GLOBS: LazyLock<[GlobSet; 2]> = LazyLock::new(|| [SECRETS, PUBLIC].map(compile));
    let ([secrets, public], path) = (&*GLOBS, path.to_string_lossy().to_lowercase());
    let original =
        [".bak", ".old", ".orig", "~"].iter().fold(&*path, |it, end| it.trim_end_matches(end));
    secrets.is_match(original) && !public.is_match(original)
}

/// Whether an `include` glob asks for secrets, as `*.pem` and `.aws` do, and `*` and `src` do not.
pub(super) fn is_named_by(glob: &str) -> bool {
    let name = glob.replace('*', "");
    let name = Path::new(name.trim_matches('/'));
    is_secret(name) || is_secret(&name.join("any"))
}

fn compile(names: &str) -> GlobSet {
    let glob = |name| {
        let glob = format!("**/{name}");
        GlobBuilder::new(&glob).literal_separator(true).empty_alternates(true).build()
    };
    GlobSet::new(names.split(' ').flat_map(glob)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_name_compiles() {
        for names in [super::SECRETS, super::PUBLIC] {
            assert_eq!(super::compile(names).len(), names.split(' ').count());
        }
    }
}
