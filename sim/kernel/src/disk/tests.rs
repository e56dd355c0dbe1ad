use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::flags::*;
use super::*;

struct Machine {
    disk: Disk,
    files: Files,
}

impl Machine {
    fn new() -> Self {
        let lower = [("a", "alpha"), ("d/b", "beta")].map(|(path, text)| (path.to_owned(), text.into()));
        Self { disk: Disk::new(Box::new(MemoryLower(lower.into()))), files: Files::new(PROJECT) }
    }

    fn call(&mut self, request: Request) -> Result<Reply, Errno> {
        self.disk.perform(&mut self.files, &request, INSTALLED)
    }

    fn open(&mut self, path: &str, flags: i32) -> Fd {
        match self.call(open(path, flags)) {
            Ok(Reply::Descriptor(fd)) => fd,
            other => panic!("open {path}: {other:?}"),
        }
    }

    fn conflict(&mut self, first: &Request, second: &Request) -> bool {
        self.disk.footprint(&self.files, first).conflicts_with(&self.disk.footprint(&self.files, second))
    }
}

fn open(path: &str, flags: i32) -> Request {
    Request::Open { path: path.into(), flags, mode: 0o666 }
}

fn write(fd: Fd, text: &str, position: Option<u64>) -> Request {
    Request::Write { fd, data: text.into(), position }
}

fn rename(from: &str, to: &str) -> Request {
    Request::Rename { from: from.into(), to: to.into() }
}

fn make_directory(path: &str) -> Request {
    Request::MakeDirectory { path: path.into(), mode: 0o777 }
}

#[test]
fn each_descriptor_has_its_own_offset_and_appends_ignore_it() {
    let mut machine = Machine::new();
    let (plain, appending) = (machine.open("a", O_RDWR), machine.open("a", O_WRONLY | O_APPEND));
    assert_eq!((plain, appending), (17, 18));
    for request in [
        write(plain, "A", None),
        write(appending, "!", Some(0)),
        write(plain, "L", None),
        write(plain, "z", Some(7)),
    ] {
        machine.call(request).unwrap();
    }
    assert_eq!(machine.disk.read_file("a").unwrap(), b"ALpha!\0z");
}

#[test]
fn an_open_file_outlives_its_name() {
    let mut machine = Machine::new();
    let fd = machine.open("a", O_RDONLY);
    machine.call(rename("d/b", "a")).unwrap();
    assert_eq!(
        machine.call(Request::Read { fd, length: 9, position: None }),
        Ok(Reply::Data("alpha".into()))
    );
    assert_eq!(machine.disk.read_file("a").unwrap(), b"beta");
}

#[test]
fn failures_are_those_of_linux() {
    let mut machine = Machine::new();
    machine.call(Request::Symlink { target: "loop".into(), path: "loop".into() }).unwrap();
    machine.call(Request::Chmod { target: Target::Path("d/b".into()), mode: 0o444 }).unwrap();
    for (request, errno) in [
        (open("missing/x", O_CREAT), Errno::ENOENT),
        (open("a/x", O_RDONLY), Errno::ENOTDIR),
        (open("a/", O_RDONLY), Errno::ENOTDIR),
        (open("a", O_CREAT | O_EXCL), Errno::EEXIST),
        (open("d", O_WRONLY), Errno::EISDIR),
        (open("d/b", O_WRONLY), Errno::EACCES),
        (open("/new", O_CREAT), Errno::EACCES),
        (open("loop", O_RDONLY), Errno::ELOOP),
        (open(&"n".repeat(256), O_RDONLY), Errno::ENAMETOOLONG),
        (write(0, "x", None), Errno::EBADF),
        (rename("d", "d/inside"), Errno::EINVAL),
        (rename("a", "d"), Errno::EISDIR),
        (Request::RemoveDirectory { path: "d".into() }, Errno::ENOTEMPTY),
        (Request::Unlink { path: "d".into() }, Errno::EISDIR),
        (Request::Link { from: "d".into(), to: "e".into() }, Errno::EPERM),
    ] {
        assert_eq!(machine.call(request.clone()), Err(errno), "{request:?}");
    }
}

#[test]
fn dots_apply_after_symbolic_links() {
    let mut machine = Machine::new();
    machine.call(Request::Symlink { target: "../project/d".into(), path: "/tmp/link".into() }).unwrap();
    assert_eq!(
        machine.call(Request::RealPath { path: "/tmp/link/./../a".into() }),
        Ok(Reply::Path("/project/a".into()))
    );
}

#[test]
fn a_huge_hole_takes_no_memory() {
    let mut machine = Machine::new();
    let fd = machine.open("a", O_RDWR);
    machine.call(Request::Truncate { fd, length: 1 << 40 }).unwrap();
    assert_eq!(
        machine.call(Request::Read { fd, length: 2, position: Some(1 << 39) }),
        Ok(Reply::Data(vec![0, 0]))
    );
    assert_eq!(machine.call(write(fd, "x", Some(1 << 39))), Err(Errno::ENOSYS));
}

