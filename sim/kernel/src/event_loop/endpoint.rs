//! What Linux has behind a descriptor that is no file: a socket, an end of a pipe, or a source of events.
//!
//! Several descriptors, in several processes, can lead to one endpoint. It closes with the last of them.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use super::packet::Arrival;
use crate::net::{Datagrams, Stream};
use crate::{HandleFacts, HandleId, Kernel, OpId, Source, Subject, ThreadId, digest};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct EndpointId(u32);

pub(crate) struct Endpoint {
    pub(crate) op: OpId,
    /// The thread that began to use it last.
    pub(crate) owner: ThreadId,
    pub(crate) body: Body,
    /// What is on its way here.
    pub(crate) inbox: VecDeque<Arrival>,
    /// The operation that the next event is a consequence of.
    pub(crate) cause: OpId,
    /// Its descriptors, and the messages that are carrying it to another process.
    pub(crate) holders: u32,
    pub(crate) handles: Vec<HandleId>,
    /// The threads that are blocked in a call on it.
    pub(crate) sleepers: Vec<ThreadId>,
    is_closed: bool,
}

#[derive(Hash)]
pub(crate) enum Body {
    Stream(Stream),
    Datagrams(Datagrams),
    /// It yields what is posted to it: an answer from outside, or an alarm.
    Source {
        kind: Source,
        subject: Subject,
        arrived: VecDeque<u64>,
    },
}

impl Endpoint {
    pub(crate) fn facts(&self) -> HandleFacts {
        match &self.body {
            Body::Stream(stream) => stream.facts(),
            Body::Datagrams(socket) => HandleFacts::Udp { port: socket.port() },
            Body::Source { kind, subject, .. } => HandleFacts::Source(*kind, subject.clone()),
        }
    }
}

/// A closed endpoint stays until its handles have had their last callback. Numbers are not used twice.
#[derive(Default)]
pub(crate) struct Endpoints(Vec<Option<Box<Endpoint>>>);

impl Endpoints {
    pub(crate) fn add(&mut self, owner: ThreadId, op: OpId, body: Body) -> EndpointId {
        let (inbox, handles, sleepers) = Default::default();
        let endpoint =
            Endpoint { op, owner, body, inbox, cause: op, holders: 0, handles, sleepers, is_closed: false };
        self.0.push(Some(Box::new(endpoint)));
        EndpointId(self.0.len() as u32 - 1)
    }

    pub(crate) fn open(&mut self, id: EndpointId) -> Option<&mut Endpoint> {
        self.0[id.0 as usize].as_deref_mut().filter(|endpoint| !endpoint.is_closed)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Endpoint> {
        self.0.iter().flatten().map(|endpoint| &**endpoint)
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = EndpointId> + use<> {
        (0..self.0.len() as u32).map(EndpointId)
    }

    pub(crate) fn detach(&mut self, id: EndpointId, handle: HandleId) {
        self[id].handles.retain(|&other| other != handle);
        self.tidy(id);
    }

    fn tidy(&mut self, id: EndpointId) {
        self.0[id.0 as usize].take_if(|endpoint| endpoint.is_closed && endpoint.handles.is_empty());
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        self.iter().fold(0, |hash, endpoint| {
            let inbox: Vec<OpId> = endpoint.inbox.iter().map(|arrival| arrival.operation.id).collect();
            digest(&(hash, endpoint.op, inbox, &endpoint.body))
        })
    }
}

impl Index<EndpointId> for Endpoints {
    type Output = Endpoint;

    fn index(&self, id: EndpointId) -> &Endpoint {
        self.0[id.0 as usize].as_deref().expect("the endpoint exists")
    }
}

impl IndexMut<EndpointId> for Endpoints {
    fn index_mut(&mut self, id: EndpointId) -> &mut Endpoint {
        self.0[id.0 as usize].as_deref_mut().expect("the endpoint exists")
    }
}

impl Kernel {
    /// Tells all who use the endpoint that it has changed.
    pub(crate) fn review_endpoint(&mut self, id: EndpointId) {
        for place in 0..self.endpoints[id].handles.len() {
            self.review(self.endpoints[id].handles[place]);
        }
        while let Some(sleeper) = self.endpoints[id].sleepers.pop() {
            self.unpark(sleeper);
        }
    }

    /// One of the endpoint's holders is gone.
    pub(crate) fn let_go(&mut self, actor: ThreadId, id: EndpointId) {
        let holders = &mut self.endpoints[id].holders;
        *holders = holders.checked_sub(1).expect("an endpoint that is let go was held");
        self.close_if_unheld(actor, id);
    }

    pub(crate) fn close_if_unheld(&mut self, actor: ThreadId, id: EndpointId) {
        match self.endpoints.open(id) {
            Some(Endpoint { holders: 0, body: Body::Stream(_), .. }) => self.close_stream(actor, id),
            Some(Endpoint { holders: 0, body: Body::Datagrams(_), .. }) => self.unbind_datagrams(id),
            Some(Endpoint { holders: 0, .. }) => {}
            _ => return,
        }
        let endpoint = &mut self.endpoints[id];
        endpoint.is_closed = true;
        let unread = std::mem::take(&mut endpoint.inbox);
        self.endpoints.tidy(id);
        let now = self.now();
        unread.iter().for_each(|arrival| self.asker.holds.cancel(arrival.operation.id, now));
        for carried in unread.into_iter().filter_map(|arrival| arrival.packet.carried()) {
            self.let_go(actor, carried);
        }
    }
}
