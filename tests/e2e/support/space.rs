//! A temporary workspace, with a folder beside it that is out of bounds.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::{Cells, Server, Value, component, python, real_data, repository, succeed};

pub struct Space {
    folder: tempfile::TempDir,
}

impl Space {
    /// It holds the fixtures.
    pub fn new() -> Self {
        let space = Self { folder: tempfile::tempdir().unwrap() };
        for folder in [space.path(""), space.outside("")] {
            std::fs::create_dir(folder).unwrap();
        }
        for name in ["dem.tif", "landcover.tif", "landcover.tif.aux.xml", "sites.geojson"] {
            std::fs::copy(repository().join("fixtures").join(name), space.path(name)).unwrap();
        }
        space
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join("workspace").join(name)
    }

    pub fn outside(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join("outside").join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Every file beneath a folder of the workspace, by its name there.
    pub fn files(&self, folder: &str) -> Vec<String> {
        files_under(&self.path(""), folder)
    }

    /// The user's files, and anything left in staging.
    pub fn visible_files(&self) -> Vec<String> {
        self.files("").into_iter().filter(|name| !name.starts_with(".preflight") || name.contains("staging")).collect()
    }

    /// Runs one of GDAL's own programs in the workspace. Words are split at spaces.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let mut words = line.split(' ');
        succeed(Command::new(words.next().unwrap()).args(words).current_dir(self.path("")))
    }

    /// Runs one of the programs in `tests/oracles` in the workspace.
    #[track_caller]
    pub fn oracle(&self, name: &str, arguments: &[&str]) -> Value {
        let script = repository().join(format!("tests/oracles/{name}.py"));
        serde_json::from_str(&succeed(python().arg(script).args(arguments).current_dir(self.path("")))).unwrap()
    }

    /// The first band.
    pub fn cells(&self, name: &str) -> Cells {
        Cells::read(self.path(name), 1)
    }

    pub fn gdalinfo(&self, name: &str) -> Value {
        serde_json::from_str(&self.run(&format!("gdalinfo -json {name}"))).unwrap()
    }

    /// The binary, with this workspace, a configuration of its own, and the compile cache that all tests share.
    pub fn command(&self) -> Command {
        self.within(Command::new(env!("CARGO_BIN_EXE_geowarrant")))
    }

    /// Python, for a program that starts the binary in the same way.
    pub fn python(&self) -> Command {
        let mut command = self.within(python());
        command.env("GEOWARRANT", env!("CARGO_BIN_EXE_geowarrant"));
        command
    }

    /// Any program, in the surroundings that the binary gets.
    pub fn within(&self, mut command: Command) -> Command {
        command.current_dir(self.path("")).env("GEOWARRANT_CACHE_DIR", code_cache()).env_remove("GDAL_MCP_WORKSPACES");
        command.env("XDG_CONFIG_HOME", self.outside("")).env_remove("GEOWARRANT_CONFIG").env_remove("MCP_TRANSPORT");
        command
    }

    pub fn serve(&self) -> Server {
        self.serve_with(&[])
    }

    pub fn serve_with(&self, flags: &[&str]) -> Server {
        Server::start(self.command().arg("serve").args(flags))
    }

    /// With the misbehaving plugin loaded.
    pub fn serve_unruly(&self, flags: &[&str]) -> Server {
        Server::start(self.command().arg("--plugins").arg(guests()).args(flags))
    }

    /// The server under a shell that first runs `setup`, with the folder outside as its second workself.
    pub fn serve_after(&self, shell: &[&str], setup: &str) -> Server {
        let mut command = Command::new(shell[0]);
        command.args(&shell[1..]).args([
            "-c",
            &format!("{setup} && exec \"$0\" \"$@\""),
            env!("CARGO_BIN_EXE_geowarrant"),
        ]);
        command.arg("--workspace").arg(self.path("")).arg("--workspace").arg(self.outside(""));
        Server::start(command.current_dir(self.path("")).env("GEOWARRANT_CACHE_DIR", code_cache()))
    }

    pub fn serve_real_data(&self) -> Server {
        self.serve_with(&["--workspace", ".", "--workspace", real_data().to_str().unwrap()])
    }

    pub fn code_cache() -> &'static Path {
        code_cache()
    }
}

/// Every file beneath a folder of `root`, by its name there.
pub fn files_under(root: &Path, folder: &str) -> Vec<String> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(root.join(folder)).into_iter().flatten().flatten() {
        let name = Path::new(folder).join(entry.file_name()).to_string_lossy().into_owned();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.extend(files_under(root, &name))
        } else {
            found.push(name)
        }
    }
    found.sort();
    found
}

fn guests() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("guests");
        std::fs::create_dir_all(&folder).unwrap();
        let draft = folder.join(std::process::id().to_string());
        std::fs::write(&draft, component("guest-unruly")).unwrap();
        std::fs::rename(draft, folder.join("unruly.wasm")).unwrap();
        folder
    })
}

/// Filled once, so that tests running side by side do not each compile the plugins.
fn code_cache() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let (folder, empty) = (Path::new(env!("CARGO_TARGET_TMPDIR")).join("code"), tempfile::tempdir().unwrap());
        let mut doctor = Command::new(env!("CARGO_BIN_EXE_geowarrant"));
        succeed(
            doctor
                .args(["doctor", "--config", "/dev/null", "--plugins"])
                .arg(guests())
                .arg("--workspace")
                .arg(empty.path())
                .env("GEOWARRANT_CACHE_DIR", &folder),
        );
        folder
    })
}
