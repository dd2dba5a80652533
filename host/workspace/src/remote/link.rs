//! Asking the front for HTTP requests, many at once.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Control, Error, Fetch, Fetched, FromHost, MOST_FETCHES, Result, clip, without_secrets};

const POLL: Duration = Duration::from_millis(10);

type Waiter = Sender<(u64, Result<Answer>)>;

#[derive(Clone)]
pub struct Answer {
    pub head: Fetched,
    pub body: Vec<u8>,
}

pub struct Link {
    send: Box<dyn Fn(FromHost) + Send + Sync>,
    waiting: Mutex<HashMap<u64, Waiter>>,
    next_id: AtomicU64,
}

impl Link {
    pub fn new(send: impl Fn(FromHost) + Send + Sync + 'static) -> Self {
        Self { send: Box::new(send), waiting: Mutex::default(), next_id: AtomicU64::new(0) }
    }

    pub fn deliver(&self, id: u64, answer: Result<Answer>) {
        if let Some(waiter) = self.waiting.locked().remove(&id) {
            let _ = waiter.send((id, answer));
        }
    }

    /// The answers in order. It fails as a whole only when the call is to stop.
    pub(super) fn fetch_all(&self, fetches: Vec<Fetch>, control: &Control) -> Result<Vec<Result<Answer>>> {
        let (count, (sender, receiver)) = (fetches.len(), channel());
        let first = self.next_id.fetch_add(count as u64, Ordering::Relaxed);
        let (mut unsent, mut answers) = ((first..).zip(fetches).peekable(), Vec::with_capacity(count));
        while answers.len() < count {
            if let Err(stop) = control.check() {
                let ids = (first..first + count as u64).filter(|id| self.waiting.locked().remove(id).is_some());
                ids.for_each(|id| (self.send)(FromHost::Abandon { id }));
                return Err(stop);
            }
            while let Some((id, fetch)) = unsent.next_if(|(id, _)| self.take_place(*id, &sender)) {
                (self.send)(FromHost::Fetch { id, fetch: fetch.into() });
            }
            answers.extend(receiver.recv_timeout(POLL));
        }
        answers.sort_by_key(|(id, _)| *id);
        Ok(answers.into_iter().map(|(_, answer)| answer).collect())
    }

    fn take_place(&self, id: u64, waiter: &Waiter) -> bool {
        let mut waiting = self.waiting.locked();
        waiting.len() < MOST_FETCHES && waiting.insert(id, waiter.clone()).is_none()
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name).map(String::as_str)
    }

    /// The first byte of a partial reply, and the whole file's size.
    pub(super) fn part(&self) -> Option<(u64, u64)> {
        let (span, size) = self.header("content-range")?.strip_prefix("bytes ")?.split_once('/')?;
        let (first, last): (u64, u64) = span.split_once('-').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()))?;
        let is_sound =
            self.head.status == 206 && last.checked_sub(first)? == (self.body.len() as u64).checked_sub(1)?;
        Some((first, size.parse().ok()?)).filter(|(_, size)| is_sound && last < *size)
    }

    /// For a status that is not the one hoped for.
    pub(super) fn refusal(&self, url: &str) -> Error {
        let (url, status, said) = (without_secrets(url), self.head.status, String::from_utf8_lossy(&self.body));
        // S3 and Azure name the cause in XML.
        let code = said.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<'));
        let answer =
            format!("HTTP {status}{}", code.map(|(code, _)| format!(", {}", clip(code, 60))).unwrap_or_default());
        let (code, message) = match status {
            404 | 410 => ("not_found", format!("{url} does not exist ({answer}). Check the URL.")),
            401 | 403 | 409 => {
                let remedy = "If its signature has expired, get a new URL; otherwise the operator must add credentials for it under [network]";
                ("remote_denied", format!("Access to {url} was refused ({answer}). {remedy}."))
            }
            206 => (
                "remote_failed",
                format!("{url} came with other bytes than were asked for. Download it, and put it in the workspace."),
            ),
            _ => (
                "remote_failed",
                format!("{url} gave an answer that cannot be used ({answer}). Check the URL, and a bucket's region."),
            ),
        };
        Error::new(code, message).with("status", status.into())
    }
}
