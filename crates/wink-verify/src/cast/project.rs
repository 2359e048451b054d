//! How a project's tests are run and its dependencies installed, going by its files.

use serde_json::Value;
use wink_fs::{Entry, Workspace};
use wink_internal::text::without_bom;
use wink_internal::toml_errors::{invisible_character, line_at};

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
        let files = Files(workspace);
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
            warnings: files.warnings(),
            settings: settings.unwrap_or_default(),
        }
    }
}

struct Files<'a>(&'a Workspace);

impl Files<'_> {
    fn read(&self, path: &str) -> String {
        self.text(path).unwrap_or_default()
    }

    fn text(&self, path: &str) -> Result<String, String> {
        let text = self.0.read_text(path).map_err(|cause| {
            format!("{path}: cannot read it: {cause}; check that it is a text file saved as UTF-8")
        })?;
        Ok(without_bom(&text).to_owned())
    }

    fn package(&self) -> Result<Value, String> {
        let parsed = self.text("package.json")?.parse();
        parsed.map_err(|cause| format!("package.json: this is not valid JSON: {cause}"))
    }

    fn pyproject(&self) -> Result<Value, String> {
        let text = self.text("pyproject.toml")?;
        toml::from_str(&text).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            let problem = invisible_character(&text, at).unwrap_or_else(|| error.message().into());
            format!("pyproject.toml:{}: {problem}", line_at(&text, at))
        })
    }

    fn warnings(&self) -> Vec<String> {
        let manifests = ["package.json", "pyproject.toml", "setup.cfg", "Makefile"];
        let paths = manifests.map(str::to_owned).into_iter().chain(self.requirements());
        let faults = paths.filter(|path| self.0.exists(path)).filter_map(|path| match &*path {
            "package.json" => self.package().err(),
            "pyproject.toml" => self.pyproject().err(),
            other => self.text(other).err(),
        });
        faults
            .map(|it| format!("{it}; the checks and setup that it calls for may be missing"))
            .collect()
    }

    fn paths(&self, folder: &str) -> Vec<String> {
        self.0.list(folder).unwrap_or_default().iter().map(Entry::path).map(str::to_owned).collect()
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
        let package = self.package().unwrap_or_default();
        let has_some = ["dependencies", "devDependencies", "workspaces"]
            .iter()
            .any(|it| package.get(it).is_some());
        let locked = NODE.iter().find(|(lockfile, _)| self.0.exists(lockfile)).map(|it| it.1);
        let line = locked.or(has_some.then_some("npm install --no-package-lock"))?;
        Some((vec![line.to_owned()], "test -d node_modules"))
    }

    fn python(&self, uses_pytest: bool) -> Install {
        let manifest = self.pyproject().unwrap_or_default();
        let extras = &manifest["project"]["optional-dependencies"];
        let extra = FOR_TESTS.into_iter().find(|name| extras.get(name).is_some());
        let is_package = manifest.get("project").or(manifest.get("build-system")).is_some()
            || self.0.exists("setup.py");
        let lines = if self.0.exists("uv.lock") {
            vec![format!("uv sync{}", extra.map(|it| format!(" --extra {it}")).unwrap_or_default())]
        } else if self.0.exists("poetry.lock") {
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
        let unless = if uses_pytest && !(is_package && self.0.exists("src")) {
            r#"(test -n "$VIRTUAL_ENV" || python3 -m pytest -q --collect-only)"#
        } else {
            r#"test -n "$VIRTUAL_ENV""#
        };
        Some((lines, unless))
    }

    /// The command that runs the tests, and the globs of its settings.
    fn runner(&self) -> Option<(&'static str, &'static str)> {
        let exists = |path: &str| self.0.exists(path);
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
                || manifests.into_iter().any(|it| self.read(&it).contains("pytest"));
        let uses_unittest =
            !tests.is_empty() && tests.iter().all(|path| self.read(path).contains("TestCase"));
        Some(if exists("Cargo.toml") {
            ("cargo test", "Cargo.toml /.cargo/")
        } else if self.package().unwrap_or_default()["scripts"]["test"]
            .as_str()
            .is_some_and(|it| !it.contains("no test specified"))
        {
            ("npm test", "/package.json /.npmrc jest.config.* vitest.config.*")
        } else if exists("go.mod") {
            ("go test ./...", "")
        } else if uses_pytest {
            PYTEST
        } else if self.read("Makefile").lines().any(|line| line.starts_with("test:")) {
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
