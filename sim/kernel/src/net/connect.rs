//! Making connections: bind, listen, connect and accept, for TCP and Unix sockets.

use std::collections::VecDeque;
use std::mem::take;
use std::net::{Ipv4Addr, SocketAddr};

use super::stream::{Role, Stream};
use super::{Address, Binding, Protocol, Route, as_seen_from};
use crate::disk::{Reply, Request, Target};
use crate::event_loop::endpoint::{Body, EndpointId};
use crate::event_loop::packet::{Arrival, Packet};
use crate::{Errno, HandleEvent, HandleId, Kernel, OpId, OpKind, Question, Subject, ThreadId, Time, digest};

/// The size of `sun_path`.
const SOCKET_PATH_MAX: usize = 108;
/// `net.core.somaxconn`.
const BACKLOG_MAX: usize = 4096;

/// The two ends' addresses, as the accepted socket shows them.
struct Ends {
    listener: EndpointId,
    local: Address,
    remote: Option<Address>,
}

fn check_path(path: &str) -> Result<&str, Errno> {
    let has_stray_nul = !path.starts_with('\0') && path.contains('\0');
    if path.is_empty() || path.len() > SOCKET_PATH_MAX || has_stray_nul {
        Err(Errno::EINVAL)
    } else {
        Ok(path)
    }
}

impl Kernel {
    pub fn add_stream(&mut self, thread: ThreadId) -> HandleId {
        let op = self.name(thread, OpKind::Socket, |_| Subject::None);
        self.add_handle_with(thread, op, Body::Stream(Stream { is_nonblocking: true, ..Stream::default() }))
    }

    /// `SO_REUSEPORT`, before `bind`. Which of the listeners on a port gets a connection is a choice.
    pub fn share_port(&mut self, id: HandleId) -> Result<(), Errno> {
        self.stream(id)?.1.shares_port = true;
        Ok(())
    }

    /// As in libuv, a TCP address that is in use is reported by the next call.
    pub fn bind(&mut self, id: HandleId, address: Address, is_v6_only: bool) -> Result<(), Errno> {
        let (thread, endpoint) = (self.ensure_descriptor(id)?, self.endpoint_of(id));
        if self.stream(id)?.1.local.is_some() {
            return Err(Errno::EINVAL);
        }
        let address = match address {
            Address::Ip(wanted) => {
                let address = self.local_address_for(thread, Protocol::Tcp, wanted, is_v6_only)?;
                let is_shared = self.stream(id)?.1.shares_port;
                let binding = Binding { endpoint, ip: address.ip(), is_v6_only, is_shared };
                self.stream(id)?.0.delayed_error =
                    self.ports(thread).check(Protocol::Tcp, address.port(), &binding).err();
                Address::Ip(address)
            }
            Address::Path(path) => {
                let key = self.make_socket_name(thread, &path)?;
                self.ports(thread).paths.insert(key, endpoint);
                self.stream(id)?.0.bound_path = Some(path.clone()).filter(|path| !path.starts_with('\0'));
                Address::Path(path)
            }
        };
        let (_, stream) = self.stream(id)?;
        (stream.local, stream.is_v6_only) = (Some(address), is_v6_only);
        Ok(())
    }

    pub fn listen(&mut self, id: HandleId, backlog: usize) -> Result<(), Errno> {
        let thread = self.ensure_descriptor(id)?;
        let (driver, stream) = self.stream(id)?;
        driver.delayed_error.map_or(Ok(()), Err)?;
        match stream.role {
            Role::Fresh => self.start_listening(thread, id, backlog)?,
            Role::Listening { .. } => {}
            _ => return Err(Errno::EINVAL),
        }
        self.stream(id)?.0.is_listening = true;
        self.review(id);
        Ok(())
    }

    fn start_listening(&mut self, thread: ThreadId, id: HandleId, backlog: usize) -> Result<(), Errno> {
        if self.stream(id)?.1.local.is_none() {
            self.bind(id, Address::Ip((Ipv4Addr::UNSPECIFIED, 0).into()), false)?;
        }
        if let &mut Stream { local: Some(Address::Ip(address)), is_v6_only, shares_port, .. } =
            self.stream(id)?.1
        {
            let binding = Binding {
                endpoint: self.endpoint_of(id),
                ip: address.ip(),
                is_v6_only,
                is_shared: shares_port,
            };
            self.ports(thread).claim(Protocol::Tcp, address.port(), binding)?;
        }
        self.stream(id)?.1.role =
            Role::Listening { backlog: VecDeque::new(), limit: backlog.min(BACKLOG_MAX) };
        Ok(())
    }

