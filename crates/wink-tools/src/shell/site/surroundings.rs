//! What a command gets of the user's machine, beside the workspace.

use std::{fs, io};

use wink_fs::Layers;

use super::Call;
use crate::shell::Bind;
use crate::shell::layout::{Layout, is_free};
use crate::shell::machine::{PackageCache, Registries, Toolchains};

/// Puts the project's own programs first, as activating its environment would.
const ACTIVATE: &str = r#"for it in .venv venv; do
[ -x "$it/bin/python" ] && export VIRTUAL_ENV="$PWD/$it" PATH="$PWD/$it/bin:$PATH" && break; done
[ -d node_modules/.bin ] && export PATH="$PATH:$PWD/node_modules/.bin""#;

/// With no network these would wait for one, or try to install the project again.
const OFFLINE: [(&str, &str); 6] = [
    ("CARGO_NET_OFFLINE", "true"),
    ("GOPROXY", "off"),
    ("UV_NO_SYNC", "1"),
    ("UV_OFFLINE", "1"),
    ("npm_config_update_notifier", "false"),
    ("npm_config_fetch_retries", "0"),
];

#[derive(Debug, Default)]
pub(super) struct Surroundings {
    pub(super) toolchains: Option<Toolchains>,
    pub(super) caches: Vec<PackageCache>,
    pub(super) registries: Registries,
}

impl Surroundings {
    pub(super) fn find(call: &Call<'_>) -> Self {
        let has_toolchains = call.shell.shows_toolchains();
        let find = || Toolchains::find(&call.workspace.origin()).searching(&call.shell.paths);
        Self {
            toolchains: has_toolchains.then(find),
            caches: if has_toolchains { PackageCache::find() } else { Vec::new() },
            registries: Registries::find(),
        }
    }

    pub(super) fn lay_out(&self, call: &Call<'_>, layout: &mut Layout) -> io::Result<()> {
        let shell = call.shell;
        let is_confined = shell.sandbox.confines();
        self.toolchains.iter().try_for_each(|it| it.lay_out(layout, is_confined))?;
        if shell.discovers && (!shell.sets("PATH") || shell.setup.is_some()) {
            layout.preamble.push(ACTIVATE.to_owned());
        }
        if call.is_online() {
            self.registries.lay_out(layout, call.domains.is_none());
        } else if shell.discovers {
            layout.env.extend(OFFLINE.map(|(name, value)| (name.into(), value.into())));
        }
        // Online, a package manager must be able to add to its cache, which takes an overlay.
        if !is_confined || call.is_online() && layout.overlays.is_empty() {
            return Ok(());
        }
        for PackageCache { variable, folders, .. } in &self.caches {
            if !folders.iter().all(|it| is_free(it) && !it.starts_with(&layout.root)) {
                continue;
            }
            for folder in folders {
                if call.is_online() {
                    let upper = layout.scratch.join(format!("cache-{}", layout.overlays.len()));
                    fs::create_dir_all(&upper)?;
                    layout.overlays.push(Layers::over(upper.clone(), folder.clone()));
                    layout.binds.push(Bind {
                        source: upper,
                        target: folder.clone(),
                        is_writable: true,
                    });
                } else {
                    layout.paths.push(folder.clone());
                }
            }
            let Some((name, value)) = variable else { continue };
            layout.set(name, value);
            let is_covered = shell.paths.iter().any(|shown| value.starts_with(shown))
                || value.starts_with("/usr");
            if let Some(config) =
                self.registries.cargo_config().filter(|_| *name == "CARGO_HOME" && !is_covered)
            {
                let file = layout.scratch.join("cargo-config.toml");
                fs::write(&file, config)?;
                layout.show(file, value.join("config.toml"));
            }
        }
        Ok(())
    }
}
