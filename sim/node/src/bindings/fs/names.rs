//! Listing, making, moving and removing names.

use everyorder_engine::{Call, Native, Result, Value};
use everyorder_kernel::disk::{FileKind, Request};

use super::arguments::{self, path};
use super::dispatch::{dispatch, dispatch_plain};
use super::make_path;
use crate::runtime::disk::payload;

pub const FUNCTIONS: &[(&str, Native)] = &[
    ("mkdir", make_directory),
    ("mkdtemp", |call| {
        with_path_reply(call, |prefix| Request::MakeTemporaryDirectory { template: prefix + "XXXXXX" })
    }),
    ("readlink", |call| with_path_reply(call, |path| Request::ReadLink { path })),
    ("realpath", |call| with_path_reply(call, |path| Request::RealPath { path })),
    ("readdir", scan_directory),
    ("rmdir", |call| dispatch_plain(call, 1, Request::RemoveDirectory { path: path(call.arg(0))? })),
    ("unlink", |call| dispatch_plain(call, 1, Request::Unlink { path: path(call.arg(0))? })),
    ("rename", |call| with_two_paths(call, 2, |from, to| Request::Rename { from, to })),
    ("link", |call| with_two_paths(call, 2, |from, to| Request::Link { from, to })),
    ("symlink", |call| with_two_paths(call, 3, |target, path| Request::Symlink { target, path })),
];

/// libuv's `uv_dirent_type_t`.
pub fn entry_type(kind: FileKind) -> i32 {
    match kind {
        FileKind::File => 1,
        FileKind::Anonymous => 0,
        FileKind::Directory => 2,
        FileKind::Symlink => 3,
        FileKind::Fifo => 4,
        FileKind::Socket => 5,
        FileKind::CharacterDevice => 6,
    }
}

fn with_two_paths(call: &Call, form: usize, request: fn(String, String) -> Request) -> Result<Value> {
    dispatch_plain(call, form, request(path(call.arg(0))?, path(call.arg(1))?))
}

fn with_path_reply(call: &Call, request: fn(String) -> Request) -> Result<Value> {
    let encoding = arguments::encoding(call.arg(1));
    dispatch(call, 2, request(path(call.arg(0))?), move |js, reply| {
        arguments::encoded_path(js, &payload!(reply, Path), encoding)
    })
}

fn make_directory(call: &Call) -> Result<Value> {
    let (path, mode) = (path(call.arg(0))?, call.arg(1).to_u32()?);
    if call.arg(2).is_true() {
        return make_path::start(call.arg(3), path, mode);
    }
    dispatch_plain(call, 3, Request::MakeDirectory { path, mode })
}

fn scan_directory(call: &Call) -> Result<Value> {
    let (encoding, with_types) = (arguments::encoding(call.arg(1)), call.arg(2).is_true());
    dispatch(call, 3, Request::ScanDirectory { path: path(call.arg(0))? }, move |js, reply| {
        let entries = payload!(reply, Entries);
        let names = entries.iter().map(|(name, _)| arguments::encoded_path(js, name, encoding));
        let names = js.array(names.collect::<Result<Vec<_>>>()?);
        if !with_types {
            return Ok(names);
        }
        Ok(js.array([names, js.array(entries.iter().map(|&(_, kind)| entry_type(kind)))]))
    })
}
