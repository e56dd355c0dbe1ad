//! The project's files on the host, as the read-only tree under a simulated `/project`.
//!
//! Each answer but the bytes of a very large file is kept, so that every run sees the same files.
//! Nothing outside the root is ever read: a
//! symbolic link is handed to the simulated disk as text, and no path is followed through one. Names that
//! are not UTF-8, and files that are neither regular files, directories nor links, are invisible.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use everyorder_kernel::disk::{Lower, LowerEntry, PROJECT, clip};
use sha2::{Digest, Sha256};

use crate::{Error, Result};

/// Where schedules are saved. A program that saw them would behave differently after each search.
pub(crate) const STATE_DIRECTORY: &str = ".everyorder";
/// A larger file is read from the host piece by piece, so that streaming it takes no memory.
const LARGEST_KEPT: u64 = 16 << 20;

enum Contents {
    Kept(Vec<u8>),
    OnHost(File),
}

pub(crate) struct ProjectFiles {
    root: PathBuf,
    hidden: Vec<PathBuf>,
    entries: RefCell<BTreeMap<String, Option<LowerEntry>>>,
    listings: RefCell<BTreeMap<String, Vec<String>>>,
    contents: RefCell<BTreeMap<String, io::Result<Contents>>>,
    hashes: RefCell<BTreeMap<String, Option<String>>>,
    unreadable: OnceCell<Error>,
}

impl ProjectFiles {
    /// The `hidden` paths, which need not exist, are invisible along with all that is under them.
    pub(crate) fn new(root: impl AsRef<Path>, hidden: Vec<PathBuf>) -> Self {
        Self {
            root: resolve(root.as_ref()),
            hidden: hidden.iter().map(|path| resolve(path)).collect(),
            entries: RefCell::default(),
            listings: RefCell::default(),
            contents: RefCell::default(),
            hashes: RefCell::default(),
            unreadable: OnceCell::new(),
        }
    }

    /// The SHA-256 of each file that has been read, by its path from the root.
    pub(crate) fn hashes(&self) -> BTreeMap<String, String> {
        let hash = |contents: &Contents| match contents {
            Contents::Kept(bytes) => sha256(&bytes[..]).ok(),
            Contents::OnHost(file) => sha256(file).ok(),
        };
        let entry = |(path, contents): (&String, &io::Result<Contents>)| {
            Some((
                path.clone(),
                remember(&self.hashes, path, || hash(contents.as_ref().ok()?), Clone::clone)?,
            ))
        };
        self.contents.borrow().iter().filter_map(entry).collect()
    }

    /// A file's contents, if a run has read it and they were kept.
    pub(crate) fn contents_read(&self, path: &str) -> Option<Vec<u8>> {
        match self.contents.borrow().get(path)? {
            Ok(Contents::Kept(bytes)) => Some(bytes.clone()),
            _ => None,
        }
    }

    /// Fails once the host has refused a read, since the run then got no bytes in place of the file's.
    pub(crate) fn check(&self) -> Result<()> {
        self.unreadable.get().cloned().map_or(Ok(()), Err)
    }

    fn examine(&self, path: &str) -> Option<LowerEntry> {
        if path.is_empty() {
            return Some(LowerEntry::Directory);
        }
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        let on_host = self.root.join(path);
        if path.starts_with('/')
            || ["", ".", "..", STATE_DIRECTORY].contains(&name)
            || self.hidden.contains(&on_host)
            || self.entry(parent) != Some(LowerEntry::Directory)
        {
            return None;
        }
        let metadata = fs::symlink_metadata(&on_host).ok()?;
        if metadata.is_symlink() {
            let target = fs::read_link(&on_host).ok()?;
            let target = match target.strip_prefix(&self.root) {
                Ok(inside) => Path::new(PROJECT).join(inside),
                Err(_) => target,
            };
            return Some(LowerEntry::Symlink { target: target.to_str()?.to_owned() });
        }
        if metadata.is_dir() {
            return Some(LowerEntry::Directory);
        }
        let executable = metadata.permissions().mode() & 0o100 != 0;
        metadata.is_file().then_some(LowerEntry::File { size: metadata.len(), executable })
    }

    fn scan(&self, directory: &str) -> Vec<String> {
        if self.entry(directory) != Some(LowerEntry::Directory) {
            return Vec::new();
        }
        let entries = fs::read_dir(self.root.join(directory)).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.retain(|name| self.entry(&Path::new(directory).join(name).to_string_lossy()).is_some());
        names.sort();
        names
    }
}

impl Lower for ProjectFiles {
    fn entry(&self, path: &str) -> Option<LowerEntry> {
        remember(&self.entries, path, || self.examine(path), Clone::clone)
    }

    fn list(&self, directory: &str) -> Vec<String> {
        remember(&self.listings, directory, || self.scan(directory), Clone::clone)
    }

