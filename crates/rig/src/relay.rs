//! A way to the API server that can be slow, and whose connections can die in silence as when a load balancer fails over.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{sleep, spawn};
use std::time::Duration;

use crate::{Kubernetes, free_port};

#[derive(Clone, Default)]
pub struct Relay {
    /// A connection passes data only while this is as it was when it was opened.
    era: Arc<AtomicU64>,
    delay_millis: Arc<AtomicU64>,
}

impl Relay {
    /// Writes the controller's kubeconfig for it, under `name`.
    pub fn start(kubernetes: &Kubernetes, name: &str) -> Self {
        let port = free_port();
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        kubernetes.write_kubeconfig(name, "controller", port);
        let server_port = kubernetes.api_port;
        let relay = Self::default();
        let this = relay.clone();
        spawn(move || {
            for client in listener.incoming().flatten() {
                if let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) {
                    this.pass_on(&client, &server);
                    this.pass_on(&server, &client);
                }
            }
        });
        relay
    }

    /// The connections that are open now stay open, and never pass anything again. New ones work.
    pub fn freeze(&self) {
        self.era.fetch_add(1, Ordering::Relaxed);
    }

    /// In each direction.
    pub fn delay_by(&self, millis: u64) {
        self.delay_millis.store(millis, Ordering::Relaxed);
    }

    fn pass_on(&self, from: &TcpStream, to: &TcpStream) {
        let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
        let Self { era, delay_millis } = self.clone();
        let opened = era.load(Ordering::Relaxed);
        let is_alive = move || era.load(Ordering::Relaxed) == opened;
        spawn(move || {
            let mut buffer = vec![0; 1 << 20];
            while let Ok(1..) = from.peek(&mut [0]) {
                sleep(Duration::from_millis(delay_millis.load(Ordering::Relaxed)));
                let count = from.read(&mut buffer).unwrap_or_default();
                if is_alive() && to.write_all(&buffer[..count]).is_err() {
                    break;
                }
            }
            if is_alive() {
                let _ = to.shutdown(Shutdown::Both);
            }
        });
    }
}
