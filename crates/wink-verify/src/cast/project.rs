//! How a project's tests are run and its dependencies installed, going by its files.

use serde_json::Value;
use wink_fs::{Entry, Workspace};
use wink_internal::text::without_bom;
use wink_internal::toml_errors::parse_toml;

const PYTEST: (&str, &str) =
    ("python3 -m pytest -q", "conftest.py *pytest* /pyproject.toml /setup.cfg /tox.ini");

/// A lockfile, and the line that installs what it lists. The first that is there counts.
const NODE: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm ci"),
    ("npm-shrinkwrap.json", "npm ci"),
];

/// What projects call the extra, or the list, that has what their tests need.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];

/// The commands that a project's files call for.
///
/// ```
/// let files = wink_fs::Workspace::new();
/// files.write("go.mod", "")?;
/// let project = wink_verify::ProjectCommands::of(&files);
/// assert_eq!(project.test, Some("go test ./..."));
/// assert_eq!(project.setup, ["go mod download"]);
/// # Ok::<(), wink_fs::FsError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProjectCommands {
    /// The line that runs its tests.
    pub test: Option<&'static str>,
    /// The lines that install its dependencies.
    pub setup: Vec<String>,
    /// A line that succeeds where those are installed already.
    pub setup_unless: String,
    /// A sentence for each manifest that cannot be read or parsed, so that commands may be missing.
    pub warnings: Vec<String>,
    /// The globs of the files by which the tests' runner could be told to pass.
    pub(super) settings: &'static str,
}

/// Some lines of a setup, and the line that makes them needless.
type Install = Option<(Vec<String>, &'static str)>;

impl ProjectCommands {
    /// Those of the project at the root of `workspace`.
    pub fn of(workspace: &Workspace) -> Self {
        let files = Files::read(workspace);
        let (test, settings) = files.runner().unzip();
        let has = |name, line: &str, unless| {
            workspace.exists(name).then(|| (vec![line.to_owned()], unless))
        };
        let installs = [
            ("cargo", has("Cargo.toml", "cargo fetch", "cargo tree --offline")),
            ("npm", files.node()),
            ("go", has("go.mod", "go mod download", "go list -deps -test ./...")),
            ("python3", files.python(test == Some(PYTEST.0))),
        ];
        let program = test.and_then(|line| line.split(' ').next()).filter(|it| *it != "make");
        let needed = installs.into_iter().filter(|(own, _)| program.is_none_or(|it| it == *own));
        let (lines, unless): (Vec<_>, Vec<_>) = needed.filter_map(|(_, install)| install).unzip();
        Self {
            test,
            setup: lines.concat(),
            setup_unless: unless.join(" && "),
            warnings: files.warnings,
            settings: settings.unwrap_or_default(),
        }
    }
}

/// A project's files, with each manifest parsed once. One that is missing or broken is null.
struct Files<'a> {
    workspace: &'a Workspace,
    package: Value,
    pyproject: Value,
    warnings: Vec<String>,
}

impl<'a> Files<'a> {
    fn read(workspace: &'a Workspace) -> Self {
        let mut warnings = Vec::new();
        let mut manifest = |path: &str, parse: fn(&str) -> Result<Value, String>| {
            if !workspace.exists(path) {
                return Value::Null;
            }
            let text = workspace.read_text(path).map_err(|cause| {
                format!(
                    "{path}: cannot read it: {cause}; check that it is a text file saved as UTF-8"
                )
            });
            text.and_then(|text| parse(without_bom(&text))).unwrap_or_else(|fault| {
                warnings.push(format!(
                    "{fault}; the checks and setup that it calls for may be missing"
                ));
                Value::Null
            })
        };
        let package = manifest("package.json", |text| {
            text.parse().map_err(|cause| format!("package.json: this is not valid JSON: {cause}"))
        });
        let pyproject = manifest("pyproject.toml", |text| {
            parse_toml(text).map_err(|it| format!("pyproject.toml:{}: {}", it.line, it.message))
        });
        Self { workspace, package, pyproject, warnings }
    }

    /// A file's text, to search for words. PowerShell saves `pip freeze` as UTF-16, and make takes any bytes.
    fn text(&self, path: &str) -> String {
        let bytes = self.workspace.read(path).unwrap_or_default();
        encoding_rs::UTF_8.decode(&bytes).0.into_owned()
    }

    fn paths(&self, folder: &str) -> Vec<String> {
        self.workspace
            .list(folder)
            .unwrap_or_default()
            .iter()
            .map(Entry::path)
            .map(str::to_owned)
            .collect()
    }

