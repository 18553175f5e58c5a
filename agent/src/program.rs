//! The files that a user's own learner is made of, so that results of two versions are never mixed.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use walkdir::{DirEntry, WalkDir};
use xxhash_rust::xxh3::Xxh3;

const SOURCE_EXTENSIONS: &str = "py pyx sh bash zsh awk js mjs cjs ts r jl rb pl pm lua m php tcl \
    java class jar kt scala clj hs ml go rs c h cc cpp hpp so dylib dll wasm";
const SETTINGS_EXTENSIONS: &str = "json yaml yml toml ini cfg";
/// A larger file is not searched for the names of others.
const MAX_SOURCE_BYTES: u64 = 1 << 20;
/// Programs that run code from elsewhere. Version numbers and `.exe` are left out.
const INTERPRETERS: &str = "python pypy uv uvx poetry pixi conda mamba micromamba env sh bash dash \
    zsh awk node npm npx deno bun rscript julia ruby perl lua luajit octave matlab php tclsh java \
    dotnet go cargo make wasmtime nice timeout taskset stdbuf";
/// Programs that run a command on files that are not this machine's.
const REMOTE_LAUNCHERS: &str = "docker podman apptainer singularity ssh kubectl";
/// A folder with one of these holds results, a deployment, installed packages or a build's output.
const FOREIGN_FOLDER_MARKS: [&str; 6] =
    ["summary.json", "study.json", "deployment.toml", "pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];
/// Files and folders looked at below one folder. Past this, only its own files count.
const MAX_ENTRIES: usize = 20_000;

/// Where a learner's code is, if it is not part of Sinkward.
#[derive(Clone, Debug, PartialEq)]
pub enum ProgramSource {
    /// A Rust learner, compiled into the running program.
    ThisExecutable,
    Command {
        folder: PathBuf,
        command: Vec<String>,
        /// Every text among its parameters, since any may name a file.
        parameters: Vec<String>,
        /// Files and folders that its owner says do not matter.
        unchecked: Vec<PathBuf>,
    },
}

/// A program's files at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// Each file's hash, by its path from the command's folder.
    files: BTreeMap<String, String>,
    /// Whether these include the code that runs. If not, no change in them proves nothing.
    pub is_checkable: bool,
}

impl Program {
    /// How this differs from `earlier`, in words. A new data file is taken for the program's output.
    pub fn change_since(&self, earlier: &Self, unchecked: &[PathBuf]) -> Option<String> {
        let changed = earlier.files.iter().filter_map(|(name, hash)| match self.files.get(name) {
            None => Some((name, "is missing")),
            Some(now) => (now != hash).then_some((name, "has changed")),
        });
        let added = self
            .files
            .keys()
            .filter(|name| !earlier.files.contains_key(*name) && is_source(name.as_ref()));
        let mut changes = changed.chain(added.map(|name| (name, "is new")));
        let (name, how) = changes.find(|(name, _)| !is_among(name.as_ref(), unchecked))?;
        Some(format!("{name} {how}"))
    }
}

impl ProgramSource {
    pub fn unchecked(&self) -> &[PathBuf] {
        match self {
            Self::ThisExecutable => &[],
            Self::Command { unchecked, .. } => unchecked,
        }
    }

    /// Reads the files as they are now.
    pub fn read(&self) -> Program {
        static EXECUTABLE: LazyLock<Program> = LazyLock::new(|| {
            let hash = std::env::current_exe().ok().and_then(|path| hash(&path));
            let files: BTreeMap<_, _> =
                hash.map(|hash| ("this executable".into(), hash)).into_iter().collect();
            Program { is_checkable: !files.is_empty(), files }
        });
        match self {
            Self::ThisExecutable => EXECUTABLE.clone(),
            Self::Command { folder, command, parameters, unchecked } => {
                read_command(folder, command, parameters, unchecked)
            }
        }
    }
}

