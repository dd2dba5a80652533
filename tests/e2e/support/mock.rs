//! An HTTP server on loopback that answers as a test tells it to, and keeps what it was asked.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{Server, Space, Value};

#[derive(Clone)]
pub struct Asked {
    pub method: String,
    pub path: String,
    pub query: HashMap<String, String>,
    pub headers: HashMap<String, String>,
    pub body: Value,
    pub at: Instant,
    /// Of the answer's body.
    pub bytes: usize,
    /// How many came before it.
    pub number: usize,
    /// The mock's own.
    pub base: String,
}

#[derive(Default)]
pub struct Said {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// It falls silent after this many bytes of the body, until the client leaves.
    pub stalls_after: Option<usize>,
}

impl Said {
    pub fn text(status: u16, body: impl ToString) -> Self {
        Self { status, body: body.to_string().into_bytes(), ..Self::default() }
    }

    pub fn json(body: Value) -> Self {
        Self::text(200, body)
    }

    pub fn redirect(to: impl ToString) -> Self {
        Self::text(307, "").with("location", to)
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    /// As a file server would, with ranges and an ETag.
    pub fn file(folder: &Path, asked: &Asked) -> Self {
        let path = folder.join(asked.path.trim_start_matches('/'));
        let (Ok(body), Ok(found)) = (std::fs::read(&path), path.metadata()) else { return Self::text(404, "") };
        let mut hasher = DefaultHasher::new();
        (found.modified().unwrap(), body.len()).hash(&mut hasher);
        let (etag, size) = (format!("\"{}\"", hasher.finish()), body.len());
        let range = asked.headers.get("range").and_then(|range| range.strip_prefix("bytes=")?.split_once('-'));
        let said = match range.map(|(first, last)| (first.parse::<usize>().unwrap(), last.parse::<usize>().unwrap())) {
            _ if asked.headers.get("if-none-match") == Some(&etag) => Self::text(304, ""),
            Some((first, _)) if first >= size => Self::text(416, ""),
            Some((first, last)) => {
                let last = last.min(size - 1);
                Self { status: 206, body: body[first..=last].to_vec(), ..Self::default() }
                    .with("content-range", format!("bytes {first}-{last}/{size}"))
            }
            None => Self { status: 200, body, ..Self::default() },
        };
        said.with("etag", etag)
    }
}

pub struct Mock {
    /// As `127.0.0.1:1234`.
    pub host: String,
    log: Arc<Mutex<Vec<Asked>>>,
}

impl Mock {
    pub fn start(answer: impl Fn(&Asked) -> Said + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { host: listener.local_addr().unwrap().to_string(), log: Arc::default() };
        let (answer, log, base) = (Arc::new(answer), mock.log.clone(), mock.url(""));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (answer, log, base) = (answer.clone(), log.clone(), base.clone());
                std::thread::spawn(move || serve(stream, &*answer, &log, base));
            }
        });
        mock
    }

    pub fn files(folder: PathBuf) -> Self {
        Self::start(move |asked| Said::file(&folder, asked))
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    /// What it has been asked since the last time.
    pub fn take(&self) -> Vec<Asked> {
        std::mem::take(&mut self.log.lock().unwrap())
    }

    pub fn take_bytes(&self) -> usize {
        self.take().iter().map(|asked| asked.bytes).sum()
    }
}

fn serve(mut stream: TcpStream, answer: &dyn Fn(&Asked) -> Said, log: &Mutex<Vec<Asked>>, base: String) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (method, target) = head.first()?.rsplit_once(' ')?.0.split_once(' ')?;
    let headers: HashMap<_, _> = head[1..]
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let url = url::Url::parse(&format!("{base}{target}")).ok()?;
    let mut log = log.lock().unwrap();
    let asked = Asked {
        method: method.to_owned(),
        path: percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy().into_owned(),
        query: url.query_pairs().into_owned().collect(),
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        at: Instant::now(),
        bytes: 0,
        number: log.len(),
        base,
    };
    let said = answer(&asked);
    log.push(Asked { bytes: said.body.len(), ..asked });
    drop(log);
    let headers: String = said.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    write!(
        stream,
        "HTTP/1.1 {} Mock\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
        said.status,
        said.body.len()
    )
    .ok()?;
    stream.write_all(&said.body[..said.stalls_after.unwrap_or(said.body.len())]).ok()?;
    stream.set_read_timeout(Some(Duration::from_secs(120))).ok()?;
    reader.read(&mut [0]).ok().map(drop)
}

impl Space {
    /// With those mocks allowed, and nothing else.
    pub fn serve_allowing(&self, mocks: &[&Mock]) -> Server {
        self.serve_with(&Vec::from_iter(mocks.iter().flat_map(|mock| ["--allow-host", &mock.host])))
    }
}
