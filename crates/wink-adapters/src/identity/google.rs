//! Google's Application Default Credentials.
//!
//! The first source that is there is used. If it fails no other is tried, as that would be someone else.

use std::path::PathBuf;

use reqsign_google::{
    Credential, FileCredentialProvider, RequestSigner, VmMetadataCredentialProvider,
};
use wink_core::BoxFuture;

use super::signing::Signer;
use super::{Found, Identity, client};
use crate::{ConfigError, HttpModelBuilder};

const FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const LOGIN: &str = "application_default_credentials.json";
/// The variables that Cloud Run and App Engine set, and that of another metadata server.
const HOSTED: [&str; 4] = ["GCE_METADATA_HOST", "K_SERVICE", "CLOUD_RUN_JOB", "GAE_ENV"];

struct Google {
    signer: Signer<Credential>,
    source: &'static str,
}

pub(crate) fn find(builder: &HttpModelBuilder) -> Found {
    let env = &builder.env;
    let named = env.get(FILE).map(PathBuf::from);
    if named.as_ref().is_some_and(|path| !path.exists()) {
        return Err(ConfigError::invalid(
            FILE,
            "names no file: give the path of a credentials file",
        ));
    }
    let folder =
        env.get("CLOUDSDK_CONFIG").map(PathBuf::from).or_else(|| env.at_home(".config/gcloud"));
    let login = folder.map(|folder| folder.join(LOGIN)).filter(|path| path.exists());
    let again = "your login with `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS";
    let requests = RequestSigner::new("aiplatform");
    let google = match named.map(|path| (path, FILE)).or(login.map(|path| (path, again))) {
        Some((path, source)) => {
            let file = FileCredentialProvider::new(path.to_string_lossy());
            Google { signer: Signer::new(env, client(builder, false)?, file, requests), source }
        }
        None if env.has_any(&HOSTED) || env.is_machine("product_name", "Google") => {
            let metadata = VmMetadataCredentialProvider::new();
            let source = "this machine's service account, or set GOOGLE_APPLICATION_CREDENTIALS";
            Google { signer: Signer::new(env, client(builder, true)?, metadata, requests), source }
        }
        None => return Ok(None),
    };
    Ok(Some(Box::new(google)))
}

impl Identity for Google {
    fn source(&self) -> &str {
        self.source
    }

    fn sign<'a>(&'a self, request: &'a mut reqwest::Request) -> BoxFuture<'a, crate::Result<()>> {
        Box::pin(self.signer.sign(request))
    }
}