    /// On success, [`HandleEvent::Connected`] follows.
    pub fn connect(&mut self, id: HandleId, target: Address) -> Result<(), Errno> {
        let (thread, own) = (self.ensure_descriptor(id)?, self.endpoint_of(id));
        match self.stream(id)?.1.role {
            Role::Fresh => {}
            Role::Connecting { .. } => return Err(Errno::EALREADY),
            _ => return Err(Errno::EISCONN),
        }
        let ends = match &target {
            Address::Ip(address) => self.find_tcp_listener(thread, own, *address)?.ok_or_else(|| {
                self.refused_ports.insert(address.port());
                Errno::ECONNREFUSED
            }),
            Address::Path(path) => self.find_unix_listener(thread, check_path(path)?),
        };
        let (driver, stream) = self.stream(id)?;
        if let (Address::Path(_), Err(errno)) = (&target, &ends) {
            driver.delayed_error = Some(*errno);
        }
        (stream.role, stream.remote) = (Role::Connecting { result: None }, Some(target));
        if driver.delayed_error.is_some() {
            self.queue_pending(id);
            self.review(id);
        } else {
            self.shake_hands(thread, own, ends)?;
        }
        Ok(())
    }

    /// The host that did not answer has its power back.
    pub(super) fn retry_handshake(&mut self, own: EndpointId) {
        let thread = self.endpoints[own].owner;
        let mut retry = || {
            let &mut Stream { local: Some(Address::Ip(source)), remote: Some(Address::Ip(target)), .. } =
                self.socket(own)?
            else {
                unreachable!("only a TCP handshake is tried again")
            };
            let (route, source) =
                (self.route(thread, target)?, SocketAddr::new(source.ip().to_canonical(), source.port()));
            let ends = self.pick_listener(thread, own, &route, source).ok_or(Errno::ECONNREFUSED);
            self.shake_hands(thread, own, ends)
        };
        retry().expect("the socket is open, and had a route before");
    }

    fn shake_hands(
        &mut self,
        thread: ThreadId,
        own: EndpointId,
        ends: Result<Ends, Errno>,
    ) -> Result<(), Errno> {
        let host = match self.socket(own)?.remote {
            Some(Address::Ip(target)) => self.host_at(target.ip().to_canonical()),
            _ => None,
        };
        if let Some((packet, wait)) = host.and_then(|host| self.unanswered_handshake(host)) {
            self.send(thread, own, packet, wait);
            return Ok(());
        }
        let (error, wait) = match &ends {
            Ok(ends) if !self.socket(own)?.is_unix() => self.handshake(thread, own, ends.listener),
            _ => (None, Time::ZERO),
        };
        let ends = error.map_or(ends, Err);
        let listener = ends.as_ref().ok().map(|ends| ends.listener);
        let result = ends.map(|ends| self.send_handshake(thread, own, ends, wait));
        self.socket(own)?.peer = result.ok();
        self.send(thread, own, Packet::Established(result.map(drop)), wait);
        // The listener hears of the connection by the client's answer to that reply.
        let reply =
            self.endpoints[own].inbox.back().map(|reply| (reply.operation.due, reply.operation.ready));
        if let Some((due, ready)) = reply
            && let Some(incoming) = listener.and_then(|listener| self.endpoints[listener].inbox.back_mut())
            && !incoming.operation.is_instant
        {
            incoming.operation.ready = incoming.operation.ready.max(ready);
            if ready > due {
                self.asker.holds.add(incoming.operation.id, ready);
            }
        }
        Ok(())
    }

    /// Makes the socket that the listener will accept.
    fn send_handshake(&mut self, thread: ThreadId, client: EndpointId, ends: Ends, wait: Time) -> EndpointId {
        let Ends { listener, local, remote } = ends;
        if self.has_full_backlog(listener) {
            self.has_overfull_queue = true;
            self.doubt(crate::Doubt::FullBacklog);
        }
        let accepted = Stream {
            role: Role::Open,
            local: Some(local),
            remote,
            peer: Some(client),
            future_handle: Some(self.handles.reserve()),
            is_nonblocking: true,
            is_spared: self.socket(client).is_ok_and(|client| client.is_spared),
            ..Stream::default()
        };
        let op = self.endpoints[client].op.named("peer");
        let accepted = self.endpoints.add(self.endpoints[listener].owner, op, Body::Stream(accepted));
        self.note_began(op, self.endpoints[listener].op, OpKind::Socket, |_| Subject::None);
        self.send(thread, listener, Packet::Incoming(accepted), wait);
        accepted
    }