    /// The lists of Python packages to install: the main one, and those for tests.
    fn requirements(&self) -> Vec<String> {
        let mut lists = [self.paths(""), self.paths("requirements"), self.paths("tests")].concat();
        lists.retain(|path| {
            let mut words = path.strip_suffix(".txt").unwrap_or_default().split(['/', '-', '_']);
            let is_known =
                |word| ["requirements", "base"].contains(&word) || FOR_TESTS.contains(&word);
            path.contains("requirements") && words.all(is_known)
        });
        lists
    }

    fn node(&self) -> Install {
        let has_some = ["dependencies", "devDependencies", "workspaces"]
            .iter()
            .any(|it| self.package.get(it).is_some());
        let locked =
            NODE.iter().find(|(lockfile, _)| self.workspace.exists(lockfile)).map(|it| it.1);
        let line = locked.or(has_some.then_some("npm install --no-package-lock"))?;
        Some((vec![line.to_owned()], "test -d node_modules"))
    }

    fn python(&self, uses_pytest: bool) -> Install {
        let manifest = &self.pyproject;
        let extras = &manifest["project"]["optional-dependencies"];
        let extra = FOR_TESTS.into_iter().find(|name| extras.get(name).is_some());
        let is_package = manifest.get("project").or(manifest.get("build-system")).is_some()
            || self.workspace.exists("setup.py");
        let lines = if self.workspace.exists("uv.lock") {
            vec![format!("uv sync{}", extra.map(|it| format!(" --extra {it}")).unwrap_or_default())]
        } else if self.workspace.exists("poetry.lock") {
            vec!["POETRY_VIRTUALENVS_IN_PROJECT=true poetry install".to_owned()]
        } else {
            let mut wanted: Vec<_> =
                self.requirements().iter().map(|list| format!("-r {list}")).collect();
            let own = extra.map_or("-e .".to_owned(), |extra| format!("-e '.[{extra}]'"));
            wanted.extend(
                is_package
                    .then_some(own)
                    .into_iter()
                    .chain(uses_pytest.then(|| "pytest".to_owned())),
            );
            let install = (!wanted.is_empty())
                .then(|| format!(".venv/bin/pip install {}", wanted.join(" ")))?;
            vec!["python3 -m venv .venv".to_owned(), install]
        };
        // From `src`, tests may import a copy that is installed on the machine, and not the project itself.
        let unless = if uses_pytest && !(is_package && self.workspace.exists("src")) {
            r#"(test -n "$VIRTUAL_ENV" || python3 -m pytest -q --collect-only)"#
        } else {
            r#"test -n "$VIRTUAL_ENV""#
        };
        Some((lines, unless))
    }

    /// The command that runs the tests, and the globs of its settings.
    fn runner(&self) -> Option<(&'static str, &'static str)> {
        let exists = |path: &str| self.workspace.exists(path);
        let mut tests = [self.paths(""), self.paths("tests")].concat();
        tests.retain(|path| {
            path.starts_with("test")
                && path.contains("test_")
                && path.rsplit('.').next() == Some("py")
        });
        // unittest passes when it finds nothing to run, so it is chosen only where it would.
        let manifests = ["pyproject.toml", "setup.cfg"]
            .map(str::to_owned)
            .into_iter()
            .chain(self.requirements());
        let uses_pytest =
            ["pytest.ini", "conftest.py", "tests/conftest.py"].into_iter().any(exists)
                || manifests.into_iter().any(|it| self.text(&it).contains("pytest"));
        let uses_unittest =
            !tests.is_empty() && tests.iter().all(|path| self.text(path).contains("TestCase"));
        Some(if exists("Cargo.toml") {
            ("cargo test", "Cargo.toml /.cargo/")
        } else if self.package["scripts"]["test"]
            .as_str()
            .is_some_and(|it| !it.contains("no test specified"))
        {
            ("npm test", "/package.json /.npmrc jest.config.* vitest.config.*")
        } else if exists("go.mod") {
            ("go test ./...", "")
        } else if uses_pytest {
            PYTEST
        } else if self.text("Makefile").lines().any(|line| line.starts_with("test:")) {
            ("make test", "/*akefile")
        } else if uses_unittest && tests.iter().all(|path| !path.contains('/')) {
            ("python3 -m unittest", "/unittest*")
        } else if uses_unittest && tests.iter().all(|path| path.contains('/')) {
            ("python3 -m unittest discover -s tests", "/unittest*")
        } else if !tests.is_empty() {
            PYTEST
        } else {
            return None;
        })
    }
}
