//! What an operation is and what it concerns, as facts. The harness puts them into words.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::disk::Fd;
use crate::net::Address;
use crate::{Pid, Time, Variation};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub kind: OpKind,
    pub subject: Subject,
}

/// A system call is named as [`Request::name`](crate::disk::Request::name) gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OpKind {
    /// A pool job that makes this system call.
    File(&'static str),
    /// A system call on the loop's own thread.
    SyncFile(&'static str),
    /// A pool job that touches nothing shared, by the API that it serves.
    Compute(&'static str),
    Lookup,
    /// A pool thread's taking of a lookup.
    LookupStart,
    Timer,
    ClockReading,
    Variation(Variation),
    Thread,
    /// From `spawn` until the child's first step.
    ProcessStart,
    /// From a child's last step until its descriptors close and its parent is told.
    ProcessEnd,
    /// A step that another process can notice, before which a thread may lose the processor.
    Shared(SharedStep),
    /// One of several processes of a database server that have been woken together.
    Waiter,
    // The making of a handle.
    Socket,
    UdpSocket,
    Port,
    SignalListener,
    Source(Source),
    /// Something on its way to a handle.
    Packet(PacketKind),
    /// A callback of a handle.
    Event(EventKind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SharedStep {
    /// A synchronous system call on a disk that other processes use.
    File(&'static str),
    /// A write to a pipe.
    Write,
    /// `kill`.
    Signal,
    /// A child's `exit`, until which a signal can still end it.
    Exit,
    /// Asking which children have ended, after `SIGCHLD`.
    Reap,
    /// A poll that has something to report while a child runs.
    Poll,
    /// Between the threads of one process: `postMessage`, a call of `Atomics`, the serving of ports, and a worker's end.
    Message,
    Atomic,
    WakeUp,
    WorkerEnd,
}

/// What a handle from [`Kernel::add_source`](crate::Kernel::add_source) stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    ScenarioEvent,
    Client,
    Watch,
    WatchFile,
    DnsQuery,
    WaitAsync,
    /// The next command of a connection to a database server.
    Database,
    /// The answer of a fake that stands for I/O.
    Reply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PacketKind {
    HandshakeReply,
    Handshake,
    Bytes,
    Window,
    Fin,
    Reset,
    /// The end of a wait for a silent peer.
    Timeout,
    Datagram,
    Notification,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EventKind {
    Connected,
    Connection,
    Data,
    End,
    Written,
    ShutDown,
    Datagram,
    Message,
    Notification,
    Signal,
    Exit,
    Close,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Subject {
    #[default]
    None,
    /// Absolute.
    Path(String),
    /// A number under which no file is open.
    Descriptor(Fd),
    /// A name to look up.
    Host(String),
    /// The fake that replies. Empty if it has no name.
    Function(String),
    /// A timer's.
    Delay(Time),
    Signal(i32),
    Process(ProcessFacts),
    Handle(Box<HandleFacts>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessFacts {
    pub pid: Pid,
    /// What it was started as, such as `worker.js` or `sh`. Empty unless it is a child.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HandleFacts {
    Server(Address),
    Socket {
        local: Option<Address>,
        remote: Option<Address>,
    },
    /// Either end of what `process` was given as its descriptor `fd`.
    Pipe {
        process: ProcessFacts,
        fd: Fd,
    },
    Udp {
        port: u16,
    },
    /// A message port, or a worker.
    Wakeup,
    SignalListener,
    Child(ProcessFacts),
    Source(Source, Subject),
}

impl Label {
    /// The file that the operation concerns.
    pub fn path(&self) -> Option<&str> {
        self.subject.path()
    }
}

impl OpKind {
    /// What saved schedules know the kind by. Changing one of these is a change of their format.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::File(name) | Self::Compute(name) => name,
            Self::SyncFile(_) => "synchronous call",
            Self::Lookup => "lookup",
            Self::Timer => "timer",
            Self::ClockReading => "clock reading",
            Self::Variation(Variation::RandomFraction | Variation::RandomBytes | Variation::RandomStock) => {
                "draw"
            }
            Self::Variation(_) => "look",
            Self::Shared(SharedStep::Message) => "shared message",
            Self::Shared(SharedStep::Atomic) => "shared atomic",
            Self::Shared(SharedStep::WakeUp) => "shared wake-up",
            Self::Shared(SharedStep::WorkerEnd) => "shared end",
            Self::Thread => "thread",
            Self::ProcessStart => "process",
            Self::Shared(SharedStep::File(_)) => "shared call",
            Self::Shared(SharedStep::Write) => "shared write",
            Self::Shared(SharedStep::Signal) => "shared signal",
            Self::Shared(SharedStep::Exit) => "shared exit",
            Self::Shared(SharedStep::Reap) => "shared reap",
            Self::Shared(SharedStep::Poll) => "shared poll",
            Self::Waiter => "waiter",
            Self::Source(Source::Database) => "database",
            Self::Socket => "socket",
            Self::UdpSocket => "UDP socket",
            Self::Port | Self::SignalListener => "port",
            Self::Source(Source::ScenarioEvent) => "scenario's event",
            Self::Source(Source::Client) => "client",
            Self::Source(Source::Watch) => "watch",
            Self::Source(Source::WatchFile) => "watchFile",
            Self::Source(Source::DnsQuery) => "DNS query",
            Self::Source(Source::Reply) => "reply",
            Self::Source(Source::WaitAsync) => "Atomics.waitAsync",
            Self::Packet(PacketKind::HandshakeReply) => "handshake reply",
            Self::Packet(PacketKind::Handshake) => "handshake",
            Self::Packet(PacketKind::Bytes) => "bytes",
            Self::Packet(PacketKind::Window) => "window update",
            Self::Packet(PacketKind::Fin) => "FIN",
            Self::Packet(PacketKind::Reset) => "reset",
            Self::Packet(PacketKind::Timeout) => "timeout",
            Self::Packet(PacketKind::Datagram) => "datagram",
            Self::Packet(PacketKind::Notification) => "notification",
            Self::LookupStart => "start",
            Self::ProcessEnd => "end",
            Self::Event(_) => unreachable!("an event is known by its handle and its ordinal"),
        }
    }
}

impl Subject {
    pub fn path(&self) -> Option<&str> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }

    pub fn handle(&self) -> Option<&HandleFacts> {
        if let Self::Handle(handle) = self { Some(handle) } else { None }
    }

    /// As [`OpKind::key`]. Ports and pids depend on the order of a run, so they are left out.
    pub(crate) fn key(&self) -> Cow<'_, str> {
        match self {
            Self::Path(text) | Self::Host(text) | Self::Function(text) => text.into(),
            Self::Descriptor(fd) => format!("descriptor {fd}").into(),
            // Writing a float is slow, and nearly every delay is whole.
            Self::Delay(delay) if delay.as_micros() % 1_000 == 0 => {
                (delay.as_millis().to_string() + " ms").into()
            }
            Self::Delay(delay) => format!("{} ms", delay.as_micros() as f64 / 1e3).into(),
            Self::None | Self::Signal(_) | Self::Process(_) | Self::Handle(_) => "".into(),
        }
    }
}

impl From<HandleFacts> for Subject {
    fn from(handle: HandleFacts) -> Self {
        Self::Handle(Box::new(handle))
    }
}
