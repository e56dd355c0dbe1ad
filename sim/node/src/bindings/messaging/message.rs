//! A value on its way between ports, with the buffers, ports and library objects that travel beside its bytes.
//! Any thread can open it.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use everyorder_engine::{Class, Js, Result, SharedMemory, Thrown, Value};
use everyorder_kernel::disk::Fd;

use super::{Inbox, Port};
use crate::bindings::fs;
use crate::clone::{ReadDelegate, Reader, WriteDelegate, Writer, capacity, new_buffer};
use crate::runtime::held_fixed;
use crate::runtime::{realm, world};

// The bits of an object's `transfer_mode_private_symbol`.
const TRANSFERABLE: u32 = 1;
const CLONEABLE: u32 = 2;

pub struct Message {
    /// The value, and then the data of each `Guest::Object`.
    bytes: Rc<[u8]>,
    /// The transferred buffers, each with its capacity if it is resizable.
    buffers: Vec<(Vec<u8>, Option<u64>)>,
    shared: Vec<SharedMemory>,
    guests: Vec<Guest>,
    pub has_transfers: bool,
}

enum Guest {
    Port(Rc<Inbox>),
    File(Fd),
    /// `module:Class` in the library, or the name of one of our bindings.
    Object(String),
}

/// The library's function from a `module:Class` to an empty instance.
#[derive(Default)]
pub struct Factory(pub OnceCell<Value>);

struct Packer {
    js: Js,
    mode_key: Value,
    /// Each with whether it is transferred.
    guests: RefCell<Vec<(Value, bool)>>,
    shared: RefCell<Vec<SharedMemory>>,
}

pub fn clone_error(js: Js, message: &str) -> Thrown {
    let class = realm::of(js).context_exports.get("DOMException");
    class
        .and_then(|class| class.construct((message, "DataCloneError")))
        .map_or_else(|thrown| thrown, |error| js.throw(error))
}

impl Packer {
    /// `None` for an ordinary object.
    fn mode(&self, object: &Value) -> Result<Option<u32>> {
        Ok(match object.get(&self.mode_key)?.as_u32() {
            _ if Port::is_port(object) || fs::is_handle(object) => Some(TRANSFERABLE),
            None if object.class() == Class::Host => Some(0),
            mode => mode,
        })
    }

    fn guest(&self, index: usize) -> Option<(Value, bool)> {
        self.guests.borrow().get(index).cloned()
    }

    fn position(&self, object: &Value) -> Option<usize> {
        self.guests.borrow().iter().position(|(known, _)| known == object)
    }

    /// Sorts the transfer list into buffers, which it returns, and guests.
    fn admit(&self, transfers: &[Value], source: Option<&Value>) -> Result<Vec<Value>> {
        let untransferable = realm::private_symbol(self.js, "untransferable_object_private_symbol")?;
        let mut buffers = Vec::new();
        for entry in transfers {
            if !entry.is_object() {
                return Err(self.refuse("Found invalid object in transferList"));
            }
            let is_buffer = entry.class() == Class::ArrayBuffer;
            let is_stuck = is_buffer && (entry.get("detached")?.is_true() || entry.is_memory_buffer());
            let problem = if !entry.get(&untransferable)?.is_undefined() || is_stuck {
                "Cannot transfer object of unsupported type.".to_owned()
            } else if buffers.contains(entry) || self.position(entry).is_some() {
                format!("Transfer list contains duplicate {}", class_name(entry)?)
            } else if is_buffer {
                buffers.push(entry.clone());
                continue;
            } else if source == Some(entry) {
                "Transfer list contains source port".to_owned()
            } else if Port::is_port(entry) && !Port::is_usable(entry) {
                "MessagePort in transfer list is already detached".to_owned()
            } else if self.mode(entry)?.is_some_and(|mode| mode & TRANSFERABLE != 0) {
                self.guests.borrow_mut().push((entry.clone(), true));
                continue;
            } else {
                "Found invalid object in transferList".to_owned()
            };
            return Err(self.refuse(&problem));
        }
        Ok(buffers)
    }

    /// Adds what the transferred objects themselves hold, such as the port of a web stream.
    fn admit_nested(&self) -> Result<()> {
        let key = realm::symbol(self.js, "messaging_transfer_list_symbol")?;
        let mut next = 0;
        while let Some((guest, _)) = self.guest(next) {
            next += 1;
            let list = guest.get(&key)?;
            let nested = if list.is_function() { list.call(&guest, ())?.to_vec()? } else { Vec::new() };
            for object in nested {
                if object.is_object() && self.position(&object).is_none() && self.mode(&object)?.is_some() {
                    self.guests.borrow_mut().push((object, true));
                }
            }
        }
        Ok(())
    }

    fn pack_guest(&self, writer: &Writer, object: &Value, is_transferred: bool) -> Result<Guest> {
        if Port::is_port(object) {
            return Ok(Guest::Port(
                Port::detach(object)
                    .ok_or_else(|| self.refuse("MessagePort was closed while it was being sent"))?,
            ));
        }
        if let Some(fd) = fs::take_descriptor(object) {
            return Ok(Guest::File(fd));
        }
        let name = if is_transferred { "messaging_transfer_symbol" } else { "messaging_clone_symbol" };
        let method = object.get(&realm::symbol(self.js, name)?)?;
        if !method.is_function() {
            return Err(self.refuse("Cannot clone object of unsupported type."));
        }
        let packed = method.call(object, ())?;
        writer.value(&packed.get("data")?, self)?;
        Ok(Guest::Object(packed.get("deserializeInfo")?.to_string()?))
    }
}

fn class_name(object: &Value) -> Result<String> {
    realm::internal_binding(object.js(), "util")?.call_method("getConstructorName", (object,))?.to_string()
}