    fn read(&self, path: &str, range: Range<u64>) -> Vec<u8> {
        let Some(LowerEntry::File { size, .. }) = self.entry(path) else { return Vec::new() };
        let load = || match size {
            ..=LARGEST_KEPT => fs::read(self.root.join(path)).map(Contents::Kept),
            _ => File::open(self.root.join(path)).map(Contents::OnHost),
        };
        let piece = |contents: &io::Result<Contents>| match contents.as_ref().map_err(ToString::to_string)? {
            Contents::Kept(bytes) => Ok(clip(bytes, range).to_vec()),
            Contents::OnHost(file) => {
                let mut bytes = vec![0; range.end.min(size).saturating_sub(range.start) as usize];
                file.read_exact_at(&mut bytes, range.start).map(|()| bytes).map_err(|error| error.to_string())
            }
        };
        remember(&self.contents, path, load, piece).unwrap_or_else(|error: String| {
            let problem = format!("the program reads this file, but everyorder cannot: {error}");
            self.unreadable.get_or_init(|| Error::in_file(&super::relative(&self.root.join(path)), problem));
            Vec::new()
        })
    }
}

pub(crate) fn sha256(source: impl Read) -> io::Result<String> {
    let (mut source, mut hash) = (BufReader::new(source), Sha256::new());
    while !source.fill_buf()?.is_empty() {
        hash.update(source.buffer());
        source.consume(source.buffer().len());
    }
    Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn remember<T, R>(
    cache: &RefCell<BTreeMap<String, T>>,
    path: &str,
    load: impl FnOnce() -> T,
    view: impl FnOnce(&T) -> R,
) -> R {
    if !cache.borrow().contains_key(path) {
        let answer = load();
        cache.borrow_mut().insert(path.to_owned(), answer);
    }
    view(&cache.borrow()[path])
}

/// The absolute path without links, as far as it exists.
fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.clone(),
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn project() -> (tempfile::TempDir, PathBuf) {
        let outer = tempfile::tempdir().unwrap();
        let root = outer.path().canonicalize().unwrap().join("root");
        fs::create_dir_all(root.join("out")).unwrap();
        fs::create_dir(root.join(STATE_DIRECTORY)).unwrap();
        fs::write(root.join("a.txt"), "abc").unwrap();
        fs::write(outer.path().join("outside.txt"), "outside").unwrap();
        (outer, root)
    }

    #[test]
    fn nothing_outside_the_root_is_read() {
        let (_outer, root) = project();
        symlink("..", root.join("up")).unwrap();
        symlink("../outside.txt", root.join("link")).unwrap();
        let files = ProjectFiles::new(&root, Vec::new());
        for path in ["../outside.txt", "up/outside.txt", "link"] {
            assert_eq!(files.read(path, 0..99), b"", "{path}");
        }
        assert!(files.list("up").is_empty());
    }

    #[test]
    fn an_absolute_link_into_the_root_points_into_the_mount() {
        let (_outer, root) = project();
        symlink(root.join("a.txt"), root.join("link")).unwrap();
        let entry = ProjectFiles::new(&root, Vec::new()).entry("link");
        assert_eq!(entry, Some(LowerEntry::Symlink { target: "/project/a.txt".into() }));
    }

    #[test]
    fn saved_schedules_and_hidden_paths_are_invisible() {
        let (_outer, root) = project();
        assert_eq!(ProjectFiles::new(&root, vec![root.join("out")]).list(""), ["a.txt"]);
    }

    #[test]
    fn a_very_large_file_is_read_in_pieces_and_hashed_whole() {
        let (_outer, root) = project();
        let bytes = [vec![0; LARGEST_KEPT as usize], b"end".to_vec()].concat();
        fs::write(root.join("large"), &bytes).unwrap();
        let files = ProjectFiles::new(&root, Vec::new());
        assert_eq!(files.read("large", LARGEST_KEPT + 1..u64::MAX), b"nd");
        assert_eq!(files.read("large", LARGEST_KEPT + 9..u64::MAX), b"");
        assert_eq!(files.hashes()["large"], sha256(&bytes[..]).unwrap());
    }

    #[test]
    fn a_file_that_cannot_be_read_is_an_error_and_not_empty() {
        let (_outer, root) = project();
        let files = ProjectFiles::new(&root, Vec::new());
        assert!(files.entry("a.txt").is_some() && files.check().is_ok());
        fs::remove_file(root.join("a.txt")).unwrap();
        files.read("a.txt", 0..3);
        assert!(files.check().unwrap_err().to_string().contains("a.txt: the program reads this file"));
    }

    #[test]
    fn a_file_keeps_the_contents_that_were_first_read() {
        let (_outer, root) = project();
        let files = ProjectFiles::new(&root, Vec::new());
        assert_eq!(files.read("a.txt", 1..99), b"bc");
        fs::write(root.join("a.txt"), "changed").unwrap();
        assert_eq!(files.read("a.txt", 0..99), b"abc");
        assert_eq!(
            files.hashes()["a.txt"],
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
        );
    }
}
