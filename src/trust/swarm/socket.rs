//! Lets ureq, which knows only TCP, speak HTTP over a Unix socket.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use ureq::Error;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport};

/// Connects to the socket at this path, whatever the URL says.
#[derive(Debug)]
pub struct Socket(pub PathBuf);

#[derive(Debug)]
pub struct Connection {
    stream: UnixStream,
    buffers: LazyBuffers,
}

impl Connector for Socket {
    type Out = Connection;

    fn connect(&self, details: &ConnectionDetails, _: Option<()>) -> Result<Option<Connection>, Error> {
        let buffers = LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        let placed = |cause: std::io::Error| std::io::Error::other(format!("{}: {cause}", self.0.display()));
        Ok(Some(Connection { stream: UnixStream::connect(&self.0).map_err(placed)?, buffers }))
    }
}

impl Transport for Connection {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.set_write_timeout(timeout.not_zero().map(|time| *time))?;
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.set_read_timeout(timeout.not_zero().map(|time| *time))?;
        let amount = self.stream.read(self.buffers.input_append_buf()).map_err(|cause| match cause.kind() {
            std::io::ErrorKind::WouldBlock => Error::Timeout(timeout.reason),
            _ => cause.into(),
        })?;
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    /// A local connection is cheap, so none is used twice.
    fn is_open(&mut self) -> bool {
        false
    }
}