#[test]
fn changed_files_follow_writes_and_moves() {
    let mut machine = Machine::new();
    machine.disk.read_file("a").unwrap();
    machine.call(rename("d", "e")).unwrap();
    machine.disk.write_file("/data/new", "n").unwrap();
    let moved = [("/data/new", Some("n")), ("/project/d/b", None), ("/project/e/b", Some("beta"))];
    assert_eq!(
        machine.disk.changed_files(),
        moved.map(|(path, text)| (path.into(), text.map(Vec::from))).into()
    );
    machine.call(rename("e", "d")).unwrap();
    assert_eq!(machine.disk.changed_files().into_keys().collect::<Vec<_>>(), ["/data/new"]);
}

#[test]
fn unrelated_requests_do_not_conflict() {
    let mut machine = Machine::new();
    let fd = machine.open("a", O_RDWR);
    assert!(!machine.conflict(&make_directory("x"), &make_directory("y")));
    assert!(!machine.conflict(&open("a", O_RDONLY), &write(fd, "x", None)));
    assert!(machine.conflict(&make_directory("x"), &Request::ScanDirectory { path: ".".into() }));
    assert!(machine.conflict(&make_directory("x"), &open("x/y", O_RDONLY)));
}

fn any_request() -> impl Strategy<Value = Request> {
    let path = prop::sample::select(&["a", "c", "d", "d/b", "d/a", "c/a", "c/../a", "."][..]);
    let flags = prop::sample::select(
        &[O_RDONLY, O_RDWR | O_CREAT, O_WRONLY | O_CREAT | O_TRUNC, O_RDWR | O_APPEND][..],
    );
    (0..22, path.clone(), path, flags, 17..20, prop::option::of(0..8u64)).prop_map(
        |(kind, from, to, flags, fd, position)| {
            let (path, other) = (from.to_owned(), to.to_owned());
            match kind {
                0..3 => open(from, flags),
                3 => Request::Close { fd },
                4 => Request::Read { fd, length: 3, position },
                5 => write(fd, to, position),
                6 => Request::Truncate { fd, length: position.unwrap_or(0) },
                7 => Request::Stat(Target::Path(path)),
                8 => Request::Stat(Target::Descriptor(fd)),
                9 => make_directory(from),
                10 => Request::RemoveDirectory { path },
                11 => Request::ScanDirectory { path },
                12 => Request::Link { from: path, to: other },
                13 => Request::Symlink { target: path, path: other },
                14 => rename(from, to),
                15 => Request::Unlink { path },
                16 => Request::Chown { target: Target::Path(path), uid: USER, gid: USER },
                17 => {
                    Request::Chmod { target: Target::Path(path), mode: position.unwrap_or(7) as u32 * 0o100 }
                }
                18 => Request::MakeTemporaryDirectory { template: path + "XXXXXX" },
                19 => Request::ChangeDirectory { path },
                20 => Request::ReadDirectory { fd, count: 1 },
                _ => Request::Umask { mask: Some(0o222) },
            }
        },
    )
}

fn machine_after(history: &[Request]) -> Machine {
    let mut machine = Machine::new();
    machine.open("a", O_RDWR);
    for request in history {
        let _ = machine.call(request.clone());
    }
    machine
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_fingerprint_that_is_kept_up_equals_one_made_afresh(history in prop::collection::vec(any_request(), 0..12)) {
        let mut machine = machine_after(&[]);
        for request in &history {
            machine.disk.fingerprint();
            let _ = machine.call(request.clone());
        }
        prop_assert_eq!(machine.disk.fingerprint(), machine_after(&history).disk.fingerprint());
    }

    #[test]
    fn requests_with_disjoint_footprints_commute(
        history in prop::collection::vec(any_request(), 0..12),
        first in any_request(),
        second in any_request(),
    ) {
        let (mut forward, mut backward) = (machine_after(&history), machine_after(&history));
        let conflict = forward.conflict(&first, &second);
        prop_assert_eq!(forward.disk.fingerprint(), backward.disk.fingerprint());
        if !conflict {
            let replies = (forward.call(first.clone()), forward.call(second.clone()));
            let second_reply = backward.call(second);
            prop_assert_eq!(replies, (backward.call(first), second_reply));
            prop_assert_eq!(forward.disk.fingerprint(), backward.disk.fingerprint());
            prop_assert_eq!(forward.files.fingerprint(), backward.files.fingerprint());
            prop_assert_eq!(forward.disk.changed_files(), backward.disk.changed_files());
        }
    }
}