    /// The client of the listener's newest connection, if it is on the same loop and the handshake's
    /// reply is still on its way to it; and that reply.
    pub(crate) fn unanswered_client(&mut self, listener: HandleId) -> Option<(HandleId, OpId)> {
        let Role::Listening { backlog, .. } = &self.stream(listener).ok()?.1.role else { return None };
        let (accepted, thread) = (*backlog.back()?, self.handles[listener].thread);
        let client = self.open_peer(accepted)?;
        let client = &self.endpoints[client];
        let handle = *client.handles.iter().find(|&&handle| self.handles[handle].thread == thread)?;
        let Arrival { operation, packet } = client.inbox.front()?;
        matches!(packet, Packet::Established(_)).then_some((handle, operation.id))
    }

    fn find_tcp_listener(
        &mut self,
        thread: ThreadId,
        id: EndpointId,
        target: SocketAddr,
    ) -> Result<Option<Ends>, Errno> {
        let route = self.route(thread, target)?;
        let source = match self.socket(id)?.local {
            Some(Address::Ip(bound)) if bound.ip().is_unspecified() => {
                SocketAddr::new(route.source, bound.port())
            }
            Some(Address::Ip(bound)) => bound,
            _ => SocketAddr::new(route.source, self.ports(thread).fresh_port(Protocol::Tcp)?),
        };
        let local = Some(Address::Ip(as_seen_from(target.ip(), source)));
        if self.socket(id)?.local.is_some() && self.has_connection(thread, &local, target) {
            return Err(Errno::EADDRNOTAVAIL);
        }
        self.socket(id)?.local = local;
        Ok(self.pick_listener(thread, id, &route, source))
    }

    fn pick_listener(
        &mut self,
        thread: ThreadId,
        id: EndpointId,
        route: &Route,
        source: SocketAddr,
    ) -> Option<Ends> {
        let listeners = self.hosts[route.host.0].ports.covering(Protocol::Tcp, route.target);
        let listeners: Vec<_> = listeners.map(|binding| (binding.endpoint, binding.ip)).collect();
        // Among those that share a port, Linux picks by a hash of the addresses.
        let op = self.endpoints[id].op.named("listener");
        let passes = (1..listeners.len() as u32)
            .take_while(|nth| self.ask_whether(thread, op, Question::Pass, nth - 1));
        let place = (usize::from(source.port()) + passes.count()).checked_rem(listeners.len());
        place.map(|place| listeners[place]).map(|(listener, ip)| Ends {
            listener,
            local: Address::Ip(as_seen_from(ip, route.target)),
            remote: Some(Address::Ip(as_seen_from(ip, source))),
        })
    }

    /// Whether a socket of the thread's host already joins these two addresses.
    fn has_connection(&self, thread: ThreadId, local: &Option<Address>, remote: SocketAddr) -> bool {
        self.endpoints.iter().any(|endpoint| {
            matches!(&endpoint.body, Body::Stream(stream)
                if !matches!(stream.role, Role::Fresh)
                    && !stream.was_reset
                    && (&stream.local, &stream.remote) == (local, &Some(Address::Ip(remote))))
                && endpoint.holders > 0
                && self.host_of(endpoint.owner) == self.host_of(thread)
        })
    }

    /// A name that starts with NUL is abstract. Any other is a file.
    fn make_socket_name(&mut self, thread: ThreadId, path: &str) -> Result<u64, Errno> {
        if check_path(path)?.starts_with('\0') {
            let key = digest(&path);
            return if self.ports(thread).paths.contains_key(&key) {
                Err(Errno::EADDRINUSE)
            } else {
                Ok(key)
            };
        }
        match self.call(thread, &Request::MakeSocket { path: path.into() }) {
            Ok(Reply::Count(inode)) => Ok(inode),
            Err(Errno::EEXIST) => Err(Errno::EADDRINUSE),
            // libuv reports a missing folder as Windows does.
            Ok(_) | Err(Errno::ENOENT) => Err(Errno::EACCES),
            Err(errno) => Err(errno),
        }
    }

