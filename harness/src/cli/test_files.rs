//! Finding the test files and scenarios that `test` is to run.

use std::path::{Path, PathBuf};

use super::config;
use crate::scenario::is_scenario;
use crate::{Error, Result, testing};

/// Files of other tools, which a walk through a project meets.
const NOT_SCENARIOS: [&str; 6] =
    ["Cargo.toml", "clippy.toml", config::FILE_NAME, "netlify.toml", "pyproject.toml", "rustfmt.toml"];
/// Where scenarios are looked for if no path is given.
const SCENARIO_FOLDER: &str = "scenarios";

fn walk(path: &Path) -> Result<Vec<PathBuf>> {
    let is_skipped =
        |name: &str| name.starts_with('.') || name == "node_modules" || NOT_SCENARIOS.contains(&name);
    crate::project::canonical(path)?;
    let entries = walkdir::WalkDir::new(path).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    for entry in
        entries.filter_entry(|entry| entry.depth() == 0 || !is_skipped(&entry.file_name().to_string_lossy()))
    {
        let entry = entry.map_err(|error| {
            let problem = error.io_error().map_or(error.to_string(), ToString::to_string);
            Error::in_file(error.path().unwrap_or(path), problem)
        })?;
        let file = entry.path().strip_prefix(".").unwrap_or(entry.path());
        // Of the folders above the one that was named, none makes a file a test.
        let within = entry.path().strip_prefix(path.parent().unwrap_or(path)).unwrap_or(file);
        if !entry.path().is_dir()
            && (entry.depth() == 0 || is_scenario(file) || testing::is_test_file(within))
        {
            found.push(file.into());
        }
    }
    Ok(found)
}

pub(super) fn find_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let some = |path: &Path, found: Vec<PathBuf>| {
        if found.is_empty() {
            Err(Error::in_file(path, "holds no scenario (.toml) and no test file"))
        } else {
            Ok(found)
        }
    };
    if paths.is_empty() {
        let mut found = walk(Path::new("."))?;
        found.retain(|path| !is_scenario(path) || path.starts_with(SCENARIO_FOLDER));
        return some(Path::new("this folder"), found);
    }
    Ok(paths.iter().map(|path| some(path, walk(path)?)).collect::<Result<Vec<_>>>()?.concat())
}
