//! The kernel's facts in words: operations, handles, faults, what a file call found, and doubts.

use everyorder_kernel::disk::{EditLoss, Loss};
use everyorder_kernel::fault::{BytesFate, Cut, DatagramFate, Fault, LookupFault, Moment};
use everyorder_kernel::net::Address;
use everyorder_kernel::{
    Doubt, EventKind, Excerpt, Finding, HandleFacts, Label, OpKind, PacketKind, ProcessFacts, SharedStep,
    Source, Subject, Time, Variation, signal,
};
use everyorder_node::Awaited;
use everyorder_node::trace::{Microtask, Origin, Thread, What};

use crate::Target;

/// What a callback is for, or nothing if its kind says it all.
pub(crate) fn describe(target: &Target, origin: &Origin) -> String {
    match &origin.what {
        What::Unnamed => String::new(),
        What::Microtask(Microtask::Then) => "then".into(),
        What::Microtask(Microtask::Await) => "await".into(),
        What::Microtask(Microtask::Thenable) => "thenable".into(),
        What::Microtask(Microtask::Callback) => "queueMicrotask".into(),
        What::Operation(label) => operation(target, label),
        What::Fault(what) => fault(target, what),
        What::Statement(statement) => super::statements::describe(target, statement),
    }
}

pub(crate) fn operation(target: &Target, Label { kind, subject: about }: &Label) -> String {
    let (name, words) = (kind_name(*kind), subject(target, about));
    match (kind, about) {
        (OpKind::SyncFile(_) | OpKind::Shared(SharedStep::File(_)), _) => {
            format!("synchronous {name} {words}").trim_end().into()
        }
        (_, Subject::None) => name.into(),
        (_, Subject::Handle(facts)) if matches!(**facts, HandleFacts::Source(Source::Reply, _)) => {
            if *kind == OpKind::Event(EventKind::Close) { format!("{name} of {words}") } else { words }
        }
        (OpKind::Event(EventKind::Exit), _) => format!("{name} of {words}"),
        (_, Subject::Handle(_)) => format!("{name} on {words}"),
        _ => format!("{name} {words}"),
    }
}

fn kind_name(kind: OpKind) -> &'static str {
    match kind {
        OpKind::File(name)
        | OpKind::SyncFile(name)
        | OpKind::Compute(name)
        | OpKind::Shared(SharedStep::File(name)) => name,
        OpKind::Lookup => "lookup",
        OpKind::LookupStart => "start of lookup",
        OpKind::Timer => "timer",
        OpKind::ClockReading => "clock reading",
        OpKind::Variation(Variation::RandomFraction) => "Math.random()",
        OpKind::Variation(Variation::RandomBytes | Variation::RandomStock) => "random bytes",
        OpKind::Variation(Variation::Date(_)) => "clock reading",
        OpKind::Variation(Variation::FileTime | Variation::TickBeforeChange | Variation::TickAfterChange) => {
            "the last change of"
        }
        OpKind::Variation(Variation::InodeNumber) => "the file",
        OpKind::Variation(Variation::Listing) => "opendir",
        OpKind::Shared(SharedStep::Message) => "postMessage",
        OpKind::Shared(SharedStep::Atomic) => "a call of Atomics",
        OpKind::Shared(SharedStep::WakeUp) => "its next message",
        OpKind::Shared(SharedStep::WorkerEnd) => "its exit",
        OpKind::Packet(PacketKind::Timeout) => "time-out",
        OpKind::Thread => "thread",
        OpKind::ProcessStart => "start of",
        OpKind::ProcessEnd => "end of",
        OpKind::Shared(SharedStep::Write) => "write",
        OpKind::Shared(SharedStep::Signal) => "sending of",
        OpKind::Shared(SharedStep::Exit) => "the last step of",
        OpKind::Shared(SharedStep::Poll) => "the poll beside a running child",
        OpKind::Shared(SharedStep::Reap) => "the check for children that have ended",
        OpKind::Waiter => "a database session that was woken together with another",
        OpKind::Source(Source::Database) => "database session",
        OpKind::Socket => "socket",
        OpKind::UdpSocket => "UDP socket",
        OpKind::Port => "port",
        OpKind::SignalListener => "signal's listener",
        OpKind::Source(Source::ScenarioEvent) => "scenario's event",
        OpKind::Source(Source::Client) => "client",
        OpKind::Source(Source::Watch) => "watch",
        OpKind::Source(Source::WatchFile) => "watchFile",
        OpKind::Source(Source::DnsQuery) => "DNS query",
        OpKind::Source(Source::Reply) => "reply from",
        OpKind::Source(Source::WaitAsync) => "Atomics.waitAsync",
        OpKind::Packet(PacketKind::HandshakeReply) => "handshake reply",
        OpKind::Packet(PacketKind::Handshake) => "handshake",
        OpKind::Packet(PacketKind::Bytes) => "bytes",
        OpKind::Packet(PacketKind::Window) => "window update",
        OpKind::Packet(PacketKind::Fin) => "FIN",
        OpKind::Packet(PacketKind::Reset) => "reset",
        OpKind::Packet(PacketKind::Datagram) | OpKind::Event(EventKind::Datagram) => "datagram",
        OpKind::Packet(PacketKind::Notification) => "notification",
        OpKind::Event(EventKind::Connected) => "connected",
        OpKind::Event(EventKind::Connection) => "connection",
        OpKind::Event(EventKind::Data) => "data",
        OpKind::Event(EventKind::End) => "end",
        OpKind::Event(EventKind::Written) => "written",
        OpKind::Event(EventKind::ShutDown) => "shutdown",
        OpKind::Event(EventKind::Message) => "message",
        OpKind::Event(EventKind::Notification) => "event",
        OpKind::Event(EventKind::Signal) => "signal",
        OpKind::Event(EventKind::Exit) => "exit",
        OpKind::Event(EventKind::Close) => "close",
    }
}

