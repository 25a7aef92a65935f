//! A way to the API server whose connections can die in silence, as they do when a load balancer fails over.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::spawn;

use crate::{Kubernetes, free_port};

pub struct Relay {
    /// A connection passes data only while this is as it was when it was opened.
    era: Arc<AtomicUsize>,
}

impl Relay {
    /// Writes the controller's kubeconfig for it, under `name`.
    pub fn start(kubernetes: &Kubernetes, name: &str) -> Self {
        let port = free_port();
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        kubernetes.write_kubeconfig(name, "controller", port);
        let (era, server_port) = (Arc::<AtomicUsize>::default(), kubernetes.api_port);
        let relay = Self { era: era.clone() };
        spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) else {
                    continue;
                };
                pass_on(&client, &server, era.clone());
                pass_on(&server, &client, era.clone());
            }
        });
        relay
    }

    /// The connections that are open now stay open, and never pass anything again. New ones work.
    pub fn freeze(&self) {
        self.era.fetch_add(1, Ordering::Relaxed);
    }
}

fn pass_on(from: &TcpStream, to: &TcpStream, era: Arc<AtomicUsize>) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    let opened = era.load(Ordering::Relaxed);
    let is_alive = move || era.load(Ordering::Relaxed) == opened;
    spawn(move || {
        let mut buffer = [0; 1 << 14];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            if is_alive() && to.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        if is_alive() {
            let _ = to.shutdown(Shutdown::Both);
        }
    });
}