impl WriteDelegate for Packer {
    fn refuse(&self, message: &str) -> Thrown {
        clone_error(self.js, message)
    }

    fn is_host_object(&self, object: &Value) -> Result<bool> {
        Ok(matches!(object.class(), Class::Object | Class::Error | Class::Host)
            && self.mode(object)?.is_some())
    }

    fn write_host_object(&self, writer: &Writer, object: &Value) -> Result<()> {
        let index = match (self.position(object), self.mode(object)?.unwrap_or(0)) {
            (Some(index), _) => index,
            (None, mode) if mode & CLONEABLE != 0 => {
                self.guests.borrow_mut().push((object.clone(), false));
                self.guests.borrow().len() - 1
            }
            (None, TRANSFERABLE) => {
                return Err(self.refuse(
                    "Object that needs transfer was found in message but not listed in transferList",
                ));
            }
            _ if object.class() == Class::Host && class_name(object)? == "Module" => {
                world::not_simulated(self.js, "cloning a WebAssembly.Module")
            }
            _ => return Err(self.refuse("Cannot clone object of unsupported type.")),
        };
        writer.varint(index as u64);
        Ok(())
    }

    fn shared_buffer_id(&self, buffer: &Value) -> Result<u32> {
        if buffer.get("growable")?.is_true() {
            world::not_simulated(self.js, "sharing a growable SharedArrayBuffer");
        }
        held_fixed::share(buffer);
        self.shared.borrow_mut().push(buffer.shared_memory().expect("the writer has checked its class"));
        Ok(self.shared.borrow().len() as u32 - 1)
    }
}

struct Unpacker {
    guests: Vec<Value>,
    shared: Vec<Value>,
}

impl ReadDelegate for Unpacker {
    fn read_host_object(&self, reader: &Reader) -> Result<Value> {
        let guest = self.guests.get(reader.varint()? as usize).cloned();
        guest.ok_or_else(|| reader.malformed())
    }

    fn shared_buffer(&self, id: u64) -> Option<Value> {
        self.shared.get(id as usize).cloned()
    }
}

impl Message {
    /// Nothing is detached unless the whole value can be cloned. `source` is the port that sends it.
    pub fn pack(value: &Value, transfers: &[Value], source: Option<&Value>) -> Result<Message> {
        let js = value.js();
        let mode_key = realm::private_symbol(js, "transfer_mode_private_symbol")?;
        let packer = Packer { js, mode_key, guests: RefCell::default(), shared: RefCell::default() };
        let buffers = packer.admit(transfers, source)?;
        packer.admit_nested()?;
        let writer = Writer::new(js);
        buffers.iter().zip(0..).for_each(|(buffer, id)| writer.transfer(id, buffer));
        writer.header();
        writer.value(value, &packer)?;

        let mut guests = Vec::new();
        while let Some((object, is_transferred)) = packer.guest(guests.len()) {
            guests.push(packer.pack_guest(&writer, &object, is_transferred)?);
        }
        let contents = buffers
            .iter()
            .map(|buffer| Ok((buffer.to_bytes()?, capacity(buffer)?)))
            .collect::<Result<_>>()?;
        buffers.iter().for_each(Value::detach);
        Ok(Message {
            bytes: writer.take_bytes().into(),
            buffers: contents,
            shared: packer.shared.take(),
            guests,
            has_transfers: !transfers.is_empty(),
        })
    }

    pub fn carries(&self, inbox: &Rc<Inbox>) -> bool {
        self.guests.iter().any(|guest| matches!(guest, Guest::Port(carried) if Rc::ptr_eq(carried, inbox)))
    }

    /// For a message that nobody will read.
    pub fn abandon(&self, js: Js) {
        for guest in &self.guests {
            match guest {
                Guest::Port(inbox) => inbox.abandon(js),
                Guest::File(fd) => fs::close_abandoned(js, *fd),
                Guest::Object(_) => {}
            }
        }
    }

    /// The value, and the ports that came with it.
    pub fn unpack(&self, js: Js) -> Result<(Value, Vec<Value>)> {
        let guests = self.guests.iter().map(|guest| guest.arrive(js)).collect::<Result<_>>()?;
        let shared = self.shared.iter().map(|&memory| js.shared_buffer(memory)).collect::<Result<_>>()?;
        let (unpacker, reader) = (Unpacker { guests, shared }, Reader::new(js, self.bytes.clone()));
        for ((contents, capacity), id) in self.buffers.iter().zip(0..) {
            reader.transfer(id, new_buffer(js, contents, *capacity)?);
        }
        reader.header()?;
        let value = reader.value(&unpacker)?;
        let mut ports = Vec::new();
        for (guest, object) in self.guests.iter().zip(&unpacker.guests) {
            match guest {
                Guest::Port(_) => ports.push(object.clone()),
                Guest::File(_) => {}
                Guest::Object(_) => {
                    object.call_method(
                        &realm::symbol(js, "messaging_deserialize_symbol")?,
                        (reader.value(&unpacker)?,),
                    )?;
                }
            }
        }
        Ok((value, ports))
    }
}

impl Guest {
    fn arrive(&self, js: Js) -> Result<Value> {
        match (self, js.state::<Factory>().0.get()) {
            (Guest::Port(inbox), _) => Port::open(js, inbox.clone()),
            (Guest::File(fd), _) => fs::new_handle(js, *fd),
            (Guest::Object(class), Some(factory)) if class.contains(':') => factory.call((), (class,)),
            // One of our own, named by its binding and, after a slash, its kind.
            (Guest::Object(name), _) => {
                let (binding, kind) = name.split_once('/').unwrap_or((name, ""));
                realm::internal_binding(js, binding)?.call_method("createEmpty", (kind,))
            }
        }
    }
}