/// The files that a command names, and the source files in and below its folder and their folders.
fn read_command(
    folder: &Path,
    command: &[String],
    parameters: &[String],
    unchecked: &[PathBuf],
) -> Program {
    let program = command.first().map_or("", String::as_str);
    let (is_remote, is_path) = (is_one_of(program, REMOTE_LAUNCHERS), program.contains('/'));
    let is_own = !is_remote && !is_one_of(program, INTERPRETERS);
    let named_by = |words: &[String]| -> Vec<PathBuf> {
        // A word may be `--weights=model.pt`, or a whole line for a shell.
        let names =
            words.iter().flat_map(|word| word.split([' ', '=', '\'', '"', ';']).chain([&**word]));
        names
            .map(plain)
            .filter(|name| {
                folder.join(name).is_file() && !is_one_of(&name.to_string_lossy(), INTERPRETERS)
            })
            .collect()
    };
    let mut names = named_by(&command[usize::from(!is_path).min(command.len())..]);
    let is_code = |name: &&PathBuf| is_source(name) || (is_own && **name == plain(program));
    let mut code: Vec<PathBuf> = names.iter().filter(is_code).cloned().collect();
    let mut next = 0;
    while let Some(name) = code.get(next).cloned() {
        for mentioned in mentioned_in(folder, &name) {
            if is_source(&mentioned) && !code.contains(&mentioned) && code.len() < MAX_ENTRIES {
                code.push(mentioned.clone());
            }
            names.push(mentioned);
        }
        next += 1;
    }
    // A file that is a link loads what lies beside its target.
    let targets = code
        .iter()
        .filter_map(|name| Some(name.parent()?.join(folder.join(name).read_link().ok()?)));
    let mut folders: Vec<PathBuf> =
        targets.chain(code.clone()).filter_map(|name| Some(name.parent()?.into())).collect();
    let mut is_checkable = !folders.is_empty() && !is_remote;
    folders.push(PathBuf::new());
    folders.sort();
    folders.dedup();
    names.extend(named_by(parameters));
    for inner in folders {
        let all = files_in(folder, &inner, usize::MAX, is_source);
        is_checkable &= all.is_some();
        names.extend(all.or_else(|| files_in(folder, &inner, 1, is_source)).unwrap_or_default());
    }
    // A folder that is named, such as a model's, counts whole, unless the command runs in it.
    let here = folder.canonicalize().unwrap_or_default();
    for inner in command
        .iter()
        .skip(1)
        .chain(parameters)
        .filter_map(|word| word.rsplit('=').next())
        .map(plain)
    {
        if folder
            .join(&inner)
            .canonicalize()
            .is_ok_and(|named| named.is_dir() && !here.starts_with(named))
        {
            let all = files_in(folder, &inner, usize::MAX, |_| true);
            is_checkable &= all.is_some();
            names.extend(all.unwrap_or_default());
        }
    }

    let mut files = BTreeMap::new();
    for name in names.into_iter().filter(|name| !is_among(name, unchecked)) {
        files
            .entry(name.to_string_lossy().into())
            .or_insert_with(|| hash(&folder.join(&name)).unwrap_or_default());
    }
    if is_own && !is_path {
        // It may be only a stub that loads an installed package, so it does not make a program checkable.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let found = std::env::split_paths(&path).find_map(|folder| hash(&folder.join(program)));
        files.extend(found.map(|hash| (program.into(), hash)));
    }
    Program { files, is_checkable }
}

/// The source and settings files that a source file mentions by name, as a wrapper or a loader does.
fn mentioned_in(folder: &Path, name: &Path) -> Vec<PathBuf> {
    let text =
        sinkward_settings::read_text(&folder.join(name), MAX_SOURCE_BYTES).unwrap_or_default();
    let words = text.split(|c: char| !c.is_alphanumeric() && !"./_-".contains(c)).map(plain);
    let words = words.filter(|word| is_source(word) || has_extension(word, SETTINGS_EXTENSIONS));
    let beside = name.parent().unwrap_or(name);
    words
        .filter_map(|word| {
            [beside.join(&word), word].into_iter().rfind(|path| folder.join(path).is_file())
        })
        .collect()
}

/// The wanted files in `inner`, by their paths from `folder`. None if there is too much to look at.
fn files_in(
    folder: &Path,
    inner: &Path,
    depth: usize,
    is_wanted: fn(&Path) -> bool,
) -> Option<Vec<PathBuf>> {
    let is_foreign = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        name.starts_with('.')
            || name == "node_modules"
            || (entry.file_type().is_dir()
                && FOREIGN_FOLDER_MARKS.iter().any(|mark| entry.path().join(mark).exists()))
    };
    let root = folder.join(inner);
    let walk = WalkDir::new(&root).follow_links(true).min_depth(1).max_depth(depth);
    let entries: Vec<_> =
        walk.into_iter().filter_entry(|entry| !is_foreign(entry)).take(MAX_ENTRIES + 1).collect();
    let sources = entries
        .iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file() && is_wanted(entry.path()));
    let names =
        sources.filter_map(|entry| Some(inner.join(entry.path().strip_prefix(&root).ok()?)));
    (entries.len() <= MAX_ENTRIES).then(|| names.collect())
}

/// A path without its `./`.
fn plain(name: &str) -> PathBuf {
    Path::new(name).components().filter(|part| *part != std::path::Component::CurDir).collect()
}

fn is_among(name: &Path, paths: &[PathBuf]) -> bool {
    paths.iter().any(|path| name.starts_with(plain(&path.to_string_lossy())))
}

fn is_source(name: &Path) -> bool {
    has_extension(name, SOURCE_EXTENSIONS)
}

fn has_extension(name: &Path, extensions: &str) -> bool {
    let extension = name.extension().unwrap_or_default();
    extensions.split_whitespace().any(|known| extension.eq_ignore_ascii_case(known))
}

fn is_one_of(program: &str, names: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
    let name =
        name.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    names.split_whitespace().any(|known| known == name)
}

fn hash(path: &Path) -> Option<String> {
    let mut hash = Xxh3::new();
    std::io::copy(&mut std::fs::File::open(path).ok()?, &mut hash).ok()?;
    Some(format!("{:016x}", hash.digest()))
}
