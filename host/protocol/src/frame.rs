//! Framing on the pipe: two little-endian `u32` lengths, a JSON message, then a binary attachment.

use std::io::{self, Read};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt};

/// Above `MAX_REQUEST_BYTES`.
const MAX_MESSAGE: usize = 64 << 20;
/// Above the largest resource, which is 4 MiB.
const MAX_REPLY: usize = 8 << 20;

pub fn encode(message: &impl Serialize, attachment: &[u8]) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(message)?;
    let mut frame = Vec::with_capacity(8 + json.len() + attachment.len());
    for length in [json.len(), attachment.len()] {
        frame.extend(u32::try_from(length).map_err(io::Error::other)?.to_le_bytes());
    }
    frame.extend(json);
    frame.extend(attachment);
    Ok(frame)
}

/// The host's side: a message and its attachment.
pub fn read<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<(T, Vec<u8>)> {
    let mut header = [0; 8];
    pipe.read_exact(&mut header)?;
    let (message_length, attachment_length) = lengths(header)?;
    let mut json = vec![0; message_length];
    pipe.read_exact(&mut json)?;
    let mut attachment = vec![0; attachment_length];
    pipe.read_exact(&mut attachment)?;
    Ok((serde_json::from_slice(&json)?, attachment))
}

/// The front's side. A host sends no attachments.
pub async fn receive<T: DeserializeOwned>(pipe: &mut (impl AsyncRead + Unpin)) -> io::Result<T> {
    let mut header = [0; 8];
    pipe.read_exact(&mut header).await?;
    let (message_length @ ..=MAX_REPLY, 0) = lengths(header)? else {
        return Err(io::Error::other("an oversized message, or an attachment"));
    };
    let mut json = vec![0; message_length];
    pipe.read_exact(&mut json).await?;
    Ok(serde_json::from_slice(&json)?)
}

fn lengths(header: [u8; 8]) -> io::Result<(usize, usize)> {
    let both = u64::from_le_bytes(header);
    let (message, attachment) = (both as u32 as usize, (both >> 32) as usize);
    if message > MAX_MESSAGE {
        return Err(io::Error::other(format!("a message of {message} bytes")));
    }
    Ok((message, attachment))
}