    fn find_unix_listener(&mut self, thread: ThreadId, path: &str) -> Result<Ends, Errno> {
        let stat =
            (!path.starts_with('\0')).then(|| self.call(thread, &Request::Stat(Target::Path(path.into()))));
        let key = match stat.transpose()? {
            Some(Reply::Stat(stat)) if stat.permissions & 0o200 == 0 => return Err(Errno::EACCES),
            Some(Reply::Stat(stat)) => stat.inode,
            _ => digest(&path),
        };
        let listener = *self.ports(thread).paths.get(&key).ok_or(Errno::ECONNREFUSED)?;
        let is_full = self.has_full_backlog(listener);
        match &self.socket(listener)?.role {
            _ if is_full => Err(Errno::EAGAIN),
            Role::Listening { .. } => Ok(Ends { listener, local: Address::Path(path.into()), remote: None }),
            _ => Err(Errno::ECONNREFUSED),
        }
    }

    fn has_full_backlog(&mut self, listener: EndpointId) -> bool {
        let on_their_way = self.endpoints[listener].inbox.len();
        matches!(self.socket(listener), Ok(Stream { role: Role::Listening { backlog, limit }, .. }) if backlog.len() + on_their_way > *limit)
    }

    pub fn local_address(&mut self, id: HandleId) -> Result<Address, Errno> {
        let (driver, stream) = self.stream(id)?;
        driver.delayed_error.map_or_else(|| stream.local.clone().ok_or(Errno::EBADF), Err)
    }

    pub fn remote_address(&mut self, id: HandleId) -> Result<Address, Errno> {
        let (_, stream) = self.stream(id)?;
        let is_connected = matches!(stream.role, Role::Open) && !stream.was_reset;
        stream.remote.clone().filter(|_| is_connected).ok_or(Errno::ENOTCONN)
    }

    /// A listener accepts one connection for each poll.
    pub(crate) fn next_handshake(&mut self, id: HandleId) -> Option<HandleEvent> {
        let is_established =
            matches!(self.stream(id).ok()?.1.role, Role::Connecting { result: Some(Ok(())) });
        let (thread, endpoint) = (self.handles[id].thread, self.endpoint_of(id));
        if is_established {
            // libuv asks for `SO_ERROR`, so an early reset makes the connection fail.
            self.arrive_up_to(thread, endpoint, |packet| matches!(packet, Packet::Reset));
        }
        let (driver, stream) = self.stream(id).ok()?;
        let event = match &mut stream.role {
            Role::Listening { backlog, .. } => {
                let accepted = backlog.pop_front()?;
                self.accept(thread, endpoint, accepted).map(HandleEvent::Accepted)
            }
            Role::Connecting { result } => {
                let result = driver.delayed_error.take().or(stream.error.take()).map(Err).or(*result)?;
                stream.role = if result.is_ok() { Role::Open } else { Role::Fresh };
                Some(HandleEvent::Connected(result))
            }
            Role::Fresh | Role::Open => return None,
        };
        self.review_endpoint(endpoint);
        event
    }

    fn accept(&mut self, thread: ThreadId, listener: EndpointId, accepted: EndpointId) -> Option<HandleId> {
        if self.files(thread).lowest_free().is_err() {
            // Out of descriptors, libuv frees a spare one, and accepts and closes all that wait.
            for waiting in [accepted].into_iter().chain(self.take_backlog(listener)) {
                self.close_if_unheld(thread, waiting);
            }
            return None;
        }
        let id = self.socket(accepted).ok()?.future_handle.take()?;
        self.add_handle_on(id, thread, self.endpoints[accepted].op, accepted);
        self.ensure_descriptor(id).ok().map(|_| id)
    }

    fn take_backlog(&mut self, listener: EndpointId) -> VecDeque<EndpointId> {
        match self.socket(listener) {
            Ok(Stream { role: Role::Listening { backlog, .. }, .. }) => take(backlog),
            _ => VecDeque::new(),
        }
    }

    /// Frees a listener's address, and resets the connections that it has not accepted.
    pub(super) fn stop_listening(&mut self, actor: ThreadId, id: EndpointId) {
        let mut waiting = self.take_backlog(id);
        waiting.extend(self.endpoints[id].inbox.iter().filter_map(|arrival| match arrival.packet {
            Packet::Incoming(accepted) => Some(accepted),
            _ => None,
        }));
        match (self.endpoints[id].owner, self.socket(id).ok().and_then(|stream| stream.local.clone())) {
            (owner, Some(Address::Ip(address))) => self.ports(owner).free(Protocol::Tcp, address.port(), id),
            (owner, Some(Address::Path(_))) => self.ports(owner).paths.retain(|_, bound| *bound != id),
            (_, None) => {}
        }
        for accepted in waiting {
            if let Ok(stream) = self.socket(accepted) {
                stream.resets_on_close = true;
                self.close_if_unheld(actor, accepted);
            }
        }
    }
}