fn subject(target: &Target, subject: &Subject) -> String {
    match subject {
        Subject::None => String::new(),
        Subject::Path(path) => target.show_path(path),
        Subject::Descriptor(fd) => format!("descriptor {fd}"),
        Subject::Host(name) => name.clone(),
        Subject::Function(name) if name.is_empty() => "a fake".into(),
        Subject::Function(name) => format!("{name}()"),
        Subject::Delay(delay) => delay.to_string(),
        Subject::Signal(number) => signal::name(*number).map_or_else(|| number.to_string(), String::from),
        Subject::Process(facts) => process(facts),
        Subject::Handle(facts) => handle(target, facts),
    }
}

pub(crate) fn process(ProcessFacts { pid, name }: &ProcessFacts) -> String {
    if name.is_empty() { format!("process {pid}") } else { format!("{name} (pid {pid})") }
}

/// In a scenario with several hosts it has the host's address, by which faults know it.
pub(crate) fn thread(target: &Target, Thread { host, child, worker }: &Thread) -> String {
    let name = match host {
        _ if !child.name.is_empty() => process(child),
        Some((name, address)) if !target.setup.others.is_empty() => {
            format!("{} ({address})", if name.is_empty() { "main" } else { name })
        }
        _ if *worker > 0 => return format!("worker {worker}"),
        _ => "main".into(),
    };
    if *worker > 0 { format!("worker {worker} of {name}") } else { name }
}

/// With its article.
pub(crate) fn handle(target: &Target, facts: &HandleFacts) -> String {
    let article = match facts {
        HandleFacts::Child(_) => "",
        HandleFacts::Socket { local: None, .. }
        | HandleFacts::Socket { remote: None, .. }
        | HandleFacts::Wakeup
        | HandleFacts::SignalListener => "a ",
        _ => "the ",
    };
    format!("{article}{}", handle_noun(target, facts))
}

pub(crate) fn handle_noun(target: &Target, facts: &HandleFacts) -> String {
    let end = |address: &Address| match address {
        Address::Ip(address) => format!("port {}", address.port()),
        Address::Path(path) => target.show_path(path),
    };
    match facts {
        HandleFacts::Server(local) => format!("server on {}", end(local)),
        HandleFacts::Socket { local, remote } => match (local, remote) {
            (Some(local), Some(remote)) => format!("socket from {} to {}", end(local), end(remote)),
            (Some(only), None) | (None, Some(only)) => format!("socket on {}", end(only)),
            (None, None) => "socket".into(),
        },
        HandleFacts::Pipe { process: owner, fd } => match fd {
            ..0 => format!("pipe in {}", process(owner)),
            0..=2 => format!("{} of {}", ["stdin", "stdout", "stderr"][*fd as usize], process(owner)),
            _ => format!("channel {fd} of {}", process(owner)),
        },
        HandleFacts::Udp { port } => format!("UDP socket on port {port}"),
        HandleFacts::Wakeup => "message port or worker".into(),
        HandleFacts::SignalListener => kind_name(OpKind::SignalListener).into(),
        HandleFacts::Child(child) => process(child),
        HandleFacts::Source(source, about) => {
            operation(target, &Label { kind: OpKind::Source(*source), subject: about.clone() })
        }
    }
}

pub(crate) fn awaited(target: &Target, awaited: &Awaited) -> String {
    match awaited {
        Awaited::Handle(facts) => handle(target, facts),
        Awaited::RepeatingTimer => "a repeating timer".into(),
        Awaited::RepeatingImmediate => "a repeating immediate".into(),
    }
}

pub(crate) fn finding(finding: &Finding) -> String {
    let quote = |excerpt: &Excerpt| match excerpt {
        Excerpt::Text(text) => format!("{text:?}"),
        Excerpt::Bytes(count) => format!("{count} bytes"),
    };
    match finding {
        Finding::Failed(errno) => format!("failed with {}", errno.name()),
        Finding::Read(excerpt) => format!("saw {}", quote(excerpt)),
        Finding::Exists => "found it".into(),
        Finding::Listed(count) => format!("saw {count} entries"),
        Finding::Wrote(excerpt) => format!("wrote {}", quote(excerpt)),
        Finding::Emptied => "left it empty".into(),
        Finding::CameFrom(path) => format!("from {path}"),
        Finding::Succeeded => "succeeded".into(),
    }
}

pub(crate) fn doubt(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::SideBySide => "threads or processes run side by side",
        Doubt::BufferChanged => "a buffer changes while it is being written to a file",
        Doubt::LongQueue => "a synchronous file call is made while more than 16 jobs wait for a thread",
        Doubt::WholeWrites => "each write to a socket is taken to arrive whole",
        Doubt::FullDatagramBuffer => "no datagram is taken to be lost to a full buffer",
        Doubt::FullBacklog => "no connection is taken to wait for room in a backlog",
        Doubt::RandomNumbers => "the program draws random numbers, and not all are tried",
        Doubt::FileTimes => "the program looks at the times of files that it has changed",
        Doubt::InodeNumbers => "a file could have the inode number of one that is gone",
        Doubt::ListingOrder => "opendir could list a folder in another order",
        Doubt::TornWrite => "a large write could be seen in part",
    }
}

/// In the largest unit that measures it exactly.
fn span(time: Time) -> String {
    let units = [(3_600_000, "h"), (1_000, "s")];
    let unit = units
        .into_iter()
        .find(|(millis, _)| time > Time::ZERO && time.as_micros().is_multiple_of(millis * 1_000));
    unit.map_or_else(|| time.to_string(), |(millis, unit)| format!("{} {unit}", time.as_millis() / millis))
}

pub(crate) fn fault(target: &Target, fault: &Fault) -> String {
    let call = |label| operation(target, label);
    match fault {
        Fault::Collection => "garbage is collected, which clears weak references to it".into(),
        Fault::ClockJumps { by, is_back } => {
            format!("the wall clock jumps {} by {}", if *is_back { "back" } else { "ahead" }, span(*by))
        }
        Fault::Crash { cuts_power, moment } => {
            let when = match moment {
                Moment::Before(label) => format!("before {}", call(label)),
                Moment::After(label) => format!("after {}", call(label)),
                Moment::BeforeSending => "before a write to a socket".into(),
                Moment::AtExit => "as the program ends".into(),
                Moment::Scripted => "as scripted".into(),
            };
            format!("{} {when}", if *cuts_power { "power fails" } else { "the process is killed" })
        }
        Fault::Lost(what) => loss(target, what),
        Fault::CallFails(label, errno) => format!("{} fails with {}", call(label), errno.name()),
        Fault::ShortWrite(label) => format!("{} takes only half of its bytes", call(label)),
        Fault::Lookup { name, way } => {
            let what = match way {
                LookupFault::NoSuchName => "finds no such name".into(),
                LookupFault::ServerFailure => "meets a server failure".into(),
                LookupFault::TimesOut(time) => format!("times out after {}", span(*time)),
                LookupFault::Slow(time) => format!("takes {}", span(*time)),
                LookupFault::Reordered => "gives its addresses in another order".into(),
            };
            format!("looking up {name} {what}")
        }
        Fault::Partition { from, cut, lasts } => {
            let what = match cut {
                Cut::BothWays(to) => format!("{from} and {to} are cut off from each other"),
                Cut::OneWay(to) => format!("nothing gets from {from} to {to}"),
                Cut::All => format!("{from} is cut off from all others"),
            };
            format!("{what} for {}", span(*lasts))
        }
        Fault::ConnectFails { listener, errno } => {
            format!("connecting to {} fails with {}", handle(target, listener), errno.name())
        }
        Fault::Bytes { socket, length, fate } => {
            let what = match fate {
                BytesFate::LostInReset => "are lost in a reset".into(),
                BytesFate::ArriveThenReset => "arrive, and then a reset".into(),
                BytesFate::Stall(time) => format!("stall for {}", span(*time)),
                BytesFate::LostInHalfClose => "are lost as the connection half-closes".into(),
                BytesFate::Split(head) => format!("are split after the first {head}"),
            };
            format!("{length} bytes written to {} {what}", handle(target, socket))
        }
        Fault::Datagram { socket, fate } => {
            let what = match fate {
                DatagramFate::Lost => "is lost".into(),
                DatagramFate::Doubled => "arrives twice".into(),
                DatagramFate::Overtaken(time) => format!("is overtaken for {}", span(*time)),
            };
            format!("a datagram for {} {what}", handle(target, socket))
        }
    }
}

fn loss(target: &Target, loss: &Loss) -> String {
    match loss {
        Loss::Names { call, later: 0 } => format!("{} is undone", operation(target, call)),
        Loss::Names { call, later } => {
            format!("{} is undone, with {later} later changes to names", operation(target, call))
        }
        Loss::Resize { file, size } => {
            format!("the change of {} to {size} bytes is lost", subject(target, file))
        }
        Loss::Write { file, length, how } => {
            let file = subject(target, file);
            match how {
                EditLoss::Whole => format!("a write of {length} bytes to {file} is lost"),
                EditLoss::Torn(kept) => format!("a write to {file} is torn after {kept} bytes"),
                EditLoss::Zeros => format!("{file} gets its new size, but zeros for the bytes written"),
            }
        }
    }
}
